"""Clusters that may span several components of a mixture."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from . import _core
from ._estimator import reads_one_fit
from ._grouped import GroupedMixture
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, integer
from ._report import N_RUNNERS_UP
from ._summary import Section, Summary

if TYPE_CHECKING:
    from typing_extensions import Self


class MixtureClustering(ClusterMixin, GroupedMixture):
    """Clustering that finds the number of groups, whatever their shape.

    It fits a mixture and then joins components, so that a skewed or heavy-tailed group, which takes
    several of them, comes out as one cluster.

    Parameters
    ----------
    mixture : GaussianMixture, PoissonMixture or ExponentialMixture, optional
        Its parameters set up the fit, and it is left as it is. By default ``GaussianMixture()``.
        If it leaves the covariance model, `reg_covar` and the start open, the search favours
        components that suit real groups, so `mixture_` need not be what it would find alone.
    n_clusters : "auto" or int, default="auto"
        The number of clusters.
    random_state : int, RandomState or Generator, optional
        If given, it replaces the mixture's.
    n_threads : int, optional
        If given, it replaces the mixture's.
    verbose : bool or int, default=0
        Show a progress bar.

    Attributes
    ----------
    n_clusters_ : int
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that were set aside. They still get their nearest cluster.
    mixture_ : GaussianMixture, PoissonMixture or ExponentialMixture
        The fitted mixture.
    component_clusters_ : ndarray of shape (mixture_.n_components_,)
        The cluster of each component.
    solutions_ : list of dict
        The chosen way to join the components, then the runners-up: ``n_clusters``,
        ``component_clusters`` and ``separation``, which runs from 0 to 1 and says how distinct the
        two closest clusters are.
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
    >>> skewed = rng.gamma(3, size=(2000, 2))
    >>> X = np.vstack([skewed[:1000], skewed[1000:] + 25])
    >>> model = ms.MixtureClustering(random_state=0).fit(X)
    >>> np.bincount(model.labels_)
    array([1000, 1000])
    >>> ms.GaussianMixture(random_state=0).fit(X).n_components_ > 2
    True
    """

    n_clusters_: int

    def __init__(
        self,
        mixture: BaseMixture | None = None,
        n_clusters: int | str = "auto",
        *,
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.mixture = mixture
        self.n_clusters = n_clusters
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture and join its components.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
            NaN marks a value that is missing at random.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        self
        """
        n_clusters = automatic(integer, "n_clusters", self.n_clusters)
        table = self._read_training(X, sample_weight)
        state = self._fit_groups(
            table, _core.fit_clustering, _core.ClusteringOptions, n_clusters=n_clusters
        )
        self._commit(table.columns, **state)
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the most probable cluster of each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for a row of the mixture's noise component. It is lazy if X is.
        """
        table = self._read(X)
        return self._per_row(self._model.predict, table)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the mixture's mean log-likelihood, which does not depend on `n_clusters`."""
        self._require_fit()
        return self.mixture_.score(X, sample_weight=sample_weight)

    @reads_one_fit
    def summary(self) -> Summary:
        """Describe the clusters, the runners-up, the mixture and what was set aside.

        Returns
        -------
        str
            Notebooks show it as tables.
        """
        solutions = Section(
            "The chosen number of clusters and its runners-up",
            ["clusters", "separation of the closest two (0 to 1)"],
            [
                (solution.n_clusters, f"{solution.separation:.3f}")
                for solution in self._state["fit"].solutions[: 1 + N_RUNNERS_UP]
            ],
        )
        facts = {"clusters": self.n_clusters_}
        return self._summary("cluster", range(self.n_clusters_), facts, [solutions])

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        return self._group_attributes(state) | {
            "n_clusters_": state["fit"].n_clusters,
            "labels_": state["labels"],
            "component_clusters_": state["fit"].grouping.groups,
            "solutions_": [
                {
                    "n_clusters": solution.n_clusters,
                    "component_clusters": solution.groups,
                    "separation": solution.separation,
                }
                for solution in state["fit"].solutions
            ],
        }

    def _check_state(self) -> None:
        self._check_groups(self.n_clusters_)
