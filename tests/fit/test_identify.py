import pickle
from dataclasses import replace

import numpy as np
import pytest
from marker_trials import scattered, swaying
from marker_truth import disagreements, read_person, renamed, true_angles

from xrapp.errors import XrappError
from xrapp.fit.files import FitOptions, find_people, fit_subject
from xrapp.fit.fitting import fit_trial
from xrapp.fit.human import human_model
from xrapp.fit.identify.conclusion import UnknownMarkerSet
from xrapp.fit.identify.markers import identify
from xrapp.fit.identify.names import read_names
from xrapp.fit.identify.sites import INDEX, SITES
from xrapp.fit.joint_angles import joint_angles
from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.model_file import load_model, model_to_data
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.spatial import quat
from xrapp.stage.models import prepare_subject
from xrapp.stage.subject import Subject
from xrapp.tools.fit.batch import plan_jobs, run_job

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(is|are) in doubt", "ignore:.*It may be cut", "ignore:By its markers the planted"
)
KNOWN = replace(builtin_model("cmu"), calibrated=True)
NEIGHBOURS = ["LHEE LTOE", "RWRA RWRB", "CLAV STRN", "LTHI LKNE"]


def with_swap(trial, pair):
    columns, positions = [trial.names.index(name) for name in pair.split()], trial.positions.copy()
    positions[:, columns] = positions[:, columns[::-1]]
    return replace(trial, positions=positions)


def degrees_apart(first, second):
    return np.degrees(quat.angle_between(first, second)).max()


@pytest.mark.parametrize(
    ("label", "site"),
    [
        ("R.ASIS", "RASI"),
        ("L_IAS", "LASI"),
        ("V.Sacral", "SACR"),
        ("r_knee_med", "RKNM"),
        ("LateralEpicondyleHumerusL", "LELB"),
        ("Genou_gauche", "LKNE"),
        ("R_FAL", "RANK"),
        ("LHEL", "LHEE"),
        ("L.Wrist.Uln", "LWRB"),
        ("R_TH3", "rightThigh"),
        ("R_SAA", "RAA"),
        ("left_index_tip", "leftFingers"),
    ],
)
def test_a_name_proposes_its_site(label, site):
    costs = read_names([label]).costs[0]
    assert min(costs[k] for k, each in enumerate(SITES) if each.name == site) < costs.min() + 0.5


def test_a_word_inside_another_is_no_name():
    assert read_names(["Wheelchair1", "Channel101", "M12"]).known == (False,) * 3


@pytest.mark.parametrize(
    "name",
    ["labs/Gait.c3d", "labs/PlugInC3D.c3d", "labs/type1.c3d", "labs/walking1.trc", "formats/cortex.trc"],
)
def test_another_labs_trial_follows_plain_geometry(data, name):
    trial = read_person(data / "markers" / name)
    truth = true_angles(name, trial)
    assert len(truth) >= 4 and not disagreements(joint_angles(fit_trial(trial)), truth)


@pytest.mark.parametrize("labels", ["renamed", "numbered"])
def test_a_set_fits_under_other_labels(data, labels):
    name, random = "labs/PiG_Motion3_FF.c3d", np.random.default_rng(1)
    trial = read_person(data / "markers" / name)
    names = renamed(identify(trial).sites.values(), random)
    names = names if labels == "renamed" else [f"M{k}" for k in random.permutation(len(names))]
    assert not disagreements(joint_angles(fit_trial(replace(trial, names=names))), true_angles(name, trial))


def test_front_waist_is_not_taken_for_the_set_whose_labels_it_shares():
    sites = {"IWR": "WRA", "OWR": "WRB", "IHAND": "HM2", "OHAND": "HM5", "IEL": "ELM", "KNI": "KNM"}
    sites |= {"HEL": "HEE", "TSH": "SHO"}
    shared = [m for m in KNOWN.markers if m.name[1:] not in ("WRA", "WRB", "FIN", "HEE", "SHO")]
    own = [SITES[INDEX[side + site]].marker(side + label) for side in "LR" for label, site in sites.items()]
    model = human_model("FrontWaist", (*shared, *own))
    trial, motion = swaying(model, seconds=1, rate=30, noise=0.001, reach=0.5)
    fit = fit_trial(trial)
    assert {(m.name, m.segment) for m in fit.model.markers} == {(m.name, m.segment) for m in model.markers}
    assert np.linalg.norm(fit.positions - motion.frames[..., :3], axis=2).mean() < 0.012


def test_what_is_not_on_the_body_stays_out(data):
    trial = read_trial(data / "markers/labs/SprintMotion.trc")
    fit = fit_trial(type(trial)(trial.name, trial.rate / 6, trial.names, trial.positions[::6]), smooth=False)
    assert len(fit.marker_names) == 55 and not any(name.startswith("Start") for name in fit.marker_names)
    assert fit.rms < 0.012
    # Its shoulder markers are far from where their names say, but alike on both sides.
    assert not fit.swaps


def test_a_box_does_not_become_the_arm_that_has_no_markers(data):
    sites = identify(read_trial(data / "markers/formats/comma_separated_wrong_count.trc")).sites
    assert {site for name, site in sites.items() if name.startswith("boite")} == {None}


def test_computed_centres_under_plain_names_are_not_medial_markers(data):
    used = identify(read_trial(data / "markers/labs/type1.c3d")).model.marker_names
    assert {"RKNE1", "RMALL"} <= set(used) and not {"RHIP", "RKNE", "RANK", "LKNE", "LANK"} & set(used)
    assert not identify(read_trial(data / "markers/shoulder/seth_shrug.trc")).trades


def test_nameless_markers_that_leave_the_pelvic_tilt_open_are_refused(data):
    trial = read_person(data / "markers/labs/step_width.trc")
    names = [f"M{k}" if name.endswith("IAS") else name for k, name in enumerate(trial.names)]
    with pytest.raises(UnknownMarkerSet, match="right hip are in doubt"):
        identify(replace(trial, names=names))


def test_a_pelvic_landmark_far_from_its_place_puts_the_hips_in_doubt(data):
    trial = read_person(data / "markers/body/pig_d_stoop_lift.c3d")
    trial.positions[:, trial.names.index("RPSI")] = trial.outputs["PELO"]
    assert any("right hip are in doubt: RPSI" in doubt for doubt in identify(trial).doubts)


def test_one_hands_markers_are_not_shared_out_between_two(data):
    sites = identify(read_trial(data / "markers/formats/qualisys_hand.tsv")).sites
    assert {sites[name].segment for name in ("hand_left", "hand_right", "thumb_tip")} == {"rightHand"}
    assert sites["little_tip"].part == "fingers" and sites["pillow_top"] is None


def test_clusters_that_are_stored_as_subjects_join_their_person(data):
    trial = read_trial(data / "markers/formats/motive2_metres_prefixes.c3d")
    trial = replace(
        trial,
        rate=trial.rate / 10,
        positions=trial.positions[::10],
        unlabelled=trial.unlabelled[::10],
        bodies=trial.bodies[::10],
    )
    assert find_people(trial, FitOptions()) == ["BodyL"]
    segments = {m.name: m.segment for m in fit_subject(trial, "BodyL", FitOptions()).fit.model.markers}
    assert (segments["ArmL_Marker1"], segments["ForearmL_Marker1"]) == ("leftUpperArm", "leftLowerArm")
    assert segments["ScapularSpineL"] == "leftShoulder" and not any("Wheel" in name for name in segments)


@pytest.mark.parametrize("pair", NEIGHBOURS)
@pytest.mark.parametrize("model", [None, KNOWN], ids=["own", "saved"])
def test_neighbours_that_are_swapped_throughout_are_traded_back(pair, model):
    trial, _ = swaying(seconds=0.5, rate=30, noise=0.001)
    clean, fit = fit_trial(trial, model), fit_trial(with_swap(trial, pair), model)
    assert degrees_apart(fit.rotations, clean.rotations) < 2
    assert {fit.marker_names[k] for k in np.flatnonzero(fit.swapped.all(axis=0))} == set(pair.split())


@pytest.mark.parametrize("pair", NEIGHBOURS)
def test_a_live_subject_with_a_saved_model_is_right_from_its_first_frame(pair):
    (trial, motion), subject = swaying(seconds=0.3, noise=0.001), Subject("", model_to_data(KNOWN))
    for frame, true in zip(with_swap(trial, pair).marker_frames(), motion.frames):
        assert subject.step(1 / trial.rate, frame)[0]
        assert degrees_apart(subject.tracker.frames[:, 3:], true[:, 3:]) < 12


def test_a_live_calibration_follows_swapped_labels_and_saves_them_mended(tmp_path):
    trial, motion = swaying(seconds=0.5, rate=30, noise=0.001)
    trial = with_swap(trial, "LHEE LTOE")
    subject, _, warnings = prepare_subject("", None, {}, trial, tmp_path / "m.toml")
    assert any("traded back" in each and "LHEE" in each and "LTOE" in each for each in warnings), warnings
    subject.step(0.01, trial.marker_frame(0))
    assert np.abs(subject.frames[:, :3] - motion.frames[0, :, :3]).max() < 0.03
    offsets = {marker.name: marker.offset for marker in load_model(tmp_path / "m.toml").markers}
    assert offsets["LTOE"][2] < 0 < offsets["LHEE"][2]


def test_a_saved_name_map_gives_the_same_fit_and_can_be_edited(data, tmp_path):
    trial, names = read_person(data / "markers/labs/Gait.trc"), tmp_path / "names.toml"
    write_trial(tmp_path / "walk.trc", trial)
    outcome = run_job(*plan_jobs([tmp_path / "walk.trc"], tmp_path / "walk.npz", FitOptions(), names=names))
    assert "R.Knee (RKNE)" in "\n".join(outcome.lines) and not outcome.errors
    with np.load(tmp_path / "walk.npz") as first:
        assert degrees_apart(fit_trial(trial, names).rotations, first["body/rotations"]) < 3
    names.write_text(names.read_text().replace('RBAK = "R.Offset"', 'unused = ["R.Offset"]'))
    assert "R.Offset" not in fit_trial(trial, names).marker_names
    with pytest.raises(XrappError, match="nothing to save"):
        plan_jobs([tmp_path / "walk.trc"], tmp_path / "b.npz", FitOptions(KNOWN), names=tmp_path / "n.toml")


def test_a_numbered_upper_body_is_refused(data):
    trial = read_person(data / "markers/labs/shd01.c3d")
    with pytest.raises(UnknownMarkerSet, match="which way the person faces"):
        identify(replace(trial, names=[f"M{k}" for k in range(len(trial.names))]))


def test_points_that_show_no_body_are_refused_with_a_map_to_correct():
    with pytest.raises(UnknownMarkerSet, match=r"(?s)cannot be sure.*\[names\]") as caught:
        identify(scattered(swaying(seconds=0.2)[0]))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
