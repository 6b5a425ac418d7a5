"""Doors: leaves that follow a character's plan, a tracked hand or a peer, or else move by themselves."""

import cmath
import math
from collections.abc import Iterable, Sequence

import numpy as np

from xrapp.hands.hand import PALM
from xrapp.interact.claim import Claim
from xrapp.interact.door_hands import HandOnDoor
from xrapp.interact.door_ways import door_actions, trying
from xrapp.interact.interactable import Hands, Interactable, Refusal, Say, Visitor
from xrapp.interact.leaves import LIMIT, SLID_OPEN, THICKNESS, DoorSpec
from xrapp.interact.obstacles import Obstacle, between
from xrapp.interact.plan import Action
from xrapp.motion import floor
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Snapshot
from xrapp.spatial.springs import damp
from xrapp.spatial.types import Vec3
from xrapp.tracking.shared import SharedObject

_SWING_HALF_LIFE = 0.55
_FRICTION = 0.12
"""rad/s^2, which brings a slow leaf to a full stop."""
_FASTEST = 6.0
"""rad/s."""
_OPEN = math.radians(3)
_BODY = 0.19
"""Metres from a person's centre at which a leaf meets them."""


class Door(Interactable):
    """A door of one or two hinged leaves."""

    limit = LIMIT

    def __init__(self, spec: DoorSpec) -> None:
        super().__init__(
            spec.id, (spec.place.real, spec.handle_height, spec.place.imag), spec.heading, spec.link
        )
        self.spec, self.half_width = spec, spec.width / 2
        self.angles = [0.0] * len(spec.leaves)
        self.speeds = [0.0] * len(spec.leaves)
        self.is_locked, self.is_open = spec.locked, False
        self.rested = 0.0
        """Seconds since it was last moved by anything but its closer."""
        self.claim = Claim()
        self.hands = [HandOnDoor(side, spec) for side in Side]
        self.people: Sequence[complex] = ()
        """Where people stand in this tick."""
        self._driven: set[int] = set()
        self._placed: tuple[list[float], list[Obstacle]] = ([], [])

    @property
    def is_idle(self) -> bool:
        """Whether it is shut and left alone, so that a step would change nothing."""
        return not (self.is_open or self.claim.is_mine or any(self.angles) or any(self.speeds))

    @property
    def held(self) -> tuple[bool, bool]:
        """By the local person's own hands."""
        return self.hands[0].leaf >= 0, self.hands[1].leaf >= 0

    def handles(self) -> tuple[tuple[Vec3, Vec3], ...]:
        """Return each leaf's front and back grip point."""
        face, y = 1 if self.spec.opens == "front" else -1, self.spec.handle_height
        grips = [(leaf.grip(a, face), leaf.grip(a, -face)) for leaf, a in zip(self.spec.leaves, self.angles)]
        return tuple(((front.real, y, front.imag), (back.real, y, back.imag)) for front, back in grips)

    def obstacles(self) -> Sequence[Obstacle]:
        if self._placed[0] != self.angles:
            leaves = zip(self.spec.leaves, self.angles)
            rows = [between(leaf.hinge, leaf.edge(angle), THICKNESS / 2) for leaf, angle in leaves]
            self._placed = list(self.angles), rows
        return self._placed[1]

    def side_of(self, place: complex) -> complex:
        """Return the unit vector from the door to the side that `place` is on."""
        return self.spec.front * (1 if ((place - self.place) / self.spec.front).real >= 0 else -1)

    def prepare(self, visitor: Visitor) -> Iterable[Action]:
        if self.claim.is_held_by_owner or any(self.held):
            raise Refusal("in use: someone holds it")
        visitor.check_reach(self.spec.handle_height)
        back = self.side_of(visitor.motion.position)
        if self.is_locked and not self.is_open:
            return trying(self.spec, visitor, back)
        return door_actions(self.spec, self.angles, visitor, back)

    def follow(self, values: Sequence[float], dt: float) -> None:
        for index, angle in enumerate(values):
            self.speeds[index] = (angle - self.angles[index]) / dt if dt > 0 else 0.0
            self.angles[index] = angle
            self._driven.add(index)

    def react(self, say: Say) -> None:
        """Unlock, and swing open."""
        if not self.claim.is_held_by_owner:
            self.claim.take(self.claim.is_held)
            self.is_locked, self.rested = False, 0.0
            self.speeds = [1.45 * (self.limit - angle) for angle in self.angles]

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        was_held, is_free = any(self.held), not self.claim.is_held_by_owner
        for mine, shown in zip(self.hands, hands):
            index, angle = mine.feel(dt, shown, self.angles, self.speeds, is_free, say)
            if index < 0:
                continue
            if self.is_locked and not self.is_open:
                if mine.leaf >= 0 and not was_held:
                    say("door_locked", id=self.id)
                continue
            change = min(max(angle, 0.0), self.limit) - self.angles[index]
            if change or mine.leaf >= 0:
                self.claim.take(any(self.held))
                # Tracking is noisy, so the speed that the leaf keeps is a smoothed one.
                speed = min(max(change / dt, -_FASTEST), _FASTEST) if dt > 0 else 0.0
                self.speeds[index] = damp(self.speeds[index], speed, 0.03, dt)
                self.angles[index] += change
                self._driven.add(index)
        return any(self.held) and not was_held

    def hear(self, word: SharedObject | None, me: str) -> None:
        """Take the room's word on this door."""
        count = len(self.angles)
        if self.claim.hear(word, me) and word is not None and len(word.values) == 2 * count + 1:
            values = np.nan_to_num(word.values).tolist()
            self.angles = [min(max(angle, 0.0), self.limit) for angle in values[:count]]
            self.speeds = [min(max(speed, -_FASTEST), _FASTEST) for speed in values[count:-1]]
            self.is_locked, self.rested = self.spec.locked and values[-1] > 0.5, 0.0

    def listing(self, me: str) -> SharedObject:
        return self.claim.listing(f"door/{self.id}", me, [*self.angles, *self.speeds, self.is_locked])

    def step(self, dt: float, say: Say) -> None:
        self.rested = 0.0 if self._driven or self.user else self.rested + dt
        if not self.claim.owner:
            for index in range(len(self.angles)):
                if index not in self._driven:
                    self._move(index, dt)
        if not (self._driven or self.user):
            self.claim.is_held = False
            will_close = any(self.angles) and math.isfinite(self.spec.closer)
            self.claim.is_mine &= will_close or any(self.speeds) or not self.rested > 0.1
        self._driven.clear()
        if max(self.angles) > (0.0 if self.is_open else _OPEN):
            if not self.is_open:
                say("door_opened", id=self.id)
            self.is_open = True
        elif self.is_open:
            self.is_open = False
            say("door_closed", id=self.id)

    def snapshot(self) -> Snapshot:
        return {
            "motion": [list(self.angles), list(self.speeds), self.rested, self.is_locked, self.is_open],
            "claim": self.claim.snapshot(),
            "hands": [hand.snapshot() for hand in self.hands],
        }

    def restore(self, snapshot: Snapshot) -> None:
        angles, speeds, *rest = snapshot.get("motion", [(), ()])
        if len(angles) == len(self.angles):  # Otherwise another kind of thing had this id.
            self.angles, self.speeds, (self.rested, self.is_locked, self.is_open) = (
                list(angles),
                list(speeds),
                rest,
            )
            self.claim.restore(snapshot["claim"])
            for hand, stored in zip(self.hands, snapshot["hands"]):
                hand.restore(stored)

    def _move(self, index: int, dt: float) -> None:
        leaf, angle, speed = self.spec.leaves[index], self.angles[index], self.speeds[index]
        spots = [own for own in map(leaf.to_own, self.people) if abs(own) < leaf.width + _BODY]
        if self.rested > self.spec.closer and angle > 0:
            in_the_way = any(own.real > 0 and own.imag > -0.3 and cmath.phase(own) < angle for own in spots)
            speed = damp(speed, 0.0 if in_the_way else -0.2 - 0.55 * angle, 0.2, dt)
        else:
            speed = damp(speed, 0.0, _SWING_HALF_LIFE, dt)
            speed = math.copysign(max(abs(speed) - _FRICTION * dt, 0.0), speed)
        for own in spots:
            seen = own * cmath.rect(1, -angle)
            if seen.real > 0 and 0 < seen.imag * math.copysign(1, speed) < _BODY:
                speed = 0.0
        angle += speed * dt
        self.angles[index] = min(max(angle, 0.0), self.limit)
        self.speeds[index] = speed if 0 < angle < self.limit else 0.0


class SlidingDoor(Door):
    """One leaf that a motor slides into the wall. Its angle stands for the share that is open."""

    limit = SLID_OPEN
    _SPEED = 1.3

    @property
    def shift(self) -> complex:
        leaf = self.spec.leaves[0]
        return -leaf.along * leaf.width * self.angles[0] / self.limit

    @property
    def is_opening(self) -> bool:
        return self.speeds[0] > 0 or self.angles[0] == self.limit

    def handles(self) -> tuple[tuple[Vec3, Vec3], ...]:
        leaf, y = self.spec.leaves[0], self.spec.handle_height
        face = 1 if self.spec.opens == "front" else -1
        front, back = (leaf.grip(0.0, each) + self.shift for each in (face, -face))
        return (((front.real, y, front.imag), (back.real, y, back.imag)),)

    def obstacles(self) -> Sequence[Obstacle]:
        leaf = self.spec.leaves[0]
        edge = leaf.hinge if self.is_opening and self.user else leaf.edge(0.0) + self.shift
        return [between(leaf.hinge - 0.05 * leaf.along, edge - 0.02 * leaf.along, THICKNESS / 2)]

    def prepare(self, visitor: Visitor) -> Iterable[Action]:
        if self.is_locked and not self.is_opening:
            raise Refusal("locked")
        back = self.side_of(visitor.motion.position)
        before = min(((visitor.motion.position - self.place) / back).real, 0.5)
        wait = max(
            (self.limit - self.angles[0]) / self._SPEED - abs(visitor.motion.position - self.place) / 2, 0
        )
        for beyond in (1.2, 0.7):
            corners = (self.place + back * before, self.place - back * beyond)
            yield Action("pass", self.point, floor.heading_of(-back), corners=corners, wait=wait)

    def expect(self, say: Say) -> None:
        if not self.is_locked or self.is_open:
            self.react(say)

    def react(self, say: Say) -> None:
        self.claim.take(False)
        self.rested, self.speeds[0] = 0.0, max(self.speeds[0], 0.01) * (self.angles[0] < self.limit)

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        """A palm on the leaf opens it, unless it is locked."""
        leaf, was = self.spec.leaves[0], self.is_touched
        palms = [leaf.to_own(complex(*shown.hand.joints[PALM, 0:3:2].tolist())) for shown in hands if shown]
        self.is_touched = any(abs(own.imag) < 0.1 and 0 < own.real < leaf.width for own in palms)
        if self.is_touched and not was:
            self.expect(say)
        return self.is_touched and not was

    def _move(self, index: int, dt: float) -> None:
        angle, speed = self.angles[0], self.speeds[0]
        if self.is_opening and any(self.angles + self.speeds) and (angle < self.limit or self._is_crossed()):
            self.rested = 0.0
        if speed > 0 or (speed < 0 and self._is_crossed()):
            speed = max(damp(speed, min(self._SPEED, 0.25 + 4 * (self.limit - angle)), 0.08, dt), 0.01)
        elif self.rested > self.spec.closer or speed < 0:
            speed = damp(speed, -min(0.7 * self._SPEED, 0.2 + 3 * angle), 0.15, dt)
        angle += speed * dt
        self.angles[0] = min(max(angle, 0.0), self.limit)
        self.speeds[0] = speed if 0 < angle < self.limit or dt == 0 else 0.0

    def _is_crossed(self) -> bool:
        leaf = self.spec.leaves[0]
        return any(abs(own.imag) < 0.5 and 0 < own.real < leaf.width for own in map(leaf.to_own, self.people))
