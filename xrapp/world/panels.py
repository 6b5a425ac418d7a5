"""Panels as plain data: flat boards of text, buttons and sliders, which any display can draw."""

import math
from typing import Any, Literal, NamedTuple, get_args

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Quat, Vec2, Vec3
from xrapp.tracking.fields import Choice, Many, Number, Point, Record, Rotation, Text

WidgetKind = Literal["text", "page", "note", "button", "slider"]
WidgetLook = Literal["plain", "pointed", "chosen", "disabled"]


class Widget(NamedTuple):
    """A box on a panel. Its text is wrapped, and made smaller if it would not fit.

    A `text` is centred, a `page` begins at the top left, and a `note` is centred, dim and at the top.
    """

    kind: WidgetKind
    centre: Vec2
    """Metres to the right of and above the panel's middle."""
    size: Vec2
    text: str = ""
    line: float = 0.028
    """The height of a line of text, in metres."""
    look: WidgetLook = "plain"
    share: float = -1.0
    """From 0 to 1: where a slider's knob is, or how far a button is filled. It is negative for neither."""

    def holds(self, x: float, y: float, margin: float = 0.004) -> bool:
        (across, up), (width, height) = self.centre, self.size
        return abs(x - across) <= width / 2 + margin and abs(y - up) <= height / 2 + margin


class Beam(NamedTuple):
    """A pointer in world space. A fingertip's has no length."""

    start: Vec3
    end: Vec3


class Panel(NamedTuple):
    """It is centred on its pose, and is read from its +Z."""

    id: str
    pose: Pose
    size: Vec2
    widgets: tuple[Widget, ...]
    beams: tuple[Beam, ...] = ()

    def hit(self, origin: Vec3, direction: Vec3) -> Vec2 | None:
        """Return where a ray in world space meets the front, in the widgets' coordinates."""
        inverse = self.pose.inverse()
        (x, y, z), (dx, dy, dz) = inverse.apply(origin), inverse.rotate(direction)
        if not (z > 0 and dz < -1e-6):
            return None
        x, y = x - dx * z / dz, y - dy * z / dz
        return (x, y) if self.holds(x, y) else None

    def holds(self, x: float, y: float) -> bool:
        return abs(x) <= self.size[0] / 2 and abs(y) <= self.size[1] / 2


def facing(position: Vec3, eyes: Vec3) -> Pose:
    """Return a pose without roll whose +Z points from `position` to `eyes`."""
    x, y, z = (a - b for a, b in zip(eyes, position))
    half = -math.atan2(y, math.hypot(x, z)) / 2
    turn = Pose.on_floor(0.0, 0.0, math.atan2(x, z)) @ Pose(
        rotation=(math.sin(half), 0.0, 0.0, math.cos(half))
    )
    return Pose(position, turn.rotation)


def _panel(position: Vec3, rotation: Quat, **fields: Any) -> Panel:
    return Panel(pose=Pose(position, rotation), **fields)


_WIDGET = Record(
    "Widget",
    Widget,
    (
        *(Number("centre", "float64[2]"), Number("size", "float64[2]"), Number("line"), Number("share")),
        *(Choice("kind", values=get_args(WidgetKind)), Choice("look", values=get_args(WidgetLook))),
        Text("text"),
    ),
)
PANEL = Record(
    "Panel",
    _panel,
    (
        Point("position", get="pose.position"),
        Rotation("rotation", get="pose.rotation"),
        Number("size", "float64[2]"),
        Text("id"),
        Many("widgets", _WIDGET),
        Many("beams", Record("Beam", Beam, (Point("start"), Point("end")))),
    ),
)
