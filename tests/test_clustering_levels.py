"""MixtureClustering on categories and yes/no columns, whose groups have no valley between them."""

import numpy as np
import pandas as pd
import pytest

import mixscout as ms
from bench.scores import ari
from tests.everyday_mixtures import blobs


def fit(X):
    return ms.MixtureClustering(random_state=0).fit(X)


def answers(rng, patterns, n, error):
    y = rng.integers(len(patterns), size=n)
    return np.array(patterns, bool)[y] ^ (rng.random((n, len(patterns[0]))) < error), y


FORMS = {
    "categories": lambda X: pd.DataFrame(X).astype("category"),
    "integers": lambda X: X.astype(np.uint8),
    "other values": lambda X: 7.5 - 3 * X,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_latent_classes_are_clusters(form, seed):
    patterns = np.repeat(np.eye(3), 3, axis=1)
    X, y = answers(np.random.default_rng(seed), patterns, 900, 0.15)
    nearest = (X[:, None] != patterns).sum(axis=2).argmin(axis=1)
    model = fit(FORMS[form](X))
    assert model.n_clusters_ == 3
    assert ari(y, model.labels_) > ari(y, nearest) - 0.03


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("share", [0.5, 0.2])
def test_independent_answers_are_one_cluster(form, share):
    assert fit(FORMS[form](np.random.default_rng(0).random((3000, 6)) < share)).n_clusters_ == 1


@pytest.mark.parametrize("n_levels", [3, 5])
def test_the_dummies_of_one_category_make_no_clusters(n_levels):
    rng = np.random.default_rng(0)
    X, y = blobs(rng, [600] * 3, 3)
    model = fit(np.c_[X, np.eye(n_levels)[rng.integers(n_levels, size=len(y))]])
    assert model.n_clusters_ == 3
    assert ari(y, model.labels_) > 0.99


def test_many_categories_buy_no_components():
    rng = np.random.default_rng(0)
    X, y = blobs(rng, [400] * 3, 3)
    levels = {f"c{i}": pd.Categorical(rng.integers(4, size=len(y))) for i in range(8)}
    model = fit(pd.DataFrame(X).add_prefix("x").assign(**levels))
    assert (model.mixture_.n_components_, model.n_clusters_) == (3, 3)
