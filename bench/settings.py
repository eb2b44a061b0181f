"""What the command line tells every part of a suite."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.figures import Figure


@dataclass(frozen=True)
class Settings:
    scale: float
    threads: Sequence[int]
    match: str
    quick: bool
    cpp: bool
    data: Path
    reference: Path

    def scaled(self, count: int) -> int:
        """A number of rows or of runs, after ``--scale``."""
        return max(1, round(count * self.scale))

    def wants(self, case: str) -> bool:
        return re.search(self.match, case) is not None


Part = Callable[[Settings], Iterator[Figure]]
