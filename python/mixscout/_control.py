"""How a call runs: its threads, its progress bar and callback, and the warning at its end."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from . import _core
from ._parameters import bad_parameter, integer, optional, real

Callback = Callable[[dict[str, Any]], object]


def thread_count(n_threads: object) -> int:
    """Return the core's count, in which 0 means every core."""
    if n_threads is None:
        return 0
    count = integer("n_threads", n_threads)
    if count != -1 and not 1 <= count <= _core.MAX_THREADS:
        raise bad_parameter("n_threads", f"None, -1 or from 1 to {_core.MAX_THREADS}", n_threads)
    return max(count, 0)


def iteration_record(iteration: _core.Iteration, objective: str) -> dict[str, Any]:
    """Return an iteration as a plain record, with `objective` as the name of what it optimises."""
    record = iteration.as_dict()
    record[objective] = record.pop("objective")
    return record


@contextmanager
def watch(
    estimator: Any,
    objective: str = "log_likelihood",
    callback: Callback | None = None,
    max_time: float | None = None,
    verbose_interval: int = 1,
    title: str | None = None,
) -> Iterator[_core.Control]:
    """Yield the control of a fit, which follows the estimator's `n_threads` and `verbose`."""
    n_threads = thread_count(estimator.n_threads)
    seconds = optional(real, "max_time", max_time)
    if callback is not None and not callable(callback):
        raise bad_parameter("callback", "None or a function", callback)
    if not isinstance(estimator.verbose, Integral) or int(estimator.verbose) < 0:
        raise bad_parameter("verbose", "True, False or a non-negative integer", estimator.verbose)
    if integer("verbose_interval", verbose_interval) < 1:
        raise bad_parameter("verbose_interval", "at least 1", verbose_interval)

    with ExitStack() as stack:
        bar = None
        if estimator.verbose:
            title = title or type(estimator).__name__
            bar = stack.enter_context(
                tqdm(desc=title, unit=" iterations", miniters=verbose_interval)
            )

        def on_iteration(iteration: _core.Iteration) -> bool:
            record = iteration_record(iteration, objective)
            if bar is not None:
                state = "{stage}, k={n_components}, ".format(**record)
                bar.set_postfix_str(f"{state}{objective}={record[objective]:.6g}", refresh=False)
                bar.update()
            return callback is not None and bool(callback(record))

        is_watched = bar is not None or callback is not None
        yield _core.Control(n_threads, on_iteration if is_watched else None, seconds)


def warn_if_unfinished(estimator: object, termination: str, stacklevel: int = 3) -> None:
    """Warn about a fit that did not converge. Call it before the fit is committed: it may raise."""
    advice = {
        "max_iter": "did not converge in max_iter iterations. Raise max_iter or tol.",
        "max_time": "reached max_time, and returns the best model so far.",
        "degenerate": "ended with a component that has collapsed or is below min_component_size. "
        "Ask for fewer components, a lower min_component_size or a positive reg_covar.",
    }
    if termination in advice:
        message = f"{type(estimator).__name__} {advice[termination]}"
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel)
