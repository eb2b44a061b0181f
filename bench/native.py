"""Build and run the programs in ``bench/cpp``."""

import subprocess
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import mixscout as ms
from bench.arrays import UNLABELLED, Floats, Labels
from bench.cross.cells import FIT_STEPS, Cell
from bench.measure import Timing
from bench.oracles.model import Model

ANSWER_ROWS = 2000
SOURCE = Path(__file__).parent / "cpp"
BUILD = Path(__file__).parents[1] / "build" / "bench"


@cache
def _program(name: str) -> Path:
    """Built against the installed package, or the one that CMAKE_PREFIX_PATH names."""
    prefixes = f"{ms.cmake_prefix()};{sysconfig.get_path('purelib')}"  # The latter has Eigen.
    configure = ["-S", str(SOURCE), "-B", str(BUILD), f"-DCMAKE_PREFIX_PATH={prefixes}"]
    for arguments in (configure, ["--build", str(BUILD), "--target", name]):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return BUILD / name


@cache
def peak_flops(threads: int) -> float:
    return float(subprocess.check_output([_program("peak"), str(threads)]))


def time_call(
    cell: Cell, threads: int, training: Floats, y: Labels | None, rows: Floats, start: Model
) -> Timing:
    """The cell's call through the public C++ headers, with the first rows of its answer."""
    subject = cell.subject
    matrices = {
        "training": training,
        "labels": np.full(0, UNLABELLED) if y is None else y,
        "rows": rows,
        "weights": start.weights,
        "means": start.means,
        "precisions": np.empty(0)
        if start.covariances is None
        else np.linalg.inv(start.covariances),
    }
    options = {
        "estimator": subject.estimator,
        "kind": subject.kind,
        "variant": subject.variant,
        "per_cluster": int(subject.per_cluster),
        "call": cell.call,
        "columns": cell.d,
        "dtype": cell.dtype,
        "layout": cell.layout,
        "steps": FIT_STEPS,
        "threads": threads,
        "answer_rows": ANSWER_ROWS,
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, values in matrices.items():
            np.asarray(values, np.float64).tofile(Path(folder, name))
        arguments = [f"{name}={value}" for name, value in options.items()]
        seconds, *answer = subprocess.check_output(
            [_program("calls"), *arguments], cwd=folder, text=True
        ).splitlines()
    return Timing(float(seconds), np.loadtxt(answer, ndmin=2))
