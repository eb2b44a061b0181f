"""Saving and loading estimators.

The core writes and reads the file, with the fit in it. The part that is Python's own holds the
estimator's class and parameters, and whatever else is in its state.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core, _version_1
from ._coding import Coding
from ._encoding import decode_array, decode_scalar, encode_array, encode_scalar
from ._estimator import Estimator, reads_one_fit, without_lazy
from ._files import write_atomically
from ._partial_labels import PartialLabelClassifier
from ._table import Columns, is_dask

#: The entries of a state that the core saves. A stream holds its fit.
_CORE_STATE = ("stream", "fit")


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, exact to the bit.

    The file appears whole or not at all: if writing fails, an older file at `path` is kept.
    A C++ program can read it too.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of this package. A `callback` or a random generator object is saved
        as None, a `mixture` parameter as unfitted, and per-row attributes that are lazy not at all.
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
    write_atomically(Path(path), _core.save(_saved_model(model)))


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
    content = Path(path).read_bytes()
    try:
        return _restore(*_read(content))
    except ValueError as error:
        problem = str(error)
    except (TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        problem = f"a field is missing or has the wrong type ({error!r:.200})"
    # The core says what is wrong with "the file". Whatever is found after that is a contradiction.
    verdict = problem if problem.startswith("the file ") else f"is inconsistent: {problem}"
    raise ValueError(f"{path} {verdict.removeprefix('the file ')}")


def _read(content: bytes) -> tuple[_core.SavedModel, Any]:
    """Return the core's part of a file, and Python's."""
    try:
        saved = _core.load(content)
    except ValueError:
        document = _version_1.parse(content)
        if document is None:
            raise
        return _version_1.migrate(document)
    if not saved.python:
        raise ValueError("the file was saved by a C++ program, and holds no Python estimator")
    return saved, json.loads(saved.python)


def _estimators() -> dict[str, type[Estimator]]:
    import mixscout

    exported = {name: vars(mixscout).get(name) for name in mixscout.__all__}
    return {
        name: kind
        for name, kind in exported.items()
        if isinstance(kind, type) and issubclass(kind, Estimator)
    }


@reads_one_fit
def _saved_model(model: Estimator) -> _core.SavedModel:
    _, names, coding = model._columns
    described = {} if coding is None else {"coding": _encode(coding.as_plain())}
    classes = model._group_names() if isinstance(model, PartialLabelClassifier) else []
    return _core.SavedModel(
        fit=next(model._state[key] for key in _CORE_STATE if key in model._state),
        column_names=[] if names is None else list(names),
        class_names=[str(name) for name in classes],
        python=json.dumps(_encode_fitted(model) | described, allow_nan=False),
    )


def _encode_fitted(model: Estimator) -> dict[str, Any]:
    state = {
        key: _encode_fitted(value) if isinstance(value, Estimator) else _encode(value)
        for key, value in without_lazy(model._state).items()
        if key not in _CORE_STATE
    }
    return _encode_estimator(model) | {"state": state}


def _encode_estimator(model: Estimator) -> dict[str, Any]:
    unsaved = (np.random.RandomState, np.random.Generator)
    parameters = {
        name: None if callable(value) or isinstance(value, unsaved) else _encode(value)
        for name, value in model.get_params(deep=False).items()
        if not is_dask(value)
    }
    return {"type": "estimator", "name": type(model).__name__, "parameters": parameters}


def _encode(value: Any) -> Any:
    if isinstance(value, Estimator):
        return _encode_estimator(value)
    if isinstance(value, Mapping):
        return {"type": "dict", "items": [_encode(list(item)) for item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encode(item) for item in value]
        return items if isinstance(value, list) else {"type": "tuple", "items": items}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return encode_array(np.asarray(value))
    return encode_scalar(value)


def _restore(saved: _core.SavedModel, node: dict[str, Any]) -> Estimator:
    names = np.array(saved.column_names, object) if saved.column_names else None
    columns = Columns(saved.n_columns, names)
    if "coding" in node:
        columns = Coding.from_plain(_decode(node["coding"])).modelled()
        if columns.n_columns != saved.n_columns:
            raise ValueError("the described columns are not the model's")
    return _decode_fitted(node, saved.fit, columns)


def _decode_fitted(node: dict[str, Any], fit: Any, columns: Columns) -> Estimator:
    state = {
        key: _decode_fitted(value, fit.mixture, columns) if key == "mixture" else _decode(value)
        for key, value in node["state"].items()
    }
    state |= {"stream": fit, "fit": fit.summary} if isinstance(fit, _core.Stream) else {"fit": fit}
    model = _decode_estimator(node)
    model._commit(columns, **state)
    model._check_state()
    return model


def _decode_estimator(node: dict[str, Any]) -> Estimator:
    parameters = {name: _decode(value) for name, value in node["parameters"].items()}
    return _estimators()[node["name"]](**parameters)


def _decode(node: Any) -> Any:
    match node:
        case list():
            return [_decode(item) for item in node]
        case {"type": "estimator"}:
            return _decode_estimator(node)
        case {"type": "dict"}:
            return dict(_decode(node["items"]))
        case {"type": "tuple"}:
            return tuple(_decode(node["items"]))
        case {"type": "array"}:
            return decode_array(node)
    return decode_scalar(node)
