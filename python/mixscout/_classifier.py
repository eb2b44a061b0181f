"""Classification from partial labels, with the classes that nobody labelled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _core
from ._estimator import reads_one_fit
from ._grouped import GroupedMixture
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, choice, integer
from ._partial_labels import PartialLabelClassifier
from ._summary import Summary

if TYPE_CHECKING:
    from typing_extensions import Self


class MixtureClassifier(PartialLabelClassifier, GroupedMixture):
    """Label every row from a few labelled ones, and find the classes that nobody labelled.

    Labelled rows keep their class while a mixture is fitted to all rows. A class may take several
    components. If every row is labelled, this is discriminant analysis.

    Parameters
    ----------
    mixture : GaussianMixture, PoissonMixture or ExponentialMixture, optional
        Its parameters set up the fit, and it is left as it is. By default ``GaussianMixture()``.
        If it leaves the covariance model, `reg_covar` and the start open, the search favours
        components that suit real groups, so `mixture_` need not be what it would find alone.
        In a start that it gives, component j belongs to the j-th known class in sorted order.
    n_new_classes : "auto" or int, default="auto"
        The number of classes beyond those in y.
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
    mixture_ : GaussianMixture, PoissonMixture or ExponentialMixture
        The fitted mixture.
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
    """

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
        fields = {
            "n_new_classes": automatic(integer, "n_new_classes", self.n_new_classes),
            "proportions": choice("proportions", self.proportions, ("auto", "unlabelled", "all")),
        }
        table = self._read_training(X, sample_weight)
        known = table.attach_labels(y)
        state = self._fit_groups(table, _core.fit_classifier, _core.ClassifierOptions, **fields)
        self._commit(table.columns, known=known, **state)
        return self

    @reads_one_fit
    def summary(self) -> Summary:
        """Describe the classes, known and new, the mixture and what was set aside.

        Returns
        -------
        str
            Notebooks show it as tables.
        """
        return self._summary("class", self._class_names(), self._class_facts(), [])

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        attributes = self._group_attributes(state)
        attributes |= self._class_attributes(
            state["known"], state["fit"], state["labels"], attributes["_model"]
        )
        groups = state["fit"].grouping.groups
        return attributes | {"component_classes_": attributes["_classes_by_code"][groups]}

    def _check_state(self) -> None:
        self._check_groups(len(self.classes_))
