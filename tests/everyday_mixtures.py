"""Ordinary data on which a default mixture has a plain right answer.

Each case stands for a whole kind. It returns X, the true groups and the sample weights.
"""

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight


def blobs(rng, sizes, d, gap=8.0):
    """Unit normal groups, each pair `gap` apart, in d >= len(sizes) columns."""
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = np.linalg.qr(rng.normal(size=(d, d)))[0] * gap / 2**0.5
    return centres[y] + rng.normal(size=(len(y), d)), y


def hundred_on_a_grid(rng):
    y = rng.integers(100, size=30_000)
    return 6.0 * np.c_[y // 10, y % 10] + rng.normal(size=(len(y), 2)), y, None


def two_hundred_in_ten_columns(rng):
    y = rng.integers(200, size=40_000)
    return 9 * rng.normal(size=(200, 10))[y] + rng.normal(size=(len(y), 10)), y, None


def class_in_a_zero_column(rng):
    """A tenth of the rows are near 50 in a column that is otherwise 0."""
    y = rng.choice(3, 20_000, p=[0.45, 0.45, 0.1])
    X = rng.normal(size=(len(y), 4))
    X[:, 0] += 8 * (y == 1)
    X[:, 3] = np.where(y == 2, 50 + X[:, 3], 0)
    return X, y, None


def survey_weights(rng):
    """Weights that average 2,000 do not turn 600 rows into a million."""
    return *blobs(rng, [200] * 3, 3), 1500 * rng.lognormal(0, 0.8, 600)


def each_row_ten_times(rng):
    X, y = blobs(rng, [60] * 3, 3)
    return np.repeat(X, 10, 0), np.repeat(y, 10), None


def class_balanced_weights(rng):
    X, y = blobs(rng, [18_000, 2000, 100], 4)
    return X, y, compute_sample_weight("balanced", y)


def no_data_pixels(rng):
    """The fill value of a float32 raster is a group, and does not blur the other three."""
    X, y = blobs(rng, [1000] * 3, 4)
    filled = np.r_[X, np.full((600, 4), np.finfo("f4").min)].astype("f4")
    return filled, np.r_[y, [3] * 600], None


def six_rows(rng):
    return *blobs(rng, [3, 3], 2, gap=100), None


def rounded_times(rng):
    """Two exponential laws, rounded to a tenth of the shorter mean."""
    y = rng.integers(2, size=100_000)
    return rng.exponential(np.where(y, 3000, 1)[:, None]).round(1), y, None
