"""Default fits to data of many columns."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import mixscout as ms
from bench.wide_data import own_factors, round_embeddings, uneven_embeddings

both = pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.MixtureClustering])


def embeddings_of_1536(rng):
    return round_embeddings(rng, 200, 1536, 4)


def groups_with_their_own_factors(rng):
    return own_factors(rng, 2000, 100, 10)


def embeddings_like_those_of_text(rng):
    return uneven_embeddings(rng, 1500, 200, 6)


def one_uneven_group(rng):
    return uneven_embeddings(rng, 600, 200, 1)


def pure_noise(rng):
    return rng.normal(size=(60, 2000)), np.zeros(60, int)


def groups_in_two_columns_of_many(rng):
    y, X = rng.integers(3, size=900), rng.normal(size=(900, 200))
    X[:, [5, 9]] += 8 * (y[:, None] == [1, 2])
    return X, y


def half_of_the_cells_missing(rng):
    X, y = round_embeddings(rng, 600, 150, 4)
    return np.where(rng.random(X.shape) < 0.5, np.nan, X), y


def half_of_fifty_columns_missing(rng):
    y = rng.integers(3, size=500)
    X = 1.5 * rng.normal(size=(3, 50))[y] + rng.normal(size=(500, 50))
    return np.where(rng.random(X.shape) < 0.5, np.nan, X), y


def yes_or_no_columns(rng):
    y = rng.integers(4, size=600)
    return (rng.random((600, 200)) < rng.beta(1, 3, (4, 200))[y]).astype(float), y


def assert_found(y, labels):
    assert len(np.unique(labels)) == len(np.unique(y))
    assert adjusted_rand_score(y, labels) >= 0.95


@both
@pytest.mark.parametrize("case", [embeddings_of_1536, groups_with_their_own_factors])
def test_everyday_case_on_ten_seeds(kind, case):
    for seed in range(10):
        X, y = case(np.random.default_rng(seed))
        assert_found(y, kind(random_state=seed).fit(X).labels_)


@both
@pytest.mark.parametrize(
    "case",
    [
        embeddings_like_those_of_text,
        one_uneven_group,
        pure_noise,
        groups_in_two_columns_of_many,
        half_of_the_cells_missing,
        half_of_fifty_columns_missing,
        yes_or_no_columns,
    ],
)
def test_other_kinds_of_wide_data(kind, case):
    for seed in range(2):
        X, y = case(np.random.default_rng(seed))
        assert_found(y, kind(random_state=seed).fit(X).labels_)


@both
def test_the_widest_data_needs_no_square_array(kind):
    X, y = round_embeddings(np.random.default_rng(0), 60, 8192, 3)
    X[:, 0], X[:, 1] = 1, -2 * X[:, 2]
    tracemalloc.start()
    model = kind(random_state=0).fit(X)
    model.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8192**2
    assert_found(y, model.predict(X))
    mixture = model._model.mixture
    assert len(mixture.informative_columns) == 8190
    assert mixture.slopes.size == 0
    assert_allclose(mixture.means[:, 1], -2 * mixture.means[:, 2])


@both
def test_far_rows_are_set_aside(kind):
    X, y = own_factors(np.random.default_rng(0), 900, 150, 3)
    X[:3] *= [[30], [1e4], [1e30]]
    model = kind(random_state=0).fit(X)
    assert_array_equal(np.flatnonzero(model.outliers_), [0, 1, 2])
    assert_found(y[3:], model.labels_[3:])


@both
def test_layout_threads_and_dask_change_nothing(kind):
    X, y = uneven_embeddings(np.random.default_rng(0), 2500, 130, 4)
    plain = kind(random_state=0, n_threads=1).fit(X)
    other = kind(random_state=0, n_threads=3).fit(np.asfortranarray(X, dtype=float))
    assert_array_equal(plain.predict_proba(X), other.predict_proba(X))
    assert_found(y, kind(random_state=0).fit(da.from_array(X, (700, -1))).predict(X))


@pytest.mark.parametrize("covariance_type", ["auto", "diag", "spherical", "tied", "full"])
def test_a_stated_size_and_model(covariance_type):
    X, y = round_embeddings(np.random.default_rng(0), 1000, 80, 5)
    mixture = ms.GaussianMixture(5, covariance_type=covariance_type, random_state=0)
    assert_found(y, mixture.fit(X).labels_)
    clustering = ms.MixtureClustering(mixture=mixture, random_state=0).fit(X)
    assert_found(y, clustering.labels_)
    assert_allclose(clustering.mixture_.means_, mixture.means_)


def test_the_rounding_errors_of_float32_do_not_keep_em_going():
    X, _ = round_embeddings(np.random.default_rng(0), 10_000, 384, 200)
    assert ms.GaussianMixture(random_state=0).fit(X).n_iter_ < 10


def test_the_bounds_on_the_number_of_groups_hold():
    X, _ = round_embeddings(np.random.default_rng(0), 400, 150, 5)
    assert ms.GaussianMixture(max_components=3, random_state=0).fit(X).n_components_ == 3
    for k in (2, 9):
        assert ms.GaussianMixture(k, random_state=0).fit(X).n_components_ == k
        assert len(set(ms.MixtureClustering(n_clusters=k, random_state=0).fit(X).labels_)) == k


@pytest.mark.parametrize("gaps", [0.0, 0.3])
def test_a_few_labels_and_a_new_class(gaps, tmp_path):
    rng = np.random.default_rng(0)
    X, y = uneven_embeddings(rng, 1200, 300, 4)
    X[rng.random(X.shape) < gaps] = np.nan
    labels = np.where((np.arange(800) < 80) & (y[:800] < 3), y[:800], -1)
    model = ms.MixtureClassifier(random_state=0).fit(X[:800], labels)
    assert len(model.new_classes_) == 1
    assert np.mean(model.predict(X[800:]) == y[800:]) > 0.98
    assert np.mean(model.tail_probability(X[800:]) < 0.01) < 0.05
    assert model.tail_probability(rng.normal(size=(20, 300)) / 300**0.5).max() < 1e-3
    ms.save(model, tmp_path / "model.json")
    for copy in (ms.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_the_sequential_classifier_makes_up_the_variance_of_filled_gaps():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    X = rng.normal(rng.normal(size=(3, 70))[y])
    holed = np.where(rng.random(X.shape) < 0.4, np.nan, X)
    labels = np.where((np.arange(3000) < 90) & (y < 2), y, -1)
    model = ms.SequentialClassifier(random_state=0).fit(holed, labels)
    assert np.mean(model.transduction_ == y) > 0.98
    assert 0.9 < np.diagonal(model.covariance_).mean() < 1.1


def test_labels_find_classes_that_the_leading_factors_miss():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    common = rng.normal(size=(3000, 32)) @ rng.normal(size=(32, 200))
    X = common + 0.25 * rng.normal(size=(3, 200))[y] + rng.normal(size=(3000, 200))
    model = ms.MixtureClassifier(random_state=0).fit(X[:2000], y[:2000])
    peer = LinearDiscriminantAnalysis().fit(X[:2000], y[:2000])
    assert np.mean(model.predict(X[2000:]) == y[2000:]) > peer.score(X[2000:], y[2000:]) - 0.02


def test_a_stream_of_wide_chunks_keeps_no_square_statistics():
    X, y = round_embeddings(np.random.default_rng(0), 600, 300, 3)
    model = ms.GaussianMixture(random_state=0)
    for chunk in np.array_split(X, 6):
        model.partial_fit(chunk)
    assert_found(y, model.predict(X))
    assert model._state["stream"].statistics.components[0].scatter.shape == (300, 1)


@both
def test_a_fit_that_is_stopped_at_once_gives_a_model(kind):
    X, y = round_embeddings(np.random.default_rng(0), 2000, 200, 3)
    mixture = ms.GaussianMixture(max_time=1e-9, random_state=0)
    model = mixture if kind is ms.GaussianMixture else kind(mixture, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit(X)
    assert adjusted_rand_score(y, model.labels_) > 0.2
    assert np.isfinite(model.predict_proba(X)).all()


def test_a_wide_frame_with_a_category_builds_no_covariances():
    X, y = round_embeddings(np.random.default_rng(0), 150, 200, 3)
    frame = pd.DataFrame(X).rename(columns=str).assign(kind=np.array(list("abc"))[y])
    model = ms.LatentClassMixture(random_state=0).fit(frame)
    assert_found(y, model.labels_)
    assert "covariances_" not in vars(model)
    assert model.covariances_.shape == (3, 200, 200)


def test_the_limit_on_matrices_binds_only_models_that_hold_them():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(2, 2, (40, 1000))[np.arange(400) % 40])
    assert ms.PoissonMixture(40, random_state=0).fit(counts).n_components_ == 40
    X, y = round_embeddings(rng, 400, 2000, 10)
    assert_found(y, ms.GaussianMixture(covariance_type="diag", random_state=0).fit(X).labels_)
    for k in (10, "auto"):
        with pytest.raises(ValueError, match="10 components of 2000 columns are past the limit"):
            ms.GaussianMixture(k, covariance_type="full", random_state=0).fit(X)
