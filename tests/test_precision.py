"""Threads and layout change no bit, and float32 changes little."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mixscout as ms
from bench.adapters import following, mixture_class
from bench.datasets import hide_labels, mixture_data, with_holes
from bench.oracles.model import KINDS
from bench.scores import same_partition
from tests import hard_cases

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_same_bits_on_any_threads(model, X, y=None, **options):
    one, *others = (
        model.set_params(n_threads=threads).fit(X, y, **options).predict_proba(X)
        for threads in (1, 2, 5)
    )
    for other in others:
        assert_array_equal(other, one)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "poisson"])
@pytest.mark.parametrize(
    ("algorithm", "dtype", "holes"),
    [("em", "f8", 0), ("sem", "f4", 0), ("cem", "f8", 0), ("em", "f8", 0.1)],
)
def test_threads_change_no_bit_of_a_step(kind, algorithm, dtype, holes):
    data = mixture_data(100_003, 5, 4, 3, kind)
    X, weights = with_holes(data.X, holes).astype(dtype), 1 + np.arange(len(data.y)) % 3
    assert_same_bits_on_any_threads(following(data.start, 3, algorithm), X, sample_weight=weights)


@pytest.mark.parametrize(
    "estimator", [ms.GaussianMixture, ms.MixtureClustering, ms.MixtureClassifier]
)
@pytest.mark.parametrize("n", [900, 120_001])
def test_threads_change_no_bit_of_a_search(estimator, n):
    data = mixture_data(n, 4, 4, 5)
    assert_same_bits_on_any_threads(estimator(random_state=3), data.X, hide_labels(data.y, 2, 10))


def test_the_layout_changes_no_bit():
    X = mixture_data(3001, 5, 3, 4).X
    strided = np.repeat(np.repeat(X[::-1], 2, axis=0), 3, axis=1)[::-2, ::3]
    means = [
        ms.GaussianMixture(random_state=0).fit(rows).means_
        for rows in (X, np.asfortranarray(X), strided)
    ]
    assert_array_equal(means[1], means[0])
    assert_array_equal(means[2], means[0])


@pytest.mark.parametrize("kind", KINDS)
def test_float32_sums_do_not_drift_over_many_rows(kind):
    data = mixture_data(400_000, 8, 3, 3, kind)
    X = data.X.astype(np.float32)
    single, double = (following(data.start, 3).fit(rows) for rows in (X, X.astype(float)))
    assert_allclose(single.means_, double.means_, rtol=1e-5, atol=1e-5)
    assert single.score(X) == pytest.approx(double.score(X.astype(float)), abs=1e-4)


@pytest.mark.parametrize(
    "case",
    [case for case in hard_cases.cases() if case.truth is not None],
    ids=lambda case: case.name,
)
def test_float32_gives_the_partition_of_float64(case):
    X = case.X.astype(np.float32)
    single, double = (
        mixture_class(case.family)(random_state=0).fit_predict(rows)
        for rows in (X, X.astype(float))
    )
    assert same_partition(single, double)
