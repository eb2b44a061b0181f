"""Each group's size, and the mean and deviation of each column within it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array
from ._labels import NO_LABEL, sorting_order
from ._table import RowFunction, Table


class GroupMoments(NamedTuple):
    """Weighted sums with a row for each group, and a last one for the noise."""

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
    return reduce(
        GroupMoments.merged, table.per_chunk(partial(_of_chunk, predict, n_groups), control)
    )


def profile_frame(moments: GroupMoments, groups: list[Any], columns: Sequence[str]) -> Any:
    import pandas as pd

    cells = np.stack([moments.centres(), moments.deviations()], axis=2)
    frame = pd.DataFrame(
        np.column_stack([moments.sizes, cells.reshape(len(cells), -1)]),
        pd.Index([*groups, NO_LABEL], tupleize_cols=False, name="group"),
        pd.MultiIndex.from_tuples(
            [("size", ""), *((c, s) for c in columns for s in ("mean", "std"))]
        ),
    )
    return frame.iloc[[*sorting_order(groups), *[-1] * bool(moments.sizes[-1])]]


def _of_chunk(
    predict: RowFunction[Array], n_groups: int, rows: _core.Samples, control: _core.Control
) -> GroupMoments:
    groups = predict(rows, control) % (n_groups + 1)  # The noise's -1 comes last.
    weights = rows.weights if len(rows.weights) > 0 else np.ones(len(groups))

    def sums(values: Array) -> Array:
        return np.bincount(groups, values, n_groups + 1)

    columns = []
    for column in rows.values.T:
        is_observed = ~np.isnan(column)
        values, observed = np.where(is_observed, column, 0), weights * is_observed
        mass = sums(observed)
        mean = _ratio(sums(observed * values), mass)
        columns.append((mass, mean, sums(observed * (values - mean[groups]) ** 2)))
    return GroupMoments(sums(weights), *np.transpose(columns, (1, 2, 0)))


def _ratio(totals: Array, masses: Array) -> Array:
    return totals / np.where(masses > 0, masses, 1)
