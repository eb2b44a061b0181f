"""The default fits that every hard case must survive."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

import mixscout as ms
from bench.adapters import mixture_class
from bench.arrays import Labels
from bench.datasets import hide_labels
from tests.hard_cases import Case, fault


def _mixture(case: Case, told_k: bool) -> Labels:
    model = mixture_class(case.family)(case.k if told_k else "auto", random_state=0)
    return np.asarray(model.fit_predict(case.X))


def _clustering(case: Case, told_k: bool) -> Labels:
    k = case.k if told_k else "auto"
    model = ms.MixtureClustering(mixture_class(case.family)(), n_clusters=k, random_state=0)
    return np.asarray(model.fit_predict(case.X))


def _classifier(case: Case, n_hidden: int) -> Labels:
    truth = np.arange(len(case.X)) % case.k if case.truth is None else case.truth
    model = ms.MixtureClassifier(mixture_class(case.family)(), random_state=0)
    return np.asarray(model.fit(case.X, hide_labels(truth, case.k - n_hidden, 5)).transduction_)


FITS: dict[str, Callable[[Case], Labels]] = {
    "mixture-k-given": partial(_mixture, told_k=True),
    "mixture-k-unknown": partial(_mixture, told_k=False),
    "clustering-k-given": partial(_clustering, told_k=True),
    "clustering-k-unknown": partial(_clustering, told_k=False),
    "classifier-all-labelled": partial(_classifier, n_hidden=0),
    "classifier-one-hidden": partial(_classifier, n_hidden=1),
}


def applies(fit: str, case: Case) -> bool:
    if case.name == "too_few_distinct_rows":
        return fit.endswith("k-given")
    return case.k > 1 or fit != "classifier-one-hidden"


def outcome(fit: str, case: Case) -> str | None:
    """What went wrong; None if the case was recovered, or refused as it describes."""
    try:
        labels = FITS[fit](case)
    except ValueError as error:
        return None if case.refusal and re.search(case.refusal, str(error)) else repr(error)
    return "not refused" if case.truth is None else fault(case, labels)
