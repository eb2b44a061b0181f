"""Turns what users pass into arrays that the core can view. The core checks the values."""

from __future__ import annotations

import contextlib
import reprlib
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from . import _core
from ._frames import NUMERIC_KINDS, column_cells, float_type, plain_matrix, through_narwhals
from ._frames import Array as Array

_VIEWABLE = (np.dtype(np.float64), np.dtype(np.float32))
_PLAIN_CELLS = (float, int, np.floating, np.integer, np.bool_, Decimal, type(None))


class CellTypeError(_core.DataError, TypeError):
    """A cell that is not a number. scikit-learn's users expect either base class."""


def is_missing(cell: object) -> bool:
    pandas = sys.modules.get("pandas")
    if cell is None or cell is np.ma.masked:
        return True
    if pandas is not None and (cell is pandas.NA or cell is pandas.NaT):
        return True
    return isinstance(cell, float | np.floating) and bool(cell != cell)


def is_viewable(X: Array) -> bool:
    return X.dtype in _VIEWABLE and X.flags.aligned


def as_matrix(X: Any, first_row: int = 0, first_column: int = 0) -> Array:
    """Return X as aligned float32 or float64 with NaN for missing cells; a view if possible."""
    if type(X) is not np.ndarray:
        X = as_array(X, first_row)
    check_matrix_shape(X.shape)
    if type(X) is np.ndarray and is_viewable(X):
        return X
    return _as_floats(X, "X", first_row, first_column)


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


def check_not_empty(shape: tuple[int, ...]) -> None:
    if shape[0] == 0:
        raise ValueError(
            f"X is empty: it has 0 sample(s) (shape={shape}) while a minimum of 1 is required."
        )


def as_weights(sample_weight: Any, first_row: int = 0) -> Array:
    column = as_array(sample_weight)
    if column.dtype != np.float64 or np.ma.is_masked(column):
        column = _as_floats(column.reshape(-1, 1), "sample_weight", first_row, -1).reshape(
            column.shape
        )
    return np.require(column, np.float64, ["C", "A"])


def as_array(values: Any, first_row: int = 0) -> Array:
    """Return a plain array, or a masked one if there are nulls. A frame gives floats."""
    array = values if isinstance(values, np.ndarray) else _convert(values, first_row)
    return array if np.ma.is_masked(array) else np.asarray(array)


def _convert(values: Any, first_row: int) -> Array:
    if isinstance(values, list | tuple):
        return _from_list(values)
    if (matrix := plain_matrix(values)) is not None:
        return matrix
    values = through_narwhals(values)
    if isinstance(values, nw.DataFrame):
        return _from_frame(values, first_row)
    if isinstance(values, nw.Series):
        return column_cells(values)
    if issparse(values):
        raise CellTypeError("Sparse data is not supported: pass X.toarray().")
    is_array = hasattr(values, "__array__") or hasattr(values, "__array_interface__")
    if hasattr(values, "shape") and not (is_array or isinstance(values, Sequence)):
        # NumPy would take it apart, one slow item at a time.
        part = "adata.X or an entry of adata.obsm" if hasattr(values, "obsm") else "its values"
        raise CellTypeError(f"{type(values).__name__} is not an array or a frame: pass {part}.")
    array: Array = np.asanyarray(values)
    return array


def _from_list(rows: Sequence[Any]) -> Array:
    has_masks = any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, rows)))
    try:
        array: Array = np.ma.asarray(rows) if has_masks else np.asarray(rows)
    except ValueError as error:
        raise ValueError(f"The rows of the data must have equal lengths: {error}") from None
    if array.dtype.kind in "US":
        return np.asarray(rows, dtype=object)  # Keep the numbers apart from the text.
    return array


def _from_frame(frame: nw.DataFrame[Any], first_row: int) -> Array:
    """Convert column by column, so that only the columns that are not numbers become objects."""
    values: Array = np.empty(frame.shape, float_type(frame.schema.values()), order="F")
    for position, column in enumerate(frame.iter_columns()):
        cells = column_cells(column)[:, None]
        values[:, position] = _as_floats(cells, "X", first_row, position)[:, 0]
    return values


def _as_floats(cells: Array, name: str, first_row: int, first_column: int) -> Array:
    """Convert a matrix that starts at this row and column of what the user calls `name`."""
    if isinstance(cells, np.ma.MaskedArray):
        is_number = cells.dtype.kind in NUMERIC_KINDS
        # Unlike astype, fromiter keeps a date from becoming an integer.
        held = cells.data if is_number else np.fromiter(cells.data.flat, object, cells.size)
        cells = np.where(cells.mask, np.nan, held.reshape(cells.shape))
    if cells.dtype.kind in NUMERIC_KINDS or cells.size == 0:
        return cells.astype(np.float64, copy=not cells.flags.aligned)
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


_TEXT_HINT = (
    ". Convert measurements to numbers, with NaN for a gap; "
    "LatentClassMixture reads columns of text that name categories"
)


def _not_a_number(cell: object, name: str, row: int, column: int, reason: str) -> CellTypeError:
    what = "text" if isinstance(cell, str | bytes) else "not a number"
    shown = reprlib.repr(str(cell) if isinstance(cell, str) else cell)
    place = f"row {row}" if column < 0 else f"row {row}, column {column}"
    hint = _TEXT_HINT * (what == "text" and column >= 0)
    error = CellTypeError(f"{name} has {shown}, which is {what}, at {place}: {reason}{hint}")
    vars(error).update(row=row, column=column)
    return error
