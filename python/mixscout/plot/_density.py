"""The fitted density of one column, over its histogram."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .. import _core
from .._arrays import Array
from .._model import Model
from .._parameters import bad_parameter
from .._table import MemoryTable
from . import _style
from ._subjects import group_names, read_rows, require

_MOST_BINS = 100
_GRID_POINTS = 1000


def density(
    model: Any,
    X: ArrayLike,
    column: int | str = 0,
    *,
    sample_weight: ArrayLike | None = None,
    bins: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the density of one column, and each group's part of it, over the column's histogram.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of mixscout but `AdaptiveKMeans`.
    X : array-like or data frame of shape (n_samples, n_features)
        All the columns of the fit. Missing values and outliers are left out of the histogram.
    column : int or str, default=0
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies, as in a fit.
    bins : int or array-like, optional
        As in ``numpy.histogram``. By default counts get whole bins.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "predict_proba", "a mixture, a clustering or a classifier")
    positions = model._columns.positions(column)
    if len(positions) != 1:
        raise bad_parameter("column", "one position or name", column)
    table = read_rows(model, X)
    table.attach_weights(sample_weight)
    mixture, groups = model._model.mixture, model._model.grouping.groups
    model._per_row(model._model.score, table)  # Checks the weights.
    _, outliers = model._per_row(model._model.assign, table)
    values, weights = table.values[:, positions[0]], table.attached.get("weights")
    counted = ~np.isnan(values) & ~outliers & (True if weights is None else weights > 0)
    if not counted.any():
        raise ValueError(f"Column {column!r} has no value to draw")
    values, weights = values[counted], None if weights is None else weights[counted]

    coding = model._columns.coding
    family = mixture.family if coding is None else coding.columns[positions[0]].family
    are_counts = family in ("poisson", "negative_binomial", "categorical")
    heights, edges = np.histogram(
        values.astype(np.float64),
        _bins(values, are_counts) if bins is None else bins,
        weights=weights,
        density=True,
    )
    grid = np.linspace(edges[0], edges[-1], _GRID_POINTS)
    if are_counts:
        grid = np.unique(np.linspace(values.min(), values.max(), _GRID_POINTS).round())
    elif family == "exponential":
        grid = grid.clip(0)
    marginal = Model(_core.marginal(mixture, positions), _core.Grouping(groups=groups))
    points = MemoryTable(grid[:, None], None)
    total = np.exp(model._per_row(marginal.score_samples, points))
    parts = model._per_row(marginal.predict_proba, points) * total[:, None]

    ax = _style.axes(ax)
    ax.stairs(heights, edges, fill=True, color="0.85")
    style: dict[str, Any] = (
        {"marker": "o", "markersize": 3} if are_counts and len(grid) < 60 else {}
    )
    lines = ax.plot(grid, total, color="black", linewidth=2, label="mixture", **style)
    names = group_names(model)
    for group, name in enumerate(names):
        lines += ax.plot(grid, parts[:, group], "--", color=_style.colour(group), label=name)
    if mixture.noise is not None:
        lines += ax.plot(grid, parts[:, -1], "--", color=_style.GREY, label="noise")
    _style.legend(ax, lines if len(names) <= _style.MOST_LEGEND_ENTRIES else lines[:1])
    ax.set_xlabel(model._columns.labels()[positions[0]], **_style.PLAIN)
    _style.name_levels(ax.xaxis, model._columns.levels()[positions[0]])
    ax.set_ylabel("probability" if are_counts else "density")
    return ax


def _bins(values: Array, are_counts: bool) -> Any:
    if not are_counts:
        return int(np.clip(2 * np.sqrt(len(values)), 10, _MOST_BINS))
    low, high = float(values.min()), float(values.max())
    width = np.ceil((high - low + 1) / _MOST_BINS)
    return np.arange(low - 0.5, high + width, width)
