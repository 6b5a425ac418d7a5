"""What a user is told when a headset cannot start, by a run and by the doctor."""

import os
import subprocess
import sys
from unittest import mock

import pytest
from headset_runs import app, bench, runtime_of
from on_display import on_display
from requirements import need_module

from xrapp.app.doctor import examine
from xrapp.app.loop import Loop
from xrapp.app.settings import RunSettings
from xrapp.errors import XrappError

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
        ({"failures": {"xrCreateSwapchain": [xr.Result.ERROR_OUT_OF_MEMORY]}}, "could not start a session"),
    ],
)
@on_display
def test_a_session_that_cannot_start_names_the_cause(settings, words):
    with pytest.raises(XrappError, match=words), app(**settings):
        pass


def test_the_simulator_never_imports_xr():
    script = (
        "import sys\nfrom xrapp.app.loop import Loop, RunSettings\nimport xrapp.app.viewer, xrapp.cli.main\n"
        "xrapp.cli.main.build_app()\n"
        "with Loop(RunSettings(headless=True, seconds=0.05)) as loop: list(loop)\n"
        "sys.exit('xr' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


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


def test_the_windows_binding_holds_whole_64_bit_handles(monkeypatch):
    """Our Windows lines, run against the layout of XrGraphicsBindingOpenGLWin32KHR."""
    import ctypes

    from xrapp_drivers.openxr import platforms

    class Binding(ctypes.Structure):
        _fields_ = [(name, ctypes.c_void_p) for name in ("type", "next", "h_dc", "h_glrc")]

    wgl = mock.Mock(wglGetCurrentDC=lambda: 0xFFFF_FFFF_8101_0A2C, wglGetCurrentContext=lambda: 0x2_0000)
    monkeypatch.setattr(platforms, "sys", mock.Mock(platform="win32"))
    monkeypatch.setattr(platforms, "_gl", lambda: wgl)
    monkeypatch.setattr(xr, "GraphicsBindingOpenGLWin32KHR", Binding, raising=False)
    binding = platforms.graphics_binding(None)
    assert (binding.h_dc, binding.h_glrc) == (0xFFFF_FFFF_8101_0A2C, 0x2_0000)
