"""Answers the core's requests from chunks of rows, wherever those are."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from . import _core
from ._table import RowFunction, Table


class Source(_core.DataSource):
    """`total` applies a function to every chunk, and adds up the results in a fixed order."""

    def __init__(self, table: Table, total: Callable[[RowFunction[Any]], Any]) -> None:
        super().__init__()
        self._table = table
        self._total = total

    def columns(self) -> int:
        return self._table.columns.n_columns

    def survey(self, request: _core.SurveyRequest) -> Any:
        # With weights, any chunk could hold the whole sample.
        share = 1 if "weights" in self._table.attached else request.n_sampled / self._table.n_rows
        return self._total(partial(_survey, request, share))

    def run_pass(self, request: _core.PassRequest) -> Any:
        return self._total(partial(_pass, request))


def _survey(
    request: _core.SurveyRequest, share: float, rows: _core.Samples, control: _core.Control
) -> Any:
    """Survey a chunk, about `share` of whose rows will end in the sample. Send few more."""
    expected = share * rows.rows
    # The chunk's part of the sample passes this with a chance below 1e-15.
    enough = min(request.n_sampled, math.ceil(expected + 9 * math.sqrt(expected) + 30))
    survey = _core.run_survey(rows, _replace(request, n_sampled=enough), control)
    return _replace(survey, sampled=_replace(survey.sampled, capacity=request.n_sampled))


def _replace(record: Any, **fields: Any) -> Any:
    return type(record)(**record.as_dict() | fields)


def _pass(request: _core.PassRequest, rows: _core.Samples, control: _core.Control) -> Any:
    return _core.run_pass(rows, request, control)
