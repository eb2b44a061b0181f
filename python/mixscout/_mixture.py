"""What the mixtures of every family share."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin

from . import _core, _report
from ._arrays import Array
from ._control import Callback, iteration_record, warn_if_unfinished, watch
from ._estimator import Estimator, check_rows, reads_one_fit
from ._groups import mixture_groups
from ._model import Model
from ._parameters import (
    RandomState,
    automatic,
    choice,
    flag,
    integer,
    numbers,
    optional,
    real,
    seed,
)
from ._read_only import read_only
from ._start import Fixed, attach_start, fixed_parts
from ._summary import Summary, summarise
from ._table import Columns, MemoryTable, Table, is_dask

if TYPE_CHECKING:
    from typing_extensions import Self


#: What a mixture learnt from its training rows, and assigned parameters owe nothing to.
_OF_THE_ROWS: dict[str, Any] = {
    "classes": [],
    "informative_columns": [],
    "slopes": np.empty((0, 0)),
    "outlier_rule": None,
    "known": [],
}
_ESTIMATES = (
    *("weights_", "noise_weight_", "means_", "rates_", "covariances_", "scales_", "df_"),
    *("noise_variances_", "probabilities_", "dispersions_"),
)


def _criterion_name(name: str, value: object) -> str:
    return choice(name, value, ("bic", "icl", "aic"))


def _trial_record(trial: _core.Trial, has_model: bool) -> dict[str, Any]:
    record = trial.as_dict()
    model = record.pop("model")
    return {"covariance_type": model, **record} if has_model else record


def _score_record(trial: _core.Trial, has_model: bool) -> dict[str, Any]:
    record = _trial_record(trial, has_model)
    del record["log_likelihood"]
    return {"score" if key == "criterion" else key: value for key, value in record.items()}


class BaseMixture(DensityMixin, Estimator):
    """A mixture of one family, fitted by the core's search."""

    _family: ClassVar[str]
    #: The attributes that a user may assign, and the one that each is computed from.
    _parameter_sources: ClassVar[Mapping[str, str]] = {
        "weights_": "weights_",
        "means_": "means_",
        "rates_": "means_",
        "covariances_": "covariances_",
        "precisions_": "covariances_",
        "precisions_cholesky_": "covariances_",
    }
    _model: Model
    n_components_: int

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        max_components: int | None = None,
        algorithm: str = "sem",
        criterion: str | None = "bic",
        min_component_size: float | str = "auto",
        polish: bool = True,
        equal_weights: bool = False,
        tol: float = 1e-6,
        max_iter: int = 500,
        n_init: int = 1,
        init_params: str | ArrayLike = "auto",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        fixed: Fixed | None = None,
        warm_start: bool = False,
        callback: Callback | None = None,
        max_time: float | None = None,
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.algorithm = algorithm
        self.criterion = criterion
        self.min_component_size = min_component_size
        self.polish = polish
        self.equal_weights = equal_weights
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.fixed = fixed
        self.warm_start = warm_start
        self.callback = callback
        self.max_time = max_time
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture, choosing whatever was left at ``"auto"``.

        A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)
            NaN marks a value that is missing at random. Floats are read in place, in any layout,
            so a memory map is not copied.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 3 stands for three equal rows, and 0 for none. Weights shape the estimates,
            but only the counts of a histogram or table are evidence for more components.

        Returns
        -------
        self
        """
        table = self._read_training(X, sample_weight)
        options = self._options(table)
        with self._watch() as control:
            if type(table) is MemoryTable:  # The others label their rows in parts.
                fit, *rows = table.fit(_core.fit_and_assign, options, control)
            else:
                fit, rows = table.fit(_core.fit_mixture, options, control), []
        self._finish(table, fit, rows)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more chunk of rows, by stepwise online EM.

        The first chunk is fitted as by `fit`, unless there is a fit to continue from. Each later
        chunk moves the running statistics towards its own by the step size ``m / (N + m)``, where
        m is its weight and N the weight before it.

        A random sample of about 8,000 rows is kept, also in pickles and saved files. The search
        runs again on it whenever the weight has doubled or the chunks stop looking like the model,
        and a clearly better result replaces the model. So a small first chunk does not decide the
        number of components, and their number and order may change. Groups that overlap too much
        for the sample to tell apart need `n_components`. After `fit`, whose rows are not in the
        sample, these searches wait until the chunks have nine tenths of the weight.

        The parameters of the model are read at the first chunk. `labels_`, `outliers_`, `history_`
        and `lower_bounds_` describe the last one. A rejected chunk changes nothing.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Frequencies.

        Returns
        -------
        self
        """
        if is_dask(X):
            raise ValueError("partial_fit takes one chunk in memory: pass a Dask array to fit")
        if self._is_fitted():
            table = self._read(X, sample_weight)
            columns, settings = self._columns, self._fitted_settings()
            stream = self._state.get("stream") or self._stream_from_fit(table)
        else:
            table = self._read_training(X, sample_weight, is_stream=True)
            columns, settings = table.columns, self._settings()
            stream = _core.Stream(options=self._options(table))
        with self._watch() as control:
            stream = table.fit_whole(lambda chunk: _core.partial_fit(stream, chunk, control))
        fit = stream.summary
        labels, outliers = self._per_row(Model(fit.mixture).assign, table)
        if fit.termination == "max_time":  # Later chunks make up for max_iter.
            warn_if_unfinished(self, fit.termination)
        self._commit(columns, fit=fit, stream=stream, labels=labels, outliers=outliers, **settings)
        return self

    def _stream_from_fit(self, table: Table) -> _core.Stream:
        fit = self._state["fit"]
        # Starting labels belonged to the rows of that fit, so its result stands in for them.
        has_labels = not isinstance(self.init_params, str)
        template = copy.copy(self).set_params(warm_start=fit.n_rows == 0 or has_labels)
        if has_labels:
            template.init_params = "auto"
        options = template._options(table)
        # A model that was not fitted to rows has no weight, and is only a start.
        return _core.Stream(options=options, **({"summary": fit} if fit.n_rows > 0 else {}))

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Fit the mixture as `fit` does, and return `labels_`."""
        return self.fit(X, y, sample_weight).labels_.copy()

    def predict(self, X: ArrayLike) -> Any:
        """Return the most probable component of each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for a row of the noise component. Like every per-row result, it is lazy if X is.
        """
        table = self._read(X)
        return self._per_row(self._model.predict, table)

    def predict_proba(self, X: ArrayLike) -> Any:
        """Return the probability of each component for each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            With ``noise=True`` one more column, the last, is the noise's.
        """
        table = self._read(X)
        return self._per_row(self._model.predict_proba, table)

    def score_samples(self, X: ArrayLike) -> Any:
        """Return the log density of the observed values of each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        table = self._read(X)
        return self._per_row(self._model.score_samples, table)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the weighted mean log-likelihood of a row. The arguments are those of `fit`."""
        log_likelihood, _, weight = self._totals(self._read(X, sample_weight))
        return log_likelihood / weight

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return -2 log L + p log n, where n is the total weight. Lower is better."""
        return self._criterion("bic", X, sample_weight)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return -2 log L + 2 p. Lower is better."""
        return self._criterion("aic", X, sample_weight)

    def icl(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return BIC less twice the summed log of each row's top probability. Lower is better."""
        return self._criterion("icl", X, sample_weight)

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw rows from the mixture, following `random_state`.

        Parameters
        ----------
        n_samples : int, default=1

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
        labels : ndarray of shape (n_samples,)
            The component that each row came from; -1 for the noise.
        """
        self._require_fit()
        if integer("n_samples", n_samples) < 1:
            raise ValueError(
                f"Invalid value for 'n_samples': {n_samples}. Sampling needs at least one row."
            )
        return _core.sample(
            self._model.mixture, n_samples, seed(self.random_state), self._control()
        )

    @reads_one_fit
    def summary(self) -> Summary:
        """Describe the model, its components, its runners-up and whatever is in doubt.

        Returns
        -------
        str
            Notebooks show it as tables.
        """
        fit, labels, outliers = (self._state[key] for key in ("fit", "labels", "outliers"))
        names = self._group_names()
        groups = mixture_groups("component", names, self._model, self._columns, labels)
        return summarise(
            type(self).__name__,
            _report.mixture_facts(fit, self._columns, outliers),
            [*groups.sections(), *_report.selection_sections(fit)],
            [
                *_report.fit_doubts(fit.termination, outliers),
                *_report.size_doubts(
                    fit, self.max_components if self.n_components == "auto" else None
                ),
                *groups.doubts(fit.n_rows),
            ],
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __setattr__(self, name: str, value: Any) -> None:
        # As in scikit-learn, assigned parameters make a new model. They are read at the next use,
        # because they need not agree with each other until all have been assigned.
        if name in self._parameter_sources:
            kept = {key: item for key, item in vars(self).items() if key != "_state"}
            self.__dict__ = kept | {name: value, "_assigned_": {name, *kept.get("_assigned_", ())}}
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> Any:
        # With factors, and on wide data, the d x d matrices are built only when they are read.
        model = vars(self).get("_model")
        if model is not None and name in model.built:
            return model.built[name]
        if model is None or (array := self._build(name, model.mixture)) is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return model.built.setdefault(name, read_only(array))

    def _build(self, name: str, mixture: _core.Mixture) -> Array | None:
        """Return an attribute that a fit may leave out; None if there is no such attribute."""
        return None

    def _is_fitted(self) -> bool:
        if "_assigned_" in vars(self):
            self._adopt_assigned()
        return super()._is_fitted()

    def _adopt_assigned(self) -> None:
        assigned = vars(self)["_assigned_"]
        for name in sorted(assigned):
            if (source := self._parameter_sources[name]) not in assigned:
                raise ValueError(f"{name} follows from {source}: assign that too")
        means = numbers("means_", vars(self).get("means_"), (None, None))
        k, d = means.shape
        columns = Columns(d, None)
        fields: dict[str, Any] = {"family": self._family}
        if vars(self).get("n_features_in_") == d:
            columns, fields = self._columns, self._model.mixture.as_dict() | _OF_THE_ROWS
        weights = numbers("weights_", vars(self).get("weights_"), (k,))
        fields |= {"weights": weights, "means": means, **self._assigned_spreads(k, d)}
        self._commit_mixture(_core.Mixture(**fields), columns, self._settings())

    def _assigned_spreads(self, k: int, d: int) -> dict[str, Any]:
        return {}

    def _commit_mixture(
        self, mixture: _core.Mixture, columns: Columns, settings: Mapping[str, Any]
    ) -> None:
        """Take on a mixture that was not fitted to rows."""
        fit = _core.MixtureSummary(mixture=mixture)
        self._commit(columns, fit=fit, labels=None, outliers=None, **settings)

    def _totals(self, table: Table) -> tuple[float, float, float]:
        scores = table.per_chunk(self._model.score, self._control())
        weight = math.fsum(score.weight for score in scores)
        if weight == 0:
            raise ValueError("sample_weight is zero for every row")
        log_likelihood = sum(score.log_likelihood for score in scores)
        return log_likelihood, sum(score.uncertainty for score in scores), weight

    def _criterion(self, name: str, X: ArrayLike, sample_weight: ArrayLike | None) -> float:
        log_likelihood, uncertainty, weight = self._totals(self._read(X, sample_weight))
        n_parameters = self._model.mixture.n_parameters
        return _core.criterion_value(name, log_likelihood, uncertainty, n_parameters, weight)

    def _watch(self, title: str | None = None) -> AbstractContextManager[_core.Control]:
        return watch(
            self, "log_likelihood", self.callback, self.max_time, self.verbose_interval, title
        )

    def _options(self, table: Table) -> _core.MixtureOptions:
        """Return the parameters as the core takes them, and attach any starting labels."""
        n_components = automatic(integer, "n_components", self.n_components)
        seeding, n_components = attach_start(table, self.init_params, n_components)
        fixed = fixed_parts(self.fixed)
        # With fixed parts a start may have fewer components, and the core checks how many.
        start = self._start(None if fixed else n_components, table.columns.n_columns)
        lengths = {len(part) for part in start.values()}
        if len(lengths) > 1:
            raise ValueError(
                f"The starts {', '.join(f'{part}_init' for part in start)} differ in their number "
                "of components"
            )
        fields = {
            "family": self._family,
            "n_components": n_components if fixed else next(iter(lengths), n_components),
            "max_components": optional(integer, "max_components", self.max_components),
            "algorithm": choice("algorithm", self.algorithm, ("sem", "em", "cem")),
            "criterion": optional(_criterion_name, "criterion", self.criterion) or "none",
            "min_component_size": automatic(real, "min_component_size", self.min_component_size),
            "polish": flag("polish", self.polish),
            "equal_weights": flag("equal_weights", self.equal_weights),
            "tol": real("tol", self.tol),
            "max_iter": integer("max_iter", self.max_iter),
            "n_init": integer("n_init", self.n_init),
            "seeding": seeding,
            "start": _core.Start(**start),
            "seed": seed(self.random_state),
        } | self._family_options(table)
        if is_warm := flag("warm_start", self.warm_start) and self._is_fitted():
            fields |= self._warm_options(fields, table)
        # With no start at all, True names component 0, and the core says what it lacks.
        n_started = next(iter(lengths), self.n_components_ if is_warm else 1)
        held = {part: range(n_started) if which is True else which for part, which in fixed.items()}
        return _core.MixtureOptions(**fields, fixed=_core.Fixed(**held))

    def _family_options(self, table: Table) -> dict[str, Any]:
        return {}

    def _start(self, n_components: int | None, n_columns: int) -> dict[str, Any]:
        """Return the fields of `_core.Start` that the user gave."""
        start = {}
        if self.weights_init is not None:
            start["weights"] = numbers("weights_init", self.weights_init, (n_components,))
        if self.means_init is not None:
            start["means"] = numbers("means_init", self.means_init, (n_components, n_columns))
        return start

    def _warm_options(self, fields: Mapping[str, Any], table: Table) -> dict[str, Any]:
        """Return the options that continue from the last fit, if it has the size now asked for."""
        mixture = self._model.mixture
        if fields["n_components"] not in (None, mixture.n_components):
            return {}
        if table.columns.labels() != self._columns.labels():
            raise ValueError(
                "warm_start continues from the last fit, but X has other features (columns) than "
                "that fit had"
            )
        bounds = self._state["fit"].lower_bounds
        start = _core.Start(mixture=mixture, lower_bound=bounds[-1] if bounds else None)
        options = {"n_components": mixture.n_components, "start": start}
        models = fields.get("covariance_models")
        any_rank = mixture.model.rstrip("0123456789")
        if mixture.has_covariances and (not models or {mixture.model, any_rank} & set(models)):
            options["covariance_models"] = [mixture.model]
        return options

    def _finish(self, table: Table, fit: _core.MixtureSummary, rows: Sequence[Array] = ()) -> None:
        """Take on the fit. `rows` has the labels and outliers, or is empty if it left none."""
        labels, outliers = rows or self._per_row(Model(fit.mixture).assign, table)
        # An unpolished SEM chain never converges, and is meant to run to max_iter.
        if self.polish or self.algorithm != "sem" or fit.termination != "max_iter":
            warn_if_unfinished(self, fit.termination, stacklevel=4)
        self._commit(table.columns, fit=fit, labels=labels, outliers=outliers, **self._settings())

    def _settings(self) -> dict[str, Any]:
        """Return the parameters that describe a fit, which a later `set_params` must not alter."""
        return {}

    def _fitted_settings(self) -> dict[str, Any]:
        return {name: self._state[name] for name in self._settings()}

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        fit = state["fit"]
        mixture, bounds = fit.mixture, fit.lower_bounds
        model = Model(mixture)  # First, since it checks the mixture.
        has_model = mixture.has_covariances
        parameters = {"weights_": mixture.weights, "means_": mixture.means}
        parameters |= self._family_parameters(mixture, state)
        return {name: read_only(array) for name, array in parameters.items()} | {
            "_model": model,
            "n_components_": mixture.n_components,
            "n_parameters_": mixture.n_parameters,
            "labels_": state["labels"],
            "outliers_": state["outliers"],
            "n_iter_": len(bounds),
            "converged_": fit.termination == "converged",
            "termination_": fit.termination,
            "lower_bound_": bounds[-1] if bounds else -np.inf,
            "lower_bounds_": bounds,
            "history_": [iteration_record(step, "log_likelihood") for step in fit.history],
            "criterion_": _report.criterion_of(fit),
            "selection_": [_trial_record(trial, has_model) for trial in fit.selection],
            "trials_": [_score_record(trial, has_model) for trial in fit.trials],
        }

    def _estimates(self, mixture: _core.Mixture) -> dict[str, Any]:
        """Return the attributes that hold estimates, as they would be with this mixture."""
        state = self._state | {"fit": _core.MixtureSummary(mixture=mixture)}
        found: dict[str, Any] = {"weights_": mixture.weights, "means_": mixture.means}
        found |= self._family_parameters(mixture, state)
        found |= self._column_attributes(self._columns, state)
        if mixture.noise is not None:
            found["noise_weight_"] = mixture.noise.weight
        return {name: found[name] for name in _ESTIMATES if name in found}

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        raise NotImplementedError

    def _check_state(self) -> None:
        mixture = self._model.mixture
        if mixture.family != self._family:
            raise ValueError("the mixture's family is not the estimator's")
        check_rows(self._state["labels"], self._state["outliers"], mixture.n_components)
