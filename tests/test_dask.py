"""Dask arrays, on the local scheduler and on a cluster of two processes."""

import os
import pickle
import signal

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mixscout as ms
from bench.scores import same_partition
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    MIXTURES,
    NAMES,
    few_labels,
    fit,
    groups,
    make,
    outputs,
    training_labels,
)

DISTRIBUTED = [kind for kind in ESTIMATORS if kind.__name__ != "SequentialClassifier"]
UNEVEN = ((0, 700, 1, 0, 1299, 1000, 0), (2, 1))
pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")


def steps(kind, X, **parameters):
    """Return five plain EM steps from a poor start."""
    start = X[:3] * 0.3 + X.mean(axis=0) * 0.7
    spread = {"precisions_init": [np.eye(3) / 5000] * 3} if kind is ms.GaussianMixture else {}
    given = {"weights_init": [0.2, 0.3, 0.5], "means_init": start, **spread}
    if kind is ms.LatentClassMixture:  # It takes no means.
        given = {"init_params": np.where(np.arange(len(X)) % 5 == 0, 0, np.arange(len(X)) % 3)}
    return kind(algorithm="em", tol=0, max_iter=5, **given, **parameters)


def counting(X, chunks):
    """Return X as a Dask array, and a list that grows whenever a chunk is computed."""
    reads = []
    lazy = da.from_array(X, chunks).map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    return lazy, reads


@pytest.mark.parametrize("kind", MIXTURES)
def test_em_matches_memory_on_uneven_and_empty_chunks(kind):
    X, _ = groups(kind, 3000)
    weights = np.arange(3000) % 4
    model = steps(kind, X)
    X[5::11, 1] = np.nan
    expected = pickle.loads(pickle.dumps(model)).fit(X, sample_weight=weights)
    lazy, lazy_weights = da.from_array(X, UNEVEN), da.from_array(weights, 450)
    model.fit(lazy, sample_weight=lazy_weights)
    for name in {"weights_", "means_", "covariances_", "lower_bounds_"} & set(vars(expected)):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), rtol=1e-9)
    assert model.bic(lazy, lazy_weights) == pytest.approx(expected.bic(X, weights), rel=1e-9)


@pytest.mark.parametrize("kind", DISTRIBUTED)
class TestEveryEstimator:
    def test_results_are_lazy_and_right(self, kind):
        X, truth = groups(kind, 3000)
        lazy, reads = counting(X, UNEVEN)
        model = fit(make(kind), lazy)
        reads.clear()
        results = outputs(model, lazy)
        assert not reads
        for name, expected in outputs(model, X).items():
            assert (results[name].shape, results[name].dtype) == (expected.shape, expected.dtype)
            np.testing.assert_array_equal(results[name].compute(), expected)
        assert same_partition(training_labels(model).compute(), truth)
        assert model.outliers_.compute().shape == (3000,)
        assert " 1000 " in model.summary()

    def test_a_bad_value_has_its_global_row(self, kind):
        X, _ = groups(kind, 3000)
        model = fit(make(kind), X)
        X[2345, 1] = np.inf
        with pytest.raises(ValueError, match="row 2345, column 1"):
            fit(model, da.from_array(X, UNEVEN))
        with pytest.raises(ValueError, match="row 2345, column 1"):
            model.predict(da.from_array(X, UNEVEN)).compute()

    def test_pickles_and_files_leave_the_data_out(self, kind, tmp_path):
        X, _ = groups(kind, 30_000)
        model = fit(make(kind), da.from_array(X, (10_000, 3)))
        ms.save(model, tmp_path / "model.json")
        pickled = pickle.dumps(model)
        assert len(pickled) < X.nbytes / 4
        for restored in (ms.load(tmp_path / "model.json"), pickle.loads(pickled)):
            np.testing.assert_equal(outputs(restored, X), outputs(model, X))
            assert kind.__name__ in restored.summary()


def test_rows_sorted_by_class_take_few_passes():
    X, truth = groups(ms.GaussianMixture, 150_000)
    X = X[np.argsort(truth, kind="stable")]
    lazy, reads = counting(X, (3000, 3))
    model, expected = make(ms.GaussianMixture).fit(lazy), make(ms.GaussianMixture).fit(X)
    assert len(reads) <= 30 * lazy.numblocks[0]
    assert model.n_components_ == expected.n_components_ == 3
    assert model.score(X) == pytest.approx(expected.score(X), abs=1e-3)
    # The search saw the same sample, although each chunk sent only its part of it.
    criteria = [[trial["criterion"] for trial in fit.selection_] for fit in (model, expected)]
    np.testing.assert_allclose(*criteria, rtol=1e-9)


def test_chunks_of_unknown_size_and_integers():
    X, truth = groups(ms.PoissonMixture, 3000)
    lazy = da.from_array(X.astype(np.int16), (500, 3))
    kept = lazy[:, 0] < 180
    filtered = lazy[kept]
    model = make(ms.PoissonMixture).fit(filtered, sample_weight=da.ones(3000, chunks=500)[kept])
    assert same_partition(model.labels_.compute(), truth[truth != 1])
    assert np.isnan(filtered.shape[0])


def test_a_dask_data_frame_keeps_its_names():
    frames = pytest.importorskip("dask.dataframe", exc_type=ImportError)
    X, truth = groups(ms.GaussianMixture, 3000)
    frame = frames.from_pandas(pd.DataFrame(X, columns=NAMES), npartitions=3)
    model = make(ms.GaussianMixture).fit(frame)
    assert model.feature_names_in_.tolist() == NAMES
    assert same_partition(model.predict(frame).compute(), truth)


def test_lazy_labels_and_starts():
    X, truth = groups(ms.GaussianMixture, 3000)
    lazy = da.from_array(X, UNEVEN)
    y = da.from_array(np.array(["a", "b", None])[few_labels(truth)], 17)
    model = make(ms.MixtureClassifier).fit(lazy, y)
    np.testing.assert_array_equal(model.transduction_, np.array(["a", "b", "new-1"])[truth])
    assert model.score(lazy, y) == 1
    started = ms.GaussianMixture(init_params=da.from_array(truth, 900)).fit(lazy)
    np.testing.assert_array_equal(started.labels_, truth)


@pytest.mark.parametrize("kind", [kind for kind in CLASSIFIERS if kind not in DISTRIBUTED])
def test_a_serial_method_refuses(kind):
    with pytest.raises(ValueError, match="Dask"):
        fit(make(kind), da.from_array(groups(kind)[0]))


class TestOnACluster:
    @pytest.fixture(scope="class")
    @classmethod
    def client(cls):
        settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
        with (
            LocalCluster(2, threads_per_worker=1, **settings) as cluster,
            Client(cluster) as client,
        ):
            yield client

    @pytest.mark.parametrize("kind", DISTRIBUTED)
    @pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
    def test_it_matches_the_local_scheduler(self, client, kind):
        X, _ = groups(kind, 3000)
        lazy = da.from_array(X, UNEVEN)
        model = fit(make(kind), lazy.persist())
        with da.core.config.set(scheduler="sync"):
            expected = outputs(fit(make(kind), lazy), X)
        np.testing.assert_equal(da.compute(outputs(model, lazy))[0], expected)

    def test_an_error_crosses_from_a_worker(self, client):
        X, _ = groups(ms.GaussianMixture, 3000)
        X[2345, 1] = np.inf
        with pytest.raises(ValueError, match="row 2345, column 1"):
            ms.GaussianMixture().fit(da.from_array(X, UNEVEN))

    def test_a_killed_worker_changes_nothing(self, client):
        X, _ = groups(ms.GaussianMixture, 3000)
        lazy = da.from_array(X, (250, 3)).persist()
        expected = steps(ms.GaussianMixture, X).fit(lazy)
        address, victim = client.run(os.getpid).popitem()

        def kill(record):
            if record["iteration"] == 2:
                os.kill(victim, signal.SIGKILL)

        model = steps(ms.GaussianMixture, X, callback=kill).fit(lazy)
        assert address not in client.scheduler_info()["workers"]
        np.testing.assert_array_equal(model.means_, expected.means_)
        np.testing.assert_array_equal(model.covariances_, expected.covariances_)
