"""Classification from partial labels, with the classes that nobody labelled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array
from ._estimator import reads_one_fit
from ._grouped import GroupedMixture
from ._mixture import BaseMixture
from ._model import Model
from ._parameters import RandomState, automatic, choice, integer
from ._partial_labels import PartialLabelClassifier
from ._summary import Summary
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Self


class _Classes(Model):
    """A model whose classes are decided as the fit says, and not by its mixture alone."""

    def __init__(self, fit: _core.ClassifierSummary) -> None:
        super().__init__(fit.mixture.mixture, fit.grouping)
        self._fit = fit
        self._classifier = _core.Classifier(fit)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Classes, (self._fit,)

    def predict(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._classifier.predict(rows, control)

    def assign(self, rows: _core.Samples, control: _core.Control) -> tuple[Array, Array]:
        return self._classifier.assign(rows, control)

    def predict_proba(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._classifier.predict_proba(rows, control)

    def tail_probability(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._classifier.tail_probability(rows, control)


class MixtureClassifier(PartialLabelClassifier, GroupedMixture):
    """Label every row from a few labelled ones, and find the classes that nobody labelled.

    Held-out labels choose between a mixture fitted to all the rows and a committee of simpler
    models, so unlabelled rows count only where they help. A class may have any shape. A group of
    rows is a new class if it lacks the labels that it should have had, or lies far apart.

    Parameters
    ----------
    mixture : a mixture of mixscout, optional
        It gives the family, and is left as it is. By default ``GaussianMixture()``. If it states a
        model (`n_components`, `covariance_type`, `reg_covar`, `noise`, `equal_weights` or a start),
        that model alone is fitted, by partial-label EM. In a start, component j belongs to the j-th
        known class in sorted order.
    n_new_classes : "auto" or int, default="auto"
        The number of classes beyond those in y. A number takes so many of the best candidates,
        however weak their evidence.
    proportions : {"auto", "unlabelled", "all"}, default="auto"
        The rows that the class proportions come from. Labelled rows are rarely a random sample, so
        ``"auto"`` takes the unlabelled ones if they are the majority.
    random_state : int, RandomState or Generator, optional
        If given, it replaces the mixture's.
    n_threads : int, optional
        If given, it replaces the mixture's.
    verbose : bool or int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The known and the new classes, sorted.
    new_classes_ : ndarray
        The new classes, largest first. Numbers continue after the largest label; other labels
        get ``"new-1"``, ``"new-2"``, ..., skipping any that y uses.
    transduction_ : ndarray of shape (n_samples,)
        The class of each training row.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that were set aside. They still get their nearest class.
    mixture_ : a mixture of mixscout
        It describes the classes. Only a stated model also decides them.
    component_classes_ : ndarray of shape (mixture_.n_components_,)
        The class of each component.
    n_iter_ : int
        The iterations of the mixture's final run.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after a fit to a data frame with named columns.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(centre, 1, (100, 2)) for centre in ([0, 0], [9, 0], [0, 9])])
    >>> y = np.full(300, None)
    >>> y[:5], y[100:105] = "B cell", "T cell"
    >>> model = ms.MixtureClassifier(random_state=0).fit(X, y)
    >>> model.classes_.tolist()
    ['B cell', 'T cell', 'new-1']
    >>> model.predict([[9, 1], [1, 9]]).tolist()
    ['T cell', 'new-1']
    >>> (model.tail_probability([[9, 1], [9, 9]]) < 0.001).tolist()
    [False, True]
    """

    _model: _Classes

    def __init__(
        self,
        mixture: BaseMixture | None = None,
        n_new_classes: int | str = "auto",
        *,
        proportions: str = "auto",
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.mixture = mixture
        self.n_new_classes = n_new_classes
        self.proportions = proportions
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the known classes, and search for new ones.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
            NaN marks a value that is missing at random.
        y : array-like or Dask array of shape (n_samples,)
            Numbers, text, booleans or categories. An unlabelled row has -1 (also as text), None,
            NaN or ``pandas.NA``.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        self
        """
        table = self._read_training(X, sample_weight)
        known = table.attach_labels(y)
        self._commit(table.columns, known=known, **self._fit_groups(table, _core.fit_classifier))
        return self

    def _options(self, table: Table) -> _core.ClassifierOptions:
        return _core.ClassifierOptions(
            mixture=self._mixture_options(table),
            n_new_classes=automatic(integer, "n_new_classes", self.n_new_classes),
            proportions=choice("proportions", self.proportions, ("auto", "unlabelled", "all")),
        )

    @reads_one_fit
    def tail_probability(self, X: ArrayLike) -> Any:
        """Return the chance that a member of each row's class lies at least as far out.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            About uniform on (0, 1) for rows of the classes. Near 0 it means "none of these".
        """
        table = self._read(X)
        return self._per_row(self._model.tail_probability, table)

    @reads_one_fit
    def summary(self) -> Summary:
        """Describe the classes, the evidence for new ones, the mixture and what was set aside.

        Returns
        -------
        str
            Notebooks show it as tables.
        """
        facts = self._class_facts() | _decision_facts(self._state["fit"])
        return self._summary("class", facts, self._evidence_sections(), self._class_doubts())

    def _model_of(self, fit: Any) -> Model:
        return _Classes(fit)

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        attributes = self._group_attributes(state)
        attributes |= self._class_attributes(
            state["known"], state["fit"], state["labels"], attributes["_model"]
        )
        groups = state["fit"].grouping.groups
        return attributes | {"component_classes_": attributes["_classes_by_code"][groups]}

    def _check_state(self) -> None:
        self._check_groups(len(self.classes_))


def _decision_facts(fit: _core.ClassifierSummary) -> dict[str, Any]:
    committee, losses = fit.committee, fit.losses
    if len(committee.offsets) > 0:
        decider = f"a committee of {len(committee.voters)} models"
    else:
        decider = "a mixture with one component a class" if committee.voters else "the mixture"
    scores = losses and f"mixture {losses.mixture:.3f}, committee {losses.committee:.3f}"
    return {"classes decided by": decider, "log loss on held-out labels": scores}
