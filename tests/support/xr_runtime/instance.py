"""The runtime's instance: extensions, the system, paths, handles, events and injected failures."""

import ctypes
import itertools
import sys
from collections import Counter, deque

import xr

from .loading import Refusal, Result, address_of, chained, fill, require

OPENGL, HANDS = "XR_KHR_opengl_enable", "XR_EXT_hand_tracking"
MESH, AIM, SOURCE = "XR_FB_hand_tracking_mesh", "XR_FB_hand_tracking_aim", "XR_EXT_hand_tracking_data_source"
PRESENCE, LOCAL_FLOOR = "XR_EXT_user_presence", "XR_EXT_local_floor"
CLOCK = (
    f"XR_KHR_{'win32_convert_performance_counter' if sys.platform == 'win32' else 'convert_timespec'}_time"
)
DEPTH, REFRESH_RATE = "XR_KHR_composition_layer_depth", "XR_FB_display_refresh_rate"
GAZE_ACTION, EYES = "XR_EXT_eye_gaze_interaction", "XR_FB_eye_tracking_social"
FACE, BODY = "XR_FB_face_tracking2", "XR_FB_body_tracking"
PASSTHROUGH = "XR_FB_passthrough"
SYSTEM = 7

_OWNERS = {"OpenGL": OPENGL, "HandTrackerEXT": HANDS, "HandJointsEXT": HANDS, "HandMeshFB": MESH}
_OWNERS |= {"Passthrough": PASSTHROUGH, "ConvertTime": CLOCK, "RefreshRateFB": REFRESH_RATE}
_OWNERS |= {"EyeTrackerFB": EYES, "EyeGazesFB": EYES, "2FB": FACE, "Body": BODY}
_SUPPORT = {
    xr.SystemEyeGazeInteractionPropertiesEXT: (GAZE_ACTION, "supports_eye_gaze_interaction"),
    xr.SystemEyeTrackingPropertiesFB: (EYES, "supports_eye_tracking"),
    xr.SystemFaceTrackingProperties2FB: (FACE, "supports_visual_face_tracking"),
    xr.SystemBodyTrackingPropertiesFB: (BODY, "supports_body_tracking"),
}
_ALWAYS = ("xrDestroy", "xrGetInstanceProcAddr", "xrPollEvent", "xrCreateInstance", "xrEnumerateInstance")
_numbers = itertools.count(0x1000)


class InstancePart:
    def __init__(self):
        self.name, self.headset = "Test runtime", "Test headset"
        self.offered = {OPENGL, HANDS, MESH, AIM, SOURCE, PRESENCE, CLOCK, DEPTH, REFRESH_RATE}
        self.offered |= {extension for extension, _ in _SUPPORT.values()}
        self.unsupported = set()
        """Extensions that are listed, and that the headset lacks the sensors for."""
        self.is_connected = self.supports_hands = True
        self.blend_modes = [xr.EnvironmentBlendMode.ALPHA_BLEND, xr.EnvironmentBlendMode.OPAQUE]
        self.least_gl = (4, 3)
        self.failures = {}
        """For a function's name, the results that its next calls give. None lets one through."""
        self.violations, self.calls, self.seconds = [], Counter(), 0.0
        self.instance, self.enabled, self.is_instance_lost = None, set(), False
        self.handles, self.events, self.paths = {}, deque(), [""]
        self.was_asked_for_gl = False

    def enter(self, function):
        self.calls[function] += 1
        if self.failures.get(function) and (result := self.failures[function].pop(0)):
            raise Refusal(result)
        if self.is_instance_lost and not function.startswith(_ALWAYS):
            raise Refusal(Result.ERROR_INSTANCE_LOST)

    def new(self, out, kind, parent, value=None):
        out[0] = handle = next(_numbers)
        self.handles[handle] = (kind, parent, value)
        return handle

    def get(self, handle, kind):
        require(self.handles.get(handle, [None])[0] == kind, Result.ERROR_HANDLE_INVALID, f"no such {kind}")
        return self.handles[handle][2]

    def drop(self, handle, kind):
        self.get(handle, kind)
        del self.handles[handle]
        for child, (child_kind, parent, _) in list(self.handles.items()):
            if parent == handle:
                self.drop(child, child_kind)

    def extension_output(self, structure, kinds):
        """Return the structures chained on `structure` by class. `kinds` names each one's extension."""
        found, known = {}, {kind()._type: kind for kind in kinds}
        for type_, address in chained(structure).items():
            is_enabled = type_ in known and kinds[known[type_]] in self.enabled
            require(
                is_enabled, Result.ERROR_VALIDATION_FAILURE, f"structure {type_} has no enabled extension"
            )
            found[known[type_]] = known[type_].from_address(address)
        return found

    def lose_instance(self):
        self.events.append(xr.EventDataInstanceLossPending(loss_time=1))
        self.is_instance_lost = True

    def xrGetInstanceProcAddr(self, instance, name, out):
        name, out[0] = name.decode(), 0
        is_enabled = all(owner in self.enabled for word, owner in _OWNERS.items() if word in name)
        if not hasattr(self, name) or not is_enabled:
            return Result.ERROR_FUNCTION_UNSUPPORTED
        out[0] = address_of(name)

    def xrEnumerateInstanceExtensionProperties(self, layer, capacity, count, first):
        def write(each, name):
            each.extension_name, each.extension_version = name.encode(), 1

        fill(capacity, count, first, sorted(self.offered), xr.ExtensionProperties, write)

    def xrCreateInstance(self, info, out):
        names = {info._enabled_extension_names[i].decode() for i in range(info.enabled_extension_count)}
        require(self.instance is None, Result.ERROR_LIMIT_REACHED, "an instance exists")
        require(
            names <= self.offered, Result.ERROR_EXTENSION_NOT_PRESENT, f"not offered: {names - self.offered}"
        )
        is_complete = HANDS in names or not names & {MESH, AIM, SOURCE}
        require(is_complete, Result.ERROR_VALIDATION_FAILURE, "an extension lacks the one that it builds on")
        version = info.application_info.api_version
        is_safe = (version.major, version.minor) == (1, 0) and version.patch < 54
        require(is_safe, Result.ERROR_API_VERSION_UNSUPPORTED, "Link flickers with this version")
        self.instance, self.enabled = self.new(out, "instance", None), names
        self.is_instance_lost = self.was_asked_for_gl = False

    def xrDestroyInstance(self, instance):
        self.drop(instance, "instance")
        self.instance = None
        self.events.clear()

    def xrGetInstanceProperties(self, instance, properties):
        properties.runtime_name, properties._runtime_version = self.name.encode(), 1 << 48

    def xrStructureTypeToString(self, instance, value, buffer):
        ctypes.memmove(buffer, b"XR_TYPE\0", 8)

    def xrGetSystem(self, instance, info, out):
        if not self.is_connected:
            return Result.ERROR_FORM_FACTOR_UNAVAILABLE
        out[0] = SYSTEM

    def xrGetSystemProperties(self, instance, system, properties):
        require(system == SYSTEM, Result.ERROR_SYSTEM_INVALID, "no such system")
        properties.system_name = self.headset.encode()
        hands, presence = xr.SystemHandTrackingPropertiesEXT, xr.SystemUserPresencePropertiesEXT
        owners = {kind: extension for kind, (extension, _) in _SUPPORT.items()}
        extras = self.extension_output(properties, {hands: HANDS, presence: PRESENCE} | owners)
        for kind, (extension, flag) in _SUPPORT.items():
            setattr(extras.get(kind, kind()), flag, extension not in self.unsupported)
        extras.get(hands, hands()).supports_hand_tracking = self.supports_hands
        extras.get(presence, presence()).supports_user_presence = True

    def xrGetOpenGLGraphicsRequirementsKHR(self, instance, system, needs):
        needs._min_api_version_supported = xr.Version(*self.least_gl, 0).number()
        needs._max_api_version_supported = xr.Version(4, 6, 0).number()
        self.was_asked_for_gl = True

    def xrEnumerateEnvironmentBlendModes(self, instance, system, configuration, capacity, count, first):
        fill(capacity, count, first, self.blend_modes)

    def xrStringToPath(self, instance, text, out):
        if text.decode() not in self.paths:
            self.paths.append(text.decode())
        out[0] = self.paths.index(text.decode())

    def xrPollEvent(self, instance, buffer):
        is_reset = buffer._type == xr.StructureType.EVENT_DATA_BUFFER
        require(is_reset, Result.ERROR_VALIDATION_FAILURE, "the event buffer's type was not set again")
        if not self.events:
            return Result.EVENT_UNAVAILABLE
        event = self.events.popleft()
        self.deliver(event)
        ctypes.memmove(ctypes.addressof(buffer), ctypes.addressof(event), ctypes.sizeof(event))
