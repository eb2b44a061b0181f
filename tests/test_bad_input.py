"""Bad input gets a ValueError that names the cause, and changes nothing."""

import datetime
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import mixscout as ms
from tests.estimators import ESTIMATORS, MIXTURES, NAMES, fit, fitted, groups, make

WEIGHTED = [
    kind for kind in ESTIMATORS if "sample_weight" in inspect.signature(kind.fit).parameters
]


def with_cell(X, value, dtype=float):
    X = X.astype(dtype)
    X[41, 1] = value
    return X


PLACE = "row 41, column 1"
BAD_DATA = {
    "infinity": (lambda X: with_cell(X, np.inf), PLACE),
    "huge": (lambda X: with_cell(X, 1e200), PLACE),
    "text in objects": (lambda X: with_cell(X, "n/a", object), f"'n/a'.*text.*{PLACE}"),
    "text in a list": (lambda X: with_cell(X, "7", object).tolist(), f"'7'.*text.*{PLACE}"),
    "text in text": (lambda X: with_cell(X, "n/a", str), f"'n/a'.*{PLACE}"),
    "date": (lambda X: with_cell(X, datetime.date(2020, 1, 1), object), PLACE),
    "too large an integer": (lambda X: with_cell(X, 10**400, object), PLACE),
    "dates": (lambda X: X.astype(int).astype("datetime64[s]"), "datetime64"),
    "complex": (lambda X: X + 1j, "Complex"),
    "sparse": (sparse.csr_array, "Sparse"),
    "1-D": (lambda X: X[:, 0], "2D"),
    "3-D": (lambda X: X[:, :, None], "2D"),
    "no rows": (lambda X: X[:0], "empty"),
    "no columns": (lambda X: X[:, :0], "empty"),
    "ragged": (lambda X: [*X[1:].tolist(), [1.0]], "equal lengths"),
}


@pytest.mark.parametrize("kind", ESTIMATORS)
class TestEveryEstimator:
    @pytest.mark.parametrize(("spoil", "cause"), BAD_DATA.values(), ids=BAD_DATA)
    def test_bad_data(self, kind, spoil, cause):
        model, X = fitted(kind)
        before = dict(vars(model))
        if kind is ms.LatentClassMixture and cause == "datetime64":
            pytest.skip("it takes dates")
        with pytest.raises(ValueError, match=cause):
            fit(model, spoil(X))
        with pytest.raises(ValueError, match=cause):
            model.predict(spoil(X))
        assert vars(model).keys() == before.keys()
        assert all(vars(model)[name] is value for name, value in before.items())

    @pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
    @pytest.mark.parametrize(("value", "dtype"), [(np.inf, float), ("n/a", str)])
    def test_a_frames_error_names_the_column(self, kind, frame, value, dtype):
        X, _ = groups(kind)
        columns = dict(zip(NAMES, X.T, strict=True)) | {"height": with_cell(X, value, dtype)[:, 1]}
        with pytest.raises(ValueError, match=f"{PLACE}.*'height'"):
            fit(make(kind), frame(columns))

    def test_wrong_columns_at_predict(self, kind):
        model, X = fitted(kind)
        with pytest.raises(ValueError, match=r"2 features.*expecting 3"):
            model.predict(X[:, :2])

    def test_a_failed_first_fit_leaves_it_unfitted(self, kind):
        X, _ = groups(kind)
        model = make(kind)
        with pytest.raises(ValueError, match=PLACE):
            fit(model, pd.DataFrame(with_cell(X, np.inf), columns=NAMES))
        assert vars(model) == vars(make(kind))

    @pytest.mark.parametrize("value", ["nonsense", -3, -0.5, float("nan"), object(), -(10**30)])
    def test_every_parameter_is_checked(self, kind, value):
        X, _ = groups(kind)
        for name in kind().get_params():
            with pytest.raises(ValueError, match=name):
                fit(make(kind, **{name: value}), X)


def weights_with(value, dtype=float):
    weights = np.ones(300, dtype)
    weights[41] = value
    return weights


@pytest.mark.parametrize("kind", WEIGHTED)
@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (weights_with(-1), "row 41"),
        (weights_with(np.nan), "row 41"),
        (weights_with(np.inf), "row 41"),
        (weights_with("heavy", object), "sample_weight.*row 41"),
        (np.zeros(300), "zero"),
        (np.ones(299), "sample_weight has 299"),
        (np.ones((300, 2)), "sample_weight must be 1D"),
    ],
)
def test_bad_weights(kind, weights, cause):
    model, X = fitted(kind)
    with pytest.raises(ValueError, match=cause):
        fit(model, X, sample_weight=weights)
    if kind in MIXTURES:
        with pytest.raises(ValueError, match=cause):
            model.bic(X, sample_weight=weights)


@pytest.mark.parametrize(
    ("kind", "value"),
    [(ms.PoissonMixture, -1), (ms.PoissonMixture, 2.5), (ms.ExponentialMixture, -1e-9)],
)
def test_values_outside_the_family(kind, value):
    model, X = fitted(kind)
    for call in (model.fit, model.predict, model.score):
        with pytest.raises(ValueError, match=PLACE):
            call(with_cell(X, value))


def test_the_least_span_of_a_column_is_the_stated_one():
    X, _ = groups(ms.GaussianMixture)
    unit_span = X / np.ptp(X, axis=0)
    assert make(ms.GaussianMixture).fit(unit_span * [1, 1.01e-100, 1]).n_components_ == 3
    with pytest.raises(ValueError, match=r"olumn 1.*1e-100"):
        ms.GaussianMixture().fit(unit_span * [1, 0.99e-100, 1])


@pytest.mark.parametrize("kind", [kind for kind in MIXTURES if kind is not ms.LatentClassMixture])
def test_a_column_with_no_value(kind):
    frame = pd.DataFrame(groups(kind)[0], columns=NAMES).assign(depth=np.nan)
    with pytest.raises(ValueError, match=r"olumn 2.*'depth'"):
        make(kind).fit(frame)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": True}, "n_components"),
        ({"n_components": 301}, "distinct"),
        ({"covariance_type": []}, "covariance_type"),
        ({"covariance_type": ["VVV", "IVI"]}, "IVI"),
        ({"weights_init": [0.5, 0.6]}, "weights_init"),
        ({"weights_init": [1.5, -0.5]}, "weights_init"),
        ({"n_components": 3, "weights_init": [0.5, 0.5]}, "weights_init"),
        ({"means_init": np.zeros((3, 2))}, "means_init"),
        ({"means_init": np.full((3, 3), np.nan)}, "means_init"),
        ({"means_init": np.eye(3), "weights_init": [0.5, 0.5]}, "means_init"),
        ({"precisions_init": -np.tile(np.eye(3), (2, 1, 1))}, "precisions_init"),
        ({"precisions_init": np.tile(np.tri(3), (2, 1, 1))}, "precisions_init"),
        ({"precisions_init": np.eye(3), "covariance_type": "tied"}, "n_components"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "precisions_init"),
        ({"init_params": np.zeros(299, int)}, "init_params has 299"),
        ({"init_params": np.arange(300) % 3, "n_components": 2}, "row 2"),
        ({"init_params": np.arange(300) % 3 / 2}, "row 1"),
        ({"init_params": np.ones((300, 2)), "n_components": 3}, "init_params"),
        ({"init_params": -np.ones((300, 2))}, "row 0"),
        ({"n_threads": 0}, "n_threads"),
    ],
)
def test_bad_mixture_parameters(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        ms.GaussianMixture(**parameters).fit(groups(ms.GaussianMixture)[0])
