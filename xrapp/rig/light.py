"""A punctual light, in glTF's terms."""

import math
from typing import NamedTuple

import numpy as np

from xrapp.spatial.types import Floats, Vec2, Vec3

EVERY_WAY = (math.pi, math.pi)


class Light(NamedTuple):
    """A white surface that π lux fall on is shown as white."""

    position: Vec3 | None
    """None for parallel rays, as of the sun."""
    direction: Vec3 = (0.0, -1.0, 0.0)
    """In which it shines, of unit length."""
    colour: Vec3 = (1.0, 1.0, 1.0)
    """Linear."""
    intensity: float = 1.0
    """Candela, or lux for parallel rays."""
    range: float = 0.0
    """Metres at which it has faded out, or 0 for no end."""
    cone: Vec2 = EVERY_WAY
    """Radians from `direction` at which a spot begins to fade, and has faded."""

    def moved(self, matrix: Floats) -> "Light":
        """Return it under a matrix (4, 4), whose scale changes neither its intensity nor its range."""
        along = matrix[:3, :3] @ self.direction
        x, y, z = (along / (np.linalg.norm(along) or 1)).tolist()
        if self.position is None:
            return self._replace(direction=(x, y, z))
        a, b, c = (matrix[:3] @ (*self.position, 1.0)).tolist()
        return self._replace(position=(a, b, c), direction=(x, y, z))
