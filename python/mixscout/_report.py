"""What `summary()` says about a fit as a whole: its facts, runners-up and doubts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._summary import Section, listed
from ._table import Columns, with_known_lengths

N_RUNNERS_UP = 5
#: A lead in BIC below this is short of "strong" evidence (Kass and Raftery, 1995).
_CLEAR_LEAD = 6
_MOST_OUTLIERS = 0.05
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
    return f"{len(rows)} set aside (row{'s' * (len(rows) > 1)} {listed(rows)})"


def describe_redundant(columns: Columns, informative: Sequence[int]) -> str | None:
    """Name the columns that are not informative. An empty list means that all are."""
    kept = set(informative)
    redundant = [name for i, name in enumerate(columns.labels()) if i not in kept]
    return listed(redundant) if informative and redundant else None


def describe_left_out(columns: Columns) -> str | None:
    labels, reasons = columns.as_given().labels(), columns.coding.left_out if columns.coding else {}
    return listed([f"{labels[position]} ({why})" for position, why in reasons.items()]) or None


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
        "degrees of freedom": listed([f"{df:.3g}" for df in mixture.degrees_of_freedom]) or None,
        "free parameters": mixture.n_parameters,
        "log-likelihood per row": _mean_log_likelihood(fit),
        "fit": describe_ending(fit.termination, len(bounds)) if was_fitted else None,
        "noise": None if mixture.noise is None else f"{mixture.noise.weight:.1%} (label -1)",
        "outliers": describe_outliers(outliers),
        "constant or dependent columns": describe_redundant(columns, informative),
        "columns left out": describe_left_out(columns),
    }


def fit_doubts(termination: str, outliers: Any) -> list[str]:
    """Return the reasons for doubt that any estimator can have."""
    found = []
    if termination != "converged":
        found.append(f"The fit did not reach a proper end; it is marked {termination!r}.")
    share = 0 if outliers is None else float(with_known_lengths(outliers).mean())
    if share > _MOST_OUTLIERS:
        found.append(f"{share:.0%} of the rows were set aside as outliers, and fit no group.")
    return found


def size_doubts(fit: _core.MixtureSummary, most: object) -> list[str]:
    """Return the reasons to doubt a chosen number of components. `most` is its bound, if any."""
    k, found = fit.mixture.n_components, []
    if k == most:
        found.append(f"The search stopped at max_components={k}: there may be more components.")
    rivals = {
        trial.n_components
        for trials in (fit.selection, fit.trials)
        for trial in trials
        if trial.n_rows == trials[0].n_rows and trial.delta < trials[0].delta + _CLEAR_LEAD
    } - {k}
    if rivals:
        found.append(
            f"The number of components is not clear: {' or '.join(map(str, sorted(rivals)))} "
            f"would fit about as well as {k} (within {_CLEAR_LEAD} of {criterion_of(fit).upper()})."
        )
    return found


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
