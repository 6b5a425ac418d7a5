"""`xrapp limits`, and `xrapp view` on what it writes."""

import subprocess
import sys
import time

import numpy as np
import pytest
from gl import need_gl, virtual_display
from PIL import Image, ImageGrab
from requirements import need_tool
from rigs import walk
from shoulders import arm_trial, sweep

from xrapp.cli.limits import command
from xrapp.errors import XrappError
from xrapp.formats.clips.bvh_writer import write_bvh
from xrapp.formats.limits_file import load_limits
from xrapp.formats.markers.files import write_trial
from xrapp.formats.npz import write_npz
from xrapp.recording.body_clip import clip_columns
from xrapp.rig.limits.joints import BALL_JOINTS, joint_rotations
from xrapp.spatial import quat
from xrapp.tools.view.frame import view_file
from xrapp.tools.view.subject import open_subject

pytestmark = pytest.mark.filterwarnings("ignore:.*covers only")


@pytest.fixture(scope="module")
def limits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    write_trial(folder / "arms.c3d", arm_trial(sweep(8)))
    command([folder / "arms.c3d"], folder / "arms.npz", margin=3)
    return folder / "arms.npz"


def count(picture, channel):
    """Count the pixels left of the panel in which red (0) or green (1) stands out."""
    pixels = np.asarray(picture.convert("RGB"), int)[:600, 520:900]
    return int(
        (pixels[..., channel] > 2 * pixels[..., 1 - channel] + 20).sum()
        if channel == 0
        else ((pixels[..., 1] > 2 * pixels[..., 0] + 20) & (pixels[..., 1] > pixels[..., 2])).sum()
    )


def test_command_reports_how_much_of_a_normal_range_was_covered(limits, xrapp_cli):
    result = xrapp_cli("limits", limits.with_suffix(".c3d"), "-o", "box.npz", "--kind", "box")
    assert "% of a normal range" in result.stdout and "pooled by mirroring" in result.stdout


def test_trial_without_a_forearm_is_refused_and_nothing_is_written(data, tmp_path):
    with pytest.raises(XrappError, match="shoulder, elbow and wrist"):
        command([data / "markers/shoulder/seth_flexion.trc"], tmp_path / "out.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".bvh", ".npz"])
def test_every_joint_is_learned_from_a_clip_or_a_fits_arrays(tmp_path, suffix):
    clip, path = walk(8), tmp_path / f"walk{suffix}"
    write_bvh(path, clip) if suffix == ".bvh" else write_npz(path, clip_columns(clip))
    command([path], tmp_path / "all.npz", joints="all", kind="box", margin=3)
    learned, subject = load_limits(tmp_path / "all.npz"), open_subject(tmp_path / "all.npz")
    assert set(learned) == set(BALL_JOINTS)
    for part, (joint, each) in enumerate(learned.items()):
        assert each.limit.contains(joint_rotations(joint, clip.rotations)).all(), joint
        subject.select(part)
        shown = joint_rotations(joint, subject.state(each.times[50]).me.body.rotations)
        assert quat.angle_between(shown, each.samples[50]) < 1e-5


def test_hips_come_from_a_fit_of_the_markers(data, tmp_path):
    command([data / "markers/body/cmu_02_01_walk.c3d"], tmp_path / "hips.npz", joints="hips", kind="cone")
    swings = np.degrees(quat.to_rotvec(load_limits(tmp_path / "hips.npz")["leftUpperLeg"].samples))
    assert 30 < np.ptp(swings[:, 0]) < 65 and np.ptp(swings[:, 2]) < 30


def test_screenshot_shows_an_arm_that_is_allowed(limits, tmp_path):
    need_gl()
    view_file(limits, tmp_path / "view.png", at=2.0)
    with Image.open(tmp_path / "view.png") as picture:
        assert count(picture, 1) > 500 > count(picture, 0)


def test_arm_turns_red_when_a_slider_takes_it_outside(limits):
    xdotool, arguments = need_tool("xdotool"), [sys.executable, "-m", "xrapp", "view", limits, "--at", "2"]
    with (
        virtual_display() as env,
        subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE, text=True) as app,
    ):

        def click_until(place, channel):
            deadline = time.monotonic() + 200
            while count(ImageGrab.grab(xdisplay=env["DISPLAY"]), channel) < 500:
                assert app.poll() is None, app.stderr.read()
                assert time.monotonic() < deadline
                actions = f"mousemove {place} sleep 0.4 mousedown 1 sleep 0.4 mouseup 1 sleep 1"
                subprocess.run([xdotool, *actions.split()], env=env, check=True)

        try:
            click_until("100 600", 1)
            click_until("1165 330", 0)
            subprocess.run([xdotool, "key", "Escape"], env=env, check=True)
            assert app.wait(60) == 0, app.stderr.read()
        finally:
            app.kill()
