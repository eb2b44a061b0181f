"""MixtureClustering joins the components of one group, and only those."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

import mixscout as ms
from bench.datasets import (
    COLUMN_CHANGES,
    NON_NORMAL_SHAPES,
    mixture_data,
    non_normal_groups,
    packed_centres,
    with_holes,
)
from bench.scores import ari, same_partition
from tests import everyday_clusters, everyday_mixtures


def fit(X, mixture=None, **options):
    return ms.MixtureClustering(mixture, random_state=0, **options).fit(X)


def assert_finds(y, model):
    assert model.n_clusters_ == len(set(y))
    assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("case", everyday_clusters.CASES, ids=lambda case: case.__name__)
def test_everyday_groups(case, seed):
    X, y = case(np.random.default_rng(seed))
    assert_finds(y, ms.MixtureClustering(random_state=seed).fit(X))


@pytest.mark.parametrize(
    "case",
    [
        everyday_mixtures.hundred_on_a_grid,
        everyday_mixtures.two_hundred_in_ten_columns,
        everyday_mixtures.class_in_a_zero_column,
        everyday_mixtures.survey_weights,
        everyday_mixtures.each_row_ten_times,
        everyday_mixtures.class_balanced_weights,
        everyday_mixtures.no_data_pixels,
        everyday_mixtures.six_rows,
    ],
)
def test_everyday_normal_groups(case):
    X, y, weights = case(np.random.default_rng(0))
    assert_finds(y, ms.MixtureClustering(random_state=0).fit(X, sample_weight=weights))


@pytest.mark.parametrize("seed", range(1, 10))
def test_two_groups_of_three_rows(seed):
    X, y, _ = everyday_mixtures.six_rows(np.random.default_rng(seed))
    assert_finds(y, ms.MixtureClustering(random_state=seed).fit(X))


def test_one_overdispersed_group_is_one_cluster():
    model = fit(np.random.default_rng(0).negative_binomial(5, 0.2, (2000, 5)), ms.PoissonMixture())
    assert model.mixture_.n_components_ > model.n_clusters_ == 1


@pytest.mark.parametrize("n", [1000, 200_000])
@pytest.mark.parametrize("d", [2, 7, 20])
@pytest.mark.parametrize("law", ["exponential", "uniform", "student"])
def test_more_rows_or_columns_make_no_more_clusters(law, d, n):
    rng = np.random.default_rng(0)
    X = {
        "exponential": lambda: rng.exponential(size=(n, d)),
        "uniform": lambda: rng.uniform(-2, 2, (n, d)),
        "student": lambda: rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(4, (n, 1)) / 4),
    }[law]()
    assert fit(X).n_clusters_ == 1
    y = np.arange(n) % 3
    assert_finds(y, fit(X + packed_centres(3, d, 30, rng)[y]))


@pytest.mark.parametrize("d", [2, 3, 5])
def test_a_dense_knot_in_a_wide_field_is_a_cluster(d):
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(6000, d)), rng.normal(1 / d**0.5, 0.04, (300, d))])
    model = fit(X)
    assert model.n_clusters_ == 2
    assert np.mean(model.labels_[6000:] == 1) > 0.9
    assert np.mean(model.labels_[:6000] == 1) < 0.02


def test_far_groups_that_a_sample_would_miss_are_clusters():
    rng = np.random.default_rng(0)
    X, y = everyday_mixtures.blobs(rng, [300_000, 300_000, 9, 30], 8, gap=40)
    model = fit(X)
    assert same_partition(y, model.labels_)
    assert model.mixture_.weights_[model.component_clusters_ >= 2].sum() < 1e-3


@pytest.mark.parametrize("d", [6, 25])
def test_a_few_rows_a_dozen_deviations_out_are_a_cluster(d):
    rng = np.random.default_rng(0)
    far = rng.normal(2 - 12 * np.eye(d)[0], size=(7, d))
    model = fit(np.r_[rng.gamma(4, 0.5, (60_000, d)), far])
    assert_array_equal(model.labels_, np.repeat([0, 1], [60_000, 7]))


def test_the_ends_of_a_skewed_groups_arms_are_no_clusters():
    X = np.random.default_rng(5).lognormal(0, 0.6, (300_000, 20))
    assert fit(X).n_clusters_ == 1


@pytest.mark.parametrize(("k", "d"), [(30, 10), (20, 20)])
def test_close_groups_of_one_shape_stay_apart_in_many_columns(k, d):
    data = mixture_data(250 * k, d, k, 3.5, "tied")
    assert fit(data.X).n_clusters_ >= k - 2


def test_rings_with_gaps_in_a_third_column_stay_whole():
    X, y = everyday_clusters.rings(np.random.default_rng(0))
    extra = with_holes(np.random.default_rng(1).normal(size=(len(X), 1)), 0.3)
    assert_finds(y, fit(np.c_[X, extra]))


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize("shape", NON_NORMAL_SHAPES)
@pytest.mark.parametrize("k", [1, 3])
def test_a_group_that_is_not_normal_comes_out_whole(shape, k, is_given):
    X, y = non_normal_groups(shape, 1500, k)
    model = fit(X, n_clusters=k if is_given else "auto")
    assert model.n_clusters_ == k
    assert ari(y, model.labels_) > 0.98


@pytest.mark.parametrize(("d", "k"), [(1, 3), (2, 15), (6, 5)])
def test_overlapping_normal_groups_stay_apart(d, k):
    assert fit(mixture_data(400 * k, d, k, 4, "tied").X).n_clusters_ == k


@pytest.mark.parametrize("mixture", [None, ms.GaussianMixture(covariance_type="tied")])
@pytest.mark.parametrize("n_clusters", [1, 2, 3, 6, 40])
def test_a_given_number_of_clusters_is_met(n_clusters, mixture):
    model = fit(mixture_data(900, 2, 3).X, mixture, n_clusters=n_clusters)
    assert {step["stage"] for step in model.mixture_.history_} <= {"search", "em"}
    assert model.n_clusters_ == n_clusters
    assert set(model.labels_) == set(range(n_clusters))


def test_a_given_number_is_met_where_the_rows_hold_one_group():
    counts = np.random.default_rng(0).poisson(0.8, (3000, 3))
    assert set(fit(counts, ms.PoissonMixture(), n_clusters=5).labels_) == set(range(5))


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_in_many_columns_stay_with_their_own_groups(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(4000) % 3
    X = rng.normal(size=(len(y), 20)) / np.sqrt(rng.chisquare(3, (len(y), 1)) / 3)
    assert_finds(y, fit(X + packed_centres(3, 20, 20, rng)[y]))


@pytest.mark.parametrize("change", COLUMN_CHANGES)
@pytest.mark.parametrize("seed", range(3))
def test_rounded_skewed_rows_give_one_tree_however_the_columns_are_given(change, seed):
    X = (np.random.default_rng(seed).gamma(2, size=(1500, 5)) ** 2).round(1)
    X = np.maximum(X, 0.5)
    plain, changed = fit(X), fit(COLUMN_CHANGES[change](X))
    assert same_partition(plain.cut(5).labels_, changed.cut(5).labels_)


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


@pytest.mark.parametrize("d", [2, 10])
@pytest.mark.parametrize("seed", range(3))
def test_five_rows_ten_deviations_away_are_a_cluster(d, seed):
    rng = np.random.default_rng(seed)
    X, far = rng.gamma(4, 0.5, (600, d)), rng.normal(2, 1, (5, d))
    X[:300, 0] += 10
    far[:, 1] -= 10
    assert_finds(np.arange(605) // 300, fit(np.r_[X, far]))
