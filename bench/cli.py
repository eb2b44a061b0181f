"""Run parts of a suite, print each figure and then the losses, and write them as JSON."""

import argparse
import json
import os
import platform
import sys
import traceback
import warnings
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sklearn.exceptions import ConvergenceWarning

import mixscout as ms
from bench import chart
from bench.figures import Figure
from bench.settings import Part, Settings
from bench.suites import errors, jobs, matrix, quality, recovery, steps, wide

SUITES = {
    suite.__name__.rpartition(".")[2]: suite
    for suite in (steps, jobs, matrix, quality, recovery, errors, wide)
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, suite in SUITES.items():
        listing = "".join(f"\n  {part:<14}{run.__doc__}" for part, run in suite.PARTS.items())
        command = commands.add_parser(
            name,
            help=suite.__doc__,
            description=f"{suite.__doc__}\n\nparts:{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        add = command.add_argument
        add("parts", nargs="*", help="the parts to run (default: all)")
        add("--match", default="", help="run only the cases that this regular expression finds")
        add("--scale", type=float, default=1.0, help="multiplies the numbers of rows or of runs")
        add(
            "--threads",
            type=int,
            nargs="+",
            default=[1, 2],
            help="steps tries each count; the other timings use the first (default: 1 2)",
        )
        add("--json", type=Path, help="write the figures here; other parts in the file are kept")
        command.set_defaults(quick=False, cpp=True, data=Path(), reference=None)
        if suite is matrix:
            add("--quick", action="store_true", help="fewer and smaller cases: a few minutes")
            add("--no-cpp", dest="cpp", action="store_false", help="time the Python calls only")
        if suite in (quality, errors):
            add(
                "--data",
                type=Path,
                default=Path(),
                required=suite is quality,
                help="CSV files; the corpus is DATA/../corpus",
            )
            add("--reference", type=Path, help="the peers' results (default: DATA/../reference)")
    draw = commands.add_parser("chart", help=chart.__doc__)
    draw.add_argument("results", type=Path, nargs="+", help="files written by --json")
    draw.add_argument("--output", type=Path, required=True, help="an image file")
    return parser


def _machine() -> dict[str, Any]:
    return {
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "instruction_set": ms._core.instruction_set(),
        "python": platform.python_version(),
        "mixscout": ms.__version__,
    } | {package: version(package) for package in ("numpy", "scikit-learn")}


def _run(name: str, part: Part, settings: Settings) -> list[Figure]:
    """A part that raises is a loss, and the parts after it still run."""
    print(f"\n== {name}: {part.__doc__}", flush=True)
    figures = []
    try:
        for figure in part(settings):
            print(figure, flush=True)
            figures.append(figure)
    except Exception as error:
        traceback.print_exc()
        figures.append(Figure(name, "ran to its end", 0, at_least=1, note=repr(error)))
    return figures


def _save(path: Path, part: str, figures: list[Figure]) -> None:
    parts = json.loads(path.read_text()) if path.exists() else {}
    parts[part] = {
        "command": " ".join(["python -m bench", *sys.argv[1:]]),
        "machine": _machine(),
        "figures": [asdict(figure) for figure in figures],
    }
    path.write_text(json.dumps(parts, indent=1) + "\n")


def main() -> int:
    """The exit status is 1 if there is any loss."""
    parser = _parser()
    options = parser.parse_args()
    if options.command == "chart":
        chart.draw(options.results, options.output)
        return 0
    parts = SUITES[options.command].PARTS
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(unknown)}; choose from {', '.join(parts)}")
    reference = options.reference or options.data.resolve().parent / "reference"
    settings = Settings(
        options.scale,
        options.threads,
        options.match,
        options.quick,
        options.cpp,
        options.data,
        reference,
    )
    warnings.simplefilter("ignore", ConvergenceWarning)  # Runs of a few steps never converge.
    print(", ".join(f"{key} {value}" for key, value in _machine().items()))
    losses = []
    for name in options.parts or parts:
        figures = _run(name, parts[name], settings)
        losses += [figure for figure in figures if figure.verdict]
        if options.json:
            _save(options.json, f"{options.command} {name}", figures)
    print(f"\n== losses: {len(losses)}", *losses, sep="\n")
    return 1 if losses else 0
