"""Where all walls and interactables stand now, as rows of obstacles."""

import cmath
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrapp.interact.interactable import Interactable
from xrapp.interact.obstacles import Obstacle, between, clearance, find_route, stack
from xrapp.motion import floor
from xrapp.spatial.types import Floats

_RANGE = 10.0
_CONE = math.radians(40)
_WORTH_A_DOOR = 3.0
"""Metres that a walker goes further so as not to open a door."""


class Route(NamedTuple):
    corners: list[complex]
    """Without the start and with the end."""
    door: Interactable | None
    """The first that it leads through."""


class FloorPlan:
    """Each answer is (M, 5) as in `obstacles`. It is worked out when asked for, and kept until it changes."""

    def __init__(self, walls: Sequence[Obstacle] = ()) -> None:
        self.walls = stack(list(walls))
        self.things: dict[str, Interactable] = {}
        self._kept: dict[object, tuple[list[Obstacle], Floats]] = {}
        """The things' obstacles, and all the rows, in the last answer to each question."""

    def for_bodies(self, but: Interactable | None = None) -> Floats:
        """Return what a character must go round, leaving out one thing's own."""
        return self._with(
            [row for each in self.things.values() if each is not but for row in each.obstacles()],
            ("bodies", but and but.id),
        )

    def for_limbs(self, used: Interactable, with_own: bool) -> Floats:
        """Return the same with the jambs of the thing that is `used`, and perhaps not its other parts."""
        things = (each for each in self.things.values() if with_own or each is not used)
        rows = [row for each in things for row in each.obstacles()]
        rows += used.jambs()
        return self._with(rows, ("limbs", with_own))

    def for_routes(self) -> Floats:
        """Return the same without the doors that a character can open."""
        return self._with([row for each in self._apart(doors=False) for row in each.obstacles()], "routes")

    def route(self, start: complex, end: complex) -> Route | None:
        """Return a short way, through doors where that saves enough, or None if there is none."""
        corners, doors = find_route(start, end, self.for_routes()), self._apart(doors=True)
        if corners is None:
            return None
        door = _first_crossed([start, *corners], doors)
        # This way also goes round the leaves that stand open.
        other = find_route(start, end, self.for_bodies()) if doors else corners
        if other and (door is None or _length([start, *other]) < _length([start, *corners]) + _WORTH_A_DOOR):
            return Route(other, _first_crossed([start, *other], doors))
        return Route(corners, door) if door else None

    def is_in_view(self, thing: Interactable, eye: complex) -> bool:
        front = 1j * floor.turn(thing.heading)
        before = thing.place - front * math.copysign(0.15, ((thing.place - eye) / front).real)
        # The second line keeps a button from being seen through the wall that it is on.
        return clearance(eye, before, self.walls) > 0 and clearance(before, thing.place, self.walls) > -0.03

    def for_heads(self) -> Floats:
        return self._with([row for each in self.things.values() for row in each.head_obstacles()], "heads")

    def probe(self, eye: complex, heading: float) -> Interactable | None:
        """Return the thing nearest to the line of sight that no wall hides. Of two on it, the nearer wins."""
        best, least = None, math.inf
        for thing in self.things.values():
            way = thing.place - eye
            distance = max(abs(way), 1e-6)
            off = abs(cmath.phase(way / (floor.AHEAD * floor.turn(heading)))) - math.atan(
                thing.half_width / distance
            )
            score = max(off, 0.0) + 0.05 * distance
            if distance < _RANGE and off < _CONE and score < least and self.is_in_view(thing, eye):
                best, least = thing, score
        return best

    def _apart(self, doors: bool) -> list[Interactable]:
        things = self.things.values()
        return [each for each in things if each.lets_through(things) == doors]

    def _with(self, own: list[Obstacle], question: object) -> Floats:
        kept = self._kept.get(question)
        if kept is None or own != kept[0]:
            kept = self._kept[question] = own, np.concatenate([self.walls, stack(own)]) if own else self.walls
        return kept[1]


def _length(points: list[complex]) -> float:
    return float(np.abs(np.diff(points)).sum())


def _first_crossed(points: list[complex], doors: list[Interactable]) -> Interactable | None:
    for start, end in itertools.pairwise(points):
        for door in sorted(doors, key=lambda each: abs(each.place - start)):
            half = door.half_width * floor.turn(door.heading)
            if clearance(start, end, stack([between(door.place - half, door.place + half, 0.0)])) < 0.01:
                return door
    return None
