"""Which files a run records to: the one of `--record`, and the takes that are started in mid-run."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from xrapp.errors import warn
from xrapp.recording.header import Header
from xrapp.recording.recorder import Recorder, fresh_name
from xrapp.settings import RunSettings
from xrapp.snapshot import Snapshot
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.log import LogBlock
from xrapp.world.state import Event, State

_ORDERED = ("record", "mark", "message_sent", "message", "peer_event", "trial_start", "trial_end")
"""Commands for which it matters on which side of a take's end they fall."""


class _Order(NamedTuple):
    on: bool
    label: str
    is_own: bool
    """Whether it was given here, and not by an observer elsewhere."""
    is_reminder: bool
    """An observer repeats its order when someone joins. That starts only those who have no take."""


class Takes:
    """Each tick the loop calls `before_step` with the whole Frame, then `after_step`, and after the picture
    `encode`.

    An order is seen before the World obeys its Frame, so what follows a start is in the new file. What
    follows the end of a take waits for the next tick, so it is not in the old one.
    """

    def __init__(self, settings: RunSettings, name: str, is_live: bool, takes_orders: bool) -> None:
        self.whole_run: Recorder | None = None
        self.take: Recorder | None = None
        self._open: list[Recorder] = []
        """Those of the two that there are."""
        self.waited = 0.0
        """Seconds for which the oldest tick that is not encoded yet has been held."""
        self.begun: list[Path] = []
        self.waiting: list[Command] = []
        self.waiting_logs: list[tuple[LogBlock, Command | None]] = []
        """A script's samples, each block with the order to start or stop that was given last before it."""
        self._settings, self._name = settings, name
        self._is_live, self._takes_orders = is_live, takes_orders
        self._first_file = settings.record
        self._next_label: str | None = None
        """Of a take that begins with the next tick."""
        self._to_end: Recorder | None = None
        self._ended_by: Command | None = None
        """The order that ends a file with this tick."""
        self._ending: list[Recorder] = []
        """Recorders that have been stopped, and may still be writing."""
        self._details: Command | None = None
        self._observers: set[str] = set()
        self._recording_peers: set[str] = set()
        self._dropped = 0
        self._has_warned = False

    @property
    def is_recording(self) -> bool:
        return any((self.whole_run, self.take, self._first_file, self._next_label))

    @property
    def is_behind(self) -> bool:
        """Whether something that was held back needs another tick to reach its file."""
        return bool(self.waiting or self.waiting_logs)

    @property
    def dropped(self) -> int:
        """Ticks that a stalled disk has cost."""
        return self._dropped + sum(each.dropped for each in self._open)

    @property
    def _is_kept(self) -> bool:
        """Whether a mark would reach anyone's file."""
        return bool(self._open or self._recording_peers)

    def before_step(
        self, frame: Frame, header: Callable[[Frame, str], Header], snapshot: Callable[[], Snapshot]
    ) -> None:
        """Open the files that begin with this tick. `header` is given the local person's name."""
        if self._ending:
            self._close([each for each in self._ending if not each.is_writing])
        label, self._next_label = self._next_label, None
        if frame.commands or self.waiting:
            label = self._read_commands(frame, label)
        if self.waiting_logs:
            self._release_logs(frame)
        if self._first_file is not None:
            path, self._first_file = self._first_file, None
            self.whole_run = self._begin(path, header(frame, self._name), self._settings.force)
        if label is not None:
            folder = Path() if self._settings.record is None else self._settings.record.parent
            self.take = self._begin(
                fresh_name(folder, label, self._name, self.begun), header(frame, self._name)
            )
            if self._details is not None and self._details not in frame.commands:
                frame.commands = (self._details, *frame.commands)
        for recorder in self._open:
            recorder.before_step(snapshot)

    def after_step(self, frame: Frame, state: State) -> None:
        for recorder in self._open:
            self.waited = max(self.waited, recorder.hold(frame, state))
        for event in state.events:
            self._hear(event)
        if frame.logs and not self._open:
            self._warn_of_loss(f"the log {frame.logs[0].name!r}")
        if self._to_end is not None:
            self._end(self._to_end)

    def encode(self) -> None:
        self.waited = 0.0
        for recorder in self._open:
            recorder.encode()

    def close(self) -> None:
        """Wait until every file is whole."""
        with ExitStack() as closing:
            closing.callback(lambda: self._close(self._ending))
            for recorder in self._open:
                closing.callback(self._end, recorder)

    def _read_commands(self, frame: Frame, label: str | None) -> str | None:
        """Hold back what must wait, and return the label of a take that begins with this tick."""
        commands, now, self.waiting = (*self.waiting, *frame.commands), [], []
        for command in commands:
            if (self._to_end or self.waiting) and command.name in _ORDERED:
                self.waiting.append(command)
                continue
            order = self._note(command)
            if order is not None and (label is not None or (self._first_file and not order.on)):
                if not order.is_reminder:  # The file that it ends is only about to be opened.
                    self.waiting.append(command)
                    continue
            elif order is not None:
                label = self._obey(order)
                self._ended_by = command if self._to_end else None
            now.append(command)
        frame.commands = tuple(now)
        return label

    def _release_logs(self, frame: Frame) -> None:
        """Samples wait as marks do, until the order before them has been carried out."""
        pending = {id(each) for each in (*self.waiting, self._ended_by) if each is not None}
        frame.logs += tuple(block for block, order in self.waiting_logs if id(order) not in pending)
        self.waiting_logs = [(block, order) for block, order in self.waiting_logs if id(order) in pending]

    def _note(self, command: Command) -> _Order | None:
        """Keep track of who is who, and return the order that a command is, if it counts here."""
        if command.name == "details":
            self._details = command
        elif command.name == "rename":
            self._name = str(command.arguments.get("name"))
        elif command.name == "peer_joined":
            self._observers.discard(name := str(command.arguments.get("name")))
            self._observers |= {name} if command.arguments.get("observer") else set()
        elif command.name in ("record", "peer_event") and self._takes_orders:
            data, is_own = command.arguments, command.name == "record"
            if not is_own:
                if data.get("name") != "record" or data.get("sender") not in self._observers:
                    return None
                data = data["data"] if isinstance(data.get("data"), dict) else {}
            return _Order(bool(data.get("on")), str(data.get("label") or "xrapp"), is_own, "reminder" in data)
        return None

    def _obey(self, order: _Order) -> str | None:
        if not order.on:
            self._to_end = self.take or (self.whole_run if order.is_own else None)
        elif self.take is None:
            return order.label
        elif not order.is_reminder:
            self._to_end, self._next_label = self.take, order.label
        return None

    def _hear(self, event: Event) -> None:
        if event.name == "recording_status":
            person, is_on = event.data.get("person"), event.data.get("on")
            self._recording_peers.discard(str(person))
            self._recording_peers |= {str(person)} if is_on and person != self._name else set()
        elif event.name == "peer_left":
            self._recording_peers.discard(str(event.data.get("name")))
        elif event.name == "mark" and not self._is_kept and event.data["person"] == self._name:
            self._warn_of_loss(f"the mark {event.data.get('label')!r}")

    def _warn_of_loss(self, what: str) -> None:
        if self._is_live and self._takes_orders and not self._has_warned:
            self._has_warned = True
            warn(
                f"Nothing is being recorded, so {what} is in no file. Give --record, or call start_recording."
            )

    def _begin(self, path: Path, header: Header, force: bool = False) -> Recorder:
        recorder = Recorder(path, header, force, self._is_live)
        self.begun.append(path)
        self._open.append(recorder)
        self._has_warned = False
        return recorder

    def _end(self, recorder: Recorder) -> None:
        """A live run goes on while the file is finished. Any other waits for it."""
        self.whole_run, self.take = (
            None if each is recorder else each for each in (self.whole_run, self.take)
        )
        self._open = [each for each in self._open if each is not recorder]
        self._to_end = self._ended_by = None
        self._dropped += recorder.dropped
        self._ending.append(recorder)
        recorder.end()
        if recorder.dropped:
            warn(f"The disk could not keep up, so {recorder.path} lacks {recorder.dropped} ticks.")
        if not self._is_live:
            self._close(self._ending)

    def _close(self, recorders: list[Recorder]) -> None:
        """Wait for each, also if another has failed."""
        self._ending = [each for each in self._ending if each not in recorders]
        with ExitStack() as closing:
            for recorder in recorders:
                closing.callback(recorder.close)
