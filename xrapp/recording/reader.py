"""Reading a recording, whole or cut short, from end to end or at any moment."""

import bisect
import io
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Metadata
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

from xrapp.errors import XrappError, warn
from xrapp.files import check_readable
from xrapp.recording import messages
from xrapp.recording.header import FRAME_TOPIC, METADATA_NAME, SNAPSHOT_TOPIC, STATE_TOPIC, Header
from xrapp.tracking.frame import Command, Frame
from xrapp.world.scene import Scene, parse_scene
from xrapp.world.state import Event, State

T = TypeVar("T")

MAX_CHUNK_BYTES = 256 << 20
_RECORD = struct.Struct("<BQ")
_CHUNK_START = struct.Struct("<QQQ")


class _Span(NamedTuple):
    """A chunk: its first and last time stamp, and its place in the file."""

    first: int
    last: int
    offset: int
    size: int


def is_local(path: object) -> bool:
    """Whether a path that a recording names exists here. A network path does not count, because on
    Windows a look at one would already log in to its host."""
    return isinstance(path, str) and path.replace("\\", "/")[:2] not in ("//", "/?") and os.path.exists(path)  # noqa: PTH110


class Recording:
    """Opening one reads only where its chunks lie. Times are those of the States, not counted from 0."""

    def __init__(self, path: Path) -> None:
        check_readable(path, None)
        self.path = path
        self.is_whole = False
        """False if the recorder did not get to close it."""
        self._spans: list[_Span] = []
        self._topics: dict[int, str] = {}
        self._damaged: set[int] = set()
        self._recent: tuple[int, list[Message]] = (-1, [])
        with path.open("rb") as file:
            self.header = self._scan(file)
        if not self._spans or not self._chunk(0):
            raise XrappError(
                f"{path} is cut or damaged before its first tick, so nothing can be read from it."
            )
        if not self.is_whole:
            warn(f"{path} was not closed, or is cut short. It holds its first {self.seconds:.1f} s.")

    @cached_property
    def scene(self) -> Scene:
        """The scene as it was, less the models that are not on this machine."""
        scene = parse_scene(self.header.scene, f"the scene in {self.path}")
        if absent := [shape.model for shape in scene.models if not is_local(shape.model)]:
            warn(f"{self.path} names models that are not on this machine's disks: {', '.join(absent[:5])}")
        return replace(scene, models=tuple(shape for shape in scene.models if shape.model not in absent))

    @property
    def start(self) -> float:
        return self.header.first_time

    @property
    def end(self) -> float:
        return self.header.tick_time(self._spans[-1].last)

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def states(self, scenery: bool = True) -> Iterator[State]:
        """Yield the States as they were shown. Leaving out `scenery`, the shapes and labels, is faster."""
        decode = partial(messages.decode_state, scenery=scenery, last={})
        return (self._decode(decode, data) for topic, data in self._messages() if topic == STATE_TOPIC)

    def frames(self) -> Iterator[Frame]:
        """Yield the Frames. The first, and each one after a gap, begins with a `restore` command."""
        restore: tuple[Command, ...] = ()
        for topic, data in self._messages():
            if topic == SNAPSHOT_TOPIC:
                restore = (Command("restore", self._decode(messages.decode_snapshot, data)),)
            elif topic == FRAME_TOPIC:
                frame = self._decode(messages.decode_frame, data)
                frame.commands, restore = restore + frame.commands, ()
                yield frame

    def events(self) -> Iterator[tuple[float, Event]]:
        """Yield each event with its time."""
        return ((time, event) for time, _, events in self.outlines() for event in events)

    def outlines(self) -> Iterator[tuple[float, float, tuple[Event, ...]]]:
        """Yield each State's time, room time and events, which is quicker than reading all of it."""
        states = (data for topic, data in self._messages() if topic == STATE_TOPIC)
        return (self._decode(messages.decode_outline, data) for data in states)

    def state_at(self, time: float) -> State:
        """Return the last State at or before `time`, or the first."""
        stamp = self.header.log_time(min(max(time, self.start), self.end)) + 1000
        last = max(bisect.bisect_right(self._spans, stamp, key=lambda span: span.first) - 1, 0)
        for index in range(last, -1, -1):
            if self._recent[0] != index:
                self._recent = (index, self._chunk(index))
            for message in reversed(self._recent[1]):
                if message.log_time <= stamp and self._topics.get(message.channel_id) == STATE_TOPIC:
                    return self._decode(messages.decode_state, message.data)
        return next(self.states())

    def _scan(self, file: BinaryIO) -> Header:
        """Walk the records, which unlike the index at the end also works on a cut file."""
        if file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise XrappError(f"{self.path} is not an MCAP recording. Make one with `xrapp run --record`.")
        length, header = self.path.stat().st_size, None
        while len(start := file.read(_RECORD.size)) == _RECORD.size:
            (opcode, size), offset = _RECORD.unpack(start), file.tell()
            if opcode == 0 or offset + size > length:
                break
            if opcode == Opcode.DATA_END:
                self.is_whole = True
                break
            if opcode == Opcode.CHUNK and _CHUNK_START.size <= size <= MAX_CHUNK_BYTES:
                first, last, _ = _CHUNK_START.unpack(file.read(_CHUNK_START.size))
                self._spans.append(_Span(first, last, offset, size))
            elif opcode == Opcode.METADATA and size <= MAX_CHUNK_BYTES:
                metadata = self._decode(_read_metadata, file.read(size))
                if metadata.name == METADATA_NAME:
                    header = Header.from_metadata(metadata.metadata, self.path)
            file.seek(offset + size)
        if header is None and self.is_whole:
            raise XrappError(f"{self.path} is an MCAP file, but xrapp did not record it.")
        if header is None:
            raise XrappError(
                f"{self.path} is cut or damaged within its header, so nothing can be read from it."
            )
        return header

    def _messages(self) -> Iterator[tuple[str | None, bytes]]:
        for index in range(len(self._spans)):
            for message in self._chunk(index):
                yield self._topics.get(message.channel_id), message.data

    def _chunk(self, index: int) -> list[Message]:
        span = self._spans[index]
        with self.path.open("rb") as file:
            file.seek(span.offset)
            content = file.read(span.size)
        try:
            chunk = Chunk.read(ReadDataStream(io.BytesIO(content)))
            if chunk.uncompressed_size > MAX_CHUNK_BYTES:
                raise ValueError("too large")
            records = breakup_chunk(chunk, validate_crc=True)
        except Exception:  # The decompressors and the checksum each have errors of their own.
            if index and index not in self._damaged:
                self._damaged.add(index)
                before = self.header.tick_time(self._spans[index - 1].last) - self.start
                warn(f"{self.path} is damaged after {before:.1f} s. All but that part is read.")
            return []
        self._topics.update({record.id: record.topic for record in records if isinstance(record, Channel)})
        return [record for record in records if isinstance(record, Message)]

    def _decode(self, decode: Callable[[bytes], T], data: bytes) -> T:
        try:
            return decode(data)
        except (struct.error, ValueError, IndexError, EOFError) as error:
            raise XrappError(f"{self.path} holds a record that xrapp did not write ({error}).") from None


def _read_metadata(content: bytes) -> Metadata:
    try:
        return Metadata.read(ReadDataStream(io.BytesIO(content)))
    except Exception as error:  # mcap has error classes of its own.
        raise ValueError("its header is damaged") from error
