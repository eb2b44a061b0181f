"""Seeded synthetic data, for the benchmarks and the tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import UNLABELLED, Floats, Labels
from bench.oracles.model import Model, draw_rows

OVERLAPPING = 2.0
SEPARATED = 10.0
NON_NORMAL_SHAPES = ("skewed", "heavy-tailed", "curved", "flat")

# Changes to a table that must not change its partition.
COLUMN_CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "rescaled": lambda X: X * np.geomspace(1e-5, 3e6, X.shape[1]),
    "shifted": lambda X: X + 1000 * X.std(axis=0),
    "reordered": lambda X: X[:, ::-1],
    "constant column": lambda X: np.c_[np.full(len(X), 7.3), X],
    "duplicate column": lambda X: np.c_[X, X[:, 0]],
}


@dataclass(frozen=True)
class Data:
    """Rows, the component that each came from, and the model that drew them."""

    X: Floats
    y: Labels
    truth: Model

    @property
    def start(self) -> Model:
        """The truth, with each mean moved a quarter of the way to one of its rows."""
        rows = self.X[np.unique(self.y, return_index=True)[1]]
        return replace(self.truth, means=0.75 * self.truth.means + 0.25 * rows)


def packed_centres(k: int, d: int, separation: float, rng: np.random.Generator) -> Floats:
    """Centres that each lie exactly ``separation`` from their nearest neighbour."""
    centres = np.zeros((1, d))
    while len(centres) < k:
        direction = rng.standard_normal(d)
        candidate = rng.choice(centres) + separation * direction / np.linalg.norm(direction)
        if np.linalg.norm(centres - candidate, axis=1).min() >= separation * (1 - 1e-9):
            centres = np.vstack([centres, candidate])
    return centres


def rotation(d: int, rng: np.random.Generator) -> Floats:
    return np.linalg.qr(rng.standard_normal((d, d)))[0]


def _true_model(kind: str, weights: Floats, centres: Floats, rng: np.random.Generator) -> Model:
    """Around centres in units of the widest component's deviation."""
    k, d = centres.shape
    if kind == "poisson":  # Twice the root of a count has a deviation near 1.
        return Model(kind, weights, (1 + (centres - centres.min(axis=0)) / 2) ** 2)
    if kind == "exponential":  # The log of a waiting time has a deviation of 1.28.
        return Model(kind, weights, np.exp(np.clip(1.28 * centres, -40, 40)))
    shape = (k, 1, 1) if kind == "spherical" else (k, 1, d)
    factors = np.eye(d) * (np.ones(shape) if kind == "tied" else rng.uniform(0.6, 1, shape))
    units = np.eye(d) if kind == "spherical" else np.diag(rng.uniform(0.5, 2, d))
    if kind == "full":
        factors = factors @ np.stack([rotation(d, rng) for _ in range(k)])
    if kind in ("full", "tied"):
        units = units @ rotation(d, rng)
    factors = factors @ units
    return Model(kind, weights, centres @ units, factors.transpose(0, 2, 1) @ factors)


def mixture_data(
    n: int,
    d: int,
    k: int,
    separation: float = SEPARATED,
    kind: str = "full",
    seed: int = 0,
    shares: Sequence[float] | None = None,
) -> Data:
    """Shuffled rows of k classes whose nearest centres are ``separation`` deviations apart."""
    rng = np.random.default_rng(seed)
    weights = np.full(k, 1 / k) if shares is None else np.asarray(shares) / sum(shares)
    truth = _true_model(kind, weights, packed_centres(k, d, separation, rng), rng)
    y = rng.permutation(np.searchsorted(weights.cumsum(), (np.arange(n) + 0.5) / n))
    return Data(draw_rows(truth, y, rng), y, truth)


def example_6_7(seed: int) -> Data:
    """A stand-in for the book's lost example: n = 400, d = 5, k = 3, Bayes error near 4%."""
    rng = np.random.default_rng(seed)
    triangle = 4.0 * np.eye(3, 5) / np.sqrt(2)
    truth = _true_model("tied", np.full(3, 1 / 3), triangle, rng)
    y = rng.integers(0, 3, 400)
    return Data(draw_rows(truth, y, rng), y, truth)


def parallel_groups(size: int, d: int, k: int, seed: int = 0) -> tuple[Floats, Labels]:
    """Rotated groups of ``size`` rows, 8 deviations apart and 20 deviations long."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(k), size))
    X = rng.standard_normal((len(y), d))
    X[:, 0] *= 20
    X[:, 1] += 8 * y
    return X @ rotation(d, rng), y


def non_normal_groups(shape: str, size: int, k: int, seed: int = 0) -> tuple[Floats, Labels]:
    """Far-apart groups of ``size`` rows in three columns, each needing several Gaussians."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(k), size))
    z = rng.standard_normal((len(y), 3))
    rows = {
        "skewed": np.exp(0.6 * z),
        "heavy-tailed": z / np.sqrt(rng.chisquare(4, (len(y), 1)) / 4),
        "curved": z * [2, 0.5, 1] + z[:, :1] ** 2 * [0, 1, 0],
        "flat": rng.uniform(-3, 3, z.shape),
    }[shape]
    return rows + packed_centres(k, 3, 25, rng)[y], y


def heavy_tailed_data(
    size: int, d: int, df: Floats, separation: float = SEPARATED, seed: int = 0
) -> tuple[Floats, Labels]:
    """A Student t group of ``size`` rows for each entry of ``df``, ``separation`` scales apart."""
    data = mixture_data(size * len(df), d, len(df), separation, seed=seed)
    freedoms, centres = df[data.y, None], data.truth.means[data.y]
    stretches = np.sqrt(freedoms / np.random.default_rng([seed, 1]).chisquare(freedoms))
    return centres + stretches * (data.X - centres), data.y


def mixed_data(n: int, families: Sequence[str], k: int, seed: int = 0) -> tuple[Floats, Labels]:
    """Rows of k classes, with a column of each of the families. A categorical one has 2-6 codes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % k)

    def levels() -> Floats:
        shares = rng.dirichlet(np.full(rng.integers(2, 7), 0.5), k)
        return (rng.random((n, 1)) > shares.cumsum(axis=1)[y, :-1]).sum(axis=1).astype(float)

    def rates(spread: float) -> Floats:
        return np.exp(rng.normal(2, spread, k))[y]

    draw: dict[str, Callable[[], Floats]] = {
        "gaussian": lambda: rng.normal(rng.normal(0, 2, k)[y], rng.uniform(0.7, 1.3, k)[y]),
        "categorical": levels,
        "poisson": lambda: rng.poisson(rates(0.7)).astype(float),
        "negative_binomial": lambda: rng.poisson(rates(1.2) * rng.gamma(3, 1 / 3, n)).astype(float),
        "exponential": lambda: rng.exponential(rates(1.5)),
    }
    return np.column_stack([draw[family]() for family in families]), y


def hide_labels(y: Labels, n_known: int, per_class: int) -> Labels:
    """Keep the labels of the first ``per_class`` rows of each of the first ``n_known`` classes."""
    partial = np.full_like(y, UNLABELLED)
    for label in range(n_known):
        partial[np.flatnonzero(y == label)[:per_class]] = label
    return partial


def with_holes(X: Floats, share: float = 0.1, seed: int = 0) -> Floats:
    """A copy in which this share of the cells is missing at random."""
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)
