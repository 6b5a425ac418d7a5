"""The sun's shadows: a fine map round the focus in every frame, and one of all fixed things, drawn once."""

import math
from collections.abc import Callable

import moderngl
import numpy as np

from xrapp.render.context import TEXTURE_UNITS
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Vec3

FINE, WHOLE = 0, 1
PIXELS = 2048
REACH = 7.0
"""Metres from the focus within which moving things cast shadows."""

_DEPTH = 60.0
_FARTHEST = 150.0
"""Metres from the origin within which fixed things cast shadows."""
_GL_DEPTH_CLAMP = 0x864F


class ShadowMaps:
    """Both, as the halves of one texture."""

    def __init__(self, context: moderngl.Context) -> None:
        self._context, self._side = context, PIXELS
        self._depth = context.depth_texture((PIXELS, 2 * PIXELS))
        self._depth.compare_func = "<="
        self._depth.filter = (moderngl.LINEAR, moderngl.LINEAR)
        self._target = context.framebuffer(depth_attachment=self._depth)

    def fill(self, which: int, draw: Callable[[], None]) -> None:
        """Both faces cast a shadow, as does all that is nearer the sun than the map reaches."""
        half = self._target.viewport = (0, which * self._side, self._side, self._side)
        self._target.use()
        self._target.clear(depth=1.0, viewport=half)
        self._context.enable_only(moderngl.DEPTH_TEST)
        self._context.depth_func = "<="
        self._context.enable_direct(_GL_DEPTH_CLAMP)
        draw()
        self._context.disable_direct(_GL_DEPTH_CLAMP)

    def use(self) -> None:
        self._depth.use(TEXTURE_UNITS["shadows"])


def sun_axes(direction: Vec3) -> Floats:
    """Return the rows (3, 3): two axes across the rays, and then along them.

    An edge that runs almost along the texels or their diagonals has long steps, which no filter hides. So
    the texels are turned as far as can be from the world's axes, along which most edges run.
    """
    across = quat.normalize(np.cross(direction, np.eye(3)[np.abs(direction).argmin()]))
    up, turns = np.cross(across, direction), np.radians(np.arange(90))
    slants = np.arctan2(up, across) - turns[:, None]
    turn = turns[(np.abs(np.sin(4 * slants)) * (0.1 + np.abs(np.sin(2 * slants)))).min(axis=1).argmax()]
    across = math.cos(turn) * across + math.sin(turn) * up
    return np.stack([across, np.cross(across, direction), direction])


def round_focus(axes: list[list[float]], focus: Vec3) -> list[tuple[float, ...]]:
    """Return the rows (3, 4) from the world to the fine map's texture coordinates and depth."""
    texel = 2 * REACH / PIXELS
    x, y, z = focus if math.isfinite(sum(focus)) else (0.0, 0.0, 0.0)
    # Whole texels, or the edges of shadows crawl as the focus moves.
    return [
        (a / extent, b / extent, c / extent, 0.5 - round((a * x + b * y + c * z) / texel) * texel / extent)
        for (a, b, c), extent in zip(axes, (2 * REACH, 2 * REACH, _DEPTH))
    ]


def round_points(axes: Floats, points: Floats) -> Floats:
    """Return such rows for a map that holds `points` (N, 3), with square texels and a margin."""
    seen = points.clip(-_FARTHEST, _FARTHEST) @ axes.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    extents = np.maximum(high - low, 2 * REACH) * 1.05
    extents[:2] = extents[:2].max()
    return np.column_stack([axes / extents[:, None], 0.5 - (low + high) / 2 / extents])
