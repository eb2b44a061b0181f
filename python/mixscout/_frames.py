"""Data frames and series in memory, of any library that narwhals knows, as NumPy arrays."""

from __future__ import annotations

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NUMERIC_KINDS = frozenset("fiub")


def is_instance(value: object, module: str, name: str) -> bool:
    """Test for a class of an optional package, without importing that package."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def through_narwhals(values: Any) -> Any:
    """Return a frame or a series as narwhals's, and an array or anything else as it is."""
    if isinstance(getattr(values, "dtype", None), np.dtype):
        return values  # NumPy's own cells need no translation.
    # narwhals takes neither bare arrays nor batches, and needs distinct names.
    if is_instance(values, "pyarrow", "Array"):
        values = sys.modules["pyarrow"].chunked_array([values])
    elif is_instance(values, "pyarrow", "RecordBatch"):
        values = sys.modules["pyarrow"].Table.from_batches([values])
    elif is_instance(values, "pandas.api.extensions", "ExtensionArray"):
        values = sys.modules["pandas"].Series(values)
    elif is_instance(values, "pandas", "DataFrame") and not values.columns.is_unique:
        values = values.set_axis(range(values.shape[1]), axis=1)
    wrapped = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(
            f"A {type(values).__name__} holds a query, not rows: pass its result, as X.collect()."
        )
    return wrapped


def check_no_categories(X: Any, estimator: str) -> None:
    """Refuse a column of categories, which are no measurements even if they are numbers."""
    frame = None if _plain_pandas_types(X) else through_narwhals(X)
    for name, dtype in frame.schema.items() if isinstance(frame, nw.DataFrame) else ():
        if dtype in (nw.Categorical, nw.Enum):
            raise ValueError(
                f"Column {name!r} of X holds categories, which this {estimator} cannot model. Use "
                "LatentClassMixture, or convert the column if its values are measurements."
            )


def _plain_pandas_types(X: Any) -> set[Any]:
    """Return the types of a pandas frame's columns if all are NumPy's numbers; otherwise none.

    This is only a shortcut: narwhals takes longer to list the types than the core to predict a row.
    """
    dtypes = set(X.dtypes.array) if is_instance(X, "pandas", "DataFrame") else set()
    are_plain = all(isinstance(dtype, np.dtype) and dtype.kind in NUMERIC_KINDS for dtype in dtypes)
    return dtypes if are_plain else set()


def holds_only_floats(X: Any) -> bool:
    """Test quickly for a pandas frame of floats."""
    return {dtype.kind for dtype in _plain_pandas_types(X)} == {"f"}


def plain_matrix(X: Any) -> Array | None:
    """Return a frame of plain numbers as floats, a view if possible; otherwise None."""
    if dtypes := _plain_pandas_types(X):
        return np.asarray(X.to_numpy(float_type(dtypes)))
    if is_instance(X, "polars", "DataFrame"):
        polars, dtypes = sys.modules["polars"], set(X.dtypes)
        if dtypes in ({polars.Float32}, {polars.Float64}):
            return np.asarray(X.to_numpy())
        if all(dtype.is_numeric() for dtype in dtypes):
            return np.asarray(X.cast(polars.Float64).to_numpy())
    return None


def float_type(dtypes: Any) -> type:
    """Return the type that holds columns of these types. Single precision is kept, never made."""
    return np.float32 if all(dtype in (np.float32, nw.Float32) for dtype in dtypes) else np.float64


def column_cells(column: Any) -> Array:
    """Return the values of a narwhals series, never its codes. A null is masked, NaN or None."""
    dtype = column.dtype
    if dtype == nw.Int128:  # NumPy has no such type.
        return np.array(column.to_list(), object)
    # Converted with the rest, nulls would turn integers into floats, and in Arrow into a category.
    is_coded = dtype.is_integer() or dtype in (nw.Boolean, nw.Categorical, nw.Enum)
    if is_coded and (is_null := column.is_null()).any():
        values, mask = np.asarray(column.filter(~is_null).to_numpy()), np.asarray(is_null, bool)
        cells = np.zeros(len(column), values.dtype)
        cells[~mask] = values
        return np.ma.masked_array(cells, mask)
    cells = np.asarray(column.to_numpy())
    is_nested = cells.ndim != 1  # Its cells are lists or records.
    return np.fromiter(column.to_list(), object, len(column)) if is_nested else cells


def like_frame(X: Any, matrix: Any) -> Any:
    """Give a matrix with the shape of X the library, names and index of X, if that is a frame."""
    if is_instance(X, "pandas", "DataFrame"):
        return sys.modules["pandas"].DataFrame(matrix, X.index, X.columns, copy=False)
    if is_instance(X, "dask.dataframe", "DataFrame"):
        return matrix.rename(columns=dict(enumerate(X.columns)))
    frame = through_narwhals(X)
    if not isinstance(frame, nw.DataFrame):
        return matrix
    return nw.from_numpy(matrix, frame.columns, backend=frame.implementation).to_native()
