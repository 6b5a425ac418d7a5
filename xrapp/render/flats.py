"""Flat things that no light changes: plates, wrapped text and pictures, and the panels made of them."""

import struct
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import moderngl

from xrapp.render import lettering
from xrapp.render.context import build_program
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2, Vec3
from xrapp.world.panels import Panel, Widget

_PLATE, _LETTERS, _PICTURE = range(3)
_UNIFORM = struct.Struct("16f")
_KEPT_TEXTS = 128
_BOARD, _INK, _DIM, _ACCENT = (0.11, 0.12, 0.15), (0.96, 0.96, 0.97), (0.74, 0.76, 0.80), (0.13, 0.45, 0.90)
_BUTTONS = {"plain": (0.25, 0.27, 0.33), "pointed": (0.38, 0.41, 0.49), "chosen": _ACCENT}
_DISABLED, _DISABLED_INK = (0.15, 0.16, 0.20), (0.40, 0.42, 0.47)
_RADIUS, _PADDING = 0.008, 0.003

Align = Literal["middle", "top", "top left"]


class Flat(NamedTuple):
    values: bytes
    """The uniform of `flat.vert`."""
    texture: moderngl.Texture | None = None


def _flat(kind: int, pose: Pose, at: Vec2, size: Vec2, colour: Vec3, radius: float = 0.0) -> bytes:
    across, up = pose.rotate((size[0] / 2, 0.0, 0.0)), pose.rotate((0.0, size[1] / 2, 0.0))
    return _UNIFORM.pack(*pose.apply((*at, 0.0)), kind, *across, radius, *up, 0.0, *colour, 1.0)


def plate(pose: Pose, at: Vec2, size: Vec2, colour: Vec3, radius: float = _RADIUS) -> Flat:
    return Flat(_flat(_PLATE, pose, at, size, colour, min(radius, *(side / 2 for side in size))))


def picture(pose: Pose, size: Vec2, texture: moderngl.Texture) -> Flat:
    return Flat(_flat(_PICTURE, pose, (0.0, 0.0), size, (1.0, 1.0, 1.0)), texture)


class Flats:
    """Each text is lettered once, and kept while it is in use."""

    def __init__(self, context: moderngl.Context, corners: moderngl.Buffer) -> None:
        self._context = context
        program = build_program(context, "flat")
        self._uniform = program["flat_thing"]
        self._array = context.vertex_array(program, [(corners, "2f", "in_corner")])
        self._texts: dict[object, tuple[moderngl.Texture, float]] = {}
        self._blank = context.texture((1, 1), 1, bytes(1))

    def draw(self, flats: Iterable[Flat]) -> None:
        for values, texture in flats:
            (texture or self._blank).use(0)
            self._uniform.write(values)
            self._array.render(moderngl.TRIANGLE_STRIP, 4)

    def text(self, pose: Pose, box: Widget, colour: Vec3, align: Align = "middle") -> Flat:
        """Return a box's text, wrapped to its width."""
        (x, y), (width, height) = box.centre, box.size
        key = (box.text, width / box.line, height / box.line, align == "top left")
        # It goes to the end, so that the first are those that have been unused the longest.
        texture, scale = self._texts[key] = self._texts.pop(key) if key in self._texts else self._letter(*key)
        wide, high = (side * scale * box.line / lettering.LINE_PIXELS for side in texture.size)
        x -= (width - wide) / 2 * (align == "top left")
        y += (height - high) / 2 * (align != "middle")
        return Flat(_flat(_LETTERS, pose, (x, y), (wide, high), colour), texture)

    def forget_old(self, in_use: int) -> None:
        """Call this before a frame's texts are asked for."""
        while len(self._texts) > _KEPT_TEXTS + in_use:
            self._texts.pop(next(iter(self._texts)))[0].release()

    def panel(self, panel: Panel) -> list[Flat]:
        """Return its parts from the back to the front."""
        board = plate(panel.pose, (0.0, 0.0), panel.size, _BOARD, 2 * _RADIUS)
        return [board, *(part for widget in panel.widgets for part in self._widget(panel.pose, widget))]

    def _widget(self, pose: Pose, widget: Widget) -> Iterator[Flat]:
        kind, (x, y), (width, height), text, _, look, share = widget
        if kind == "slider":
            yield plate(pose, (x, y), (width, 0.008), _DIM if look == "pointed" else _BUTTONS["pointed"])
            for end in (-1, 1):
                yield plate(pose, (x + end * width / 2, y), (0.004, 0.028), _DIM)
            if share >= 0:
                yield plate(pose, (x + (share - 0.5) * width, y), (0.014, 0.044), _ACCENT)
        elif kind == "button":
            yield plate(pose, (x, y), (width, height), _BUTTONS.get(look, _DISABLED))
            if share > 0:
                yield plate(pose, (x - (1 - share) * width / 2, y), (share * width, height), _ACCENT)
            widget = widget._replace(size=(width - 2 * _PADDING, height))
        if text and widget.line > 0:
            ink = _DISABLED_INK if look == "disabled" else _DIM if kind == "note" else _INK
            yield self.text(
                pose, widget, ink, "top left" if kind == "page" else "top" if kind == "note" else "middle"
            )

    def _letter(
        self, text: str, width: float, height: float, is_left: bool
    ) -> tuple[moderngl.Texture, float]:
        cover, scale = lettering.paragraph(text, width, height, is_left)
        texture = self._context.texture(cover.shape[::-1], 1, cover)
        texture.build_mipmaps()
        texture.repeat_x = texture.repeat_y = False
        return texture, scale
