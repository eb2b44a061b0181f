"""Arrays too large to copy, or to label in one piece, read a block of rows at a time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._arrays import Array, as_matrix, is_viewable
from ._frames import NUMERIC_KINDS
from ._source import Source
from ._table import Columns, MemoryTable, RowFunction

T = TypeVar("T")
_BLOCK_CELLS = 2**22
#: Past this many rows, labels are int16: as int64 they could outweigh all else that a fit holds.
_MANY_ROWS = 2**24


def needs_blocks(X: Any) -> bool:
    if not isinstance(X, np.ndarray) or X.size <= _BLOCK_CELLS or X.ndim != 2:
        return False
    if X.dtype.kind not in NUMERIC_KINDS:
        return False
    return len(X) > _MANY_ROWS or (isinstance(X, np.memmap) and not is_viewable(X))


class BlockTable(MemoryTable):
    """A very long array, or a memory map of a type that the core cannot view."""

    def __init__(self, X: Array) -> None:
        self.values = X
        self.columns = Columns(X.shape[1], None)
        self.attached = {}

    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        if is_viewable(self.values):
            return self.fit_whole(function, *arguments)
        control = arguments[-1]

        def total(summand: RowFunction[Any]) -> Any:
            return reduce(operator.add, (summand(rows, control) for _, rows in self._blocks()))

        return function(Source(self, total), *arguments)

    def fit_whole(self, function: Callable[..., T], *arguments: Any) -> T:
        return function(_core.Samples(as_matrix(self.values), **self.attached), *arguments)

    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        outputs: list[Array] = []
        for span, rows in self._blocks():
            result = function(rows, control)
            parts = result if isinstance(result, tuple) else (result,)
            outputs = outputs or [self._allocate(part) for part in parts]
            for output, part in zip(outputs, parts, strict=True):
                output[span] = part
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]

    def per_chunk(self, function: RowFunction[T], control: _core.Control) -> list[T]:
        return [function(rows, control) for _, rows in self._blocks()]

    def _allocate(self, like: Array) -> Array:
        is_narrowed = like.dtype == np.int64 and self.n_rows > _MANY_ROWS
        return np.empty((self.n_rows, *like.shape[1:]), np.int16 if is_narrowed else like.dtype)

    def _blocks(self) -> Iterator[tuple[slice, _core.Samples]]:
        length = max(_BLOCK_CELLS // self.columns.n_columns, 1)
        for first in range(0, self.n_rows, length):
            span = slice(first, first + length)
            attached = {key: entries[span] for key, entries in self.attached.items()}
            yield span, _core.Samples(as_matrix(self.values[span]), first_row=first, **attached)
