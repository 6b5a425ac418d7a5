"""A person at one moment as bytes. Each pose stands alone, and any bits of the right length are a pose."""

import math
import struct
from typing import NamedTuple

import numpy as np

from xrapp.hands import hand as hand_model
from xrapp.hands.hand import Gesture, HandStatus
from xrapp.kernels import kernel
from xrapp.net import wire
from xrapp.net.fields import (
    REACH,
    WORLD_POSITION,
    Bytes,
    byte_count,
    pack,
    position_at,
    put_position,
    put_rotation,
    rotation,
    rotation_at,
    unpack,
)
from xrapp.net.hand_codec import (
    GENERAL_BYTES,
    HINGED_BYTES,
    MODELS,
    Model,
    decode_hand,
    encode_hand,
    read_traits,
)
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.spatial.scalar import add, put, quat_at, rotate, sub, vec_at
from xrapp.spatial.types import Floats, Ints, Vec3
from xrapp.tracking.person import Person

HEAD_ROW = 0
HAND_ROWS = (1, 1 + hand_model.JOINT_COUNT)
BODY_ROW = 1 + 2 * hand_model.JOINT_COUNT
ROW_COUNT = BODY_ROW + humanoid.JOINT_COUNT

_HAS_HEAD, _HAS_BODY, _HAS_ANCHOR = 1, 2, 4
_HAS_HAND, _IS_GENERAL = (8, 16), (32, 64)
_HEADER = struct.Struct("<10xHB")  # After the two times: jumps and flags.
_ANCHOR = struct.Struct("<3h")
_ANCHOR_STEP = 256.0
_FARTHEST = 32767 * _ANCHOR_STEP
_LOOK_BYTES = 2
_NO_ANCHOR = (0.0, 0.0, 0.0)


def _rotation_bits(joint: int) -> int:
    """Long bones get more, so that feet stand still and wrists meet their hands."""
    if joint in (humanoid.HIPS, *humanoid.UPPER_LEG, *humanoid.LOWER_LEG):
        return 13
    return 12 if joint in (*humanoid.UPPER_ARM, *humanoid.LOWER_ARM) else 11


_JOINTS, _PARENTS = humanoid.JOINT_COUNT, humanoid.PARENTS
_HEAD = np.array([*WORLD_POSITION, *rotation(12)])
_BODY = np.array(
    [*WORLD_POSITION, *(bits for joint in range(_JOINTS) for bits in (*rotation(_rotation_bits(joint)), 2))]
)
_HEAD_BYTES, _BODY_BYTES = byte_count(_HEAD), byte_count(_BODY)
_LAST_SOURCE = int(max(Source))
_STATUSES = (*HandStatus, HandStatus.LOST)
_GESTURES = tuple(map(Gesture, range(8)))


class HandLook(NamedTuple):
    """All of a `ShownHand` but its joints."""

    status: HandStatus
    opacity: float
    gestures: Gesture
    traits: tuple[float, bool, float, float]
    """Scale, validity, confidence and pinch strength."""


class DecodedPose(NamedTuple):
    time: float
    jumps: int
    has_head: bool
    hands: tuple[HandLook | None, ...]
    source: Bytes | None
    """The body's, or None without a body."""
    rows: Floats
    """(75, 7) float32: head, hands and body in the world, but fingers in their wrist's space."""


def encode_pose(stamp: float, time: float, person: Person) -> bytes:
    """Return `person` at `time` on their own time line and `stamp` on their clock.

    A part that is not finite, or is half a kilometre from the others, is left out.
    """
    head = np.array([person.head.position + person.head.rotation], np.float32) if person.head else None
    left, right = (shown.hand.joints if shown else None for shown in person.hands)
    arrays = (head, left, right, person.body.joints if person.body else None)
    places = [_NOWHERE if rows is None else _place(rows) for rows in arrays]
    anchor = _anchor_for(places)
    has_head, *has_hands, has_body = (_is_near(place, anchor) for place in places)

    flags, parts = 0, []
    if anchor is not _NO_ANCHOR:
        flags |= _HAS_ANCHOR
        parts.append(_ANCHOR.pack(*(round(each / _ANCHOR_STEP) for each in anchor)))
    if head is not None and has_head:
        flags |= _HAS_HEAD
        parts.append(_encode_head(anchor, head).tobytes())
    for side, shown in enumerate(person.hands):
        if shown and has_hands[side]:
            data = encode_hand(shown.hand, anchor)
            flags |= _HAS_HAND[side] | _IS_GENERAL[side] * (len(data) == GENERAL_BYTES)
            opacity = round(255 * min(shown.opacity, 1.0)) if shown.opacity > 0 else 0
            parts += [bytes((shown.status | int(shown.gestures) << 2, opacity)), data]
    if person.body and has_body:
        flags |= _HAS_BODY
        parts.append(_encode_body(anchor, person.body.joints, person.body.source).tobytes())
    header = _HEADER.pack(person.jumps & 0xFFFF, flags)[2 * wire.TIME_BYTES :]
    return b"".join((wire.pack_time(stamp), wire.pack_time(time), header, *parts))


def check_pose(data: bytes) -> float:
    """Return the stamp of a pose whose length is what its flags say."""
    if len(data) < _HEADER.size or len(data) != _STARTS[data[_HEADER.size - 1]][-1]:
        raise wire.Malformed
    return wire.unpack_time(data)


def decode_pose(data: bytes, offsets: Floats) -> DecodedPose:
    """Decode a checked pose. `offsets` (22, 3) float32 are the sender's proportions."""
    jumps, flags = _HEADER.unpack_from(data)
    starts, anchor = _STARTS[flags], _NO_ANCHOR
    if flags & _HAS_ANCHOR:
        x, y, z = _ANCHOR.unpack_from(data, _HEADER.size)
        anchor = (x * _ANCHOR_STEP, y * _ANCHOR_STEP, z * _ANCHOR_STEP)
    rows, source = _decode(np.frombuffer(data, np.uint8), flags, starts, anchor, offsets, MODELS)
    hands = tuple(_read_look(data, starts[1 + side]) if flags & _HAS_HAND[side] else None for side in (0, 1))
    time = wire.unpack_time(data, wire.TIME_BYTES)
    return DecodedPose(
        time, jumps, bool(flags & _HAS_HEAD), hands, source if flags & _HAS_BODY else None, rows
    )


def _read_look(data: bytes, at: int) -> HandLook:
    look = data[at]
    return HandLook(
        _STATUSES[look & 3], data[at + 1] / 255, _GESTURES[look >> 2 & 7], read_traits(data, at + 2)
    )


def _starts(flags: int) -> tuple[int, ...]:
    """Return the bytes at which the head, each hand, the body and whatever follows begin."""
    sizes = [_HEADER.size + _ANCHOR.size * bool(flags & _HAS_ANCHOR), _HEAD_BYTES * bool(flags & _HAS_HEAD)]
    for has_hand, is_general in zip(_HAS_HAND, _IS_GENERAL):
        sizes.append(
            (_LOOK_BYTES + (GENERAL_BYTES if flags & is_general else HINGED_BYTES)) * bool(flags & has_hand)
        )
    return tuple(np.cumsum([*sizes, _BODY_BYTES * bool(flags & _HAS_BODY)]).tolist())


_STARTS = tuple(map(_starts, range(256)))
_NOWHERE = (math.nan, math.nan, math.nan)


def _anchor_for(places: list[Vec3]) -> Vec3:
    for x, y, z in places:
        if (distance := max(abs(x), abs(y), abs(z))) < _FARTHEST:
            if distance < REACH - 10:
                break
            x, y, z = (round(each / _ANCHOR_STEP) * _ANCHOR_STEP for each in (x, y, z))
            return x, y, z
    return _NO_ANCHOR


def _is_near(place: Vec3, anchor: Vec3) -> bool:
    return max(abs(place[0] - anchor[0]), abs(place[1] - anchor[1]), abs(place[2] - anchor[2])) < REACH - 1


@kernel
def _place(rows: Floats) -> Vec3:
    """Return the first row's position, or NaN if any value is not finite."""
    total = 0.0
    for value in rows.flat:
        total += float(value)
    return add(vec_at(rows, 0, 0), (total * 0.0, total * 0.0, total * 0.0))


@kernel
def _encode_head(anchor: Vec3, head: Floats) -> Bytes:
    fields = np.empty(len(_HEAD), np.int64)
    i = put_position(fields, _HEAD, 0, sub(vec_at(head, 0, 0), anchor))
    put_rotation(fields, _HEAD, i, quat_at(head, 0, 3))
    return pack(fields, _HEAD)


@kernel
def _encode_body(anchor: Vec3, joints: Floats, source: Ints) -> Bytes:
    """World rotations, whose errors do not add up along a limb as parent-relative ones would."""
    fields = np.empty(len(_BODY), np.int64)
    i = put_position(fields, _BODY, 0, sub(vec_at(joints, 0, 0), anchor))
    for joint in range(_JOINTS):
        i = put_rotation(fields, _BODY, i, quat_at(joints, joint, 3))
        fields[i] = source[joint]
        i += 1
    return pack(fields, _BODY)


@kernel
def _decode(
    data: Bytes, flags: int, starts: tuple[int, ...], anchor: Vec3, offsets: Floats, models: tuple[Model, ...]
) -> tuple[Floats, Bytes]:
    rows, source = np.zeros((ROW_COUNT, 7), np.float32), np.zeros(_JOINTS, np.uint8)
    if flags & _HAS_HEAD:
        fields = unpack(data, starts[0], _HEAD)
        put(rows, HEAD_ROW, add(anchor, position_at(fields, _HEAD, 0)), 0)
        put(rows, HEAD_ROW, rotation_at(fields, _HEAD, 3), 3)
    for side in range(2):
        if flags & _HAS_HAND[side]:
            at, is_general = starts[1 + side] + _LOOK_BYTES, flags & _IS_GENERAL[side] != 0
            decode_hand(data, at, models[side], is_general, anchor, rows[HAND_ROWS[side] :])
    if flags & _HAS_BODY:
        fields, body = unpack(data, starts[3], _BODY), rows[BODY_ROW:]
        position = add(anchor, position_at(fields, _BODY, 0))
        for joint in range(_JOINTS):
            if joint:
                parent = _PARENTS[joint]
                position = add(
                    vec_at(body, parent, 0), rotate(quat_at(body, parent, 3), vec_at(offsets, joint, 0))
                )
            put(body, joint, position, 0)
            put(body, joint, rotation_at(fields, _BODY, 3 + 5 * joint), 3)
            source[joint] = min(fields[7 + 5 * joint], _LAST_SOURCE)
    return rows, source
