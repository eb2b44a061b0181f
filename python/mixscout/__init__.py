"""Model-based clustering that finds the number of groups, and the classes nobody labelled."""

from . import _core
from ._config import cmake_prefix, show_config
from ._gaussian import GaussianMixture
from ._rates import ExponentialMixture, PoissonMixture
from ._saving import load, save

__version__ = _core.version()

__all__ = [
    "ExponentialMixture",
    "GaussianMixture",
    "PoissonMixture",
    "cmake_prefix",
    "load",
    "save",
    "show_config",
]
