"""A character in a room: one member moves it and lists its pose, and the others show that."""

import math

import numpy as np

from xrapp.interact.ownership import Ownership
from xrapp.interact.pose_rows import WIDTH, renew_row, to_joints
from xrapp.interact.reach import posed_hand
from xrapp.rig.body import Body
from xrapp.rig.humanoid import HIPS, JOINT_COUNT, SIDES
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person
from xrapp.tracking.shared import CHARACTER_PREFIX, SharedObject
from xrapp.world.characters.character import Character
from xrapp.world.characters.orders import CHANNELS
from xrapp.world.characters.surroundings import Surroundings

_SKELETON_PREFIX = "skeleton/"
_FINGERS, _FOCUS = slice(WIDTH, WIDTH + 6), slice(WIDTH + 6, WIDTH + 10)
_DONE = slice(_FOCUS.stop, _FOCUS.stop + len(CHANNELS))
_NEXT, _CARRIES, _JUMPS, _VALUES = range(_DONE.stop, _DONE.stop + 4)
_JOINING_SECONDS = 0.5
"""How long a member waits to hear of an owner before it takes a character that it did not add itself."""
_CLAIM_SECONDS = 0.5
"""How long it waits for the room to grant a takeover before it goes on with the last owner's orders."""


class SharedCharacter(Stored):
    stored = keys("ownership unowned claimed is_new row")

    def __init__(self, character: Character, is_new: bool) -> None:
        self.character, self.ownership = character, Ownership()
        self.unowned = 0.0
        """Seconds for which it has had no owner."""
        self.claimed = 0.0
        """Seconds left in which a takeover waits to be granted."""
        self.is_new = is_new
        """Whether this side has added it, so that a pose which the room still holds is of an earlier one."""
        self.row: Floats = np.zeros(_VALUES)
        self._id, self._skeleton = CHARACTER_PREFIX + character.name, _SKELETON_PREFIX + character.name

    def step(self, around: Surroundings, updates: dict[str, SharedObject], joined: float) -> Person | None:
        """`joined` is the seconds for which this side has been in the room, or NaN outside one."""
        character, own, me = self.character, self.ownership, around.world.me.name
        if math.isnan(joined):
            own.is_mine = True
            return character.step(around)
        update = updates.get(self._id)
        if update is not None and not _is_whole(update.values.tolist()):
            update = None
        is_others = update is not None and update.owner not in ("", me) and own.is_overruled_by(update, me)
        if update is not None and is_others and not self._must_take(update):
            if own.is_mine:
                character.abandon(around, "")
            own.yield_to(update)
            self.unowned, self.is_new = 0.0, False
            return self._show(around, update, updates.get(self._skeleton))
        if is_taken := not own.is_mine:
            self.unowned += around.dt
            waited = joined if self.is_new else self.unowned
            if update is None and around.tick.frame.peers and waited < _JOINING_SECONDS:
                return None
            self._take(around, update)
        if self.claimed:
            is_granted = update is not None and update.owner == me
            self.claimed = 0.0 if is_granted else max(self.claimed - around.dt, 0.0)
            if not self.claimed:
                self._resume()
        person = character.step(around)
        self._list(around, person, is_taken)
        return person

    def _must_take(self, update: SharedObject) -> bool:
        """Only the member who has a clip can play it."""
        character = self.character
        return any(order.get("clip") in character.clips for order in character.pending)

    def _take(self, around: Surroundings, update: SharedObject | None) -> None:
        character, own = self.character, self.ownership
        own.grabs = max(own.grabs, update.grab if update else 0)
        own.take(held=True, anew=True)
        if update is None or self.is_new:
            return
        self._note(update.values)
        character.joints = to_joints(update.values, character.animator.stature.offsets)
        character.stand_under(Pose.of_row(character.joints[HIPS]), around.seats.values())
        character.pending, self.claimed = [], _CLAIM_SECONDS
        if character.carried and (body := around.people.get(character.name, Person("")).body):
            pose = around.props.props[character.carried].pose
            character.grip, character.gesture.weight = (
                body.wrist(character.gesture.side).inverse() @ pose,
                0.0,
            )

    def _resume(self) -> None:
        """Begin anew what the last owner had not finished, and go on holding a door that it held."""
        character = self.character
        for channel, done in zip(CHANNELS, character.done):
            order = character.orders.get(channel)
            if order is None or channel in character.tasks or order in character.pending:
                continue
            if order["number"] != done:
                character.pending.append(order)
            elif order.get("then") == "hold":
                character.pending.append(order | {"number": 0})

    def _note(self, values: Floats) -> None:
        character = self.character
        character.done = [int(each) for each in values[_DONE].tolist()]
        character.next = int(values[_NEXT]) % max(len(character.spec.visits), 1)
        character.jumps = max(int(values[_JUMPS]), 0)

    def _list(self, around: Surroundings, person: Person, is_taken: bool) -> None:
        character, own, row, body = self.character, self.ownership, self.row, person.body
        assert body is not None
        # A room blends no poses across a claim.
        own.grabs += character.jumps != row.item(_JUMPS) and not is_taken
        renew_row(body.joints, row)
        row[WIDTH:] = (
            *character.finger_shapes,
            *((*person.looks_at, 1.0) if person.looks_at else (0.0,) * 4),
            *character.done,
            character.next,
            bool(character.carried) * (1 + character.gesture.side),
            character.jumps,
        )
        me, shared = around.world.me.name, around.tick.shared
        shared.append(SharedObject(self._id, me, row, True, int(own.grabs), True))
        if is_taken:  # Listed for one tick, since the room keeps an object's last values.
            shared.append(SharedObject(self._skeleton, me, body.offsets.ravel(), False, int(own.grabs)))
        self.is_new = False

    def _show(self, around: Surroundings, update: SharedObject, skeleton: SharedObject | None) -> Person:
        character, values = self.character, update.values.astype(float)
        character.pending.clear()
        self._note(values)
        has_skeleton = skeleton is not None and len(skeleton.values) == 3 * JOINT_COUNT
        offsets = (
            skeleton.values.reshape(-1, 3)
            if skeleton and has_skeleton
            else character.animator.stature.offsets
        )
        body = Body(to_joints(values, offsets), offsets)
        x, y, z, share = values[_FOCUS].tolist()
        owner = next((each for each in around.tick.frame.peers if each.name == update.owner), None)
        focus = (x / share, y / share, z / share) if share > 0.5 else None
        person = character.shown(body, body.eyes, owner.time if owner else math.nan, focus)
        shapes = values[_FINGERS].reshape(2, -1).clip(0, 1)
        left, right = (posed_hand(side, body, shapes[side]) if shapes[side].any() else None for side in SIDES)
        person.hands = (left, right)
        self._follow_prop(around, body, round(values[_CARRIES]) - 1)
        return person

    def _follow_prop(self, around: Surroundings, body: Body, side: int) -> None:
        """Its prop is the one in its hand."""
        character, props = self.character, around.props
        if side in SIDES and not character.carried and props.props:
            palm = body.palm(side)
            id = min(props.props, key=lambda each: props.props[each].distance(palm))
            character.carried, character.gesture.side = id, side
            props.name_holder(id, character.name)
        elif character.carried and (side not in SIDES or character.carried not in props.props):
            if character.carried in props.props and props.holder(character.carried) == character.name:
                props.name_holder(character.carried, "")
            character.carried = ""


def _is_whole(values: list[float]) -> bool:
    return len(values) == _VALUES and math.isfinite(sum(values))
