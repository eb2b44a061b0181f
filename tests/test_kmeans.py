"""AdaptiveKMeans against its NumPy version, its mathematics and known groups."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

import mixscout as ms
from bench.datasets import mixture_data, parallel_groups
from bench.oracles import kmeans as oracle
from bench.scores import ari, same_partition

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
variants = pytest.mark.parametrize(
    ("metric", "per_cluster"), list(product(oracle.METRICS, (False, True)))
)


def fit(X, k, *variant, sample_weight=None, **options):
    model = ms.AdaptiveKMeans(k, *variant, **{"random_state": 0} | options)
    return model.fit(X, sample_weight=sample_weight)


def overlapping(n=900, d=4, k=3, seed=0):
    return mixture_data(n, d, k, 3.0, seed=seed).X


@variants
@pytest.mark.parametrize(("n", "d"), [(400, 1), (701, 3), (9001, 11)])
@pytest.mark.parametrize("weighted", [False, True])
def test_steps_equal_the_numpy_version(metric, per_cluster, n, d, weighted):
    X = overlapping(n, d)
    # Weights of 2 or more are repeated rows, whose ties bring in the cost of rounding.
    weights = np.random.default_rng(0).uniform(0.9, 1.9, n) if weighted else None
    steps = {"init": X[:3], "max_iter": 6, "tol": 0}
    model = fit(X, 3, metric, per_cluster, sample_weight=weights, **steps)
    run = oracle.fit(X, X[:3], 6, metric, per_cluster, sample_weight=weights)
    # Medians can stay put while a row moves, and then J stops falling a step sooner.
    assert model.n_iter_ >= len(run.history) - 1
    assert_allclose(model.history_, run.history[: model.n_iter_], rtol=1e-9)
    assert_allclose(model.cluster_centers_, run.clusters.centres, rtol=1e-9, atol=1e-11)
    assert_allclose(model.metric_, run.clusters.metrics[slice(None) if per_cluster else 0], 1e-7)
    assert_array_equal(model.labels_, oracle.predict(X, run.clusters))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.transform(X), oracle.transform(X, run.clusters), rtol=1e-6, atol=1e-6)
    assert model.score(X) == pytest.approx(-oracle.costs(X, run.clusters).min(axis=1).sum())


@pytest.mark.parametrize("seed", range(12))
def test_centres_are_the_medians_whatever_the_ties_order_and_weights(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([2, 7, 600, 20_000, 20_001]))
    spiked = np.where(rng.random(n) < 0.5, 0, rng.exponential(size=n))
    columns = rng.normal(size=n), np.sort(rng.normal(size=n)), np.arange(n) % 2, spiked
    X = np.column_stack([*columns, np.arange(n) % 27 + rng.random(n)])
    counts = np.r_[1, rng.integers(0, 4, n - 1)] if seed % 2 else None
    model = fit(X, 1, "weighted_cityblock", init=X[:1], sample_weight=counts)
    rows = X if counts is None else X.repeat(counts, axis=0)
    assert_allclose(model.cluster_centers_[0], np.median(rows, axis=0), atol=1e-12)


@variants
@pytest.mark.parametrize("inner_iter", [1, 3, None])
def test_every_step_lowers_j_until_nothing_changes(metric, per_cluster, inner_iter):
    for X in (overlapping(), np.round(2 * overlapping(seed=1))):
        model = fit(X, 3, metric, per_cluster, init=X[:3], tol=0, inner_iter=inner_iter)
        assert model.converged_
        assert model.n_iter_ == len(model.history_) > 1
        assert (np.diff(model.history_) < 0).all()
        # Had a rise of J ended the run, the last assignment would still gain.
        assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-10)


def test_a_whole_first_phase_is_plain_kmeans():
    X = overlapping()
    model = fit(X, 3, init=X[:3], max_iter=1, inner_iter=None)
    plain = KMeans(3, init=X[:3], n_init=1, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, plain.cluster_centers_)


def test_tol_and_max_iter_end_a_run():
    X = overlapping()
    whole = fit(X, 3, init=X[:3], tol=0).history_
    first_small_fall = np.flatnonzero(-np.diff(whole) < 0.01 * whole[:-1])[0]
    assert_array_equal(fit(X, 3, init=X[:3], tol=0.01).history_, whole[: first_small_fall + 2])
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not fit(X, 3, init=X[:3], max_iter=2).converged_


def test_a_callback_watches_and_stops():
    X, records = overlapping(), []
    model = fit(X, 3, init=X[:3], callback=lambda r: records.append(r) or len(records) == 2)
    assert [record["inertia"] for record in records] == list(model.history_)
    assert (model.n_iter_, model.converged_) == (2, False)
    assert len(set(fit(X, 3, callback=lambda record: True).labels_)) == 3


@variants
def test_the_metric_has_determinant_one(metric, per_cluster):
    V = fit(overlapping() * [1, 1e3, 1e-4, 7], 3, metric, per_cluster).metric_
    assert V.shape == (3,) * per_cluster + (4,) * (2 if metric == "mahalanobis" else 1)
    assert_allclose(np.linalg.det(V) if metric == "mahalanobis" else V.prod(axis=-1), 1)


@pytest.mark.parametrize("seed", range(5))
def test_shared_mahalanobis_is_cem_with_one_covariance_and_equal_weights(seed):
    X = overlapping(seed=seed)
    start = {"means_init": X[:3], "precisions_init": np.eye(4), "weights_init": np.full(3, 1 / 3)}
    cem = ms.GaussianMixture(
        3, algorithm="cem", covariance_type="tied", equal_weights=True, tol=0, reg_covar=0, **start
    )
    assert_array_equal(fit(X, 3, init=X[:3], tol=0).labels_, cem.fit(X).labels_)


@pytest.mark.parametrize("seed", range(5))
def test_two_parallel_groups_of_twenty_which_kmeans_cuts_across(seed):
    X, y = parallel_groups(20, 2, 2, seed)
    assert same_partition(fit(X, 2).labels_, y)
    assert ari(y, KMeans(2, n_init=10, random_state=0).fit_predict(X)) < 0.3


def test_rotated_parallel_groups():
    shapes = list(product((2, 3, 6, 12, 20, 30), (2, 3, 4), range(2)))
    runs = ((k, *parallel_groups(100, d, k, seed)) for d, k, seed in shapes)
    assert np.mean([ari(y, fit(X, k).labels_) >= 0.95 for k, X, y in runs]) >= 0.95


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("seed", range(5))
def test_real_classes(load, seed):
    X, y = load(return_X_y=True)
    assert ari(y, fit(X, 3, random_state=seed).labels_) >= 0.9


@variants
@pytest.mark.parametrize("n", [300, 6000])
def test_the_partition_ignores_the_coordinates(metric, per_cluster, n):
    X, rng = overlapping(n, 5, 4), np.random.default_rng(n)
    mixing = rng.normal(size=(5, 5)) if metric == "mahalanobis" else np.eye(5)[rng.permutation(5)]
    mapped = X @ mixing * 10.0 ** rng.uniform(-6, 6, 5)
    mapped += 100 * mapped.std(axis=0)
    expected = fit(X, 4, metric, per_cluster).labels_
    assert same_partition(fit(mapped, 4, metric, per_cluster).labels_, expected)


@variants
def test_whole_weights_are_repeated_rows(metric, per_cluster):
    X, counts = overlapping(200), np.random.default_rng(0).integers(0, 4, 200)
    weighted = fit(X, 3, metric, per_cluster, sample_weight=counts)
    repeated = fit(X.repeat(counts, axis=0), 3, metric, per_cluster)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_small_weights_only_scale_j():
    X = overlapping()
    plain, scaled = fit(X, 3), fit(X, 3, sample_weight=np.full(len(X), 2.0**-20))
    assert_array_equal(scaled.labels_, plain.labels_)
    assert scaled.inertia_ == pytest.approx(plain.inertia_ * 2.0**-20)


@variants
def test_threads_change_no_bit(metric, per_cluster):
    X = overlapping(30_000, 9, 4)
    one, three = (fit(X, 4, metric, per_cluster, n_threads=n, max_iter=5) for n in (1, 3))
    assert_array_equal(one.history_, three.history_)
    assert_array_equal(one.metric_, three.metric_)


@variants
def test_float32_arithmetic_finds_the_same_clusters(metric, per_cluster):
    X = mixture_data(20_000, 8, 4, 8).X.astype(np.float32)
    single, double = (fit(rows, 4, metric, per_cluster) for rows in (X, X.astype(float)))
    assert ari(single.labels_, double.labels_) > 0.9995
    assert_array_equal(single.predict(X), single.labels_)
    assert single.inertia_ == pytest.approx(double.inertia_, rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"metric": "cosine"}, "metric"),
        ({"per_cluster": "yes"}, "per_cluster"),
        ({"init": "k-means++"}, "init"),
        ({"init": np.zeros((2, 4))}, "init"),
        ({"init": np.full((3, 4), 1e200)}, "init"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"inner_iter": 0}, "inner_iter"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ms.AdaptiveKMeans(**{"n_clusters": 3} | options).fit(overlapping(50))
