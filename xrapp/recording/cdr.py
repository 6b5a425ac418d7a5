"""CDR, the encoding of ROS 2 messages: little-endian, with each number aligned to its own size."""

import re
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from xrapp.spatial.types import Floats

T = TypeVar("T")

Recent: TypeAlias = dict[tuple[object, int, int], tuple[bytes, Any]]
"""The bytes and the object of each item, by its reader, its index and its alignment."""
Memo: TypeAlias = dict[object, list[tuple[object, int, bytes]]]
"""The object, the alignment and the bytes of each item, by its writer and its index."""

_HEADER = b"\0\1\0\0"
_CODES = {"float64": "d", "float32": "f", "uint32": "I", "uint8": "B", "bool": "?"}
_COUNT = struct.Struct("<I")
_read_count = _COUNT.unpack_from
_COUNTS = [struct.Struct(f"<{-at % 4}xI").pack for at in range(4)]
_UNKNOWN = (None, -1, b"")


class Fixed:
    """A run of fields of fixed size, packed in one go. `text` is their `ros2msg` definition.

    The widest come first, so that no padding falls between them. An array of float64 is that many
    values, and any other array is one `bytes`.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        fields = [(_CODES[kind], count) for kind, count in re.findall(r"^(\w+)(?:\[(\d+)\])? ", text, re.M)]
        sizes = [struct.calcsize(code) for code, _ in fields]
        if sizes != sorted(sizes, reverse=True):
            raise ValueError("the widest fields must come first")
        codes = "".join(
            f"{int(count) * size}s" if count and code != "d" else count + code
            for (code, count), size in zip(fields, sizes)
        )
        self.layout, self.alignment = struct.Struct("<" + codes), sizes[0]
        self.packers = [struct.Struct(f"<{-at % sizes[0]}x{codes}").pack for at in range(8)]
        """With the padding before the fields, by how far past a multiple of 8 the message has come."""


class Encoder:
    """Gathers a message in pieces, so that the frame loop can leave joining them to another thread."""

    def __init__(self, memo: Memo | None = None) -> None:
        self.pieces = [_HEADER]
        self._size = 0
        self._memo = {} if memo is None else memo

    def fixed(self, fields: Fixed, *values: Any) -> None:
        self.pieces.append(data := fields.packers[self._size & 7](*values))
        self._size += len(data)

    def rows(self, fields: Fixed, rows: Sequence[Sequence[Any]]) -> None:
        """Write a sequence of items of fixed size, given the values of each."""
        self.pieces.append(data := _COUNTS[self._size & 3](len(rows)))
        size = self._size + len(data)
        for row in rows:
            self.pieces.append(data := fields.packers[size & 7](*row))
            size += len(data)
        self._size = size

    def count(self, count: int) -> None:
        self.pieces.append(data := _COUNTS[self._size & 3](count))
        self._size += len(data)

    def text(self, text: str) -> None:
        self.pieces.append(data := (_name if len(text) <= 64 else _text)(text, self._size & 3))
        self._size += len(data)

    def floats(self, values: Floats) -> None:
        """Write a float32 array as a flat sequence."""
        self.count(values.size)
        self.pieces.append(values.tobytes())
        self._size += 4 * values.size

    def each(self, write: Callable[["Encoder", T], None], items: Sequence[T]) -> None:
        self.count(len(items))
        for item in items:
            write(self, item)

    def recurring(self, write: Callable[["Encoder", T], None], items: Sequence[T], first: int = 1) -> None:
        """Like `each`, for items that never change: the same object at the same index is not written again.

        A Frame's peers recur in its State, and what rests in the next State. `first` is the size of an
        item's first field.
        """
        self.count(len(items))
        if not items:
            return
        pieces, known = self.pieces, self._memo.setdefault(write, [])
        pieces.append(padding := bytes(-self._size % first))
        known += [_UNKNOWN] * (len(items) - len(known))
        size = self._size + len(padding)
        for index, item in enumerate(items):
            same, alignment, data = known[index]
            if same is not item or alignment != size & 7:
                self._size, self.pieces = size, []
                write(self, item)
                known[index] = item, size & 7, (data := b"".join(self.pieces))
            pieces.append(data)
            size += len(data)
        self._size, self.pieces = size, pieces

    def maybe(self, write: Callable[["Encoder", T], None], item: T | None) -> None:
        """Write a sequence of no item or one."""
        self.count(item is not None)
        if item is not None:
            write(self, item)


def _text(text: str, at: int) -> bytes:
    data = text.encode(errors="replace") + b"\0"
    return _COUNTS[at](len(data)) + data


_name = lru_cache(maxsize=2048)(_text)


class Decoder:
    """Raises `struct.error` or ValueError on a message that is cut or altered."""

    def __init__(self, message: bytes) -> None:
        self._message, self._at = message, len(_HEADER)

    def fixed(self, fields: Fixed) -> tuple[Any, ...]:
        start = self._at + (len(_HEADER) - self._at) % fields.alignment
        self._at = start + fields.layout.size
        return fields.layout.unpack_from(self._message, start)

    def raw(self, fields: Fixed) -> bytes:
        """Return the bytes of what `fixed` would decode."""
        start = self._at + (len(_HEADER) - self._at) % fields.alignment
        self._at = start + fields.layout.size
        if self._at > len(self._message):
            raise ValueError("it is cut")
        return self._message[start : self._at]

    def count(self) -> int:
        end = self._at = (self._at + 7) & ~3
        return _read_count(self._message, end - 4)[0]

    def text(self) -> str:
        message, start = self._message, (self._at + 7) & ~3
        end = self._at = start + _read_count(message, start - 4)[0]
        return message[start : end - 1].decode()

    def floats(self) -> Floats:
        count = self.count()
        self._at += 4 * count
        return np.frombuffer(self._message, np.float32, count, self._at - 4 * count).copy()

    def each(self, read: Callable[["Decoder"], T]) -> tuple[T, ...]:
        count = self.count()
        return tuple([read(self) for _ in range(count)]) if count else ()

    def recurring(self, read: Callable[["Decoder"], T], last: Recent) -> tuple[T, ...]:
        """Like `each`, but an item whose bytes are as in the last message is that message's object."""
        message, items = self._message, []
        for index in range(self.count()):
            start = self._at
            known = last.get(key := (read, index, start & 7))
            if known is not None and message.startswith(known[0], start):
                self._at += len(known[0])
            else:
                item = read(self)
                known = last[key] = (message[start : self._at], item)
            items.append(known[1])
        return tuple(items)

    def maybe(self, read: Callable[["Decoder"], T]) -> T | None:
        return read(self) if self.count() else None
