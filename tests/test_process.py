"""Threads, forks, signals and memory."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
import threadpoolctl

import mixscout as ms
from tests.estimators import ESTIMATORS, assert_same_model, fit, fitted, groups, make

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or sets Linux limits")


def run(script):
    """Run a script in a new process, where it cannot harm the others, and return what it prints."""
    prelude = f"import sys; sys.path[:] = {sys.path!r}\n"
    prelude += "import numpy as np, mixscout as ms\nfrom tests.estimators import *\n"
    # A shell's background job inherits an order to ignore Ctrl-C.
    prelude += "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_python_threads_fit_and_predict_at_once(kind):
    X, _ = groups(kind, 3000)
    expected = fit(make(kind), X)
    with ThreadPoolExecutor(4) as pool:
        models = pool.map(lambda _: fit(make(kind), X), range(4))
        list(pool.map(lambda model: assert_same_model(model, expected, X), models))


def test_joblib_workers():
    results = joblib.Parallel(2)(joblib.delayed(fitted)(kind) for kind in ESTIMATORS)
    for kind, (model, X) in zip(ESTIMATORS, results, strict=True):
        assert_same_model(model, fitted(kind)[0], X)


@on_linux
def test_a_forked_child_fits_with_threads():
    script = """
        import os
        X, _ = groups(ms.GaussianMixture, 200_000)
        score = lambda: make(ms.GaussianMixture, n_threads=2).fit(X).score(X)
        expected = score()
        if os.fork() == 0:
            os._exit(0 if score() == expected else 1)
        print(os.wait()[1])
    """
    assert run(script) == "0\n"


@on_linux
def test_ctrl_c_stops_a_fit_and_keeps_the_old_model():
    # Each fit would take hours, so one that ignored the signal would run into the timeout.
    script = """
        import os, threading
        X = np.random.default_rng(0).normal(size=(100_000, 3))
        endless = ms.GaussianMixture(8, algorithm="em", tol=0, max_iter=10**8)
        for kind in (ms.GaussianMixture, ms.MixtureClustering, ms.MixtureClassifier):
            model, _ = fitted(kind)
            is_mixture = kind is ms.GaussianMixture
            model.set_params(**endless.get_params() if is_mixture else {"mixture": endless})
            before = attributes(model)
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                fit(model, X)
            except KeyboardInterrupt:
                np.testing.assert_equal(attributes(model), before)
                print("stopped")
    """
    assert run(script) == "stopped\n" * 3


@on_linux
def test_ctrl_c_stops_every_thread_of_a_bootstrap():
    script = """
        import os, threading
        model, X = fitted(ms.MixtureClustering, n_threads=3)
        model.set_params(mixture=ms.GaussianMixture(8, algorithm="em", tol=0, max_iter=10**8))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            ms.bootstrap(model, X)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run(script) == "stopped\n"


@on_linux
def test_a_thousand_fits_leak_nothing():
    script = """
        import contextlib, gc, os
        X, _ = groups(ms.GaussianMixture, 90)

        def use(n_times):
            for _ in range(n_times):
                model = make(ms.GaussianMixture, max_components=3, callback=lambda record: None)
                outputs(model.fit(X), X), model.sample(1000)
                with contextlib.suppress(ValueError):
                    model.fit(X * np.inf)
            gc.collect()
            resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
            return np.array([resident, len(gc.get_objects()), len(os.listdir("/proc/self/task"))])

        before = use(300)
        print(*(use(1000) - before))
    """
    n_bytes, n_objects, n_threads = map(int, run(script).split())
    assert n_bytes < 1_000_000
    assert n_objects < 100
    assert n_threads == 0


@on_linux
def test_limits_are_refused_under_a_memory_cap():
    script = """
        import resource
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 2**28,) * 2)
        rng = np.random.default_rng(0)
        attempts = [(make(kind), np.ones((30, 100_000))) for kind in ESTIMATORS]
        attempts += [
            (ms.GaussianMixture(10**9), rng.normal(size=(30, 2))),
            (ms.GaussianMixture(1000, covariance_type="full"), rng.normal(size=(2000, 1000))),
        ]
        for model, X in attempts:
            try:
                fit(model, X)
            except ValueError as error:
                print(error)
    """
    messages = run(script).splitlines()
    assert len(messages) == len(ESTIMATORS) + 2
    assert all("limit" in message for message in messages)


def test_optional_packages_are_not_imported():
    script = """
        fitted(ms.GaussianMixture)
        print({"dask", "matplotlib", "polars"} & set(sys.modules))
    """
    assert run(script) == "set()\n"


def test_threadpoolctl_sets_the_default(capsys):
    with threadpoolctl.threadpool_limits(3):
        ms.show_config()
    limited = capsys.readouterr().out
    with threadpoolctl.threadpool_limits(1, user_api="mixscout"):
        ms.show_config()
    assert "threads: 3\n" in limited
    assert "threads: 1\n" in capsys.readouterr().out
    assert f"mixscout: {ms.__version__}\ninstruction set: " in limited


@on_linux
def test_a_threadpoolctl_context_leaves_no_limit_behind():
    script = """
        import joblib, os, threadpoolctl
        os.environ.pop("OMP_NUM_THREADS", None)
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            pass
        with threadpoolctl.threadpool_limits(5):
            with threadpoolctl.threadpool_limits(3):
                pass
            print(ms._core.default_threads())
        print(ms._core.default_threads() == joblib.cpu_count())
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(ms._core.default_threads())
    """
    assert run(script).split() == ["5", "True", "1"]


def test_python_exits_cleanly_while_daemon_threads_fit():
    script = """
        import os, threading, time
        from functools import partial
        from mixscout import _blocks
        X = np.random.default_rng(0).normal(size=(20_000, 3))
        endless = partial(ms.GaussianMixture, 8, algorithm="em", tol=0, max_iter=10**8)
        small = ms.GaussianMixture(1).fit(X[:50])
        _blocks._BLOCK_CELLS, _blocks._MANY_ROWS = 30_000, 10_000

        def predict_for_ever():
            while True:
                small.predict(X[:5000])

        class SlowToGo:
            def __del__(self, sleep=time.sleep, model=small._model, rows=ms._core.Samples(X[:9]),
                        control=ms._core.Control(1), write=os.write):
                sleep(0.5)
                # Nothing flushes sys.stdout this late.
                write(1, b"%d" % len(model.predict(rows, control)))

        for job in (
            lambda: endless().fit(X),
            lambda: endless(callback=lambda record: time.sleep(0.01)).fit(X),
            lambda: endless().fit((100 * X).astype(int)),
            predict_for_ever,
        ):
            threading.Thread(target=job, daemon=True).start()
        time.sleep(0.5)
        sys.slow_to_go = SlowToGo()
    """
    assert run(script) == "9"
