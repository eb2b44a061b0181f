"""Facts about the installation, and its thread limit for threadpoolctl."""

from __future__ import annotations

import platform
from importlib.metadata import version
from pathlib import Path

import threadpoolctl

from . import _core


def show_config() -> None:
    """Print the instruction set, the threads and the versions in use.

    The environment variable ``MIXSCOUT_ISA`` forces an instruction set.
    """
    facts = {
        "mixscout": _core.version(),
        "instruction set": _core.instruction_set(),
        "available": ", ".join(_core.supported_instruction_sets()),
        "threads": _core.default_threads(),
        "Eigen": _core.eigen_version(),
        "Python": platform.python_version(),
        "NumPy": version("numpy"),
        "scikit-learn": version("scikit-learn"),
        "platform": platform.platform(),
    }
    print("\n".join(f"{name}: {value}" for name, value in facts.items()))


def cmake_prefix() -> str:
    """Return the folder that holds the C++ library, its headers and its CMake package.

    Returns
    -------
    str
        Add it to ``CMAKE_PREFIX_PATH``, then call ``find_package(mixscout CONFIG)``.
    """
    return str(Path(_core.__file__).parent)


class _Unlimited(int):
    """The default while no limit is set. threadpoolctl hands it back when any context ends."""


class _ThreadController(threadpoolctl.LibController):
    user_api = internal_api = "mixscout"
    filename_prefixes = ("libmixscout",)
    check_symbols = ("mixscout_get_default_threads",)

    def get_num_threads(self) -> int:
        return self.dynlib.mixscout_get_thread_limit() or _Unlimited(_core.default_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.mixscout_set_default_threads(
            0 if isinstance(num_threads, _Unlimited) else num_threads
        )

    def get_version(self) -> str:
        return _core.version()


threadpoolctl.register(_ThreadController)
