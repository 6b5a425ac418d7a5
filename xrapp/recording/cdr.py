"""CDR, the encoding of ROS 2 messages: little-endian, with each number aligned to its own size."""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np

from xrapp.recording.schemas import Line

T = TypeVar("T")

Append: TypeAlias = Callable[[bytes], None]
Memo: TypeAlias = dict[object, list[tuple[object, int, bytes]]]
"""The object, the alignment and the bytes of each item, by its writer and its index."""
Writer: TypeAlias = Callable[[Any, Append, int, Memo], int]
"""It appends an object's pieces to a message of the given size so far, and returns the new size."""
Recent: TypeAlias = dict[tuple[object, int, int], tuple[bytes, Any]]
"""The bytes and the object of each item, by its reader, its index and its alignment."""

HEADER = b"\0\1\0\0"
CODES = {
    "float64": "d",
    "float32": "f",
    "bool": "?",
    "uint64": "Q",
    "uint32": "I",
    "uint16": "H",
    "uint8": "B",
    "int64": "q",
    "int32": "i",
    "int16": "h",
    "int8": "b",
}
COUNTS = [struct.Struct(f"<{-at % 4}xI").pack for at in range(4)]
"""They pack a length and the padding before it, by how far past a multiple of 4 the message has come."""

_read_count = struct.Struct("<I").unpack_from
_UNKNOWN = (None, -1, b"")


def width(kind: str) -> int:
    return struct.calcsize("<" + CODES[kind])


class Fixed:
    """A run of fields of fixed size, packed in one go.

    The widest come first, so that no padding falls between them. An array of float64 is that many
    values, and any other array is one `bytes`.
    """

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        codes = "".join(
            f"{count * width(kind)}s" if count and kind != "float64" else f"{count or ''}{CODES[kind]}"
            for kind, count, _ in lines
        )
        self.layout, self.alignment = struct.Struct("<" + codes), width(lines[0].kind)
        self.packers = [struct.Struct(f"<{-at % self.alignment}x{codes}").pack for at in range(8)]
        """With the padding before the fields, by how far past a multiple of 8 the message has come."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype([(name, kind, (count,) if count else ()) for kind, count, name in self.lines])


def text(value: str, at: int) -> bytes:
    """Return a string as it follows a message that has come `at` bytes past a multiple of 4."""
    data = value.encode(errors="replace") + b"\0"
    return COUNTS[at](len(data)) + data


short_text = lru_cache(maxsize=2048)(text)
SHORT = 64
"""Characters up to which a text is likely to be a name that comes again."""


def numbers(data: bytes, item_size: int, size: int) -> bytes:
    """Return a sequence of numbers as it follows `size` bytes."""
    count = COUNTS[size & 3](len(data) // item_size)
    return count + bytes(-(size + len(count)) % item_size if data else 0) + data


def write_recurring(
    write: Writer, items: Sequence[Any], alignment: int, append: Append, size: int, memo: Memo
) -> int:
    """Write items that never change: the same object at the same index is not encoded again.

    A Frame's peers recur in its State, and what rests in the next State.
    """
    known = memo.setdefault(write, [])
    known += [_UNKNOWN] * (len(items) - len(known))
    for index, item in enumerate(items):
        if padding := -size % alignment:
            append(bytes(padding))
            size += padding
        same, at, data = known[index]
        if same is not item or at != size & 7:
            pieces: list[bytes] = []
            write(item, pieces.append, size, memo)
            known[index] = item, size & 7, (data := b"".join(pieces))
        append(data)
        size += len(data)
    return size


class Decoder:
    """Raises `struct.error` or ValueError on a message that is cut or altered."""

    def __init__(self, message: bytes, last: Recent | None = None) -> None:
        """Decoders that share `last` decode a thing at rest only once."""
        self._message, self._at, self._last = message, len(HEADER), last

    def fixed(self, fields: Fixed) -> tuple[Any, ...]:
        start = self._at + (len(HEADER) - self._at) % fields.alignment
        self._at = start + fields.layout.size
        return fields.layout.unpack_from(self._message, start)

    def raw(self, size: int, alignment: int) -> bytes:
        start = self._at + (len(HEADER) - self._at) % alignment
        self._at = start + size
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

    def numbers(self, item_size: int) -> bytes:
        return self.raw(count * item_size, item_size) if (count := self.count()) else b""

    def each(self, read: Callable[["Decoder"], T]) -> tuple[T, ...]:
        count = self.count()
        return tuple([read(self) for _ in range(count)]) if count else ()

    def maybe(self, read: Callable[["Decoder"], T]) -> T | None:
        return read(self) if self.count() else None

    def pair(self, read: Callable[["Decoder"], tuple[int, T]]) -> tuple[T | None, T | None]:
        by_side = dict(self.each(read))
        return by_side.get(0), by_side.get(1)

    def recurring(self, read: Callable[["Decoder"], T]) -> tuple[T, ...]:
        """Like `each`, but an item whose bytes are as in the last message is that message's object."""
        message, last, items = self._message, self._last, []
        if last is None:
            return self.each(read)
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
