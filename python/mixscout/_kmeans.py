"""k-means that learns its distance."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dtrtri
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from . import _core, _report
from ._arrays import Array
from ._control import Callback, warn_if_unfinished, watch
from ._estimator import Estimator, check_rows, reads_one_fit
from ._groups import Groups
from ._parameters import (
    RandomState,
    automatic,
    choice,
    flag,
    integer,
    numbers,
    optional,
    real,
    seed,
)
from ._read_only import read_only
from ._summary import Summary, summarise
from ._table import Table

if TYPE_CHECKING:
    from typing_extensions import Self

#: In deviations. Equal slices of a uniform cloud lie 3.5 apart.
_CLEAR_GAP = 4
_METRICS = ("mahalanobis", "weighted_euclidean", "weighted_cityblock")


class _Centres:
    """Centres and metrics, ready for rows here or on a Dask worker. Methods are `RowFunction`s."""

    def __init__(self, model: _core.KMeansModel) -> None:
        self._model = model
        self.n_groups = len(model.centres)
        self._predictor = _core.KMeansPredictor(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Centres, (self._model,)

    @cached_property
    def metrics(self) -> Array:
        """Built at the first use, since a matrix may be far larger than the model."""
        metrics = np.array(self._model.metrics())
        return read_only(metrics if self._model.metric == "mahalanobis" else metrics[..., 0])

    def predict(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._predictor.predict(rows, control)

    def assign(self, rows: _core.Samples, control: _core.Control) -> tuple[Array, Array]:
        return self._predictor.assign(rows, control)

    def transform(self, rows: _core.Samples, control: _core.Control) -> Array:
        return self._predictor.transform(rows, control)

    def inertia(self, rows: _core.Samples, control: _core.Control) -> float:
        return self._predictor.inertia(rows, control)


class AdaptiveKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means that learns its distance, so that the columns need no scaling.

    It alternates k-means with the choice of the metric of determinant 1 that minimises J, the sum
    of the rows' costs. Both lower J.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : {"mahalanobis", "weighted_euclidean", "weighted_cityblock"}, default="mahalanobis"
        The cost of row x in a cluster with centre m is ``(x - m) @ V @ (x - m)``,
        ``v @ (x - m) ** 2`` or ``v @ abs(x - m)``. City-block centres are medians. Only the
        first metric allows for correlated columns.
    per_cluster : bool, default=False
        Give each cluster its own metric.
    full_metric : bool, default=False
        Always learn the whole matrix V, as the book does. By default V is diagonal above 128
        columns, and where the search finds that the rows do not support more.
    init : "auto" or array-like of shape (n_clusters, n_features), default="auto"
        ``"auto"`` searches from a divisive start and k-means++ starts, on a sample of large data.
        Given centres are followed from the identity metric, with no other start, no polish and no
        row set aside.
    n_init : "auto" or int, default="auto"
        The number of k-means++ starts. ``"auto"`` is 20, or fewer if they agree or are costly.
    max_iter : int, default=300
        The most updates of the metric in one run.
    tol : float, default=1e-6
        Stop when J falls by less than this share. 0 runs until the labels, and with them the
        metric, stop changing.
    inner_iter : int or None, default=1
        The k-means steps for each update of the metric. None runs until no label changes.
    callback : callable, optional
        Gets a dict with ``stage``, ``iteration`` and ``inertia`` after each start and each
        iteration on the whole data. Return true to take the best clusters so far.
    max_time : float, optional
        Seconds after which the fit returns the best clusters so far, with a warning.
    random_state : int, RandomState or Generator, optional
    n_threads : int, optional
        By default all the cores that the process may use. It changes no result.
    verbose : bool or int, default=0
        Show a progress bar.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The largest cluster first, unless `init` fixed an order.
    metric_ : ndarray
        V, of shape (n_features, n_features), or v, of shape (n_features,); with `per_cluster`, one
        for each cluster. A constant column has weight 1 and is ignored. Copies of a column share
        its entry of v, and count once in the determinant. It is built when first read.
    labels_ : ndarray of shape (n_samples,)
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that were set aside, as they lie some 15 deviations outside every
        cluster. They still get their nearest cluster.
    inertia_ : float
        J. It includes the cost of the rounding errors in columns with tied values, and counts an
        outlier as if it lay at the limit.
    history_ : ndarray of shape (n_iter_,)
        J after each iteration of the final run.
    n_iter_ : int
    converged_ : bool
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after a fit to a data frame with named columns.

    Examples
    --------
    Two long, parallel groups, which plain k-means would cut across:

    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> along, across = rng.normal(0, 20, 200), rng.normal(np.repeat([0, 10], 100), 1)
    >>> X = np.column_stack([along + across, along - across])
    >>> labels = ms.AdaptiveKMeans(2, random_state=0).fit_predict(X)
    >>> len(set(labels[:100])), len(set(labels[100:])), len(set(labels))
    (1, 1, 2)
    """

    cluster_centers_: Array
    inertia_: float
    n_iter_: int
    _model: _Centres

    def __init__(
        self,
        n_clusters: int = 8,
        metric: str = "mahalanobis",
        per_cluster: bool = False,
        *,
        full_metric: bool = False,
        init: str | ArrayLike = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-6,
        inner_iter: int | None = 1,
        callback: Callback | None = None,
        max_time: float | None = None,
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.per_cluster = per_cluster
        self.full_metric = full_metric
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.inner_iter = inner_iter
        self.callback = callback
        self.max_time = max_time
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    @property
    @reads_one_fit
    def metric_(self) -> Array:
        """The learned metric, or one for each cluster."""
        metrics = self._model.metrics
        return metrics if self._state["per_cluster"] else read_only(metrics[0])

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters and their metric.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
            With no NaN. The city-block metric refuses a Dask array.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        self
        """
        table = self._read_training(X, sample_weight)
        options = self._options(table)
        run = table.fit_whole if options.metric == "weighted_cityblock" else table.fit
        with watch(self, "inertia", self.callback, self.max_time) as control:
            fit = run(_core.fit_kmeans, options, control)
        warn_if_unfinished(self, fit.termination)
        labels, outliers = self._per_row(_Centres(fit.model).assign, table)
        self._commit(
            table.columns,
            fit=fit,
            per_cluster=options.per_cluster,
            labels=labels,
            outliers=outliers,
        )
        return self

    def predict(self, X: ArrayLike) -> Any:
        """Return the cluster of least cost for each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            It is lazy if X is.
        """
        table = self._read(X)
        return self._per_row(self._model.predict, table)

    def transform(self, X: ArrayLike) -> Any:
        """Return the distance from each row to each centre, in the learned metric.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_clusters)
            The square root of the cost, or the city-block cost itself. It is lazy if X is.
        """
        table = self._read(X)
        return self._per_row(self._model.transform, table)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return minus J of these rows, with none set aside.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        float
        """
        table = self._read(X, sample_weight)
        return -sum(table.per_chunk(self._model.inertia, self._control()))

    @reads_one_fit
    def summary(self) -> Summary:
        """Describe the clusters, the metric and what was set aside.

        Returns
        -------
        str
            Notebooks show it as tables.
        """
        fit: _core.KMeansSummary = self._state["fit"]
        model, per_cluster, columns = fit.model, self._state["per_cluster"], self._columns
        names = range(len(self.cluster_centers_))
        sharing = "one per cluster" if per_cluster else "shared"
        is_cut = model.metric == "mahalanobis" and not learnt_correlations(model)
        facts = {
            "data": f"{fit.n_rows:.12g} rows x {columns.n_columns} columns",
            "clusters": len(names),
            "metric": f"{model.metric}, {sharing}{', diagonal only' if is_cut else ''}",
            "inertia (J)": self.inertia_,
            "fit": _report.describe_ending(fit.termination, self.n_iter_),
            "outliers": _report.describe_outliers(self._state["outliers"]),
            "constant or dependent columns": _report.describe_redundant(
                columns, model.informative_columns
            ),
        }
        centres, labels = self.cluster_centers_, self._state["labels"]
        spreads = np.broadcast_to(_spreads(model), centres.shape)
        groups = Groups("cluster", names, columns, labels, fit.shares, centres, spreads)
        sections = groups.sections()
        if len(sections) > 1:
            is_matrix = model.metric == "mahalanobis"
            weights = model.weights()
            title = "The diagonal of the metric" if is_matrix else "The weights of the metric"
            sections.append(groups.by_column(title, names if per_cluster else ["all"], weights))
        doubts = _report.fit_doubts(fit.termination, self._state["outliers"])
        doubts += self._doubts_of_closeness() + groups.doubts(fit.n_rows)
        return summarise(type(self).__name__, facts, sections, doubts)

    def _doubts_of_closeness(self) -> list[str]:
        model = self._state["fit"].model
        distances = self._model.transform(_core.Samples(self.cluster_centers_), self._control())
        np.fill_diagonal(distances, np.inf)
        a, b = np.unravel_index(distances.argmin(), distances.shape)
        if not distances[a, b] < _CLEAR_GAP * _deviation(model):
            return []
        gap = distances[a, b] / _deviation(model)
        return [
            f"Clusters {min(a, b)} and {max(a, b)} are only {gap:.1f} deviations apart, and may be "
            "parts of one group."
        ]

    def _options(self, table: Table) -> _core.KMeansOptions:
        n_clusters, n_columns = integer("n_clusters", self.n_clusters), table.columns.n_columns
        centres = automatic(
            lambda name, value: numbers(name, value, (n_clusters, n_columns)), "init", self.init
        )
        return _core.KMeansOptions(
            n_clusters=n_clusters,
            metric=choice("metric", self.metric, _METRICS),
            per_cluster=flag("per_cluster", self.per_cluster),
            full_metric=flag("full_metric", self.full_metric),
            init=np.empty((0, 0)) if centres is None else centres,
            n_init=automatic(integer, "n_init", self.n_init),
            max_iter=integer("max_iter", self.max_iter),
            tol=real("tol", self.tol),
            inner_iter=optional(integer, "inner_iter", self.inner_iter),
            seed=seed(self.random_state),
        )

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        fit: _core.KMeansSummary = state["fit"]
        model, history = fit.model, fit.history
        return {
            "_model": _Centres(model),
            "_n_features_out": len(model.centres),
            "cluster_centers_": read_only(model.centres),
            "labels_": state["labels"],
            "outliers_": state["outliers"],
            "inertia_": history[-1],
            "history_": np.array(history),
            "n_iter_": len(history),
            "converged_": fit.termination == "converged",
        }

    def _check_state(self) -> None:
        n_clusters = len(self.cluster_centers_)
        if len(self._state["fit"].model.factors) != (
            n_clusters if self._state["per_cluster"] else 1
        ):
            raise ValueError("the number of metrics does not fit per_cluster")
        check_rows(self._state["labels"], self._state["outliers"], n_clusters)


def learnt_correlations(model: _core.KMeansModel) -> bool:
    """Return whether the metric is a whole matrix."""
    return model.metric == "mahalanobis" and model.factors[0].shape[1] == len(
        model.informative_columns
    )


def _deviation(model: _core.KMeansModel) -> float:
    """Return the standard deviation of a cluster along one direction, in the learned metric."""
    cost = model.mean_cost / len(model.informative_columns)
    return cost * (np.pi / 2) ** 0.5 if model.metric == "weighted_cityblock" else float(cost**0.5)


def _spreads(model: _core.KMeansModel) -> Array:
    """Return each metric's standard deviations of the columns; NaN for a redundant one."""
    factors = model.factors
    spreads = np.full((len(factors), model.centres.shape[1]), np.nan)
    for own, factor in zip(spreads, factors, strict=True):
        inverse = 1 / factor if factor.shape[1] == 1 else dtrtri(factor, lower=True)[0]
        own[model.informative_columns] = _deviation(model) * np.hypot.reduce(inverse, axis=1)
    return spreads
