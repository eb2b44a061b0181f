"""Whatever the shape, dtype, strides, weights or labels: a valid model, or a clear error."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mixscout as ms
from bench.adapters import mixture_class

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)

CAUSE = re.compile(r"\b(rows?|columns?|weights?|sample_weight|samples?|label(s|led)?)\b")
EXTREMES = [0.0, -1.0, 5e-324, 1e-300, 1e-90, 1e11, 1e30, 1e99, -1e99, 1e308, np.inf, np.nan]
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
}


@dataclass
class Table:
    family: str
    X: np.ndarray
    weights: np.ndarray | None
    is_benign: bool  # Nothing in it is a reason to refuse.


@st.composite
def tables(draw):
    family = draw(st.sampled_from(["gaussian", "gaussian", "poisson", "exponential"]))
    n, d = (
        draw(st.sampled_from([40, 1, 2, 3, 7, 17, 65, 130, 257])),
        draw(st.sampled_from([2, 1, 3, 5, 9, 17])),
    )
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = np.abs(rng.normal(size=(n, d)) + 8 * rng.integers(1, 4, (n, 1)))
    dtype = np.dtype(draw(st.sampled_from(["f8", "f8", "f4", "f2", ">f8", "i8", "u1"])))
    if family == "poisson" or draw(st.booleans()):
        X = np.rint(X)
    elif dtype == "f8":
        X *= 10.0 ** rng.choice(draw(st.sampled_from([[0], [-60], [60], [-30, 0, 30]])), d)
    quirks = draw(
        st.sets(st.sampled_from(["constant", "duplicate", "ties", "holes", "extreme"]), max_size=2)
    )
    if "constant" in quirks:
        X[:, 0] = X[0, 0]
    if "duplicate" in quirks:
        X[:, -1] = X[:, 0]
    if "ties" in quirks:
        X[n // 3 :] = X[0]
    if dtype.kind == "f" and "holes" in quirks:
        X[rng.random(X.shape) < 0.2] = np.nan
    if dtype.kind == "f" and "extreme" in quirks:
        X[rng.integers(n), rng.integers(d)] = draw(st.sampled_from(EXTREMES))
    weights = draw(
        st.sampled_from([None, None, [1, 2, 3], [0, 1, 1], [0.3, 1.7], [1e-9], [1e-9, 1, 1e9]])
    )
    with np.errstate(over="ignore"):
        X = LAYOUTS[draw(st.sampled_from(sorted(LAYOUTS)))](X.astype(dtype))
    is_varied = len(np.unique(X[:, -1][~np.isnan(X[:, -1])])) >= 6
    is_benign = n >= 40 and is_varied and "extreme" not in quirks and weights != [1e-9]
    return Table(family, X, None if weights is None else rng.choice(weights, n), is_benign)


@st.composite
def mixtures(draw, family, n_components=("auto",)):
    options = {
        "algorithm": ["sem", "em", "cem"],
        "criterion": ["bic", "icl", "aic"],
        "n_components": n_components,
        "equal_weights": [False, False, True],
    }
    if family == "gaussian":
        options["covariance_type"] = [
            "auto",
            "auto",
            "full",
            "tied",
            "diag",
            "spherical",
            "VEV",
            "EVE",
        ]
    chosen = {name: draw(st.sampled_from(values)) for name, values in options.items()}
    return mixture_class(family)(random_state=0, **chosen)


def fits(model, table, y=None):
    """Fit, and check that any refusal is clear and has a reason."""
    before = table.X.copy()
    try:
        model.fit(table.X, y, sample_weight=table.weights)
    except ValueError as error:
        if table.is_benign or not CAUSE.search(str(error)):
            raise
        return False
    finally:
        assert_array_equal(table.X, before)
    return True


def assert_valid_probabilities(model, X, n_groups):
    probabilities = model.predict_proba(X)
    assert probabilities.shape == (len(X), n_groups)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


@seeded
@given(tables(), st.data())
def test_a_mixture_is_valid(table, data):
    model = data.draw(mixtures(table.family, ("auto", 1, 2, 3)))
    if fits(model, table):
        assert model.n_components in ("auto", model.n_components_)
        assert model.weights_.min() > 0
        assert model.weights_.sum() == pytest.approx(1)
        assert np.isfinite(model.means_).all()
        assert np.isfinite(model.lower_bound_)
        assert not np.isnan(model.score_samples(table.X)).any()
        assert np.isfinite(model.sample(5)[0]).all()
        assert_array_equal(model.predict(table.X), model.labels_)
        assert_valid_probabilities(model, table.X, model.n_components_)
        if table.family == "gaussian":
            assert np.isfinite(model.precisions_cholesky_).all()
            assert np.isfinite(model.impute(table.X)).all()


@seeded
@given(tables(), st.sampled_from(["auto", 1, 2]), st.data())
def test_a_clustering_is_valid(table, n_clusters, data):
    model = ms.MixtureClustering(
        data.draw(mixtures(table.family)), n_clusters=n_clusters, random_state=0
    )
    if fits(model, table):
        assert n_clusters in ("auto", model.n_clusters_)
        assert set(model.labels_) <= set(range(model.n_clusters_))
        assert_valid_probabilities(model, table.X, model.n_clusters_)


@seeded
@given(tables(), st.integers(1, 3), st.sampled_from([1, 2, 5]), st.data())
def test_a_classifier_is_valid(table, n_classes, every, data):
    rows = np.arange(len(table.X))
    labelled = (rows % every == 0) & (True if table.weights is None else table.weights > 0)
    y = np.where(labelled, 10 * (rows % n_classes), -1)
    model = ms.MixtureClassifier(data.draw(mixtures(table.family)), random_state=0)
    if fits(model, table, y):
        assert_array_equal(model.transduction_[labelled], y[labelled])
        assert set(model.classes_) == set(y[labelled]) | set(model.new_classes_)
        assert set(model.transduction_) <= set(model.classes_)
        assert_valid_probabilities(model, table.X, len(model.classes_))
