"""The face's weights, as the headset's cameras see them."""

import ctypes
from typing import Any

import numpy as np
import xr

from xrapp.tracking.streams.face import EXPRESSIONS, Face

from .actions import Actions
from .api import Api, array_of, is_stale
from .space import TrackingSpace

_VISUAL = xr.FaceTrackingDataSource2FB.VISUAL
_CONFIDENT = 0.5
_FOLLOWS_EYES = np.array([name.startswith("eyes_look") for name in EXPRESSIONS])
_REGIONS = np.array([int(bool({"brow", "eyes", "lid"} & set(name.split("_")))) for name in EXPRESSIONS])
"""Each weight's place among the two confidences: the lower face's, and the upper's."""


class FaceTracker:
    """A headset can also guess a face from its microphone. That is no measurement, and is not asked for."""

    def __init__(self, api: Api, session: Any, actions: Actions) -> None:
        info = xr.FaceTrackerCreateInfo2FB(requested_data_sources=array_of(ctypes.c_int, [_VISUAL]))
        self._handle = api.create(xr.FaceTracker2FB, session, info)
        self._get, self._when = api.tolerant("xrGetFaceExpressionWeights2FB"), xr.FaceExpressionInfo2FB()
        weights, confidences = (ctypes.c_float * len(EXPRESSIONS))(), (ctypes.c_float * 2)()
        self._output = xr.FaceExpressionWeights2FB(weights=weights, confidences=confidences)
        self._weights, self._confidences = map(np.ctypeslib.as_array, (weights, confidences))

    def read(self, space: TrackingSpace, time: int) -> Face | None:
        self._when.time, output = time, self._output
        if self._get(self._handle, self._when, output) < 0 or not output.is_valid:
            return None
        if output._data_source != _VISUAL or is_stale(output.time, time):
            return None
        is_seen = (self._confidences >= _CONFIDENT)[_REGIONS] & np.isfinite(self._weights)
        if not output.is_eye_following_blendshapes_valid:
            is_seen &= ~_FOLLOWS_EYES
        return (
            Face(EXPRESSIONS, np.where(is_seen, self._weights.clip(0, 1), np.nan)) if is_seen.any() else None
        )
