"""The real window on a virtual display, worked with a real keyboard's and mouse's events."""

import subprocess
import sys
import time
import warnings
from unittest.mock import Mock

import numpy as np
from gl import virtual_display
from PIL import Image, ImageGrab
from requirements import need_tool

from xrapp.errors import XrappError
from xrapp.recording.reader import Recording


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.2)


def recorded(path, test):
    """Whether a Frame that has reached the disk so far passes `test`."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return any(map(test, Recording(path).frames()))
        except XrappError:
            return False


def test_keys_mouse_and_sliders_reach_the_recording(tmp_path):
    xdotool, take, picture = need_tool("xdotool"), tmp_path / "take.mcap", tmp_path / "last.png"
    command = [sys.executable, "-m", "xrapp", "run", "--record", take, "--screenshot", picture]
    with (
        virtual_display() as env,
        subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as app,
    ):

        def do(actions, until):
            subprocess.run([xdotool, *actions.split()], env=env, check=True)
            wait_for(until, app)

        def shown(point):
            return sum(ImageGrab.grab(xdisplay=env["DISPLAY"]).getpixel(point))

        def frame_with(test):
            return lambda: recorded(take, test)

        try:
            wait_for(lambda: shown((640, 600)) > 200, app)
            do("mousemove 640 300 key F2 key F3", lambda: shown((1268, 200)) < 200)
            # The weights are the panel's lower rows, wherever the lines above them end.
            slid = frame_with(lambda frame: any(each.name == "weights" for each in frame.commands))
            # On a busy machine a drag can begin before the panel has seen the mouse, so it is repeated.
            drag = "mousemove 1050 172 sleep 0.5 mousedown 1 sleep 0.5 mousemove 1100 172 sleep 0.5 mouseup 1"
            wait_for(lambda: slid() or do(drag, lambda: True), app)
            do("keydown w", frame_with(lambda frame: np.hypot(*frame.intent.move) > 1.29))
            do("keyup w key h key v key x key 3", frame_with(lambda frame: frame.head and frame.hands[1]))
            turned = frame_with(lambda frame: frame.head and frame.head.heading < -0.5)
            look = "mousemove 500 400 sleep 1 mousedown 1 mousemove 510 400 mousemove 800 400 mouseup 1"
            wait_for(lambda: turned() or do(look + " sleep 3", lambda: True), app)
            subprocess.run([xdotool, "key", "Escape"], env=env, check=True)
            assert app.wait(60) == 0, app.stderr.read()
        finally:
            app.kill()
    assert Recording(take).is_whole
    with Image.open(picture) as last:
        red, green, blue = np.moveaxis(np.asarray(last, int), -1, 0)
    assert ((red > green + 25) & (green > blue + 10))[360:].mean() > 0.005, "hands are in view"


def test_a_version_that_windows_refuses_without_an_error_falls_back_to_the_next(monkeypatch):
    from xrapp.render import window

    refused, given = Mock(context=Mock(_context=None)), Mock()
    monkeypatch.setattr(window, "pyglet", Mock(window=Mock(Window=Mock(side_effect=[refused, given]))))
    assert window._open_native("xrapp", (64, 64), False) is given
    refused.close.assert_called_once()
