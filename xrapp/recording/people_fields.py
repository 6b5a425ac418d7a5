"""Poses, hands, bodies and what a headset reads, as parts of a recorded message."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from xrapp.hands.hand import Gesture, Hand, HandStatus, ShownHand
from xrapp.recording.cdr import Decoder, Encoder
from xrapp.recording.schemas import define
from xrapp.rig.body import Body
from xrapp.rig.humanoid import SIDES
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Button, Controller, Intent, Reading
from xrapp.tracking.person import Person

T = TypeVar("T")

_GESTURES = tuple(map(Gesture, range(8)))
_STATUSES = tuple(HandStatus)


def _rows(data: bytes, columns: int) -> Floats:
    # A copy, because kernels are compiled for arrays that can be written.
    return np.ndarray((len(data) // (4 * columns), columns), np.float32, bytearray(data))


def _pair(items: Sequence[tuple[int, T]]) -> tuple[T | None, T | None]:
    by_side = dict(items)
    return (by_side.get(0), by_side.get(1))


def _write_pair(out: Encoder, write: Callable[[Encoder, int, T], None], pair: Sequence[T | None]) -> None:
    left, right = pair
    out.count((left is not None) + (right is not None))
    if left is not None:
        write(out, 0, left)
    if right is not None:
        write(out, 1, right)


POSE = define("Pose", "float64[3] position; float64[4] rotation")


def write_pose(out: Encoder, pose: Pose) -> None:
    out.fixed(POSE, *pose.position, *pose.rotation)


def read_pose(source: Decoder) -> Pose:
    values = source.fixed(POSE)
    return Pose(values[:3], values[3:])


_HAND_FIELDS = "float64 scale; float64 confidence; float64 pinch; float32[182] joints; uint8 side; bool valid"
_HAND = define("Hand", _HAND_FIELDS)
SHOWN_HAND = define("ShownHand", f"float64 opacity; {_HAND_FIELDS}; uint8 status; uint8 gestures")


def _hand_of(scale: float, confidence: float, pinch: float, joints: bytes, side: int, valid: bool) -> Hand:
    return Hand(SIDES[side], _rows(joints, 7), scale, valid, confidence, pinch)


def _write_hand(out: Encoder, side: int, hand: Hand) -> None:
    out.fixed(_HAND, hand.scale, hand.confidence, hand.pinch, hand.joints.tobytes(), side, hand.valid)


def _read_hand(source: Decoder) -> tuple[int, Hand]:
    hand = _hand_of(*source.fixed(_HAND))
    return hand.side, hand


def read_shown_hand(source: Decoder) -> tuple[int, ShownHand]:
    opacity, *values, status, gestures = source.fixed(SHOWN_HAND)
    hand = _hand_of(*values)
    return hand.side, ShownHand(hand, _STATUSES[status], opacity, _GESTURES[gestures])


BODY = define("Body", "float32[154] joints; float32[66] offsets; uint8[22] source")


def read_body(source: Decoder) -> Body:
    joints, offsets, sources = source.fixed(BODY)
    return Body(_rows(joints, 7), _rows(offsets, 3), np.frombuffer(bytearray(sources), np.uint8))


PERSON = define(
    "Person",
    "float64 time; uint32 jumps",
    *("string name", "string avatar", "Pose[] head", "ShownHand[] hands", "Body[] body"),
)


def write_person(out: Encoder, person: Person) -> None:
    out.fixed(PERSON, person.time, person.jumps)
    out.text(person.name)
    out.text(person.avatar)
    head, body, hands = person.head, person.body, []
    for side, shown in enumerate(person.hands):
        if shown is not None:
            hand = shown.hand
            values = hand.scale, hand.confidence, hand.pinch, hand.joints.tobytes(), side, hand.valid
            hands.append((shown.opacity, *values, shown.status, shown.gestures))
    out.rows(POSE, [(*head.position, *head.rotation)] if head else ())
    out.rows(SHOWN_HAND, hands)
    out.rows(BODY, [(body.joints.tobytes(), body.offsets.tobytes(), body.source.tobytes())] if body else ())


def read_person(source: Decoder) -> Person:
    (time, jumps), name, avatar = source.fixed(PERSON), source.text(), source.text()
    head, hands = source.maybe(read_pose), _pair(source.each(read_shown_hand))
    return Person(name, head, hands, source.maybe(read_body), time, jumps, avatar)


_CONTROLLER = define(
    "Controller", "float64 trigger; float64 squeeze; uint32 buttons; uint8 side", "Pose grip", "Pose aim"
)


def _write_controller(out: Encoder, side: int, controller: Controller) -> None:
    out.fixed(_CONTROLLER, controller.trigger, controller.squeeze, controller.buttons, side)
    write_pose(out, controller.grip)
    write_pose(out, controller.aim)


def _read_controller(source: Decoder) -> tuple[int, Controller]:
    trigger, squeeze, buttons, side = source.fixed(_CONTROLLER)
    return side, Controller(read_pose(source), read_pose(source), trigger, squeeze, Button(buttons))


_INTENT = define("Intent", "float64[2] stick; float64[2] move; float64 face")


def write_intent(out: Encoder, intent: Intent) -> None:
    out.fixed(_INTENT, *intent.stick, *intent.move, intent.face)


def read_intent(source: Decoder) -> Intent:
    right, ahead, x, z, face = source.fixed(_INTENT)
    return Intent((right, ahead), (x, z), face)


_READING = define("Reading", "float64 device_time", "Pose[] head", "Hand[] hands", "Controller[] controllers")


def write_reading(out: Encoder, reading: Reading) -> None:
    out.fixed(_READING, reading.device_time)
    out.maybe(write_pose, reading.head)
    _write_pair(out, _write_hand, reading.hands)
    _write_pair(out, _write_controller, reading.controllers)


def read_reading(source: Decoder) -> Reading:
    (time,), head = source.fixed(_READING), source.maybe(read_pose)
    return Reading(time, head, _pair(source.each(_read_hand)), _pair(source.each(_read_controller)))
