"""The metric that k-means learned."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from .._arrays import Array
from .._kmeans import learnt_correlations
from .._parameters import bad_parameter, integer
from . import _style
from ._subjects import require

_MOST_NAMES = 40


def metric(model: Any, *, cluster: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw the learned metric: weights as bars on a logarithmic scale, a matrix as a map.

    A matrix V is drawn as ``V[a, b] / sqrt(V[a, a] * V[b, b])``, which has no units, and each row
    is labelled with its diagonal entry. A matrix that is only a diagonal is drawn as weights.

    Parameters
    ----------
    model : AdaptiveKMeans
    cluster : int, optional
        With ``per_cluster=True``, the cluster to draw. By default the weights of all clusters are
        drawn; of a matrix, the weights are its diagonal.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "inertia_", "an AdaptiveKMeans")
    n_clusters, per_cluster = len(model.cluster_centers_), model._state["per_cluster"]
    if cluster is not None and not 0 <= integer("cluster", cluster) < n_clusters:
        raise bad_parameter("cluster", f"from 0 to {n_clusters - 1}", cluster)
    fitted = model._state["fit"].model
    weights = dict(enumerate(fitted.weights()))
    if per_cluster and cluster is not None:
        weights = {cluster: weights[cluster]}

    ax = _style.axes(ax)
    names = model._columns.labels()
    if len(weights) == 1 and learnt_correlations(fitted):
        _draw_matrix(ax, model._model.metrics[next(iter(weights))], names)
    else:
        _draw_weights(ax, weights, names)
    return ax


def _ticks(names: list[str]) -> tuple[range, list[str]]:
    step = 1 + (len(names) - 1) // _MOST_NAMES
    return range(0, len(names), step), names[::step]


def _draw_matrix(ax: Axes, matrix: Array, names: list[str]) -> None:
    roots = np.sqrt(matrix.diagonal())
    image = ax.imshow(matrix / roots / roots[:, None], cmap="RdBu_r", vmin=-1, vmax=1)
    ax.figure.colorbar(image, ax=ax, label="metric, scaled to a unit diagonal")
    rows = [f"{name} ({entry:.3g})" for name, entry in zip(names, matrix.diagonal(), strict=True)]
    ax.set_xticks(*_ticks(names), rotation=90, fontsize="small", **_style.PLAIN)
    ax.set_yticks(*_ticks(rows), fontsize="small", **_style.PLAIN)


def _draw_weights(ax: Axes, weights: dict[int, Array], names: list[str]) -> None:
    height = 0.8 / len(weights)
    # The weights multiply to 1, so bars start there.
    bars: list[Any] = [
        ax.barh(
            np.arange(len(names)) - 0.4 + (slot + 0.5) * height,
            own - 1,
            height,
            left=1,
            log=True,
            color=_style.colour(cluster),
            label=f"cluster {cluster}",
        )
        for slot, (cluster, own) in enumerate(weights.items())
    ]
    if 1 < len(bars) <= _style.MOST_LEGEND_ENTRIES:
        _style.legend(ax, bars)
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_yticks(*_ticks(names), fontsize="small", **_style.PLAIN)
    ax.set(xlabel="weight", ylim=(len(names) - 0.5, -0.5))
