"""The names of a frame's columns, kept and compared as scikit-learn does."""

from __future__ import annotations

import warnings
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ._arrays import Array
from ._frames import is_instance, through_narwhals
from ._table import is_dask_frame

_N_NAMES_LISTED = 5


def column_names(X: Any) -> Array | None:
    """Return the names, if X is a frame and they are text."""
    if type(X) is np.ndarray or not hasattr(type(X), "columns"):
        return None
    # Going through narwhals would double the time of predicting one row.
    is_common = is_instance(X, "pandas", "DataFrame") or is_instance(X, "polars", "DataFrame")
    if not (is_common or is_dask_frame(X)):
        X = through_narwhals(X)
        if not isinstance(X, nw.DataFrame):
            return None
    names = np.array(X.columns, dtype=object)
    kinds = set(map(type, names))
    if kinds == {str}:
        return names
    n_texts = sum(issubclass(kind, str) for kind in kinds)
    if 0 < n_texts < len(kinds):
        raise TypeError(
            "Feature names are only supported if all input features have string names, and X has "
            f"names of the types {sorted(kind.__name__ for kind in kinds)}. Convert them, as with "
            "X.columns = X.columns.astype(str)."
        )
    return np.array([str(name) for name in names], object) if n_texts > 0 else None


def check_names(names: Array | None, fitted: Array | None, estimator: str) -> None:
    """Refuse other names than those of the fit, and warn if only one side has names."""
    if names is None or fitted is None:
        if names is not None:
            message = f"X has feature names, but {estimator} was fitted without feature names"
            warnings.warn(message, stacklevel=2)
        elif fitted is not None:
            message = f"X does not have valid feature names, but {estimator} was fitted with"
            warnings.warn(f"{message} feature names", stacklevel=2)
    elif not np.array_equal(names, fitted):
        unseen = _listed("unseen at fit time", set(names) - set(fitted))
        missing = _listed("seen at fit time, yet now missing", set(fitted) - set(names))
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + (unseen + missing or "Feature names must be in the same order as they were in fit.\n")
        )


def _listed(heading: str, names: set[str]) -> str:
    shown = sorted(names)[:_N_NAMES_LISTED] + ["..."] * (len(names) > _N_NAMES_LISTED)
    return f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""
