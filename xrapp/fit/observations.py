"""What a solver can be told about a pose, besides its model's markers.

Every observation comes down to points fixed in a segment and the places where they should be, so a new
kind needs no derivatives of its own: subclass `Observation`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3

_AT_JOINT = Pose()


@dataclass
class Observation(ABC):
    """Something known about `segment`. Its fields may change between solves."""

    segment: str
    weight: float = field(default=1.0, kw_only=True)
    """Beside a marker of average weight."""

    @abstractmethod
    def offsets(self) -> Floats:
        """Return its points (N, 3) in the segment's space, in metres. A solver reads them once."""

    @abstractmethod
    def targets(self) -> Floats:
        """Return where they should be now (N, 3) in world space, or NaN."""


@dataclass
class SeenPoint(Observation):
    """A marker that the model does not list."""

    offset: Vec3
    position: Vec3 | None = None

    def offsets(self) -> Floats:
        return np.array([self.offset], float)

    def targets(self) -> Floats:
        return np.array([(np.nan,) * 3 if self.position is None else self.position], float)


@dataclass
class SeenBody(Observation):
    """The pose of a rigid body, such as a headset, that sits at `mount` in the segment's space."""

    mount: Pose = _AT_JOINT
    pose: Pose | None = None
    radius: float = 0.1
    """Metres: a turn by one radian costs as much as a shift by this."""

    def offsets(self) -> Floats:
        return self._corners(self.mount)

    def targets(self) -> Floats:
        return np.full((4, 3), np.nan) if self.pose is None else self._corners(self.pose)

    def _corners(self, pose: Pose) -> Floats:
        # A regular tetrahedron weighs all axes of rotation alike, and keeps them apart from position.
        corners = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) * self.radius / np.sqrt(2)
        return np.array([pose.apply((x, y, z)) for x, y, z in corners.tolist()])


@dataclass
class FloorPin(Observation):
    """A point that stays on one `spot` (x, z) of the floor, or is free while that is None."""

    offset: Vec3
    spot: tuple[float, float] | None = None
    height: float = 0.0

    def offsets(self) -> Floats:
        return np.array([self.offset], float)

    def targets(self) -> Floats:
        x, z = (np.nan, np.nan) if self.spot is None else self.spot
        return np.array([(x, self.height, z)])
