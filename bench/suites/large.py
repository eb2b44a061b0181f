"""The parts of ``jobs`` for data beyond memory: files, Dask arrays and streams."""

import resource
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import mixscout as ms
from bench.adapters import following
from bench.arrays import Floats
from bench.datasets import OVERLAPPING, mixture_data
from bench.figures import Figure, slow_down
from bench.measure import Timing, best_time, in_new_process, step_time
from bench.oracles.model import sample
from bench.scores import agree
from bench.settings import Settings

PRIVATE_MEMORY_CAP = 10**9


def _capped_fit(path: Path, n: int, threads: int) -> Timing:
    """Seconds per row, and the k found. A read-only map does not count towards the cap."""
    resource.setrlimit(resource.RLIMIT_DATA, (PRIVATE_MEMORY_CAP, PRIVATE_MEMORY_CAP))
    X = np.memmap(path, np.float32, "r", shape=(n, 10))
    timing = best_time(
        lambda: ms.GaussianMixture(random_state=0, n_threads=threads).fit(X).n_components_
    )
    return replace(timing, seconds=timing.seconds / n)


def from_file(settings: Settings) -> Iterator[Figure]:
    """100,000,000 x 10 float32 from a 4 GB temporary file, with 1 GB of private memory."""
    chunk = settings.scaled(1_000_000)
    truth, rng = mixture_data(8, 10, 8, 6).truth, np.random.default_rng(1)
    with tempfile.NamedTemporaryFile() as file:
        for _ in range(100):
            file.write(sample(truth, chunk, rng).astype(np.float32).data)
        file.flush()
        small, large = (
            in_new_process(_capped_fit, Path(file.name), n, settings.threads[0])
            for n in (10 * chunk, 100 * chunk)
        )
    case = f"{100 * chunk:,} rows over {10 * chunk:,}"
    figure = slow_down("Time per row from a file", case, large, small, 1.3)
    yield replace(figure, agrees=small.answer == large.answer == 8)


def dask_step(settings: Settings) -> Iterator[Figure]:
    """An EM step on 16 chunks held by two workers, against two threads in memory."""
    chunk = settings.scaled(1_000_000)
    data = mixture_data(16 * chunk, 10, 10, OVERLAPPING)
    start = data.start

    def time_on(X: Any, threads: int) -> Timing:
        return step_time(lambda m: (following(start, m, n_threads=threads).fit(X).means_, m), 6, 3)

    in_memory = time_on(data.X, 2)
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        held = client.scatter(np.split(data.X, 16))
        X = da.concatenate([da.from_delayed(part, (chunk, 10), float) for part in held]).persist()
        wait(X)
        on_dask = time_on(X, 1)
    figure = slow_down(
        "Dask step over memory", f"16 x {chunk:,} x 10, k=10", on_dask, in_memory, 1.5
    )
    yield replace(figure, agrees=agree(on_dask.answer, in_memory.answer, 1e-9))


def dask_fit(settings: Settings) -> Iterator[Figure]:
    """A default fit on Dask with the rows sorted by class, against the fit in memory."""
    data = mixture_data(settings.scaled(1_000_000), 10, 8)
    X, reads = data.X[np.argsort(data.y)], []

    def counted(block: Floats) -> Floats:
        reads.append(len(block))
        return block

    chunks = da.from_array(X, (len(X) // 16, -1)).map_blocks(counted, meta=X[:0])
    with dask.config.set(scheduler="synchronous"):
        on_dask = ms.GaussianMixture(random_state=0).fit(chunks)
    in_memory = ms.GaussianMixture(random_state=0).fit(X)
    case, same_k = f"{len(X):,} x 10, k=8", on_dask.n_components_ == in_memory.n_components_
    yield Figure("Passes of a Dask fit", case, sum(reads) / len(X), at_most=30)
    gap = abs(on_dask.score(X) - in_memory.score(X))
    yield Figure("Mean log-likelihood, gap to memory", case, gap, at_most=1e-3, agrees=same_k)


def partial_fit(settings: Settings) -> Iterator[Figure]:
    """One pass of partial_fit over 100 shuffled chunks, against the batch fit."""
    X = mixture_data(settings.scaled(1_000_000), 10, 8, 4.5).X
    stream = ms.GaussianMixture(8, random_state=0)
    for chunk in np.array_split(X, 100):
        stream.partial_fit(chunk)
    gap = ms.GaussianMixture(8, random_state=0).fit(X).score(X) - stream.score(X)
    yield Figure("Mean log-likelihood below batch", f"{len(X):,} x 10, k=8", gap, at_most=0.01)
