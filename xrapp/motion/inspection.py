"""What a matcher is doing, for a panel."""

from typing import NamedTuple

import numpy as np

from xrapp.motion.root import Root
from xrapp.motion.steering import Path
from xrapp.spatial.types import Floats


class Inspection(NamedTuple):
    wanted: Floats
    """(4, 3): world x, z and heading, now and at `PATH_TIMES`."""
    matched: Floats
    """(4, 3): where the playing clip would go from here."""
    clip: str
    seconds: float
    """The time in that clip."""
    rate: float
    costs: dict[str, float]
    """Each feature's cost at the last search."""
    weights: dict[str, float]


def in_world(path: Path, root: Root) -> Floats:
    """Return the root and the points of `path` as rows of x, z and heading."""
    places = [(root.position + way, root.heading + turned) for way, turned in [(0j, 0.0), *path]]
    return np.array([(place.real, place.imag, heading) for place, heading in places])
