"""One rigid transform, in plain Python floats: for a single pose that is faster than numpy."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from xrapp.kernels import kernel
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3


class Pose(NamedTuple):
    """A position in metres and a unit quaternion x, y, z, w. A pose looks along its -Z."""

    position: Vec3 = (0.0, 0.0, 0.0)
    rotation: Quat = (0.0, 0.0, 0.0, 1.0)

    @staticmethod
    def of(position: Iterable[float], rotation: Iterable[float] = (0.0, 0.0, 0.0, 1.0)) -> "Pose":
        """Make a pose from any sequences or arrays, and bring the rotation to unit length."""
        px, py, pz = map(float, position)
        x, y, z, w = map(float, rotation)
        size = math.hypot(x, y, z, w) or math.nan
        return Pose((px, py, pz), (x / size, y / size, z / size, w / size))

    @staticmethod
    def of_row(row: Floats) -> "Pose":
        """Make a pose from (7,): position, then rotation."""
        px, py, pz, x, y, z, w = row.tolist()
        return Pose((px, py, pz), (x, y, z, w))

    @staticmethod
    def restored(stored: Iterable[Iterable[float]]) -> "Pose":
        """Make a pose again, bit for bit, from the two lists that a snapshot turns it into."""
        (px, py, pz), (x, y, z, w) = stored
        return Pose((px, py, pz), (x, y, z, w))

    @staticmethod
    def on_floor(x: float, z: float, heading: float = 0.0) -> "Pose":
        """Make an upright pose at floor level. Heading 0 faces -Z, and pi / 2 faces -X."""
        return Pose((float(x), 0.0, float(z)), (0.0, math.sin(heading / 2), 0.0, math.cos(heading / 2)))

    @property
    def heading(self) -> float:
        """The twist about +Y in radians, which stays defined when the pose looks straight down."""
        _, y, _, w = self.rotation
        return math.atan2(2 * y * w, w * w - y * y)

    @property
    def is_finite(self) -> bool:
        return math.isfinite(sum(self.position) + sum(self.rotation))

    def rotate(self, vector: Vec3) -> Vec3:
        """Take a direction from this pose's space to its parent's."""
        x, y, z, w = self.rotation
        vx, vy, vz = vector
        tx, ty, tz = 2 * (y * vz - z * vy), 2 * (z * vx - x * vz), 2 * (x * vy - y * vx)
        return (vx + w * tx + y * tz - z * ty, vy + w * ty + z * tx - x * tz, vz + w * tz + x * ty - y * tx)

    def apply(self, point: Vec3) -> Vec3:
        """Take a point from this pose's space to its parent's."""
        x, y, z = self.rotate(point)
        px, py, pz = self.position
        return (x + px, y + py, z + pz)

    def __matmul__(self, child: "Pose") -> "Pose":
        """Take `child` from this pose's space to its parent's."""
        ax, ay, az, aw = self.rotation
        bx, by, bz, bw = child.rotation
        rotation = (
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        )
        return Pose(self.apply(child.position), rotation)

    def inverse(self) -> "Pose":
        x, y, z, w = self.rotation
        px, py, pz = self.position
        back = Pose(rotation=(-x, -y, -z, w))
        return Pose(back.rotate((-px, -py, -pz)), back.rotation)

    def apply_rows(self, rows: Floats) -> Floats:
        """Take poses (N, 7) from this pose's space to its parent's, in the precision that they have."""
        moved = np.empty_like(rows)
        _apply_rows(self.position, self.rotation, rows, moved)
        return moved

    def matrix(self) -> Floats:
        """Return the transform (4, 4) that acts on column vectors."""
        x, y, z, w = self.rotation
        px, py, pz = self.position
        return np.array(
            [
                [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), px],
                [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), py],
                [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pz],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )


@kernel
def _apply_rows(position: Vec3, rotation: Quat, rows: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        scalar.put(out, i, scalar.add(position, scalar.rotate(rotation, scalar.vec_at(rows, i))))
        scalar.put(out, i, scalar.mul(rotation, scalar.quat_at(rows, i, 3)), 3)
