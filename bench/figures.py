"""A measured figure, its target, and how it is printed."""

from dataclasses import dataclass
from statistics import geometric_mean

from bench.measure import Timing


@dataclass(frozen=True)
class Figure:
    what: str
    case: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    against: str = ""  # Set on a speed-up: whose time was divided by ours.
    agrees: bool = True
    note: str = ""

    @property
    def margin(self) -> float:
        """A speed-up as a share of its target; one with no target has to reach parity."""
        return self.value / (self.at_least or 1)

    @property
    def verdict(self) -> str:
        """Empty unless the figure is a loss. NaN meets no target."""
        if not self.agrees:
            return "ANSWERS DIFFER"
        if self.at_least is not None and not self.value >= self.at_least:
            return "MISSED"
        if self.at_most is not None and not self.value <= self.at_most:
            return "MISSED"
        return "SLOWER" if self.against and self.value < 1 else ""

    def __str__(self) -> str:
        bounds = ((">=", self.at_least), ("<=", self.at_most))
        target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        what = f"{self.what} / {self.against}" if self.against else self.what
        value = f"{self.value:.4g}{self.unit}"
        remarks = "  ".join(filter(None, (self.verdict, self.note)))
        return f"{what:<44} {self.case:<44} {value:>9} {target:<8} {remarks}".rstrip()


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.3g} {unit}"


def speed_up(
    what: str,
    case: str,
    ours: Timing,
    against: str,
    theirs: Timing,
    at_least: float | None = None,
    agrees: bool = True,
) -> Figure:
    note = f"{duration(ours.seconds)} against {duration(theirs.seconds)}"
    ratio = theirs.seconds / ours.seconds
    return Figure(what, case, ratio, "x", at_least, against=against, agrees=agrees, note=note)


def slow_down(what: str, case: str, ours: Timing, base: Timing, at_most: float) -> Figure:
    note = f"{duration(ours.seconds)} against {duration(base.seconds)}"
    return Figure(what, case, ours.seconds / base.seconds, "x", at_most=at_most, note=note)


def mean_speed_up(figures: list[Figure], case: str, at_least: float | None) -> Figure:
    """The geometric mean of speed-ups of one kind."""
    mean = geometric_mean(figure.value for figure in figures)
    what, against = f"{figures[0].what}, geometric mean", figures[0].against
    return Figure(what, case, mean, "x", at_least, against=against)


def success_rate(what: str, case: str, failures: list[str], runs: int, at_least: float) -> Figure:
    """The percentage of runs that succeeded, with the first few that did not."""
    note = f"{runs - len(failures)} of {runs}" + "".join(f"; {text}" for text in failures[:8])
    return Figure(what, case, 100 * (runs - len(failures)) / runs, "%", at_least, note=note)
