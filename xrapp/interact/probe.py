"""Find what a person looks at."""

import cmath
import math
from collections.abc import Iterable

from xrapp.interact.interactable import Interactable
from xrapp.interact.obstacles import clearance
from xrapp.motion import floor
from xrapp.spatial.types import Floats

_RANGE = 10.0
_CONE = math.radians(40)


def probe(eye: complex, heading: float, things: Iterable[Interactable], walls: Floats) -> Interactable | None:
    """Return the thing nearest to the line of sight that no wall hides. Of two on it, the nearer wins."""
    best, least = None, math.inf
    for thing in things:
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
