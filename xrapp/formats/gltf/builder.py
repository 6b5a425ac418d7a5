"""Assembles a GLB file."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xrapp.errors import XrappError
from xrapp.files import whole_file
from xrapp.formats.gltf.accessors import COMPONENT_TYPES, WIDTHS
from xrapp.formats.gltf.document import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK, Json

VERTICES, INDICES = 34962, 34963
"""What a buffer view is for."""

_CODES = {np.dtype(name): code for code, name in COMPONENT_TYPES.items()}
_TYPES = {width: name for name, width in WIDTHS.items()}
_MAX_BYTES = 2**32 - 1


class Builder:
    def __init__(self) -> None:
        self.root: Json = {"asset": {"version": "2.0", "generator": "xrapp"}}
        self._binary = bytearray()

    def add(self, kind: str, entry: Json) -> int:
        """Append to a top-level list, such as "nodes", and return the index."""
        self.root.setdefault(kind, []).append(entry)
        return len(self.root[kind]) - 1

    def view(self, content: bytes, **fields: Any) -> int:
        """Store bytes, and return their buffer view."""
        place = {"buffer": 0, "byteOffset": len(self._binary), "byteLength": len(content)}
        self._binary += content + bytes(-len(content) % 4)
        return self.add("bufferViews", place | fields)

    def accessor(self, values: ArrayLike, dtype: str = "<f4", target: int = 0, bounds: bool = False) -> int:
        """Store rows (N, ...), and return their accessor. Positions and key times need `bounds`."""
        stored = np.asarray(values).astype(dtype)
        rows = stored.reshape(len(stored), -1)
        entry = {
            "bufferView": self.view(rows.tobytes(), **({"target": target} if target else {})),
            "componentType": _CODES[rows.dtype],
            "count": len(rows),
            "type": _TYPES[rows.shape[1]],
        }
        if bounds:
            entry |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        return self.add("accessors", entry)

    def sparse_accessor(self, values: ArrayLike) -> int:
        """Store rows (N, K) that are mostly zero, with their bounds, and return their accessor."""
        rows = np.asarray(values).astype("<f4")
        entry: Json = {"componentType": _CODES[rows.dtype], "count": len(rows), "type": _TYPES[rows.shape[1]]}
        entry |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        if len(used := np.flatnonzero(rows.any(axis=1)).astype("<u4")):
            indices = {"bufferView": self.view(used.tobytes()), "componentType": _CODES[used.dtype]}
            stored = {"bufferView": self.view(rows[used].tobytes())}
            entry["sparse"] = {"count": len(used), "indices": indices, "values": stored}
        return self.add("accessors", entry)

    def write(self, path: Path) -> None:
        root = self.root | {"buffers": [{"byteLength": len(self._binary)}]}
        text = json.dumps(root, separators=(",", ":"), allow_nan=False).encode()
        text += b" " * (-len(text) % 4)
        size = 28 + len(text) + len(self._binary)
        if size > _MAX_BYTES:
            raise XrappError(f"{path} would pass the 4 GB that a GLB can hold. Export a shorter part.")
        with whole_file(path) as partial, partial.open("wb") as stream:
            stream.write(struct.pack("<4sIII4s", GLB_MAGIC, 2, size, len(text), JSON_CHUNK) + text)
            stream.write(struct.pack("<I4s", len(self._binary), BINARY_CHUNK))
            stream.write(self._binary)
