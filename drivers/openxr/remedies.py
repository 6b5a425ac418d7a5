"""What to tell a user whose headset does not work. A run and `xrapp doctor` say the same."""

import os
import sys

from . import platforms

_META = "the Meta Horizon Link app"
DEVELOPER_FEATURES = (
    f"turn on Developer Runtime Features in {_META} (Settings > Developer, or Beta; it needs a "
    "developer account)"
)

_SWITCHES = {
    "gaze": (
        "eye tracking",
        ", and Eye Tracking over Meta Horizon Link below it",
        "It needs a headset that tracks eyes, such as a Quest Pro, with Eye Tracking on and calibrated "
        "in its own settings. ",
    ),
    "face": (
        "face tracking",
        ", and Natural Facial Expressions over Meta Horizon Link below it",
        "It needs a headset with cameras on the face, such as a Quest Pro, with Natural Facial Expressions "
        "on in its own settings. ",
    ),
    "upper_body": (
        "body tracking",
        "",
        "Without Meta's body tracking, xrapp infers the trunk and the elbows. It needs a Quest. ",
    ),
}
"""For a field of a Frame: what it is called, its own switch on Link, and what the headset needs."""


def is_meta(runtime: str) -> bool:
    """SteamVR has a "Meta compatibility mode", which it adds to its name."""
    return runtime.lower().startswith(("oculus", "meta"))


def no_runtime(cause: str) -> str:
    manifest = platforms.active_runtime()
    if manifest is None:
        return (
            "No OpenXR runtime is active, so OpenXR has no headset. For a Quest on Windows, install "
            f"{_META} and make it the active OpenXR runtime under Settings > General. SteamVR, Virtual "
            "Desktop, WiVRn and Monado also work. A Quest's own browser needs none: use --input webxr. "
            "Without a headset, use --input simulator."
        )
    chosen = " XR_RUNTIME_JSON chose it: correct or unset that." if os.environ.get("XR_RUNTIME_JSON") else ""
    return (
        f"The OpenXR runtime {manifest} did not start ({cause}).{chosen} Start its program, connect the "
        "headset, and try again. Without a headset, use --input simulator."
    )


def no_headset(runtime: str, cause: str) -> str:
    step = "Connect it, put it on and wake it"
    if is_meta(runtime):
        step = "Plug it in, put it on, and start Link from its quick settings"
    return f"{runtime} finds no headset ({cause}). {step}, then try again."


def no_opengl(runtime: str) -> str:
    return (
        f"{runtime} cannot show OpenGL apps (it lacks XR_KHR_opengl_enable). "
        "Make another runtime the active one, such as Meta's or SteamVR."
    )


def no_hands(runtime: str) -> str:
    if is_meta(runtime):
        step = f"For hands, {DEVELOPER_FEATURES}, turn on hand tracking in the headset, and restart Link."
    else:
        step = (
            "Turn on hand tracking in the headset and in the streaming app. Over Quest Link, only Meta's own "
            f"runtime gives hands: make it the active one, and {DEVELOPER_FEATURES}."
        )
    return f"{runtime} gives no hand tracking, so only controllers will work. {step}"


def not_tracked(field: str, runtime: str) -> str:
    return f"{runtime} gives no {_SWITCHES[field][0]}. {switches(field, runtime)}"


def switches(field: str, runtime: str = "") -> str:
    _, switch, needs = _SWITCHES[field]
    link = f"Over Quest Link, {DEVELOPER_FEATURES}{switch}, and restart Link."
    others = " In Virtual Desktop, turn on Forward tracking data (Streaming). Else see the streaming app."
    return needs + link + ("" if is_meta(runtime) else others)


def other_gpu(renderer: str) -> str:
    if sys.platform == "linux":
        step = (
            "Start xrapp with DRI_PRIME=1, or for NVIDIA with "
            "__NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia."
        )
    else:
        # A virtual environment's python.exe only launches this one, which is the one that draws.
        python = getattr(sys, "_base_executable", sys.executable)
        step = (
            f"In Windows, open Settings > System > Display > Graphics, add {python}, "
            "and choose High performance."
        )
    return f"the GL context is on the other GPU ({renderer}), not on the headset's. {step}"
