"""What a user is told when a headset cannot start, by a run and by the doctor."""

import os
import struct
import subprocess
import sys
from contextlib import closing
from unittest import mock

import pytest
from headset_runs import Bench, app, bench, runtime_of, spare_window
from on_display import on_display
from requirements import need_module

from xrapp.app.loop import Loop
from xrapp.errors import XrappError
from xrapp.settings import RunSettings
from xrapp.tools.doctor.machine import examine
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.registry import open_driver

xr = need_module("xr")
OTHER_GPU = {"xrCreateSession": [xr.Result.ERROR_GRAPHICS_DEVICE_INVALID]}


def without_runtime(tmp_path):
    env = {key: value for key, value in os.environ.items() if key != "DISPLAY"}
    return env | {"XR_RUNTIME_JSON": str(tmp_path / "gone.json")}


def test_no_runtime_is_one_plain_message(xrapp_cli, tmp_path):
    result = xrapp_cli("run", "--input", "openxr", status=2, env=without_runtime(tmp_path))
    (line,) = (result.stdout + result.stderr).splitlines()
    assert line.startswith("error: The OpenXR runtime") and "XR_RUNTIME_JSON" in line


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"is_connected": False, "name": "Oculus"}, "finds no headset.*start Link"),
        ({"offered": set()}, "cannot show OpenGL"),
        ({"failures": {"xrCreateInstance": [xr.Result.ERROR_RUNTIME_FAILURE]}}, "did not start"),
    ],
)
@on_display
def test_no_headset_is_said_before_any_window_opens(settings, words):
    with runtime_of(**settings), mock.patch("xrapp.render.window.Window") as window:
        with pytest.raises(XrappError, match=words):
            Loop(RunSettings(inputs=("openxr",)))
        assert not window.called


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"failures": OTHER_GPU}, r"the GL context is on the other GPU \(\w+"),
        ({"least_gl": (4, 9)}, "needs OpenGL 4.9"),
        ({"formats": [0x8058]}, "no sRGB"),
        ({"failures": {"xrCreateSwapchain": [xr.Result.ERROR_OUT_OF_MEMORY] * 2}}, "could not start a"),
    ],
)
@on_display
def test_a_session_that_cannot_start_names_the_cause(settings, words):
    with pytest.raises(XrappError, match=words), app(**settings):
        pass


@on_display
def test_a_runtime_that_restarts_while_the_app_compiles_is_found_again():
    with runtime_of() as runtime, closing(open_driver("openxr", "", DriverOptions())) as driver:
        runtime.lose_instance()
        driver.start(spare_window())
        assert Bench(driver).until_tracked().head
    with runtime_of() as runtime, closing(open_driver("openxr", "", DriverOptions())) as driver:
        runtime.is_connected, runtime.failures["xrCreateSession"] = False, [xr.Result.ERROR_SYSTEM_INVALID]
        with pytest.raises(XrappError, match="finds no headset"):
            driver.start(spare_window())


def test_the_simulator_never_imports_xr():
    script = (
        "import sys\nfrom xrapp.app.loop import Loop, RunSettings\nimport xrapp.ui.viewer, xrapp.cli._app\n"
        "xrapp.cli._app.build_app()\n"
        "with Loop(RunSettings(headless=True, seconds=0.05)) as loop: list(loop)\n"
        "sys.exit('xr' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_steamvr_is_not_taken_for_metas_runtime():
    from xrapp_drivers.openxr.remedies import no_hands

    assert "only Meta's own runtime gives hands" in no_hands("SteamVR/OpenXR in Meta compatibility mode")


def report(**settings):
    with runtime_of(**settings):
        return {subject: f"{verdict} {text}" for subject, verdict, text in examine()}


@on_display
def test_the_doctor_finds_each_fault():
    lines = report()
    assert not any(line.startswith("missing") for line in lines.values())
    assert lines["Headset"] == "ok Test headset" and lines["Session"].startswith("ok")
    lines = report(name="Oculus", offered={"XR_KHR_opengl_enable"}, failures=OTHER_GPU)
    assert "turn on Developer Runtime Features" in lines["XR_EXT_hand_tracking"]
    assert "the GL context is on the other GPU" in lines["Session"]
    assert lines["XR_FB_hand_tracking_mesh"].startswith("note")
    assert "listed, but not supported" in report(supports_hands=False)["XR_EXT_hand_tracking"]
    refusal = {"xrCreateHandTrackerEXT": [xr.Result.ERROR_FEATURE_UNSUPPORTED]}
    assert report(failures=refusal)["Hands"].startswith("missing They were refused")
    lines = report(is_connected=False)
    assert lines["Headset"].startswith("missing") and "Session" not in lines


def test_the_doctor_warms_the_cache_on_a_machine_with_nothing(xrapp_cli, tmp_path):
    for name in ("xr", "glcontext", "pyglet"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('it is not there')", encoding="utf-8")
    lines = xrapp_cli("doctor", "--warm", env=without_runtime(tmp_path)).stdout.splitlines()
    verdicts = {line[9:].split(":")[0]: line.split()[0] for line in lines}
    assert verdicts["Kernel cache"] == "ok"
    assert {verdicts[each] for each in ("Window", "OpenGL", "OpenXR loader")} == {"missing"}


def test_the_doctor_sees_a_cold_cache_and_a_missing_runtime(xrapp_cli, tmp_path):
    env = without_runtime(tmp_path) | {"XRAPP_CACHE": str(tmp_path / "cache")}
    result = xrapp_cli("doctor", env=env)
    assert "doctor --warm" in result.stdout and "gone.json" in result.stdout and not result.stderr


@on_display
def test_the_test_runtime_and_the_validation_layer_catch_mistakes():
    with bench() as (runtime, run):
        session = run.driver._session
        assert session._api.tolerant("xrBeginFrame")(session._handle, xr.FrameBeginInfo()) < 0
        assert "no wait came before" in runtime.violations.pop()
        wrong = xr.FrameWaitInfo(type=xr.StructureType.FRAME_STATE)
        assert session._api.tolerant("xrWaitFrame")(session._handle, wrong, xr.FrameState()) < 0
        assert any("VALID_ERROR" in line for line in runtime.validation_messages())
        runtime.validation.write_text("VUID-CoreValidation-: is initialized\n")


@pytest.fixture
def wgl(monkeypatch):
    """Our Windows lines, with pyopenxr's own Windows structure and a stand-in for opengl32."""
    from xr.platform.windows import GraphicsBindingOpenGLWin32KHR

    from xrapp_drivers.openxr import platforms

    library = mock.Mock(wglGetCurrentDC=lambda: 0xFFFF_FFFF_8101_0A2C, wglGetCurrentContext=lambda: 0x2_0000)
    monkeypatch.setattr(platforms, "sys", mock.Mock(platform="win32"))
    monkeypatch.setattr(platforms, "_gl", lambda: library)
    monkeypatch.setattr(xr, "GraphicsBindingOpenGLWin32KHR", GraphicsBindingOpenGLWin32KHR, raising=False)
    return platforms, library


def test_the_windows_binding_holds_whole_64_bit_handles(wgl):
    platforms, _ = wgl
    fields = struct.unpack("=i4xQQQ", platforms.graphics_binding(None))
    assert fields == (1_000_023_000, 0, 0xFFFF_FFFF_8101_0A2C, 0x2_0000)


def test_on_windows_the_context_is_taken_back_without_asking_pyglet(wgl):
    (platforms, library), native = wgl, mock.Mock()
    platforms.make_current(native)
    library.wglMakeCurrent.assert_called_once_with(native.context.canvas.hdc, native.context._context)
