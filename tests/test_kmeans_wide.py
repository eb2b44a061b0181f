"""AdaptiveKMeans learns as much of its metric as the rows support, and no more."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

import mixscout as ms
from bench.datasets import mixture_data, parallel_groups
from bench.oracles import kmeans as oracle
from bench.scores import ari, same_partition
from tests.test_kmeans import fit, variants

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def embeddings(n, d, k, seed=0, n_factors=0):
    """Unit vectors in k clear groups, which may share strong directions."""
    rng, y = np.random.default_rng(seed), np.arange(n) % k
    X = rng.normal(size=d) + rng.normal(size=(k, d))[y] + rng.normal(size=(n, d))
    X = (X + 0.4 * rng.normal(size=(n, n_factors)) @ rng.normal(size=(n_factors, d))).astype("f4")
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def is_diagonal(metric):
    return np.count_nonzero(metric) == metric.size // metric.shape[-1]


@pytest.mark.parametrize("seed", range(10))
def test_few_embeddings(seed):
    X, y = embeddings(200, 96, 4, seed)
    model = fit(X, 4, random_state=seed)
    assert same_partition(model.labels_, y)
    assert is_diagonal(model.metric_)
    assert "diagonal only" in model.summary()


@pytest.mark.parametrize(
    ("n", "d", "k", "n_factors"),
    [(90, 40, 3, 0), (400, 96, 8, 3), (1500, 64, 12, 3), (600, 384, 20, 3), (60, 1536, 4, 0)],
)
@pytest.mark.parametrize("per_cluster", [False, True])
def test_clear_groups_at_any_number_of_rows_for_each_column(n, d, k, n_factors, per_cluster):
    X, y = embeddings(n, d, k, n_factors=n_factors)
    assert ari(y, fit(X, k, "mahalanobis", per_cluster).labels_) > 0.99


def test_strong_correlations_are_learnt_from_few_rows():
    X, y = parallel_groups(100, 30, 2)
    model = fit(X, 2)
    assert same_partition(model.labels_, y)
    assert not is_diagonal(model.metric_)


def test_pixels_that_are_nearly_always_zero_take_no_clusters():
    X, y = load_digits(return_X_y=True)
    plain = ari(y, KMeans(10, n_init=3, random_state=0).fit_predict(X))
    assert np.mean([ari(y, fit(X, 10, random_state=s).labels_) for s in range(2)]) > plain - 0.08


def test_sparse_word_counts():
    y, gains = np.arange(900) % 4, []
    for rng in map(np.random.default_rng, range(5)):
        rates = rng.gamma(0.15, 1, 500) * rng.gamma(2, 0.5, (4, 500))
        X = np.log1p(rng.poisson(rates[y] * rng.gamma(0.5, 2, (900, 500))))
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        plain = KMeans(4, n_init=3, random_state=0).fit_predict(X)
        gains.append(ari(y, fit(X, 4).labels_) - ari(y, plain))
    assert np.mean(gains) > 0


def test_a_class_in_a_column_of_zeros_keeps_its_weight():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [900, 100])
    X = np.c_[rng.normal(size=(1000, 3)), np.where(y > 0, rng.normal(50 * y), 0)]
    assert same_partition(fit(X, 2).labels_, y)


def test_the_books_matrix_stays_within_reach():
    X = mixture_data(600, 130, 3, 10).X
    steps = {"init": X[:3], "max_iter": 2, "tol": 0}
    for full_metric, metric in [(True, "mahalanobis"), (False, "weighted_euclidean")]:
        expected = oracle.fit(X, X[:3], 2, metric).clusters.metrics[0]
        found = fit(X, 3, full_metric=full_metric, **steps).metric_
        assert_allclose(found, expected if full_metric else np.diag(expected), atol=1e-8)
    assert not is_diagonal(fit(X[:200, :96], 3, full_metric=True).metric_)


@variants
@pytest.mark.parametrize("d", [40, 200])
def test_units_and_redundant_columns_change_nothing(metric, per_cluster, d, tmp_path):
    X = embeddings(100, d, 3)[0].astype(float)
    wider = np.c_[X * np.geomspace(1e-2, 1e2, d), np.full(100, 7.3), 1 - 2 * X[:, 0]]
    model = fit(wider, 3, metric, per_cluster)
    assert same_partition(model.labels_, fit(X, 3, metric, per_cluster).labels_)
    metrics = model.metric_ if per_cluster else model.metric_[None]
    reported = oracle.Clusters(metric, model.cluster_centers_, metrics)
    assert_allclose(model.transform(wider), oracle.transform(wider, reported), rtol=1e-6)
    ms.save(model, tmp_path / "model.json")
    assert_array_equal(ms.load(tmp_path / "model.json").metric_, model.metric_)


def test_the_most_columns_need_no_matrix():
    X, y = embeddings(60, 8190, 3)
    X = np.c_[X, np.ones(60), 2 * X[:, 0]]
    model = fit(X, 3)
    assert same_partition(model.labels_, y)
    assert len(pickle.dumps(model)) < X.nbytes
    weights = model._state["fit"].model.weights()[0]
    costs = (X[:, None] - model.cluster_centers_) ** 2 @ weights
    assert_allclose(model.transform(X) ** 2, costs, rtol=1e-6)
    with pytest.raises(ValueError, match="past the limit"):
        fit(X, 3, full_metric=True)
