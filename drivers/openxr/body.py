"""Meta's body tracking, as the humanoid's upper body. Its legs are generated, so they are not asked for."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
import xr

from xrapp.rig.humanoid import LOWER_ARM, UPPER_ARM
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.tracking.streams.upper_body import UpperBody

from .actions import Actions
from .api import POSE_VALID, Api, CallError, is_stale
from .space import TrackingSpace

_COUNT = 70
_ARM = ("SHOULDER", "ARM_UPPER", "ARM_LOWER", "HAND_WRIST")
_TRUNK = ("HIPS", "SPINE_LOWER", "SPINE_UPPER", "CHEST", "NECK", "HEAD")
_USED = np.array(
    [xr.BodyJointFB[name] for name in (*_TRUNK, *(f"{s}_{each}" for s in ("LEFT", "RIGHT") for each in _ARM))]
)
"""Meta's joint for each of ours."""
_LOCATION = np.dtype([("flags", "u8"), ("pose", "f4", 7), ("padding", "V4")])
_BONE = np.dtype([("joint", "i4"), ("parent", "i4"), ("pose", "f4", 7)])
_PATIENCE = 5_000_000_000
"""Nanoseconds. A tracker may stay inactive for good once the headset has been off, and is then made anew."""
_SHOULDERS_APART = (0.1, 1.0)
"""Metres."""


class BodyTracker:
    def __init__(self, api: Api, session: Any, actions: Actions) -> None:
        self._api, self._session, self._locate = api, session, api.tolerant("xrLocateBodyJointsFB")
        self._handle = self._create()
        buffer = (xr.BodyJointLocationFB * _COUNT)()
        self._joints = np.frombuffer(buffer, _LOCATION)
        self._where, self._output = (
            xr.BodyJointsLocateInfoFB(),
            xr.BodyJointLocationsFB(joint_locations=buffer),
        )
        self._axes: Floats | None = None
        """(14, 4): the humanoid's axes in those of each of Meta's joints."""
        self._skeleton_count, self._inactive_since = -1, 0

    def read(self, space: TrackingSpace, time: int) -> UpperBody | None:
        self._where.base_space, self._where.time, output = space.handle, time, self._output
        if (
            self._handle is None
            or self._locate(self._handle, self._where, output) < 0
            or not output.is_active
        ):
            self._inactive_since = self._inactive_since or time
            if time - self._inactive_since > _PATIENCE:
                self._renew()
            return None
        self._inactive_since = 0
        if self._axes is None or output.skeleton_changed_count != self._skeleton_count:
            self._axes, self._skeleton_count = self._read_axes(), output.skeleton_changed_count
        joints = self._joints[_USED]
        poses = joints["pose"]
        if self._axes is None or is_stale(output.time, time) or not _is_body(poses):
            return None
        if (joints["flags"] & POSE_VALID != POSE_VALID).any():
            return None
        rotations = quat.normalize(quat.mul(poses[:, :4], self._axes))
        return UpperBody(np.hstack([poses[:, 4:], rotations]), output.confidence)

    def _create(self) -> Any:
        return self._api.create(xr.BodyTrackerFB, self._session, xr.BodyTrackerCreateInfoFB())

    def _renew(self) -> None:
        old, self._handle, self._axes, self._inactive_since = self._handle, None, None, 0
        with suppress(CallError):
            if old is not None:
                self._api.xrDestroyBodyTrackerFB(old)
            self._handle = self._create()

    def _read_axes(self) -> Floats | None:
        """OpenXR fixes neither the joints' axes nor the way that the T-pose faces, so both come from it."""
        buffer = (xr.BodySkeletonJointFB * _COUNT)()
        if self._api.tolerant("xrGetBodySkeletonFB")(self._handle, xr.BodySkeletonFB(joints=buffer)) < 0:
            return None
        rest = np.frombuffer(buffer, _BONE)["pose"][_USED].astype(float)
        if not _is_body(rest):
            return None
        places = rest[:, 4:]
        x, _, z = places[UPPER_ARM[1]] - places[UPPER_ARM[0]]
        ours = quat.from_heading(np.full(len(rest), math.atan2(-z, x)))
        for side, out in enumerate((-1.0, 1.0)):
            for joint in (UPPER_ARM[side], LOWER_ARM[side]):  # Its arms need not be quite straight or level.
                bone = quat.normalize(places[joint + 1] - places[joint])
                droop = quat.between(quat.rotate(ours[joint], (out, 0.0, 0.0)), bone)
                ours[joint] = quat.mul(droop, ours[joint])
        return quat.mul(quat.inverse(rest[:, :4]), ours)


def _is_body(poses: Floats) -> bool:
    """Whether (14, 7) XrPosef are finite, with rotations, and not all in one place."""
    least, most = _SHOULDERS_APART
    apart = math.dist(poses[UPPER_ARM[0], 4:].tolist(), poses[UPPER_ARM[1], 4:].tolist())
    if not (np.isfinite(poses).all() and least < apart < most):
        return False
    return bool((np.abs(np.linalg.norm(poses[:, :4], axis=1) - 1) < 0.1).all())
