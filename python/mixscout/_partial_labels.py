"""What the classifiers share: users' labels on the way out, and accuracy on labelled rows."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from . import _core
from ._arrays import Array
from ._estimator import Estimator, reads_one_fit
from ._labels import NO_LABEL, encode_labels, sorting_order, with_new_classes, with_noise_class
from ._model import Model
from ._summary import Section, listed
from ._table import map_entries

#: Half as much again as founds a class.
_STRONG_EVIDENCE = 7


class PartialLabelClassifier(ClassifierMixin, Estimator):
    """A classifier whose `_model` has one group for each class.

    The core's codes number the known classes and then the new ones, while `classes_` is sorted, as
    scikit-learn's scorers assume.
    """

    classes_: Array
    new_classes_: Array
    _model: Model
    _classes_by_code: Array
    _class_of_code: Array  # The same, and -1 for the noise.
    _code_of_class: Array

    @reads_one_fit
    def predict(self, X: ArrayLike) -> Any:
        """Return the most probable class of each row, known or new.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of `classes_`, or -1 for a row of a noise component.
        """
        table = self._read(X)
        return map_entries(self._class_of_code.take, self._per_row(self._model.predict, table))

    @reads_one_fit
    def predict_proba(self, X: ArrayLike) -> Any:
        """Return the probability of each class for each row.

        Parameters
        ----------
        X : array-like, data frame or Dask array of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. If the mixture has ``noise=True``, one more column, the
            last, is the noise's.
        """
        table = self._read(X)
        return self._per_row(partial(_probabilities, self._model, self._code_of_class), table)

    @reads_one_fit
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the rows that y labels.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            As in `fit`. Unlabelled rows are left out.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        float
        """
        table = self._read(X, sample_weight)
        true_classes = table.attach_labels(y)
        # The code of each class of the model among those of y.
        translation = encode_labels(self._class_of_code.astype(object), true_classes)
        counts = table.per_chunk(partial(_count_hits, self._model, translation), self._control())
        right, labelled = np.sum(counts, axis=0)
        return float(right / labelled)

    def _group_names(self) -> list[Any]:
        return list(self._classes_by_code)

    def _class_facts(self) -> dict[str, Any]:
        """Return the lines of a summary that name the classes."""
        return {
            "known classes": listed(self._state["known"]),
            "new classes": listed(self.new_classes_) or "none",
        }

    def _class_doubts(self) -> list[str]:
        found = zip(self.new_classes_, self._state["fit"].new_classes, strict=False)
        weak = [name for name, new in found if new.evidence < _STRONG_EVIDENCE]
        return [
            f"The evidence is weak for {listed(weak)}: it may be part of a known class."
        ] * bool(weak)

    def _evidence_sections(self) -> list[Section]:
        """Return the table of the evidence for each new class, if the fit weighed any."""
        rows = [
            (
                name,
                f"{found.evidence:.1f}",
                round(found.n_rows),
                f"{found.n_labels:.0f}",
                f"{found.expected_labels:.1f}",
                f"{found.remoteness:.1f}",
                f"{found.valley:.0%}",
            )
            for name, found in zip(self.new_classes_, self._state["fit"].new_classes, strict=False)
        ]
        header = ["class", "evidence", "rows", "labels", "expected", "remoteness", "valley"]
        title = "Evidence for the new classes (expected: the labels of a part of the known classes)"
        return [Section(title, header, rows)] if rows else []

    def _class_attributes(self, known: Array, fit: Any, codes: Any, model: Model) -> dict[str, Any]:
        """Return the attributes that name classes, given the code of each training row."""
        if known.ndim != 1 or len(set(known.tolist())) != len(known):
            raise ValueError("the known classes are not a list of different labels")
        if len(known) != fit.n_known_classes:
            raise ValueError("there is not one label for each known class")
        classes = with_new_classes(known, fit.n_new_classes)
        class_of_code = classes if model.mixture.noise is None else with_noise_class(classes)
        order = sorting_order(classes)
        return {
            "_classes_by_code": classes,
            "_class_of_code": class_of_code,
            "_code_of_class": order,
            "classes_": classes[order],
            "new_classes_": np.copy(classes[len(known) :]),
            "transduction_": None if codes is None else map_entries(class_of_code.take, codes),
        }


def _count_hits(
    model: Model, translation: Array, rows: _core.Samples, control: _core.Control
) -> tuple[float, float]:
    """Return the weight of the labelled rows that are predicted rightly, and of them all."""
    truth, weights = rows.labels, rows.weights
    predicted = translation[model.predict(rows.without_labels(), control)]
    counted = (truth != NO_LABEL) * (weights if len(weights) > 0 else 1)
    return counted[predicted == truth].sum(), counted.sum()


def _probabilities(
    model: Model, order: Array, rows: _core.Samples, control: _core.Control
) -> Array:
    probabilities = model.predict_proba(rows, control)
    moved = np.flatnonzero(order != np.arange(len(order)))
    probabilities[:, moved] = probabilities[:, order[moved]]
    return probabilities
