"""summary() as text and as HTML."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import mixscout as ms
from tests.estimators import CLASSIFIERS, ESTIMATORS, NAMES, few_labels, fit, groups, make

MARKUP = ["<script>alert(1)</script>", 'a & "b"', "line\nbreak\x1b[0m"]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_it_names_the_columns_and_gives_the_sizes(kind):
    summary = fit(make(kind), pd.DataFrame(groups(kind)[0], columns=NAMES)).summary()
    assert repr(summary) == str(summary)
    assert summary.startswith(kind.__name__)
    assert all(name in summary for name in NAMES)
    assert len(re.findall(r"^  \d +100 ", summary, re.MULTILINE)) == 3


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_names_stay_text(kind):
    summary = fit(make(kind), pd.DataFrame(groups(kind)[0], columns=MARKUP)).summary()
    page = ElementTree.fromstring(summary._repr_html_())
    assert page.find(".//script") is None
    assert {*MARKUP[:2], r"line\nbreak\x1b[0m"} <= {cell.text for cell in page.iter("td")}
    assert "\x1b" not in summary


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_it_names_the_classes(kind):
    X, truth = groups(kind)
    summary = make(kind).fit(X, np.array([*MARKUP[:2], None])[few_labels(truth)]).summary()
    assert re.search("new classes +new-1", summary)
    assert MARKUP[0] in summary
    assert "<script>" not in summary._repr_html_()


def test_it_reports_runners_up_and_what_was_set_aside():
    X, _ = groups(ms.GaussianMixture)
    X[17] = 1e7
    model = make(ms.GaussianMixture).fit(pd.DataFrame(X, columns=NAMES).assign(batch=1))
    summary, second = model.summary(), model.selection_[1]
    assert "1 set aside (row 17)" in summary
    assert re.search("constant or dependent columns +batch", summary)
    assert re.search(f"{second['covariance_type']} +{second['n_components']} ", summary)


def test_uncertainty_is_the_chance_of_a_wrong_label():
    X = np.random.default_rng(0).normal(size=(20_000, 1)) + np.arange(20_000)[:, None] % 2 * 3
    summary = ms.GaussianMixture(2, random_state=0).fit(X).summary()
    shown = [float(share) for share in re.findall(r"% +([\d.]+)%", summary)]
    assert shown == pytest.approx([100 * norm.cdf(-1.5)] * 2, abs=0.7)


def test_many_components_wrap():
    X = np.random.default_rng(0).normal(size=(1000, 2)) + np.arange(1000)[:, None] % 25 * 50
    summary = ms.GaussianMixture(25, random_state=0).fit(X).summary()
    assert max(map(len, summary.splitlines())) <= 100


def marks_of(summary):
    lines = summary.split("set apart by\n")[1].split("\n\n")[0].splitlines()
    return [line.rsplit("  ", 1)[1] for line in lines]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_it_names_the_column_that_marks_each_group_and_has_no_doubt(kind):
    summary = fit(make(kind), pd.DataFrame(groups(kind)[0], columns=NAMES)).summary()
    assert {marks.split(",")[0] for marks in marks_of(summary)} == {
        f"high {name}" for name in NAMES
    }
    assert "In doubt" not in summary


def test_small_weights_are_not_few_rows():
    X, _ = groups(ms.GaussianMixture)
    assert "In doubt" not in make(ms.GaussianMixture).fit(X, sample_weight=1 / len(X)).summary()


def test_marks_of_levels_middles_and_spreads():
    rng = np.random.default_rng(0)
    truth = np.arange(900) % 3
    frame = pd.DataFrame({"size": rng.normal(10 * truth), "idle": rng.normal(size=900)})
    frame["colour"] = np.where(rng.random(900) < np.where(truth == 2, 0.98, 0.3), "red", "blue")
    marks = marks_of(ms.LatentClassMixture(3, random_state=0).fit(frame).summary())
    assert [each.split(",")[0] for each in marks] == ["low size", "middling size", "high size"]
    assert "colour = red" in marks[2]
    assert not any("idle" in each for each in marks)
    X = rng.normal(0, np.where(truth == 0, 10, 1))[:, None]
    marks = marks_of(ms.GaussianMixture(2, random_state=0).fit(X).summary())
    assert set(marks) == {"wide x0", "narrow x0"}


@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.MixtureClustering, ms.AdaptiveKMeans])
def test_it_stays_short_with_40_columns_and_30_groups(kind):
    X = np.random.default_rng(0).normal(size=(1800, 40)) + 20 * np.eye(40)[np.arange(1800) % 30]
    sizes = {
        ms.GaussianMixture: {"n_components": 30, "covariance_type": "EEI"},
        ms.AdaptiveKMeans: {"n_clusters": 30, "metric": "weighted_euclidean"},
    }
    summary = make(kind, **sizes.get(kind, {})).fit(X).summary()
    assert len(summary.splitlines()) <= 65
    assert max(map(len, summary.splitlines())) <= 100
    assert set(marks_of(summary)) == {f"high x{a}" for a in range(30)}


@pytest.mark.parametrize(
    ("model", "doubt"),
    [
        (ms.GaussianMixture(4), "Groups overlap"),
        (ms.GaussianMixture(max_components=2), "there may be more components"),
        (ms.GaussianMixture(callback=lambda _: True), "did not reach a proper end"),
        (ms.MixtureClustering(n_clusters=3), "hardly apart"),
        (ms.AdaptiveKMeans(3), "may be parts of one group"),
        (ms.AdaptiveKMeans(120), "Fewer than 10 rows"),
    ],
)
def test_it_doubts_groups_in_a_uniform_cloud(model, doubt):
    summary = (
        model.set_params(random_state=0).fit(np.random.default_rng(0).random((1000, 2))).summary()
    )
    assert doubt in " ".join(summary.split("In doubt")[1].split())
    assert doubt in summary._repr_html_()


def test_it_says_when_another_number_of_components_fits_as_well():
    for gap in np.linspace(1.5, 3, 16):
        X = np.add.outer([0, gap], norm.ppf(np.linspace(0.005, 0.995, 100))).reshape(-1, 1)
        one, two = (ms.GaussianMixture(k, random_state=0).fit(X).bic(X) for k in (1, 2))
        if abs(abs(one - two) - 6) > 1:
            summary = ms.GaussianMixture(random_state=0).fit(X).summary()
            assert ("number of components is not clear" in summary) == (abs(one - two) < 6)
