"""Migrates a file of format version 1, in which Python wrote the core's structs field by field."""

from __future__ import annotations

import contextlib
import hashlib
import json
from typing import Any

import numpy as np

from . import _core
from ._encoding import decode_array, decode_scalar

Json = dict[str, Any]

#: For each record, the fields that version 2 names differently, or with None no longer has.
_RENAMED: dict[str, dict[str, str | None]] = {
    "Mixture": {"model": "covariance_model", "classes": "known_classes"},
    "Trial": {"model": "covariance_model", "n_rows": "total_weight"},
    "MixtureSummary": {
        "n_rows": "total_weight",
        "lower_bounds": "log_likelihoods",
    },
    "Statistics": {"least_likely": None},
    "Survey": {"rows": "n_rows", "weight": "total_weight", "sampled": "sample"}
    | dict.fromkeys(("class_weights", "labelled", "distinct")),
    "Stream": {"summary": "fit"},
    "SequentialSummary": {"history": "passes"},
    "KMeansSummary": {"n_rows": "total_weight", "history": "inertias"},
}
#: The entries of an estimator's state that stay in Python's part of the file.
_PYTHON_STATE = ("labels", "outliers", "layout", "per_cluster", "known")


def checksum(estimator: Json) -> str:
    return hashlib.sha256(json.dumps(estimator, sort_keys=True).encode()).hexdigest()


def parse(content: bytes) -> Json | None:
    """Return the document, if it is a whole one of version 1."""
    with contextlib.suppress(ValueError, RecursionError):
        match json.loads(content):
            case {"format": "mixscout", "version": 1} as document:
                return dict(document)
    return None


def migrate(document: Json) -> tuple[_core.SavedModel, Json]:
    """Return the core's part and Python's part of the same model in version 2."""
    estimator = document["model"]
    if document["sha256"] != checksum(estimator):
        raise ValueError("it was damaged or edited, so its checksum does not match")
    model = _model(estimator["name"], estimator["state"])
    model["column_names"] = estimator["feature_names"] or []
    saved = _core.load(json.dumps({"format": "mixscout", "version": 2, "model": model}).encode())
    return saved, _estimator(estimator, saved.n_columns)


def _model(name: str, state: Json) -> Json:
    if "stream" in state:
        return {"kind": "stream", **_core_value(state["stream"])}
    if "fit" in state:
        kinds = {"SequentialClassifier": "sequential", "AdaptiveKMeans": "kmeans"}
        return {"kind": kinds.get(name, "mixture"), **_core_value(state["fit"])}
    grouped = {
        "mixture_fit": _core_value(state["mixture"]["state"]["fit"]),
        "grouping": _core_value(state["grouping"]),
    }
    if name == "MixtureClustering":
        return grouped | {
            "kind": "clustering",
            "n_clusters": state["n_clusters"],
            "solutions": _core_value(state["solutions"]),
        }
    return grouped | {
        "kind": "classifier",
        "n_known_classes": len(decode_array(state["known"])),
        "n_new_classes": state["n_new"],
    }


def _core_value(node: Any) -> Any:
    match node:
        case list():
            return [_core_value(item) for item in node]
        case {"type": "record"}:
            renamed = _RENAMED.get(node["name"], {})
            fields = {renamed.get(key, key): value for key, value in node["fields"].items()}
            return {key: _core_value(value) for key, value in fields.items() if key is not None}
        case {"type": "array"}:
            array = decode_array(node)
            if array.dtype.kind == "f" and not np.isfinite(array).all():
                array = np.where(np.isfinite(array), array.astype(object), array.astype(str))
            return array.tolist() if array.size > 0 else []
        case {"type": "float"}:
            return repr(decode_scalar(node))
    return node


def _estimator(node: Json, n_columns: int) -> Json:
    if node["n_features"] != n_columns:
        raise ValueError(f"the model has {n_columns} columns, and n_features is another number")
    state = {key: node["state"][key] for key in _PYTHON_STATE if key in node["state"]}
    if "mixture" in node["state"]:
        state["mixture"] = _estimator(node["state"]["mixture"], n_columns)
    return {key: node[key] for key in ("type", "name", "parameters")} | {"state": state}
