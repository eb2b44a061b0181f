"""Reads `init_params`: the name of a seeding, or starting labels or responsibilities."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._arrays import Array
from ._parameters import bad_parameter, choice
from ._table import Table, is_lazy, with_known_lengths

_SEEDINGS = ("auto", "uniform", "kmeans", "k-means++", "random", "random_from_data")


def attach_start(
    table: Table, init_params: Any, n_components: int | None
) -> tuple[str, int | None]:
    """Return the core's seeding and the number of components, which an array determines."""
    if isinstance(init_params, str):
        return choice("init_params", init_params, _SEEDINGS), n_components
    start = with_known_lengths(init_params)
    start = start if is_lazy(start) else np.asarray(start)
    if start.ndim not in (1, 2) or start.dtype.kind not in "fiub":
        expected = "the name of a seeding, or an array of integer labels or of responsibilities"
        raise bad_parameter("init_params", expected, init_params)

    if start.ndim == 2:
        if n_components not in (None, start.shape[1]):
            raise ValueError(
                f"init_params has responsibilities for {start.shape[1]} components, and "
                f"n_components is {n_components}"
            )
        table.attach("start_responsibilities", "init_params", start, _as_responsibilities)
        return "given", start.shape[1]
    table.attach("start_labels", "init_params", start, _as_start_labels)
    return "given", int(start.max()) + 1 if n_components is None else n_components


def _as_responsibilities(entries: Any, _first_row: int) -> Array:
    return np.require(np.asarray(entries), np.float64, ["C", "A"])


def _as_start_labels(entries: Any, first_row: int) -> Array:
    labels = np.asarray(entries)
    if labels.dtype.kind == "f":
        fractional = np.flatnonzero((labels != np.round(labels)) | (np.abs(labels) > 2**53))
        if len(fractional) > 0:
            row = fractional[0]
            raise ValueError(
                f"init_params has {labels[row]} at row {first_row + row}: a starting label must be "
                "an integer"
            )
    return np.require(labels, np.int64, ["C", "A"])
