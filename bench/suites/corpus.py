"""Clustering on five suites of public sets, beside recorded peers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

import mixscout as ms
from bench import tables
from bench.arrays import Floats, Labels
from bench.figures import Figure, slow_down
from bench.measure import Timing, best_time
from bench.scores import ari, mean_f1
from bench.settings import Settings

SEEDS = range(3)
GOALS = {
    "groups": {"cells": 0.74, "shapes": 0.78, "tables": 0.35, "textbook": 0.67, "franti": 0.89},
    "given": {"cells": 0.77, "shapes": 0.86, "tables": 0.38, "textbook": 0.68, "franti": 0.89},
}


def peers_of(settings: Settings, job: str) -> pd.DataFrame:
    table = pd.read_csv(settings.reference / "corpus_peers.csv")
    return table[(table["job"] == job) & table["set"].map(settings.wants)]


def sets_of(settings: Settings, peers: pd.DataFrame) -> Iterator[tuple[str, Floats, Labels]]:
    for suite, name in peers[["suite", "set"]].drop_duplicates().itertuples(index=False):
        yield name, *tables.corpus_set(settings, suite, name)


def _clustering(settings: Settings, job: str) -> Iterator[Figure]:
    for suite, peers in peers_of(settings, job).groupby("suite"):
        rows = []
        for name, X, y in sets_of(settings, peers):
            k = tables.n_classes(y) if job == "given" else "auto"
            for seed in SEEDS:
                found = ms.MixtureClustering(n_clusters=k, random_state=seed).fit_predict(X)
                rows.append({"set": name, "ari": ari(y, found), "f1": mean_f1(y, found)})
        ours = pd.DataFrame(rows).groupby("set").mean()
        print(ours.join(peers.pivot(index="set", columns="method", values="ari")).round(2))
        best = peers.groupby("method")["ari"].mean()
        note = f"F1 {ours['f1'].mean():.2f}; best peer {best.idxmax()} {best.max():.3f}"
        yield Figure("Mean ARI", suite, ours["ari"].mean(), at_least=GOALS[job][suite], note=note)


def groups(settings: Settings) -> Iterator[Figure]:
    """MixtureClustering on the corpus, with the number of clusters unknown."""
    return _clustering(settings, "groups")


def given(settings: Settings) -> Iterator[Figure]:
    """The same with the number of classes given."""
    return _clustering(settings, "given")


def sample_size(settings: Settings) -> Iterator[Figure]:
    """The ARI between fits to 2,000 rows and to all the rows of large cell sets."""
    for name in filter(settings.wants, ("mem_pbmc", "flowsom_mouse", "multicenter_16")):
        X, _ = tables.corpus_set(settings, "cells", name)
        scores = []
        for seed in SEEDS:
            model = ms.MixtureClustering(random_state=seed)
            few = np.random.default_rng(seed).permutation(X)[:2000]
            scores.append(ari(model.fit(few).predict(X), model.fit_predict(X)))
        yield Figure(
            "Agreement", name, np.mean(scores), at_least=0.9, note=str(np.round(scores, 2))
        )


def rare_cells(settings: Settings) -> Iterator[Figure]:
    """The best F1 of the stem cells of nilsson_rare, at any level of the tree."""
    X, y = tables.corpus_set(settings, "", "nilsson_rare")
    scores = []
    for seed in SEEDS:
        model = ms.MixtureClustering(random_state=seed).fit(X)
        levels = (model.cut(k).labels_ for k in range(1, model.mixture_.n_components_ + 1))
        scores.append(
            max(
                (2 * np.bincount(found, y == 0) / (np.bincount(found) + np.sum(y == 0))).max()
                for found in levels
            )
        )
    yield Figure("F1", "stem cells", np.mean(scores), at_least=0.5, note=str(np.round(scores, 2)))


def cells_time(settings: Settings) -> Iterator[Figure]:
    """The time of the cells suite over that of KMeans(k, n_init=3), which is told k."""
    threads, totals = settings.threads[0], np.zeros(2)
    for _, X, y in sets_of(settings, peers_of(settings, "groups").query("suite == 'cells'")):
        ours = ms.MixtureClustering(n_threads=threads, random_state=0)
        theirs = KMeans(tables.n_classes(y), n_init=3, random_state=0)
        with threadpool_limits(threads):
            totals += [
                best_time(partial(each.fit, X.astype(float))).seconds for each in (ours, theirs)
            ]
    ours, theirs = (Timing(total, None) for total in totals)
    yield slow_down("Clustering / KMeans", f"cells, threads={threads}", ours, theirs, 2)
