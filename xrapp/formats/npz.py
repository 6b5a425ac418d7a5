"""NumPy's `.npz` archives, read without pickle and written whole. Libraries, limits and arrays use them."""

import math
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError
from xrapp.files import check_readable, whole_file

Arrays: TypeAlias = dict[str, NDArray[Any]]

MAX_ARRAY_BYTES = 16 << 30
_NEWEST = {"arrays": 2}
"""The newest version of each kind that has more than one."""
_MOST_PADDING = 8
_SMALL_TEXT = 1 << 18
"""Characters that an array may have, padding included, however little of it is text."""
_MOST_GROWTH = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
"""How many bytes each packed byte can become, for the two methods that NumPy writes."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, NotImplementedError, RuntimeError)


def text_array(texts: Sequence[str]) -> NDArray[Any]:
    """Return texts at one width, as NumPy saves them, unless that would be mostly padding."""
    sizes = list(map(len, texts))
    is_even = len(sizes) * max(sizes, default=0) <= max(_SMALL_TEXT, _MOST_PADDING * sum(sizes))
    return np.array(texts, str if is_even else np.dtypes.StringDType())


def read_npz(path: Path, kind: str | None = None, newest: int | None = None) -> Arrays:
    """Return all arrays of a file. With `kind`, refuse another kind of file or a version above `newest`."""
    check_readable(path, MAX_ARRAY_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
                raise XrappError(f"{path} unpacks to more than the limit of {MAX_ARRAY_BYTES >> 30} GB.")
            arrays = {
                member.filename.removesuffix(".npy"): _read_member(path, archive, member)
                for member in archive.infolist()
            }
        for key in [key.removesuffix("/utf8") for key in arrays if key.endswith("/utf8")]:
            data, ends = arrays.pop(f"{key}/utf8").tobytes(), arrays.pop(f"{key}/ends", np.empty(0, int))
            if ends.dtype.kind != "i" or ends.ndim != 1 or (np.diff(ends, prepend=0) < 0).any():
                raise ValueError(f"{key}/ends does not rise")
            arrays[key] = text_array([data[a:b].decode() for a, b in pairwise([0, *ends.tolist()])])
    except _DAMAGE as error:
        raise XrappError(f"{path} is cut, damaged or no .npz file ({error}). Make it again.") from None
    if kind is not None:
        check_kind(path, arrays, kind, newest)
    return arrays


def kind_of(arrays: Arrays) -> str:
    """Return what an archive holds: the kind that it was written with, or "arrays"."""
    return str(arrays["format/kind"]) if "format/kind" in arrays else "arrays"


def check_kind(path: Path, arrays: Arrays, kind: str, newest: int | None = None) -> None:
    """Refuse an archive of another kind, or of a version above `newest`."""
    if kind_of(arrays) != kind:
        raise XrappError(f"{path} is a file of the kind {kind_of(arrays)!r}, and {kind!r} is needed here.")
    version = str(arrays.get("format/version", 1))
    if not version.isdecimal() or int(version) > (newest or _NEWEST.get(kind, 1)):
        raise XrappError(f"{path} has format version {version}, which is too new. Update xrapp.")


def write_npz(
    path: Path,
    arrays: Mapping[str, Any],
    kind: str = "arrays",
    version: int | None = None,
    compress: bool = False,
) -> None:
    """Write `arrays` with the keys `format/kind` and `format/version`. Equal arrays give equal bytes."""
    entries = dict(arrays)
    for key, texts in arrays.items():
        if isinstance(getattr(texts, "dtype", None), np.dtypes.StringDType):  # NumPy would pickle it.
            encoded = [text.encode() for text in entries.pop(key).tolist()]
            entries[f"{key}/utf8"] = np.frombuffer(b"".join(encoded), np.uint8)
            entries[f"{key}/ends"] = np.cumsum(list(map(len, encoded)), dtype=np.int64)
    entries |= {"format/kind": kind, "format/version": version or _NEWEST.get(kind, 1)}
    with whole_file(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for key, value in entries.items():
            member = zipfile.ZipInfo(f"{key}.npy")
            member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, np.asarray(value), allow_pickle=False)


def _read_member(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    packed = min(member.compress_size, path.stat().st_size)
    if member.file_size > packed * _MOST_GROWTH.get(member.compress_type, 0):
        raise ValueError(f"{member.filename} claims more bytes than it holds, or is packed in an unusual way")
    npy = np.lib.format
    with archive.open(member) as stream:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        try:
            shape, _, dtype = read_header(stream)
        except Exception as error:  # numpy lets the errors of Python's own tokenizer through.
            raise ValueError(f"{member.filename} has a bad header") from error
        if dtype.hasobject:
            raise XrappError(
                f"{path} holds {member.filename.removesuffix('.npy')} as Python objects, which are unsafe "
                "to load. Save it as numbers or text, such as np.array(names, dtype=str)."
            )
        if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
            raise ValueError(f"{member.filename} is shorter than its header says")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)
