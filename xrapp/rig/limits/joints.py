"""The ball joints of the humanoid that can have limits, and what a joint's rotation means.

A joint's rotation is inverse(base) * segment, of world rotations that are the identity in the T-pose. An
upper arm's base is the upper chest, not the collarbone: rigs share the arm's lift between the two as they
please, and markers cannot tell them apart. In the T-pose the elbow bends about Y, forwards.
"""

from typing import NamedTuple

from xrapp.rig.humanoid import INDEX, Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Vec3


class BallJoint(NamedTuple):
    base: str
    """The humanoid segment that the rotation is taken against."""
    bone: Vec3
    """The direction of the segment in the T-pose."""
    group: str
    """What people call it."""


_UP, _DOWN, _AHEAD = (0.0, 1.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, -1.0)
_OUT = ((-1.0, 0.0, 0.0), (1.0, 0.0, 0.0))

BALL_JOINTS: dict[str, BallJoint] = {
    **{f"{s.label}UpperArm": BallJoint("upperChest", _OUT[s], "shoulder") for s in Side},
    **{f"{s.label}UpperLeg": BallJoint("hips", _DOWN, "hip") for s in Side},
    "upperChest": BallJoint("hips", _UP, "spine"),
    "head": BallJoint("upperChest", _UP, "neck"),
    **{f"{s.label}Hand": BallJoint(f"{s.label}LowerArm", _OUT[s], "wrist") for s in Side},
    **{f"{s.label}Foot": BallJoint(f"{s.label}LowerLeg", _AHEAD, "ankle") for s in Side},
}
"""By the name of the segment that turns. Spine and neck count whole, since rigs divide them differently."""

GIRDLE_JOINTS: dict[str, BallJoint] = {
    **{f"{s.label}Scapula": BallJoint("upperChest", _OUT[s], "scapula") for s in Side},
    **{f"{s.label}Glenohumeral": BallJoint(f"{s.label}Scapula", _OUT[s], "glenohumeral") for s in Side},
}
"""The joints that only markers on a scapula show. Its rotation is the identity where it lies in the frontal
plane with its spine level."""
LIMIT_JOINTS = BALL_JOINTS | GIRDLE_JOINTS

SHOULDERS = ("leftUpperArm", "rightUpperArm")


def twin_of(joint: str) -> str:
    """Return the same joint on the other side; the spine and neck are their own twins."""
    return joint.replace("left", "right") if joint.startswith("left") else joint.replace("right", "left")


def joint_rotations(joint: str, world: Floats) -> Floats:
    """Return one joint's rotations (..., 4) from the humanoid's world rotations (..., 22, 4)."""
    return quat.mul(quat.inverse(world[..., INDEX[BALL_JOINTS[joint].base], :]), world[..., INDEX[joint], :])


def girdle_rotations(joint: str, world: Floats, scapula: Floats) -> Floats:
    """Return the rotations (T, 4) of one of `GIRDLE_JOINTS`, given also its `scapula`'s (T, 4)."""
    if joint.endswith("Scapula"):
        return quat.mul(quat.inverse(world[:, INDEX["upperChest"]]), scapula)
    return quat.mul(quat.inverse(scapula), world[:, INDEX[joint.replace("Glenohumeral", "UpperArm")]])
