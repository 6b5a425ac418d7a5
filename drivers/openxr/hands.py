"""One tracked hand. What a runtime reports is checked before it is believed."""

import ctypes
import math
import struct
from typing import Any

import numpy as np
import xr

from xrapp.hands.gestures import shape_of
from xrapp.hands.hand import JOINT_COUNT, PALM, WRIST, Hand
from xrapp.hands.model import HandModel
from xrapp.hands.rolls import mend_rolls
from xrapp.hands.skeleton import measure_scale
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3

from .api import HEADER, POSE_VALID, array_of, chain
from .hand_mesh import read_hand_model
from .runtime import HAND_AIM, HAND_MESH, HAND_SOURCE, Runtime
from .space import TrackingSpace

_JOINT = np.dtype([("flags", "u8"), ("pose", "f4", 7), ("radius", "f4")])
_POSITION_FIRST = np.array([4, 5, 6, 0, 1, 2, 3])
_AIM, _SOURCE = struct.Struct(HEADER + "Q28xf"), struct.Struct(HEADER + "Ii")
_AIM_VALID = xr.HandTrackingAimFlagsFB.VALID_BIT.value
_SYSTEM_GESTURE = xr.HandTrackingAimFlagsFB.SYSTEM_GESTURE_BIT.value
_Source = xr.HandTrackingDataSourceEXT

_TRACKED_SHARE = [((flags >> 2 & 1) + (flags >> 3 & 1)) / 2 for flags in range(16)]
"""By a joint's flags: a half for a tracked orientation, and a half for a tracked position."""
_INSIDE_HEAD, _AT_ORIGIN = 0.06, 0.001
"""Metres."""
_FROZEN_NANOSECONDS, _FROZEN_CONFIDENCE = 500_000_000, 0.25
_LIVELY = 30
"""Changes after which a hand counts as measured. A simulated headset may hold still poses."""
_MESH_TRIES = 3


class HandTracker:
    def __init__(self, runtime: Runtime, session: Any, side: Side) -> None:
        api, self._side = runtime.api, side
        self._api, self._locate = api, api.tolerant("xrLocateHandJointsEXT")
        sources = array_of(ctypes.c_int, [_Source.UNOBSTRUCTED, _Source.CONTROLLER])
        asked = [xr.HandTrackingDataSourceInfoEXT(requested_data_sources=sources)]
        info = xr.HandTrackerCreateInfoEXT(
            (xr.HandEXT.LEFT, xr.HandEXT.RIGHT)[side], xr.HandJointSetEXT.DEFAULT
        )
        self._handle = api.create(
            xr.HandTrackerEXT, session, chain(info, *asked * (HAND_SOURCE in runtime.extensions))
        )
        self._buffer = (xr.HandJointLocationEXT * JOINT_COUNT)()
        joints = np.frombuffer(self._buffer, _JOINT)
        self._flags, self._poses = joints["flags"], joints["pose"]
        self._scale, self._aim = xr.HandTrackingScaleFB(), xr.HandTrackingAimStateFB()
        self._source = xr.HandTrackingDataSourceStateEXT()
        extras = {HAND_MESH: self._scale, HAND_AIM: self._aim, HAND_SOURCE: self._source}
        self._output = chain(
            xr.HandJointLocationsEXT(joint_locations=self._buffer),
            *(each for name, each in extras.items() if name in runtime.extensions),
        )
        self._where = xr.HandJointsLocateInfoEXT()
        self._bytes, self._changed_at, self._changes = b"", 0, 0
        self._mesh_tries = _MESH_TRIES if HAND_MESH in runtime.extensions else 0
        self.model: HandModel | None = None
        """The runtime's own mesh."""
        self._fetch_model()

    @property
    def is_from_controller(self) -> bool:
        """Whether the runtime says that it made up the last hand from a controller's buttons."""
        return _SOURCE.unpack_from(self._source) == (1, _Source.CONTROLLER)

    def read(self, space: TrackingSpace, time: int, head: Pose | None) -> Hand | None:
        self._where.base_space, self._where.time = space.handle, time
        if self._locate(self._handle, self._where, self._output) < 0 or not self._output.is_active:
            return None
        flags = self._flags.tolist()
        if any(each & POSE_VALID != POSE_VALID for each in flags):
            return None
        hand = Hand(self._side, self._poses.take(_POSITION_FIRST, axis=1))
        if shape_of(hand) is None or _is_parked(hand, head, space.natural_origin):
            return None
        # Joint radii are not used: some runtimes give one for all.
        scale = self._scale.current_output
        hand.scale = scale if 0.5 < scale < 2.0 else float(measure_scale(hand.positions))
        hand.confidence = min(
            confidence_of(flags), _FROZEN_CONFIDENCE if self._is_frozen(hand, time) else 1.0
        )
        hand.pinch = self._pinch()
        mend_rolls(hand)
        self._fetch_model()
        return hand

    def _is_frozen(self, hand: Hand, time: int) -> bool:
        """Some runtimes repeat a lost hand and call it tracked. A real one always trembles."""
        if (now := hand.joints.tobytes()) != self._bytes:
            self._bytes, self._changed_at, self._changes = now, time, self._changes + 1
        return self._changes > _LIVELY and time - self._changed_at > _FROZEN_NANOSECONDS

    def _pinch(self) -> float:
        status, strength = _AIM.unpack_from(self._aim)
        if status & _SYSTEM_GESTURE:
            return 0.0  # That pinch opens the runtime's own menu.
        return strength if status & _AIM_VALID and 0 <= strength <= 1 else math.nan

    def _fetch_model(self) -> None:
        """A runtime may have no mesh until it has seen the hand."""
        if self.model is None and self._mesh_tries:
            self._mesh_tries -= 1
            self.model = read_hand_model(self._api, self._handle, self._side)


def confidence_of(flags: list[int]) -> float:
    """OpenXR has no confidence. Ours is half the wrist's being tracked, and half the other joints'."""
    shares = [_TRACKED_SHARE[each & 15] for each in flags]
    return (shares[WRIST] + (sum(shares) - shares[WRIST]) / (JOINT_COUNT - 1)) / 2


def _is_parked(hand: Hand, head: Pose | None, origin: Vec3) -> bool:
    """Whether the runtime has put a lost hand, whole, on the head or at the origin."""
    points = hand.joints[PALM : WRIST + 1, :3].tolist()
    places = [(origin, _AT_ORIGIN), ((0.0, 0.0, 0.0), _AT_ORIGIN)]
    places += [] if head is None else [(head.position, _INSIDE_HEAD)]
    return any(math.dist(point, place) < radius for point in points for place, radius in places)
