"""Public data sets and the peers' recorded results, read from folders outside the project."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Floats, Labels
from bench.settings import Settings


def features(settings: Settings, name: str) -> Floats:
    table = pd.read_csv(settings.data / f"{name}.csv")
    return np.ascontiguousarray(table.drop(columns="label", errors="ignore"), np.float64)


def labelled(settings: Settings, name: str) -> tuple[Floats, Labels]:
    """A set's rows and classes; class -1 is fitted but not scored."""
    labels = pd.read_csv(settings.data / f"{name}.csv", usecols=["label"])
    return features(settings, name), np.array(labels["label"])


def peer_quality(settings: Settings, kind: str) -> pd.DataFrame:
    """The peers' results on the wanted sets of a kind. A failed fit has an ARI of 0."""
    table = pd.read_csv(settings.reference / "peer_quality.csv").fillna({"ari": 0})
    return table[(table["kind"] == kind) & table["dataset"].map(settings.wants)]


def set_names(settings: Settings, kind: str = "real") -> list[str]:
    return list(peer_quality(settings, kind)["dataset"].unique())


def reference_json(settings: Settings, name: str) -> Any:
    return json.loads((settings.reference / f"{name}.json").read_text())
