"""Reading a recording, whole or cut short, from end to end or at any moment."""

import bisect
import math
import os
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError, warn
from xrapp.files import check_readable, is_on_network
from xrapp.recording import chunks, codec, messages
from xrapp.recording.cdr import Decoder, Recent
from xrapp.recording.header import FRAME_TOPIC, LOG_TOPIC, METADATA_NAME, SNAPSHOT_TOPIC, STATE_TOPIC, Header
from xrapp.recording.schemas import parse_schema
from xrapp.tracking.fields import Record
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.log import LogBlock
from xrapp.world.scene import Scene
from xrapp.world.scene_file import parse_scene
from xrapp.world.scenery import DAY
from xrapp.world.state import Event, State

_ROUNDING = 1e-6
_CHANNELS = dict(enumerate(messages.TOPICS, 1))
"""As the recorder numbers them. In format 1 only the first chunk says so, and it may be damaged."""
_TOPICS = {record.name: topic for topic, record in messages.TOPICS.items()}


def is_local(path: object) -> bool:
    """Whether a path that a recording names exists here. A network path does not count, because on
    Windows a look at one would already log in to its host."""
    return isinstance(path, str) and not is_on_network(path) and os.path.exists(path)  # noqa: PTH110


class Recording:
    """Opening one reads only where its chunks lie. Times are those of the States, not counted from 0."""

    def __init__(self, path: Path) -> None:
        check_readable(path, None)
        self.path = path
        contents = chunks.scan(path)
        self._spans = contents.spans
        self.is_whole = contents.is_whole
        """Whether the recorder got to close it."""
        if METADATA_NAME not in contents.metadata:
            fault = "is an MCAP file, but xrapp did not record it" if self.is_whole else "is cut short"
            raise XrappError(f"{path} {fault}, or its header is damaged, so nothing can be read from it.")
        self.header = Header.from_metadata(contents.metadata[METADATA_NAME], path)
        self._channels = contents.channels
        self._channels.topics = _CHANNELS | self._channels.topics
        self._readers: dict[Record, codec.Reader] = {}
        self._damaged: set[int] = set()
        self._without_logs: set[int] = set()
        self._recent: tuple[int, list[chunks.Message]] = (-1, [])
        if not any(chunks.unpack(path, span, self._channels) for span in self._spans):
            raise XrappError(
                f"{path} is cut or damaged before its first tick, so nothing can be read from it."
            )
        if self.header.format == 1:
            # Its header has the name that was asked for, and its States the one that a room gave.
            self.header = replace(self.header, name=next(self.states(False)).me.name)
        if not self.is_whole:
            warn(f"{path} was not closed, or is cut short. It holds its first {self.seconds:.1f} s.")

    @cached_property
    def scene(self) -> Scene:
        """The scene as it was, less the models that are not on this machine."""
        scene = parse_scene(self.header.scene, f"the scene in {self.path}")
        if absent := [shape.model for shape in scene.models if not is_local(shape.model)]:
            warn(f"{self.path} names models that are not on this machine's disks: {', '.join(absent[:5])}")
        environment = scene.scenery.environment
        if environment.panorama is not None and not is_local(environment.panorama):
            warn(f"{self.path} names a sky that is not on this machine's disks: {environment.panorama}")
            scene.scenery = scene.scenery._replace(environment=environment._replace(sky=DAY))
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
        """Yield the States as they were shown. Without `scenery` it is faster: see `messages.BARE_STATE`."""
        record, last = messages.STATE if scenery else messages.BARE_STATE, Recent()
        return (
            self._decode(record, data, last) for topic, _, data in self._messages() if topic == STATE_TOPIC
        )

    def frames(self) -> Iterator[Frame]:
        """Yield the Frames. The first, and each one after a gap, begins with a `restore` command."""
        restore: tuple[Command, ...] = ()
        frame: Frame | None = None
        for topic, _, data in self._messages():
            if topic == SNAPSHOT_TOPIC:
                restore = (Command("restore", self._decode(messages.SNAPSHOT, data)),)
            elif topic == FRAME_TOPIC:
                yield from filter(None, [frame])
                frame = self._decode(messages.FRAME, data)
                frame.commands, restore = restore + frame.commands, ()
            elif topic == LOG_TOPIC and frame is not None:
                frame.logs += self._decode(messages.LOGS, data)
        yield from filter(None, [frame])

    def logs(self, after: float = -math.inf) -> Iterator[LogBlock]:
        """Yield the user's own streams in the ticks after a time. Chunks known to have none are not read."""
        for index in sorted(set(range(len(self._spans))) - self._without_logs):
            for topic, stamp, data in self._chunk(index):
                if topic == LOG_TOPIC and self.header.tick_time(stamp) > after + _ROUNDING:
                    yield from self._decode(messages.LOGS, data)

    def events(self) -> Iterator[tuple[float, Event]]:
        """Yield each event with its time."""
        return ((event.time, event) for _, _, events in self.outlines() for event in events)

    def outlines(self) -> Iterator[tuple[float, float, tuple[Event, ...]]]:
        """Yield each State's time, room time and events, which is quicker than reading all of it."""
        states = (data for topic, _, data in self._messages() if topic == STATE_TOPIC)
        return (self._decode(messages.OUTLINE, data) for data in states)

    def state_at(self, time: float) -> State:
        """Return the last State at or before `time`, or the first."""
        stamp = self.header.log_time(min(max(time, self.start), self.end)) + 1000
        last = max(bisect.bisect_right(self._spans, stamp, key=lambda span: span.first) - 1, 0)
        for index in range(last, -1, -1):
            if self._recent[0] != index:
                self._recent = (index, self._chunk(index))
            for topic, logged, data in reversed(self._recent[1]):
                if logged <= stamp and topic == STATE_TOPIC:
                    return self._decode(messages.STATE, data)
        return next(self.states())

    def _messages(self) -> Iterator[chunks.Message]:
        return chain.from_iterable(map(self._chunk, range(len(self._spans))))

    def _chunk(self, index: int) -> list[chunks.Message]:
        found = chunks.unpack(self.path, self._spans[index], self._channels)
        if (found is None or self._spans[index].follows_damage) and index not in self._damaged:
            self._damaged.add(index)
            before = self.header.tick_time(self._spans[index - 1].last) - self.start if index else 0.0
            warn(f"{self.path} is damaged after {before:.1f} s. All but that part is read.")
        if not any(topic == LOG_TOPIC for topic, _, _ in found or ()):
            self._without_logs.add(index)
        return found or []

    def _decode(self, record: Record, data: bytes, last: Recent | None = None) -> Any:
        """Decode a message by the schema that the file holds for it."""
        try:
            if record not in self._readers:
                text = self._channels.schema(_TOPICS[record.name])
                if text is None and self.header.format == 1:
                    text = files(__package__).joinpath("format_1.msg").read_bytes()
                self._readers[record] = codec.reader(
                    record, parse_schema(record.name, (text or b"").decode())
                )
            return self._readers[record](Decoder(data, last))
        except (struct.error, ValueError, IndexError, TypeError) as error:
            raise XrappError(f"{self.path} holds a record that xrapp did not write ({error}).") from None
