"""The runtime's actions. A test sets inputs by their paths, so the app's bindings are tested too."""

import ctypes
import re

import xr

from xrapp.spatial.pose import Pose

from .instance import GAZE_ACTION
from .loading import Result, number, require

TOUCH, SIMPLE = "/interaction_profiles/oculus/touch_controller", "/interaction_profiles/khr/simple_controller"
_SHARED = r"/user/hand/(left|right)/(input/(grip|aim)/pose|output/haptic)"
EYE_GAZE = "/interaction_profiles/ext/eye_gaze_interaction"
_PARTS = {
    EYE_GAZE: "/user/eyes_ext/input/gaze_ext/pose",
    SIMPLE: _SHARED + r"|/user/hand/(left|right)/input/(select|menu)/click",
    TOUCH: _SHARED
    + r"|/user/hand/(left|right)/input/(squeeze/value|trigger/(value|touch)|thumbrest/touch"
    + r"|thumbstick(/x|/y|/click|/touch)?)"
    + r"|/user/hand/(left/input/[xy]|right/input/[ab])/(click|touch)|/user/hand/left/input/menu/click",
}
"""The component paths that the specification lists."""
_Type = xr.ActionType


class ActionPart:
    def __init__(self):
        self.profile, self.inputs = TOUCH, {}
        """Values by the end of their path, as in `left/input/trigger/value`."""
        self.pulses = []
        self.attached, self._bindings, self._synced = False, {}, None

    def xrCreateActionSet(self, instance, info, out):
        self.new(out, "action set", instance)
        self._bindings, self._names, self._is_fixed = {}, set(), False

    def xrCreateAction(self, action_set, info, out):
        self.get(action_set, "action set")
        require(not self._is_fixed, Result.ERROR_ACTIONSETS_ALREADY_ATTACHED, "too late")
        require(
            re.fullmatch(rb"[a-z0-9_.-]+", info.action_name), Result.ERROR_PATH_FORMAT_INVALID, "bad name"
        )
        names = {("name", info.action_name), ("localised", info.localized_action_name)}
        require(
            info.localized_action_name and not names & self._names, Result.ERROR_NAME_DUPLICATED, "name taken"
        )
        self._names |= names
        hands = [info._subaction_paths[i] for i in range(info.count_subaction_paths)]
        self.new(out, "action", action_set, (info.action_type, hands))

    def xrSuggestInteractionProfileBindings(self, instance, info):
        require(not self._is_fixed, Result.ERROR_ACTIONSETS_ALREADY_ATTACHED, "too late")
        profile = self.paths[info.interaction_profile]
        require(profile != EYE_GAZE or GAZE_ACTION in self.enabled, Result.ERROR_PATH_UNSUPPORTED, profile)
        bindings = self._bindings[profile] = {}
        for each in info._suggested_bindings[: info.count_suggested_bindings]:
            path = self.paths[each.binding]
            require(re.fullmatch(_PARTS.get(profile, ""), path), Result.ERROR_PATH_UNSUPPORTED, path)
            bindings.setdefault(number(each.action), []).append(path.removeprefix("/user/hand/"))

    def xrAttachSessionActionSets(self, session, info):
        self.live(session)
        require(not self.attached, Result.ERROR_ACTIONSETS_ALREADY_ATTACHED, "attached twice")
        self.attached = self._is_fixed = True

    def xrCreateActionSpace(self, session, info, out):
        self.live(session)
        action, hand = number(info.action), info.subaction_path
        require(
            self.get(action, "action")[0] == _Type.POSE_INPUT, Result.ERROR_ACTION_TYPE_MISMATCH, "no pose"
        )
        require(info.pose_in_action_space.orientation.w == 1, Result.ERROR_POSE_INVALID, "no rotation")

        def pose():
            paths = self._sources(action, hand)
            return getattr(self._controller(paths[0]), paths[0].split("/")[2]) if paths else None

        self.new(out, "space", session, (self.gaze_pose if self._is_gaze(action) else pose, Pose()))

    def xrSyncActions(self, session, info):
        self.live(session, running=True)
        require(self.attached, Result.ERROR_ACTIONSET_NOT_ATTACHED, "nothing is attached")
        self.get(number(info._active_action_sets[0].action_set), "action set")
        self._synced = self.frame
        return Result.SUCCESS if self.state == xr.SessionState.FOCUSED else Result.SESSION_NOT_FOCUSED

    def xrGetActionStatePose(self, session, info, state):
        self._values(info, state, _Type.POSE_INPUT)

    def xrGetActionStateBoolean(self, session, info, state):
        state.current_state = any(self._values(info, state, _Type.BOOLEAN_INPUT))

    def xrGetActionStateFloat(self, session, info, state):
        state.current_state = max(self._values(info, state, _Type.FLOAT_INPUT), default=0.0)

    def xrGetActionStateVector2f(self, session, info, state):
        state.current_state = xr.Vector2f(
            *next(iter(self._values(info, state, _Type.VECTOR2F_INPUT)), (0, 0))
        )

    def xrApplyHapticFeedback(self, session, info, header):
        action, pulse = number(info.action), xr.HapticVibration.from_address(ctypes.addressof(header))
        is_motor = self.get(action, "action")[0] == _Type.VIBRATION_OUTPUT
        require(is_motor, Result.ERROR_ACTION_TYPE_MISMATCH, "no motor")
        for path in self._sources(action, info.subaction_path):
            self.pulses.append((path.split("/")[0], pulse.duration / 1e9, round(pulse.amplitude, 3)))

    def _is_gaze(self, action):
        return action in self._bindings.get(EYE_GAZE, {})

    def _controller(self, path):
        return self.now.controllers[path.startswith("right")]

    def _sources(self, action, hand):
        require(hand in self.get(action, "action")[1], Result.ERROR_PATH_UNSUPPORTED, "not one of its hands")
        side, paths = self.paths[hand].split("/")[-1], self._bindings.get(self.profile, {}).get(action, [])
        is_focused = self.state == xr.SessionState.FOCUSED
        return [path for path in paths if is_focused and path.startswith(side) and self._controller(path)]

    def _values(self, info, state, kind):
        require(self._synced == self.frame, Result.ERROR_CALL_ORDER_INVALID, "this frame was not synced")
        action = number(info.action)
        require(self.get(action, "action")[0] == kind, Result.ERROR_ACTION_TYPE_MISMATCH, "another type")
        if self._is_gaze(action):
            state.is_active = self.state == xr.SessionState.FOCUSED
            return []
        paths = self._sources(action, info.subaction_path)
        state.is_active = bool(paths)
        return [self.inputs[path] for path in paths if path in self.inputs]
