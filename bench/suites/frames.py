"""Data frames as people hold them, against recorded fits of poLCA and StepMix."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import mixscout as ms
from bench import tables
from bench.figures import Figure
from bench.scores import ari
from bench.settings import Settings
from bench.suites.corpus import SEEDS


def _read(settings: Settings, name: str) -> pd.DataFrame:
    return pd.read_csv(settings.data.resolve().parent / "corpus" / "frames" / f"{name}.csv")


def _shortfall(frame: pd.DataFrame, k: int, wanted: float, **options: object) -> float:
    """How far the worst seed's log-likelihood is below the peer's."""
    fits = (ms.LatentClassMixture(k, random_state=s, **options).fit(frame) for s in SEEDS)
    return wanted - len(frame) * min(fit.score(frame) for fit in fits)


def latent_classes(settings: Settings) -> Iterator[Figure]:
    """LatentClassMixture against poLCA's choice of k and its likelihoods, and StepMix's."""
    peers = tables.reference_json(settings, "peer_fits")
    polca = pd.DataFrame(peers["poLCA_1.6.0.1"])
    for name in filter(settings.wants, ("carcinoma", "gss82", "values", "cheating")):
        frame = _read(settings, name).drop(columns="GPA", errors="ignore").astype("category")
        best = polca[polca["set"] == name].sort_values("bic").iloc[0]
        fits = [ms.LatentClassMixture(random_state=seed).fit(frame) for seed in SEEDS]
        gap = max(abs(fit.bic(frame) - best["bic"]) for fit in fits)
        agrees = all(fit.n_components_ == best["k"] for fit in fits)
        yield Figure("BIC against poLCA's", name, gap, at_most=0.5, agrees=agrees)
    wanted = polca.query("set == 'election'")["loglik"].item()
    gap = _shortfall(_read(settings, "election").iloc[:, :12], 3, wanted)
    yield Figure("Log-likelihood below poLCA's", "election k=3", gap, at_most=0.5)
    for case, peer in peers["StepMix_3.0.0"].items():
        name, _, k = case.partition(" k=")
        if name not in ("heart", "byar"):
            continue
        frame = _read(settings, name)[peer["continuous"] + peer["categorical"]]
        frame = frame.astype(dict.fromkeys(peer["categorical"], "category"))
        if name == "byar":
            frame["Size.of.primary.tumour"] **= 0.5
            acid = "Serum.prostatic.acid.phosphatase"
            frame[acid] = np.log(frame[acid])
        gap = _shortfall(frame, int(k), peer["loglik"], covariance_type="diag")
        yield Figure("Log-likelihood below StepMix's", case, gap, at_most=0.5)


def mixed_frames(settings: Settings) -> Iterator[Figure]:
    """The mean ARI of MixtureClustering on two frames with categories."""
    shops, penguins = _read(settings, "wholesale"), _read(settings, "penguins_raw")
    channel, region = shops.pop("Channel"), shops.pop("Region").astype("category")
    species = penguins.pop("Species")
    for name, frame, truth, goal in (
        ("wholesale", np.log(shops).assign(Region=region), channel, 0.55),
        ("penguins_raw", penguins, species, 0.6),
    ):
        found = [ms.MixtureClustering(random_state=seed).fit_predict(frame) for seed in SEEDS]
        scores = [ari(pd.factorize(truth)[0], labels) for labels in found]
        yield Figure("Mean ARI", name, np.mean(scores), at_least=goal)


def credit(settings: Settings) -> Iterator[Figure]:
    """The k of GaussianMixture over six seeds, on sums of money that are often zero."""
    frame = _read(settings, "credit_data").select_dtypes("number")
    found = [ms.GaussianMixture(random_state=seed).fit(frame).n_components_ for seed in range(6)]
    ratio = (max(found) - 1) / min(found)
    yield Figure("(Largest k - 1) / smallest", "credit_data", ratio, at_most=1.3, note=str(found))
