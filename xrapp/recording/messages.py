"""Frames and States as ROS 2 messages: each type's definition stands beside its writer and reader."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeVar, get_args

import numpy as np

from xrapp.hands.hand import Gesture, Hand, HandStatus, ShownHand
from xrapp.recording.cdr import Decoder, Encoder, Fixed, Memo, Recent
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Button, Command, Controller, Frame, Intent, Reading
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.shapes import Label, Shape, ShapeKind
from xrapp.world.state import DoorState, Event, PropState, State

T = TypeVar("T")

_TYPES: dict[str, str] = {}
_GESTURES = tuple(map(Gesture, range(8)))
_SIDES, _STATUSES, _KINDS = tuple(Side), tuple(HandStatus), get_args(ShapeKind)


def schema(name: str) -> bytes:
    """Return the `ros2msg` definition of a type, followed by those that it uses."""
    names = [name]
    for each in names:
        names += [
            used for used in dict.fromkeys(re.findall(r"^[A-Z]\w+", _TYPES[each], re.M)) if used not in names
        ]
    used = (f"\n{'=' * 80}\nMSG: xrapp_msgs/{each}\n{_TYPES[each]}" for each in names[1:])
    return (_TYPES[name] + "".join(used) + "\n").encode()


def _define(name: str, fixed: str, *rest: str) -> Fixed:
    """Declare a type: its fields of fixed size, parted by "; ", then the others."""
    fields = Fixed(fixed.replace("; ", "\n"))
    _TYPES[name] = "\n".join([fields.text, *rest])
    return fields


def _rows(data: bytes, columns: int) -> Floats:
    # A copy, because kernels are compiled for arrays that can be written.
    return np.ndarray((len(data) // (4 * columns), columns), np.float32, bytearray(data))


def _pair(items: Sequence[tuple[int, T]]) -> tuple[T | None, T | None]:
    by_side = dict(items)
    return (by_side.get(0), by_side.get(1))


def _present(pair: Sequence[T | None]) -> list[tuple[int, T]]:
    return [(side, item) for side, item in enumerate(pair) if item is not None]


_POSE = _define("Pose", "float64[3] position; float64[4] rotation")


def _write_pose(out: Encoder, pose: Pose) -> None:
    out.fixed(_POSE, *pose.position, *pose.rotation)


def _read_pose(source: Decoder) -> Pose:
    values = source.fixed(_POSE)
    return Pose(values[:3], values[3:])


_HAND_FIELDS = "float64 scale; float64 confidence; float64 pinch; float32[182] joints; uint8 side; bool valid"
_HAND = _define("Hand", _HAND_FIELDS)
_SHOWN_HAND = _define("ShownHand", f"float64 opacity; {_HAND_FIELDS}; uint8 status; uint8 gestures")


def _hand_values(side: int, hand: Hand) -> tuple[Any, ...]:
    return (hand.scale, hand.confidence, hand.pinch, hand.joints.tobytes(), side, hand.valid)


def _hand_of(scale: float, confidence: float, pinch: float, joints: bytes, side: int, valid: bool) -> Hand:
    return Hand(_SIDES[side], _rows(joints, 7), scale, valid, confidence, pinch)


def _write_hand(out: Encoder, item: tuple[int, Hand]) -> None:
    out.fixed(_HAND, *_hand_values(*item))


def _read_hand(source: Decoder) -> tuple[int, Hand]:
    hand = _hand_of(*source.fixed(_HAND))
    return hand.side, hand


def _write_shown_hand(out: Encoder, item: tuple[int, ShownHand]) -> None:
    side, shown = item
    out.fixed(_SHOWN_HAND, shown.opacity, *_hand_values(side, shown.hand), shown.status, shown.gestures)


def _read_shown_hand(source: Decoder) -> tuple[int, ShownHand]:
    opacity, *values, status, gestures = source.fixed(_SHOWN_HAND)
    hand = _hand_of(*values)
    return hand.side, ShownHand(hand, _STATUSES[status], opacity, _GESTURES[gestures])


_BODY = _define("Body", "float32[154] joints; float32[66] offsets; uint8[22] source")


def _write_body(out: Encoder, body: Body) -> None:
    out.fixed(_BODY, body.joints.tobytes(), body.offsets.tobytes(), body.source.tobytes())


def _read_body(source: Decoder) -> Body:
    joints, offsets, sources = source.fixed(_BODY)
    return Body(_rows(joints, 7), _rows(offsets, 3), np.frombuffer(bytearray(sources), np.uint8))


_PERSON = _define(
    "Person",
    "float64 time; uint32 jumps",
    *("string name", "string avatar", "Pose[] head", "ShownHand[] hands", "Body[] body"),
)


def _write_person(out: Encoder, person: Person) -> None:
    out.fixed(_PERSON, person.time, person.jumps)
    out.text(person.name)
    out.text(person.avatar)
    out.maybe(_write_pose, person.head)
    out.each(_write_shown_hand, _present(person.hands))
    out.maybe(_write_body, person.body)


def _read_person(source: Decoder) -> Person:
    (time, jumps), name, avatar = source.fixed(_PERSON), source.text(), source.text()
    head, hands = source.maybe(_read_pose), _pair(source.each(_read_shown_hand))
    return Person(name, head, hands, source.maybe(_read_body), time, jumps, avatar)


_CONTROLLER = _define(
    "Controller", "float64 trigger; float64 squeeze; uint32 buttons; uint8 side", "Pose grip", "Pose aim"
)


def _write_controller(out: Encoder, item: tuple[int, Controller]) -> None:
    side, controller = item
    out.fixed(_CONTROLLER, controller.trigger, controller.squeeze, controller.buttons, side)
    _write_pose(out, controller.grip)
    _write_pose(out, controller.aim)


def _read_controller(source: Decoder) -> tuple[int, Controller]:
    trigger, squeeze, buttons, side = source.fixed(_CONTROLLER)
    return side, Controller(_read_pose(source), _read_pose(source), trigger, squeeze, Button(buttons))


_INTENT = _define("Intent", "float64[2] stick; float64[2] move; float64 face")


def _write_intent(out: Encoder, intent: Intent) -> None:
    out.fixed(_INTENT, *intent.stick, *intent.move, intent.face)


def _read_intent(source: Decoder) -> Intent:
    right, ahead, x, z, face = source.fixed(_INTENT)
    return Intent((right, ahead), (x, z), face)


_MARKERS = _define(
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


def _write_markers(out: Encoder, markers: MarkerFrame) -> None:
    out.fixed(_MARKERS, markers.time)
    out.text(_join(markers.names))
    out.floats(markers.positions)
    out.floats(markers.unlabelled)
    out.text(_join(markers.body_names))
    out.floats(markers.bodies)


def _read_markers(source: Decoder) -> MarkerFrame:
    (time,), names = source.fixed(_MARKERS), _split(source.text())
    markers = MarkerFrame(
        time, names, source.floats(), source.floats(), _split(source.text()), source.floats()
    )
    if (len(markers.positions), len(markers.bodies)) != (len(names), len(markers.body_names)):
        raise ValueError("markers and names differ in number")
    return markers


_SHARED = _define(
    "SharedObject", "uint32 grab; bool held; bool passable", "string id", "string owner", "float32[] values"
)


def _write_shared(out: Encoder, shared: SharedObject) -> None:
    out.fixed(_SHARED, shared.grab, shared.held, shared.passable)
    out.text(shared.id)
    out.text(shared.owner)
    out.floats(shared.values)


def _read_shared(source: Decoder) -> SharedObject:
    grab, held, passable = source.fixed(_SHARED)
    return SharedObject(source.text(), source.text(), source.floats(), held, grab, passable)


_TYPES["Note"] = "string name\nstring json"


def _write_note(out: Encoder, note: Command | Event) -> None:
    out.text(note.name)
    out.text(note.text)


def _read_command(source: Decoder) -> Command:
    return Command(source.text(), source.text())


def _read_event(source: Decoder) -> Event:
    return Event(source.text(), source.text())


_LEAF = _define("Leaf", "float64 angle; float64[3] front_handle; float64[3] back_handle")
_DOOR = _define("Door", "bool held_left; bool held_right", "string id", "Leaf[] leaves")


def _write_door(out: Encoder, door: DoorState) -> None:
    out.fixed(_DOOR, *door.held)
    out.text(door.id)
    out.count(len(door.angles))
    for angle, (front, back) in zip(door.angles, door.handles):
        out.fixed(_LEAF, angle, *front, *back)


def _read_door(source: Decoder) -> DoorState:
    held, name = source.fixed(_DOOR), source.text()
    leaves = [source.fixed(_LEAF) for _ in range(source.count())]
    return DoorState(name, tuple([v[0] for v in leaves]), tuple([(v[1:4], v[4:]) for v in leaves]), held)


_TYPES["Prop"] = "string id\nPose pose\nstring holder"


def _write_prop(out: Encoder, prop: PropState) -> None:
    out.text(prop.id)
    _write_pose(out, prop.pose)
    out.text(prop.holder)


def _read_prop(source: Decoder) -> PropState:
    return PropState(source.text(), _read_pose(source), source.text())


_SHAPE = _define(
    "Shape",
    f"{_POSE.text}; float64[3] size; float64[3] colour; uint8 kind  # {', '.join(_KINDS)}",
    "string model",
)


def _write_shape(out: Encoder, shape: Shape) -> None:
    out.fixed(
        _SHAPE,
        *shape.pose.position,
        *shape.pose.rotation,
        *shape.size,
        *shape.colour,
        _KINDS.index(shape.kind),
    )
    out.text(shape.model)


def _read_shape(source: Decoder) -> Shape:
    v = source.fixed(_SHAPE)
    return Shape(_KINDS[v[13]], Pose(v[:3], v[3:7]), v[7:10], v[10:13], source.text())


_LABEL = _define("Label", "float64[3] position; float64 height; float64[3] colour", "string text")


def _write_label(out: Encoder, label: Label) -> None:
    out.fixed(_LABEL, *label.position, label.height, *label.colour)
    out.text(label.text)


def _read_label(source: Decoder) -> Label:
    values = source.fixed(_LABEL)
    return Label(source.text(), values[:3], values[3], values[4:])


_READING = _define(
    "Reading", "float64 device_time", "Pose[] head", "Hand[] hands", "Controller[] controllers"
)


def _write_reading(out: Encoder, reading: Reading) -> None:
    out.fixed(_READING, reading.device_time)
    out.maybe(_write_pose, reading.head)
    out.each(_write_hand, _present(reading.hands))
    out.each(_write_controller, _present(reading.controllers))


def _read_reading(source: Decoder) -> Reading:
    (time,), head = source.fixed(_READING), source.maybe(_read_pose)
    return Reading(time, head, _pair(source.each(_read_hand)), _pair(source.each(_read_controller)))


_FRAME = _define(
    "Frame",
    "float64 time; float64 room_time",
    *("Reading reading", "Reading[] skipped", "Note[] commands", "Markers[] markers"),
    *("Intent[] intent", "Person[] peers", "SharedObject[] shared"),
)


def encode_frame(frame: Frame, memo: Memo | None = None) -> bytes:
    out = Encoder(memo)
    out.fixed(_FRAME, frame.time, frame.room_time)
    _write_reading(out, frame.reading)
    out.each(_write_reading, frame.skipped)
    out.each(_write_note, frame.commands)
    out.each(_write_markers, frame.markers)
    out.maybe(_write_intent, frame.intent)
    out.recurring(_write_person, frame.peers)
    out.each(_write_shared, frame.shared)
    return out.message()


def decode_frame(message: bytes) -> Frame:
    source = Decoder(message)
    (time, room_time), reading = source.fixed(_FRAME), _read_reading(source)
    return Frame(
        time,
        reading.head,
        reading.hands,
        reading.controllers,
        reading.device_time,
        skipped=source.each(_read_reading),
        commands=source.each(_read_command),
        markers=source.each(_read_markers),
        intent=source.maybe(_read_intent),
        peers=source.each(_read_person),
        shared=source.each(_read_shared),
        room_time=room_time,
    )


_STATE = _define(
    "State",
    "float64 time; float64 room_time",
    *("Note[] events", "Pose origin", "Person me", "Person[] others", "Door[] doors", "Prop[] props"),
    *("Markers[] markers", "Markers[] fitted", "SharedObject[] shared", "Shape[] shapes", "Label[] labels"),
)


def encode_state(state: State, memo: Memo | None = None) -> bytes:
    out = Encoder(memo)
    out.fixed(_STATE, state.time, state.room_time)
    out.each(_write_note, state.events)
    _write_pose(out, state.origin)
    _write_person(out, state.me)
    out.recurring(_write_person, state.others)
    out.each(_write_door, state.doors)
    out.each(_write_prop, state.props)
    out.maybe(_write_markers, state.markers)
    out.maybe(_write_markers, state.fitted)
    out.each(_write_shared, state.shared)
    out.recurring(_write_shape, state.shapes)
    out.each(_write_label, state.labels)
    return out.message()


def decode_state(message: bytes, scenery: bool = True, last: Recent | None = None) -> State:
    """Without `scenery`, leave out the shapes and labels, which only a renderer needs.

    Calls that share `last` decode a door or prop at rest only once.
    """
    source, last = Decoder(message), {} if last is None else last
    time, room_time = source.fixed(_STATE)
    return State(
        time,
        room_time=room_time,
        events=source.each(_read_event),
        origin=_read_pose(source),
        me=_read_person(source),
        others=source.each(_read_person),
        doors=source.recurring(_read_door, last),
        props=source.recurring(_read_prop, last),
        markers=source.maybe(_read_markers),
        fitted=source.maybe(_read_markers),
        shared=source.each(_read_shared),
        shapes=source.each(_read_shape) if scenery else (),
        labels=source.each(_read_label) if scenery else (),
    )


def decode_outline(message: bytes) -> tuple[float, float, tuple[Event, ...]]:
    """Return only the time, the room's time and the events of a State."""
    source = Decoder(message)
    time, room_time = source.fixed(_STATE)
    return time, room_time, source.each(_read_event)


_TYPES["Snapshot"] = "string json"


def encode_snapshot(text: str) -> bytes:
    out = Encoder()
    out.text(text)
    return out.message()


def decode_snapshot(message: bytes) -> str:
    return Decoder(message).text()
