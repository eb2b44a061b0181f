"""Dask arrays as a data source: each request of the core is one task a chunk, summed as a tree."""

from __future__ import annotations

import itertools
import operator
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.base import compute, get_scheduler, persist
from dask.delayed import Delayed, delayed
from dask.task_spec import Task, TaskRef

from . import _core
from ._arrays import Array, as_matrix, check_matrix_shape
from ._labels import distinct_labels
from ._source import Source
from ._table import Columns, Converter, RowFunction, Table, is_lazy, map_entries, with_known_lengths

T = TypeVar("T")
Graph = dict[Any, Any]
#: The results that one task adds up. The tree is fixed, so scheduling changes no bit.
_FAN_IN = 16


class DaskTable(Table):
    """Rows in the chunks of a Dask array. They are never gathered."""

    def __init__(self, X: Any, names: Array | None) -> None:
        array = with_known_lengths(X)
        check_matrix_shape(array.shape)
        self.n_rows, n_columns = array.shape
        self.columns = Columns(n_columns, names)
        self.attached = {}
        self._array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        self._lengths: tuple[int, ...] = self._array.chunks[0]

    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        total = partial(self._total, _with_arrays_persisted(self._graph()))
        return function(Source(self, total), *arguments)

    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        # No rows are enough to learn the type and shape of the result.
        empty = function(_core.Samples(np.empty((0, self.columns.n_columns))), control)
        tasks = self._tasks(function)
        graph = self._graph() | tasks

        def gather(like: Array, pick: Callable[[Any], Array]) -> Any:
            name, zeros = _new_name("rows"), (0,) * (like.ndim - 1)
            blocks = dict(_task((name, i, *zeros), pick, key) for i, key in enumerate(tasks))
            chunks = (self._lengths, *((width,) for width in like.shape[1:]))
            return da.Array(graph | blocks, name, chunks, meta=like)

        if isinstance(empty, tuple):
            return tuple(gather(like, operator.itemgetter(i)) for i, like in enumerate(empty))
        return gather(empty, np.asarray)

    def per_chunk(self, function: RowFunction[T], control: _core.Control) -> list[T]:
        tasks = self._tasks(function)
        return list(self._compute(self._graph() | tasks, list(tasks)))

    def entries(self, key: str) -> Any:
        if key not in self.attached:
            return None
        entries, convert = self.attached[key]
        return map_entries(lambda block: convert(block, 0), entries)

    def _graph(self) -> Graph:
        """Return the optimised tasks that make the chunks of every array."""
        arrays = [self._array, *(entries for entries, _ in self.attached.values())]
        graph: Graph = {}
        for array in arrays:
            graph |= dict(array.__dask_optimize__(array.__dask_graph__(), array.__dask_keys__()))
        return graph

    def _tasks(self, function: RowFunction[Any]) -> Graph:
        """Return one task for each chunk, in order, which applies the function to its rows."""
        name = _new_name("chunk")
        converters = {key: convert for key, (_, convert) in self.attached.items()}
        arrays = [self._array, *(entries for entries, _ in self.attached.values())]
        first_rows = itertools.accumulate(self._lengths[:-1], initial=0)
        return dict(
            _task(
                (name, i),
                partial(_run_chunk, function, self.columns, converters, first_row),
                *((array.name, i, *(0,) * (array.ndim - 1)) for array in arrays),
            )
            for i, first_row in enumerate(first_rows)
        )

    def _total(self, chunks: Graph, function: RowFunction[Any]) -> Any:
        level = self._tasks(function)
        graph = chunks | level
        while len(level) > 1:
            name, keys = _new_name("sum"), list(level)
            starts = range(0, len(keys), _FAN_IN)
            level = dict(_task((name, i), _add, *keys[i : i + _FAN_IN]) for i in starts)
            graph |= level
        return self._compute(graph, list(level))[0]

    def _compute(self, graph: Graph, keys: list[Any]) -> Sequence[Any]:
        results: Sequence[Any] = get_scheduler(collections=[self._array])(graph, keys)
        return results

    def _chunked(self, entries: Any) -> Any:
        chunks = (self._lengths, *entries.shape[1:])
        if is_lazy(entries):
            return entries.rechunk(chunks)
        return da.from_array(entries, chunks, name=False)

    def _align(self, entries: Any, convert: Converter) -> tuple[Any, Converter]:
        return self._chunked(entries), convert

    def _distinct_labels(self, y: Any) -> list[Array]:
        arrays = [self._chunked(y)]
        if "weights" in self.attached:
            arrays.append(self.attached["weights"][0])
        blocks = zip(*(array.to_delayed() for array in arrays), strict=True)
        return list(compute(*itertools.starmap(delayed(_distinct_in_chunk), blocks)))


def _with_arrays_persisted(graph: Graph) -> Graph:
    """Send the arrays that the graph itself holds to the cluster once, not with every pass."""
    held = {key: getattr(task, "value", task) for key, task in graph.items()}
    arrays = [Delayed(key, {key: graph[key]}) for key in graph if isinstance(held[key], np.ndarray)]
    persisted = persist(*arrays, optimize_graph=False)
    return graph | {array.key: array.__dask_graph__()[array.key] for array in persisted}


def _task(key: Any, function: Callable[..., Any], *inputs: Any) -> tuple[Any, Task]:
    return key, Task(key, function, *map(TaskRef, inputs))


def _new_name(step: str) -> str:
    return f"mixscout-{step}-{uuid.uuid4().hex}"


def _run_chunk(
    function: RowFunction[T],
    columns: Columns,
    converters: Mapping[str, Converter],
    first_row: int,
    block: Any,
    *entries: Any,
) -> T:
    try:
        attached = {
            key: convert(values, first_row)
            for (key, convert), values in zip(converters.items(), entries, strict=True)
        }
        samples = _core.Samples(as_matrix(block, first_row), first_row=first_row, **attached)
        # One thread: Dask runs a task on each core already.
        return function(samples, _core.Control(1))
    except _core.DataError as error:
        raise columns.name_column(error) from None


def _add(*results: T) -> T:
    return reduce(operator.add, results)


def _distinct_in_chunk(y: Any, weights: Any = None) -> Array:
    return distinct_labels(np.asarray(y), weights)
