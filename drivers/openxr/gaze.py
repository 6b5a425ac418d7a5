"""Where the eyes look, in either of OpenXR's two ways."""

from typing import Any

import xr

from xrapp.spatial.pose import Pose
from xrapp.tracking.streams.gaze import Gaze

from .actions import Actions
from .api import POSE_VALID, Api, chain, is_stale, pose_from
from .space import TrackingSpace

_AHEAD = (0.0, 0.0, -1.0)
_MEASURED = POSE_VALID | 0b0100
"""A runtime clears the orientation's tracked flag for a gaze that it guesses, as in a blink."""
_CONFIDENT = 0.5


class GazeAction:
    """XR_EXT_eye_gaze_interaction, which gives one ray as a pose action."""

    def __init__(self, api: Api, session: Any, actions: Actions) -> None:
        info = xr.ActionSpaceCreateInfo(actions.gaze, xr.NULL_PATH)
        self._space = api.create(xr.Space, session, info, "xrCreateActionSpace")
        self._session, self._ask = session, xr.ActionStateGetInfo(actions.gaze, xr.NULL_PATH)
        self._get, self._state = api.tolerant("xrGetActionStatePose"), xr.ActionStatePose()
        self._locate, self._sampled = api.tolerant("xrLocateSpace"), xr.EyeGazeSampleTimeEXT()
        self._location = chain(xr.SpaceLocation(), self._sampled)

    def read(self, space: TrackingSpace, time: int) -> Gaze | None:
        """The actions must have been synchronised for this frame."""
        if self._get(self._session, self._ask, self._state) < 0 or not self._state.is_active:
            return None
        if self._locate(self._space, space.handle, time, self._location) < 0:
            return None
        if int(self._location.location_flags) & _MEASURED != _MEASURED or is_stale(self._sampled.time, time):
            return None
        pose = _pose(self._location.pose)
        return pose and Gaze(pose.position, pose.rotate(_AHEAD))


class EyeTracker:
    """XR_FB_eye_tracking_social, which gives each eye. The ray is their mean, so it needs both."""

    def __init__(self, api: Api, session: Any, actions: Actions) -> None:
        self._handle = api.create(xr.EyeTrackerFB, session, xr.EyeTrackerCreateInfoFB())
        self._get = api.tolerant("xrGetEyeGazesFB")
        self._where, self._output = xr.EyeGazesInfoFB(), xr.EyeGazesFB()

    def read(self, space: TrackingSpace, time: int) -> Gaze | None:
        self._where.base_space, self._where.time = space.handle, time
        if self._get(self._handle, self._where, self._output) < 0 or is_stale(self._output.time, time):
            return None
        left, right = (
            _pose(eye.gaze_pose) if eye.is_valid and eye.gaze_confidence >= _CONFIDENT else None
            for eye in self._output.gaze
        )
        if left is None or right is None:
            return None
        x, y, z = ((a + b) / 2 for a, b in zip(left.position, right.position))
        u, v, w = ((a + b) / 2 for a, b in zip(left.rotate(_AHEAD), right.rotate(_AHEAD)))
        return Gaze((x, y, z), (u, v, w))


def _pose(posef: Any) -> Pose | None:
    return pose_from((*posef.orientation, *posef.position))
