"""Draw the speed-ups in JSON results as one chart."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

COLOURS = {"scikit-learn": "#0072b2", "oneDAL": "#d55e00", "NumPy": "#009e73", "mclust": "#cc79a7"}


def _speed_ups(results: list[Path]) -> dict[tuple[str, str], list[float]]:
    """The ratios of each job against each peer. The matrix's many calls make one job."""
    ratios = defaultdict(list)
    for path in results:
        for part, entry in json.loads(path.read_text()).items():
            for figure in entry["figures"]:
                if figure["against"] in COLOURS and "geometric mean" not in figure["what"]:
                    job = "Every call and shape" if part.startswith("matrix") else figure["what"]
                    ratios[job, figure["against"]].append(figure["value"])
    return ratios


def draw(results: list[Path], output: Path) -> None:
    """A dot for each measured case, and a bar at their geometric mean."""
    ratios = _speed_ups(results)
    chart = Figure(figsize=(8.5, 1.2 + 0.27 * len(ratios)), layout="constrained")
    ax = chart.subplots()
    for row, ((_, peer), values) in enumerate(ratios.items()):
        mean = geometric_mean(values)
        ax.plot(values, [row] * len(values), "o", color=COLOURS[peer], alpha=0.4, mew=0, ms=6)
        ax.plot(mean, row, "|", color="black", ms=12, mew=1.5)
        label = f"{mean:,.{1 if mean < 10 else 0}f}x"
        ax.text(1.01, row, label, va="center", transform=ax.get_yaxis_transform())
    ax.axvline(1, color="grey", lw=1)
    ax.set_yticks(range(len(ratios)), [f"{job}, against {peer}" for job, peer in ratios])
    ax.set(xscale="log", ylim=(len(ratios) - 0.4, -0.6))
    ax.set_xlabel("Times faster (dot: one case; bar: geometric mean)")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}x"))
    ax.grid(axis="x", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    chart.savefig(output, dpi=130)
