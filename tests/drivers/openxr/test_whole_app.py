"""From the runtime's hands to the app's commands, and from the command line to the swapchains."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from headset_runs import app, standing
from on_display import on_display
from requirements import need_module

from xrapp.app.loop import Loop
from xrapp.hands.hand import INDEX_TIP
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.recording.reader import Recording
from xrapp.render.camera import looking
from xrapp.rig.humanoid import Side
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command

need_module("xr")
SLOW = {"period": 100_000_000, "eye_size": (16, 16)}
"""Ten ticks a second, so that a long gesture takes few pictures."""


@on_display
def test_a_teleport_is_recorded_and_replayed_once(tmp_path):
    poses = ["point"] * 10 + ["pinch"]
    hands = [from_hinges(Side.RIGHT, Pose((0.5, 1.3, -0.2)), POSES[pose]) for pose in poses]
    frames, take = [standing(hands=(None, hand)) for hand in hands], tmp_path / "take.mcap"
    with app({"record": take}, frames=frames, **SLOW) as (_, loop):
        live = [loop.tick() for _ in range(13)]
    with Loop(RunSettings(inputs=(str(take),))) as loop:
        loop.viewer.window.native.set_size(64, 64)
        again = list(loop)
    assert live[-1].me.jumps == again[-1].me.jumps == 1
    assert live[-1].origin == again[-1].origin and live[-1].origin.position[2] < -3


@on_display
def test_the_wrist_menu_starts_a_recording(tmp_path):
    head, wrist = looking((0.0, 1.6, 0.0), 0.0, -0.5), looking((-0.1, 1.35, -0.3), 0.0, 0.9)
    palm = from_hinges(Side.LEFT, wrist @ Pose(rotation=(0.0, 0.0, 1.0, 0.0)), POSES["flat"])
    finger = from_hinges(Side.RIGHT, Pose(), POSES["point"])
    with app({"record": tmp_path / "a.mcap"}, frames=[standing(head, hands=(palm, None))], **SLOW) as (
        runtime,
        loop,
    ):
        loop.send(Command.of("record", on=False))
        for _ in range(8):
            loop.tick()
        shift = loop.viewer.hand_controls.menu.buttons["record"] - finger.positions[INDEX_TIP]
        runtime.frames = [standing(head, hands=(palm, finger.moved(Pose.of(shift))))]
        for _ in range(10):
            loop.tick()
        assert loop.is_recording
    assert next(iter(Recording(loop.takes.begun[-1]).frames())).hands[0] is not None


@on_display
def test_the_command_runs_the_demo_room_in_the_headset(data, tmp_path):
    capture, take = data / "hands" / "quest3_capture.json", tmp_path / "take.mcap"
    command = [sys.executable, "-m", "xr_runtime", capture, "run", "--input", "openxr", "--seconds", "0.1"]
    support = Path(__file__).parents[2] / "support"
    result = subprocess.run([*command, "--record", take], cwd=support, capture_output=True, text=True)
    assert "was shown 8 pictures, and no rule was broken" in result.stdout, result.stdout + result.stderr
    recording = Recording(take)
    assert recording.scene.mirrors
    assert np.allclose(np.diff([frame.device_time for frame in recording.frames()]), 1 / 90)
