"""Messages that arrive once and in order, over datagrams that may not: selective repeat."""

import math
import struct
from collections import deque
from dataclasses import dataclass

from xrapp.net.allowance import Allowance
from xrapp.net.wire import Malformed, Record, record, unpack

MAX_MESSAGE = 80_000
BYTES_A_SECOND = 256_000
"""The pace of a busy channel, which leaves a weak link room for poses."""

_SEGMENT_BYTES = 1100
_WINDOW = 256
"""How far a sender may run ahead of the first segment that is missing."""
_SEGMENT = struct.Struct("<I?")
_ACK = struct.Struct("<I")


@dataclass(slots=True)
class _Segment:
    record: bytes
    sent: float = -math.inf
    tries: int = 0


class Sender:
    """Cuts messages into segments, and sends each until it is acknowledged."""

    def __init__(self) -> None:
        self.queued_bytes = 0
        """The size of the messages that have not arrived yet."""
        self.due = math.inf
        self.stuck_since = math.inf
        """Since when the first missing segment has been waited for."""
        self._messages: deque[tuple[int, bytes]] = deque()  # With the number of each one's last segment.
        self._segments: dict[int, _Segment] = {}
        self._first = self._next = 0
        self._round_trip, self._variation = math.nan, 0.0
        self._pace = Allowance(BYTES_A_SECOND, BYTES_A_SECOND / 8)

    @property
    def undelivered(self) -> list[bytes]:
        return [message for _, message in self._messages]

    def send(self, message: bytes) -> None:
        for start in range(0, len(message), _SEGMENT_BYTES):
            end = start + _SEGMENT_BYTES
            payload = _SEGMENT.pack(self._next, end >= len(message)) + message[start:end]
            self._segments[self._next] = _Segment(record(Record.SEGMENT, payload))
            self._next += 1
        self._messages.append((self._next - 1, message))
        self.queued_bytes += len(message)
        self.due = -math.inf

    def poll(self, now: float) -> list[bytes]:
        """Return the records of segments that are new or overdue."""
        if now < self.due:
            return []
        records, self.due = [], math.inf
        patience = 0.2 if math.isnan(self._round_trip) else self._round_trip + 2 * self._variation + 0.01
        for number in range(self._first, min(self._next, self._first + _WINDOW)):
            segment = self._segments.get(number)
            if segment is None:
                continue
            if now >= segment.sent + _backed_off(patience, segment.tries):
                if not self._pace.take(now, len(segment.record)):
                    self.due = now + 0.01
                    break
                records.append(segment.record)
                segment.sent, segment.tries = now, segment.tries + 1
                self.stuck_since = min(self.stuck_since, now)
            self.due = min(self.due, segment.sent + _backed_off(patience, segment.tries))
        return records

    def take_ack(self, payload: bytes, now: float) -> None:
        (missing,) = unpack(_ACK, payload)
        if missing > self._next or len(payload) > _ACK.size + _WINDOW // 8:
            raise Malformed
        later = int.from_bytes(payload[_ACK.size :], "little")
        arrived = [missing + bit for bit in range(later.bit_length()) if later >> bit & 1]
        taken = [self._segments.pop(number, None) for number in (*range(self._first, missing), *arrived)]
        # The answer to a segment that went twice may be to either copy, and says nothing of the delay.
        if sent_once := [segment.sent for segment in taken if segment and segment.tries == 1]:
            self._measure(now - max(sent_once))
        if missing > self._first:
            self._first = missing
            self.stuck_since = now if missing < self._next else math.inf
            self.due = -math.inf
        while self._messages and self._messages[0][0] < missing:
            self.queued_bytes -= len(self._messages.popleft()[1])

    def _measure(self, round_trip: float) -> None:
        if math.isnan(self._round_trip):
            self._round_trip, self._variation = round_trip, round_trip / 4
        self._variation += (abs(round_trip - self._round_trip) - self._variation) / 4
        self._round_trip += (round_trip - self._round_trip) / 8


def _backed_off(patience: float, tries: int) -> float:
    """Wi-Fi loses datagrams without being full, so the first repeats come without backing off."""
    return min(patience * 2 ** min(max(tries - 3, 0), 8), max(patience, 0.5))


class Receiver:
    """Puts segments back together."""

    def __init__(self) -> None:
        self._missing = 0
        self._early: dict[int, tuple[bool, bytes]] = {}
        self._partial = b""
        self.owes_ack = False

    def take_segment(self, payload: bytes) -> list[bytes]:
        """Return the messages that this segment completes."""
        number, last = unpack(_SEGMENT, payload)
        self.owes_ack = True
        if 0 <= number - self._missing < _WINDOW:
            self._early[number] = (last, payload[_SEGMENT.size :])
        messages = []
        while self._missing in self._early:
            last, part = self._early.pop(self._missing)
            self._missing += 1
            self._partial = (self._partial + part)[: MAX_MESSAGE + 1]
            if last:
                if 0 < len(self._partial) <= MAX_MESSAGE:
                    messages.append(self._partial)
                self._partial = b""
        return messages

    def poll(self) -> list[bytes]:
        """Return the record of an acknowledgement, if one is owed."""
        if not self.owes_ack:
            return []
        self.owes_ack = False
        later = sum(1 << number - self._missing for number in self._early)
        mask = later.to_bytes((later.bit_length() + 7) // 8, "little")
        return [record(Record.ACK, _ACK.pack(self._missing) + mask)]
