"""Markers, doors, props, shapes and labels, as parts of a recorded message."""

from functools import lru_cache
from typing import get_args

from xrapp.recording.cdr import Decoder, Encoder
from xrapp.recording.people_fields import POSE, read_pose, write_pose
from xrapp.recording.schemas import declare, define
from xrapp.spatial.pose import Pose
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.shared import SharedObject
from xrapp.world.shapes import Label, Shape, ShapeKind
from xrapp.world.state import DoorState, PropState

_KINDS = get_args(ShapeKind)

_MARKERS = define(
    "Markers",
    "float64 time",
    *("string names  # each ends with a line feed", "float32[] positions", "float32[] unlabelled"),
    *("string body_names", "float32[] bodies"),
)


@lru_cache(maxsize=64)
def _join(names: tuple[str, ...]) -> str:
    return "".join(name.replace("\n", " ") + "\n" for name in names)


@lru_cache(maxsize=64)
def _split(text: str) -> tuple[str, ...]:
    return tuple(text.split("\n")[:-1])


def write_markers(out: Encoder, markers: MarkerFrame) -> None:
    out.fixed(_MARKERS, markers.time)
    out.text(_join(markers.names))
    out.floats(markers.positions)
    out.floats(markers.unlabelled)
    out.text(_join(markers.body_names))
    out.floats(markers.bodies)


def read_markers(source: Decoder) -> MarkerFrame:
    (time,), names = source.fixed(_MARKERS), _split(source.text())
    markers = MarkerFrame(
        time, names, source.floats(), source.floats(), _split(source.text()), source.floats()
    )
    if (len(markers.positions), len(markers.bodies)) != (len(names), len(markers.body_names)):
        raise ValueError("markers and names differ in number")
    return markers


_SHARED = define(
    "SharedObject", "uint32 grab; bool held; bool passable", "string id", "string owner", "float32[] values"
)


def write_shared(out: Encoder, shared: SharedObject) -> None:
    out.fixed(_SHARED, shared.grab, shared.held, shared.passable)
    out.text(shared.id)
    out.text(shared.owner)
    out.floats(shared.values)


def read_shared(source: Decoder) -> SharedObject:
    grab, held, passable = source.fixed(_SHARED)
    return SharedObject(source.text(), source.text(), source.floats(), held, grab, passable)


_LEAF = define("Leaf", "float64 angle; float64[3] front_handle; float64[3] back_handle")
_DOOR = define("Door", "bool held_left; bool held_right", "string id", "Leaf[] leaves")


def write_door(out: Encoder, door: DoorState) -> None:
    out.fixed(_DOOR, *door.held)
    out.text(door.id)
    out.rows(_LEAF, [(angle, *front, *back) for angle, (front, back) in zip(door.angles, door.handles)])


def read_door(source: Decoder) -> DoorState:
    held, name = source.fixed(_DOOR), source.text()
    leaves = [source.fixed(_LEAF) for _ in range(source.count())]
    return DoorState(name, tuple([v[0] for v in leaves]), tuple([(v[1:4], v[4:]) for v in leaves]), held)


declare("Prop", "string id", "Pose pose", "string holder")


def write_prop(out: Encoder, prop: PropState) -> None:
    out.text(prop.id)
    write_pose(out, prop.pose)
    out.text(prop.holder)


def read_prop(source: Decoder) -> PropState:
    return PropState(source.text(), read_pose(source), source.text())


_SHAPE = define(
    "Shape",
    f"{POSE.text}; float64[3] size; float64[3] colour; uint8 kind  # {', '.join(_KINDS)}",
    "string model",
)


def write_shape(out: Encoder, shape: Shape) -> None:
    out.fixed(
        _SHAPE,
        *shape.pose.position,
        *shape.pose.rotation,
        *shape.size,
        *shape.colour,
        _KINDS.index(shape.kind),
    )
    out.text(shape.model)


def read_shape(source: Decoder) -> Shape:
    v = source.fixed(_SHAPE)
    return Shape(_KINDS[v[13]], Pose(v[:3], v[3:7]), v[7:10], v[10:13], source.text())


_LABEL = define("Label", "float64[3] position; float64 height; float64[3] colour", "string text")


def write_label(out: Encoder, label: Label) -> None:
    out.fixed(_LABEL, *label.position, label.height, *label.colour)
    out.text(label.text)


def read_label(source: Decoder) -> Label:
    values = source.fixed(_LABEL)
    return Label(source.text(), values[:3], values[3], values[4:])
