"""Whether the bootstrap's standard errors, intervals and stability mean what they say."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean
from typing import Any

import numpy as np

import mixscout as ms
from bench import tables
from bench.arrays import Floats
from bench.figures import Figure
from bench.measure import best_time
from bench.settings import Settings

_WEIGHTS = np.array([0.5, 0.3, 0.2])
_DIRECTIONS = np.array([[0, 0], [1, 0], [0.5, 0.87]])


def _three_groups(seed: int, n_rows: int, distance: float) -> Floats:
    rng = np.random.default_rng(seed)
    return rng.normal(distance * _DIRECTIONS[rng.choice(3, n_rows, p=_WEIGHTS)])


def diabetes(settings: Settings) -> Iterator[Figure]:
    """Standard errors of VVV with k = 3 against mclust's, from 999 resamples each. Needs --data."""
    recorded = tables.reference_json(settings, "peer_fits")["mclust_bootstrap_diabetes_VVV3"]
    theirs = np.column_stack([recorded["se_pro"], *recorded["se_mean"].values()])
    X = tables.features(settings, "diabetes")
    model = ms.GaussianMixture(
        3, covariance_type="VVV", random_state=0, n_threads=settings.threads[0]
    ).fit(X)
    order = np.argsort(-model.weights_)
    for seed in range(settings.scaled(3)):
        errors = ms.bootstrap(model, X, random_state=seed).standard_errors
        ours = np.column_stack([errors["weights_"], errors["means_"]])[order]
        gap = 100 * np.abs(ours / theirs - 1).max()
        yield Figure(
            "Largest gap of 12 standard errors", f"diabetes, seed {seed}", gap, "%", at_most=20
        )
    seconds = best_time(partial(ms.bootstrap, model, X, random_state=0)).seconds
    yield Figure("Time, with stability", "diabetes", seconds, " s", at_most=1)


def coverage(settings: Settings) -> Iterator[Figure]:
    """How often 95% intervals hold the truth, in 300 data sets of 500 rows from three groups."""
    for distance in (6, 3.5):
        case, centres = f"{distance} deviations apart", distance * _DIRECTIONS
        if not settings.wants(case):
            continue
        hits: dict[str, list[Any]] = {"weights_": [], "means_": []}
        for seed in range(settings.scaled(300)):
            X = _three_groups(seed, 500, distance)
            model = ms.GaussianMixture(covariance_type="full", algorithm="em", means_init=centres)
            limits = ms.bootstrap(model.fit(X), X, None, 199, seed).intervals(0.95)
            for name, truth in (("weights_", _WEIGHTS), ("means_", centres)):
                hits[name].append((limits[name][0] <= truth) & (truth <= limits[name][1]))
        for name, covered in hits.items():
            yield Figure(f"Coverage of {name}", case, 100 * float(np.mean(covered)), "%", 92, 98)


def stability(settings: Settings) -> Iterator[Figure]:
    """Three groups asked of 600 rows, in ten data sets: apart, and in one uniform cloud."""
    models: dict[str, Callable[..., Any]] = {
        "GaussianMixture": partial(ms.GaussianMixture, 3),
        "MixtureClustering": partial(ms.MixtureClustering, n_clusters=3),
        "AdaptiveKMeans": partial(ms.AdaptiveKMeans, 3),
    }
    for name, make in models.items():
        if not settings.wants(name):
            continue
        apart, cut = [], []
        for seed in range(settings.scaled(10)):
            cloud = np.random.default_rng(seed).random((600, 2))
            for X, found in ((_three_groups(seed, 600, 8), apart), (cloud, cut)):
                found.append(
                    ms.bootstrap(make(random_state=seed).fit(X), X, None, 20, seed).stability
                )
        yield Figure("Least stability, 8 deviations apart", name, np.min(apart), at_least=0.95)
        means = list(map(mean, cut))
        note = f"from {min(means):.2f} to {max(means):.2f}"
        yield Figure("Mean stability, uniform square", name, mean(means), at_most=0.8, note=note)


PARTS = {"diabetes": diabetes, "coverage": coverage, "stability": stability}
