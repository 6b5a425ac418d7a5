"""The runtime's trackers besides those of the hands. They play the same Frames."""

import numpy as np

from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

from .instance import EYES
from .loading import Refusal, Result, number, require
from .tracking import EYE_GAP, posef


def looking_along(origin, direction):
    return Pose.of(origin, quat.between((0.0, 0.0, -1.0), direction))


class PersonPart:
    def __init__(self):
        self.denied = set()
        """The extensions for which the user has given no permission."""
        self.sample_age = 5_000_000
        self.eye_confidences = (1.0, 1.0)

    def gaze_pose(self):
        gaze = self.now.gaze
        return gaze and looking_along(gaze.origin, gaze.direction)

    def new_tracker(self, session, out, extension):
        self.live(session)
        require(extension not in self.unsupported, Result.ERROR_FEATURE_UNSUPPORTED, "not on this headset")
        if extension in self.denied:
            raise Refusal(Result.ERROR_PERMISSION_INSUFFICIENT)
        self.new(out, extension, session)

    def xrCreateEyeTrackerFB(self, session, info, out):
        self.new_tracker(session, out, EYES)

    def xrGetEyeGazesFB(self, tracker, info, output):
        """The eyes converge on a point 1 m along the gaze."""
        self.get(tracker, EYES)
        self.need_time(info.time)
        pose, base = self.gaze_pose(), self.place_of(number(info.base_space))
        output.time = info.time - self.sample_age
        for eye, side, confidence in zip(output.gaze, (-1, 1), self.eye_confidences):
            eye.is_valid, eye.gaze_confidence = bool(pose and base), confidence
            if eye.is_valid:
                place = np.array([side * EYE_GAP / 2, 0.0, 0.0])
                eye.gaze_pose = posef(base.inverse() @ pose @ looking_along(place, (0, 0, -1) - place))
