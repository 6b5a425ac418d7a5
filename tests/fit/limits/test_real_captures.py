from dataclasses import replace

import numpy as np
import pytest

from xrapp.fit.fitting import fit_trial, prepare_model
from xrapp.fit.limits.angles import learn_box
from xrapp.fit.limits.held_out import folds_of, hold_out
from xrapp.fit.limits.learning import learn_limits, pooled
from xrapp.fit.limits.samples import Samples
from xrapp.fit.limits.surface import learn_surface
from xrapp.formats.limits_file import LearnedLimit, save_limits
from xrapp.formats.markers.files import read_trial
from xrapp.rig.limits.joints import SHOULDERS, joint_rotations
from xrapp.spatial import quat


def test_surface_allows_far_less_than_the_box_at_equal_held_out_coverage(data):
    samples = Samples(SHOULDERS)
    samples.add_trial(read_trial(data / "markers/shoulder/hdm05_bd_05-01_wave_clap.c3d"))
    rotations, times, _ = pooled(samples, SHOULDERS)
    # The order and trimming with which the box does best; benchmarks/limits.py searches them all.
    box = hold_out(lambda part: learn_box(part, "XYZ", 0.03), rotations, folds_of(times))
    assert hold_out(learn_surface, rotations, folds_of(times)).volume() < 0.45 * box.volume()


@pytest.fixture(scope="module")
def breakdance(data):
    """Early samples; a later part without elbow and upper-arm markers; its model; its fit without limits."""
    trial = read_trial(data / "markers/body/cmu_85_12_breakdance.c3d")
    samples = Samples(SHOULDERS)
    samples.add_trial(trial.cut(0, 900))
    later = trial.cut(1500, 2000)
    hidden = np.array([name.endswith(("ELB", "UPA")) for name in trial.names])
    blind = replace(later, positions=np.where(hidden[:, None], np.nan, later.positions))
    model = prepare_model(later)
    return samples, blind, model, fit_trial(blind, model)


@pytest.mark.filterwarnings("ignore:.*covers only")
@pytest.mark.parametrize("kind", ["surface", "cone", "box"])
def test_fit_with_hidden_markers_never_leaves_the_limits(breakdance, tmp_path, kind):
    samples, blind, model, free = breakdance
    limits = {joint: each.limit for joint, each in learn_limits(samples, kind).limits.items()}
    save_limits(tmp_path / "limits.npz", {joint: LearnedLimit(limit) for joint, limit in limits.items()})
    furthest = []
    for fit in (free, fit_trial(blind, model, limits=str(tmp_path / "limits.npz"))):
        turns = {joint: joint_rotations(joint, fit.rotations) for joint in limits}
        furthest.append(max(quat.angle_between(q, limits[j].project(q)).max() for j, q in turns.items()))
    assert np.degrees(furthest[0]) > 10 and np.degrees(furthest[1]) < 1
