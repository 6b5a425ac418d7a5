"""The runtime's trackers besides those of the hands. They play the same Frames."""

import numpy as np
import xr

from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

from .instance import BODY, EYES, FACE
from .loading import Refusal, Result, number, require
from .tracking import EYE_GAP, TRACKED, posef

META_JOINTS = (1, 2, 4, 5, 6, 7, 8, 10, 11, 19, 13, 15, 16, 45)
"""The number in XrBodyJointFB of each of the humanoid's first joints."""


def looking_along(origin, direction):
    return Pose.of(origin, quat.between((0.0, 0.0, -1.0), direction))


class PersonPart:
    def __init__(self):
        self.denied = set()
        """The extensions for which the user has given no permission."""
        self.sample_age = 5_000_000
        self.eye_confidences = (1.0, 1.0)
        self.face_confidences, self.face_source = (1.0, 1.0), xr.FaceTrackingDataSource2FB.VISUAL
        self.skeleton_count = 1
        """Each count has other axes for every joint, so that an app must ask for the T-pose again."""
        self.body_flags, self.stuck_trackers = TRACKED, set()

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

    def xrCreateFaceTracker2FB(self, session, info, out):
        sources = info._requested_data_sources[: info.requested_data_source_count]
        require(sources == [0], Result.ERROR_VALIDATION_FAILURE, "the microphone was asked for")
        self.new_tracker(session, out, FACE)

    def xrGetFaceExpressionWeights2FB(self, tracker, info, output):
        self.get(tracker, FACE)
        self.need_time(info.time)
        has_buffers = (output.weight_count, output.confidence_count) == (70, 2)
        require(has_buffers, Result.ERROR_VALIDATION_FAILURE, "there are no buffers of 70 and 2")
        face, output.time = self.now.face, info.time - self.sample_age
        output.is_valid, output._data_source = face is not None, self.face_source
        output.is_eye_following_blendshapes_valid = self.now.gaze is not None
        output._confidences[0], output._confidences[1] = self.face_confidences
        for each in list(xr.FaceExpression2FB)[:70] if face else ():
            output._weights[each.value] = np.nan_to_num(face.weight(each.name.lower()))

    def xrCreateBodyTrackerFB(self, session, info, out):
        require(info._body_joint_set == 0, Result.ERROR_VALIDATION_FAILURE, "the legs were asked for")
        self.new_tracker(session, out, BODY)

    def xrDestroyBodyTrackerFB(self, tracker):
        self.drop(tracker, BODY)

    def xrLocateBodyJointsFB(self, tracker, info, output):
        self.get(tracker, BODY)
        self.need_time(info.time)
        require(output.joint_count == 70, Result.ERROR_VALIDATION_FAILURE, "there is no buffer of 70 joints")
        body, base = self.now.upper_body, self.place_of(number(info.base_space))
        output.is_active = bool(body and base) and tracker not in self.stuck_trackers
        output.skeleton_changed_count, output.time = self.skeleton_count, info.time - self.sample_age
        if output.is_active:
            output.confidence = body.confidence
            for joint, pose in self._in_own_axes(base.inverse().apply_rows(body.joints)):
                output._joint_locations[joint]._location_flags = self.body_flags
                output._joint_locations[joint].pose = pose

    def xrGetBodySkeletonFB(self, tracker, skeleton):
        """The T-pose faces +Z."""
        self.get(tracker, BODY)
        require(
            skeleton.joint_count == 70, Result.ERROR_VALIDATION_FAILURE, "there is no buffer of 70 joints"
        )
        rest = np.hstack([humanoid.rest_positions(humanoid.DEFAULT_OFFSETS), quat.identity(22)])
        for joint, pose in self._in_own_axes(Pose.on_floor(0, 0, np.pi).apply_rows(rest)):
            skeleton._joints[joint].joint, skeleton._joints[joint].pose = joint, pose

    def _in_own_axes(self, rows):
        axes = quat.normalize(np.random.default_rng(self.skeleton_count).normal(size=(14, 4)))
        turned = quat.mul(rows[:14, 3:], axes)
        return zip(META_JOINTS, (posef(Pose.of(*pose)) for pose in zip(rows[:, :3], turned)))
