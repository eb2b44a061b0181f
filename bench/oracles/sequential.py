"""The book's sequential classifier: accept, found or defer, one row at a time."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bench.arrays import UNLABELLED, Floats, Labels


@dataclass
class Classes:
    """Normal classes with one covariance. ``inverse`` is that of the pooled scatter."""

    means: Floats
    sizes: Floats
    inverse: Floats
    dof: float

    @classmethod
    def of(cls, X: Floats, labels: Labels) -> "Classes":
        """Step 1, from labelled rows whose pooled scatter can be inverted."""
        sizes = np.bincount(labels).astype(np.float64)
        means = np.stack([X[labels == j].mean(axis=0) for j in range(len(sizes))])
        gaps = X - means[labels]
        return cls(means, sizes, np.linalg.inv(gaps.T @ gaps), len(X) - len(sizes))

    def distances(self, X: Floats) -> Floats:
        """q for one row (k) or for many (n x k)."""
        gaps = X[..., None, :] - self.means
        return self.sizes / (self.sizes + 1) * ((gaps @ self.inverse) * gaps).sum(axis=-1)

    def tail_probability(self, q: Floats, distribution: str) -> Floats:
        d = self.means.shape[1]
        if distribution == "chi2":
            return special.chdtrc(d, self.dof * q)
        return special.fdtrc(d, self.dof - d + 1, q * (self.dof - d + 1) / d)

    def accept(self, x: Floats, j: int) -> None:
        """Add a row to class j, updating the inverse by Bartlett's formula."""
        u = x - self.means[j]
        c = self.sizes[j] / (self.sizes[j] + 1)
        v = self.inverse @ u
        self.means[j] += u / (self.sizes[j] + 1)
        self.sizes[j] += 1
        self.dof += 1
        self.inverse -= c * np.outer(v, v) / (1 + c * u @ v)

    def found(self, x: Floats) -> None:
        self.means = np.vstack([self.means, x])
        self.sizes = np.append(self.sizes, 1.0)


@dataclass(frozen=True)
class Pass:
    upper: float
    lower: float
    accepted: int
    founded: int
    deferred: int


@dataclass(frozen=True)
class Run:
    """``decisions`` is each row's class before the final reclassification, or -1."""

    classes: Classes
    labels: Labels
    decisions: Labels
    history: list[Pass]


def predict(X: Floats, classes: Classes) -> Labels:
    """The class of least q, in blocks that keep the n x k x d gaps small."""
    blocks = np.array_split(X, len(X) // 4096 + 1)
    return np.concatenate([classes.distances(block).argmin(axis=1) for block in blocks])


def fit(
    X: Floats,
    y: Labels,
    distribution: str = "chi2",
    *,
    upper: float = 0.5,
    lower: float = 0.001,
    upper_step: float = 0.098,
    lower_step: float = 0.0018,
    max_new_classes: int = 20,
) -> Run:
    """The five steps. ``y`` holds the classes 0 to l - 1, and -1 for an unlabelled row."""
    known = y != UNLABELLED
    classes = Classes.of(X[known], y[known])
    most_classes = len(classes.sizes) + max_new_classes
    decisions, history = y.copy(), []
    waiting = np.flatnonzero(~known).tolist()
    while waiting:
        deferred, accepted, founded = [], 0, 0
        for row in waiting:
            q = classes.distances(X[row])
            nearest = int(q.argmin())
            p = classes.tail_probability(q[nearest], distribution)
            if p >= upper:
                classes.accept(X[row], nearest)
                decisions[row] = nearest
                accepted += 1
            elif p > lower:
                deferred.append(row)
            elif len(classes.sizes) < most_classes:
                decisions[row] = len(classes.sizes)
                classes.found(X[row])
                founded += 1
            # At the cap a would-be founder is left for the final reclassification.
        waiting = deferred
        history.append(Pass(upper, lower, accepted, founded, len(deferred)))
        if accepted + founded == 0:
            if upper <= lower:
                break
            upper, lower = upper - upper_step, lower + lower_step
            if upper <= lower:
                upper = lower = (upper + lower) / 2
    return Run(classes, np.where(known, y, predict(X, classes)), decisions, history)
