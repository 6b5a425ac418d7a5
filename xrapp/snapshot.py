"""Snapshots: the whole memory of a stateful part, as plain data that survives a file bit for bit.

A part that lives in the World has `snapshot() -> Snapshot` and `restore(snapshot)`. A snapshot nests
dicts with text keys, lists, text, Python numbers, None and numeric arrays, and shares no memory with
the part.
"""

import base64
import json
from typing import Any, TypeAlias

import numpy as np

Snapshot: TypeAlias = dict[str, Any]


def dumps(snapshot: Snapshot) -> str:
    """Return `snapshot` as JSON text."""
    return json.dumps(snapshot, default=_pack, separators=(",", ":"))


def loads(text: str | bytes) -> Snapshot:
    """Invert `dumps`. Tuples come back as lists."""
    return json.loads(text, object_hook=_unpack)


def _pack(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        data = base64.b64encode(value.tobytes()).decode()
        return {"$array": data, "dtype": value.dtype.str, "shape": value.shape}
    raise TypeError(f"a snapshot cannot hold a {type(value).__name__}")


def _unpack(entry: dict[str, Any]) -> object:
    if "$array" not in entry:
        return entry
    return np.frombuffer(base64.b64decode(entry["$array"]), entry["dtype"]).reshape(entry["shape"]).copy()
