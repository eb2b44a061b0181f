"""What `summary()` says about the groups: their sizes, centres, and the columns that mark them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import erf

from . import _core
from ._arrays import Array
from ._model import Model
from ._profile import indicator_columns
from ._summary import Section, listed, shortened
from ._table import Columns, with_known_lengths

_MOST_GROUPS, _MOST_GROUPS_WITH_CENTRES, _MOST_CENTRES = 40, 10, 16
_MOST_MARKS, _ROOM_FOR_MARKS = 3, 52
#: A column marks a group from this separation, which is a gap of about 0.8 deviations.
_LEAST_SEPARATION = 0.3
#: Failing that, its spread does if that differs from the others' by this factor.
_LEAST_SPREAD_RATIO = 1.5
#: A group is in doubt with fewer rows, or more uncertainty.
_FEW_ROWS, _MOST_UNCERTAINTY = 10, 0.1
#: Enough to give an uncertainty to about a tenth of a percent, unless rows are very wide.
_N_DRAWS, _LEAST_DRAWS_EACH, _MOST_CELLS = 20_000, 30, 4_000_000


@dataclass
class Groups:
    """Components, clusters or classes. A categorical column counts as one for each level."""

    noun: str
    names: Sequence[Any]
    columns: Columns
    #: The label of each training row; None if they were not kept.
    labels: Any
    shares: Array
    centres: Array
    #: Standard deviations, in the shape of `centres`; NaN in a column that decides nothing.
    spreads: Array
    uncertainty: Array | None = None
    n_components: Array | None = None

    def sections(self) -> list[Section]:
        table: dict[str, Any] = {
            self.noun: self.names,
            "rows": ["-"] * len(self.names) if self._counts is None else self._counts,
            "share": [f"{share:.1%}" for share in self.shares],
        }
        shown = np.sort(np.argsort(-self.shares, kind="stable")[:_MOST_GROUPS])
        n_hidden = len(self.names) - len(shown)
        title = f"Groups, but for the {n_hidden} smallest" if n_hidden else "Groups"
        if self.uncertainty is not None:
            table["uncertainty"] = [f"{chance:.1%}" for chance in self.uncertainty]
            title += " (uncertainty: the modelled chance that a row with this label is mislabelled)"
        if self.n_components is not None:
            table["components"] = self.n_components
        rows = [[*(column[j] for column in table.values()), self._marks(j)] for j in shown]
        sections = [Section(title, [*table, "set apart by"], rows, ends_in_prose=True)]
        if len(self.names) <= _MOST_GROUPS_WITH_CENTRES:
            sections.append(self.by_column("Centres", self.names, self.centres, is_decoded=True))
        return sections

    def by_column(
        self, title: str, names: Sequence[Any], values: Array, is_decoded: bool = False
    ) -> Section:
        """Return a table of one value for each name and column, of the most separating columns."""
        chosen = self._separating_columns
        if len(chosen) < len(self._titles):
            title += f", in the {len(chosen)} of {len(self._titles)} columns that separate best"
        rows = [
            [self._titles[a], *(self._decoded(a, values[:, a]) if is_decoded else values[:, a])]
            for a in chosen
        ]
        return Section(title, ["column", *names], rows)

    def doubts(self, n_rows: float) -> list[str]:
        """`n_rows` is the total weight of the training rows."""
        found = []
        unsure = (
            "" if self.uncertainty is None else self._named(self.uncertainty > _MOST_UNCERTAINTY)
        )
        if unsure:
            limit = f"{_MOST_UNCERTAINTY:.0%}"
            found.append(
                f"Groups overlap: over {limit} of the rows of {unsure} may belong elsewhere."
            )
        # Weights that average below 1 do not make the rows fewer.
        n_rows = max(n_rows, 0 if self._counts is None else self._counts.sum())
        if n_rows > 0 and (small := self._named(self.shares * n_rows < _FEW_ROWS - 0.5)):
            found.append(f"Fewer than {_FEW_ROWS} rows are in {small}: too few to estimate well.")
        return found

    def _named(self, mask: Array) -> str:
        names = [self.names[j] for j in np.flatnonzero(mask).tolist()]
        return f"group{'s' * (len(names) > 1)} {listed(names)}" if names else ""

    @cached_property
    def _counts(self) -> Array | None:
        if self.labels is None:
            return None
        k = len(self.names)
        # Unlike bincount, this makes no wider copy of the labels.
        return np.asarray(
            np.histogram(with_known_lengths(self.labels), bins=k, range=(-0.5, k - 0.5))[0]
        )

    @cached_property
    def _levels(self) -> list[tuple[int, tuple[Any, ...]]]:
        return indicator_columns(self.columns)

    @cached_property
    def _titles(self) -> list[str]:
        labels = self.columns.labels()
        return [" = ".join([labels[a], *map(str, level)]) for a, level in self._levels]

    def _decoded(self, a: int, centres: Array) -> Any:
        position, level = self._levels[a]
        if level:
            return [f"{share:.0%}" for share in centres]
        coded = self.columns.coding and self.columns.coding.columns[position]
        if not coded or coded.kind != "dates":
            return centres
        # The time of day says nothing about dates that are spread over days.
        return coded.decode(centres).astype("M8[D]" if self.spreads[:, a].min() > 1 else "M8[s]")

    def _separations(self, j: int) -> tuple[Array, Array]:
        """Return how well each column alone tells group j from each other one, on average.

        That is 1 less the overlap of two normal curves. The second array has the signs too.
        """
        widths = 2 * np.hypot(self.spreads, self.spreads[j])
        with np.errstate(divide="ignore", invalid="ignore"):
            signed = np.nan_to_num(erf((self.centres[j] - self.centres) / widths))
        weights = self._weights_of_others(j)
        return weights @ np.abs(signed), weights @ signed

    def _weights_of_others(self, j: int) -> Array:
        weights = np.where(np.arange(len(self.shares)) == j, 0, self.shares)
        return weights / (weights.sum() or 1)

    @cached_property
    def _separating_columns(self) -> Array:
        """Each group's best column, then each one's second best, and so on."""
        scores = np.array(
            [self._separations(j)[0] for j in range(min(len(self.names), _MOST_GROUPS))]
        )
        ranks = np.argsort(-scores, axis=1, kind="stable").argsort(axis=1).min(axis=0)
        return np.sort(np.argsort(ranks, kind="stable")[:_MOST_CENTRES])

    def _marks(self, j: int) -> str:
        scores, signs = self._separations(j)
        ways = np.select([signs > scores / 2, signs < -scores / 2], ["high", "low"], "middling")
        ranked = np.argsort(-scores, kind="stable")
        marks = []
        for a in ranked[scores[ranked] >= _LEAST_SEPARATION]:
            if not self._levels[a][1]:
                marks.append(f"{ways[a]} {self._titles[a]}")
            elif ways[a] == "high":
                marks.append(self._titles[a])
        marks = marks[:_MOST_MARKS] or self._marks_of_spread(j)
        while len(marks) > 1 and len(", ".join(marks)) > _ROOM_FOR_MARKS:
            marks.pop()
        if not marks and len(self.names) > 1:
            return "no single column"
        return shortened(", ".join(marks), _ROOM_FOR_MARKS)

    def _marks_of_spread(self, j: int) -> list[str]:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = self._weights_of_others(j) @ np.log(self.spreads[j] / self.spreads)
        ratios[~np.isfinite(ratios) | [bool(level) for _, level in self._levels]] = 0
        return [
            f"{'wide' if ratios[a] > 0 else 'narrow'} {self._titles[a]}"
            for a in np.argsort(-np.abs(ratios), kind="stable")[:_MOST_MARKS]
            if abs(ratios[a]) > np.log(_LEAST_SPREAD_RATIO)
        ]


def mixture_groups(
    noun: str, names: Sequence[Any], model: Model, columns: Columns, labels: Any
) -> Groups:
    """Describe the groups by the model alone, so that none of the training rows is needed."""
    mixture, grouping, k = model.mixture, model.grouping, len(names)
    is_grouped = len(grouping.groups) > 0
    groups = grouping.groups if is_grouped else np.arange(k)
    members = groups == np.arange(k)[:, None]
    weights = mixture.weights * ~grouping.strays if len(grouping.strays) > 0 else mixture.weights
    # The least weight keeps a centre for a group whose proportion is zero.
    parts = members * np.maximum(weights, np.finfo(float).tiny ** 0.5)
    parts /= parts.sum(axis=1, keepdims=True)
    shares = members @ weights

    positions, levels = zip(*indicator_columns(columns), strict=True)
    is_level = np.array([bool(level) for level in levels])
    centres = (parts @ mixture.means)[:, positions]
    draws, origins = _even_draws(mixture, parts, groups)
    spreads = np.array([_spreads(draws[origins == j]) for j in range(k)])[:, positions]
    if is_level.any():
        centres[:, is_level] = chances = (parts @ mixture.probabilities).clip(0, 1)
        spreads[:, is_level] = np.sqrt(chances * (1 - chances))
    if mixture.informative_columns:
        spreads[:, ~np.isin(positions, mixture.informative_columns)] = np.nan

    probabilities = model.predict_proba(_core.Samples(draws), _core.Control())
    masses, decided = shares[origins], probabilities.argmax(axis=1)
    wrong = np.bincount(decided, masses * (1 - probabilities.max(axis=1)), k)[:k]
    uncertainty = (wrong / np.bincount(decided, masses, k)[:k].clip(np.finfo(float).tiny)).clip(0)
    n_components = members.sum(axis=1) if is_grouped else None
    return Groups(noun, names, columns, labels, shares, centres, spreads, uncertainty, n_components)


def _even_draws(mixture: _core.Mixture, parts: Array, groups: Array) -> tuple[Array, Array]:
    """Return about as many rows from each group, however rare, and the group of each."""
    even = _core.Mixture(
        **mixture.as_dict() | {"weights": parts.mean(axis=0), "noise": None, "known": []}
    )
    n_draws = max(min(_N_DRAWS, _MOST_CELLS // mixture.n_columns), _LEAST_DRAWS_EACH * len(parts))
    draws, components = _core.sample(even, n_draws, 0, _core.Control())
    return draws, groups[components]


def _spreads(rows: Array) -> Array:
    """Return standard deviations with the extremes pulled in, which heavy tails would rule."""
    deviations: Array = rows.clip(*np.quantile(rows, [0.02, 0.98], axis=0)).std(axis=0)
    return deviations
