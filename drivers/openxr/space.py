"""Tracking space: the best floor that the runtime has, kept in place when the runtime recentres."""

import ctypes
import struct
from typing import Any

import xr

from xrapp.errors import warn
from xrapp.rig import humanoid
from xrapp.spatial.pose import Pose

from ..headset.recentring import HeadPath, Jump
from .api import HEADER, POSE_VALID, CallError, pose_from, posef
from .runtime import LOCAL_FLOOR, Runtime

_Kind = xr.ReferenceSpaceType
_LOCATION = struct.Struct(HEADER + "Q7f")
_CHANGE = struct.Struct(HEADER + "8xi4xqI7f")
_POSE_TRACKED = 0b1100
"""The location flags for an orientation and a position that are measured, and not inferred."""
_STAGE_PATIENCE = 90
"""Frames in which the head is tracked, but not against the stage, before the stage is given up."""


class TrackingSpace:
    """`handle` is the base space of every pose. Its floor is y = 0."""

    def __init__(self, runtime: Runtime, session: Any, offset: Pose) -> None:
        """`offset` continues an earlier session's."""
        self._api, self._session = runtime.api, session
        self._locate, self._location = self._api.tolerant("xrLocateSpace"), xr.SpaceLocation()
        listed = self._api.enumerate("xrEnumerateReferenceSpaces", ctypes.c_int, session)
        floors = (_Kind.STAGE, _Kind.LOCAL_FLOOR) if LOCAL_FLOOR in runtime.extensions else (_Kind.STAGE,)
        self._kinds = [*(kind for kind in floors if kind in listed), _Kind.LOCAL]
        self._view, self._local = self._create(_Kind.VIEW, Pose()), self._create(_Kind.LOCAL, Pose())
        self.offset = offset
        """Tracking space on the runtime's floor. It undoes the runtime's recentring."""
        self.handle: Any = None
        self.natural_origin = (0.0, 0.0, 0.0)
        """Where a pose that the runtime left at zero appears."""
        self._changes: list[tuple[int, Pose]] = []
        self._path = HeadPath()
        self._has_located = self._has_warned = False
        self._unlocated = 0
        self._renew()

    @property
    def name(self) -> str:
        return self._kinds[0].name.lower().replace("_", " ")

    def locate(self, space: Any, time: int, base: Any = None) -> Pose | None:
        if self._locate(space, base or self.handle, time, self._location) < 0:
            return None
        flags, *values = _LOCATION.unpack_from(self._location)
        return pose_from(values) if flags & POSE_VALID == POSE_VALID else None

    def expect_change(self, event: Any) -> None:
        """Take an XrEventDataReferenceSpaceChangePending."""
        kind, time, is_valid, *values = _CHANGE.unpack_from(event)
        if kind != self._kinds[0]:
            return
        if is_valid and (move := pose_from(values)):
            self._changes.append((time, move))
        else:
            self._path.announce(time / 1e9)

    def follow_head(self, time: int) -> tuple[Pose | None, list[Jump]]:
        """Undo any recentring up to `time`. Return the head then, and the recentres that were new.

        Only the place and the heading are undone: a new height is the user's correction of the floor.
        """
        jumps = self._apply_changes(time)
        head = self.locate(self._view, time)
        if head is None or _LOCATION.unpack_from(self._location)[0] & _POSE_TRACKED != _POSE_TRACKED:
            self._path.interrupt()
        else:
            correction, found = self._path.follow(time / 1e9, head)
            jumps += found
            if correction is not None:
                self._correct(correction)
                head = correction @ head
        self._has_located |= head is not None
        if not self._has_located and len(self._kinds) > 1 and self.locate(self._view, time, self._local):
            # A stage can be listed although no play area was ever set up.
            self._unlocated += 1
            if self._unlocated % _STAGE_PATIENCE == 0:
                del self._kinds[0]
                self._renew()
        return head, jumps

    def _apply_changes(self, time: int) -> list[Jump]:
        """Undo the recentres whose size the runtime has given. That replaces any estimate of them."""
        jumps = []
        while self._changes and self._changes[0][0] <= time:
            start, move = self._changes.pop(0)
            estimate = self._path.withdraw(start / 1e9)
            before = self.offset @ (estimate or Pose())
            correction = before.inverse() @ _level(move) @ self.offset
            self._correct(correction)
            if estimate is None:
                jumps.append(Jump("runtime", correction))
        return jumps

    def _correct(self, correction: Pose) -> None:
        """Move tracking space so that every pose in it gets `correction`."""
        self.offset = _level(self.offset @ correction.inverse())
        self._renew()

    def _renew(self) -> None:
        is_local = self._kinds[0] == _Kind.LOCAL
        drop = humanoid.eye_height(humanoid.DEFAULT_OFFSETS) if is_local else 0.0
        pose = Pose((0.0, -drop, 0.0)) @ _level(self.offset)
        try:
            handle = self._create(self._kinds[0], pose)
        except CallError as error:
            if is_local or error.result != xr.Result.ERROR_REFERENCE_SPACE_UNSUPPORTED:
                raise
            del self._kinds[0]
            self._renew()
            return
        if self.handle is not None:
            self._api.xrDestroySpace(self.handle)
        self.handle, self.natural_origin = handle, pose.inverse().position
        if is_local and not self._has_warned:
            self._has_warned = True
            warn(
                f"The headset knows no floor, so it is taken to be {drop:.2f} m below the eyes. "
                "Set up the play area, or stand upright and recentre in the headset's own menu."
            )

    def _create(self, kind: Any, pose: Pose) -> Any:
        info = xr.ReferenceSpaceCreateInfo(kind, posef(pose))
        return self._api.create(xr.Space, self._session, info, "xrCreateReferenceSpace")


def _level(pose: Pose) -> Pose:
    return Pose.on_floor(pose.position[0], pose.position[2], pose.heading)
