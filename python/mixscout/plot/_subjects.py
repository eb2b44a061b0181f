"""What the pictures read from an estimator and its rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._estimator import Estimator
from .._table import MemoryTable, is_dask


def require(model: Any, attribute: str, needed: str) -> None:
    """Raise unless the model is a fitted estimator with this attribute."""
    if isinstance(model, Estimator):
        model._require_fit()
        if hasattr(model, attribute):
            return
    raise ValueError(f"This picture needs {needed} of mixscout, not {type(model).__name__}")


def read_rows(model: Estimator, X: Any) -> MemoryTable:
    if is_dask(X):
        raise ValueError("A picture needs rows in memory: pass a sample, as X[::100].compute()")
    table = model._read(X)
    assert isinstance(table, MemoryTable)
    return table


def group_names(model: Any, n_groups: int) -> list[str]:
    if not hasattr(model, "classes_"):
        return [str(group) for group in range(n_groups)]
    return [str(name) for name in model._class_names()]


def new_groups(model: Any, n_groups: int) -> Any:
    """Return a mask of the groups that are new classes."""
    return np.arange(n_groups) >= n_groups - len(getattr(model, "new_classes_", ()))
