"""How well a partition or an answer matches another."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from bench.arrays import UNLABELLED, Labels


def ari(truth: Labels, labels: Labels) -> float:
    """The adjusted Rand index on the rows that have a true class."""
    scored = truth != UNLABELLED
    return float(adjusted_rand_score(truth[scored], labels[scored]))


def mean_f1(truth: Labels, labels: Labels) -> float:
    """The classes' mean F1, with each matched to a group of its own, so that rare ones count."""
    counts = contingency_matrix(truth[truth != UNLABELLED], labels[truth != UNLABELLED])
    f1 = 2 * counts / (counts.sum(axis=1, keepdims=True) + counts.sum(axis=0))
    return float(f1[linear_sum_assignment(-f1)].sum() / len(f1))


def error_rate(truth: Labels, labels: Labels) -> float:
    """The share of misplaced rows, under the best matching of groups to classes."""
    counts = contingency_matrix(truth, labels)
    return float(1 - counts[linear_sum_assignment(-counts)].sum() / len(truth))


def same_partition(first: Labels, second: Labels) -> bool:
    return error_rate(first, second) == 0


def agree(first: Any, second: Any, tolerance: float = 1e-6) -> bool:
    """Whether numbers match to a share of the largest, or labels on all but that share of rows."""
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape:
        return False
    if first.dtype.kind == "i":
        return bool(np.mean(first != second) <= tolerance)
    return bool(np.abs(first - second).max() <= tolerance * np.abs(second).max())
