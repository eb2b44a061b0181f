"""The data of one call. Estimators reach rows only through a Table, wherever the rows are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._arrays import Array, as_matrix, as_weights, is_instance
from ._labels import as_labels, distinct_labels, encode_labels, known_classes
from ._parameters import bad_parameter

T = TypeVar("T")
#: Takes the rows of one chunk. It must be picklable, since Dask sends it to the workers.
RowFunction = Callable[[_core.Samples, _core.Control], T]
#: Takes the entries of one chunk and the index of its first row, and returns what the core views.
Converter = Callable[[Any, int], Array]


class Columns(NamedTuple):
    """The number of columns, and their names if all of them are text."""

    n_columns: int
    names: Array | None

    def labels(self) -> list[str]:
        """Return the names, or x0, x1, ... as scikit-learn makes them up."""
        return [f"x{i}" for i in range(self.n_columns)] if self.names is None else list(self.names)

    def positions(self, columns: Any) -> list[int]:
        """Return the positions of one or more columns that are given by position or name."""
        n_columns, names = self
        positions = []
        for column in np.atleast_1d(np.asarray(columns, dtype=object)):
            is_number = isinstance(column, Integral) and not isinstance(column, bool)
            if is_number and -n_columns <= column < n_columns:
                positions.append(int(column) % n_columns)
            elif isinstance(column, str) and names is not None and column in list(names):
                positions.append(list(names).index(column))
            else:
                expected = f"positions from 0 to {n_columns - 1}"
                expected += "" if names is None else " or names in feature_names_in_"
                raise bad_parameter("columns", expected, column)
        return positions

    def name_column(self, error: _core.DataError) -> _core.DataError:
        """Add the column's name to an error that gives only its number."""
        column = getattr(error, "column", -1)
        if self.names is not None and column >= 0:
            error.args = (f"{error} (column {column} is {self.names[column]!r})",)
        return error


def is_lazy(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def is_dask(value: object) -> bool:
    """Test for a Dask array, data frame or series."""
    return is_lazy(value) or hasattr(type(value), "to_dask_array")


def with_known_lengths(value: Any) -> Any:
    """Return a Dask collection as an array whose chunk sizes are known, and all else as it is."""
    if not is_dask(value):
        return value
    if not is_lazy(value):
        return value.to_dask_array(lengths=True)
    # Without the copy this would alter the caller's array.
    return value.copy().compute_chunk_sizes() if np.isnan(value.size) else value


def map_entries(function: Callable[[Array], Array], entries: Any) -> Any:
    """Apply an elementwise function to a per-row result, which stays lazy if it is."""
    if is_lazy(entries):
        return entries.map_blocks(function, meta=function(np.empty(0, entries.dtype)))
    return function(entries)


class Table(ABC):
    """Rows, with the weights, labels and starts that go with them."""

    columns: Columns
    n_rows: int
    #: By the name that `_core.Samples` gives each.
    attached: dict[str, Any]

    @abstractmethod
    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(data, *arguments)`, for a fit of the core. The control comes last."""

    def fit_whole(self, function: Callable[..., T], *arguments: Any) -> T:
        """As `fit`, for a function that needs all rows as one `_core.Samples`."""
        return self.fit(function, *arguments)

    @abstractmethod
    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        """Return the function's array, or tuple of arrays, with an entry for each row."""

    @abstractmethod
    def per_chunk(self, function: RowFunction[T], control: _core.Control) -> list[T]:
        """Return the function's small result for each chunk."""

    @abstractmethod
    def _align(self, entries: Any, convert: Converter) -> Any:
        """Return the converted entries, in the same chunks as the rows."""

    @abstractmethod
    def _distinct_labels(self, y: Any) -> list[Array]:
        """Return the distinct labels of each chunk."""

    @abstractmethod
    def entries(self, key: str) -> Any:
        """Return what is attached under this key, converted, or None."""

    def detach(self, key: str) -> Any:
        """Return `entries(key)`, which the core then no longer sees."""
        entries = self.entries(key)
        del self.attached[key]
        return entries

    def attach(self, key: str, name: str, entries: Any, convert: Converter) -> None:
        """Attach one entry to each row. `name` is the user's word for them."""
        self._check_length(name, entries)
        self.attached[key] = self._align(entries, convert)

    def attach_weights(self, sample_weight: Any) -> None:
        if sample_weight is None:
            return
        weights = with_known_lengths(sample_weight)
        weights = weights if is_lazy(weights) else as_weights(weights)
        if weights.ndim == 0:
            weights = np.full(self.n_rows, weights)
        if weights.ndim != 1:
            raise ValueError(f"sample_weight must be 1D, and has shape {weights.shape}")
        self.attach("weights", "sample_weight", weights, as_weights)

    def attach_labels(self, y: Any) -> Array:
        """Attach the codes of the labels, and return the known classes. Attach weights first."""
        y = with_known_lengths(y)
        labels = y if is_lazy(y) and y.ndim == 1 else as_labels(y)
        self._check_length("y", labels)
        classes = known_classes(self._distinct_labels(labels), self.n_rows)
        self.attached["labels"] = self._align(labels, partial(_encode_chunk, classes))
        return classes

    def _check_length(self, name: str, entries: Any) -> None:
        if len(entries) != self.n_rows:
            hint = ", with -1, None or NaN for the unlabelled rows" if name == "y" else ""
            raise ValueError(
                f"{name} has inconsistent length: X has {self.n_rows} rows and {name} has "
                f"{len(entries)} entries. Give one entry for each row{hint}."
            )


def _encode_chunk(classes: Array, y: Any, _first_row: int) -> Array:
    return encode_labels(np.asarray(y), classes)


class MemoryTable(Table):
    """Rows in this process's memory, or mapped into it."""

    def __init__(self, X: Any, names: Array | None) -> None:
        try:
            self.values = as_matrix(X)
        except _core.DataError as error:
            raise Columns(0, names).name_column(error) from None
        self.n_rows, n_columns = self.values.shape
        self.columns = Columns(n_columns, names)
        self.attached = {}

    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return function(_core.Samples(self.values, **self.attached), *arguments)
        except _core.DataError as error:
            raise self.columns.name_column(error) from None

    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        return self.fit(function, control)

    def per_chunk(self, function: RowFunction[T], control: _core.Control) -> list[T]:
        return [self.fit(function, control)]

    def entries(self, key: str) -> Any:
        return self.attached.get(key)

    def _align(self, entries: Any, convert: Converter) -> Array:
        return convert(entries, 0)

    def _distinct_labels(self, y: Any) -> list[Array]:
        return [distinct_labels(np.asarray(y), self.attached.get("weights"))]
