"""Standard errors, intervals and the stability of groups, from resamples of the rows."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from . import _core
from ._arrays import Array
from ._estimator import Estimator, reads_one_fit
from ._labels import sorting_order
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, bad_parameter, flag, integer, optional, real, seed
from ._partial_labels import PartialLabelClassifier
from ._summary import Section, Summary, summarise
from ._table import Table, is_dask

#: A whole fit costs as much as hundreds of EM runs, and a mean overlap needs few.
_N_REFITS, _N_MIXTURE_REFITS = 39, 20
#: With these, the limits of the usual levels are single resamples.
_N_FOR_SMALL, _N_FOR_LARGE = 999, 199
#: The most rows, and parameters, of a small mixture.
_SMALL = 10_000
#: Hennig's (2007) readings of a mean Jaccard index, from the least that earns each.
_VERDICTS = ((0.85, "stable"), (0.75, "fairly stable"), (0.5, "doubtful"), (0, "dissolved"))


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """What `bootstrap` found. It prints as a table.

    Attributes
    ----------
    standard_errors : dict
        Maps the name of each estimate, such as ``"weights_"`` or ``"means_"``, to an array of its
        shape, or to a dict of arrays if the attribute is one. `AdaptiveKMeans` has
        ``"cluster_centers_"``. It is empty for `MixtureClustering` and the classifiers.
    replicates : dict
        The same estimates from each resample, along a new first axis.
    stability : ndarray of shape (n_groups,)
        For each component, cluster or entry of ``classes_``, the mean Jaccard index with the most
        similar group of a refit: 1 if its rows always stay together and apart from the others.
    groups : list
        The group of each entry of `stability`.
    n_groups : ndarray of shape (n_refits,)
        The number of groups that each refit found.
    """

    replicates: dict[str, Any]
    stability: Array
    groups: list[Any]
    n_groups: Array

    @property
    def standard_errors(self) -> dict[str, Any]:
        # Less the first, so that a fixed value has an error of exactly 0.
        return _mapped(lambda values: np.std(values - values[0], axis=0, ddof=1), self.replicates)

    def intervals(self, level: float = 0.95) -> dict[str, Any]:
        """Return percentile intervals, as ``low, high = intervals()["means_"]``.

        Parameters
        ----------
        level : float, default=0.95
            The chance that an interval covers the true value. It takes at least
            ``2 / (1 - level) - 1`` resamples; with fewer, the interval is their whole range.

        Returns
        -------
        dict
            As `standard_errors`, with a new first axis for the lower and the upper limit.
        """
        if not 0 < real("level", level) < 1:
            raise bad_parameter("level", "between 0 and 1", level)
        tails = [(1 - level) / 2, (1 + level) / 2]
        # The i-th of n values has the share i / (n + 1) of their law below it, on average.
        return _mapped(
            lambda values: np.quantile(values, tails, 0, method="weibull"), self.replicates
        )

    def __repr__(self) -> str:
        return str(self._summary())

    def _repr_html_(self) -> str:
        return self._summary()._repr_html_()

    def _summary(self) -> Summary:
        sizes, counts = np.unique(self.n_groups, return_counts=True)
        found = [f"{sizes[i]} in {counts[i]}" for i in np.argsort(-counts, kind="stable")]
        table: dict[str, Any] = {
            "group": self.groups,
            "stability": [f"{value:.2f}" for value in self.stability],
            "verdict": [
                next(word for least, word in _VERDICTS if value >= least)
                for value in self.stability
            ],
        }
        if "weights_" in self.replicates:
            limits = self.intervals()["weights_"].T
            table["95% interval of the weight"] = [f"{a:.3f} to {b:.3f}" for a, b in limits]
        facts = {
            "groups found": f"{', '.join(found)} of {len(self.n_groups)} refits",
            "standard errors of": ", ".join(self.replicates) or None,
        }
        title = "Stability (a group's mean Jaccard index with its best match in the refits)"
        rows = list(zip(*table.values(), strict=True))
        return summarise("Bootstrap", facts, [Section(title, list(table), rows)])


def bootstrap(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike | None = None,
    n_resamples: int | str = "auto",
    random_state: RandomState = None,
    *,
    sample_weight: ArrayLike | None = None,
    verbose: bool | None = None,
) -> Bootstrap:
    """Measure how much a fit would change with another sample of rows, and another seed.

    For standard errors, EM starts from the fitted mixture on each resample, so they take its number
    of components and its covariance model as given. For stability the whole fit is made again, with
    a new seed, on the different rows of each resample.

    The work runs on the model's `n_threads`, and Ctrl-C stops it. The model is not changed.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of this package.
    X : array-like or data frame of shape (n_samples, n_features)
        The rows of the fit. They are copied, and so must fit in memory.
    y : array-like of shape (n_samples,), optional
        The labels of the fit, which a classifier needs. Other estimators ignore it.
    n_resamples : "auto" or int, default="auto"
        For a mixture ``"auto"`` is 999, or 199 with over 10,000 rows or parameters, and stability
        takes at most 20 of them. For other estimators it is 39.
    random_state : int, RandomState or Generator, optional
        The same integer gives the same bits, with any number of threads.
    sample_weight : array-like of shape (n_samples,), optional
        The weights of the fit. Rows count as the observations that a fit takes them for.
    verbose : bool, optional
        Show a progress bar. By default, as the model does.

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal(8, 1, (200, 2))])
    >>> result = ms.bootstrap(ms.GaussianMixture(random_state=0).fit(X), X, random_state=0)
    >>> result.standard_errors["weights_"].round(2)
    array([0.02, 0.02])
    >>> result.stability.round(1)
    array([1., 1.])
    """
    if not isinstance(model, Estimator):
        raise bad_parameter("model", "an estimator of mixscout", model)
    if is_dask(X):
        raise ValueError("bootstrap needs the rows in memory: compute X, or fit a sample of it")
    count = automatic(integer, "n_resamples", n_resamples)
    return _bootstrap(
        model, X, y, sample_weight, count, seed(random_state), optional(flag, "verbose", verbose)
    )


@reads_one_fit
def _bootstrap(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    count: int | None,
    key: int,
    verbose: bool | None,
) -> Bootstrap:
    table = model._read(X, sample_weight)
    if isinstance(model, PartialLabelClassifier):
        _attach_labels(model, table, y)
    # Each refit has a seed of its own, and the model's generator is left alone.
    options = copy.copy(model).set_params(random_state=0)._options(table)
    is_silent = not (model.verbose if verbose is None else verbose)

    def run(title: str, function: Callable[..., Any], fit: Any, n: int) -> Any:
        with tqdm(desc=title, total=n, unit=" resamples", disable=is_silent) as bar:
            watched = _core.BootstrapOptions(n, key, lambda n_done: bar.update(n_done - bar.n))
            return table.fit(function, fit, options, watched, model._control())

    fit, replicates = model._state["fit"], {}
    if isinstance(model, BaseMixture):
        if count is None:
            is_small = max(table.n_rows, fit.mixture.n_parameters) <= _SMALL
            count = _N_FOR_SMALL if is_small else _N_FOR_LARGE
        mixtures = run("Standard errors", _core.bootstrap_mixture, fit.mixture, count)
        stacked = _stacked([model._estimates(mixture) for mixture in mixtures])
        replicates = {name: values for name, values in stacked.items() if len(values) > 0}
        count = min(count, _N_MIXTURE_REFITS)
    refits = run("Stability", _core.stability, fit, _N_REFITS if count is None else count)
    if centres := refits.centres:
        replicates = {"cluster_centers_": np.array(centres)}
    names = model._group_names()
    order = sorting_order(names)
    return Bootstrap(replicates, refits.mean()[order], [names[i] for i in order], refits.n_groups)


def _attach_labels(model: PartialLabelClassifier, table: Table, y: Any) -> None:
    if y is None:
        raise ValueError("bootstrap needs the y that the classifier was fitted to")
    if table.attach_labels(y).tolist() != model._state["known"].tolist():
        raise ValueError("y has other classes than the classifier was fitted to")


def _stacked(estimates: Sequence[Any]) -> Any:
    if isinstance(estimates[0], Mapping):
        return {key: _stacked([each[key] for each in estimates]) for key in estimates[0]}
    return np.array(estimates)


def _mapped(function: Callable[[Array], Any], arrays: Mapping[Any, Any]) -> dict[Any, Any]:
    return {
        key: _mapped(function, value) if isinstance(value, Mapping) else function(value)
        for key, value in arrays.items()
    }
