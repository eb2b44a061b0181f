"""A fitted mixture, ready to be applied to rows here or on a Dask worker."""

from __future__ import annotations

from typing import Any

from . import _core
from ._arrays import Array


class Model:
    """A mixture and its grouping, factorised once. Each method is a `RowFunction`."""

    def __init__(self, mixture: _core.Mixture, grouping: _core.Grouping | None = None) -> None:
        self.mixture = mixture
        self.grouping = _core.Grouping() if grouping is None else grouping
        self._predictor = _core.Predictor(mixture, self.grouping)
        #: Large arrays that were built on request. They are never pickled.
        self.built: dict[str, Array] = {}

    @property
    def n_groups(self) -> int:
        groups: Any = self.grouping.groups
        return int(groups.max()) + 1 if len(groups) > 0 else self.mixture.n_components

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.mixture, self.grouping)

    def predict(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._predictor.predict(rows, control)

    def assign(self, rows: _core.Samples, control: _core.Control) -> tuple[Array, Array]:
        return self._predictor.assign(rows, control)

    def predict_proba(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._predictor.predict_proba(rows, control)

    def score_samples(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._predictor.score_samples(rows, control)

    def score(self, rows: _core.Samples, control: _core.Control) -> _core.Score:
        return self._predictor.score(rows, control)

    def impute(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._predictor.impute(rows, control)
