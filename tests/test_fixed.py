"""Known parameters stay to the bit, and the others are the best that go with them."""

import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import optimize, stats

import mixscout as ms

MEAN = np.array([0.1, -0.3])
PRECISION = np.array([[1.1, 0.3], [0.3, 0.9]])
START = {"means_init": [MEAN], "precisions_init": [PRECISION], "weights_init": [0.55]}
ALL = {"weights": True, "means": True, "covariances": True}


def background_and_signals(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, n, p=[0.55, 0.3, 0.15])
    errors = rng.multivariate_normal(MEAN, np.linalg.inv(PRECISION), n)
    return errors + np.array([[0, 0], [-6, 1], [2, 7]])[groups]


def assert_holds_all(model):
    assert model.weights_[0] == 0.55
    np.testing.assert_array_equal(model.means_[0], MEAN)
    np.testing.assert_array_equal(model.precisions_[0], PRECISION)
    assert model.weights_.sum() + model.noise_weight_ == pytest.approx(1)


@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.StudentMixture])
@pytest.mark.parametrize("algorithm", ["sem", "em", "cem"])
@pytest.mark.parametrize("k", [3, "auto"])
def test_the_rest_is_searched_for(kind, algorithm, k):
    model = kind(k, algorithm=algorithm, fixed=ALL, random_state=0, **START)
    assert_holds_all(model.fit(background_and_signals()))
    np.testing.assert_allclose(model.means_[1:] - MEAN, [[-6, 1], [2, 7]], atol=0.3)


@pytest.mark.parametrize(
    "options",
    [
        {"noise": True},
        {"polish": False},
        {"max_iter": 0},
        {"init_params": "kmeans"},
        {"init_params": "uniform"},
        {"criterion": None, "max_iter": 20},
        {"init_params": np.arange(1500) % 3},
    ],
    ids=lambda options: next(iter(options)),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_route_holds_them(options):
    model = ms.GaussianMixture(3, fixed=ALL, random_state=0, **START, **options)
    X = background_and_signals()
    assert_holds_all(model.fit(X))
    for seed in range(1, 4):
        assert_holds_all(model.partial_fit(background_and_signals(6000, seed)))


def test_streams_dask_and_copies_hold_them(tmp_path):
    X = background_and_signals(12_000)
    model = ms.GaussianMixture(fixed=ALL, random_state=0, **START)
    covariance = model.fit(da.from_array(X, chunks=5000)).covariances_[0]
    assert_holds_all(model)
    np.testing.assert_allclose(covariance, np.linalg.inv(PRECISION), rtol=1e-14)
    stream = ms.GaussianMixture(fixed=ALL, random_state=0, **START)
    for chunk in np.split(X, 12):
        ms.save(stream.partial_fit(chunk), tmp_path / "model.json")
        stream = pickle.loads(pickle.dumps(ms.load(tmp_path / "model.json")))
        assert_holds_all(stream)
        np.testing.assert_array_equal(stream.covariances_[0], covariance)
    assert (stream.n_components_, stream.n_parameters_) == (3, model.n_parameters_)


@pytest.mark.parametrize("part", ["weights", "means", "covariances"])
def test_the_free_parameters_maximise_the_likelihood(part):
    rng = np.random.default_rng(1)
    x = np.r_[rng.normal(0.4, 1.2, 600), rng.normal(3, 0.8, 400)]
    start = np.array([0.5, 0, 3, 1, 1])  # A weight, two means and two deviations.
    free = np.arange(5) != {"weights": 0, "means": 1, "covariances": 3}[part]

    def deviance(values):
        p = start.copy()
        p[free] = values
        return -2 * np.log(stats.norm.pdf(x[:, None], p[1:3], p[3:]) @ [p[0], 1 - p[0]]).sum()

    best = optimize.minimize(deviance, start[free], method="Nelder-Mead", tol=1e-7).fun
    model = ms.GaussianMixture(
        2,
        covariance_type="spherical",
        reg_covar=0,
        tol=1e-10,
        weights_init=[0.5, 0.5],
        means_init=[[0], [3]],
        precisions_init=[1, 1],
        fixed={part: [0]},
        random_state=0,
    ).fit(x[:, None])
    assert model.n_parameters_ == 4
    assert model.bic(x[:, None]) == pytest.approx(best + 4 * np.log(1000), abs=1e-3)


@pytest.mark.parametrize(
    ("layout", "precisions", "n_parameters"),
    [
        ("full", [PRECISION], 14),
        ("diag", [[1.1, 0.9]], 12),
        ("spherical", [1.1], 10),
        ("tied", PRECISION, 8),
    ],
)
def test_a_known_covariance_counts_as_no_parameters(layout, precisions, n_parameters):
    model = ms.GaussianMixture(
        3, covariance_type=layout, precisions_init=precisions, fixed={"covariances": [0]}
    ).set_params(random_state=0)
    model.fit(background_and_signals())
    np.testing.assert_array_equal(model.precisions_[: len(precisions)], precisions)
    assert model.n_parameters_ == n_parameters


@pytest.mark.parametrize("seed", range(5))
def test_known_weights_find_their_groups(seed):
    model = ms.GaussianMixture(weights_init=[0.15, 0.55, 0.3], fixed={"weights": True})
    model.set_params(random_state=seed).fit(background_and_signals(seed=seed))
    assert model.weights_.tolist() == [0.15, 0.55, 0.3]
    np.testing.assert_allclose(model.means_ - MEAN, [[2, 7], [0, 0], [-6, 1]], atol=0.3)


def test_a_known_component_stays_with_no_rows():
    model = ms.GaussianMixture(means_init=[[50.1, 50.2]], fixed={"means": True}, random_state=0)
    assert model.fit(background_and_signals()).means_[0].tolist() == [50.1, 50.2]
    assert model.weights_[0] < 1e-6
    assert model.n_components_ == 4


def test_dependent_columns_allow_only_weights():
    X = background_and_signals()[:, [0, 1, 1]]
    model = ms.GaussianMixture(means_init=[[0, 0, 0]], weights_init=[0.55], random_state=0)
    assert model.set_params(fixed={"weights": True}).fit(X).n_components_ == 3
    with pytest.raises(ValueError, match="column 2 is constant or follows"):
        model.set_params(fixed={"means": True}).fit(X)


def test_a_rate_of_zero_inflates_the_zeros():
    rng = np.random.default_rng(0)
    counts = (rng.poisson(2.5, 6000) * (rng.random(6000) < 0.7))[:, None]
    options = {"means_init": [[0]], "fixed": {"means": True}, "random_state": 0}
    stream = ms.PoissonMixture(**options)
    for chunk in np.split(counts, 6):
        stream.partial_fit(chunk)
    for model in (ms.PoissonMixture(**options).fit(counts), stream):
        assert model.rates_[0, 0] == 0
        assert model.n_parameters_ == 2
        np.testing.assert_allclose([model.weights_[0], model.rates_[1, 0]], [0.3, 2.5], atol=0.07)
        assert (model.sample(100)[0] >= 0).all()


def test_other_families():
    rng = np.random.default_rng(0)
    is_first = rng.random((3000, 1)) < 0.3
    times = ms.ExponentialMixture(2, means_init=[[0.1]], fixed={"means": [0]}, random_state=0)
    times.fit(rng.exponential(np.where(is_first, 0.1, 5)))
    assert times.means_[0, 0] == 0.1
    assert times.means_[1, 0] == pytest.approx(5, rel=0.1)
    answers = np.where(rng.random((3000, 5)) < np.where(is_first, 0.9, 0.2), "yes", "no")
    classes = ms.LatentClassMixture(2, weights_init=[0.3], fixed={"weights": True}, random_state=0)
    assert classes.fit(answers).weights_[0] == 0.3
    assert classes.probabilities_[0][0, 1] == pytest.approx(0.9, abs=0.04)
    assert classes.n_parameters_ == 10


def test_a_warm_start_holds_the_last_fit():
    model = ms.GaussianMixture(3, covariance_type="full", random_state=0)
    means, covariances = model.fit(background_and_signals()).means_, model.covariances_
    model.set_params(warm_start=True, fixed={"means": True, "covariances": True})
    X = background_and_signals(seed=1)
    model.fit(X[X[:, 0] > -6])
    np.testing.assert_array_equal(model.means_, means)
    np.testing.assert_array_equal(model.covariances_, covariances)
    assert model.weights_[0] < 0.22
    assert (model.n_parameters_, model.marginal(0).n_parameters_) == (2, 8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": ["means"]}, "a dict such as"),
        ({"fixed": {"mean": True}}, "key of fixed"),
        ({"fixed": {"means": 0}}, "list of components"),
        ({"fixed": {"means": [True]}}, "an integer"),
        ({"fixed": {"means": [1]}}, "only components 0 to 0"),
        ({"fixed": {"means": [-1]}}, "only components 0 to 0"),
        ({"means_init": None}, "needs means_init"),
        ({"precisions_init": None}, "needs precisions_init"),
        ({"weights_init": [1]}, "leaves nothing"),
        ({"weights_init": [1.2]}, "sum to 1"),
        ({"n_components": 1}, "sum to 1"),
        ({"n_components": "auto", "max_components": 1}, "no other component"),
        ({"equal_weights": True}, "equal_weights"),
        ({"covariance_type": "VEE"}, "all or nothing"),
        ({"covariance_type": "VVI"}, "allow their shape"),
    ],
)
def test_bad_options(options, message):
    model = ms.GaussianMixture(3, fixed=ALL, **START).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(background_and_signals(100))


def test_estimators_that_regroup_components_refuse():
    mixture, X = ms.GaussianMixture(fixed=ALL, **START), background_and_signals(100)
    for model in (ms.MixtureClustering(mixture), ms.MixtureClassifier(mixture)):
        with pytest.raises(ValueError, match="fixed parameters"):
            model.fit(X, np.arange(100) % 2)
