"""Readings and people between two moments. `share` runs from 0 at the first to 1 at the second."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.hands.hand import JOINT_COUNT, WRIST, Gesture, Hand, HandStatus, ShownHand
from xrapp.kernels import kernel
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.humanoid import SIDES
from xrapp.spatial import blend
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import add, lerp, mul, nlerp, put, quat_at, rotate, vec_at
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Reading
from xrapp.tracking.person import Person
from xrapp.tracking.stream import Stream
from xrapp.tracking.streams import MEASURED
from xrapp.tracking.streams.head import FASTEST

LONGEST_BRIDGE = 0.25
"""Seconds between two ticks beyond which a file has a gap."""
HEAD_ROW = 0
HAND_ROWS = (1, 1 + JOINT_COUNT)
BODY_ROW = 1 + 2 * JOINT_COUNT
ROW_COUNT = BODY_ROW + humanoid.JOINT_COUNT
_LEFT, _RIGHT = (slice(first, first + JOINT_COUNT) for first in HAND_ROWS)


def blend_readings(a: Reading, b: Reading, share: float, seconds: float) -> Reading:
    """Move `a` towards `b`, which is `seconds` later. What is lost or jumps on the way stays as in `a`."""
    # A head that jumps is a teleport, a snap turn or a recentre, which moves all else with it.
    if seconds > LONGEST_BRIDGE or (a.head and b.head and blend.is_jump(a.head, b.head, seconds, FASTEST)):
        return a
    blended = Reading(a.device_time)
    for stream in MEASURED:
        pairs = zip(stream.samples(a), stream.samples(b))
        samples = [stream.between(p, q, share, seconds) if p and q else p for p, q in pairs]
        setattr(blended, stream.slot.keyword, stream.held(samples))
    return blended


class HandLook(NamedTuple):
    """All of a `ShownHand` but its joints."""

    status: HandStatus
    opacity: float
    gestures: Gesture
    traits: tuple[float, bool, float, float]
    """Scale, validity, confidence and pinch strength."""


class Keyframe(NamedTuple):
    """A person at one moment, laid out so that one kernel blends two. A room and a merge both use it."""

    time: float
    jumps: int
    has_head: bool
    hands: tuple[HandLook | None, ...]
    source: NDArray[np.uint8] | None
    """The body's, or None without a body."""
    rows: Floats
    """(75, 7) float32: head, hands and body in the world, but fingers in their wrist's space."""
    optional: Mapping[Stream, Any]

    @staticmethod
    def of(person: Person) -> "Keyframe":
        rows, looks, head, body = np.zeros((ROW_COUNT, 7), np.float32), [], person.head, person.body
        for first, shown in zip(HAND_ROWS, person.hands):
            if shown is not None:
                hand = shown.hand
                rows[first : first + JOINT_COUNT] = hand.wrist.inverse().apply_rows(hand.joints)
                rows[first + WRIST] = hand.joints[WRIST]
                traits = hand.scale, hand.valid, hand.confidence, hand.pinch
            looks.append(
                None if shown is None else HandLook(shown.status, shown.opacity, shown.gestures, traits)
            )
        if head is not None:
            rows[HEAD_ROW] = head.position + head.rotation
        if body is not None:
            rows[BODY_ROW:] = body.joints
        source, optional = body.source if body else None, person.optional()
        return Keyframe(person.time, person.jumps, head is not None, tuple(looks), source, rows, optional)


Moment: TypeAlias = tuple[Keyframe, Keyframe, float, str, str, Floats | None]
"""Two keyframes and the share, then a person's name, avatar and offsets (22, 3). None leaves out the body."""


def blend_keyframes(
    a: Keyframe, b: Keyframe, share: float, name: str, avatar: str, offsets: Floats | None
) -> Person:
    return people_at([(a, b, share, name, avatar, offsets)])[0]


def people_at(moments: Sequence[Moment]) -> list[Person]:
    """Blend everyone in one compiled call. What cannot be blended stays as it is until the second is due."""
    shares: list[float] = []
    ends: list[Floats] = []
    for a, b, share, _, _, _ in moments:
        held = float(share >= 1)
        if a.jumps != b.jumps:
            share = held
        shares += (
            share if a.has_head and b.has_head else held,
            share if _moves_on(a.hands[0], b.hands[0]) else held,
            share if _moves_on(a.hands[1], b.hands[1]) else held,
            share if a.source is not None and b.source is not None else held,
        )
        ends += a.rows, b.rows
    rows = np.empty((len(moments), ROW_COUNT, 7), np.float32)
    _blend_all(np.array(ends), np.array(shares, np.float64), rows)
    parts = rows[:, HEAD_ROW].tolist(), rows[:, _LEFT], rows[:, _RIGHT], rows[:, BODY_ROW:]
    people = []
    for (a, b, share, name, avatar, offsets), (x, y, z, *turn), left, right, joints in zip(moments, *parts):
        is_due = share >= 1
        _, jumps, has_head, (left_look, right_look), source, _, optional = b if is_due else a
        hands = (
            left_look and ShownHand(Hand(SIDES[0], left, *left_look.traits), *left_look[:3]),
            right_look and ShownHand(Hand(SIDES[1], right, *right_look.traits), *right_look[:3]),
        )
        body = None if source is None or offsets is None else Body(joints, offsets, source)
        if a.jumps != b.jumps:
            share = float(is_due)
        head = Pose((x, y, z), tuple(turn)) if has_head else None
        person = Person(name, head, hands, body, a.time + (b.time - a.time) * share, jumps, avatar)
        for stream, sample in optional.items():
            if not is_due and stream in b.optional:
                sample = stream.between(sample, b.optional[stream], share, b.time - a.time)
            setattr(person, stream.slot.keyword, sample)
        people.append(person)
    return people


def blend_people(a: Person, b: Person, share: float) -> Person:
    person = blend_keyframes(
        Keyframe.of(a), Keyframe.of(b), share, a.name, a.avatar, a.body.offsets if a.body else None
    )
    if a.undistorted or b.undistorted:
        real = (Person(each.name, hands=each.real_hands, jumps=each.jumps) for each in (a, b))
        person.undistorted = blend_people(next(real), next(real), share).hands
    return person


def _moves_on(a: HandLook | None, b: HandLook | None) -> bool:
    """A hand that appears, or comes back from being lost, does so in place."""
    return a is not None and b is not None and (a.status is b.status or b.status is HandStatus.LOST)


@kernel
def _blend_all(ends: Floats, shares: Floats, rows: Floats) -> None:
    for k in range(len(rows)):
        _blend(ends[2 * k], ends[2 * k + 1], shares[4 * k :], rows[k])


@kernel
def _blend(a: Floats, b: Floats, shares: Floats, rows: Floats) -> None:
    """Blend the head, each hand and the body by its share, and take the fingers into the world.

    The body's positions are blended, not rebuilt from its rotations, so that across any gap a planted
    foot stays put and a wrist stays on its hand.
    """
    for row in range(ROW_COUNT):
        part = (row + JOINT_COUNT - 1) // JOINT_COUNT
        share = shares[part]
        if part in (1, 2) and row != HAND_ROWS[part - 1] + WRIST:
            share = min(share, 1.5)  # Fingers stop sooner than arms do, and would bend backwards.
        put(rows, row, lerp(vec_at(a, row, 0), vec_at(b, row, 0), share), 0)
        put(rows, row, nlerp(quat_at(a, row, 3), quat_at(b, row, 3), share), 3)
    for first in HAND_ROWS:
        position, facing = vec_at(rows, first + WRIST, 0), quat_at(rows, first + WRIST, 3)
        for row in range(first, first + JOINT_COUNT):
            if row != first + WRIST:
                put(rows, row, add(position, rotate(facing, vec_at(rows, row, 0))), 0)
                put(rows, row, mul(facing, quat_at(rows, row, 3)), 3)
