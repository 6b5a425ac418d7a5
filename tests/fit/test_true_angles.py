"""What a clinician looks for comes out at its size, and what no marker shows is left empty."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from deviations import with_added
from marker_trials import swaying

from xrapp.errors import XrappWarning
from xrapp.fit.ball_limits import humanoid_limits
from xrapp.fit.files import Fitted, fit_file
from xrapp.fit.fitting import fit_trial
from xrapp.fit.isb import split_turns
from xrapp.fit.joint_angles import humanoid_angles, joint_angles
from xrapp.fit.limits.angles import learn_cone
from xrapp.fit.marker_sets import builtin_model
from xrapp.rig.limits.joints import SHOULDERS, joint_rotations
from xrapp.spatial import quat
from xrapp.tools.fit.outputs import floor_height, write_fit

KNOWN = replace(builtin_model("cmu"), calibrated=True)


@pytest.fixture(scope="module")
def walk(data):
    return fit_file(data / "markers/labs/PiG_Motion3_FF.c3d")


@pytest.mark.parametrize(
    "added",
    [
        {"ankle_dorsiflexion": -25},
        {"knee_flexion": -22},
        {"hip_flexion": 20, "knee_flexion": 30, "ankle_dorsiflexion": 10},
        {"knee_varus": 10},
        {"ankle_dorsiflexion": 25},
    ],
    ids=["toe-walking", "overextension", "crouch", "bow legs", "heel-walking"],
)
def test_an_added_deviation_comes_out_at_its_size(walk, added):
    before, after = joint_angles(walk.fit), joint_angles(fit_trial(with_added(walk.trial, walk.fit, **added)))
    for side in ("left", "right"):
        for name, degrees in added.items():
            errors = after[f"{side}_{name}"] - before[f"{side}_{name}"] - degrees
            assert np.sqrt(np.mean(errors**2)) < 3


@pytest.mark.filterwarnings("ignore:.*is in doubt")
def test_a_toe_marker_that_sits_high_does_not_bend_the_ankle(data):
    with pytest.warns(XrappWarning, match="planted left foot points up"):
        _, trial, fit = fit_file(data / "markers/labs/PlugInC3D.c3d")
    errors = joint_angles(fit)["left_ankle_dorsiflexion"] - trial.outputs["LAnkleAngles"][:, 0]
    assert np.sqrt(np.nanmean(errors**2)) < 3


def test_good_markers_outvote_a_limit_that_is_too_narrow():
    trial, motion = swaying(noise=0.001, reach=0.6, seconds=1)
    world = motion.frames[..., 3:]
    narrow = humanoid_limits({joint: learn_cone(joint_rotations(joint, world[:10])) for joint in SHOULDERS})
    angles, truth = joint_angles(fit_trial(trial, KNOWN, limits=narrow)), humanoid_angles(world)
    for name in ("left_elbow_flexion", "right_elbow_flexion"):
        assert np.abs(angles[name] - truth[name]).max() < 3


def test_a_hidden_leg_has_empty_cells_and_still_moves(walk, tmp_path):
    gap, positions = slice(100, 200), walk.trial.positions.copy()
    positions[gap, np.isin(walk.trial.names, ("LTHI", "LKNE", "LTIB", "LANK", "LHEE", "LTOE"))] = np.nan
    trial = replace(walk.trial, positions=positions)
    fit = fit_trial(trial, walk.fit.model)
    write_fit(tmp_path / "a.csv", Fitted("", trial, fit))
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for name in ("hip_flexion", "knee_flexion", "knee_varus", "ankle_dorsiflexion"):
        assert [k for k, row in enumerate(rows) if not row[f"left_{name}_deg"]] == list(range(100, 200))
        assert all(row[f"right_{name}_deg"] for row in rows)
    assert not any(row["left_elbow_flexion_deg"] or row["spine_extension_deg"] for row in rows)
    assert np.isfinite(fit.rotations).all()


def test_an_angle_that_is_given_beside_random_gaps_is_near_the_truth():
    trial, motion = swaying(noise=0.002, reach=0.5, seconds=3)
    random = np.random.default_rng(1)
    for start in range(10, 170, 20):
        trial.positions[start : start + 20, random.random(len(trial.names)) < 0.4] = np.nan
    angles, truth = joint_angles(fit_trial(trial, KNOWN)), humanoid_angles(motion.frames[..., 3:])
    errors = np.array(
        [angles[name] - truth[name] for name in angles if "knee_f" in name or "elbow_f" in name]
    )
    assert 0.02 < np.isnan(errors).mean() < 0.5 and np.nanpercentile(np.abs(errors), 95) < 10


def test_limbs_without_markers_set_no_floor(data):
    fit = fit_file(data / "markers/labs/shd01.c3d").fit
    angles = joint_angles(fit)
    assert floor_height(fit) == 0 and np.isnan(angles["left_knee_flexion"]).all()
    assert np.nanmax(angles["right_elbow_flexion"]) > 130


def test_rms_is_stated_apart_from_strays(data):
    fit = fit_file(data / "markers/labs/PlugInC3D.c3d").fit
    assert fit.rms < 0.005 and fit.rms_with_strays > 0.015 and "with them the RMS is" in fit.describe_strays()


@pytest.mark.parametrize("order", ["ZXY", "YXZ", "YXY"])
def test_derivatives_of_the_angles_match_differences(order):
    random = np.random.default_rng(0)
    rotations, step = quat.from_rotvec(random.uniform(0.3, 0.8, (20, 3))), 1e-6 * random.normal(size=3)
    angles, rates = split_turns(rotations, order)
    moved = split_turns(quat.mul(rotations, quat.from_rotvec(step)), order)[0]
    assert np.abs(moved - angles) == pytest.approx(np.abs(rates @ step), abs=1e-9)
