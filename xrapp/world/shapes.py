"""The things in a scene as plain shapes: all that a renderer needs, and how they are recorded."""

import math
from typing import Any, Literal, NamedTuple, get_args

from xrapp.errors import XrappError, suggest
from xrapp.formats.values import extents, numbers, pose_of
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Quat, Vec3
from xrapp.tracking.fields import Choice, Number, Point, Record, Rotation, Text

ShapeKind = Literal["box", "sphere", "cylinder", "model"]

BUILT_IN: tuple[ShapeKind, ...] = ("box", "sphere", "cylinder")
STEEL = (0.8, 0.81, 0.83)
_HALF = math.sqrt(0.5)
ALONG_X, ALONG_Z = (0.0, 0.0, _HALF, _HALF), (_HALF, 0.0, 0.0, _HALF)
"""These lay a cylinder's axis along X and along Z."""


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


def box_at(spot: Pose, centre: Vec3, size: Vec3, colour: Vec3) -> Shape:
    return Shape("box", Pose(spot.apply(centre), spot.rotation), size, colour)


def colour_of(colour: Any) -> Vec3:
    return numbers("colour", colour, 3, 0, 1)


def shape_of(shape: Any, position: Any, rotation: Any, size: Any, colour: Any) -> Shape:
    """Check a command's arguments. `size` is one number or three."""
    if not isinstance(shape, str) or shape not in BUILT_IN:
        raise XrappError(f"There is no shape {shape!r:.80}. {suggest(str(shape), BUILT_IN)}")
    kind = BUILT_IN[BUILT_IN.index(shape)]
    return Shape(kind, pose_of(position, rotation), extents("size", size, 3, 0.001, 10), colour_of(colour))


def _shape(position: Vec3, rotation: Quat, **fields: Any) -> Shape:
    return Shape(pose=Pose(position, rotation), **fields)


SHAPE = Record(
    "Shape",
    _shape,
    (
        Point("position", get="pose.position"),
        Rotation("rotation", get="pose.rotation"),
        Number("size", "float64[3]"),
        Number("colour", "float64[3]"),
        Choice("kind", values=get_args(ShapeKind)),
        Text("model"),
    ),
)
LABEL = Record(
    "Label", Label, (Point("position"), Number("height"), Number("colour", "float64[3]"), Text("text"))
)
