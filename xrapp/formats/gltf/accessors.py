"""Typed arrays out of a glTF's buffers. Call these inside `Document.checking`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.gltf.document import Document, Json, count_of
from xrapp.spatial.types import Floats, Ints

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MAX_UNSTORED_ROWS = 1_000_000
"""An accessor without a buffer view is all zeros, so no bytes in the file bound its length."""
_UNPACKED = "unpacked values"


def unpack_draco(document: Document, primitive: Json) -> Json:
    """Return `primitive`, with new accessors for whatever Draco holds of it."""
    packed = primitive.get("extensions", {}).get("KHR_draco_mesh_compression")
    if packed is None:
        return primitive
    import DracoPy

    try:
        mesh = DracoPy.decode(bytes(document.view(packed["bufferView"])))
    except DracoPy.FileTypeException as error:
        raise ValueError(f"Draco cannot unpack a mesh ({error})") from None

    def add(values: NDArray[Any], entry: Json) -> int:
        # Draco may split or merge vertices, so its own count holds.
        document.items("accessors").append(entry | {"count": len(values), _UNPACKED: values})
        return len(document.items("accessors")) - 1

    attributes = dict(primitive["attributes"])
    for name in attributes.keys() & packed["attributes"].keys():
        values = mesh.get_attribute_by_unique_id(packed["attributes"][name])["data"]
        attributes[name] = add(values, document.item("accessors", attributes[name]))
    indices = add(mesh.faces.reshape(-1, 1), {"type": "SCALAR", "componentType": 5125})
    return primitive | {"attributes": attributes, "indices": indices, "mode": 4}


def read_floats(document: Document, index: object, *widths: int) -> Floats:
    """Return an accessor (N, width), with normalised integers brought to 0..1 or -1..1."""
    stored = _read(document, index, widths)
    values = stored.astype(float)
    if stored.dtype.kind != "f" and document.item("accessors", index).get("normalized"):
        values = np.maximum(values / np.iinfo(stored.dtype).max, -1.0)
    return values


def read_finite(document: Document, index: object, *widths: int) -> Floats:
    """Like `read_floats`, for values that nothing can stand in for."""
    values = read_floats(document, index, *widths)
    if not np.isfinite(values).all():
        raise ValueError(f"accessors[{index}] holds numbers that are not finite")
    return values


def read_indices(document: Document, index: object, width: int) -> Ints:
    """Return an accessor (N, width) of indices."""
    values = _read(document, index, (width,)).astype(np.int64)
    if (values < 0).any():
        raise ValueError(f"accessors[{index}] holds negative indices")
    return values


def _read(document: Document, index: object, widths: tuple[int, ...]) -> NDArray[Any]:
    accessor = document.item("accessors", index)
    count, width = count_of(accessor, "count"), WIDTHS.get(accessor["type"], 0)
    if width not in widths or accessor["componentType"] not in COMPONENT_TYPES:
        raise ValueError(f"accessors[{index}] has the wrong type")
    dtype = np.dtype(COMPONENT_TYPES[accessor["componentType"]])
    document.reserve(count * width * 8)
    if _UNPACKED in accessor:
        values = accessor[_UNPACKED].astype(dtype).reshape(count, width)
    elif "bufferView" in accessor:
        values = _rows(document, accessor, dtype, count, width)
    elif count > MAX_UNSTORED_ROWS:
        raise ValueError(f"accessors[{index}] claims {count:,} rows, and stores none")
    else:
        values = np.zeros((count, width), dtype)
    if "sparse" in accessor:
        sparse = accessor["sparse"]
        changed, index_type = count_of(sparse, "count"), COMPONENT_TYPES[sparse["indices"]["componentType"]]
        rows = _rows(document, sparse["indices"], np.dtype(index_type), changed, 1)[:, 0]
        values = values.copy()
        values[rows] = _rows(document, sparse["values"], dtype, changed, width)
    return values


def _rows(document: Document, entry: Json, dtype: np.dtype[Any], count: int, width: int) -> NDArray[Any]:
    content = document.view(entry["bufferView"])
    row = width * dtype.itemsize
    stride = count_of(document.item("bufferViews", entry["bufferView"]), "byteStride", 0) or row
    start = count_of(entry, "byteOffset", 0)
    if stride < row or start + (count - 1) * stride + row > len(content):
        raise ValueError(f"an accessor does not fit bufferViews[{entry['bufferView']}]")
    return np.ndarray((count, width), dtype, content, start, (stride, dtype.itemsize))
