"""Rows by group, with an ellipse for each component."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._arrays import Array
from .._parameters import bad_parameter, integer
from .._table import MemoryTable
from . import _style
from ._subjects import group_names, new_groups, read_rows, require

#: This many deviations enclose 95% of a normal distribution in two dimensions.
_RADIUS = np.sqrt(-2 * np.log(0.05))
#: Thinning leaves each group, and the outliers, about this many rows.
_LEAST_SHOWN = 200


class _Components(NamedTuple):
    weights: Array
    means: Array
    covariances: Array
    groups: Array


def clusters(
    model: Any,
    X: ArrayLike,
    *,
    columns: Sequence[int | str] | None = None,
    max_points: int = 20_000,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows in the colour of their predicted group, with a 95% ellipse for each component.

    New classes are triangles with dashed ellipses, outliers are crosses and noise is grey. A
    missing value is drawn at its conditional mean. For k-means the ellipses describe the rows of
    each cluster.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of mixscout.
    X : array-like or data frame of shape (n_samples, n_features)
    columns : pair of int or str, optional
        The two columns to draw. By default more than two are projected on the plane that best
        separates the components, whatever their units, and a single one is drawn against the group.
    max_points : int, default=20000
        More rows are thinned at random to about this many. Small groups and outliers are spared.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "n_features_in_", "an estimator")
    if integer("max_points", max_points) < 1:
        raise bad_parameter("max_points", "at least 1", max_points)
    rows, labels, outliers, components = _scene(model, X, max_points)
    names = model._columns.labels()
    if columns is None and len(names) == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
        plane, titles = None, [names[0], "group"]
        points = np.column_stack([rows, labels + jitter])
    elif columns is None and len(names) > 2:
        centre, plane = _separating_plane(components, rows)
        titles = ["discriminant 1", "discriminant 2"]
        points = (rows - centre) @ plane
        components = components._replace(means=components.means - centre)
    else:
        chosen = model._columns.positions((0, 1) if columns is None else columns)
        if len(set(chosen)) != 2 or len(chosen) != 2:
            raise bad_parameter("columns", "two different columns", columns)
        plane, titles = np.eye(len(names))[:, chosen], [names[i] for i in chosen]
        points = rows[:, chosen]

    ax = _style.axes(ax)
    n_groups = components.groups.max() + 1
    is_new = new_groups(model, n_groups)
    _draw_rows(ax, points, labels, outliers, group_names(model, n_groups), is_new)
    if plane is None:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        for weight, mean, covariance, group in zip(*components, strict=True):
            if weight > 0:
                ellipse = _ellipse(mean @ plane, plane.T @ covariance @ plane)
                ellipse.set(
                    edgecolor=_style.darker(group), linestyle="--" if is_new[group] else "-"
                )
                ax.add_patch(ellipse)
    ax.set_xlabel(titles[0], **_style.PLAIN)
    ax.set_ylabel(titles[1], **_style.PLAIN)
    return ax


def _scene(model: Any, X: ArrayLike, max_points: int) -> tuple[Array, Array, Array, _Components]:
    """Return the rows to draw, their groups, a mask of the outliers, and the components."""
    table = read_rows(model, X)
    is_kmeans = hasattr(model, "cluster_centers_")
    labels, outliers = model._per_row((model._centres if is_kmeans else model._model).assign, table)
    shown = _thin(np.where(outliers, 0, labels + 2), max_points)
    rows, labels, outliers = table.values[shown].astype(np.float64), labels[shown], outliers[shown]
    if is_kmeans:
        components = _of_clusters(model.cluster_centers_, rows[~outliers], labels[~outliers])
        return rows, labels, outliers, components
    mixture, groups = model._model.mixture, model._model.grouping.groups
    each = np.arange(mixture.n_components)
    components = _Components(
        mixture.weights,
        mixture.means,
        np.array([mixture.covariance(j) for j in each]),
        groups if len(groups) else each,
    )
    rows = model._per_row(model._model.impute, MemoryTable(rows, None))
    return rows, labels, outliers, components


def _thin(kinds: Array, max_points: int) -> Array:
    """Return the positions of a random sample in which no kind of row becomes rare."""
    spared = min(_LEAST_SHOWN, max_points) / np.bincount(kinds).clip(1)
    chances = np.maximum(max_points / len(kinds), spared)
    return np.flatnonzero(np.random.default_rng(0).random(len(kinds)) < chances[kinds])


def _of_clusters(centres: Array, rows: Array, labels: Array) -> _Components:
    offsets = [rows[labels == j] - centre for j, centre in enumerate(centres)]
    sizes = np.array([len(own) for own in offsets])
    covariances = np.array([own.T @ own / max(len(own), 1) for own in offsets])
    return _Components(sizes, centres, covariances, np.arange(len(centres)))


def _separating_plane(components: _Components, rows: Array) -> tuple[Array, Array]:
    """Return the mean, and the two directions in which most of the variance is between means."""
    sizes = components.weights if components.weights.any() else np.ones(len(components.weights))
    weights = sizes / sizes.sum()
    centre = weights @ components.means
    offsets = components.means - centre
    between = offsets.T * weights @ offsets
    total = between + np.tensordot(weights, components.covariances, 1)
    # A constant column has a floor for its variance, which must not count as spread.
    varies = np.ptp(np.vstack([rows, components.means]), axis=0) > 1e-13 * np.abs(centre)
    deviations = np.sqrt(total.diagonal())
    scales = np.divide(1, deviations, np.zeros(len(centre)), where=varies & (deviations > 0))
    variances, directions = np.linalg.eigh(total * scales * scales[:, None])
    whitening = directions * scales[:, None] / np.sqrt(variances.clip(0) + 1e-6)
    # Where the means leave a choice, as two of them do, take the direction of most variance.
    merit = whitening.T @ between @ whitening + 1e-6 * np.diag(variances)
    plane = whitening @ np.linalg.eigh(merit)[1][:, :-3:-1]
    standardised = plane * deviations[:, None]
    return centre, plane * np.sign(standardised[np.abs(standardised).argmax(axis=0), [0, 1]])


def _ellipse(centre: Array, covariance: Array) -> Ellipse:
    (xx, xy), (_, yy) = covariance
    major = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    # From the determinant, which stays accurate when the columns' units are far apart.
    minor = max(xx * (yy / major) - xy * (xy / major), 0) if major > 0 else 0
    width, height = 2 * _RADIUS * np.sqrt([major, minor])
    angle = np.degrees(np.arctan2(2 * xy, xx - yy) / 2)
    return Ellipse(tuple(centre), width, height, angle=angle, fill=False, linewidth=1.3, zorder=2)


def _draw_rows(
    ax: Axes, points: Array, labels: Array, outliers: Array, names: list[str], is_new: Array
) -> None:
    size = float(np.clip(6000 / len(points), 2, 22))

    def scatter(chosen: Array, label: str, **style: Any) -> list[Artist]:
        style = {"s": size, "linewidths": 0, "alpha": 0.75} | style
        return [ax.scatter(*points[chosen].T, label=label, **style)] if chosen.any() else []

    is_noise = labels < 0
    others = scatter(is_noise, "noise", color=_style.GREY)
    groups = []
    for group, name in enumerate(names):
        style = {"marker": "^", "s": 1.6 * size} if is_new[group] else {}
        label = f"{name} (new)" if is_new[group] and not name.startswith("new-") else name
        groups += scatter((labels == group) & ~outliers, label, color=_style.colour(group), **style)
    others += scatter(
        outliers & ~is_noise, "outlier", color="black", marker="x", s=30, linewidths=1
    )
    handles = groups + others if len(groups) <= _style.MOST_LEGEND_ENTRIES else others
    if handles:
        for handle in _style.legend(ax, handles).legend_handles:
            handle.set(sizes=[30], alpha=1)  # type: ignore[union-attr]
