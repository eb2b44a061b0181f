"""The cells of one column as they came, which may be numbers, times or levels."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice, repeat
from numbers import Real
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from ._arrays import Array, as_array, check_matrix_shape, is_missing
from ._frames import column_cells, through_narwhals

Kind = Literal["numbers", "dates", "durations", "levels"]
Level = bool | int | float | str

#: A column of so few values is a category, whatever they look like.
FEW_VALUES = 20
_MOST_MARKS = 3
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_DAY = np.timedelta64(86_400_000_000, "us")
_EPOCH = np.datetime64(0, "us")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?", re.ASCII)
_KINDS_OF_DTYPES: dict[str, Kind] = dict.fromkeys("fiuc", "numbers")
_KINDS_OF_DTYPES |= {"M": "dates", "m": "durations"}
_KINDS_OF_OBJECTS: dict[Kind, Any] = {
    "durations": datetime.timedelta | np.timedelta64,
    "dates": datetime.date | np.datetime64,
    "numbers": Real | Decimal,
}


class Cells:
    """`present` holds the cells that are not missing, and `is_present` says where they are."""

    def __init__(self, column: Any) -> None:
        self._column = column
        is_series = isinstance(column, nw.Series)
        self.is_category = is_series and column.dtype in (nw.Categorical, nw.Enum)
        if is_series and isinstance(column.dtype, nw.Datetime) and column.dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        cells = column_cells(column) if is_series else column
        values = np.ma.getdata(cells)
        self.is_present: Array = ~np.ma.getmaskarray(cells)
        if values.dtype.kind in "fMm":
            self.is_present &= values == values
        elif values.dtype == object and set(map(type, values)) != {str}:
            self.is_present &= ~np.fromiter(map(is_missing, values), bool, len(values))
        self.present: Array = values if self.is_present.all() else values[self.is_present]

    def kind(self) -> Kind:
        """Return what the type says. Text, categories and booleans are levels."""
        if self.is_category:
            return "levels"
        if self.present.dtype != object:
            return _KINDS_OF_DTYPES.get(self.present.dtype.kind, "levels")
        types = set(map(type, self.present))
        for kind, base in _KINDS_OF_OBJECTS.items():
            if bool not in types and all(issubclass(each, base) for each in types):
                return kind
        # Among measurements anything else is a fault, which reading them as numbers will name.
        return (
            "numbers" if any(issubclass(each, float | np.floating) for each in types) else "levels"
        )

    def levels(self) -> set[Level]:
        return set(map(_as_level, self._distinct(self._listed())))

    def declared_levels(self) -> set[Level]:
        """Return those that a column of categories lists, whether or not a row has them."""
        if not self.is_category:
            return set()
        return Cells(self._column.cat.get_categories()).levels()

    def codes(self, levels: Sequence[Level]) -> Array:
        """Return each cell's place among the levels; NaN if it is missing or not among them."""
        places, cells = {level: float(i) for i, level in enumerate(levels)}, self._listed()
        codes = {cell: places.get(_as_level(cell), np.nan) for cell in self._distinct(cells)}
        return self._spread(np.fromiter(map(codes.get, cells, repeat(np.nan)), float, len(cells)))

    def days(self, kind: Kind) -> Array:
        """Return durations in days, and dates in days since 1970."""
        if kind == "durations":
            return self._spread(self.present.astype(_DAY.dtype) / _DAY)
        return self._spread((self.present.astype(_EPOCH.dtype) - _EPOCH) / _DAY)

    def numbers(self) -> Array:
        """Return a matrix of one column, which `as_matrix` can check and convert."""
        return self._spread(self.present)[:, None]

    def _listed(self) -> list[Any]:
        # As a list, NumPy's finest times would become bare integers.
        is_time = self.present.dtype.kind in "Mm"
        return list(
            self.present.astype(f"{self.present.dtype.kind}8[us]").tolist()
            if is_time
            else self.present.tolist()
        )

    @staticmethod
    def _distinct(cells: list[Any]) -> set[Any]:
        try:
            return set(cells)
        except TypeError as error:
            raise TypeError(f"a level argument must be a string or a number: {error}") from None

    def _spread(self, values: Array) -> Array:
        if len(values) == len(self.is_present):
            return values
        spread = np.full(
            len(self.is_present), np.nan, float if values.dtype.kind in "fiub" else object
        )
        spread[self.is_present] = values
        return spread


def _as_level(cell: Any) -> Level:
    """Return a plain value. A column of whole numbers has the same levels with and without gaps."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell if type(cell) in (bool, int, float, str) else str(cell)


def are_dates(levels: set[Level]) -> bool:
    """Test for dates that a CSV reader left as text."""
    if not all(isinstance(level, str) and _ISO_DATE.fullmatch(level) for level in levels):
        return False
    try:
        np.array(list(levels), _EPOCH.dtype)
    except ValueError:
        return False
    return len(levels) > 0


def are_spoilt_numbers(levels: set[Level]) -> bool:
    """Test for many numbers held as text: decimals, or with a few marks such as "?".

    Whole numbers alone may be codes.
    """
    marks = (level for level in levels if not _NUMBER.fullmatch(str(level)))
    n_marks = len(list(islice(marks, _MOST_MARKS + 1)))
    if len(levels) <= FEW_VALUES or n_marks > _MOST_MARKS:
        return False
    return n_marks > 0 or any("." in str(level) for level in levels)


def from_days(days: Array, kind: Kind) -> Array:
    """Undo `Cells.days`."""
    durations: Array = days * _DAY
    return durations if kind == "durations" else _EPOCH + durations


def as_rows(X: Any) -> Any:
    """Return a narwhals frame, or else a matrix of any type."""
    rows = through_narwhals(X)
    if not isinstance(rows, nw.DataFrame):
        rows = as_array(X)
    check_matrix_shape(rows.shape)
    return rows


def columns_of(rows: Any) -> Iterator[Any]:
    """Yield the columns of what `as_rows` returns."""
    yield from rows.iter_columns() if isinstance(rows, nw.DataFrame) else rows.T
