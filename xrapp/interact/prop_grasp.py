"""One hand's hold on a prop: taking it, keeping it through a loss of tracking, and letting it go."""

import math
from collections.abc import Iterable, Mapping

from xrapp.hands.hand import INDEX_TIP, PALM, THUMB_TIP, Gesture, HandStatus, ShownHand
from xrapp.interact.prop import Mode, Prop
from xrapp.snapshot import Stored, Via, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3

REACH = 0.05
"""Metres from a prop's surface to the palm, or to between the tips of the thumb and the index finger."""
LOST_SECONDS = 2.0
"""How long a hand that is not tracked keeps its prop."""

_LATE_CATCH = 0.25
"""Seconds for which a hand that has closed on nothing still takes what comes into it."""
_LONGEST_TICK = 0.05
"""A stall does not use that time up."""
_FOUND_SECONDS = 0.15
"""The fingers of a hand that has just been found again are often wrong."""
_KEEPING_REACH, _SLIPPED = 0.1, 0.3
_THROW_SECONDS, _FASTEST_THROW = 0.05, 20.0
_CLOSED = Gesture.PINCH | Gesture.GRIP


def is_closed(shown: ShownHand | None) -> bool:
    return shown is not None and shown.gestures in (Gesture.PINCH, Gesture.GRIP, _CLOSED)


def distance(shown: ShownHand, prop: Prop) -> float:
    """Return the metres between a prop and the parts of a hand that take things."""
    palm, thumb, index = (shown.hand.joints[joint, :3].tolist() for joint in (PALM, THUMB_TIP, INDEX_TIP))
    x, y, z = ((a + b) / 2 for a, b in zip(thumb, index))
    return min(prop.distance(palm), prop.distance((x, y, z)))


class Grasp(Stored):
    """Several hands can be closed on one prop. The last to close moves it, and another once that opens."""

    stored = keys(
        "id leads",
        offset="_offset",
        seconds=["_closed_for", "_lost_for", "_found_for"],
        trail=Via("_trail", lambda trail: [(time, Pose.restored(pose)) for time, pose in trail]),
    )

    def __init__(self) -> None:
        self.id = ""
        """Of the prop that the fingers are closed on."""
        self.leads = False
        """Whether the prop moves with this hand."""
        self._offset = Pose()
        self._closed_for = self._lost_for = 0.0
        self._found_for = _FOUND_SECONDS
        self._trail: list[tuple[float, Pose]] = []

    def sense(self, shown: ShownHand | None, dt: float) -> None:
        is_lost = shown is None or shown.status == HandStatus.LOST
        self._found_for = 0.0 if is_lost else self._found_for + dt
        self._lost_for = self._lost_for + dt if is_lost else 0.0
        self._closed_for = self._closed_for + min(dt, _LONGEST_TICK) if is_closed(shown) else 0.0
        if is_lost:
            self._trail = []

    def lets_go(self, shown: ShownHand | None, prop: Prop | None) -> bool:
        if prop is None or self._lost_for > LOST_SECONDS:
            return True
        if shown is None or self._found_for < _FOUND_SECONDS:
            return False
        return not is_closed(shown) or (not self.leads and distance(shown, prop) > _SLIPPED)

    def find(self, shown: ShownHand | None, props: Mapping[str, Prop]) -> Prop | None:
        """Return the prop that an empty hand takes now."""
        if shown is None or not is_closed(shown) or self._lost_for or self._closed_for > _LATE_CATCH:
            return None
        palm = shown.hand.joints[PALM, :3].tolist()
        near = (
            prop for prop in props.values() if math.dist(prop.pose.position, palm) < 0.25 + sum(prop.size)
        )
        prop = min(near, key=lambda each: distance(shown, each), default=None)
        return prop if prop is not None and distance(shown, prop) <= REACH else None

    def can_take_over(self, shown: ShownHand | None, prop: Prop) -> bool:
        """Whether the prop has no other hold, and is still in this hand."""
        is_free = prop.mode in (Mode.RESTING, Mode.OFFERED, Mode.FLYING)
        return is_free and shown is not None and is_closed(shown) and distance(shown, prop) <= _KEEPING_REACH

    def lead(self, shown: ShownHand, prop: Prop) -> None:
        self.leads, self._offset, self._trail = True, shown.hand.wrist.inverse() @ prop.pose, []

    def move(self, shown: ShownHand | None, prop: Prop, time: float, has_jumped: bool) -> None:
        if shown is None:
            return
        prop.move_to(shown.hand.wrist @ self._offset)
        recent = [] if has_jumped else [each for each in self._trail if time - each[0] <= _THROW_SECONDS]
        self._trail = (recent or self._trail[-1:] * (not has_jumped)) + [(time, prop.pose)]

    def throw(self) -> tuple[Vec3, Vec3]:
        """Return the velocity and the spin that the prop has had over the last few ticks."""
        if not self._trail or (seconds := self._trail[-1][0] - self._trail[0][0]) <= 0:
            return (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        start, end = self._trail[0][1], self._trail[-1][1]
        slowed = max(seconds, math.dist(start.position, end.position) / _FASTEST_THROW)
        *axis, w = (end @ start.inverse()).rotation
        sine = math.hypot(*axis)
        per_sine = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
        move = (b - a for a, b in zip(start.position, end.position))
        return _scaled(move, 1 / slowed), _scaled(axis, per_sine / slowed)


def _scaled(vector: Iterable[float], factor: float) -> Vec3:
    x, y, z = vector
    return (x * factor, y * factor, z * factor)
