"""One room inside a relay: who may enter, and what each member is told."""

import math
from dataclasses import dataclass
from itertools import chain, count

from xrapp.files import folded
from xrapp.net import messages, wire
from xrapp.net.link import Link
from xrapp.net.mail import Ask, Mail, MailLog
from xrapp.net.messages import NOBODY, Departure, Kind, Member, Refusal, Request, Settings, message, to_json
from xrapp.net.objects import ObjectTable, OwnershipUpdate, unpack_states
from xrapp.net.values import Value, ValueTable
from xrapp.net.wire import Record

_LONGEST_WAIT = 1 / 90
_WAIT_A_MEMBER = 0.0007
"""Seconds. Packing several people's poses in a datagram saves work only where there are many."""
_CONGESTED_BYTES = 1 << 20
_MAX_FORMER_NAMES = 256


@dataclass(slots=True, eq=False)
class Seat:
    member: Member
    link: Link
    host: str
    """The address of their machine."""
    profile: bytes = b""
    """The message with their proportions and avatar, kept for those who join later."""

    def send(self, data: bytes) -> None:
        self.link.sender.send(data)


class Room:
    def __init__(self, request: Request) -> None:
        self.name, self._scene = request.room, request.scene
        self.settings = _checked(request.settings)
        self.seats: list[Seat] = []
        self.due = math.inf
        """When the records that wait should go out."""
        self.absent: dict[str, tuple[str, str]] = {}
        """The name and host of each instance whose link has failed, and that may come back."""
        self._objects, self._values, self._log = ObjectTable(), ValueTable(), MailLog()
        self._waiting: list[tuple[Seat, bytes]] = []
        self._flushed = -math.inf
        self._last_slot = -1
        self._former_names: list[str] = []

    @property
    def summary(self) -> messages.RoomSummary:
        observers = sum(seat.member.observer for seat in self.seats)
        return messages.RoomSummary(self.name, len(self.seats) - observers, observers, self.settings)

    @property
    def is_congested(self) -> bool:
        """Whether someone is so far behind with messages that the senders must wait."""
        return any(seat.link.sender.queued_bytes > _CONGESTED_BYTES for seat in self.seats)

    def seat_of(self, name: str) -> Seat | None:
        return next((seat for seat in self.seats if folded(seat.member.name) == folded(name)), None)

    def rivals(self, request: Request, host: str) -> list[Seat]:
        """Return the seats that a caller's own earlier run may hold, if that has crashed.

        Someone with no name of their own can be told from a stranger only by their machine.
        """
        if request.any_name and not request.returning:
            return [
                seat
                for seat in self.seats
                if seat.host == host and _is_numbered(seat.member.name, request.name)
            ]
        namesake = self.seat_of(request.name)
        return [namesake] if namesake and namesake.member.instance != request.instance else []

    def inherit(self, earlier: "Room") -> None:
        """Take over what an earlier room of this name held when the last of its members lost their link."""
        for mail in earlier._log.mail:
            self._log.add(mail)
        for value in earlier._values.values.values():
            self._take_value(value)

    def enter(self, request: Request, link: Link, host: str) -> Seat | Refusal:
        """Seat a caller, and tell them the whole state."""
        name = self._free_name(request, host) if request.any_name else request.name
        if refusal := self._refusal(request, name):
            return refusal
        member = Member(self._next_slot(), name, request.observer, request.instance, request.returning)
        seat, others = Seat(member, link, host), [other.member for other in self.seats]
        self.absent = {
            instance: each
            for instance, each in self.absent.items()
            if instance != request.instance and folded(each[0]) != folded(name)
        }
        for value in self._values.values.values():  # First, so that a script has them from its first tick.
            seat.send(message(Kind.VALUE, value.pack()))
        seat.send(message(Kind.WELCOME, to_json(messages.Welcome(member, others, self.settings))))
        for other in self.seats:
            if other.profile:
                seat.send(other.profile)
        for update in self._objects.updates.values():
            seat.send(message(Kind.OWNERSHIP, update.pack()))
        self._tell_all(message(Kind.JOINED, to_json(member)))
        self.seats.append(seat)
        return seat

    def leave(self, seat: Seat, how: Departure) -> None:
        self.seats.remove(seat)
        self._former_names = [*self._former_names[1 - _MAX_FORMER_NAMES :], folded(seat.member.name)]
        if how != Departure.LEFT:
            self.absent[seat.member.instance] = (seat.member.name, seat.host)
            if len(self.absent) > _MAX_FORMER_NAMES:
                del self.absent[next(iter(self.absent))]
        for update in self._objects.free_all(seat.member.slot):
            self._tell_update(update)
        self._tell_all(message(Kind.LEFT, bytes([seat.member.slot, how])))

    def take_record(self, seat: Seat, kind: Record, payload: bytes) -> None:
        """Queue a pose or the states of objects for everyone else."""
        if len(payload) > wire.MAX_RECORDS - 4:
            raise wire.Malformed
        if kind is Record.OBJECTS:
            stamp, states = unpack_states(payload)
            for state in states:
                self._objects.update(seat.member.slot, stamp, state)
        self._waiting.append((seat, wire.record(kind, bytes([seat.member.slot]) + payload)))
        self.due = self._flushed + min((len(self.seats) - 2) * _WAIT_A_MEMBER, _LONGEST_WAIT)

    def flush(self, now: float) -> list[tuple[Link, list[bytes]]]:
        """Return the records that wait for each member."""
        waiting, self._waiting = self._waiting, []
        self._flushed, self.due = now, math.inf
        return [(seat.link, [data for by, data in waiting if by is not seat]) for seat in self.seats]

    def take_message(self, seat: Seat, kind: int, body: bytes) -> None:
        slot = seat.member.slot
        if kind == Kind.MAIL:
            if self._log.add(Mail.unpack(body)):
                self._tell_all(message(Kind.MAIL, body), but=seat)
        elif kind == Kind.VALUE:
            self._take_value(Value.unpack(body), seat)
        elif kind == Kind.ASK:
            self._answer(seat, Ask.unpack(body))
        elif kind == Kind.RECEIPT and len(body) == 5:
            self._tell(body[0], message(Kind.RECEIPT, bytes([slot]), body[1:]))
        elif kind == Kind.PROFILE and len(body) <= messages.MAX_PROFILE:
            seat.profile = message(Kind.PROFILE, bytes([slot]), body)
            self._tell_all(seat.profile, but=seat)
        elif kind == Kind.SETTINGS:
            self.settings = _checked(messages.from_json(Settings, body))
            self._tell_all(message(Kind.SETTINGS, to_json(self.settings)))
        elif kind in (Kind.CLAIM, Kind.RELEASE, Kind.RESTORE):
            stamp, states = unpack_states(body)
            if len(states) != 1:
                raise wire.Malformed
            if kind == Kind.CLAIM:
                self._tell_update(self._objects.claim(slot, stamp, states[0]), claimant=seat)
            elif kind == Kind.RELEASE:
                self._tell_update(self._objects.release(slot, stamp, states[0]))
            else:
                self._tell_update(self._objects.restore(states[0]))
        else:
            raise wire.Malformed

    def _take_value(self, value: Value, sender: Seat | None = None) -> None:
        if self._values.take(value):
            self._tell_all(message(Kind.VALUE, value.pack()), but=sender)

    def _answer(self, seat: Seat, ask: Ask) -> None:
        """Supply what the log has, and leave the rest to the members."""
        if ask.to != NOBODY:
            self._tell(ask.to, message(Kind.ASK, ask.pack()))
            return
        supplied = ask.choose(self._log.mail)
        for mail in supplied:
            seat.send(message(Kind.MAIL, mail.pack()))
        self._tell_all(message(Kind.ASK, ask.after(supplied).pack()), but=seat)

    def _free_name(self, request: Request, host: str) -> str:
        """Prefer the name that the caller had, or that their machine had last. Leave others' to them."""
        if request.returning and not self.seat_of(request.name):
            return request.name
        own = [name for name, at in self.absent.values() if at == host and _is_numbered(name, request.name)]
        kept = {folded(name) for name, _ in self.absent.values()}
        numbered = chain([request.name], (_numbered(request.name, number) for number in count(2)))
        names = chain(reversed(own), (name for name in numbered if folded(name) not in kept))
        return next(name for name in names if not self.seat_of(name))

    def _refusal(self, request: Request, name: str) -> Refusal | None:
        summary = self.summary
        is_known = request.returning or not self.seats or folded(name) in self._former_names
        if self.settings.closed and not is_known:
            return Refusal("closed")
        if request.scene != self._scene:
            return Refusal("scene")
        if self.seat_of(name):
            return Refusal("name")
        if request.observer and summary.observers >= messages.MAX_OBSERVERS:
            return Refusal("observers", messages.MAX_OBSERVERS)
        if not request.observer and summary.players >= self.settings.max_players:
            return Refusal("full", self.settings.max_players)
        return None

    def _next_slot(self) -> int:
        """Go round all slots, so that a leaver's late pose is not taken for a newcomer's."""
        taken = {seat.member.slot for seat in self.seats}
        slots = (number % NOBODY for number in count(self._last_slot + 1))
        self._last_slot = next(slot for slot in slots if slot not in taken)
        return self._last_slot

    def _tell_update(self, update: OwnershipUpdate | None, claimant: Seat | None = None) -> None:
        if update:
            self._tell_all(message(Kind.OWNERSHIP, update.pack()), but=claimant)
            if claimant:
                claimant.send(message(Kind.OWNERSHIP, update._replace(is_answer=True).pack()))

    def _tell(self, slot: int, data: bytes) -> None:
        for seat in self.seats:
            if seat.member.slot == slot:
                seat.send(data)

    def _tell_all(self, data: bytes, but: Seat | None = None) -> None:
        for seat in self.seats:
            if seat is not but:
                seat.send(data)


def _numbered(name: str, number: int) -> str:
    return f"{name[: messages.MAX_NAME - 4]}-{number}"


def _is_numbered(name: str, stem: str) -> bool:
    """Whether a room could have given `name` to someone who asked for `stem`."""
    number = name.rpartition("-")[2]
    return name == stem or (number.isdecimal() and name == _numbered(stem, int(number)))


def _checked(settings: Settings) -> Settings:
    if not 1 <= settings.max_players <= messages.MAX_PLAYERS:
        raise wire.Malformed
    return settings
