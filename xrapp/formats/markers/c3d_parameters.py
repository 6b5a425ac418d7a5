"""C3D's three kinds of number, and its section of named parameters."""

import math
import struct
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.markers.labels import decode_labels

BLOCK = 512
INTEL, DEC, MIPS = 84, 85, 86

Value: TypeAlias = str | list[str] | NDArray[Any]
"""Numbers are uint8, uint16 or float32, with the file's first dimension last."""
Group: TypeAlias = dict[str, Value]


def read_floats(data: bytes, processor: int) -> NDArray[np.float32]:
    """Return the 32-bit floats of one of the three processors."""
    if processor != DEC:
        return np.frombuffer(data, ">f4" if processor == MIPS else "<f4").astype(np.float32)
    # A DEC float is an IEEE float with its halves swapped and its exponent two higher.
    bits = np.frombuffer(data, "<u4")
    bits = (bits << 16) | (bits >> 16)
    return np.where(bits & 0x7F000000, bits - np.uint32(2 << 23), np.uint32(0)).view(np.float32)


def read_words(data: bytes, processor: int) -> NDArray[np.uint16]:
    """Return unsigned 16-bit numbers."""
    return np.frombuffer(data, ">u2" if processor == MIPS else "<u2").astype(np.uint16)


class Parameters:
    """The parameters by `GROUP:NAME`. Reading stops at the first record that makes no sense."""

    def __init__(self, section: bytes, processor: int) -> None:
        groups: dict[int, str] = {}
        records: list[tuple[int, str, Any]] = []
        at = 4
        while at + 4 < len(section):
            length, group = struct.unpack_from("bb", section, at)
            link = at + 2 + abs(length)
            if length == 0 or group == 0 or link + 3 > len(section):
                break
            name = section[at + 2 : link].decode("latin-1").strip(" \0").upper()
            end = link + 2
            if group < 0:
                groups[-group] = name
            else:
                value, end = _read_value(section, end, processor)
                if value is None:
                    break
                records.append((group, name, value))
            step = int(read_words(section[link : link + 2], processor)[0])
            if step == 0 or end >= len(section):
                break
            # Some writers get the link's byte order wrong, so the record's own length has a say.
            own = end + 1 + section[end] - link
            at = link + (own if own == (step >> 8 | (step & 255) << 8) else step)
        self._values = {f"{groups.get(group)}:{name}": value for group, name, value in records}
        self.groups: dict[str, Group] = {}
        for group, name, value in records:
            self.groups.setdefault(groups.get(group, ""), {})[name] = value

    def array(self, key: str) -> NDArray[Any]:
        """Return a parameter's numbers in their shape, and none if it holds text."""
        value = self._values.get(key)
        return value if isinstance(value, np.ndarray) else np.empty(0)

    def numbers(self, key: str, signed: bool = False) -> list[float]:
        """Return a parameter's numbers, with those that overflowed into KEY2, KEY3 and so on."""
        numbers: list[float] = []
        part = 1
        while (value := self.array(f"{key}{part if part > 1 else ''}")).size:
            value = value.view(np.int16) if signed and value.dtype == np.uint16 else value
            numbers += [x if math.isfinite(x) else 0 for x in value.ravel().tolist()]
            part += 1
        return numbers

    def number(self, key: str, default: float = 0) -> float:
        return next(iter(self.numbers(key)), default)

    def texts(self, key: str) -> list[str]:
        """Return a parameter's texts, with those that overflowed into KEY2, KEY3 and so on."""
        texts: list[str] = []
        part = 1
        while isinstance(value := self._values.get(f"{key}{part if part > 1 else ''}"), str | list):
            texts += [value] if isinstance(value, str) else value
            part += 1
        return texts

    def text(self, key: str) -> str:
        return next(iter(self.texts(key)), "")


def _read_value(section: bytes, at: int, processor: int) -> tuple[Any, int]:
    """Return a record's value, or None if it is broken, and where the value ends."""
    if at + 2 > len(section):
        return None, at
    kind, rank = struct.unpack_from("bB", section, at)
    shape = section[at + 2 : at + 2 + rank]
    start = at + 2 + rank
    end = start + math.prod(shape) * abs(kind)
    if kind not in (-1, 1, 2, 4) or rank > 7 or end > len(section):
        return None, at
    data = section[start:end]
    if kind == -1:
        width = max(shape[0], 1) if shape else 1
        cells = (data[i : i + width].split(b"\0")[0] for i in range(0, len(data), width))
        texts = decode_labels(list(cells))
        return texts[0] if rank < 2 and texts else texts, end
    if kind == 1:
        return np.frombuffer(data, np.uint8).reshape(tuple(shape[::-1])), end
    return (read_words if kind == 2 else read_floats)(data, processor).reshape(tuple(shape[::-1])), end
