"""Finding a take's unit, up axis, handedness and floor from the body that moves in it."""

import math

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.humanoid import FOOT, HEAD, HIPS, LOWER_LEG, TOES, UPPER_LEG, Side
from xrapp.rig.retargeting.skeleton import TOE_TIP
from xrapp.rig.spans import runs
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048, "cmu": 0.0254 / 0.45}
"""Metres in each unit that files are known to use. The last is that of the CMU database."""

AXES: dict[str, Floats] = {
    sign + letter: np.eye(3)[axis] * (1 if sign == "+" else -1)
    for axis, letter in enumerate("xyz")
    for sign in "+-"
}

TOE_HEIGHT = float(humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)[TOES[0], 1])
"""Metres from the floor to the toe joint of a planted foot."""

_USUAL_HEIGHT = 1.74
_LIKELY = {"+y": 3.2, "+z": 2.4}
_HEAVY = [HIPS, humanoid.CHEST, HEAD, *UPPER_LEG, *LOWER_LEG, *humanoid.UPPER_ARM]
"""Joints whose mean is near the centre of mass."""
_SWAY = 0.15
"""Metres by which that centre may be outside what carries it."""
_DIP_METRES, _DIP_SECONDS, _NEAR_ZERO = 0.04, 1.5, 0.08


def body_height(points: Floats) -> float:
    """Estimate a person's height in the unit of their poses (T, 30, 3)."""

    def span(points: Floats) -> Floats:
        thighs, knees, ankles = (points[..., pair, :] for pair in (UPPER_LEG, LOWER_LEG, FOOT))
        legs = np.linalg.norm(thighs - knees, axis=-1) + np.linalg.norm(knees - ankles, axis=-1)
        return legs.mean(axis=-1) + np.linalg.norm(points[..., HEAD, :] - thighs.mean(axis=-2), axis=-1)

    usual = span(humanoid.rest_positions(humanoid.DEFAULT_OFFSETS))
    return float(np.percentile(span(points), 75) / usual * _USUAL_HEIGHT)


def find_unit(height: float) -> float:
    """Return the metres in a unit: a known one that makes `height` a person's, else what makes it usual."""
    unit = min(UNITS.values(), key=lambda unit: abs(math.log(height * unit / _USUAL_HEIGHT)))
    return unit if 1.3 <= height * unit <= 2.2 else _USUAL_HEIGHT / height


def find_up(points: Floats, rest_up: Floats | None) -> str:
    """Return the name of the axis that points up in poses (T, 30, 3), in metres.

    `rest_up` is the way up in the rest pose, if that stands. Some files' motion has another.
    """
    body = quat.normalize(points[:, HEAD] - points[:, FOOT].mean(axis=1))
    built = None if rest_up is None else max(AXES, key=lambda name: rest_up @ AXES[name])
    feet = points[:, TOE_TIP] - points[:, FOOT]

    def score(name: str) -> float:
        """Add up the evidence, each part roughly the logarithm of its odds."""
        axis = AXES[name]
        heights = points @ axis
        lowest = heights.min(axis=1)
        # A body along the axis may just as well lie along it, unless a foot is flat and the legs are below.
        is_flat = (np.abs(quat.normalize(feet) @ axis + 0.3) < 0.4).any(axis=1)
        stands = np.mean(np.clip(body @ axis, 0, 1) ** 4 * np.where(is_flat, 1.0, 0.5))
        # Nor does someone who lies go far at right angles to their length.
        stands *= 1 + min(float(np.ptp(points[:, HIPS][:, axis == 0], axis=0).max()), 1.5)
        is_grounded = (lowest > -0.08) & (lowest < 0.16) & (heights[:, HIPS] > 0.04)
        # Whichever way a person leans or crawls, their lowest point keeps its height.
        wander = min(float(np.subtract(*np.percentile(lowest, (85, 15)))), 0.6)
        evidence = 3 * stands + 2.5 * is_grounded.mean() + 3 * _is_supported(points, axis).mean() - 4 * wander
        return float(evidence) + _LIKELY.get(name, 0.0) + 1.0 * (name == built)

    return max(AXES, key=score)


def _is_supported(points: Floats, up: Floats) -> Bools:
    """Tell for each pose (T, 30, 3) whether its weight is over its lowest parts along the axis `up`."""
    heights, level = points @ up, points[..., up == 0]
    is_down = (heights < heights.min(axis=1, keepdims=True) + 0.15)[..., None]
    low, high = np.where(is_down, level, np.inf).min(axis=1), np.where(is_down, level, -np.inf).max(axis=1)
    centre = level[:, _HEAVY].mean(axis=1)
    return np.all((centre > low - _SWAY) & (centre < high + _SWAY), axis=1)


def turn_up(up: str) -> Floats:
    """Return the turn that takes an axis to +Y. From +Z it maps (x, y, z) to (x, z, -y)."""
    return quat.between(AXES[up], AXES["+y"])


def is_mirrored(points: Floats) -> bool:
    """Tell whether the joints called left are on the right, by how the knees bend and the feet point."""
    right = quat.normalize(points[:, UPPER_LEG[1]] - points[:, UPPER_LEG[0]])
    votes = 0.0
    for side in Side:
        hip, knee, ankle = (points[:, joint[side]] for joint in (UPPER_LEG, LOWER_LEG, FOOT))
        thigh, shin = quat.normalize(knee - hip), quat.normalize(ankle - knee)
        foot = quat.normalize(points[:, TOE_TIP[side]] - ankle)
        votes += np.sum((np.cross(shin, thigh) + np.cross(shin, foot)) * right, axis=-1).mean()
    return bool(votes < -0.1)


def find_floor(joints: Floats) -> float:
    """Return the height of the floor under the humanoid's joints (T, 22, 3), in metres."""
    toes = joints[:, TOES, 1].min(axis=1)
    # In a run both feet are up for most of the time, and a stray frame may dip under the floor.
    planted = toes[toes < np.percentile(toes, 10) + 0.015]
    # Someone who lies down rests on their back, whatever their feet do.
    body = np.percentile(joints[:, :, 1].min(axis=1), 10)
    level = float(np.median(planted)) - TOE_HEIGHT
    return level if body > level - 0.03 else float(body) - 0.05


def without_dips(joints: Floats, rate: float) -> Floats:
    """Return the poses (T, 22, 3) but those in which the body sinks into the floor, as inertial suits let it.

    The floor is then the level that the body keeps most. Unless that is the file's own zero, what is lower
    may be the true floor beside a platform, and is taken for it if it lasts or lies at zero.
    """
    lowest = joints[:, :, 1].min(axis=1)
    ordered = np.sort(lowest)
    counts = np.searchsorted(ordered, ordered + _DIP_METRES) - np.arange(len(ordered))
    usual = ordered[counts.argmax()]
    is_kept = np.ones(len(joints), bool)
    for start, end in runs(lowest < usual - _DIP_METRES):
        bottom = lowest[start:end].min()
        if bottom > usual - 2 * _DIP_METRES:
            continue
        is_brief = end - start < _DIP_SECONDS * rate and (start > 0 and end < len(joints))
        if abs(usual) < min(_NEAR_ZERO, abs(bottom)) or (is_brief and abs(bottom) > _NEAR_ZERO):
            is_kept[start:end] = False
    return joints[is_kept] if counts.max() > max(np.sum(~is_kept), 0.25 * len(joints)) else joints
