"""Sequential classification, for an unknown number of normal classes with one covariance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _report
from ._arrays import Array
from ._control import watch
from ._estimator import check_rows, reads_one_fit
from ._groups import mixture_groups
from ._labels import NO_LABEL
from ._model import Model
from ._parameters import RandomState, choice, flag, integer, real, seed
from ._partial_labels import PartialLabelClassifier
from ._read_only import read_only
from ._summary import Section, Summary, summarise
from ._table import Table, is_dask

if TYPE_CHECKING:
    from typing_extensions import Self

_N_PASSES_LISTED = 10


class _Tails:
    """A `RowFunction` for tail probabilities, which unlike the core's can be pickled."""

    def __init__(self, classes: _core.NormalClasses) -> None:
        self._classes = classes
        self._function = _core.TailProbability(classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tails, (self._classes,)

    def __call__(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._function(rows, control)


class SequentialClassifier(PartialLabelClassifier):
    """Grow classes from a few labelled rows, one row at a time, and found the missing ones.

    It assumes normal classes with one covariance. Each pass visits the rows that have no class. A
    row joins its nearest class if its tail probability there is at least `upper`, founds a class if
    it is at most `lower`, and otherwise waits. `MixtureClassifier` allows for classes of other
    shapes.

    Parameters
    ----------
    distribution : {"chi2", "f"}, default="chi2"
        The law of the tail probability. ``"f"`` is exact for few rows.
    upper, lower : float, default=0.5 and 0.001
        The thresholds of the first pass.
    upper_step, lower_step : float, default=0.098 and 0.0018
        How far `upper` falls and `lower` rises, until they meet: after each pass, or without
        `consolidate` after each pass that changed nothing.
    max_new_classes : int, default=20
        The most classes that are founded: those of most evidence, or without `consolidate` the
        first.
    consolidate : bool, default=True
        A class is founded only on the evidence that `MixtureClassifier` asks for. The passes grow
        the classes on about 8,000 rows, and EM finishes their estimates. The order of the rows then
        does not matter. False gives the book's five steps and nothing else, which depend on the
        order and find too many classes.
    random_state : int, RandomState or Generator, optional
        Seeds the consolidation. None is the same as 0, so that equal data gives equal classes.
    n_threads : int, optional
        By default all the cores that the process may use. The passes themselves are serial.
    verbose : bool or int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The known and the new classes, sorted.
    new_classes_ : ndarray
        Largest first, or without `consolidate` as they were founded. They are named as
        `MixtureClassifier` names them.
    transduction_ : ndarray of shape (n_samples,)
        The class of each training row.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that the consolidation set aside. They still get their nearest class.
    covariance_ : ndarray of shape (n_features, n_features)
        The covariance that the classes share.
    history_ : list of dict
        For each pass: ``upper``, ``lower``, and the rows ``accepted``, ``founded`` and
        ``deferred``.
    decisions_ : ndarray of shape (n_samples,)
        Only without `consolidate`: the position in `classes_` that the passes gave each row before
        the last step classified them all again, or -1.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after a fit to a data frame with named columns.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(centre, 1, (100, 2)) for centre in ([0, 0], [9, 0], [0, 9])])
    >>> y = np.full(300, -1)
    >>> y[:5], y[100:105] = 0, 1
    >>> model = ms.SequentialClassifier().fit(X, y)
    >>> model.predict([[9, 1], [1, 9]]).tolist()
    [1, 2]
    >>> (model.tail_probability([[9, 1], [20, 20]]) < 0.001).tolist()
    [False, True]
    """

    history_: list[dict[str, Any]]
    _tails: _Tails

    def __init__(
        self,
        distribution: str = "chi2",
        *,
        upper: float = 0.5,
        lower: float = 0.001,
        upper_step: float = 0.098,
        lower_step: float = 0.0018,
        max_new_classes: int = 20,
        consolidate: bool = True,
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.distribution = distribution
        self.upper = upper
        self.lower = lower
        self.upper_step = upper_step
        self.lower_step = lower_step
        self.max_new_classes = max_new_classes
        self.consolidate = consolidate
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Classify the unlabelled rows, and found new classes.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            NaN marks a missing value. The passes skip the unlabelled rows that have any.
        y : array-like of shape (n_samples,)
            Numbers, text, booleans or categories. An unlabelled row has -1 (also as text), None,
            NaN or ``pandas.NA``.

        Returns
        -------
        self
        """
        if is_dask(X):
            raise ValueError(
                "SequentialClassifier cannot fit a Dask array: it visits one row at a time, and "
                "each decision depends on all the earlier ones. Use MixtureClassifier instead."
            )
        table = self._read_training(X)
        known = table.attach_labels(y)
        with watch(self, "objective") as control:
            fit = table.fit_whole(_core.fit_sequential, self._options(table), control)
        labels, outliers = self._per_row(Model(fit.mixture, fit.grouping).assign, table)
        self._commit(table.columns, fit=fit, known=known, labels=labels, outliers=outliers)
        return self

    def _options(self, table: Table) -> _core.SequentialOptions:
        return _core.SequentialOptions(
            distribution=choice("distribution", self.distribution, ("chi2", "f")),
            upper=real("upper", self.upper),
            lower=real("lower", self.lower),
            upper_step=real("upper_step", self.upper_step),
            lower_step=real("lower_step", self.lower_step),
            max_new_classes=integer("max_new_classes", self.max_new_classes),
            consolidate=flag("consolidate", self.consolidate),
            seed=0 if self.random_state is None else seed(self.random_state),
        )

    def tail_probability(self, X: ArrayLike) -> Any:
        """Return the chance that a row of its nearest class lies at least as far out as each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
            With no NaN.

        Returns
        -------
        ndarray of shape (n_samples,)
            Uniform on (0, 1) for rows of the classes, and near 0 for a row that fits none.
        """
        table = self._read(X)
        return self._per_row(self._tails, table)

    @reads_one_fit
    def summary(self) -> Summary:
        """Describe the classes, known and new, the passes and what was set aside.

        Returns
        -------
        str
            Notebooks show it as tables.
        """
        state, columns = self._state, self._columns
        fit: _core.SequentialSummary = state["fit"]
        is_book = len(fit.decisions) > 0
        facts = {
            "data": f"{len(state['labels'])} rows x {columns.n_columns} columns",
            **self._class_facts(),
            "procedure": "the book's five steps" if is_book else "passes, then a mixture",
            "passes": len(self.history_),
            "outliers": _report.describe_outliers(state["outliers"]),
            "constant or dependent columns": _report.describe_redundant(
                columns, fit.mixture.informative_columns
            ),
        }
        names, n_rows = self._group_names(), len(state["labels"])
        groups = mixture_groups("class", names, self._model, columns, state["labels"])
        if is_book:  # Its mixture is a rule for the last step, whose weights are no proportions.
            shares = np.bincount(state["labels"], minlength=len(names)) / n_rows
            groups = replace(groups, shares=shares, uncertainty=None, n_components=None)
        header = ["pass", "upper", "lower", "accepted", "founded", "deferred"]
        rows = [(i + 1, *map(record.get, header[1:])) for i, record in enumerate(self.history_)]
        passes = Section("The last passes", header, rows[-_N_PASSES_LISTED:])
        return summarise(
            type(self).__name__,
            facts,
            [*groups.sections(), *self._evidence_sections(), passes],
            [
                *_report.fit_doubts(fit.termination, state["outliers"]),
                *self._class_doubts(),
                *groups.doubts(n_rows),
            ],
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        fit: _core.SequentialSummary = state["fit"]
        model, decisions = Model(fit.mixture, fit.grouping), fit.decisions
        classes = self._class_attributes(state["known"], fit, state["labels"], model)
        positions = np.append(classes["_code_of_class"].argsort(), NO_LABEL)
        return classes | {
            "_model": model,
            "_tails": _Tails(fit.classes),
            "outliers_": state["outliers"],
            "covariance_": read_only(fit.classes.covariance),
            "history_": [record.as_dict() for record in fit.history],
            "decisions_": positions[decisions] if len(decisions) > 0 else None,
        }

    def _check_state(self) -> None:
        if self._state["labels"] is None:
            raise ValueError("the classes of the training rows are missing")
        check_rows(self._state["labels"], self._state["outliers"], len(self.classes_))
