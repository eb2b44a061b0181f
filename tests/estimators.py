"""Every estimator with data that suits it, for the tests of what they all promise."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

import mixscout as ms

ESTIMATORS = [
    kind
    for kind in (vars(ms).get(name) for name in ms.__all__)
    if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]
MIXTURES = [
    ms.GaussianMixture,
    ms.StudentMixture,
    ms.PoissonMixture,
    ms.ExponentialMixture,
    ms.LatentClassMixture,
]
CLASSIFIERS = [kind for kind in ESTIMATORS if is_classifier(kind())]
NAMES = ["width", "height", "depth"]
ROW_METHODS = ["predict", "predict_proba", "score_samples", "transform", "tail_probability"]


def groups(kind, n_rows=300, seed=0):
    """Return three clear groups of whole numbers, exact in every dtype, and each row's group."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % 3
    if kind is ms.ExponentialMixture:
        scales = np.array([[5, 5, 1e5], [1e5, 5, 5], [5, 1e5, 5]])
        return np.ceil(rng.exponential(scales[truth])), truth
    means = np.array([[100, 100, 250], [250, 100, 100], [100, 250, 100]])
    if kind is ms.PoissonMixture:
        return rng.poisson(means[truth]).astype(float), truth
    return np.rint(rng.normal(means[truth], 10)), truth


def mixed_frame():
    """Return three clear groups, with a column of text that has gaps."""
    X, truth = groups(ms.GaussianMixture)
    colours = np.array(["red", "$green", "blue", None])
    codes = np.where(np.arange(len(X)) % 5 == 0, np.arange(len(X)) % 4, truth)
    return pd.DataFrame(X, columns=NAMES).assign(colour=colours[codes])


def few_labels(truth):
    """Label ten rows of each of the first two groups."""
    return np.where((np.arange(len(truth)) < 30) & (truth < 2), truth, -1)


def make(kind, **parameters):
    size = {"n_clusters": 3} if kind.__name__ == "AdaptiveKMeans" else {}
    return kind(**{"random_state": 0, **size, **parameters})


def fit(model, X, **arguments):
    """Fit to rows whose groups go 0, 1, 2, 0, ..., as those of `groups` do."""
    if not is_classifier(model):
        return model.fit(X, **arguments)
    n_rows = X.shape[0] if getattr(X, "ndim", 0) > 0 else len(X)
    return model.fit(X, few_labels(np.arange(n_rows) % 3), **arguments)


def fitted(kind, **parameters):
    X, _ = groups(kind)
    return fit(make(kind, **parameters), X), X


def training_labels(model):
    return model.transduction_ if is_classifier(model) else model.labels_


def outputs(model, X):
    return {name: getattr(model, name)(X) for name in ROW_METHODS if hasattr(model, name)}


def attributes(model):
    """Return the public fitted attributes, with those of a nested estimator spelt out."""
    return {
        name: attributes(value) if isinstance(value, BaseEstimator) else value
        for name, value in vars(model).items()
        if name.endswith("_")
    }


def assert_same_model(actual, expected, X):
    """Assert that the attributes and the results are equal to the bit."""
    np.testing.assert_equal(attributes(actual), attributes(expected))
    np.testing.assert_equal(outputs(actual, X), outputs(expected, X))
