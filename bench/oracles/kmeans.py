"""k-means with an adaptive metric of determinant 1, shared or per cluster."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Floats, Labels

METRICS = ("mahalanobis", "weighted_euclidean", "weighted_cityblock")


@dataclass(frozen=True)
class Clusters:
    """``metrics`` has one matrix or weight vector per cluster, or a single shared one."""

    metric: str
    centres: Floats
    metrics: Floats


@dataclass(frozen=True)
class Run:
    """``labels`` is the last assignment, and ``history`` is J after each metric update."""

    clusters: Clusters
    labels: Labels
    history: list[float]


def _squared_distances(X: Floats, centres: Floats) -> Floats:
    return np.einsum("ij,ij->i", X, X)[:, None] - 2 * X @ centres.T + (centres**2).sum(axis=1)


def costs(X: Floats, clusters: Clusters) -> Floats:
    """The n x k cost of each row in each cluster: a squared distance, except for city-block."""
    centres, metrics = clusters.centres, clusters.metrics
    if clusters.metric == "weighted_cityblock":
        pairs = zip(centres, np.broadcast_to(metrics, centres.shape), strict=True)
        return np.column_stack([np.abs(X - centre) @ v for centre, v in pairs])
    if clusters.metric == "weighted_euclidean":
        return X**2 @ metrics.T - 2 * X @ (centres * metrics).T + (centres**2 * metrics).sum(axis=1)
    factors = np.linalg.cholesky(metrics)
    if len(factors) == 1:
        return _squared_distances(X @ factors[0], centres @ factors[0])
    whitened = ((X - centre) @ factor for centre, factor in zip(centres, factors, strict=True))
    return np.column_stack([np.einsum("ij,ij->i", z, z) for z in whitened])


def predict(X: Floats, clusters: Clusters) -> Labels:
    return costs(X, clusters).argmin(axis=1)


def transform(X: Floats, clusters: Clusters) -> Floats:
    """The distances to the centres."""
    cost = costs(X, clusters)
    return cost if clusters.metric == "weighted_cityblock" else np.sqrt(np.maximum(cost, 0))


def _median(X: Floats, weights: Floats | None) -> Floats:
    """Column medians; for whole weights, those of the repeated rows."""
    if weights is None:
        return np.median(X, axis=0)
    order = X.argsort(axis=0)
    ranked, below = np.take_along_axis(X, order, axis=0), weights[order].cumsum(axis=0)
    half, columns = below[-1] / 2, np.arange(X.shape[1])
    low, high = (below >= half).argmax(axis=0), (below > half).argmax(axis=0)
    return (ranked[low, columns] + ranked[high, columns]) / 2


def _centre_and_spread(X: Floats, weights: Floats | None, metric: str) -> tuple[Floats, Floats]:
    w = np.ones(len(X)) if weights is None else weights
    if metric == "weighted_cityblock":
        centre = _median(X, weights)
        return centre, w @ np.abs(X - centre)
    centre = w @ X / w.sum()
    gaps = X - centre
    return centre, (gaps.T * w) @ gaps if metric == "mahalanobis" else w @ gaps**2


def _best_metrics(spreads: Floats) -> tuple[Floats, float]:
    """The metrics of determinant 1 that minimise J, and that J."""
    d = spreads.shape[1]
    if spreads.ndim == 3:
        volumes = np.exp(np.linalg.slogdet(spreads)[1] / d)
        return volumes[:, None, None] * np.linalg.inv(spreads), float(d * volumes.sum())
    volumes = np.exp(np.log(spreads).mean(axis=1))
    return volumes[:, None] / spreads, float(d * volumes.sum())


def fit(
    X: Floats,
    centres: Floats,
    n_steps: int,
    metric: str = "mahalanobis",
    per_cluster: bool = False,
    *,
    sample_weight: Floats | None = None,
    start_metric: Floats | None = None,
) -> Run:
    """Reassign, then update centres and metric, until no label changes or for ``n_steps``.

    The first assignment uses ``start_metric``, by default the identity. No cluster may empty.
    """
    if start_metric is None:
        start_metric = np.eye(X.shape[1]) if metric == "mahalanobis" else np.ones(X.shape[1])
    clusters = Clusters(metric, centres, start_metric[None])
    labels: Labels = np.full(len(X), -1)
    history = []
    for _ in range(n_steps):
        previous, labels = labels, predict(X, clusters)
        if np.array_equal(previous, labels):
            break
        members = (np.flatnonzero(labels == j) for j in range(len(centres)))
        parts = [
            _centre_and_spread(
                X[rows], None if sample_weight is None else sample_weight[rows], metric
            )
            for rows in members
        ]
        centres, spreads = map(np.stack, zip(*parts, strict=True))
        metrics, inertia = _best_metrics(spreads if per_cluster else spreads.sum(0, keepdims=True))
        clusters = Clusters(metric, centres, metrics)
        history.append(inertia)
    return Run(clusters, labels, history)
