"""The runtime's spaces, eyes and hands. It plays Frames, one for each xrWaitFrame, and holds the last."""

import ctypes

import numpy as np
import xr

from xrapp.hands.model import builtin_hand
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame

from .instance import AIM, GAZE_ACTION, HANDS, MESH, SOURCE
from .loading import Result, fill, number, require

Kind = xr.ReferenceSpaceType
EYE_GAP = 0.064
FIELDS = ((-0.94, 0.70, 0.77, -0.96), (-0.70, 0.94, 0.77, -0.96))
"""Radians left, right, up and down: as lopsided as a Quest's."""
JOINT = np.dtype([("flags", "u8"), ("rotation", "f4", 4), ("position", "f4", 3), ("radius", "f4")])
TRACKED, INFERRED = 0b1111, 0b0011


def posef(pose):
    return xr.Posef(xr.Quaternionf(*pose.rotation), xr.Vector3f(*pose.position))


class TrackingPart:
    def __init__(self):
        self.frames = [Frame(0.0, Pose((0.0, 1.6, 0.0)))]
        """In the room's own space."""
        self.origins = {Kind.STAGE: Pose(), Kind.LOCAL: Pose((0.0, 1.5, 0.0))}
        """Each reference space in the room. None lists a space that cannot be located."""
        self.spoil_hand = None
        """Called with the joints (26,) of JOINT, to inject a fault."""
        self.spoil_mesh = None
        self.hand_source = xr.HandTrackingDataSourceEXT.UNOBSTRUCTED
        self.aim_status = xr.HandTrackingAimFlagsFB.VALID_BIT
        self.tells_recentre = "pose"
        """Ahead with its `pose` or only its `time`; a frame `late`, with a `late pose`; or `never`."""
        self.location_flags = TRACKED
        self._moves = []

    @property
    def now(self):
        return self.frames[min(max(self.frame, 0), len(self.frames) - 1)]

    def recentre(self, kind, origin, tells=None, frames_ahead=2):
        """Move a space after `frames_ahead` more frames. `tells` replaces `tells_recentre`."""
        tells, before = tells or self.tells_recentre, self.origins[kind]
        time = self.time + int((frames_ahead + 0.5) * self.period)
        has_pose = tells in ("pose", "late pose")
        move = posef(before.inverse() @ origin if has_pose else Pose())
        # A runtime that notices it in the wait gives that moment, which is before the frame's display.
        said = time - self.lead if tells.startswith("late") else time
        event = xr.EventDataReferenceSpaceChangePending(
            ctypes.cast(self.session, xr.Session), kind, said, has_pose, move
        )
        if tells in ("pose", "time"):
            self.events.append(event)
        self._moves.append((time, kind, origin, event if tells.startswith("late") else None))

    def place_of(self, space):
        """Return a space's pose in the room, or None."""
        while self._moves and self._moves[0][0] <= self.time:
            _, kind, self.origins[kind], late_event = self._moves.pop(0)
            if late_event is not None:
                self.events.append(late_event)
        natural, offset = self.get(space, "space")
        pose = natural()
        return pose and pose @ offset

    def eyes(self, space):
        base, head = self.place_of(space), self.now.head
        if base is None or head is None:
            return []
        poses = (base.inverse() @ head @ Pose((side * EYE_GAP / 2, 0.0, 0.0)) for side in (-1, 1))
        return [(posef(pose), xr.Fovf(*field)) for pose, field in zip(poses, FIELDS)]

    def need_time(self, time):
        self.live(self.session)
        require(time == self.time, Result.ERROR_TIME_INVALID, "that is not the predicted display time")

    def xrEnumerateReferenceSpaces(self, session, capacity, count, first):
        fill(capacity, count, first, [Kind.VIEW, *self.origins])

    def xrCreateReferenceSpace(self, session, info, out):
        self.live(session)
        kind, given = info.reference_space_type, info.pose_in_reference_space
        require(kind in (Kind.VIEW, *self.origins), Result.ERROR_REFERENCE_SPACE_UNSUPPORTED, "not listed")
        require(
            abs(np.linalg.norm(list(given.orientation)) - 1) < 0.01, Result.ERROR_POSE_INVALID, "no rotation"
        )
        natural = (lambda: self.now.head) if kind == Kind.VIEW else (lambda: self.origins[kind])
        self.new(out, "space", session, (natural, Pose.of(given.position, given.orientation)))

    def xrDestroySpace(self, space):
        self.drop(space, "space")

    def xrLocateSpace(self, space, base, time, location):
        self.need_time(time)
        pose, origin = self.place_of(space), self.place_of(base)
        for sampled in self.extension_output(location, {xr.EyeGazeSampleTimeEXT: GAZE_ACTION}).values():
            is_gaze = self.get(space, "space")[0] == self.gaze_pose
            require(is_gaze, Result.ERROR_VALIDATION_FAILURE, "only a gaze has a sample time")
            sampled.time = time - self.sample_age
        location._location_flags = self.location_flags if pose and origin else 0
        location.pose = posef(origin.inverse() @ pose if pose and origin else Pose())

    def xrLocateViews(self, session, info, state, capacity, count, first):
        def write(view, eye):
            view.pose, view.fov = eye

        self.need_time(info.display_time)
        eyes = self.eyes(number(info.space))
        state._view_state_flags = TRACKED if eyes else 0
        fill(capacity, count, first, eyes or [(xr.Posef(), xr.Fovf())] * 2, xr.View, write)

    def xrCreateHandTrackerEXT(self, session, info, out):
        self.live(session)
        self.extension_output(info, {xr.HandTrackingDataSourceInfoEXT: SOURCE})
        require(
            self.supports_hands and HANDS in self.enabled, Result.ERROR_FEATURE_UNSUPPORTED, "no hands here"
        )
        self.new(out, "tracker", session, Side.LEFT if info.hand == xr.HandEXT.LEFT else Side.RIGHT)

    def xrLocateHandJointsEXT(self, tracker, info, output):
        self.need_time(info.time)
        has_buffer = output.joint_count == 26 and output._joint_locations
        require(has_buffer, Result.ERROR_VALIDATION_FAILURE, "there is no buffer of 26 joints")
        scale, aim, source = (
            xr.HandTrackingScaleFB,
            xr.HandTrackingAimStateFB,
            xr.HandTrackingDataSourceStateEXT,
        )
        extras = self.extension_output(output, {scale: MESH, aim: AIM, source: SOURCE})
        hand, base = self.now.hands[self.get(tracker, "tracker")], self.place_of(number(info.base_space))
        joints = np.frombuffer((ctypes.c_char * 1040).from_address(number(output._joint_locations)), JOINT)
        output.is_active = is_active = hand is not None and hand.valid and base is not None
        joints["flags"] = TRACKED * is_active
        if source in extras:
            extras[source].is_active, extras[source]._data_source = is_active, self.hand_source
        if not is_active:
            return
        rows = base.inverse().apply_rows(hand.joints)
        joints["position"], joints["rotation"], joints["radius"] = (
            rows[:, :3],
            rows[:, 3:],
            np.linspace(0.02, 0.007, 26),
        )
        if scale in extras:
            extras[scale].sensor_output = extras[scale].current_output = hand.scale
        if aim in extras:
            extras[aim]._status = int(self.aim_status) if np.isfinite(hand.pinch) else 0
            extras[aim].pinch_strength_index = np.nan_to_num(hand.pinch)
        if self.spoil_hand:
            self.spoil_hand(joints)

    def xrGetHandMeshFB(self, tracker, mesh):
        """The built-in hand, wound clockwise."""
        model = builtin_hand(self.get(tracker, "tracker"))
        skin = model.meshes[0]
        counts = (26, len(skin.vertices), skin.triangles.size)
        mesh.joint_count_output, mesh.vertex_count_output, mesh.index_count_output = counts
        capacities = (mesh.joint_capacity_input, mesh.vertex_capacity_input, mesh.index_capacity_input)
        if not any(capacities):
            return
        require(np.greater_equal(capacities, counts).all(), Result.ERROR_SIZE_INSUFFICIENT, "too small")
        arrays = {
            "joint_bind_poses": np.roll(model.bind_poses, -3, axis=1).astype("f4"),
            "joint_radii": np.full(26, 0.01, "f4"),
            "joint_parents": np.ones(26, "i4"),
            "vertex_positions": skin.vertices.astype("f4"),
            "vertex_normals": skin.normals.astype("f4"),
            "vertex_uvs": np.zeros((counts[1], 2), "f4"),
            "vertex_blend_indices": np.where(skin.weights > 0, skin.joints, -1).astype("i2"),
            "vertex_blend_weights": skin.weights.astype("f4"),
            "indices": skin.triangles[:, ::-1].astype("i2"),
        }
        if self.spoil_mesh:
            self.spoil_mesh(arrays)
        for name, array in arrays.items():
            require(getattr(mesh, name), Result.ERROR_VALIDATION_FAILURE, f"{name} has no buffer")
            ctypes.memmove(getattr(mesh, name), array.tobytes(), array.nbytes)
