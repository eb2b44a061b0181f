"""The mixture over columns of several kinds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array
from ._coding import Coding
from ._control import Callback
from ._elliptical import covariance_models
from ._estimator import reads_one_fit
from ._families import learn_coding, without_dependent
from ._mixture import BaseMixture
from ._parameters import RandomState, automatic, real
from ._read_only import read_only
from ._start import Fixed
from ._table import Columns, Table, is_dask, is_dask_frame, with_known_lengths


class LatentClassMixture(BaseMixture):
    """A mixture over categories, counts and measurements, that chooses its own size.

    Within a component the Gaussian columns have a joint covariance, and every other column is
    independent. With categorical columns alone this is latent class analysis.

    It takes a data frame as it comes. Dates and durations are read as days. Empty, constant,
    identifier and free-text columns are left out, as is a Gaussian one that follows from others.
    A level that the fit did not see counts as missing.

    Parameters
    ----------
    n_components : "auto" or int, default="auto"
        The number of components; ``"auto"`` chooses it by `criterion`.
    families : str or dict, default="auto"
        ``"gaussian"``, ``"categorical"``, ``"poisson"``, ``"negative_binomial"`` or
        ``"exponential"`` for all columns, or a dict of these by column name or position. By
        ``"auto"``, and for a column that the dict omits, text, categories and booleans are
        categorical, and numbers Gaussian.
    covariance_type, reg_covar
        As in `GaussianMixture`, for the Gaussian columns.
    max_components, algorithm, criterion, min_component_size, polish, equal_weights
        As in `GaussianMixture`.
    tol, max_iter, n_init, init_params, weights_init, fixed, warm_start
        As in `GaussianMixture`.
    callback, max_time, random_state, n_threads, verbose, verbose_interval
        As in `GaussianMixture`.

    Attributes
    ----------
    families_ : dict
        The family of each modelled column. Keys here and below are the columns' names, or their
        positions if they have none.
    left_out_ : dict
        The reason for each other column.
    categories_ : dict of ndarray
        The sorted levels of each categorical column.
    probabilities_ : dict of ndarray of shape (n_components_, n_levels)
        Their probabilities in each component.
    dispersions_ : dict of ndarray of shape (n_components_,)
        For each negative binomial column, the a for which its variance is ``mean + a * mean**2``.
    means_ : ndarray of shape (n_components_, n_features)
        NaN in the columns that are categorical or left out. Dates count days from 1970.
    covariances_ : ndarray of shape (n_components_, n_gaussian, n_gaussian)
        Of the Gaussian columns, in their order. Like `covariance_type_`, it is absent if there are
        none. The other attributes are those of `GaussianMixture`, without its precisions and noise.

    Examples
    --------
    >>> import numpy as np
    >>> import mixscout as ms
    >>> rng = np.random.default_rng(0)
    >>> keenness = rng.choice([0.1, 0.9], size=(2000, 1))
    >>> answers = np.where(rng.random((2000, 5)) < keenness, "yes", "no")
    >>> model = ms.LatentClassMixture(random_state=0).fit(answers)
    >>> model.categories_[0].tolist()
    ['no', 'yes']
    >>> np.sort(model.probabilities_[0][:, 1]).round(1)
    array([0.1, 0.9])
    >>> model.impute([["yes", "yes", "yes", "yes", None]])[0, 4]
    'yes'
    """

    _family = "mixed"
    _parameter_sources: ClassVar[Mapping[str, str]] = {}
    means_init = None

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        families: str | Mapping[Any, str] = "auto",
        covariance_type: str | Sequence[str] = "auto",
        max_components: int | None = None,
        algorithm: str = "sem",
        criterion: str | None = "bic",
        min_component_size: float | str = "auto",
        polish: bool = True,
        equal_weights: bool = False,
        reg_covar: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 500,
        n_init: int = 1,
        init_params: str | ArrayLike = "auto",
        weights_init: ArrayLike | None = None,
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
            fixed=fixed,
            warm_start=warm_start,
            callback=callback,
            max_time=max_time,
            random_state=random_state,
            n_threads=n_threads,
            verbose=verbose,
            verbose_interval=verbose_interval,
        )
        del self.means_init  # A categorical column has no mean to start from.
        self.families = families
        self.covariance_type = covariance_type
        self.reg_covar = reg_covar

    @reads_one_fit
    def impute(self, X: ArrayLike) -> Any:
        """Fill each gap with its mean, or its most probable level, given the row's other values.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_samples, n_features)

        Returns
        -------
        data frame or ndarray
            A copy of X, of the same kind if it is a frame. Left-out columns stay as they are.
        """
        rows: Any = X
        if not is_dask(rows):
            return _coding_of(self._columns).fill(
                X, self._per_row(self._model.impute, self._read(X))
            )
        self._read(X)  # Refuses other columns now, and not when the result is computed.
        if is_dask_frame(rows):
            return rows.map_partitions(self.impute, meta=rows._meta, enforce_metadata=False)
        array, dtype = (
            with_known_lengths(rows).rechunk({1: -1}),
            float if rows.dtype.kind in "fiu" else object,
        )
        return array.map_blocks(self._impute_block, meta=np.empty((0, 0), dtype))

    def _impute_block(self, block: Array) -> Any:
        return self.impute(block) if len(block) > 0 else block.astype(float)

    @reads_one_fit
    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw rows from the mixture, following `random_state`.

        Parameters
        ----------
        n_samples : int, default=1

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            Of objects, unless all values are numbers. Left-out columns hold NaN.
        labels : ndarray of shape (n_samples,)
            The component that each row came from.
        """
        values, labels = super().sample(n_samples)
        return _coding_of(self._columns).decode(values), labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _learn_coding(self, X: Any, is_stream: bool = False) -> Coding:
        if self.warm_start is True and self._is_fitted():
            return _coding_of(self._columns)
        coding = learn_coding(X, self.families, is_stream=is_stream)
        return coding if is_stream else without_dependent(coding, X, self._control())

    def _family_options(self, table: Table) -> dict[str, Any]:
        return {
            "columns": _coding_of(table.columns).core_columns(),
            "covariance_models": covariance_models(self.covariance_type),
            "reg_covar": automatic(real, "reg_covar", self.reg_covar),
        }

    def _family_parameters(
        self, mixture: _core.Mixture, state: Mapping[str, Any]
    ) -> dict[str, Array]:
        is_wide = mixture.n_columns > _core.MAX_NARROW_COLUMNS
        covariances = None if is_wide else self._build("covariances_", mixture)
        return {} if covariances is None else {"covariances_": covariances}

    def _build(self, name: str, mixture: _core.Mixture) -> Array | None:
        if name != "covariances_" or not mixture.has_covariances:
            return None
        gaussian = [a for a, column in enumerate(mixture.columns) if column.family == "gaussian"]
        part = _core.marginal(mixture, gaussian)
        return np.array([part.covariance(j) for j in range(part.n_components)])

    def _column_attributes(self, columns: Columns, state: Mapping[str, Any]) -> dict[str, Any]:
        mixture, coding = state["fit"].mixture, _coding_of(columns)
        described = [(column.family, column.n_levels) for column in mixture.columns]
        if described != [(column.family, len(column.levels)) for column in coding.columns]:
            raise ValueError("the columns' families and levels are not the mixture's")
        keys, centres, dispersions = coding.keys(), mixture.means, mixture.dispersions
        shares = np.split(mixture.probabilities, np.cumsum([n for _, n in described]), axis=1)
        means = np.full((mixture.n_components, len(keys)), np.nan)
        found: dict[str, Any] = {"categories_": {}, "probabilities_": {}, "dispersions_": {}}
        for a, column in enumerate(coding.columns):
            key = keys[column.position]
            if column.kind == "levels":
                found["categories_"][key] = read_only(column.categories())
                found["probabilities_"][key] = read_only(shares[a])
                continue
            means[:, column.position] = centres[:, a]
            if column.family == "negative_binomial":
                found["dispersions_"][key] = read_only(dispersions[:, a])
        return found | {
            "families_": {keys[column.position]: column.family for column in coding.columns},
            "left_out_": {keys[position]: why for position, why in coding.left_out.items()},
            "means_": read_only(means),
            "covariance_type_": mixture.model if mixture.has_covariances else None,
        }


def _coding_of(columns: Columns) -> Coding:
    if columns.coding is None:
        raise ValueError("the model does not describe its columns")
    return columns.coding
