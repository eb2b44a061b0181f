"""How often the defaults find a known truth in synthetic data."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean, median
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans

import mixscout as ms
from bench.arrays import Floats
from bench.datasets import (
    example_6_7,
    heavy_tailed_data,
    hide_labels,
    mixed_data,
    mixture_data,
    parallel_groups,
    with_holes,
)
from bench.figures import Figure, success_rate
from bench.oracles.model import GAUSSIAN_KINDS, predict
from bench.scores import ari, error_rate
from bench.settings import Settings
from tests import hard_cases, hard_fits

# Runs one seed, and says what went wrong if anything did.
Trial = Callable[[int], str | None]


def _rate(what: str, case: str, trial: Trial, runs: int, at_least: float) -> Figure:
    failures = [f"seed {seed}: {fault}" for seed in range(runs) if (fault := trial(seed))]
    return success_rate(what, case, failures, runs, at_least)


def _log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    return round(low * (high / low) ** rng.random())


def _choose_k(kind: str, seed: int) -> str | None:
    rng = np.random.default_rng([seed, GAUSSIAN_KINDS.index(kind)])
    d, k = int(rng.integers(1, 13)), int(rng.integers(1, 26))
    n = _log_uniform(rng, max(400, 40 * k), 20_000)
    shares = 40 + (n - 40 * k) * rng.dirichlet(np.full(k, 5.0))
    X = mixture_data(n, d, k, 4.5, kind, seed, shares.tolist()).X
    found = ms.GaussianMixture(random_state=seed).fit(X).n_components_
    return None if found == k else f"{n} x {d}, {found} for {k}"


def choice_of_k(settings: Settings) -> Iterator[Figure]:
    """Centres 4.5 deviations apart; n 400-20,000, d 1-12, k 1-25, 40 rows a class or more."""
    for kind in filter(settings.wants, GAUSSIAN_KINDS):
        yield _rate("Right k", kind, partial(_choose_k, kind), settings.scaled(50), 95)


def _layout(kind: str, k: int, d: int, rng: np.random.Generator) -> Floats:
    """Return k centres whose nearest pair is one unit apart."""
    if kind == "random":
        centres = rng.uniform(size=(k, d))
        return np.asarray(centres / pdist(centres).min())
    n_axes = d if kind == "grid" else 2
    side = int(np.ceil(k ** (1 / n_axes)))
    digits = np.arange(k)[:, None] // side ** np.arange(n_axes) % side
    if kind == "grid":
        return np.asarray(digits, float)
    return np.c_[
        digits[:, 0] + digits[:, 1] % 2 / 2, digits[:, 1] * 0.75**0.5, np.zeros((k, d - 2))
    ]


def _count_many(kind: str, seed: int) -> str | None:
    rng = np.random.default_rng(seed)
    k, d = _log_uniform(rng, 50, 500), _log_uniform(rng, 2, 20)
    X = rng.normal(np.repeat(6 * _layout(kind, k, d, rng), 100, axis=0))
    found = ms.GaussianMixture(random_state=seed).fit(X).n_components_
    return None if found == k else f"d = {d}, {found} for {k}"


def many_groups(settings: Settings) -> Iterator[Figure]:
    """Centres 6 deviations apart; k 50-500, d 2-20, 100 rows a group."""
    for kind in filter(settings.wants, ("grid", "hexagonal", "random")):
        yield _rate("Right k of many", kind, partial(_count_many, kind), settings.scaled(20), 95)


def _find_rare_class(seed: int) -> str | None:
    d = (2, 5, 10)[seed % 3]
    data = mixture_data(400_000, d, 5, seed=seed, shares=[99_950] * 4 + [200])
    model = ms.GaussianMixture(random_state=seed).fit(data.X)
    found = model.n_components_ == 5 and error_rate(data.y, model.labels_) < 20 / len(data.y)
    return None if found else f"d = {d}, k = {model.n_components_}"


def rare_class(settings: Settings) -> Iterator[Figure]:
    """A well separated class of 200 rows among 400,000."""
    yield _rate("Rare class found", "200 of 400,000", _find_rare_class, settings.scaled(12), 100)


def book_example(settings: Settings) -> Iterator[Figure]:
    """A stand-in for the book's example 6.7."""
    sets = [example_6_7(seed) for seed in range(settings.scaled(100))]
    fits = [ms.GaussianMixture(random_state=0).fit(data.X) for data in sets]
    wrong = [f"k = {fit.n_components_}" for fit in fits if fit.n_components_ != 3]
    yield success_rate("k = 3", "400 x 5", wrong, len(sets), 90)
    error = median(error_rate(data.y, fit.labels_) for data, fit in zip(sets, fits, strict=True))
    bayes = mean(error_rate(data.y, predict(data.X, data.truth)) for data in sets)
    note = f"Bayes' rule: {bayes:.2%}"
    yield Figure("Median error", "400 x 5", 100 * error, "%", at_most=6.75, note=note)


def _recover_with_holes(seed: int) -> str | None:
    data = mixture_data(3000, 10, 2 + seed % 5, 8, seed=seed)
    X = with_holes(data.X, seed=seed)
    model = ms.GaussianMixture(random_state=seed).fit(X)
    score = ari(predict(X, data.truth), model.labels_)
    found = model.n_components_ == len(data.truth.weights) and score >= 0.95
    return None if found else f"k = {model.n_components_}, ARI {score:.2f}"


def missing(settings: Settings) -> Iterator[Figure]:
    """k and the groups, with a tenth of the cells missing."""
    yield _rate("Groups recovered", "3,000 x 10", _recover_with_holes, settings.scaled(20), 95)


def _heavy_tailed_fit(size: int, seed: int) -> tuple[Any, Floats]:
    """The default fit, and the true degrees of freedom of the group that each component holds."""
    rng = np.random.default_rng(seed)
    d, df = int(rng.integers(1, 13)), rng.uniform(3, 10, int(rng.integers(2, 9)))
    X, y = heavy_tailed_data(size, d, df, 6, seed)
    model = ms.StudentMixture(random_state=seed).fit(X)
    return model, df[
        np.argsort([np.bincount(model.labels_[y == j]).argmax() for j in range(len(df))])
    ]


def heavy_tails(settings: Settings) -> Iterator[Figure]:
    """StudentMixture on t groups 6 scales apart; 3-10 degrees of freedom, d 1-12, k 2-8."""
    for size in (200, 5000):
        fits = [_heavy_tailed_fit(size, seed) for seed in range(settings.scaled(50))]
        case = f"{size:,} rows a group"
        wrong = [
            f"{fit.n_components_} for {len(df)}" for fit, df in fits if len(fit.df_) != len(df)
        ]
        yield success_rate("Right k", case, wrong, len(fits), 95)
    errors = np.concatenate([abs(fit.df_ / df - 1) for fit, df in fits if len(fit.df_) == len(df)])
    share, note = 100 * np.mean(errors <= 0.2), f"median error {np.median(errors):.1%}"
    yield Figure("Degrees of freedom within 20%", case, float(share), "%", at_least=95, note=note)


def _count_latent_classes(families: list[str], seed: int) -> str | None:
    k = 2 + seed % 11
    X, _ = mixed_data(400 * k, families, k, seed)
    model = ms.LatentClassMixture(families=dict(enumerate(families)), random_state=seed)
    found = model.fit(with_holes(X, 0.05, seed)).n_components_
    return None if found == k else f"{found} for {k}"


def latent_classes(settings: Settings) -> Iterator[Figure]:
    """LatentClassMixture with 5% gaps; k 2-12, 400 rows a class."""
    cases = {
        "4 Gaussian, 8 categorical": 4 * ["gaussian"] + 8 * ["categorical"],
        "15 categorical": 15 * ["categorical"],
        "2 of each family": 2
        * ["gaussian", "categorical", "poisson", "negative_binomial", "exponential"],
    }
    for case, families in cases.items():
        if settings.wants(case):
            trial = partial(_count_latent_classes, families)
            yield _rate("Right k", case, trial, settings.scaled(44), 95)


def _separate_groups(make: Callable[..., Any], small: bool, seed: int) -> str | None:
    rng = np.random.default_rng(seed)
    d, k = (2, 2) if small else (int(rng.integers(2, 31)), int(rng.integers(2, 5)))
    X, y = parallel_groups(20 if small else max(100, 10 * d), d, k, seed)
    score = ari(y, make(k, random_state=seed).fit_predict(X))
    return None if score >= 0.95 else f"d = {d}, k = {k}, ARI {score:.2f}"


def parallel(settings: Settings) -> Iterator[Figure]:
    """AdaptiveKMeans on rotated parallel groups, and on a stand-in for example 11.1."""
    runs = settings.scaled(100)
    for case, small in (("d 2-30, k 2-4", False), ("two groups of 20 points", True)):
        trial = partial(_separate_groups, ms.AdaptiveKMeans, small)
        yield _rate("ARI of 0.95 or more", case, trial, runs, 95)
        solved = sum(_separate_groups(KMeans, small, seed) is None for seed in range(runs))
        yield Figure("The same for KMeans", case, 100 * solved / runs, "%")


def _count_new_classes(make: Callable[..., Any], seed: int) -> str | None:
    rng = np.random.default_rng(seed)
    n, d = _log_uniform(rng, 300, 100_000), int(rng.integers(2, 21))
    known, hidden = int(rng.integers(2, 5)), seed % 5
    data = mixture_data(n, d, known + hidden, 6, "tied", seed)
    y = hide_labels(data.y, known, int(rng.integers(5, 11)))
    found = len(make(random_state=seed).fit(data.X, y).new_classes_)
    return None if found == hidden else f"{n} x {d}, {found} for {hidden}"


def new_classes(settings: Settings) -> Iterator[Figure]:
    """0-4 hidden classes 6 units apart; n 300-100,000, d 2-20, 5-10 labels a class."""
    for make in (ms.MixtureClassifier, ms.SequentialClassifier):
        if settings.wants(make.__name__):
            trial = partial(_count_new_classes, make)
            yield _rate(
                "Right number of new classes", make.__name__, trial, settings.scaled(100), 95
            )


def hard(settings: Settings) -> Iterator[Figure]:
    """Every hard case on ten data seeds: recovered, or refused as it describes."""
    draws = [hard_cases.cases(seed) for seed in range(settings.scaled(10))]
    for fit in hard_fits.FITS:
        runs = [
            (f"{case.name} {seed}", hard_fits.outcome(fit, case))
            for seed, cases in enumerate(draws)
            for case in cases
            if hard_fits.applies(fit, case) and settings.wants(f"{fit} {case.name}")
        ]
        failures = [f"{name}: {fault}" for name, fault in runs if fault]
        if runs:
            yield success_rate("Hard cases", fit, failures, len(runs), 100)


PARTS = {
    "k": choice_of_k,
    "many": many_groups,
    "rare": rare_class,
    "example": book_example,
    "missing": missing,
    "heavy-tails": heavy_tails,
    "latent": latent_classes,
    "parallel": parallel,
    "new-classes": new_classes,
    "hard": hard,
}
