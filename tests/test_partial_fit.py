"""partial_fit against the batch fit, and the life of a stream."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import mixscout as ms
from bench.scores import ari, same_partition
from tests.estimators import MIXTURES, assert_same_model, groups, make

Gaussian = ms.GaussianMixture


def stream(model, X, size, weights=None):
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        model.partial_fit(X[rows], sample_weight=None if weights is None else weights[rows])
    return model


def overlapping(kind, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, n_rows, p=[0.4, 0.3, 0.2, 0.1])
    if kind in (Gaussian, ms.StudentMixture, ms.LatentClassMixture):
        stretches = np.eye(4) + 0.25 * rng.normal(size=(4, 4, 4))
        noise = np.einsum("nab,nb->na", stretches[truth], rng.normal(size=(n_rows, 4)))
        return 2.5 * np.eye(4)[truth] + noise
    means = 2 + 9 * np.eye(4)[truth]
    return rng.poisson(means) if kind is ms.PoissonMixture else rng.exponential(means**2)


@pytest.mark.parametrize("kind", MIXTURES)
class TestEveryFamily:
    @pytest.mark.parametrize("n_components", ["auto", 4])
    def test_one_pass_is_as_good_as_the_batch_fit(self, kind, n_components):
        X = overlapping(kind, 40_000)
        online = stream(make(kind, n_components=n_components).partial_fit(X[:20]), X[20:], 500)
        batch = make(kind, n_components=n_components).fit(X)
        assert online.n_components_ == batch.n_components_ == 4
        assert online.score(X) == pytest.approx(batch.score(X), abs=0.005)

    def test_a_step_is_the_weighted_mean_of_the_statistics(self, kind):
        X = overlapping(kind, 2500)
        model = make(kind, n_components=4).fit(X[:2000])
        masses, means = 2000 * model.weights_, model.means_
        weights = np.arange(500) % 3
        shares = model.predict_proba(X[2000:]) * weights[:, None]
        pulls = shares
        if kind is ms.StudentMixture:  # Far rows pull less at the means.
            gaps = X[2000:, None] - means
            distances = np.einsum("ija,jab,ijb->ij", gaps, model.precisions_, gaps)
            pulls = shares * (model.df_ + X.shape[1]) / (model.df_ + distances)
        model.partial_fit(X[2000:], sample_weight=weights)
        total = masses + shares.sum(axis=0)
        np.testing.assert_allclose(model.weights_, total / total.sum(), rtol=1e-6)
        expected = (masses[:, None] * means + pulls.T @ X[2000:]) / (masses + pulls.sum(axis=0))[
            :, None
        ]
        np.testing.assert_allclose(model.means_, expected, rtol=1e-6, atol=1e-6)

    def test_classes_that_arrive_late_are_found(self, kind):
        X, truth = groups(kind, 45_000)
        order = np.argsort(truth, kind="stable")
        model = stream(make(kind), X[order], 1500)
        assert ari(truth, model.predict(X)) > 0.99
        np.testing.assert_allclose(np.sort(model.weights_)[-3:], 1 / 3, atol=0.03)

    def test_single_rows_with_missing_values(self, kind):
        X, truth = groups(kind)
        X[5::9, 1] = np.nan
        model = stream(make(kind), X, 1)
        assert ari(truth, model.predict(X)) > 0.9
        assert model.labels_.shape == model.outliers_.shape == (1,)

    def test_a_rejected_chunk_changes_nothing(self, kind):
        X, _ = groups(kind, 900)
        model, expected = stream(make(kind), X[:600], 300), stream(make(kind), X, 300)
        bad = X[600:].copy()
        bad[7, 2] = np.inf
        with pytest.raises(ValueError, match=r"row 7, column 2.*row 607 of the stream"):
            model.partial_fit(bad)
        with pytest.raises(ValueError, match="features"):
            model.partial_fit(X[:, :2])
        with pytest.raises(ValueError, match="zero"):
            model.partial_fit(X, sample_weight=np.zeros(900))
        assert_same_model(model.partial_fit(X[600:]), expected, X)

    def test_a_stream_survives_pickle_and_save(self, kind, tmp_path):
        X, _ = groups(kind, 3000)
        model = stream(kind(), X[:1000], 250)
        ms.save(model, tmp_path / "model.json")
        copies = [ms.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))]
        stream(model, X[1000:], 250)
        for resumed in copies:
            assert_same_model(stream(resumed, X[1000:], 250), model, X)

    def test_fit_forgets_the_stream(self, kind):
        X, _ = groups(kind)
        assert_same_model(stream(make(kind), X + 50, 100).fit(X), make(kind).fit(X), X)


def test_its_size_does_not_grow():
    X, _ = groups(Gaussian, 200_000)
    model = stream(make(Gaussian), X[:20_000], 2000)
    size = len(pickle.dumps(model))
    assert len(pickle.dumps(stream(model, X[20_000:], 2000))) < 1.01 * size


def test_it_does_not_forget_a_fit():
    X, truth = groups(Gaussian, 3000)
    model = stream(make(Gaussian).fit(X), X[truth == 0], 100)
    assert same_partition(model.predict(X), truth)
    np.testing.assert_allclose(model.weights_[model.predict(X[:3])], [0.5, 0.25, 0.25])


@pytest.mark.parametrize("begin", ["fit", "partial_fit"])
@pytest.mark.parametrize("covariance_type", ["auto", "full", "VEI"])
@pytest.mark.parametrize("early", [lambda X: 5, lambda X: X[:, 0]], ids=["constant", "copy"])
def test_a_redundant_column_may_start_to_vary(begin, covariance_type, early):
    X, truth = groups(Gaussian, 3000)
    X = np.c_[X, np.zeros(3000)]
    X[:, 3] = early(X)
    X[600:, 3] += np.random.default_rng(0).normal(0, 10, 2400)
    model = make(Gaussian, n_components=3, covariance_type=covariance_type)
    stream(getattr(model, begin)(X[:300]), X[300:600], 100)
    assert not model.outliers_.any()
    stream(model, X[600:], 300)
    assert same_partition(model.predict(X), truth)
    assert not model.outliers_.any()
    assert model.score(X[600:]) > -18


def test_many_rows_earn_a_richer_covariance_model():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 300_000)
    X = rng.normal(size=(300_000, 2)) + 10 * truth[:, None]
    X[:, 1] += np.where(truth, 0.02, -0.02) * X[:, 0]
    model = make(Gaussian, covariance_type=["EEE", "VVV"])
    assert stream(model, X[:5000], 5000).covariance_type_ == "EEE"
    assert stream(model, X[5000:], 5000).covariance_type_ == "VVV"


@pytest.mark.parametrize("begin", ["fit", "partial_fit"])
def test_starting_labels_fix_the_order_for_good(begin):
    X, truth = groups(Gaussian, 3000)
    model = getattr(Gaussian(init_params=truth[:30], random_state=0), begin)(X[:30])
    np.testing.assert_array_equal(stream(model, X[30:], 90).predict(X), truth)


@pytest.mark.parametrize(
    "parameters",
    [{"noise": True}, {"algorithm": "cem"}, {"reg_covar": 0}, {"equal_weights": True}],
    ids=str,
)
def test_other_options(parameters):
    X, truth = groups(Gaussian, 30_000)
    model = stream(make(Gaussian, **parameters), X, 1000, weights=np.full(30_000, 0.01))
    assert ari(truth, model.predict(X)) > 0.99


def test_a_derived_model_is_a_start():
    X, truth = groups(Gaussian)
    marginal = make(Gaussian).fit(X).marginal([0, 1])
    before = marginal.predict(X[:, :2])
    marginal.partial_fit(X[:, :2] + 3)
    np.testing.assert_array_equal(marginal.labels_, before)
    assert marginal.means_[before[0]] == pytest.approx(X[truth == 0, :2].mean(axis=0) + 3)


def test_max_time_says_so():
    with pytest.warns(ConvergenceWarning, match="max_time"):
        make(Gaussian, max_time=1e-9).partial_fit(groups(Gaussian)[0])
