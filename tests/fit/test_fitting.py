from dataclasses import replace

import numpy as np
import pytest
from marker_trials import joint_error, scattered, swaying

from xrapp.errors import XrappError
from xrapp.fit import fitting
from xrapp.fit.fitting import fit_trial, prepare_model
from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.shape import shape_of, with_shape
from xrapp.fit.smoothing import smooth_path
from xrapp.fit.solver import Solver
from xrapp.fit.swaps import find_swaps
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.tracking.trial import Trial

KNOWN = replace(builtin_model("cmu"), calibrated=True)


def only(trial, wanted):
    columns = [k for k, name in enumerate(trial.names) if wanted(name)]
    return replace(trial, names=[trial.names[k] for k in columns], positions=trial.positions[:, columns])


def test_calibration_finds_a_small_person_with_long_shins():
    shape = 0.7 * shape_of(KNOWN)
    shape[list(humanoid.FOOT), 1] -= 0.025
    shape[22:][np.isin(KNOWN.marker_names, ("LANK", "RANK")), 1] -= 0.025
    truth = with_shape(KNOWN, shape)
    trial, motion = swaying(truth, noise=0.001, reach=0.6)
    fit = fit_trial(trial)
    assert fit.model.calibrated and fit.rms < 0.0025
    assert joint_error(fit, motion).mean() < 0.008
    assert fit.model.offsets[humanoid.FOOT[0]] == pytest.approx(truth.offsets[humanoid.FOOT[0]], abs=0.005)
    assert fit.clip().positions() == pytest.approx(fit.positions, abs=1e-5)


def test_a_standing_person_has_a_level_head_and_unrolled_feet_however_the_markers_tilt():
    markers, shape = Solver(KNOWN).markers, shape_of(KNOWN)
    joints = Solver(KNOWN).positions
    for segment in (humanoid.HEAD, *humanoid.FOOT):
        own, turn = (
            KNOWN.marker_segments == segment,
            (0.15, 0, 0) if segment == humanoid.HEAD else (0, 0, 0.08),
        )
        markers[own] = joints[segment] + quat.rotate(quat.from_rotvec(turn), shape[22:][own])
    fit = fit_trial(Trial("still", 100.0, KNOWN.marker_names, np.tile(markers, (20, 1, 1))))
    tilts = np.degrees(np.arccos(np.clip(quat.rotate(fit.rotations[0], (0, 1, 0))[:, 1], -1, 1)))
    assert tilts[list(humanoid.FOOT)].max() < 1 and tilts[humanoid.HEAD] < 3
    assert humanoid.rest_positions(fit.model.offsets)[humanoid.TOES[0], 1] == pytest.approx(0.02, abs=0.003)
    assert fit.contacts.all()


def test_gaps_are_bridged_flagged_and_never_count_as_zero_error():
    trial, motion = swaying(noise=0.002)
    full = fit_trial(trial, KNOWN)
    trial.positions[:5] = trial.positions[90:98] = np.nan
    trial.positions[40:60, np.isin(trial.names, ("LFRM", "LWRA", "LWRB", "LFIN"))] = np.nan
    fit, hidden = fit_trial(trial, KNOWN), np.isnan(trial.positions[..., 0])
    assert np.array_equal(fit.bridged, hidden) and np.array_equal(np.isnan(fit.residuals), hidden)
    assert fit.rms == pytest.approx(full.rms, rel=0.05)
    assert np.isfinite(fit.positions).all() and joint_error(fit, motion)[5:].max() < 0.03
    assert fit.inferred[50, humanoid.HAND[0]] and not fit.inferred[50, humanoid.HAND[1]]


@pytest.mark.parametrize("pair", [("LKNE", "RKNE"), ("LWRA", "LWRB")])
def test_swapped_markers_move_nothing(pair):
    trial, _ = swaying(noise=0.001)
    clean, columns = fit_trial(trial, KNOWN), [trial.names.index(name) for name in pair]
    trial.positions[40:70, columns] = trial.positions[40:70, columns[::-1]]
    fit = fit_trial(trial, KNOWN)
    assert np.degrees(quat.angle_between(fit.rotations, clean.rotations)).max() < 2
    assert fit.swapped[40:70, columns].all() and fit.swapped.sum() == 60 and not fit.bridged.any()
    assert fit.residuals.max() < 0.01 and fit.describe_swaps() == f"{pair[0]} and {pair[1]} in 30 frames"


WHOLE_LEG = " ".join(
    f"L{name} R{name}" for name in ("THI", "KNE", "KNM", "TIB", "ANK", "MED", "HEE", "TOE", "MT5")
)


@pytest.mark.parametrize(
    "pairs",
    ["LKNE RKNE", "LKNE LANK", "LASI RASI", "LKNE RKNE LANK RANK", pytest.param(WHOLE_LEG, id="legs")],
)
def test_labels_that_are_crossed_throughout_do_not_spoil_the_calibration(pairs):
    trial, _ = swaying(builtin_model("plug-in-gait"), seconds=0.5, noise=0.001)
    clean, columns = (
        fit_trial(trial),
        np.reshape([trial.names.index(name) for name in pairs.split()], (-1, 2)),
    )
    trial.positions[:, columns] = trial.positions[:, columns[:, ::-1]]
    fit = fit_trial(trial)
    assert fit.positions == pytest.approx(clean.positions, abs=0.003)
    assert fit.swapped[:, columns].all() and not fit.inferred[:, humanoid.FOOT].any()
    assert len(fit.swaps) == len(columns) and not clean.swaps


def test_knees_that_trade_places_inside_gaps_are_traded_back():
    trial, _ = swaying(noise=0.001)
    columns = [trial.names.index(name) for name in ("LKNE", "RKNE")]
    trial.positions[20:100, columns] = trial.positions[20:100, columns[::-1]]
    trial.positions[16:20, columns] = trial.positions[100:104, columns] = np.nan
    fit = fit_trial(trial, KNOWN)
    assert fit.swaps == ((slice(20, 100), *columns),) and fit.rms < 0.002


@pytest.mark.parametrize("model", ["cmu", "plug-in-gait"])
def test_wrist_markers_that_trade_places_inside_gaps_flip_nothing(model):
    model = replace(builtin_model(model), calibrated=True)
    trial, motion = swaying(model, noise=0.001)
    columns = [trial.names.index(name) for name in ("LWRA", "LWRB")]
    trial.positions[40:70, columns] = trial.positions[40:70, columns[::-1]]
    trial.positions[36:40, columns] = trial.positions[70:74, columns] = np.nan
    fit = fit_trial(trial, model)
    assert np.degrees(quat.angle_between(fit.rotations, motion.frames[..., 3:]))[:, humanoid.HAND].max() < 10
    assert fit.swapped[40:70, columns].all() and (fit.swapped.sum(), fit.bridged.sum()) == (60, 16)


def test_a_cut_in_the_recording_is_no_swap():
    markers = np.tile(Solver(KNOWN).markers, (20, 1, 1))
    markers[12:] *= (-1, 1, -1)
    assert find_swaps(markers) == []


def test_a_stray_marker_is_rejected():
    trial, motion = swaying()
    trial.positions[30:50, trial.names.index("RELB")] += 0.2
    fit = fit_trial(trial, KNOWN)
    assert fit.bridged.sum() == 20 and joint_error(fit, motion).max() < 0.015


def test_the_subject_is_found_again_after_turning_round_unseen():
    trial, motion = swaying()
    trial.positions[60:] *= (-1, 1, -1)
    trial.positions[50:60] = np.nan
    motion.frames[60:, :, :3] *= (-1, 1, -1)
    assert joint_error(fit_trial(trial, KNOWN), motion)[72:].max() < 0.02


def test_extra_markers_join_their_segment_and_the_furniture_does_not():
    trial, _ = swaying(reach=0.6)
    names = [{"LUPA": "biceps", "RSHN": "shin"}.get(name, name) for name in trial.names] + ["table"]
    table = np.broadcast_to((1.0, 0.7, 0.5), (len(trial), 1, 3))
    model = prepare_model(Trial("extras", trial.rate, names, np.hstack([trial.positions, table])))
    segments = {marker.name: marker.segment for marker in model.markers}
    assert (segments["biceps"], segments["shin"]) == ("leftUpperArm", "rightLowerLeg")
    assert "table" not in segments


@pytest.mark.parametrize(
    "wanted",
    [
        lambda name: name[1:] not in ("PSI", "KNM", "MED"),
        lambda name: name != "SACR" and name[1:] not in ("THI", "TIB", "UPA", "FRM"),
        lambda name: name[1:] in ("ASI", "PSI", "THI", "KNE", "TIB", "ANK", "HEE", "TOE"),
    ],
    ids=["sacrum", "medial-markers-without-wands", "lower-body"],
)
def test_plug_in_gait_variants_fit_under_any_prefix(wanted):
    trial, motion = swaying(builtin_model("plug-in-gait"), seconds=1)
    trial = only(trial, wanted)
    fit = fit_trial(replace(trial, names=[f"Anna_{name.lower()}" for name in trial.names]))
    assert len(fit.marker_names) == len(trial.names) and fit.rms < 0.002
    assert joint_error(fit, motion)[:, 14:].mean() < 0.01


def test_windows_leave_no_seam(monkeypatch):
    trial, _ = swaying(noise=0.002)
    whole = fit_trial(trial, KNOWN)
    monkeypatch.setattr(fitting, "WINDOW_FRAMES", 40)
    monkeypatch.setattr(fitting, "MARGIN_SECONDS", 0.5)
    assert fit_trial(trial, KNOWN).positions == pytest.approx(whole.positions, abs=3e-4)


def test_smoothing_removes_noise_and_keeps_a_punch():
    times = np.arange(240) / 120
    share = np.clip((times - 1) / 0.12, 0, 1)
    punch = np.c_[0.5 * share**3 * (10 - 15 * share + 6 * share**2)] * (1, 0, 0)
    smooth = smooth_path(punch + np.random.default_rng(0).normal(0, 0.001, punch.shape), 120)
    assert np.abs(smooth - punch).max() < 0.006
    assert np.diff(smooth[:, 0]).max() > 0.97 * np.diff(punch[:, 0]).max()
    assert np.abs(np.diff(smooth[:90], 3, axis=0)).mean() < 1e-4


def test_planted_feet_slide_less_than_their_markers():
    wobble = 0.002 * np.sin(np.arange(200) / 8)[:, None, None] * np.array([1, 0, 0])
    trial = Trial("stand", 100.0, KNOWN.marker_names, Solver(KNOWN).markers + wobble)
    pinned, free = fit_trial(trial, KNOWN), fit_trial(trial, replace(KNOWN, soles=()))
    assert pinned.positions[:, humanoid.TOES[0], 0].std() < 0.9 * free.positions[:, humanoid.TOES[0], 0].std()


def test_refusals_name_the_remedy():
    trial, _ = swaying(seconds=0.1)
    with pytest.raises(XrappError, match=r"(?s)--model names.toml.*\[names\]"):
        fit_trial(scattered(trial))
    with pytest.raises(XrappError, match="shows 0 labelled markers"):
        fit_trial(replace(trial, positions=trial.positions * np.nan))
    names = [f"{who}:{name}" for who in ("Anna", "Ben") for name in trial.names]
    with pytest.raises(XrappError, match=r"Anna, Ben.*--subject"):
        fit_trial(Trial("two", 60.0, names, np.hstack([trial.positions] * 2)))
