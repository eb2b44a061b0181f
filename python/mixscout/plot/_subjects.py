"""What the pictures read from an estimator and its rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrays import Array
from .._estimator import Estimator
from .._profile import GroupMoments
from .._table import MemoryTable, is_dask

#: Two groups whose means are so many deviations from each other count as half parted.
HALF_APART = 3


def apartness(squared_gaps: Array) -> Array:
    """Return how well gaps, in deviations, show two groups. Beyond a clear gap little is added."""
    shares: Array = squared_gaps / (squared_gaps + HALF_APART**2)
    return shares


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


def is_kmeans(model: Any) -> bool:
    return hasattr(model, "cluster_centers_")


def group_names(model: Any) -> list[str]:
    return [str(name) for name in model._group_names()]


def new_groups(model: Any) -> Array:
    """Return a mask of the groups that are new classes."""
    n_groups = len(model._group_names())
    return np.arange(n_groups) >= n_groups - len(getattr(model, "new_classes_", ()))


def standard_scores(moments: GroupMoments) -> tuple[Array, Array]:
    """Return the groups' standardised means, and each column's share of variance between them."""
    shares = moments.masses / np.maximum(moments.masses.sum(axis=0), np.finfo(float).tiny)
    centre = (shares * moments.means).sum(axis=0)
    between = (shares * (moments.means - centre) ** 2).sum(axis=0)
    total = between + (shares * np.nan_to_num(moments.deviations()) ** 2).sum(axis=0)
    # The rounding errors of a constant column must not count as spread.
    total[np.sqrt(total) <= 1e-10 * np.abs(centre)] = np.inf
    return (moments.centres() - centre) / np.sqrt(total), between / total
