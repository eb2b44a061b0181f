"""The default search finds k and good optima, whatever the columns' units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import mixture as sklearn_mixture
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import homogeneity_score

import mixscout as ms
from bench.datasets import COLUMN_CHANGES, example_6_7, mixture_data, with_holes
from bench.oracles.model import GAUSSIAN_KINDS, predict, score_samples
from bench.scores import ari, error_rate, same_partition

TABLES = {
    "iris": load_iris().data,
    "wine": load_wine().data,
    "blobs": mixture_data(800, 3, 4, 4.5).X,
}


def fit(X, **options):
    return ms.GaussianMixture(random_state=0, **options).fit(X)


def test_k_is_right_in_95_percent_of_runs():
    shapes = [
        (400, 1, 1),
        (400, 12, 1),
        (400, 2, 10),
        (400, 12, 4),
        (1000, 1, 6),
        (1000, 3, 25),
        (1500, 8, 15),
        (3000, 5, 2),
        (5000, 12, 20),
        (20_000, 2, 12),
    ]
    wrong = [
        (shape, kind, found)
        for seed, shape in enumerate(shapes)
        for kind in GAUSSIAN_KINDS
        if (found := fit(mixture_data(*shape, 4.5, kind, seed).X).n_components_) != shape[2]
    ]
    assert len(wrong) <= 2, wrong


def test_k_has_no_hidden_ceiling():
    assert fit(mixture_data(6000, 2, 70, 8, "tied").X).n_components_ == 70


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "em"},
        {"algorithm": "cem"},
        {"criterion": "icl"},
        {"polish": False},
        {"equal_weights": True},
        {"n_init": 3},
        {"max_components": 5},
    ],
    ids=str,
)
def test_each_option_still_finds_the_groups(options):
    data = mixture_data(1500, 3, 5, 7)
    assert error_rate(data.y, fit(data.X, **options).labels_) < 0.005


def test_bounds_on_k_and_on_size_hold():
    X = mixture_data(1000, 2, 5, shares=[30, 30, 30, 7, 3]).X
    assert fit(X, max_components=3).n_components_ == 3
    assert 1000 * fit(X, min_component_size=50).weights_.min() >= 50


def test_the_least_size_counts_rows_when_weights_sum_to_one():
    X = mixture_data(60_000, 5, 6, 10).X
    model = ms.GaussianMixture(min_component_size=5000, random_state=0)
    assert model.fit(X, sample_weight=np.full(len(X), 1 / len(X))).n_components_ == 6


def test_the_size_rule_alone_prunes_the_books_uniform_start():
    data = mixture_data(400, 2, 2, 8)
    model = fit(data.X, max_components=8, criterion=None, init_params="uniform")
    assert model.n_components_ < 8
    assert homogeneity_score(data.y, model.labels_) > 0.95


@pytest.mark.parametrize(("d", "sort"), [(2, False), (10, False), (5, True)])
def test_a_class_of_200_rows_among_400_000_is_found(d, sort):
    data = mixture_data(400_000, d, 4, seed=d, shares=[200_000, 200, 150_000, 49_800])
    order = np.argsort(data.y) if sort else slice(None)
    model = fit(data.X[order])
    assert model.n_components_ == 4
    assert error_rate(data.y[order], model.labels_) < 10 / 400_000


def test_a_stand_in_for_example_6_7():
    sets = [example_6_7(seed) for seed in range(100)]
    models = [fit(data.X) for data in sets]
    assert sum(model.n_components_ == 3 for model in models) >= 90
    assert (
        np.median(
            [error_rate(data.y, model.labels_) for data, model in zip(sets, models, strict=True)]
        )
        < 0.0675
    )


@pytest.mark.parametrize("algorithm", ["sem", "em", "cem"])
def test_k_and_groups_survive_missing_values(algorithm):
    data = mixture_data(2000, 10, 4, 8)
    X = with_holes(data.X)
    model = fit(X, algorithm=algorithm)
    assert model.n_components_ == 4
    assert ari(predict(X, data.truth), model.labels_) > 0.98


def test_weights_count_in_the_search_as_repeated_rows():
    X = mixture_data(600, 2, 3, 6).X
    counts = np.random.default_rng(0).integers(0, 3, 600)
    weighted = ms.GaussianMixture(random_state=0).fit(X, sample_weight=counts)
    assert_allclose(weighted.means_, fit(np.repeat(X, counts, axis=0)).means_, atol=0.01)


def test_a_fit_of_large_data_is_as_likely_as_the_truth():
    data = mixture_data(200_000, 6, 6, 3.5)
    model = fit(data.X)
    assert model.n_components_ == 6
    assert model.score(data.X) >= score_samples(data.X, data.truth).mean()


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("kind", GAUSSIAN_KINDS)
def test_a_given_k_is_as_likely_as_ten_starts_of_scikit_learn(name, kind):
    X, options = TABLES[name], {"n_components": 3, "covariance_type": kind, "reg_covar": 1e-6}
    theirs = sklearn_mixture.GaussianMixture(n_init=10, random_state=0, **options).fit(X)
    assert fit(X, **options).score(X) >= theirs.score(X) - 1e-5


def test_components_come_in_an_order_that_ignores_the_seed():
    X = mixture_data(900, 3, 4, shares=[1, 2, 3, 4]).X
    means = [ms.GaussianMixture(random_state=seed).fit(X).means_ for seed in range(4)]
    assert_allclose(means[1:], [means[0]] * 3, atol=1e-3)


@pytest.mark.parametrize("estimator", [ms.GaussianMixture, ms.MixtureClustering])
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("change", COLUMN_CHANGES)
def test_the_partition_ignores_how_the_columns_are_given(estimator, name, change):
    X = TABLES[name]
    plain, changed = (
        estimator(random_state=0).fit_predict(rows) for rows in (X, COLUMN_CHANGES[change](X))
    )
    assert same_partition(plain, changed)


@pytest.mark.parametrize("n_rows", [3_000, 60_000])
def test_classes_of_slightly_different_shapes_get_one_component_each(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=n_rows)
    shapes = np.eye(3) + 0.1 * rng.normal(size=(4, 3, 3))
    X = 16 * np.eye(4, 3)[y] + np.einsum("nab,nb->na", shapes[y], rng.normal(size=(n_rows, 3)))
    assert ms.GaussianMixture(random_state=0).fit(X).n_components_ == 4
