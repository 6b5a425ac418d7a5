"""Writing a recording while it happens, so that a crash loses under a second."""

import itertools
import math
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap.data_stream import RecordBuilder
from mcap.records import Channel, Schema
from mcap.writer import MCAP0_MAGIC, Writer

from xrapp import snapshot as snapshots
from xrapp.errors import XrappError, warn
from xrapp.recording import codec, messages
from xrapp.recording.cdr import Memo
from xrapp.recording.header import METADATA_NAME, Header
from xrapp.recording.schemas import schema
from xrapp.snapshot import Snapshot
from xrapp.tracking.frame import Frame
from xrapp.world.state import State

FLUSH_SECONDS = 0.3
"""By the recording's clock and by the real one, whichever runs faster. A batch waits up to 0.1 s more."""
LIVE_BACKLOG = 1000
"""Ticks that a stalled disk may fall behind before the recording gets a gap."""
_PATIENT_BACKLOG = 16
_NAP_SECONDS = 0.05
"""A live recorder's thread looks for work this often. Waking it would cost each tick a system call."""


class _Tick(NamedTuple):
    time: float
    messages: tuple[list[bytes] | None, ...]
    """For each of `messages.TOPICS`, the pieces of its message or None."""


def check_new(path: Path, force: bool) -> None:
    """Refuse a path that cannot take a new recording."""
    if path.suffix.lower() != ".mcap":
        raise XrappError(
            f"A recording is an .mcap file, not {path.name}. `xrapp convert` makes other formats."
        )
    if path.is_dir():
        raise XrappError(f"{path} is a folder. Name a file to record to.")
    if path.exists() and not force:
        raise XrappError(f"{path} exists. Choose another name, or replace it with --force.")


def name_after_crash(path: Path) -> Path:
    """Return the next free name if `path` is a recording that was never closed, so that a study can go on."""
    try:
        with path.open("rb") as file:
            first = file.read(len(MCAP0_MAGIC))
            file.seek(max(file.seek(0, os.SEEK_END) - len(MCAP0_MAGIC), 1))
            if not MCAP0_MAGIC.startswith(first) or file.read() == MCAP0_MAGIC:
                return path
    except OSError:
        return path
    spare = next(
        p for number in itertools.count(2) if not (p := path.with_stem(f"{path.stem}-{number}")).exists()
    )
    warn(f"{path} is from a run that crashed. It is kept, and this run records to {spare.name}.")
    return spare


def fresh_name(folder: Path, label: str, person: str, begun: Container[Path] = ()) -> Path:
    """Return an unused path for a take. The label and the name may come from a peer, and steer nothing."""
    stem = re.sub(r"[^\w-]+", "_", f"{label[:40]}-{person[:32]}-{time.strftime('%Y%m%d-%H%M%S')}")
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}.mcap" for number in itertools.count(1))
    return next(path for path in paths if path not in begun and not path.exists())


def warm_up(snapshot: Snapshot) -> None:
    """Make the encoders, which would cost the first tick of a recording several frames."""
    snapshots.dumps(snapshot)
    for record in messages.TOPICS.values():
        codec.prepare(record)


class Recorder:
    """Call `before_step` and `after_step` each tick. A thread opens the file, compresses and writes.

    In place of `after_step`, the loop calls `hold`, and `encode` when it has time.
    """

    def __init__(self, path: Path, header: Header, force: bool = False, live: bool = True) -> None:
        """A `live` recorder drops ticks when the disk stalls. Any other waits for it."""
        check_new(path, force)
        self.path, self.dropped = path, 0
        self._header, self._live = header, live
        self._queue: queue.SimpleQueue[_Tick | None] | queue.Queue[_Tick | None] = (
            queue.SimpleQueue() if live else queue.Queue(_PATIENT_BACKLOG)
        )
        self._held: list[tuple[Snapshot | None, Frame, State]] = []
        self._is_ending = False
        self._memo: Memo = {}
        self._needs_snapshot = True
        self._snapshot: Snapshot | None = None
        self._failure: Exception | None = None
        self._has_ticks = False
        """Whether any is safe on the disk."""
        self._safe_until = header.first_time
        # The script may change its folder before the thread opens the file.
        self._thread = threading.Thread(
            target=self._serve, args=(path.absolute(), force), name="xrapp recorder", daemon=True
        )

    def before_step(self, take_snapshot: Callable[[], Snapshot]) -> None:
        """Keep the World as it is now, if a replay could not reach it: at the start and after a gap."""
        if self._needs_snapshot and not self._is_behind():
            self._snapshot = take_snapshot()
            self._needs_snapshot = False

    def after_step(self, frame: Frame, state: State) -> None:
        self.hold(frame, state)
        self.encode()

    def hold(self, frame: Frame, state: State) -> float:
        """Take a tick, which nobody may change until `encode`. Return how long the oldest has waited."""
        if self._failure is not None:
            self._raise_failure()
        if self._needs_snapshot or self._is_behind():
            self._needs_snapshot = True
            self.dropped += 1
            return math.inf
        self._held.append((self._snapshot, frame, state))
        self._snapshot = None
        return frame.time - self._held[0][1].time if self._thread.ident else math.inf

    def encode(self) -> None:
        """Give the thread the ticks that are held. The first of them warms the caches for the rest."""
        if not self._thread.ident:
            self._thread.start()
        while self._held:  # After Ctrl-C in here, `end` goes on with the rest.
            snapshot, frame, state = self._held[0]
            pieces = (
                None if snapshot is None else codec.encode(messages.SNAPSHOT, snapshots.dumps(snapshot)),
                messages.frame_pieces(frame, self._memo),
                messages.state_pieces(state, self._memo),
                codec.encode(messages.LOGS, frame.logs) if frame.logs else None,
            )
            del self._held[0]
            self._queue.put(_Tick(frame.time, pieces))

    def end(self) -> None:
        """Have the thread write what is left, and the index. A live recorder returns at once."""
        if not self._is_ending:
            self._is_ending = True
            try:
                self.encode()
            finally:
                self._queue.put(None)

    @property
    def is_writing(self) -> bool:
        """Whether `close` would have to wait."""
        return self._thread.is_alive()

    def close(self) -> None:
        """End the recording, and wait until the file is whole."""
        try:
            self.end()
        finally:
            self._thread.join()
        self._raise_failure()

    def _is_behind(self) -> bool:
        return self._live and self._queue.qsize() >= LIVE_BACKLOG

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure is None:
            return
        if not isinstance(failure, OSError):
            raise failure
        if not self._has_ticks:
            raise XrappError(
                f"{self.path} cannot be written: {failure.strerror or failure}. Nothing was recorded. "
                "Free some space or choose another place."
            )
        seconds = self._safe_until - self._header.first_time
        raise XrappError(
            f"Recording to {self.path} stopped: {failure.strerror or failure}. The first {seconds:.1f} s "
            "are in the file, and it opens. Free some space or choose another disk."
        )

    def _serve(self, path: Path, force: bool) -> None:
        is_open = is_ended = False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb" if force else "xb") as file:
                is_open = True
                writer = self._start(file)
                self._write_ticks(writer)
                is_ended = True
                writer.finish()
        except Exception as error:  # Any, or the loop would wait for a thread that has gone.
            if is_open and not self._has_ticks:  # It would not open, and would block the next try.
                with suppress(OSError):
                    path.unlink()
            self._failure = error
            while not is_ended:  # Whoever waits on the queue must get on, to hear of the failure.
                is_ended = self._queue.get() is None

    def _start(self, file: BinaryIO) -> Writer:
        writer = Writer(file, chunk_size=4 << 20)
        writer.start("ros2", f"xrapp {self._header.version}")
        writer.add_metadata(METADATA_NAME, self._header.to_metadata())
        # The writer puts these into the first chunk. A copy before it keeps damage there from spreading.
        copies = RecordBuilder()
        for topic, record in messages.TOPICS.items():
            name, text = f"xrapp_msgs/msg/{record.name}", schema(record)
            number = writer.register_channel(topic, "cdr", writer.register_schema(name, "ros2msg", text))
            Schema(id=number, data=text, encoding="ros2msg", name=name).write(copies)
            Channel(id=number, topic=topic, message_encoding="cdr", metadata={}, schema_id=number).write(
                copies
            )
        writer.flush()
        file.write(copies.end())
        file.flush()
        return writer

    def _write_ticks(self, writer: Writer) -> None:
        newest, due = self._safe_until, math.inf
        while True:
            if self._live and self._queue.empty():
                time.sleep(_NAP_SECONDS)
            with suppress(queue.Empty):
                tick = self._queue.get(block=not self._live, timeout=FLUSH_SECONDS)
                if tick is None:
                    return
                due = due if self._has_ticks else 0.0
                newest, stamp = tick.time, self._header.log_time(tick.time)
                for channel, pieces in enumerate(tick.messages, 1):
                    if pieces is not None:
                        writer.add_message(channel, stamp, b"".join(pieces), stamp)
            if newest - self._safe_until >= FLUSH_SECONDS or time.perf_counter() >= due:
                writer.flush()
                self._has_ticks = True
                self._safe_until, due = newest, time.perf_counter() + FLUSH_SECONDS
