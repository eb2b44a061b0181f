"""The cost of one step, from equal data and starts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import mixscout as ms
from bench import native, peers
from bench.adapters import following
from bench.arrays import Floats
from bench.datasets import OVERLAPPING, SEPARATED, hide_labels, mixed_data, mixture_data, with_holes
from bench.figures import Figure, mean_speed_up, slow_down, speed_up
from bench.measure import Timing, best_time, in_new_process, step_time
from bench.oracles import kmeans, mixture, sequential
from bench.oracles.model import GAUSSIAN_KINDS, Model, predict
from bench.scores import agree
from bench.settings import Settings

Shape = tuple[int, int, int]

SHAPES = ((1_000_000, 2, 8), (500_000, 8, 8), (200_000, 16, 16), (50_000, 64, 8))
SEPARATIONS = {"overlapping": OVERLAPPING, "separated": SEPARATED}


@dataclass(frozen=True)
class Problem:
    name: str
    group: str  # The name without the shape.
    X: Floats
    start: Model
    threads: int

    def estimator_step(self, make: Any, answer: str) -> Timing:
        """Time the estimator that ``make`` returns for a number of steps."""

        def stepper(n_steps: int) -> tuple[Floats, int]:
            fitted = make(n_steps).fit(self.X)
            return getattr(fitted, answer), fitted.n_iter_

        return step_time(stepper)

    def our_step(self, algorithm: str = "em") -> Timing:
        return self.estimator_step(
            lambda m: following(self.start, m, algorithm, n_threads=self.threads), "means_"
        )

    def numpy_step(self, algorithm: str = "em") -> Timing:
        return step_time(lambda m: (mixture.fit(self.X, self.start, m, algorithm).model.means, m))

    def compare(
        self, what: str, ours: Timing, against: str, theirs: Timing, at_least: float | None = None
    ) -> Figure:
        agrees = agree(ours.answer, theirs.answer)
        return speed_up(what, self.name, ours, against, theirs, at_least, agrees)


def problems(
    settings: Settings,
    shapes: tuple[Shape, ...] = SHAPES,
    kind: str = "full",
    separations: tuple[str, ...] = tuple(SEPARATIONS),
) -> Iterator[Problem]:
    """Each wanted problem, with every library's threads limited while it is in use."""
    for (rows, d, k), separation, threads in product(shapes, separations, settings.threads):
        n, group = settings.scaled(rows), f"{separation}, threads={threads}"
        name = f"{n:,} x {d}, k={k}, {group}"
        if settings.wants(name):
            data = mixture_data(n, d, k, SEPARATIONS[separation], kind)
            with threadpool_limits(threads):
                yield Problem(name, group, data.X, data.start, threads)


def _em_rivals(p: Problem) -> Iterator[tuple[str, Timing]]:
    yield "NumPy", p.numpy_step()
    yield "scikit-learn", p.estimator_step(lambda m: peers.sklearn_em(p.start, m), "means_")
    if peers.HAS_ONEDAL:
        yield "oneDAL", step_time(lambda m: peers.onedal_em(p.X, p.start, m, p.threads))


def em(settings: Settings) -> Iterator[Figure]:
    """Full-covariance EM against NumPy, scikit-learn and oneDAL."""
    groups = defaultdict(list)
    for problem in problems(settings):
        ours = problem.our_step()
        for rival, theirs in _em_rivals(problem):
            figure = problem.compare("EM step", ours, rival, theirs, {"oneDAL": 4}.get(rival))
            groups[rival, problem.group].append(figure)
            yield figure
    for (rival, group), figures in groups.items():
        yield mean_speed_up(figures, group, {"oneDAL": 5, "scikit-learn": 25}.get(rival))


def peak(settings: Settings) -> Iterator[Figure]:
    """Full-covariance EM as a share of the measured peak of fused multiply-adds."""
    for problem in problems(settings, SHAPES[2:], separations=("overlapping",)):
        k, d = problem.start.means.shape
        # A triangle and a vector of multiply-adds for the density, and again for the moments.
        flops = 2 * len(problem.X) * k * d * (d + 3) / problem.our_step().seconds
        most = native.peak_flops(problem.threads)
        note = f"{flops / 1e9:.0f} of {most / 1e9:.0f} GFLOP/s"
        yield Figure("EM step, share of peak", problem.name, 100 * flops / most, "%", 70, note=note)


def sem(settings: Settings) -> Iterator[Figure]:
    """SEM against our EM and against NumPy."""
    for problem in problems(settings, SHAPES[1:]):
        ours = problem.our_step("sem")
        yield speed_up("SEM step", problem.name, ours, "our EM", problem.our_step(), 1)
        # SEM reports its best iterate, which must be one of NumPy's.
        theirs = step_time(lambda m, p=problem: (mixture.fit(p.X, p.start, m, "sem").models, m))
        agrees = any(agree(ours.answer, model.means) for model in theirs.answer)
        yield speed_up("SEM step", problem.name, ours, "NumPy", theirs, 15, agrees)


def families(settings: Settings) -> Iterator[Figure]:
    """Poisson and exponential EM against NumPy."""
    for kind in ("poisson", "exponential"):
        for p in problems(settings, kind=kind):
            yield p.compare(f"{kind.capitalize()} step", p.our_step(), "NumPy", p.numpy_step(), 10)


def student(settings: Settings) -> Iterator[Figure]:
    """Student EM against our Gaussian EM, on t groups with 5 degrees of freedom."""
    for normal in problems(settings):
        centres = normal.start.means[predict(normal.X, normal.start)]
        precisions = np.random.default_rng(0).chisquare(5, (len(centres), 1)) / 5
        p = replace(normal, X=centres + (normal.X - centres) / np.sqrt(precisions))

        def make(n_steps: int, p: Problem = p) -> Any:
            return ms.StudentMixture(
                **following(p.start, n_steps, n_threads=p.threads).get_params()
            )

        ours = p.estimator_step(make, "means_")
        yield slow_down("Student over Gaussian step", p.name, ours, p.our_step(), 1.5)


def latent(settings: Settings) -> Iterator[Figure]:
    """EM on categorical columns, and the choice of k, against StepMix if it is installed."""
    if not peers.HAS_STEPMIX:
        return
    X, y = mixed_data(settings.scaled(200_000), 20 * ["categorical"], 5)
    name, common = f"{len(X):,} x 20, k=5", {"families": "categorical", "n_threads": 1}
    start = np.where(np.arange(len(y)) % 2 == 0, y, 0)

    def our_steps(n_steps: int) -> tuple[Floats, int]:
        steps = {"init_params": start, "algorithm": "em", "tol": 0, "max_iter": n_steps}
        parameters: dict[str, Any] = common | steps
        model = ms.LatentClassMixture(**parameters).fit(X)
        return model.weights_, model.n_iter_

    def our_choice() -> int:
        parameters: dict[str, Any] = common | {"random_state": 0}
        return int(ms.LatentClassMixture(**parameters).fit(X).n_components_)

    with threadpool_limits(1):
        theirs = step_time(lambda m: peers.stepmix_steps(X, 5, m))
        yield speed_up("Latent class step", name, step_time(our_steps, 100), "StepMix", theirs, 20)
        ours, sweep = best_time(our_choice), best_time(lambda: peers.stepmix_sweep(X, 8))
    yield speed_up("Finding k", name, ours, "StepMix", sweep, 100, ours.answer == sweep.answer)


def missing(settings: Settings) -> Iterator[Figure]:
    """EM with a tenth of the cells missing, against complete data and NumPy."""
    for complete in problems(settings, ((200_000, 10, 8),)):
        holed = replace(complete, X=with_holes(complete.X))
        ours = holed.our_step()
        yield slow_down("Missing over complete step", holed.name, ours, complete.our_step(), 4)
        yield holed.compare("Missing-value step", ours, "NumPy", holed.numpy_step())


def float32(settings: Settings) -> Iterator[Figure]:
    """EM on float32 against our float64."""
    for problem in problems(settings, SHAPES[1:]):
        single = replace(problem, X=problem.X.astype(np.float32)).our_step()
        double = problem.our_step()
        agrees = agree(single.answer, double.answer, 1e-4)
        yield speed_up("float32 step", problem.name, single, "our float64", double, 1.5, agrees)


def many_components(settings: Settings) -> Iterator[Figure]:
    """A full-covariance step against a diagonal one, on many separated groups."""
    shapes = tuple((200_000, d, k) for d, k in product((16, 64), (128, 1024)))
    for full in problems(settings, (*shapes, (100_000, 32, 512)), separations=("separated",)):
        diagonal = replace(full, start=replace(full.start, kind="diag"))
        ours, base = full.our_step(), diagonal.our_step()
        yield slow_down("Full over diagonal step", full.name, ours, base, 3)


def faiss(settings: Settings) -> Iterator[Figure]:
    """A float32 step with 256 components, against faiss's k-means assignment if it is installed."""
    if not peers.HAS_FAISS:
        return
    shapes = tuple((100_000, d, 256) for d in (2, 8, 16, 32, 64, 128))
    for kind in ("tied", "diag"):
        for double in problems(settings, shapes, kind, ("separated",)):
            p = replace(double, X=double.X.astype(np.float32))
            theirs = best_time(partial(peers.faiss_nearest, p.X, p.start.means, p.threads))
            yield speed_up(f"float32 {kind} step", p.name, p.our_step(), "faiss", theirs, 1)


def given_means(settings: Settings) -> Iterator[Figure]:
    """Eight steps from given means in 130 columns, with the set-up, against scikit-learn."""
    for kind, dtype in product(GAUSSIAN_KINDS, ("float64", "float32")):
        for p in problems(settings, ((8_000, 130, 5),), kind, ("separated",)):
            X = p.X.astype(dtype)
            common: dict[str, Any] = {"covariance_type": kind, "means_init": p.start.means}
            common |= {"n_components": 5, "max_iter": 8, "tol": 0, "random_state": 0}
            models = (
                ms.GaussianMixture(algorithm="em", n_threads=p.threads, **common),
                GaussianMixture(init_params="random_from_data", **common),  # Its cheapest start.
            )
            ours, theirs = (best_time(partial(model.fit, X)) for model in models)
            agrees = (
                ours.answer.score(X) > theirs.answer.score(X) - 1e-3
            )  # Its start can go astray.
            what = f"Eight {kind} steps, {dtype}"
            yield speed_up(what, p.name, ours, "scikit-learn", theirs, 3, agrees)


def _em_steps(settings: Settings) -> tuple[str, dict[str, Timing]]:
    return ms._core.instruction_set(), {p.name: p.our_step() for p in problems(settings)}


def avx2(settings: Settings) -> Iterator[Figure]:
    """Full-covariance EM with the AVX2 kernels, against those that this CPU would use."""
    best, usual = _em_steps(settings)
    _, narrow = in_new_process(_em_steps, settings, MIXSCOUT_ISA="avx2")
    for name, timing in narrow.items():
        agrees = agree(usual[name].answer, timing.answer)
        yield speed_up(f"EM step, {best}", name, usual[name], "avx2", timing, agrees=agrees)


def _kmeans_steps(p: Problem) -> Iterator[Figure]:
    centres = p.X[: len(p.start.means)]  # A poor start, so that the labels keep changing.
    lloyd = p.estimator_step(lambda m: peers.sklearn_lloyd(centres, m), "cluster_centers_")
    for metric, per_cluster in product(kmeans.METRICS, (False, True)):
        variant: dict[str, Any] = {"metric": metric, "per_cluster": per_cluster}

        def make(n_steps: int, variant: dict[str, Any] = variant) -> Any:
            return ms.AdaptiveKMeans(
                len(centres), init=centres, max_iter=n_steps, tol=0, n_threads=p.threads, **variant
            )

        def in_numpy(n_steps: int, variant: dict[str, Any] = variant) -> tuple[Floats, int]:
            run = kmeans.fit(p.X, centres, n_steps, **variant)
            return run.clusters.centres, len(run.history)

        what = f"{metric}{' per cluster' if per_cluster else ''}"
        ours = p.estimator_step(make, "cluster_centers_")
        yield p.compare(what, ours, "NumPy", step_time(in_numpy), 10)
        if not per_cluster:
            yield speed_up(what, p.name, ours, "scikit-learn", lloyd, 2)


def adaptive_kmeans(settings: Settings) -> Iterator[Figure]:
    """Each metric's step against NumPy, and the shared ones against a plain Lloyd step."""
    for problem in problems(settings):
        yield from _kmeans_steps(problem)


def sequential_passes(settings: Settings) -> Iterator[Figure]:
    """The book's sequential classifier against NumPy."""
    data = mixture_data(settings.scaled(100_000), 10, 5, 6, "tied")
    y = hide_labels(data.y, 3, 10)
    model = ms.SequentialClassifier(consolidate=False, n_threads=1)
    with threadpool_limits(1):
        ours = best_time(lambda: model.fit(data.X, y).transduction_)
        theirs = best_time(lambda: sequential.fit(data.X, y).labels)
    agrees = agree(ours.answer, theirs.answer, 0)
    yield speed_up("Sequential passes", f"{len(y):,} x 10", ours, "NumPy", theirs, 100, agrees)


PARTS = {
    "em": em,
    "peak": peak,
    "sem": sem,
    "families": families,
    "student": student,
    "latent": latent,
    "missing": missing,
    "float32": float32,
    "many": many_components,
    "faiss": faiss,
    "given-means": given_means,
    "avx2": avx2,
    "kmeans": adaptive_kmeans,
    "sequential": sequential_passes,
}
