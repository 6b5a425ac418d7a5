"""The MCAP container of a recording, read without its index, which a cut file lacks.

mcap's own readers stop at the first fault, and take longer over a message than it takes to decode.
"""

import io
import mmap
import re
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata, Schema
from mcap.stream_reader import get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

from xrapp.errors import XrappError

Message: TypeAlias = tuple[str | None, int, bytes]
"""Its topic, its time stamp and its content."""

MAX_CHUNK_BYTES = 256 << 20

_RECORD = struct.Struct("<BQ")
_CHUNK_TIMES = struct.Struct("<QQ")
_MESSAGE = struct.Struct("<H4xQ8x")
_CHUNK_START = re.compile(rb"\x06.{36}\x04\0\0\0zstd.{8}\x28\xb5\x2f\xfd", re.DOTALL)
_PASSED_OVER = (Opcode.HEADER, Opcode.MESSAGE_INDEX, Opcode.ATTACHMENT)


class Span(NamedTuple):
    """A chunk: its first and last time stamp, and its place in the file."""

    first: int
    last: int
    offset: int
    size: int
    follows_damage: bool


@dataclass
class Channels:
    """What a file has declared so far."""

    topics: dict[int, str] = field(default_factory=dict)
    """By the channel's number."""
    _schemas: dict[int, bytes] = field(default_factory=dict)
    _schema_ids: dict[str, int] = field(default_factory=dict)

    def schema(self, topic: str) -> bytes | None:
        return self._schemas.get(self._schema_ids.get(topic, 0))

    def declare(self, opcode: int, content: bytes) -> None:
        if opcode == Opcode.CHANNEL:
            channel = Channel.read(_stream(content))
            self.topics[channel.id], self._schema_ids[channel.topic] = channel.topic, channel.schema_id
        elif opcode == Opcode.SCHEMA:
            schema = Schema.read(_stream(content))
            self._schemas[schema.id] = schema.data


@dataclass
class Contents:
    channels: Channels = field(default_factory=Channels)
    spans: list[Span] = field(default_factory=list)
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    is_whole: bool = False
    """False if the recorder did not get to close it."""


def scan(path: Path) -> Contents:
    """Walk the records. After one that makes no sense, go on from the next chunk."""
    contents, at, searched, is_lost = Contents(), len(MCAP0_MAGIC), 0, False
    with path.open("rb") as file:
        if file.read(at) != MCAP0_MAGIC:
            raise XrappError(f"{path} is not an MCAP recording. Make one with `xrapp run --record`.")
        length = path.stat().st_size
        while len(start := file.read(_RECORD.size)) == _RECORD.size:
            (opcode, size), offset = _RECORD.unpack(start), at + _RECORD.size
            fits, at = size <= min(length - offset, MAX_CHUNK_BYTES), offset + size
            if fits and opcode == Opcode.DATA_END and size == 4:
                contents.is_whole = True
                break
            if fits and opcode == Opcode.CHUNK and size >= _CHUNK_TIMES.size:
                first, last = _CHUNK_TIMES.unpack(file.read(_CHUNK_TIMES.size))
                contents.spans.append(Span(first, last, offset, size, is_lost))
                searched, is_lost = offset, False
            elif fits and opcode == Opcode.METADATA:
                contents.metadata |= _metadata(file.read(size))
            elif fits and opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                with suppress(
                    Exception
                ):  # mcap has error classes of its own, and the first chunk has a copy.
                    contents.channels.declare(opcode, file.read(size))
            elif not fits or opcode not in _PASSED_OVER:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
                    at = found.start() if (found := _CHUNK_START.search(view, searched)) else length
                searched, is_lost = at + 1, True
            file.seek(at)
    return contents


def unpack(path: Path, span: Span, channels: Channels) -> list[Message] | None:
    """Return a chunk's messages, or None if it is damaged. `channels` gains what the chunk declares."""
    with path.open("rb") as file:
        file.seek(span.offset)
        content = file.read(span.size)
    try:
        chunk = Chunk.read(_stream(content))
        if chunk.uncompressed_size > MAX_CHUNK_BYTES:
            return None
        stream, length = get_chunk_data_stream(chunk, validate_crc=True)
        data, at, messages = stream.read(length), 0, []
        while at < length:
            opcode, size = _RECORD.unpack_from(data, at)
            start, at = at + _RECORD.size, at + _RECORD.size + size
            if opcode == Opcode.MESSAGE:
                channel, stamp = _MESSAGE.unpack_from(data, start)
                messages.append((channels.topics.get(channel), stamp, data[start + _MESSAGE.size : at]))
            else:
                channels.declare(opcode, data[start:at])
    except Exception:  # The decompressors and the checksum each have errors of their own.
        return None
    return messages


def _metadata(content: bytes) -> dict[str, dict[str, str]]:
    try:
        record = Metadata.read(_stream(content))
    except Exception:  # mcap has error classes of its own.
        return {}
    return {record.name: record.metadata}


def _stream(content: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(content))
