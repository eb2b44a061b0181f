"""Between the oracles' models and estimators with scikit-learn's interface."""

import math
from typing import Any

import numpy as np

import mixscout as ms
from bench.arrays import Floats, Labels
from bench.oracles.model import GAUSSIAN_KINDS, Model


def mixture_class(kind: str) -> Any:
    families = {"poisson": ms.PoissonMixture, "exponential": ms.ExponentialMixture}
    return families.get(kind, ms.GaussianMixture)


def start_parameters(start: Model, n_steps: int, reg_covar: float = 0.0) -> dict[str, Any]:
    """What makes a mixture, ours or scikit-learn's, take exactly ``n_steps`` from ``start``."""
    parameters = {
        "n_components": len(start.weights),
        "weights_init": start.weights,
        "means_init": start.means,
        "tol": 0,
        "max_iter": n_steps,
    }
    if start.kind not in GAUSSIAN_KINDS:
        return parameters
    full = np.linalg.inv(start.matrices)
    full = (full + full.transpose(0, 2, 1)) / 2
    diagonals = np.einsum("jrr->jr", full).copy()
    shaped = {"full": full, "tied": full[0], "diag": diagonals, "spherical": diagonals[:, 0]}
    return parameters | {
        "covariance_type": start.kind,
        "precisions_init": shaped[start.kind],
        "reg_covar": reg_covar,
    }


def following(
    start: Model, n_steps: int, algorithm: str = "em", reg_covar: float = 0.0, **options: Any
) -> Any:
    """An unfitted mixscout mixture that makes ``n_steps`` plain steps from ``start``."""
    defaults = {"algorithm": algorithm, "polish": False, "random_state": 0}
    parameters = start_parameters(start, n_steps, reg_covar) | defaults | options
    return mixture_class(start.kind)(**parameters)


def as_model(mixture: Any, kind: str = "full") -> Model:
    """The parameters of a fitted mixture whose ``covariances_`` have the shape of ``kind``."""
    weights, means = mixture.weights_, mixture.means_
    if kind not in GAUSSIAN_KINDS:
        return Model(kind, weights, means)
    k, d = means.shape
    covariances = mixture.covariances_
    if kind in ("diag", "spherical"):
        covariances = covariances.reshape(k, 1, -1) * np.eye(d)
    return Model(kind, weights, means, np.broadcast_to(covariances, (k, d, d)))


def converged_em(start: Floats | Labels, code: str, reg_covar: float | str = 0) -> Any:
    """An unfitted Gaussian mixture that runs EM to its end from labels or responsibilities."""
    k = start.shape[1] if start.ndim == 2 else int(start.max()) + 1
    return ms.GaussianMixture(
        k,
        covariance_type=code,
        algorithm="em",
        init_params=start,
        reg_covar=reg_covar,
        tol=1e-11,
        max_iter=20_000,
    )


def n_parameters(mixture: Any, X: Floats) -> int:
    """The number of free parameters that a fitted mixture's BIC charges for."""
    return round(float(mixture.bic(X) + 2 * len(X) * mixture.score(X)) / math.log(len(X)))
