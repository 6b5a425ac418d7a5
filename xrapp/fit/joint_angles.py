"""Joint angles in degrees, in the ISB's conventions (Wu and others, 2002 and 2005).

An angle's name gives its positive sense on both sides. One that a frame's markers do not decide is NaN.
"""

from typing import NamedTuple

import numpy as np

from xrapp.fit.calibration import NOISE
from xrapp.fit.fingers import FINGER_NOISE
from xrapp.fit.identify.landmarks import find_landmarks
from xrapp.fit.isb import ISB_AXES, MIRROR, SWING, frame_from, split_turns
from xrapp.fit.opensim.fitting import OpenSimFit
from xrapp.fit.precision import Precision, without_spring
from xrapp.fit.result import Fit
from xrapp.fit.solver import Solver
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

UNDECIDED = np.radians(20)
"""An angle whose standard deviation is greater is no measurement."""
UNDECIDED_VARUS = np.radians(5)
"""The same for the knee's varus, whose whole range is a few degrees."""
OUT_OF_PLANE = np.radians(65)
"""The arm's flexion or abduction is its angle within one plane, and means little further from that."""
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
    _Joint("shoulder", "upperChest", "UpperArm", "ZXY", ("flexion",)),
    _Joint("shoulder", "upperChest", "UpperArm", "XZY", ("-abduction",)),
    _Joint("shoulder", "upperChest", "UpperArm", SWING, ("", "", "axial_rotation")),
    _Joint("elbow", "UpperArm", "LowerArm", "ZXY", ("flexion", "", "pronation")),
    _Joint("wrist", "LowerArm", "Hand", "ZXY", ("flexion", "ulnar_deviation")),
)
_GIRDLE = (
    _Joint("scapula", "upperChest", "Scapula", "YXZ", ("protraction", "medial_rotation", "posterior_tilt")),
    _Joint("glenohumeral", "Scapula", "UpperArm", "YXY", ("plane", "elevation", "internal_rotation")),
)
_JOINTS = [
    (side, each) for side, some in (("", _TRUNK), ("left", _LIMBS), ("right", _LIMBS)) for each in some
]


def joint_angles(fit: Fit) -> dict[str, Floats]:
    """Return each angle (T,) in degrees. A model that is not the humanoid gives its own angles."""
    if isinstance(fit, OpenSimFit):
        return fit.own_angles()
    if not fit.model.is_humanoid:
        return _own_angles(fit, NOISE)
    precision = Precision(fit)
    joints = [*_JOINTS, *((side.label, joint) for side in fit.scapulae for joint in _GIRDLE)]
    # The scapula's own markers decide it, so what is left to doubt is the thorax and the arm.
    pairs = [(_index(joint.base, side), _index(joint.segment, side)) for side, joint in joints]
    pairs = [(-1, base) if segment < 0 else (base, segment) for base, segment in pairs]
    covariances, landmarks = precision.of_turns(pairs), _landmark_frames(fit)
    world = _by_name(fit.rotations) | {
        f"{side.label}Scapula": s.rotations for side, s in fit.scapulae.items()
    }
    for owner, blade in fit.scapulae.items():
        world["upperChest"], world[f"{owner.label}UpperArm"] = blade.thorax, blade.humerus
    angles: dict[str, Floats] = {}
    for (side, joint), (_, segment), covariance in zip(joints, pairs, covariances.swapaxes(0, 1)):
        turns, rates = _turns(world, side, joint, landmarks)
        own = quat.to_matrix(_isb_axes(joint.segment, side, landmarks))
        own = own * MIRROR[:3, None] if side == "left" else own
        covariance = (own.T @ covariance @ own)[precision.keys]
        deviations = np.sqrt(np.abs((rates @ covariance * rates).sum(axis=2)))
        undecided = deviations > UNDECIDED
        if joint.name == "knee":
            springs = [angle.stiffness for angle in fit.model.segments[segment].angles[1:]]
            undecided[:, 1] = without_spring(deviations[:, 1], [*springs, np.inf][0]) > UNDECIDED_VARUS
        if joint in _GIRDLE:
            undecided |= ~fit.scapulae[Side(side == "right")].measured[:, None]
        angles |= _named(side, joint, np.where(undecided, np.nan, turns))
    for hand in fit.hands.values():
        angles |= dict(list(_own_angles(hand, FINGER_NOISE).items())[3:])
    return angles


def humanoid_angles(rotations: Floats) -> dict[str, Floats]:
    """Return each angle (T,) in degrees for the humanoid's world `rotations` (T, 22, 4), taken as true."""
    world, angles = _by_name(rotations), dict[str, Floats]()
    for side, joint in _JOINTS:
        angles |= _named(side, joint, _turns(world, side, joint, {})[0])
    return angles


def _own_angles(fit: Fit, noise: float) -> dict[str, Floats]:
    solver, precision = Solver(fit.model, plain=True), Precision(fit, noise)
    pieces = (fit.parameters[first : first + _PIECE] for first in range(0, len(fit), _PIECE))
    own = np.concatenate([solver.motion(piece).angles for piece in pieces])
    own[(precision.of_angles() > UNDECIDED)[precision.keys]] = np.nan
    return dict(zip(fit.model.angle_names, np.degrees(own).T))


def _by_name(rotations: Floats) -> dict[str, Floats]:
    return dict(zip(humanoid.NAMES, rotations.swapaxes(0, 1)))


def _index(name: str, side: str) -> int:
    """Return a humanoid segment's index, or -1 for the room and the scapula."""
    return humanoid.INDEX.get(name, humanoid.INDEX.get(side + name, -1))


def _turns(
    world: dict[str, Floats], side: str, joint: _Joint, landmarks: dict[str, Floats]
) -> tuple[Floats, Floats]:
    """Return `split_turns` of a joint, from the segments' `world` rotations (T, 4)."""

    def frame(name: str) -> Floats:
        if not name:
            return ISB_AXES
        rotations = world[name if name in world else side + name].astype(float)
        return quat.mul(rotations * MIRROR if side == "left" else rotations, _isb_axes(name, side, landmarks))

    return split_turns(quat.mul(quat.inverse(frame(joint.base)), frame(joint.segment)), joint.axes)


def _named(side: str, joint: _Joint, turns: Floats) -> dict[str, Floats]:
    angles = {}
    for name, values in zip(joint.angles, np.degrees(turns).T):
        if name == "heading":
            values[np.isfinite(values)] = np.unwrap(values[np.isfinite(values)], period=360)
        values = -values if name.startswith("-") else values
        if name == "pronation" or len(joint.angles) == 1:
            # These run from 0 to about 180, so they wrap where no arm goes.
            values = (values + 120) % 360 - 120
        if len(joint.angles) == 1:
            values[np.abs(turns[:, 1]) > OUT_OF_PLANE] = np.nan
        if name:
            angles["_".join(filter(None, (side, joint.name, name.lstrip("-"))))] = values
    return angles


def _isb_axes(name: str, side: str, landmarks: dict[str, Floats]) -> Floats:
    """Return a segment's ISB frame (4,) in its own, both mirrored on the left."""
    if name in landmarks:
        return quat.mul(landmarks[name] * (MIRROR if side == "left" else 1), ISB_AXES)
    return quat.mul(quat.inverse(_ANATOMICAL.get(name, quat.identity())), ISB_AXES)


def _landmark_frames(fit: Fit) -> dict[str, Floats]:
    """Return how the ISB's pelvis and thorax sit in the model's, where their landmarks carry markers."""

    found, rows = find_landmarks(fit.model), slice(None, None, len(fit) // 200 + 1)

    def middle(segment: int, *choices: str) -> Floats | None:
        """Return the middle, in the segment's space, of the first set of landmarks that is all there."""
        for names in map(str.split, choices):
            if all(name in found for name in names):
                away = (
                    fit.markers[rows][:, [found[name] for name in names]] - fit.positions[rows, segment, None]
                )
                return quat.rotate(quat.inverse(fit.rotations[rows, segment, None]), away).mean(axis=(0, 1))
        return None

    frames: dict[str, Floats] = {}
    left, right, back = (middle(humanoid.HIPS, *each) for each in (["LASI"], ["RASI"], ["LPSI RPSI", "SACR"]))
    if left is not None and right is not None and back is not None:
        frames["hips"] = frame_from(right - left, np.cross(right - left, (left + right) / 2 - back))
    front, top, low = (
        middle(humanoid.UPPER_CHEST, *each)
        for each in (["CLAV"], ["CLAV C7", "TJC"], ["STRN T8", "STRN T10", "XJC"])
    )
    if front is not None and top is not None and low is not None:
        frames["upperChest"] = frame_from(np.cross(front - top, top - low), top - low)
    return frames
