"""A stretch of humanoid motion: what readers, generators and fits hand to the bake and the writers."""

from dataclasses import dataclass, replace

import numpy as np

from xrapp.rig import humanoid, kinematics
from xrapp.rig.body import Body
from xrapp.spatial.types import Bools, Floats, Vec3


@dataclass(frozen=True, slots=True)
class Tag:
    """A name on the frames from `start` to `end`, in seconds from the clip's first frame."""

    name: str
    start: float = 0.0
    end: float = float("inf")
    joint: str = ""
    """For a contact with an object: the humanoid joint that touches it."""
    place: Vec3 | None = None
    """For a contact that no joint makes: its point in the clip's world, in metres."""

    def scaled(self, x: float, others: float) -> "Tag":
        """Return the tag of a clip whose world is scaled by `x` along X, and by `others` along Y and Z."""
        if self.place is None:
            return self
        return replace(self, place=(self.place[0] * x, self.place[1] * others, self.place[2] * others))


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """Evenly spaced poses of one actor, in world space, on the floor y = 0."""

    name: str
    rate: float
    """Frames a second."""
    offsets: Floats
    """(22, 3) metres: the actor's proportions, as `humanoid.DEFAULT_OFFSETS`."""
    hips: Floats
    """(T, 3) metres."""
    rotations: Floats
    """(T, 22, 4): world rotations."""
    tags: tuple[Tag, ...] = ()
    contacts: Bools | None = None
    """(T, 2): whether the left and right foot is planted. None leaves the bake to find out."""

    def __len__(self) -> int:
        return len(self.hips)

    @property
    def seconds(self) -> float:
        return (len(self) - 1) / self.rate

    def positions(self) -> Floats:
        """Return the joints (T, 22, 3) in metres."""
        return kinematics.world_positions(humanoid.PARENTS, self.offsets, self.hips, self.rotations)

    def body(self, frame: int) -> Body:
        """Return one frame."""
        rotations = self.rotations[frame]
        positions = kinematics.world_positions(humanoid.PARENTS, self.offsets, self.hips[frame], rotations)
        return Body(np.hstack([positions, rotations]), self.offsets)
