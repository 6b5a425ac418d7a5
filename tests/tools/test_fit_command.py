"""`xrapp fit`: its outputs against independent readers, its report, batches, and baking."""

import csv
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from marker_trials import swaying
from requirements import need_module

import xrapp
from xrapp.errors import XrappError, XrappWarning
from xrapp.fit.files import FitOptions, fit_file, fit_subject
from xrapp.fit.joint_angles import humanoid_angles, joint_angles
from xrapp.fit.limits.samples import gather_samples
from xrapp.fit.marker_sets import builtin_model
from xrapp.fit.model_file import load_model
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.files import read_clips
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.formats.npz import write_npz
from xrapp.motion.bake.files import bake
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.spatial import quat
from xrapp.tools.fit.baking import bake_with_trials
from xrapp.tools.fit.batch import plan_jobs, run_job
from xrapp.tools.fit.charts import line_chart
from xrapp.tools.fit.outputs import fit_arrays, write_fit
from xrapp.tools.fit.report import write_report
from xrapp.tracking.trial import Trial

GAP = slice(40, 60)
MARKUP = '<b>=1+1,"é'


@pytest.fixture(scope="module")
def walk(data):
    return read_trial(data / "markers/body/cmu_02_01_walk.c3d").subject("TakeoMonday")


@pytest.fixture(scope="module")
def fitted(walk):
    """A walk whose left finger marker has a gap, with an extra marker of an awkward name on the head."""
    positions = np.concatenate([walk.positions, walk.positions[:, [walk.names.index("LFHD")]]], axis=1)
    positions[:, -1] = (positions[:, -1] + positions[:, walk.names.index("RFHD")]) / 2
    positions[GAP, walk.names.index("LFIN")] = np.nan
    return fit_subject(Trial(MARKUP, walk.rate, (*walk.names, MARKUP), positions), "", FitOptions())


@pytest.fixture(scope="module")
def gait(data):
    folder = data / "markers/gait-task"
    return fit_file(folder / "motion_capture_walk.trc", FitOptions(folder / "task_walk.json", plain=True))


def test_arrays_follow_the_contract_and_flag_gaps(fitted):
    arrays, frames = fit_arrays(fitted), len(fitted.trial)
    assert arrays["body/names"].tolist() == list(humanoid.NAMES)
    assert (arrays["time"][0], arrays["body/palms"].shape) == (0, (frames, 2, 3))
    columns = [arrays["markers/names"].tolist().index(name) for name in arrays["fit/names"]]
    errors = np.linalg.norm(arrays["fit/positions"] - arrays["markers/positions"][:, columns], axis=2)
    np.testing.assert_allclose(arrays["fit/residuals"], errors, atol=1e-6)
    finger = arrays["fit/names"].tolist().index("LFIN")
    assert np.isnan(errors[GAP, finger]).all() and arrays["fit/bridged"][GAP, finger].all()
    assert np.isfinite(arrays["fit/positions"]).all()
    assert (arrays["body/source"][GAP, humanoid.HAND[0]] == Source.INFERRED).all()
    assert (arrays["body/source"][:, humanoid.HIPS] == Source.FITTED).all()


@pytest.mark.parametrize("suffix", [".bvh", ".glb"])
def test_animation_holds_the_fitted_joints(fitted, tmp_path, suffix):
    write_fit(tmp_path / f"a{suffix}", fitted)
    (clip,) = read_clips(tmp_path / f"a{suffix}")
    joints, fit = clip.positions(), fitted.fit.positions
    np.testing.assert_allclose(joints - joints[:, :1], fit - fit[:, :1], atol=2e-3)


def test_other_model_writes_its_own_segments_and_angles(gait, tmp_path):
    assert gait.fit.weighted_rms == pytest.approx(0.01770, abs=5e-6)
    for suffix in (".bvh", ".glb", ".csv", ".npz"):
        write_fit(tmp_path / f"a{suffix}", gait)
    assert set(gait.fit.segment_names) <= set(read_bvh(tmp_path / "a.bvh").names)
    assert np.load(tmp_path / "a.npz")["body/names"].tolist() == list(gait.fit.segment_names)
    table = np.genfromtxt(tmp_path / "a.csv", delimiter=",", skip_header=1)
    own = np.degrees(gait.fit.parameters[:, -10:])
    given = table[:, 1 : 1 + len(gait.fit.model.angles)][:, -10:]
    np.testing.assert_allclose(np.where(np.isnan(given), own, given), own, atol=1e-3)
    assert np.isnan(given).any(axis=0).sum() <= 2, "only a forearm's twist, with one marker near its axis"


def test_marker_outputs_are_filled_and_c3d_flags_the_filling(fitted, tmp_path):
    for suffix in (".trc", ".c3d"):
        write_fit(tmp_path / f"a{suffix}", fitted)
        back = read_trial(tmp_path / f"a{suffix}")
        np.testing.assert_allclose(back.positions, fitted.fit.markers, atol=1e-6)
        np.testing.assert_allclose(back.outputs["head_JC"], fitted.fit.positions[:, humanoid.HEAD], atol=1e-6)
    words = np.frombuffer((tmp_path / "a.c3d").read_bytes(), "<f4")
    start = 128 * (int.from_bytes((tmp_path / "a.c3d").read_bytes()[16:18], "little") - 1)
    count = len(back.names) + len(back.outputs)
    residuals = words[start : start + len(back) * count * 4].reshape(len(back), count, 4)[..., 3]
    np.testing.assert_array_equal(residuals[:, : len(back.names)] == 0, fitted.fit.bridged)
    assert need_module("ezc3d").c3d(str(tmp_path / "a.c3d"))["data"]["points"].shape == (4, count, len(back))


def test_angle_table_has_units_and_gap_flags(fitted, tmp_path):
    write_fit(tmp_path / "a.csv", fitted)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    knee = [float(row["left_knee_flexion_deg"]) for row in rows]
    assert len(rows) == len(fitted.trial) and -10 < min(knee) < 25 and 55 < max(knee) < 85
    assert all(int(row["bridged_markers"]) >= 1 for row in rows[GAP])


def about(axis, degrees):
    return quat.from_axis_angle(np.eye(3)["xyz".index(axis)], np.radians(degrees))


HANGING = about("z", -90)
SUPINE = quat.mul(about("y", -90), HANGING)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ({"UpperLeg": about("x", 30)}, {"hip_flexion": 30, "knee_flexion": 30, "hip_adduction": 0}),
        ({"UpperLeg": about("z", 20)}, {"hip_adduction": -20}),
        ({"UpperLeg": about("y", 15)}, {"hip_internal_rotation": 15, "knee_internal_rotation": -15}),
        ({"LowerLeg": about("z", -8)}, {"knee_varus": 8, "knee_flexion": 0}),
        ({}, {"shoulder_abduction": 90, "shoulder_axial_rotation": 0}),
        (
            {"UpperArm": quat.mul(about("x", 150), HANGING)},
            {"shoulder_flexion": 150},
        ),
        ({"UpperArm": quat.mul(about("y", 30), HANGING)}, {"shoulder_axial_rotation": 30}),
        (
            {"UpperArm": quat.mul(about("x", -40), HANGING)},
            {"shoulder_flexion": -40, "shoulder_abduction": 0},
        ),
        ({"UpperArm": about("z", 60)}, {"shoulder_abduction": 150}),
        ({"Foot": about("x", 10)}, {"ankle_dorsiflexion": 10}),
        ({"Foot": about("z", -10)}, {"ankle_inversion": 10}),
        ({"Shoulder": about("z", 12)}, {"clavicle_depression": -12}),
        ({"Shoulder": about("y", 12)}, {"clavicle_protraction": 12}),
        ({}, {"shoulder_plane": 0, "shoulder_elevation": -90, "shoulder_internal_rotation": 0}),
        ({"UpperArm": about("y", 90)}, {"shoulder_plane": 90, "shoulder_elevation": -90}),
        ({"UpperArm": about("x", -25)}, {"shoulder_internal_rotation": 25}),
        ({"LowerArm": about("y", 70)}, {"elbow_flexion": 70, "elbow_pronation": 90}),
        ({"UpperArm": HANGING, "LowerArm": SUPINE}, {"elbow_flexion": 0, "elbow_pronation": 0}),
        ({"Hand": about("z", -40)}, {"wrist_flexion": 40, "wrist_ulnar_deviation": 0}),
        ({"Hand": about("y", -20)}, {"wrist_ulnar_deviation": 20}),
    ],
)
def test_isb_angles_of_known_poses(side, turns, expected):
    """The turns are world rotations of right-hand segments, from a T-pose that faces -Z."""
    rotations = quat.identity(1, humanoid.JOINT_COUNT)
    for segment, turn in turns.items():
        rotations[0, humanoid.INDEX[side + segment]] = turn * ([1, -1, -1, 1] if side == "left" else 1)
    angles = humanoid_angles(rotations)
    assert {name: angles[f"{side}_{name}"][0] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_isb_angles_follow_vicons_own(data):
    _, trial, fit = fit_file(data / "markers/body/pig_a_movement.c3d")
    angles = joint_angles(fit)
    for side in ("left", "right"):
        for ours in ("hip_flexion", "knee_flexion", "ankle_dorsiflexion", "elbow_flexion"):
            theirs = trial.outputs[f"{side[0].upper()}{ours.split('_')[0].title()}Angles"][:, 0]
            assert np.corrcoef(angles[f"{side}_{ours}"], theirs)[0, 1] > 0.95
        assert (
            abs(np.mean(angles[f"{side}_hip_flexion"] - trial.outputs[f"{side[0].upper()}HipAngles"][:, 0]))
            < 6
        )


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_report_stands_alone_and_keeps_names_as_text(fitted, tmp_path):
    write_report(tmp_path / "a.html", fitted)
    page = Page((tmp_path / "a.html").read_text("utf-8"))
    pictures = [each["src"] for tag, each in page.tags if tag == "img"]
    assert len(pictures) == len(fitted.fit.marker_names) and all(p.startswith("data:") for p in pictures)
    assert not any(tag in ("script", "link") or "href" in each for tag, each in page.tags)
    assert page.texts.count(MARKUP) == 3, "the title, the heading and the marker's row"
    assert {f"{fitted.fit.rms * 1000:.2f} mm", "0.33 to 0.50", "knee flexion"} <= set(page.texts)


def test_report_names_the_joints_in_doubt(fitted, tmp_path):
    found = replace(fitted.fit.identification, doubts=(f"The left knee is in doubt: {MARKUP}",))
    write_report(tmp_path / "a.html", fitted._replace(fit=replace(fitted.fit, identification=found)))
    assert found.doubts[0] in Page((tmp_path / "a.html").read_text("utf-8")).texts


def test_chart_of_an_hour_is_small_and_keeps_a_one_frame_peak():
    values = np.zeros(432_000)
    values[123_456] = 100
    chart = line_chart([(values, "red")], 120, (400, 140))
    assert len(chart) < 20_000 and ">100<" in chart and chart.count(" 11.3L") == 1


def test_batch_goes_on_past_bad_files(data, walk, tmp_path, xrapp_cli):
    (tmp_path / "in").mkdir()
    write_trial(tmp_path / "in/歩く.c3d", walk.cut(0, 60))
    write_trial(tmp_path / "in/second.trc", walk.cut(60, 120))
    write_trial(tmp_path / "static.c3d", walk.cut(120, 150))
    (tmp_path / "in/cut.c3d").write_bytes(b"\2P")
    shutil.copy(data / "markers/shoulder/seth_shrug.trc", tmp_path / "in")
    options = ["--calibrate", "static.c3d", "--save-model", "ann.toml", "--report", "-f", "npz", "-f", "BVH"]
    result = xrapp_cli("fit", "in/*", "-o", "out", "--jobs", 2, *options, status=2)
    assert "2 of 4 trials" in result.stderr and "cut.c3d" in result.stderr and "name map" in result.stderr
    names = {f"{stem}.{suffix}" for stem in ("歩く", "second") for suffix in ("npz", "bvh", "html")}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
    joints = np.load(tmp_path / "out/second.npz")["body/positions"]
    lengths = np.linalg.norm(joints[0, 1:] - joints[0, humanoid.PARENTS[1:]], axis=1)
    np.testing.assert_allclose(
        lengths, np.linalg.norm(load_model(tmp_path / "ann.toml").offsets[1:], axis=1), atol=1e-5
    )


def test_points_without_labels_are_named_from_a_calibration(walk, tmp_path):
    write_trial(tmp_path / "static.c3d", walk.cut(200))
    truth = walk.cut(0, 100)
    points = truth.positions[:, np.random.default_rng(0).permutation(41)]
    write_trial(tmp_path / "raw.c3d", Trial("raw", 120, (), points[:, :0], points))
    write_trial(tmp_path / "odd.c3d", Trial("odd", 120, [f"P{i}" for i in range(41)], points))
    with pytest.raises(XrappError, match=r"no labelled markers.*--calibrate"):
        fit_file(tmp_path / "raw.c3d")
    for name in ("raw.c3d", "odd.c3d"):
        _, trial, fit = fit_file(tmp_path / name, FitOptions(calibrate=tmp_path / "static.c3d"))
        columns = [truth.names.index(each) for each in trial.names]
        assert np.isclose(trial.positions, truth.positions[:, columns], atol=1e-5).mean() > 0.995
        assert fit.rms < 0.008


def test_half_known_marker_set_is_not_fitted_in_silence(walk):
    with pytest.warns(XrappWarning, match="name map"):
        half = [name if k % 2 else f"far{k}" for k, name in enumerate(walk.names)]
        away = walk.positions[:30] + [(0, 0, 0) if k % 2 else (5, 0, 0) for k in range(len(half))]
        fit_subject(Trial("half", walk.rate, half, away), "", FitOptions())


def test_a_label_mistyped_in_a_name_map_is_pointed_out(walk, tmp_path):
    (tmp_path / "names.toml").write_text('[names]\nLKNE = "Knie_lniks"\nRKNE = "ge\u0301nou"', "utf-8")
    names = [{"LKNE": "Knie_links", "RKNE": "g\u00e9nou"}.get(name, name) for name in walk.names]
    with pytest.warns(XrappWarning, match="no marker 'Knie_lniks', which.*Knie_links"):
        fit_subject(replace(walk.cut(0, 2), names=names), "", FitOptions(tmp_path / "names.toml"))


def test_each_person_gets_a_file_and_props_get_none(walk, tmp_path):
    short = walk.cut(0, 30).positions
    names = [f"{who}:{name}" for who in ("Ann", "../Bo") for name in walk.names] + ["Box:a", "Box:b"]
    both = Trial("two", 120, names, np.concatenate([short, short + (2, 0, 0), short[:, :2]], axis=1))
    write_trial(tmp_path / "two.c3d", both)
    (job,) = plan_jobs([tmp_path / "two.c3d"], tmp_path / "out/two.npz", FitOptions())
    assert run_job(job).errors == []
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"two.Ann.npz", "two.%2E%2E%2FBo.npz"}
    with pytest.raises(XrappError, match=r"several subjects: Ann, \.\./Bo\. Choose"):
        fit_file(tmp_path / "two.c3d")
    assert fit_file(tmp_path / "two.c3d", FitOptions(subject="ann")).subject == "Ann"

    # A batch is refused before its first trial, and only for a file that it would really replace.
    write_trial(tmp_path / "one.c3d", walk.cut(0, 30))
    batch = [tmp_path / "one.c3d", tmp_path / "two.c3d"], tmp_path / "out", FitOptions(), ["npz"]
    (tmp_path / "out/two.old.npz").write_text("mine")
    assert len(plan_jobs(*batch)) == 2
    (tmp_path / "out/two.Ann.npz").write_text("mine")
    with pytest.raises(XrappError, match=r"two\.Ann\.npz exists"):
        plan_jobs(*batch)


@pytest.mark.parametrize(
    ("trials", "output", "settings", "message"),
    [
        (["a.c3d"], "a.c3d", {}, "also an input"),
        (["a.c3d"], "b.c3d", {"options": FitOptions(calibrate="b.c3d")}, "also an input"),
        (["a.c3d", "b.c3d"], ".", {"formats": ["c3d"]}, "also an input"),
        (["a.c3d"], "a.fbx", {}, "cannot be written as .fbx"),
        (["a.c3d", "b.c3d"], "a.bvh", {}, "is a folder.*--format bvh"),
        (["a.c3d"], "a.bvh", {"options": FitOptions(up="up")}, "no up axis"),
        (["a.c3d"], "a.bvh", {"options": FitOptions("cmo")}, "Did you mean 'cmu'"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, monkeypatch, trials, output, settings, message):
    monkeypatch.chdir(tmp_path)
    for name in ("a.c3d", "b.c3d"):
        (tmp_path / name).write_bytes(b"precious")
    with pytest.raises(XrappError, match=message):
        plan_jobs(
            [tmp_path / name for name in trials], tmp_path / output, **{"options": FitOptions()} | settings
        )


def test_a_shared_calibration_and_a_bake_overwrite_no_input(tmp_path):
    static, model = tmp_path / "static.npz", tmp_path / "model.toml"
    write_trial(static, swaying(seconds=0.1)[0])
    model.write_text("[names]", "utf-8")
    options, before = FitOptions(model, static), static.read_bytes()
    with pytest.raises(XrappError, match="also an input"):
        plan_jobs([tmp_path / "a.c3d", tmp_path / "b.c3d"], tmp_path / "out", options, model=model)
    with pytest.raises(XrappError, match="also an input"):
        bake_with_trials([tmp_path / "a.c3d"], static, options=options)
    assert model.read_text("utf-8") == "[names]" and static.read_bytes() == before


def test_arrays_of_version_1_are_read_and_written_alike(tmp_path):
    path = Path(__file__).with_name("fit_v1.npz")
    stored = xrapp.load(path)
    options = FitOptions(replace(builtin_model("cmu"), calibrated=True))
    write_fit(tmp_path / "now.npz", fit_subject(read_trial(path), "", options))
    now = dict(xrapp.load(tmp_path / "now.npz"))
    columns = [now["fit/angle_names"].tolist().index(name) for name in stored["fit/angle_names"]]
    angles = now["fit/angles"][:, columns]
    assert np.isnan(angles).mean() < 0.1
    now["fit/angle_names"] = stored["fit/angle_names"]
    now["fit/angles"] = np.where(np.isnan(angles), stored["fit/angles"], angles)
    assert {"fit/bridged", "fit/angles", "body/contacts"} < set(stored) <= set(now)
    for key, values in stored.items():
        assert now[key].shape == values.shape and now[key].dtype.char == values.dtype.char, key
        if values.dtype.kind == "f":
            np.testing.assert_allclose(
                now[key], values, atol=0.05 if "rot" in key or "angle" in key else 0.003
            )
        else:
            np.testing.assert_array_equal(now[key], values)
    assert len(read_trial(path)) == len(gather_samples([path], ["head"]).of("head")[1]) == 3
    write_npz(tmp_path / "new.npz", stored, version=99)
    for read in (xrapp.load, read_trial, lambda path: gather_samples([path], ["head"])):
        with pytest.raises(XrappError, match="Update xrapp"):
            read(tmp_path / "new.npz")


def test_trials_of_one_name_get_outputs_of_their_own(tmp_path):
    trials = [tmp_path / name for name in ("ann/walk.c3d", "bo/Walk.c3d", "bo/walk.trc", "run.c3d")]
    names = [job.outputs[0].name for job in plan_jobs(trials, tmp_path / "out", FitOptions())]
    assert names == ["ann_walk_c3d.bvh", "bo_walk_c3d.bvh", "bo_walk_trc.bvh", "run.bvh"]


def test_a_floor_away_from_zero_is_named_and_baked_at_zero(walk, tmp_path):
    write_trial(tmp_path / "pit.c3d", replace(walk, positions=walk.positions - (0, 0.4, 0)))
    (job,) = plan_jobs([tmp_path / "pit.c3d"], tmp_path / "pit.npz", FitOptions())
    assert re.search(r"The floor is at -(39|4[012]) cm", "".join(run_job(job).lines))
    (tmp_path / "pit.toml").write_text("floor = -0.4", "utf-8")
    (clip,) = bake_with_trials([tmp_path / "pit.c3d"]).library.clips
    assert np.percentile(clip.positions()[:, humanoid.TOES, 1], 20) == pytest.approx(0.02, abs=0.015)


def test_trial_and_its_fitted_bvh_bake_alike(walk, fitted, tmp_path):
    (tmp_path / "takes").mkdir()
    write_trial(tmp_path / "takes/walk.c3d", walk)
    (tmp_path / "takes/walk.toml").write_text('tags = ["calm"]', "utf-8")
    write_fit(tmp_path / "walk.bvh", fitted)
    (direct,) = bake_with_trials([tmp_path / "takes"]).library.clips
    (exported,) = bake([tmp_path / "walk.bvh"]).library.clips
    assert "calm" in [tag.name for tag in direct.tags] and direct.seconds > 2.5
    assert np.abs(direct.positions() - exported.positions()).mean() < 0.005
