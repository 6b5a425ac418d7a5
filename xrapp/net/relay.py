"""The relay: it admits callers, keeps their links, and passes on what each room's members send."""

import math
import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from xrapp.net import messages, wire
from xrapp.net.allowance import Allowance
from xrapp.net.handshake import Gate
from xrapp.net.link import Link
from xrapp.net.messages import Departure, Kind, Refusal, Request, message, to_json
from xrapp.net.room import Room, Seat
from xrapp.net.wire import Address, Datagram, Record

MAX_ROOMS = 128
MAX_CONNECTIONS = 1024
DATAGRAMS_A_SECOND = 1000
"""From one connection. A person at 120 Hz with a busy channel sends about 500."""
CALLS_A_SECOND = 100
"""Hellos and joins from one host."""

_UNSEATED_SECONDS = 3.0
"""How long a refusal or the list of rooms is offered."""
_PROOF_SECONDS = 0.1
"""A seat is alive if it is heard from this long after a rival has called. Sooner may be its last words."""
_DORMANT_SECONDS, _MAX_DORMANT = 3600.0, 16
"""How long, and for how many rooms, mail and values are kept when all members have lost their links."""
_HOST_BUCKETS = 1024
_SWEEP_SECONDS = 0.25
_DEPARTURES = {
    Departure.LEFT: "left",
    Departure.SILENT: "lost the link to",
    Departure.RESTARTED: "restarted in",
}


@dataclass(slots=True, eq=False)
class _Connection:
    link: Link
    address: Address
    heard: float
    """Or when it was answered, if nothing has come since."""
    has_spoken: bool = False
    place: tuple[Room, Seat] | None = None
    allowance: Allowance = field(default_factory=lambda: Allowance(DATAGRAMS_A_SECOND, DATAGRAMS_A_SECOND))
    challenge: tuple[Address, bytes] | None = None
    """Another address that it has sent from, and what must come back from there."""


class Relay:
    """An `Endpoint` that serves many rooms under one key."""

    def __init__(
        self, key: bytes, epoch: float = 0.0, log: Callable[[str], None] | None = None, host: str = ""
    ) -> None:
        """`epoch` is the rooms' clock at time 0. Nobody enters before the instance `host`, if it is named."""
        self.rooms: dict[str, Room] = {}
        self.counts: Counter[str] = Counter()
        """Datagrams that were dropped, as `malformed` (also forged or repeated) and `too_fast`."""
        self._gate, self._epoch, self._host = Gate(key), epoch, host
        self._log = log or (lambda line: None)
        self._connections: dict[bytes, _Connection] = {}
        self._clock = secrets.randbits(31) + 1
        self._callers: dict[bytes, tuple[_Connection, Request]] = {}
        """Those who wait to learn whether the seat that they may have held is still in use."""
        self._dormant: dict[Room, float] = {}
        self._calls = [Allowance(CALLS_A_SECOND, 3 * CALLS_A_SECOND) for _ in range(_HOST_BUCKETS)]
        self._out: list[Datagram] = []
        self._channels_due = math.inf
        self._sweep_due = -math.inf

    @property
    def due(self) -> float:
        return min(self._sweep_due, self._channels_due, *(room.due for room in self.rooms.values()))

    @property
    def is_drained(self) -> bool:
        """Whether every member has received every message."""
        return not any(seat.link.sender.queued_bytes for room in self.rooms.values() for seat in room.seats)

    def receive(self, data: bytes, source: Address, now: float) -> None:
        try:
            form, blob = wire.unwrap(data)
            if form == wire.SEALED:
                self._take_sealed(blob, len(data), source, now)
            elif form == wire.HELLO:
                answer = self._gate.answer_hello(blob, source, now)
                if self._may_call(source, now):
                    self._out.append((answer, source))
            elif form == wire.JOIN:
                self._gate.check_cookie(blob, source, now)
                if self._may_call(source, now):
                    self._take_join(blob, source, now)
            else:
                raise wire.Malformed
        except wire.Malformed:
            self.counts["malformed"] += 1

    def poll(self, now: float) -> list[Datagram]:
        if now >= self._sweep_due:
            self._sweep(now)
        for connection, request in list(self._callers.values()):
            self._admit(connection, request, now)
        for room in self.rooms.values():
            if now >= room.due:
                for link, records in room.flush(now):
                    self._send(self._connections[link.id], records)
        if now >= self._channels_due:
            self._channels_due = math.inf
            for connection in self._connections.values():
                link = connection.link
                if link.receiver.owes_ack or now >= link.sender.due:
                    self._out += [(data, connection.address) for data in link.poll(now)]
                self._channels_due = min(self._channels_due, link.sender.due)
        out, self._out = self._out, []
        return out

    def say_goodbye(self) -> None:
        """Tell everyone that the relay stops, so that they need not wait to find out."""
        for connection in self._connections.values():
            for _ in range(3):
                self._send(connection, [wire.record(Record.BYE)])
        self._connections.clear()
        self.rooms.clear()

    def _may_call(self, source: Address, now: float) -> bool:
        allowed = self._calls[hash(source[0]) % _HOST_BUCKETS].take(now)
        self.counts["too_fast"] += not allowed
        return allowed

    def _take_join(self, blob: bytes, source: Address, now: float) -> None:
        opened = self._gate.open_join(blob, now)
        if isinstance(opened, bytes):
            self._out.append((opened, source))
            return
        link, request = opened[0], messages.from_json(Request, opened[1])
        if request.room and not (request.name and request.instance):
            raise wire.Malformed
        is_known = link.id in self._connections or any(id.hex() == request.link for id in self._connections)
        is_full = len(self._connections) + len(self._callers) >= MAX_CONNECTIONS
        if is_known or is_full or self._host not in ("", request.instance):
            return
        self._host = ""
        self._callers = {
            id: each for id, each in self._callers.items() if each[1].instance != request.instance
        }
        self._admit(_Connection(link, source, now), request, now)

    def _admit(self, connection: _Connection, request: Request, now: float) -> None:
        """Answer a caller, unless a seat that may be their own has yet to prove alive or dead."""
        link, room = connection.link, self.rooms.get(request.room)
        rivals = room.rivals(request, connection.address[0]) if room else []
        holders = [self._connections[seat.link.id] for seat in rivals]
        doubtful = [e for e in holders if not e.has_spoken or e.heard < connection.heard + _PROOF_SECONDS]
        if any(now - each.heard <= wire.QUIET for each in doubtful):
            self._callers[link.id] = (connection, request)
            return
        self._callers.pop(link.id, None)
        connection.heard = now
        if not request.room:
            listed = [room.summary for room in self.rooms.values() if not room.settings.hidden]
            link.sender.send(message(Kind.ROOMS, to_json(messages.RoomList(listed))))
        elif refusal := self._seat(connection, request, doubtful[-1] if doubtful else None, now):
            link.sender.send(message(Kind.REFUSED, to_json(refusal)))
            self._log(f"{request.name!r} was refused by {request.room!r}: {refusal.reason}")
        self._connections[link.id] = connection
        self._channels_due = now

    def _seat(
        self, connection: _Connection, request: Request, crashed: _Connection | None, now: float
    ) -> Refusal | None:
        room = self.rooms.get(request.room)
        if room is None:
            if len(self.rooms) >= MAX_ROOMS:
                return Refusal("rooms", MAX_ROOMS)
            room = Room(request)
        for old in list(room.seats):
            holder = self._connections[old.link.id]
            if holder is crashed or old.member.instance == request.instance:
                self._drop(holder, Departure.RESTARTED if holder is crashed else Departure.SILENT, now)
        # A room that has ended passes nothing on to the next study, but its own members find it again.
        earlier = [each for each in self._dormant if each is not room and request.instance in each.absent]
        seat = room.enter(request, connection.link, connection.address[0])
        if isinstance(seat, Refusal):
            return seat
        self._dormant.pop(room, None)
        for each in earlier:
            del self._dormant[each]
            room.inherit(each)
        self.rooms[room.name], connection.place = room, (room, seat)
        self._log(f"{seat.member.name!r} joined {room.name!r} from {connection.address[0]}")
        return None

    def _take_sealed(self, blob: bytes, size: int, source: Address, now: float) -> None:
        connection = self._connections.get(blob[:4])
        if connection is None:
            raise wire.Malformed
        records = wire.split_records(connection.link.open(blob))
        if not connection.allowance.take(now, 1 + len(records) // 16):
            self.counts["too_fast"] += 1
            return
        if source != connection.address:
            self._check_address(connection, records, size, source)
        if connection.place and source == connection.address:
            connection.heard, connection.has_spoken = now, True
        for kind, payload in records:
            if kind == Record.ACK:
                connection.link.sender.take_ack(payload, now)
                self._channels_due = now
            elif connection.place:
                self._take_record(connection, *connection.place, kind, payload, now)

    def _take_record(
        self, connection: _Connection, room: Room, seat: Seat, kind: int, payload: bytes, now: float
    ) -> None:
        if kind == Record.POSE:
            room.take_record(seat, Record.POSE, payload)
        elif kind == Record.PING and connection.allowance.take(now):
            pong = wire.PONG.pack(*wire.unpack(wire.PING, payload), now + self._epoch, self._clock)
            self._send(connection, [wire.record(Record.PONG, pong)])
        elif kind == Record.OBJECTS:
            room.take_record(seat, Record.OBJECTS, payload)
        elif kind == Record.SEGMENT and not room.is_congested:
            self._channels_due = now
            for data in connection.link.receiver.take_segment(payload):
                try:
                    room.take_message(seat, data[0], data[1:])
                except wire.Malformed:
                    self.counts["malformed"] += 1
        elif kind == Record.BYE:
            self._drop(connection, Departure.LEFT, now)

    def _check_address(
        self, connection: _Connection, records: list[tuple[int, bytes]], size: int, source: Address
    ) -> None:
        """Move a connection only to an address that has answered, and send it no more than it sent."""
        if connection.challenge is None or connection.challenge[0] != source:
            connection.challenge = (source, secrets.token_bytes(8))
        secret = connection.challenge[1]
        if (Record.RESPONSE, secret) in records:
            connection.address, connection.challenge = source, None
            return
        (challenge,) = connection.link.datagrams([wire.record(Record.CHALLENGE, secret)])
        if len(challenge) <= size:
            self._out.append((challenge, source))

    def _sweep(self, now: float) -> None:
        self._sweep_due = now + _SWEEP_SECONDS
        self._gate.forget_old(now)
        for connection in list(self._connections.values()):
            is_silent = now - connection.heard > (wire.TIMEOUT if connection.place else _UNSEATED_SECONDS)
            is_deaf = now - connection.link.sender.stuck_since > 2 * wire.TIMEOUT
            if is_silent or is_deaf or connection.link.worn_out:
                self._drop(connection, Departure.SILENT, now)
        recent = [each for each in self._dormant.items() if now - each[1] < _DORMANT_SECONDS]
        self._dormant = dict(recent[-_MAX_DORMANT:])

    def _drop(self, connection: _Connection, how: Departure, now: float) -> None:
        del self._connections[connection.link.id]
        if connection.place:
            (room, seat), connection.place = connection.place, None
            room.leave(seat, how)
            self._channels_due = -math.inf
            self._log(f"{seat.member.name!r} {_DEPARTURES[how]} {room.name!r}")
            if not room.seats:
                del self.rooms[room.name]
                if room.absent:
                    self._dormant[room] = now

    def _send(self, connection: _Connection, records: list[bytes]) -> None:
        self._out += [(data, connection.address) for data in connection.link.datagrams(records)]
