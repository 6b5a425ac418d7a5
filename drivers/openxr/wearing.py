"""Whether the headset is on a head, for runtimes that have no sensor to tell.

Such a runtime takes the focus away both when the headset comes off and when its own menu opens. So the head
is withheld from that moment, and given again only while the headset moves as a worn one does.
"""

import math
import statistics
from collections import deque

from xrapp.spatial.pose import Pose

_HEIGHT_EVERY, _HEIGHTS = 0.25, 80
"""The wearer's eye height is the median of 20 s, because the focus may last until the headset is put down."""
_HEIGHT_BAND, _STEADY = 0.1, 0.02
"""Metres from that height, and of rise or fall, while the headset proves to be worn."""
_MOST_UP, _MOST_DOWN, _MOST_ROLL = 25.0, 45.0, 25.0
"""Degrees of tilt meanwhile."""
_OFF = 1.5
"""The multiple of those limits beyond which it is off the head."""
_STIR_METRES, _STIR_RADIANS = 0.001, math.radians(0.15)
"""A head moves this far again and again. The jitter of a headset on a desk is far less."""
_PROOF, _STILL = 0.5, 2.0
"""Seconds of moving like a head that show the headset to be worn, and of stillness that show it to lie."""


class Wearing:
    """Feed it every frame. `is_worn` is None while it cannot tell."""

    def __init__(self) -> None:
        self.is_worn: bool | None = None
        self._heights: deque[float] = deque(maxlen=_HEIGHTS)
        self._measured_at = -math.inf
        self._stirred: tuple[float, Pose] | None = None
        self._steady: tuple[float, float] | None = None
        """Since when the headset has been held like a head, and at which height."""

    def step(self, time: float, head: Pose | None, has_focus: bool) -> None:
        """`time` is in seconds."""
        if has_focus:
            self.is_worn, self._stirred, self._steady = True, None, None
            if head is not None and time - self._measured_at >= _HEIGHT_EVERY:
                self._heights.append(head.position[1])
                self._measured_at = time
            return
        if self._stirred is None and self.is_worn:
            self.is_worn = None
        if head is None or not self._heights:
            return
        if self._stirred is None or _has_stirred(self._stirred[1], head):
            self._stirred = (time, head)
        height = head.position[1]
        strain = max(abs(height - statistics.median(self._heights)) / _HEIGHT_BAND, _tilt(head))
        if strain > _OFF or time - self._stirred[0] > _STILL:
            self.is_worn, self._steady = False, None
        elif strain > 1 or self._steady is None or abs(height - self._steady[1]) > _STEADY:
            self._steady = (time, height)
        elif self._stirred[0] - self._steady[0] >= _PROOF:
            self.is_worn = True


def _has_stirred(before: Pose, head: Pose) -> bool:
    turn = 2 * math.hypot(*(before.inverse() @ head).rotation[:3])
    return turn > _STIR_RADIANS or math.dist(before.position, head.position) > _STIR_METRES


def _tilt(head: Pose) -> float:
    """Return the head's pitch or roll as a share of its limit, whichever is greater."""
    right, up, back = head.inverse().rotate((0.0, 1.0, 0.0))
    roll, down = math.degrees(math.atan2(right, math.hypot(up, back))), math.degrees(math.atan2(back, up))
    return max(abs(roll) / _MOST_ROLL, down / _MOST_DOWN, -down / _MOST_UP)
