"""Every form of the same data gives the same result, and is left as it was."""

import ctypes
import platform
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier

import mixscout as ms
from bench.scores import same_partition
from mixscout import _blocks
from tests.estimators import (
    ESTIMATORS,
    MIXTURES,
    NAMES,
    assert_same_model,
    fit,
    fitted,
    groups,
    make,
    outputs,
    training_labels,
)


def unaligned(X):
    packed = np.zeros(len(X), [("flag", "u1"), ("values", "f8", X.shape[1])])
    packed["values"] = X
    return packed["values"]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def peak_memory(call):
    """Return the most that Python and NumPy held at once during the call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


EXACT_FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "int32": lambda X: X.astype(np.int32),
    "uint64": lambda X: X.astype(np.uint64),
    "long double": lambda X: X.astype(np.longdouble),
    "big-endian": lambda X: X.astype(">f8"),
    "object": lambda X: X.astype(object),
    "unaligned": unaligned,
    "read-only": read_only,
    "masked": np.ma.masked_invalid,
    "pandas": pd.DataFrame,
    "pandas, mixed": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "int32", 2: "Float32"}),
}


@pytest.mark.parametrize("kind", ESTIMATORS)
class TestEveryEstimator:
    def test_exact_forms_give_the_same_bits(self, kind):
        expected, X = fitted(kind)
        for name, form in EXACT_FORMS.items():
            assert_same_model(fit(make(kind), form(X)), expected, X)
            np.testing.assert_equal(outputs(expected, form(X)), outputs(expected, X), name)

    def test_categories_of_numbers_are_predicted_by_value(self, kind):
        model, X = fitted(kind)
        frame = pd.DataFrame(X).astype({0: "category"})
        np.testing.assert_equal(outputs(model, frame), outputs(model, X))

    def test_float32_gives_the_same_partition(self, kind):
        X, truth = groups(kind)
        model = fit(make(kind), X.astype(np.float32))
        assert same_partition(training_labels(model), truth)

    @pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
    def test_named_frames(self, kind, frame):
        expected, X = fitted(kind)
        table = frame({"width": X[:, 0], "height": X[:, 1].astype(int), "depth": X[:, 2]})
        model = fit(make(kind), table)
        assert model.feature_names_in_.tolist() == NAMES
        np.testing.assert_equal(outputs(model, table), outputs(expected, X))
        with pytest.raises(ValueError, match="same order"):
            model.predict(table[NAMES[::-1]])

    def test_the_callers_arrays_are_not_changed_or_kept(self, kind):
        X, _ = groups(kind)
        original = X.copy()
        model = fit(make(kind), X)
        before = outputs(model, X)
        np.testing.assert_array_equal(X, original)
        X[:] = 0
        np.testing.assert_equal(outputs(model, original), before)

    @pytest.mark.parametrize("order", "CF")
    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_a_memory_map_is_not_copied(self, kind, order, dtype, tmp_path):
        parts, truths = zip(*(groups(kind, 30_000, seed) for seed in range(8)), strict=True)
        np.save(tmp_path / "X.npy", np.hstack(parts).astype(dtype, order=order))
        mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
        model = make(kind)
        assert peak_memory(lambda: fit(model, mapped).predict(mapped)) < mapped.nbytes / 2
        assert same_partition(model.predict(mapped), truths[0])

    def test_blocks_give_the_same_results(self, kind, tmp_path, monkeypatch):
        monkeypatch.setattr(_blocks, "_BLOCK_CELLS", 210)
        monkeypatch.setattr(_blocks, "_MANY_ROWS", 299)
        X, truth = groups(kind)
        np.save(tmp_path / "X.npy", X.astype(np.int32))
        for rows in (X, np.load(tmp_path / "X.npy", mmap_mode="r")):
            model = fit(make(kind), rows)
            assert same_partition(training_labels(model), truth)
            np.testing.assert_equal(outputs(model, rows), outputs(model, X.tolist()))
            assert " 100 " in model.summary()
        if not is_classifier(model):
            assert model.labels_.dtype == np.int16
        X[250, 1] = np.inf
        with pytest.raises(ValueError, match="row 250, column 1"):
            model.predict(X)


def test_a_memory_map_of_integers_is_not_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(_blocks, "_BLOCK_CELLS", 2**15)
    X = np.hstack([groups(ms.PoissonMixture, 30_000, seed)[0] for seed in range(8)])
    np.save(tmp_path / "X.npy", X.astype(np.int32))
    mapped, weights = np.load(tmp_path / "X.npy", mmap_mode="r"), np.arange(30_000) % 2
    model = make(ms.PoissonMixture)
    assert peak_memory(lambda: model.fit(mapped, sample_weight=weights)) < mapped.nbytes / 2
    expected = make(ms.PoissonMixture).fit(X, sample_weight=weights)
    np.testing.assert_allclose(model.rates_, expected.rates_, rtol=1e-9)
    assert model.bic(mapped, weights) == pytest.approx(expected.bic(X, weights))
    np.testing.assert_allclose(model.partial_fit(mapped).rates_, expected.partial_fit(X).rates_)


HOLED_FORMS = {
    "none": lambda X: np.where(np.isnan(X), None, X).tolist(),
    "masked": lambda X: np.ma.masked_array(np.nan_to_num(X).astype(int), np.isnan(X)),
    "pandas": lambda X: pd.DataFrame(X).astype("Int64"),
    "pandas objects": lambda X: pd.DataFrame(X).astype("Int64").astype(object),
    "polars": lambda X: pl.DataFrame(X, nan_to_null=True).cast(pl.Int64),
}


@pytest.mark.parametrize("kind", MIXTURES)
@pytest.mark.parametrize("form", HOLED_FORMS.values(), ids=HOLED_FORMS)
def test_every_kind_of_missing_value_is_nan(kind, form):
    X, _ = groups(kind)
    X[::7, 1] = np.nan
    model, expected = make(kind).fit(form(X)), make(kind).fit(X)
    np.testing.assert_array_equal(model.means_, expected.means_)


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, lambda w: w.astype("u1")[::1]])
def test_forms_of_weights(form):
    X, _ = groups(ms.GaussianMixture)
    weights = np.arange(len(X)) % 4
    expected = make(ms.GaussianMixture).fit(X, sample_weight=weights.astype(float))
    assert_same_model(make(ms.GaussianMixture).fit(X, sample_weight=form(weights)), expected, X)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    rows=st.slices(300),
    column_step=st.sampled_from([1, -1]),
    order=st.sampled_from("CF"),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_any_view_scores_as_its_copy(rows, column_step, order, dtype):
    model, X = fitted(ms.GaussianMixture, n_components=3, covariance_type="full")
    view = X.astype(dtype, order=order)[rows, ::column_step]
    if len(view) > 0:
        np.testing.assert_equal(outputs(model, view), outputs(model, view.copy()))


def peak_resident_memory(call):
    """Return the most that the whole process, C++ included, held beyond what it held before."""

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    ctypes.CDLL(None).malloc_trim(0)  # Freed memory would otherwise be used again unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak()
    call()
    return peak() - before


@pytest.fixture(scope="module")
def large_map(tmp_path_factory):
    path = tmp_path_factory.mktemp("map") / "X.npy"
    rng = np.random.default_rng(0)
    means = rng.uniform(100, 2000, (3, 16)).astype(np.float32)
    np.save(
        path,
        np.rint(rng.standard_normal((400_000, 3, 16), np.float32) * means**0.5 + means).reshape(
            -1, 16
        ),
    )
    return np.load(path, mmap_mode="r")


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads /proc, and calls glibc")
class TestResidentMemory:
    def test_the_measure_sees_an_array_that_cpp_makes(self, large_map):
        model = ms.GaussianMixture(1).fit(large_map[:500])
        large_map.sum()
        assert peak_resident_memory(lambda: model.impute(large_map)) > 1.5 * large_map.nbytes

    @pytest.mark.parametrize("kind", ESTIMATORS)
    def test_the_core_does_not_copy_a_memory_map(self, kind, large_map):
        large_map.sum()  # The map's own pages count as resident too.
        y = np.full(len(large_map), -1, np.int8)
        y[:600] = np.arange(600) % 3
        model = make(kind, n_threads=1)
        held = peak_resident_memory(lambda: model.fit(large_map, y).predict(large_map))
        # The sample, the labels and the predictions come to less than one copy.
        assert held < 1.4 * large_map.nbytes

    def test_nor_does_the_books_sequential_procedure(self, large_map):
        large_map.sum()
        y = np.full(len(large_map), -1, np.int8)
        y[:600] = np.arange(600) % 3
        model = ms.SequentialClassifier(consolidate=False, max_new_classes=0, n_threads=1)
        # It keeps a few numbers for each row. A float64 copy alone would be twice the map.
        assert peak_resident_memory(lambda: model.fit(large_map, y)) < 1.9 * large_map.nbytes
