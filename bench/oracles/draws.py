"""The counter-based generator of the core, so that SEM can be compared draw for draw."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench.arrays import Floats, Labels


def derive(key: ArrayLike, index: ArrayLike) -> NDArray[np.uint64]:
    """The SplitMix64 output at position ``index`` of the stream ``key``."""
    u = np.uint64  # NumPy 1 makes a float of a uint64 scalar and a Python integer.
    with np.errstate(over="ignore"):
        z = np.asarray(key, u) + u(0x9E3779B97F4A7C15) * (np.asarray(index, u) + u(1))
        z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
        return z ^ (z >> u(31))


def draw_classes(shares: Floats, key: ArrayLike, rows: Labels) -> Labels:
    """For each row, the first class whose cumulative share exceeds the row's uniform number."""
    uniform = (derive(key, rows) >> 11) * 2.0**-53
    return (shares[:, :-1].cumsum(axis=1) <= uniform[:, None]).sum(axis=1)
