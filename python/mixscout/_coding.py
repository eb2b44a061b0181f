"""How the columns that a user gives become the numbers that the core reads, and back."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from . import _core
from ._arrays import Array, as_matrix, check_matrix_shape
from ._cells import Cells, Kind, Level, as_rows, columns_of, from_days
from ._reading import read_table
from ._table import Columns, Table, is_dask, is_dask_frame, with_known_lengths


@dataclass(frozen=True)
class CodedColumn:
    """A column that the model reads. Levels become the codes 0, 1, ..., and times become days."""

    position: int
    family: str
    kind: Kind
    levels: tuple[Level, ...] = ()

    def encode(self, cells: Cells) -> Array:
        if self.kind == "levels":
            return cells.codes(self.levels)
        if self.kind == "numbers" or len(cells.present) == 0:
            return as_matrix(cells.numbers(), first_column=self.position)[:, 0]
        try:
            if cells.kind() == "numbers":
                raise ValueError("it now holds numbers")
            return cells.days(self.kind)
        except (TypeError, ValueError) as error:
            fault = _core.DataError(f"column {self.position} of X must hold {self.kind}: {error}")
            vars(fault).update(row=-1, column=self.position)
            raise fault from None

    def decode(self, values: Array) -> Array:
        if self.kind == "levels":
            return np.take(self.categories(), values.astype(int))
        return values if self.kind == "numbers" else from_days(values, self.kind)

    def categories(self) -> Array:
        are_numbers = {type(level) for level in self.levels} <= {int, float}
        return np.array(self.levels, None if are_numbers else object)


@dataclass(frozen=True)
class Coding:
    """The columns of a fit's input: those that the model reads, and why it leaves out the rest."""

    given: Columns
    columns: tuple[CodedColumn, ...]
    left_out: dict[int, str]

    def keys(self) -> list[Any]:
        """Return what users call the given columns: their names, or else their positions."""
        names = self.given.names
        return list(range(self.given.n_columns) if names is None else names)

    def modelled(self) -> Columns:
        names = np.array(self.given.labels(), object)[[each.position for each in self.columns]]
        return Columns(len(names), names, self)

    def core_columns(self) -> list[_core.Column]:
        return [
            _core.Column(family=each.family, n_levels=len(each.levels)) for each in self.columns
        ]

    def read(self, X: Any, sample_weight: Any = None) -> Table:
        """Return the modelled columns of rows that have the given ones."""
        columns = self.modelled()
        if self.left_out or any(column.kind != "numbers" for column in self.columns):
            X = _map_lazily(self._encode, X, columns.n_columns) if is_dask(X) else self._encode(X)
        table = read_table(X, columns.names, sample_weight)
        table.columns = columns
        return table

    def decode(self, values: Array) -> Array:
        """Return rows with the given columns, of objects unless all are numbers."""
        parts = {each.position: each.decode(values[:, i]) for i, each in enumerate(self.columns)}
        are_numbers = all(part.dtype.kind in "fi" for part in parts.values())
        rows = np.full(
            (len(values), self.given.n_columns), np.nan, float if are_numbers else object
        )
        for position, part in parts.items():
            rows[:, position] = part
        return rows

    def fill(self, X: Any, values: Array) -> Any:
        """Return a copy of X, which is in memory, with the modelled `values` in its gaps."""
        rows = as_rows(X)
        given, filled = list(columns_of(rows)), {}
        for i, column in enumerate(self.columns):
            cells = Cells(given[column.position])
            if not cells.is_present.all():
                filled[column.position] = _filled(cells, column, values[:, i])
        if isinstance(rows, nw.DataFrame):
            series = [_like(given[position], cells) for position, cells in filled.items()]
            return (rows.with_columns(series) if series else rows.clone()).to_native()
        is_plain = all(part.dtype.kind in "fi" for part in (rows, *filled.values()))
        result = np.ma.filled(rows.astype(float if is_plain else object), np.nan)
        for position, part in filled.items():
            result[:, position] = part
        return result

    def _encode(self, X: Any) -> Array:
        rows = as_rows(X)
        given = list(columns_of(rows))
        values = np.empty((rows.shape[0], len(self.columns)), order="F")
        try:
            for i, column in enumerate(self.columns):
                values[:, i] = column.encode(Cells(given[column.position]))
        except _core.DataError as error:
            raise self.given.name_column(error) from None
        return values

    def as_plain(self) -> dict[str, Any]:
        names = self.given.names
        return {
            "names": None if names is None else list(names),
            "columns": [asdict(column) for column in self.columns],
            "left_out": self.left_out,
        }

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> Coding:
        columns = tuple(CodedColumn(**fields) for fields in plain["columns"])
        positions = sorted([column.position for column in columns] + list(plain["left_out"]))
        names = None if plain["names"] is None else np.array(plain["names"], object)
        is_whole = names is None or names.shape == (len(positions),)
        if positions != list(range(len(positions))) or not is_whole:
            raise ValueError("the columns are not each modelled or left out")
        if names is not None and not all(isinstance(name, str) for name in names):
            raise ValueError("a column's name is not text")
        for column in columns:
            has_levels = column.family == "categorical"
            if column.kind not in (["levels"] if has_levels else ["numbers", "dates", "durations"]):
                raise ValueError("a column's values do not suit its family")
            if len(set(column.levels)) < len(column.levels):
                raise ValueError("a level is repeated")
        return Coding(Columns(len(positions), names), columns, plain["left_out"])


def width_of(X: Any) -> int:
    shape = (X._meta if is_dask_frame(X) else X if is_dask(X) else as_rows(X)).shape
    check_matrix_shape(shape)
    return int(shape[1])


def _filled(cells: Cells, column: CodedColumn, values: Array) -> Array:
    fills, present = column.decode(values[~cells.is_present]), cells.present
    if column.kind == "dates" and cells.kind() == "levels":
        fills = np.datetime_as_string(fills, "s").astype(object)
    is_alike = fills.dtype.kind == present.dtype.kind or {
        fills.dtype.kind,
        present.dtype.kind,
    } <= set("fiu")
    result = np.empty(len(values), np.result_type(present, fills) if is_alike else object)
    result[cells.is_present], result[~cells.is_present] = present, fills
    return result


def _like(old: nw.Series[Any], cells: Array) -> nw.Series[Any]:
    values = cells.tolist() if cells.dtype == object else cells
    series = nw.new_series(old.name, values, backend=old.implementation)
    if isinstance(old.dtype, nw.Datetime) and old.dtype.time_zone:
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(old.dtype.time_zone)
    # Only pandas has categories that are not text.
    can_be_category = series.dtype == nw.String or old.implementation.is_pandas()
    is_category = can_be_category and old.dtype in (nw.Categorical, nw.Enum)
    return series.cast(nw.Categorical) if is_category else series


def _map_lazily(function: Any, X: Any, width: int) -> Any:
    """Apply a function from rows to a matrix of floats of this width to a Dask collection."""
    if is_dask_frame(X):
        from ._dask_frames import map_to_floats

        return map_to_floats(function, X, width)
    array = with_known_lengths(X).rechunk({1: -1})
    return array.map_blocks(function, chunks=(array.chunks[0], width), meta=np.empty((0, 0)))
