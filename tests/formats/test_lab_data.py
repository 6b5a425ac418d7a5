"""What a marker file holds beside its points: its clock, analog channels, force plates and events."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from marker_texts import LABELS, NEXUS, POINTS, Z_MM, cells, joined, trc_rows
from opensim_models import opensim, read_mot
from requirements import need_module
from scipy.spatial.transform import Rotation

import xrapp
from xrapp.errors import XrappError, XrappWarning
from xrapp.fit.files import fit_file
from xrapp.formats.markers.arrays import trial_arrays
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.spatial import quat
from xrapp.tools.convert import convert
from xrapp.tools.fit.report import write_report
from xrapp.tracking.analog import Analog, ForcePlates, TrialEvent
from xrapp.tracking.trial import Trial

REAL = [
    "labs/PiG_Motion3_FF.c3d",
    "labs/Gait.c3d",
    "labs/PlugInC3D.c3d",
    "formats/c3dorg_dec_int.c3d",
    "formats/c3dorg_intel_float.c3d",
    "formats/c3dorg_cortex7.c3d",
    "formats/c3dorg_metres_motionmonitor.c3d",
    "formats/qualisys_running.c3d",
]


def lab_trial(names=LABELS, points=POINTS, channels=6, events=2):
    """A trial from frame 725 on, with a plate, whose header names its subject."""
    values = np.random.default_rng(0).normal(0, 100, (len(points), 4, channels)).astype(np.float32)
    corners = np.array([[[0.6, 0, 0], [0, 0, 0], [0, 0, 0.4], [0.6, 0, 0.4]]])
    return Trial(
        "walk",
        100.0,
        names,
        points,
        start_time=7.24,
        first_frame=725,
        analog=Analog(tuple(f"Fx{k}" for k in range(channels)), ("N",) * channels, ("",) * channels, values),
        plates=ForcePlates(
            np.array([2]), corners, np.array([[0, 0, -0.04]]), np.arange(6)[None], np.empty((1, 0, 0))
        ),
        events=tuple(
            TrialEvent(7.25 + k / 4, "Foot Strike", "Left", "Zelda", "Zelda trips") for k in range(events)
        ),
        header={"SUBJECTS": {"NAMES": ["Zelda"]}, "SUBJECT": {"AGE": np.array(41, np.uint16)}},
    )


def assert_same_data(one, other):
    ours, theirs = trial_arrays(one), trial_arrays(other)
    for key in (key for key in theirs if not key.startswith(("markers/", "outputs/"))):
        if theirs[key].dtype.kind == "f":
            np.testing.assert_allclose(ours[key], theirs[key], atol=1e-5, err_msg=key)
        else:
            assert ours[key].tolist() == theirs[key].tolist(), key


@pytest.mark.parametrize("name", REAL)
def test_a_copy_gives_ezc3d_the_same_channels_forces_events_and_frames(data, tmp_path, name):
    ezc3d, path = need_module("ezc3d"), data / "markers" / name
    trial = read_trial(path)
    convert([path], tmp_path / "copy.c3d")
    source, copy = (
        ezc3d.c3d(str(each), extract_forceplat_data=True) for each in (path, tmp_path / "copy.c3d")
    )
    for key in ("first_frame", "last_frame", "frame_rate"):
        assert copy["header"]["points"][key] == source["header"]["points"][key]
    assert trial.start_time * trial.rate == pytest.approx(source["header"]["points"]["first_frame"])
    np.testing.assert_allclose(copy["data"]["analogs"], source["data"]["analogs"], rtol=1e-5, atol=1e-6)
    for key, texts in (("LABELS", trial.analog.names), ("UNITS", trial.analog.units)):
        assert tuple(copy["parameters"]["ANALOG"][key]["value"]) == texts
    assert len(copy["data"]["platform"]) == len(source["data"]["platform"]) > 0
    for ours, theirs in zip(copy["data"]["platform"], source["data"]["platform"]):
        assert ours["unit_moment"] == theirs["unit_moment"]
        for key in ("force", "moment", "corners"):
            np.testing.assert_allclose(ours[key], theirs[key], atol=1e-4 * np.abs(theirs[key]).max())
    assert copy["header"]["events"]["events_time"] == pytest.approx(source["header"]["events"]["events_time"])
    if "EVENT" in source["parameters"]:
        ours, theirs = copy["parameters"]["EVENT"], source["parameters"]["EVENT"]
        np.testing.assert_allclose(ours["TIMES"]["value"], theirs["TIMES"]["value"], atol=1e-6)
        assert [ours[key]["value"] for key in ("LABELS", "CONTEXTS")] == [
            theirs[key]["value"] for key in ("LABELS", "CONTEXTS")
        ]
    assert_same_data(read_trial(tmp_path / "copy.c3d"), trial)


def test_unsigned_channels_have_unsigned_offsets(data):
    """ezc3d takes the size of an offset that it has read as signed, which is undone here."""
    path = data / "markers" / "labs" / "shd01.c3d"
    source = need_module("ezc3d").c3d(str(path))
    offsets, scales, gain = (
        source["parameters"]["ANALOG"][k]["value"] for k in ("OFFSET", "SCALE", "GEN_SCALE")
    )
    expected = source["data"]["analogs"][0].T + ((np.abs(offsets) - offsets % 65536) * scales * gain)[:6]
    np.testing.assert_allclose(
        trial_arrays(read_trial(path))["analog/values"], expected, rtol=1e-5, atol=1e-3
    )


def test_the_three_processors_give_the_same_channels_and_events(data):
    folder = data / "markers" / "formats"
    intel, mips = (read_trial(folder / f"c3dorg_{each}_float.c3d") for each in ("intel", "mips"))
    assert len(intel.events) == 9
    assert_same_data(mips, intel)


@pytest.mark.parametrize(("channels", "events"), [(6, 2), (300, 300)])
def test_channels_plates_and_events_pass_through_c3d_and_arrays(tmp_path, channels, events):
    trial = expected = lab_trial(channels=channels, events=events)
    for name in ("a.c3d", "b.npz", "c.c3d"):
        write_trial(tmp_path / name, trial)
        assert_same_data(trial := read_trial(tmp_path / name), expected)
    arrays = np.load(tmp_path / "b.npz")
    assert arrays["analog/values"].shape == (20, channels)
    assert arrays["analog/time"][[0, 5]] == pytest.approx([7.24, 7.2525])
    assert arrays["frame"].tolist() == [725, 726, 727, 728, 729]


@pytest.mark.parametrize("first", [65_534, 200_000])
def test_a_c3d_may_begin_beyond_its_headers_16_bits(tmp_path, first):
    write_trial(tmp_path / "a.c3d", Trial("a", 100, LABELS, POINTS, start_time=(first - 1) / 100))
    assert read_trial(tmp_path / "a.c3d").frame_numbers.tolist() == list(range(first, first + 5))
    assert need_module("ezc3d").c3d(str(tmp_path / "a.c3d"))["data"]["points"].shape[2] == 5


def test_a_c3d_says_so_if_it_cannot_keep_the_start(tmp_path):
    with pytest.warns(XrappWarning, match="cannot begin at -2 s"):
        write_trial(tmp_path / "a.c3d", replace(lab_trial(), start_time=-2.0))
    assert read_trial(tmp_path / "a.c3d").events[0].time == pytest.approx(9.25)


def test_a_part_of_a_trial_keeps_its_times_numbers_and_samples():
    whole = lab_trial()
    part = whole.cut(2, 4)
    assert (part.times.tolist(), part.frame_numbers.tolist()) == (pytest.approx([7.26, 7.27]), [727, 728])
    assert np.array_equal(part.analog.values, whole.analog.values[2:4])


def test_text_files_keep_their_start(tmp_path):
    rows = trc_rows()
    rows[5:] = [[str(251 + k), f"{2.5 + k / 100:.3f}", *row[2:]] for k, row in enumerate(rows[5:])]
    nexus = [*NEXUS, ["", "", *["mm"] * 12], *([str(251 + k), "0", *r] for k, r in enumerate(cells(Z_MM)))]
    for name, text in (("a.trc", joined(rows, "\t")), ("a.csv", joined(nexus, ","))):
        (tmp_path / name).write_text(text, encoding="utf-8")
        for copy in (tmp_path / f"copy{suffix}" for suffix in (".trc", ".c3d", ".npz")):
            convert([tmp_path / name], copy, force=True)
            trial = read_trial(copy)
            assert (trial.start_time, trial.first_frame) == (pytest.approx(2.5), 251)


@pytest.mark.filterwarnings("ignore::xrapp.errors.XrappWarning")
def test_a_fit_keeps_the_labs_data_and_only_a_copy_names_the_person(tmp_path):
    solver = xrapp.pose_solver("plug-in-gait")
    names = tuple(f"Zelda:{name}" for name in solver.model.marker_names)
    trial = lab_trial(names, np.tile(solver.markers, (5, 1, 1)))
    write_trial(source := tmp_path / "walk.c3d", trial)
    (out := tmp_path / "out").mkdir()
    for suffix in ("c3d", "trc", "csv", "mot", "bvh", "glb"):
        arrays = xrapp.fit_markers(source, output=out / f"fit.{suffix}")
        assert b"Zelda" not in (out / f"fit.{suffix}").read_bytes(), suffix
    assert not [
        key for key, each in arrays.items() if each.dtype.kind in "UT" and "Zelda" in str(each.tolist())
    ]
    write_report(out / "fit.html", fit_file(source))
    report = (out / "fit.html").read_text(encoding="utf-8")
    assert "Zelda" not in report and ">7.26 s<" in report
    assert_same_data(read_trial(out / "fit.c3d"), trial)
    assert arrays["events/time"] == pytest.approx([7.25, 7.5])
    assert arrays["analog/values"].shape == (20, 6)
    with (out / "fit.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert (float(row["time_s"]), row["frame"]) == (7.24, "725")
    assert read_mot(out / "fit.mot")["time"] == pytest.approx(trial.times)
    table = opensim().TimeSeriesTableVec3(str(out / "fit.trc"))
    assert list(table.getIndependentColumn()) == pytest.approx(trial.times)
    assert need_module("ezc3d").c3d(str(out / "fit.c3d"))["header"]["points"]["first_frame"] == 724

    convert([source], tmp_path / "copy.c3d")
    assert read_trial(tmp_path / "copy.c3d").header["SUBJECT"]["AGE"] == 41


def test_tables_have_the_channels_and_events(tmp_path):
    write_trial(tmp_path / "a.c3d", trial := lab_trial())
    convert([tmp_path / "a.c3d"], tmp_path / "a.csv")
    analog, events = ((tmp_path / f"a.{each}.csv").read_text("utf-8-sig") for each in ("analog", "events"))
    row = list(csv.DictReader(analog.splitlines()))[7]
    assert (float(row["time_s"]), row["channel"], row["unit"]) == (7.2425, "Fx1", "N")
    assert float(row["value"]) == pytest.approx(trial.analog.values[0, 1, 1])
    assert events.count("Left") == 2 and "Zelda" not in events


def test_a_subject_has_only_their_own_events():
    events = (TrialEvent(1, "a", subject="Ann"), TrialEvent(2, "b", subject="Bo"), TrialEvent(3, "c"))
    trial = Trial("a", 100, ("Ann:A", "Ann:B", "Bo:A", "Bo:B"), POINTS, events=events)
    assert [each.label for each in trial.subject("Bo").events] == ["b", "c"]


def motive(path, frames, kind="Marker", rotation="Quaternion", turns=(), place=(0.1, 1.5, -0.2)):
    axes = [*"XYZW"[: len(turns)], *"XYZ"[: len(place)]]
    rows = [
        [
            "Format Version",
            "1.23",
            "Export Frame Rate",
            "100",
            "Rotation Type",
            rotation,
            "Length Units",
            "Meters",
        ],
        ["", "Type", *[kind] * len(axes)],
        ["", "Name", *["Box"] * len(axes)],
        ["", "ID", *["1"] * len(axes)],
        ["", "", *["Rotation"] * len(turns), *["Position"] * len(place)],
        ["Frame", "Time (Seconds)", *axes],
        *([str(each) for each in (frame, frame / 100, *turns, *place)] for frame in frames),
    ]
    path.write_text(joined(rows, ","), encoding="utf-8")
    return path


@pytest.mark.parametrize("pause", [40, 3000, 200_000])
def test_bouts_keep_their_own_times_with_a_gap_between(tmp_path, pause):
    frames = [0, 1, 2, pause, pause + 1]
    trial = read_trial(motive(tmp_path / "a.csv", frames))
    seen = np.isfinite(trial.positions[:, 0, 0])
    assert trial.frame_numbers[seen].tolist() == frames
    assert trial.times[seen] == pytest.approx(np.array(frames) / 100)


def test_a_pause_beyond_the_limit_is_refused_with_its_row(tmp_path):
    with pytest.raises(XrappError, match="after row 3 "):
        read_trial(motive(tmp_path / "a.csv", [0, 1, 2, 10**9]))


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_motives_euler_angles_give_a_rigid_body(tmp_path, order):
    degrees = {"X": 10, "Y": -50, "Z": 120}
    trial = read_trial(motive(tmp_path / "a.csv", range(3), "Rigid Body", order, tuple(degrees.values())))
    assert (trial.names, trial.body_names) == ((), ("Box",))
    assert trial.bodies[0, 0, :3] == pytest.approx([0.1, 1.5, -0.2])
    expected = Rotation.from_euler(order, [degrees[axis] for axis in order], degrees=True).as_matrix()
    assert quat.to_matrix(trial.bodies[0, 0, 3:]) == pytest.approx(expected, abs=1e-6)


def test_a_motive_file_with_only_times_says_so(tmp_path):
    with pytest.raises(XrappError, match="holds no markers or rigid bodies"):
        read_trial(motive(tmp_path / "a.csv", range(3), place=()))
