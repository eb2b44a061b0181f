"""Reads `init_params` (a seeding, or starting labels or responsibilities) and `fixed`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ._arrays import Array, as_array
from ._labels import NO_LABEL
from ._parameters import bad_parameter, choice, integer
from ._table import Table, is_dask

_SEEDINGS = ("auto", "uniform", "kmeans", "k-means++", "random", "random_from_data")
Fixed = Mapping[str, bool | Sequence[int]]


def fixed_parts(fixed: object) -> dict[str, Literal[True] | list[int]]:
    """Return the parts that are fixed for some component. True stands for all that have a start."""
    if fixed is None:
        return {}
    if not isinstance(fixed, Mapping):
        raise bad_parameter("fixed", "None or a dict such as {'means': [0]}", fixed)
    parts: dict[str, Literal[True] | list[int]] = {}
    for key, value in fixed.items():
        part = choice("A key of fixed", key, ("weights", "means", "covariances"))
        if isinstance(value, bool | np.bool_):
            parts[part] = True if value else []
        elif isinstance(value, list | tuple | range | set) or np.ndim(value) == 1:
            parts[part] = sorted({integer(f"A component in fixed[{part!r}]", j) for j in value})
        else:
            raise bad_parameter(f"fixed[{part!r}]", "True or a list of components", value)
    return {part: which for part, which in parts.items() if which}


def attach_start(
    table: Table, init_params: Any, n_components: int | None
) -> tuple[str, int | None]:
    """Return the core's seeding and the number of components, which an array determines."""
    if isinstance(init_params, str):
        return choice("init_params", init_params, _SEEDINGS), n_components
    start: Any = init_params if is_dask(init_params) else as_array(init_params)
    like = as_array(start._meta) if is_dask(start) else start
    if like.ndim not in (1, 2) or like.dtype.kind not in "fiub":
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
    if n_components is not None:
        return "given", n_components
    return "given", int(start.max().compute() if is_dask(start) else start.max()) + 1


def _as_responsibilities(entries: Any, _first_row: int) -> Array:
    return np.require(
        np.ma.filled(as_array(entries).astype(float, copy=False), np.nan), np.float64, ["C", "A"]
    )


def _as_start_labels(entries: Any, first_row: int) -> Array:
    labels = as_array(entries)
    if isinstance(labels, np.ma.MaskedArray):
        labels = np.ma.filled(labels.astype(float), NO_LABEL)
    if labels.dtype.kind == "f":
        fractional = np.flatnonzero((labels != np.round(labels)) | (np.abs(labels) > 2**53))
        if len(fractional) > 0:
            row = fractional[0]
            raise ValueError(
                f"init_params has {labels[row]} at row {first_row + row}: a starting label must be "
                "an integer"
            )
    return np.require(labels, np.int64, ["C", "A"])
