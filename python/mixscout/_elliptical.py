"""What the Gaussian and Student mixtures share: one matrix over all columns for each component."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack
from sklearn.base import clone

from . import _core
from ._arrays import Array
from ._control import Callback
from ._frames import like_frame
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, bad_parameter, flag, integer, numbers, real
from ._start import Fixed
from ._table import Columns, Table

if TYPE_CHECKING:
    from typing_extensions import Self

#: scikit-learn's names, each of which has its own shape of covariances.
_LAYOUTS = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
ColumnChoice = int | str | Sequence[int | str]


class EllipticalMixture(BaseMixture):
    """A mixture with a covariance model."""

    #: The attribute that holds the components' matrices.
    _matrices: ClassVar[str]

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        covariance_type: str | Sequence[str] = "auto",
        n_factors: int | str = "auto",
        max_components: int | None = None,
        algorithm: str = "sem",
        criterion: str | None = "bic",
        min_component_size: float | str = "auto",
        polish: bool = True,
        equal_weights: bool = False,
        noise: bool = False,
        reg_covar: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 500,
        n_init: int = 1,
        init_params: str | ArrayLike = "auto",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        fixed: Fixed | None = None,
        warm_start: bool = False,
        callback: Callback | None = None,
        max_time: float | None = None,
        random_state: RandomState = None,
        n_threads: int | None = None,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        super().__init__(
            n_components,
            max_components=max_components,
            algorithm=algorithm,
            criterion=criterion,
            min_component_size=min_component_size,
            polish=polish,
            equal_weights=equal_weights,
            tol=tol,
            max_iter=max_iter,
            n_init=n_init,
            init_params=init_params,
            weights_init=weights_init,
            means_init=means_init,
            fixed=fixed,
            warm_start=warm_start,
            callback=callback,
            max_time=max_time,
            random_state=random_state,
            n_threads=n_threads,
            verbose=verbose,
            verbose_interval=verbose_interval,
        )
        self.covariance_type = covariance_type
        self.n_factors = n_factors
        self.noise = noise
        self.reg_covar = reg_covar
        self.precisions_init = precisions_init

    def impute(self, X: ArrayLike) -> Any:
        """Replace each missing value by its mean given the row's observed values.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray or data frame of shape (n_samples, n_features)
            A frame of floats with the names and index of X, if X is a frame. X is left as it is.
        """
        table = self._read(X)
        return like_frame(X, self._per_row(self._model.impute, table))

    def marginal(self, columns: ColumnChoice) -> Self:
        """Return the distribution of some columns.

        Parameters
        ----------
        columns : int, str, or a list of them
            Positions or names, in the order wanted.

        Returns
        -------
        estimator
            A fitted model of these columns, without the attributes of training rows.
        """
        self._require_fit()
        chosen = self._columns.positions(columns)
        return self._derived(_core.marginal(self._model.mixture, chosen), chosen)

    def condition(self, columns: ColumnChoice, values: ArrayLike) -> Self:
        """Return the distribution of the other columns, given the values of some.

        Parameters
        ----------
        columns : int, str, or a list of them
            Positions or names.
        values : float or array-like of shape (len(columns),)

        Returns
        -------
        estimator
            A fitted model of the other columns, in their order.
        """
        self._require_fit()
        given = self._columns.positions(columns)
        known = numbers("values", np.atleast_1d(values), (len(given),))
        others = [i for i in range(self.n_features_in_) if i not in given]
        return self._derived(_core.condition(self._model.mixture, given, known), others)

    def _derived(self, mixture: _core.Mixture, positions: list[int]) -> Self:
        names = self._columns.names
        model: Self = clone(self).set_params(
            init_params="auto", weights_init=None, means_init=None, precisions_init=None, fixed=None
        )
        columns = Columns(len(positions), None if names is None else names[positions])
        model._commit_mixture(mixture, columns, self._fitted_settings())
        return model

    def _layout(self) -> str | None:
        name = self.covariance_type
        return name if isinstance(name, str) and name in _LAYOUTS else None

    def _family_options(self, table: Table) -> dict[str, Any]:
        return {
            "covariance_models": self._covariance_models(),
            "noise": flag("noise", self.noise),
            "reg_covar": automatic(real, "reg_covar", self.reg_covar),
        }

    def _covariance_models(self) -> list[str]:
        models = covariance_models(self.covariance_type)
        rank = automatic(integer, "n_factors", self.n_factors)
        if rank is None:
            return models
        # The core's code for a model with any number of factors ends in "+".
        ranked = [f"{code}{rank}" if code.endswith("+") else code for code in models or ["VVV+"]]
        return list(map(_core.covariance_code, ranked))

    def _start(self, n_components: int | None, n_columns: int) -> dict[str, Any]:
        start = super()._start(n_components, n_columns)
        if self.precisions_init is None:
            return start
        k = n_components if n_components is not None else next(map(len, start.values()), None)
        if k is None and self.fixed and self._layout() == "tied":
            k = 1
        return start | {"precisions": self._spreads("precisions_init", k, n_columns)}

    def _spreads(self, name: str, k: int | None, d: int) -> list[Array]:
        """Return an attribute in scikit-learn's shape as k matrices, each d x d or d x 1."""
        layout = self._layout()
        shape = {"tied": (d, d), "diag": (k, d), "spherical": (k,)}.get(layout or "", (k, d, d))
        spreads = numbers(name, vars(self).get(name), shape)
        if layout == "tied":
            if k is None:
                raise ValueError(f"A tied {name} needs n_components, which is 'auto'")
            _core.check_matrix_limit(k, d, "tied")
            return [spreads] * k
        if spreads.ndim == 3:
            return list(spreads)
        return [np.broadcast_to(np.reshape(variances, (-1, 1)), (d, 1)) for variances in spreads]

    def _assigned_spreads(self, k: int, d: int) -> dict[str, Any]:
        if self._matrices not in vars(self) and "_model" in vars(self):
            return {}  # They were never built, and stay as they are.
        model = _LAYOUTS[self._layout() or "full"]
        return {"model": model, "covariances": self._spreads(self._matrices, k, d)}

    def _commit(self, columns: Columns, **state: Any) -> None:
        # Inside a clustering that left out an identifier, it is a model of the other columns.
        super()._commit(columns._replace(coding=None), **state)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"layout": self._layout()}

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        attributes, layout = super()._attributes(state), state["layout"]
        mixture = attributes["_model"].mixture
        return attributes | {
            "covariance_type_": "factor" if mixture.n_factors else layout or mixture.model,
            "n_factors_": mixture.n_factors or None,
            "noise_weight_": 0.0 if mixture.noise is None else mixture.noise.weight,
        }

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        if mixture.n_factors:
            stored = np.array(mixture.covariances)
            loadings = stored[:, :, 1 : 1 + mixture.n_factors]
            return {"noise_variances_": stored[:, :, 0], "loadings_": loadings}
        if state["layout"] in (None, "full") and mixture.n_columns > _core.MAX_NARROW_COLUMNS:
            return {}
        attributes = _covariance_attributes(mixture, state["layout"])
        return {self._matrices: attributes.pop("covariances_"), **attributes}

    def _build(self, name: str, mixture: _core.Mixture) -> Array | None:
        is_matrices = self._parameter_sources.get(name) == self._matrices
        return _built_matrices(mixture, name) if is_matrices else None

    def _check_state(self) -> None:
        super()._check_state()
        layout = self._state["layout"]
        if layout is not None and _LAYOUTS[layout] != self._model.mixture.model:
            raise ValueError(f"the covariances are not of the type {layout!r}")


def covariance_models(names: Any) -> list[str]:
    """Return the codes that a `covariance_type` stands for; none for "auto"."""
    if isinstance(names, str):
        names = {"auto": [], "all": _core.all_covariance_models()}.get(names, [names])
    elif not (
        isinstance(names, list | tuple | np.ndarray)
        and len(names) > 0
        and all(isinstance(name, str) for name in names)
    ):
        raise bad_parameter("covariance_type", "a name, a code or a list of them", names)
    return list(dict.fromkeys(map(_core.covariance_code, names)))


def _covariance_attributes(mixture: _core.Mixture, layout: str | None) -> dict[str, Array]:
    """Return the covariances and their inverses in the shape that `layout` has in scikit-learn."""
    if layout in ("diag", "spherical"):
        variances = np.array(mixture.covariances)[:, :, 0]
        covariances = variances if layout == "diag" else variances[:, 0]
        factors, precisions = 1 / np.sqrt(covariances), 1 / covariances
    else:
        components = range(1 if layout == "tied" else mixture.n_components)
        covariances = np.array([mixture.covariance(j) for j in components])
        factors = np.array([mixture.precision_cholesky(j) for j in components])
        if layout == "tied":
            covariances, factors = covariances[0], factors[0]
        precisions = factors @ factors.swapaxes(-1, -2)
    _restore_known_precisions(precisions, mixture, layout)
    return {"covariances_": covariances, "precisions_": precisions, "precisions_cholesky_": factors}


def _built_matrices(mixture: _core.Mixture, name: str) -> Array:
    """Return one attribute of shape (k, d, d). At these sizes LAPACK is the quicker."""
    matrices = np.empty((mixture.n_components, mixture.n_columns, mixture.n_columns))
    for j in range(len(matrices)):
        matrix = mixture.covariance(j)
        if name.startswith("precisions"):
            matrix = lapack.dtrtri(np.linalg.cholesky(matrix), lower=True)[0].T
        matrices[j] = matrix @ matrix.T if name == "precisions_" else matrix
    if name == "precisions_":
        _restore_known_precisions(matrices, mixture, None)
    return matrices


def _restore_known_precisions(
    precisions: Array, mixture: _core.Mixture, layout: str | None
) -> None:
    """Put back the fixed precisions as they were given: inverting twice changes the last bits."""
    for j, known in enumerate(mixture.known):
        if (given := known.precision).size == 0:
            continue
        dense = np.diagflat(given) if given.shape[1] == 1 else given
        laid_out = {"diag": np.diagonal(dense), "spherical": dense[0, 0]}.get(layout or "", dense)
        precisions[... if layout == "tied" else j] = laid_out
