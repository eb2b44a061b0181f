"""The number of components at any scale, and the figures that are reported for the choice."""

import itertools

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari

import mixscout as ms
from bench.suites.recovery import _count_many
from tests import everyday_mixtures as everyday

IRIS = load_iris().data


@pytest.mark.parametrize("case", [everyday.hundred_on_a_grid, everyday.two_hundred_in_ten_columns])
def test_hundreds_of_groups(case):
    X, y, _ = case(np.random.default_rng(0))
    model = ms.GaussianMixture(random_state=0).fit(X)
    assert model.n_components_ == y.max() + 1
    assert ari(y, model.labels_) > 0.95


@pytest.mark.parametrize(("side", "n_axes", "is_turned"), [(8, 2, 0), (2, 6, 0), (2, 6, 1)])
def test_a_grid_among_columns_of_noise(side, n_axes, is_turned):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6400, 10))
    X[:, :n_axes] += 6 * np.tile(list(itertools.product(range(side), repeat=n_axes)), (100, 1))
    if is_turned:
        X = X @ np.linalg.qr(rng.normal(size=(10, 10)))[0]
    assert ms.GaussianMixture(random_state=0).fit(X).n_components_ == 64


def test_no_wide_component_is_left_over_a_few_of_many_groups():
    # On this layout splits find all groups but five, which are too few for the test of clumping.
    assert _count_many("hexagonal", seed=25) is None


@pytest.mark.parametrize("criterion", ["bic", "icl", "aic"])
@pytest.mark.parametrize("kind", ["rounded", "outlier", "dependent", "weighted", "large"])
def test_a_fit_has_one_criterion(kind, criterion):
    rng = np.random.default_rng(0)
    X = {
        "outlier": np.r_[IRIS, [[100] * 4]],
        "dependent": np.c_[IRIS, IRIS.sum(axis=1)],
        "large": everyday.blobs(rng, [15_000] * 2, 2)[0].round(1),
    }.get(kind, IRIS)
    weights = rng.uniform(100, 300, len(X)) if kind == "weighted" else None
    model = ms.GaussianMixture(criterion=criterion, random_state=0).fit(X, sample_weight=weights)
    value = getattr(model, criterion)(X, weights)
    assert model.selection_[0]["criterion"] == pytest.approx(value, rel=1e-9)
    assert f"{value:.1f}" in model.summary()
    assert len({row["n_rows"] for row in model.selection_}) == 1
    assert min(row["delta"] for row in model.selection_) == 0


def test_runners_up_are_as_good_as_direct_fits():
    selection = ms.GaussianMixture(random_state=0).fit(IRIS).selection_
    assert len(selection) > 1
    for row in selection:
        direct = ms.GaussianMixture(row["n_components"], covariance_type=row["covariance_type"])
        assert row["criterion"] < direct.set_params(random_state=0).fit(IRIS).bic(IRIS) + 2


def test_all_models_reach_mclusts_choice():
    model = ms.GaussianMixture(covariance_type="all", random_state=0).fit(IRIS)
    assert len({trial["covariance_type"] for trial in model.trials_}) == 14
    assert model.bic(IRIS) < 561.728 + 2  # Mclust 6.0.0: VEV with two components.


@pytest.mark.parametrize("kind", ["plain", "outlier", "dependent", "gaps", "noise", "float32"])
def test_the_pass_that_scores_a_fit_labels_its_rows_as_predict_does(kind):
    rng = np.random.default_rng(0)
    X = everyday.blobs(rng, [6000] * 3, 3, gap=3)[0]
    X = {
        "outlier": np.r_[X, [[1e4] * 3]],
        "dependent": np.c_[X, X.sum(axis=1)],
        "gaps": np.where(rng.random(X.shape) < 0.05, np.nan, X),
        "noise": np.r_[X, rng.uniform(-20, 20, (500, 3))],
        "float32": X.astype(np.float32),
    }.get(kind, X)
    weights = rng.integers(0, 2, len(X)) | (np.arange(len(X)) >= 18_000)
    model = ms.GaussianMixture(3, covariance_type="full", noise=kind == "noise", random_state=0)
    model.fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    assert model.outliers_.any() == (kind in ("outlier", "noise"))
    assert model.selection_[0]["criterion"] == pytest.approx(model.bic(X, weights), rel=1e-7)


def test_runners_up_on_rounded_rows_are_finished_as_the_chosen_fit_is():
    rng = np.random.default_rng(0)
    X = rng.normal(rng.choice([0, 12], (3000, 1)), 1.2, (3000, 3)).round()
    model = ms.GaussianMixture(covariance_type=("EEI", "VVI"), random_state=0).fit(X)
    other = next(row for row in model.selection_[1:] if row["n_components"] == 2)
    direct = ms.GaussianMixture(2, covariance_type=other["covariance_type"], random_state=0)
    assert other["criterion"] == pytest.approx(direct.fit(X).bic(X), abs=0.5)


@pytest.mark.parametrize("seed", [2, 3])
def test_a_grid_of_groups_that_touch(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(64, size=30_000)
    X = 4.3 * np.c_[y // 8, y % 8] + rng.normal(size=(len(y), 2))
    assert ms.GaussianMixture(random_state=seed).fit(X).n_components_ == 64
