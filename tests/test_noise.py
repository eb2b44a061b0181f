"""The uniform background, and the far rows that a fit sets aside."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixscout as ms
from bench.datasets import mixture_data
from bench.scores import ari, same_partition

DATA = mixture_data(1500, 3, 3)


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("algorithm", ["sem", "em", "cem"])
def test_background_rows_get_minus_one(k, algorithm):
    low, high = DATA.X.min(axis=0) - 15, DATA.X.max(axis=0) + 15
    X = np.r_[DATA.X, np.random.default_rng(0).uniform(low, high, (300, 3))]
    model = ms.GaussianMixture(k, noise=True, algorithm=algorithm, random_state=0).fit(X)
    assert model.n_components_ == 3
    assert np.mean(model.labels_[1500:] == -1) > 0.9
    assert ari(DATA.y, model.labels_[:1500]) > 0.97
    assert 1 - model.weights_.sum() == pytest.approx(300 / 1800, abs=0.02)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.mean(model.sample(20_000)[1] == -1) == pytest.approx(300 / 1800, abs=0.03)


def test_the_density_with_noise_integrates_to_one():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=800), rng.uniform(-20, 20, 200)][:, None]
    model = ms.GaussianMixture(1, noise=True, random_state=0).fit(X)
    grid, step = np.linspace(X.min(), X.max(), 5001, retstep=True)
    assert step * np.exp(model.score_samples(grid[:, None])).sum() == pytest.approx(1, abs=0.01)


def test_clean_data_needs_no_background():
    model = ms.GaussianMixture(noise=True, random_state=0).fit(DATA.X)
    assert model.n_components_ == 3
    assert np.mean(model.labels_ == -1) < 0.005


@pytest.mark.parametrize("estimator", [ms.GaussianMixture, ms.MixtureClustering])
@pytest.mark.parametrize("distance", [1e3, 1e6, 1e12])
@pytest.mark.parametrize("count", [1, 3])
def test_far_rows_are_reported_and_bend_nothing(estimator, distance, count):
    X = np.r_[DATA.X, distance * np.random.default_rng(0).normal(size=(count, 3))]
    model = estimator(random_state=0).fit(X)
    assert_array_equal(np.flatnonzero(model.outliers_), 1500 + np.arange(count))
    assert set(model.labels_) == {0, 1, 2}
    assert same_partition(DATA.y, model.labels_[:1500])


def test_clean_data_has_no_outliers():
    assert not ms.GaussianMixture(random_state=0).fit(mixture_data(100_000, 4, 3).X).outliers_.any()
