"""SequentialClassifier: the book's steps against NumPy, and the classes that the default finds."""

from dataclasses import asdict
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mixscout as ms
from bench.datasets import hide_labels, mixture_data, with_holes
from bench.oracles import sequential as oracle
from bench.scores import ari, same_partition
from mixscout import _core
from tests import everyday_labels, hard_cases

both_ways = pytest.mark.parametrize("consolidate", [False, True])


def partly_labelled(n, d, n_known=2, n_hidden=1, per_class=10, seed=0, separation=6):
    data = mixture_data(n, d, n_known + n_hidden, separation, "tied", seed)
    return data.X, hide_labels(data.y, n_known, per_class), data.y


def book(**options):
    return ms.SequentialClassifier(consolidate=False, **options)


@pytest.mark.parametrize("distribution", ["chi2", "f"])
@pytest.mark.parametrize(
    ("n", "d", "options"),
    [
        (300, 1, {}),
        (400, 2, {"max_new_classes": 0}),
        (300, 3, {"max_new_classes": 300}),
        (1500, 5, {}),
        (600, 12, {}),
        (500, 4, {"upper": 0.3, "lower": 0, "upper_step": 0.11, "lower_step": 0}),
        (900, 4, {"upper": 0.9, "lower": 1e-9, "upper_step": 0.2, "lower_step": 0.03}),
    ],
)
def test_the_book_makes_the_decisions_of_the_numpy_version(distribution, n, d, options):
    X, y, _ = partly_labelled(n, d, seed=d)
    model = book(distribution=distribution, **options).fit(X, y)
    run = oracle.fit(X, y, distribution, **options)
    assert model.history_ == [asdict(record) for record in run.history]
    assert_array_equal(model.decisions_, run.decisions)
    assert_array_equal(model.transduction_, run.labels)
    assert_array_equal(model.predict(X), oracle.predict(X, run.classes))
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
    tails = run.classes.tail_probability(run.classes.distances(X).min(axis=1), distribution)
    assert_allclose(model.tail_probability(X), tails, rtol=1e-7)


@pytest.mark.parametrize("units", [[1, 1, 1, 1], [1e-9, 1, 1e4, 1e12]])
def test_the_bartlett_inverse_after_a_million_updates(units):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(1_000_010, 4)) @ rng.normal(size=(4, 4))
    y = np.where(np.arange(len(Z)) < 10, 0, -1)
    model = book(upper=0, lower=0).fit(Z * units, y)
    assert [record["accepted"] for record in model.history_] == [1_000_000]
    direct = np.linalg.inv(np.cov(Z.T) * (len(Z) - 1))
    assert_allclose(model._state["fit"].inverse_scatter * np.outer(units, units), direct, rtol=1e-9)


@pytest.mark.parametrize("d", [1, 2, 3, 10, 51, 400])
@pytest.mark.parametrize("spare", [0, 1, 6, 301, 1e6, None])
def test_tails_equal_those_of_scipy(d, spare):
    freedom = d + (spare or 0)
    law = stats.chi2(d) if spare is None else stats.f(d, spare + 1, scale=freedom * d / (spare + 1))
    squares = np.r_[0, law.isf([1 - 1e-9, 0.99, 0.7, 0.5, 0.3, 0.01, 1e-6, 1e-14])]
    classes = _core.NormalClasses(
        distribution="chi2" if spare is None else "f",
        means=np.zeros((1, d)),
        sizes=np.ones(1),
        covariance=np.eye(d),
        degrees_of_freedom=freedom,
    )
    X = np.sqrt(2 * squares)[:, None] * np.eye(1, d)
    tails = _core.TailProbability(classes)(_core.Samples(X), _core.Control())
    assert_allclose(tails, law.sf(squares), rtol=1e-8)


def test_the_default_counts_the_hidden_classes():
    shapes = product((300, 3000, 20_000), (2, 7, 20), range(5))
    is_right = []
    for seed, (n, d, n_hidden) in enumerate(shapes):
        X, y, _ = partly_labelled(n, d, 2, n_hidden, 5 + seed % 6, seed)
        is_right.append(len(ms.SequentialClassifier().fit(X, y).new_classes_) == n_hidden)
    assert np.mean(is_right) >= 0.95


@pytest.mark.parametrize("seed", range(10))
def test_skewed_classes_found_no_class(seed):
    case = everyday_labels.labelled_skewed_classes
    everyday_labels.assert_recalls_all(ms.SequentialClassifier, case, seed)


@pytest.mark.parametrize(
    ("n", "rounded"), [(400, False), (12_000, True), (40_000, False), (40_000, True)]
)
def test_shuffling_changes_no_bit(n, rounded):
    X, y, _ = partly_labelled(n, 3, n_hidden=2, separation=4)
    X = np.round(2 * X) if rounded else X
    order = np.random.default_rng(0).permutation(n)
    plain, shuffled = (ms.SequentialClassifier().fit(X[i], y[i]) for i in (np.arange(n), order))
    assert_array_equal(shuffled.transduction_, plain.transduction_[order])
    assert_array_equal(shuffled.covariance_, plain.covariance_)


def test_the_default_makes_six_passes_and_its_tails_are_uniform():
    X, y, _ = partly_labelled(4000, 4, separation=10)
    model = ms.SequentialClassifier().fit(X, y)
    assert_allclose([record["upper"] for record in model.history_], np.linspace(0.5, 0.01, 6))
    assert_allclose([record["lower"] for record in model.history_], np.linspace(0.001, 0.01, 6))
    assert stats.kstest(model.tail_probability(X), "uniform").pvalue > 0.01


@pytest.mark.parametrize("cap", [0, 1, 3])
def test_the_default_keeps_to_the_cap(cap):
    X, y, _ = partly_labelled(600, 3, n_hidden=2, separation=9)
    assert len(ms.SequentialClassifier(max_new_classes=cap).fit(X, y).new_classes_) == min(cap, 2)


def test_a_few_far_rows_are_outliers_and_no_class():
    X, y, _ = partly_labelled(600, 3, n_hidden=0)
    X[-4:] += 40
    model = ms.SequentialClassifier().fit(X, y)
    assert len(model.new_classes_) == 0
    assert_array_equal(np.flatnonzero(model.outliers_), np.arange(596, 600))
    assert model.tail_probability(X[-4:]).max() < 1e-9


@both_ways
@pytest.mark.parametrize(("d", "n_known", "per_class"), [(2, 3, 1), (15, 3, 3), (3, 1, 1)])
def test_too_few_labels_for_a_covariance(consolidate, d, n_known, per_class):
    X, y, truth = partly_labelled(600, d, n_known, 3 - n_known, per_class, separation=10)
    model = ms.SequentialClassifier(consolidate=consolidate).fit(X, y)
    assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert np.linalg.eigvalsh(model.covariance_).min() > 0
    assert not consolidate or same_partition(model.transduction_, truth)


@both_ways
def test_units_and_redundant_columns_change_nothing(consolidate):
    X, y, _ = partly_labelled(500, 3)
    wider = np.c_[X * [1e-9, 1, 1e12] + [0, 1e6, 0], np.full(500, 7.3), X[:, 0]]
    plain, model = (ms.SequentialClassifier(consolidate=consolidate).fit(Z, y) for Z in (X, wider))
    assert_array_equal(model.transduction_, plain.transduction_)
    assert_allclose(model.tail_probability(wider), plain.tail_probability(X), atol=2e-3)


@both_ways
def test_rows_with_missing_values_are_classified(consolidate):
    X, y, truth = partly_labelled(600, 8, 3, 0, separation=12)
    holed = with_holes(X, 0.03)
    model = ms.SequentialClassifier(consolidate=consolidate, max_new_classes=0).fit(holed, y)
    assert ari(truth, model.transduction_) > 0.98
    with pytest.raises(ValueError, match="NaN"):
        model.tail_probability(holed)


#: A core and its halo are beyond a model of one covariance.
CASES = [
    case
    for case in hard_cases.cases(0)
    if case.truth is not None and not case.name.startswith(("poisson", "exponential", "core_and"))
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_hard_case_with_one_class_hidden(case):
    y = hide_labels(case.truth, max(1, case.k - 1), 5)
    assert not hard_cases.fault(case, ms.SequentialClassifier().fit(case.X, y).transduction_)


@both_ways
def test_its_summary_and_file_hold_the_passes(consolidate, tmp_path):
    X, y, _ = partly_labelled(300, 2)
    model = ms.SequentialClassifier(consolidate=consolidate).fit(X, y)
    ms.save(model, tmp_path / "model.json")
    loaded = ms.load(tmp_path / "model.json")
    assert loaded.history_ == model.history_
    assert loaded.summary() == model.summary()
    assert f"\n  {len(model.history_)} " in model.summary().split("The last passes")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distribution": "t"}, "distribution"),
        ({"upper": 1.5}, "upper"),
        ({"lower": 0.6}, "lower"),
        ({"upper_step": -0.1}, "upper_step"),
        ({"upper_step": 0, "lower_step": 1e-12}, "upper_step and lower_step"),
        ({"max_new_classes": -1}, "max_new_classes"),
        ({"max_new_classes": 10**6}, "max_new_classes"),
        ({"consolidate": None}, "consolidate"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        ms.SequentialClassifier(**options).fit(*partly_labelled(60, 2)[:2])


def test_wide_data_with_more_rows_than_its_profile_needs():
    data = mixture_data(1200, 80, 3, 10, "tied")
    model = ms.SequentialClassifier(random_state=0).fit(data.X, hide_labels(data.y, 3, 30))
    assert np.mean(model.transduction_ == data.y) > 0.99
