"""What lies between two values. `share` runs from 0 at the first to 1 at the second."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Quat, Vec3


def points(a: Vec3, b: Vec3, share: float) -> Vec3:
    return scalar.lerp(a, b, share)


def rotations(a: Quat, b: Quat, share: float) -> Quat:
    return scalar.nlerp(a, b, share)


def poses(a: Pose, b: Pose, share: float) -> Pose:
    return Pose(points(a.position, b.position, share), rotations(a.rotation, b.rotation, share))


@kernel
def rows(a: Floats, b: Floats, share: float) -> Floats:
    """Blend poses (N, 7)."""
    out = np.empty_like(a)
    for i in range(len(a)):
        scalar.put(out, i, scalar.lerp(scalar.vec_at(a, i), scalar.vec_at(b, i), share))
        scalar.put(out, i, scalar.nlerp(scalar.quat_at(a, i, 3), scalar.quat_at(b, i, 3), share), 3)
    return out


def is_jump(a: Pose, b: Pose, seconds: float, fastest: tuple[float, float]) -> bool:
    """Whether the way takes more than `fastest`, in metres and in radians a second."""
    alike = abs(sum(p * q for p, q in zip(a.rotation, b.rotation)))
    metres, radians = math.dist(a.position, b.position), 2 * math.acos(min(alike, 1.0))
    return not (metres <= fastest[0] * seconds and radians <= fastest[1] * seconds)


def warm_up() -> None:
    one = np.array([(0, 0, 0, 0, 0, 0, 1)], np.float32)
    poses(Pose(), Pose(), 0.5).apply_rows(rows(one, one, 0.5))
