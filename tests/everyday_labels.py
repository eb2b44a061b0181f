"""Ordinary partly labelled data, in which every class has labels and must be recalled.

Each case stands for a whole kind. It returns X, the true classes and the arguments of `fit`.
"""

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from tests.everyday_mixtures import blobs


def label_some(rng, y, each):
    labels = np.full(len(y), -1)
    for c in np.unique(y):
        labels[rng.choice(np.flatnonzero(y == c), each, replace=False)] = c
    return labels


def labelled_small_counts(rng):
    """The few values that a background count takes are not classes."""
    y = rng.integers(3, size=1800)
    mean = np.where(y[:, None] == np.arange(3), 300, 1)
    return np.log1p(rng.negative_binomial(5, 5 / (5 + mean))), y, {"y": label_some(rng, y, 15)}


def labelled_skewed_classes(rng):
    y = rng.integers(2, size=10_000)
    return rng.gamma(2, size=(len(y), 8)) + 10 * y[:, None], y, {"y": label_some(rng, y, 30)}


def a_fifth_of_the_labels_wrong(rng):
    X, y = blobs(rng, [300] * 3, 4)
    labels = label_some(rng, y, 20)
    wrong = rng.choice(np.flatnonzero(labels >= 0), 12, replace=False)
    labels[wrong] = (labels[wrong] + rng.integers(1, 3, 12)) % 3
    return X, y, {"y": labels}


def balanced_weights_on_the_labels(rng):
    X, y = blobs(rng, [4000, 400, 30], 5)
    labels, weights = np.where(rng.random(len(y)) < 0.3, y, -1), np.ones(len(y))
    weights[labels >= 0] = compute_sample_weight("balanced", labels[labels >= 0])
    return X, y, {"y": labels, "sample_weight": weights}


CASES = [
    labelled_small_counts,
    labelled_skewed_classes,
    a_fifth_of_the_labels_wrong,
    balanced_weights_on_the_labels,
]


def assert_recalls_all(estimator, case, seed):
    X, truth, arguments = case(np.random.default_rng(seed))
    model = estimator(random_state=seed).fit(X, **arguments)
    assert len(model.new_classes_) == 0
    for c in np.unique(truth):
        assert np.mean(model.transduction_[(arguments["y"] < 0) & (truth == c)] == c) >= 0.9
