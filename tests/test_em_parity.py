"""EM from a given start equals scikit-learn's, and every kernel equals NumPy, on every CPU path."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bench import peers
from bench.adapters import following
from bench.datasets import mixture_data, with_holes
from bench.measure import in_new_process
from bench.oracles import mixture, model
from mixscout import _core

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# No size is a multiple of a vector or of a tile.
SHAPES = [(203, 1, 2), (1001, 2, 9), (777, 7, 3), (1531, 19, 5), (613, 67, 2)]
ATTRIBUTES = [
    "weights_",
    "means_",
    "covariances_",
    "precisions_",
    "precisions_cholesky_",
    "lower_bound_",
]
METHODS = ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]


def assert_equals_scikit_learn(kind, shape, separation, reg_covar):
    data = mixture_data(*shape, separation, kind)
    ours = following(data.start, 7, reg_covar=reg_covar).fit(data.X)
    theirs = peers.sklearn_em(data.start, 7, reg_covar).fit(data.X)
    assert ours.n_iter_ == 7
    pairs = {name: (getattr(ours, name), getattr(theirs, name)) for name in ATTRIBUTES}
    pairs |= {
        name: (getattr(ours, name)(data.X), getattr(theirs, name)(data.X)) for name in METHODS
    }
    for name, (actual, expected) in pairs.items():
        where = f"{name}: {kind}, {shape}, separation {separation}"
        assert np.shape(actual) == np.shape(expected), where
        assert_allclose(actual, expected, rtol=1e-8, atol=1e-8, err_msg=where)


def assert_equals_numpy(kind, algorithm, dtype, holes):
    data = mixture_data(1013, 5, 3, 4, kind)
    X = with_holes(data.X, holes).astype(dtype)
    ours = following(data.start, 3, algorithm).fit(X)
    theirs = mixture.fit(X.astype(float), data.start, 3, algorithm)
    where, tolerance = f"{kind}, {algorithm}, {dtype}, {holes}", 1e-9 if dtype == "f8" else 1e-4
    assert_allclose(ours.lower_bounds_, theirs.log_likelihoods, rtol=tolerance, err_msg=where)
    if algorithm == "em":
        expected = model.predict_proba(X.astype(float), theirs.model)
        assert_allclose(ours.predict_proba(X), expected, atol=10 * tolerance, err_msg=where)


def check_every_kernel():
    for kind, shape in product(model.GAUSSIAN_KINDS, SHAPES):
        assert_equals_scikit_learn(kind, shape, 2, 1e-6)
    for kind, algorithm, dtype in product(model.KINDS, ("em", "sem", "cem"), ("f8", "f4")):
        assert_equals_numpy(kind, algorithm, dtype, 0)
    for kind in ("full", "tied"):
        assert_equals_numpy(kind, "em", "f8", 0.15)
    return _core.instruction_set()


@pytest.mark.parametrize("name", _core.supported_instruction_sets())
def test_every_instruction_set(name):
    assert in_new_process(check_every_kernel, MIXSCOUT_ISA=name) == name


@pytest.mark.parametrize("kind", model.GAUSSIAN_KINDS)
@pytest.mark.parametrize(("separation", "reg_covar"), [(1, 0), (8, 0), (60, 0.1)])
def test_overlap_and_regularisation(kind, separation, reg_covar):
    assert_equals_scikit_learn(kind, (20_011, 6, 4), separation, reg_covar)


def test_a_large_offset_costs_no_accuracy():
    data = mixture_data(2000, 3, 3, 4)
    far = model.Model("full", data.start.weights, data.start.means + 1e8, data.start.covariances)
    near, moved = following(data.start, 5).fit(data.X), following(far, 5).fit(data.X + 1e8)
    assert_allclose(moved.covariances_, near.covariances_, atol=1e-6)
    assert_array_equal(moved.labels_, near.labels_)
