"""The data of one call. Estimators reach rows only through a Table, wherever the rows are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._arrays import Array, as_matrix, as_weights, check_not_empty
from ._frames import is_instance
from ._labels import as_labels, distinct_labels, encode_labels, known_classes
from ._parameters import bad_parameter

if TYPE_CHECKING:
    from ._coding import Coding

T = TypeVar("T")
#: Takes the rows of one chunk. It must be picklable, since Dask sends it to the workers.
RowFunction = Callable[[_core.Samples, _core.Control], T]
#: Takes the entries of one chunk and the index of its first row, and returns what the core views.
Converter = Callable[[Any, int], Array]
LabelReader = Callable[[Any], Array]


class Columns(NamedTuple):
    """The number of columns, and their names if all of them are text."""

    n_columns: int
    names: Array | None
    #: How these columns were made from those that the user gave; None if they are the same.
    coding: Coding | None = None

    def as_given(self) -> Columns:
        return self if self.coding is None else self.coding.given

    def levels(self) -> list[tuple[Any, ...]]:
        """Return the levels of each column, which are none unless it is categorical."""
        if self.coding is None:
            return [()] * self.n_columns
        return [column.levels for column in self.coding.columns]

    def labels(self) -> list[str]:
        """Return the names, or x0, x1, ... as scikit-learn makes them up."""
        return [f"x{i}" for i in range(self.n_columns)] if self.names is None else list(self.names)

    def positions(self, columns: Any) -> list[int]:
        """Return the positions of one or more columns that are given by position or name."""
        n_columns, names, _ = self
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


def is_dask_array(value: object) -> bool:
    return is_instance(value, "dask.array", "Array")


def is_dask_frame(value: object) -> bool:
    """Test for a Dask data frame or series."""
    return hasattr(type(value), "to_dask_array")


def is_dask(value: object) -> bool:
    return is_dask_array(value) or is_dask_frame(value)


def with_known_lengths(value: Any) -> Any:
    """Return a Dask collection as an array whose chunk sizes are known, and all else as it is."""
    if is_dask_frame(value):
        from ._dask_frames import as_lazy_array

        return as_lazy_array(value)
    # Without the copy this would alter the caller's array.
    is_unknown = is_dask_array(value) and np.isnan(value.size)
    return value.copy().compute_chunk_sizes() if is_unknown else value


def map_entries(function: Callable[[Array], Array], entries: Any) -> Any:
    """Apply an elementwise function to a per-row result, which stays lazy if it is."""
    if is_dask_frame(entries):
        from ._dask_frames import map_series

        return map_series(function, entries)
    if is_dask_array(entries):
        return entries.map_blocks(function, meta=function(np.empty(0, entries.dtype)))
    return function(entries)


class Table(ABC):
    """Rows, with the weights, labels and starts that go with them."""

    columns: Columns
    #: By the name that `_core.Samples` gives each.
    attached: dict[str, Any]

    @abstractmethod
    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(data, *arguments)`, for a fit of the core. The control comes last."""

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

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
    def attach(self, key: str, name: str, entries: Any, convert: Converter) -> None:
        """Attach one entry to each row. `name` is the user's word for them."""

    @abstractmethod
    def _aligned(self, name: str, entries: Any) -> Any:
        """Return the entries in a form that can be read beside the rows."""

    @abstractmethod
    def _distinct_labels(self, y: Any, read: LabelReader) -> list[Array]:
        """Return the distinct labels of each chunk."""

    def attach_weights(self, sample_weight: Any) -> None:
        if sample_weight is None:
            return
        weights = sample_weight if is_dask(sample_weight) else as_weights(sample_weight)
        if weights.ndim == 0:
            weights = np.full(self.n_rows, weights)
        if weights.ndim != 1:
            raise ValueError(f"sample_weight must be 1D, and has {weights.ndim} dimensions")
        self.attach("weights", "sample_weight", weights, as_weights)

    def attach_labels(self, y: Any) -> Array:
        """Attach the codes of the labels, and return the known classes. Attach weights first."""
        # Lazy labels are checked as their chunks are computed.
        labels, read = (y, as_labels) if is_dask(y) else (as_labels(y), np.asarray)
        labels = self._aligned("y", labels)
        classes = known_classes(self._distinct_labels(labels, read), self.n_rows)
        self.attach("labels", "y", labels, partial(_encode_chunk, classes, read))
        return classes

    def _check_length(self, name: str, entries: Any) -> None:
        if len(entries) != self.n_rows:
            hint = ", with -1, None or NaN for the unlabelled rows" if name == "y" else ""
            raise ValueError(
                f"{name} has inconsistent length: X has {self.n_rows} rows and {name} has "
                f"{len(entries)} entries. Give one entry for each row{hint}."
            )


def _encode_chunk(classes: Array, read: LabelReader, y: Any, _first_row: int) -> Array:
    return encode_labels(read(y), classes)


class MemoryTable(Table):
    """Rows in this process's memory, or mapped into it."""

    def __init__(self, X: Any, names: Array | None) -> None:
        try:
            self.values = as_matrix(X)
        except _core.DataError as error:
            raise Columns(0, names).name_column(error) from None
        check_not_empty(self.values.shape)
        self.columns = Columns(self.values.shape[1], names)
        self.attached = {}

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def fit(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return function(_core.Samples(self.values, **self.attached), *arguments)
        except _core.DataError as error:
            raise self.columns.name_column(error) from None

    def per_row(self, function: RowFunction[Any], control: _core.Control) -> Any:
        return self.fit(function, control)

    def per_chunk(self, function: RowFunction[T], control: _core.Control) -> list[T]:
        return [self.fit(function, control)]

    def attach(self, key: str, name: str, entries: Any, convert: Converter) -> None:
        self.attached[key] = convert(self._aligned(name, entries), 0)

    def _aligned(self, name: str, entries: Any) -> Any:
        if is_dask(entries):
            from ._dask import check_fixed_order

            check_fixed_order(name, entries.dask)
            entries = entries.compute()
        self._check_length(name, entries)
        return entries

    def _distinct_labels(self, y: Any, read: LabelReader) -> list[Array]:
        return [distinct_labels(read(y), self.attached.get("weights"))]
