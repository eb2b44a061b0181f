"""Each group's size, and each column's mean and deviation, or the shares of its levels."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array
from ._labels import NO_LABEL, sorting_order
from ._table import Columns, RowFunction, Table


class GroupMoments(NamedTuple):
    """Weighted sums with a row for each group, and a last one for the noise.

    A categorical column counts as one column for each level, of 1 for that level and 0 for others.
    """

    sizes: Array
    #: For each column, of the rows in which it is observed.
    masses: Array
    means: Array
    scatters: Array

    def merged(self, other: GroupMoments) -> GroupMoments:
        masses = self.masses + other.masses
        share, step = _ratio(other.masses, masses), other.means - self.means
        scatters = self.scatters + other.scatters + self.masses * share * step**2
        return GroupMoments(self.sizes + other.sizes, masses, self.means + share * step, scatters)

    def centres(self) -> Array:
        return np.where(self.masses > 0, self.means, np.nan)

    def deviations(self) -> Array:
        return np.where(self.masses > 0, np.sqrt(_ratio(self.scatters, self.masses)), np.nan)


def group_moments(
    table: Table, predict: RowFunction[Array], n_groups: int, control: _core.Control
) -> GroupMoments:
    n_levels = [len(levels) for levels in table.columns.levels()]
    return reduce(
        GroupMoments.merged,
        table.per_chunk(partial(_of_chunk, predict, n_groups, n_levels), control),
    )


def indicator_columns(columns: Columns) -> list[tuple[int, tuple[Any, ...]]]:
    """Return for each column of the moments its position in X, with its one level or with none."""
    return [
        (position, level)
        for position, levels in enumerate(columns.levels())
        for level in [(level,) for level in levels] or [()]
    ]


def profile_frame(moments: GroupMoments, groups: list[Any], columns: Columns) -> Any:
    import pandas as pd

    names, centres, deviations = columns.labels(), moments.centres(), moments.deviations()
    cells: list[tuple[tuple[Any, ...], Array]] = [(("size", ""), moments.sizes)]
    for i, (position, level) in enumerate(indicator_columns(columns)):
        cells.append(((names[position], *(level or ["mean"])), centres[:, i]))
        if not level:
            cells.append(((names[position], "std"), deviations[:, i]))
    headers, values = zip(*cells, strict=True)
    frame = pd.DataFrame(
        np.column_stack(values),
        pd.Index([*groups, NO_LABEL], name="group"),
        pd.MultiIndex.from_tuples(headers),
    )
    return frame.iloc[[*sorting_order(groups), *[-1] * bool(moments.sizes[-1])]]


def _of_chunk(
    predict: RowFunction[Array],
    n_groups: int,
    n_levels: list[int],
    rows: _core.Samples,
    control: _core.Control,
) -> GroupMoments:
    groups = predict(rows, control) % (n_groups + 1)  # The noise's -1 comes last.
    weights = rows.weights if len(rows.weights) > 0 else np.ones(len(groups))

    def sums(values: Array, codes: Any = 0, n_codes: int = 1) -> Array:
        totals = np.bincount(groups * n_codes + codes, values, (n_groups + 1) * n_codes)
        return totals.reshape(-1, n_codes)

    columns = []
    for column, n_codes in zip(rows.values.T, n_levels, strict=True):
        is_observed = ~np.isnan(column)
        values, observed = np.where(is_observed, column, 0), weights * is_observed
        mass = sums(observed)
        if n_codes > 0:
            shares = _ratio(sums(observed, values.astype(int), n_codes), mass)
            columns.append((mass.repeat(n_codes, axis=1), shares, mass * shares * (1 - shares)))
        else:
            mean = _ratio(sums(observed * values), mass)
            columns.append((mass, mean, sums(observed * (values - mean[groups, 0]) ** 2)))
    return GroupMoments(sums(weights)[:, 0], *map(np.hstack, zip(*columns, strict=True)))


def _ratio(totals: Array, masses: Array) -> Array:
    return totals / np.where(masses > 0, masses, 1)
