"""How a State's doors, props, shapes and labels are stored and tabulated."""

from typing import Any, get_args

from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Quat, Vec3
from xrapp.tracking.fields import (
    POSE,
    Choice,
    Column,
    Derived,
    Many,
    Number,
    One,
    Point,
    Record,
    Rotation,
    Text,
    point_column,
)
from xrapp.tracking.stream import Stream, Table
from xrapp.world.shapes import Label, Shape, ShapeKind
from xrapp.world.state import DoorState, PropState


def _door(id: str, leaves: tuple[Any, ...], held_left: bool, held_right: bool) -> DoorState:
    angles, handles = zip(*leaves)
    return DoorState(id, angles, handles, (held_left, held_right))


_LEAF = Record(
    "Leaf",
    lambda angle, front_handle, back_handle: (angle, (front_handle, back_handle)),
    (
        Number("angle", get=lambda leaf: leaf[0]),
        Point("front_handle", get=lambda leaf: leaf[1][0]),
        Point("back_handle", get=lambda leaf: leaf[1][1]),
    ),
)
_HANDLES = Column("handles", point_column("", "front_").headers + point_column("", "back_").headers)
_DOOR = Record(
    "Door",
    _door,
    (
        Number("held_left", "bool", get=lambda door: door.held[0]),
        Number("held_right", "bool", get=lambda door: door.held[1]),
        Text("id"),
        Many("leaves", _LEAF, get=lambda door: tuple(zip(door.angles, door.handles))),
        Derived("angles", column=Column("angles", ("angle_rad",))),
        Derived("handles", column=_HANDLES),
        Derived("held", "bool", column=Column("held", ("held_left", "held_right"), 0)),
    ),
)
DOORS = Stream("door", Many("doors", _DOOR, recurs=True), (Table("doors", _DOOR.columns, "leaf"),))

_PROP = Record(
    "Prop", PropState, (Text("id"), One("pose", POSE), Text("holder", column=Column("holder", ("holder",))))
)
PROPS = Stream("prop", Many("props", _PROP, recurs=True), (Table("props", _PROP.columns),))

OBJECTS = (DOORS, PROPS)
"""The streams of which a State has one sample for each `id`."""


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
