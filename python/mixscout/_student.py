"""The mixture of Student t distributions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array
from ._control import Callback
from ._elliptical import EllipticalMixture
from ._parameters import RandomState, numbers, real
from ._start import Fixed
from ._table import Table


class StudentMixture(EllipticalMixture):
    """A mixture of Student t distributions, for groups with heavy tails, that chooses its own size.

    A `GaussianMixture` spends extra components on such tails. This one has its parameters and
    methods, with a scale matrix and degrees of freedom in place of each covariance.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The number of components; ``"auto"`` chooses it by `criterion`.
    df : "auto", "shared" or float, default="auto"
        The degrees of freedom: the fewer, the heavier the tails. ``"auto"`` estimates one for each
        component and ``"shared"`` one for all, from 1 to 200. A number from 0.5 to 1e6 fixes them.
    covariance_type, n_factors, reg_covar, precisions_init
        As in `GaussianMixture`, for the scale matrices.
    max_components, algorithm, criterion, min_component_size, polish, equal_weights, noise
        As in `GaussianMixture`.
    tol, max_iter, n_init, init_params, weights_init, means_init, fixed, warm_start
        As in `GaussianMixture`.
    callback, max_time, random_state, n_threads, verbose, verbose_interval
        As in `GaussianMixture`.

    Attributes
    ----------
    df_ : ndarray of shape (n_components_,)
        The degrees of freedom. An estimate of 200 means that the tails look normal.
    means_ : ndarray of shape (n_components_, n_features)
        The centres.
    scales_, precisions_, precisions_cholesky_ : ndarray
        The scale matrices and their inverses, in the shapes of `GaussianMixture.covariances_`. A
        component's covariance is its scale times ``df / (df - 2)``, and infinite if ``df <= 2``.
        The other attributes are those of `GaussianMixture`.

    Notes
    -----
    To set up a model by hand, assign `weights_`, `means_`, `scales_` and `df_`.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> X = rng.choice([0, 20], size=(10_000, 1)) + rng.standard_t(3, size=(10_000, 1))
    >>> model = ms.StudentMixture(random_state=0).fit(X)
    >>> model.n_components_
    2
    >>> model.df_.round()
    array([3., 3.])
    """

    _family = "student"
    _matrices = "scales_"
    _parameter_sources: ClassVar[Mapping[str, str]] = {
        "weights_": "weights_",
        "means_": "means_",
        "df_": "df_",
        **dict.fromkeys(("scales_", "precisions_", "precisions_cholesky_"), "scales_"),
    }

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        df: float | str = "auto",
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
            covariance_type=covariance_type,
            n_factors=n_factors,
            max_components=max_components,
            algorithm=algorithm,
            criterion=criterion,
            min_component_size=min_component_size,
            polish=polish,
            equal_weights=equal_weights,
            noise=noise,
            reg_covar=reg_covar,
            tol=tol,
            max_iter=max_iter,
            n_init=n_init,
            init_params=init_params,
            weights_init=weights_init,
            means_init=means_init,
            precisions_init=precisions_init,
            fixed=fixed,
            warm_start=warm_start,
            callback=callback,
            max_time=max_time,
            random_state=random_state,
            n_threads=n_threads,
            verbose=verbose,
            verbose_interval=verbose_interval,
        )
        self.df = df

    def _tails(self) -> _core.Tails:
        if isinstance(self.df, str) and self.df in ("auto", "shared"):
            return _core.Tails(shared=self.df == "shared")
        return _core.Tails(fixed=real("df, unless it is 'auto' or 'shared',", self.df))

    def _family_options(self, table: Table) -> dict[str, Any]:
        return super()._family_options(table) | {"tails": self._tails()}

    def _assigned_spreads(self, k: int, d: int) -> dict[str, Any]:
        freedoms = numbers("df_", vars(self).get("df_"), (k,))
        return super()._assigned_spreads(k, d) | {
            "tails": self._tails(),
            "degrees_of_freedom": freedoms,
        }

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        return super()._family_parameters(mixture, state) | {"df_": mixture.degrees_of_freedom}
