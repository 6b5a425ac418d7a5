"""A door as a scene describes it, and where its leaves and handles are at any angle."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xrapp.motion import floor

HEIGHT = 2.05
THICKNESS = 0.04
STANDOFF = 0.07
"""Metres from a leaf's middle to a grip point."""
INSET = 0.11
"""Metres from a leaf's free edge to its grip points."""
LEVER = 0.055
"""Metres from a grip point to the lever's spindle."""
LEVER_TURN = math.radians(28)
LEVER_DROP = LEVER * math.sin(LEVER_TURN)
"""Metres by which a grip point sinks as its lever is pressed."""
LIMIT = math.radians(100)
SLID_OPEN = math.pi / 2
"""What counts as the angle of a sliding leaf that is fully open."""


class Leaf(NamedTuple):
    """On the floor of the world. The leaf's own space has x from hinge to edge, and z along `opening`."""

    hinge: complex
    along: complex
    """The unit vector from the hinge to the edge, when closed."""
    opening: complex
    """The unit vector to the side that it swings to."""
    width: float

    def direction(self, angle: float) -> complex:
        return self.along * math.cos(angle) + self.opening * math.sin(angle)

    def edge(self, angle: float) -> complex:
        return self.hinge + self.direction(angle) * self.width

    def grip(self, angle: float, face: float) -> complex:
        """`face` is 1 for the one that leads as the leaf opens, and -1 for the other."""
        return self.to_world(complex(self.width - INSET, face * STANDOFF) * cmath.rect(1, angle))

    def to_world(self, point: complex) -> complex:
        return self.hinge + self.along * point.real + self.opening * point.imag

    def to_own(self, point: complex) -> complex:
        """Return a point of the world in the closed leaf's space, where its phase is the leaf's angle."""
        offset = point - self.hinge
        return complex((offset / self.along).real, (offset / self.opening).real)


@dataclass(frozen=True)
class DoorSpec:
    id: str
    place: complex = 0j
    """The doorway's centre."""
    heading: float = 0.0
    """Radians. At 0 the doorway spans X and its front looks to +Z."""
    kind: str = "single"
    """Or double, or sliding."""
    hinge: str = "left"
    """Seen from the front. A sliding leaf slides to this side."""
    opens: str = "back"
    width: float = 0.9
    handle_height: float = 1.0
    locked: bool = False
    closer: float = 3.0
    """Seconds at rest after which it closes itself. Infinite for a door without a closer."""
    link: str = ""
    wall: tuple[float, float] = (2.0, 2.0)
    """Metres of wall to the left and the right of the doorway."""
    colour: tuple[float, float, float] = (0.62, 0.43, 0.27)

    @property
    def front(self) -> complex:
        return 1j * floor.turn(self.heading)

    @cached_property
    def reach(self) -> float:
        """Metres from the doorway's centre beyond which no palm is at a leaf."""
        return 1.5 * self.width + 0.6

    @cached_property
    def leaves(self) -> tuple[Leaf, ...]:
        """From left to right, seen from the front."""
        right, opening = floor.turn(self.heading), self.front * (1 if self.opens == "front" else -1)
        signs = (1, -1) if self.kind == "double" else (1 if self.hinge == "left" else -1,)
        return tuple(
            Leaf(self.place - sign * right * self.width / 2, sign * right, opening, self.width / len(signs))
            for sign in signs
        )
