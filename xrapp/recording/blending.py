"""Poses between two ticks. `share` runs from 0 at the first to 1 at the second."""

import math
from dataclasses import replace

import numpy as np

from xrapp.hands.hand import CONFIDENT, Hand, ShownHand
from xrapp.kernels import kernel
from xrapp.rig.body import Body
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Controller, Reading
from xrapp.tracking.person import Person

LONGEST_BRIDGE = 0.25
"""Seconds between two ticks beyond which a file has a gap."""

# Metres and radians a second. What goes faster was put there, and was never in between.
_FASTEST_HEAD = (8.0, 12.0)
_FASTEST_HAND = (12.0, 40.0)


def blend_readings(a: Reading, b: Reading, share: float, seconds: float) -> Reading:
    """Move `a` towards `b`, which is `seconds` later. What is lost or jumps on the way stays as in `a`."""
    # A head that jumps is a teleport, a snap turn or a recentre, which moves the hands with it.
    if seconds > LONGEST_BRIDGE or (a.head and b.head and _jumps(a.head, b.head, seconds, _FASTEST_HEAD)):
        return a
    left, right = (_blend_hands(*pair, share, seconds) for pair in zip(a.hands, b.hands))
    first, second = (_blend_controllers(*pair, share, seconds) for pair in zip(a.controllers, b.controllers))
    return Reading(
        a.device_time, blend_poses(a.head, b.head, share) or a.head, (left, right), (first, second)
    )


def blend_people(a: Person, b: Person, share: float) -> Person:
    """What only one of the two has comes from the nearer."""
    near = a if share < 0.5 else b
    body = near.body
    if a.body is not None and b.body is not None and body is not None:
        body = Body(_blend_rows(a.body.joints, b.body.joints, share), body.offsets, body.source)
    left, right = (_blend_shown(*pair, share) for pair in zip(a.hands, b.hands))
    head = blend_poses(a.head, b.head, share) or near.head
    time = a.time + (b.time - a.time) * share
    return Person(near.name, head, (left, right), body, time, near.jumps, near.avatar)


def blend_poses(a: Pose | None, b: Pose | None, share: float) -> Pose | None:
    return None if a is None or b is None else _between(a, b, share)


def warm_up() -> None:
    rows = np.array([(0, 0, 0, 0, 0, 0, 1)], np.float32)
    _between(Pose(), Pose(), 0.5).apply_rows(_blend_rows(rows, rows, 0.5))


def _jumps(a: Pose, b: Pose, seconds: float, fastest: tuple[float, float]) -> bool:
    alike = abs(sum(p * q for p, q in zip(a.rotation, b.rotation)))
    metres, radians = math.dist(a.position, b.position), 2 * math.acos(min(alike, 1.0))
    return not (metres <= fastest[0] * seconds and radians <= fastest[1] * seconds)


def _blend_hands(a: Hand | None, b: Hand | None, share: float, seconds: float) -> Hand | None:
    if a is None or b is None or not all(each.valid and each.confidence >= CONFIDENT for each in (a, b)):
        return a
    start, end = a.wrist, b.wrist
    if _jumps(start, end, seconds, _FASTEST_HAND) or not np.isfinite(b.joints).all():
        return a
    # In the wrist's space, so that a hand that turns fast keeps its size.
    fingers = _blend_rows(start.inverse().apply_rows(a.joints), end.inverse().apply_rows(b.joints), share)
    return replace(a, joints=_between(start, end, share).apply_rows(fingers))


def _blend_controllers(
    a: Controller | None, b: Controller | None, share: float, seconds: float
) -> Controller | None:
    if a is None or b is None or _jumps(a.grip, b.grip, seconds, _FASTEST_HAND):
        return a
    return replace(a, grip=_between(a.grip, b.grip, share), aim=_between(a.aim, b.aim, share))


def _blend_shown(a: ShownHand | None, b: ShownHand | None, share: float) -> ShownHand | None:
    near = a if share < 0.5 else b
    if a is None or b is None or near is None or a.status != b.status:
        return near
    joints, was = _blend_rows(a.hand.joints, b.hand.joints, share), near.hand
    hand = Hand(was.side, joints, was.scale, was.valid, was.confidence, was.pinch)
    return ShownHand(hand, near.status, near.opacity, near.gestures)


def _between(a: Pose, b: Pose, share: float) -> Pose:
    return Pose(scalar.lerp(a.position, b.position, share), scalar.nlerp(a.rotation, b.rotation, share))


@kernel
def _blend_rows(a: Floats, b: Floats, share: float) -> Floats:
    out = np.empty_like(a)
    for i in range(len(a)):
        scalar.put(out, i, scalar.lerp(scalar.vec_at(a, i), scalar.vec_at(b, i), share))
        scalar.put(out, i, scalar.nlerp(scalar.quat_at(a, i, 3), scalar.quat_at(b, i, 3), share), 3)
    return out
