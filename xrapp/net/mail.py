"""Users' messages and people's events, from one member to all the others."""

import json
import struct
from collections import deque
from typing import Any

from xrapp.errors import warn
from xrapp.net import messages, wire
from xrapp.net.messages import MAX_MAIL, MAX_NESTING, Kind, Member
from xrapp.tracking.frame import Command

MAX_QUEUED_BYTES = 8 << 20

_HEADER = struct.Struct("<Q?")  # The sender's count, and whether it is an event.
_MAX_SENDERS = 1024


class Outbox:
    """Numbers each piece, so that one that is sent again on a new link is still taken once."""

    def __init__(self) -> None:
        self.dropped = 0
        self.queued_bytes = 0
        self._queue: deque[bytes] = deque()
        self._count = 0

    def post(self, title: str, data: Any, is_event: bool) -> None:
        try:
            text = json.dumps([title, data], ensure_ascii=False, separators=(",", ":")).encode()
            _parse(text)
        except (wire.Malformed, UnicodeEncodeError):
            self._drop(title, f"it must be JSON of up to {MAX_MAIL:,} bytes, nested under {MAX_NESTING} deep")
            return
        if self.queued_bytes + len(text) > MAX_QUEUED_BYTES:
            self._drop(title, f"{MAX_QUEUED_BYTES >> 20} MB are waiting for the network. Send less")
            return
        self._count += 1
        self._queue.append(messages.message(Kind.MAIL, _HEADER.pack(self._count, is_event), text))
        self.queued_bytes += len(self._queue[-1])

    def take(self) -> bytes:
        self.queued_bytes -= len(self._queue[0])
        return self._queue.popleft()

    def take_back(self, undelivered: list[bytes]) -> None:
        """Queue again the mail among what a dead link did not deliver."""
        pieces = [data for data in undelivered if data[0] == Kind.MAIL]
        self._queue.extendleft(reversed(pieces))
        self.queued_bytes += sum(map(len, pieces))

    def _drop(self, title: str, cause: str) -> None:
        self.dropped += 1
        warn(f"The message {str(title)[:40]!r} was not sent to the room: {cause}.")


class Inbox:
    """Commands for the next Frame. It is bounded, since the frame loop may stall."""

    def __init__(self) -> None:
        self.dropped = 0
        self._commands: list[Command] = []
        self._size = 0
        self._counts: dict[str, int] = {}

    def add(self, command: Command) -> None:
        self._commands.append(command)
        self._size += len(command.text) + 150

    def take_mail(self, sender: Member, body: bytes) -> None:
        count, is_event = wire.unpack(_HEADER, body)
        title, data = _parse(body[_HEADER.size :])
        if is_event and not (messages.is_name(title) and isinstance(data, dict)):
            raise wire.Malformed
        if count <= self._counts.get(sender.instance, 0):
            return
        self._counts[sender.instance] = count
        if len(self._counts) > _MAX_SENDERS:
            del self._counts[next(iter(self._counts))]
        if self._size > 4 * MAX_QUEUED_BYTES:
            self.dropped += 1
        elif is_event:
            self.add(Command.of("peer_event", sender=sender.name, name=title, data=data))
        else:
            self.add(Command.of("message", sender=sender.name, topic=title, data=data))

    def take_all(self) -> list[Command]:
        commands, self._commands, self._size = self._commands, [], 0
        return commands


def _parse(text: bytes) -> tuple[str, Any]:
    value = messages.parse_json(text) if len(text) <= MAX_MAIL else None
    if not (isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)):
        raise wire.Malformed
    if b"\\u" in text:
        try:  # Half a surrogate pair can be written in JSON, but in no file or log.
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise wire.Malformed from None
    return value[0], value[1]
