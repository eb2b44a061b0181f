"""Reads X into the kind of Table that suits it."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ._arrays import Array, is_instance
from ._blocks import BlockTable, needs_blocks
from ._table import MemoryTable, Table, is_dask


def read_table(X: Any, names: Array | None, sample_weight: Any = None) -> Table:
    table: Table
    if type(X) is not np.ndarray and is_dask(X):
        from ._dask import DaskTable

        table = DaskTable(X, names)
    elif needs_blocks(X):
        table = BlockTable(X)
    else:
        table = MemoryTable(X, names)
    if table.n_rows == 0:
        shape = (0, table.columns.n_columns)
        raise ValueError(
            f"X is empty: it has 0 sample(s) (shape={shape}) while a minimum of 1 is required."
        )
    table.attach_weights(sample_weight)
    return table


def column_names(X: Any) -> Array | None:
    """Return the names that scikit-learn would keep as `feature_names_in_`."""
    if type(X) is np.ndarray or not hasattr(X, "columns"):
        return None
    if is_dask(X) or is_instance(X, "pandas", "DataFrame") or is_instance(X, "polars", "DataFrame"):
        # Far quicker than scikit-learn's way, which matters for a single row.
        names = np.array(X.columns, dtype=object)
        if all(isinstance(name, str) for name in names):
            return names
        if is_dask(X) or not any(isinstance(name, str) for name in names):
            return None
    probe = BaseEstimator()
    validate_data(probe, X, skip_check_array=True)
    return getattr(probe, "feature_names_in_", None)
