"""The other libraries, run as their users run them."""

import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from bench.adapters import start_parameters
from bench.arrays import Floats
from bench.measure import Timing
from bench.oracles.model import GAUSSIAN_KINDS, Model

HAS_ONEDAL = find_spec("daal4py") is not None  # It is built for x86 only.
HAS_FAISS = find_spec("faiss") is not None
HAS_STEPMIX = find_spec("stepmix") is not None

_MCLUST = """
suppressMessages(library(mclust))
x <- as.matrix(read.table(commandArgs(TRUE)[1]))
seconds <- system.time(fit <- Mclust(x, verbose = FALSE))[["elapsed"]]
cat(seconds, fit$G, fit$modelName, -fit$bic)
"""


def sklearn_em(start: Model, n_steps: int, reg_covar: float = 0.0) -> GaussianMixture:
    return GaussianMixture(**start_parameters(start, n_steps, reg_covar))


def sklearn_lloyd(centres: Floats, n_steps: int) -> KMeans:
    return KMeans(len(centres), init=centres, n_init=1, max_iter=n_steps, tol=0)


def faiss_nearest(X: Floats, centres: Floats, threads: int) -> Any:
    """The nearest centre of each float32 row, found as faiss's k-means finds it."""
    import faiss

    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(centres.astype(np.float32))
    return index.search(X, 1)[1]


def _stepmix(k: int, **options: Any) -> Any:
    from stepmix import StepMix

    quiet = {"verbose": 0, "progress_bar": 0}
    return StepMix(k, measurement="categorical", random_state=0, **quiet, **options)


def stepmix_steps(X: Floats, k: int, n_steps: int) -> tuple[Floats, int]:
    """The weights after EM steps from its own start, and the number of steps made."""
    model = _stepmix(k, max_iter=n_steps, abs_tol=0).fit(X)
    return model.weights_, model.n_iter_


def stepmix_sweep(X: Floats, most_k: int) -> int:
    """The k of the lowest BIC, from one default fit for each."""
    return min(range(1, most_k + 1), key=lambda k: _stepmix(k).fit(X).bic(X))


def onedal_em(X: Floats, start: Model, n_steps: int, threads: int) -> tuple[Floats, int]:
    """The means after full-covariance EM steps, and the number of steps made."""
    import daal4py

    daal4py.daalinit(threads)
    em = daal4py.em_gmm(
        len(start.weights),
        fptype="float" if X.dtype == np.float32 else "double",
        maxIterations=n_steps,
        accuracyThreshold=0.0,
    )
    weights, means, covariances = (
        np.ascontiguousarray(values, X.dtype)
        for values in (start.weights[None], start.means, start.matrices)
    )
    result = em.compute(X, weights, means, list(covariances))
    return result.means, int(result.nIterations.item())


def bic_sweep(X: Floats, max_components: int) -> dict[tuple[str, int], float]:
    """scikit-learn's BIC for each covariance type and k, from default fits."""
    return {
        (kind, k): GaussianMixture(k, covariance_type=kind, random_state=0).fit(X).bic(X)
        for kind in GAUSSIAN_KINDS
        for k in range(1, max_components + 1)
    }


def mclust_search(X: Floats) -> Timing:
    """The default ``Mclust(x)``, timed inside R. The answer describes its choice."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "x.txt")
        np.savetxt(table, X)
        printed = subprocess.check_output(["Rscript", "-e", _MCLUST, str(table)], text=True)
    seconds, k, model, bic = printed.split()
    return Timing(float(seconds), f"k = {k}, {model}, BIC {bic}")
