"""EM for components that are products of blocks of columns, on complete rows or rows with gaps."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import stats
from scipy.special import digamma, polygamma

from bench.arrays import Floats
from bench.oracles import model as plain
from bench.oracles.estimate import estimate


class Block(Protocol):
    def log_density(self, X: Floats) -> Floats:
        """n x k, for rows of all the columns."""

    def estimate(self, X: Floats, shares: Floats) -> "Block": ...


@dataclass(frozen=True)
class Numbers:
    """Gaussian, Poisson or exponential columns. The model's weights are ignored."""

    columns: list[int]
    model: plain.Model

    def log_density(self, X: Floats) -> Floats:
        return plain.log_joint(X[:, self.columns], self.model) - np.log(self.model.weights)

    def estimate(self, X: Floats, shares: Floats) -> "Numbers":
        return Numbers(
            self.columns, estimate(X[:, self.columns], shares, self.model.kind, 0, self.model)
        )


@dataclass(frozen=True)
class Categorical:
    """One column of codes. A fiftieth of a row is spread over its levels."""

    column: int
    probabilities: Floats

    def _one_hot(self, X: Floats) -> Floats:
        return (X[:, [self.column]] == np.arange(self.probabilities.shape[1])).astype(float)

    def log_density(self, X: Floats) -> Floats:
        return self._one_hot(X) @ np.log(self.probabilities).T

    def estimate(self, X: Floats, shares: Floats) -> "Categorical":
        counts = shares.T @ self._one_hot(X) + 0.02 / self.probabilities.shape[1]
        return Categorical(self.column, counts / counts.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class NegativeBinomial:
    """One column. The log of the shape, 1 / dispersion, takes one Newton step."""

    column: int
    means: Floats
    dispersions: Floats

    def log_density(self, X: Floats) -> Floats:
        x, r = X[:, [self.column]], 1 / self.dispersions
        return np.where(np.isnan(x), 0, stats.nbinom.logpmf(x, r, r / (r + self.means)))

    def estimate(self, X: Floats, shares: Floats) -> "NegativeBinomial":
        x, m, r = X[:, [self.column]], self.means, 1 / self.dispersions
        first = digamma(x + r) - digamma(r) - np.log1p(m / r) + (m - x) / (m + r)
        second = polygamma(1, x + r) - polygamma(1, r) + m / r / (m + r) - (m - x) / (m + r) ** 2
        slope = r * np.nansum(shares * first, axis=0)
        information = -slope - r**2 * np.nansum(shares * second, axis=0)
        shapes = r * np.exp(slope / np.maximum(information, abs(slope) / 2))
        means = np.average(np.where(np.isnan(x), m, x), 0, shares)
        return NegativeBinomial(self.column, means, np.clip(1 / shapes, 1e-6, 100))


@dataclass(frozen=True)
class Latent:
    weights: Floats
    blocks: list[Block]


def log_joint(X: Floats, model: Latent) -> Floats:
    """log(p_j f_j(x_i)) as n x k."""
    return np.log(model.weights) + sum(block.log_density(X) for block in model.blocks)


def fit(
    X: Floats,
    start: Latent,
    n_steps: int,
    *,
    sample_weight: Floats | None = None,
) -> Latent:
    """Make exactly ``n_steps`` steps of EM."""
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    model = start
    for _ in range(n_steps):
        shares = plain.normalise(log_joint(X, model))[0] * weights[:, None]
        blocks = [block.estimate(X, shares) for block in model.blocks]
        model = Latent(shares.sum(axis=0) / shares.sum(), blocks)
    return model
