"""Writes saved files, and what they must give when loaded: `python -m tests.saved_files`.

Run it at a release. It adds the cases that the folder of the current format lacks. The files of a
released version stay as they are, to show that they still load.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mixscout as ms
from tests.estimators import ESTIMATORS, NAMES, few_labels, fit, groups, make, outputs

FOLDER = Path(__file__).parent / "saved"
#: The attributes that are recorded beside the results.
ATTRIBUTES = [
    *("weights_", "means_", "covariances_", "covariance_type_", "noise_weight_", "n_parameters_"),
    *("labels_", "outliers_", "lower_bounds_", "history_", "selection_", "termination_"),
    *("classes_", "transduction_", "decisions_", "n_clusters_", "cluster_centers_", "metric_"),
]
X, TRUTH = groups(ms.GaussianMixture, 90)
WITH_FAR_ROW = np.vstack([X, [1e5, 0, 0]])
WITH_REDUNDANT_COLUMNS = np.c_[np.ones(90), X[:, :2], 2 * X[:, 0]]
WIDE = np.random.default_rng(0).normal(np.tile(X, 22), 10).round()
TEXT_LABELS = np.array(["B cell", "T cell", None])[few_labels(TRUTH)]


def plain(kind):
    frame = pd.DataFrame(groups(kind, 90)[0], columns=NAMES)
    return fit(make(kind), frame), frame


def stream(kind, rows):
    return make(kind).partial_fit(rows[:60]).partial_fit(rows[60:]), rows


def variant(kind, rows, *labels, **parameters):
    return make(kind, **parameters).fit(rows, *labels), rows


CASES = {kind.__name__: partial(plain, kind) for kind in ESTIMATORS} | {
    "stream": lambda: stream(ms.GaussianMixture, np.where(X[70, 1] == X, np.nan, X)),
    "stream_of_counts": lambda: stream(ms.PoissonMixture, X),
    "noise": lambda: variant(ms.GaussianMixture, WITH_FAR_ROW, noise=True, covariance_type="diag"),
    "far_row": lambda: variant(ms.MixtureClustering, WITH_FAR_ROW),
    "redundant_columns": lambda: variant(ms.GaussianMixture, WITH_REDUNDANT_COLUMNS),
    "given_start": lambda: variant(
        ms.GaussianMixture, X, covariance_type=("EEE", "VEI"), init_params=TRUTH
    ),
    "marginal": lambda: (make(ms.GaussianMixture).fit(X).marginal([2, 0]), X[:, [2, 0]]),
    "text_labels": lambda: variant(
        ms.MixtureClassifier, X, TEXT_LABELS, mixture=ms.PoissonMixture().fit(X)
    ),
    "unconsolidated": lambda: variant(ms.SequentialClassifier, X, TEXT_LABELS, consolidate=False),
    "metric_per_cluster": lambda: variant(
        ms.AdaptiveKMeans, WITH_REDUNDANT_COLUMNS, metric="weighted_euclidean", per_cluster=True
    ),
    "factors": lambda: variant(ms.StudentMixture, X, covariance_type="factor"),
    "fixed": lambda: variant(
        ms.GaussianMixture, X, n_components=3, means_init=[[100, 100, 250]], fixed={"means": [0]}
    ),
    "levels": lambda: variant(ms.LatentClassMixture, X // 100, families="categorical"),
    "wide": lambda: variant(ms.MixtureClustering, WIDE),
}


def current_version():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        ms.save(ms.PoissonMixture(1).fit(X), path)
        return json.loads(path.read_text())["version"]


def recorded(folder):
    """Return what each case of a folder must give."""
    records = [json.loads(path.read_text()) for path in sorted(folder.glob("expected*.json"))]
    return {name: results for record in records for name, results in record.items()}


def write_files():
    folder = FOLDER / f"version_{current_version()}"
    folder.mkdir(parents=True, exist_ok=True)
    written, expected = recorded(folder), {}
    for name in (name for name in CASES if name not in written):
        model, rows = CASES[name]()
        ms.save(model, folder / f"{name}.json")
        results = {"X": rows[:6], **outputs(model, rows[:6])}
        results |= {key: getattr(model, key) for key in ATTRIBUTES if hasattr(model, key)}
        expected[name] = {key: np.array(value).tolist() for key, value in results.items()}
    if expected:
        n_records = len(list(folder.glob("expected*.json")))
        (folder / f"expected_{n_records + 1}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write_files()
