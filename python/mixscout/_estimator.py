"""What every estimator shares: reading its input, and taking on a fit all at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from . import _core
from ._arrays import Array
from ._coding import Coding, width_of
from ._control import thread_count
from ._frames import check_no_categories
from ._names import check_names, column_names
from ._profile import GroupMoments, group_moments, profile_frame
from ._read_only import ReadOnlyArray, read_only
from ._reading import read_table
from ._table import Columns, RowFunction, Table, is_dask, is_dask_frame

Method = TypeVar("Method", bound=Callable[..., Any])


def reads_one_fit(method: Method) -> Method:
    """Let a method that reads several attributes see one fit, even if another thread refits."""

    @functools.wraps(method)
    def on_snapshot(self: Estimator, *arguments: Any, **keywords: Any) -> Any:
        self._require_fit()
        snapshot = object.__new__(type(self))
        snapshot.__dict__ = self.__dict__  # A commit replaces it, and never edits it.
        return method(snapshot, *arguments, **keywords)

    return cast(Method, on_snapshot)


class Estimator(BaseEstimator):
    """The base of every estimator.

    A fit works on local variables and ends in `_commit`, so that a failure changes nothing. What it
    commits is the state: the least that determines the fitted attributes, and what `save` writes.
    A subclass derives its attributes in `_attributes`, and checks a loaded state in `_check_state`.
    """

    n_threads: int | None
    n_features_in_: int
    _columns: Columns
    _state: dict[str, Any]
    #: Its `predict` and `assign` are `RowFunction`s, whose labels run up to its `n_groups`.
    _model: Any

    @reads_one_fit
    def profile(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Describe the rows of X in each group that `predict` gives them. It needs pandas.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        pandas.DataFrame
            A row for each group, and a last one, -1, if there is noise. The columns are ``"size"``
            and, for each column of X, ``(name, "mean")`` and ``(name, "std")`` over its observed
            values. The deviation divides by the size, as maximum likelihood does. A categorical
            column has ``(name, level)``, the share of each level. Dates and durations are in days.
        """
        moments = self._group_moments(X, sample_weight)
        return profile_frame(moments, self._group_names(), self._columns)

    def _group_names(self) -> list[Any]:
        """Return what users call each of the model's groups."""
        return list(range(self._model.n_groups))

    def _group_moments(self, X: Any, sample_weight: Any) -> GroupMoments:
        table, n_groups = self._read(X, sample_weight), len(self._group_names())
        return group_moments(table, self._model.predict, n_groups, self._control())

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """Return the fitted attributes, leaving `self` as it is. None omits an attribute."""
        raise NotImplementedError

    def _column_attributes(self, columns: Columns, state: Mapping[str, Any]) -> dict[str, Any]:
        """Return the fitted attributes that depend on the columns' coding too."""
        return {}

    def _learn_coding(self, X: Any, is_stream: bool = False) -> Coding | None:
        """Return how a new fit reads X; None if it takes numbers only."""
        return None

    def _check_state(self) -> None:
        """Raise ValueError if the parts of a loaded state contradict each other."""
        raise NotImplementedError

    def _commit(self, columns: Columns, **state: Any) -> None:
        fitted = self._attributes(state) | self._column_attributes(columns, state)
        fitted |= {
            "n_features_in_": columns.as_given().n_columns,
            "feature_names_in_": columns.as_given().names,
            "_columns": columns,
            "_state": state,
        }
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        # One assignment, so that Ctrl-C or another thread never meets half a model.
        self.__dict__ = kept | {name: value for name, value in fitted.items() if value is not None}

    def __setattr__(self, name: str, value: Any) -> None:
        if name.endswith("_") and isinstance(vars(self).get(name), ReadOnlyArray):
            raise AttributeError(f"{name} cannot be assigned: the model would not follow it")
        super().__setattr__(name, value)

    def _is_fitted(self) -> bool:
        """Raise ValueError if parameters were assigned that make no model."""
        return "_state" in vars(self)

    def __sklearn_is_fitted__(self) -> bool:
        try:
            return self._is_fitted()
        except ValueError:  # A notebook's display asks this between two assignments.
            return False

    def _require_fit(self) -> None:
        if not self._is_fitted():
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )

    def _read_training(self, X: Any, sample_weight: Any = None, is_stream: bool = False) -> Table:
        """Read the rows of a new fit."""
        if (coding := self._learn_coding(X, is_stream)) is not None:
            return self._read_as(coding.modelled(), X, sample_weight)
        check_no_categories(X._meta if is_dask_frame(X) else X, type(self).__name__)
        table = read_table(X, column_names(X), sample_weight)
        _core.check_limits(1, table.columns.n_columns)
        return table

    def _read(self, X: Any, sample_weight: Any = None) -> Table:
        """Read rows that must have the columns of the fit."""
        self._require_fit()
        return self._read_as(self._columns, X, sample_weight)

    def _read_as(self, columns: Columns, X: Any, sample_weight: Any) -> Table:
        given, names = columns.as_given(), column_names(X)
        check_names(names, given.names, type(self).__name__)
        if columns.coding is not None:
            self._check_width(width_of(X), given.n_columns)
            return columns.coding.read(X, sample_weight)
        table = read_table(X, names, sample_weight)
        self._check_width(table.columns.n_columns, given.n_columns)
        return table

    def _check_width(self, n_columns: int, expected: int) -> None:
        if n_columns != expected:
            raise ValueError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{expected} features as input: the columns that it was fitted to."
            )

    def _control(self) -> _core.Control:
        """Return the control of a call that has no iterations to watch."""
        return _core.Control(thread_count(self.n_threads))

    def _per_row(self, function: RowFunction[Any], table: Table) -> Any:
        return table.per_row(function, self._control())

    def __getstate__(self) -> dict[str, Any]:
        # A lazy attribute holds the graph of the training data, which is no part of the model.
        state = {key: value for key, value in super().__getstate__().items() if not is_dask(value)}
        if "_state" in state:
            state["_state"] = without_lazy(state["_state"])
        # NumPy's pickles and copies forget that an array was read-only.
        names = [name for name, value in state.items() if isinstance(value, ReadOnlyArray)]
        return state | {"_read_only": names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        restored = {name: read_only(state[name]) for name in state.pop("_read_only", ())}
        super().__setstate__(state | restored)


def without_lazy(state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: None if is_dask(value) else value for key, value in state.items()}


def check_rows(labels: Array | None, outliers: Array | None, n_groups: int) -> None:
    """Check the per-row part of a loaded state."""
    if labels is None and outliers is None:
        return
    if (
        labels is None
        or outliers is None
        or (labels.dtype.kind, outliers.dtype.kind) != ("i", "b")
        or labels.ndim != 1
        or labels.shape != outliers.shape
    ):
        raise ValueError("the labels and outliers are not vectors of one length")
    if ((labels < -1) | (labels >= n_groups)).any():
        raise ValueError(f"a label names none of the {n_groups} groups")
