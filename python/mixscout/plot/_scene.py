"""Rows by group: which of them a scatter plot shows, and how it draws them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._arrays import Array
from .._parameters import bad_parameter, integer
from .._table import MemoryTable
from . import _style
from ._subjects import group_names, is_kmeans, new_groups, read_rows, require

#: Thinning leaves each group, and the outliers, about this many rows.
_LEAST_SHOWN = 200
#: The area of a marker, in points squared.
_LARGEST = 22


class Scene(NamedTuple):
    rows: Array
    labels: Array
    outliers: Array
    #: Of each group.
    names: list[str]
    is_new: Array

    def members(self, group: int) -> Array:
        mask: Array = (self.labels == group) & ~self.outliers
        return mask


def read_scene(model: Any, X: ArrayLike, max_points: int) -> Scene:
    """Return about `max_points` rows, with their gaps imputed and the codes of levels jittered."""
    require(model, "n_features_in_", "an estimator")
    if integer("max_points", max_points) < 1:
        raise bad_parameter("max_points", "at least 1", max_points)
    table = read_rows(model, X)
    labels, outliers = model._per_row(model._model.assign, table)
    shown = _thin(np.where(outliers, 0, labels + 2), max_points)
    rows = table.values[shown].astype(np.float64)
    if not is_kmeans(model):
        rows = model._per_row(model._model.impute, MemoryTable(rows, None))
    for column in np.flatnonzero([len(levels) for levels in model._columns.levels()]):
        rows[:, column] += jitter(len(rows), seed=int(column))
    return Scene(rows, labels[shown], outliers[shown], group_names(model), new_groups(model))


def jitter(shape: int | tuple[int, int], seed: int) -> Array:
    """Return offsets that part equal whole numbers, and that rounding removes."""
    return np.random.default_rng(seed).uniform(-0.3, 0.3, shape)


def _thin(kinds: Array, max_points: int) -> Array:
    """Return the positions of a random sample in which no kind of row becomes rare."""
    spared = min(_LEAST_SHOWN, max_points) / np.bincount(kinds).clip(1)
    chances = np.maximum(max_points / len(kinds), spared)
    return np.flatnonzero(np.random.default_rng(0).random(len(kinds)) < chances[kinds])


def draw_rows(ax: Axes, scene: Scene, points: Array, scale: float = 1) -> list[Artist]:
    """Draw a point for each row, and return the artists that a legend should name."""
    size = scale * float(np.clip(12_000 / len(points), 2, _LARGEST))

    def scatter(chosen: Array, label: str, **style: Any) -> list[Artist]:
        # The fewer the rows, the higher their layer, so that no group buries a smaller one.
        layer = {"zorder": 2 - chosen.mean(), "rasterized": len(points) > 5000}
        style = {"s": size, "linewidths": 0, "alpha": 0.75} | layer | style
        return [ax.scatter(*points[chosen].T, label=label, **style)] if chosen.any() else []

    is_noise = scene.labels < 0
    others = scatter(is_noise, "noise", color=_style.GREY, zorder=1)
    groups = []
    for group, (name, is_new) in enumerate(zip(scene.names, scene.is_new, strict=True)):
        # The points of a small group are larger, or it would vanish among many rows.
        own = max(size, scale * min(_LARGEST, 300 / max(scene.members(group).sum(), 1)))
        style = {"marker": "^", "s": 1.6 * own} if is_new else {"s": own}
        label = f"{name} (new)" if is_new and not name.startswith("new-") else name
        groups += scatter(scene.members(group), label, color=_style.colour(group), **style)
    cross = {"marker": "x", "s": 1.4 * size + 4, "linewidths": 0.7}
    others += scatter(scene.outliers & ~is_noise, "outlier", color="black", **cross)
    return groups + others


def view_limits(scene: Scene, coordinates: Array) -> tuple[float, float]:
    """Return a range that shows every row of the groups, and the outliers unless they are far."""
    kept = coordinates if scene.outliers.all() else coordinates[~scene.outliers]
    span = float(np.ptp(kept)) or float(np.abs(kept).max()) or 1.0
    near = coordinates[(coordinates >= kept.min() - span) & (coordinates <= kept.max() + span)]
    return near.min() - 0.05 * span, near.max() + 0.05 * span
