"""The headset's part of `xrapp doctor`. It takes each step that a run would."""

import warnings
from collections.abc import Iterator
from typing import Any

import xr

from xrapp.errors import XrappError, XrappWarning
from xrapp.spatial.pose import Pose
from xrapp.tracking.finding import Finding, Verdict

from . import remedies
from .actions import Actions
from .api import CallError
from .clock import CONVERSION
from .platforms import active_runtime
from .runtime import (
    DEPTH,
    GAZE_ACTION,
    HAND_AIM,
    HAND_MESH,
    HAND_SOURCE,
    HANDS,
    LOCAL_FLOOR,
    OPENGL,
    PRESENCE,
    REFRESH_RATE,
    SOURCES,
    Runtime,
)

_OPTIONAL = {
    HAND_MESH: ("the runtime's own hand mesh and scale", "xrapp draws its own hand"),
    HAND_AIM: ("the runtime's own pinch", "xrapp finds pinches from the fingertips"),
    HAND_SOURCE: ("tells real hands from made-up ones", "a hand made up from a controller counts as tracked"),
    LOCAL_FLOOR: ("a floor without a play area", "the floor needs a play area"),
    PRESENCE: (
        "tells when the headset is taken off",
        "xrapp tells that from the focus and the head's motion",
    ),
    DEPTH: ("depth, for the runtime to correct late frames with", "it corrects them without depth"),
    REFRESH_RATE: ("the display's refresh rate", "xrapp takes the rate from the frames' period"),
    CONVERSION: ("the headset's clock on the PC's", "xrapp estimates how the two clocks differ"),
}
_TRACKED = {
    "gaze": ("Eyes", "read only with --gaze"),
    "face": ("Face", "read only with --face"),
    "upper_body": ("Body", "read unless --no-body-tracking"),
}
_DOUBTFUL_GPUS = ("intel", "llvmpipe", "microsoft", "radeon(tm) graphics")


def findings(window: Any | None) -> Iterator[Finding]:
    yield Finding("OpenXR loader", Verdict.OK, f"pyopenxr {xr.__version__}")
    try:
        runtime = Runtime(tuple(SOURCES))
    except XrappError as error:
        yield Finding("Runtime", Verdict.MISSING, str(error))
        yield Finding("Headset", Verdict.NOTE, "Not checked, nor are the extensions: there is no runtime.")
        yield Finding("Hands", Verdict.NOTE, f"Over Quest Link, {remedies.DEVELOPER_FEATURES}.")
        for field, (title, _) in _TRACKED.items():
            yield Finding(title, Verdict.NOTE, remedies.switches(field))
        return
    try:
        yield Finding("Runtime", Verdict.OK, f"{runtime.name} {runtime.version}, from {active_runtime()}")
        try:
            runtime.find_headset()
            yield Finding("Headset", Verdict.OK, runtime.headset)
        except XrappError as error:
            yield Finding("Headset", Verdict.MISSING, str(error))
        yield from _extensions(runtime)
        if runtime.system and OPENGL in runtime.extensions:
            yield from _session(runtime, window)
    finally:
        runtime.close()


def _extensions(runtime: Runtime) -> Iterator[Finding]:
    if OPENGL in runtime.extensions:
        yield Finding(OPENGL, Verdict.OK, "drawing with OpenGL")
    else:
        yield Finding(OPENGL, Verdict.MISSING, remedies.no_opengl(runtime.name))
    if HANDS in runtime.extensions and (runtime.tracks_hands or not runtime.system):
        yield Finding(HANDS, Verdict.OK, "hand tracking")
    else:
        listed = "It is listed, but not supported by this headset. " if HANDS in runtime.extensions else ""
        yield Finding(HANDS, Verdict.MISSING, listed + remedies.no_hands(runtime.name))
    for name, (gives, without) in _OPTIONAL.items():
        if name in runtime.extensions:
            yield Finding(name, Verdict.OK, gives)
        else:
            yield Finding(name, Verdict.NOTE, f"Not offered, so {without}. Nothing needs doing.")


def _session(runtime: Runtime, window: Any | None) -> Iterator[Finding]:
    if window is None:
        yield Finding("Session", Verdict.MISSING, "A headset needs a window's GL context. Mend that first.")
        return
    from .session import Session

    renderer = window.context.info["GL_RENDERER"]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", XrappWarning)  # The report has these lines already.
            actions = Actions(runtime.api, GAZE_ACTION in runtime.supported)
            session = Session(runtime, actions, window, Pose(), lambda status: None)
    except XrappError as error:
        yield Finding("Session", Verdict.MISSING, str(error))
        return
    except CallError as error:
        text = f"{error}. Close other VR apps and restart the runtime. Or {remedies.other_gpu(renderer)}"
        yield Finding("Session", Verdict.MISSING, text)
        return
    session.close()
    yield Finding("Session", Verdict.OK, "sRGB images of {} x {} an eye".format(*session.swapchains.sizes[0]))
    if runtime.tracks_hands and not session.trackers:
        yield Finding("Hands", Verdict.MISSING, f"They were refused. {remedies.no_hands(runtime.name)}")
    for field, (title, use) in _TRACKED.items():  # Their trackers were opened, and never read.
        if field in session.extras:
            yield Finding(title, Verdict.OK, f"{session.extras[field][0]}, {use}")
        else:
            yield Finding(title, Verdict.NOTE, remedies.not_tracked(field, runtime.name))
    if session.space.name == "local":
        yield Finding("Floor", Verdict.NOTE, "Its height is guessed. Set up the headset's play area.")
    else:
        yield Finding("Floor", Verdict.OK, f"the {session.space.name} space")
    if any(word in renderer.lower() for word in _DOUBTFUL_GPUS):
        text = f"If the headset stays black or stutters, {remedies.other_gpu(renderer)}"
        yield Finding("Graphics card", Verdict.NOTE, text)
