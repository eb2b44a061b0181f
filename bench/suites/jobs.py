"""Whole fits with default settings: time, threads, memory and growth."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from threadpoolctl import threadpool_limits

import mixscout as ms
from bench import peers
from bench.adapters import following
from bench.datasets import OVERLAPPING, hide_labels, mixture_data
from bench.figures import Figure, slow_down, speed_up
from bench.measure import Timing, best_time, extra_memory, in_new_process
from bench.scores import ari
from bench.settings import Settings
from bench.suites import large

SEPARATIONS = {"overlapping": 3.0, "separated": 6.0}

# Each estimator, and the kind of data that it is made for.
ESTIMATORS = {
    "GaussianMixture": "full",
    "PoissonMixture": "poisson",
    "ExponentialMixture": "exponential",
    "MixtureClustering": "full",
    "MixtureClassifier": "tied",
    "SequentialClassifier": "tied",
    "AdaptiveKMeans": "tied",
}


def _against_sweep(settings: Settings, rows: int, at_least: float) -> Iterator[Figure]:
    n, threads = settings.scaled(rows), settings.threads[0]
    for name, separation in SEPARATIONS.items():
        case = f"{n:,} x 10, k=8, {name}, threads={threads}"
        if not settings.wants(case):
            continue
        X = mixture_data(n, 10, 8, separation).X
        model = ms.GaussianMixture(random_state=0, n_threads=threads)
        with threadpool_limits(threads):
            ours = best_time(partial(model.fit, X), budget=1)
            theirs = best_time(partial(peers.bic_sweep, X, 16))
        yield speed_up("Whole job", case, ours, "scikit-learn", theirs, at_least)
        bic, choice = min((b, key) for key, b in theirs.answer.items() if key[0] != "spherical")
        note = f"{model.covariance_type_, model.n_components_} against {choice}"
        yield Figure("BIC less the sweep's best", case, model.bic(X) - bic, at_most=0, note=note)


def sweep(settings: Settings) -> Iterator[Figure]:
    """Finding k and the model at 100,000 rows, against scikit-learn's BIC sweep."""
    return _against_sweep(settings, 100_000, 100)


def long_sweep(settings: Settings) -> Iterator[Figure]:
    """The same at 1,000,000 rows. Each of the two sweeps takes minutes."""
    return _against_sweep(settings, 1_000_000, 300)


def mclust(settings: Settings) -> Iterator[Figure]:
    """The default search on wdbc against R's mclust, which takes minutes."""
    X = load_breast_cancer().data[:, : settings.scaled(30)]
    model = ms.GaussianMixture(random_state=0, n_threads=1)
    ours, theirs = best_time(lambda: model.fit(X), budget=1), peers.mclust_search(X)
    case = f"wdbc, {len(X)} x {X.shape[1]}, threads=1"
    yield speed_up("Whole job", case, ours, "mclust", theirs, 100)
    note = f"k = {model.n_components_}, {model.covariance_type_}; mclust: {theirs.answer}"
    yield Figure("BIC", case, model.bic(X), note=note)


def kmeans(settings: Settings) -> Iterator[Figure]:
    """A default AdaptiveKMeans fit against KMeans(n_init=1)."""
    n, threads = settings.scaled(1_000_000), settings.threads[0]
    for name, separation in SEPARATIONS.items():
        data = mixture_data(n, 10, 10, separation, "tied")
        models = ms.AdaptiveKMeans(10, n_threads=threads), KMeans(10, n_init=1)
        with threadpool_limits(threads):
            ours, theirs = (
                best_time(partial(model.set_params(random_state=0).fit, data.X), budget=1)
                for model in models
            )
        case = f"{n:,} x 10, k=10, {name}, threads={threads}"
        yield speed_up("Default k-means fit", case, ours, "scikit-learn", theirs, 1)
        our_ari, their_ari = (ari(data.y, model.labels_) for model in models)
        yield Figure("ARI", case, our_ari, note=f"KMeans: {their_ari:.3f}")


def threads(settings: Settings) -> Iterator[Figure]:
    """Two threads against one. The answers agree only if every bit does."""
    n = settings.scaled(4_000_000)
    data = mixture_data(n, 10, 8, OVERLAPPING)
    fits = {
        "Ten EM steps": (following(data.start, 10), data.X),
        "Default fit": (ms.GaussianMixture(random_state=0), mixture_data(n, 10, 8, 4.5).X),
    }
    for what, (model, X) in fits.items():
        one, two = (
            best_time(lambda m=model, X=X, t=t: m.set_params(n_threads=t).fit(X).covariances_, 2)
            for t in (1, 2)
        )
        same = np.array_equal(one.answer, two.answer)
        yield speed_up(f"{what}, two threads", f"{n:,} x 10, k=8", two, "one", one, 1.7, same)


def _fit_cost(name: str, n: int, k: int, options: dict[str, Any]) -> tuple[Timing, int]:
    """The time and extra memory of a fit. Call it in a new process, whose heap has no slack."""
    make, kind = getattr(ms, name), ESTIMATORS[name]
    data = mixture_data(n, 10, k, SEPARATIONS["separated"], kind)
    y = hide_labels(data.y, k - 2, 10) if name.endswith("Classifier") else None

    def fit() -> None:
        make(random_state=0, **options).fit(data.X, y)

    used = extra_memory(fit)
    return best_time(fit, budget=1), used


def memory(settings: Settings) -> Iterator[Figure]:
    """The extra memory of a fit, as a share of X."""
    n = settings.scaled(2_000_000)
    for k in (20, "auto"):
        _, used = in_new_process(_fit_cost, "GaussianMixture", n, 20, {"n_components": k})
        case, note = f"{n:,} x 10, 20 classes, k={k}", f"{used / 1e6:.0f} MB"
        yield Figure("Extra memory over X", case, used / (n * 10 * 8), at_most=0.5, note=note)


def scaling(settings: Settings) -> Iterator[Figure]:
    """The time and memory of each estimator's default fit on ten times the rows."""
    n, options = settings.scaled(100_000), {"n_threads": settings.threads[0]}
    for name in filter(settings.wants, ESTIMATORS):
        costs = {
            rows: in_new_process(_fit_cost, name, rows, 8, options) for rows in (n, 10 * n, 100 * n)
        }
        for rows in (n, 10 * n):
            (time, used), (more_time, more_used) = costs[rows], costs[10 * rows]
            case = f"{name}, {rows:,} to {10 * rows:,}"
            yield slow_down("Time for ten times the rows", case, more_time, time, 11)
            # X counts, or a small fit that reuses freed pages would seem to need nothing.
            growth = (more_used + 800 * rows) / (used + 80 * rows)
            note = f"beyond X, {more_used / 1e6:.0f} MB against {used / 1e6:.0f} MB"
            yield Figure("Memory for ten times the rows", case, growth, "x", at_most=11, note=note)


PARTS = {
    "sweep": sweep,
    "long-sweep": long_sweep,
    "mclust": mclust,
    "kmeans": kmeans,
    "threads": threads,
    "memory": memory,
    "scaling": scaling,
    "file": large.from_file,
    "dask-step": large.dask_step,
    "dask-fit": large.dask_fit,
    "partial-fit": large.partial_fit,
}
