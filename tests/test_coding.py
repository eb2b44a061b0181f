"""Data frames as they come: levels by value, times as numbers, and columns that are left out."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score as ari

import mixscout as ms
from mixscout import _core

MARKUP = "<b>$x$</b>"


def make(**parameters):
    return ms.LatentClassMixture(random_state=0, **parameters)


@pytest.fixture(scope="module")
def truth():
    return np.arange(600) % 2


@pytest.fixture(scope="module")
def frame(truth):
    rng, n = np.random.default_rng(0), len(truth)

    def mostly(*levels):
        return np.array(levels)[
            np.where(rng.random(n) < 0.85, truth, rng.integers(0, len(levels), n))
        ]

    def days(centre):
        return pd.to_timedelta(np.rint(rng.normal(centre + 30 * truth, 10)), "D")

    rows = pd.DataFrame(
        {
            "row": np.arange(n) + 7,
            "name": [f"n{i}" for i in range(n)],
            "colour": mostly("red", MARKUP, "blue"),
            "grade": pd.Categorical(mostly(10, 2, 5), [5, 2, 10, 99]),
            "member": mostly(True, False),
            "site": "here",
            "note": np.nan,
            "joined": pd.Timestamp("2020-01-01") + days(0),
            "waited": days(100),
            "height": rng.normal(170 + 10 * truth, 4),
        }
    )
    for step, name in enumerate(["colour", "grade", "joined", "waited", "height"], 17):
        rows.loc[3::step, name] = None
    return rows


@pytest.fixture(scope="module")
def model(frame):
    return make().fit(frame)


def test_the_columns_get_their_families(model, frame, truth):
    assert ari(truth, model.labels_) > 0.95
    assert model.families_ == dict.fromkeys(
        ["colour", "grade", "member"], "categorical"
    ) | dict.fromkeys(["joined", "waited", "height"], "gaussian")
    assert model.left_out_ == {
        "row": "identifier",
        "name": "identifier or free text",
        "site": "constant",
        "note": "empty",
    }
    assert {name: levels.tolist() for name, levels in model.categories_.items()} == {
        "colour": [MARKUP, "blue", "red"],
        "grade": [2, 5, 10],
        "member": [False, True],
    }
    assert list(model.feature_names_in_) == list(frame)
    assert_allclose(np.sort(model.means_[:, 8]), [100, 130], atol=2)
    assert np.isnan(model.means_[:, :7]).all()


def test_the_summary_keeps_levels_as_text(model):
    summary = model.summary()
    assert f"colour = {MARKUP}" in summary
    assert "site (constant)" in summary
    assert "2020-01" in summary
    assert "<b>" not in summary._repr_html_()


def test_the_density_of_a_categorical_column_is_drawn_by_level(model, frame):
    ax = ms.plot.density(model, frame, "colour", ax=Figure().add_subplot())
    assert [label.get_text() for label in ax.get_xticklabels()] == [MARKUP, "blue", "red"]
    assert_allclose(ax.lines[0].get_ydata(), model.weights_ @ model.probabilities_["colour"])


FORMS = {
    "other dictionary": lambda X: X.assign(
        colour=pd.Categorical(X.colour, ["red", "green", "blue", MARKUP]),
        grade=X.grade.cat.reorder_categories([99, 10, 5, 2]),
    ),
    "objects": lambda X: X.astype(object).assign(row=X.row),
    "time zone": lambda X: X.assign(
        joined=X.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "dates as text": lambda X: X.assign(joined=X.joined.dt.strftime("%Y-%m-%d")),
    "polars": lambda X: pl.from_pandas(X.assign(grade=X.grade.astype(float))),
    "arrow": pa.Table.from_pandas,
    "dask": lambda X: dd.from_pandas(X, 3),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(model, frame, form):
    X, expected = FORMS[form](frame), model.score_samples(frame)
    assert_allclose(np.asarray(model.score_samples(X)), expected, rtol=1e-12)
    again = make(families={"grade": "categorical"}).fit(X)
    assert again.left_out_ == model.left_out_
    assert_allclose(again.score_samples(frame), expected, rtol=1e-7)


@pytest.mark.parametrize("form", FORMS)
def test_impute_fills_the_gaps_of_a_frame(model, frame, form):
    X = FORMS[form](frame)
    filled = model.impute(X)
    assert type(filled) is type(X)
    expected = model.score_samples(model.impute(frame))
    assert_allclose(np.asarray(model.score_samples(filled)), expected, rtol=1e-6)


def test_impute_changes_nothing_else(model, frame):
    before = frame.copy()
    filled = model.impute(frame.set_axis(frame.index[::-1])).set_axis(frame.index)
    pd.testing.assert_frame_equal(frame, before)
    assert not filled.drop(columns="note").isna().any(axis=None)
    assert (filled.astype(object) == frame.astype(object))[frame.notna()].all(axis=None)


def test_clustering_and_classifying_read_such_a_frame(frame, truth):
    clusters = ms.MixtureClustering(random_state=0).fit(frame)
    assert ari(truth, clusters.predict(frame)) > 0.95
    y = np.where(np.arange(len(truth)) < 20, truth, -1)
    classifier = ms.MixtureClassifier(random_state=0).fit(frame, y)
    assert np.mean(classifier.predict(frame) == truth) > 0.97
    assert clusters.mixture_.left_out_ == classifier.mixture_.left_out_ != {}


@pytest.mark.parametrize("n_groups", [1, 2])
def test_lone_categorical_columns_do_not_become_the_clusters(n_groups):
    rng, truth = np.random.default_rng(0), np.arange(1000) % n_groups
    rows = (
        rng.normal(size=(1000, 3)) + rng.normal(0, 5, (1000, 1)) + 4 * np.outer(truth, [1, -1, 0])
    )
    X = pd.DataFrame(rows, columns=["a", "b", "c"]).assign(
        region=rng.choice(list("xyz"), 1000), member=rng.random(1000) < 0.5
    )
    assert ari(truth, ms.MixtureClustering(random_state=0).fit_predict(X)) > 0.95


def test_a_total_of_other_columns_is_left_out(model, frame):
    X = frame.assign(total=2 * frame.height + frame.waited.dt.days)
    again = make().fit(X.dropna(subset="total"))
    assert list(again.left_out_.values()).count("follows from other columns") == 1
    assert again.n_components_ == model.n_components_


def test_an_unseen_level_counts_as_missing(model, frame):
    unseen, missing = frame.assign(colour="mauve"), frame.assign(colour=None)
    assert_array_equal(model.score_samples(unseen), model.score_samples(missing))


def test_draws_are_rows_like_the_frames(model, frame):
    rows, labels = model.sample(500)
    assert set(rows[:, 2]) == {"red", "blue", MARKUP}
    assert np.mean(model.predict(pd.DataFrame(rows, columns=frame.columns)) == labels) > 0.97


def test_a_saved_model_reads_frames(model, frame, tmp_path):
    ms.save(model, tmp_path / "model.json")
    loaded = ms.load(tmp_path / "model.json")
    assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert loaded.summary() == model.summary()


def test_a_stream_knows_the_declared_categories(frame):
    model = make().partial_fit(frame[:40]).partial_fit(frame[40:])
    assert model.categories_["grade"].tolist() == [2, 5, 10, 99]
    assert model.n_components_ == 2


@pytest.mark.parametrize(
    ("families", "words"),
    [
        ("student", "families must be one of"),
        (["gaussian"], "families must be"),
        ({"nothing": "poisson"}, "'nothing', which is no column"),
        ({"height": "normal"}, r"families\['height'\]"),
        ({"colour": "gaussian"}, "text.*'colour'"),
        ({"height": "poisson"}, "fractional.*'height'"),
    ],
)
def test_bad_families_are_refused(frame, families, words):
    with pytest.raises(ValueError, match=words):
        make(families=families).fit(frame)


def test_a_column_that_changes_its_kind_is_named(model, frame):
    for name, value in (("height", "tall"), ("joined", "soon"), ("waited", 3.5)):
        with pytest.raises(ValueError, match=f"'{name}'"):
            model.predict(frame.assign(**{name: value}))


def test_too_many_levels_are_refused():
    codes = np.arange(3 * _core.MAX_LEVELS + 3)[:, None]
    with pytest.raises(
        ValueError, match=f"'x0' has more levels than the limit of {_core.MAX_LEVELS}"
    ):
        make().fit((codes // 3).astype(str))
    with pytest.raises(ValueError, match=f"levels in all; the limit is {_core.MAX_LEVELS}"):
        make(families="categorical").fit(codes % [5000, 4000])


def test_a_frame_with_nothing_to_model_is_refused(frame):
    with pytest.raises(ValueError, match="no column to model"):
        make().fit(frame[["name", "note"]])


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("d", [3, 100])
def test_row_numbers_among_measurements_alone_make_no_clusters(library, d):
    rng = np.random.default_rng(0)
    X = rng.normal(8 * (np.arange(600) // 300)[:, None], size=(600, d))
    columns = {"id": np.arange(600)} | {f"x{a}": X[:, a] for a in range(d)}
    model = ms.MixtureClustering(random_state=0).fit(library.DataFrame(columns))
    assert "id (identifier)" in model.summary()
    assert list(model.mixture_.feature_names_in_) == list(columns)[1:]
    plain = ms.MixtureClustering(random_state=0).fit(X)
    assert model.score(library.DataFrame(columns)) == pytest.approx(plain.score(X))
    assert ari(np.arange(600) // 300, model.labels_) == 1


def test_decimals_held_as_text_are_not_dropped():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    with pytest.raises(ValueError, match=r"text.*'a'|'a'.*text"):
        ms.MixtureClustering().fit(frame.astype({"a": str}))


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_an_empty_string_is_no_class(container):
    X = np.random.default_rng(0).normal(8 * (np.arange(120) % 2)[:, None], size=(120, 2))
    model = ms.MixtureClassifier(random_state=0).fit(X, container(["p", "q"] * 5 + [""] * 110))
    assert model.transduction_.tolist() == ["p", "q"] * 60


@pytest.mark.parametrize("mixture", [None, ms.LatentClassMixture()])
def test_an_identifier_does_not_change_the_clusters_of_measurements(mixture, tmp_path):
    # Long, parallel groups, which only the starts for elliptical components find.
    rng = np.random.default_rng(0)
    y = np.arange(200) % 4
    X = rng.normal(5 * np.eye(4, 5)[y]) + 25 * rng.normal(size=(200, 1))
    frame = pd.DataFrame(X).add_prefix("x")
    named = frame.assign(name=[f"row {i}" for i in range(200)])
    plain = ms.MixtureClustering(random_state=0).fit(frame)
    coded = ms.MixtureClustering(mixture, random_state=0).fit(named)
    assert ari(y, plain.labels_) > 0.9
    assert_array_equal(coded.labels_, plain.labels_)
    ms.save(coded, tmp_path / "model.json")
    assert_array_equal(ms.load(tmp_path / "model.json").predict(named), plain.labels_)
