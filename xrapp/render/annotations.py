"""The passes that draw over the lit scene: strokes and labels."""

import struct
from collections.abc import Sequence

import moderngl
import numpy as np

from xrapp.render import lettering
from xrapp.render.context import build_program
from xrapp.spatial.types import Floats
from xrapp.world.shapes import Label

_KEPT_TEXTS = 256
_HIDDEN_OPACITY = 0.45
_LABEL = struct.Struct("8f")
"""The uniform of `label.vert`."""


class Strokes:
    """Lines and dots, as `Overlay.strokes` holds them."""

    def __init__(self, context: moderngl.Context, corners: moderngl.Buffer) -> None:
        self._context = context
        program = build_program(context, "stroke")
        self._opacity = program["opacity"]
        self._buffer = context.buffer(reserve=40, dynamic=True)
        rows = (self._buffer, "3f 3f 3f 1f/i", "in_start", "in_end", "in_colour", "in_width")
        self._array = context.vertex_array(program, [(corners, "2f", "in_corner"), rows])
        self._count = 0

    def upload(self, strokes: Sequence[Floats]) -> None:
        self._count = 0
        if not strokes:
            return
        rows = np.concatenate(strokes, dtype=np.float32)
        rows = rows[np.isfinite(rows.sum(axis=1))]
        self._count = len(rows)
        if self._count:
            self._buffer.orphan(rows.nbytes)
            self._buffer.write(rows)

    def draw(self) -> None:
        if not self._count:
            return
        for depth_test, opacity in ((">", _HIDDEN_OPACITY), ("<=", 1.0)):
            self._context.depth_func = depth_test
            self._opacity.value = opacity
            self._array.render(moderngl.TRIANGLE_STRIP, 4, instances=self._count)


class Labels:
    """Text that faces the eye. Each text is lettered once, and kept while it is in use."""

    def __init__(self, context: moderngl.Context, corners: moderngl.Buffer) -> None:
        self._context = context
        program = build_program(context, "label")
        self._uniform = program["label"]
        self._array = context.vertex_array(program, [(corners, "2f", "in_corner")])
        self._textures: dict[str, moderngl.Texture] = {}
        self._draws: list[tuple[moderngl.Texture, bytes]] = []

    def upload(self, labels: Sequence[Label]) -> None:
        if len(self._textures) > len(labels) + _KEPT_TEXTS:
            for text in self._textures.keys() - {label.text for label in labels}:
                self._textures.pop(text).release()
        self._draws = []
        for text, position, height, colour in labels:
            if text:
                texture = self._textures.get(text) or self._letter(text)
                half = height / lettering.LINE_PIXELS / 2
                width, rows = texture.size
                self._draws.append((texture, _LABEL.pack(*position, width * half, *colour, rows * half)))

    def draw(self) -> None:
        for texture, values in self._draws:
            texture.use(0)
            self._uniform.write(values)
            self._array.render(moderngl.TRIANGLE_STRIP, 4)

    def _letter(self, text: str) -> moderngl.Texture:
        picture = lettering.letter(text)
        texture = self._textures[text] = self._context.texture(picture.shape[1::-1], 2, picture)
        texture.build_mipmaps()
        texture.repeat_x = texture.repeat_y = False
        return texture
