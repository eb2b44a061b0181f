"""Saving and loading estimators as versioned JSON."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._encoding import decode_array, decode_scalar, encode_array, encode_scalar
from ._estimator import Estimator, without_lazy
from ._table import Columns, is_dask

_FORMAT = "mixscout"
FORMAT_VERSION = 1
#: The only classes that a file can name, apart from the estimators.
_RECORDS = {name: kind for name, kind in vars(_core).items() if hasattr(kind, "as_dict")}


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, exact to the bit.

    The file appears whole or not at all: if writing fails, an older file at `path` is kept.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of this package. A `callback` or a random generator object is saved
        as None, and per-row attributes that are lazy are left out.
    path : str or path-like

    Examples
    --------
    >>> import tempfile
    >>> import mixscout as ms
    >>> model = ms.PoissonMixture(1).fit([[3], [4], [8]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ms.save(model, f"{folder}/model.json")
    ...     ms.load(f"{folder}/model.json").rates_
    array([[5.]])
    """
    if type(model) not in _estimators().values():
        raise ValueError(f"save takes an estimator of mixscout, not {type(model).__name__}")
    model._require_fit()
    content = _encode(model)
    document = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": _core.version(),
        "sha256": _checksum(content),
        "model": content,
    }
    _write_atomically(Path(path), json.dumps(document, allow_nan=False) + "\n")


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is truncated, inconsistent or of a newer version.
    """
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated, or is not valid JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} is not a model file of mixscout")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is inconsistent: its version is {version!r}")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has version {version} of the file format, which is newer than the version "
            f"{FORMAT_VERSION} that mixscout {_core.version()} reads. Upgrade mixscout."
        )
    try:
        if document["sha256"] != _checksum(document["model"]):
            raise ValueError("it was damaged or edited, so its checksum does not match")
        model = _decode_estimator(document["model"])
        model._require_fit()
    except ValueError as error:
        raise ValueError(f"{path} is inconsistent: {error}") from None
    except (TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        problem = f"a field is missing or has the wrong type ({error!r:.200})"
        raise ValueError(f"{path} is inconsistent: {problem}") from error
    return model


def _estimators() -> dict[str, type[Estimator]]:
    import mixscout

    exported = {name: vars(mixscout).get(name) for name in mixscout.__all__}
    return {
        name: kind
        for name, kind in exported.items()
        if isinstance(kind, type) and issubclass(kind, Estimator)
    }


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _write_atomically(path: Path, text: str) -> None:
    target = path.resolve()  # A link keeps pointing at the model.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        error.filename, error.filename2 = str(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _encode(value: Any) -> Any:
    if isinstance(value, Estimator):
        return _encode_estimator(value)
    if type(value) in _RECORDS.values():
        return {"type": "record", "name": type(value).__name__, "fields": _each(value.as_dict())}
    if isinstance(value, list | tuple):
        items = [_encode(item) for item in value]
        return items if isinstance(value, list) else {"type": "tuple", "items": items}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return encode_array(np.asarray(value))
    return encode_scalar(value)


def _each(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _encode(value) for name, value in values.items()}


def _encode_estimator(model: Estimator) -> dict[str, Any]:
    unsaved = (np.random.RandomState, np.random.Generator)
    parameters = {
        name: None if callable(value) or isinstance(value, unsaved) else value
        for name, value in model.get_params(deep=False).items()
        if not is_dask(value)
    }
    node = {"type": "estimator", "name": type(model).__name__, "parameters": _each(parameters)}
    if not model.__sklearn_is_fitted__():
        return node
    n_columns, names = model._columns
    return node | {
        "n_features": n_columns,
        "feature_names": None if names is None else names.tolist(),
        "state": _each(without_lazy(model._state)),
    }


def _decode(node: Any) -> Any:
    if isinstance(node, list):
        return [_decode(item) for item in node]
    match node:
        case {"type": "estimator"}:
            return _decode_estimator(node)
        case {"type": "record"}:
            return _RECORDS[node["name"]](**_decode_each(node["fields"]))
        case {"type": "tuple"}:
            return tuple(_decode(node["items"]))
        case {"type": "array"}:
            return decode_array(node)
    return decode_scalar(node)


def _decode_each(nodes: dict[str, Any]) -> dict[str, Any]:
    return {name: _decode(node) for name, node in nodes.items()}


def _decode_estimator(node: dict[str, Any]) -> Estimator:
    model = _estimators()[node["name"]](**_decode_each(node["parameters"]))
    if "state" not in node:
        return model
    n_columns, names = node["n_features"], node["feature_names"]
    if type(n_columns) is not int:
        raise ValueError("the number of features is not an integer")
    if names is not None:
        if len(names) != n_columns or not all(isinstance(name, str) for name in names):
            raise ValueError(f"there is not one name for each of the {n_columns} features")
        names = np.array(list(names), object)
    model._commit(Columns(n_columns, names), **_decode_each(node["state"]))
    model._check_state()
    return model
