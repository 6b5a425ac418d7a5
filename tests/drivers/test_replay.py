"""A file replayed on other ticks than its own."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from takes import RECORDINGS, bits, play

from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command, Controller, Frame
from xrapp_drivers.replay import ReplayDriver


def moving(time, spin=3.0):
    """Everything goes at 1.1 m/s, and turns."""
    wrist = Pose.of((1.1 * time, 1.2, -0.3), Rotation.from_rotvec((0, 0, spin * time)).as_quat())
    head = Pose.on_floor(1.1 * time, 0, time) @ Pose((0.0, 1.6, 0.0))
    hand = from_hinges(Side.RIGHT, wrist, POSES["point"])
    return Frame(time, head, (None, hand), (Controller(wrist, head), None), device_time=50 + time)


def at_90_hz(frames):
    driver, given = ReplayDriver(frames, "test"), []
    while not driver.finished:
        given.append(Frame(len(given) / 90))
        driver.read(given[-1])
    return given


def test_poses_between_a_files_ticks_lie_on_their_way():
    for frame in at_90_hz([moving(tick / 30) for tick in range(9)]):
        truth = moving(frame.time)
        np.testing.assert_allclose(frame.hands[1].positions, truth.hands[1].positions, atol=1e-5)
        for given, true in ((frame.head, truth.head), (frame.controllers[0].grip, truth.controllers[0].grip)):
            np.testing.assert_allclose(given.matrix(), true.matrix(), atol=1e-4)


def test_a_hand_that_turns_fast_keeps_its_size():
    hands = [frame.hands[1] for frame in at_90_hz([moving(tick / 30, spin=30.0) for tick in range(2)])]
    assert len({hand.wrist for hand in hands}) == 4
    assert np.ptp([np.linalg.norm(hand.positions[10] - hand.positions[1]) for hand in hands]) < 1e-6


@pytest.mark.parametrize("fault", ["lost", "unsure", "leap", "teleport", "snap turn", "gap", "restore"])
def test_nothing_is_made_up_across_a_loss_or_a_jump(fault):
    first, second = moving(0.0), moving(0.3 if fault == "gap" else 1 / 30)
    if fault in ("lost", "leap"):
        second.hands = (None, None if fault == "lost" else second.hands[1].moved(Pose((0.5, 0.0, 0.0))))
    elif fault == "unsure":
        second.hands[1].confidence = 0.1
    elif fault in ("teleport", "snap turn"):
        second.head = (
            Pose.on_floor(1, 0) if fault == "teleport" else Pose.on_floor(0, 0, 0.52)
        ) @ second.head
    elif fault == "restore":
        second.commands = (Command("restore"),)
    between = at_90_hz([first, second])[2]
    assert between.hands[1] is first.hands[1]
    assert (between.head == first.head) == (fault not in ("lost", "unsure", "leap"))


@pytest.mark.filterwarnings("ignore:.*this replay may differ")
def test_a_recording_at_its_own_rate_is_untouched(tmp_path):
    shown = play(f"simulator:{RECORDINGS / 'hands.toml'}", record=tmp_path / "a.mcap", seconds=0.7)
    again = play(tmp_path / "a.mcap", rate=90.0)
    assert bits(again) == bits(shown)
