"""The benchmark's own machinery: verdicts, coverage, and a tiny run from command to chart."""

import json
import math
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import pytest

from bench.cross import cells
from bench.figures import Figure


def bench(*arguments):
    command = [sys.executable, "-m", "bench", *map(str, arguments)]
    return subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"value": 4, "at_least": 4}, ""),
        ({"value": 3.9, "at_least": 4}, "MISSED"),
        ({"value": 12, "at_most": 11}, "MISSED"),
        ({"value": math.nan, "at_most": 11}, "MISSED"),
        ({"value": 0.9, "against": "NumPy"}, "SLOWER"),
        ({"value": 99, "agrees": False}, "ANSWERS DIFFER"),
    ],
)
def test_every_kind_of_loss_is_named(fields, verdict):
    assert Figure("what", "case", **fields).verdict == verdict


def test_the_matrix_covers_every_call_and_every_choice():
    chosen = list(cells.covering(2, 6, ["avx512", "avx2"]))
    calls = {(name, call) for name, subject in cells.SUBJECTS.items() for call in subject.calls}
    assert {(cell.name, cell.call) for cell in chosen} == calls
    _, _, *used = map(set, zip(*map(astuple, chosen), strict=True))
    offered = (
        cells.ROWS,
        cells.COLUMNS,
        cells.COMPONENTS,
        cells.DTYPES,
        cells.LAYOUTS,
        ("avx512", "avx2"),
    )
    assert used == list(map(set, offered))


def test_a_run_writes_figures_that_can_be_drawn(tmp_path):
    results, picture = tmp_path / "results.json", tmp_path / "chart.png"
    run = bench("matrix", "--quick", "--no-cpp", "--match", r"^diag\.predict ", "--json", results)
    assert "== losses" in run.stdout, run.stderr
    figures = json.loads(results.read_text())["matrix calls"]["figures"]
    assert {figure["against"] for figure in figures} == {"NumPy", "scikit-learn"}
    assert all(figure["agrees"] for figure in figures)
    assert bench("chart", results, "--output", picture).returncode == 0
    assert picture.read_bytes().startswith(b"\x89PNG")
