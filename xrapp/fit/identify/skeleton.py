"""The humanoid as identification sees it: how people usually stand and move, and how their builds differ."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from xrapp.fit.human import human_model
from xrapp.fit.model import Angle, Model
from xrapp.rig import humanoid
from xrapp.spatial.types import Floats

NOISE = 0.008
"""Metres: how far a marker usually is from its place on a skeleton that is only roughly this person's."""
EVIDENCE = 4.0
"""Skin slides alike whenever a pose recurs, so a trial counts as only this many independent frames."""
SIZE = 0.15
"""The standard deviation of people's overall size, children included."""

# Degrees, for the right side: the usual value of an angle, and how far it usually is from that.
_USUAL = {
    "neck": {"x": (0, 10), "y": (0, 12), "z": (0, 6)},
    "head": {"x": (0, 10), "y": (0, 12), "z": (0, 6)},
    "Shoulder": {"protraction": (0, 10), "elevation": (0, 10)},
    "UpperArm": {"x": (10, 30), "y": (15, 35), "z": (-60, 35)},
    "LowerArm": {"flexion": (35, 35), "carrying": (0, 6), "pronation": (10, 35)},
    "Hand": {"flexion": (0, 20), "deviation": (0, 12)},
    "UpperLeg": {"x": (12, 25), "y": (-5, 12), "z": (2, 8)},
    "LowerLeg": {"flexion": (20, 28), "adduction": (0, 4), "rotation": (0, 8)},
    "Foot": {"x": (0, 15), "y": (-5, 10), "z": (0, 10)},
    "Toes": {"extension": (5, 12)},
}
_OTHER = (0, 6)
_TRUNK, _LIMBS = "spine chest upperChest", "UpperLeg LowerLeg"
# The segments that each measure stretches, the axes along which it does, and its standard deviation.
_MEASURES = {
    "pelvis's width": ("hips", "x", 0.11),
    "pelvis's depth": ("hips", "z", 0.13),
    "trunk's length": (f"hips {_TRUNK} neck", "y", 0.07),
    "chest's depth": (f"{_TRUNK} Shoulder", "z", 0.12),
    "shoulders' width": (f"{_TRUNK} Shoulder", "x", 0.08),
    "head's size": ("head", "xyz", 0.08),
    "upper arm's length": ("UpperArm", "x", 0.06),
    "forearm's length": ("LowerArm Hand", "x", 0.06),
    "arm's girth": ("UpperArm LowerArm", "yz", 0.13),
    "thigh's length": ("UpperLeg", "y", 0.05),
    "shank's length": ("LowerLeg", "y", 0.05),
    "leg's girth": (_LIMBS, "xz", 0.12),
    "foot's size": ("Foot Toes", "xyz", 0.08),
}
MEASURE_NAMES = ("overall size", *_MEASURES)


def part_of(segment: str) -> str:
    """Return a segment's name without its side."""
    return segment.removeprefix("left").removeprefix("right")


@cache
def stretches() -> Floats:
    """Return (G, 22, 3): how one standard deviation of each measure scales each segment along its axes."""
    rows = [np.full((humanoid.JOINT_COUNT, 3), SIZE)]
    for parts, axes, deviation in _MEASURES.values():
        own = [part_of(name) in parts.split() for name in humanoid.NAMES]
        rows.append(deviation * np.outer(own, [axis in axes for axis in "xyz"]))
    return np.array(rows)


def _usual(angle: Angle) -> tuple[float, float]:
    segment, _, name = angle.name.partition(".")
    mean, deviation = _USUAL.get(part_of(segment), {}).get(name, _OTHER)
    sign = -1 if segment.startswith("left") and name in ("y", "z") else 1
    return math.radians(sign * mean), math.radians(deviation)


@cache
def usual_angles() -> Floats:
    """Return (2, A) radians: each angle's usual value and its standard deviation."""
    return np.array([_usual(angle) for angle in human_model("", ()).angles]).T


@cache
def skeleton() -> Model:
    """Return the humanoid with no markers, whose rest angles and stiffnesses are the prior on a pose."""
    model = human_model("", ())

    def with_prior(angle: Angle) -> Angle:
        mean, deviation = _usual(angle)
        return replace(angle, rest=mean, stiffness=NOISE**2 / EVIDENCE / deviation**2)

    root, *others = model.segments
    segments = (root, *(replace(each, angles=tuple(map(with_prior, each.angles))) for each in others))
    return replace(model, segments=segments)
