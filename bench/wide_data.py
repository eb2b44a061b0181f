"""Made-up groups in many columns. Each function returns the rows and their groups."""

import numpy as np

from bench.arrays import Floats, Labels

Groups = tuple[Floats, Labels]


def _unit_rows(X: Floats) -> Floats:
    X = X.astype(np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X


def round_embeddings(rng: np.random.Generator, n: int, d: int, k: int) -> Groups:
    """Round groups of one size, as float32 rows of unit length."""
    y = np.arange(n) % k
    return _unit_rows(rng.normal(size=d) + rng.normal(size=(k, d))[y] + rng.normal(size=(n, d))), y


def uneven_embeddings(rng: np.random.Generator, n: int, d: int, k: int) -> Groups:
    """As those of text: the variance of axis i is 1 / i, and the axes are not the columns.

    The groups differ in size and width, and each has four directions of its own.
    """
    y = rng.choice(k, size=n, p=rng.dirichlet(np.full(k, 5.0)))
    Z = rng.normal(size=(n, d)) * rng.uniform(0.8, 1.2, k)[y, None] + rng.normal(size=d)
    for j in range(k):
        factors = rng.normal(size=(np.sum(y == j), 4)) @ rng.normal(size=(4, d))
        Z[y == j] += 1.2 * rng.normal(size=d) + 0.3 * factors
    axes = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return _unit_rows(Z / np.sqrt(np.arange(1, d + 1)) @ axes), y


def own_factors(rng: np.random.Generator, n: int, d: int, k: int, rank: int = 5) -> Groups:
    """Groups about 10 deviations apart, each with directions of deviation 3 of its own."""
    y, X = rng.integers(k, size=n), rng.normal(size=(n, d))
    for j in range(k):
        factors = rng.normal(size=(np.sum(y == j), rank)) @ rng.normal(size=(rank, d))
        X[y == j] += (7 * rng.normal(size=d) + 3 * factors) / d**0.5
    return X, y
