"""Which combinations are timed: a seeded selection that covers pairs of choices."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import combinations, product

from bench.oracles.kmeans import METRICS
from bench.oracles.model import GAUSSIAN_KINDS

# Odd on purpose: no kernel is tuned to them.
ROWS = (1, 307, 100_003, 10_000_019)
COLUMNS = (1, 3, 7, 13, 33, 101, 256)
COMPONENTS = (2, 5, 11, 37, 100)
DTYPES = ("float64", "float32")
LAYOUTS = ("C", "Fortran", "frame")
FITTING_CALLS = ("fit", "default_fit", "partial_fit")
FIT_STEPS = 3


@dataclass(frozen=True)
class Subject:
    """An estimator with its options, the kind of data that it is for, and its calls."""

    estimator: str
    kind: str
    calls: tuple[str, ...]
    variant: str = "em"  # The algorithm of a mixture, or the metric of k-means.
    per_cluster: bool = False

    @property
    def has_matrices(self) -> bool:
        return self.kind in ("full", "tied")


_MIXTURE_CALLS = ("fit", "partial_fit", "predict", "predict_proba", "score_samples", "sample")
_GROUP_CALLS = ("fit", "predict", "predict_proba")
SUBJECTS = {
    **{
        kind: Subject("mixture", kind, (*_MIXTURE_CALLS, "default_fit", "impute"))
        for kind in GAUSSIAN_KINDS
    },
    **{kind: Subject("mixture", kind, _MIXTURE_CALLS) for kind in ("poisson", "exponential")},
    **{name: Subject("mixture", "full", ("fit",), name) for name in ("sem", "cem")},
    "clustering": Subject("clustering", "full", _GROUP_CALLS),
    "classifier": Subject("classifier", "full", _GROUP_CALLS),
    "sequential": Subject("sequential", "tied", _GROUP_CALLS),
    **{
        metric + "/cluster" * per_cluster: Subject(
            "kmeans",
            "tied" if metric == "mahalanobis" else "diag",
            ("fit", "predict", "transform"),
            metric,
            per_cluster,
        )
        for metric, per_cluster in product(METRICS, (False, True))
    },
}


@dataclass(frozen=True)
class Cell:
    name: str
    call: str
    n: int
    d: int
    k: int
    dtype: str
    layout: str
    instruction_set: str

    @property
    def subject(self) -> Subject:
        return SUBJECTS[self.name]

    @property
    def least_rows(self) -> int:
        """Enough rows for every contender to fit this model."""
        return self.k * (2 * self.d + 10 if self.subject.has_matrices else 20)

    @property
    def training_rows(self) -> int:
        return self.n if self.call in FITTING_CALLS else self.least_rows

    def rival_seconds(self) -> float:
        """A rough guess at the slowest contender's time, which decides what is affordable."""
        width = 30 + 4 * self.d + (0.1 * self.d**2 if self.subject.has_matrices else 0)
        passes = 20 if self.call == "default_fit" else FIT_STEPS + 1
        seconds = 1e-9 * self.k * width * (self.n + passes * self.training_rows)
        if self.call == "impute":  # NumPy solves a system for each pattern of missing values.
            seconds += min(self.n, 2 ** min(self.d, 30)) * (1e-4 + 1e-7 * self.k * self.d**2)
        if self.subject.estimator == "sequential":  # NumPy visits one row at a time.
            seconds += 3e-5 * self.training_rows
        return seconds

    def __str__(self) -> str:
        shape = f"{self.n:,} x {self.d}, k={self.k}"
        return f"{shape}, {self.dtype}, {self.layout}, {self.instruction_set}"


def _pairs(cell: Cell) -> set[object]:
    return set(combinations(enumerate(astuple(cell)), 2))


def covering(per_call: int, max_seconds: float, instruction_sets: Sequence[str]) -> Iterator[Cell]:
    """For each call, the affordable cells that add the most pairs not yet seen."""
    rng, seen = random.Random(0), set[object]()
    choices = list(product(ROWS, COLUMNS, COMPONENTS, DTYPES, LAYOUTS, instruction_sets))
    for name, subject in SUBJECTS.items():
        for call in subject.calls:
            cells = (Cell(name, call, *choice) for choice in choices)
            feasible = [
                cell
                for cell in cells
                if cell.training_rows >= cell.least_rows and cell.rival_seconds() <= max_seconds
            ]
            for _ in range(per_call):
                best = max(
                    rng.sample(feasible, min(50, len(feasible))),
                    key=lambda cell: len(_pairs(cell) - seen),
                )
                feasible.remove(best)
                seen |= _pairs(best)
                yield best
