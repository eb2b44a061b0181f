"""Writes a saved file of each estimator: `python -m tests.saved_files`.

Run it only for a new version of the format. The files of older versions stay as they are, to show
that they still load.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import mixscout as ms
from mixscout._saving import FORMAT_VERSION
from tests.estimators import ESTIMATORS, NAMES, fit, groups, make, outputs

FOLDER = Path(__file__).parent / "saved"


def write_files():
    folder = FOLDER / f"version_{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    expected = {}
    for kind in ESTIMATORS:
        X = pd.DataFrame(groups(kind, 90)[0], columns=NAMES)
        model = fit(make(kind), X)
        ms.save(model, folder / f"{kind.__name__}.json")
        results = {"X": X[:6], **outputs(model, X[:6])}
        expected[kind.__name__] = {key: np.array(value).tolist() for key, value in results.items()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write_files()
