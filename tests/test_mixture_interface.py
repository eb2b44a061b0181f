"""The attributes and methods of the mixtures, apart from the quality of the fit."""

import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning

import mixscout as ms
from bench.scores import same_partition
from tests.estimators import MIXTURES, NAMES, fitted, groups, make

Gaussian = ms.GaussianMixture


@pytest.mark.parametrize("kind", MIXTURES)
class TestEveryFamily:
    def test_attributes_describe_the_fit(self, kind):
        model, X = fitted(kind)
        assert (model.n_components_, model.converged_) == (3, True)
        assert model.means_.shape == (3, 3)
        np.testing.assert_array_equal(model.labels_, model.predict(X))
        np.testing.assert_array_equal(model.labels_, make(kind).fit_predict(X))
        assert model.outliers_.dtype == bool
        assert model.outliers_.shape == (300,)
        assert model.n_iter_ == len(model.lower_bounds_) > 0
        assert model.lower_bound_ == pytest.approx(model.score(X), abs=1e-2)

    def test_records_make_data_frames(self, kind):
        model, _ = fitted(kind)
        history, selection = pd.DataFrame(model.history_), pd.DataFrame(model.selection_)
        assert list(history) == ["iteration", "stage", "n_components", "log_likelihood"]
        assert history.n_components.iloc[-1] == selection.n_components[0] == 3
        assert selection.criterion.idxmin() == 0

    def test_criteria_follow_their_formulas(self, kind):
        model, X = fitted(kind, n_components=4)
        weights = np.arange(len(X)) % 3
        repeated = np.repeat(X, weights, axis=0)
        deviance = -2 * model.score_samples(repeated).sum()
        bic = deviance + model.n_parameters_ * np.log(len(repeated))
        icl = bic - 2 * np.log(model.predict_proba(repeated).max(axis=1)).sum()
        assert model.bic(X, weights) == pytest.approx(bic)
        assert model.icl(X, weights) == pytest.approx(icl)
        assert model.aic(X, weights) == pytest.approx(deviance + 2 * model.n_parameters_)
        assert model.score(X, sample_weight=weights) == pytest.approx(model.score(repeated))

    def test_sample_follows_the_seed(self, kind):
        model, _ = fitted(kind)
        X, labels = model.sample(200)
        assert np.mean(model.predict(X) == labels) > 0.95
        np.testing.assert_array_equal(model.sample(200)[0], X)
        assert not np.array_equal(model.set_params(random_state=1).sample(200)[0], X)
        with pytest.raises(ValueError, match="n_samples"):
            model.sample(0)

    @pytest.mark.parametrize("as_start", [lambda labels: labels, lambda labels: np.eye(3)[labels]])
    def test_a_start_fixes_the_order(self, kind, as_start):
        X, truth = groups(kind)
        labels = (truth + 1) % 3
        assert np.mean(kind(init_params=as_start(labels)).fit_predict(X) == labels) > 0.99

    def test_warm_start_continues(self, kind):
        X, truth = groups(kind)
        start = np.where(np.arange(len(X)) < 20, truth, (truth > 0) * 1)
        steps = {"init_params": start, "algorithm": "em", "tol": 0}
        steps |= {"covariance_type": "full"} if hasattr(kind(), "covariance_type") else {}
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            warm = kind(max_iter=1, warm_start=True, **steps).fit(X).fit(X).fit(X)
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            whole = kind(max_iter=3, **steps).fit(X)
        np.testing.assert_allclose(warm.means_, whole.means_, rtol=1e-6)
        assert not warm.converged_


@pytest.mark.parametrize(
    "seeding", ["kmeans", "k-means++", "random", "random_from_data", "uniform"]
)
def test_named_seedings(seeding):
    model, X = fitted(Gaussian, n_components=3, init_params=seeding, n_init=5)
    assert same_partition(model.labels_, np.arange(len(X)) % 3)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_generators_as_seeds(generator):
    first, second = (fitted(Gaussian, random_state=generator(5))[0] for _ in range(2))
    assert first.history_ == second.history_


def test_a_list_of_models_is_searched():
    model, _ = fitted(Gaussian, covariance_type=["EEV", "diag"])
    assert {trial["covariance_type"] for trial in model.selection_} == {"EEV", "VVI"}
    assert model.covariances_.shape == (3, 3, 3)
    np.testing.assert_allclose(model.covariances_ @ model.precisions_, [np.eye(3)] * 3, atol=1e-12)


def test_rates():
    assert fitted(ms.PoissonMixture)[0].rates_.max() == pytest.approx(250, rel=0.05)
    assert fitted(ms.ExponentialMixture)[0].rates_.min() == pytest.approx(1e-5, rel=0.3)


def test_noise_has_the_label_minus_one_and_the_last_column():
    X, _ = groups(Gaussian)
    X = np.vstack([X, np.random.default_rng(1).uniform(-500, 900, (30, 3))])
    model = make(Gaussian, noise=True).fit(X)
    assert np.mean(model.labels_[300:] == -1) > 0.9
    assert model.weights_.sum() + model.noise_weight_ == pytest.approx(1)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1) == 3, model.labels_ == -1)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical", "VEV"])
def test_marginal_times_conditional_is_the_joint(covariance_type):
    frame = pd.DataFrame(groups(Gaussian)[0], columns=NAMES)
    model = make(Gaussian, n_components=3, covariance_type=covariance_type).fit(frame)
    row = frame.iloc[[5]]
    marginal = model.marginal(["depth", 0])
    conditional = model.condition([-1, "width"], row[["depth", "width"]].iloc[0])
    assert marginal.feature_names_in_.tolist() == ["depth", "width"]
    assert marginal.score(row[["depth", "width"]]) + conditional.score(
        row[["height"]]
    ) == pytest.approx(model.score(row))
    assert "height" in conditional.summary()


@pytest.mark.parametrize("columns", [3, "width", [0, 0], [], 0.5, True])
def test_bad_choices_of_columns(columns):
    model, _ = fitted(Gaussian)
    with pytest.raises(ValueError, match="column"):
        model.marginal(columns)


def test_parameters_set_by_hand_take_effect():
    model = Gaussian(2, covariance_type="full", random_state=0)
    model.weights_, model.means_ = np.array([0.25, 0.75]), np.array([[0.0, 0], [5, 5]])
    model.covariances_ = np.array([np.eye(2), [[2, 1], [1, 2]]])
    X, _ = model.sample(50)

    def density():
        parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
        return sum(weight * multivariate_normal(*normal).pdf(X) for weight, *normal in parts)

    np.testing.assert_allclose(model.score_samples(X), np.log(density()))
    model.means_ = model.means_ + 1
    np.testing.assert_allclose(model.score_samples(X), np.log(density()))
    with pytest.raises(ValueError, match="read-only"):
        model.means_[0, 0] = 3


class TestWatching:
    def test_a_callback_sees_the_iterations(self):
        records = []
        model, _ = fitted(Gaussian, callback=records.append)
        assert records[-1].keys() == model.history_[-1].keys()
        assert records[-1]["log_likelihood"] == model.history_[-1]["log_likelihood"]
        np.testing.assert_array_equal(model.means_, fitted(Gaussian)[0].means_)

    def test_a_callback_stops_the_fit(self):
        records = []
        model, X = fitted(Gaussian, callback=lambda r: records.append(r) or len(records) == 3)
        assert (len(records), model.termination_, model.converged_) == (3, "callback", False)
        assert np.isfinite(model.score(X))

    def test_an_error_in_the_callback_propagates_and_changes_nothing(self):
        model, X = fitted(Gaussian)
        means = model.means_
        with pytest.raises(ZeroDivisionError):
            model.set_params(callback=lambda _: 1 / 0).fit(X[:, :2])
        assert model.means_ is means
        assert model.n_features_in_ == 3

    def test_max_time_returns_a_model_and_says_so(self):
        with pytest.warns(ConvergenceWarning, match="max_time"):
            model, X = fitted(Gaussian, max_time=0.01, callback=lambda _: time.sleep(0.02))
        assert model.termination_ == "max_time"
        assert "max_time" in model.summary()
        assert np.isfinite(model.score(X))

    def test_only_verbose_shows_progress(self, capsys):
        fitted(Gaussian)
        assert capsys.readouterr() == ("", "")
        fitted(Gaussian, verbose=True)
        assert "k=3" in capsys.readouterr().err
