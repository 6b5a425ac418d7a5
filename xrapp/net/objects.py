"""Doors and props on the wire, and the relay's table that decides who owns each."""

import math
import struct
from typing import NamedTuple

from xrapp.net import wire
from xrapp.net.messages import NOBODY
from xrapp.tracking.shared import MAX_VALUES

MAX_OBJECTS = 1024
MAX_ID_BYTES = 255
MAX_VALUE = 1e9
MAX_GRAB = (1 << 32) - 1

_STATE = struct.Struct("<I??BB")
_WORD = struct.Struct("<IBB?")


class ObjectState(NamedTuple):
    """A `SharedObject` as its owner sees it."""

    id: str
    grab: int
    held: bool
    passable: bool
    values: tuple[float, ...]

    @property
    def is_valid(self) -> bool:
        return (
            0 < len(self.id.encode(errors="replace")) <= MAX_ID_BYTES
            and 0 <= self.grab <= MAX_GRAB
            and len(self.values) <= MAX_VALUES
            and math.hypot(*self.values) <= MAX_VALUE
        )

    def pack(self) -> bytes:
        name = self.id.encode(errors="replace")
        header = _STATE.pack(self.grab, self.held, self.passable, len(name), len(self.values))
        return header + name + struct.pack(f"<{len(self.values)}f", *self.values)


def unpack_states(data: bytes) -> tuple[float, list[ObjectState]]:
    """Read a stamp on the sender's clock, and the states that follow it."""
    stamp, states, at = wire.unpack_time(data), [], wire.TIME_BYTES
    while at < len(data):
        grab, held, passable, name_size, count = wire.unpack(_STATE, data, at)
        at += _STATE.size + name_size
        try:
            name, values = data[at - name_size : at].decode(), struct.unpack_from(f"<{count}f", data, at)
        except (UnicodeDecodeError, struct.error):
            raise wire.Malformed from None
        at += 4 * count
        states.append(ObjectState(name, grab, held, passable, values))
        if not states[-1].is_valid:
            raise wire.Malformed
    return stamp, states


class OwnershipUpdate(NamedTuple):
    """Who owns one object in the room, and its state."""

    state: ObjectState
    grabs: int
    """The room's count. It runs ahead of the owner's own after a claim that was refused."""
    owner: int
    author: int
    """The slot of the member who gave `state`."""
    stamp: float
    """When they did, on their clock."""
    is_answer: bool = False
    """Whether it answers a claim of the receiver's."""

    def pack(self) -> bytes:
        header = _WORD.pack(self.grabs, self.owner, self.author, self.is_answer)
        return header + wire.pack_time(self.stamp) + self.state.pack()

    @staticmethod
    def unpack(data: bytes) -> "OwnershipUpdate":
        grabs, owner, author, is_answer = wire.unpack(_WORD, data)
        stamp, states = unpack_states(data[_WORD.size :])
        if len(states) != 1:
            raise wire.Malformed
        return OwnershipUpdate(states[0], grabs, owner, author, stamp, is_answer)


class ObjectTable:
    """Every decision is made here, in order of arrival, so all who hear of them agree."""

    def __init__(self) -> None:
        self.updates: dict[str, OwnershipUpdate] = {}

    def claim(self, slot: int, stamp: float, state: ObjectState) -> OwnershipUpdate:
        """Grant or refuse a claim. Either way the count reaches the claim's, which settles it."""
        old = self.updates.get(state.id)
        if old is None:
            update = OwnershipUpdate(state, state.grab, slot, slot, stamp)
            if not self._make_space():
                return _freed(update)
        else:
            can_be_taken = not old.state.held or (old.state.passable and state.held)
            granted = old.owner in (NOBODY, slot) or (state.grab > old.grabs and can_be_taken)
            grabs = max(old.grabs, state.grab)
            update = (
                OwnershipUpdate(state, grabs, slot, slot, stamp) if granted else old._replace(grabs=grabs)
            )
        self.updates[state.id] = update
        return update

    def update(self, slot: int, stamp: float, state: ObjectState) -> None:
        """Keep an owner's latest state, for those who join later and in case the owner vanishes."""
        old = self.updates.get(state.id)
        if old and old.owner == slot and stamp > old.stamp:
            self.updates[state.id] = OwnershipUpdate(state, old.grabs, slot, slot, stamp)

    def release(self, slot: int, stamp: float, state: ObjectState) -> OwnershipUpdate | None:
        old = self.updates.get(state.id)
        if old is None or old.owner != slot:
            return None
        update = self.updates[state.id] = _freed(OwnershipUpdate(state, old.grabs, slot, slot, stamp))
        return update

    def restore(self, state: ObjectState) -> OwnershipUpdate | None:
        """Take what a member remembers from before its link died, unless the table knows better."""
        old = self.updates.get(state.id)
        if old.grabs >= state.grab if old else not self._make_space():
            return None
        update = _freed(OwnershipUpdate(state, state.grab, NOBODY, NOBODY, 0.0))
        if old and old.owner != NOBODY:  # As with a refused claim, the count tells the member to give way.
            update = old._replace(grabs=state.grab)
        self.updates[state.id] = update
        return update

    def free_all(self, slot: int) -> list[OwnershipUpdate]:
        """Free what a leaver owned."""
        freed = [_freed(update) for update in self.updates.values() if update.owner == slot]
        self.updates.update((update.state.id, update) for update in freed)
        return freed

    def _make_space(self) -> bool:
        if len(self.updates) >= MAX_OBJECTS:
            unowned = next((name for name, update in self.updates.items() if update.owner == NOBODY), "")
            self.updates.pop(unowned, None)
        return len(self.updates) < MAX_OBJECTS


def _freed(update: OwnershipUpdate) -> OwnershipUpdate:
    return update._replace(state=update.state._replace(held=False), owner=NOBODY)
