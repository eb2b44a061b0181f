"""Default fits to wide data: their time, their memory, and how soon they can be stopped."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import mixscout as ms
from bench import wide_data
from bench.arrays import Floats
from bench.figures import Figure, slow_down
from bench.measure import Timing, best_time, extra_memory, in_new_process
from bench.settings import Settings

ESTIMATORS = ("GaussianMixture", "MixtureClustering")
KINDS = {"round": wide_data.round_embeddings, "uneven": wide_data.uneven_embeddings}
Shape = tuple[int, int, int]


def _cost(name: str, kind: str, shape: Shape, threads: int) -> tuple[Timing, float]:
    """The time of a fit with its number of groups and ARI, and its extra memory over that of X."""
    X, y = KINDS[kind](np.random.default_rng(0), *shape)
    if name == "KMeans":
        model = KMeans(shape[2], n_init=3, random_state=0)
    else:
        model = getattr(ms, name)(random_state=0, n_threads=threads)
    with threadpool_limits(threads):
        model.fit(X[: 2 * shape[2], :8])  # Loads the code.
        memory = extra_memory(lambda: model.fit(X)) / X.nbytes
        timing = best_time(lambda: model.fit(X).labels_, 1.0)
    found = len(np.unique(timing.answer)), adjusted_rand_score(y, timing.answer)
    return replace(timing, answer=found), memory


def embeddings(settings: Settings) -> Iterator[Figure]:
    """Default fits, against KMeans(k, n_init=3), which is told k."""
    for kind, (n, d, k) in product(KINDS, ((5000, 384, 20), (20_000, 1536, 50))):
        shape = settings.scaled(n), d, k
        if not settings.wants(data := f"{kind} {shape[0]:,} x {d:,}, k={k}"):
            continue
        peer, _ = in_new_process(_cost, "KMeans", kind, shape, settings.threads[0])
        for name in ESTIMATORS:
            ours, memory = in_new_process(_cost, name, kind, shape, settings.threads[0])
            figure, (found, score) = (
                slow_down(f"{name} over KMeans", data, ours, peer, 8),
                ours.answer,
            )
            note = f"{figure.note}; k={found}, ARI {score:.3f} against {peer.answer[1]:.3f}"
            yield replace(figure, agrees=found == k, note=note)
            yield Figure(f"{name}, extra memory over X", data, memory, "x", at_most=2)


def growth(settings: Settings) -> Iterator[Figure]:
    """The time and memory of a default fit with ten times the rows, columns or groups."""
    n = settings.scaled(10_000)
    larger = {"rows": (10 * n, 384, 20), "columns": (n, 3840, 20), "groups": (n, 384, 200)}
    for name in filter(settings.wants, ESTIMATORS):
        base, memory = in_new_process(_cost, name, "round", (n, 384, 20), settings.threads[0])
        for what, shape in larger.items():
            more, more_memory = in_new_process(_cost, name, "round", shape, settings.threads[0])
            figure = slow_down(f"Time for ten times the {what}", name, more, base, 11)
            yield replace(figure, agrees=more.answer[0] == shape[2])
            ratio = more_memory / memory * shape[0] * shape[1] / (n * 384)
            yield Figure(f"Memory for ten times the {what}", name, ratio, "x", at_most=11)


def _with_gaps(n: int, d: int, k: int, share: float) -> wide_data.Groups:
    rng = np.random.default_rng(0)
    X, y = wide_data.round_embeddings(rng, n, d, k)
    X[rng.random(X.shape) < share] = np.nan
    return X, y


def gaps(settings: Settings) -> Iterator[Figure]:
    """Fits to five groups with half of the cells missing."""
    stated = {"n_components": 5, "covariance_type": "full"}
    for d, name, options in (
        *((d, name, {}) for d in (50, 300) for name in ESTIMATORS),
        (50, "GaussianMixture", stated),
    ):
        X, y = _with_gaps(settings.scaled(5000), d, 5, 0.5)
        model = getattr(ms, name)(random_state=0, n_threads=settings.threads[0], **options)
        timing = best_time(lambda: model.fit(X).labels_)  # noqa: B023
        score = adjusted_rand_score(y, timing.answer)
        case = f"{len(X):,} x {d}" + (", k=5, full" if options else "")
        yield Figure(name, case, timing.seconds, " s", agrees=score > 0.9, note=f"ARI {score:.3f}")


def _interrupted_after(seconds: float, model: Any, X: Floats) -> float:
    """The wait for KeyboardInterrupt; 0 if the fit ends before the signal is due."""
    timer = threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT))
    began = time.perf_counter()
    timer.start()
    try:
        model.fit(X)
        timer.cancel()
    except KeyboardInterrupt:
        return time.perf_counter() - began - seconds
    return 0.0


def stopping(settings: Settings) -> Iterator[Figure]:
    """The longest wait after Ctrl-C at a few moments, and the time beyond max_time=1."""
    full = {"n_components": 4, "covariance_type": "full"}
    for (n, d, k), share, options in (
        ((20_000, 1536, 50), 0.0, {}),
        ((5000, 8192, 20), 0.0, {}),
        ((5000, 300, 5), 0.5, {}),
        ((5000, 1024, 5), 0.5, {}),
        ((5000, 1024, 4), 0.0, full),
        ((5000, 300, 4), 0.5, full),
        ((5000, 1024, 4), 0.5, full),
    ):
        case = f"{n:,} x {d:,}, {share:.0%} missing" + (", full" if options else "")
        if not settings.wants(case):
            continue
        X, _ = _with_gaps(settings.scaled(n), d, k, share)
        model = ms.GaussianMixture(random_state=0, n_threads=settings.threads[0], **options)
        wait = max(_interrupted_after(seconds, model, X) for seconds in (0.05, 0.3, 1.0, 3.0))
        yield Figure("Wait after Ctrl-C", case, wait, " s", at_most=0.5)
        if not (options and share):  # There, labelling the rows takes minutes.
            seconds = best_time(lambda: model.set_params(max_time=1).fit(X), 0).seconds  # noqa: B023
            yield Figure("Time beyond max_time", case, max(seconds - 1, 0), " s", at_most=0.5)


PARTS = {"embeddings": embeddings, "growth": growth, "gaps": gaps, "stopping": stopping}
