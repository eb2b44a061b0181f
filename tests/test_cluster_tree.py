"""The tree of MixtureClustering: its levels, and the groups too small to be one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy

import mixscout as ms
from bench.datasets import non_normal_groups
from bench.scores import ari, same_partition
from tests.everyday_mixtures import blobs


def fit(X, **options):
    return ms.MixtureClustering(random_state=0, **options).fit(X)


def large_and_small_far_groups():
    rng = np.random.default_rng(0)
    X, y = blobs(rng, [400] * 3, 3, gap=6)
    far = [rng.normal(centre, 1, (12, 3)) for centre in (60, -80)]
    return np.vstack([X, *far]), np.r_[y, [3] * 12, [4] * 12]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from(["skewed", "curved", "flat"]), st.integers(1, 4))
def test_every_cut_is_scipys_cut_of_the_linkage(seed, shape, k):
    model = fit(non_normal_groups(shape, 400, k, seed)[0])
    n_components = model.mixture_.n_components_
    assert model.linkage_.shape == (n_components - 1, 4)
    if n_components == 1:
        return
    assert hierarchy.is_valid_linkage(model.linkage_)
    assert hierarchy.is_monotonic(model.linkage_)
    members = {j: [j] for j in range(n_components)}
    for node, (left, right, _, count) in enumerate(model.linkage_, n_components):
        members[node] = members.pop(int(left)) + members.pop(int(right))
        assert len(members[node]) == count
        clusters = model.cut(len(members)).component_clusters_
        assert sorted(map(sorted, members.values())) == sorted(
            np.flatnonzero(clusters == c).tolist() for c in range(len(members))
        )


@pytest.mark.parametrize("n_clusters", [1, 2, 3, 5])
def test_a_cut_is_a_fitted_copy(n_clusters, tmp_path):
    X, _ = non_normal_groups("skewed", 700, 3)
    model = fit(X)
    before = model.labels_.copy()
    other = model.cut(n_clusters)
    assert (other.n_clusters_, other.n_clusters, model.n_clusters_) == (n_clusters, n_clusters, 3)
    assert other.solutions_[0]["n_clusters"] == other.predict_proba(X).shape[1] == n_clusters
    assert set(other.labels_) == set(range(n_clusters))
    assert np.mean(other.predict(X) == other.labels_) > 0.98
    assert_array_equal(model.labels_, before)
    assert_array_equal(model.cut(3).labels_, before)
    ms.save(other, tmp_path / "cut.json")
    assert_array_equal(ms.load(tmp_path / "cut.json").cut(3).predict(X), before)


@pytest.mark.parametrize("n_clusters", [0, 1000])
def test_a_cut_outside_the_tree_is_refused(n_clusters):
    with pytest.raises(ValueError, match="n_clusters must be from 1 to"):
        fit(large_and_small_far_groups()[0]).cut(n_clusters)


def test_small_far_groups_do_not_use_up_a_given_number():
    X, y = large_and_small_far_groups()
    assert fit(X).n_clusters_ == 5
    model = fit(X, n_clusters=3)
    assert ari(y[y < 3], model.labels_[y < 3]) > 0.97
    assert_array_equal(model.outliers_, y >= 3)
    assert_array_equal(fit(X).cut(3).outliers_, y >= 3)


@pytest.mark.parametrize(("size", "n_clusters"), [(12, 5), (13, 3), (500, 1)])
def test_groups_below_min_cluster_size_are_no_clusters(size, n_clusters):
    X, y = large_and_small_far_groups()
    model = fit(X, min_cluster_size=size)
    assert model.n_clusters_ == n_clusters
    assert np.bincount(model.labels_).min() >= size
    assert model.outliers_[y >= 3].all() == (size > 12)


@pytest.mark.parametrize("size", [-1, float("nan"), "large"])
def test_a_bad_min_cluster_size_is_refused(size):
    with pytest.raises(ValueError, match="min_cluster_size"):
        fit(large_and_small_far_groups()[0], min_cluster_size=size)


def test_solutions_hold_a_coarse_level_far_from_the_choice():
    rng = np.random.default_rng(0)
    y = np.arange(3200) % 16
    X = 7 * np.c_[y % 4, y // 4 % 2] + 150 * (y[:, None] >= 8) + rng.normal(size=(len(y), 2))
    model = fit(X)
    assert model.n_clusters_ == 16
    two = next(level for level in model.solutions_ if level["n_clusters"] == 2)
    assert two["separation"] > 0.95
    assert same_partition(model.cut(2).labels_, y // 8)


def test_clusters_are_numbered_by_size():
    X, _ = blobs(np.random.default_rng(0), [100, 400, 50, 200], 4, gap=12)
    assert np.bincount(fit(X).labels_).tolist() == [400, 200, 100, 50]


@pytest.mark.parametrize("seed", range(3))
def test_one_more_cluster_is_a_distinct_part_and_not_half_of_the_largest(seed):
    rng = np.random.default_rng(seed)
    skewed = rng.exponential(size=(6000, 2))
    core, shoulder = rng.normal(30, 1, (900, 2)), rng.normal([33.2, 30], 1, (300, 2))
    model = fit(np.vstack([skewed, core, shoulder]), n_clusters=3)
    assert np.bincount(model.labels_[:6000]).max() == 6000


@pytest.mark.parametrize("seed", range(5))
def test_separate_groups_join_the_near_ones_first(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(12, size=2400)
    centres = 12 * np.eye(15)[:12] + 36 * np.eye(15)[12 + np.arange(12) // 4]
    model = fit(centres[y] + rng.normal(size=(len(y), 15)))
    assert model.n_clusters_ == 12
    assert same_partition(model.cut(3).labels_, y // 4)
