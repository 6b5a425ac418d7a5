"""CDR, the encoding of ROS 2 messages: little-endian, with each number aligned to its own size."""

import re
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from xrapp.spatial.types import Floats

T = TypeVar("T")

Recent: TypeAlias = dict[tuple[object, int, int], tuple[bytes, Any]]
"""The bytes and the object of each item, by its reader, its index and its alignment."""

_HEADER = b"\0\1\0\0"
_CODES = {"float64": "d", "float32": "f", "uint32": "I", "uint8": "B", "bool": "?"}
_COUNT = struct.Struct("<I")
_read_count = _COUNT.unpack_from
_PADDING = [bytes(size) for size in range(8)]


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
        codes = [
            f"{int(count) * size}s" if count and code != "d" else count + code
            for (code, count), size in zip(fields, sizes)
        ]
        self.layout, self.alignment = struct.Struct("<" + "".join(codes)), sizes[0]


class Memo:
    """Encoded objects. A Frame's peers recur in its State, and shapes at rest in the next State."""

    def __init__(self) -> None:
        self.last: dict[int, tuple[object, bytearray]] = {}
        self.before = self.last
        """Of the last two messages, by id. Holding an object keeps its id from being used again."""


class Encoder:
    def __init__(self, memo: Memo | None = None) -> None:
        self._body = bytearray()
        self._memo = memo or Memo()
        self._seen: dict[int, tuple[object, bytearray]] = {}

    def recurring(self, write: Callable[["Encoder", T], None], items: Sequence[T]) -> None:
        """Like `each`, for items that never change and begin with a float64, so their bytes fit anywhere."""
        self.count(len(items))
        body, last, before, seen = self._body, self._memo.last, self._memo.before, self._seen
        for item in items:
            body += _PADDING[-len(body) & 7]
            if (entry := last.get(id(item)) or before.get(id(item))) is None:
                start = len(body)
                write(self, item)
                entry = (item, body[start:])
            else:
                body += entry[1]
            seen[id(item)] = entry

    def fixed(self, fields: Fixed, *values: Any) -> None:
        body = self._body
        body += _PADDING[-len(body) % fields.alignment]
        body += fields.layout.pack(*values)

    def count(self, count: int) -> None:
        body = self._body
        body += _PADDING[-len(body) & 3]
        body += _COUNT.pack(count)

    def text(self, text: str) -> None:
        data = text.encode(errors="replace") + b"\0"
        self.count(len(data))
        self._body += data

    def floats(self, values: Floats) -> None:
        """Write a float32 array as a flat sequence."""
        self.count(values.size)
        self._body += values.tobytes()

    def each(self, write: Callable[["Encoder", T], None], items: Sequence[T]) -> None:
        self.count(len(items))
        for item in items:
            write(self, item)

    def maybe(self, write: Callable[["Encoder", T], None], item: T | None) -> None:
        """Write a sequence of no item or one."""
        self.count(item is not None)
        if item is not None:
            write(self, item)

    def message(self) -> bytes:
        self._memo.last, self._memo.before = self._seen, self._memo.last
        return _HEADER + self._body


class Decoder:
    """Raises `struct.error` or ValueError on a message that is cut or altered."""

    def __init__(self, message: bytes) -> None:
        self._message, self._at = message, len(_HEADER)

    def fixed(self, fields: Fixed) -> tuple[Any, ...]:
        start = self._at + (len(_HEADER) - self._at) % fields.alignment
        self._at = start + fields.layout.size
        return fields.layout.unpack_from(self._message, start)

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
