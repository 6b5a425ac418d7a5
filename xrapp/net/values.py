"""What a room holds by key for whoever comes later: props, characters, orders, and what scripts share."""

import math
import struct
from typing import Any, NamedTuple

from xrapp.net import wire
from xrapp.net.mail import parse_text, to_text
from xrapp.tracking.frame import Command

PROP, SHARED, CHARACTER = "prop/", "shared/", "character/"
"""What a key begins with."""
MAX_BYTES = 1 << 20
MAX_REMOVED = 8192
"""Removals that are remembered, so that someone who was away does not bring the thing back."""

_VERSION = struct.Struct("<d8s")


class Value(NamedTuple):
    version: tuple[float, bytes]
    """The room's time at the change, and the run that made it. The greater wins wherever two meet."""
    key: str
    data: Any
    """None stands for a key that has been removed."""
    text: bytes

    def pack(self) -> bytes:
        return _VERSION.pack(*self.version) + self.text

    @staticmethod
    def unpack(data: bytes) -> "Value":
        (time, run), text = wire.unpack(_VERSION, data), data[_VERSION.size :]
        if not abs(time) < wire.MAX_TIME:
            raise wire.Malformed
        return Value((time, run), *parse_text(text), text)


def as_command(value: Value) -> Command:
    """Return the command that brings a World into line with `value`."""
    if value.key.startswith(PROP):
        return Command.of("room_prop", id=value.key.removeprefix(PROP), look=value.data)
    if value.key.startswith(CHARACTER):
        return Command.of("room_character", key=value.key.removeprefix(CHARACTER), value=value.data)
    return Command.of("room_shared", key=value.key.removeprefix(SHARED), value=value.data)


class ValueTable:
    """Tables that have taken the same values, in whatever order, are equal."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self._removed: dict[str, None] = {}  # The oldest first.
        self._size = 0

    def change(self, key: str, data: Any, room_time: float, run: bytes) -> bool:
        """Set a value in place of the one that is known, even if that has a later time."""
        old = self.values.get(key)
        time = max(room_time, math.nextafter(old.version[0], math.inf)) if old else room_time
        return self.take(Value((time, run), key, data, to_text(key, data)))

    def take(self, value: Value) -> bool:
        """Keep `value` if it is newer than ours and there is room, and return whether it was kept."""
        old = self.values.get(value.key)
        size = self._size + len(value.text) - (len(old.text) if old else 0)
        if (old and old.version >= value.version) or (size > MAX_BYTES and value.data is not None):
            return False
        self.values[value.key], self._size = value, size
        self._removed.pop(value.key, None)
        if value.data is None:
            self._removed[value.key] = None
        while len(self._removed) > MAX_REMOVED or (self._removed and self._size > MAX_BYTES):
            oldest = next(iter(self._removed))
            del self._removed[oldest]
            self._size -= len(self.values.pop(oldest).text)
        return value.key in self.values
