"""EM, SEM and CEM follow the plain NumPy versions step by step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixscout as ms
from bench.adapters import as_model, following
from bench.datasets import hide_labels, mixture_data, with_holes
from bench.oracles import mixture
from bench.oracles.estimate import estimate
from bench.oracles.model import KINDS, predict, score_samples

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every_kind = pytest.mark.parametrize("kind", KINDS)


def assert_same_model(fitted, expected, tolerance=1e-9):
    actual = as_model(fitted, expected.kind)
    for field in ("weights", "means", "covariances"):
        if getattr(expected, field) is not None:
            assert_allclose(
                getattr(actual, field),
                getattr(expected, field),
                tolerance,
                tolerance,
                err_msg=field,
            )


def assert_same_path(fitted, run):
    assert_allclose(fitted.lower_bounds_, run.log_likelihoods[: fitted.n_iter_], rtol=1e-10)


def best_iterate(X, run):
    """The most likely model of the chain that has the final number of components."""
    k = len(run.model.weights)
    finalists = [model for model in run.models[1:] if len(model.weights) == k]
    return max(finalists, key=lambda model: score_samples(X, model).mean())


@every_kind
@pytest.mark.parametrize("algorithm", ["em", "cem"])
@pytest.mark.parametrize("equal_weights", [False, True])
def test_em_and_cem(kind, algorithm, equal_weights):
    data = mixture_data(901, 4, 3, 2.5, kind)
    fitted = following(data.start, 6, algorithm, equal_weights=equal_weights).fit(data.X)
    run = mixture.fit(data.X, data.start, 6, algorithm, equal_weights=equal_weights)
    assert_same_path(fitted, run)
    assert_same_model(fitted, run.model)
    assert_array_equal(fitted.labels_, predict(data.X, run.model))
    assert_allclose(fitted.score_samples(data.X), score_samples(data.X, run.model), rtol=1e-9)


@every_kind
@pytest.mark.parametrize("seed", [0, 12345])
def test_sem_makes_the_same_draws_and_keeps_its_best_iterate(kind, seed):
    data = mixture_data(1201, 3, 3, 3, kind)
    fitted = following(data.start, 15, "sem", random_state=seed).fit(data.X)
    run = mixture.fit(data.X, data.start, 15, "sem", seed=seed)
    assert fitted.n_iter_ == 15
    assert_same_path(fitted, run)
    assert_same_model(fitted, best_iterate(data.X, run))


@every_kind
@pytest.mark.parametrize("min_size", ["auto", 60, 5000])
def test_the_size_rule_removes_classes_and_redraws_their_rows(kind, min_size):
    data = mixture_data(600, 2, 5, 2.5, kind, shares=[40, 1, 30, 8, 21])
    rows = mixture.book_size(600, 2) if min_size == "auto" else min_size
    run = mixture.fit(data.X, data.truth, 12, "sem", min_size=rows)
    assert len(run.model.weights) < 5
    fitted = following(data.truth, 12, "sem", criterion=None, min_component_size=min_size).fit(
        data.X
    )
    assert_same_path(fitted, run)
    assert_same_model(fitted, best_iterate(data.X, run))


def test_polish_ends_at_a_fixed_point_of_em():
    data = mixture_data(800, 2, 3, 3)
    fitted = following(data.start, 500, "sem", polish=True, tol=1e-10).fit(data.X)
    assert_same_model(fitted, mixture.fit(data.X, as_model(fitted), 1).model, 1e-4)


@pytest.mark.parametrize("soft", [False, True])
def test_starting_labels_or_responsibilities_begin_with_an_m_step(soft):
    data = mixture_data(400, 3, 3, 2)
    shares = 0.7 * np.eye(3)[data.y] + 0.1 if soft else np.eye(3)[data.y]
    given = {"weights_init": None, "means_init": None, "precisions_init": None}
    fitted = following(data.start, 4, init_params=shares if soft else data.y, **given).fit(data.X)
    assert_same_model(fitted, mixture.fit(data.X, estimate(data.X, shares, "full"), 4).model)


@every_kind
@pytest.mark.parametrize("algorithm", ["em", "cem"])
def test_fractional_weights(kind, algorithm):
    data = mixture_data(700, 3, 3, 3, kind)
    weights = np.random.default_rng(0).exponential(size=700)
    fitted = following(data.start, 5, algorithm).fit(data.X, sample_weight=weights)
    assert_same_model(
        fitted, mixture.fit(data.X, data.start, 5, algorithm, sample_weight=weights).model
    )


@every_kind
def test_whole_weights_are_repeated_rows_and_zero_is_absence(kind):
    data = mixture_data(300, 3, 2, 3, kind)
    counts = np.random.default_rng(0).integers(0, 4, 300)
    repeated = np.repeat(data.X, counts, axis=0)
    X = np.where(counts[:, None] == 0, 1e9, data.X)
    weighted = following(data.start, 5).fit(X, sample_weight=counts)
    plain = following(data.start, 5).fit(repeated)
    assert_same_model(weighted, as_model(plain, kind))
    assert weighted.bic(X, sample_weight=counts) == pytest.approx(plain.bic(repeated))


@pytest.mark.parametrize("kind", ["full", "tied"])
@pytest.mark.parametrize(("d", "share"), [(2, 0.3), (10, 0.1), (7, 0.6), (70, 0.01)])
def test_missing_values_step_by_step(kind, d, share):
    data = mixture_data(500, d, 2, 3, kind)
    X, weights = with_holes(data.X, share), np.random.default_rng(1).uniform(0.5, 2, 500)
    fitted = following(data.start, 4).fit(X, sample_weight=weights)
    run = mixture.fit(X, data.start, 4, sample_weight=weights)
    assert_same_path(fitted, run)
    assert_same_model(fitted, run.model)


@every_kind
def test_missing_values_lead_to_the_same_optimum(kind):
    data = mixture_data(400, 4, 2, 5, kind)
    X = with_holes(data.X, 0.2)
    fitted, run = following(data.start, 100).fit(X), mixture.fit(X, data.start, 100)
    assert np.diff(fitted.lower_bounds_).min() > -1e-10
    assert_same_model(fitted, run.model, 1e-6)
    assert_allclose(fitted.score_samples(X), score_samples(X, run.model), atol=1e-5)


@every_kind
def test_a_row_with_no_value_gets_the_prior(kind):
    data = mixture_data(300, 3, 2, 5, kind, shares=[1, 3])
    fitted, empty = following(data.start, 2).fit(data.X), np.full((1, 3), np.nan)
    assert_allclose(fitted.predict_proba(empty)[0], fitted.weights_)
    assert fitted.score_samples(empty)[0] == pytest.approx(0, abs=1e-12)


@every_kind
@pytest.mark.parametrize("algorithm", ["em", "sem", "cem"])
def test_labelled_rows_keep_their_class_at_every_step(kind, algorithm):
    data = mixture_data(600, 3, 3, 2.5, kind)
    y = hide_labels(data.y, 2, 30)
    template = following(data.start, 5, algorithm)
    model = ms.MixtureClassifier(template, n_new_classes=1, proportions="all", random_state=0).fit(
        data.X, y
    )
    run = mixture.fit(data.X, data.start, 5, algorithm, labels=y)
    assert_same_path(model.mixture_, run)
    assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
