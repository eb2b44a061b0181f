"""Dask data frames, whose rows have no fixed position.

Dask optimises each expression anew. Two selections from one frame can differ in their partitions,
and after a join or a shuffle in the order of their rows, as can two runs of one selection. So
whatever comes from the same frame as X is computed with it as one expression, and a result is a
series or a frame of the same kind.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask.base import compute
from dask.dataframe.dask_expr._expr import are_co_aligned
from dask.delayed import delayed

from . import _core
from ._arrays import Array, as_array, check_matrix_shape, check_not_empty
from ._dask import Attached, Chunks, DaskTable, new_name, run_chunk, task
from ._table import Columns, RowFunction, is_dask_frame


class DaskFrameTable(DaskTable):
    """Rows in the partitions of a Dask data frame."""

    def __init__(self, X: Any, names: Array | None) -> None:
        check_matrix_shape(X._meta.shape)
        self.columns = Columns(len(X.columns), names)
        self.attached = {}
        self._rows = X
        self._known_chunks: dict[tuple[str, ...], Chunks] = {}

    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        if self._paired(self.attached).keys() != self.attached.keys():
            return super().per_row(function, control)  # Rows were matched by position.
        empty = self._result_for_no_rows(function, control)
        likes = empty if isinstance(empty, tuple) else (empty,)
        run = partial(run_chunk, function, self.columns, self._converters(), 0)
        results = [
            self._map(
                partial(_run_partition, run, position),
                self._paired(self.attached),
                _indexed(like, self._rows._meta.index),
            )
            for position, like in enumerate(likes)
        ]
        return tuple(results) if isinstance(empty, tuple) else results[0]

    def _is_paired(self, entries: Any) -> bool:
        return (
            is_dask_frame(entries)
            and entries.npartitions == self._rows.npartitions
            and are_co_aligned(self._rows.expr, entries.expr)
        )

    def _paired(self, attached: Attached) -> dict[str, Any]:
        return {key: entries for key, (entries, _) in attached.items() if self._is_paired(entries)}

    def _map(self, function: Any, paired: Mapping[str, Any], meta: Any) -> Any:
        return self._rows.map_partitions(
            function, *paired.values(), meta=meta, enforce_metadata=False
        )

    def _row_chunks(self, attached: Attached) -> Chunks:
        paired = self._paired(attached)
        names = ("values", *paired)
        if names not in self._known_chunks:
            parts = self._map(_together, paired, self._rows._meta).to_delayed()
            lengths = compute(*map(delayed(_count_rows), parts))
            check_not_empty((sum(lengths), self.columns.n_columns))
            graph, keys = dict(parts[0].dask), {}
            for position, name in enumerate(names):
                step, pick = new_name(name), operator.itemgetter(position)
                picks = dict(task((step, i), pick, part.key) for i, part in enumerate(parts))
                graph |= picks
                keys[name] = list(picks)
            self._known_chunks[names] = Chunks(graph, keys, lengths)
        return self._known_chunks[names]


def as_lazy_array(frame: Any) -> Any:
    """Return a series or a frame as a Dask array whose chunk sizes are known."""
    like = as_array(frame._meta)
    dtype = like.dtype if frame.ndim == 2 or isinstance(frame.dtype, np.dtype) else np.dtype(object)
    parts = frame.to_delayed()
    blocks = [
        da.from_delayed(delayed(_as_block)(part, dtype), (length, *like.shape[1:]), dtype)
        for part, length in zip(parts, compute(*map(delayed(len), parts)), strict=True)
    ]
    return da.concatenate(blocks)


def map_series(function: Any, series: Any) -> Any:
    mapped = partial(_map_partition, function)
    return series.map_partitions(mapped, meta=mapped(series._meta))


def map_to_floats(function: Any, frame: Any, width: int) -> Any:
    """Apply a function from a partition to a matrix of floats of this width."""
    meta = _indexed(np.empty((0, width)), frame._meta.index)
    return frame.map_partitions(partial(_map_rows, function), meta=meta)


def _map_rows(function: Any, part: Any) -> Any:
    return _indexed(function(part), part.index)


def _as_block(part: Any, dtype: np.dtype[Any]) -> Array:
    return as_array(part).astype(dtype, copy=False)


def _map_partition(function: Any, part: Any) -> Any:
    return _indexed(function(part.to_numpy()), part.index)


def _together(*parts: Any) -> tuple[Any, ...]:
    return parts


def _count_rows(parts: tuple[Any, ...]) -> int:
    if any(len(part) != len(parts[0]) for part in parts):
        raise ValueError("X and its labels or weights have inconsistent lengths: filter them alike")
    return len(parts[0])


def _indexed(result: Array, index: Any) -> Any:
    if result.ndim == 1:
        return pd.Series(result, index, object if result.dtype.kind in "OSU" else None, copy=False)
    return pd.DataFrame(result, index, copy=False)


def _run_partition(run: Any, position: int, rows: Any, *entries: Any) -> Any:
    try:
        result = run(rows, *entries)
    except _core.DataError as error:
        if (row := getattr(error, "row", -1)) >= 0:
            error.args = (f"{error} (row {row} of this partition has the index {rows.index[row]})",)
        raise
    return _indexed(result[position] if isinstance(result, tuple) else result, rows.index)
