"""Showing the local hands later, elsewhere, further or mirrored, beside the hands that were measured."""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.values import extents, number, numbers
from xrapp.hands.hand import JOINT_COUNT, WRIST, Gesture, Hand, HandStatus, ShownHand
from xrapp.rig.humanoid import SIDES, Side
from xrapp.snapshot import Stored, Via, frozen, keys
from xrapp.spatial import blend
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.blending import LONGEST_BRIDGE
from xrapp.tracking.streams.hands import FASTEST

Hands: TypeAlias = tuple[ShownHand | None, ShownHand | None]

LONGEST_DELAY = 10.0
_ALWAYS_KEPT = 2.0
"""Seconds of the past that are kept with no delay, so that one up to this long is true from its start."""
_ROUNDING = 1e-6
_REFLECTION = np.array([-1, 1, 1, 1, -1, -1, 1], np.float32)
"""Takes a joint's pose across the plane x = 0, to that of the other hand's joint."""


class Distortion(NamedTuple):
    """The arguments of `run.distort`. They apply in the order delay, mirror, gain, offset."""

    delay: float = 0.0
    offset: Vec3 = (0.0, 0.0, 0.0)
    gain: Vec3 = (1.0, 1.0, 1.0)
    mirror: bool = False
    hands: str = "both"
    centre: Vec3 | None = None

    @property
    def is_active(self) -> bool:
        return self[:4] != Distortion()[:4]


def distortion_of(delay: Any, offset: Any, gain: Any, mirror: Any, hands: Any, centre: Any) -> Distortion:
    """Check what a script or a command gives."""
    if hands not in ("left", "right", "both"):
        raise XrappError(f"hands must be 'left', 'right' or 'both', not {hands!r:.80}.")
    if mirror not in (True, False):
        raise XrappError(f"mirror must be True or False, not {mirror!r:.80}. Choose the hand with hands=.")
    return Distortion(
        number("delay (in seconds)", delay, 0, LONGEST_DELAY),
        numbers("offset (in metres)", offset, 3, -4, 4),
        extents("gain", gain, 3, -10, 10),
        bool(mirror),
        hands,
        None if centre is None else numbers("centre", centre, 3),
    )


class _Sample(NamedTuple):
    time: float
    origin: Pose
    hands: Hands
    """In the world as it lay around `origin` then."""


class HandDistorter(Stored):
    """The past, the mirror and a gain's centres stay in tracking space, and travel with the person."""

    stored = keys(
        asked=Via("asked", lambda values: Distortion(*frozen(values))),
        plane=Via("_plane", Pose.restored),
        centres=Via("_centres", lambda centres: list(frozen(centres))),
        past=Via("_past_arrays", list),
    )

    def __init__(self) -> None:
        self.asked = Distortion()
        self._plane: Pose | None = None
        """The mirror, whose normal is this pose's X."""
        self._centres: list[Vec3 | None] = [None, None]
        self._past: deque[_Sample] = deque()

    def ask(self, asked: Distortion, origin: Pose, standpoint: Pose) -> Vec3 | None:
        """Change the distortion, and return a point of the mirror in the world if there is one.

        A mirror or a gain that goes on keeps its centre, so that a script can ramp an offset or a delay.
        """
        old, self.asked, back = self.asked, asked, origin.inverse()
        if (asked.mirror, asked.centre) != (old.mirror, old.centre):
            x, _, z = asked.centre or standpoint.position
            # Along the nearer of the world's axes, since where someone happened to look is no condition.
            heading = round(standpoint.heading / (math.pi / 2)) * math.pi / 2
            self._plane = back @ Pose.on_floor(x, z, heading) if asked.mirror else None
        if asked[2:] != old[2:]:
            self._centres = [asked.centre and back.apply(asked.centre)] * 2
        return self._plane and origin.apply(self._plane.position)

    def step(self, time: float, origin: Pose, measured: Hands) -> Hands:
        """Note the hands of this tick, and return those to show. All are in world space."""
        past, asked = self._past, self.asked
        if past and time < past[-1].time:
            past.clear()
        if past or measured[0] or measured[1]:
            past.append(_Sample(time, origin, measured))
        while len(past) > 1 and past[1].time <= time - max(_ALWAYS_KEPT, asked.delay):
            past.popleft()
        if not asked.is_active:
            return measured
        left, right = (
            self._distorted(side, time, origin) if asked.hands in ("both", side.label) else measured[side]
            for side in SIDES
        )
        return left, right

    def _distorted(self, side: Side, time: float, origin: Pose) -> ShownHand | None:
        asked = self.asked
        shown = self._at(time - asked.delay, SIDES[1 - side] if asked.mirror else side, origin)
        if shown is None:
            return None
        joints = shown.hand.joints
        if self._plane is not None:
            plane = origin @ self._plane
            joints = plane.apply_rows(plane.inverse().apply_rows(joints) * _REFLECTION)
        wrist = joints[WRIST, :3].astype(float)
        centre = self._centres[side] = self._centres[side] or origin.inverse().apply(wrist.tolist())
        # The whole hand goes with its wrist, so a gain does not change its size.
        shift = (wrist - origin.apply(centre)) * np.subtract(asked.gain, 1) + asked.offset
        return replace(shown, hand=replace(shown.hand, side=side, joints=joints + (*shift, 0, 0, 0, 0)))

    def _at(self, time: float, side: Side, origin: Pose) -> ShownHand | None:
        """Return a hand as it was at `time`, between two ticks if need be."""
        past = self._past
        index = bisect_right(past, time + _ROUNDING, key=lambda sample: sample.time)
        if index == 0 or (before := _carried(past[index - 1], side, origin)) is None:
            return None
        start = past[index - 1].time
        if index == len(past) or time < start + _ROUNDING:
            return before
        after, seconds = _carried(past[index], side, origin), past[index].time - start
        if after is None or after.status != before.status or seconds > LONGEST_BRIDGE:
            return before
        if blend.is_jump(before.hand.wrist, after.hand.wrist, seconds, FASTEST):
            return before
        joints = blend.rows(before.hand.joints, after.hand.joints, (time - start) / seconds)
        return replace(before, hand=replace(before.hand, joints=joints))

    @property
    def _past_arrays(self) -> list[Floats]:
        """The times and origins (N, 8), and for each hand that is there its traits and its joints."""
        ticks = [(each.time, *each.origin.position, *each.origin.rotation) for each in self._past]
        hands = [(row, shown) for row, each in enumerate(self._past) for shown in each.hands if shown]
        traits = [
            (row, (h := s.hand).side, s.status, s.opacity, s.gestures, h.scale, h.confidence, h.pinch)
            for row, s in hands
        ]
        joints = np.array([shown.hand.joints for _, shown in hands], np.float32).reshape(-1, JOINT_COUNT, 7)
        return [np.array(ticks, float), np.array(traits, float), joints]

    @_past_arrays.setter
    def _past_arrays(self, arrays: list[Floats]) -> None:
        ticks, traits, joints = arrays
        hands: dict[tuple[int, int], ShownHand] = {}
        for (row, side, status, opacity, gestures, scale, *rest), rows in zip(traits.tolist(), joints):
            hand = Hand(SIDES[int(side)], rows.copy(), scale, True, *rest)
            hands[row, side] = ShownHand(hand, HandStatus(int(status)), opacity, Gesture(int(gestures)))
        self._past = deque(
            _Sample(tick.item(0), Pose.of_row(tick[1:]), (hands.get((row, 0)), hands.get((row, 1))))
            for row, tick in enumerate(ticks)
        )


def _carried(sample: _Sample, side: Side, origin: Pose) -> ShownHand | None:
    shown = sample.hands[side]
    if shown is None or sample.origin == origin:
        return shown
    return replace(shown, hand=shown.hand.moved(origin @ sample.origin.inverse()))
