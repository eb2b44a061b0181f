"""The 14 covariance models reach mclust's optima and keep their constraints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.datasets import load_iris, load_wine

import mixscout as ms
from bench.adapters import as_model, converged_em, n_parameters
from bench.datasets import mixture_data, with_holes
from bench.oracles.model import log_joint, sample, score_samples

# The log-likelihood and parameter count of mclust 6.0.0's me(), started from the true classes.
MCLUST = {
    "EII": {"iris": (-401.80218, 15), "wine": (-11496.28371, 42)},
    "VII": {"iris": (-384.31410, 17), "wine": (-11183.51740, 44)},
    "EEI": {"iris": (-361.42552, 18), "wine": (-3422.79009, 54)},
    "VEI": {"iris": (-339.46873, 20), "wine": (-3387.24802, 56)},
    "EVI": {"iris": (-340.08558, 24), "wine": (-3309.97875, 78)},
    "VVI": {"iris": (-306.86046, 26), "wine": (-3294.26188, 80)},
    "EEE": {"iris": (-256.35404, 24), "wine": (-3171.22928, 132)},
    "VEE": {"iris": (-237.56016, 26), "wine": (-3134.05255, 134)},
    "EVE": {"iris": (-234.14024, 30), "wine": (-3040.56467, 156)},
    "VVE": {"iris": (-215.24087, 32), "wine": (-3014.81438, 158)},
    "EEV": {"iris": (-214.85038, 36), "wine": (-2920.34631, 288)},
    "VEV": {"iris": (-186.07328, 38), "wine": (-2865.22648, 290)},
    "EVV": {"iris": (-205.53588, 42), "wine": (-2843.22529, 312)},
    "VVV": {"iris": (-180.18548, 44), "wine": (-2781.24413, 314)},
}
SETS = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
UNIT_FREE = {"EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV", "VVV"}
every_model = pytest.mark.parametrize("code", MCLUST)


def all_equal(values):
    return np.allclose(values, values[0], rtol=1e-6, atol=1e-9)


@every_model
@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("reg_covar", "tolerance"), [(0, 1e-3), ("auto", 0.5)])
def test_mclusts_optimum(code, name, reg_covar, tolerance):
    (X, y), (expected, count) = SETS[name], MCLUST[code][name]
    model = converged_em(y, code, reg_covar).fit(X)
    reached = score_samples(X, as_model(model)).sum()
    assert reached >= expected - tolerance
    assert code == "VVE" or reached <= expected + tolerance  # mclust's VVE stops short.
    assert n_parameters(model, X) == count


@every_model
@pytest.mark.parametrize(("algorithm", "holes"), [("sem", 0), ("cem", 0), ("em", 0.1)])
def test_each_letter_is_a_constraint(code, algorithm, holes):
    X = with_holes(mixture_data(600, 3, 3, 6).X, holes)
    model = ms.GaussianMixture(3, covariance_type=code, algorithm=algorithm, random_state=0).fit(X)
    volume, shape, orientation = code
    volumes = np.linalg.det(model.covariances_) ** (1 / 3)
    unit = model.covariances_ / volumes[:, None, None]
    axes = np.linalg.eigvalsh(unit)
    assert all_equal(volumes) == (volume == "E")
    assert np.allclose(axes, 1) == (shape == "I")
    assert all_equal(axes) == (shape != "V")
    assert np.allclose(unit, unit * np.eye(3)) == (orientation == "I")
    assert np.allclose(unit[0] @ unit, unit @ unit[0]) == (orientation != "V")


@every_model
def test_em_never_lowers_the_likelihood(code):
    X, y = SETS["wine"]
    assert np.diff(converged_em(y, code).fit(X).lower_bounds_).min() > -1e-9


@pytest.mark.parametrize("code", sorted(UNIT_FREE))
def test_unit_free_models_ignore_units(code):
    (X, y), units = SETS["iris"], np.array([1e-4, 1, 30, 1e5])
    plain, scaled = (converged_em(y, code).fit(rows) for rows in (X, X * units))
    assert_allclose(scaled.means_ / units, plain.means_, rtol=1e-4)


@pytest.mark.parametrize("code", sorted(UNIT_FREE))
def test_the_search_finds_the_model_that_drew_the_data(code):
    X, y = SETS["iris"]
    rows = sample(as_model(converged_em(y, code).fit(X)), 4000, np.random.default_rng(0))
    model = ms.GaussianMixture(random_state=0).fit(rows)
    assert (model.n_components_, model.covariance_type_) == (3, code)


def test_a_list_of_codes_is_searched():
    X, _ = SETS["iris"]
    assert (
        ms.GaussianMixture(3, covariance_type=["EII", "VEV"], random_state=0)
        .fit(X)
        .covariance_type_
        == "VEV"
    )


@pytest.mark.parametrize(
    ("code", "expected"), [("VVV", -190.92126), ("EEE", -258.0028), ("VVI", -307.36474)]
)
def test_mclusts_optimum_with_partial_labels(code, expected):
    X, truth = SETS["iris"]
    known = np.arange(150) % 10 == 0
    template = converged_em(np.where(known[:, None], np.eye(3)[truth], 1 / 3), code)
    model = ms.MixtureClassifier(template, n_new_classes=0, proportions="all").fit(
        X, np.where(known, truth, -1)
    )
    joint = log_joint(X, as_model(model.mixture_))
    reached = joint[known, truth[known]].sum() + logsumexp(joint[~known], axis=1).sum()
    assert reached == pytest.approx(expected, abs=1e-3)
