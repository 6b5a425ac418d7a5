"""Joint angles in degrees, in the ISB's conventions (Wu and others, 2002 and 2005).

An angle's name gives its positive sense on both sides. One that a frame's markers do not decide is NaN.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xrapp.fit.isb import ISB_AXES, MIRROR, SWING, frame_from, split_turns
from xrapp.fit.labels import match_labels
from xrapp.fit.opensim.fitting import OpenSimFit
from xrapp.fit.precision import Precision, without_spring
from xrapp.fit.result import Fit
from xrapp.fit.solver import Solver
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

UNDECIDED = np.radians(20)
"""An angle whose standard deviation is greater is no measurement."""
UNDECIDED_VARUS = np.radians(5)
"""The same for the knee's varus, whose whole range is a few degrees."""
_HANGING = quat.from_rotvec([0, 0, -np.pi / 2])
_PALM_FORWARD = quat.mul(quat.from_heading(-np.pi / 2), _HANGING)
_ANATOMICAL = {"UpperArm": _HANGING, "LowerArm": _PALM_FORWARD, "Hand": _PALM_FORWARD}
"""A right-hand segment's rotation in the anatomical position, where that is not the T-pose's."""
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
    _Joint("knee", "UpperLeg", "LowerLeg", "ZXY", ("-flexion", "varus", "internal_rotation")),
    _Joint("ankle", "LowerLeg", "Foot", "ZXY", ("dorsiflexion", "inversion", "internal_rotation")),
    _Joint("clavicle", "upperChest", "Shoulder", "YXZ", ("protraction", "depression")),
    _Joint("shoulder", "upperChest", "UpperArm", "YXY", ("plane", "elevation", "internal_rotation")),
    _Joint("shoulder", "upperChest", "UpperArm", SWING, ("flexion", "-abduction", "axial_rotation")),
    _Joint("elbow", "UpperArm", "LowerArm", "ZXY", ("flexion", "", "pronation")),
    _Joint("wrist", "LowerArm", "Hand", "ZXY", ("flexion", "ulnar_deviation")),
)
_JOINTS = [
    (side, each) for side, some in (("", _TRUNK), ("left", _LIMBS), ("right", _LIMBS)) for each in some
]


def joint_angles(fit: Fit) -> dict[str, Floats]:
    """Return each angle (T,) in degrees. A model that is not the humanoid gives its own angles."""
    if isinstance(fit, OpenSimFit):
        return fit.own_angles()
    precision = Precision(fit)
    if not fit.model.is_humanoid:
        solver = Solver(fit.model, plain=True)
        pieces = (fit.parameters[first : first + _PIECE] for first in range(0, len(fit), _PIECE))
        own = np.concatenate([solver.motion(piece).angles for piece in pieces])
        own[(precision.of_angles() > UNDECIDED)[precision.keys]] = np.nan
        return dict(zip(fit.model.angle_names, np.degrees(own).T))
    pairs = [(_index(joint.base, side), _index(joint.segment, side)) for side, joint in _JOINTS]
    covariances, landmarks = precision.of_turns(pairs), _landmark_frames(fit)

    def undecided(number: int, rates: Floats) -> Bools:
        side, joint = _JOINTS[number]
        own = quat.to_matrix(_isb_axes(joint.segment, side, landmarks))
        if side == "left":
            own = own * MIRROR[:3, None]
        covariance = (own.T @ covariances[:, number] @ own)[precision.keys]
        deviations = np.sqrt(np.abs((rates @ covariance * rates).sum(axis=2)))
        found = deviations > UNDECIDED
        if joint.name == "knee":
            springs = [angle.stiffness for angle in fit.model.segments[pairs[number][1]].angles]
            free = without_spring(deviations[:, 1], springs[1] if len(springs) > 1 else np.inf)
            found[:, 1] = free > UNDECIDED_VARUS
        return found

    return humanoid_angles(fit.rotations, landmarks, undecided)


def humanoid_angles(
    rotations: Floats,
    landmarks: dict[str, Floats] | None = None,
    undecided: Callable[[int, Floats], Bools] | None = None,
) -> dict[str, Floats]:
    """Return each angle (T,) in degrees for the humanoid's world `rotations` (T, 22, 4).

    `landmarks` are segments' true axes in their own. `undecided` takes a joint's number and the derivatives
    that `split_turns` gives, and says which angles (T, 3) to leave out.
    """
    angles: dict[str, Floats] = {}
    for number, (side, joint) in enumerate(_JOINTS):
        base, segment = (
            _frame(rotations, name, side, landmarks or {}) for name in (joint.base, joint.segment)
        )
        turns, rates = split_turns(quat.mul(quat.inverse(base), segment), joint.axes)
        if undecided:
            turns[undecided(number, rates)] = np.nan
        for name, values in zip(joint.angles, np.degrees(turns).T):
            if name:
                key = "_".join(filter(None, (side, joint.name, name.lstrip("-"))))
                angles[key] = -values if name.startswith("-") else values
    heading = angles["pelvis_heading"]
    heading[np.isfinite(heading)] = np.unwrap(heading[np.isfinite(heading)], period=360)
    for side in ("left", "right"):
        # Pronation runs from 0 to about 180, so it wraps where no forearm goes.
        angles[f"{side}_elbow_pronation"] = (angles[f"{side}_elbow_pronation"] + 90) % 360 - 90
    return angles


def _index(name: str, side: str) -> int:
    return humanoid.INDEX[name if name in humanoid.INDEX else side + name] if name else -1


def _frame(world: Floats, name: str, side: str, landmarks: dict[str, Floats]) -> Floats:
    """Return a segment's ISB frame in the world (T, 4), mirrored on the left. No name is the world's own."""
    if not name:
        return ISB_AXES
    rotations = world[:, _index(name, side)].astype(float)
    return quat.mul(rotations * MIRROR if side == "left" else rotations, _isb_axes(name, side, landmarks))


def _isb_axes(name: str, side: str, landmarks: dict[str, Floats]) -> Floats:
    """Return a segment's ISB frame (4,) in its own, both mirrored on the left."""
    if name in landmarks:
        return quat.mul(landmarks[name] * (MIRROR if side == "left" else 1), ISB_AXES)
    return quat.mul(quat.inverse(_ANATOMICAL.get(name, quat.identity())), ISB_AXES)


def _landmark_frames(fit: Fit) -> dict[str, Floats]:
    """Return how the ISB's pelvis and thorax sit in the model's, where their landmarks carry markers."""

    def places(segment: int, labels: list[str]) -> Floats | None:
        columns, rows = match_labels(labels, fit.marker_names), slice(None, None, len(fit) // 200 + 1)
        if (columns < 0).any():
            return None
        away = fit.markers[rows][:, columns] - fit.positions[rows, segment, None]
        return quat.rotate(quat.inverse(fit.rotations[rows, segment, None]), away).mean(axis=0)

    frames: dict[str, Floats] = {}
    for back in (["LPSI", "RPSI"], ["SACR"]):
        if (points := places(humanoid.HIPS, ["LASI", "RASI", *back])) is not None:
            right, ahead = points[1] - points[0], points[:2].mean(axis=0) - points[2:].mean(axis=0)
            frames.setdefault("hips", frame_from(right, np.cross(right, ahead)))
    if (points := places(humanoid.UPPER_CHEST, ["CLAV", "C7", "STRN", "T10"])) is not None:
        up = points[:2].mean(axis=0) - points[2:].mean(axis=0)
        frames["upperChest"] = frame_from(np.cross(points[0] - points[1], up), up)
    return frames
