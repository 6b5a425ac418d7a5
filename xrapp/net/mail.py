"""Users' messages and people's events on the wire, and the log from which an absent member catches up.

Each run numbers its own mail. The relay and every member keep what has passed them, so whoever comes back
asks for what follows the numbers that they have, and gets it from whoever still holds it.
"""

import hashlib
import json
import math
import struct
from collections import deque
from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple

from xrapp.net import messages, wire
from xrapp.net.messages import MAX_MAIL

MAX_LOG_BYTES = 16 << 20
MAX_RUNS = 1024
JOIN_SLACK = 0.1
"""Seconds before their joining from which a newcomer takes mail, since no two clocks quite agree."""

_CERTAINLY_OLD = 0.5
_MAIL = struct.Struct("<8sIIBddH")
_ASK = struct.Struct("<Bd")
_COUNT = struct.Struct("<8sI")
_OVERHEAD = 250
"""Bytes that Python needs to keep one piece of mail, besides its text."""


def run_id(instance: str) -> bytes:
    """Return the 8 bytes that stand for one run of a member's program."""
    return hashlib.sha256(instance.encode()).digest()[:8]


class MailKind(IntEnum):
    EVENT = 0
    MARK = 1
    MESSAGE = 2
    LOST = 3
    """What is left of mail that its sender had no room to keep: a mark's label or a message's topic."""


class Mail(NamedTuple):
    run: bytes
    number: int
    """It counts all of the run's mail, from 1."""
    serial: int
    """How many marks and messages the run has sent, this one included."""
    kind: MailKind
    time: float
    """When it happened: on the room's clock on the wire and in a relay, and on a member's own clock there."""
    own_time: float
    """When it happened, on the sender's time line."""
    sender: str
    text: bytes
    """JSON: the topic or the event's name, and the data."""

    @property
    def size(self) -> int:
        return len(self.text) + _OVERHEAD

    @property
    def label(self) -> str | None:
        """A mark's label or a message's topic. Other events have none."""
        if self.kind == MailKind.EVENT:
            return None
        title, data = parse_text(self.text)
        if self.kind == MailKind.MESSAGE:
            return title
        label = data.get("label") if isinstance(data, dict) else data
        return None if label is None else str(label)

    def pack(self) -> bytes:
        name = self.sender.encode()
        return _MAIL.pack(*self[:6], len(name)) + name + self.text

    @staticmethod
    def unpack(data: bytes) -> "Mail":
        """The text is not read, which a relay has no need of."""
        run, number, serial, kind, time, own_time, size = wire.unpack(_MAIL, data)
        end = _MAIL.size + size
        sender, text = data[_MAIL.size : end].decode(errors="replace"), data[end:]
        is_timed = abs(time) < wire.MAX_TIME and abs(own_time) < wire.MAX_TIME
        if not (number and kind <= max(MailKind) and is_timed and messages.is_name(sender)):
            raise wire.Malformed
        return Mail(run, number, serial, MailKind(kind), time, own_time, sender, text)


class Ask(NamedTuple):
    """What a member has, so that others can supply the rest."""

    to: int
    """A slot, or `NOBODY` for the relay and everyone."""
    since: float
    """When the member first called, on the same clock as `Mail.time`."""
    numbers: dict[bytes, int]
    """For each run, the number up to which nothing is missing."""

    def pack(self) -> bytes:
        return _ASK.pack(self.to, self.since) + b"".join(_COUNT.pack(*each) for each in self.numbers.items())

    @staticmethod
    def unpack(data: bytes) -> "Ask":
        (to, since), rest = wire.unpack(_ASK, data), data[_ASK.size :]
        if len(rest) % _COUNT.size or len(rest) > 2 * MAX_RUNS * _COUNT.size or not math.isfinite(since):
            raise wire.Malformed
        return Ask(to, since, dict(_COUNT.iter_unpack(rest)))

    def choose(self, held: Iterable[Mail]) -> list[Mail]:
        """Return what the asker lacks, in the order of `held`.

        Of what a run sent before the asker joined, only the last is wanted: it shows where to begin.
        """
        lacking = [mail for mail in held if mail.number > self.numbers.get(mail.run, 0)]
        firsts: dict[bytes, int] = {}
        for mail in lacking:
            if mail.run not in self.numbers and mail.time < self.since - _CERTAINLY_OLD:
                firsts[mail.run] = max(firsts.get(mail.run, 0), mail.number)
        return [mail for mail in lacking if mail.number >= firsts.get(mail.run, 0)]

    def after(self, supplied: Iterable[Mail]) -> "Ask":
        """Return what is left to ask for once the mail from `choose` has arrived."""
        numbers = dict(self.numbers)
        for mail in sorted(supplied, key=lambda each: each.number):
            is_start = mail.run not in numbers and mail.time < self.since - _CERTAINLY_OLD
            has_room = mail.run in numbers or len(numbers) < 2 * MAX_RUNS
            if has_room and (is_start or mail.number == numbers.get(mail.run, 0) + 1):
                numbers[mail.run] = mail.number
        return self._replace(numbers=numbers)


class MailLog:
    """The latest `MAX_LOG_BYTES` of mail, in order of arrival."""

    def __init__(self) -> None:
        self.mail: deque[Mail] = deque()
        self._known: set[tuple[bytes, int]] = set()
        self._size = 0

    def add(self, mail: Mail) -> bool:
        """Keep `mail`, and return whether it is new here."""
        if (mail.run, mail.number) in self._known:
            return False
        self._known.add((mail.run, mail.number))
        self.mail.append(mail)
        self._size += mail.size
        while self._size > MAX_LOG_BYTES:
            oldest = self.mail.popleft()
            self._known.remove((oldest.run, oldest.number))
            self._size -= oldest.size
        return True


def to_text(title: str, data: Any) -> bytes:
    return json.dumps([title, data], ensure_ascii=False, separators=(",", ":")).encode()


def parse_text(text: bytes) -> tuple[str, Any]:
    """Invert `to_text`, and refuse what is too large or could not be written to a file."""
    value = messages.parse_json(text) if len(text) <= MAX_MAIL else None
    if not (isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)):
        raise wire.Malformed
    if b"\\u" in text:
        try:  # Half a surrogate pair can be written in JSON, but in no file or log.
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise wire.Malformed from None
    return value[0], value[1]
