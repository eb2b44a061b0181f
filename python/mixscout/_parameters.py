"""Checks of the types of parameters. The core checks their ranges."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

T = TypeVar("T")
RandomState = int | np.random.RandomState | np.random.Generator | None


def bad_parameter(name: str, expected: str, value: object) -> ValueError:
    return ValueError(f"{name} must be {expected}, not {reprlib.repr(value)}")


def integer(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise bad_parameter(name, "an integer", value)
    if abs(int(value)) >= 2**62:
        raise bad_parameter(name, "an integer smaller than 2**62", value)
    return int(value)


def real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise bad_parameter(name, "a finite number", value)
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise bad_parameter(name, "True or False", value)
    return bool(value)


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise bad_parameter(name, "one of " + ", ".join(map(repr, choices)), value)
    return str(value)


def optional(check: Callable[[str, object], T], name: str, value: object) -> T | None:
    """Apply `check` unless the value is None."""
    return None if value is None else check(name, value)


def automatic(check: Callable[[str, object], T], name: str, value: object) -> T | None:
    """Apply `check` unless the value is "auto", which the core spells None."""
    if isinstance(value, str) and value == "auto":
        return None
    return check(f"{name}, unless it is 'auto',", value)


def numbers(name: str, value: Any, *shapes: tuple[int | None, ...]) -> NDArray[np.float64]:
    """Return finite numbers in one of the shapes, where None stands for any positive length."""
    try:
        given = np.asarray(value)
        array = given.astype(np.float64, casting="unsafe" if given.dtype == object else "same_kind")
    except (TypeError, ValueError, OverflowError):
        raise bad_parameter(name, "an array of numbers", value) from None
    if array.size == 0 or not any(_has_shape(array, shape) for shape in shapes):
        expected = " or ".join(str(shape).replace("None", "k") for shape in shapes)
        raise bad_parameter(name, f"of shape {expected}", array.shape)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold no NaN or infinity")
    return array


def _has_shape(array: NDArray[Any], shape: tuple[int | None, ...]) -> bool:
    return array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )


def seed(random_state: object) -> int:
    """Return the core's seed: an integer as it is, otherwise a draw from the generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**63, dtype=np.uint64))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    expected = "None, an integer from 0 to 2**64 - 1 or a NumPy random generator"
    raise bad_parameter("random_state", expected, random_state)
