"""The defaults on public data, beside the peers' recorded results."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import mixscout as ms
from bench import peers, tables
from bench.arrays import UNLABELLED, Floats
from bench.datasets import COLUMN_CHANGES
from bench.figures import Figure, speed_up, success_rate
from bench.measure import Timing, best_time
from bench.oracles.model import GAUSSIAN_KINDS
from bench.scores import ari, same_partition
from bench.settings import Settings
from bench.suites import corpus, corpus_labels, frames, optima


def _clusterings(X: Floats, n_seeds: int) -> list[Any]:
    return [ms.MixtureClustering(random_state=seed).fit(X) for seed in range(n_seeds)]


def time(settings: Settings) -> Iterator[Figure]:
    """MixtureClustering against scikit-learn's BIC sweep up to twice the true k, or 9."""
    threads, totals = settings.threads[0], np.zeros(2)
    for name in tables.set_names(settings):
        X, y = tables.labelled(settings, name)
        with threadpool_limits(threads):
            ours = best_time(
                partial(ms.MixtureClustering(n_threads=threads, random_state=0).fit, X)
            )
            theirs = best_time(partial(peers.bic_sweep, X, max(9, 2 * tables.n_classes(y))))
        totals += ours.seconds, theirs.seconds
        yield speed_up("Clustering", name, ours, "scikit-learn", theirs)
    ours, theirs = (Timing(total, None) for total in totals)
    yield speed_up("Clustering, total", f"threads={threads}", ours, "scikit-learn", theirs, 5)


def _best_sound_score(X: Floats, k: int, kind: str, reg_covar: float) -> float:
    """The best of scikit-learn's ten starts, less those in which a variance fell to the floor."""
    scores = [-np.inf]
    for seed in range(10):
        fit = GaussianMixture(k, covariance_type=kind, reg_covar=reg_covar, random_state=seed).fit(
            X
        )
        spreads = fit.covariances_
        if (
            np.linalg.eigvalsh(spreads) if kind in ("full", "tied") else spreads
        ).min() > 2 * reg_covar:
            scores.append(fit.score(X))
    return float(max(scores))


def likelihood(settings: Settings) -> Iterator[Figure]:
    """With k given, the mean log-likelihood less that of scikit-learn's best of ten starts."""
    for name in tables.set_names(settings):
        X, y = tables.labelled(settings, name)
        if X.std(axis=0).min() == 0 or np.linalg.eigvalsh(np.corrcoef(X.T))[0] < 1e-8:
            continue
        for kind in GAUSSIAN_KINDS:
            k, reg_covar = tables.n_classes(y), 1e-6
            theirs = _best_sound_score(X, k, kind, reg_covar)
            if np.isfinite(theirs):
                ours = ms.GaussianMixture(
                    k, covariance_type=kind, reg_covar=reg_covar, random_state=0
                )
                gain = round(ours.fit(X).score(X) - theirs, 5)  # Both stop short of the optimum.
                yield Figure("Log-likelihood gain", f"{name}, {kind}", gain, at_least=0)


def stability(settings: Settings) -> Iterator[Figure]:
    """The same number of clusters from at least 9 of 10 seeds."""
    unstable, names = [], tables.set_names(settings)
    for name in names:
        fits = _clusterings(tables.features(settings, name), 10)
        counts = Counter(int(fit.n_clusters_) for fit in fits)
        unstable += [] if max(counts.values()) >= 9 else [name]
        yield Figure("Seeds that agree", name, max(counts.values()), note=str(dict(counts)))
    yield success_rate("Stable sets", "ten seeds", unstable, len(names), 100 * 12 / 15)


def invariance(settings: Settings) -> Iterator[Figure]:
    """The same partition of each real set after a change of columns that adds nothing."""
    sets = {name: tables.features(settings, name) for name in tables.set_names(settings)}
    plain = {name: _clusterings(X, 1)[0].labels_ for name, X in sets.items()}
    for change, apply in COLUMN_CHANGES.items():
        moved = [
            name
            for name, X in sets.items()
            if not same_partition(plain[name], _clusterings(apply(X), 1)[0].labels_)
        ]
        yield success_rate("Same partition", change, moved, len(sets), 100)


def kmeans(settings: Settings) -> Iterator[Figure]:
    """AdaptiveKMeans with k given: the worst of three seeds."""
    for name, target in {"crabs": 0.75, "iris": 0.9, "wine": 0.9}.items():
        X, y = tables.labelled(settings, name)
        fits = (
            ms.AdaptiveKMeans(tables.n_classes(y), random_state=seed).fit(X) for seed in range(3)
        )
        yield Figure("ARI", name, min(ari(y, fit.labels_) for fit in fits), at_least=target)


def _classify_split(settings: Settings, split: dict[str, Any]) -> dict[str, Any]:
    """What MixtureClassifier makes of the unlabelled rows of one split."""
    X, truth = tables.labelled(settings, split["dataset"])
    y = np.full_like(truth, UNLABELLED)
    y[split["labelled"]] = truth[split["labelled"]]
    rest = y == UNLABELLED
    model = ms.MixtureClassifier(random_state=0).fit(X, y)
    if split["scenario"] == "all_classes":
        closed = ms.MixtureClassifier(n_new_classes=0, random_state=0).fit(X, y)
        error = np.mean(closed.transduction_[rest] != truth[rest])
        return {"error": error, "false_alarm": len(model.new_classes_) > 0}
    hidden = truth[rest] == split["hidden"]
    found = (model.transduction_[rest] == new for new in model.new_classes_)
    return {
        "found": any((hidden & new).sum() >= 0.8 * max(hidden.sum(), new.sum()) for new in found)
    }


def partial_labels(settings: Settings) -> Iterator[Figure]:
    """MixtureClassifier with 5% of the labels, with every class labelled or one hidden."""
    splits = [
        s for s in tables.reference_json(settings, "partial_splits") if settings.wants(s["dataset"])
    ]
    results = pd.DataFrame([split | _classify_split(settings, split) for split in splits])
    measures = (
        ("error", "Mean error, no new classes", None, 9),
        ("found", "Hidden class found", 100 * 45 / 60, None),
        ("false_alarm", "False alarms", None, 100 * 10 / 60),
    )
    for column, what, at_least, at_most in measures:
        values = 100 * results[column].astype(float)
        by_set = values.groupby(results["dataset"]).mean()
        note = ", ".join(f"{name} {value:.0f}" for name, value in by_set.items())
        yield Figure(what, "mixscout", values.mean(), "%", at_least, at_most, note=note)
    recorded = pd.read_csv(settings.reference / "peer_partial.csv")
    recorded = recorded[
        (recorded["scenario"] == "all_classes") & recorded["dataset"].map(settings.wants)
    ]
    for method, errors in recorded.groupby("method")["error"]:
        yield Figure(
            "Mean error", str(method), 100 * errors.mean(), "%", note=f"{errors.count()} splits"
        )


PARTS = {
    "groups": corpus.groups,
    "given": corpus.given,
    "labels": corpus_labels.labels,
    "tails": corpus_labels.tails,
    "latent": frames.latent_classes,
    "frames": frames.mixed_frames,
    "credit": frames.credit,
    "all-models": optima.all_models,
    "sample-size": corpus.sample_size,
    "rare": corpus.rare_cells,
    "cells-time": corpus.cells_time,
    "time": time,
    "likelihood": likelihood,
    "stability": stability,
    "invariance": invariance,
    "kmeans": kmeans,
    "partial": partial_labels,
    "models": optima.covariance_models,
    "weights": optima.weights,
    "families": optima.families,
}
