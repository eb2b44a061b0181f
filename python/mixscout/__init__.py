"""Model-based clustering that finds the number of groups, and the classes nobody labelled."""

import importlib
from typing import TYPE_CHECKING

from . import _core
from ._bootstrap import Bootstrap, bootstrap
from ._classifier import MixtureClassifier
from ._clustering import MixtureClustering
from ._config import cmake_prefix, show_config
from ._gaussian import GaussianMixture
from ._kmeans import AdaptiveKMeans
from ._latent import LatentClassMixture
from ._rates import ExponentialMixture, PoissonMixture
from ._saving import load, save
from ._sequential import SequentialClassifier
from ._student import StudentMixture

__version__ = _core.version()

__all__ = [
    "AdaptiveKMeans",
    "Bootstrap",
    "ExponentialMixture",
    "GaussianMixture",
    "LatentClassMixture",
    "MixtureClassifier",
    "MixtureClustering",
    "PoissonMixture",
    "SequentialClassifier",
    "StudentMixture",
    "bootstrap",
    "cmake_prefix",
    "load",
    "save",
    "show_config",
]

if TYPE_CHECKING:
    from . import plot as plot
else:

    def __getattr__(name):
        # Imported at its first use, since matplotlib is optional and slow to load.
        if name == "plot":
            return importlib.import_module("mixscout.plot")
        raise AttributeError(f"module 'mixscout' has no attribute {name!r}")
