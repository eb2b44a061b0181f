"""Default fits of the Poisson and exponential families."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mixscout as ms
from bench.adapters import mixture_class
from bench.datasets import mixture_data, with_holes
from bench.oracles import mixture
from bench.oracles.model import Model, predict, sample
from bench.scores import ari

# Hasselblad's (1969) table: the days on which The Times had 0, 1, ... 9 death notices.
DAYS = np.array([162, 267, 271, 185, 111, 61, 27, 8, 3, 1])
NOTICES = np.arange(10)[:, None]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("as_table", [False, True])
def test_death_notices_reach_the_optimum_of_a_flat_likelihood(seed, as_table):
    rows = np.repeat(NOTICES, DAYS, axis=0)
    model = ms.PoissonMixture(2, random_state=seed)
    model.fit(NOTICES if as_table else rows, sample_weight=DAYS if as_table else None)
    assert model.score_samples(rows).sum() == pytest.approx(-1989.946, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_one_zero_waiting_time_does_not_capture_a_component(seed):
    truth = Model("exponential", np.array([0.8, 0.2]), np.array([[135.0], [575.0]]))
    X = np.rint(sample(truth, 300, np.random.default_rng(seed)))
    X[0] = 0
    interior = mixture.fit(X, truth, 1500).log_likelihoods[-1]
    assert ms.ExponentialMixture(2, random_state=0).fit(X).score(X) == pytest.approx(
        interior, abs=0.01 / 300
    )


@pytest.mark.parametrize("kind", ["poisson", "exponential"])
@pytest.mark.parametrize("algorithm", ["sem", "em", "cem"])
@pytest.mark.parametrize(("k", "holes"), [(1, 0), (4, 0), (3, 0.1)])
def test_the_search_finds_k(kind, algorithm, k, holes):
    data = mixture_data(2000, 5, k, 7, kind)
    X = with_holes(data.X, holes)
    model = mixture_class(kind)(algorithm=algorithm, random_state=0).fit(X)
    assert model.n_components_ == k
    assert ari(predict(X, data.truth), model.labels_) > 0.97
    assert_allclose(model.rates_, model.means_ if kind == "poisson" else 1 / model.means_)


def test_a_frequency_table_gives_the_model_of_its_rows():
    X = mixture_data(20_000, 1, 3, 5, "poisson").X
    values, counts = np.unique(X, axis=0, return_counts=True)
    table = ms.PoissonMixture(random_state=0).fit(values, sample_weight=counts)
    assert table.n_components_ == 3
    assert_allclose(table.rates_, ms.PoissonMixture(random_state=0).fit(X).rates_, rtol=0.01)
