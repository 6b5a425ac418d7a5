"""A glTF file's JSON and the bytes that it refers to, which must lie in its own folder."""

import base64
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias
from urllib.parse import unquote

import numpy as np

from xrapp.errors import XrappError
from xrapp.files import decode_text, find_file, read_bytes
from xrapp.formats.syntax import parse_json

Json: TypeAlias = dict[str, Any]

MAX_FILE_BYTES = 1 << 30
MAX_DECODED_BYTES = 3 << 30
"""For all arrays and pictures together, however often the file uses the same bytes."""

GLB_MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"

_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
_READ_EXTENSIONS = {
    *(*_MESHOPT, "KHR_draco_mesh_compression", "KHR_mesh_quantization", "EXT_mesh_gpu_instancing"),
    *("KHR_texture_basisu", "KHR_texture_transform", "EXT_texture_webp", "EXT_texture_avif"),
    *("KHR_materials_unlit", "KHR_materials_emissive_strength", "KHR_materials_transmission"),
    *("KHR_materials_ior", "KHR_materials_specular", "KHR_materials_pbrSpecularGlossiness"),
    *("KHR_lights_punctual", "KHR_node_visibility", "KHR_xmp", "KHR_xmp_json_ld"),
    *("VRM", "VRMC_vrm", "VRMC_vrm_animation", "VRMC_materials_mtoon"),
}
_REFINEMENTS = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_", "EXT_lights_", "VRM")
"""A model is of use without these, even if it calls them required."""
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError, struct.error)


class Document:
    """An open glTF file. Buffers are read when they are first needed."""

    def __init__(self, path: Path, root: Json, binary: memoryview | None = None) -> None:
        self.path = path
        self.root = root
        self._binary = binary
        self._buffers: dict[int, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}
        self._decoded_bytes = 0
        self.ignored: set[str] = set()
        """What the file holds and xrapp does not draw. Readers add to it."""

    def items(self, kind: str) -> list[Json]:
        """Return a top-level list, such as "nodes"."""
        found = self.root.get(kind, [])
        if not isinstance(found, list):
            raise ValueError(f"{kind} is not a list")
        return found

    def item(self, kind: str, index: object) -> Json:
        """Return the entry of a top-level list that another part of the file refers to."""
        return self.items(kind)[self.index(kind, index)]

    def index(self, kind: str, index: object) -> int:
        """Return `index` if the list `kind` has such an entry."""
        if type(index) is not int or not 0 <= index < len(self.items(kind)):
            raise ValueError(f"it refers to {kind}[{index!r:.20}], which it lacks")
        return index

    def view(self, index: object) -> memoryview:
        """Return the bytes of a buffer view."""
        view = self.item("bufferViews", index)
        for name in _MESHOPT:
            if packed := view.get("extensions", {}).get(name):
                return self._unpack(self.index("bufferViews", index), packed)
        return self._slice(index, view)

    def _unpack(self, index: int, packed: Json) -> memoryview:
        import meshopt

        if index not in self._unpacked:
            count, stride, mode = count_of(packed, "count"), count_of(packed, "byteStride"), packed["mode"]
            self.reserve(count * stride)
            content = bytes(self._slice(index, packed))
            rows = meshopt.decode_gltf_buffer(content, count, stride, mode, packed.get("filter"))
            self._unpacked[index] = memoryview(rows.tobytes())
        return self._unpacked[index]

    def _slice(self, index: object, view: Json) -> memoryview:
        buffer = self._buffer(self.index("buffers", view["buffer"]))
        start, size = count_of(view, "byteOffset", 0), count_of(view, "byteLength")
        if start + size > len(buffer):
            raise ValueError(f"bufferViews[{index}] ends after its buffer")
        return buffer[start : start + size]

    def fetch(self, uri: str) -> bytes:
        """Return the content of a data URI, or of a file in or below the model's folder."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        name = unquote(uri).replace("\\", "/")
        folder = self.path.resolve().parent
        # The name is judged before the disk is asked: on Windows, resolving //host/share contacts the host.
        is_relative = ":" not in name and not PureWindowsPath(name).anchor
        is_below = is_relative and Path(os.path.normpath(folder / name)).is_relative_to(folder)
        path = find_file(folder, name) if is_below else None
        if path is None or not Path(os.path.realpath(path)).is_relative_to(folder):
            raise XrappError(
                f"{self.path} refers to {uri[:200]!r}, which is outside its folder. "
                "Keep a model's files in its own folder, or export it as one .glb."
            )
        if not os.path.isfile(path):  # noqa: PTH113 - pathlib raises on a name that is too long.
            raise XrappError(f"{self.path} needs the file {name[:200]!r} beside it. Copy that file too.")
        content = read_bytes(path, MAX_FILE_BYTES)
        self.reserve(len(content))
        return content

    def reserve(self, size: int) -> None:
        """Count `size` bytes that are about to be allocated, and refuse a file that needs too many."""
        self._decoded_bytes += size
        if self._decoded_bytes > MAX_DECODED_BYTES:
            raise XrappError(
                f"{self.path} unpacks to more than the limit of {MAX_DECODED_BYTES >> 30} GB. "
                "Export it with fewer triangles, keys or pixels."
            )

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Turn what a malformed entry raises in the block into one message."""
        try:
            with np.errstate(all="ignore"):
                yield
        except _DAMAGE as error:
            cause = f"an entry lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
            raise XrappError(f"{self.path} is cut or damaged: {cause}. Export or copy it again.") from None

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self.item("buffers", index)
            if "uri" in buffer:
                self._buffers[index] = memoryview(self.fetch(buffer["uri"]))
            elif self._binary is not None:
                self._buffers[index] = self._binary
            else:
                raise ValueError(f"buffers[{index}] has no data")
        return self._buffers[index]


def read_document(path: Path) -> Document:
    """Open a glTF, GLB or VRM file, told apart by their content."""
    content = read_bytes(path, MAX_FILE_BYTES)
    text, binary = _split_glb(path, content) if content.startswith(GLB_MAGIC) else (content, None)
    decoded = (decode_text(text) or "").rstrip("\0 ")
    if decoded.startswith("version https://git-lfs"):
        raise XrappError(f"{path} is only a pointer to the model. Fetch it with `git lfs pull`.")
    root = parse_json(decoded, str(path), _number) if '"asset"' in decoded else None
    if not isinstance(root, dict) or "asset" not in root:
        raise XrappError(
            f'{path} is cut or is no glTF file: it has no "asset". Export it as glTF 2.0, GLB or VRM.'
        )
    document = Document(path, root, binary)
    with document.checking():
        version = str(root["asset"].get("version", "2.0"))
        required = [e for e in root.get("extensionsRequired", []) if e not in _READ_EXTENSIONS]
        unknown = [e for e in required if not e.startswith(_REFINEMENTS)]
        document.ignored = {e[:80] for e in (*required, *root.get("extensionsUsed", []))} - _READ_EXTENSIONS
    if not version.startswith("2"):
        raise XrappError(f"{path} is glTF {version[:20]}. Export it as glTF 2.0.")
    if unknown:
        raise XrappError(
            f"{path} requires the extension {unknown[0][:80]}, which xrapp does not read. "
            "Export it again without that extension."
        )
    return document


def count_of(entry: Json, key: str, default: int | None = None) -> int:
    """Return a field that must be a whole number from 0 up."""
    value = entry[key] if default is None else entry.get(key, default)
    if type(value) is not int or value < 0:
        raise ValueError(f"{key} is {value!r:.20}")
    return value


def _number(text: str) -> float:
    """Some writers spell an index as 1.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _split_glb(path: Path, content: bytes) -> tuple[bytes, memoryview | None]:
    cut = XrappError(f"{path} is cut or damaged: its chunks do not fit its size. Export or copy it again.")
    if len(content) < 20:
        raise cut
    _, version, size = struct.unpack_from("<4sII", content)
    if version != 2:
        raise XrappError(f"{path} is GLB version {version}. Export it as glTF 2.0.")
    if size > len(content):
        raise cut
    chunks: dict[bytes, memoryview] = {}
    start = 12
    # The format puts the JSON first and the buffer second. Any later chunks belong to extensions.
    for _ in range(2):
        if start + 8 <= size:
            length, kind = struct.unpack_from("<I4s", content, start)
            start += 8 + length
            if start > size:
                raise cut
            chunks[kind] = memoryview(content)[start - length : start]
    if JSON_CHUNK not in chunks:
        raise cut
    return bytes(chunks[JSON_CHUNK]), chunks.get(BINARY_CHUNK)
