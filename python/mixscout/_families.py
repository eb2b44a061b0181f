"""Decides from the rows of a fit which family each column gets, and which columns are left out."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from . import _core
from ._arrays import check_not_empty
from ._cells import (
    FEW_VALUES,
    Cells,
    Kind,
    Level,
    are_dates,
    are_spoilt_numbers,
    as_rows,
    columns_of,
)
from ._coding import CodedColumn, Coding, width_of
from ._frames import holds_only_floats, through_narwhals
from ._names import column_names
from ._parameters import bad_parameter, choice
from ._table import Columns, is_dask, is_dask_frame, with_known_lengths

FAMILIES = ("gaussian", "categorical", "poisson", "negative_binomial", "exponential")


@dataclass(frozen=True)
class _Census:
    """What some rows hold in one column. Those of two chunks add up."""

    kinds: frozenset[Kind]
    n_present: int
    #: The levels, or for numbers their least and greatest. Cut off just past the limit.
    values: frozenset[Any]
    n_values: int  # Before the cut, at most.
    #: Of a column of integers; otherwise NaN.
    total: float = math.nan

    def __add__(self, other: _Census) -> _Census:
        values = self.values | other.values
        is_cut = len(values) > _core.MAX_LEVELS
        return _Census(
            self.kinds | other.kinds,
            self.n_present + other.n_present,
            _cut(values),
            self.n_values + other.n_values if is_cut else len(values),
            self.total + other.total,
        )

    def numbers_the_rows(self) -> bool:
        """Test for consecutive integers, in any order."""
        if math.isnan(self.total) or self.n_present <= FEW_VALUES:
            return False
        low, high, n = min(self.values), max(self.values), self.n_present
        return bool(high - low == n - 1 and self.total == n * (low + high) / 2)


def _cut(values: Any) -> frozenset[Any]:
    return frozenset(list(values)[: _core.MAX_LEVELS + 1])


def _census(cells: Cells, family: str | None, with_declared: bool) -> _Census:
    n, kind = len(cells.present), cells.kind()
    if n == 0:
        return _Census(frozenset(), 0, frozenset(), 0, 0)
    if family == "categorical" or (family is None and kind == "levels"):
        levels = cells.levels() | (cells.declared_levels() if with_declared else set())
        kind = "levels"
        if family is None and not cells.is_category:
            kind = (
                "dates" if are_dates(levels) else "numbers" if are_spoilt_numbers(levels) else kind
            )
        return _Census(frozenset([kind]), n, _cut(levels), len(levels))
    try:
        ends = frozenset([cells.present.min(), cells.present.max()])
    except TypeError:  # Reading them as numbers will name the cell at fault.
        return _Census(frozenset(["numbers"]), n, frozenset([-math.inf, math.inf]), 2)
    if kind == "levels":  # They were asked for as numbers.
        return _Census(frozenset(["numbers"]), n, ends, len(ends))
    if cells.present.dtype.kind not in "iu":
        return _Census(frozenset([kind]), n, ends, len(ends))
    total = float(cells.present.sum(dtype=float))
    return _Census(frozenset([kind]), n, frozenset(map(int, ends)), len(ends), total)


def _census_of_rows(families: list[str | None], with_declared: bool, X: Any) -> list[_Census]:
    pairs = zip(columns_of(as_rows(X)), families, strict=True)
    return [_census(Cells(column), family, with_declared) for column, family in pairs]


def _asked_families(families: Any, given: Columns) -> list[str | None]:
    """Return each column's family; None where it is "auto"."""
    asked = ["auto"] * given.n_columns
    if isinstance(families, str):
        asked = [choice("families", families, ("auto", *FAMILIES))] * given.n_columns
    elif isinstance(families, Mapping):
        for key, family in families.items():
            try:
                (position,) = given.positions([key])
            except ValueError:
                raise ValueError(f"families names {key!r}, which is no column of X") from None
            asked[position] = choice(f"families[{key!r}]", family, ("auto", *FAMILIES))
    else:
        raise bad_parameter(
            "families", "a family's name, or a dict from columns to names", families
        )
    return [None if family == "auto" else family for family in asked]


def _reason_to_leave_out(census: _Census, family: str | None, is_stream: bool) -> str | None:
    if census.n_present == 0:
        return "empty"
    if len(census.values) == 1 and not is_stream:
        return "constant"
    if family is None and "levels" in census.kinds:
        is_varied = census.n_values > max(FEW_VALUES, census.n_present / 2)
        return "identifier or free text" if is_varied else None
    return "identifier" if family is None and census.numbers_the_rows() else None


def _coded(position: int, census: _Census, family: str | None, label: str) -> CodedColumn:
    if len(census.kinds) > 1 and census.kinds != {"dates", "levels"}:
        raise ValueError(f"Column {label!r} holds both {' and '.join(sorted(census.kinds))}")
    if "levels" not in census.kinds:
        return CodedColumn(position, family or "gaussian", next(iter(census.kinds)))
    if len(census.values) > _core.MAX_LEVELS:
        raise ValueError(
            f"Column {label!r} has more levels than the limit of {_core.MAX_LEVELS}: "
            "join its rare levels, or drop it"
        )
    levels: list[Level] = sorted(census.values, key=lambda level: (isinstance(level, str), level))
    return CodedColumn(position, "categorical", "levels", tuple(levels))


def learn_coding(X: Any, families: Any, *, is_stream: bool = False) -> Coding:
    """In a stream a constant column may yet vary, and a declared category may yet occur."""
    names = column_names(X)
    if not is_dask(X):
        X = as_rows(X)
        check_not_empty(X.shape)
    given = Columns(width_of(X), names)
    _core.check_limits(1, given.n_columns)
    asked = _asked_families(families, given)
    censuses = _over_chunks(partial(_census_of_rows, asked, is_stream), X)
    reasons = [_reason_to_leave_out(*pair, is_stream) for pair in zip(censuses, asked, strict=True)]
    if all(reasons):  # Numbers still make a model, and a constant a trivial one.
        reasons = [None if why in ("constant", "identifier") else why for why in reasons]
    if all(reasons):
        raise ValueError("X has no column to model: each is empty, an identifier or free text")
    columns = [
        _coded(position, censuses[position], asked[position], label)
        for position, label in enumerate(given.labels())
        if reasons[position] is None
    ]
    return Coding(given, tuple(columns), {i: why for i, why in enumerate(reasons) if why})


def without_dependent(coding: Coding, X: Any, control: _core.Control) -> Coding:
    """Leave out the Gaussian columns that follow from the others, such as a total."""
    gaussian = [column for column in coding.columns if column.family == "gaussian"]
    if len(gaussian) < 2:
        return coding
    others = {column.position: "" for column in coding.columns if column.family != "gaussian"}
    table = Coding(coding.given, tuple(gaussian), coding.left_out | others).read(X)
    # Any fit starts by finding the informative columns, and this one does little else.
    options = _core.MixtureOptions(
        n_components=1, covariance_models=["VVI"], seeding="k-means++", max_iter=0
    )
    try:
        informative = table.fit(_core.fit_mixture, options, control).mixture.informative_columns
    except _core.DataError:  # The fit of all the columns will name the right one.
        return coding
    dependent = {
        column.position for i, column in enumerate(gaussian) if informative and i not in informative
    }
    kept = tuple(column for column in coding.columns if column.position not in dependent)
    reasons = dict.fromkeys(sorted(dependent), "follows from other columns")
    return Coding(coding.given, kept, coding.left_out | reasons)


def _over_chunks(function: Any, X: Any) -> list[_Census]:
    if not is_dask(X):
        return list(function(X))
    from dask.base import compute
    from dask.delayed import delayed

    rows = X if is_dask_frame(X) else with_known_lengths(X).rechunk({1: -1})
    chunks = rows.to_delayed() if is_dask_frame(X) else np.ravel(rows.to_delayed())
    results = compute(*map(delayed(function), chunks))
    return [reduce(operator.add, column) for column in zip(*results, strict=True)]


def has_other_than_measurements(X: Any) -> bool:
    """Test for a frame with a column of text, categories, booleans, times or row numbers."""
    if is_dask_frame(X):
        X = X._meta
    if isinstance(X, np.ndarray | list | tuple) or holds_only_floats(X):
        return False
    frame = through_narwhals(X)
    if not isinstance(frame, nw.DataFrame):
        return False
    return not all(map(_holds_measurements, frame.iter_columns()))


def _holds_measurements(column: Any) -> bool:
    if column.dtype.is_integer():
        return not _census(Cells(column), None, with_declared=False).numbers_the_rows()
    return bool(column.dtype.is_numeric()) or (
        len(column) > 0 and Cells(column).kind() == "numbers"
    )
