"""What MixtureClassifier states can be believed: its decider, evidence, probabilities and tails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mixscout as ms
from bench.adapters import mixture_class
from bench.datasets import (
    NON_NORMAL_SHAPES,
    hide_labels,
    mixture_data,
    non_normal_groups,
    with_holes,
)
from tests import everyday_labels


def fit(X, y, mixture=None, **options):
    return ms.MixtureClassifier(mixture, random_state=0, **options).fit(X, y)


def error_of_lda(X, y, truth):
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(X[y >= 0], y[y >= 0])
    return np.mean(lda.predict(X[y < 0]) != truth[y < 0])


def lumpy_classes(seed, n=3000):
    """Two classes that column 0 tells apart, across two lumps that column 1 tells apart better."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=n)
    X = rng.normal(size=(n, 4))
    X[:, 0] += 2.5 * truth
    X[:, 1] += 12 * rng.integers(2, size=n)
    return X, truth


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("case", everyday_labels.CASES, ids=lambda case: case.__name__)
def test_everyday_case(case, seed):
    everyday_labels.assert_recalls_all(ms.MixtureClassifier, case, seed)


class TestReferee:
    def test_unlabelled_rows_help_where_the_model_fits(self):
        data = mixture_data(3000, 20, 3, 5, "tied")
        y = hide_labels(data.y, 3, 5)
        model = fit(data.X, y)
        assert np.mean(model.transduction_ != data.y) < error_of_lda(data.X, y, data.y) / 3
        assert "a mixture with one component a class" in model.summary()

    @pytest.mark.parametrize("seed", range(3))
    def test_they_do_no_harm_where_it_does_not(self, seed):
        X, truth = lumpy_classes(seed)
        y = hide_labels(truth, 2, 30)
        model = fit(X, y)
        assert np.mean((model.transduction_ != truth)[y < 0]) < error_of_lda(X, y, truth) + 0.03
        assert "a committee of" in model.summary()

    @pytest.mark.parametrize("per_class", [10, 1000])
    @pytest.mark.parametrize("make", [make_moons, make_circles])
    def test_a_class_may_have_any_shape(self, make, per_class):
        X, truth = make(2000, noise=0.03, random_state=0)
        model = fit(X[:1500], hide_labels(truth[:1500], 2, per_class))
        assert len(model.new_classes_) == 0
        assert model.score(X[1500:], truth[1500:]) > 0.98

    def test_the_stated_error_is_the_real_one(self):
        X, truth = load_digits(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(X))
        X, truth = X[order, 16:32], truth[order]  # Too few pixels to be sure.
        y = hide_labels(truth, 10, 20)
        model = fit(X, y, n_new_classes=0)
        error = np.mean((model.transduction_ != truth)[y < 0])
        assert error > 0.15
        stated = 1 - model.predict_proba(X[y < 0]).max(axis=1).mean()
        assert stated == pytest.approx(error, abs=0.06)

    def test_a_committee_survives_a_file(self, tmp_path):
        X, truth = lumpy_classes(0)
        model = fit(with_holes(X, 0.05), hide_labels(truth, 2, 30))
        ms.save(model, tmp_path / "model.json")
        loaded = ms.load(tmp_path / "model.json")
        assert "a committee of" in loaded.summary()
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert_array_equal(loaded.tail_probability(X), model.tail_probability(X))


class TestEvidence:
    def test_the_summary_gives_it(self):
        data = mixture_data(900, 3, 3, 8, shares=[1, 1, 1])
        model = fit(data.X, hide_labels(data.y, 2, 10))
        _, evidence, rows, labels, expected, *_ = (
            model.summary().split("Evidence for the new classes")[1].splitlines()[2].split()
        )
        assert (int(rows), labels) == (np.sum(data.y == 2), "0")
        assert 5 <= float(expected) <= 6.7  # As part of one known class, or of both.
        assert float(evidence) > 10

    def test_a_dense_knot_with_the_only_labels_stays_a_knot(self):
        rng = np.random.default_rng(0)
        X = np.r_[0.05 * rng.normal(size=(300, 3)) + 0.5, rng.standard_t(3, size=(6000, 3))]
        model = fit(X, np.where(np.arange(len(X)) < 10, 0, -1))
        assert np.mean(model.transduction_[:300] == 0) > 0.8
        assert np.sum(model.transduction_ == 0) < 450

    @pytest.mark.parametrize("n_new", [1, 2, 5, 20])
    @pytest.mark.parametrize("n_known", [2, 3])
    def test_a_given_number_takes_the_best_candidates(self, n_known, n_new):
        data = mixture_data(300, 2, 3, 8)
        model = fit(data.X, hide_labels(data.y, n_known, 10), n_new_classes=n_new)
        assert len(model.new_classes_) == n_new
        assert np.mean(model.transduction_[data.y == 2] >= 2) > 0.95

    def test_more_new_classes_than_unlabelled_rows_are_refused(self):
        data = mixture_data(30, 2, 2)
        with pytest.raises(ValueError, match="only 2 different rows are unlabelled"):
            fit(data.X, np.r_[data.y[:-2], -1, -1], n_new_classes=3)

    @pytest.mark.parametrize("n_hidden", [0, 1])
    def test_spare_components_of_a_stated_mixture_found_no_class(self, n_hidden):
        data = mixture_data(1500, 2, 3, 8)
        model = fit(data.X, hide_labels(data.y, 3 - n_hidden, 10), ms.GaussianMixture(6))
        assert model.mixture_.n_components_ == 6
        assert np.mean(model.transduction_ == data.y) > 0.99


class TestTails:
    @pytest.mark.parametrize("mixture", [None, ms.GaussianMixture(covariance_type="full")])
    @pytest.mark.parametrize("holes", [0, 0.2])
    def test_those_of_normal_classes_are_the_chi_square_law(self, mixture, holes):
        rng = np.random.default_rng(0)
        truth = np.arange(8000) % 2
        Z = with_holes(rng.normal(size=(8000, 6)), holes)
        X = (Z + 30 * truth[:, None]) * [1, 1e-3, 1, 1e4, 1, 1]
        model = fit(X[:6000], hide_labels(truth[:6000], 2, 10), mixture)
        Z = Z[6000:]
        exact = stats.chi2.sf(np.nansum(Z**2, axis=1), np.isfinite(Z).sum(axis=1))
        assert_allclose(model.tail_probability(X[6000:]), np.nan_to_num(exact, nan=1), atol=0.12)

    @pytest.mark.parametrize("shape", NON_NORMAL_SHAPES)
    def test_they_spare_members_and_flag_an_unseen_group(self, shape):
        X, truth = non_normal_groups(shape, 2000, 3)
        is_seen = (truth < 2) & (np.arange(len(X)) % 2 == 0)
        tails = fit(X[is_seen], hide_labels(truth[is_seen], 2, 10)).tail_probability(X)
        assert np.mean(tails[(truth < 2) & ~is_seen] < 0.01) < 0.03
        assert np.mean(tails[truth == 2] < 0.01) > 0.9

    @pytest.mark.parametrize(("kind", "n", "d"), [("full", 120, 25), ("poisson", 1000, 5)])
    def test_they_hold_for_few_rows_and_for_counts(self, kind, n, d):
        data = mixture_data(n + 2000, d, 3, 9, kind)
        model = fit(data.X[:n], data.y[:n], mixture_class(kind)())
        tails = model.tail_probability(data.X[n:])
        assert np.mean(tails < 0.01) < 0.03
        assert 0.3 < np.mean(tails < 0.5) < 0.65

    def test_the_space_between_two_parts_of_a_class_is_not_the_class(self):
        rng = np.random.default_rng(0)
        part = np.arange(900) % 3
        X = rng.normal(size=(900, 2)) + np.array([[-12, 0], [12, 0], [0, 30]])[part]
        tails = fit(X, part // 2).tail_probability([[0, 0], [12, 0]])
        assert tails[0] < 1e-4
        assert tails[1] > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_labels_on_the_outskirts_of_a_small_class_do_not_claim_its_field(seed):
    # As in a star cluster: all members move alike, but only half of them lie in the dense core.
    rng = np.random.default_rng(seed)
    field = np.c_[rng.uniform(-1, 1, (5000, 2)), rng.standard_t(3, (5000, 3))]
    places = np.r_[rng.normal(0, 0.03, (200, 2)), rng.uniform(-1, 1, (40, 2))]
    X = np.r_[np.c_[places, rng.normal(0.5, 0.04, (240, 3))], field]
    labels = np.full(len(X), -1)
    labels[194:206] = 0
    found = ms.MixtureClassifier(random_state=seed).fit(X, labels).transduction_
    assert 180 < np.sum(found == 0) < 500


@pytest.mark.parametrize("seed", range(6))
def test_a_small_class_that_is_tight_in_a_few_columns_only(seed):
    # As in a star cluster: its members move alike, but are as bright and as red as any star.
    rng = np.random.default_rng(seed)
    X = np.c_[rng.standard_t(3, (8000, 3)), rng.gamma(3, size=(8000, 3))]
    X[:250, :3] = rng.normal(0.5, 0.05, (250, 3))
    labels = np.where(np.arange(8000) < 10, 0, -1)
    found = ms.MixtureClassifier(random_state=seed).fit(X, labels).transduction_
    assert 150 < np.sum(found == 0) < 600
