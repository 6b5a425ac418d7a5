"""Vicon's DataStream on the wire: little-endian blocks of `id, length, body`, inside one outer block."""

import struct
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

PORT = 801
CLOCK_HZ = 135_000_000
"""A frame's period is counted in these ticks."""
MAX_PACKET = 16 << 20

_PACKET = 0x1A2B0001
_HEADER = struct.Struct("<II")

_RECON = [("radius", "<f8"), ("position", "<f8", 3), ("covariance", "<f8", 9), ("trajectory", "<u4")]
UNLABELLED_POINT = np.dtype(_RECON)
LABELLED_POINT = np.dtype([("subject", "<u4"), ("marker", "<u4"), *_RECON])
SEGMENT_POSE = np.dtype([("segment", "<u4"), ("position", "<f8", 3), ("rotation", "<f8", (3, 3))])


class Block(IntEnum):
    STREAM_INFO = 1
    SUBJECT_INFO = 2
    FRAME_INFO = 5
    LABELLED = 6
    UNLABELLED = 7
    SEGMENTS = 9
    APPLICATION_INFO = 37
    OBJECT_ENUMS = 100001
    REQUEST_FRAME = 100002
    CONTENTS = 100004
    REQUEST_NEXT_FRAME = 100008


class WireError(Exception):
    """What a stage sent makes no sense. The message says how."""


class Fields:
    """Reads little-endian fields one after another, and never past the end."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def take(self, size: int) -> bytes:
        if size > self.left:
            raise WireError("a block is shorter than its content needs")
        self._at += size
        return self._data[self._at - size : self._at]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def u32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def array(self, kind: np.dtype[Any], count: int | None = None) -> NDArray[Any]:
        """Return `count` items, or as many as a leading number says."""
        return np.frombuffer(self.take((self.u32() if count is None else count) * kind.itemsize), kind)

    def counted_text(self) -> str:
        return self.take(self.u32()).decode(errors="replace")

    def ended_text(self) -> str:
        end = self._data.find(b"\0", self._at)
        return self.take((end if end >= 0 else len(self._data)) + 1 - self._at)[:-1].decode(errors="replace")


def block(kind: int, body: bytes) -> bytes:
    return _HEADER.pack(kind, len(body)) + body


def packet(blocks: Iterable[bytes]) -> bytes:
    return block(_PACKET, b"".join(blocks))


def counted(items: Iterable[bytes]) -> bytes:
    """Return a list as the wire has it."""
    listed = list(items)
    return struct.pack("<I", len(listed)) + b"".join(listed)


def id_list(ids: Iterable[int]) -> bytes:
    return counted(struct.pack("<I", each) for each in sorted(ids))


def read_ids(fields: Fields) -> set[int]:
    return set(fields.array(np.dtype("<u4")).tolist())


def take_packets(received: bytearray, limit: int = MAX_PACKET) -> Iterator[dict[int, list[bytes]]]:
    """Remove the whole packets from `received`, and yield the bodies of each one's blocks by id."""
    while len(received) >= _HEADER.size:
        kind, size = _HEADER.unpack_from(received)
        if kind != _PACKET:
            raise WireError("it does not speak Vicon's DataStream")
        if size > limit:
            raise WireError(f"a packet claims {size:,} bytes, and the limit is {limit:,}")
        if len(received) < _HEADER.size + size:
            return
        fields = Fields(bytes(received[_HEADER.size : _HEADER.size + size]))
        del received[: _HEADER.size + size]
        blocks: dict[int, list[bytes]] = {}
        while fields.left:
            kind, size = fields.unpack("II")
            blocks.setdefault(kind, []).append(fields.take(size))
        yield blocks
