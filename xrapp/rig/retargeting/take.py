"""Motion on any skeleton, as a file holds it: what `retarget` turns into a `Clip`."""

from dataclasses import dataclass

from xrapp.spatial.types import Floats, Ints

MAX_JOINTS = 2_000
MAX_JOINT_FRAMES = 20_000_000
"""Frames times joints in one take: 40 minutes of 70 joints at 120 Hz."""


@dataclass(frozen=True, slots=True, eq=False)
class Take:
    """Evenly spaced poses in the file's own world space, with its own units and axes."""

    name: str
    rate: float
    """Frames a second."""
    names: tuple[str, ...]
    parents: Ints
    """(J,): -1 for a root. In a file's take, a parent comes before its children."""
    positions: Floats
    """(T, J, 3)."""
    rotations: Floats
    """(T, J, 4): world rotations."""
    rest_positions: Floats
    """(J, 3): the pose without animation, which need not be one that a person could hold."""
    rest_rotations: Floats
    """(J, 4): world rotations."""

    def __len__(self) -> int:
        return len(self.positions)
