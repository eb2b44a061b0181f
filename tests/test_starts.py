"""A start, or a warm start, is followed under the same objective as a search."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import mixscout as ms
from tests.everyday_mixtures import blobs


@pytest.mark.parametrize("seed", range(20))
def test_true_rates_alone_lead_to_the_best_optimum(seed):
    rng = np.random.default_rng(seed)
    rates = np.array([[1.0], [8], [20], [40]])
    X = rng.poisson(rates[rng.choice(4, 3000, p=[0.7, 0.2, 0.05, 0.05])])
    model = ms.PoissonMixture(means_init=rates, random_state=seed).fit(X)
    assert_allclose(model.means_, rates, rtol=0.1)


@pytest.mark.parametrize("start", ["warm", "means", "labels", "kmeans"])
def test_a_far_row_stays_aside(start):
    X, _ = blobs(np.random.default_rng(0), [315, 355, 330], 3)
    X = np.r_[X, [[1e6, 0, 0]]]
    model = ms.GaussianMixture(random_state=0).fit(X)
    means = model.means_
    model.set_params(
        **{
            "warm": {"warm_start": True},
            "means": {"means_init": means},
            "labels": {"init_params": model.labels_},
            "kmeans": {"n_components": 3, "init_params": "kmeans", "n_init": 3},
        }[start]
    ).fit(X)
    assert list(np.flatnonzero(model.outliers_)) == [1000]
    assert_allclose(model.means_, means, atol=0.01)


def test_a_start_that_misses_a_group_does_not_set_it_aside():
    rng = np.random.default_rng(0)
    X = rng.normal(100 * (np.arange(400) % 2))[:, None]
    start = {"means_init": [[0], [20]], "precisions_init": np.ones((2, 1, 1))}
    model = ms.GaussianMixture(algorithm="em", **start).fit(X)
    assert_allclose(model.means_[:, 0], [0, 100], atol=0.3)


def test_a_warm_start_keeps_the_noise_weight_and_is_done_at_once():
    rng = np.random.default_rng(0)
    X = np.r_[blobs(rng, [200] * 3, 3)[0], rng.uniform(-20, 20, (400, 3))]
    model = ms.GaussianMixture(noise=True, random_state=0).fit(X)
    weight = model.noise_weight_
    assert model.set_params(warm_start=True, max_iter=1, tol=1e-4).fit(X).converged_
    assert model.noise_weight_ == pytest.approx(weight, abs=1e-3)


def test_single_warm_steps_converge():
    X, _ = blobs(np.random.default_rng(0), [200] * 2, 2, gap=4)
    model = ms.GaussianMixture(means_init=X[:2], warm_start=True, max_iter=1, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        ends = [model.fit(X).converged_ for _ in range(200)]
    assert not ends[1]
    assert ends[-1]


def test_a_component_below_the_stated_size_is_reported():
    X, _ = blobs(np.random.default_rng(0), [500, 500, 10], 3, gap=12)
    start = ms.GaussianMixture(3, random_state=0).fit(X).means_
    with pytest.warns(ConvergenceWarning, match="min_component_size"):
        model = ms.GaussianMixture(means_init=start, min_component_size=200).fit(X)
    assert (model.termination_, model.converged_) == ("degenerate", False)


def test_a_collapse_is_reported():
    X = np.r_[np.random.default_rng(0).normal(size=200), np.full(50, 10.0)][:, None]
    model = ms.GaussianMixture(means_init=[[0], [10]], covariance_type="full", reg_covar=0)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        assert model.fit(X).termination_ == "degenerate"


def test_each_further_start_adds_to_the_search():
    X = np.random.default_rng(0).lognormal(size=(200, 2))
    counts = []
    for n_init in (1, 2, 3):
        steps = []
        ms.GaussianMixture(n_init=n_init, callback=steps.append, random_state=0).fit(X)
        counts.append(len(steps))
    assert counts[0] * 1.3 < counts[1] < counts[2]


def test_a_stream_counts_the_least_size_in_all_its_rows():
    X, _ = blobs(np.random.default_rng(0), [40_000, 40_000, 4000], 3)
    model = ms.GaussianMixture(min_component_size=1500, random_state=0)
    for chunk in np.array_split(X, 20):
        model.partial_fit(chunk)
    assert model.n_components_ == 3


@pytest.mark.parametrize("covariance_type", ["auto", "diag", "full"])
def test_a_dependent_column_is_imputed_by_its_relation(covariance_type):
    x = np.random.default_rng(0).normal(10 * (np.arange(400) % 2))
    model = ms.GaussianMixture(covariance_type=covariance_type, random_state=0).fit(np.c_[x, 2 * x])
    assert_allclose(model.impute([[11.5, np.nan], [np.nan, 1]]), [[11.5, 23], [0.5, 1]], rtol=1e-4)


def test_assigned_parameters_use_every_column():
    x = np.random.default_rng(0).normal(10 * (np.arange(400) % 2))
    model = ms.GaussianMixture(covariance_type="full", random_state=0).fit(np.c_[x, 0 * x])
    model.weights_, model.means_ = np.full(2, 0.5), np.array([[0.0, 0], [0, 9]])
    model.covariances_ = np.stack([np.eye(2)] * 2)
    assert list(model.predict([[0, 0], [0, 9]])) == [0, 1]
