"""One room inside a relay: who may enter, and what each member is told."""

import math
from dataclasses import dataclass
from itertools import count

from xrapp.files import folded
from xrapp.net import messages, wire
from xrapp.net.link import Link
from xrapp.net.messages import Kind, Member, Refusal, Request, Settings, message, to_json
from xrapp.net.objects import ObjectTable, Word, unpack_states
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
        self._objects = ObjectTable()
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

    def enter(self, request: Request, link: Link) -> Seat | Refusal:
        """Seat a caller, and tell them the whole state."""
        name = request.name
        if request.any_name and self.seat_of(name):
            numbered = (f"{name[: messages.MAX_NAME - 3]}-{number}" for number in count(2))
            name = next(each for each in numbered if not self.seat_of(each))
        if refusal := self._refusal(request, name):
            return refusal
        seat = Seat(Member(self._next_slot(), name, request.observer, request.instance), link)
        others = [other.member for other in self.seats]
        seat.send(message(Kind.WELCOME, to_json(messages.Welcome(seat.member, others, self.settings))))
        for other in self.seats:
            if other.profile:
                seat.send(other.profile)
        for word in self._objects.words.values():
            seat.send(message(Kind.WORD, word.pack()))
        self._tell_all(message(Kind.JOINED, to_json(seat.member)))
        self.seats.append(seat)
        return seat

    def leave(self, seat: Seat) -> None:
        self.seats.remove(seat)
        self._former_names = [*self._former_names[1 - _MAX_FORMER_NAMES :], folded(seat.member.name)]
        for word in self._objects.free_all(seat.member.slot):
            self._tell_word(word)
        self._tell_all(message(Kind.LEFT, bytes([seat.member.slot])))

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
            self._tell_all(message(Kind.MAIL, bytes([slot]), body), but=seat)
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
                self._tell_word(self._objects.claim(slot, stamp, states[0]), claimant=seat)
            elif kind == Kind.RELEASE:
                self._tell_word(self._objects.release(slot, stamp, states[0]))
            else:
                self._tell_word(self._objects.restore(states[0]))
        else:
            raise wire.Malformed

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
        slots = (number % messages.NOBODY for number in count(self._last_slot + 1))
        self._last_slot = next(slot for slot in slots if slot not in taken)
        return self._last_slot

    def _tell_word(self, word: Word | None, claimant: Seat | None = None) -> None:
        if word:
            self._tell_all(message(Kind.WORD, word.pack()), but=claimant)
            if claimant:
                claimant.send(message(Kind.WORD, word._replace(is_answer=True).pack()))

    def _tell_all(self, data: bytes, but: Seat | None = None) -> None:
        for seat in self.seats:
            if seat is not but:
                seat.send(data)


def _checked(settings: Settings) -> Settings:
    if not 1 <= settings.max_players <= messages.MAX_PLAYERS:
        raise wire.Malformed
    return settings
