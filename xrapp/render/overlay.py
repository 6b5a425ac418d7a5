"""Lines, dots, text and shapes to draw over a State, for whoever explains or debugs one."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from xrapp.spatial.types import Floats, Vec3
from xrapp.world.panels import Panel
from xrapp.world.shapes import Label, Shape

# sRGB, and still distinct to people who confuse red and green.
ORANGE: Vec3 = (1.0, 0.62, 0.10)
BLUE: Vec3 = (0.20, 0.60, 1.0)
GREEN: Vec3 = (0.10, 0.85, 0.60)
RED: Vec3 = (0.95, 0.25, 0.25)
YELLOW: Vec3 = (1.0, 0.90, 0.25)
WHITE: Vec3 = (1.0, 1.0, 1.0)


@dataclass(slots=True)
class Overlay:
    """All in world space and metres. Lines and dots show faintly through what hides them; NaN is skipped."""

    labels: list[Label] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    strokes: list[Floats] = field(default_factory=list)
    """Arrays (N, 10): start, end, sRGB colour and width."""
    panels: list[Panel] = field(default_factory=list)

    def lines(
        self, starts: ArrayLike, ends: ArrayLike, colour: ArrayLike = WHITE, width: float = 0.01
    ) -> None:
        """Add lines from `starts` to `ends` (N, 3), with one colour or one each."""
        first, second = np.broadcast_arrays(np.reshape(starts, (-1, 3)), np.reshape(ends, (-1, 3)))
        rows = np.empty((len(first), 10), np.float32)
        rows[:, 0:3], rows[:, 3:6], rows[:, 6:9], rows[:, 9] = first, second, colour, width
        self.strokes.append(rows)

    def points(self, positions: ArrayLike, colour: ArrayLike = WHITE, size: float = 0.03) -> None:
        """Add dots (N, 3) whose diameter is `size`."""
        self.lines(positions, positions, colour, size)

    def path(self, points: ArrayLike, colour: ArrayLike = WHITE, width: float = 0.01) -> None:
        """Add a line through `points` (N, 3)."""
        corners = np.reshape(points, (-1, 3))
        self.lines(corners[:-1], corners[1:], colour, width)

    def arrows(
        self, starts: ArrayLike, vectors: ArrayLike, colour: Vec3 = WHITE, width: float = 0.01
    ) -> None:
        """Add arrows (N, 3) whose heads lie level."""
        along = np.reshape(vectors, (-1, 3))
        tips = np.reshape(starts, (-1, 3)) + along
        back = -along * np.minimum(0.35, 0.1 / np.maximum(np.linalg.norm(along, axis=1, keepdims=True), 1e-9))
        aside = back[:, ::-1] * (0.5, 0.0, -0.5)
        for ends in (tips - along, tips + back + aside, tips + back - aside):
            self.lines(tips, ends, colour, width)
