"""Factor covariances, on few columns and on wide data, whose kernels differ."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_t
from sklearn.decomposition import FactorAnalysis
from sklearn.metrics import adjusted_rand_score

import mixscout as ms
from bench.oracles import factors
from bench.oracles import model as oracle

both_widths = pytest.mark.parametrize("d", [12, 70])
both_families = pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.StudentMixture])
EXACT = {"reg_covar": 0, "tol": 1e-11, "max_iter": 3000, "random_state": 0}


def drawn(d, n=600, k=2, rank=2, seed=0, gaps=0.0, shared=False):
    """Rows, their components, and the mixture that they came from."""
    rng, copies = np.random.default_rng(seed), 1 if shared else k
    loadings = np.repeat(rng.normal(size=(copies, d, rank)), k // copies, axis=0)
    noise = np.repeat(rng.uniform(0.5, 2, (copies, d)), k // copies, axis=0)
    truth = factors.Factors(np.full(k, 1 / k), 3 * rng.normal(size=(k, d)), loadings, noise)
    y = rng.integers(k, size=n)
    X = oracle.draw_rows(truth.normal, y, rng)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y, truth


def as_factors(model):
    return factors.Factors(model.weights_, model.means_, model.loadings_, model.noise_variances_)


def factor_mixture(kind=ms.GaussianMixture, **options):
    return kind(**{"n_components": 2, "n_factors": 2, "random_state": 0} | options)


@both_widths
@pytest.mark.parametrize("rank", [1, 3, 9])
def test_one_component_is_factor_analysis(d, rank):
    X, _, _ = drawn(d + rank, k=1, rank=rank, n=1500)
    ours = ms.GaussianMixture(1, covariance_type="factor", n_factors=rank, **EXACT).fit(X)
    theirs = FactorAnalysis(rank, tol=1e-9, max_iter=20_000, svd_method="lapack").fit(X)
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-6)
    assert_allclose(ours.covariances_[0], theirs.get_covariance(), atol=2e-3)
    assert ours.n_parameters_ == (2 + rank) * X.shape[1] - rank * (rank - 1) // 2


@both_widths
@pytest.mark.parametrize("gaps", [0.0, 0.2])
@pytest.mark.parametrize("code", ["VVV+2", "EEE+2"])
def test_the_fit_is_a_fixed_point_of_textbook_em(d, gaps, code):
    shared = code.startswith("E")
    X, _, truth = drawn(d, n=300, gaps=gaps, shared=shared)
    model = ms.GaussianMixture(2, covariance_type=code, **EXACT).fit(X)
    ours = as_factors(model)
    assert_allclose(factors.step(X, ours, shared).normal.matrices, ours.normal.matrices, atol=1e-4)
    assert model.score(X) > oracle.score_samples(X, factors.fit(X, truth, 3, shared).normal).mean()
    assert np.diff(model.lower_bounds_).min(initial=0) > -1e-9


@both_widths
@pytest.mark.parametrize("gaps", [0.0, 0.05, 0.6])
@pytest.mark.parametrize(("code", "rank"), [("VVV", 1), ("VVV", 10), ("EEE", 7), ("VEV", 3)])
def test_predictions_are_those_of_the_full_matrices(d, gaps, code, rank):
    model = ms.GaussianMixture(3, covariance_type=f"{code}+{rank}", random_state=0, tol=1e-2)
    X, _, _ = drawn(d)
    normal = as_factors(model.fit(X)).normal
    assert_allclose(model.covariances_, normal.matrices, atol=1e-12)
    rows = drawn(d, n=150, gaps=gaps)[0]
    rows[0] = np.nan if gaps else rows[0]
    assert_allclose(model.score_samples(rows), oracle.score_samples(rows, normal), atol=1e-7)
    assert_allclose(model.predict_proba(rows), oracle.predict_proba(rows, normal), atol=1e-7)
    assert_allclose(model.impute(rows), oracle.impute(rows, normal), atol=1e-7)


@both_widths
@pytest.mark.parametrize("rank", [1, 4])
def test_the_rank_and_the_components_are_found(d, rank):
    X, y, _ = drawn(d, n=1500, k=3, rank=rank)
    model = ms.GaussianMixture(covariance_type="factor", random_state=0).fit(X)
    assert (model.covariance_type_, model.n_components_, model.n_factors_) == ("factor", 3, rank)
    assert model.loadings_.shape == (3, d, rank)
    assert model.noise_variances_.shape == (3, d)
    assert adjusted_rand_score(y, model.labels_) > 0.97
    assert f"VVV+{rank}" in model.summary()


@pytest.mark.parametrize(("shared", "rank"), [(True, 11), (False, 3)])
def test_auto_finds_factors_in_wide_data(shared, rank):
    X, _, _ = drawn(200, n=1200, k=3, rank=rank, shared=shared)
    model = ms.GaussianMixture(random_state=0).fit(X)
    assert (model.covariance_type_, model.n_components_, model.n_factors_) == ("factor", 3, rank)
    assert np.array_equal(model.loadings_[0], model.loadings_[1]) == shared


@both_widths
def test_student_components(d):
    _, y, truth = drawn(d, n=3000)
    rng, centres = np.random.default_rng(1), truth.means[y]
    stretch = np.sqrt(4 / rng.chisquare(4, (len(y), 1)))
    X = centres + stretch * (oracle.draw_rows(truth.normal, y, rng) - centres)
    model = ms.StudentMixture(covariance_type="factor", random_state=0).fit(X)
    assert (model.n_components_, model.n_factors_) == (2, 2)
    assert_allclose(model.df_, 4, rtol=0.15)
    row = np.where(np.arange(d) % 3 > 0, X[0], np.nan)
    seen = ~np.isnan(row)
    density = sum(
        weight * multivariate_t(mean[seen], scale[np.ix_(seen, seen)], df).pdf(row[seen])
        for weight, mean, scale, df in zip(
            model.weights_, model.means_, model.scales_, model.df_, strict=True
        )
    )
    assert model.score_samples([row])[0] == pytest.approx(np.log(density))


@both_widths
def test_weights_are_repeats(d):
    X, _, _ = drawn(d, n=300)
    counts = np.random.default_rng(0).integers(3, size=len(X))
    weighted = factor_mixture(**EXACT).fit(X, sample_weight=counts)
    repeated = factor_mixture(**EXACT).fit(np.repeat(X, counts, axis=0))
    assert_allclose(weighted.covariances_, repeated.covariances_, atol=1e-6)


@both_widths
def test_units_and_column_order_change_nothing(d):
    X, _, _ = drawn(d)
    rng = np.random.default_rng(0)
    order, units = rng.permutation(d), 10.0 ** rng.uniform(-6, 6, d)
    plain, changed = factor_mixture().fit(X), factor_mixture().fit((X * units)[:, order])
    assert adjusted_rand_score(plain.labels_, changed.labels_) == 1
    shift = changed.score((X * units)[:, order]) + np.log(units).sum()
    assert shift == pytest.approx(plain.score(X), abs=1e-6)


@both_widths
def test_draws_have_the_covariances(d):
    model = factor_mixture().fit(drawn(d)[0])
    rows, labels = model.sample(40_000)
    for j, covariance in enumerate(model.covariances_):
        deviations = np.sqrt(np.diag(covariance))
        errors = (np.cov(rows[labels == j].T) - covariance) / np.outer(deviations, deviations)
        assert np.abs(errors).max() < 0.05


@both_widths
@both_families
@pytest.mark.parametrize("n_left", [1, 2, 3, 9])
def test_marginals_and_conditionals_are_those_of_the_full_matrices(d, kind, n_left):
    X, _, _ = drawn(d)
    model, full = factor_mixture(kind).fit(X), kind(covariance_type="full")
    for name in ("weights_", "means_", "covariances_", "scales_", "df_"):
        if hasattr(model, name):
            setattr(full, name, getattr(model, name))
    given = list(range(n_left, d))
    for derive in (lambda m: m.marginal(range(n_left)), lambda m: m.condition(given, X[0, given])):
        ours, theirs = (derive(m).score_samples(X[:20, :n_left]) for m in (model, full))
        assert_allclose(ours, theirs, atol=1e-8)


@both_widths
@both_families
def test_dask_gives_the_fit_in_memory(d, kind):
    X, _, _ = drawn(d, n=1000, gaps=0.05)
    options = {"n_factors": 2, "means_init": np.nan_to_num(X[:2]), "algorithm": "em", "tol": 1e-9}
    in_memory = kind(random_state=0, **options).fit(X)
    on_dask = kind(random_state=0, **options).fit(da.from_array(X, (300, -1)))
    assert_allclose(on_dask.loadings_, in_memory.loadings_, atol=1e-5)
    searched = factor_mixture(kind).fit(da.from_array(X, (300, -1)))
    assert searched.score(X) == pytest.approx(factor_mixture(kind).fit(X).score(X), abs=1e-4)


@both_widths
@both_families
def test_a_stream_comes_near_the_whole_fit_and_survives_saving(d, kind, tmp_path):
    X, _, _ = drawn(d, n=4000)
    stream, whole = factor_mixture(kind).fit(X[:2000]), factor_mixture(kind).fit(X)
    before = stream.score(X)
    for chunk in np.array_split(X[2000:], 10):
        stream.partial_fit(chunk)
        ms.save(stream, tmp_path / "stream.json")
        stream = ms.load(tmp_path / "stream.json")
    assert whole.score(X) - stream.score(X) < 0.1 * (whole.score(X) - before)
    assert_array_equal(pickle.loads(pickle.dumps(stream)).loadings_, stream.loadings_)


@both_widths
def test_labels_and_clusters(d):
    X, y, _ = drawn(d, k=3)
    labels = np.where(np.arange(len(y)) < 15, y, -1)
    mixture = ms.GaussianMixture(covariance_type="factor")
    classifier = ms.MixtureClassifier(mixture, random_state=0).fit(X, labels)
    assert np.mean(classifier.transduction_ == y) > 0.99
    clustering = ms.MixtureClustering(mixture=mixture, random_state=0).fit(X)
    assert adjusted_rand_score(y, clustering.labels_) > 0.99
    assert classifier.mixture_.n_factors_ == clustering.mixture_.n_factors_ == 2


@both_widths
def test_a_warm_start_goes_on_from_the_factors(d):
    X, _, _ = drawn(d)
    model = ms.GaussianMixture(covariance_type="factor", warm_start=True, random_state=0).fit(X)
    before = model.covariances_
    assert model.fit(X).n_iter_ <= 3
    assert_allclose(model.covariances_, before, atol=1e-2)


def test_matrices_are_built_only_when_they_are_read():
    X, _, _ = drawn(70)
    model = factor_mixture().fit(X)
    size = len(pickle.dumps(model))
    assert "covariances_" not in vars(model)
    root = model.precisions_cholesky_
    assert_allclose(model.precisions_ @ model.covariances_, [np.eye(70)] * 2, atol=1e-10)
    assert_allclose(np.triu(root) @ root.transpose(0, 2, 1), model.precisions_, atol=1e-10)
    assert len(pickle.dumps(model)) == size < 8 * 70 * 70
    score = model.score(X)
    model.means_ = model.means_ + 1
    assert model.score(X + 1) == pytest.approx(score)
    assert not hasattr(ms.GaussianMixture(), "covariances_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_factors": 0}, "n_factors must be from 1"),
        ({"n_factors": -1}, "n_factors must be from 1"),
        ({"n_factors": 1000}, "limit of 256"),
        ({"n_factors": 13}, "only 12 columns"),
        ({"n_factors": "few"}, "n_factors"),
        ({"covariance_type": "VVI+2"}, "takes no factors"),
        ({"n_factors": 2, "means_init": np.eye(2, 12), "fixed": {"means": [0]}}, "fixed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ms.GaussianMixture(**options).fit(drawn(12)[0])
