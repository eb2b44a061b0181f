"""Class labels as users write them, and the codes 0, 1, ... that the core reads."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.exceptions import DataConversionWarning

from ._arrays import Array, as_array, is_missing
from ._frames import through_narwhals

NO_LABEL = -1
_HOW_TO_LABEL = "give one entry for each row of X, with -1, None or NaN for the unlabelled rows"


def as_labels(y: Any) -> Array:
    """Return y as a vector, without turning its numbers into text or its integers into floats."""
    if y is None:
        raise ValueError(
            f"A classifier requires y to be passed, but the target y is None: {_HOW_TO_LABEL}."
        )
    labels = _as_cells(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y should be a 1d array, not of shape {labels.shape}: {_HOW_TO_LABEL}.")
    if labels.dtype.kind in "uUST":
        _check_for_converted_marks(np.ma.compressed(labels))
    if isinstance(labels, np.ma.MaskedArray):
        labels = np.where(labels.mask, np.array(None), labels.data.astype(object))
    if labels.dtype.kind not in "OT":
        return labels
    labels = labels.astype(object, copy=False)
    if {bytes, type(np.ma.masked)}.isdisjoint(map(type, labels.tolist())):
        return labels
    return np.fromiter(map(_plain_label, labels), object, len(labels))


def _as_cells(y: Any) -> Array:
    if isinstance(y, list | tuple):
        return np.array([_plain_label(label) for label in y] if _has_masks(y) else y, object)
    y = through_narwhals(y)
    if isinstance(y, nw.DataFrame):
        return as_array(np.ma.column_stack([as_array(column) for column in y.iter_columns()]))
    return as_array(y)


def _has_masks(labels: Iterable[Any]) -> bool:
    return type(np.ma.masked) in set(map(type, labels))


def _plain_label(label: Any) -> Any:
    if isinstance(label, bytes):  # As h5py gives text.
        return label.decode(errors="backslashreplace")
    return None if label is np.ma.masked else label


def _check_for_converted_marks(y: Array) -> None:
    """Refuse what NumPy makes of a mark for "unlabelled" in an array that cannot hold it."""
    if y.dtype.kind == "u":
        if y.max(initial=0) == (largest := np.iinfo(y.dtype).max):
            raise ValueError(
                f"y has {largest}, which is what -1 becomes in an array of {y.dtype}. Convert y "
                f"with astype(int) before marking unlabelled rows, or if {largest} is a class."
            )
        return
    marks = np.array(["None", "nan", "<NA>", "-1"]).astype(
        y.dtype
    )  # Cut to its width, as they are.
    found = [mark for mark in marks if not _is_unlabelled(mark) and (y == mark).any()]
    if not found:
        return
    message = (
        f"y has {str(found[0])!r}, which is what None, NaN or -1 becomes in an array of {y.dtype}. "
        "Convert y with astype(object) before marking unlabelled rows, or if that is a class."
    )
    if len(found[0]) > 1:
        raise ValueError(message)
    # One letter is as often a class: N for "no" or "normal", next to one other.
    if len(np.unique(y)) > 2:
        warnings.warn(message, DataConversionWarning, stacklevel=5)


def _is_unlabelled(label: object) -> bool:
    # NumPy turns the -1 in an array of text into "-1".
    return is_missing(label) or label in (NO_LABEL, "-1", b"-1", "", b"")


def _candidate_rows(y: Array) -> Any:
    """Return an index that skips the rows that are plainly unlabelled, which is most of them."""
    if y.dtype.kind == "f":
        return np.flatnonzero((y != NO_LABEL) & ~np.isnan(y))
    return np.flatnonzero(y != NO_LABEL) if y.dtype.kind == "i" else slice(None)


def distinct_labels(y: Array, weights: Array | None = None) -> Array:
    """Return the labels that occur, in any order. A row of zero weight counts as absent."""
    rows = _candidate_rows(y)
    y = y[rows] if weights is None else y[rows][weights[rows] != 0]
    try:
        values = set(y.tolist()) if y.dtype == object else np.unique(y)
    except TypeError as error:
        raise ValueError(f"Unknown label type: y must hold numbers or text ({error}).") from None
    known = [label for label in values if not _is_unlabelled(label)]
    return np.fromiter(known, object, len(known)) if y.dtype == object else np.array(known, y.dtype)


def known_classes(parts: Iterable[Array], n_rows: int) -> Array:
    """Return the sorted classes, given the distinct labels of each chunk."""
    labels = np.concatenate(list(parts))
    if len(labels) == 0:
        raise ValueError(
            "y has no labelled row of non-zero weight. Label at least one row of each known class, "
            "or use MixtureClustering, which needs no labels."
        )
    classes = _sorted_objects(set(labels)) if labels.dtype == object else np.unique(labels)
    if classes.dtype.kind not in "biufUSO":
        raise ValueError(f"Unknown label type: y must hold numbers or text, not {classes.dtype}.")
    if classes.dtype.kind == "f":
        if np.isinf(classes).any():
            raise ValueError("y contains infinity, which is not a class.")
        if (classes % 1 != 0).any() and 2 * len(classes) > n_rows:
            raise ValueError("Unknown label type: y is continuous, where classes were expected.")
    return classes


def _sorted_objects(labels: set[Any]) -> Array:
    if all(isinstance(label, Real | np.bool_) for label in labels):
        return np.array(sorted(labels))
    if not all(isinstance(label, str | Real | np.bool_) for label in labels):
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(f"Unknown label type: y must hold numbers or text, and has {kinds}.")
    return np.array(sorted(labels, key=_numbers_first), object)


def _numbers_first(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def sorting_order(classes: Array | list[Any]) -> Array:
    return np.array(sorted(range(len(classes)), key=lambda code: _numbers_first(classes[code])))


def encode_labels(y: Array, classes: Array) -> Array:
    """Return the position of each label in `classes`, or NO_LABEL."""
    if y.dtype == object or classes.dtype == object:
        codes = {label: code for code, label in enumerate(classes.tolist())}
        return np.fromiter(map(codes.get, y.tolist(), itertools.repeat(NO_LABEL)), np.int64, len(y))
    rows, encoded = _candidate_rows(y), np.full(len(y), NO_LABEL, np.int64)
    labels = y[rows]
    nearest = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    encoded[rows] = np.where(classes[nearest] == labels, nearest, NO_LABEL)
    return encoded


def with_new_classes(known: Array, n_new: int) -> Array:
    """Return the known classes and then names for the new ones, which collide with none."""
    if n_new == 0:
        return known
    if known.dtype.kind in "iuf":
        first = max(int(known.max()) + 1, 0)
        numbers: list[Any] = list(range(first, first + n_new))
        if _holds_exactly(known.dtype, numbers[-1]):
            return np.concatenate([known, np.array(numbers, known.dtype)])
        wider = np.dtype(np.float64 if known.dtype.kind == "f" else np.int64)
        dtype = wider if _holds_exactly(wider, numbers[-1]) else np.dtype(object)
        return np.array(known.tolist() + numbers, dtype)
    taken = set(known.astype(str).tolist())
    names = (name for number in itertools.count(1) if (name := f"new-{number}") not in taken)
    labels = known.tolist() + list(itertools.islice(names, n_new))
    return np.array(labels, known.dtype.kind if known.dtype.kind in "US" else object)


def _holds_exactly(dtype: np.dtype[Any], number: int) -> bool:
    largest = 2 ** np.finfo(dtype).nmant if dtype.kind == "f" else np.iinfo(dtype).max
    return bool(number <= largest)


def with_noise_class(classes: Array) -> Array:
    """Return a look-up table in which the code NO_LABEL gives -1."""
    return np.append(
        classes.astype(object) if classes.dtype.kind not in "if" else classes, NO_LABEL
    )
