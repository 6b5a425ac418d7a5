"""How to read a log's bone rotations, found by which reading makes a possible hand.

Loggers write Unity's axes or OVR's, and turn each bone against its parent, the hand's root or the world.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np

from xrapp.hands import skeleton
from xrapp.hands.hand import JOINT_COUNT, PARENTS, WRIST
from xrapp.hands.ovr import (
    BONE_PARENTS,
    SKINNED_BONE_COUNT,
    OvrHand,
    flip_z,
    from_joint_rotations,
    from_unity,
    skeleton_rotations,
)
from xrapp.rig import kinematics
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats

Space = Literal["parent", "world", "root"]
"""What a bone's rotation is measured against."""

IMPOSSIBLE = np.radians(15)
"""A mean strain that no tracker's hand has."""
_CLEARLY_BETTER = np.radians(0.5)
_SAMPLE = 24
_FLIP_Z = (-1.0, -1.0, 1.0, 1.0)
_RANGES = np.tile(np.radians([(-125, -10, -10), (20, 10, 10)])[:, None], (1, len(skeleton.BONES), 1))
"""(2, 27, 3): the least and the greatest rotation vector of each joint from its rest, with OpenXR's axes."""
_RANGES[:, skeleton.KNUCKLES] = np.radians([(-110, -28, -20), (35, 28, 20)])[:, None]
_RANGES[:, (skeleton.TRAPEZIUM, 2)] = np.radians([(-40, -35, -18), (40, 35, 18)])[:, None]
_JUDGED = [skeleton.TRAPEZIUM, 2, 3, 4, 7, 8, 9, 12, 13, 14, 17, 18, 19, 21, 22, 23, 24]
_OPENXR_ORDER = np.array([WRIST, 0, *range(2, JOINT_COUNT)])
"""Swaps the palm and the wrist, so that parents come first. It is its own inverse."""
_OPENXR_PARENTS = np.where(PARENTS[_OPENXR_ORDER] < 0, -1, _OPENXR_ORDER[PARENTS[_OPENXR_ORDER]])


class Reading(NamedTuple):
    unity: bool
    space: Space

    def __str__(self) -> str:
        against = {"parent": "their parents", "world": "the world", "root": "the hand's root"}[self.space]
        return f"{'Unity' if self.unity else 'OVR'}'s axes, with bones turned against {against}"

    def raw(self, hand: OvrHand) -> OvrHand:
        """Return a logged hand, with 24 bones or OpenXR's 26, in raw OVR form."""
        bones = quat.normalize(hand.bone_rotations)
        if len(bones) == JOINT_COUNT:
            if self.space == "parent":
                bones = kinematics.world_rotations(_OPENXR_PARENTS, bones[_OPENXR_ORDER])[_OPENXR_ORDER]
            if self.space != "world":
                bones = quat.mul(hand.root.rotation, bones)
            root = flip_z(hand.root) if self.unity else hand.root
            wrist, own = from_joint_rotations(hand.side, bones * _FLIP_Z if self.unity else bones)
            return OvrHand(hand.side, Pose.of(root.position, wrist), own, hand.root_scale, hand.valid)
        if self.space != "parent":
            turn = quat.normalize(hand.root.rotation) if self.space == "world" else quat.identity()
            bones = kinematics.local_rotations(BONE_PARENTS, quat.mul(quat.inverse(turn), bones))
            bones[SKINNED_BONE_COUNT:] = quat.IDENTITY
        hand = OvrHand(hand.side, hand.root, bones, hand.root_scale, hand.valid)
        return from_unity(hand) if self.unity else hand


def find_reading(hands: list[OvrHand], unity: bool) -> tuple[Reading, float]:
    """Return how to read `hands`, and their mean strain in radians then. `unity` is what the file says."""
    usable = [hand for hand in hands if hand.valid] or hands
    sample = usable[:: len(usable) // _SAMPLE + 1]
    spaces: tuple[Space, ...] = get_args(Space)
    if len(sample[0].bone_rotations) == JOINT_COUNT:
        # Meta's own are the world's. Those and the root's make the same shape, so the wrist must tell.
        spaces = ("root" if _is_wrist_fixed_to_root(sample) else "world", "parent")
    readings = [Reading(axes, space) for axes in (unity, not unity) for space in spaces]
    strains = np.array([np.mean([_strain(each.raw(hand)) for hand in sample]) for each in readings])
    # What the file says, and else the likelier reading, stands unless another is clearly better.
    best = int(np.argmax(strains < strains.min() + _CLEARLY_BETTER))
    best = best if strains[best] < 0.7 * strains[0] else 0
    return readings[best], float(strains[best])


def _is_wrist_fixed_to_root(hands: list[OvrHand]) -> bool:
    """Whether the wrist's rotation stays as it is while the root turns, so that it is not the world's."""
    roots = quat.normalize([hand.root.rotation for hand in hands])
    wrists = quat.normalize([hand.bone_rotations[WRIST] for hand in hands])
    return bool(_spread(wrists) < 0.01 < _spread(roots))


def _spread(rotations: Floats) -> float:
    return float(quat.angle_between(rotations, rotations[0]).max())


def _strain(hand: OvrHand) -> float:
    """Return the mean angle by which a raw hand's joints lie beyond any person's range."""
    rest = skeleton.REST_ROTATIONS * skeleton.MIRROR_ROTATION[hand.side]
    turns = quat.to_rotvec(quat.mul(quat.inverse(rest), skeleton_rotations(hand.side, hand.bone_rotations)))
    beyond = np.linalg.norm(turns - np.clip(turns, *_RANGES), axis=1)[_JUDGED]
    # OVR's wrist bone never turns against the root.
    return float(np.mean([*beyond, quat.angle_between(hand.bone_rotations[0], quat.IDENTITY)]))
