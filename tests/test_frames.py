"""Rows, labels and gaps arrive as the user holds them, from frames and files of each library."""

import decimal
import warnings

import anndata
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import DataConversionWarning

import mixscout as ms
from mixscout._arrays import as_matrix
from tests.estimators import NAMES, few_labels, groups, make

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "numpy.ndarray size changed")  # Cython's false alarm.
    import netCDF4

X, TRUTH = groups(ms.GaussianMixture)
CODES = few_labels(TRUTH)
TEXT = np.array(["cat", "dog", None])[CODES]
HOLED = np.where(np.arange(900).reshape(300, 3) % 17 == 0, np.nan, X)
MASKED = np.ma.masked_array(np.nan_to_num(HOLED), np.isnan(HOLED))

#: Each takes a list of whole numbers and None.
COLUMNS = {
    pd.DataFrame: [
        *(
            lambda cells, dtype=dtype: pd.Series(cells, dtype=dtype)
            for dtype in ("f8", "f4", "Int16", "Float32", object, "category", "int64[pyarrow]")
        ),
        lambda cells: pd.Series(cells, dtype=float).astype(pd.SparseDtype(float, 0)),
        lambda cells: pd.Series(cells, dtype=float).astype(pd.SparseDtype(float)),
        lambda cells: pd.arrays.ArrowExtensionArray(pa.array(cells, "i8").dictionary_encode()),
    ],
    pl.DataFrame: [
        lambda cells, dtype=dtype: pl.Series(cells, dtype=pl.Int64).cast(dtype)
        for dtype in (pl.Float64, pl.Float32, pl.UInt8, pl.Int64, pl.Decimal(10, 2))
    ],
    pa.table: [
        lambda cells: pa.array(cells, "f4"),
        lambda cells: pa.chunked_array([cells[:1], cells[1:]], "i8"),
        lambda cells: pa.array(cells, "i8").dictionary_encode(),
        lambda cells: pa.array(cells, "f8").dictionary_encode("encode"),
        lambda cells: pa.array([c and decimal.Decimal(c) for c in cells], pa.decimal128(5)),
    ],
    pa.record_batch: [lambda cells: pa.array(cells, "i8").dictionary_encode()],
}


@pytest.mark.parametrize("library", COLUMNS, ids=["pandas", "polars", "arrow", "batch"])
@settings(max_examples=60, derandomize=True, deadline=None)
@given(data=st.data(), n_rows=st.integers(1, 5))
def test_columns_of_any_numeric_types_keep_values_and_gaps(library, data, n_rows):
    column = st.lists(st.none() | st.integers(0, 99), min_size=n_rows, max_size=n_rows)
    cells = data.draw(st.lists(column, min_size=1, max_size=3))
    makers = [data.draw(st.sampled_from(COLUMNS[library])) for _ in cells]
    frame = library({NAMES[i]: make(cells[i]) for i, make in enumerate(makers)})
    np.testing.assert_array_equal(as_matrix(frame), np.array(cells, float).T)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"when": pd.to_datetime(["2020-01-01", None])}),
        pd.DataFrame({"how long": pd.to_timedelta([5, None])}),
        np.ma.masked_array(np.array([[1], [2]], "datetime64[ns]"), [[False], [True]]),
    ],
)
def test_a_gap_does_not_turn_times_into_numbers(X):
    with pytest.raises(ValueError, match="not a number, at row 0"):
        as_matrix(X)


def test_repeated_names_are_read_by_position():
    frame = pd.DataFrame(HOLED, columns=["a", "a", "b"]).astype("Int64")
    np.testing.assert_array_equal(as_matrix(frame), HOLED)


def test_masks_of_rows_and_of_netcdf(tmp_path):
    np.testing.assert_array_equal(as_matrix(list(MASKED)), HOLED)
    with netCDF4.Dataset(tmp_path / "rows.nc", "w") as file:
        file.createDimension("row", 300), file.createDimension("column", 3)
        file.createVariable("X", "f8", ("row", "column"), fill_value=-999)[:] = MASKED
        file.createVariable("y", "i4", "row", fill_value=99)[:] = np.ma.masked_less(CODES, 0)
        np.testing.assert_array_equal(as_matrix(file["X"]), HOLED)
        assert make(ms.MixtureClassifier).fit(X, file["y"]).classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame,
        pa.table,
        lambda columns: pd.DataFrame({np.str_(name): cells for name, cells in columns.items()}),
    ],
)
def test_reordered_columns_are_refused(frame):
    columns = dict(zip(NAMES, X.T, strict=True))
    model = make(ms.GaussianMixture).fit(frame(columns))
    assert list(map(repr, model.feature_names_in_)) == list(map(repr, NAMES))
    assert model.predict(pd.DataFrame(columns)).tolist() == model.labels_.tolist()
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(dict(reversed(columns.items()))))


@pytest.mark.parametrize(
    ("container", "remedy"),
    [(anndata.AnnData, r"adata\.X .*adata\.obsm"), (pl.LazyFrame, r"collect\(\)")],
)
def test_a_container_is_refused_with_the_way_to_its_rows(container, remedy):
    with pytest.raises(ValueError, match=remedy):
        ms.GaussianMixture().fit(container(X))


@pytest.mark.parametrize("kind", [ms.GaussianMixture, ms.AdaptiveKMeans])
@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"width": X[:, 0], "region": pd.Categorical(TRUTH)}),
        pa.table({"width": X[:, 0], "region": pa.array(TRUTH).dictionary_encode()}),
        pl.DataFrame({"width": X[:, 0], "region": TEXT.tolist()}),
    ],
    ids=["pandas", "arrow", "polars text"],
)
def test_categories_are_not_fitted_as_measurements(kind, frame):
    with pytest.raises(ValueError, match="'region'") as caught:
        kind().fit(frame)
    assert "LatentClassMixture" in str(caught.value)


MASKED_TEXT = np.ma.masked_array(np.array(["cat", "dog", "eel"])[TRUTH], CODES < 0)
TEXT_FORMS = {
    "arrow dictionary": lambda: pa.array(TEXT).dictionary_encode(),
    "arrow column": lambda: pa.chunked_array([pa.array(TEXT).dictionary_encode()]),
    "polars categories": lambda: pl.Series(TEXT.tolist(), dtype=pl.Categorical),
    "pandas index": lambda: pd.CategoricalIndex(TEXT),
    "masked": lambda: MASKED_TEXT,
    "list with masked entries": lambda: list(MASKED_TEXT),
    "masked Dask array": lambda: da.from_array(MASKED_TEXT, 70),
}
if hasattr(np, "strings"):
    TEXT_FORMS["StringDType"] = lambda: TEXT.astype(np.dtypes.StringDType(na_object=None))
    TEXT_FORMS["StringDType, -1"] = lambda: np.array(["cat", "dog", "-1"], "T")[CODES]


def assert_cats_dogs_and_a_new_class(rows, y):
    model = make(ms.MixtureClassifier).fit(rows, y)
    expected = np.array(["cat", "dog", "new-1"])[TRUTH]
    assert np.asarray(model.transduction_).tolist() == expected.tolist()
    assert model.score(rows, y) == 1


@pytest.mark.parametrize("form", TEXT_FORMS.values(), ids=TEXT_FORMS)
def test_forms_of_text_labels(form):
    assert_cats_dogs_and_a_new_class(X, form())


def test_masked_labels_of_dask_rows():
    assert_cats_dogs_and_a_new_class(da.from_array(X, (100, 3)), da.from_array(MASKED_TEXT, 70))


def test_text_labels_of_h5py(tmp_path):
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        file["X"], file["y"] = X, np.array(["cat", "dog", "-1"], object)[CODES]
        assert_cats_dogs_and_a_new_class(file["X"], file["y"])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_labels_in_a_frame_of_one_column(frame):
    with pytest.warns(DataConversionWarning):
        assert_cats_dogs_and_a_new_class(X, frame({"y": TEXT.tolist()}))


@pytest.mark.parametrize("mark", [None, np.nan])
@pytest.mark.parametrize("names", [["cat", "dog"], ["B cell", "T cell"], [b"rose", b"tulip"]])
def test_a_mark_that_became_text_is_refused(names, mark):
    y = np.array(names)[TRUTH % 2]
    y[CODES < 0] = mark
    with pytest.raises(ValueError, match=r"None, NaN.*astype\(object\)"):
        ms.MixtureClassifier().fit(X, y)


def test_a_mark_that_became_one_letter_is_reported():
    y = np.array(["a", "b"])[TRUTH % 2]
    y[CODES < 0] = None
    with pytest.warns(DataConversionWarning, match="'N'"):
        make(ms.MixtureClassifier).fit(X, y)
    make(ms.MixtureClassifier).fit(X, np.array(["Y", "N"])[TRUTH % 2])


def test_a_class_may_be_called_none():
    y = np.array(["Mild", "None", None])[CODES]
    assert make(ms.MixtureClassifier).fit(X, y).classes_.tolist() == ["Mild", "None", "new-1"]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32])
def test_a_mark_that_wrapped_around_is_refused(dtype):
    with pytest.raises(ValueError, match=r"what -1 becomes.*astype\(int\)"):
        ms.MixtureClassifier().fit(X, CODES.astype(dtype))
