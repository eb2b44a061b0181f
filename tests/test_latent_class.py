"""Mixtures over columns of several families: the model, against NumPy and SciPy."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score as ari

import mixscout as ms
from bench.datasets import mixed_data, with_holes
from bench.measure import in_new_process
from bench.oracles import latent
from bench.oracles.model import Model
from mixscout import _core

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

EVERY_FAMILY = 2 * ["categorical", "gaussian", "poisson", "negative_binomial", "exponential"]
PLAIN_STEPS = {"algorithm": "em", "tol": 0, "reg_covar": 0}


def make(families, n_components="auto", **parameters):
    settings = {"families": dict(enumerate(families)), "random_state": 0} | parameters
    return ms.LatentClassMixture(n_components, **settings)


def as_oracle(fit, kind="full"):
    blocks = [latent.Categorical(*pair) for pair in fit.probabilities_.items()]
    blocks += [
        latent.NegativeBinomial(a, fit.means_[:, a], own) for a, own in fit.dispersions_.items()
    ]
    for family in ("gaussian", "poisson", "exponential"):
        if columns := [a for a, name in fit.families_.items() if name == family]:
            name, covariances = (kind, fit.covariances_) if family == "gaussian" else (family, None)
            model = Model(name, fit.weights_, fit.means_[:, columns], covariances)
            blocks.append(latent.Numbers(columns, model))
    return latent.Latent(fit.weights_, blocks)


def assert_equals_numpy(families, k, kind, holes):
    X, y = mixed_data(701, families, k)
    X, weights = with_holes(X, holes), np.arange(len(X)) % 3 + 1.0
    start = np.where(np.arange(len(X)) % 3 == 0, np.arange(len(X)) // 3 % k, y)
    ours = make(families, covariance_type=kind, init_params=start, max_iter=1, **PLAIN_STEPS)
    ours.set_params(criterion=None, min_component_size=1)  # This takes the weights as they are.
    first = as_oracle(ours.fit(X, sample_weight=weights), kind)
    ours.set_params(max_iter=4).fit(X, sample_weight=weights)
    theirs = latent.fit(X, first, 3, sample_weight=weights)
    where = f"{families}, {k}, {kind}, {holes}"
    assert_allclose(ours.weights_, theirs.weights, rtol=1e-7, err_msg=where)
    expected = logsumexp(latent.log_joint(X, theirs), axis=1)
    assert_allclose(ours.score_samples(X), expected, atol=1e-6, err_msg=where)


def check_every_kernel():
    for holes in (0, 0.15):
        for kind in ("full", "tied", "diag"):
            assert_equals_numpy(EVERY_FAMILY, 3, kind, holes)
        assert_equals_numpy(9 * ["categorical"], 11, "full", holes)
        assert_equals_numpy(3 * ["negative_binomial"], 2, "full", holes)
    return _core.instruction_set()


@pytest.mark.parametrize("name", _core.supported_instruction_sets())
def test_steps_equal_numpy_on_every_instruction_set(name):
    assert in_new_process(check_every_kernel, MIXSCOUT_ISA=name) == name


@pytest.mark.parametrize(("mean", "shape"), [(0.3, 0.05), (4, 2), (3e4, 800)])
def test_a_dispersion_is_scipys_maximum_likelihood(mean, shape):
    x = np.random.default_rng(0).negative_binomial(shape, shape / (shape + mean), 4000)
    best = optimize.minimize_scalar(
        lambda t: -stats.nbinom.logpmf(x, np.exp(t), 1 / (1 + x.mean() / np.exp(t))).sum(),
        bounds=(-4, 9),
    )
    model = make(["negative_binomial"], 1, tol=1e-10).fit(x[:, None])
    assert not model.outliers_.any()
    assert_allclose(model.dispersions_[0], np.exp(-best.x), rtol=1e-3)
    assert_allclose(model.score(x[:, None]) * len(x), -best.fun, rtol=1e-9)


def test_poisson_counts_get_no_dispersion():
    x = np.random.default_rng(0).poisson(np.tile([1000, 1200], 1000))[:, None]
    model = make(["negative_binomial"]).fit(x)
    assert model.n_components_ == 2
    assert (model.dispersions_[0] * model.means_[:, 0] < 0.15).all()


@pytest.mark.parametrize("algorithm", ["sem", "em", "cem"])
@pytest.mark.parametrize("families", [EVERY_FAMILY, 15 * ["categorical"]], ids=["mixed", "levels"])
def test_it_finds_the_classes(families, algorithm):
    X, y = mixed_data(2000, families, 5)
    model = make(families, algorithm=algorithm).fit(with_holes(X, 0.05))
    assert model.n_components_ == 5
    assert ari(y, model.labels_) > 0.9


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed_data(3000, EVERY_FAMILY, 3, seed=1)
    X = with_holes(X, 0.05)
    return make(EVERY_FAMILY).fit(X), X, y


def test_the_parameters_are_counted(fitted):
    _, X, _ = fitted
    model = make(EVERY_FAMILY, 3, covariance_type="full").fit(X)
    n_levels = sum(len(levels) - 1 for levels in model.categories_.values())
    assert model.n_parameters_ == 2 + 3 * (n_levels + 5 + 2 + 4 + 2)


def test_a_fit_to_its_draws_gives_the_model_back(fitted):
    model, _, _ = fitted
    X, y = model.sample(60_000)
    again = make(EVERY_FAMILY, init_params=y, algorithm="em", covariance_type="full").fit(X)
    assert_allclose(again.means_, model.means_, rtol=0.04, atol=0.03)
    assert_allclose(again.covariances_, model.covariances_, atol=0.06)
    for name, tolerance in (("probabilities_", 0.015), ("dispersions_", 0.04)):
        for column, expected in getattr(model, name).items():
            assert_allclose(getattr(again, name)[column], expected, atol=tolerance)


def test_a_gap_gets_its_likeliest_level_or_its_mean(fitted):
    model, X, _ = fitted
    filled, shares, gaps = model.impute(X), model.predict_proba(X), np.isnan(X)
    assert_array_equal(filled[~gaps], X[~gaps])
    likeliest = model.categories_[5][(shares @ model.probabilities_[5]).argmax(axis=1)]
    assert_array_equal(filled[gaps[:, 5], 5], likeliest[gaps[:, 5]])
    for a in (2, 3, 4):
        assert_allclose(filled[gaps[:, a], a], shares[gaps[:, a]] @ model.means_[:, a])


def test_threads_chunks_and_files_change_nothing(fitted, tmp_path):
    model, X, _ = fitted
    ms.save(model, tmp_path / "model.json")
    copies = [ms.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))]
    for copy in [*copies, make(EVERY_FAMILY, n_threads=3).fit(X)]:
        assert_array_equal(copy.score_samples(X), model.score_samples(X))
        np.testing.assert_equal(copy.probabilities_, model.probabilities_)
    lazy = da.from_array(X, (700, 4))
    assert_allclose(
        make(EVERY_FAMILY).fit(lazy).score_samples(X), model.score_samples(X), atol=1e-6
    )
    assert_allclose(model.impute(lazy).compute(), model.impute(X))


def test_a_warm_start_continues(fitted):
    _, X, y = fitted
    steps = {
        "init_params": (y + (np.arange(len(y)) % 4 == 0)) % 3,
        "covariance_type": "full",
        **PLAIN_STEPS,
    }
    warm = make(EVERY_FAMILY, max_iter=1, warm_start=True, **steps).fit(X).fit(X).fit(X)
    whole = make(EVERY_FAMILY, max_iter=3, **steps).fit(X)
    assert_allclose(warm.score_samples(X), whole.score_samples(X), atol=1e-7)


@pytest.mark.parametrize("families", [EVERY_FAMILY, 12 * ["categorical"]], ids=["mixed", "levels"])
def test_a_stream_is_as_good_as_the_batch_fit(families, tmp_path):
    X, _ = mixed_data(30_000, families, 4)
    online = make(families)
    for start in range(0, len(X), 1000):
        online.partial_fit(X[start : start + 1000])
        if start == 20_000:
            ms.save(online, tmp_path / "stream.json")
            online = ms.load(tmp_path / "stream.json")
    batch = make(families).fit(X)
    assert online.n_components_ == batch.n_components_ == 4
    assert online.score(X) == pytest.approx(batch.score(X), abs=0.005)


def test_a_table_of_counts_equals_its_rows():
    X, _ = mixed_data(3000, 6 * ["categorical"], 2)
    patterns, counts = np.unique(X, axis=0, return_counts=True)
    model = ms.LatentClassMixture(families="categorical", random_state=0, tol=1e-10)
    assert_allclose(model.fit(patterns, sample_weight=counts).score(X), model.fit(X).score(X))


@pytest.mark.parametrize(
    ("family", "value", "words"),
    [
        ("poisson", 0.5, "fractional"),
        ("negative_binomial", -1, "negative"),
        ("exponential", -1, "negative"),
        ("gaussian", np.inf, "infinity"),
    ],
)
def test_a_value_outside_its_family_is_named(fitted, family, value, words):
    model, X, _ = fitted
    column, bad = EVERY_FAMILY.index(family), X.copy()
    bad[2345, column] = value
    for call in (make(EVERY_FAMILY).fit, model.predict):
        with pytest.raises(ValueError, match=f"{words}.* row 2345, column {column}"):
            call(bad)
