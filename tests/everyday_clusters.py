"""Ordinary data on which a default clustering has a plain right answer.

Each case stands for a whole kind. It returns X and the true groups.
"""

import numpy as np
from sklearn.datasets import make_circles, make_moons

from tests.everyday_mixtures import blobs


def one_group_is_wider(rng):
    y = rng.integers(3, size=600)
    X = rng.normal(size=(600, 4))
    X[:, 0] += 8 * (y == 1)
    X[y == 2, 3] = 30 * (X[y == 2, 3] + 10)
    return X, y


def straight_bars(rng):
    y, x = np.arange(600) % 2, rng.uniform(0, 10, 600)
    return np.c_[x, np.where(y, 45 - x, 2 * x) + rng.normal(size=600)], y


def moons(rng):
    return make_moons(1000, noise=0.05, random_state=rng.integers(1000))


def rings(rng):
    return make_circles(1500, noise=0.04, factor=0.5, random_state=rng.integers(1000))


def one_skewed_group(rng):
    return rng.exponential(size=(30_000, 8)), np.zeros(30_000, int)


def lognormal_sizes(rng):
    """7 deviations apart in logs."""
    y = rng.integers(3, size=1500)
    return np.exp(3 + 2.8 * y + 0.4 * rng.normal(size=1500))[:, None], y


def logs_of_small_counts(rng):
    """The few values that a background count takes are not groups."""
    y = rng.integers(3, size=1800)
    mean = np.where(y[:, None] == np.arange(3), 300, 1)
    return np.log1p(rng.negative_binomial(5, 5 / (5 + mean))), y


def noise_clipped_at_zero(rng):
    X, y = blobs(rng, [2000] * 3, 4)
    return np.c_[X, np.maximum(0, rng.normal(size=len(y)))], y


def a_column_and_its_square(rng):
    X, y = blobs(rng, [2000] * 3, 4)
    return np.c_[X, X[:, 0] ** 2], y


def seven_far_rows(rng):
    return blobs(rng, [200, 200, 7], 3, gap=30)


CASES = [
    one_group_is_wider,
    straight_bars,
    moons,
    rings,
    one_skewed_group,
    lognormal_sizes,
    logs_of_small_counts,
    noise_clipped_at_zero,
    a_column_and_its_square,
    seven_far_rows,
]
