"""The built-in avatar: a generated figure that takes on each person's own proportions."""

from functools import cache
from pathlib import Path

import numpy as np

from xrapp.cache import cached_file
from xrapp.rig import humanoid
from xrapp.rig.avatars.avatar import Avatar, Tailoring
from xrapp.rig.avatars.bones import OWNERS
from xrapp.rig.avatars.mannequin_mesh import make_mesh
from xrapp.rig.avatars.mannequin_shape import NECK_BASE, STANCE
from xrapp.rig.humanoid import FOOT, HEAD, LOWER_ARM, LOWER_LEG, NECK, SHOULDER, TOES, UPPER_ARM, UPPER_LEG
from xrapp.rig.mesh import read_generated, write_generated
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_OWN = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)
_T_POSE_FROM_STANCE = quat.to_transform(_OWN, quat.identity(len(_OWN))) @ np.linalg.inv(STANCE)
_LIMBS = np.array([*UPPER_ARM, *LOWER_ARM, *UPPER_LEG, *LOWER_LEG])
_LIMB_AXES = quat.normalize(humanoid.DEFAULT_OFFSETS[_LIMBS + 1])


@cache
def mannequin() -> Avatar:
    """Return the mannequin. Its forearms end in cuffs, for the hand meshes to enter."""
    mesh = cached_file(__name__, "mannequin.npz", "Making the mannequin", _write, read_generated)
    return Avatar((mesh,), tailor, NECK_BASE)


def tailor(offsets: Floats) -> Tailoring:
    """Stretch the mannequin's T-pose onto a person's, and hang each part from that person's joint.

    The trunk is stretched as one piece between the hip and shoulder joints, because skeletons agree on
    where those lie, and on little in between.
    """
    joints = humanoid.rest_positions(offsets)
    size = joints[HEAD, 1] / _OWN[HEAD, 1]
    # Each part is `linear` about the point `anchors` of the mannequin, which goes to `targets`.
    linear = np.tile(np.eye(3) * size, (len(_OWN), 1, 1))
    anchors, targets = _OWN.copy(), joints.copy()

    own_seat, seat = _middle(_OWN, UPPER_LEG), _middle(joints, UPPER_LEG)
    own_shoulders, shoulders = _middle(_OWN, UPPER_ARM), _middle(joints, UPPER_ARM)
    # Many skeletons put the shoulder joints far below the head, or far apart. Moving the shoulders and
    # lowering the head a little takes up what would be a giraffe's neck or a coat hanger.
    excess = (joints[HEAD] - shoulders)[1] - size * (_OWN[HEAD] - own_shoulders)[1]
    lift, drop = np.clip(0.65 * excess, -0.02, 0.06), np.clip(0.3 * excess, 0, 0.025)
    head = joints[HEAD] - (0, drop, 0)
    own_width, width = _OWN[UPPER_ARM[1], 0], (joints[UPPER_ARM[1]] - shoulders)[0]
    trunk = np.eye(3) * size
    trunk[0, 0] = np.clip(width / own_width, 0.92 * size, 1.08 * size)
    outwards = np.clip(trunk[0, 0] * own_width - width, -0.05, 0.05)
    trunk[:, 1] = (shoulders + (0, lift, 0) - seat) / (own_shoulders - own_seat)[1]
    linear[:NECK], anchors[:NECK], targets[:NECK] = trunk, own_seat, seat
    for collar, arm, sign in zip(SHOULDER, UPPER_ARM, (-1, 1)):
        linear[collar], anchors[collar] = trunk, _OWN[arm]
        targets[collar] = joints[arm] + (sign * outwards, lift, 0)
    targets[NECK] = seat + trunk @ (_OWN[NECK] - own_seat)
    linear[NECK, :, 1] = (head - targets[NECK]) / humanoid.DEFAULT_OFFSETS[HEAD, 1]
    linear[NECK, 1, 1] = max(linear[NECK, 1, 1], 0.3 * size)
    linear[HEAD] = np.eye(3) * np.sqrt(size)
    anchors[HEAD] += humanoid.EYES_FROM_HEAD
    targets[HEAD] = head + humanoid.EYES_FROM_HEAD

    lengths = np.linalg.norm(humanoid.DEFAULT_OFFSETS[_LIMBS + 1], axis=1, keepdims=True)
    linear[_LIMBS] += (offsets[_LIMBS + 1] / lengths - size * _LIMB_AXES)[:, :, None] * _LIMB_AXES[:, None]
    for foot, toes in zip(FOOT, TOES):
        # The sole stays on the floor, however high the skeleton puts the ankle.
        linear[foot, 1, 1] = np.clip(joints[foot, 1] / _OWN[foot, 1], 0.85 * size, 1.25 * size)
        linear[foot, 2, 2] = np.clip(offsets[toes, 2] / (_OWN[toes] - _OWN[foot])[2], 0.9 * size, 1.1 * size)
        anchors[foot, 1] = targets[foot, 1] = 0
        linear[toes], anchors[toes], targets[toes] = linear[foot], anchors[foot], targets[foot]

    stretch = np.tile(np.eye(4), (len(_OWN), 1, 1))
    stretch[:, :3, :3] = linear
    stretch[:, :3, 3] = targets - joints - np.einsum("jik,jk->ji", linear, anchors)
    return Tailoring((stretch @ _T_POSE_FROM_STANCE)[OWNERS], shoulder_shift=(float(outwards), float(lift)))


def _middle(joints: Floats, pair: tuple[int, int]) -> Floats:
    return (joints[pair[0]] + joints[pair[1]]) / 2


def _write(path: Path) -> None:
    write_generated(make_mesh(), path)
