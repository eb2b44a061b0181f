"""Mixtures of counts and of waiting times, whose columns are independent within a component."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _core
from ._arrays import Array
from ._mixture import BaseMixture


class PoissonMixture(BaseMixture):
    """A mixture of Poisson distributions, for counts, that chooses its own size.

    Values must be whole numbers from 0, or NaN where they are missing.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The number of components; ``"auto"`` chooses it by `criterion`.
    means_init : array-like of shape (n_components, n_features), optional
        Starting rates.
    max_components, algorithm, criterion, min_component_size, polish, equal_weights
        As in `GaussianMixture`.
    tol, max_iter, n_init, init_params, weights_init, fixed, warm_start
        As in `GaussianMixture`.
    callback, max_time, random_state, n_threads, verbose, verbose_interval
        As in `GaussianMixture`.

    Attributes
    ----------
    rates_ : ndarray of shape (n_components_, n_features)
        The expected counts, equal to `means_`. The other attributes are those of `GaussianMixture`,
        without its covariances and noise.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> counts = rng.poisson(rng.choice([2, 20], size=(5000, 1)))
    >>> model = ms.PoissonMixture(random_state=0).fit(counts)
    >>> np.sort(model.rates_.ravel()).round()
    array([ 2., 20.])
    """

    _family = "poisson"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # scikit-learn's tag for input of whole numbers.
        return tags

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        return {"rates_": mixture.means}


class ExponentialMixture(BaseMixture):
    """A mixture of exponential distributions, for waiting times, that chooses its own size.

    Values must not be negative; NaN marks one that is missing.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The number of components; ``"auto"`` chooses it by `criterion`.
    means_init : array-like of shape (n_components, n_features), optional
        Starting mean times, which are the reciprocals of the rates.
    max_components, algorithm, criterion, min_component_size, polish, equal_weights
        As in `GaussianMixture`.
    tol, max_iter, n_init, init_params, weights_init, fixed, warm_start
        As in `GaussianMixture`.
    callback, max_time, random_state, n_threads, verbose, verbose_interval
        As in `GaussianMixture`.

    Attributes
    ----------
    rates_ : ndarray of shape (n_components_, n_features)
        The events per unit of time, ``1 / means_``. The other attributes are those of
        `GaussianMixture`, without its covariances and noise.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> times = rng.exponential(rng.choice([1, 100], size=(5000, 1)))
    >>> model = ms.ExponentialMixture(random_state=0).fit(times)
    >>> np.sort(model.rates_.ravel()).round(1)
    array([0., 1.])
    """

    _family = "exponential"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        return {"rates_": 1 / mixture.means}
