"""Mirrors. A reflection is drawn straight into the picture, through a hole that the depth buffer leaves open.

So it is as sharp as the rest, differs for each eye as it should, and costs only the pixels that it covers.
"""

import itertools
import math
from collections.abc import Iterable

import moderngl
import numpy as np

from xrapp.render.context import build_program
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.driver import View
from xrapp.world.shapes import Shape

_PROUD = 0.002
"""Metres by which the glass stands before its box, so that the two do not flicker."""
_BORDER, _FRAME_COLOUR = 0.04, (0.24, 0.2, 0.17)
_EVERYTHING_NEAR, _EVERYTHING_FAR, _FACE_FAR, _FACE = map(
    bytes, np.array([(1, 1, -1), (1, 1, 1), (0, 1, 1), (0, 0, 0)], np.float32)
)
"""The modes of `glass.vert`."""


class Mirror:
    """The +Z face of a box."""

    def __init__(self, box: Shape) -> None:
        width, height, depth = box.size
        self.frame = Shape("box", box.pose, (width + 2 * _BORDER, height + 2 * _BORDER, depth), _FRAME_COLOUR)
        face = self.face = box.pose @ Pose((0.0, 0.0, depth / 2 + _PROUD))
        self._from_world = face.inverse()
        self.plane: Floats = self._from_world.matrix()[2]
        """(4,): its product with a point is the distance in front of the glass."""
        self.reflection: Floats = np.eye(4) - 2 * np.outer([*self.plane[:3], 0.0], self.plane)
        self.placement = (face.matrix() * (width / 2, height / 2, 1, 1)).T.astype(np.float32).tobytes()
        signs = itertools.product((-0.5, 0.5), repeat=2)
        self._corners = [face.apply((x * width, y * height, 0.0)) for x, y in signs]

    def is_seen(self, view: View) -> bool:
        if not self._from_world.apply(view.pose.position)[2] > 0:
            return False
        left, right, bottom, top = view.tangents
        corners = map(view.pose.inverse().apply, self._corners)
        beyond = [(x < -left * z, x > -right * z, y < -bottom * z, y > -top * z) for x, y, z in corners]
        return not any(map(all, zip(*beyond)))


class Mirrors:
    """For each that is `seen`: `open` it and draw its reflection. Then `close` them, and draw the world."""

    def __init__(self, context: moderngl.Context, corners: moderngl.Buffer, boxes: Iterable[Shape]) -> None:
        self._context = context
        self.all = [Mirror(box) for box in boxes]
        program = build_program(context, "glass")
        self._placement, self._mode = program["world_from_face"], program["mode"]
        self._array = context.vertex_array(program, [(corners, "2f", "in_corner")])

    def seen(self, view: View) -> list[Mirror]:
        """Return them with the farthest first, so that a nearer one covers it."""
        found = (mirror for mirror in self.all if mirror.is_seen(view))
        return sorted(found, key=lambda mirror: -math.dist(mirror.face.position, view.pose.position))

    def open(self, mirror: Mirror) -> None:
        """Make the depth buffer refuse every pixel but the mirror's."""
        self._draw(mirror, _EVERYTHING_NEAR)
        self._draw(mirror, _FACE_FAR)

    def close(self, mirrors: list[Mirror]) -> None:
        """Leave the depth buffer empty but for the glass, which hides what lies behind it."""
        self._draw(mirrors[0], _EVERYTHING_FAR)
        for mirror in mirrors:
            self._draw(mirror, _FACE)

    def _draw(self, mirror: Mirror, mode: bytes) -> None:
        context, is_glass = self._context, mode == _FACE
        context.enable_only(moderngl.DEPTH_TEST | moderngl.BLEND)
        context.depth_func = "<=" if is_glass else "1"
        context.blend_func = (moderngl.ZERO, moderngl.SRC_COLOR if is_glass else moderngl.ONE)
        self._placement.write(mirror.placement)
        self._mode.write(mode)
        self._array.render(moderngl.TRIANGLE_STRIP)
