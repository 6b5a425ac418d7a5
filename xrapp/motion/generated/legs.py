"""Bend the legs between the pelvis and the feet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xrapp.motion.generated.feet import Foot
from xrapp.motion.generated.limbs import bend_limb, flexion, soft_length, span
from xrapp.motion.generated.pace import Pace
from xrapp.motion.generated.signals import ahead_of, dot, ease, right_of, smooth, soft_limit
from xrapp.rig.humanoid import LOWER_LEG, UPPER_LEG, Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

STRAIGHT_KNEE = 0.14
"""Radians: the least that the knee of a planted leg bends."""

_KNEE_GAP = 0.14  # m


def pose_legs(pace: Pace, feet: Sequence[Foot], hips: Floats, pelvis: Floats, offsets: Floats) -> Floats:
    """Return the world rotations (T, 8, 4) from thigh to toes, left and then right."""
    sockets = [hips + quat.rotate(pelvis, offsets[joint]) for joint in UPPER_LEG]
    bones = [offsets[joint : joint + 2] for joint in LOWER_LEG]
    feet = [_calm_knee(pace, feet[side], sockets[side], bones[side]) for side in Side]

    def leg(side: Side, splay: Floats | float) -> Floats:
        # A knee follows its foot outwards, but hardly inwards.
        outward = -soft_limit((2 * side - 1) * 0.7 * (feet[side].heading - pace.stance), 0.0, 0.15) + splay
        hinge = np.insert(right_of(pace.stance + (1 - 2 * side) * outward), 1, 0, axis=1)
        return bend_limb(feet[side].ankle - sockets[side], hinge, bones[side], (1.0, 0.0, 0.0), STRAIGHT_KNEE)

    left, right = (sockets[side] + quat.rotate(leg(side, 0.0)[:, 0], bones[side][0]) for side in Side)
    between = (right - left)[:, ::2]
    beside = np.exp(-((dot(between, ahead_of(pace.stance)) / 0.2) ** 2))
    splay = smooth(5 * np.clip(_KNEE_GAP - dot(between, right_of(pace.stance)), 0, 0.15) * beside, 0.05)
    return np.concatenate(
        [part for side in Side for part in (leg(side, splay), feet[side].rotations)], axis=1
    )


def _calm_knee(pace: Pace, foot: Foot, socket: Floats, bones: Floats) -> Foot:
    """Return `foot`, changed so that the knee's angle is a smooth curve.

    A nearly straight knee swings by degrees for each millimetre of reach. The ankle takes up those
    millimetres by tipping the foot about its toe joint, wherever the heel is off the floor.
    """
    reach = foot.ankle - socket
    length = np.linalg.norm(reach, axis=1)
    slack = soft_length(length, bones, 0.25 + 0.3 * smooth(pace.running, 0.1)) / length - 1
    foot = replace(foot, toe=foot.toe + reach * (slack * ease(foot.airborne, 0.0, 0.07))[:, None])

    length = np.linalg.norm(foot.ankle - socket, axis=1)
    calm = span(bones, smooth(np.maximum(flexion(bones, length), 1.5 * STRAIGHT_KNEE), 0.03))
    wanted = length + (calm - length) * ease(foot.heel_height, 0.0, 0.035)
    tip = np.zeros(len(length))
    for _ in range(3):
        miss = np.linalg.norm(replace(foot, pitch=foot.pitch + tip).ankle - socket, axis=1) - wanted
        tip -= miss / np.linalg.norm(foot.bone)
    tip = np.minimum(0.4 * np.tanh(tip / 0.4), 2 * foot.heel_height)
    return replace(foot, pitch=foot.pitch + tip)
