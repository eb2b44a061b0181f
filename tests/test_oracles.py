"""The oracles themselves, against SciPy, scikit-learn and first principles."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bench import peers
from bench.adapters import as_model
from bench.datasets import mixture_data, with_holes
from bench.oracles import mixture
from bench.oracles.draws import derive, draw_classes
from bench.oracles.model import GAUSSIAN_KINDS, KINDS, score_samples


def scipy_density(X, model, j):
    if model.kind == "poisson":
        return stats.poisson(model.means[j]).pmf(X).prod(axis=1)
    if model.kind == "exponential":
        return stats.expon(scale=model.means[j]).pdf(X).prod(axis=1)
    return stats.multivariate_normal(model.means[j], model.covariances[j]).pdf(X)


@pytest.mark.parametrize("kind", KINDS)
def test_densities_are_scipys(kind):
    data = mixture_data(50, 3, 2, 3, kind)
    density = sum(
        p * scipy_density(data.X, data.truth, j) for j, p in enumerate(data.truth.weights)
    )
    assert_allclose(score_samples(data.X, data.truth), np.log(density), rtol=1e-10)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", GAUSSIAN_KINDS)
def test_em_is_scikit_learns(kind):
    data = mixture_data(300, 4, 3, 2, kind)
    theirs = as_model(peers.sklearn_em(data.start, 5, 1e-3).fit(data.X), kind)
    ours = mixture.fit(data.X, data.start, 5, reg_covar=1e-3).model
    assert_allclose(ours.covariances, theirs.covariances, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_em_with_missing_values_ends_at_a_maximum(kind):
    data = mixture_data(200, 3, 2, 5, kind)
    X = with_holes(data.X, 0.2)
    run = mixture.fit(X, data.start, 80)
    assert np.diff(run.log_likelihoods).min() > -1e-12
    fields = ("means", "covariances") if kind in GAUSSIAN_KINDS else ("means",)
    for field in fields:
        for factor in (0.999, 1.001):
            moved = replace(run.model, **{field: factor * getattr(run.model, field)})
            assert score_samples(X, moved).sum() < score_samples(X, run.model).sum()


def test_the_generator_is_splitmix64():
    assert derive(0, [0, 1]).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_draws_follow_the_responsibilities():
    shares = np.tile([0.2, 0.0, 0.5, 0.3], (40_000, 1))
    drawn = draw_classes(shares, 7, np.arange(len(shares)))
    assert_allclose(np.bincount(drawn) / len(drawn), shares[0], atol=0.01)
