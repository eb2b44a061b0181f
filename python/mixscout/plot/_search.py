"""How a fit got to its model: the models that it tried, and its iterations."""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from . import _style
from ._subjects import require

_STAGE_COLOURS = {"search": 4, "sem": 1, "em": 0, "cem": 2}


def selection(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the search's score for each of `trials_`, less the best one, by number of components.

    Lower is better, and a star marks the choice. The scale is linear up to 10 and logarithmic
    beyond. Models that were compared on a subsample are hollow. The search drops a poor model
    early, so a point far from the best may lie too high.

    Parameters
    ----------
    model : estimator
        A fitted mixture, or an estimator with a `mixture_`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    mixture = _mixture_of(model)
    trials = mixture.trials_ or mixture.selection_
    if not trials:
        raise ValueError("This mixture has no record of a search: its trials_ is empty")
    chosen = trials[0]
    curves: dict[str, dict[float, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    # Backwards, so that the best of several trials of one model remains.
    for trial in reversed(trials):
        name = trial.get("covariance_type", mixture._family)
        curves[name][trial["n_rows"]][trial["n_components"]] = trial["delta"]
    all_rows = max(trial["n_rows"] for trial in trials)

    ax = _style.axes(ax)
    handles = []
    for index, (name, by_rows) in enumerate(sorted(curves.items())):
        style: dict[str, Any] = {"color": _style.colour(index), "marker": "o", "markersize": 4}
        handles.append(Line2D([], [], label=name, **style))
        for n_rows, deltas in by_rows.items():
            hollow = {"markerfacecolor": "white", "linestyle": ":"} if n_rows < all_rows else {}
            sizes = sorted(deltas)
            options: dict[str, Any] = style | hollow
            ax.plot(sizes, [deltas[k] for k in sizes], label=name, **options)
    k = chosen["n_components"]
    handles += ax.plot(k, chosen["delta"], "k*", markersize=13, label="chosen")
    _style.legend(ax, handles)
    ax.set_yscale("symlog", linthresh=10)
    ax.set_ylim(-2, 2 * max(10, *(trial["delta"] for trial in trials)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="components", ylabel="score above the best")
    return ax


def trace(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the log-likelihood and the number of components at each iteration; for k-means, J.

    Parameters
    ----------
    model : estimator
        A fitted mixture, an estimator with a `mixture_`, or an `AdaptiveKMeans`.
    ax : matplotlib.axes.Axes, optional
        The number of components gets a twin of it, with its scale on the right.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if hasattr(model, "inertia_"):
        require(model, "history_", "an AdaptiveKMeans")
        ax = _style.axes(ax)
        ax.plot(np.arange(len(model.history_)) + 1, model.history_, ".-", color=_style.colour(0))
        ax.set_ylabel("inertia (J)")
    else:
        history = _mixture_of(model).history_
        if not history:
            raise ValueError("This mixture has no record of iterations: its history_ is empty")
        ax = _style.axes(ax)
        _draw_history(ax, history)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel("iteration")
    return ax


def _mixture_of(model: Any) -> Any:
    mixture = getattr(model, "mixture_", model)
    require(mixture, "selection_", "a mixture, or an estimator with a mixture_,")
    return mixture


def _draw_history(ax: Axes, history: list[dict[str, Any]]) -> None:
    steps = np.arange(len(history)) + 1
    likelihoods = np.array([record["log_likelihood"] for record in history])
    handles, end = {}, 0
    for stage, records in groupby(record["stage"] for record in history):
        # Each stretch starts at the last point of the one before, so that the line is unbroken.
        begin, end = max(end - 1, 0), end + len(list(records))
        (handles[stage],) = ax.plot(
            steps[begin:end],
            likelihoods[begin:end],
            ".-" if len(history) < 100 else "-",
            color=_style.colour(_STAGE_COLOURS[stage]),
            label=stage if stage == "search" else stage.upper(),
        )
    ax.set_ylabel("mean log-likelihood")

    sizes = [record["n_components"] for record in history]
    twin: Any = ax.twinx()
    size_line = twin.step(steps, sizes, where="mid", color=_style.GREY, label="components")
    twin.set(ylabel="components", ylim=(0, 1.25 * max(sizes) + 0.5))
    twin.yaxis.set_major_locator(MaxNLocator(integer=True))
    _style.legend(ax, [*handles.values(), *size_line])
