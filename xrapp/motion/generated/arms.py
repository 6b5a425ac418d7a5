"""Swing the arms against the legs, or bring a hand to a goal."""

import math

import numpy as np

from xrapp.motion.generated.acting import Reach
from xrapp.motion.generated.limbs import bend_limb
from xrapp.motion.generated.pace import EFFORTS, Pace
from xrapp.motion.generated.rhythm import Rhythm
from xrapp.motion.generated.signals import RATE, ease, shifted, slope, smooth, turned
from xrapp.rig.humanoid import LOWER_ARM, PALM_FROM_HAND, UPPER_ARM, Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

# Degrees, one figure for each of `pace.EFFORTS`.
_SWING = (3, 7, 15, 21, 26, 28, 38, 47)
_SWING_CENTRE = (0, 0, -1, -2, -4, -15, -15, -13)
_ELBOW = (13, 14, 15, 18, 28, 88, 93, 95)
_ELBOW_SWING = (1, 3, 7, 10, 14, 9, 12, 15)
_SPREAD = (7.5, 8, 8.5, 9, 10, 15, 16, 17)
_INWARD = (14, 14, 13, 12, 12, 13, 13, 12)


def swing_arm(pace: Pace, rhythm: Rhythm, side: Side, chest: Floats) -> Floats:
    """Return the world rotations (T, 4, 4) of shoulder, upper arm, forearm and hand."""
    from scipy.ndimage import grey_closing

    sign = 2 * side - 1
    # Arms take longer than legs to change gait, and stay up through a runner's pivot.
    effort = grey_closing(pace.effort, round(0.9 * RATE))

    def figure(degrees: tuple[float, ...]) -> Floats:
        return smooth(np.radians(np.interp(effort, EFFORTS, degrees)), 0.15)

    ahead = -sign * rhythm.stride
    running = smooth(ease(effort, *EFFORTS[4:6]), 0.2)
    # A slack forearm trails the upper arm, and the hand trails both.
    late = shifted(ahead, -0.05) * (1 - running) + ahead * running
    swing = figure(_SWING_CENTRE) + figure(_SWING) * ahead + 0.02 * rhythm.drift[:, side]
    elbow = figure(_ELBOW) + figure(_ELBOW_SWING) * late
    spread = figure(_SPREAD) - 0.07 * running * ahead + 0.07 * smooth(np.tanh(np.abs(pace.sideways)), 0.2)
    spread += 0.03 * np.maximum(sign * rhythm.weight, 0) ** 2
    # In a turn the legs swing wide, and the arms lift clear of them.
    spread += 0.07 * smooth(np.tanh(np.abs(slope(pace.facing)) / 2), 0.15)
    inward = figure(_INWARD) + 0.2 * running * ahead

    shoulder = turned(sign * (0.04 + 0.12 * figure(_SWING) * ahead), 0.0, sign * (0.01 * rhythm.breath - 0.1))
    # Arms hang from gravity more than from a chest that bows.
    plumb = quat.slerp(chest, quat.from_heading(quat.heading(chest)), 0.6 - 0.5 * running)
    hanging = turned(sign * inward, 0.0, -sign * math.pi / 2)
    upper = quat.mul(plumb, quat.mul(turned(0.0, swing, sign * spread), hanging))
    lower = quat.mul(upper, turned(sign * elbow))
    wrist = turned(sign * 0.3 * figure(_SWING) * (shifted(ahead, -0.08) - ahead), -0.15, -sign * 0.08)
    return np.stack([quat.mul(chest, shoulder), upper, lower, quat.mul(lower, wrist)], axis=1)


def reach_arm(swinging: Floats, side: Side, collar: Floats, offsets: Floats, reach: Reach) -> Floats:
    """Return the rotations of `swing_arm`, taken towards `reach`. `collar` (T, 3) is the shoulder joint."""
    weight = np.clip(reach.weight, 0, 1)
    clavicle, bones = offsets[UPPER_ARM[side]], offsets[LOWER_ARM[side] :][:2]
    palm, rest_hinge = np.array(PALM_FROM_HAND[side]), (0.0, 1.0 - 2 * side, 0.0)
    root = collar + quat.rotate(swinging[:, 0], clavicle)
    free = quat.rotate(swinging[:, 1:3], bones).sum(axis=1)
    free_palm = root + free + quat.rotate(swinging[:, 3], palm)
    goal = free_palm + weight[:, None] * (reach.palm - free_palm)

    # The shoulder goes a little of the way with the hand.
    carried = quat.between(free_palm - collar, goal - collar)
    shoulder = quat.mul(quat.slerp(quat.IDENTITY, carried, 0.12), swinging[:, 0])
    root = collar + quat.rotate(shoulder, clavicle)
    relaxed = quat.mul(quat.inverse(swinging[:, 2]), swinging[:, 3])
    hinge = quat.rotate(swinging[:, 1], rest_hinge)
    hand = quat.mul(carried, swinging[:, 3])
    if reach.rotation is not None:
        hand = quat.slerp(swinging[:, 3], reach.rotation, weight)
    # A relaxed hand turns with the forearm, and that moves the wrist's goal: repeat until they agree.
    for _ in range(8 if reach.rotation is None else 1):
        to_wrist = goal - quat.rotate(hand, palm) - root
        axis = quat.rotate(quat.between(free, to_wrist), hinge)
        arm = bend_limb(to_wrist, axis, bones, rest_hinge, 0.1 + 0.25 * weight)
        if reach.rotation is None:
            hand = quat.slerp(hand, quat.mul(arm[:, 1], relaxed), 0.6)
    return np.stack([shoulder, arm[:, 0], arm[:, 1], hand], axis=1)
