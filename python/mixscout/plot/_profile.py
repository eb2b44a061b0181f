"""A heat map of groups by columns."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._parameters import bad_parameter, integer
from .._profile import indicator_columns
from . import _style
from ._subjects import group_names, require, standard_scores

#: Colours end here, so that one far group does not wash out the others.
_MOST_DEVIATIONS = 3


def profile(
    model: Any,
    X: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    max_columns: int = 40,
    ax: Axes | None = None,
) -> Axes:
    """Draw each group's mean of each column, in standard deviations from the mean of all rows.

    A categorical column gives one for each level, whose mean is its share.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of mixscout.
    X : array-like, data frame or Dask array of shape (n_samples, n_features)
    sample_weight : array-like of shape (n_samples,), optional
        Frequencies, as in a fit.
    max_columns : int, default=40
        Of more columns, those with the greatest share of their variance between groups are drawn.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    require(model, "n_features_in_", "an estimator")
    if integer("max_columns", max_columns) < 1:
        raise bad_parameter("max_columns", "at least 1", max_columns)
    moments = model._group_moments(X, sample_weight)
    scores, separations = standard_scores(moments)
    columns = np.sort(np.argsort(-separations, kind="stable")[:max_columns])
    groups = np.flatnonzero(moments.sizes > 0)
    names, labels = [*group_names(model), "noise"], model._columns.labels()
    titles = [
        " = ".join([labels[i], *map(_style.short, level)])
        for i, level in indicator_columns(model._columns)
    ]
    if ax is None:
        margin = 1.2 + 0.07 * max(len(titles[i]) for i in columns)
        size = np.clip(
            [3.5 + 0.22 * len(columns), margin + 0.2 * len(groups)], (5, margin + 1.5), 20
        )
        ax = plt.subplots(figsize=size, layout="constrained")[1]

    shown = scores[np.ix_(groups, columns)]
    limit = float(np.clip(np.abs(np.nan_to_num(shown)).max(), 1, _MOST_DEVIATIONS))
    colours = plt.get_cmap("RdBu_r").with_extremes(bad=_style.GREY)
    image = ax.imshow(shown, cmap=colours, vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standardised mean")
    text = {"fontsize": "small", **_style.PLAIN}
    ax.set_xticks(range(len(columns)), [titles[i] for i in columns], rotation=90, **text)
    sized = [f"{names[group]} ({moments.sizes[group]:,.0f})" for group in groups]
    ax.set_yticks(range(len(groups)), sized, **text)
    ax.set_ylabel("group (size)")
    return ax
