from dataclasses import replace

import numpy as np
import pytest
from rigs import walk
from shoulders import arm_trial, sweep

from xrapp.errors import XrappError
from xrapp.fit.limits.samples import Samples
from xrapp.fit.limits.shoulder import MarkerNames, shoulder_frames
from xrapp.formats.markers.files import read_trial
from xrapp.rig.humanoid import HAND, LOWER_ARM, UPPER_ARM, Side
from xrapp.rig.limits.anatomy import builtin_shoulders
from xrapp.rig.limits.joints import SHOULDERS
from xrapp.rig.limits.limit import mirror
from xrapp.spatial import quat

TRUE = sweep(10)


def degrees_apart(first, second):
    return np.degrees(quat.angle_between(first, second))


def test_frames_are_the_true_rotations_however_the_trunk_turns():
    frames = shoulder_frames(arm_trial(TRUE))
    assert degrees_apart(frames[Side.RIGHT].rotations, TRUE).max() < 2
    assert degrees_apart(frames[Side.LEFT].rotations, mirror(TRUE)).max() < 2


@pytest.mark.parametrize(("degrees", "skipped"), [(0, True), (12, True), (19, False)])
def test_elbow_that_bends_less_than_15_degrees_is_skipped(degrees, skipped):
    rotations, straight = shoulder_frames(arm_trial(TRUE, np.radians(degrees)))[Side.RIGHT]
    assert (straight == skipped).all() and (np.isnan(rotations[:, 0]) == skipped).all()


def test_three_trunk_markers_bridge_a_gap_in_the_fourth():
    trial = arm_trial(TRUE)
    whole = shoulder_frames(trial)[Side.LEFT].rotations
    trial.positions[100:200, 2] = trial.positions[190:300, 1] = np.nan
    error = degrees_apart(shoulder_frames(trial)[Side.LEFT].rotations, whole)
    assert np.flatnonzero(~(error < 0.1)).tolist() == list(range(190, 200))


def test_unknown_set_is_named_by_option():
    trial = arm_trial(TRUE, labels=lambda name: f"肩 {name[::-1]}")
    with pytest.raises(XrappError, match=r"no marker on the top of the breastbone.*--trunk CLAV"):
        shoulder_frames(trial)
    names = MarkerNames("肩 VALC, 肩 7C,肩 NRTS,肩 01T", ("", "肩 OHSR,肩 BLER,肩 ARWR + 肩 BRWR"))
    ((side, frames),) = shoulder_frames(trial, names).items()
    assert side == Side.RIGHT and degrees_apart(frames.rotations, TRUE).max() < 2
    with pytest.raises(XrappError, match="no marker 'OHS' for --right-arm"):
        shoulder_frames(trial, replace(names, arms=("", "OHS,b,c")))
    with pytest.raises(XrappError, match="--trunk needs 4 names"):
        shoulder_frames(trial, replace(names, trunk="a,b"))


def test_clip_gives_the_same_samples_however_its_rig_rolls_the_upper_arm():
    clip = walk()
    rotations = clip.rotations.copy()
    bent = quat.mul(rotations[:, UPPER_ARM[1]], quat.from_rotvec((0, 1.2, 0)))
    rotations[:, LOWER_ARM[1]] = rotations[:, HAND[1]] = bent
    found = []
    for roll in (0.0, 1.0):
        rolled, samples = rotations.copy(), Samples(SHOULDERS)
        rolled[:, UPPER_ARM[1]] = quat.mul(rotations[:, UPPER_ARM[1]], quat.from_rotvec((roll, 0, 0)))
        samples.add_clip(replace(clip, rotations=rolled))
        found.append(samples.of(SHOULDERS[1])[0])
    assert degrees_apart(*found).max() < 0.01


@pytest.mark.parametrize(
    "name",
    [
        "shoulder/hdm05_bd_05-01_wave_clap",
        "shoulder/qualisys_left_shoulder_flex_ext",
        "body/cmu_85_12_breakdance",
    ],
)
def test_real_shoulders_stay_within_the_builtin_limit(data, name):
    samples = Samples(SHOULDERS)
    samples.add_trial(read_trial(data / "markers" / f"{name}.c3d"))
    for joint, limit in zip(SHOULDERS, builtin_shoulders()):
        rotations, _ = samples.of(joint)
        assert len(rotations) > 1500 and limit.contains(rotations).mean() > 0.995


def test_a_marker_that_is_named_for_two_places_is_refused():
    with pytest.raises(XrappError, match="names 'LELB' twice"):
        shoulder_frames(arm_trial(TRUE), MarkerNames(arms=("LSHO,LELB,LELB", "")))


def test_a_marker_that_is_never_seen_is_not_listed_as_there():
    trial = arm_trial(TRUE)
    trial.positions[:, 0] = np.nan
    with pytest.raises(XrappError, match=rf"it shows: {trial.names[1]},"):
        shoulder_frames(trial)
