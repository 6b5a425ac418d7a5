"""The keyboard and mouse as plain data, and the camera that a driver asks for."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from xrapp.spatial.types import Vec2


@dataclass(slots=True)
class Controls:
    """What the user did between two ticks, less what a panel took.

    Keys have pyglet's names without a leading underscore, and "SHIFT" and "CTRL" stand for either one.
    """

    held: set[str] = field(default_factory=set)
    pressed: list[str] = field(default_factory=list)
    left_drag: Vec2 = (0.0, 0.0)
    """Window heights to the right and up. A captured mouse always counts as dragged with the left button."""
    right_drag: Vec2 = (0.0, 0.0)
    scroll: float = 0.0
    """Notches away from the user."""
    mouse: list[tuple[float, float, bool]] = field(default_factory=list)
    """Each move and click: the share of the window from its left and its bottom, and the left button."""
    instant: float = field(default_factory=time.perf_counter)
    """When the window was asked for all this."""

    def axis(self, less: str, more: str) -> int:
        """Return -1, 0 or 1 from a pair of keys."""
        return (more in self.held) - (less in self.held)


class Gaze(NamedTuple):
    """How the user of a window looks at their person."""

    mode: Literal["first", "third"]
    heading: float
    """In the world, in radians."""
    pitch: float
    distance: float = 3.0
    """Metres behind the person, in third person."""
    worn: bool = False
    """Whether first person takes the head's own rotation, as a headset does."""
