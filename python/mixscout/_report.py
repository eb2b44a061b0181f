"""What `summary()` says about a fitted mixture and its groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array
from ._coding import Coding
from ._model import Model
from ._summary import Section
from ._table import Columns, with_known_lengths

N_RUNNERS_UP = 5
_N_OUTLIERS_LISTED = 10
_N_LEVELS_LISTED = 8
#: Enough to give an uncertainty to about a tenth of a percent.
_N_DRAWS = 20_000
_ENDINGS = {
    "converged": "converged",
    "max_iter": "stopped at max_iter",
    "max_time": "stopped at max_time: the best model so far",
    "degenerate": "degenerate: a component has collapsed or is too small",
    "callback": "stopped by the callback: the best model so far",
}


def describe_ending(termination: str, n_iter: int) -> str:
    return f"{_ENDINGS[termination]} ({n_iter} iteration{'s' * (n_iter != 1)})"


def describe_outliers(outliers: Any) -> str | None:
    if outliers is None:
        return None
    rows = np.asarray(np.flatnonzero(with_known_lengths(outliers)))
    if len(rows) == 0:
        return "none"
    listed = ", ".join(map(str, rows[:_N_OUTLIERS_LISTED]))
    more = ", ..." * (len(rows) > _N_OUTLIERS_LISTED)
    return f"{len(rows)} set aside (row{'s' * (len(rows) > 1)} {listed}{more})"


def describe_redundant(columns: Columns, informative: Sequence[int]) -> str | None:
    """Name the columns that are not informative. An empty list means that all are."""
    redundant = [name for i, name in enumerate(columns.labels()) if i not in informative]
    return ", ".join(redundant) if informative and redundant else None


def describe_left_out(columns: Columns) -> str | None:
    labels, reasons = columns.as_given().labels(), columns.coding.left_out if columns.coding else {}
    return ", ".join(f"{labels[position]} ({why})" for position, why in reasons.items()) or None


def count_rows(labels: Any, n_groups: int) -> list[Any]:
    """Return the training rows of each group, or dashes if the labels were not kept."""
    if labels is None:
        return ["-"] * n_groups
    # Unlike bincount, this makes no wider copy of the labels.
    counts, _ = np.histogram(
        with_known_lengths(labels), bins=n_groups, range=(-0.5, n_groups - 0.5)
    )
    return list(np.asarray(counts))


def centres_section(columns: Columns, names: Sequence[Any], centres: Array) -> Section:
    rows = [(label, *values) for label, values in zip(columns.labels(), centres.T, strict=True)]
    return Section("Centres", ["column", *names], rows)


def _mean_log_likelihood(fit: _core.MixtureSummary) -> float | None:
    """Return the chosen model's, unless a stream has had more rows since the choice."""
    if fit.selection and fit.selection[0].n_rows == fit.n_rows:
        return fit.selection[0].log_likelihood / fit.n_rows
    return fit.lower_bounds[-1] if fit.lower_bounds else None


def mixture_facts(fit: _core.MixtureSummary, columns: Columns, outliers: Any) -> dict[str, Any]:
    mixture, bounds, informative = fit.mixture, fit.lower_bounds, fit.mixture.informative_columns
    was_fitted = fit.n_rows > 0
    return {
        "data": f"{fit.n_rows:.12g} rows x {columns.n_columns} columns" if was_fitted else None,
        "components": mixture.n_components,
        "covariance model": mixture.model if mixture.has_covariances else None,
        "degrees of freedom": ", ".join(f"{df:.3g}" for df in mixture.degrees_of_freedom) or None,
        "free parameters": mixture.n_parameters,
        "log-likelihood per row": _mean_log_likelihood(fit),
        "fit": describe_ending(fit.termination, len(bounds)) if was_fitted else None,
        "noise": None if mixture.noise is None else f"{mixture.noise.weight:.1%} (label -1)",
        "outliers": describe_outliers(outliers),
        "constant or dependent columns": describe_redundant(columns, informative),
        "columns left out": describe_left_out(columns),
    }


def group_sections(
    noun: str, names: Sequence[Any], model: Model, columns: Columns, labels: Any
) -> list[Section]:
    """Return the size, uncertainty and centre of each component, cluster or class."""
    mixture, groups, strays = model.mixture, model.grouping.groups, model.grouping.strays
    is_grouped = len(groups) > 0
    members = (groups if is_grouped else np.arange(len(names))) == np.arange(len(names))[:, None]
    weights = mixture.weights * ~strays if len(strays) > 0 else mixture.weights
    shares = members @ weights
    # The least weight keeps a centre for a group whose proportion is zero.
    masses = members * np.maximum(weights, np.finfo(float).tiny ** 0.5)
    centres = masses @ mixture.means / masses.sum(axis=1, keepdims=True)

    table = {
        noun: names,
        "rows": count_rows(labels, len(names)),
        "share": [f"{share:.1%}" for share in shares],
        "uncertainty": [f"{doubt:.1%}" for doubt in _uncertainty(model, len(names))],
    }
    if is_grouped:
        table["components"] = list(members.sum(axis=1))
    title = "Sizes (uncertainty: the modelled chance that a row with this label is mislabelled)"
    sizes = Section(title, list(table), list(zip(*table.values(), strict=True)))
    if columns.coding is None:
        return [sizes, centres_section(columns, names, centres)]
    levels = mixture.probabilities if mixture.probabilities.size else np.empty((len(weights), 0))
    level_shares = masses @ levels / masses.sum(axis=1, keepdims=True)
    return [sizes, *_coded_sections(columns.coding, names, centres, level_shares)]


def _coded_sections(
    coding: Coding, names: Sequence[Any], centres: Array, shares: Array
) -> list[Section]:
    """Return the centres of the numbers, and the shares of each column's commonest levels."""
    numbers, levels, first = [], [], 0
    for column, label, centre in zip(
        coding.columns, coding.modelled().labels(), centres.T, strict=True
    ):
        if column.kind != "levels":
            numbers.append(
                (
                    label,
                    *(column.decode(centre).astype("M8[s]") if column.kind == "dates" else centre),
                )
            )
        own, first = shares[:, first : first + len(column.levels)], first + len(column.levels)
        for level in np.sort(np.argsort(-own.max(axis=0), kind="stable")[:_N_LEVELS_LISTED]):
            levels.append(
                (f"{label} = {column.levels[level]}", *(f"{share:.0%}" for share in own[:, level]))
            )
    return [
        Section("Centres", ["column", *names], numbers),
        Section("Shares of the levels", ["level", *names], levels),
    ]


def _uncertainty(model: Model, n_groups: int) -> Array:
    """Estimate it on draws from the model, so that it needs none of the training rows."""
    control = _core.Control()
    draws, _ = _core.sample(model.mixture, _N_DRAWS, 0, control)
    probabilities = model.predict_proba(_core.Samples(draws), control)
    labels = probabilities.argmax(axis=1)
    doubt = np.bincount(labels, 1 - probabilities.max(axis=1), n_groups)
    return np.maximum(doubt / np.maximum(np.bincount(labels, minlength=n_groups), 1), 0)[:n_groups]


def criterion_of(fit: _core.MixtureSummary) -> str:
    """Return the criterion that the trials hold. Under the size rule alone it is BIC."""
    return "bic" if fit.criterion == "none" else fit.criterion


def selection_sections(fit: _core.MixtureSummary) -> list[Section]:
    """Return the finished fits and, if they hold no runner-up, the best that the search saw."""
    name = criterion_of(fit).upper()
    sections = []
    if fit.selection:
        title = f"The chosen model and its runners-up (lower {name} is better)"
        sections.append(_trials_section(title, name, fit.selection, fit.mixture))
    if len(fit.selection) < 2 <= len(fit.trials):
        title = f"The search's best models (the score adjusts {name}; lower is better)"
        sections.append(_trials_section(title, "score", fit.trials, fit.mixture))
    return sections


def _trials_section(
    title: str, figure: str, trials: Sequence[_core.Trial], mixture: _core.Mixture
) -> Section:
    rows = [
        (
            trial.model if mixture.has_covariances else mixture.family,
            trial.n_components,
            trial.n_parameters,
            f"{trial.criterion:.1f}",
            f"{trial.delta:.1f}",
            f"{trial.n_rows:.0f}",
        )
        for trial in trials[: 1 + N_RUNNERS_UP]
    ]
    header = ["model", "components", "parameters", figure, "behind by", "rows scored"]
    return Section(title, header, rows)
