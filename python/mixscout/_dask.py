"""Dask arrays as a data source: each request of the core is one task a chunk, summed as a tree."""

from __future__ import annotations

import itertools
import operator
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import dask.array as da
import numpy as np
from dask.base import get_scheduler, persist
from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef

from . import _core
from ._arrays import Array, as_matrix, as_weights, check_matrix_shape, check_not_empty
from ._labels import distinct_labels
from ._source import Source
from ._table import (
    Columns,
    Converter,
    LabelReader,
    RowFunction,
    Table,
    is_dask_array,
    with_known_lengths,
)

T = TypeVar("T")
Graph = dict[Any, Any]
#: Entries that go with the rows, each with the function that converts a chunk of them.
Attached = Mapping[str, tuple[Any, Any]]
#: The results that one task adds up. The tree is fixed, so scheduling changes no bit.
_FAN_IN = 16
#: How the keys begin in the two kinds of shuffle that leave rows in the order of their arrival.
_UNORDERED_SHUFFLES = ("zpartd-", "shuffle-barrier-")


class Chunks(NamedTuple):
    """The tasks that make the chunks of the "values" and of what is attached to them."""

    graph: Graph
    keys: dict[str, list[Any]]
    lengths: tuple[int, ...]

    def with_array(self, name: str, array: Any) -> Chunks:
        graph = dict(array.__dask_optimize__(array.__dask_graph__(), array.__dask_keys__()))
        keys = [(array.name, i, *(0,) * (array.ndim - 1)) for i in range(len(self.lengths))]
        return Chunks(self.graph | graph, self.keys | {name: keys}, self.lengths)


class DaskTable(Table):
    """Rows in the chunks of a Dask array. They are never gathered."""

    def __init__(self, X: Any, names: Array | None) -> None:
        array = with_known_lengths(X)
        check_matrix_shape(array.shape)
        check_not_empty(array.shape)
        self.columns = Columns(array.shape[1], names)
        self.attached = {}
        self._rows = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        self._array_chunks = Chunks({}, {}, self._rows.chunks[0]).with_array("values", self._rows)

    @property
    def n_rows(self) -> int:
        return sum(self._row_chunks(self.attached).lengths)

    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        chunks = self._chunks(self.attached)
        chunks = chunks._replace(graph=_with_arrays_persisted(chunks.graph))
        return function(Source(self, partial(self._total, chunks)), *arguments)

    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        empty, chunks = self._result_for_no_rows(function, control), self._chunks(self.attached)
        tasks = self._tasks(chunks, function)
        graph = chunks.graph | tasks

        def gather(like: Array, pick: Callable[[Any], Array]) -> Any:
            name, zeros = new_name("rows"), (0,) * (like.ndim - 1)
            blocks = dict(task((name, i, *zeros), pick, key) for i, key in enumerate(tasks))
            sizes = (chunks.lengths, *((width,) for width in like.shape[1:]))
            return da.Array(graph | blocks, name, sizes, meta=like)

        if isinstance(empty, tuple):
            return tuple(gather(like, operator.itemgetter(i)) for i, like in enumerate(empty))
        return gather(empty, np.asarray)

    def per_chunk(self, function: RowFunction[T], control: _core.Control) -> list[T]:
        chunks = self._chunks(self.attached)
        return self._compute(chunks.graph, self._tasks(chunks, function))

    def attach(self, key: str, name: str, entries: Any, convert: Converter) -> None:
        self.attached[key] = self._aligned(name, entries), convert

    def _aligned(self, name: str, entries: Any) -> Any:
        if self._is_paired(entries):
            return entries
        entries = with_known_lengths(entries)
        check_fixed_order(
            name, [*self._row_chunks(self.attached).graph, *getattr(entries, "dask", ())]
        )
        self._check_length(name, entries)
        return entries

    def _is_paired(self, entries: Any) -> bool:
        """Return whether the entries come with `_row_chunks`, and not by position."""
        return False

    def _row_chunks(self, attached: Attached) -> Chunks:
        return self._array_chunks

    def _chunks(self, attached: Attached) -> Chunks:
        chunks = self._row_chunks(attached)
        for key, (entries, _) in attached.items():
            if key not in chunks.keys:
                sizes = (chunks.lengths, *entries.shape[1:])
                is_lazy = is_dask_array(entries)
                array = entries.rechunk(sizes) if is_lazy else da.from_array(entries, sizes, False)
                chunks = chunks.with_array(key, array)
        return chunks

    def _converters(self) -> dict[str, Converter]:
        return {key: convert for key, (_, convert) in self.attached.items()}

    def _result_for_no_rows(self, function: RowFunction[T], control: _core.Control) -> T:
        """No rows are enough to learn the type and shape of a result."""
        return function(_core.Samples(np.empty((0, self.columns.n_columns))), control)

    def _tasks(self, chunks: Chunks, function: RowFunction[Any]) -> Graph:
        """Return one task for each chunk, in order, which applies the function to its rows."""
        name, run = (
            new_name("chunk"),
            partial(run_chunk, function, self.columns, self._converters()),
        )
        first_rows = itertools.accumulate(chunks.lengths[:-1], initial=0)
        inputs = zip(
            first_rows, *map(chunks.keys.__getitem__, ("values", *self.attached)), strict=True
        )
        return dict(
            task((name, i), partial(run, first_row), *keys)
            for i, (first_row, *keys) in enumerate(inputs)
        )

    def _total(self, chunks: Chunks, function: RowFunction[Any]) -> Any:
        graph, level = dict(chunks.graph), self._tasks(chunks, function)
        while len(level) > 1:
            graph |= level
            name, keys = new_name("sum"), list(level)
            starts = range(0, len(keys), _FAN_IN)
            level = dict(task((name, i), _add, *keys[i : i + _FAN_IN]) for i in starts)
        return self._compute(graph, level)[0]

    def _compute(self, graph: Graph, tasks: Graph) -> list[Any]:
        return list(get_scheduler(collections=[self._rows])(graph | tasks, list(tasks)))

    def _distinct_labels(self, y: Any, read: LabelReader) -> list[Array]:
        chunks = self._chunks(self.attached | {"labels": (y, read)})
        name, used = (
            new_name("labels"),
            [key for key in ("labels", "weights") if key in chunks.keys],
        )
        inputs = enumerate(zip(*map(chunks.keys.__getitem__, used), strict=True))
        tasks = dict(
            task((name, i), partial(_distinct_in_chunk, read), *keys) for i, keys in inputs
        )
        return self._compute(chunks.graph, tasks)


def check_fixed_order(name: str, keys: Iterable[Any]) -> None:
    """Refuse to match entries by position, if one of these tasks puts rows in no fixed order."""
    steps = (key[0] if isinstance(key, tuple) else key for key in keys)
    if any(str(step).startswith(_UNORDERED_SHUFFLES) for step in steps):
        raise ValueError(
            f"{name} would be matched to the rows of X by position, but a Dask join or shuffle "
            "orders rows differently each time. Take both as columns of one Dask data frame, "
            "or call persist() on that frame first."
        )


def _with_arrays_persisted(graph: Graph) -> Graph:
    """Send the arrays that the graph itself holds to the cluster once, not with every pass."""
    held = {key: getattr(task, "value", task) for key, task in graph.items()}
    arrays = [Delayed(key, {key: graph[key]}) for key in graph if isinstance(held[key], np.ndarray)]
    persisted = persist(*arrays, optimize_graph=False)
    return graph | {array.key: array.__dask_graph__()[array.key] for array in persisted}


def task(key: Any, function: Callable[..., Any], *inputs: Any) -> tuple[Any, Task]:
    return key, Task(key, function, *map(TaskRef, inputs))


def new_name(step: str) -> str:
    return f"mixscout-{step}-{uuid.uuid4().hex}"


def run_chunk(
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


def _distinct_in_chunk(read: LabelReader, y: Any, weights: Any = None) -> Array:
    return distinct_labels(read(y), None if weights is None else as_weights(weights))
