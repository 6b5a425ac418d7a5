"""Desktop cameras: a lens, and an orbit about a point."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xrapp.render.sight import Obstacles
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.driver import View

FIELD = math.radians(38)
"""From the bottom to the top of the picture."""
ELEVATION = math.radians(11)
WALL_MARGIN = 0.15
"""Metres that a camera keeps from a wall."""


def lens(pose: Pose, aspect: float, field: float = FIELD) -> View:
    """Return a centred view whose vertical field is `field` radians."""
    top = math.tan(field / 2)
    return View(pose, (-top * aspect, top * aspect, -top, top))


def looking(position: Vec3, heading: float, pitch: float) -> Pose:
    """Return a pose without roll. A positive pitch looks up."""
    tilt = Pose(rotation=(math.sin(pitch / 2), 0.0, 0.0, math.cos(pitch / 2)))
    return Pose(position, (Pose.on_floor(0, 0, heading) @ tilt).rotation)


@dataclass(frozen=True, slots=True)
class Orbit:
    """A camera on a sphere about `target`."""

    target: Vec3
    bearing: float
    """The heading from the target to the camera, in radians."""
    elevation: float = ELEVATION
    distance: float = 3.0

    @staticmethod
    def through(eye: Vec3, target: Vec3) -> "Orbit":
        """Return the orbit whose camera is at `eye`. From straight above, -Z is up in the picture."""
        x, y, z = (a - b for a, b in zip(eye, target))
        bearing = math.atan2(-x, -z) if x or z else math.pi
        return Orbit(target, bearing, math.atan2(y, math.hypot(x, z)), math.hypot(x, y, z))

    @property
    def pose(self) -> Pose:
        return looking(self.target, self.bearing + math.pi, -self.elevation) @ Pose((0.0, 0.0, self.distance))

    def fitted(self, points: Floats, aspect: float, margin: float = 0.2) -> "Orbit":
        """Return the orbit in this direction that just shows `points` (N, 3) and `margin` metres more."""
        axes = self.pose.matrix()[:3, :3]
        local = points @ axes
        centre = (local.min(axis=0) + local.max(axis=0)) / 2
        slopes = math.tan(FIELD / 2) * np.array([aspect, 1.0])
        needed = ((np.abs(local - centre)[:, :2] + margin) / slopes).max(axis=1) + (local - centre)[:, 2]
        x, y, z = (axes @ centre).tolist()
        return replace(self, target=(x, y, z), distance=float(needed.max()))

    def clear_of(self, obstacles: Obstacles) -> "Orbit":
        """Return this orbit drawn in, if need be, to the near side of any wall."""
        share = obstacles.clear_share(np.array(self.target), np.array(self.pose.position), WALL_MARGIN)
        return replace(self, distance=self.distance * float(share))
