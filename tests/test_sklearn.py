"""The estimators as citizens of scikit-learn."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import estimator_checks

import mixscout as ms
from bench.scores import same_partition
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    NAMES,
    ROW_METHODS,
    assert_same_model,
    few_labels,
    fit,
    fitted,
    groups,
    make,
)


def expected_failures(estimator):
    reasons = {}
    if is_classifier(estimator):
        reasons["check_classifiers_classes"] = "-1 marks an unlabelled row, and is never a class"
    if isinstance(estimator, ms.PoissonMixture):
        for check in ("positive_only_tag_during_fit", "sample_weight_equivalence_on_dense_data"):
            reasons[f"check_{check}"] = "it feeds fractions, which are no counts"
    return reasons


CHECKED = [make(kind) for kind in ESTIMATORS]


@estimator_checks.parametrize_with_checks(CHECKED, expected_failed_checks=expected_failures)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", CHECKED, ids=lambda model: type(model).__name__)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_column_name_checks(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("kind", ESTIMATORS)
class TestEveryEstimator:
    @pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
    def test_pickle_is_exact(self, kind, protocol):
        model, X = fitted(kind)
        assert_same_model(pickle.loads(pickle.dumps(model, protocol)), model, X)

    def test_copies_and_clones_agree(self, kind):
        model, X = fitted(kind)
        assert_same_model(copy.deepcopy(model), model, X)
        assert_same_model(fit(clone(model), X), model, X)

    def test_in_a_pipeline(self, kind):
        X, truth = groups(kind)
        pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[:, ::-1]), make(kind))
        assert same_partition(pipeline.fit(X, few_labels(truth)).predict(X), truth)

    def test_unfitted_calls_say_so(self, kind):
        model = kind()
        for name in (name for name in ROW_METHODS if hasattr(model, name)):
            with pytest.raises(NotFittedError):
                getattr(model, name)([[1.0]])
        with pytest.raises(NotFittedError):
            model.summary()

    def test_a_refit_forgets_the_names(self, kind):
        X, _ = groups(kind)
        model = fit(make(kind), pd.DataFrame(X, columns=NAMES))
        assert model.feature_names_in_.tolist() == NAMES
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            model.predict(X)
        assert not hasattr(fit(model, X), "feature_names_in_")


def test_grid_search_finds_the_size():
    X, _ = groups(ms.GaussianMixture)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), make(ms.GaussianMixture)),
        {"gaussianmixture__n_components": [1, 2, 3]},
        cv=3,
    )
    assert search.fit(X).best_params_ == {"gaussianmixture__n_components": 3}


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_cross_validation_scores_the_labelled_rows(kind):
    X, truth = groups(kind)
    y = np.where(np.arange(len(X)) % 5 < 2, truth, -1)
    assert cross_val_score(make(kind), X, y, cv=3).tolist() == [1, 1, 1]


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_scikit_learn_script_gives_the_same_numbers(covariance_type):
    X = np.random.default_rng(0).normal(size=(400, 2)) + np.arange(400)[:, None] % 3 * 2
    precisions = {
        "full": np.tile(np.eye(2), (3, 1, 1)),
        "tied": np.eye(2),
        "diag": np.ones((3, 2)),
        "spherical": np.ones(3),
    }
    parameters = {
        "covariance_type": covariance_type,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": X[:3],
        "precisions_init": precisions[covariance_type],
        "reg_covar": 1e-6,
        "tol": 0,
        "max_iter": 4,
        "warm_start": True,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        ours = ms.GaussianMixture(3, algorithm="em", **parameters).fit(X).fit(X)
        theirs = sklearn.mixture.GaussianMixture(3, **parameters).fit(X).fit(X)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-8, err_msg=name)
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), 1e-7, 1e-12)
