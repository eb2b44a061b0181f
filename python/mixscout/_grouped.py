"""Estimators that fit a mixture and join its components into clusters or classes."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from . import _core, _report
from ._coding import Coding
from ._estimator import Estimator, check_rows
from ._families import has_other_than_measurements
from ._gaussian import GaussianMixture
from ._groups import mixture_groups
from ._latent import LatentClassMixture
from ._mixture import BaseMixture
from ._model import Model
from ._parameters import RandomState, bad_parameter
from ._summary import Section, Summary, summarise
from ._table import Table


class GroupedMixture(Estimator):
    """The state is the core's `fit`, its `mixture`, and the rows' `labels` and `outliers`."""

    mixture: BaseMixture | None
    random_state: RandomState
    verbose: int
    mixture_: BaseMixture
    _model: Model

    def predict_proba(self, X: ArrayLike) -> Any:
        """Return the probability of each cluster or class for each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_groups)
            If the mixture has ``noise=True``, one more column, the last, is the noise's.
        """
        table = self._read(X)
        return self._per_row(self._model.predict_proba, table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        mixture = self.mixture if isinstance(self.mixture, BaseMixture) else GaussianMixture()
        tags.input_tags = mixture.__sklearn_tags__().input_tags
        return tags

    def _options(self, table: Table) -> Any:
        """Return the parameters as the core takes them."""
        raise NotImplementedError

    def _mixture_options(self, table: Table) -> _core.MixtureOptions:
        return self._unfitted_mixture(_is_mixed(table))._options(table)

    def _fit_groups(self, table: Table, function: Callable[..., Any]) -> dict[str, Any]:
        """Run a fit of the core, and return the state."""
        options = self._options(table)
        mixture = self._unfitted_mixture(_is_mixed(table))
        with mixture._watch(type(self).__name__) as control:
            fit = table.fit(function, options, control)
        mixture._finish(table, fit.mixture)
        labels, outliers = table.per_row(self._model_of(fit).assign, mixture._control())
        return {"fit": fit, "mixture": mixture, "labels": labels, "outliers": outliers}

    def _model_of(self, fit: Any) -> Model:
        return Model(fit.mixture.mixture, fit.grouping)

    def _learn_coding(self, X: Any, is_stream: bool = False) -> Coding | None:
        is_coded = self.mixture is None and has_other_than_measurements(X)
        return self._unfitted_mixture(is_coded)._learn_coding(X)

    def _unfitted_mixture(self, is_mixed: bool) -> BaseMixture:
        default = LatentClassMixture if is_mixed else GaussianMixture
        template = default() if self.mixture is None else self.mixture
        if not isinstance(template, BaseMixture):
            expected = "None, or one of mixscout's mixtures, such as GaussianMixture"
            raise bad_parameter("mixture", expected, template)
        # Not a clone, which would hand the records to a copy of the callback.
        parameters = template.get_params(deep=False)
        parameters["random_state"] = copy.deepcopy(parameters["random_state"])
        for name in ("random_state", "n_threads"):
            if getattr(self, name) is not None:
                parameters[name] = getattr(self, name)
        parameters["verbose"] = self.verbose or template.verbose
        return type(template)(**parameters)

    def _group_attributes(self, state: Any) -> dict[str, Any]:
        mixture = state["mixture"]
        return {
            "_model": self._model_of(state["fit"]),
            "mixture_": mixture,
            "n_iter_": mixture.n_iter_,
            "outliers_": state["outliers"],
        }

    def _check_groups(self, n_groups: int) -> None:
        check_rows(self._state["labels"], self._state["outliers"], n_groups)

    def _summary(
        self, noun: str, facts: dict[str, Any], sections: list[Section], doubts: list[str]
    ) -> Summary:
        fit: _core.MixtureSummary = self.mixture_._state["fit"]
        labels, outliers = self._state["labels"], self._state["outliers"]
        groups = mixture_groups(noun, self._group_names(), self._model, self._columns, labels)
        # Components that were made for joining have no runners-up that a user could choose.
        rivals = _report.selection_sections(fit) if fit.selection else []
        return summarise(
            type(self).__name__,
            facts | _report.mixture_facts(fit, self._columns, outliers),
            [*groups.sections(), *sections, *rivals],
            [*_report.fit_doubts(fit.termination, outliers), *doubts, *groups.doubts(fit.n_rows)],
        )


def _is_mixed(table: Table) -> bool:
    """Test whether more than measurements remain of a frame once its identifiers are left out."""
    coding = table.columns.coding
    return coding is not None and any(column.kind != "numbers" for column in coding.columns)
