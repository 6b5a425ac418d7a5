"""`[[door]]`: leaves that follow a character's plan, a tracked hand or a peer, or else move by themselves."""

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from xrapp.formats.toml_table import Table
from xrapp.formats.values import MAX_METRES, extents
from xrapp.hands.hand import PALM
from xrapp.interact.door_actions import LEAST_WIDTH, PASSABLE, SWUNG, door_actions, trying
from xrapp.interact.door_hands import HandOnDoor
from xrapp.interact.interactable import Hands, Interactable, Refusal, Say, Visitor
from xrapp.interact.leaves import (
    HEIGHT,
    INSET,
    LEVER,
    LEVER_DROP,
    LEVER_TURN,
    LIMIT,
    SLID_OPEN,
    STANDOFF,
    THICKNESS,
    DoorSpec,
    Leaf,
)
from xrapp.interact.obstacles import Obstacle, between
from xrapp.interact.ownership import Ownership
from xrapp.interact.plan import SETTLING_SECONDS, Action, Plan
from xrapp.motion import floor
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Nested, Snapshot, Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import damp
from xrapp.spatial.types import Vec3
from xrapp.tracking import stream as streams
from xrapp.tracking.fields import Column, Derived, Many, Number, Point, Record, Text, point_column
from xrapp.tracking.shared import SharedObject
from xrapp.world.objects import wall
from xrapp.world.scene import Kind, Scene, read_colour, read_heading, read_spot
from xrapp.world.shapes import ALONG_X, ALONG_Z, STEEL, Shape, box_at
from xrapp.world.state import DoorState
from xrapp.world.tick import Tick

_SWING_HALF_LIFE = 0.55
_FRICTION = 0.12
"""rad/s^2, which brings a slow leaf to a full stop."""
_FASTEST = 6.0
"""rad/s."""
_OPEN = math.radians(3)
_UNLATCHED = math.radians(10)
_LEVER_SECONDS = 0.17
_BODY = 0.19
"""Metres from a person's centre at which a leaf meets them."""
_CASING = 0.07
_PAINT = (0.96, 0.95, 0.93)
_KEYS = (
    *("id", "position", "heading", "kind", "hinge", "opens", "width", "handle_height", "locked"),
    *("closer", "link", "wall", "colour"),
)


class Door(Stored, Interactable):
    """A door of one or two hinged leaves."""

    limit = LIMIT
    is_door, can_open_others = True, False
    stored = keys(
        motion=["angles", "speeds", "rested", "is_locked", "is_open"],
        levers="levers",
        claim="ownership",
        hands=Nested("hands"),
    )

    def __init__(self, spec: DoorSpec) -> None:
        super().__init__(
            spec.id, (spec.place.real, spec.handle_height, spec.place.imag), spec.heading, spec.link
        )
        self.spec, self.half_width, self.touch_radius = spec, spec.width / 2, spec.reach
        self.angles = [0.0] * len(spec.leaves)
        self.speeds = [0.0] * len(spec.leaves)
        self.levers = [0.0] * len(spec.leaves)
        """How far each is pressed, from 0 to 1."""
        self.is_locked, self.is_open = spec.locked, False
        self.rested = 0.0
        """Seconds since it was last moved by anything but its closer."""
        self.ownership = Ownership()
        self.hands = [HandOnDoor(side, spec) for side in Side]
        self._people: Sequence[complex] = ()
        """Where people stand in this tick."""
        self._driven: set[int] = set()
        self._placed: tuple[list[float], list[Obstacle]] = ([], [])
        # A wall counts as rounded at its end, and these are its corners.
        across, along = spec.front * wall.THICKNESS / 2, floor.turn(self.heading) * (self.half_width + 0.015)
        ends = self.place - along, self.place + along
        self._jambs = [between(end - across, end + across, 0.017) for end in ends]
        self._look: tuple[object, ...] = ()
        self._shown: tuple[DoorState, Sequence[Shape]] = DoorState(spec.id, (), ()), ()

    @property
    def is_idle(self) -> bool:
        """Whether it is shut and left alone, so that a step would change nothing."""
        return not (
            self.is_open
            or self.ownership.is_mine
            or any(self.angles + self.speeds + self.levers)
            or self.held != (False, False)
        )

    @property
    def held(self) -> tuple[bool, bool]:
        """By the local person's own hands."""
        return self.hands[0].leaf >= 0, self.hands[1].leaf >= 0

    def handles(self) -> tuple[tuple[Vec3, Vec3], ...]:
        """Return each leaf's front and back grip point."""
        face = 1 if self.spec.opens == "front" else -1
        heights = (self.spec.handle_height - LEVER_DROP * lever for lever in self.levers)
        grips = [(leaf.grip(a, face), leaf.grip(a, -face)) for leaf, a in zip(self.spec.leaves, self.angles)]
        return tuple(
            ((front.real, y, front.imag), (back.real, y, back.imag))
            for (front, back), y in zip(grips, heights)
        )

    def obstacles(self) -> Sequence[Obstacle]:
        if self._placed[0] != self.angles:
            leaves = zip(self.spec.leaves, self.angles)
            rows = [between(leaf.hinge, leaf.edge(angle), THICKNESS / 2) for leaf, angle in leaves]
            self._placed = list(self.angles), rows
        return self._placed[1]

    def jambs(self) -> Sequence[Obstacle]:
        return self._jambs

    def side_of(self, place: complex) -> complex:
        """Return the unit vector from the door to the side that `place` is on."""
        return self.spec.front * (1 if ((place - self.place) / self.spec.front).real >= 0 else -1)

    def prepare(self, visitor: Visitor) -> Iterable[Action]:
        if (self.ownership.is_held_by_owner or any(self.held)) and not self.is_passable():
            raise Refusal("in use: someone holds it")
        visitor.check_reach(self.spec.handle_height)
        back = self.side_of(visitor.motion.position)
        if self.is_locked and not self.is_open:
            return trying(self.spec, visitor, back)
        resting = [
            min(max(angle + SETTLING_SECONDS * speed, 0.0), max(angle, SWUNG))
            for angle, speed in zip(self.angles, self.speeds)
        ]
        return door_actions(self.spec, resting, visitor, back)

    def present_values(self) -> Sequence[float]:
        return self.angles + self.levers

    def find_openers(self, things: Iterable[Interactable], place: complex) -> list[Interactable]:
        if self.is_open or not (self.is_locked or self.spec.kind == "sliding"):
            return []
        linked = (each for each in things if each.link == self.id and each.can_open_others)
        near_side = (each for each in linked if self.side_of(each.place) == self.side_of(place))
        return sorted(near_side, key=lambda each: abs(each.place - place))

    def lets_through(self, things: Iterable[Interactable]) -> bool:
        has_key = not self.is_locked or self.is_open or any(each.link == self.id for each in things)
        return has_key and self.spec.width >= LEAST_WIDTH

    def is_passable(self) -> bool:
        return max(self.angles) >= PASSABLE

    def is_busy(self) -> bool:
        return bool(self.user) or self.ownership.is_held_by_owner or any(self.held)

    def has_other_mover(self) -> bool:
        return bool(self.ownership.owner) or any(self.held)

    def change_grip(self, plan: Plan, is_gripped: bool, say: Say) -> bool:
        for side in Side:
            if plan.hands[side]:
                say("door_grabbed" if is_gripped else "door_released", id=self.id, hand=side.label)
        if is_gripped and plan.failure:
            say("door_locked", id=self.id)
        return is_gripped

    def follow_plan(self, values: Sequence[float], dt: float, is_gripped: bool) -> None:
        self.ownership.take(is_gripped)
        count = len(self.angles)
        self.levers[: len(values[count:])] = values[count:]
        for index, angle in enumerate(values[:count]):
            self.speeds[index] = (angle - self.angles[index]) / dt if dt > 0 else 0.0
            self.angles[index] = angle
            self._driven.add(index)

    def react(self, say: Say) -> None:
        """Unlock, and swing open."""
        if not self.ownership.is_held_by_owner:
            self.ownership.take(self.ownership.is_held)
            self.is_locked, self.rested = False, 0.0
            self.speeds = [1.45 * (self.limit - angle) for angle in self.angles]

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        was_held, is_free = any(self.held), not self.ownership.is_held_by_owner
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
                self.ownership.take(any(self.held))
                # Tracking is noisy, so the speed that the leaf keeps is a smoothed one.
                speed = min(max(change / dt, -_FASTEST), _FASTEST) if dt > 0 else 0.0
                self.speeds[index] = damp(self.speeds[index], speed, 0.03, dt)
                self.angles[index] += change
                self._driven.add(index)
        return any(self.held) and not was_held

    def receive_shared(self, updates: Mapping[str, SharedObject], me: str) -> None:
        ownership, update = self.ownership, updates.get(f"door/{self.id}")
        if update is None or not ownership.is_overruled_by(update, me):
            ownership.owner, ownership.is_held_by_owner = "", False
            ownership.grabs = max(ownership.grabs, update.grab if update else 0)
            return
        count, is_news = len(self.angles), ownership.is_news(update)
        ownership.yield_to(update)
        ownership.adopt(update)
        if is_news and len(update.values) == 2 * count + 1:
            values = np.nan_to_num(update.values).tolist()
            self.angles = [min(max(angle, 0.0), self.limit) for angle in values[:count]]
            self.speeds = [min(max(speed, -_FASTEST), _FASTEST) for speed in values[count:-1]]
            self.is_locked, self.rested = self.spec.locked and values[-1] > 0.5, 0.0

    def step_into(self, tick: Tick, dt: float, gripped: tuple[bool, bool]) -> None:
        if not self.is_idle:
            heads = (person.head.position for person in (tick.me, *tick.others) if person.head)
            self._people = [complex(x, z) for x, _, z in heads]
            self.step(dt, tick.report)
            if (own := self.ownership).is_mine:
                values = np.array([*self.angles, *self.speeds, self.is_locked])
                tick.shared.append(
                    SharedObject(f"door/{self.id}", tick.me.name, values, own.is_held, own.grabs)
                )
        (left, right), angles = self.held, tuple(self.angles)
        held = (gripped[0] or left, gripped[1] or right)
        if (look := (angles, held, *self.levers)) != self._look:
            self._look, self._shown = look, (DoorState(self.id, angles, self.handles(), held), self.shapes())
        tick.doors.append(self._shown[0])
        tick.shapes += self._shown[1]

    def shapes(self) -> Sequence[Shape]:
        shapes = []
        for leaf, angle, lever in zip(self.spec.leaves, self.angles, self.levers):
            hinge, along = self._placement(leaf, angle)
            spot = Pose.on_floor(hinge.real, hinge.imag, math.atan2(-along.imag, along.real))
            for kind, pose, size, colour, _ in _leaf_parts(self.spec, leaf.width, lever):
                # An upright part needs only a product of complex numbers, and this runs each tick of a swing.
                x, y, z = pose.position
                place = hinge + along * complex(x, z)
                rotation = spot.rotation if kind == "box" else (spot @ pose).rotation
                shapes.append(Shape(kind, Pose((place.real, y, place.imag), rotation), size, colour))
        return shapes

    def step(self, dt: float, say: Say) -> None:
        self.rested = 0.0 if self._driven or self.user else self.rested + dt
        if not self.ownership.owner:
            for index in range(len(self.angles)):
                if index not in self._driven:
                    self._move(index, dt)
        if not self.user:
            self._turn_levers(dt)
        if not (self._driven or self.user):
            self.ownership.is_held = False
            will_close = any(self.angles) and math.isfinite(self.spec.closer)
            self.ownership.is_mine &= will_close or any(self.speeds) or not self.rested > 0.1
        self._driven.clear()
        if max(self.angles) > (0.0 if self.is_open else _OPEN):
            if not self.is_open:
                say("door_opened", id=self.id)
            self.is_open = True
        elif self.is_open:
            self.is_open = False
            say("door_closed", id=self.id)

    def restore(self, snapshot: Snapshot) -> None:
        if len(snapshot.get("motion", [()])[0]) == len(self.angles):  # Or another kind of thing had this id.
            super().restore(snapshot)

    def _turn_levers(self, dt: float) -> None:
        """A hand presses its lever until the latch is free, and a spring brings that back."""
        for index, angle in enumerate(self.angles):
            is_held = self.ownership.is_held_by_owner or any(hand.leaf == index for hand in self.hands)
            change = dt / _LEVER_SECONDS * (1 if is_held and angle < _UNLATCHED else -1)
            self.levers[index] = min(max(self.levers[index] + change, 0.0), 0.5 if self.is_locked else 1.0)

    def _placement(self, leaf: Leaf, angle: float) -> tuple[complex, complex]:
        """Return where a leaf's hinged edge is, and the unit vector along the leaf."""
        return leaf.hinge, leaf.direction(angle)

    def _move(self, index: int, dt: float) -> None:
        leaf, angle, speed = self.spec.leaves[index], self.angles[index], self.speeds[index]
        spots = [own for own in map(leaf.to_own, self._people) if abs(own) < leaf.width + _BODY]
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
        if visitor.then == "shut":
            self.speeds[0] = -0.01
            yield Action("pass", self.point, floor.heading_of(back), corners=(self.place + back * 1.2,))
        before = min(((visitor.motion.position - self.place) / back).real, 0.5)
        wait = max(
            (self.limit - self.angles[0]) / self._SPEED - abs(visitor.motion.position - self.place) / 2, 0
        )
        then = "shut" if visitor.then == "close" else ""
        for beyond in (1.2, 0.7):
            corners = (self.place + back * before, self.place - back * beyond)
            yield Action("pass", self.point, floor.heading_of(-back), corners=corners, wait=wait, then=then)

    def expect(self, say: Say) -> None:
        if not self.is_locked or self.is_open:
            self.react(say)

    def react(self, say: Say) -> None:
        self.ownership.take(False)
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

    def _placement(self, leaf: Leaf, angle: float) -> tuple[complex, complex]:
        return leaf.hinge + self.shift, leaf.along

    def _is_crossed(self) -> bool:
        leaf = self.spec.leaves[0]
        return any(
            abs(own.imag) < 0.5 and 0 < own.real < leaf.width for own in map(leaf.to_own, self._people)
        )


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("door", _KEYS, most=256)
    specs = list(map(_spec, tables))
    for table, spec in zip(tables, specs):
        walls, casing = _surround(spec, specs)
        scene.add_solids(walls + casing, blocking=walls)
        scene.add_factory(table, partial(SlidingDoor if spec.kind == "sliding" else Door, spec))


def _spec(table: Table) -> DoorSpec:
    x, _, z = read_spot(table).position
    kind = table.choice("kind", ("single", "double", "sliding"), "single")
    if isinstance(table.values.get("closer", True), bool):
        closer = DoorSpec.closer if table.flag("closer", True) else math.inf
    else:
        closer = table.number("closer", DoorSpec.closer, 0, 3600)
    return DoorSpec(
        id=table.text("id"),
        place=complex(x, z),
        heading=read_heading(table),
        kind=kind,
        hinge=table.choice("hinge", ("left", "right"), "left"),
        opens=table.choice("opens", ("back", "front"), "back"),
        width=table.number("width", 1.6 if kind == "double" else 0.9, 0.3, 4.0),
        handle_height=table.number("handle_height", 1.0, 0.05, 3.0),
        locked=table.flag("locked", False),
        closer=closer,
        link=table.text("link", ""),
        wall=table.checked("wall", DoorSpec.wall, extents, 2, 0, MAX_METRES),
        colour=read_colour(table, (0.55, 0.68, 0.74) if kind == "sliding" else DoorSpec.colour),
    )


def _surround(door: DoorSpec, doors: Sequence[DoorSpec]) -> tuple[list[Shape], list[Shape]]:
    """Return the wall on each side of a door, which stops at the next doorway, and then the rest of it."""
    spot, half = Pose.on_floor(door.place.real, door.place.imag, door.heading), door.width / 2
    walls, rest = [], []
    for sign, reach in zip((-1, 1), door.wall):
        for other in doors:
            offset = (other.place - door.place) * floor.turn(-door.heading)
            is_in_line = abs(offset.imag) < 0.2 and abs(math.sin(other.heading - door.heading)) < 0.1
            if is_in_line and offset.real * sign > 0:
                # Where two doors' walls would overlap, each ends half way.
                gap = abs(offset.real) - half - other.width / 2
                reach = min(reach, max(gap / 2, gap - other.wall[0 if sign > 0 else 1]))
        if reach > 0.001:
            size = (reach, wall.HEIGHT, wall.THICKNESS)
            walls.append(box_at(spot, (sign * (half + reach / 2), wall.HEIGHT / 2, 0.0), size, wall.COLOUR))
        size = (_CASING, HEIGHT, wall.THICKNESS + 0.03)
        rest.append(box_at(spot, (sign * (half + _CASING / 2 - 0.002), HEIGHT / 2, 0.0), size, _PAINT))
    above = (door.width, wall.HEIGHT - HEIGHT, wall.THICKNESS)
    rest.append(box_at(spot, (0.0, (wall.HEIGHT + HEIGHT) / 2, 0.0), above, wall.COLOUR))
    head = (door.width + 2 * _CASING - 0.004, _CASING, wall.THICKNESS + 0.03)
    return walls, [*rest, box_at(spot, (0.0, HEIGHT + _CASING / 2 - 0.002, 0.0), head, _PAINT)]


@lru_cache(maxsize=256)
def _leaf_parts(spec: DoorSpec, width: float, lever: float) -> list[Shape]:
    """Return the shapes of a leaf that is hinged at the origin and lies along +X."""
    slides, (red, green, blue) = spec.kind == "sliding", spec.colour
    size = (width - 0.006, HEIGHT - 0.012, THICKNESS)
    parts = [Shape("box", Pose((width / 2, HEIGHT / 2, 0.0)), size, spec.colour)]
    darker = (0.86 * red, 0.86 * green, 0.86 * blue)
    for low, high in ((1.2, 1.85),) if slides else ((0.2, 0.78), (1.22, 1.88)):
        size = (width - 0.3 * min(width, 1), high - low, THICKNESS + 0.01)
        parts.append(Shape("box", Pose((width / 2, (low + high) / 2, 0.0)), size, darker))
    if not slides:
        x, y, turn = width - INSET + LEVER, spec.handle_height, math.asin(lever * math.sin(LEVER_TURN))
        parts.append(_bar(Pose((x, y, 0.0), ALONG_Z), 0.03, 2 * STANDOFF + 0.022))
        spindle = Pose((x, y, 0.0), (0.0, 0.0, math.sin(turn / 2), math.cos(turn / 2)))
        parts += [_bar(spindle @ Pose((-0.06, 0.0, z), ALONG_X), 0.022, 0.12) for z in (-STANDOFF, STANDOFF)]
    return parts


def _bar(pose: Pose, diameter: float, length: float) -> Shape:
    return Shape("cylinder", pose, (diameter, length, diameter), STEEL)


def _state(id: str, leaves: tuple[Any, ...], held_left: bool, held_right: bool) -> DoorState:
    angles, handles = zip(*leaves)
    return DoorState(id, angles, handles, (held_left, held_right))


_LEAF = Record(
    "Leaf",
    lambda angle, front_handle, back_handle: (angle, (front_handle, back_handle)),
    (
        Number("angle", get=lambda leaf: leaf[0]),
        Point("front_handle", get=lambda leaf: leaf[1][0]),
        Point("back_handle", get=lambda leaf: leaf[1][1]),
    ),
)
_HANDLES = Column("handles", point_column("", "front_").headers + point_column("", "back_").headers)
_DOOR = Record(
    "Door",
    _state,
    (
        Number("held_left", "bool", get=lambda door: door.held[0]),
        Number("held_right", "bool", get=lambda door: door.held[1]),
        Text("id"),
        Many("leaves", _LEAF, get=lambda door: tuple(zip(door.angles, door.handles))),
        Derived("angles", column=Column("angles", ("angle_rad",))),
        Derived("handles", column=_HANDLES),
        Derived("held", "bool", column=Column("held", ("held_left", "held_right"), 0)),
    ),
)
DOORS = streams.Stream(
    "door", Many("doors", _DOOR, recurs=True), (streams.Table("doors", _DOOR.columns, "leaf"),)
)

KIND = Kind("door", _read, DOORS)
