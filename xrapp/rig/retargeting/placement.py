"""Finding a take's unit, up axis, handedness and floor from the body that moves in it."""

import math

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.humanoid import FOOT, HEAD, HIPS, LOWER_LEG, TOES, UPPER_LEG, Side
from xrapp.rig.retargeting.skeleton import TOE_TIP
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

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
_LIKELY = {"+y": 0.35, "+z": 0.25}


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
    body = quat.normalize(points[:, HEAD] - points[:, FOOT].mean(axis=1)).mean(axis=0)
    lowest = {name: (points @ axis).min(axis=1) for name, axis in AXES.items()}
    grounded = {name: np.mean(np.abs(low - 0.03) < 0.13) for name, low in lowest.items()}
    built = None if rest_up is None else max(AXES, key=lambda name: rest_up @ AXES[name])

    def score(name: str) -> float:
        # Whichever way a person leans or crawls, their lowest point keeps its height.
        wander = min(float(np.std(lowest[name])), 0.5)
        return float(body @ AXES[name]) - wander + _LIKELY.get(name, 0.0) + 0.15 * (name == built)

    best = max(AXES, key=score)
    if built is None or grounded[built] < 0.9 or grounded[best] > 0.5:
        return best
    # Someone who lies has their whole body just over the floor, and it is not the body's own axis.
    hips = np.median(points[:, HIPS], axis=0)
    return built if hips @ AXES[built] > 0.04 and np.median(lowest[built]) > -0.05 else best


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
