"""Standard errors against textbook formulas, and stability against data with a known answer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import mixscout as ms
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    MIXTURES,
    attributes,
    few_labels,
    fit,
    fitted,
    groups,
    make,
    mixed_frame,
)

LABELS = few_labels(np.arange(300) % 3)


def two_groups(n=1000, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 2)) * [1, 3] + 12 * (np.arange(n) % 4 == 0)[:, None]


def errors_of(model, X, n_resamples=400, **arguments):
    model.fit(X, **arguments)
    return ms.bootstrap(model, X, None, n_resamples, 0, **arguments).standard_errors


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_clear_groups_are_stable_and_threads_change_no_bit(kind):
    model, X = fitted(kind, n_threads=1)
    before = attributes(model)
    result = ms.bootstrap(model, X, LABELS, n_resamples=6, random_state=0)
    assert result.stability.shape == (3,)
    assert (result.stability > 0.95).all()
    assert "stable" in repr(result)
    np.testing.assert_equal(attributes(model), before)
    again = ms.bootstrap(model.set_params(n_threads=3), X, LABELS, n_resamples=6, random_state=0)
    np.testing.assert_equal(vars(again), vars(result))
    assert ("weights_" in result.standard_errors) == (kind in MIXTURES)
    for name, errors in result.standard_errors.items():
        assert errors.shape == getattr(model, name).shape
        assert result.intervals()[name].shape == (2, *errors.shape)
        assert np.isfinite(errors).all()


@pytest.mark.parametrize("algorithm", ["sem", "cem"])
def test_errors_of_separated_groups_are_the_textbook_ones(algorithm):
    model = ms.GaussianMixture(2, covariance_type="diag", algorithm=algorithm, random_state=0)
    errors, sizes = errors_of(model, two_groups()), np.array([[750], [250]])
    np.testing.assert_allclose(errors["weights_"], np.sqrt(0.25 * 0.75 / 1000), rtol=0.12)
    np.testing.assert_allclose(errors["means_"], np.sqrt(model.covariances_ / sizes), rtol=0.12)
    np.testing.assert_allclose(
        errors["covariances_"], model.covariances_ * np.sqrt(2 / sizes), rtol=0.2
    )


def test_errors_of_centres_are_the_textbook_ones():
    errors = errors_of(ms.AdaptiveKMeans(2, random_state=0), two_groups(), 100)
    np.testing.assert_allclose(
        errors["cluster_centers_"], [1, 3] / np.sqrt([[750], [250]]), rtol=0.25
    )


def test_errors_of_overlapping_groups_are_the_spread_over_fresh_data():
    rng = np.random.default_rng(0)
    sets = rng.normal(size=(150, 800, 1)) + 2.5 * (rng.random((150, 800, 1)) < 0.4)
    model = ms.GaussianMixture(covariance_type="tied", algorithm="em", means_init=[[0], [2.5]])
    spread = np.std([model.fit(X).means_ for X in sets], axis=0)
    errors = np.mean([errors_of(model, X, 100)["means_"] for X in sets[:6]], axis=0)
    np.testing.assert_allclose(errors, spread, rtol=0.15)


def test_resampling_makes_no_ties():
    # Repeats that were read as rounding would add their floor to every variance.
    X = two_groups(40)
    model = ms.GaussianMixture(2, covariance_type="diag", random_state=0).fit(X)
    variances = ms.bootstrap(model, X, random_state=0).replicates["covariances_"].mean(axis=0)
    np.testing.assert_allclose(variances[0], model.covariances_[0] * 29 / 30, rtol=0.03)


@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.MixtureClustering])
def test_resampling_is_no_evidence_of_more_groups(kind):
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert (ms.bootstrap(make(kind).fit(X), X, None, 10, 0).n_groups == 1).all()


def test_counts_are_observations_and_other_weights_are_not():
    X = two_groups()
    model = ms.GaussianMixture(2, covariance_type="diag", random_state=0)
    plain = errors_of(model, X)["means_"]
    for rows, weights in ((X, 50), (X, 0.01), (X.repeat(3, axis=0), None)):
        np.testing.assert_allclose(
            errors_of(model, rows, sample_weight=weights)["means_"], plain, rtol=0.15
        )
    values, counts = np.unique(np.random.default_rng(0).poisson(4, 50_000), return_counts=True)
    errors = errors_of(ms.PoissonMixture(1), values[:, None], sample_weight=counts)
    assert errors["rates_"][0, 0] == pytest.approx(np.sqrt(4 / 50_000), rel=0.12)


def test_components_that_change_places_are_matched():
    # Two of them have one mean, and the third is small.
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(0, 1, 300), rng.normal(0, 8, 300), rng.normal(40, 1, 12)][:, None]
    model = ms.GaussianMixture(3, covariance_type="diag", random_state=0).fit(X)
    variances = ms.bootstrap(model, X, None, 200, 0).replicates["covariances_"][:, :, 0]
    assert (variances.argmax(axis=1) == model.covariances_.argmax()).all()


@pytest.mark.parametrize(
    "model",
    [ms.GaussianMixture(5), ms.MixtureClustering(n_clusters=5), ms.AdaptiveKMeans(5)],
    ids=lambda model: type(model).__name__,
)
def test_cuts_through_a_uniform_cloud_are_unstable(model):
    # One cloud can favour one set of cuts by chance.
    clouds = np.random.default_rng(0).random((3, 400, 2))
    model.set_params(random_state=0)
    assert np.mean([ms.bootstrap(model.fit(X), X, None, 5, 0).stability for X in clouds]) < 0.75


def test_frames_gaps_noise_and_redundant_columns():
    frame = mixed_frame()
    result = ms.bootstrap(make(ms.LatentClassMixture).fit(frame), frame, None, 3, 0)
    assert result.standard_errors["probabilities_"]["colour"].shape == (3, 3)
    assert result.intervals(0.5)["probabilities_"]["colour"].shape == (2, 3, 3)
    assert (
        ms.bootstrap(make(ms.MixtureClustering).fit(frame), frame, None, 4, 0).stability.min()
        > 0.95
    )

    X = pd.DataFrame(two_groups(), columns=["a", "b"]).assign(batch=1, twice=lambda x: 2 * x["a"])
    X.loc[::2, "b"] = np.nan
    errors = errors_of(ms.GaussianMixture(2, noise=True, random_state=0), X, 100)
    np.testing.assert_allclose(
        errors["means_"][0], [1, 3 * 1.5**0.5, 0, 2] / np.sqrt(750), rtol=0.25, atol=1e-12
    )
    assert errors["noise_weight_"] < 0.01


def test_wide_rows_have_errors_for_all_but_their_matrices():
    rng = np.random.default_rng(0)
    X = rng.normal(3 * (np.arange(400) % 2)[:, None], 1, (400, 80))
    X += rng.normal(size=(400, 2)) @ rng.normal(size=(2, 80))
    errors = errors_of(ms.GaussianMixture(2, n_factors=2, random_state=0), X, 30)
    assert set(errors) == {"weights_", "means_", "noise_variances_"}
    assert np.median(errors["means_"] / X[::2].std(axis=0)) == pytest.approx(200**-0.5, rel=0.15)


def test_a_fixed_value_has_no_error():
    model = ms.GaussianMixture(2, means_init=[[0.1, 0.1]], fixed={"means": [0]}, random_state=0)
    errors = errors_of(model, two_groups(), 10)["means_"]
    assert (errors[0] == 0).all()
    assert (errors[1] > 0).all()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_classes_keep_their_order_and_a_single_label(kind):
    X, _ = groups(kind)
    y = np.array(["z", "a", *[None] * 298])
    model = make(kind).fit(X, y)
    assert ms.bootstrap(model, X, y, 5, 0).groups == model.classes_.tolist()
    with pytest.raises(ValueError, match="needs the y"):
        ms.bootstrap(model, X)
    with pytest.raises(ValueError, match="other classes"):
        ms.bootstrap(model, X, LABELS)


def test_the_progress_bar_reaches_its_end(capsys):
    ms.bootstrap(*fitted(ms.GaussianMixture), n_resamples=30, verbose=True)
    assert "30/30" in capsys.readouterr().err


def test_bad_input():
    model, X = fitted(ms.GaussianMixture)
    for arguments, message in [
        ((object(), X), "an estimator of mixscout"),
        ((model, X[:, :2]), "features"),
        ((model, X, None, 1), "n_resamples must be from 2"),
        ((model, X, None, 10**9), "n_resamples must be from 2"),
        ((model, X, None, 2.5), "an integer"),
        ((model, np.where(X > 0, np.inf, X)), "row 0"),
        ((fit(ms.AdaptiveKMeans(40), X[:40]), X[:40]), "cannot be fitted to a resample"),
    ]:
        with pytest.raises(ValueError, match=message):
            ms.bootstrap(*arguments)
    with pytest.raises(NotFittedError):
        ms.bootstrap(ms.GaussianMixture(), X)
    with pytest.raises(ValueError, match="between 0 and 1"):
        ms.bootstrap(model, X, n_resamples=2).intervals(95)
