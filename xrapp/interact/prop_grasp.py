"""One hand's hold on a prop: taking it, keeping it through a loss of tracking, and letting it go.

A grasp is a finger and the thumb, or the palm, that close on opposite sides of a prop. A pinch or a grip made
at the prop is one too, since that is all that a controller can do, and how a rim or a handle is taken.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from xrapp.hands.gestures import shape_of
from xrapp.hands.hand import INDEX_TIP, PALM, THUMB_TIP, TIPS, WRIST, Gesture, HandStatus, ShownHand
from xrapp.hands.skin import PALM_PART
from xrapp.interact.contact import Meeting
from xrapp.interact.prop import Mode, Prop
from xrapp.interact.surface import normal
from xrapp.snapshot import Stored, Via, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

REACH, CONTROLLER_REACH, CATCHING_REACH = 0.012, 0.025, 0.05
"""Metres from a prop's surface to the middle of a pinch or a grip. The last is for one in flight or in
another hand, which nobody can aim at as well."""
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

_PAIRS = [(opposer, int(tip)) for opposer in (THUMB_TIP, PALM) for tip in TIPS[1:]]
"""The joints between which an aperture is measured."""
_PARTS = [(opposer, finger) for opposer in (0, PALM_PART) for finger in range(1, 5)]
_APERTURE_HALF_LIFE = 0.025
_CLOSING, _OPENING, _UNCLENCHING, _FLUNG = 0.01, 0.008, 0.035, 0.015
"""Metres of aperture. A grasp needs the first of closing. It ends the second beyond where it began, or beyond
its tightest once the fingers are clear, and the third beyond its tightest while they are still inside.
Fingers that are the fourth beyond that do not wait for the smoothing."""
_FORGETTING = 0.004
"""The m/s at which the widest aperture is forgotten."""
_TOUCH = 0.003
_OPPOSED = 0.3
"""The least cosine between a surface's normal and the line of the two digits."""
_CUPPED = math.radians(35)
_GRIP_CENTRE, _PINCH_CENTRE = (0.0, -0.037, -0.072), (0.025, -0.07, -0.11)
"""Where a left hand of the standard size would close, in its wrist's space."""


class Feeling(dict[str, dict[int, Meeting]]):
    """The props near one hand in this tick, each with what the hand's parts did to it."""

    def __init__(self, before: Floats | None = None) -> None:
        super().__init__()
        self.before = before
        """The hand's joints in the last tick, if it has come from there."""
        self.placed: list[str] = []
        """The props that the hand did not move up to, since it or they have just appeared."""


def is_closed(shown: ShownHand | None) -> bool:
    return shown is not None and shown.gestures in (Gesture.PINCH, Gesture.GRIP, _CLOSED)


def distance(shown: ShownHand, prop: Prop) -> float:
    """Return the metres between a prop and the parts of a hand that take things."""
    palm = shown.hand.joints[PALM, :3].tolist()
    return min(map(prop.distance, (palm, _between_tips(shown), _in_hand(shown, _GRIP_CENTRE))))


def encloses(shown: ShownHand, prop: Prop) -> bool:
    """Whether a prop is between the thumb and the fingers, or a cupped hand is coming over it."""
    if shown.gestures == Gesture.POINT or _is_tray(shown, prop):
        return False
    middle, shape = prop.distance(_between_tips(shown)), shape_of(shown.hand)
    if shape is None or (shape.index_curl < _CUPPED and middle > 0) or is_closed(shown):
        return False
    tips = min(prop.distance(shown.hand.joints[tip, :3].tolist()) for tip in (THUMB_TIP, INDEX_TIP))
    return middle < min(tips + 0.01, 0.025) or prop.distance(_in_hand(shown, _GRIP_CENTRE)) < 0.01


def reaches_for(shown: ShownHand, prop: Prop) -> bool:
    """Whether a hand would be near a prop if it closed."""
    if shown.gestures == Gesture.POINT or _is_tray(shown, prop):
        return False
    return (
        min(prop.distance(_in_hand(shown, each)) for each in (_GRIP_CENTRE, _PINCH_CENTRE)) < CATCHING_REACH
    )


class Grasp(Stored):
    """Several hands can be closed on one prop. The last to close moves it, and another once that opens."""

    stored = keys(
        "id leads",
        offset="_offset",
        seconds=["_closed_for", "_lost_for", "_found_for"],
        trail=Via("_trail", lambda trail: [(time, Pose.restored(pose)) for time, pose in trail]),
        apertures=["_apertures", "_widest", "_tightest", "_limits"],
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
        self._measured: list[float] = []
        self._apertures: list[float] = []
        """Metres for each of `_PAIRS`, smoothed."""
        self._widest: list[float] = []
        self._tightest: list[float] = []
        self._limits: list[float] = []
        """The aperture at which each pair lets go, or -1 if it does not hold. Empty for a gesture's hold."""

    def sense(self, shown: ShownHand | None, feeling: Feeling, dt: float) -> None:
        is_lost = shown is None or shown.status == HandStatus.LOST
        self._found_for = 0.0 if is_lost else self._found_for + dt
        self._lost_for = self._lost_for + dt if is_lost else 0.0
        self._closed_for = self._closed_for + min(dt, _LONGEST_TICK) if is_closed(shown) else 0.0
        if shown is None or is_lost:
            self._trail = []
            return
        if not (feeling or self.id):
            self._apertures, self._widest = [], []
            return
        points = shown.hand.positions.tolist()
        self._measured = now = [math.dist(points[opposer], points[tip]) for opposer, tip in _PAIRS]
        keep, forgotten = 0.5 ** (dt / _APERTURE_HALF_LIFE), _FORGETTING * dt
        keep *= self._found_for > dt
        self._apertures = [new + (old - new) * keep for new, old in zip(now, self._apertures or now)]
        self._widest = [max(new, old - forgotten) for new, old in zip(self._apertures, self._widest or now)]
        if self._limits and self._found_for >= _FOUND_SECONDS:
            self._tightest = list(map(min, self._tightest, self._apertures))
            touching = feeling.get(self.id, {})
            for pair, (limit, tightest) in enumerate(zip(self._limits, self._tightest)):
                is_clear = not any(part in touching for part in _PARTS[pair])
                if not is_clear or self._apertures[pair] > tightest + _OPENING:
                    self._limits[pair] = -1.0 if is_clear else min(limit, tightest + _UNCLENCHING)

    def holds(self, shown: ShownHand | None) -> bool:
        """Whether the fingers are still closed."""
        pairs = zip(self._apertures, self._measured, self._limits)
        return is_closed(shown) or any(slow < limit and fast < limit + _FLUNG for slow, fast, limit in pairs)

    def lets_go(self, shown: ShownHand | None, prop: Prop | None) -> bool:
        if prop is None or self._lost_for > LOST_SECONDS:
            return True
        if shown is None or self._found_for < _FOUND_SECONDS:
            return False
        return not self.holds(shown) or distance(shown, prop) > _SLIPPED

    def open(self) -> None:
        self.id, self.leads, self._limits, self._widest = "", False, [], list(self._apertures)

    def find(self, shown: ShownHand | None, props: Mapping[str, Prop], feeling: Feeling) -> Prop | None:
        """Return the prop that an empty hand takes now."""
        if shown is None or self._lost_for:
            return None
        if is_closed(shown) and self._closed_for <= _LATE_CATCH and (prop := _at_gesture(shown, props)):
            return prop
        if shown.status != HandStatus.TRACKED:
            return None
        closing = [pair for pair, each in enumerate(self._apertures) if self._widest[pair] - each > _CLOSING]
        held = {}
        for id, meetings in feeling.items() if closing else ():
            if id in props and (
                pairs := [each for each in closing if _clamps(shown, props[id], meetings, each)]
            ):
                held[id] = pairs
        if not held:
            return None
        id = min(held, key=lambda each: math.dist(props[each].pose.position, _between_tips(shown)))
        self._tightest = list(self._apertures)
        self._limits = [
            each + _OPENING if pair in held[id] else -1.0 for pair, each in enumerate(self._apertures)
        ]
        return props[id]

    def can_take_over(self, shown: ShownHand | None, prop: Prop) -> bool:
        """Whether the prop has no other hold, and is still in this hand."""
        is_free = prop.mode in (Mode.RESTING, Mode.OFFERED, Mode.FLYING)
        return is_free and shown is not None and self.holds(shown) and distance(shown, prop) <= _KEEPING_REACH

    def lead(self, shown: ShownHand, prop: Prop) -> None:
        self.leads, self._offset, self._trail = True, shown.hand.wrist.inverse() @ prop.pose, []

    def goal(self, shown: ShownHand | None, prop: Prop) -> Pose:
        """A hand that is found open may have let go unseen, so the prop waits until that is sure."""
        if shown is None or (not self._lost_for and self.is_just_found and not self.holds(shown)):
            return prop.pose
        return shown.hand.wrist @ self._offset

    @property
    def is_just_found(self) -> bool:
        return self._found_for < _FOUND_SECONDS + _LONGEST_TICK

    def trace(self, prop: Prop, time: float, has_jumped: bool) -> None:
        """Remember where the prop has come to, for a throw."""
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


def _between_tips(shown: ShownHand) -> Vec3:
    (x, y, z), (u, v, w) = shown.hand.joints[THUMB_TIP : INDEX_TIP + 1 : INDEX_TIP - THUMB_TIP, :3].tolist()
    return ((x + u) / 2, (y + v) / 2, (z + w) / 2)


def _in_hand(shown: ShownHand, point: Vec3) -> Vec3:
    hand = shown.hand
    return hand.wrist.apply(_scaled((point[0] * (1 - 2 * hand.side), point[1], point[2]), hand.scale))


def _is_tray(shown: ShownHand, prop: Prop) -> bool:
    """Whether an open palm faces up, under a prop."""
    wrist = Pose.of_row(shown.hand.joints[WRIST])
    is_under = prop.pose.position[1] > shown.hand.joints.item(PALM, 1)
    return is_under and wrist.rotate((0.0, -1.0, 0.0))[1] > 0.8 and shown.status == HandStatus.TRACKED


def _at_gesture(shown: ShownHand, props: Mapping[str, Prop]) -> Prop | None:
    palm, pinch = shown.hand.joints[PALM, :3].tolist(), _between_tips(shown)
    centre = pinch if shown.gestures == Gesture.PINCH else _in_hand(shown, _GRIP_CENTRE)
    reach = REACH if shown.status == HandStatus.TRACKED else CONTROLLER_REACH
    found = []
    for prop in props.values():
        if math.dist(prop.pose.position, palm) < 0.15 + prop.form.radius:
            is_caught = prop.mode in (Mode.HELD, Mode.OFFERED, Mode.CARRIED) or math.hypot(*prop.velocity) > 1
            gap = prop.distance(centre) if centre is pinch and not is_caught else distance(shown, prop)
            if gap <= (CATCHING_REACH if is_caught else reach):
                found.append((prop.distance(centre), math.dist(prop.pose.position, centre), prop.id))
    return props[min(found)[2]] if found else None


def _clamps(shown: ShownHand, prop: Prop, meetings: Mapping[int, Meeting], pair: int) -> bool:
    """Whether both of a pair touch a prop, on sides that face away from each other."""
    if not all(part in meetings and meetings[part].gap < _TOUCH for part in _PARTS[pair]):
        return False
    back, surface = prop.pose.inverse(), prop.form.surface
    a, b = (np.array(back.apply(each)) for each in shown.hand.joints[list(_PAIRS[pair]), :3].tolist())
    line = (b - a) / (np.linalg.norm(b - a) or 1.0)
    # A tip may be inside already, where a thin wall's far side would be the nearer.
    outward = (
        (normal(surface, tuple((end + way * 0.01).tolist())), way) for end, way in ((a, -line), (b, line))
    )
    return all(way @ facing > _OPPOSED for facing, way in outward)
