"""The others' mail as a member takes it: each run's once and in order, or with word of what is missing."""

import math
from dataclasses import dataclass, field

from xrapp.net import messages, wire
from xrapp.net.mail import JOIN_SLACK, MAX_LOG_BYTES, MAX_RUNS, Mail, MailKind, MailLog, parse_text
from xrapp.net.outbox import undelivered
from xrapp.tracking.frame import Command

_GAP_SECONDS = 5.0
"""How long missing mail is waited for once nobody supplies any."""
_MARK_RECEIPT_SECONDS, _RECEIPT_SECONDS = 0.02, 2.0


@dataclass(slots=True)
class _Stream:
    """One run's mail."""

    sender: str
    number: int = 0
    serial: int = 0
    has_begun: bool = False
    """Until then, what is older than our joining is passed over."""
    early: dict[int, Mail] = field(default_factory=dict)
    """What has overtaken a piece that is still missing."""
    gap_opened: float = math.inf
    lost: int = 0
    lost_labels: list[str] = field(default_factory=list)


class Inbox:
    """Commands for the next Frame. It is bounded, since the frame loop may stall."""

    def __init__(self) -> None:
        self.log = MailLog()
        self.dropped = 0
        self.joined = math.inf
        """When we first called, on the local clock. Others may count on us before our welcome arrives."""
        self.receipts_due = math.inf
        self._commands: list[tuple[Command, float]] = []
        self._size = self._early_size = 0
        self._streams: dict[bytes, _Stream] = {}
        self._waiting: dict[bytes, _Stream] = {}  # Those with a gap.
        self._unreceipted: set[bytes] = set()
        self._supplied = -math.inf

    @property
    def numbers(self) -> dict[bytes, int]:
        return {run: stream.number for run, stream in self._streams.items() if stream.number}

    def add(self, command: Command, time: float = math.nan) -> None:
        """`time` is when it happened on the local clock, unless that is the tick which takes it."""
        self._commands.append((command, time))
        self._size += len(command.text) + 150

    def take_mail(self, mail: Mail, now: float) -> None:
        """`mail.time` is on the local clock."""
        title, data = parse_text(mail.text)
        if mail.kind <= MailKind.MARK and not (messages.is_name(title) and isinstance(data, dict)):
            raise wire.Malformed
        self.log.add(mail)
        stream = self._stream(mail)
        if mail.number <= stream.number or mail.number in stream.early:
            return
        if any(mail.time < each.gap_opened for each in self._waiting.values()):
            self._supplied = now
        if not stream.has_begun and mail.time < self.joined - JOIN_SLACK:
            stream.number, stream.serial = mail.number, mail.serial
            for number in [each for each in stream.early if each < mail.number]:
                self._early_size -= stream.early.pop(number).size
        else:
            stream.early[mail.number] = mail
            self._early_size += mail.size
        while stream.number + 1 in stream.early:
            self._deliver(stream, stream.number + 1)
        if not stream.early:
            self._waiting.pop(mail.run, None)
        elif mail.run not in self._waiting:
            self._waiting[mail.run], stream.gap_opened = stream, now
        self.owe_receipt(mail.run, now, is_urgent=mail.kind != MailKind.EVENT)

    def close_gaps(self, now: float, is_connected: bool) -> None:
        """Go on without what nobody has supplied."""
        if not is_connected:
            self._supplied = now
        for run, stream in list(self._waiting.items()):
            if (
                now - max(stream.gap_opened, self._supplied) > _GAP_SECONDS
                or self._early_size > MAX_LOG_BYTES
            ):
                for number in sorted(stream.early):
                    self._deliver(stream, number)
                del self._waiting[run]
                self.owe_receipt(run, now, is_urgent=True)

    def owe_receipt(self, run: bytes, now: float, is_urgent: bool) -> None:
        if run in self._streams:
            self._unreceipted.add(run)
            wait = _MARK_RECEIPT_SECONDS if is_urgent else _RECEIPT_SECONDS
            self.receipts_due = min(self.receipts_due, now + wait)

    def take_receipts(self) -> dict[bytes, int]:
        """Return the number to confirm to each run that has not heard it."""
        runs, self._unreceipted, self.receipts_due = self._unreceipted, set(), math.inf
        return {run: self._streams[run].number for run in runs if run in self._streams}

    def take_all(self, my_name: str) -> list[tuple[Command, float]]:
        commands, self._commands, self._size = self._commands, [], 0
        notices: list[Command] = []
        if self.dropped:
            for stream in self._streams.values():
                if stream.lost:
                    notices += undelivered(stream.sender, my_name, "lost", stream.lost, stream.lost_labels)
                    stream.lost, stream.lost_labels = 0, []
        return [(notice, math.nan) for notice in notices] + commands

    def _stream(self, mail: Mail) -> _Stream:
        """Return a run's stream, which becomes the last to be forgotten."""
        stream = self._streams.pop(mail.run) if mail.run in self._streams else _Stream(mail.sender)
        self._streams[mail.run] = stream
        if len(self._streams) > MAX_RUNS:
            oldest = next(iter(self._streams))
            self._early_size -= sum(each.size for each in self._streams.pop(oldest).early.values())
            self._waiting.pop(oldest, None)
        return stream

    def _deliver(self, stream: _Stream, number: int) -> None:
        mail = stream.early.pop(number)
        self._early_size -= mail.size
        lost = max(mail.serial - stream.serial, 0)
        stream.sender, stream.number, stream.serial, stream.has_begun = mail.sender, number, mail.serial, True
        title, data = parse_text(mail.text)
        if mail.kind == MailKind.LOST or self._size > 2 * MAX_LOG_BYTES:
            if (label := mail.label) is not None and len(stream.lost_labels) < 100_000:
                stream.lost_labels.append(label[:100])
        elif mail.kind == MailKind.MESSAGE:
            lost -= 1
            self.add(Command.of("message", sender=mail.sender, topic=title, data=data), mail.time)
        else:
            lost -= mail.kind == MailKind.MARK
            origin = (mail.run.hex(), number, mail.own_time)
            self.add(
                Command.of("peer_event", sender=mail.sender, name=title, data=data, origin=origin), mail.time
            )
        stream.lost += max(lost, 0)
        self.dropped += max(lost, 0)
