"""Learning the limits that are ranges of angles: the Euler box and the cone."""

import math
import warnings

import numpy as np

from xrapp.fit.limits.cloud import mean_rotation
from xrapp.rig.limits.kinds import ORDERS, Box, Cone
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Vec3

_SLACK = 1e-6
"""Radians round the outermost samples, so that rounding leaves them inside."""
_SEARCH_SAMPLES = 2000


def learn_box(rotations: Floats, order: str | None = None, trim: float = 0.0) -> Box:
    """Return the smallest box round rotations (N, 4), in the Euler order that allows least unless given.

    Each angle's range may leave out the share `trim` of the samples.
    """
    from scipy.spatial.transform import Rotation

    turns, boxes = Rotation.from_quat(rotations), []
    for each in [order] if order else ORDERS:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Gimbal lock")
            angles = turns.as_euler(each)
        low, high = np.array([_shortest_arc(column, trim) for column in angles.T]).T
        # Round gimbal lock a box is a thin wedge, which looks small and forbids the slightest wobble.
        is_locked = np.mean(_density(each, angles[:, 1]) < 0.1) > 0.1
        boxes.append((is_locked, Box(each, low, high)))
    return min(boxes, key=lambda found: (found[0], _box_volume(found[1])))[1]


def learn_cone(rotations: Floats, bone: Vec3 = (1.0, 0.0, 0.0), trim: float = 0.0) -> Cone:
    """Return the smallest cone round rotations (N, 4) of a segment that lies along `bone` at rest."""
    from scipy.optimize import minimize

    mean, to_bone = mean_rotation(rotations), quat.between((1.0, 0.0, 0.0), bone)
    few = rotations[:: math.ceil(len(rotations) / _SEARCH_SAMPLES)]

    def cone(shape: Floats, samples: Floats) -> Cone:
        """`shape` is the ellipse's turn about the bone, the axis's tilt (2), and the log of its aspect."""
        axes = quat.mul(to_bone, quat.from_rotvec((shape[0], 0.0, 0.0)))
        frame = quat.mul(quat.mul(mean, axes), quat.from_rotvec((0.0, shape[1], shape[2])))
        x, y, z, w = quat.mul(quat.inverse(frame), quat.mul(samples, axes)).T
        swing, about = 2 * np.arctan2(np.hypot(y, z), np.hypot(x, w)), np.arctan2(x, w) + np.arctan2(z, y)
        aspect = np.exp(np.clip(shape[3], -1.5, 1.5) * np.array([1, -1]))
        size = np.quantile(swing * np.hypot(np.cos(about) / aspect[0], np.sin(about) / aspect[1]), 1 - trim)
        twist = np.array(_shortest_arc(2 * np.arctan2(x, w), trim))
        return Cone(quat.mul(frame, quat.inverse(axes)), axes, size * aspect + _SLACK, twist)

    found = [
        minimize(
            lambda shape: _cone_volume(cone(shape, few)),
            start,
            method="Nelder-Mead",
            options={"initial_simplex": start + np.vstack([np.zeros(4), 0.3 * np.eye(4)]), "maxfev": 150},
        )
        for start in np.array([(0, 0, 0, 0), (math.pi / 4, 0, 0, 0)])
    ]
    return cone(min(found, key=lambda result: result.fun).x, rotations)


def _shortest_arc(angles: Floats, trim: float) -> tuple[float, float]:
    """Return the ends of the shortest arc that holds all angles but the share `trim`."""
    around = np.sort(angles % math.tau)
    ends = np.concatenate([around, around + math.tau])[math.ceil(len(around) * (1 - trim)) - 1 :]
    first = np.argmin(ends[: len(around)] - around)
    turns = math.tau * round((around[first] + ends[first]) / 2 / math.tau)
    return around[first] - turns - _SLACK, ends[first] - turns + _SLACK


def _box_volume(box: Box) -> float:
    """In the Haar measure, up to a constant factor."""
    middle = np.linspace(box.low[1], box.high[1], 50)
    return float(np.prod(box.high - box.low) * _density(box.order, middle).mean())


def _density(order: str, middle: Floats) -> Floats:
    return np.abs(np.sin(middle) if order[0] == order[2] else np.cos(middle))


def _cone_volume(cone: Cone) -> float:
    about = np.linspace(0.02, math.pi / 2 - 0.02, 40)
    rim = 1 / np.hypot(np.cos(about) / cone.swing[0], np.sin(about) / cone.swing[1])
    return float(np.ptp(cone.twist) * np.mean(1 - np.cos(np.minimum(rim, math.pi))))
