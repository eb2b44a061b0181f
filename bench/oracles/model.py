"""A mixture's parameters, its densities and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln

from bench.arrays import Floats, Labels, Mask

GAUSSIAN_KINDS = ("full", "tied", "diag", "spherical")
KINDS = (*GAUSSIAN_KINDS, "poisson", "exponential")
LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True)
class Model:
    """``covariances`` is k x d x d for every Gaussian kind, and None for the other families."""

    kind: str
    weights: Floats
    means: Floats
    covariances: Floats | None = None

    @property
    def matrices(self) -> Floats:
        assert self.covariances is not None
        return self.covariances

    def components(self, keep: Mask) -> "Model":
        """The mixture of some of the components."""
        covariances = None if self.covariances is None else self.covariances[keep]
        weights = self.weights[keep] / self.weights[keep].sum()
        return Model(self.kind, weights, self.means[keep], covariances)

    def marginal(self, columns: Labels) -> "Model":
        """The distribution of some of the columns."""
        covariances = None if self.covariances is None else _block(self, columns, columns)
        return replace(self, means=self.means[:, columns], covariances=covariances)


def _block(model: Model, rows: Labels, columns: Labels) -> Floats:
    return model.matrices[:, rows[:, None], columns]


def patterns(X: Floats) -> Iterator[tuple[Labels, Labels, Labels]]:
    """The rows, observed columns and missing columns of each pattern of NaN."""
    missing = np.isnan(X)
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    _, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
    for rows in np.split(np.argsort(pattern, kind="stable"), np.cumsum(np.bincount(pattern))[:-1]):
        yield rows, np.flatnonzero(~missing[rows[0]]), np.flatnonzero(missing[rows[0]])


def _correlated_log_density(X: Floats, model: Model) -> Floats:
    d = X.shape[1]
    log_density = np.empty((len(X), len(model.means)), X.dtype)
    for j, (mean, factor) in enumerate(
        zip(model.means, np.linalg.cholesky(model.matrices), strict=True)
    ):
        whitener = solve_triangular(factor, np.eye(d), lower=True, check_finite=False).T
        z = (X - mean.astype(X.dtype)) @ whitener.astype(X.dtype)
        constant = np.log(np.diag(factor)).sum() + 0.5 * d * LOG_2PI
        log_density[:, j] = -0.5 * np.einsum("ij,ij->i", z, z) - constant
    return log_density


def _diagonal_log_density(X: Floats, model: Model) -> Floats:
    variances = np.diagonal(model.matrices, axis1=1, axis2=2)
    means, precisions = model.means, 1 / variances
    constants = (means**2 * precisions + np.log(variances) + LOG_2PI).sum(axis=1)
    return X @ (means * precisions).T - 0.5 * (X**2 @ precisions.T + constants)


def _complete_log_density(X: Floats, model: Model) -> Floats:
    if model.kind == "poisson":
        log_rates = np.log(np.maximum(model.means, 1e-300))
        return X @ log_rates.T - model.means.sum(axis=1) - gammaln(X + 1).sum(axis=1)[:, None]
    if model.kind == "exponential":
        return -X @ (1 / model.means).T - np.log(model.means).sum(axis=1)
    if model.kind in ("diag", "spherical"):
        return _diagonal_log_density(X, model)
    return _correlated_log_density(X, model)


def log_joint(X: Floats, model: Model) -> Floats:
    """log(p_j f_j(x_i)) as n x k, with missing values integrated out."""
    if not np.isnan(X).any():
        return _complete_log_density(X, model) + np.log(model.weights).astype(X.dtype)
    log_density = np.zeros((len(X), len(model.means)))
    for rows, seen, _ in patterns(X):
        if len(seen):
            log_density[rows] = _complete_log_density(X[np.ix_(rows, seen)], model.marginal(seen))
    return log_density + np.log(model.weights)


def normalise(joint: Floats) -> tuple[Floats, Floats]:
    """Each row's responsibilities and log density, from its log joint densities."""
    top = joint.max(axis=1, keepdims=True)
    shares = np.exp(joint - top)
    total = shares.sum(axis=1, keepdims=True)
    shares /= total
    return shares, (top + np.log(total)).ravel()


def predict(X: Floats, model: Model) -> Labels:
    return log_joint(X, model).argmax(axis=1)


def predict_proba(X: Floats, model: Model) -> Floats:
    return normalise(log_joint(X, model))[0]


def score_samples(X: Floats, model: Model) -> Floats:
    return normalise(log_joint(X, model))[1]


def conditionals(
    values: Floats, model: Model, seen: Labels, unseen: Labels
) -> tuple[Floats, Floats]:
    """Each component's means (k x n x u) and covariance (k x u x u) of the unseen columns."""
    centres = model.means[:, None, unseen]
    if model.covariances is None:
        k, u = len(centres), len(unseen)
        return np.broadcast_to(centres, (k, len(values), u)), np.zeros((k, u, u))
    cross = _block(model, seen, unseen)
    slopes = np.linalg.solve(_block(model, seen, seen), cross)
    means = centres + (values - model.means[:, None, seen]) @ slopes
    return means, _block(model, unseen, unseen) - cross.transpose(0, 2, 1) @ slopes


def impute(X: Floats, model: Model) -> Floats:
    """X, with each NaN replaced by its conditional mean."""
    filled, shares = X.copy(), predict_proba(X, model)
    for rows, seen, unseen in patterns(X):
        means, _ = conditionals(X[np.ix_(rows, seen)], model, seen, unseen)
        filled[np.ix_(rows, unseen)] = np.einsum("ij,jiu->iu", shares[rows], means)
    return filled


def draw_rows(model: Model, labels: Labels, rng: np.random.Generator) -> Floats:
    """One row from each of the components that ``labels`` names."""
    X = model.means[labels]
    if model.kind == "poisson":
        return rng.poisson(X).astype(np.float64)
    if model.kind == "exponential":
        return rng.exponential(X)
    for j, factor in enumerate(np.linalg.cholesky(model.matrices)):
        rows = np.flatnonzero(labels == j)
        X[rows] += rng.standard_normal((len(rows), X.shape[1])) @ factor.T
    return X


def sample(model: Model, n: int, rng: np.random.Generator) -> Floats:
    return draw_rows(model, rng.choice(len(model.weights), n, p=model.weights), rng)
