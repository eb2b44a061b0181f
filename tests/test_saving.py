"""save and load. MIXSCOUT_FUZZ_SECONDS lengthens the fuzz test."""

import contextlib
import json
import os
import random
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.exceptions import NotFittedError

import mixscout as ms
from mixscout._encoding import decode_array, encode_array
from mixscout._saving import _checksum
from tests.estimators import (
    CLASSIFIERS,
    ESTIMATORS,
    NAMES,
    assert_same_model,
    few_labels,
    fit,
    fitted,
    groups,
    make,
    outputs,
)
from tests.saved_files import FOLDER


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


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("labels", [["a", "b", None], [True, False, None], [1.0, 4.0, np.nan]])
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


def test_a_derived_model_is_saved(path):
    model, X = fitted(ms.GaussianMixture)
    marginal = model.marginal([2, 0])
    assert_same_model(reloaded(marginal, path), marginal, X[:, [2, 0]])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    arrays.arrays(
        st.sampled_from(["f8", "f4", "i8", "i2", "u8", "?"]), st.sampled_from([0, (2, 3), 5000])
    )
)
def test_arrays_are_exact(array):
    decoded = decode_array(json.loads(json.dumps(encode_array(array), allow_nan=False)))
    np.testing.assert_array_equal(decoded, array, strict=True)
    np.testing.assert_array_equal(np.signbit(decoded[array == 0]), np.signbit(array[array == 0]))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_version_1_files_load(kind):
    expected = json.loads((FOLDER / "version_1/expected.json").read_text())[kind.__name__]
    model = ms.load(FOLDER / f"version_1/{kind.__name__}.json")
    results = outputs(model, pd.DataFrame(expected.pop("X"), columns=NAMES))
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, rtol=1e-9, atol=1e-12)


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


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "[1, 2]", "not a model file"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2.*newer"),
        (lambda text: text.replace("0.333", "0.334"), "inconsistent.*checksum"),
    ],
)
def test_damaged_files(damage, cause, path):
    ms.save(fitted(ms.PoissonMixture)[0], path)
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=cause):
        ms.load(path)


def write_with_checksum(document, path):
    path.write_text(json.dumps(document | {"sha256": _checksum(document["model"])}))


def places(node):
    """Yield each container and key in a document, and only the first few entries of long lists."""
    for key in node if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("n_features", 4),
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
    next(node for node, name in places(document["model"]) if name == key)[key] = value
    write_with_checksum(document, path)
    with pytest.raises(ValueError, match="inconsistent"):
        ms.load(path)


SUBSTITUTES = [None, True, 0, -1, 2, 10**9, 10**30, 0.5, -1e300, 1e-320, "", "VVV", [], [1], {}]


FUZZED = [*((kind, False) for kind in ESTIMATORS), (ms.GaussianMixture, True)]


@pytest.mark.parametrize(("kind", "is_stream"), FUZZED)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:.*max_time")
def test_any_edit_gives_a_working_model_or_a_value_error(kind, is_stream, path):
    model, X = fitted(kind)
    if is_stream:
        model = make(kind).partial_fit(X[:60])
    ms.save(model, path)
    text, rng = path.read_text(), random.Random(0)
    end = time.monotonic() + float(os.environ.get("MIXSCOUT_FUZZ_SECONDS", 0)) / len(FUZZED)
    n_tried = n_refused = 0
    while n_tried < 150 or time.monotonic() < end:
        n_tried += 1
        document = json.loads(text)
        spots = list(places(document["model"]))
        (node, key), (other, other_key) = rng.choice(spots), rng.choice(spots)
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = json.loads(json.dumps(rng.choice([*SUBSTITUTES, *[other[other_key]] * 9])))
        write_with_checksum(document, path)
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
