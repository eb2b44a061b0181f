"""Arrays and other plain values as strict JSON, exact to the bit."""

from __future__ import annotations

import base64
import math
from typing import Any

import numpy as np

from ._arrays import Array

#: Longer arrays of numbers are packed as base64; shorter ones stay readable.
_MAX_READABLE = 4096
_NUMBER_TYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}
_PARSERS: dict[str, Any] = {"float": float, "int": int, "bytes": bytes.fromhex}
#: NumPy pads text to the longest entry, so a short file could ask for any amount of memory.
_MAX_PADDED_LENGTH = 2**24


def encode_scalar(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if isinstance(value, int) and value.bit_length() > 63:
        return {"type": "int", "value": str(value)}
    if isinstance(value, bytes):
        return {"type": "bytes", "value": value.hex()}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise ValueError(f"a value of type {type(value).__name__} cannot be saved")


def decode_scalar(node: Any) -> Any:
    if isinstance(node, list):
        raise ValueError("there is a list where a single value belongs")
    if not isinstance(node, dict):
        return node
    return _PARSERS[node["type"]](node["value"])


def encode_array(array: Array) -> dict[str, Any]:
    is_numeric = array.dtype.name in _NUMBER_TYPES
    dtype = array.dtype.name if is_numeric else {"U": "str", "S": "bytes"}.get(array.dtype.kind)
    node = {"type": "array", "dtype": dtype or "object", "shape": list(array.shape)}
    if not is_numeric or array.size <= _MAX_READABLE:
        return node | {"values": [encode_scalar(value) for value in array.ravel().tolist()]}
    if array.dtype == bool:
        return node | {
            "packed_as": "bits",
            "base64": base64.b64encode(np.packbits(array).data).decode(),
        }
    packed = array.dtype
    if packed.kind == "i":
        packed = np.min_scalar_type(min(int(array.min()), -int(array.max()) - 1))
    data = array.astype(packed.newbyteorder("<")).tobytes()
    return node | {"packed_as": packed.name, "base64": base64.b64encode(data).decode()}


def decode_array(node: dict[str, Any]) -> Array:
    dtype = node["dtype"]
    if dtype not in _NUMBER_TYPES | {"str", "bytes", "object"}:
        raise ValueError(f"an array has the unknown type {dtype!r}")
    if node.get("packed_as") == "bits":
        bits = np.unpackbits(np.frombuffer(base64.b64decode(node["base64"], validate=True), "u1"))
        flat = bits[: math.prod(node["shape"])].astype(dtype)
    elif "base64" in node and node["packed_as"] in _NUMBER_TYPES:
        packed = np.dtype(node["packed_as"]).newbyteorder("<")
        flat = np.frombuffer(base64.b64decode(node["base64"], validate=True), packed).astype(dtype)
    else:
        values = [decode_scalar(value) for value in node["values"]]
        width = max(map(len, values), default=0) if dtype in ("str", "bytes") else 0
        if width * len(values) > _MAX_PADDED_LENGTH:
            raise ValueError("an array of text is too large")
        flat = np.array(values, dtype)
    return flat.reshape(node["shape"])
