"""Public data sets and the peers' recorded results, read from folders outside the project."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import UNLABELLED, Floats, Labels
from bench.settings import Settings


def features(settings: Settings, name: str) -> Floats:
    table = pd.read_csv(settings.data / f"{name}.csv")
    return np.ascontiguousarray(table.drop(columns="label", errors="ignore"), np.float64)


def labelled(settings: Settings, name: str) -> tuple[Floats, Labels]:
    """A set's rows and classes; class -1 is fitted but not scored."""
    labels = pd.read_csv(settings.data / f"{name}.csv", usecols=["label"])
    return features(settings, name), np.array(labels["label"])


def corpus_set(settings: Settings, suite: str, name: str) -> tuple[Floats, Labels]:
    """A set from the data folder, or else from its suite's folder in the corpus beside that."""
    if (settings.data / f"{name}.csv").exists():
        return labelled(settings, name)
    stored = np.load(settings.data.resolve().parent / "corpus" / suite / f"{name}.npz")
    return stored["X"], stored["y"]


def n_classes(y: Labels) -> int:
    return len(set(y) - {UNLABELLED})


def set_names(settings: Settings) -> list[str]:
    """The wanted sets of the textbook suite."""
    table = pd.read_csv(settings.reference / "corpus_peers.csv").query("suite == 'textbook'")
    return [name for name in table["set"].unique() if settings.wants(name)]


def reference_json(settings: Settings, name: str) -> Any:
    return json.loads((settings.reference / f"{name}.json").read_text())
