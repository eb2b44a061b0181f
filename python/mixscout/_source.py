"""Answers the core's requests from chunks of rows, wherever those are."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from . import _core
from ._table import RowFunction


class Source(_core.DataSource):
    """`total` applies a function to every chunk, and adds up the results in a fixed order."""

    def __init__(self, n_columns: int, total: Callable[[RowFunction[Any]], Any]) -> None:
        super().__init__()
        self._n_columns = n_columns
        self._total = total

    def columns(self) -> int:
        return self._n_columns

    def survey(self, request: _core.SurveyRequest) -> Any:
        return self._total(partial(_survey, request))

    def run_pass(self, request: _core.PassRequest) -> Any:
        return self._total(partial(_pass, request))


def _survey(request: _core.SurveyRequest, rows: _core.Samples, control: _core.Control) -> Any:
    return _core.run_survey(rows, request, control)


def _pass(request: _core.PassRequest, rows: _core.Samples, control: _core.Control) -> Any:
    return _core.run_pass(rows, request, control)
