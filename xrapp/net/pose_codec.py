"""A person at one moment as bytes. Each pose stands alone, and any bits of the right length are a pose."""

import math
import struct
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from xrapp.hands.hand import Gesture, HandStatus, ShownHand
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
    TRAIT_BITS,
    Model,
    decode_hand,
    encode_hand,
    pack_traits,
    unpack_traits,
)
from xrapp.net.optional_codec import Names, decode_optional, encode_optional
from xrapp.rig import humanoid
from xrapp.rig.body import Body, Source
from xrapp.spatial.scalar import add, put, quat_at, rotate, scale, sub, vec_at
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.blending import BODY_ROW, HAND_ROWS, HEAD_ROW, ROW_COUNT, HandLook, Keyframe
from xrapp.tracking.person import Person

_HAS_HEAD, _HAS_BODY, _HAS_ANCHOR, _HAS_OPTIONAL = 1, 2, 4, 128
_HAS_HAND, _IS_GENERAL = (8, 16), (32, 64)
_HEADER = struct.Struct("<10xHB")  # After the two times: jumps and flags.
_FLAGS_AT = _HEADER.size - 1
_ANCHOR = struct.Struct("<3h")
_ANCHOR_STEP = 256.0
_FARTHEST = 32767 * _ANCHOR_STEP
_LOOK_BYTES = 2
_LOOK_MASK = (1 << 8 * _LOOK_BYTES + TRAIT_BITS) - 1
_NO_ANCHOR = (0.0, 0.0, 0.0)
_ABSENT = np.full((1, 7), np.nan, np.float32)
_NO_BODY = Body(_ABSENT, humanoid.DEFAULT_OFFSETS)


def _rotation_bits(joint: int) -> int:
    """Long bones get more, so that feet stand still and wrists meet their hands."""
    if joint in (humanoid.HIPS, *humanoid.UPPER_LEG, *humanoid.LOWER_LEG):
        return 13
    return 12 if joint in (*humanoid.UPPER_ARM, *humanoid.LOWER_ARM) else 11


_JOINTS, _PARENTS = humanoid.JOINT_COUNT, humanoid.PARENTS
_ANCHOR_LAYOUT = np.array([16, 16, 16])
_HEAD = np.array([*WORLD_POSITION, *rotation(12)])
_BODY = np.array(
    [*WORLD_POSITION, *(bits for joint in range(_JOINTS) for bits in (*rotation(_rotation_bits(joint)), 2))]
)
_HEAD_BYTES, _BODY_BYTES = byte_count(_HEAD), byte_count(_BODY)
_LAST_SOURCE = int(max(Source))
_STATUSES = (*HandStatus, HandStatus.LOST)
_GESTURES = tuple(map(Gesture, range(8)))


def encode_pose(stamp: float, time: float, person: Person) -> bytes:
    """Return `person` at `time` on their own time line and `stamp` on their clock.

    A part that is not finite, or is half a kilometre from the others, is left out.
    """
    head = np.array([person.head.position + person.head.rotation], np.float32) if person.head else _ABSENT
    (left, right), body = person.hands, person.body or _NO_BODY
    parts = head, left.hand.joints if left else _ABSENT, right.hand.joints if right else _ABSENT, body.joints
    data = np.empty(_STARTS[-1][-1], np.uint8)
    size = _encode(parts, (_pack_look(left), _pack_look(right)), body.source, MODELS, data)
    start = wire.pack_time(stamp) + wire.pack_time(time) + (person.jumps & 0xFFFF).to_bytes(2, "little")
    optional = encode_optional(samples) if (samples := person.optional()) else b""
    if optional:
        data[_FLAGS_AT] |= _HAS_OPTIONAL
    return start + data[_FLAGS_AT:size].tobytes() + optional


def check_pose(data: bytes) -> float:
    """Return the stamp of a pose whose length is what its flags say."""
    if len(data) < _HEADER.size:
        raise wire.Malformed
    rest = len(data) - _STARTS[data[_FLAGS_AT]][-1]
    if rest < 0 or (rest > 0) != bool(data[_FLAGS_AT] & _HAS_OPTIONAL):
        raise wire.Malformed
    return wire.unpack_time(data)


def decode_pose(data: bytes, offsets: Floats, labels: Mapping[int, Names] = {}) -> Keyframe:
    """Decode a checked pose. `offsets` (22, 3) float32 and `labels` are from the sender's profile."""
    jumps, flags = _HEADER.unpack_from(data)
    starts, anchor = _STARTS[flags], _NO_ANCHOR
    if flags & _HAS_ANCHOR:
        x, y, z = _ANCHOR.unpack_from(data, _HEADER.size)
        anchor = (x * _ANCHOR_STEP, y * _ANCHOR_STEP, z * _ANCHOR_STEP)
    rows, source = np.zeros((ROW_COUNT, 7), np.float32), np.zeros(_JOINTS, np.uint8)
    _decode(np.frombuffer(data, np.uint8), flags, starts, anchor, offsets, MODELS, rows, source)
    left = _look_at(data, starts[1]) if flags & _HAS_HAND[0] else None
    right = _look_at(data, starts[2]) if flags & _HAS_HAND[1] else None
    time = wire.unpack_time(data, wire.TIME_BYTES)
    optional = decode_optional(data[starts[-1] :], labels) if flags & _HAS_OPTIONAL else {}
    sources = source if flags & _HAS_BODY else None
    return Keyframe(time, jumps, bool(flags & _HAS_HEAD), (left, right), sources, rows, optional)


def _pack_look(shown: ShownHand | None) -> int:
    """Return the two bytes that go before a hand, and above them its first field."""
    if shown is None:
        return 0
    opacity = round(255 * min(shown.opacity, 1.0)) if shown.opacity > 0 else 0
    return shown.status | int(shown.gestures) << 2 | opacity << 8 | pack_traits(shown.hand) << 16


@lru_cache(maxsize=1024)
def _unpack_look(look: int) -> HandLook:
    """Invert `_pack_look`. A hand's look seldom changes from one pose to the next."""
    opacity = (look >> 8 & 255) / 255
    return HandLook(_STATUSES[look & 3], opacity, _GESTURES[look >> 2 & 7], unpack_traits(look >> 16))


def _look_at(data: bytes, at: int) -> HandLook:
    return _unpack_look(int.from_bytes(data[at : at + 5], "little") & _LOOK_MASK)


def _starts(flags: int) -> tuple[int, ...]:
    """Return the bytes at which the head, each hand, the body and whatever follows begin."""
    sizes = [_HEADER.size + _ANCHOR.size * bool(flags & _HAS_ANCHOR), _HEAD_BYTES * bool(flags & _HAS_HEAD)]
    for has_hand, is_general in zip(_HAS_HAND, _IS_GENERAL):
        sizes.append(
            (_LOOK_BYTES + (GENERAL_BYTES if flags & is_general else HINGED_BYTES)) * bool(flags & has_hand)
        )
    return tuple(np.cumsum([*sizes, _BODY_BYTES * bool(flags & _HAS_BODY)]).tolist())


_STARTS = tuple(map(_starts, range(256)))


@kernel
def _encode(
    parts: tuple[Floats, ...], looks: tuple[int, int], source: Bytes, models: tuple[Model, ...], data: Bytes
) -> int:
    """Write the flags and what follows them to their place in `data`, and return the pose's length."""
    fields, anchor = np.empty(len(_BODY), np.int64), _anchor_for(parts)
    flags, at = 0, _FLAGS_AT + 1
    if _distance(anchor, _NO_ANCHOR) > 0:
        for k in range(3):
            fields[k] = int(anchor[k] / _ANCHOR_STEP) & 0xFFFF
        flags, at = _HAS_ANCHOR, pack(fields, _ANCHOR_LAYOUT, data, at)
    if _is_near(parts[0], anchor):
        i = put_position(fields, _HEAD, 0, sub(vec_at(parts[0], 0, 0), anchor))
        put_rotation(fields, _HEAD, i, quat_at(parts[0], 0, 3))
        flags, at = flags | _HAS_HEAD, pack(fields, _HEAD, data, at)
    for side in range(2):
        if _is_near(parts[1 + side], anchor):
            data[at], data[at + 1], start = looks[side] & 255, looks[side] >> 8 & 255, at + _LOOK_BYTES
            at = encode_hand(models[side], looks[side] >> 16, anchor, parts[1 + side], data, start)
            flags |= _HAS_HAND[side] | _IS_GENERAL[side] * (at - start == GENERAL_BYTES)
    if _is_near(parts[3], anchor):
        # World rotations, whose errors do not add up along a limb as parent-relative ones would.
        i = put_position(fields, _BODY, 0, sub(vec_at(parts[3], 0, 0), anchor))
        for joint in range(_JOINTS):
            i = put_rotation(fields, _BODY, i, quat_at(parts[3], joint, 3)) + 1
            fields[i - 1] = source[joint]
        flags, at = flags | _HAS_BODY, pack(fields, _BODY, data, at)
    data[_FLAGS_AT] = flags
    return at


@kernel
def _anchor_for(parts: tuple[Floats, ...]) -> Vec3:
    """Return the point that positions are given from: the origin, unless the first usable part is far off."""
    for rows in parts:
        x, y, z = place = _place(rows)
        if _distance(place, _NO_ANCHOR) < REACH - 10:
            break
        if _distance(place, _NO_ANCHOR) < _FARTHEST:
            steps = np.rint(x / _ANCHOR_STEP), np.rint(y / _ANCHOR_STEP), np.rint(z / _ANCHOR_STEP)
            return scale(steps, _ANCHOR_STEP)
    return _NO_ANCHOR


@kernel
def _is_near(rows: Floats, anchor: Vec3) -> bool:
    return _distance(_place(rows), anchor) < REACH - 1


@kernel
def _distance(a: Vec3, b: Vec3) -> float:
    """Along the axis on which they differ most."""
    return math.inf if math.isnan(a[0]) else max(abs(a[0] - b[0]), abs(a[1] - b[1]), abs(a[2] - b[2]))


@kernel
def _place(rows: Floats) -> Vec3:
    """Return the first row's position, or NaN if any value is not finite."""
    total = 0.0
    for value in rows.flat:
        total += float(value)
    return add(vec_at(rows, 0, 0), (total * 0.0, total * 0.0, total * 0.0))


@kernel
def _decode(
    data: Bytes,
    flags: int,
    starts: tuple[int, ...],
    anchor: Vec3,
    offsets: Floats,
    models: tuple[Model, ...],
    rows: Floats,
    source: Bytes,
) -> None:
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
