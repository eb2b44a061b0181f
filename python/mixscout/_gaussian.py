"""The Gaussian mixture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from . import _core
from ._arrays import Array
from ._control import Callback
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, bad_parameter, flag, numbers, real
from ._table import Columns, Table

if TYPE_CHECKING:
    from typing_extensions import Self

#: scikit-learn's names, each of which has its own shape of covariances.
_LAYOUTS = {"full": "VVV", "tied": "EEE", "diag": "VVI", "spherical": "VII"}
ColumnChoice = int | str | Sequence[int | str]


class GaussianMixture(BaseMixture):
    """A mixture of normal distributions that chooses its own size and covariance model.

    It takes the parameters of scikit-learn's ``GaussianMixture``. It also takes missing values and
    sample weights, and sets far outliers aside.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The number of components; ``"auto"`` chooses it by `criterion`.
    covariance_type : str or list of str, default="auto"
        ``"full"``, ``"tied"``, ``"diag"``, ``"spherical"``, or one of the 14 codes that say whether
        volume, shape and orientation are Equal, Variable or the Identity, such as ``"VVE"``. A list
        is searched. ``"auto"`` searches the eight models that ignore the columns' units.
    max_components : int, optional
        An upper bound on the number that is chosen.
    algorithm : {"sem", "em", "cem"}, default="sem"
        Each row joins a drawn component (stochastic EM), all of them in proportion (EM), or its
        most probable one (classification EM).
    criterion : {"bic", "icl", "aic"} or None, default="bic"
        What ranks the models. None leaves the number of components to SEM's size rule alone.
    min_component_size : "auto" or float, default="auto"
        SEM removes a component that draws fewer rows. ``"auto"`` is at most 8, or
        ``(d + 1) * n ** 0.25`` with ``criterion=None``.
    polish : bool, default=True
        Finish SEM's best iterate with EM.
    equal_weights : bool, default=False
        Fix the proportions at 1/k.
    noise : bool, default=False
        Add a uniform background component, whose rows get the label -1.
    reg_covar : "auto" or float, default="auto"
        A number is added to every variance, so 0 is plain maximum likelihood. ``"auto"`` uses
        floors that follow the data's spread and rounding, and sets far outliers aside.
    tol : float, default=1e-6
        EM stops when the mean log-likelihood is estimated to be this close to its limit.
        0 makes exactly `max_iter` steps.
    max_iter : int, default=500
        The most iterations of the final run.
    n_init : int, default=1
        Multiplies the number of starts.
    init_params : str or array-like, default="auto"
        ``"auto"`` (the search's own starts), ``"uniform"`` (responsibilities of 1/k), ``"kmeans"``,
        ``"k-means++"``, ``"random"``, ``"random_from_data"``, starting labels from 0 of shape
        (n_samples,), or responsibilities of shape (n_samples, n_components).
    weights_init, means_init, precisions_init : array-like, optional
        Starting parameters, in the shapes of `weights_`, `means_` and `precisions_`. A start is
        followed, with no search; what it leaves out comes from `init_params`.
    warm_start : bool, default=False
        Start from the last fit, unless `n_components` now asks for another size.
    callback : callable, optional
        Gets each iteration's record, as in `history_`. Returning true ends the fit with the best
        model so far.
    max_time : float, optional
        Seconds after which the fit returns the best model so far, with a ``ConvergenceWarning``.
    random_state : int, RandomState or Generator, optional
        The same integer gives the same bits, with any number of threads.
    n_threads : int, optional
        By default, all the cores that the process may use.
    verbose : bool or int, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        The fewest iterations between updates of the bar.

    Attributes
    ----------
    n_components_ : int
    covariance_type_ : str
        The chosen model's code, or scikit-learn's name if that was asked for.
    weights_ : ndarray of shape (n_components_,)
        The proportions. With `noise_weight_` they sum to 1.
    noise_weight_ : float
        The proportion of the noise component; 0 without one.
    means_ : ndarray of shape (n_components_, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        In scikit-learn's shapes if one of its four names was asked for, otherwise of shape
        (n_components_, n_features, n_features).
    labels_ : ndarray of shape (n_samples,)
        The component of each training row. Labels of more than 2**24 rows are int16.
    outliers_ : ndarray of bool of shape (n_samples,)
        The training rows that were set aside. They still get their nearest component.
    n_parameters_ : int
        The number of free parameters.
    converged_ : bool
    termination_ : {"converged", "max_iter", "max_time", "callback"}
        Why the fit ended.
    n_iter_ : int
        The iterations of the final run.
    lower_bounds_ : list of float
        The mean log-likelihood at each of them.
    lower_bound_ : float
        The last of these.
    history_ : list of dict
        ``iteration``, ``stage``, ``n_components`` and ``log_likelihood`` (the mean of a row), from
        the winning start to the end. ``pandas.DataFrame`` accepts it.
    selection_ : list of dict
        Each model tried, the chosen one first: ``covariance_type``, ``n_components``,
        ``n_parameters``, ``log_likelihood``, ``criterion``, ``n_rows`` (on large data most models
        see a subsample) and ``delta``, the criterion less the best one on the same rows.
    criterion_ : {"bic", "icl", "aic"}
        The criterion in `selection_`.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only after a fit to a data frame with named columns.

    Notes
    -----
    To set up a model by hand, assign `weights_`, `means_` and `covariances_`. The arrays cannot be
    edited in place.

    See Also
    --------
    MixtureClustering : Joins components into clusters that need not be normal.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(0, 1, (300, 2)), rng.normal(8, 1, (200, 2))])
    >>> model = ms.GaussianMixture(random_state=0).fit(X)
    >>> model.n_components_
    2
    >>> np.sort(model.weights_).round(2)
    array([0.4, 0.6])
    >>> model.impute([[8.0, np.nan]]).round()
    array([[8., 8.]])
    """

    _family = "gaussian"

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        covariance_type: str | Sequence[str] = "auto",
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
            warm_start=warm_start,
            callback=callback,
            max_time=max_time,
            random_state=random_state,
            n_threads=n_threads,
            verbose=verbose,
            verbose_interval=verbose_interval,
        )
        self.covariance_type = covariance_type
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
        ndarray of shape (n_samples, n_features)
            A new array; X is left as it is.
        """
        table = self._read(X)
        return self._per_row(self._model.impute, table)

    def marginal(self, columns: ColumnChoice) -> Self:
        """Return the distribution of some columns.

        Parameters
        ----------
        columns : int, str, or a list of them
            Positions or names, in the order wanted.

        Returns
        -------
        GaussianMixture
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
        GaussianMixture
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
            init_params="auto", weights_init=None, means_init=None, precisions_init=None
        )
        columns = Columns(len(positions), None if names is None else names[positions])
        model._commit_mixture(mixture, columns, self._fitted_settings())
        return model

    def _layout(self) -> str | None:
        name = self.covariance_type
        return name if isinstance(name, str) and name in _LAYOUTS else None

    def _covariance_models(self) -> list[str]:
        names: Any = self.covariance_type
        if isinstance(names, str):
            names = [] if names == "auto" else [names]
        elif not (
            isinstance(names, list | tuple | np.ndarray)
            and len(names) > 0
            and all(isinstance(name, str) for name in names)
        ):
            raise bad_parameter("covariance_type", "a name, a code or a list of them", names)
        return list(dict.fromkeys(map(_core.covariance_code, names)))

    def _family_options(self) -> dict[str, Any]:
        return {
            "covariance_models": self._covariance_models(),
            "noise": flag("noise", self.noise),
            "reg_covar": automatic(real, "reg_covar", self.reg_covar),
        }

    def _start(self, n_components: int | None, n_columns: int) -> dict[str, Any]:
        start = super()._start(n_components, n_columns)
        if self.precisions_init is None:
            return start
        k = n_components if n_components is not None else next(map(len, start.values()), None)
        return start | {"precisions": self._spreads("precisions_init", k, n_columns)}

    def _spreads(self, name: str, k: int | None, d: int) -> list[Array]:
        """Return an attribute in scikit-learn's shape as k matrices, each d x d or d x 1."""
        layout = self._layout()
        shape = {"tied": (d, d), "diag": (k, d), "spherical": (k,)}.get(layout or "", (k, d, d))
        spreads = numbers(name, vars(self).get(name), shape)
        if layout == "tied":
            if k is None:
                raise ValueError(f"A tied {name} needs n_components, which is 'auto'")
            _core.check_limits(k, d)
            return [spreads] * k
        if spreads.ndim == 3:
            return list(spreads)
        return [np.broadcast_to(np.reshape(variances, (-1, 1)), (d, 1)) for variances in spreads]

    def _assigned_spreads(self, k: int, d: int) -> dict[str, Any]:
        model = _LAYOUTS[self._layout() or "full"]
        return {"model": model, "covariances": self._spreads("covariances_", k, d)}

    def _warm_options(self, fields: Mapping[str, Any], table: Table) -> dict[str, Any]:
        options = super()._warm_options(fields, table)
        models, last = fields["covariance_models"], self._model.mixture.model
        if options and (not models or last in models):
            options["covariance_models"] = [last]
        return options

    def _warm_start_fields(self) -> dict[str, Any]:
        precisions = _covariance_attributes(self._model.mixture, None)["precisions_"]
        return super()._warm_start_fields() | {"precisions": list(precisions)}

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"layout": self._layout()}

    def _attributes(self, state: Mapping[str, Any]) -> dict[str, Any]:
        attributes, layout = super()._attributes(state), state["layout"]
        mixture = attributes["_model"].mixture
        return attributes | {
            "covariance_type_": layout or mixture.model,
            "noise_weight_": 0.0 if mixture.noise is None else mixture.noise.weight,
        }

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        return _covariance_attributes(mixture, state["layout"])

    def _check_state(self) -> None:
        super()._check_state()
        layout = self._state["layout"]
        if layout is not None and _LAYOUTS[layout] != self._model.mixture.model:
            raise ValueError(f"the covariances are not of the type {layout!r}")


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
    return {"covariances_": covariances, "precisions_": precisions, "precisions_cholesky_": factors}
