"""Textbook EM for mixtures of factor analysers (Rubin and Thayer, 1982; McLachlan and Peel, 2000).

It holds every d x d matrix, and treats the factors as missing data. The library does neither, so
the two share their optima but not their paths.
"""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats
from bench.oracles.estimate import estimate
from bench.oracles.model import Model, predict_proba


@dataclass(frozen=True)
class Factors:
    weights: Floats
    means: Floats
    loadings: Floats  # k x d x r
    noise: Floats  # k x d

    @property
    def normal(self) -> Model:
        low_rank = self.loadings @ self.loadings.transpose(0, 2, 1)
        diagonal = self.noise[:, :, None] * np.eye(self.noise.shape[1])
        return Model("full", self.weights, self.means, low_rank + diagonal)


def step(X: Floats, model: Factors, shared: bool = False) -> Factors:
    """One E and M step. With ``shared`` all components have one covariance."""
    normal = model.normal
    free = estimate(X, predict_proba(X, normal), "full", current=normal)
    scatters = free.matrices
    if shared:
        scatters = np.broadcast_to(np.tensordot(free.weights, scatters, 1), scatters.shape)
    slopes = np.linalg.solve(normal.matrices, model.loadings)
    cross = scatters @ slopes
    unexplained = np.eye(slopes.shape[2]) - slopes.transpose(0, 2, 1) @ model.loadings
    loadings = cross @ np.linalg.inv(unexplained + slopes.transpose(0, 2, 1) @ cross)
    noise = np.diagonal(scatters, axis1=1, axis2=2) - (loadings * cross).sum(axis=2)
    return Factors(free.weights, free.means, loadings, noise)


def fit(X: Floats, start: Factors, n_steps: int, shared: bool = False) -> Factors:
    model = start
    for _ in range(n_steps):
        model = step(X, model, shared)
    return model
