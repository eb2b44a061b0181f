"""The M-step: maximum likelihood from the rows' shares in each component."""

import numpy as np

from bench.arrays import Floats
from bench.oracles.model import GAUSSIAN_KINDS, Model, conditionals, patterns


def scatter(X: Floats, weights: Floats, mean: Floats) -> Floats:
    """The weighted sum of squares and products about ``mean``."""
    if not weights.all():  # After a hard assignment most rows belong elsewhere.
        rows = np.flatnonzero(weights)
        X, weights = X[rows], weights[rows]
    gaps = X - mean.astype(X.dtype)
    return (gaps.T * weights) @ gaps


def _scatters(X: Floats, shares: Floats, means: Floats, kind: str) -> Floats:
    if kind in ("full", "tied"):
        return np.stack([scatter(X, r, mean) for r, mean in zip(shares.T, means, strict=True)])
    squares = shares.T @ X**2 - shares.sum(axis=0)[:, None] * means**2
    return squares[:, :, None] * np.eye(X.shape[1])


def _expected_moments(X: Floats, shares: Floats, model: Model) -> tuple[Floats, Floats]:
    """Means and scatters, with the missing values distributed as ``model`` has them."""
    k, d = model.means.shape
    sums, products = np.zeros((k, d)), np.zeros((k, d, d))
    for rows, seen, unseen in patterns(X):
        r = shares[rows].T
        filled = np.repeat(X[None, rows], k, axis=0)
        filled[:, :, unseen], spread = conditionals(X[np.ix_(rows, seen)], model, seen, unseen)
        gaps = filled - model.means[:, None]
        weighted = gaps * r[:, :, None]
        sums += weighted.sum(axis=1)
        products += weighted.transpose(0, 2, 1) @ gaps
        products[:, unseen[:, None], unseen] += r.sum(axis=1)[:, None, None] * spread
    shifts = sums / shares.sum(axis=0)[:, None]
    return model.means + shifts, products - sums[:, :, None] * shifts[:, None, :]


def constrained(scatters: Floats, sizes: Floats, kind: str) -> Floats:
    identity = np.eye(scatters.shape[1])
    if kind == "tied":
        return np.broadcast_to(scatters.sum(axis=0) / sizes.sum(), scatters.shape)
    own = scatters / sizes[:, None, None]
    if kind == "spherical":
        return np.einsum("jrr->j", own)[:, None, None] / len(identity) * identity
    return own * identity if kind == "diag" else own


def estimate(
    X: Floats, shares: Floats, kind: str, reg_covar: float = 0.0, current: Model | None = None
) -> Model:
    """``shares`` is n x k, row weights included. Missing values need the ``current`` model."""
    sizes = shares.sum(axis=0, dtype=np.float64)
    scatters = None
    if current is not None and np.isnan(X).any():
        means, scatters = _expected_moments(X, shares, current)
    else:
        means = shares.T @ X / sizes[:, None]
    if kind not in GAUSSIAN_KINDS:
        return Model(kind, sizes / sizes.sum(), means)
    if scatters is None:
        scatters = _scatters(X, shares, means, kind)
    covariances = constrained(scatters, sizes, kind) + reg_covar * np.eye(X.shape[1])
    return Model(kind, sizes / sizes.sum(), means, covariances)
