"""A column that follows from others, but for some gaps or rows, neither adds nor hides groups."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixscout as ms
from bench.datasets import mixture_data, with_holes
from bench.scores import same_partition


def fit(X, seed=0):
    return ms.GaussianMixture(random_state=seed).fit(X)


def test_a_copy_of_a_column_with_gaps_changes_nothing():
    X = with_holes(mixture_data(400, 3, 3, 10).X)
    plain, copied = fit(X), fit(np.column_stack([X, 5 - 2 * X[:, 0]]))
    assert copied.n_parameters_ == plain.n_parameters_
    assert same_partition(plain.labels_, copied.labels_)


@pytest.mark.parametrize("slopes", [[1, 0], [1, 1]], ids=["copy", "sum"])
@pytest.mark.parametrize("share", [0.005, 0.1])
def test_gaps_in_a_relation_add_no_component(slopes, share):
    X = mixture_data(600, 2, 3, 10, "tied").X
    X = np.column_stack([X, X @ slopes])
    X[np.random.default_rng(0).random(X.shape) < share] = np.nan
    assert fit(X).n_components_ == 3


@pytest.mark.parametrize("n", [400, 3000, 50_000])
def test_rows_that_break_a_relation_are_outliers(n):
    X, y = (data := mixture_data(n, 2, 2, 12, "tied")).X, data.y
    X = np.column_stack([X, X[:, 0]])
    X[:3, 2] += [30, -40, 50]
    model = fit(X)
    assert same_partition(y[3:], model.labels_[3:])
    assert_array_equal(np.flatnonzero(model.outliers_), [0, 1, 2])


@pytest.mark.parametrize("seed", range(4))
def test_a_class_too_rare_for_the_sample_may_break_a_relation(seed):
    X = np.random.default_rng(0).normal(size=(100_000, 2))[:, [0, 1, 0]]
    is_rare = np.arange(len(X)) < 20
    X[is_rare, 2] += 30
    assert same_partition(is_rare, fit(X, seed).labels_)


def test_far_clusters_are_no_relation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 30)) + 1e7 * rng.normal(size=(3, 30))[np.arange(900) % 3]
    assert fit(X).covariances_.max() < 2


@pytest.mark.parametrize(
    ("estimator", "draw", "factor"),
    [(ms.PoissonMixture, "poisson", 1), (ms.ExponentialMixture, "exponential", 60)],
)
def test_a_copy_of_counts_or_times_changes_nothing(estimator, draw, factor):
    means = np.tile([[2, 2], [40, 40], [900, 900]], (200, 1))
    X = getattr(np.random.default_rng(0), draw)(means)
    wider = np.column_stack([X, factor * X[:, 0]])
    plain, copied = (estimator(random_state=0).fit(rows) for rows in (X, wider))
    assert same_partition(plain.labels_, copied.labels_)
    assert_allclose(copied.means_[:, 2], factor * copied.means_[:, 0])
    for _ in range(3):
        copied.partial_fit(wider)
    assert copied.n_components_ == plain.n_components_
