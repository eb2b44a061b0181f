"""The axes, colours and legends that all pictures share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend

#: Keeps users' names from being read as formulas.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.6"
#: A longer legend would hide the picture.
MOST_LEGEND_ENTRIES = 20


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def colour(index: int) -> Any:
    """Return one of 18 colours, the strong ones first. Grey is kept for noise."""
    hues = (0, 2, 4, 6, 8, 10, 12, 16, 18)
    shade, hue = divmod(index, len(hues))
    return mpl.colormaps["tab20"](hues[hue] + shade % 2)


def darker(index: int) -> Any:
    """Return a shade that shows against dense points of `colour(index)`."""
    return [0.65 * channel for channel in colour(index)[:3]]


def legend(ax: Axes, handles: Sequence[Artist]) -> Legend:
    """Show the artists under their labels, exactly as those are written."""
    # Matplotlib would drop a label that starts with an underscore.
    box = ax.legend(handles, ["?"] * len(handles), fontsize="small", ncols=1 + len(handles) // 11)
    for text, handle in zip(box.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **PLAIN)
    return box
