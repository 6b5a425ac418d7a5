"""Markers on the fingers drive a hand."""

import numpy as np
import pytest
from marker_trials import swaying

from xrapp.fit.files import FitOptions, fit_subject
from xrapp.fit.fingers import DIGITS
from xrapp.fit.joint_angles import joint_angles
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.files import read_clips
from xrapp.formats.markers.files import read_trial
from xrapp.hands.hinges import from_hinges
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tools.fit.outputs import fit_arrays, write_fit
from xrapp.tracking.trial import Trial

GAP = slice(60, 80)
ARM = ("C7", "T10", "CLAV", "STRN", "LSHO", "LUPA", "LELB", "LFRM", "LWRA", "LWRB", "LFIN")


@pytest.fixture(scope="module")
def grasping():
    """A left hand that opens and closes: its fit, its true hinge angles (T, 20) and joints (T, 26, 7)."""
    trial, motion = swaying(noise=0.001, reach=0.4)
    wave = np.sin(np.linspace(0, 9, len(trial)))[:, None]
    angles = np.radians(
        [0, 0, 20, 20] + [0, 30, 35, 23] * 4 + wave * ([10, 10, 15, 15] + [3, 30, 30, 20] * 4)
    )
    wrists = (Pose.of_row(row) @ humanoid.WRIST_FROM_HAND[0] for row in motion.frames[:, humanoid.HAND[0]])
    joints = np.array([from_hinges(Side.LEFT, wrist, row, 1.05).joints for wrist, row in zip(wrists, angles)])
    paths = {}
    for digit, name in enumerate(DIGITS):
        for place, bone, share in (("pip", 2, 0.9), ("tip", 4, 0.75)):
            start, end = joints[:, 5 * digit + bone], joints[:, 5 * digit + bone + 1]
            along = start[:, :3] + share * (end[:, :3] - start[:, :3])
            paths[f"L_{name}_{place}"] = along + quat.rotate(start[:, 3:], (0, 0.011, 0))
    hand = motion.frames[:, humanoid.HAND[0]]
    for name, offset in (("L_Hand1", (-0.03, 0.025, -0.02)), ("L_Hand2", (-0.04, 0.022, 0.025))):
        paths[name] = hand[:, :3] + quat.rotate(hand[:, 3:], offset)
    arm = [k for k, name in enumerate(trial.names) if name in ARM]
    extra = np.stack(list(paths.values()), axis=1)
    extra += np.random.default_rng(0).normal(0, 0.0005, extra.shape)
    extra[GAP, 2:4] = np.nan
    whole = Trial(
        "grasp",
        trial.rate,
        (*(trial.names[k] for k in arm), *paths),
        np.hstack([trial.positions[:, arm], extra]),
    )
    return fit_subject(whole, "", FitOptions()), np.degrees(angles), joints


def test_finger_angles_follow_the_truth_and_are_nan_in_a_gap(grasping):
    fitted, truth, _ = grasping
    angles = joint_angles(fitted.fit)
    for digit, name in enumerate(DIGITS[1:], 1):
        for k, joint in ((1, "mcp"), (2, "pip")):
            assert (
                np.sqrt(np.nanmean((angles[f"left_{name}_{joint}_flexion"] - truth[:, 4 * digit + k]) ** 2))
                < 4
            )
    assert np.isnan(angles["left_index_pip_flexion"][GAP]).all()
    assert np.isfinite(angles["left_ring_mcp_flexion"]).all() and "right_index_pip_flexion" not in angles


def test_outputs_carry_the_fingers(grasping, tmp_path):
    fitted, _, joints = grasping
    arrays = fit_arrays(fitted)
    assert np.median(np.linalg.norm(arrays["hand/left/positions"] - joints[..., :3], axis=2)) < 0.005
    assert np.median(quat.angle_between(arrays["hand/left/rotations"], joints[..., 3:])) < 0.15
    for suffix in (".bvh", ".glb"):
        write_fit(tmp_path / f"a{suffix}", fitted)
        (clip,) = read_clips(tmp_path / f"a{suffix}")
        assert len(clip) >= len(joints) - 1
    assert "leftIndexDistal" in read_bvh(tmp_path / "a.bvh").names


def test_a_real_hand_bends_as_its_markers_do(data):
    trial = read_trial(data / "markers/formats/qualisys_hand.tsv")
    trial = Trial(trial.name, trial.rate / 10, trial.names, trial.positions[::10])
    fit = fit_subject(trial, "", FitOptions()).fit
    angles, at = joint_angles(fit), dict(zip(trial.names, trial.positions.swapaxes(0, 1)))
    back = quat.normalize(at["hand_top"] - (at["hand_left"] + at["hand_right"]) / 2)
    for name in DIGITS[1:4]:
        bend = np.arccos((back * quat.normalize(at[f"{name}_tip"] - at[f"{name}_middle"])).sum(axis=1))
        total = angles[f"right_{name}_mcp_flexion"] + angles[f"right_{name}_pip_flexion"]
        both = np.isfinite(bend + total)
        assert both.mean() > 0.9 and np.corrcoef(bend[both], total[both])[0, 1] > 0.9
    assert fit.rms < 0.003
