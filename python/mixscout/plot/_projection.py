"""The two coordinates in which rows and components are drawn."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import randomized_svd

from .. import _core
from .._arrays import Array
from ._scene import Scene, jitter
from ._subjects import HALF_APART, apartness, is_kmeans

_MOST_INDICATORS = 20
#: Rows with more columns are first reduced to fewer principal components.
_MOST_COLUMNS, _MOST_PRINCIPAL = 128, 50
#: A discriminant counts if it has this share of its variance between the components.
_LEAST_SHARE, _MOST_DISCRIMINANTS = 0.01, 30
_N_TURNS = 100


class Components(NamedTuple):
    weights: Array
    means: Array
    covariances: Array
    groups: Array


def on_columns(model: Any, scene: Scene, columns: list[int]) -> tuple[Array, Components]:
    points = scene.rows[:, columns]
    if is_kmeans(model):
        return points, _of_groups(scene, points)
    return points, _of_mixture(_core.marginal(model._model.mixture, columns), model)


def on_best_plane(model: Any, scene: Scene) -> tuple[Array, Components]:
    rows, levels = scene.rows, model._columns.levels()
    if any(levels):
        rows = _with_indicators(rows, levels)
    if rows.shape[1] > _MOST_COLUMNS:
        rows = _principal_components(rows)
    is_described = rows is scene.rows and not is_kmeans(model)
    parts = _of_mixture(model._model.mixture, model) if is_described else _of_groups(scene, rows)
    centre, plane = _separating_plane(parts, rows)
    means, covariances = (parts.means - centre) @ plane, plane.T @ parts.covariances @ plane
    return (rows - centre) @ plane, parts._replace(means=means, covariances=covariances)


def _of_mixture(mixture: _core.Mixture, model: Any) -> Components:
    each, groups = np.arange(mixture.n_components), model._model.grouping.groups
    covariances = np.array([mixture.covariance(j) for j in each])
    return Components(mixture.weights, mixture.means, covariances, groups if len(groups) else each)


def _principal_components(rows: Array) -> Array:
    """Few enough that the discriminants cannot part the groups by fitting noise."""
    centred = rows - rows.mean(axis=0)
    count = max(2, min(_MOST_PRINCIPAL, len(rows) // 10))
    scaled = centred / np.where(np.ptp(rows, axis=0) > 0, centred.std(axis=0), np.inf)
    scores, lengths, _ = randomized_svd(scaled, count, random_state=0)
    return np.pad(scores * lengths, [(0, 0), (0, count - len(lengths))])


def _of_groups(scene: Scene, rows: Array) -> Components:
    """Return the moments of each group's rows."""
    members = [rows[scene.members(group)] for group in range(len(scene.names))]
    sizes = np.array([len(own) for own in members])
    means = np.array([own.mean(axis=0) if len(own) else rows[0] for own in members])
    offsets = [own - mean for own, mean in zip(members, means, strict=True)]
    covariances = np.array([own.T @ own / max(len(own), 1) for own in offsets])
    return Components(sizes, means, covariances, np.arange(len(members)))


def _with_indicators(rows: Array, levels: list[tuple[Any, ...]]) -> Array:
    """Give each common level of a categorical column its own column: codes have no order."""
    parts: list[Array] = []
    for column, names in zip(rows.T, levels, strict=True):
        if names:
            codes = np.rint(column).astype(int)
            common = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_INDICATORS]
            # Without jitter, a column that is constant in each group would shrink them to points.
            parts.append((codes[:, None] == common) + jitter((len(rows), len(common)), len(parts)))
        else:
            parts.append(column[:, None])
    return np.hstack(parts)


def _separating_plane(components: Components, rows: Array) -> tuple[Array, Array]:
    """Return the mean, and two directions. They start as Fisher's discriminants."""
    sizes = components.weights if components.weights.any() else np.ones(len(components.weights))
    weights = sizes / sizes.sum()
    centre = weights @ components.means
    offsets = components.means - centre
    between = offsets.T * weights @ offsets
    total = between + np.tensordot(weights, components.covariances, 1)
    # A constant column has a floor for its variance, which must not count as spread.
    varies = np.ptp(np.vstack([rows, components.means]), axis=0) > 1e-13 * np.abs(centre)
    deviations = np.sqrt(total.diagonal())
    scales = np.divide(1, deviations, np.zeros(len(centre)), where=varies & (deviations > 0))
    variances, directions = np.linalg.eigh(total * scales * scales[:, None])
    whitening = directions * scales[:, None] / np.sqrt(variances.clip(0) + 1e-6)
    # Where the means leave a choice, as two of them do, take the direction of most variance.
    merit = whitening.T @ between @ whitening + 1e-6 * np.diag(variances)
    shares, axes = np.linalg.eigh(merit)
    shares, axes = shares[::-1], whitening @ axes[:, ::-1]
    rank = min(int(np.sum(shares > _LEAST_SHARE)), _MOST_DISCRIMINANTS)
    plane = axes[:, :2]
    if rank > 2:
        # In these units a component has a deviation of 1.
        axes = axes[:, :rank] / np.sqrt((1 - shares[:rank]).clip(1e-6))
        plane = axes @ _turned(offsets @ axes, weights, components.groups)
    standardised = plane * deviations[:, None]
    return centre, plane * np.sign(standardised[np.abs(standardised).argmax(axis=0), [0, 1]])


def _turned(means: Array, weights: Array, groups: Array) -> Array:
    """Return the plane in which the most pairs of groups are apart, by gradient ascent.

    Fisher's plane spends both axes on the farthest groups, and piles up the others.
    """
    pairs = np.sqrt(np.outer(weights, weights)) * (groups != groups[:, None])
    plane = best = np.eye(means.shape[1], 2)
    most = 0.0
    for step in np.geomspace(0.5, 0.02, _N_TURNS):
        points = means @ plane
        squares = cdist(points, points, "sqeuclidean")
        if (value := np.sum(pairs * apartness(squares))) > most:
            most, best = value, plane
        slopes = pairs / (squares + HALF_APART**2) ** 2
        ascent = means.T @ (slopes.sum(axis=1)[:, None] * points - slopes @ points)
        ascent -= plane @ (plane.T @ ascent)
        plane = np.linalg.qr(plane + step * ascent / (np.linalg.norm(ascent) or 1))[0]
    # The axis of most spread goes across.
    upright: Array = best @ np.linalg.svd(np.sqrt(weights)[:, None] * (means @ best))[2].T
    return upright
