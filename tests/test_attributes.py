"""The fitted attributes always describe the model that predicts."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.utils import estimator_html_repr

import mixscout as ms
from mixscout import _report
from tests.estimators import ESTIMATORS, fit, fitted, groups

COPIES = {
    "itself": lambda model: model,
    "pickle": lambda model: pickle.loads(pickle.dumps(model)),
    "deepcopy": copy.deepcopy,
}


@pytest.mark.parametrize("copied", COPIES.values(), ids=COPIES)
class TestEdits:
    def test_an_augmented_assignment_reaches_the_model(self, copied):
        original, X = fitted(ms.GaussianMixture)
        expected, model = original.score_samples(X), copied(original)
        model.means_ += 1
        np.testing.assert_allclose(model.score_samples(X + 1), expected)

    @pytest.mark.parametrize(
        ("kind", "name"),
        [
            (ms.GaussianMixture, "means_"),
            (ms.PoissonMixture, "rates_"),
            (ms.AdaptiveKMeans, "cluster_centers_"),
            (ms.SequentialClassifier, "covariance_"),
        ],
    )
    def test_an_edit_in_place_is_refused_with_the_remedy(self, copied, kind, name):
        array = getattr(copied(fitted(kind)[0]), name)
        with pytest.raises(ValueError, match="Edit a copy"):
            array[0] += 1
        edited = array.copy()
        edited[0] += 1
        np.testing.assert_array_equal(edited[0], array[0] + 1)
        assert type(array * 2) is type(pickle.loads(pickle.dumps(array))) is np.ndarray


def test_an_assignment_that_the_model_would_ignore_is_refused():
    model, _ = fitted(ms.AdaptiveKMeans)
    with pytest.raises(AttributeError, match="cannot be assigned"):
        model.cluster_centers_ += 1


@pytest.mark.parametrize("model", [ms.GaussianMixture(), fitted(ms.GaussianMixture)[0]])
def test_a_notebook_shows_a_model_between_assignments(model):
    model.means_ = np.zeros((2, 3))
    assert "GaussianMixture" in estimator_html_repr(model)
    with pytest.raises(ValueError, match="weights_"):
        model.predict(np.zeros((1, 3)))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_summary_describes_one_fit_although_another_ends_meanwhile(kind, monkeypatch):
    model, _ = fitted(kind)
    expected, describe = model.summary(), _report.describe_outliers

    def refit_and_describe(*arguments):
        fit(model, groups(kind, 150, seed=1)[0][:, :2])
        return describe(*arguments)

    monkeypatch.setattr(_report, "describe_outliers", refit_and_describe)
    assert model.summary() == expected
    assert model.n_features_in_ == 2
