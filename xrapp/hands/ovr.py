"""Quest's own form of a hand: a root pose, a scale and 24 parent-relative bone rotations."""

from dataclasses import dataclass, replace

import numpy as np

from xrapp.errors import XrappError
from xrapp.hands import skeleton
from xrapp.hands.hand import CONFIDENT, JOINT_COUNT, WRIST, Hand
from xrapp.hands.hinges import to_hinges
from xrapp.hands.skeleton import TRAPEZIUM
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Ints

BONE_COUNT = 24
SKINNED_BONE_COUNT = 19
"""The bones before the five tips, which never turn. Many files stop here."""

BONE_PARENTS: Ints = np.array(
    [-1, 0, 0, 2, 3, 4, 0, 6, 7, 0, 9, 10, 0, 12, 13, 0, 15, 16, 17, 5, 8, 11, 14, 18]
)

LOW_CONFIDENCE = 0.25

_TURNING = np.array([TRAPEZIUM, 2, 3, 4, 7, 8, 9, 12, 13, 14, 17, 18, 19, 21, 22, 23, 24, 5, 10, 15, 20, 25])
"""The skeleton's bone for each OVR bone after the wrist and the forearm stub."""
_TO_OPENXR = quat.normalize([(1, 0, -1, 0), (0, 1, 0, 1)])
"""By Side: an OpenXR joint's rotation is its OVR bone's times this."""
_HALF_TURN = (0.0, 1.0, 0.0, 0.0)
_FLIP_X = (1.0, -1.0, -1.0, 1.0)


@dataclass(frozen=True, slots=True, eq=False)
class OvrHand:
    """A hand in raw OVR space, which is right-handed like OpenXR's."""

    side: Side
    root: Pose
    bone_rotations: Floats
    """(24, 4): wrist, forearm stub, Thumb0-3, Index1-3, Middle1-3, Ring1-3, Pinky0-3, the five tips."""
    root_scale: float = 1.0
    valid: bool = True
    high_confidence: bool = True


def from_ovr(hand: OvrHand, *, unity: bool = False) -> Hand:
    """Return the 26 OpenXR joints of `hand`. With `unity`, it holds what Unity's transforms do."""
    bones = np.asarray(hand.bone_rotations, float)
    if bones.shape not in ((BONE_COUNT, 4), (SKINNED_BONE_COUNT, 4)):
        raise XrappError(
            f"An OVR hand has {BONE_COUNT} or {SKINNED_BONE_COUNT} quaternions, not an array {bones.shape}."
        )
    hand = replace(hand, bone_rotations=np.vstack([bones, quat.identity(BONE_COUNT - len(bones))]))
    return from_ovr_all(Side(hand.side), [from_unity(hand) if unity else hand])[0]


def from_ovr_all(side: Side, hands: list[OvrHand]) -> list[Hand]:
    """Convert many hands of one side at once, which is far faster than one by one."""
    roots = np.array([(*hand.root.position, *hand.root.rotation) for hand in hands], float).reshape(-1, 7)
    bones = quat.normalize(np.array([hand.bone_rotations for hand in hands]).reshape(-1, BONE_COUNT, 4))
    change = _TO_OPENXR[side]
    roots[:, 3:] = quat.mul(quat.mul(roots[:, 3:], bones[:, 0]), change)
    rotations = skeleton_rotations(side, bones)
    poses = skeleton.pose_bones(side, roots, rotations, np.array([hand.root_scale for hand in hands]))
    return [
        Hand(
            side,
            pose[:JOINT_COUNT],
            hand.root_scale,
            hand.valid,
            1.0 if hand.high_confidence else LOW_CONFIDENCE,
        )
        for hand, pose in zip(hands, poses)
    ]


def skeleton_rotations(side: Side, bones: Floats) -> Floats:
    """Return the parent-relative rotations (..., 27, 4) of `skeleton.BONES` for raw OVR ones (..., 24, 4)."""
    change = _TO_OPENXR[side]
    rotations = quat.identity(*bones.shape[:-2], len(skeleton.BONES))
    rotations[..., _TURNING, :] = quat.mul(quat.mul(quat.inverse(change), bones[..., 2:, :]), change)
    return rotations


def from_joint_rotations(side: Side, rotations: Floats) -> tuple[Floats, Floats]:
    """Return the raw OVR root rotation and bones (24, 4) of OpenXR's world rotations (26, 4).

    Thumb0 is not among them. It is turned about its hinge until the next bone has to turn only about its own.
    """
    flip, change = skeleton.MIRROR_ROTATION[side], _TO_OPENXR[side]
    metacarpal = quat.mul(quat.inverse(rotations[WRIST]), rotations[2]) * flip
    hinge, next_hinge = (quat.normalize(skeleton.BONES[bone].hinges[0]) for bone in (TRAPEZIUM, 2))
    have = quat.rotate(skeleton.REST_ROTATIONS[2], next_hinge)
    want = quat.rotate(quat.mul(quat.inverse(skeleton.REST_ROTATIONS[TRAPEZIUM]), metacarpal), next_hinge)
    angle = np.arctan2(np.cross(have, want) @ hinge, have @ want - (have @ hinge) * (want @ hinge))
    trapezium = quat.mul(skeleton.REST_ROTATIONS[TRAPEZIUM], quat.from_axis_angle(hinge, angle)) * flip
    world = np.vstack([rotations, quat.mul(rotations[WRIST], trapezium)])
    return quat.mul(world[WRIST], quat.inverse(change)), _raw_bones(side, world)


def to_ovr(hand: Hand, *, unity: bool = False) -> OvrHand:
    """Return `hand` in OVR form, or with `unity` as Unity's transforms hold it.

    Bone lengths become the standard hand's, times the hand's scale.
    """
    change = _TO_OPENXR[hand.side]
    world = quat.normalize(np.vstack([hand.rotations, _trapezium(hand)]))
    bones = _raw_bones(hand.side, world)
    root = Pose.of(hand.positions[WRIST], quat.mul(world[WRIST], quat.inverse(change)))
    raw = OvrHand(hand.side, root, bones, hand.scale, hand.valid, hand.confidence >= CONFIDENT)
    return to_unity(raw) if unity else raw


def to_unity(hand: OvrHand) -> OvrHand:
    """Return what Unity's transforms hold: Z flipped on the root, X on the bones, the wrist turned round."""
    bones = hand.bone_rotations * _FLIP_X
    bones[0] = quat.mul(bones[0], _HALF_TURN)
    return replace(hand, root=flip_z(hand.root), bone_rotations=bones)


def from_unity(hand: OvrHand) -> OvrHand:
    """Invert `to_unity`.

    Some exporters save the wrist bone before Unity turns it round. The raw one is the identity, so the
    two cases cannot be confused.
    """
    bones = np.array(hand.bone_rotations, float)
    if abs(bones[0, 1]) > abs(bones[0, 3]):
        bones[0] = quat.mul(bones[0], quat.inverse(_HALF_TURN))
    return replace(hand, root=flip_z(hand.root), bone_rotations=bones * _FLIP_X)


def flip_z(pose: Pose) -> Pose:
    """Take a pose between Unity's left-handed space and ours, either way."""
    (px, py, pz), (x, y, z, w) = pose
    return Pose((px, py, -pz), (-x, -y, z, w))


def _raw_bones(side: Side, world: Floats) -> Floats:
    """Return raw OVR rotations (24, 4) for the world rotations (27, 4) of `skeleton.BONES`."""
    local = quat.mul(quat.inverse(world[skeleton.BONE_PARENTS[_TURNING]]), world[_TURNING])
    bones = quat.identity(BONE_COUNT)
    bones[2:] = quat.mul(quat.mul(_TO_OPENXR[side], local), quat.inverse(_TO_OPENXR[side]))
    return bones


def _trapezium(hand: Hand) -> Floats:
    """Return Thumb0's world rotation: its hinge gives the roll, and it points at the thumb's metacarpal."""
    hinge = quat.from_axis_angle(skeleton.BONES[TRAPEZIUM].hinges[0], to_hinges(hand)[0][0])
    local = quat.mul(skeleton.REST_ROTATIONS[TRAPEZIUM], hinge) * skeleton.MIRROR_ROTATION[hand.side]
    rotation = quat.mul(hand.rotations[WRIST], local)
    offset = skeleton.OFFSETS[TRAPEZIUM] * skeleton.MIRROR_POSITION[hand.side] * hand.scale
    wanted = hand.positions[2] - hand.positions[WRIST] - quat.rotate(hand.rotations[WRIST], offset)
    return quat.mul(quat.between(quat.rotate(rotation, (0, 0, -1)), wanted), rotation)
