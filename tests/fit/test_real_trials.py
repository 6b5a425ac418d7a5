from dataclasses import replace

import numpy as np
import pytest
from marker_trials import with_joints

from xrapp.fit.fitting import fit_trial
from xrapp.fit.joints import BALLS
from xrapp.fit.model_file import load_model
from xrapp.fit.solver import Solver
from xrapp.formats.markers.files import read_trial
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.tracking.trial import Trial, label_of


@pytest.fixture(scope="module")
def gait(data):
    folder = data / "markers" / "gait-task"
    return read_trial(folder / "motion_capture_walk.trc"), load_model(folder / "task_walk.json")


@pytest.mark.parametrize("joint", [None, *BALLS], ids=lambda joint: joint.label if joint else "as-given")
def test_plain_gait_task_reaches_the_peers_minimum(gait, joint):
    trial, model = gait
    fit = fit_trial(trial, with_joints(model, joint) if joint else model, plain=True)
    assert fit.weighted_rms == pytest.approx(0.017696, abs=5e-6)
    assert np.degrees(quat.angle_between(fit.rotations[1:], fit.rotations[:-1])).max() < 15


def test_second_half_fits_better_than_momentum_after_calibrating_on_the_first(gait):
    trial, model = gait
    fit = fit_trial(trial.cut(119), model, calibrate=trial.cut(0, 119))
    assert max(fit.rms, fit.weighted_rms) < 0.00686


def test_run_task_finds_its_own_angles_again(data):
    model = load_model(data / "markers" / "gait-task" / "task_run.json")
    low, high = np.clip(model.ranges.T, -3, 3)
    poses = np.array([model.pose(low + share * (high - low)) for share in np.linspace(0.3, 0.45, 30)])
    fit = fit_trial(
        Trial("run", 100.0, model.marker_names, Solver(model).motion(poses).points), model, plain=True
    )
    assert fit.rms < 1e-5
    assert fit.parameters[:, 6:] == pytest.approx(poses[:, 6:], abs=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        *("cmu_01_01_jumps", "cmu_02_01_walk", "cmu_16_57_run_stop", "cmu_85_12_breakdance"),
        *("pig_a_movement", "pig_a_static", "pig_b_static", "pig_d_neutral", "pig_d_stoop_lift"),
    ],
)
def test_trial_fits_with_no_options(data, name):
    trial = read_trial(data / "markers" / "body" / f"{name}.c3d")
    fit = fit_trial(replace(trial, outputs={}))
    assert fit.rms < (0.010 if "breakdance" in name else 0.006)
    assert len(fit.marker_names) >= len(trial.names) - 1
    assert np.degrees(quat.angle_between(fit.rotations[1:], fit.rotations[:-1])).max() < 25
    vicon = {label_of(label): path for label, path in trial.outputs.items()}
    if "LFEO" in vicon:
        theirs = np.stack(
            [vicon[side + part] for part in ("FEO", "TIO", "HUO", "RAO") for side in "LR"], axis=1
        )
        ours = fit.positions[:, humanoid.LOWER_LEG + humanoid.FOOT + humanoid.LOWER_ARM + humanoid.HAND]
        assert np.nanmean(np.linalg.norm(ours - theirs, axis=2)) < 0.025


def test_a_foot_that_its_markers_leave_free_to_roll_does_not_snap(data):
    trial = read_trial(data / "markers" / "body" / "pig_a_movement.c3d")
    trial.positions[:, [label_of(name) in ("LASI", "RANK") for name in trial.names]] = np.nan
    fit = fit_trial(trial)
    assert fit.rms < 0.006
    assert np.degrees(quat.angle_between(fit.rotations[1:], fit.rotations[:-1])).max() < 15


def test_smoothing_cuts_jerk_and_gaps_move_little(data):
    trial = read_trial(data / "markers" / "body" / "cmu_16_57_run_stop.c3d")
    fit = fit_trial(trial)
    rough = fit_trial(trial, fit.model, smooth=False)
    jerks = [np.linalg.norm(np.diff(each.positions, 3, axis=0), axis=2).mean() for each in (fit, rough)]
    assert jerks[1] > 5 * jerks[0] and fit.rms - rough.rms < 0.0005
    random = np.random.default_rng(0)
    while np.isnan(trial.positions).mean() < 0.1:
        start = random.integers(len(trial))
        trial.positions[start : start + random.integers(1, 61), random.integers(41)] = np.nan
    assert np.linalg.norm(fit_trial(trial).positions - fit.positions, axis=2).mean() < 0.01
