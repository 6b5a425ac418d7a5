"""A hand as a wrist and 20 hinge angles, which is all the freedom that Quest's tracker gives it.

Each digit has four angles in radians, from the thumb to the little finger, and both hands use the same.

- Thumb: swing out to the side, swing towards the back of the hand, then its two joints' flexion.
- Finger: spread towards the thumb, then the flexion of the knuckle, middle and end joints.
"""

import math
from collections.abc import Sequence

import numpy as np

from xrapp.hands import skeleton
from xrapp.hands.hand import JOINT_COUNT, WRIST, Hand
from xrapp.kernels import kernel
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import (
    IDENTITY,
    ZERO,
    add,
    clamp,
    cross,
    dot,
    inverse,
    length,
    mul,
    put,
    quat_at,
    rotate,
    scale,
    sub,
    vec_at,
)
from xrapp.spatial.types import Floats, Quat, Vec3

HINGE_COUNT = 20
HINGE_RANGES: Floats = np.radians(
    [(-40, 50), (-35, 45), (-20, 70), (-35, 85)] + [(-35, 35), (-40, 100), (-12, 120), (-15, 95)] * 4
)
"""(20, 2): the least and greatest angles. They leave 10 degrees or more round what real hands reached."""

_DAMPING = 0.008
"""Metres a radian. Below this leverage a hinge is not turned to chase a fingertip's noise."""
_PASSES = 2

# The columns of a link, which is one hinge: where it sits on the link before it, its axis and its range.
_OFFSET, _REST, _AXIS, _LOW, _HIGH = 0, 3, 7, 10, 11


def from_hinges(side: Side, wrist: Pose, angles: Sequence[float] | Floats, scale: float = 1.0) -> Hand:
    """Return the hand that has `angles` (20,) and its wrist at `wrist`."""
    angles = np.array(angles, float)
    if angles.shape != (HINGE_COUNT,):
        raise ValueError(f"a hand has {HINGE_COUNT} hinge angles, and these have the shape {angles.shape}")
    joints = np.empty((JOINT_COUNT, 7), np.float32)
    pose_joints(LINKS[side], FIXED[side], _row(wrist), float(scale), angles, joints)
    return Hand(side, joints, scale)


def to_hinges(hand: Hand, wrist: Pose | None = None) -> tuple[Floats, float]:
    """Return the angles (20,) within `HINGE_RANGES` that fit `hand`, and the worst joint's miss in metres.

    The joints' rotations give the angles, and a small correction then brings each fingertip to its place.
    With `wrist`, the fingers make up for starting there instead, as from a rounded wrist. The miss leaves
    out `skeleton.SYNTHETIC`, and is infinite for a hand that is not finite.
    """
    angles = np.empty(HINGE_COUNT)
    root = hand.joints[WRIST].astype(float) if wrist is None else _row(wrist)
    miss = fit_angles(LINKS[hand.side], FIXED[hand.side], root, float(hand.scale), hand.joints, angles)
    return angles, miss


def _row(pose: Pose) -> Floats:
    return np.array(pose.position + pose.rotation, float)


def _tables(side: Side) -> tuple[Floats, Floats]:
    """Return the links (20, 12), and each joint's rest pose (26, 7) in its parent's space."""
    flip = skeleton.MIRROR_ROTATION[side]
    fixed = np.hstack([skeleton.OFFSETS * skeleton.MIRROR_POSITION[side], skeleton.REST_ROTATIONS * flip])
    links = np.array(
        [
            [*(ZERO + IDENTITY if second else fixed[bone]), *quat.normalize(axis) * flip[:3]]
            for bone in skeleton.BONE_ORDER
            for second, axis in enumerate(skeleton.BONES[bone].hinges)
        ]
    )
    # The little finger's metacarpal never turns, so its knuckle can hang from the wrist like the others.
    links[16, :7] = _row(Pose.of_row(fixed[21]) @ Pose.of_row(fixed[22]))
    return np.hstack([links, HINGE_RANGES]), fixed[:JOINT_COUNT]


LINKS, FIXED = zip(*map(_tables, Side))
"""By Side: the tables that the kernels take."""


@kernel
def _turn(axis: Vec3, angle: float) -> Quat:
    sine = math.sin(angle / 2)
    return (axis[0] * sine, axis[1] * sine, axis[2] * sine, math.cos(angle / 2))


@kernel
def _twist(q: Quat, axis: Vec3) -> float:
    """Return the angle of the turn about `axis` that is nearest to `q`."""
    return 2 * math.atan(dot((q[0], q[1], q[2]), axis) / q[3])


@kernel
def _follow(links: Floats, i: int, size: float, angle: float, at: Vec3, q: Quat) -> tuple[Vec3, Quat]:
    """Return the pose of link `i`, given the pose of the one before it."""
    at = add(at, rotate(q, scale(vec_at(links, i, _OFFSET), size)))
    return at, mul(mul(q, quat_at(links, i, _REST)), _turn(vec_at(links, i, _AXIS), angle))


@kernel
def pose_joints(links: Floats, fixed: Floats, root: Floats, size: float, angles: Floats, out: Floats) -> None:
    """The kernel of `from_hinges`: `root` is the wrist (7,), and `out` gets the joints (26, 7)."""
    origin, facing = (root[0], root[1], root[2]), (root[3], root[4], root[5], root[6])
    for joint in (0, 1, 6, 11, 16, 21):
        put(out, joint, add(origin, rotate(facing, scale(vec_at(fixed, joint, 0), size))), 0)
        put(out, joint, mul(facing, quat_at(fixed, joint, 3)), 3)
    for digit in range(5):
        at, q, tip = origin, facing, 5 * digit + 5
        for k in range(4):
            at, q = _follow(links, 4 * digit + k, size, angles[4 * digit + k], at, q)
            if k > 0:
                put(out, tip - 4 + k, at, 0)
                put(out, tip - 4 + k, q, 3)
        put(out, tip, add(at, rotate(q, scale(vec_at(fixed, tip, 0), size))), 0)
        put(out, tip, q, 3)


@kernel
def _read_angles(links: Floats, joints: Floats, digit: int, angles: Floats) -> None:
    """Take a digit's four angles from its joints' rotations."""
    i, joint = 4 * digit, 5 * digit + 2
    # The first joint shows two hinges at once. The second leaves its own axis alone, so where that axis
    # has gone gives the first, which for the thumb is the hidden one.
    both = mul(inverse(mul(quat_at(joints, WRIST, 3), quat_at(links, i, _REST))), quat_at(joints, joint, 3))
    first, second, rest = vec_at(links, i, _AXIS), vec_at(links, i + 1, _AXIS), quat_at(links, i + 1, _REST)
    before, after = cross(first, rotate(rest, second)), cross(first, rotate(both, second))
    angles[i] = math.atan2(dot(first, cross(before, after)), dot(before, after))
    angles[i + 1] = _twist(mul(inverse(mul(_turn(first, angles[i]), rest)), both), second)
    for k in range(2, 4):
        parent = mul(quat_at(joints, joint + k - 2, 3), quat_at(links, i + k, _REST))
        own = quat_at(joints, joint + k - 1, 3)
        angles[i + k] = _twist(mul(inverse(parent), own), vec_at(links, i + k, _AXIS))


@kernel
def fit_angles(
    links: Floats, fixed: Floats, root: Floats, size: float, joints: Floats, angles: Floats
) -> float:
    """The kernel of `to_hinges`: fill `angles` (20,) from `joints` (26, 7), and return the worst miss."""
    origin, facing = (root[0], root[1], root[2]), (root[3], root[4], root[5], root[6])
    hinges = np.empty((4, 6))  # Each one's position, then its axis, which becomes the tip's velocity.
    worst = 0.0
    for digit in range(5):
        _read_angles(links, joints, digit, angles)
        tip = 5 * digit + 5
        for attempt in range(_PASSES + 1):
            at, q = origin, facing
            for k in range(4):
                i = 4 * digit + k
                angle = angles[i] if math.isfinite(angles[i]) else 0.0
                angles[i] = clamp(angle, links[i, _LOW], links[i, _HIGH])
                at, q = _follow(links, i, size, angles[i], at, q)
                put(hinges, k, at, 0)
                put(hinges, k, rotate(q, vec_at(links, i, _AXIS)), 3)
            end = add(at, rotate(q, scale(vec_at(fixed, tip, 0), size)))
            miss = sub(vec_at(joints, tip, 0), end)
            if attempt < _PASSES:
                _chase(hinges, end, miss, 4 * digit, angles)
        for k in range(4):
            if k > 0:
                miss = sub(vec_at(joints, tip - 4 + k, 0), vec_at(hinges, k, 0))
            worst = max(worst, length(miss)) if math.isfinite(length(miss)) else math.inf
    return worst


@kernel
def _chase(hinges: Floats, tip: Vec3, miss: Vec3, first: int, angles: Floats) -> None:
    """Take one damped least-squares step: angles += J' (J J' + damping^2 I)^-1 miss."""
    d = _DAMPING * _DAMPING
    a, b, c = (d, 0.0, 0.0), (0.0, d, 0.0), (0.0, 0.0, d)
    for k in range(4):
        v = cross(vec_at(hinges, k, 3), sub(tip, vec_at(hinges, k, 0)))
        put(hinges, k, v, 3)
        a, b, c = add(a, scale(v, v[0])), add(b, scale(v, v[1])), add(c, scale(v, v[2]))
    # A miss of centimetres is another skeleton, not noise: chasing all of it would contort the finger.
    share = min(1.0, 0.002 / length(miss)) / dot(a, cross(b, c))
    pull = (dot(miss, cross(b, c)), dot(miss, cross(c, a)), dot(miss, cross(a, b)))
    for k in range(4):
        angles[first + k] += share * dot(vec_at(hinges, k, 3), pull)


@kernel
def best_root(links: Floats, size: float, joints: Floats) -> Vec3:
    """Return the wrist's position that puts the standard hand's knuckles on those of `joints` on average.

    That takes out the noise of the one wrist position, for which a straight finger cannot make up.
    """
    total = vec_at(joints, WRIST, 0)
    for digit in range(1, 5):
        offset = rotate(quat_at(joints, WRIST, 3), scale(vec_at(links, 4 * digit, _OFFSET), size))
        total = add(total, sub(vec_at(joints, 5 * digit + 2, 0), offset))
    return scale(total, 0.2)
