"""A Frame: all the input for one tick. Each part holds its stored precision, so a replay is exact."""

import json
import math
from collections.abc import Container
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.hands.hand import JOINT_COUNT, Hand
from xrapp.rig.humanoid import SIDES, Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec2
from xrapp.tracking.log import LogBlock
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.tracking.streams import MEASURED, OptionalSamples
from xrapp.tracking.streams.controllers import Button as Button
from xrapp.tracking.streams.controllers import Controller as Controller
from xrapp.tracking.streams.upper_body import UPPER_BODY, UpperBody


@dataclass(slots=True)
class Intent:
    """Where the user wants to go. It carries a tracked person's origin, and walks anyone else."""

    stick: Vec2 = (0.0, 0.0)
    """Wanted velocity in m/s to the right of and ahead of the head's heading."""
    move: Vec2 = (0.0, 0.0)
    """Wanted velocity in m/s along the world's x and z. It adds to `stick`."""
    face: float = math.nan
    """A character's wanted heading in the world, in radians. NaN faces along the way."""


@dataclass(frozen=True, slots=True)
class Command:
    """A change from outside: a key, a menu, a slider, the room or the user's Python."""

    name: str
    text: str = "{}"
    """The arguments as a JSON object."""
    time: float = field(default=math.nan, compare=False)
    """When it was given, on the run's time line. Its events get this time, or for NaN the tick's."""

    @staticmethod
    def of(name: str, /, **arguments: Any) -> "Command":
        return Command(name, json.dumps(arguments))

    @property
    def arguments(self) -> dict[str, Any]:
        return json.loads(self.text)


@dataclass(slots=True, eq=False)
class Reading(OptionalSamples):
    """What a headset measured at one moment, as the fields of a Frame with the same names."""

    device_time: float
    head: Pose | None = None
    hands: tuple[Hand | None, Hand | None] = (None, None)
    controllers: tuple[Controller | None, Controller | None] = (None, None)
    time: float = math.nan
    """When it was measured, on the run's time line, where that does not follow from `device_time`."""
    upper_body: UpperBody | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        """Of the streams that have a sample."""
        return tuple(k for s in MEASURED for k, each in zip(s.keys, s.samples(self)) if each is not None)

    def without(self, keys: Container[str]) -> "Reading":
        return replace(
            self,
            **{
                s.slot.keyword: s.held(
                    [None if k in keys else each for k, each in zip(s.keys, s.samples(self))]
                )
                for s in MEASURED
            },
        )


@dataclass(slots=True, eq=False)
class Frame(OptionalSamples):
    """The loop makes an empty one each tick, and each driver in turn fills in the parts that it has."""

    time: float
    """Seconds since the run began."""
    head: Pose | None = None
    """Between the eyes, in tracking space."""
    hands: tuple[Hand | None, Hand | None] = (None, None)
    """Left and right, in tracking space."""
    controllers: tuple[Controller | None, Controller | None] = (None, None)
    device_time: float = math.nan
    """When the head, hands and controllers were measured, in seconds on their device's own clock."""
    skipped: tuple[Reading, ...] = ()
    """Readings that a newer one replaced before this tick. Only the raw export uses them."""
    markers: tuple[MarkerFrame, ...] = ()
    """Every stage frame since the last tick, oldest first."""
    intent: Intent | None = None
    peers: tuple[Person, ...] = ()
    shared: tuple[SharedObject, ...] = ()
    room_time: float = math.nan
    """The room's clock at this tick, in seconds."""
    commands: tuple[Command, ...] = ()
    resampled: tuple[str, ...] = ()
    """The keys of streams that a replay has interpolated or held. Their measurements are in `skipped`."""
    logs: tuple[LogBlock, ...] = ()
    """The World passes them over, and a recording has them as a message of their own."""
    instant: float = math.nan
    """The value of `time.perf_counter()` that `time` stands for, or NaN when flat out. It is not recorded."""
    upper_body: UpperBody | None = None
    """From a headset's body tracking, in tracking space."""

    @property
    def reading(self) -> Reading:
        optional = {stream.slot.keyword: sample for stream, sample in self.optional().items()}
        return Reading(
            self.device_time, self.head, self.hands, self.controllers, upper_body=self.upper_body, **optional
        )

    @property
    def measurement(self) -> Reading:
        """The reading, less what is resampled."""
        return self.reading.without(self.resampled) if self.resampled else self.reading

    def take(self, reading: Reading) -> None:
        """Take each sample that `reading` has, and keep the others."""
        for stream in MEASURED:
            samples = [new or old for new, old in zip(stream.samples(reading), stream.samples(self))]
            setattr(self, stream.slot.keyword, stream.held(samples))

    def settle(self) -> None:
        """Bring the numbers that a driver gave as ints or numpy scalars to their stored type, float."""
        self.time = float(self.time)
        self.head = self.head and _settled(self.head)
        left, right = self.hands
        self.hands = (left and _owned(left, SIDES[0]), right and _owned(right, SIDES[1]))
        for each in self.controllers:
            if each is not None:
                each.grip, each.aim = _settled(each.grip), _settled(each.aim)
                each.trigger, each.squeeze = float(each.trigger), float(each.squeeze)
        for stream, sample in self.optional().items():
            setattr(self, stream.slot.keyword, stream.record.settled(sample))
        self.upper_body = self.upper_body and UPPER_BODY.record.settled(self.upper_body)
        if self.intent is not None:
            (across, ahead), (x, z) = self.intent.stick, self.intent.move
            self.intent = Intent((float(across), float(ahead)), (float(x), float(z)), float(self.intent.face))


def _owned(hand: Hand, side: Side) -> Hand:
    """Copy a hand, since a driver may fill its buffer again, and kernels take no read-only one."""
    joints = np.array(hand.joints, np.float32, order="C")
    if joints.shape != (JOINT_COUNT, 7):  # Kernels check no bounds.
        raise XrappError(
            f"A driver gave a hand whose joints have the shape {joints.shape}. "
            f"Give ({JOINT_COUNT}, 7): a position and a rotation for each."
        )
    return Hand(side, joints, float(hand.scale), bool(hand.valid), float(hand.confidence), float(hand.pinch))


def _settled(pose: Pose) -> Pose:
    (px, py, pz), (x, y, z, w) = pose
    return Pose((float(px), float(py), float(pz)), (float(x), float(y), float(z), float(w)))
