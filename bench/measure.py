"""Time and memory, measured in one way for every contender."""

import ctypes
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

T = TypeVar("T")

# A contender makes at most this many steps, and returns its answer and the steps that it made.
Stepper = Callable[[int], tuple[Any, int]]


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: Any


def best_time(call: Callable[[], Any], budget: float = 0.3) -> Timing:
    """The fastest of the calls that start within ``budget`` seconds; a slow call runs once."""
    best, deadline = float("inf"), time.perf_counter() + budget
    while True:
        began = time.perf_counter()
        answer = call()
        ended = time.perf_counter()
        best = min(best, ended - began)
        if ended >= deadline:
            return Timing(best, answer)


def step_time(stepper: Stepper, n_steps: int = 6, budget: float = 0.6) -> Timing:
    """The cost of one more step: a long run less a run of one step, which has the same set-up."""
    deadline = time.perf_counter() + budget
    # The first run warms up. Then they alternate, so that a slow spell of the machine hits both.
    shorts, longs = [best_time(lambda: stepper(1), 0)], list[Timing]()
    while not longs or time.perf_counter() < deadline:
        longs.append(best_time(lambda: stepper(n_steps), 0))
        shorts.append(best_time(lambda: stepper(1), 0))
    short, long = (min(runs, key=lambda run: run.seconds) for runs in (shorts, longs))
    answer, made = long.answer
    more_steps = made - short.answer[1]
    if more_steps < 1 or long.seconds <= short.seconds:
        raise RuntimeError("a longer run took no more steps or time than a run of one step")
    return Timing((long.seconds - short.seconds) / more_steps, answer)


def _status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def extra_memory(call: Callable[[], Any]) -> int:
    """The bytes by which a call raises the resident set at its peak. Linux only."""
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that is still resident would hide new use.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _status_bytes("VmRSS")
    call()
    return _status_bytes("VmHWM") - before


def in_new_process(function: Callable[..., T], *arguments: Any, **environment: str) -> T:
    """Call a function in a fresh interpreter, with these environment variables added."""
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
