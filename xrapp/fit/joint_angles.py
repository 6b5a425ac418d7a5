"""Joint angles in degrees, in the ISB's conventions (Wu and others, 2002 and 2005).

An ISB frame has X forward, Y up the segment and Z to the right, in the anatomical position: upright, arms
hanging, palms forward. The left side is mirrored first, so an angle's name gives its positive sense on both.
"""

import warnings
from typing import NamedTuple

import numpy as np

from xrapp.fit.labels import match_labels
from xrapp.fit.opensim.fitting import OpenSimFit
from xrapp.fit.result import Fit
from xrapp.fit.solver import Solver
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_ISB_AXES = quat.from_heading(np.pi / 2)
"""Takes the ISB's axes to ours: X to -Z, and Z to +X."""
_HANGING = quat.from_rotvec([0, 0, -np.pi / 2])
_PALM_FORWARD = quat.mul(quat.from_heading(-np.pi / 2), _HANGING)
_ANATOMICAL = {"UpperArm": _HANGING, "LowerArm": _PALM_FORWARD, "Hand": _PALM_FORWARD}
"""A right-hand segment's rotation in the anatomical position, where that is not the T-pose's."""
_MIRROR = np.array([1, -1, -1, 1])
_PIECE = 8192


class _Joint(NamedTuple):
    name: str
    base: str
    segment: str
    axes: str
    """The order of its three turns, each about an axis that the one before has moved."""
    angles: tuple[str, ...]
    """An empty name leaves an angle out, and a leading minus turns its sign."""


_TRUNK = (
    _Joint("pelvis", "", "hips", "YXZ", ("heading", "obliquity_right", "posterior_tilt")),
    _Joint("spine", "hips", "upperChest", "ZXY", ("extension", "bend_right", "turn_left")),
    _Joint("neck", "upperChest", "head", "ZXY", ("extension", "bend_right", "turn_left")),
)
_LIMBS = (
    _Joint("hip", "hips", "UpperLeg", "ZXY", ("flexion", "adduction", "internal_rotation")),
    _Joint("knee", "UpperLeg", "LowerLeg", "ZXY", ("-flexion", "", "internal_rotation")),
    _Joint("ankle", "LowerLeg", "Foot", "ZXY", ("dorsiflexion", "inversion", "internal_rotation")),
    _Joint("clavicle", "upperChest", "Shoulder", "YXZ", ("protraction", "depression")),
    _Joint("shoulder", "upperChest", "UpperArm", "YXY", ("plane", "elevation", "internal_rotation")),
    _Joint("elbow", "UpperArm", "LowerArm", "ZXY", ("flexion", "", "pronation")),
    _Joint("wrist", "LowerArm", "Hand", "ZXY", ("flexion", "ulnar_deviation")),
)


def joint_angles(fit: Fit) -> dict[str, Floats]:
    """Return each angle (T,) in degrees. A model that is not the humanoid gives its own angles."""
    if isinstance(fit, OpenSimFit):
        return fit.own_angles()
    if not fit.model.is_humanoid:
        solver = Solver(fit.model, plain=True)
        pieces = (fit.parameters[first : first + _PIECE] for first in range(0, len(fit), _PIECE))
        own = np.concatenate([solver.motion(piece).angles for piece in pieces])
        return dict(zip(fit.model.angle_names, np.degrees(own).T))
    angles: dict[str, Floats] = {}
    landmarks = _landmark_frames(fit)
    for side, joints in (("", _TRUNK), ("left", _LIMBS), ("right", _LIMBS)):
        for joint in joints:
            base, segment = (_frame(fit, name, side, landmarks) for name in (joint.base, joint.segment))
            turns = _euler(quat.mul(quat.inverse(base), segment), joint.axes)
            for name, values in zip(joint.angles, turns.T):
                if name:
                    key = "_".join(filter(None, (side, joint.name, name.lstrip("-"))))
                    angles[key] = -values if name.startswith("-") else values
    angles["pelvis_heading"] = np.unwrap(angles["pelvis_heading"], period=360)
    for side in ("left", "right"):
        # Pronation runs from 0 to about 180, so it wraps where no forearm goes.
        angles[f"{side}_elbow_pronation"] = (angles[f"{side}_elbow_pronation"] + 90) % 360 - 90
    return angles


def _frame(fit: Fit, name: str, side: str, landmarks: dict[str, Floats]) -> Floats:
    """Return a segment's ISB frame in the world (T, 4). No name is the world's own."""
    if not name:
        return _ISB_AXES
    rotations = fit.rotations[:, humanoid.INDEX[name if name in humanoid.INDEX else side + name]].astype(
        float
    )
    if name in landmarks:
        rotations = quat.mul(rotations, landmarks[name])
    if side == "left":
        rotations *= _MIRROR
    return quat.mul(rotations, quat.mul(quat.inverse(_ANATOMICAL.get(name, quat.identity())), _ISB_AXES))


def _landmark_frames(fit: Fit) -> dict[str, Floats]:
    """Return how the ISB's pelvis and thorax sit in the model's, where their landmarks carry markers."""

    def places(segment: int, labels: list[str]) -> Floats | None:
        columns, rows = match_labels(labels, fit.marker_names), slice(None, None, len(fit) // 200 + 1)
        if (columns < 0).any():
            return None
        away = fit.markers[rows][:, columns] - fit.positions[rows, segment, None]
        return quat.rotate(quat.inverse(fit.rotations[rows, segment, None]), away).mean(axis=0)

    def frame(right: Floats, up: Floats) -> Floats:
        right, up = quat.normalize(right), quat.normalize(up)
        return quat.from_matrix(np.column_stack([right, up, np.cross(right, up)]))

    frames: dict[str, Floats] = {}
    for back in (["LPSI", "RPSI"], ["SACR"]):
        if (points := places(humanoid.HIPS, ["LASI", "RASI", *back])) is not None:
            right, ahead = points[1] - points[0], points[:2].mean(axis=0) - points[2:].mean(axis=0)
            frames.setdefault("hips", frame(right, np.cross(right, ahead)))
    if (points := places(humanoid.UPPER_CHEST, ["CLAV", "C7", "STRN", "T10"])) is not None:
        up = points[:2].mean(axis=0) - points[2:].mean(axis=0)
        frames["upperChest"] = frame(np.cross(points[0] - points[1], up), up)
    return frames


def _euler(rotations: Floats, axes: str) -> Floats:
    from scipy.spatial.transform import Rotation

    with warnings.catch_warnings(action="ignore"):  # A hanging arm is at gimbal lock, as the ISB accepts.
        angles = Rotation.from_quat(rotations).as_euler(axes, degrees=True)
    if axes == "YXY":
        # Of the two solutions, the ISB takes the one with a negative elevation.
        angles = np.column_stack([angles[:, 0] % 360 - 180, -angles[:, 1], angles[:, 2] % 360 - 180])
    return angles
