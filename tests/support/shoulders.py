"""Made-up limits, and marker trials of an arm whose true rotations are known."""

import numpy as np

from xrapp.rig.limits.anatomy import shoulder_rotation
from xrapp.rig.limits.kinds import Box, Cone, Surface
from xrapp.rig.limits.limit import mirror
from xrapp.spatial import quat
from xrapp.tracking.trial import Trial

RATE = 60.0
TRUNK = {"CLAV": (0, 0.1, -0.06), "C7": (0, 0.14, 0.06), "STRN": (0, -0.1, -0.1), "T10": (0, -0.1, 0.1)}


def random_rotations(count, seed=0):
    return quat.normalize(np.random.default_rng(seed).normal(size=(count, 4)))


def one_of_each():
    rng, (centre, axes) = np.random.default_rng(3), random_rotations(2, 5)
    return [
        Box("YXY", np.array([2.5, 0.2, -1.0]), np.array([4.0, 1.1, 0.3])),
        Box("ZXY", np.array([-0.5, -0.4, -1.0]), np.array([1.5, 1.1, 0.3])),
        Cone(centre, axes, np.array([1.2, 0.6]), np.array([-0.5, 1.0])),
        Surface(quat.mul(centre, quat.from_rotvec(rng.normal(size=(24, 3)) / 2)), rng.uniform(0.2, 0.5, 24)),
    ]


def sweep(seconds, size=1.0):
    """Return a right shoulder's rotations as it wanders through `size` of an everyday range."""
    t = np.arange(round(seconds * RATE)) / RATE
    return shoulder_rotation(
        0.7 + size * np.sin(1.1 * t), 1.2 + size * np.sin(2.3 * t), 0.7 * size * np.sin(3.7 * t)
    )


def arm_trial(right, bend=1.3, labels=None):
    """Return markers on the skin of someone who turns and leans, and moves both arms alike."""
    t = np.arange(len(right)) / RATE
    trunk = quat.from_rotvec(np.stack([0.4 * np.sin(t), 0.8 * t, 0.2 * np.cos(t)], axis=1))
    points = {name: np.broadcast_to(place, (len(t), 3)) for name, place in TRUNK.items()}
    for side, out, q in (("L", -1, mirror(right)), ("R", 1, right)):
        centre = np.array([0.18 * out, 0.06, 0.0])
        wrist = np.array([out * (0.29 + 0.26 * np.cos(bend)), 0, -0.26 * np.sin(bend)])
        points[f"{side}SHO"] = np.broadcast_to(centre + (0, 0.052, 0), (len(t), 3))
        for name, place in {
            "ELB": (0.29 * out, 0.034, 0),
            "WRA": wrist + (0, 0.03, 0),
            "WRB": wrist - (0, 0.03, 0),
        }.items():
            points[side + name] = centre + quat.rotate(q, place)
    positions = quat.rotate(trunk[:, None], np.stack(list(points.values()), axis=1)) + (0, 1.3, 0)
    return Trial("arms", RATE, tuple(map(labels or str, points)), positions)
