"""Every estimator and call over shapes, dtypes, layouts and instruction sets, worst first."""

import sys
import warnings
from collections.abc import Iterator

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bench.cross.cells import Cell, covering
from bench.cross.contest import contest
from bench.figures import Figure
from bench.measure import in_new_process
from bench.settings import Settings
from mixscout import _core


def _run_cells(cells: list[Cell], threads: int, through_cpp: bool) -> list[Figure]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    figures: list[Figure] = []
    with threadpool_limits(threads):
        for done, cell in enumerate(cells):
            if sys.stderr.isatty():
                print(f"{cell.instruction_set}: {done}/{len(cells)}", end="\r", file=sys.stderr)
            try:
                figures += contest(cell, threads, through_cpp)
            except Exception as error:  # One broken cell is a loss, and must not hide the others.
                figures.append(
                    Figure(f"{cell.name}.{cell.call}", str(cell), 0, at_least=1, note=repr(error))
                )
    return figures


def calls(settings: Settings) -> Iterator[Figure]:
    """--match sees lines like "diag.predict 307 x 13, k=5, float32, Fortran, avx2"."""
    supported = _core.supported_instruction_sets()
    instruction_sets = [name for name in supported if name in (supported[0], "avx2")]
    per_call, max_seconds = (3, 0.5) if settings.quick else (8, 6.0)
    cells = [
        cell
        for cell in covering(per_call, max_seconds * settings.scale, instruction_sets)
        if settings.wants(f"{cell.name}.{cell.call} {cell}")
    ]
    figures = []
    for name in instruction_sets:  # Only our kernels are held to it: the rivals use their best.
        share = [cell for cell in cells if cell.instruction_set == name]
        figures += in_new_process(
            _run_cells, share, settings.threads[0], settings.cpp, MIXSCOUT_ISA=name
        )
    yield from sorted(figures, key=lambda figure: (figure.agrees, figure.margin))


PARTS = {"calls": calls}
