"""Forward kinematics of whole clips, for any tree whose parents come before their children."""

import numpy as np

from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints


def world_rotations(parents: Ints, local: Floats) -> Floats:
    """Turn parent-relative rotations (..., J, 4) into world ones."""
    world = np.array(local, float)
    for joint, parent in enumerate(parents):
        if parent >= 0:
            world[..., joint, :] = quat.mul(world[..., parent, :], local[..., joint, :])
    return world


def local_rotations(parents: Ints, world: Floats) -> Floats:
    """Turn world rotations (..., J, 4) into parent-relative ones."""
    local = quat.mul(quat.inverse(world[..., parents, :]), world)
    local[..., parents < 0, :] = world[..., parents < 0, :]
    return local


def world_positions(parents: Ints, offsets: Floats, root: Floats, world: Floats) -> Floats:
    """Return joint positions (..., J, 3).

    `offsets` (J, 3) or (..., J, 3) are in each parent's space, `root` (..., 3) places the joints that
    have no parent, and `world` (..., J, 4) holds world rotations.
    """
    positions = quat.rotate(world[..., parents, :], offsets)
    for joint, parent in enumerate(parents):
        positions[..., joint, :] = (
            root if parent < 0 else positions[..., joint, :] + positions[..., parent, :]
        )
    return positions
