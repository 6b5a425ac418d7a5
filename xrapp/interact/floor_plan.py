"""Where all walls and interactables stand now, as rows of obstacles."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from xrapp.interact.interactable import Interactable
from xrapp.interact.obstacles import Obstacle, clearance, stack
from xrapp.motion import floor
from xrapp.spatial.types import Floats

_RANGE = 10.0
_CONE = math.radians(40)


class FloorPlan:
    """Each answer is (M, 5) as in `obstacles`. It is worked out when asked for, and kept until it changes."""

    def __init__(self, walls: Sequence[Obstacle] = ()) -> None:
        self.walls = stack(list(walls))
        self.things: dict[str, Interactable] = {}
        self._own: list[Obstacle] = []
        self._rows = self.walls

    def for_bodies(self, but: Interactable | None = None) -> Floats:
        """Return what a character must go round, leaving out one thing's own."""
        return self._with(
            [row for each in self.things.values() if each is not but for row in each.obstacles()]
        )

    def for_heads(self) -> Floats:
        return self._with([row for each in self.things.values() for row in each.head_obstacles()])

    def probe(self, eye: complex, heading: float) -> Interactable | None:
        """Return the thing nearest to the line of sight that no wall hides. Of two on it, the nearer wins."""
        best, least, walls = None, math.inf, self.walls
        for thing in self.things.values():
            way = thing.place - eye
            distance = max(abs(way), 1e-6)
            off = abs(cmath.phase(way / (floor.AHEAD * floor.turn(heading)))) - math.atan(
                thing.half_width / distance
            )
            score = max(off, 0.0) + 0.05 * distance
            if distance < _RANGE and off < _CONE and score < least:
                front = 1j * floor.turn(thing.heading)
                before = thing.place - front * math.copysign(0.15, (way / front).real)
                # The second line keeps a button from being seen through the wall that it is on.
                if clearance(eye, before, walls) > 0 and clearance(before, thing.place, walls) > -0.03:
                    best, least = thing, score
        return best

    def _with(self, own: list[Obstacle]) -> Floats:
        if own != self._own:
            self._own, self._rows = own, np.concatenate([self.walls, stack(own)])
        return self._rows
