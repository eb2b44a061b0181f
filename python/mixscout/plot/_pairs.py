"""A scatter matrix of rows by group."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._parameters import bad_parameter
from .._profile import indicator_columns
from . import _style
from ._scene import Scene, draw_rows, read_scene, view_limits
from ._subjects import apartness, standard_scores

_N_CHOSEN = 5
_MOST_COLUMNS = 12
_MOST_BINS = 40
_MOST_GROUPS_COMPARED = 40


def pairs(
    model: Any,
    X: ArrayLike,
    *,
    columns: Sequence[int | str] | None = None,
    max_points: int = 5000,
) -> Any:
    """Draw each pair of columns with rows in the colour of their group, on a new figure.

    The diagonal has each group's histogram. Rows are marked as in `clusters`.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of mixscout.
    X : array-like or data frame of shape (n_samples, n_features)
    columns : list of int or str, optional
        At most 12. By default five that between them part the most pairs of groups.
    max_points : int, default=5000
        More rows are thinned at random to about this many. Small groups and outliers are spared.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (n_columns, n_columns)
        Those above the diagonal are hidden.
    """
    scene = read_scene(model, X, max_points)
    chosen = _separating_columns(model, X) if columns is None else model._columns.positions(columns)
    n = len(chosen)
    if not 1 <= n <= _MOST_COLUMNS:
        raise bad_parameter("columns", f"from 1 to {_MOST_COLUMNS} columns", columns)

    side = max(1.8 * n, 5)
    figure, grid = plt.subplots(
        n, n, sharex="col", squeeze=False, figsize=(side, side), layout="constrained"
    )
    names, levels, handles = model._columns.labels(), model._columns.levels(), []
    for (i, j), ax in np.ndenumerate(grid):
        x, y = scene.rows[:, chosen[j]], scene.rows[:, chosen[i]]
        ax.set(xlim=view_limits(scene, x), visible=j <= i)
        if j < i:
            handles = draw_rows(ax, scene, np.column_stack([x, y]), scale=0.5)
            ax.set_ylim(view_limits(scene, y))
            _style.name_levels(ax.yaxis, levels[chosen[i]])
        elif j == i:
            _draw_histograms(ax, scene, chosen[j], len(levels[chosen[j]]))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        _style.name_levels(ax.xaxis, levels[chosen[j]])
        ax.set_xlabel(names[chosen[j]], fontsize="small", **_style.PLAIN)
        ax.set_ylabel(names[chosen[i]] if j < i else "", fontsize="small", **_style.PLAIN)
        ax.tick_params(labelsize="x-small")
        ax.label_outer()
    _style.legend(figure, handles or grid[0, 0].patches, loc="upper right", n_rows=4 * n)
    return grid


def _separating_columns(model: Any, X: ArrayLike) -> list[int]:
    """Add in turn the column that helps most with the pairs of groups that are not yet apart."""
    moments = model._group_moments(X, None)
    scores, separations = standard_scores(moments)
    largest = np.argsort(-moments.sizes, kind="stable")[:_MOST_GROUPS_COMPARED]
    a, b = (largest[side] for side in np.triu_indices(len(largest), 1))
    squares = np.nan_to_num((scores[a] - scores[b]) ** 2 / (1 - separations).clip(1e-6))
    weights = np.sqrt(moments.sizes[a] * moments.sizes[b])
    positions = np.array([position for position, _ in indicator_columns(model._columns)])
    chosen: list[int] = []
    so_far = np.zeros((len(weights), 1))
    while len(chosen) < min(_N_CHOSEN, model._columns.n_columns):
        merits = np.where(np.isin(positions, chosen), -1, weights @ apartness(so_far + squares))
        chosen.append(int(positions[merits.argmax()]))
        so_far += squares[:, positions == chosen[-1]].sum(axis=1, keepdims=True)
    return sorted(chosen)


def _draw_histograms(ax: Axes, scene: Scene, column: int, n_levels: int) -> None:
    """Each has the same height, so that a small group shows as well as a large one."""
    edges = np.linspace(*ax.get_xlim(), min(int(len(scene.rows) ** 0.5), _MOST_BINS) + 1)
    if n_levels > 0:
        edges = np.linspace(-0.5, n_levels - 0.5, n_levels + 1)
    for group, name in enumerate(scene.names):
        counts, _ = np.histogram(scene.rows[scene.members(group), column], edges)
        if counts.any():
            ax.stairs(counts / counts.max(), edges, color=_style.colour(group), label=name)
    ax.set_yticks([])
