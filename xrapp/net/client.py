"""A caller's connection to a relay: it connects, keeps the link alive, and connects again."""

import math

from xrapp.net import messages, wire
from xrapp.net.clock import RoomClock
from xrapp.net.handshake import Caller
from xrapp.net.link import Link
from xrapp.net.messages import Kind, Request
from xrapp.net.refusals import explain_rebuff, explain_refusal
from xrapp.net.wire import Address, Datagram, Record

_CALL_SECONDS = 0.1
_ATTEMPT_SECONDS = 2.0
_FIRST_PING_SECONDS, _PING_SECONDS = 0.01, 0.05


class Client:
    """An `Endpoint`. Subclasses take what arrives."""

    def __init__(self, relay: Address, key: bytes, request: Request) -> None:
        self.relay, self.request = relay, request
        self.clock = RoomClock()
        self.refusal = ""
        """Why the relay last turned this client away, in words for the user."""
        self.bytes_sent = self.bytes_received = self.malformed = 0
        self.link: Link | None = None
        self.heard = -math.inf
        self.is_dismissed = False
        """Whether the relay has said that it stops, and none has answered since."""
        self._has_pong = False
        self._is_first_clock = True
        self._key = key
        self._caller: Caller | None = None
        self._out: list[bytes] = []
        self._attempt_ends = self._call_due = self._ping_due = -math.inf
        self._has_left = False

    @property
    def due(self) -> float:
        if self._has_left:
            return math.inf
        calling = self._call_due if self._caller or not self.link else math.inf
        return min(calling, self._ping_due, self.link.sender.due) if self.link else calling

    @property
    def knows_clock(self) -> bool:
        """Whether `clock` is that of this link's relay. After a restart it must be a fair estimate."""
        return self._has_pong and (self.clock.is_usable or self._is_first_clock)

    def receive(self, data: bytes, source: Address, now: float) -> None:
        self.bytes_received += len(data)
        try:
            form, blob = wire.unwrap(data)
            if form == wire.SEALED:
                self._take_sealed(blob, now)
            elif form == wire.COOKIE and self._caller:
                self._caller.take_cookie(blob)
                self._call_due, self._attempt_ends = now, now + _ATTEMPT_SECONDS
            elif form == wire.REFUSE and self._caller:
                self.refusal = explain_rebuff(*self._caller.read_refusal(blob), self.relay)
            else:
                raise wire.Malformed
        except wire.Malformed:
            self.malformed += 1

    def poll(self, now: float) -> list[Datagram]:
        if not self._has_left:
            if self.link and now - self.heard > wire.TIMEOUT:
                self._replace_link(None, now)
            if self.link is None or now - self.heard > wire.QUIET:
                self._call(now)
            if self.link:
                self._out += self.link.poll(now)
                if now >= self._ping_due:
                    is_hurried = not self.clock.is_settled and now - self.heard < wire.QUIET
                    self._ping_due = now + (_FIRST_PING_SECONDS if is_hurried else _PING_SECONDS)
                    self.send_records([wire.record(Record.PING, wire.PING.pack(now))])
        out, self._out = self._out, []
        self.bytes_sent += sum(map(len, out))
        return [(data, self.relay) for data in out]

    def send_records(self, records: list[bytes]) -> None:
        if self.link:
            self._out += self.link.datagrams(records)

    def leave(self) -> None:
        for _ in range(3):
            self.send_records([wire.record(Record.BYE)])
        self._has_left = True

    def _take_record(self, kind: int, payload: bytes, now: float) -> None:
        """Take a record that is not the link's own business."""

    def _take_message(self, kind: int, body: bytes, now: float) -> None:
        """Take a message from the reliable channel."""

    def _lose_link(self, link: Link, is_replaced: bool, now: float) -> None:
        """Hear that `link` is dead."""

    def _call(self, now: float) -> None:
        """Call beside a quiet link, which goes on unbroken if it was only the network that failed."""
        if self._caller is None or (self._caller.link and now >= self._attempt_ends):
            request = self.request._replace(link=self.link.id.hex() if self.link else "")
            self._caller = Caller(self._key, messages.to_json(request))
        if now >= self._call_due:
            self._call_due = now + _CALL_SECONDS
            self._out.append(self._caller.datagram)

    def _take_sealed(self, blob: bytes, now: float) -> None:
        offered = self._caller.link if self._caller else None
        link = offered if offered and blob.startswith(offered.id) else self.link
        if link is None or self._has_left:
            return
        records = wire.split_records(link.open(blob))
        if link is not self.link:
            self._replace_link(link, now)
        self.heard, self._caller, self.is_dismissed = now, None, False
        for kind, payload in records:
            if kind == Record.SEGMENT:
                for data in link.receiver.take_segment(payload):
                    self._dispatch(data[0], data[1:], now)
            elif kind == Record.ACK:
                link.sender.take_ack(payload, now)
            elif kind == Record.PONG:
                self._take_pong(*wire.unpack(wire.PONG, payload), now=now)
            elif kind == Record.CHALLENGE:
                self.send_records([wire.record(Record.RESPONSE, payload[:8])])
            elif kind == Record.BYE:
                self.is_dismissed = True
                self._replace_link(None, now)
                return
            else:
                try:
                    self._take_record(kind, payload, now)
                except wire.Malformed:  # One member's rubbish must not cost the others' poses.
                    self.malformed += 1

    def _take_pong(self, sent: float, room_time: float, clock: int, *, now: float) -> None:
        if 0 <= now - sent < wire.QUIET and abs(room_time) < wire.MAX_TIME:
            self._is_first_clock &= self.clock.id in (0, clock)
            self._has_pong = True
            self.clock.add(sent, room_time, now, clock)

    def _dispatch(self, kind: int, body: bytes, now: float) -> None:
        try:
            if kind == Kind.REFUSED:
                refusal = messages.from_json(messages.Refusal, body)
                self.refusal = explain_refusal(refusal, self.request, self.relay)
                if self.link:  # Each refusal is heard, so no time-out would clear the old room away.
                    self._lose_link(self.link, is_replaced=False, now=now)
            else:
                self._take_message(kind, body, now)
        except wire.Malformed:
            self.malformed += 1

    def _replace_link(self, link: Link | None, now: float) -> None:
        if self.link:
            self._lose_link(self.link, is_replaced=link is not None, now=now)
        self.link, self._has_pong = link, False


class RoomLister(Client):
    """Asks a relay for its rooms."""

    def __init__(self, relay: Address, key: bytes) -> None:
        super().__init__(relay, key, Request())
        self.rooms: list[messages.RoomSummary] | None = None

    def _take_message(self, kind: int, body: bytes, now: float) -> None:
        if kind == Kind.ROOMS:
            self.rooms = messages.from_json(messages.RoomList, body).rooms
