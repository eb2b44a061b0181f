"""The tree in which a clustering joins its components."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import leaves_list

from . import _style
from ._subjects import require

_MIXED = -1


def tree(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the joins of the components, with each cluster in its colour and a line at the cut.

    A long branch is a group that stays apart over many levels. `cut` gives any other level.

    Parameters
    ----------
    model : MixtureClustering
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "component_clusters_", "a MixtureClustering")
    if not hasattr(model, "linkage_"):
        raise ValueError("This model has no record of its tree: it was saved by version 0.1.0")
    joins, clusters = model.linkage_, list(model.component_clusters_)
    k = len(clusters)
    leaves = leaves_list(joins) if k > 1 else np.zeros(1, int)
    places, heights = list(np.argsort(leaves).astype(float)), [0.0] * k

    ax = _style.axes(ax)
    ax.scatter(places, heights, s=14, color=list(map(_style.colour, clusters)), zorder=3)
    for left, right, height in zip(*joins[:, :2].T.astype(int), joins[:, 2], strict=True):
        for side in (left, right):
            colour = _style.GREY if clusters[side] == _MIXED else _style.colour(clusters[side])
            ax.plot([places[side]] * 2, [heights[side], height], color=colour)
        clusters.append(clusters[left] if clusters[left] == clusters[right] else _MIXED)
        colour = _style.GREY if clusters[-1] == _MIXED else _style.colour(clusters[-1])
        ax.plot([places[left], places[right]], [height] * 2, color=colour)
        places.append((places[left] + places[right]) / 2)
        heights.append(height)
    if model.n_clusters_ > 1:
        level = sum(heights[2 * k - model.n_clusters_ - 1 :][:2]) / 2
        ax.axhline(level, color="black", linestyle="--", linewidth=1, label="cut")
    of_leaves = model.component_clusters_[leaves]
    shown = range(model.n_clusters_)
    ax.set_xticks([np.flatnonzero(of_leaves == j).mean() for j in shown], list(map(str, shown)))
    ax.tick_params("x", labelsize="x-small")
    ax.set(xlabel="components, by cluster", ylabel="height of the join")
    return ax
