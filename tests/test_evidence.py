"""Weights, repeats, ties, fill values and small groups shape a mixture, and invent no groups."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.utils.class_weight import compute_sample_weight

import mixscout as ms
from tests import everyday_mixtures as everyday
from tests.everyday_mixtures import blobs

seeds = pytest.mark.parametrize("seed", range(3))


def fit(X, weights=None, seed=0, **options):
    return ms.GaussianMixture(random_state=seed, **options).fit(X, sample_weight=weights)


def assert_recovered(model, y):
    assert model.n_components_ == len(np.unique(y))
    assert ari(y, model.labels_) >= 0.95


@seeds
@pytest.mark.parametrize(
    "case",
    [
        everyday.class_in_a_zero_column,
        everyday.survey_weights,
        everyday.each_row_ten_times,
        everyday.class_balanced_weights,
        everyday.no_data_pixels,
        everyday.six_rows,
    ],
)
def test_everyday_cases(case, seed):
    X, y, weights = case(np.random.default_rng(seed))
    assert_recovered(fit(X, weights, seed), y)


@seeds
def test_rounded_times_gain_no_component(seed):
    X, y, _ = everyday.rounded_times(np.random.default_rng(seed))
    assert_recovered(ms.ExponentialMixture(random_state=seed).fit(X), y)


@seeds
@pytest.mark.parametrize("n", [200, 10_000])
@pytest.mark.parametrize("law", ["pareto", "lognormal", "balanced"])
def test_weights_shape_the_estimates(law, n, seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng, [2 * n, n, n // 2], 3, gap=20)
    weights = {
        "pareto": 1 + rng.pareto(1.5, len(y)),
        "lognormal": rng.lognormal(7, 1, len(y)),
        "balanced": compute_sample_weight("balanced", y),
    }[law]
    model = fit(X, weights, seed)
    assert_recovered(model, y)
    for j in range(3):
        own = model.labels_ == j
        assert_allclose(model.means_[j], np.average(X[own], 0, weights[own]), atol=1e-6)
        assert model.weights_[j] == pytest.approx(weights[own].sum() / weights.sum())


@seeds
def test_survey_weights_on_whole_numbers(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(1000) % 2
    X = rng.normal(40 * y, 5).round()[:, None]
    assert_recovered(fit(X, rng.lognormal(7, 0.5, 1000), seed), y)


def test_repeats_are_noticed_in_a_sample_of_large_data():
    X, y = blobs(np.random.default_rng(0), [3000] * 3, 3)
    assert_recovered(fit(np.tile(X, (20, 1))), np.tile(y, 20))


def test_a_histogram_keeps_the_evidence_of_its_counts():
    rng = np.random.default_rng(0)
    counts, edges = np.histogram(rng.normal(rng.choice([0, 1.5], 200_000, p=[0.7, 0.3])), 50)
    model = fit((edges[1:] + edges[:-1])[:, None] / 2, counts)
    assert model.n_components_ == 2  # Fifty rows could not tell these apart.


@seeds
def test_a_coarse_table_of_large_counts_keeps_their_evidence(seed):
    rng = np.random.default_rng(seed)
    counts = np.bincount(rng.poisson(rng.choice([3.5, 4.7], 100_000)))[:14]
    model = ms.PoissonMixture(random_state=seed)
    assert model.fit(np.arange(14)[:, None], sample_weight=counts).n_components_ == 2


@pytest.mark.parametrize("fill", [-9999, 9.97e36, 0])
@pytest.mark.parametrize("n_filled", [30, 6000])
def test_a_fill_value_does_not_blur_the_groups(fill, n_filled):
    X, y = blobs(np.random.default_rng(0), [500] * 3, 4)
    model = fit(np.r_[X + 20, np.full((n_filled, 4), fill)])
    assert_recovered(model, np.r_[y, [3] * n_filled])


def test_twenty_rows_are_found_in_a_column_that_is_otherwise_constant():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(100_000, 2)), np.zeros(100_000)]
    rare = rng.choice(len(X), 20, replace=False)
    X[rare, 2] = rng.normal(50, 1, 20)
    labels = fit(X).labels_
    assert set(np.flatnonzero(labels == labels[rare[0]])) == set(rare)


@seeds
@pytest.mark.parametrize("n", [10, 15, 40])
@pytest.mark.parametrize("d", [1, 2, 6])
@pytest.mark.parametrize("width", [1e-6, 1e-2, 3])
def test_a_small_group_keeps_its_own_deviations(width, d, n, seed):
    rng = np.random.default_rng(seed)
    small = rng.normal(200, width, (n, d))
    model = fit(np.r_[rng.normal(size=(500, d)), small], n_components=2, covariance_type="full")
    ratios = np.sqrt(np.diag(model.covariances_[1])) / small.std(axis=0)
    assert np.abs(np.log(ratios)).max() < np.log(1.3)


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_groups_that_span_several_steps_are_not_widened_by_rounding(covariance_type):
    X, y = blobs(np.random.default_rng(0), [1000] * 2, 2, gap=20)
    X = (1.3 * X).round()
    model = ms.GaussianMixture(covariance_type=covariance_type, random_state=0).fit(X)
    assert_recovered(model, y)
    for j, covariance in enumerate(model.covariances_):
        variances = np.diag(covariance) if covariance.ndim == 2 else covariance
        assert_allclose(variances, X[model.labels_ == j].var(axis=0), rtol=1e-3)
