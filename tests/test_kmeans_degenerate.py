"""AdaptiveKMeans on ties, redundant columns, tiny clusters and outliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bench.datasets import mixture_data
from bench.oracles import kmeans as oracle
from bench.scores import ari, same_partition
from tests import hard_cases
from tests.test_kmeans import fit, variants

#: With no proportions and no volumes, J itself prefers another partition of these.
BEYOND_K_MEANS = {"rare_clusters", "core_and_halo"}
CASES = {
    case.name: case
    for case in hard_cases.cases(0)
    if not case.name.startswith(("poisson", "exponential")) and case.name not in BEYOND_K_MEANS
}
REFUSALS = {name: case.refusal for name, case in CASES.items() if case.truth is None}
REFUSALS["missing_values"] = r"NaN.* row 7\b"


def blobs(n=300, d=3):
    data = mixture_data(n, d, 3, 12, "spherical")
    return data.X, data.y


@variants
@pytest.mark.parametrize("name", sorted(CASES.keys() - REFUSALS.keys()))
def test_hard_case(name, metric, per_cluster):
    case = CASES[name]
    is_recovered = not hard_cases.fault(case, fit(case.X, case.k, metric, per_cluster).labels_)
    # No scaling of the columns parts tilted strips.
    assert is_recovered == (name != "parallel_strips" or metric == "mahalanobis")


@pytest.mark.parametrize("name", REFUSALS)
def test_refused_case(name):
    with pytest.raises(ValueError, match=REFUSALS[name]):
        fit(CASES[name].X, CASES[name].k)


@variants
@pytest.mark.parametrize("extra", ["constant", "copy"])
def test_a_redundant_column_changes_nothing(metric, per_cluster, extra):
    X = mixture_data(300, 3, 3, 3.0).X
    wider = np.c_[X, np.full(300, 7.3) if extra == "constant" else 2 - 3 * X[:, 1]]
    plain, model = fit(X, 3, metric, per_cluster), fit(wider, 3, metric, per_cluster)
    assert same_partition(model.labels_, plain.labels_)
    metrics = model.metric_ if per_cluster else model.metric_[None]
    reported = oracle.Clusters(metric, model.cluster_centers_, metrics)
    assert_allclose(model.transform(wider), oracle.transform(wider, reported), atol=1e-6)
    with pytest.raises(ValueError, match="row 0, column 3"):
        model.predict([[0, 0, 0, np.inf]])


@variants
@pytest.mark.parametrize("seed", range(8))
def test_tiny_and_tied_tables_give_a_usable_model(metric, per_cluster, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(1, 25), rng.integers(1, 12)))
    X = np.round(X) if seed % 2 else X
    k = int(rng.integers(1, len(np.unique(X + 0.0, axis=0)) + 1))
    model = fit(X, k, metric, per_cluster)
    sizes = np.linalg.eigvalsh(model.metric_) if metric == "mahalanobis" else model.metric_
    assert 1e-6 < sizes.min() <= sizes.max() < 1e6
    assert np.isfinite(model.transform(X)).all()
    assert len(set(model.labels_)) == k


@variants
@pytest.mark.parametrize("distance", [0, 1e3, 1e12])
def test_an_emptied_cluster_is_reseeded(metric, per_cluster, distance):
    X, y = blobs()
    centres = np.stack([X[y == 0][0], X[y == 1][0], X[y == 0][0] + distance])
    assert same_partition(fit(X, 3, metric, per_cluster, init=centres).labels_, y)


def test_a_distant_start_costs_no_digits():
    X, _ = blobs()
    near, far = fit(X, 1), fit(X, 1, init=np.full((1, 3), 1e9))
    assert_allclose(far.metric_, near.metric_, rtol=1e-9)


@variants
@pytest.mark.parametrize(
    ("n", "count", "distance"), [(300, 1, 1e30), (300, 6, 300), (20_000, 3, 1e6)]
)
def test_far_outliers_are_set_aside(metric, per_cluster, n, count, distance):
    X, y = blobs(n)
    directions = np.r_[np.eye(3), -np.eye(3)][:count] + 0.1
    model = fit(np.r_[X, distance * directions], 3, metric, per_cluster)
    assert_array_equal(np.flatnonzero(model.outliers_), n + np.arange(count))
    assert same_partition(model.labels_[:n], y)
    assert_allclose(model.metric_, fit(X, 3, metric, per_cluster).metric_, atol=0.005)
    assert f"{count} set aside" in model.summary()


@variants
def test_a_far_cluster_that_the_sample_misses_is_found(metric, per_cluster):
    X, y = blobs(60_000)
    X[:20] = 1e4 + np.random.default_rng(0).normal(size=(20, 3))
    y[:20] = 3
    model = fit(X, 4, metric, per_cluster)
    assert ari(y, model.labels_) == 1
    assert not model.outliers_.any()


def test_light_rows_are_no_outliers_when_the_clusters_need_them():
    X = np.random.default_rng(0).normal(size=(30, 4))
    model = fit(X, 3, sample_weight=np.r_[1e7, 1e7, np.ones(28)])
    assert len(set(model.labels_)) == 3
    assert not model.outliers_.any()
