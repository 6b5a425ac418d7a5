"""The outside of a datagram: one OSC message with one blob, and the records inside a sealed one.

Only these few exact forms are read. Bundles and other type tags never reach a parser.
"""

import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, Protocol, TypeAlias

VERSION = 2
MAX_DATAGRAM = 1196
MAX_RECORDS = MAX_DATAGRAM - 36
"""Bytes of records in one sealed datagram: OSC takes 12, the link's header 8 and its tag 16."""
TIMEOUT = 10.0
"""Seconds of silence after which someone has left."""
QUIET = 1.5
"""Seconds of silence after which a link is in doubt."""
MAX_TIME = 1e11
"""Seconds. A time beyond it is rubbish."""

Address: TypeAlias = tuple[str, int]
Datagram: TypeAlias = tuple[bytes, Address]


class Malformed(Exception):
    """Bytes from the network that break the protocol. They are counted and dropped."""


class Endpoint(Protocol):
    """One side of the protocol. It has no socket and no clock: times are seconds on any steady clock."""

    def receive(self, data: bytes, source: Address, now: float) -> None:
        """Take in a datagram, whatever it holds."""

    def poll(self, now: float) -> list[Datagram]:
        """Return what is to be sent."""

    @property
    def due(self) -> float:
        """When to poll again, if nothing arrives before."""


def osc_text(text: str) -> bytes:
    """Return an OSC string: ended by a zero, and padded to four bytes."""
    data = text.encode()
    return data + bytes(4 - len(data) % 4)


_ONE_BLOB = osc_text(",b")
HELLO, COOKIE, JOIN, REFUSE, SEALED = _FORMS = tuple(
    osc_text(address) + _ONE_BLOB
    for address in ("/xrapp/hello", "/xrapp/cookie", "/xrapp/join", "/xrapp/refuse", "/xr")
)


def wrap(form: bytes, blob: bytes) -> bytes:
    """Return the datagram of one of the forms above."""
    return b"".join((form, len(blob).to_bytes(4, "big"), blob, bytes(-len(blob) % 4)))


def unwrap(data: bytes) -> tuple[bytes, bytes]:
    """Invert `wrap`."""
    form = data[: data.find(_ONE_BLOB, 4, 20) + 4]
    start = len(form) + 4
    size = int.from_bytes(data[start - 4 : start], "big")
    if form not in _FORMS or len(data) > MAX_DATAGRAM or len(data) != start + size + -size % 4:
        raise Malformed
    return form, data[start : start + size]


class Record(IntEnum):
    """What a sealed datagram carries. None is sent again but a segment."""

    POSE = 1
    OBJECTS = 2
    SEGMENT = 3
    ACK = 4
    PING = 5
    PONG = 6
    CHALLENGE = 7
    RESPONSE = 8
    BYE = 9


_RECORD = struct.Struct("<BH")
PING = struct.Struct("<d")
PONG = struct.Struct("<ddI")


def record(kind: Record, payload: bytes = b"") -> bytes:
    return _RECORD.pack(kind, len(payload)) + payload


def split_records(data: bytes) -> list[tuple[int, bytes]]:
    """Return the kind and payload of each record."""
    records, at = [], 0
    while at < len(data):
        kind, size = unpack(_RECORD, data, at)
        at += _RECORD.size + size
        if at > len(data):
            raise Malformed
        records.append((kind, data[at - size : at]))
    return records


def batches(parts: Iterable[bytes], limit: int = MAX_RECORDS) -> Iterator[bytes]:
    """Join neighbouring parts for as long as they fit in `limit` bytes."""
    batch = b""
    for part in parts:
        if batch and len(batch) + len(part) > limit:
            yield batch
            batch = b""
        batch += part
    if batch:
        yield batch


def unpack(layout: struct.Struct, data: bytes, at: int = 0) -> tuple[Any, ...]:
    """Read `layout` from bytes that may be too short."""
    try:
        return layout.unpack_from(data, at)
    except struct.error:
        raise Malformed from None


TIME_BYTES = 5
_TICKS_A_SECOND = 100_000


def pack_time(seconds: float) -> bytes:
    """Return a time in steps of 10 microseconds, which reach 63 days to either side of zero."""
    return (round(seconds * _TICKS_A_SECOND) % (1 << 8 * TIME_BYTES)).to_bytes(TIME_BYTES, "little")


def unpack_time(data: bytes, at: int = 0) -> float:
    if len(data) < at + TIME_BYTES:
        raise Malformed
    return int.from_bytes(data[at : at + TIME_BYTES], "little", signed=True) / _TICKS_A_SECOND
