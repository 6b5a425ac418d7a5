"""The skeleton of the built-in models: `rig.humanoid`, with a person's joints, ranges and couplings."""

import math

import numpy as np

from xrapp.fit.joints import ExponentialMap, Hinges
from xrapp.fit.model import Angle, Coupling, Marker, Model, Segment, as_vec3
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side

_X, _Y, _Z = np.eye(3)
_BACK = [("x", -35, 25, 0, 1e-3), ("y", -25, 25, 0, 1e-3), ("z", -25, 25, 0, 1e-3)]
_NECK = [("x", -55, 55, 0, 3e-4), ("y", -60, 60, 0, 3e-4), ("z", -40, 40, 0, 3e-4)]

# For the right side. An angle is (name, low, high, rest, stiffness), in degrees; hinges also have axes.
_BALLS = {
    "spine": _BACK,
    "chest": _BACK,
    "upperChest": _BACK,
    "neck": _NECK,
    "head": _NECK,
    "UpperArm": [("x", -125, 150, 0, 2e-5), ("y", -100, 160, 0, 1e-5), ("z", -140, 120, -70, 1e-5)],
    "UpperLeg": [("x", -55, 160, 0, 1e-5), ("y", -80, 70, 0, 5e-5), ("z", -50, 100, 0, 1e-5)],
    "Foot": [("x", -80, 55, 0, 3e-5), ("y", -45, 45, 0, 3e-4), ("z", -45, 45, 0, 3e-4)],
}
_HINGES = {
    "Shoulder": [
        (_Y, ("protraction", -45, 50, 0, 1e-3)),
        (_Z, ("elevation", -30, 55, 0, 1e-4)),
        (_X, ("roll", -30, 50, 0, 8e-3)),
    ],
    "LowerArm": [
        (_Y, ("flexion", -20, 160, 15, 1e-5)),
        (_Z, ("carrying", -20, 20, 0, 3e-3)),
        (-_X, ("pronation", -125, 110, 0, 2e-5)),
    ],
    "Hand": [(-_Z, ("flexion", -100, 95, 0, 1e-4)), (_Y, ("deviation", -55, 40, 0, 2e-4))],
    "LowerLeg": [
        (-_X, ("flexion", -30, 165, 0, 1e-5)),
        (-_Z, ("adduction", -25, 25, 0, 1e-2)),
        (_Y, ("rotation", -35, 35, 0, 1e-3)),
    ],
    "Toes": [(_X, ("extension", -20, 70, 0, 1e-4))],
}
BUILD_ANGLES = {
    f"{side.label}{name}": math.radians(degrees)
    for side in Side
    for name, degrees in (("LowerLeg.adduction", 8), ("LowerArm.carrying", 8), ("Foot.x", 45), ("Foot.y", 15))
}
"""The rest angles that are a person's build or habit, such as bow legs, and their spread among people."""
ANKLE_HEIGHT = float(humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)[humanoid.FOOT[0], 1])


def human_model(name: str, markers: tuple[Marker, ...]) -> Model:
    """Return the humanoid of average build, carrying `markers`."""
    couplings = [
        # No marker tells the joints of the back or the neck apart, so they share the bend.
        Coupling(f"{joint}.{axis}", f"{driver}.{axis}", 1.0, stiffness=stiffness)
        for joint, driver, stiffness in (
            ("chest", "spine", 2e-3),
            ("upperChest", "chest", 2e-3),
            ("head", "neck", 5e-4),
        )
        for axis in "xyz"
    ]
    soles = []
    for side in Side:
        # The clavicle rises as the arm does.
        ratio = 0.12 if side else -0.12
        couplings.append(
            Coupling(f"{side.label}Shoulder.elevation", f"{side.label}UpperArm.z", ratio, 0.0, 5e-4)
        )
        ball = humanoid.DEFAULT_OFFSETS[humanoid.TOES[side], 2]
        for part, z in (("Heel", 0.035), ("Ball", ball)):
            soles.append(
                Marker(side.label + part, side.label + "Foot", as_vec3(np.array([0, -ANKLE_HEIGHT, z])))
            )
    segments = tuple(_segment(index) for index in range(humanoid.JOINT_COUNT))
    return Model(name, segments, markers, tuple(couplings), tuple(soles))


def _segment(index: int) -> Segment:
    name, offset = humanoid.NAMES[index], as_vec3(humanoid.DEFAULT_OFFSETS[index])
    if index == humanoid.HIPS:
        return Segment(name, None, offset)
    parent, part = humanoid.NAMES[humanoid.PARENTS[index]], name.removeprefix("left").removeprefix("right")
    # In a mirror across x, turns about y and z change sign.
    signs = np.array([1, -1, -1] if name.startswith("left") else [1, 1, 1])
    if part in _BALLS:
        angles = tuple(_angle(name, sign, *each) for sign, each in zip(signs.tolist(), _BALLS[part]))
        return Segment(name, parent, offset, ExponentialMap(), angles)
    axes = tuple(as_vec3(axis * signs + 0.0) for axis, _ in _HINGES[part])
    return Segment(
        name, parent, offset, Hinges(axes), tuple(_angle(name, 1, *each) for _, each in _HINGES[part])
    )


def _angle(
    segment: str, sign: int, name: str, low: float, high: float, rest: float, stiffness: float
) -> Angle:
    low, high = sorted((math.radians(sign * low), math.radians(sign * high)))
    return Angle(f"{segment}.{name}", (low, high), math.radians(sign * rest), stiffness)
