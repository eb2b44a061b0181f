"""Rows by group, with an ellipse for each component."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._arrays import Array
from .._parameters import bad_parameter
from . import _style
from ._projection import on_best_plane, on_columns
from ._scene import Scene, draw_rows, jitter, read_scene, view_limits

#: This many deviations enclose 95% of a normal distribution in two dimensions.
_RADIUS = np.sqrt(-2 * np.log(0.05))
#: More ellipses, or more entries of a legend inside the axes, would bury the rows.
_MOST_OUTLINED = 10
#: A legend beside the axes has room for two columns.
_MOST_LISTED = 38
#: The room of a name, as a share of the axes.
_NAME_ROOM = 0.04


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
    each cluster. Ellipses are left out if there are more than 10 components or any categorical
    columns, and more than 10 groups are named in place. The view leaves out far outliers.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of mixscout.
    X : array-like or data frame of shape (n_samples, n_features)
    columns : pair of int or str, optional
        The two columns to draw. By default more than two are projected on the plane that parts
        the most pairs of groups, whatever their units, and a single one is drawn against the group.
    max_points : int, default=20000
        More rows are thinned at random to about this many. Small groups and outliers are spared.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    scene = read_scene(model, X, max_points)
    names, levels = model._columns.labels(), model._columns.levels()
    chosen: list[int] = []
    if columns is None and len(names) == 1:
        components, titles, chosen = None, [names[0], "group"], [0]
        points = np.column_stack([scene.rows, scene.labels + jitter(len(scene.rows), seed=1)])
    elif columns is None and len(names) > 2:
        points, components = on_best_plane(model, scene)
        titles = ["discriminant 1", "discriminant 2"]
    else:
        chosen = model._columns.positions((0, 1) if columns is None else columns)
        if len(set(chosen)) != 2 or len(chosen) != 2:
            raise bad_parameter("columns", "two different columns", columns)
        points, components = on_columns(model, scene, chosen)
        titles = [names[i] for i in chosen]

    ax = _style.axes(ax)
    handles = draw_rows(ax, scene, points)
    ax.set(xlim=view_limits(scene, points[:, 0]), ylim=view_limits(scene, points[:, 1]))
    if len(scene.names) > _MOST_OUTLINED:
        _name_groups(ax, scene, points)
        if len(scene.names) <= _MOST_LISTED:
            _style.legend(ax, handles, n_rows=20, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        _style.legend(ax, handles)
    if components is None:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    elif len(components.weights) <= _MOST_OUTLINED and not any(levels):
        for weight, mean, covariance, group in zip(*components, strict=True):
            if weight > 0:
                ellipse = _ellipse(mean, covariance)
                dashes = "--" if scene.is_new[group] else "-"
                ellipse.set(edgecolor=_style.darker(group), linestyle=dashes)
                ax.add_patch(ellipse)
    for axis, column in zip((ax.xaxis, ax.yaxis), chosen, strict=False):
        _style.name_levels(axis, levels[column])
    ax.set_xlabel(titles[0], **_style.PLAIN)
    ax.set_ylabel(titles[1], **_style.PLAIN)
    return ax


def _ellipse(centre: Array, covariance: Array) -> Ellipse:
    (xx, xy), (_, yy) = covariance
    major = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    # From the determinant, which stays accurate when the columns' units are far apart.
    minor = max(xx * (yy / major) - xy * (xy / major), 0) if major > 0 else 0
    width, height = 2 * _RADIUS * np.sqrt([major, minor])
    angle = np.degrees(np.arctan2(2 * xy, xx - yy) / 2)
    return Ellipse(tuple(centre), width, height, angle=angle, fill=False, linewidth=1.3, zorder=2)


def _name_groups(ax: Axes, scene: Scene, points: Array) -> None:
    """Write each group's name on it, unless that of a larger group is in the way."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": "small"}
    style |= {"path_effects": [withStroke(linewidth=2.5, foreground="white")], **_style.PLAIN}
    scaled = points / [np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())]
    members = [np.flatnonzero(scene.members(group)) for group in range(len(scene.names))]
    named: list[int] = []
    for group, rows in sorted(enumerate(members), key=lambda item: -len(item[1])):
        if len(rows) == 0:
            break
        # The row nearest the median lies in the group, even if that is a ring.
        row = rows[np.abs(scaled[rows] - np.median(scaled[rows], axis=0)).sum(axis=1).argmin()]
        if (np.abs(scaled[named] - scaled[row]).max(axis=1) > _NAME_ROOM).all():
            named.append(row)
            x, y = points[row]
            ax.text(x, y, scene.names[group], **style)
