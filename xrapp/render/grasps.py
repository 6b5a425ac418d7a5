"""The fingers that are drawn round a held prop. The measured ones go into it, and stay in the data."""

import math
from dataclasses import replace

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, PALM, WRIST, Hand, ShownHand
from xrapp.hands.hinges import FIXED, LINKS, pose_joints, to_hinges
from xrapp.hands.skin import PHALANGES, phalanx
from xrapp.interact.surface import Surface, distance, plain_surface
from xrapp.kernels import kernel
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import add, quat_at, rotate, vec_at
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person
from xrapp.world.looks import form_of
from xrapp.world.state import State

_OPEN = np.radians([(-20, -25, -12, -12), *[(math.nan, -12, 8, 6)] * 4]).ravel()
"""The hinges of a hand that is open for a grasp, with NaN for the spread, which stays."""
_FLESH = 0.0012
_BALLS = np.array(
    [
        (digit, joint, phalanx(joint)[0] * share, phalanx(joint)[1] + _FLESH)
        for digit, bones in enumerate(PHALANGES)
        for joint in bones
        for share in (0.33, 0.67, 1.0)
    ]
)
"""Rows of digit, joint, metres along the bone, and radius."""
_STRIDES, _HALVINGS = 8, 6


def with_grasps(person: Person, state: State) -> Person:
    """Return `person` as they are drawn."""
    hands = person.hands
    for prop in state.props:
        if prop.holder and prop.holder == person.name:
            shape = next((each for each in reversed(state.shapes) if each.pose == prop.pose), None)
            if shape and (form := form_of(shape)):
                left, right = (each and _shown(each, form.surface, prop.pose) for each in hands)
                hands = (left, right)
    return person if hands is person.hands else replace(person, hands=hands)


def rest_on(hand: Hand, surface: Surface, pose: Pose) -> Hand:
    """Return `hand` with each digit that is inside an object opened until it lies on it."""
    wrist = pose.inverse() @ hand.wrist
    angles, local = to_hinges(hand)[0], np.empty((JOINT_COUNT, 7))
    wide, shares = np.where(np.isnan(_OPEN), angles, _OPEN), np.zeros(len(PHALANGES))
    root, size = np.array(wrist.position + wrist.rotation), float(hand.scale)
    _open(LINKS[hand.side], FIXED[hand.side], root, size, angles, wide, _BALLS, surface, shares, local)
    joints, posed = hand.joints.copy(), pose.apply_rows(local.astype(np.float32))
    for digit in np.flatnonzero(shares).tolist():
        rows = slice(5 * digit + 2, 5 * digit + 6)
        joints[rows] = posed[rows]
    return replace(hand, joints=joints)


def warm_up(hand: Hand) -> None:
    rest_on(hand, plain_surface("box", (1.0, 1.0, 1.0)), Pose.of_row(hand.joints[WRIST]))


def _shown(shown: ShownHand, surface: Surface, pose: Pose) -> ShownHand:
    apart = math.dist(shown.hand.joints[PALM, :3].tolist(), pose.position) - math.hypot(*surface.half)
    return replace(shown, hand=rest_on(shown.hand, surface, pose)) if apart < 0.15 else shown


@kernel
def _open(
    links: Floats,
    fixed: Floats,
    root: Floats,
    size: float,
    angles: Floats,
    wide: Floats,
    balls: Floats,
    surface: Surface,
    shares: Floats,
    joints: Floats,
) -> None:
    """Find for each digit the least share of the way to `wide` that frees it, or else sinks it least."""
    tried = angles.copy()
    for digit in range(len(shares)):
        best, inside, share, is_free = -math.inf, 0.0, 0.0, False
        stride = 1.0 / _STRIDES
        while share <= 1.0 and stride > 0.5**_HALVINGS / _STRIDES:
            for hinge in range(4 * digit, 4 * digit + 4):
                tried[hinge] = angles[hinge] + (wide[hinge] - angles[hinge]) * share
            pose_joints(links, fixed, root, size, tried, joints)
            gap = _gap(joints, size, digit, balls, surface)
            if gap >= 0.0 or (gap > best + 0.001 and not is_free):
                best, shares[digit] = gap, share
            if gap >= 0.0 and share == 0.0:
                break
            is_free |= gap >= 0.0
            inside = inside if gap >= 0.0 else share
            stride *= 0.5 if is_free else 1.0
            share = inside + stride
        for hinge in range(4 * digit, 4 * digit + 4):
            tried[hinge] = angles[hinge] + (wide[hinge] - angles[hinge]) * shares[digit]
    pose_joints(links, fixed, root, size, tried, joints)


@kernel
def _gap(joints: Floats, size: float, digit: int, balls: Floats, surface: Surface) -> float:
    least = math.inf
    for row in range(len(balls)):
        if balls[row, 0] == digit:
            joint = int(balls[row, 1])
            along = rotate(quat_at(joints, joint, 3), (0.0, 0.0, -balls[row, 2] * size))
            least = min(least, distance(surface, add(vec_at(joints, joint, 0), along)) - balls[row, 3] * size)
    return least
