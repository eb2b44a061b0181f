"""Dask data frames from Parquet files, whose rows a join or a shuffle puts in any order."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import mixscout as ms
from bench.scores import same_partition
from tests.estimators import NAMES, groups, make

N_ROWS = 1800
X, TRUTH = groups(ms.GaussianMixture, N_ROWS)
CLASSES = np.array(["rose", "tulip", "new-1"])[TRUTH]
IS_LABELLED = (np.arange(N_ROWS) % 10 == 0) & (TRUTH < 2)
# The padding makes Dask fuse files when few columns are read, and not when all are.
FEATURES = pd.DataFrame(X, columns=NAMES).assign(
    id=np.arange(N_ROWS), **{f"padding {i}": X[:, 0] + i for i in range(12)}
)
LABELS = pd.DataFrame(
    {
        "id": np.arange(N_ROWS),
        "y": pd.Categorical(np.where(IS_LABELLED, CLASSES, None)),
        "group": TRUTH,
        "weight": 1.0 + 2 * (TRUTH == 0),
    }
)


@pytest.fixture(scope="module", params=["threads", "cluster"])
def scheduler(request):
    if request.param == "threads":
        with dask.config.set(scheduler="threads", num_workers=4):
            yield
        return
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        yield


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parquet")
    tables = {
        "features": FEATURES,
        "labels": LABELS.sample(frac=1, random_state=0),
        "all": FEATURES.merge(LABELS),
    }
    for name, table in tables.items():
        (folder / name).mkdir()
        for i, rows in enumerate(np.array_split(np.arange(N_ROWS), 6)):
            table.iloc[rows].to_parquet(folder / name / f"{i}.parquet", index=False)
    return lambda name: dd.read_parquet(folder / name)


FRAMES = {
    "files": lambda read: read("all"),
    "join": lambda read: read("features").merge(read("labels"), on="id", broadcast=False),
    "index": lambda read: read("all").assign(key=lambda rows: rows["id"] % 7).set_index("key"),
}


@pytest.mark.parametrize("build", FRAMES.values(), ids=FRAMES)
def test_rows_labels_weights_and_results_stay_paired(build, read, scheduler):
    frame = build(read)
    rows, y, weights = frame[NAMES], frame["y"], frame["weight"]
    mixture = ms.GaussianMixture(3, covariance_type="tied", algorithm="em")
    model = make(ms.MixtureClassifier, mixture=mixture).fit(rows, y, sample_weight=weights)
    assert model.score(rows, y, weights) == 1
    assert model.mixture_.weights_.max() == pytest.approx(0.6, abs=0.03)
    results = frame.assign(
        fitted=model.transduction_, predicted=model.predict(rows), p=model.predict_proba(rows)[1]
    ).compute()
    expected = CLASSES[results["id"]].tolist()
    assert results["fitted"].tolist() == results["predicted"].tolist() == expected
    np.testing.assert_allclose(results["p"], results["group"] == 0, atol=1e-3)


def test_results_computed_beside_a_column_line_up_with_it(read, scheduler):
    frame = FRAMES["join"](read)
    model = ms.GaussianMixture(init_params=frame["group"], covariance_type="tied").fit(frame[NAMES])
    np.testing.assert_array_equal(*dask.compute(model.labels_, frame["group"]))
    assert f" {N_ROWS // 3} " in model.summary()
    assert not hasattr(pickle.loads(pickle.dumps(model)), "labels_")


def test_a_joined_frame_with_text_stays_paired(read):
    frame = FRAMES["join"](read)
    frame = frame.assign(parity=(frame["group"] % 2).astype(str))
    rows = frame[[*NAMES, "parity"]]
    model = make(ms.MixtureClassifier, mixture=ms.LatentClassMixture(3)).fit(rows, frame["y"])
    results = frame.assign(predicted=model.predict(rows)).compute()
    assert results["predicted"].tolist() == CLASSES[results["id"]].tolist()


def test_positions_are_refused_after_a_shuffle_until_it_is_persisted(read, scheduler):
    frame = FRAMES["join"](read)
    with pytest.raises(ValueError, match=r"by position.*persist"):
        ms.MixtureClassifier().fit(frame[NAMES], frame["y"].compute())
    with pytest.raises(ValueError, match=r"by position.*persist"):
        ms.MixtureClassifier().fit(frame[NAMES].values, frame["group"].values)
    with pytest.raises(ValueError, match=r"by position.*persist"):
        ms.MixtureClassifier().fit(frame[NAMES].compute(), frame["y"])
    frame = frame.persist()
    model = make(ms.MixtureClassifier).fit(FEATURES[NAMES], CLASSES)
    assert model.score(frame[NAMES], frame["y"].compute()) == 1


def test_labels_from_elsewhere_are_matched_by_position(read):
    y = dd.from_pandas(LABELS["y"], npartitions=4)
    for rows, labels in [
        (read("features")[NAMES], y),
        (read("features")[NAMES], LABELS["y"]),
        (da.from_array(X, (500, 3)), read("all")["y"]),
        (X, y),
    ]:
        model = make(ms.MixtureClassifier).fit(rows, labels)
        assert np.asarray(model.transduction_).tolist() == CLASSES.tolist()


def test_results_of_files_are_those_of_memory(read):
    rows = read("features")[NAMES]
    model = make(ms.GaussianMixture).fit(rows)
    assert same_partition(model.labels_.compute(), TRUTH)
    for method in (model.predict, model.predict_proba, model.score_samples, model.impute):
        np.testing.assert_array_equal(method(rows).compute(), method(FEATURES[NAMES]))


def test_faults_are_named(read):
    frame = dd.from_pandas(FEATURES.merge(LABELS).replace({"id": {1234: np.inf}}), npartitions=3)
    model = make(ms.GaussianMixture, n_components=1)
    with pytest.raises(ValueError, match=r"row 1234, column 1.*'id'"):
        model.fit(frame[["width", "id"]])
    model.fit(FEATURES[["width", "id"]])
    with pytest.raises(ValueError, match=r"'id'.*the index 1234"):
        model.predict(frame[["width", "id"]]).compute()
    with pytest.raises(ValueError, match="empty"):
        model.fit(frame[frame["width"] < 0][NAMES])
    with pytest.raises(ValueError, match="inconsistent length"):
        model.fit(frame[frame["width"] < 180][NAMES], sample_weight=frame["weight"])
