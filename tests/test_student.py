"""Student t mixtures: against NumPy and SciPy, and on the heavy-tailed groups that they are for."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score as ari

import mixscout as ms
from bench.adapters import following
from bench.datasets import heavy_tailed_data, mixture_data, with_holes
from bench.measure import in_new_process
from bench.oracles import model as normal
from bench.oracles import student
from mixscout import _core

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def stretched(n, d, k, kind):
    """Return overlapping groups with heavy tails, and the normal model that they came from."""
    data = mixture_data(n, d, k, 3, kind)
    stretch = np.sqrt(4 / np.random.default_rng(1).chisquare(4, (n, 1)))
    centres = data.start.means[normal.predict(data.X, data.start)]
    return centres + stretch * (data.X - centres), data.start


def steps_from(start, n_steps, **parameters):
    return ms.StudentMixture(**following(start, n_steps).get_params() | parameters)


def assert_equals_numpy(kind, df, holes, shape=(1013, 5, 3), dtype="f8", tolerance=1e-7):
    X, start = stretched(*shape, kind)
    X, weights = with_holes(X, holes).astype(dtype), np.arange(len(X)) % 3 + 1.0
    ours = steps_from(start, 4, df=df).fit(X, sample_weight=weights)
    X, is_fixed = X.astype(float), not isinstance(df, str)
    first = student.Student(start, np.full(shape[2], df if is_fixed else 8.0))
    theirs = student.fit(X, first, 4, "fixed" if is_fixed else df, sample_weight=weights)
    where = f"{kind}, {df}, {holes}, {shape}, {dtype}"
    assert_allclose(ours.df_, theirs.df, rtol=tolerance, err_msg=where)
    assert_allclose(ours.means_, theirs.normal.means, atol=tolerance, err_msg=where)
    expected = logsumexp(student.log_joint(X, theirs), axis=1)
    assert_allclose(ours.score_samples(X), expected, atol=10 * tolerance, err_msg=where)


def check_every_kernel():
    for kind, df, holes in product(normal.GAUSSIAN_KINDS, ("auto", "shared", 2.5), (0, 0.2)):
        assert_equals_numpy(kind, df, holes)
    for shape in [(203, 1, 2), (777, 19, 9)]:
        assert_equals_numpy("full", "auto", 0, shape)
    assert_equals_numpy("full", "auto", 0.05, (16_411, 3, 2), "f4", 1e-4)
    return _core.instruction_set()


@pytest.mark.parametrize("name", _core.supported_instruction_sets())
def test_steps_equal_numpy_on_every_instruction_set(name):
    assert in_new_process(check_every_kernel, MIXSCOUT_ISA=name) == name


def assigned(df=(0.7, 4, 5000)):
    start = mixture_data(10, 3, 3, 3).start
    model = ms.StudentMixture(random_state=0)
    model.weights_, model.means_, model.scales_ = start.weights, start.means, start.covariances
    model.df_ = df
    return model


def test_densities_equal_scipys_near_and_far():
    model = assigned()
    X = np.random.default_rng(0).normal(size=(200, 3)) * np.logspace(-1, 40, 200)[:, None]
    parts = zip(model.means_, model.scales_, model.df_, strict=True)
    joint = np.transpose([stats.multivariate_t(*part).logpdf(X) for part in parts])
    assert_allclose(model.score_samples(X), logsumexp(joint, 1, model.weights_), rtol=1e-9)


def test_the_conditional_times_the_marginal_is_the_joint():
    model, row = assigned(), np.array([[1.0, -7, 4]])
    rest = model.condition([1], row[0, [1]]).score_samples(row[:, [0, 2]])
    assert_allclose(rest + model.marginal([1]).score_samples(row[:, [1]]), model.score_samples(row))


def test_draws_follow_the_law():
    model = assigned()
    X, labels = model.sample(30_000)
    for j, df in enumerate(model.df_):
        gaps = X[labels == j] - model.means_[j]
        distances = np.einsum("ia,ab,ib->i", gaps, model.precisions_[j], gaps)
        assert stats.kstest(distances / 3, stats.f(3, df).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("kind", "holes"), [("full", 0), ("tied", 0.2)])
def test_the_fit_is_a_maximum_of_the_likelihood(kind, holes):
    X, start = stretched(1500, 3, 2, kind)
    X = with_holes(X, holes)
    ours = steps_from(start, 500, tol=1e-12).fit(X)
    assert ours.n_iter_ < 100
    scales = np.broadcast_to(ours.scales_, (2, 3, 3))

    def likelihood(df=1, scale=1, shift=0):
        moved = replace(start, weights=ours.weights_, means=ours.means_ + shift)
        model = student.Student(replace(moved, covariances=scales * scale), ours.df_ * df)
        return logsumexp(student.log_joint(X, model), axis=1).sum()

    for step in (-0.002, 0.002):
        for change in ({"df": [1 + step, 1]}, {"scale": 1 + step}, {"shift": step}):
            assert likelihood(**change) < likelihood()


@pytest.mark.parametrize(("d", "k", "df"), [(1, 3, 3), (2, 6, 3), (5, 4, 10), (20, 2, 4)])
def test_it_finds_groups_on_which_normal_components_multiply(d, k, df):
    X, truth = heavy_tailed_data(5000, d, np.full(k, df), seed=d)
    model = ms.StudentMixture(random_state=0).fit(X)
    assert model.n_components_ == k
    assert ari(truth, model.labels_) > 0.95
    assert_allclose(model.df_, df, rtol=0.2)
    assert not model.outliers_.any()


def test_normal_groups_get_light_tails():
    model = ms.StudentMixture(random_state=0).fit(mixture_data(9000, 4, 3, 8).X)
    assert model.n_components_ == 3
    assert model.df_.min() > 30


def test_each_kind_of_df_counts_its_parameters():
    X, _ = heavy_tailed_data(500, 2, np.array([3, 30, 5]))
    fixed, shared, own = (
        ms.StudentMixture(3, covariance_type="full", df=df, random_state=0).fit(X)
        for df in (4, "shared", "auto")
    )
    assert [model.n_parameters_ for model in (fixed, shared, own)] == [17, 18, 20]
    assert [len(set(model.df_)) for model in (fixed, shared, own)] == [1, 1, 3]
    assert fixed.df_[0] == 4
    assert fixed.score(X) <= shared.score(X) <= own.score(X)
    assert "degrees of freedom" in own.summary()


def test_a_few_labels_name_heavy_tailed_classes():
    X, truth = heavy_tailed_data(600, 3, np.array([3, 3, 3]))
    y = np.where(np.arange(len(X)) % 50 == 0, truth, -1)
    model = ms.MixtureClassifier(mixture=ms.StudentMixture(), random_state=0).fit(X, y)
    assert len(model.classes_) == 3
    assert np.mean(model.transduction_ == truth) > 0.97


@pytest.mark.parametrize("df", [0, -3, 0.4, 2e6, np.inf, np.nan, "each", None, True, [3, 4]])
def test_a_bad_df_is_refused(df):
    with pytest.raises(ValueError, match="df"):
        ms.StudentMixture(df=df).fit(np.arange(20.0)[:, None])
