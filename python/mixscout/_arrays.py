"""Turns what users pass into arrays that the core can view. The core checks the values."""

from __future__ import annotations

import contextlib
import reprlib
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from . import _core

Array = NDArray[Any]
_VIEWABLE = (np.dtype(np.float64), np.dtype(np.float32))
NUMERIC_KINDS = frozenset("fiub")
_PLAIN_CELLS = (float, int, np.floating, np.integer, np.bool_, type(None))


class CellTypeError(_core.DataError, TypeError):
    """A cell that is not a number. scikit-learn's users expect either base class."""


def is_instance(value: object, module: str, name: str) -> bool:
    """Test for a class of an optional package, without importing that package."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_missing(cell: object) -> bool:
    pandas = sys.modules.get("pandas")
    if cell is None or cell is np.ma.masked:
        return True
    if pandas is not None and (cell is pandas.NA or cell is pandas.NaT):
        return True
    return isinstance(cell, float | np.floating) and bool(cell != cell)


def is_viewable(X: Array) -> bool:
    return X.dtype in _VIEWABLE and X.flags.aligned


def as_matrix(X: Any, first_row: int = 0) -> Array:
    """Return X as aligned float32 or float64 with NaN for missing cells; a view if possible."""
    if type(X) is not np.ndarray:
        X = _as_array(X)
    check_matrix_shape(X.shape)
    if is_viewable(X):
        return X  # type: ignore[no-any-return]
    return _as_floats(X, "X", first_row, 0)


def check_matrix_shape(shape: tuple[Any, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array of rows and columns, got a {len(shape)}D array of shape {shape}. "
            "Reshape your data: X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row."
        )
    if shape[1] == 0:
        raise ValueError(
            f"X is empty: it has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def as_weights(sample_weight: Any, first_row: int = 0) -> Array:
    column = _as_array(sample_weight)
    if column.dtype != np.float64:
        column = _as_floats(column.reshape(-1, 1), "sample_weight", first_row, -1).reshape(
            column.shape
        )
    return np.require(column, np.float64, ["C", "A"])


def _as_array(values: Any) -> Array:
    if is_instance(values, "pandas", "DataFrame"):
        return _from_pandas(values)
    if is_instance(values, "polars", "DataFrame"):
        return _from_polars(values)
    if issparse(values):
        raise CellTypeError("Sparse data is not supported: pass X.toarray().")
    if isinstance(values, np.ma.MaskedArray):
        exact = values.dtype.kind in NUMERIC_KINDS
        return np.asarray(np.ma.filled(values.astype(np.float64 if exact else object), np.nan))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of the data must have equal lengths: {error}") from None
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)  # Keep the numbers apart from the text.
    return array


def _from_pandas(frame: Any) -> Array:
    dtypes = set(frame.dtypes.array)
    if all(dtype.kind in NUMERIC_KINDS for dtype in dtypes):
        single = all(dtype.kind == "f" and dtype.itemsize == 4 for dtype in dtypes)
        nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
        missing = {"na_value": np.nan} if nullable else {}
        return np.asarray(frame.to_numpy(np.float32 if single else np.float64, **missing))
    return _from_columns((column for _, column in frame.items()), frame.shape)


def _from_polars(frame: Any) -> Array:
    polars = sys.modules["polars"]
    dtypes = set(frame.dtypes)
    if dtypes in ({polars.Float32}, {polars.Float64}):
        return np.asarray(frame.to_numpy())
    if all(dtype.is_numeric() or dtype in (polars.Boolean, polars.Null) for dtype in dtypes):
        return np.asarray(frame.cast(polars.Float64).to_numpy())
    return _from_columns(frame.iter_columns(), frame.shape)


def _from_columns(columns: Iterable[Any], shape: tuple[int, int]) -> Array:
    """Convert a frame column by column, so that only those of other types become objects."""
    values = np.empty(shape, order="F")
    for position, column in enumerate(columns):
        cells = column.to_numpy()
        if cells.ndim != 1:  # Its cells are lists or records.
            cells = np.fromiter(column, object, shape[0])
        values[:, [position]] = _as_floats(cells[:, None], "X", 0, position)
    return values


def _as_floats(cells: Array, name: str, first_row: int, first_column: int) -> Array:
    """Convert a matrix that starts at this row and column of what the user calls `name`."""
    if cells.dtype.kind in NUMERIC_KINDS or cells.size == 0:
        return cells.astype(np.float64)
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported: pass the real and imaginary parts.")
    if cells.dtype == object:
        kinds = set(map(type, cells.flat))
        if np.timedelta64 not in kinds and all(issubclass(kind, _PLAIN_CELLS) for kind in kinds):
            with contextlib.suppress(OverflowError):  # The loop below finds the place.
                return cells.astype(np.float64)
    values = np.empty(cells.shape)
    first_text = None
    for (row, column), cell in np.ndenumerate(cells):
        place = (name, first_row + row, first_column + column)
        try:
            values[row, column] = _as_number(cell)
        except (TypeError, ValueError, OverflowError) as error:
            raise _not_a_number(cell, *place, str(error)) from None
        # Text that reads as a number is refused last: the cell that made its column text is of
        # more use to the user.
        if first_text is None and isinstance(cell, str | bytes):
            first_text = _not_a_number(cell, *place, "convert text to numbers first")
    if first_text is not None:
        raise first_text
    return values


def _as_number(cell: Any) -> float:
    if is_missing(cell):
        return np.nan
    if isinstance(cell, np.datetime64 | np.timedelta64 | complex | np.void):
        raise TypeError(f"convert values of type {type(cell).__name__} to real numbers first")
    return float(cell)


def _not_a_number(cell: object, name: str, row: int, column: int, reason: str) -> CellTypeError:
    what = "text" if isinstance(cell, str | bytes) else "not a number"
    shown = reprlib.repr(str(cell) if isinstance(cell, str) else cell)
    place = f"row {row}" if column < 0 else f"row {row}, column {column}"
    error = CellTypeError(f"{name} has {shown}, which is {what}, at {place}: {reason}")
    vars(error).update(row=row, column=column)
    return error
