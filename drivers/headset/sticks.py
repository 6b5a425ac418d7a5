"""What the sticks mean: the left one walks, and the right one turns in steps."""

import math

from xrapp.spatial.types import Vec2
from xrapp.tracking.frame import Command

SPEED = 1.5
"""Metres a second at full tilt."""
SNAP = math.radians(30)
_DEAD_ZONE, _SNAP_AT, _REARM_AT = 0.2, 0.7, 0.35


def velocity(stick: Vec2) -> Vec2:
    """Return m/s to the right and ahead. It rises from nothing at the edge of the dead zone."""
    tilt = math.hypot(*stick)
    if not _DEAD_ZONE < tilt < math.inf:
        return (0.0, 0.0)
    factor = SPEED * (min(tilt, 1.0) - _DEAD_ZONE) / (1 - _DEAD_ZONE) / tilt
    return (stick[0] * factor, stick[1] * factor)


class SnapTurn:
    """One turn for each push of the stick to a side."""

    def __init__(self) -> None:
        self._is_armed = True

    def step(self, stick: Vec2) -> tuple[Command, ...]:
        if self._is_armed and abs(stick[0]) > _SNAP_AT:
            self._is_armed = False
            return (Command.of("turn", radians=-math.copysign(SNAP, stick[0])),)
        self._is_armed |= abs(stick[0]) < _REARM_AT
        return ()
