"""Sampling, imputing, marginals, conditionals and criteria, against their formulas."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixscout as ms
from bench.adapters import as_model, converged_em, mixture_class, n_parameters
from bench.datasets import mixture_data, with_holes
from bench.oracles import model as oracle

CODES = ["EII", "VII", *("".join(letters) for letters in product("EV", "EV", "IEV"))]
DATA = mixture_data(900, 4, 3, 4, shares=[1, 2, 3])


def fitted(kind):
    return ms.GaussianMixture(3, covariance_type=kind, random_state=0).fit(DATA.X)


def assert_sample_has_moments(model, covariances):
    X, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / len(labels), model.weights_, atol=0.01)
    for j, covariance in enumerate(covariances):
        z = np.linalg.solve(np.linalg.cholesky(covariance), (X[labels == j] - model.means_[j]).T)
        error = 1 / np.sqrt(z.shape[1])
        assert_allclose(z.mean(axis=1), 0, atol=4.5 * error)
        assert_allclose(np.cov(z), np.eye(len(z)), atol=12 * error)


@pytest.mark.parametrize("code", CODES)
def test_gaussian_samples_have_the_fitted_moments(code):
    model = converged_em(DATA.y, code).set_params(random_state=0).fit(DATA.X)
    assert_sample_has_moments(model, model.covariances_)


@pytest.mark.parametrize(("kind", "power"), [("poisson", 1), ("exponential", 2)])
def test_other_samples_have_the_fitted_moments(kind, power):
    model = mixture_class(kind)(3, random_state=0).fit(mixture_data(900, 3, 3, 6, kind).X)
    assert_sample_has_moments(model, [np.diag(mean**power) for mean in model.means_])


@pytest.mark.parametrize("rate", [0.05, 3, 9.5, 12, 70, 1e4, 1e9])
def test_poisson_samples_have_the_whole_law(rate):
    model = ms.PoissonMixture(1, random_state=0).fit(
        np.random.default_rng(0).poisson(rate, (500, 1))
    )
    draws, law = model.sample(50_000)[0].ravel(), stats.poisson(model.rates_.item())
    assert_array_equal(draws, np.rint(draws))
    points = law.ppf([0.001, 0.02, 0.2, 0.5, 0.8, 0.98, 0.999])
    expected = law.cdf(points)
    errors = np.sqrt(expected * (1 - expected) / len(draws))
    assert (np.abs((draws[:, None] <= points).mean(axis=0) - expected) < 4.5 * errors).all()


def test_gaussian_samples_have_the_whole_law():
    model = ms.GaussianMixture(1, covariance_type="full", random_state=0).fit(DATA.X[:, :1])
    law = stats.norm(model.means_.item(), np.sqrt(model.covariances_.item()))
    assert stats.kstest(model.sample(200_000)[0].ravel(), law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("kind", oracle.GAUSSIAN_KINDS)
class TestGaussianAlgebra:
    def test_impute_gives_conditional_means(self, kind):
        model, X = fitted(kind), with_holes(DATA.X, 0.4)
        filled = model.impute(X)
        assert_allclose(filled, oracle.impute(X, as_model(model, kind)), atol=1e-9)
        assert_array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])

    def test_a_marginal_is_the_density_of_its_columns(self, kind):
        model, columns = fitted(kind), np.array([3, 0])
        expected = oracle.score_samples(DATA.X[:, columns], as_model(model, kind).marginal(columns))
        assert_allclose(model.marginal(columns).score_samples(DATA.X[:, columns]), expected)

    def test_a_conditional_is_the_joint_over_the_marginal(self, kind):
        model, columns = fitted(kind), np.array([2, 0])
        parameters, values = as_model(model, kind), DATA.X[0, columns]
        X = DATA.X.copy()
        X[:, columns] = values
        expected = oracle.score_samples(X, parameters) - oracle.score_samples(
            values[None], parameters.marginal(columns)
        )
        assert_allclose(model.condition(columns, values).score_samples(X[:, [1, 3]]), expected)


@pytest.mark.parametrize(("kind", "count"), [("poisson", 11), ("exponential", 11), ("full", 29)])
def test_criteria(kind, count):
    X = mixture_data(900, 3, 3, 3, kind).X
    options = {"covariance_type": kind} if kind == "full" else {}
    model = mixture_class(kind)(3, random_state=0, **options).fit(X)
    shares, log_density = oracle.normalise(oracle.log_joint(X, as_model(model, kind)))
    assert n_parameters(model, X) == count
    assert model.aic(X) == pytest.approx(2 * count - 2 * log_density.sum())
    assert model.icl(X) == pytest.approx(model.bic(X) - 2 * np.log(shares.max(axis=1)).sum())


def test_sampled_rows_are_normal_into_the_tails():
    model = ms.GaussianMixture(1, random_state=0).fit(np.random.default_rng(0).normal(size=(99, 1)))
    z = (model.sample(2_000_000)[0] - model.means_).ravel() / np.sqrt(model.covariances_.ravel())
    edges = np.r_[-np.inf, np.linspace(-4, 4, 81), np.inf]
    expected = len(z) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(z, edges)[0], expected).pvalue > 1e-3
