"""A member's own mail, and how much of it each receiver has confirmed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from xrapp.errors import warn
from xrapp.files import folded
from xrapp.net import wire
from xrapp.net.mail import MAX_LOG_BYTES, MAX_RUNS, Mail, MailKind, parse_text, run_id, to_text
from xrapp.net.messages import MAX_MAIL, MAX_NESTING, Member
from xrapp.tracking.frame import Command

AWAY_SECONDS = 1800.0
"""How long a member may be away before what they have not confirmed counts as undelivered."""

_MAX_KEPT = 200_000
_LONGEST_LABEL, _LABELS_A_NOTICE = 100, 100
"""Together they keep a notice within what can be sent."""


@dataclass(slots=True)
class _Receiver:
    name: str
    number: int
    """The last that they have confirmed, or that was sent before they were known."""
    serial: int
    away_since: float = math.inf


class Outbox:
    """It keeps the latest `MAX_LOG_BYTES` whole, and of older mail the labels."""

    def __init__(self, run: bytes) -> None:
        self.run = run
        self.mail: dict[int, Mail] = {}
        """By number, without a gap."""
        self.last = self.dropped = 0
        self._serial = self._size = 0
        self._first_whole = 1
        self._receivers: dict[bytes, _Receiver] = {}

    @property
    def first_unconfirmed(self) -> int:
        return min((each.number for each in self._receivers.values()), default=self.last) + 1

    @property
    def is_confirmed(self) -> bool:
        """Whether everyone who is present has all marks and messages."""
        return all(e.serial == self._serial or e.away_since < math.inf for e in self._receivers.values())

    @property
    def unconfirmed(self) -> dict[str, list[str]]:
        """The labels and topics that each receiver may still lack."""
        return {e.name: self._labels(e) for e in self._receivers.values() if e.serial < self._serial}

    def post(
        self, kind: MailKind, title: str, data: Any, sender: str, time: float, own_time: float
    ) -> Mail | None:
        try:
            text = to_text(title, data)
            parse_text(text)
        except (wire.Malformed, UnicodeEncodeError):
            self.dropped += 1
            warn(
                f"The message {str(title)[:40]!r} was not sent to the room: it must be JSON of up to "
                f"{MAX_MAIL:,} bytes, nested under {MAX_NESTING} deep."
            )
            return None
        self.last += 1
        self._serial += kind != MailKind.EVENT
        self.mail[self.last] = Mail(self.run, self.last, self._serial, kind, time, own_time, sender, text)
        self._size += self.mail[self.last].size
        while self._size > MAX_LOG_BYTES:
            old = self.mail[self._first_whole]
            label = old.label
            self.mail[old.number] = old._replace(
                kind=MailKind.LOST, text=to_text("", label and label[:_LONGEST_LABEL])
            )
            self._size -= old.size
            self._first_whole += 1
        self.mail.pop(self.last - _MAX_KEPT, None)
        return self.mail[self.last]

    def confirm(self, member: Member, number: int) -> None:
        receiver = self._receivers.get(run_id(member.instance))
        if receiver and number > receiver.number and number in self.mail:
            receiver.number, receiver.serial = number, self.mail[number].serial

    def arrive(self, member: Member, my_name: str) -> list[Command]:
        """Owe `member` all mail from now on. Return notices of what an earlier run of theirs never got."""
        run = run_id(member.instance)
        earlier = [
            k for k, e in self._receivers.items() if k != run and folded(e.name) == folded(member.name)
        ]
        notices = [notice for key in earlier for notice in self._give_up(key, my_name, "restarted")]
        receiver = self._receivers.setdefault(run, _Receiver(member.name, self.last, self._serial))
        receiver.name, receiver.away_since = member.name, math.inf
        return notices

    def depart(self, member: Member, my_name: str, now: float, is_final: bool) -> list[Command]:
        run = run_id(member.instance)
        if run in self._receivers and is_final:
            return self._give_up(run, my_name, "left")
        if run in self._receivers:
            self._receivers[run].away_since = now
        return []

    def expire(self, my_name: str, now: float) -> list[Command]:
        """Stop waiting for those who have been away too long."""
        limit = now - (AWAY_SECONDS if len(self._receivers) <= MAX_RUNS else 0.0)
        gone = [run for run, each in self._receivers.items() if each.away_since < limit]
        return [notice for run in gone for notice in self._give_up(run, my_name, "away")]

    def _give_up(self, run: bytes, my_name: str, reason: str) -> list[Command]:
        receiver = self._receivers.pop(run)
        count = self._serial - receiver.serial
        return list(undelivered(my_name, receiver.name, reason, count, self._labels(receiver)))

    def _labels(self, receiver: _Receiver) -> list[str]:
        numbers = range(max(receiver.number, self.last - _MAX_KEPT) + 1, self.last + 1)
        return [label for number in numbers if (label := self.mail[number].label) is not None]


def undelivered(
    sender: str, receiver: str, reason: str, count: int, labels: Sequence[str]
) -> Iterator[Command]:
    """Yield the notices that `count` marks and messages did not arrive, of which `labels` are known."""
    unnamed = max(count - len(labels), 0)
    for start in range(0, max(len(labels), min(count, 1)), _LABELS_A_NOTICE):
        some = [label[:_LONGEST_LABEL] for label in labels[start : start + _LABELS_A_NOTICE]]
        yield Command.of(
            "undelivered",
            sender=sender,
            receiver=receiver,
            reason=reason,
            count=len(some) + unnamed * (start == 0),
            labels=some,
        )
