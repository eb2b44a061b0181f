"""EM for mixtures of Student t distributions, on complete rows or rows with gaps.

A row's weight u in a component is its expected precision. The scales take the parameter-expanded
step, and the degrees of freedom one Newton step in their reciprocal.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from bench.arrays import Floats
from bench.oracles.estimate import constrained
from bench.oracles.model import Model, conditionals, normalise, patterns


@dataclass(frozen=True)
class Student:
    """``normal`` holds the weights and the means, and the scale matrices as its covariances."""

    normal: Model
    df: Floats


def _distances(X: Floats, normal: Model) -> tuple[Floats, Floats]:
    """The squared distance and the log determinant, n x k each, on each row's observed cells."""
    distances, log_determinants = np.zeros((2, len(X), len(normal.means)))
    for rows, seen, _ in patterns(X):
        part = normal.marginal(seen)
        gaps = X[np.ix_(rows, seen)] - part.means[:, None]
        distances[rows] = np.einsum("jia,jia->ij", gaps @ np.linalg.inv(part.matrices), gaps)
        log_determinants[rows] = np.linalg.slogdet(part.matrices)[1]
    return distances, log_determinants


def log_joint(X: Floats, model: Student) -> Floats:
    """log(p_j f_j(x_i)) as n x k."""
    v, p = model.df, (~np.isnan(X)).sum(axis=1, keepdims=True)
    distances, log_determinants = _distances(X, model.normal)
    constant = gammaln((v + p) / 2) - gammaln(v / 2) - p / 2 * np.log(v * np.pi)
    log_density = constant - log_determinants / 2 - (v + p) / 2 * np.log1p(distances / v)
    return log_density + np.log(model.normal.weights)


def _next_df(X: Floats, model: Student, distances: Floats, shares: Floats, shared: bool) -> Floats:
    v, d, p = model.df, X.shape[1], (~np.isnan(X)).sum(axis=1, keepdims=True)
    u = (v + p) / (v + distances)
    first = (digamma((v + p) / 2) - digamma(v / 2) + 1 - u - np.log1p(distances / v)) / 2
    second = (polygamma(1, (v + p) / 2) - polygamma(1, v / 2)) / 4
    second = second + (p / v + (1 - u) ** 2) / (2 * (v + p))
    axis = None if shared else 0
    slope = np.average(-(v**2) * first, axis, shares)
    observed = np.average(-(v**4) * second - 2 * v**3 * first, axis, shares)
    expected = (polygamma(1, v / 2) - polygamma(1, (v + d) / 2)) / 4
    expected = v**4 * (expected - d * (v + d + 4) / (2 * v * (v + d) * (v + d + 2)))
    reciprocal = np.clip(1 / v + slope / np.maximum(observed, expected), 1 / (3 * v), 3 / v)
    return np.clip(1 / reciprocal, 1, 200)


def estimate(X: Floats, shares: Floats, model: Student, df: str = "auto") -> Student:
    """``shares`` is n x k, row weights included. ``df`` is "auto", "shared" or "fixed"."""
    normal, (k, d) = model.normal, model.normal.means.shape
    distances, _ = _distances(X, normal)
    pulls = shares * (model.df + (~np.isnan(X)).sum(axis=1)[:, None]) / (model.df + distances)
    filled, scatters = np.repeat(X[None], k, axis=0), np.zeros((k, d, d))
    for rows, seen, unseen in patterns(X):
        fills, spread = conditionals(X[np.ix_(rows, seen)], normal, seen, unseen)
        filled[:, rows[:, None], unseen] = fills
        scatters[:, unseen[:, None], unseen] += shares[rows].sum(axis=0)[:, None, None] * spread
    sizes, precisions = shares.sum(axis=0), pulls.sum(axis=0)
    means = np.einsum("ij,jia->ja", pulls, filled) / precisions[:, None]
    gaps = filled - means[:, None]
    scatters += (gaps * pulls.T[:, :, None]).transpose(0, 2, 1) @ gaps

    v = model.df if df == "fixed" else _next_df(X, model, distances, shares, df == "shared")
    expansion = (
        np.full(k, v @ precisions / (v @ sizes)) if normal.kind == "tied" else precisions / sizes
    )
    scales = constrained(scatters / expansion[:, None, None], sizes, normal.kind)
    return Student(Model(normal.kind, sizes / sizes.sum(), means, scales), v)


def fit(
    X: Floats,
    start: Student,
    n_steps: int,
    df: str = "auto",
    *,
    sample_weight: Floats | None = None,
) -> Student:
    """Make exactly ``n_steps`` steps of EM."""
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    model = start
    for _ in range(n_steps):
        shares, _ = normalise(log_joint(X, model))
        model = estimate(X, shares * weights[:, None], model, df)
    return model
