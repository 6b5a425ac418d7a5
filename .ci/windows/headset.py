"""Runs an xrapp command with a recording as the headset: `headset.py FILE run --input openxr`.

The test runtime behaves as Link does, and the loader finds it in the registry. So use this only through
windows-python, where each run has a registry of its own.
"""

import ctypes
import os
import sys
import winreg
from pathlib import Path

from xr_runtime.runtime import active_runtime

# isort: split
# pyopenxr loads only after the driver's package, which the test runtime imports.
import xr

from xrapp.cli.main import main
from xrapp.recording.sources import read_frames
from xrapp.spatial.pose import Pose

FRAMES_A_PICTURE = 30
"""Software takes the time of several frames for a picture, so the runtime asks for few."""


def register():
    layers = xr.LoaderInitPropertyValueEXT("XR_API_LAYER_PATH", os.environ["XR_API_LAYER_PATH"])
    xr.initialize_loader_khr(xr.LoaderInitInfoPropertiesEXT(property_values=[layers]))
    with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Khronos\OpenXR\1") as key:
        winreg.SetValueEx(key, "ActiveRuntime", 0, winreg.REG_SZ, os.environ.pop("XR_RUNTIME_JSON"))


def direct_frames(runtime):
    """Ask for few pictures, and recentre early on, so that no pose is merely copied through."""
    wait = runtime.xrWaitFrame

    def wait_frame(session, info, frame):
        result = wait(session, info, frame)
        frame.should_render = frame.should_render and runtime.frame % FRAMES_A_PICTURE == 1
        if runtime.frame == 100:
            runtime.recentre(xr.ReferenceSpaceType.STAGE, Pose.on_floor(1.3, -0.7, 2.0))
        return result

    runtime.xrWaitFrame = wait_frame


if not hasattr(ctypes.WinDLL("ntdll"), "wine_get_version"):
    sys.exit("This would replace the PC's own OpenXR runtime.")
with active_runtime(like="link", frames=list(read_frames(Path(sys.argv.pop(1))))) as runtime:
    register()
    direct_frames(runtime)
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise
print(f"The runtime was shown {runtime.layers} pictures, and no rule was broken.")
