"""save and load. MIXSCOUT_FUZZ_SECONDS lengthens the fuzz test."""

import contextlib
import json
import os
import random
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.exceptions import NotFittedError

import mixscout as ms
from bench.scores import same_partition
from mixscout._encoding import decode_array, encode_array
from mixscout._version_1 import checksum
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    assert_same_model,
    few_labels,
    fit,
    fitted,
    groups,
    make,
    outputs,
)
from tests.saved_files import CASES, FOLDER, recorded


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    ms.save(model, path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    return ms.load(path)


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("n_rows", [300, 6000])
def test_round_trip_is_exact(kind, n_rows, path):
    X = pd.DataFrame(groups(kind, n_rows)[0], columns=["</script>", "ширина", '"\n'])
    model = fit(make(kind), X)
    loaded = reloaded(model, path)
    assert type(loaded) is kind
    assert loaded.get_params() == model.get_params()
    assert loaded.summary() == model.summary()
    assert_same_model(loaded, model, X)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_every_feature_survives(case, path):
    model, X = case()
    assert_same_model(reloaded(model, path), model, X)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "labels", [["a", "b", None], [True, False, None], [1.0, 4.0, np.nan], [1, 2**70, None]]
)
def test_labels_keep_their_type(kind, labels, path):
    X, truth = groups(kind)
    model = make(kind).fit(X, np.array(labels)[few_labels(truth)])
    loaded = reloaded(model, path)
    assert list(map(repr, loaded.classes_)) == list(map(repr, model.classes_))


def test_parameters_survive_or_become_none(path):
    X, truth = groups(ms.GaussianMixture)
    mixture = ms.GaussianMixture(
        np.int64(3), covariance_type=("EEE", "VVV"), init_params=truth, noise=True, callback=print
    )
    model = ms.MixtureClustering(mixture, random_state=np.random.RandomState(0)).fit(X)
    loaded = reloaded(model, path)
    np.testing.assert_equal(loaded.mixture.get_params(), mixture.get_params() | {"callback": None})
    assert loaded.random_state is None
    assert_same_model(loaded, model, X)


def test_a_long_stream_continues_as_if_it_had_not_been_saved(path):
    X, _ = groups(ms.GaussianMixture, 4000)
    X[::50, 1] = np.nan
    model = make(ms.GaussianMixture).partial_fit(X[:2000])
    loaded = reloaded(model, path)
    assert_same_model(loaded.partial_fit(X[2000:]), model.partial_fit(X[2000:]), X)


def test_a_derived_model_is_saved(path):
    model, X = fitted(ms.GaussianMixture)
    marginal = model.marginal([2, 0])
    assert_same_model(reloaded(marginal, path), marginal, X[:, [2, 0]])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    arrays.arrays(
        st.sampled_from(["f8", "f4", "i8", "i2", "u8", "?"]), st.sampled_from([0, (2, 3), 5001])
    )
)
def test_arrays_are_exact(array):
    decoded = decode_array(json.loads(json.dumps(encode_array(array), allow_nan=False)))
    np.testing.assert_array_equal(decoded, array, strict=True)
    np.testing.assert_array_equal(np.signbit(decoded[array == 0]), np.signbit(array[array == 0]))


def assert_as_recorded(actual, expected):
    if isinstance(expected, list) and expected and isinstance(expected[0], dict):
        for record, fields in zip(actual, expected, strict=True):
            assert record.items() >= fields.items()
    elif np.array(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)
    else:
        assert np.array(actual).tolist() == expected


SAVED = [(folder.name, name) for folder in sorted(FOLDER.iterdir()) for name in recorded(folder)]


@pytest.mark.parametrize(("version", "name"), SAVED)
def test_files_of_every_version_load_whole(version, name, path):
    expected = recorded(FOLDER / version)[name]
    model = ms.load(FOLDER / version / f"{name}.json")
    X = pd.DataFrame(expected.pop("X"), columns=getattr(model, "feature_names_in_", None))
    for key, values in expected.items():
        attribute = getattr(model, key)
        assert_as_recorded(attribute(X) if callable(attribute) else attribute, values)
    assert type(model).__name__ in model.summary()
    assert_same_model(reloaded(model, path), model, X)


@pytest.mark.parametrize("name", ["stream", "stream_of_counts"])
def test_a_stream_of_version_1_continues(name):
    model = ms.load(FOLDER / f"version_1/{name}.json")
    X, _ = groups(ms.GaussianMixture, 90)
    before, totals = model.predict(X), model.weights_ @ model.means_
    model.partial_fit(X[:30] + 4)
    # A quarter of the rows so far are new.
    expected = 0.75 * totals + 0.25 * (X[:30] + 4).mean(axis=0)
    np.testing.assert_allclose(model.weights_ @ model.means_, expected, rtol=1e-3)
    assert same_partition(model.predict(X), before)


def test_only_fitted_estimators_are_saved(path):
    with pytest.raises(NotFittedError):
        ms.save(ms.GaussianMixture(), path)
    with pytest.raises(ValueError, match="estimator of mixscout"):
        ms.save({}, path)
    assert not path.exists()


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    path.write_text("old")

    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        ms.save(fitted(ms.PoissonMixture)[0], path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_the_draft_of_a_private_file_is_private(path, monkeypatch):
    path.touch(0o640)
    modes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.append(os.fstat(descriptor).st_mode))
    ms.save(fitted(ms.PoissonMixture)[0], path)
    assert [stat.S_IMODE(mode) for mode in (*modes, path.stat().st_mode)] == [0o600, 0o640]


def test_a_pipe_is_written_to_and_not_replaced(path):
    model, X = fitted(ms.PoissonMixture)
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as pool:
        loaded = pool.submit(ms.load, path)
        ms.save(model, path)
    assert path.is_fifo()
    assert_same_model(loaded.result(), model, X)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[1, 2]", "not a model file"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3.*newer"),
        (lambda text: text.replace("0.333", "0.334"), "inconsistent.*checksum"),
    ],
)
def test_damaged_files(damage, cause, path):
    ms.save(fitted(ms.PoissonMixture)[0], path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=cause):
        ms.load(path)


def saved_text(version, name, path):
    if version == 1:
        return (FOLDER / f"version_1/{name}.json").read_text()
    ms.save(CASES[name]()[0], path)
    return path.read_text()


def write_edited(document, path):
    """Write the document so that no checksum gives an edit away."""
    if document["version"] == 1:
        document["sha256"] = checksum(document["model"])
    path.write_text(json.dumps({key: document[key] for key in document if key != "checksum"}))


def test_a_reformatted_file_keeps_its_checksum(path):
    model, X = fitted(ms.GaussianMixture)
    ms.save(model, path)
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True))
    assert_same_model(ms.load(path), model, X)


@pytest.mark.parametrize(
    ("version", "key"), [(1, "n_features"), (1, "n_clusters"), (1, "shape"), (2, "n_clusters")]
)
def test_a_claimed_size_is_checked_before_it_is_allocated(version, key, path):
    document = json.loads(saved_text(version, "MixtureClustering", path))
    for node, name in list(places(document["model"])):
        if name == key:
            node[key] = [2**31, 0] if key == "shape" else 2**31
    write_edited(document, path)
    with pytest.raises(ValueError, match="inconsistent"):
        ms.load(path)


def test_a_damaged_file_of_version_1_is_refused(path):
    text = (FOLDER / "version_1/PoissonMixture.json").read_text()
    path.write_text(text.replace("0.333", "0.334"))
    with pytest.raises(ValueError, match="checksum"):
        ms.load(path)


def places(node):
    """Yield each container and key in a document, and only the first few entries of long lists."""
    for key in node if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("column_names", ["one"]),
        ("kind", "kmeans"),
        ("means", {"rows": 3, "columns": 2**31, "base64": ""}),
        ("name", "os.system"),
        ("name", "PoissonMixture"),
        ("weights", [0.5, 0.5]),
        ("weights", [0.5, 1, -0.5]),
        ("covariances", []),
        ("informative_columns", [7]),
        ("outliers", None),
    ],
)
def test_contradictions_are_found_without_the_checksum(key, value, path):
    ms.save(fitted(ms.GaussianMixture)[0], path)
    document = json.loads(path.read_text())
    next(node for node, name in places(document) if name == key)[key] = value
    write_edited(document, path)
    with pytest.raises(ValueError, match="inconsistent"):
        ms.load(path)


def test_a_clustering_needs_its_solutions(path):
    ms.save(fitted(ms.MixtureClustering)[0], path)
    document = json.loads(path.read_text())
    next(node for node, name in places(document) if name == "solutions")["solutions"] = []
    write_edited(document, path)
    with pytest.raises(ValueError, match="solutions"):
        ms.load(path)


SUBSTITUTES = [None, True, 0, -1, 2, 10**9, 10**30, 0.5, -1e300, 1e-320, "", "VVV", [], [1], {}]


FUZZED = [(2, name) for name in (*(kind.__name__ for kind in ESTIMATORS), "stream")]
FUZZED += [(1, name) for _, name in FUZZED if ("version_1", name) in SAVED]


@pytest.mark.parametrize(("version", "name"), FUZZED)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:.*max_time")
def test_any_edit_gives_a_working_model_or_a_value_error(version, name, path):
    text = saved_text(version, name, path)
    path.write_text(text)
    kind, is_stream = type(ms.load(path)), name == "stream"
    X, rng = groups(kind)[0], random.Random(0)
    end = time.monotonic() + float(os.environ.get("MIXSCOUT_FUZZ_SECONDS", 0)) / len(FUZZED)
    n_tried = n_refused = 0
    while n_tried < 150 or time.monotonic() < end:
        n_tried += 1
        document = json.loads(text)
        spots = [*places(document["model"]), *places(document.get("python", {}))]
        (node, key), (other, other_key) = rng.choice(spots), rng.choice(spots)
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = json.loads(json.dumps(rng.choice([*SUBSTITUTES, *[other[other_key]] * 9])))
        write_edited(document, path)
        try:
            loaded = ms.load(path)
        except ValueError:
            n_refused += 1
            continue
        with contextlib.suppress(ValueError):  # Parameters are checked when they are used.
            assert not any(np.any(result != result) for result in outputs(loaded, X).values())
            assert kind.__name__ in loaded.summary()
            if is_stream:
                assert np.isfinite(loaded.partial_fit(X[:3]).partial_fit(X[:60]).score(X))
    assert n_refused > 0
