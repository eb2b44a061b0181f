"""The axes, colours and legends that all pictures share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.collections import PathCollection
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from .._summary import shortened

#: Keeps users' names from being read as formulas.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.6"
#: A longer legend would hide the picture.
MOST_LEGEND_ENTRIES = 20
_GOLDEN_TURN = (3 - math.sqrt(5)) / 2


def axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def colour(index: int) -> Any:
    """Return another colour for each index, the strong ones first. Grey is kept for noise."""
    hues = (0, 2, 4, 6, 8, 10, 12, 16, 18)
    shade, hue = divmod(index, len(hues))
    if shade < 2:
        return mpl.colormaps["tab20"](hues[hue] + shade)
    # Steps of the golden angle never repeat a hue, and put neighbours far apart.
    saturation, value = ((1, 0.5), (0.9, 1), (0.55, 0.7))[index % 3]
    return (*hsv_to_rgb((index * _GOLDEN_TURN % 1, saturation, value)), 1)


def darker(index: int) -> Any:
    """Return a shade that shows against dense points of `colour(index)`."""
    return [0.65 * channel for channel in colour(index)[:3]]


def short(level: Any) -> str:
    return shortened(str(level), 20)


def name_levels(axis: Axis, levels: Sequence[Any]) -> None:
    """Put the names of a categorical column's levels at their codes, if there is room."""
    if 0 < len(levels) <= MOST_LEGEND_ENTRIES:
        names = [short(level) for level in levels]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if isinstance(axis, XAxis) else {}
        axis.set_ticks(range(len(levels)), names, **slant, **PLAIN)


def legend(
    owner: Axes | Figure, handles: Sequence[Artist], n_rows: int = 10, **place: Any
) -> Legend:
    """Show the artists under their labels, exactly as those are written."""
    # Matplotlib would drop a label that starts with an underscore.
    n_columns = max(math.ceil(len(handles) / n_rows), 1)
    box = owner.legend(handles, ["?"] * len(handles), fontsize="small", ncols=n_columns, **place)
    for text, handle in zip(box.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **PLAIN)
    for marker in box.legend_handles:
        if isinstance(marker, PathCollection):
            marker.set(sizes=[30], alpha=1)
    return box
