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
