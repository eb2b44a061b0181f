"""Clusters that may span several components of a mixture."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from . import _core
from ._arrays import Array
from ._estimator import reads_one_fit
from ._grouped import GroupedMixture
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, integer, real
from ._report import N_RUNNERS_UP
from ._summary import Section, Summary
from ._table import Table, map_entries

if TYPE_CHECKING:
    from typing_extensions import Self

#: The density between two clusters falls to half of the lower peak.
_CLEAR_SEPARATION = 0.5


class MixtureClustering(ClusterMixin, GroupedMixture):
    """Clustering that finds the number of groups, whatever their shape.

    It covers the rows with the components of a mixture, and joins those that have no valley between
    them. So a skewed, curved or heavy-tailed group, which takes several components, is one cluster.

    Parameters
    ----------
    mixture : mixture of mixscout, optional
        It sets the family and the parameters of the fit, and is left as it is. By default
        ``GaussianMixture()``. The components are made for joining, from a sample of the rows,
        unless it names their number, a start, a covariance model, `reg_covar`, `noise`,
        `equal_weights` or a criterion. Then it is fitted as it would be alone.
    n_clusters : "auto" or int, default="auto"
        The number of clusters. A number gives that many, and the most substantial ones.
    min_cluster_size : "auto" or float, default="auto"
        In rows. A smaller group joins its nearest neighbour, and if a clear gap lies between them,
        its rows are marked in `outliers_`. ``"auto"`` is 5 rows of the sample.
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
        The cluster of each training row. The largest is 0.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that were set aside. They still get their nearest cluster.
    mixture_ : mixture of mixscout
        The components.
    component_clusters_ : ndarray of shape (mixture_.n_components_,)
        The cluster of each component.
    linkage_ : ndarray of shape (mixture_.n_components_ - 1, 4)
        The joins of the components, as SciPy's linkage matrix. `cut` gives any of its levels.
    solutions_ : list of dict
        The chosen level of that tree, then the others that stand out: ``n_clusters``,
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
        min_cluster_size: float | str = "auto",
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.mixture = mixture
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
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
        table = self._read_training(X, sample_weight)
        self._commit(table.columns, **self._fit_groups(table, _core.fit_clustering))
        return self

    def _options(self, table: Table) -> _core.ClusteringOptions:
        return _core.ClusteringOptions(
            mixture=self._mixture_options(table),
            n_clusters=automatic(integer, "n_clusters", self.n_clusters),
            min_cluster_size=automatic(real, "min_cluster_size", self.min_cluster_size),
        )

    @reads_one_fit
    def cut(self, n_clusters: int) -> Self:
        """Return a fitted copy at another level of `linkage_`, with no pass over the rows.

        Its `labels_` come from those of this fit. So a row at a boundary, which several components
        share, may be labelled otherwise by the copy's `predict`.

        Parameters
        ----------
        n_clusters : int
            From 1 to ``mixture_.n_components_``.

        Returns
        -------
        MixtureClustering
        """
        fit = _core.cut(self._state["fit"], integer("n_clusters", n_clusters))
        state = self._state | {"fit": fit, "mixture": copy.copy(self.mixture_)}
        if state["labels"] is not None:
            state |= self._rows_under(fit)
        other: Self = copy.copy(self).set_params(n_clusters=n_clusters)
        other._commit(self._columns, **state)
        return other

    def _rows_under(self, fit: _core.ClusteringSummary) -> dict[str, Any]:
        """Return the training rows' labels and outliers at another level of the tree."""
        # The last entry of each lookup is for the noise, whose label is -1.
        groups, strays = np.append(fit.grouping.groups, -1), np.append(fit.grouping.strays, False)
        components, set_aside = (self.mixture_._state[name] for name in ("labels", "outliers"))
        if fit.n_clusters <= self.n_clusters_:
            parents = np.full(self.n_clusters_ + 1, -1)
            parents[self.component_clusters_] = groups[:-1]
            labels = map_entries(parents.take, self._state["labels"])
        else:
            labels = map_entries(groups.take, components)
        return {"labels": labels, "outliers": set_aside | map_entries(strays.take, components)}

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
        table = self._read(X, sample_weight)
        log_likelihood, _, weight = self.mixture_._totals(table)
        return log_likelihood / weight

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
        separation = self._state["fit"].solutions[0].separation
        doubt = f"Two clusters are hardly apart (separation {separation:.2f}), and may be one."
        doubts = [doubt] * (self.n_clusters_ > 1 and separation < _CLEAR_SEPARATION)
        return self._summary("cluster", {"clusters": self.n_clusters_}, [solutions], doubts)

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        return self._group_attributes(state) | {
            "n_clusters_": state["fit"].n_clusters,
            "labels_": state["labels"],
            "component_clusters_": state["fit"].grouping.groups,
            "linkage_": _linkage(state["fit"]),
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


def _linkage(fit: _core.ClusteringSummary) -> Array | None:
    """Return the tree as SciPy's linkage matrix, or None if the model was saved without one."""
    counts = [1] * fit.mixture.mixture.n_components
    joins = fit.tree
    if len(joins) < len(counts) - 1:
        return None
    rows = []
    for join in joins:
        counts.append(counts[join.left] + counts[join.right])
        rows.append([*sorted([join.left, join.right]), join.height, counts[-1]])
    return np.array(rows, float).reshape(-1, 4)
