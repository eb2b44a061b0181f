"""MixtureClassifier labels the rest, and counts the classes that nobody labelled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

import mixscout as ms
from bench.adapters import mixture_class
from bench.datasets import (
    COLUMN_CHANGES,
    NON_NORMAL_SHAPES,
    hide_labels,
    mixture_data,
    non_normal_groups,
    with_holes,
)
from bench.oracles.estimate import estimate
from bench.oracles.model import GAUSSIAN_KINDS, predict_proba
from bench.scores import ari


def fit(X, y, mixture=None, **options):
    return ms.MixtureClassifier(mixture, random_state=0, **options).fit(X, y)


def test_hidden_classes_are_counted_in_95_percent_of_runs():
    wrong = []
    for seed, (n, d) in enumerate([(300, 2), (300, 20), (3000, 8), (30_000, 4)]):
        for hidden in range(5):
            data = mixture_data(n, d, 2 + hidden, 6, "tied", seed)
            found = len(fit(data.X, hide_labels(data.y, 2, 5 + hidden)).new_classes_)
            wrong += [(n, d, hidden, found)] if found != hidden else []
    assert len(wrong) <= 1, wrong


@pytest.mark.parametrize("kind", ["full", "poisson", "exponential"])
@pytest.mark.parametrize(("algorithm", "holes"), [("sem", 0), ("em", 0.05), ("cem", 0)])
def test_every_family_and_algorithm(kind, algorithm, holes):
    data = mixture_data(1200, 6, 3, 9, kind)
    model = fit(
        with_holes(data.X, holes),
        hide_labels(data.y, 2, 6),
        mixture_class(kind)(algorithm=algorithm),
    )
    assert_array_equal(model.new_classes_, [2])
    assert np.mean(model.transduction_ == data.y) > 0.98


@pytest.mark.parametrize("shape", NON_NORMAL_SHAPES)
@pytest.mark.parametrize("n_known", [3, 2])
def test_a_class_that_is_not_normal_is_one_class(shape, n_known):
    X, truth = non_normal_groups(shape, 1000, 3)
    model = fit(X, hide_labels(truth, n_known, 10))
    assert len(model.new_classes_) == 3 - n_known
    assert np.mean(model.transduction_ == truth) > 0.98


def test_a_class_labelled_in_two_far_places_is_one_class():
    data = mixture_data(1500, 2, 3)
    model = fit(data.X, np.array([0, 1, 0, -1])[hide_labels(data.y, 3, 8)])
    assert len(model.new_classes_) == 0
    assert np.mean(model.transduction_ == data.y % 2) > 0.99


def test_overlapping_known_classes_are_never_merged():
    data = mixture_data(1000, 2, 2, 1.5, "tied")
    model = fit(data.X, hide_labels(data.y, 2, 50))
    assert_array_equal(model.classes_, [0, 1])
    assert np.mean(model.transduction_ == data.y) > 0.7


def test_a_wrongly_labelled_row_keeps_its_label_and_misleads_no_other():
    data = mixture_data(900, 3, 3)
    y = hide_labels(data.y, 3, 10)
    row = np.flatnonzero(y == 0)[0]
    y[row] = 1
    assert_array_equal(np.flatnonzero(fit(data.X, y).transduction_ != data.y), [row])


@pytest.mark.parametrize("n_new", [0, 1, 2, 3])
def test_a_given_number_of_new_classes_is_met(n_new):
    data = mixture_data(1200, 3, 4)
    model = fit(data.X, hide_labels(data.y, 2, 8), n_new_classes=n_new)
    assert_array_equal(model.classes_, np.arange(2 + n_new))
    probabilities = model.predict_proba(data.X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(data.X), model.classes_[probabilities.argmax(axis=1)])


@pytest.mark.parametrize("kind", GAUSSIAN_KINDS)
def test_a_fully_labelled_table_gives_discriminant_analysis(kind):
    data = mixture_data(900, 3, 3, 3, kind, shares=[1, 2, 3])
    model = fit(data.X, data.y, ms.GaussianMixture(covariance_type=kind, reg_covar=0))
    expected = predict_proba(data.X, estimate(data.X, np.eye(3)[data.y], kind))
    assert_allclose(model.predict_proba(data.X), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("proportions", "share"), [("auto", 0.875), ("unlabelled", 0.875), ("all", 0.8)]
)
def test_the_rows_that_give_the_proportions(proportions, share):
    data = mixture_data(1000, 2, 2, shares=[4, 1])
    model = fit(data.X, hide_labels(data.y, 2, 100), proportions=proportions)
    assert_allclose(model.mixture_.weights_, [share, 1 - share], atol=0.003)


@pytest.mark.parametrize(
    ("d", "n_known", "per_class"), [(3, 3, 1), (25, 2, 2), (3, 1, 5), (4, 1, 1)]
)
def test_very_few_labels(d, n_known, per_class):
    data = mixture_data(900, d, 3, 8, "tied")
    model = fit(data.X, hide_labels(data.y, n_known, per_class))
    assert len(model.new_classes_) == 3 - n_known
    assert ari(data.y, model.transduction_) > 0.98


def test_rows_of_no_weight_found_no_class():
    data = mixture_data(900, 3, 3)
    model = ms.MixtureClassifier(random_state=0).fit(
        data.X, hide_labels(data.y, 2, 5), sample_weight=data.y < 2
    )
    assert len(model.new_classes_) == 0


def test_a_rare_hidden_class_in_large_data_is_found():
    data = mixture_data(200_000, 5, 3, shares=[100_000, 99_800, 200])
    assert np.sum(fit(data.X, hide_labels(data.y, 2, 5)).transduction_ != data.y) < 10


@pytest.mark.parametrize("change", COLUMN_CHANGES)
def test_the_classes_ignore_how_the_columns_are_given(change):
    X, truth = load_wine(return_X_y=True)
    y = hide_labels(truth, 2, 5)
    assert_array_equal(fit(COLUMN_CHANGES[change](X), y).transduction_, fit(X, y).transduction_)


def test_a_redundant_column_changes_nothing_where_rows_are_sampled():
    data = mixture_data(12_000, 3, 3, 4)
    y = hide_labels(data.y, 3, 10)
    wider = np.c_[np.ones(len(y)), data.X]
    assert_array_equal(fit(wider, y).transduction_, fit(data.X, y).transduction_)
