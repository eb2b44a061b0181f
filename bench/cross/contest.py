"""Time one cell: mixscout through Python and C++, NumPy, and scikit-learn where it has the call."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture

import mixscout as ms
from bench import native, peers
from bench.adapters import following
from bench.arrays import Floats, Labels
from bench.cross import in_numpy
from bench.cross.cells import FIT_STEPS, FITTING_CALLS, Cell
from bench.datasets import hide_labels, mixture_data, with_holes
from bench.figures import Figure, speed_up
from bench.measure import Timing, best_time
from bench.oracles.model import GAUSSIAN_KINDS, Model, sample
from bench.scores import agree, error_rate

BUDGET = 0.04
OURS = "mixscout"


@dataclass(frozen=True)
class Inputs:
    """``rows`` are the argument of the call; a fit's are its training rows."""

    training: Floats
    y: Labels | None
    rows: Floats
    start: Model


def _inputs(cell: Cell) -> Inputs:
    subject = cell.subject
    data = mixture_data(cell.training_rows, cell.d, cell.k, 5, subject.kind)
    has_labels = subject.estimator in ("classifier", "sequential")
    y = hide_labels(data.y, cell.k, 5 + 2 * cell.d // cell.k) if has_labels else None
    rows = training = data.X.astype(cell.dtype)
    if cell.call not in FITTING_CALLS:
        rows = sample(data.truth, cell.n, np.random.default_rng(1)).astype(cell.dtype)
    return Inputs(training, y, with_holes(rows) if cell.call == "impute" else rows, data.start)


def _laid_out(X: Floats, layout: str) -> Any:
    if layout == "frame":
        return pd.DataFrame(X).add_prefix("column ")
    return np.asfortranarray(X) if layout == "Fortran" else X


def _contenders(cell: Cell, start: Model) -> dict[str, Any]:
    subject = cell.subject
    kind, variant = subject.kind, subject.variant
    if cell.call == "default_fit":
        classes = {OURS: ms.GaussianMixture, "scikit-learn": GaussianMixture}
        return {
            name: make(cell.k, covariance_type=kind, random_state=0)
            for name, make in classes.items()
        }
    if subject.estimator == "sequential":
        return {OURS: ms.SequentialClassifier(consolidate=False), "NumPy": in_numpy.Sequential()}
    if subject.estimator == "kmeans":
        options: dict[str, Any] = {"metric": variant, "per_cluster": subject.per_cluster}
        return {
            OURS: ms.AdaptiveKMeans(
                cell.k, init=start.means, max_iter=FIT_STEPS, tol=0, full_metric=True, **options
            ),
            "NumPy": in_numpy.KMeans(start.means, FIT_STEPS, **options),
            "scikit-learn": peers.sklearn_lloyd(start.means, FIT_STEPS),
        }
    ours, plain = following(start, FIT_STEPS, variant), in_numpy.Mixture(start, FIT_STEPS, variant)
    if subject.estimator == "classifier":
        return {
            OURS: ms.MixtureClassifier(ours, n_new_classes=0, proportions="all"),
            "NumPy": plain,
        }
    if subject.estimator == "clustering":
        ours = ms.MixtureClustering(ours, n_clusters=cell.k)
    peer = (
        {"scikit-learn": peers.sklearn_em(start, FIT_STEPS)}
        if kind in GAUSSIAN_KINDS and variant == "em"
        else {}
    )
    return {OURS: ours, "NumPy": plain} | peer


def _time(cell: Cell, estimator: Any, inputs: Inputs) -> Timing:
    """The answer of a fitting call is the labels that it then gives to some rows."""
    training, rows = (_laid_out(X, cell.layout) for X in (inputs.training, inputs.rows))
    call = partial(estimator.fit, training, inputs.y)
    if cell.call not in ("fit", "default_fit"):
        call()
        call = partial(getattr(estimator, cell.call), cell.n if cell.call == "sample" else rows)
    timing = best_time(call, BUDGET)
    if cell.call in FITTING_CALLS:
        return Timing(timing.seconds, estimator.predict(rows[: native.ANSWER_ROWS]))
    return timing


def _same_answer(cell: Cell, ours: Any, theirs: Any) -> bool:
    """Up to the numbering of the groups. ``ours`` may hold only the first rows."""
    ours, theirs = np.asarray(ours), theirs[: len(ours)]
    if theirs.dtype.kind == "i":
        return error_rate(theirs, ours.ravel()) <= 0.01
    if cell.call == "predict_proba":
        ours, theirs = np.sort(ours, axis=1), np.sort(theirs, axis=1)
    return agree(ours.ravel(), theirs.ravel(), 1e-6 if cell.dtype == "float64" else 1e-2)


def _is_comparable(cell: Cell, rival: str) -> bool:
    """Whether the rival computes the same thing, and not just the same kind of thing."""
    if cell.subject.estimator == "kmeans" and rival == "scikit-learn":
        return False
    return cell.call not in ("sample", "partial_fit", "default_fit") and cell.name != "sem"


def _target(cell: Cell, rival: str) -> float | None:
    # KMeans has no medians and no metric per cluster: for those it is only a yardstick.
    if rival != "scikit-learn" or cell.subject.per_cluster or "cityblock" in cell.name:
        return None
    return 1 if cell.layout == "frame" and cell.n < 1000 else 3


def contest(cell: Cell, threads: int, through_cpp: bool) -> Iterator[Figure]:
    """The caller limits the threads of this process."""
    inputs = _inputs(cell)
    method = cell.call.removeprefix("default_")
    rivals = {
        name: _time(cell, estimator, inputs)
        for name, estimator in _contenders(cell, inputs.start).items()
        if hasattr(estimator, method)
    }
    ours = {"Python": rivals.pop(OURS)}
    if through_cpp and cell.layout != "frame":
        ours["C++"] = native.time_call(
            cell, threads, inputs.training, inputs.y, inputs.rows, inputs.start
        )
    for interface, timing in ours.items():
        what = f"{cell.name}.{cell.call}, {interface}"
        for rival, theirs in rivals.items():
            agrees = not _is_comparable(cell, rival) or _same_answer(
                cell, timing.answer, theirs.answer
            )
            yield speed_up(what, str(cell), timing, rival, theirs, _target(cell, rival), agrees)
