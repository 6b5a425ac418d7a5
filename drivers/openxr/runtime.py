"""The active runtime: an instance of it, its extensions, its headset and its events."""

import ctypes
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import xr

from xrapp.errors import XrappError

from . import remedies
from .api import HEADER, Api, CallError, chain
from .clock import CONVERSION

OPENGL = "XR_KHR_opengl_enable"
HANDS = "XR_EXT_hand_tracking"
HAND_MESH = "XR_FB_hand_tracking_mesh"
HAND_AIM = "XR_FB_hand_tracking_aim"
HAND_SOURCE = "XR_EXT_hand_tracking_data_source"
LOCAL_FLOOR = "XR_EXT_local_floor"
PRESENCE = "XR_EXT_user_presence"
DEPTH = "XR_KHR_composition_layer_depth"
REFRESH_RATE = "XR_FB_display_refresh_rate"
PASSTHROUGH = "XR_FB_passthrough"
GAZE_ACTION = "XR_EXT_eye_gaze_interaction"
EYES = "XR_FB_eye_tracking_social"
FACE = "XR_FB_face_tracking2"
BODY = "XR_FB_body_tracking"

SOURCES: dict[str, tuple[str, ...]] = {
    "gaze": (GAZE_ACTION, EYES),
    "face": (FACE,),
    "upper_body": (BODY,),
}
"""For each field of a Frame that a run can ask for, the extensions that give it, the best first."""
_SUPPORT = {
    GAZE_ACTION: (xr.SystemEyeGazeInteractionPropertiesEXT, "supports_eye_gaze_interaction"),
    EYES: (xr.SystemEyeTrackingPropertiesFB, "supports_eye_tracking"),
    FACE: (xr.SystemFaceTrackingProperties2FB, "supports_visual_face_tracking"),
    BODY: (xr.SystemBodyTrackingPropertiesFB, "supports_body_tracking"),
}
"""Where a headset says whether it has what a listed extension needs."""

_API_VERSION = xr.Version(1, 0, 47)
"""Quest Link flickered for apps that asked for patch 54 or later."""
_MOST_EVENTS = 64
"""In one tick, so that a runtime that never runs out of them cannot hold the loop."""


class Runtime:
    """Making one needs a runtime, and `find_headset` a headset. Both raise XrappError without."""

    def __init__(self, asked: tuple[str, ...] = ()) -> None:
        """`asked` has keys of `SOURCES`. The extensions of the others are not even enabled."""
        self.asked = asked
        self.supported: set[str] = set()
        """Those of their extensions that the headset supports."""
        try:
            listed = Api().enumerate("xrEnumerateInstanceExtensionProperties", xr.ExtensionProperties, None)
            offered = {_text(each.extension_name) for each in listed}
            wanted = {OPENGL, LOCAL_FLOOR, PRESENCE, CONVERSION, DEPTH, REFRESH_RATE, PASSTHROUGH}
            wanted |= {HANDS, HAND_MESH, HAND_AIM, HAND_SOURCE} if HANDS in offered else set()
            wanted |= {extension for field in asked for extension in SOURCES[field]}
            self.extensions = wanted & offered
            """Those that are enabled."""
            self.api = Api(_create_instance(sorted(self.extensions)))
        except CallError as error:
            raise XrappError(remedies.no_runtime(str(error))) from None
        properties = xr.InstanceProperties()
        with suppress(CallError):
            self.api.xrGetInstanceProperties(self.api.instance, properties)
        self.name = _text(properties.runtime_name) or "The OpenXR runtime"
        self.version = str(properties.runtime_version)
        self.system, self.headset, self.tracks_hands, self.senses_wearer = 0, "", False, False
        self._event = xr.EventDataBuffer()

    def find_headset(self) -> None:
        api, system = self.api, xr.SystemId()
        hands, presence = xr.SystemHandTrackingPropertiesEXT(), xr.SystemUserPresencePropertiesEXT()
        extras = [each for name, each in ((HANDS, hands), (PRESENCE, presence)) if name in self.extensions]
        support = {name: kind() for name, (kind, _) in _SUPPORT.items() if name in self.extensions}
        properties = chain(xr.SystemProperties(), *extras, *support.values())
        try:
            api.xrGetSystem(api.instance, xr.SystemGetInfo(xr.FormFactor.HEAD_MOUNTED_DISPLAY), system)
            api.xrGetSystemProperties(api.instance, system, properties)
        except CallError as error:
            raise XrappError(remedies.no_headset(self.name, str(error))) from None
        self.system, self.headset = system.value, _text(properties.system_name)
        self.supported = {name for name, each in support.items() if getattr(each, _SUPPORT[name][1])}
        self.tracks_hands = bool(hands.supports_hand_tracking)
        self.senses_wearer = bool(presence.supports_user_presence)

    def events(self) -> Iterator[tuple[int, Any]]:
        """Yield each waiting event's type and buffer. The buffer is used again for the next."""
        for _ in range(_MOST_EVENTS):
            struct.pack_into("=i4xQ", self._event, 0, xr.StructureType.EVENT_DATA_BUFFER, 0)
            if self.api.xrPollEvent(self.api.instance, self._event) != xr.Result.SUCCESS:
                return
            yield ctypes.c_int.from_buffer(self._event).value, self._event

    def least_gl_version(self) -> tuple[int, int]:
        """Return the least GL version that it accepts. A session cannot be made before this is asked."""
        needs = xr.GraphicsRequirementsOpenGLKHR()
        self.api.xrGetOpenGLGraphicsRequirementsKHR(self.api.instance, self.system, needs)
        return struct.unpack_from(HEADER + "4xHH", needs)[::-1]

    @property
    def is_replaceable(self) -> bool:
        """The loader allows one instance at a time, and SteamVR on Linux never returns from destroying it."""
        return not (sys.platform == "linux" and "steamvr" in self.name.lower())

    def was_told_to_quit(self) -> bool:
        """Return whether a loss that was announced, and whose session is now closed, was a request to quit.

        Virtual Desktop announces both alike. Only after a request is the headset still there.
        """
        if "virtualdesktop" not in self.name.lower().replace(" ", ""):
            return False
        try:
            self.find_headset()
        except XrappError:
            return False
        return True

    def close(self) -> None:
        instance, self.api.instance = self.api.instance, None
        if instance and self.is_replaceable:
            with suppress(CallError):
                Api(instance).xrDestroyInstance(instance)


def _create_instance(extensions: list[str]) -> Any:
    about = xr.ApplicationInfo(application_name="xrapp", engine_name="xrapp", api_version=_API_VERSION)
    info, instance = (
        xr.InstanceCreateInfo(application_info=about, enabled_extension_names=extensions),
        xr.Instance(),
    )
    Api().xrCreateInstance(info, instance)
    return instance


def _text(name: bytes) -> str:
    return name.decode(errors="replace")
