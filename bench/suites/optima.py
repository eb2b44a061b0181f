"""The parts of ``quality`` that compare converged fits with recorded optima."""

from collections.abc import Iterator

import numpy as np

import mixscout as ms
from bench import tables
from bench.adapters import converged_em, mixture_class, n_parameters
from bench.arrays import Floats, Labels
from bench.figures import Figure
from bench.settings import Settings


def _with_start(settings: Settings, name: str) -> tuple[Floats, Labels]:
    if name != "faithful":
        return tables.labelled(settings, name)
    X = tables.features(settings, name)
    return X, (X[:, 0] > 3).astype(int)


def covariance_models(settings: Settings) -> Iterator[Figure]:
    """The 14 covariance models from mclust's starts. Its VVE is only a lower bound."""
    for name, entry in tables.reference_json(settings, "mclust_reference")["gaussian"].items():
        X, start = _with_start(settings, name)
        for reg_covar, at_most in ((0, 1e-3), ("auto", 0.5)):
            gaps, counts_agree = {}, True
            for code, recorded in entry["models"].items():
                model = converged_em(start, code, reg_covar).fit(X)
                shortfall = recorded["loglik"] - len(X) * model.score(X)
                gaps[code] = shortfall if code == "VVE" else abs(shortfall)
                counts_agree &= n_parameters(model, X) == recorded["n_parameters"]
            worst = max(gaps, key=gaps.__getitem__)
            what, case = "Largest log-likelihood gap", f"{name}, reg_covar={reg_covar}"
            yield Figure(what, case, gaps[worst], at_most=at_most, agrees=counts_agree, note=worst)


def weights(settings: Settings) -> Iterator[Figure]:
    """Weighted rows against mclust on repeated rows."""
    X, start = _with_start(settings, "faithful")
    counts = 1 + np.arange(len(X)) % 3
    for code, recorded in tables.reference_json(settings, "mclust_reference")["weighted"][
        "models"
    ].items():
        model = converged_em(start, code).fit(X, sample_weight=counts)
        gap = abs(counts @ model.score_samples(X) - recorded["loglik"])
        yield Figure("Log-likelihood gap", f"weighted faithful, {code}", gap, at_most=1e-3)


def families(settings: Settings) -> Iterator[Figure]:
    """Death notices and coal intervals with k = 2 and defaults: the worst of five seeds."""
    reference = tables.reference_json(settings, "mclust_reference")
    for kind, name in (("poisson", "death_notices"), ("exponential", "coal_intervals")):
        X = tables.features(settings, name)
        forms = {"rows": (X, None), "frequency table": np.unique(X, axis=0, return_counts=True)}
        for form, (rows, counts) in forms.items():
            fits = (
                mixture_class(kind)(2, random_state=seed).fit(rows, sample_weight=counts)
                for seed in range(5)
            )
            gap = max(abs(len(X) * fit.score(X) - reference[kind]["loglik"]) for fit in fits)
            yield Figure("Log-likelihood gap", f"{name}, {form}", gap, at_most=0.01)


def all_models(settings: Settings) -> Iterator[Figure]:
    """The BIC of covariance_type="all" less that of Mclust, at the worst of three seeds."""
    for peer in tables.reference_json(settings, "peer_fits")["Mclust_6.0.0_default"]:
        if peer["n"] >= 100 and settings.wants(peer["set"]):
            X = tables.features(settings, peer["set"])
            fits = (ms.GaussianMixture(covariance_type="all", random_state=s) for s in range(3))
            excess = max(model.fit(X).bic(X) for model in fits) - peer["bic"]
            yield Figure("BIC above Mclust's", peer["set"], excess, at_most=2)
