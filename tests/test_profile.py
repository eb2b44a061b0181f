"""`profile` against pandas, and frames that `impute` gives back."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import mixscout as ms
from tests.estimators import ESTIMATORS, NAMES, few_labels, fit, groups, make, mixed_frame


def assert_describes(profile, frame, labels):
    by_group = frame.groupby(np.asarray(labels))
    assert sorted(profile.index) == list(by_group.groups)
    profile = profile.sort_index()
    np.testing.assert_array_equal(profile["size"], by_group.size())
    np.testing.assert_allclose(profile.xs("mean", axis=1, level=1)[NAMES], by_group.mean())
    np.testing.assert_allclose(profile.xs("std", axis=1, level=1)[NAMES], by_group.std(ddof=0))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_profile_describes_the_predicted_groups(kind):
    frame = pd.DataFrame(groups(kind)[0], columns=NAMES)
    model = fit(make(kind), frame)
    assert_describes(model.profile(frame), frame, model.predict(frame))


def test_gaps_weights_noise_and_chunks():
    X = np.vstack([groups(ms.GaussianMixture)[0], [[900, 0, 0], [0, 0, -900]]]) + 1e9
    X[5::7, 1] = np.nan
    weights = np.arange(len(X)) % 4 + (np.arange(len(X)) >= 300)
    model = make(ms.GaussianMixture, n_components=3, noise=True).fit(X)
    repeated = X.repeat(weights, axis=0)
    for rows in (X, da.from_array(X, ((0, 1, 200, 101), 3))):
        profile = model.profile(rows, weights).rename(
            columns=dict(zip(["x0", "x1", "x2"], NAMES, strict=True))
        )
        assert profile.index[-1] == -1
        assert_describes(profile, pd.DataFrame(repeated, columns=NAMES), model.predict(repeated))


def test_classes_are_named_in_order_and_an_empty_one_has_no_mean():
    X, truth = groups(ms.MixtureClassifier)
    model = make(ms.MixtureClassifier).fit(X, np.array(["rose", "tulip", None])[few_labels(truth)])
    profile = model.profile(X[truth > 0].astype(np.float32))
    assert profile.index.tolist() == model.classes_.tolist()
    assert profile["size"].tolist() == [100, 0, 100]
    assert profile.loc["rose"].drop("size").isna().all()
    assert profile.loc["tulip", ("x0", "mean")] == pytest.approx(X[truth == 1, 0].mean())


def test_a_categorical_column_has_the_shares_of_its_levels():
    frame = mixed_frame()
    model = ms.LatentClassMixture(3, random_state=0).fit(frame)
    expected = pd.crosstab(model.predict(frame), frame["colour"], normalize="index")
    for rows in (frame, dd.from_pandas(frame, 3)):
        profile = model.profile(rows)
        assert profile["colour"].columns.tolist() == expected.columns.tolist()
        np.testing.assert_allclose(profile["colour"], expected)
        np.testing.assert_allclose(
            profile["width", "mean"], frame["width"].groupby(model.labels_).mean()
        )


def test_impute_gives_back_the_frame_that_it_was_given():
    X, _ = groups(ms.GaussianMixture)
    X[::7, 1] = np.nan
    frame = pd.DataFrame(X, np.arange(300) + 5, NAMES)
    model = make(ms.GaussianMixture).fit(frame)
    expected = pd.DataFrame(make(ms.GaussianMixture).fit(X).impute(X), frame.index, NAMES)
    pd.testing.assert_frame_equal(model.impute(frame), expected)
    pd.testing.assert_frame_equal(model.impute(dd.from_pandas(frame, 3)).compute(), expected)
    for build in (pl.DataFrame, pa.table):
        assert model.impute(build(frame.to_dict("list"))).equals(build(expected.to_dict("list")))
