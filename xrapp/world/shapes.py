"""The things in a scene as plain shapes: all that a renderer needs to know of them."""

from typing import Literal, NamedTuple

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3

ShapeKind = Literal["box", "sphere", "cylinder", "model"]


class Shape(NamedTuple):
    """A solid in world space, centred on its pose. A cylinder's axis is its Y."""

    kind: ShapeKind
    pose: Pose
    size: Vec3
    """Whole extents in metres along the pose's axes. For a model, the scale of each axis."""
    colour: Vec3 = (0.8, 0.8, 0.8)
    """sRGB, from 0 to 1."""
    model: str = ""
    """The path of a glTF file."""


class Label(NamedTuple):
    """Text in world space, which turns to face the viewer."""

    text: str
    position: Vec3
    height: float = 0.06
    """Of one line, in metres."""
    colour: Vec3 = (1.0, 1.0, 1.0)
