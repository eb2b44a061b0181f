"""MixtureClustering joins the components of one group, and only those."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

import mixscout as ms
from bench.datasets import NON_NORMAL_SHAPES, mixture_data, non_normal_groups, with_holes
from bench.scores import ari


def fit(X, mixture=None, **options):
    return ms.MixtureClustering(mixture, random_state=0, **options).fit(X)


# The arms of a strongly curved group are as distinct as real groups, so it needs n_clusters.
@pytest.mark.parametrize(
    ("shape", "k", "n_clusters"),
    [(shape, k, "auto") for shape in NON_NORMAL_SHAPES if shape != "curved" for k in (1, 3)]
    + [(shape, 3, 3) for shape in NON_NORMAL_SHAPES],
)
def test_a_group_that_is_not_normal_comes_out_whole(shape, k, n_clusters):
    X, y = non_normal_groups(shape, 1500, k)
    model = fit(X, n_clusters=n_clusters)
    assert model.n_clusters_ == k
    assert ari(y, model.labels_) > 0.98


@pytest.mark.parametrize(("d", "k"), [(1, 3), (2, 15), (6, 5)])
def test_overlapping_normal_groups_stay_apart(d, k):
    assert fit(mixture_data(400 * k, d, k, 4, "tied").X).n_clusters_ == k


@pytest.mark.parametrize("n_clusters", [1, 2, 3, 6])
def test_a_given_number_of_clusters_is_met(n_clusters):
    model = fit(mixture_data(900, 2, 3).X, n_clusters=n_clusters)
    assert model.n_clusters_ == n_clusters
    assert set(model.labels_) == set(range(n_clusters))


def test_a_clusters_probability_is_that_of_its_components():
    X, _ = non_normal_groups("skewed", 600, 2)
    model = fit(X)
    assert model.mixture_.n_components_ > model.n_clusters_
    membership = np.eye(model.n_clusters_)[model.component_clusters_]
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities, model.mixture_.predict_proba(X) @ membership, atol=1e-12)
    assert_array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert_array_equal(model.predict(X), model.labels_)


def test_overdispersed_counts_are_joined():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 2000)
    X = rng.poisson(np.array([[20, 400], [400, 20]])[y] * rng.gamma(20, 1 / 20, (2000, 2)))
    model = fit(X, ms.PoissonMixture())
    assert model.mixture_.n_components_ > 2
    assert ari(y, model.labels_) > 0.98


def test_missing_values_and_weights():
    data = mixture_data(1200, 6, 4)
    model = ms.MixtureClustering(random_state=0).fit(with_holes(data.X), sample_weight=data.y < 3)
    assert model.n_clusters_ == 3
    assert ari(data.y[data.y < 3], model.labels_[data.y < 3]) > 0.97


def test_wine_gives_its_three_cultivars_whatever_the_seed():
    X, y = load_wine(return_X_y=True)
    models = [ms.MixtureClustering(random_state=seed).fit(X) for seed in range(10)]
    assert max(Counter(model.n_clusters_ for model in models).values()) >= 9
    assert np.median([ari(y, model.labels_) for model in models]) > 0.8
