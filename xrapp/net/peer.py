"""Another member of the room, as they are shown here."""

import math
from dataclasses import dataclass

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, WRIST, Hand, HandStatus, ShownHand
from xrapp.hands.hinges import HINGE_COUNT, from_hinges
from xrapp.kernels import kernel
from xrapp.net import messages, wire
from xrapp.net.playout import Playout, Timeline
from xrapp.net.pose_codec import (
    BODY_ROW,
    HAND_ROWS,
    HEAD_ROW,
    ROW_COUNT,
    DecodedPose,
    HandLook,
    check_pose,
    decode_pose,
    encode_pose,
)
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.humanoid import SIDES, Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import add, lerp, mul, nlerp, put, quat_at, rotate, vec_at
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person

_OFFSET_BYTES = humanoid.JOINT_COUNT * 12
_LONGEST_BONE = 10.0
_DEFAULT_OFFSETS = humanoid.DEFAULT_OFFSETS.astype(np.float32)
_SLOW_TICK = 0.03
"""Seconds."""


def encode_profile(offsets: Floats, avatar: str) -> bytes:
    """Return what changes too seldom to go in each pose."""
    return offsets.astype("<f4").tobytes() + (avatar.encode() if messages.is_name(avatar) else b"")


@dataclass(slots=True, eq=False)
class _Sample:
    """A pose is decoded on arrival, between ticks. A slow frame loop shows few, so then it waits."""

    data: bytes
    decoded: DecodedPose | None = None


class Peer:
    def __init__(self, member: messages.Member) -> None:
        self.member = member
        self.playout = Playout()
        self._poses = Timeline[_Sample]()
        self._offsets: Floats | None = None
        self._avatar = ""
        self._shown_at = -math.inf

    def take_profile(self, data: bytes) -> None:
        if len(data) < _OFFSET_BYTES:
            raise wire.Malformed
        offsets = np.frombuffer(data[:_OFFSET_BYTES], "<f4").astype(np.float32).reshape(-1, 3)
        if not np.all(np.abs(offsets) <= _LONGEST_BONE):
            raise wire.Malformed
        avatar = data[_OFFSET_BYTES:].decode(errors="replace")
        # The name is looked up among this machine's files, so it must not lead anywhere else.
        is_plain = messages.is_name(avatar) and avatar[0] != "." and not set(avatar) & set('/\\:*?"<>|')
        self._offsets, self._avatar = offsets, avatar if is_plain else ""

    def take_pose(self, data: bytes, now: float) -> None:
        stamp = check_pose(data)
        self.playout.arrived(stamp, now)
        self._poses.add(stamp, sample := _Sample(data))
        if now - self._shown_at < _SLOW_TICK and self._offsets is not None:
            self._decoded(sample)

    def show(self, now: float) -> Person:
        """Return them as they are to be seen at the local time `now`."""
        if not self._poses:
            return Person(self.member.name, avatar=self._avatar)
        self._shown_at = now
        before, after, share = self._poses.around(self.playout.advance(now))
        a, b = self._decoded(before), self._decoded(after)
        # What cannot be blended stays as in the earlier sample until the later one is due.
        held = float(share >= 1)
        base = b if held else a
        if a.jumps != b.jumps:
            share = held
        shares = (
            share if a.has_head and b.has_head else held,
            share if _moves_on(a.hands[0], b.hands[0]) else held,
            share if _moves_on(a.hands[1], b.hands[1]) else held,
            share if a.source is not None and b.source is not None else held,
        )
        rows = np.empty((ROW_COUNT, 7), np.float32)
        _blend(a.rows, b.rows, shares, rows)
        hands: list[ShownHand | None] = [None, None]
        for side, look in enumerate(base.hands):
            if look:
                status = HandStatus.LOST if self.playout.has_stalled else look.status
                hand = Hand(SIDES[side], rows[HAND_ROWS[side] : HAND_ROWS[side] + JOINT_COUNT], *look.traits)
                hands[side] = ShownHand(hand, status, look.opacity, look.gestures)
        body = None
        if base.source is not None and self._offsets is not None:
            body = Body(rows[BODY_ROW:], self._offsets, base.source)
        head = Pose.of_row(rows[HEAD_ROW]) if base.has_head else None
        time = a.time + (b.time - a.time) * share
        return Person(self.member.name, head, (hands[0], hands[1]), body, time, base.jumps, self._avatar)

    def _decoded(self, sample: _Sample) -> DecodedPose:
        if sample.decoded is None:
            sample.decoded = decode_pose(
                sample.data, _DEFAULT_OFFSETS if self._offsets is None else self._offsets
            )
        return sample.decoded


def warm_up() -> None:
    """Compile all that sending and showing a person needs."""
    hand = ShownHand(from_hinges(Side.LEFT, Pose(), np.zeros(HINGE_COUNT)))
    peer = Peer(messages.Member(0, "", False, ""))
    peer.take_pose(encode_pose(0.0, 0.0, Person("", Pose(), (hand, None), Body.t_pose())), 0.0)
    peer.show(0.0)


def _moves_on(a: HandLook | None, b: HandLook | None) -> bool:
    """A hand that appears, or comes back from being lost, does so in place."""
    return a is not None and b is not None and (a.status is b.status or b.status is HandStatus.LOST)


@kernel
def _blend(a: Floats, b: Floats, shares: tuple[float, float, float, float], rows: Floats) -> None:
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
