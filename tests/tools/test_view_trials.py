"""`xrapp view` on marker trials."""

import subprocess
import sys
import time

import numpy as np
import pytest
from gl import virtual_display
from marker_trials import scattered
from PIL import ImageGrab
from requirements import need_tool

from xrapp.errors import XrappWarning
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.rig import humanoid
from xrapp.tools.view.subject import open_subject


@pytest.fixture
def short_walk(data, tmp_path):
    write_trial(tmp_path / "walk.c3d", read_trial(data / "markers/body/cmu_02_01_walk.c3d").cut(0, 60))
    return tmp_path / "walk.c3d"


def test_moved_joint_is_pulled_back_by_as_many_steps_as_asked(short_walk):
    trials = open_subject(short_walk)
    trials.select(0)
    editor = trials.editor

    def error():
        return float(np.sqrt(np.mean(editor.fit.residuals[30] ** 2)))

    first, before = error(), editor.fit.positions.copy()
    editor.move(30, editor.fit.model.parameter_names.index("leftUpperLeg.x"), 1.5)
    moved = error()
    assert np.linalg.norm(editor.fit.positions[30, humanoid.FOOT[0]] - before[30, humanoid.FOOT[0]]) > 0.5
    assert dict(trials.facts(0.25))["worst"].startswith("L")
    editor.iterations = 1
    editor.refit(30)
    one_step = error()
    editor.iterations = 60
    editor.refit(30, to_end=True)
    assert moved > one_step > 2 * first > error()
    editor.move(30, 0, 5.0)
    editor.find_pose(30)
    assert error() < 2 * first
    editor.restore()
    np.testing.assert_array_equal(editor.fit.positions, before)
    assert all(trials.overlay(0.25, {name}).strokes for name in trials.layers if name != "labels")
    assert len(trials.overlay(0.25, {"labels"}).labels) == 41


def test_unknown_marker_set_is_shown_alone(data, tmp_path):
    write_trial(tmp_path / "odd.c3d", scattered(read_trial(data / "markers/formats/qualisys_hand.tsv")))
    trials = open_subject(tmp_path / "odd.c3d")
    with pytest.warns(XrappWarning, match="(?s)markers alone.*name map"):
        trials.select(0)
    assert len(trials.state(30.0).markers.names) == 21
    assert not trials.overlay(30.0, {"skeleton", "residuals"}).strokes
    assert len(trials.lanes[0].spans) > 0


def test_slider_and_refit_button_work_in_the_window(short_walk):
    xdotool = need_tool("xdotool")
    command = [sys.executable, "-m", "xrapp", "view", short_walk, "--at", "0.25"]
    with virtual_display() as env, subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as app:

        def do(actions, until):
            subprocess.run([xdotool, *actions.split()], env=env, check=True)
            deadline = time.perf_counter() + 120
            while True:
                scene = np.asarray(ImageGrab.grab((0, 0, 920, 590), xdisplay=env["DISPLAY"]), int)
                red, green, blue = np.moveaxis(scene, -1, 0)
                if until(bones=(blue > red + 120).sum(), misses=((red > green + 120) & (green > 40)).sum()):
                    return
                assert time.perf_counter() < deadline and app.poll() is None
                time.sleep(0.2)

        def click(x, y):
            return f"mousemove {x} {y} sleep 0.5 mousedown 1 sleep 0.5 mouseup 1"

        try:
            do("mousemove 9 9", lambda bones, misses: bones > 500 and misses < 100)
            do(click(1060, 410), lambda bones, misses: misses > 1500)
            do(click(1090, 310), lambda bones, misses: misses < 100)
            do(click(1060, 410), lambda bones, misses: misses > 1500)
            do(click(953, 310), lambda bones, misses: misses < 100)
            subprocess.run([xdotool, "key", "Escape"], env=env, check=True)
            assert app.wait(60) == 0, app.stderr.read()
        finally:
            app.kill()
