"""A member's side of shared objects: it claims what the World lists, and reports the room's update."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from xrapp.errors import warn
from xrapp.net import wire
from xrapp.net.messages import Kind, message
from xrapp.net.objects import MAX_GRAB, MAX_ID_BYTES, MAX_OBJECTS, ObjectState, OwnershipUpdate, unpack_states
from xrapp.net.peer import Peer
from xrapp.net.playout import Timeline
from xrapp.tracking.shared import MAX_VALUES, SharedObject

_LONGEST_WAIT = 0.5
"""Seconds that an update waits for its author to be shown, in case they have stopped sending."""
_MAX_WAITING = 16


@dataclass(slots=True, eq=False)
class _Entry:
    shown: SharedObject | None = None
    mover: int | None = None
    """The slot of the peer who is shown to own it."""
    waiting: deque[tuple[OwnershipUpdate, float]] = field(default_factory=lambda: deque(maxlen=_MAX_WAITING))
    """Updates that are not shown yet, and when each arrived."""
    tracks: dict[int, Timeline[ObjectState]] = field(default_factory=dict)
    """By slot."""
    unanswered: int = 0
    """Our own claims. Until they are answered the room's update is out of date, and is kept back."""
    put_down: ObjectState | None = None
    """How we left it, until the room shows that it knows. A link that dies may take the release along."""


class Ownership:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._listed: dict[str, ObjectState] = {}

    def take_update(self, update: OwnershipUpdate, now: float) -> None:
        entry = self._entry(update.state.id)
        if update.is_answer:
            entry.unanswered = max(entry.unanswered - 1, 0)
            entry.waiting.clear()
        entry.waiting.append((update, now))

    def take_states(self, slot: int, payload: bytes) -> None:
        """Keep a peer's states even before the update that makes them the owner, which may come later."""
        stamp, states = unpack_states(payload)
        for state in states:
            if entry := self._entries.get(state.id):
                entry.tracks.setdefault(slot, Timeline()).add(stamp, state)

    def forget(self, slot: int) -> None:
        for entry in self._entries.values():
            entry.tracks.pop(slot, None)

    def show(self, me: tuple[int, str], peers: Mapping[int, Peer], now: float) -> tuple[SharedObject, ...]:
        """Return each object as of the moment at which its owner is shown. `me` is a slot and a name."""
        for entry in self._entries.values():
            while entry.waiting and not entry.unanswered and _is_due(*entry.waiting[0], peers, now):
                _apply(entry.waiting.popleft()[0], entry, me, peers)
            if entry.shown is None or not entry.shown.owner:
                continue
            if entry.mover in peers and entry.mover in entry.tracks:
                state = _sample(entry.tracks[entry.mover], peers[entry.mover].playout.shown)
                entry.shown = _shared(state, entry.shown.owner, entry.shown.grab)
            elif entry.shown.owner == me[1] and entry.shown.id in self._listed:
                entry.shown = _shared(self._listed[entry.shown.id], me[1], entry.shown.grab)
        return tuple(entry.shown for entry in self._entries.values() if entry.shown)

    def follow(self, listed: Iterable[SharedObject], stamp: float) -> tuple[list[bytes], list[bytes]]:
        """Return the messages that claim and release objects, and the records of those that are listed."""
        before, self._listed = self._listed, {}
        time, sent = wire.pack_time(stamp), []
        for shared in listed:
            state = _state(shared)
            if not state.is_valid or len(self._listed) >= MAX_OBJECTS // 2:
                warn(
                    f"The room does not share {shared.id!r}. It takes ids of up to {MAX_ID_BYTES} bytes, up "
                    f"to {MAX_VALUES} finite values an object, and {MAX_OBJECTS // 2} objects a person."
                )
                continue
            self._listed[state.id] = state
            old = before.pop(state.id, None)
            if old is None or old.grab != state.grab:
                sent.append(self._claim(state, time))
        for state in before.values():
            entry = self._entry(state.id)
            is_taken = entry.mover is not None and not entry.unanswered
            entry.put_down = None if is_taken else state
            sent.append(message(Kind.RELEASE, time, state.pack()))
        states = wire.batches((state.pack() for state in self._listed.values()), wire.MAX_RECORDS - 16)
        return sent, [wire.record(wire.Record.OBJECTS, time + batch) for batch in states]

    def free_others(self, my_name: str) -> None:
        """Leave each object where it is shown, and to nobody unless we move it: the room is out of reach."""
        for name, old in self._entries.items():
            shown = old.shown
            if shown and not (shown.owner == my_name and name in self._listed):
                shown = SharedObject(name, "", shown.values, False, shown.grab, shown.passable)
            self._entries[name] = _Entry(shown, put_down=old.put_down)

    def start_again(self, my_name: str, stamp: float) -> list[bytes]:
        """Return the messages that claim anew what we move, and tell a restarted relay of the rest."""
        self.free_others(my_name)
        time = wire.pack_time(stamp)
        sent = [self._claim(state, time) for state in self._listed.values()]
        for entry in self._entries.values():
            if last := entry.put_down:  # One more grab outranks what others saw of it on its way there.
                entry.put_down = last._replace(grab=min(last.grab + 1, MAX_GRAB))
            if state := entry.put_down or (_state(entry.shown) if entry.shown else None):
                sent.append(message(Kind.RESTORE, time, state.pack()))
        return sent

    def _claim(self, state: ObjectState, time: bytes) -> bytes:
        entry = self._entry(state.id)
        entry.unanswered, entry.put_down = entry.unanswered + 1, None
        return message(Kind.CLAIM, time, state.pack())

    def _entry(self, name: str) -> _Entry:
        if name not in self._entries and len(self._entries) >= 2 * MAX_OBJECTS:
            del self._entries[next(each for each in self._entries if each not in self._listed)]
        return self._entries.setdefault(name, _Entry())


def _is_due(update: OwnershipUpdate, arrived: float, peers: Mapping[int, Peer], now: float) -> bool:
    shown = peers[update.author].playout.shown if update.author in peers else math.inf
    return shown >= update.stamp or now - arrived > _LONGEST_WAIT


def _apply(update: OwnershipUpdate, entry: _Entry, me: tuple[int, str], peers: Mapping[int, Peer]) -> None:
    owner, entry.mover = me[1] if update.owner == me[0] else "", None
    if update.owner in peers:
        owner, entry.mover = peers[update.owner].member.name, update.owner
        track = entry.tracks.setdefault(update.owner, Timeline())
        track.add(update.stamp, update.state)
        track.forget_before(update.stamp)
    if entry.put_down and update.owner != me[0] and update.grabs >= entry.put_down.grab:
        entry.put_down = None
    entry.shown = _shared(update.state, owner, update.grabs)


def _sample(track: Timeline[ObjectState], stamp: float) -> ObjectState:
    a, b, share = track.around(stamp)
    # What is held goes on with the hand that is extrapolated. A door that swings might pass its frame.
    if (a.grab, a.held, len(a.values)) != (b.grab, b.held, len(b.values)) or (share >= 1 and not b.held):
        return b if share >= 1 else a
    return a._replace(values=tuple(x + (y - x) * share for x, y in zip(a.values, b.values)))


def _state(shared: SharedObject) -> ObjectState:
    return ObjectState(shared.id, shared.grab, shared.held, shared.passable, tuple(shared.values.tolist()))


def _shared(state: ObjectState, owner: str, grabs: int) -> SharedObject:
    held = state.held and bool(owner)
    return SharedObject(state.id, owner, np.array(state.values, np.float32), held, grabs, state.passable)
