"""Marker files: real ones against expected.json and ezc3d, and made ones for each trap."""

import json
import re
import struct
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from marker_texts import LABELS, NEXUS, POINTS, QUALISYS, TEXTS, Z_MM, cells, joined, trc_rows
from requirements import DATA, need_module
from stage_servers import Z_UP, sample_trial

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.markers.arrays import trial_arrays
from xrapp.formats.markers.axes import TO_Y_UP
from xrapp.formats.markers.c3d import read_c3d
from xrapp.formats.markers.c3d_writer import write_c3d
from xrapp.formats.markers.files import describe_trial, read_trial, write_trial
from xrapp.tracking.trial import Trial

LISTING = DATA / "markers" / "expected.json"
EXPECTED = json.loads(LISTING.read_text("utf-8"))["files"] if LISTING.exists() else {"none": None}
AT_100_HZ = Trial("a", 100, LABELS, POINTS)
CLOSE = {"atol": 2e-6, "rtol": 0}


def decimal_commas(rows):
    return [[re.sub(r"(\d)\.(\d)", r"\1,\2", cell) for cell in row] for row in rows]


VARIANTS = {
    "plain": lambda rows, mark: joined(rows, mark).encode(),
    "tabs and decimal commas": lambda rows, mark: joined(decimal_commas(rows), "\t").encode(),
    "padded": lambda rows, mark: joined([[*row, *[""] * (20 - len(row))] for row in rows], ",").encode(),
    "quoted": lambda rows, mark: joined([[f'"{c}"' for c in r] for r in decimal_commas(rows)], ",").encode(),
    "spaces after commas": lambda rows, mark: joined(rows, ", ").encode(),
}


def read_written(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_trial(path, **options)


@pytest.mark.filterwarnings("ignore:.*its header says")
@pytest.mark.parametrize("name", EXPECTED)
def test_real_file_reads_as_expected(data, name):
    expected, trial = EXPECTED[name], read_trial(data / "markers" / name)
    assert (len(trial), trial.rate) == (expected["frames"], expected["rate_hz"])
    assert (trial.stored_units, trial.stored_up) == (expected["units"].lower(), expected["up_axis"][0])
    # Motive's CSV repeats a rigid body's markers where the solved body has them, and those are outputs.
    outputs = 0 if name.endswith("1.21.csv") else len(trial.outputs)
    assert len(trial.names) + trial.unlabelled.shape[1] + outputs == expected["points"]
    probe = expected["probe"]
    if probe["marker"].startswith("Unlabeled"):
        point = trial.unlabelled[probe["frame_index"], 0]
    else:
        point = trial.positions[probe["frame_index"], trial.names.index(probe["marker"])]
    np.testing.assert_allclose(point, TO_Y_UP[trial.stored_up] @ probe["position_m"], **CLOSE)


@pytest.mark.parametrize("name", [each for each in EXPECTED if each.endswith(".c3d") and "mips" not in each])
def test_c3d_points_are_those_of_ezc3d(data, name):
    path = data / "markers" / name
    reference = need_module("ezc3d").c3d(str(path))["data"]["points"][:3].T
    np.testing.assert_allclose(read_c3d(path).values, reference, rtol=1e-6)


def test_processors_and_storage_types_agree(data):
    kinds = ("intel_float", "intel_int", "dec_int", "mips_float")
    first, *others = (read_trial(data / f"markers/formats/c3dorg_{kind}.c3d") for kind in kinds)
    for other in others:
        assert other.names == first.names
        np.testing.assert_allclose(other.positions, first.positions, atol=3e-4)


@pytest.mark.parametrize(
    ("name", "markers", "unlabelled", "output"),
    [
        ("body/pig_a_movement.c3d", 39, 42, "LHUP"),
        ("formats/nexus1_trajectories.csv", 35, 4, "LAbsAnkleAngle"),
        ("body/cmu_16_57_run_stop.c3d", 41, 0, "Justin_Nancy:LFEM3"),
        ("formats/cortex.trc", 28, 0, "V_R.Hip_JC"),
        ("formats/c3dorg_cortex7.c3d", 29, 0, "VPEL"),
    ],
)
def test_model_outputs_are_kept_apart(data, name, markers, unlabelled, output):
    trial = read_trial(data / "markers" / name)
    assert (len(trial.names), trial.unlabelled.shape[1]) == (markers, unlabelled)
    assert output in trial.outputs


def test_subjects_are_told_apart_and_keep_a_prefix_only_where_needed(data):
    trial = read_trial(data / "markers/formats/motive2_metres_prefixes.c3d")
    assert trial.subject("arml").names == ("Marker1", "Marker2", "Marker3", "Marker4")
    assert {"ArmL:Marker1", "SWL:Marker1", "Forehead"} < set(trial_arrays(trial)["markers/names"])
    with pytest.raises(XrappError, match="Did you mean 'BodyL'"):
        trial.subject("Body")
    assert any(
        "Subject BodyL: 9 markers" in line
        for line in describe_trial(data / "markers/formats" / f"{trial.name}.c3d")
    )


def test_a_landmark_at_the_origin_is_no_gap(data):
    trial = read_trial(data / "markers/shoulder/seth_shrug.trc")
    assert (trial.positions[:, trial.names.index("ij")] == 0).all()


def test_motive_rigid_body_is_read(data):
    trial = read_trial(data / "markers/formats/motive_1.21.csv")
    assert trial.body_names == ("Rigid Body 1",)
    np.testing.assert_allclose(trial.bodies[0, 0], [0.060002, 0.01915, 0.076611, 0, 0, 0, -1], atol=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", TEXTS)
def test_any_spreadsheet_layout_reads_alike(tmp_path, name, variant):
    mark, rows = TEXTS[name]
    with warnings.catch_warnings(action="error"):
        trial = read_written(tmp_path / f"歩行 é {name.upper()}", VARIANTS[variant](rows, mark))
    assert (trial.names, trial.rate) == (tuple(LABELS), 100)
    np.testing.assert_allclose(trial.positions, POINTS, **CLOSE)


@pytest.mark.parametrize(("gap", "mark"), [("nan", "  "), ("NaN", "\t"), ("0", " "), ("nan", "\t\t")])
def test_trc_gaps_and_separators(tmp_path, gap, mark):
    trial = read_written(tmp_path / "a.trc", joined(trc_rows(gap), mark))
    assert trial.names == tuple(LABELS)
    np.testing.assert_allclose(trial.positions, POINTS, **CLOSE)


def test_frames_that_a_file_leaves_out_are_gaps(tmp_path):
    rows = trc_rows()
    del rows[8]
    with pytest.warns(XrappWarning, match="holds 4 frames"):
        trial = read_written(tmp_path / "a.trc", joined(rows, "\t"))
    assert np.isnan(trial.positions[3]).all()
    np.testing.assert_allclose(trial.positions[4], POINTS[4], **CLOSE)


def plain_rows(times, title="time"):
    titles = [f"{name}_{axis} (mm)" for name in LABELS for axis in "XYZ"]
    return [[title, *titles], *([f"{time:.3f}", *row] for time, row in zip(times, cells(Z_MM)))]


SECONDS = np.arange(5) / 100
PLAIN_TABLES = {
    "Unix times": plain_rows(1.7e9 + SECONDS),
    "milliseconds": plain_rows(1000 * SECONDS, "Time (ms)"),
    "an index from pandas": [[str(n - 1) if n else "", *row] for n, row in enumerate(plain_rows(SECONDS))],
    "a column of text": [["Ann" if n else "who", *row] for n, row in enumerate(plain_rows(SECONDS))],
    "all X first": [[*row[1::3], *row[2::3], *row[3::3], row[0]] for row in plain_rows(SECONDS)],
    "a title that ends in X": [["Group X", "day 2"], *plain_rows(SECONDS)],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", PLAIN_TABLES)
def test_plain_table_is_read_by_its_titles(tmp_path, kind):
    trial = read_written(tmp_path / "a.csv", joined(PLAIN_TABLES[kind], ","))
    assert (trial.names, trial.rate) == (tuple(LABELS), 100)
    np.testing.assert_allclose(trial.positions, POINTS, **CLOSE)


def test_times_show_the_rows_that_are_missing_and_rounding_shows_none(tmp_path):
    trial = read_written(tmp_path / "a.csv", joined(plain_rows([0, 0.01, 0.02, 0.05, 0.06]), ","))
    assert trial.rate == 100
    assert np.isnan(trial.positions[:, 0, 0]).tolist() == [0, 0, 0, 1, 1, 0, 0]
    assert len(read_written(tmp_path / "a.csv", joined(plain_rows(np.arange(5) / 800), ","))) == 5


def test_doubtful_times_are_named(tmp_path):
    with pytest.warns(XrappWarning, match="milliseconds"):
        read_written(tmp_path / "a.csv", joined(plain_rows(1000 * SECONDS), ","))
    with pytest.raises(XrappError, match="backwards at row 4"):
        read_written(tmp_path / "a.csv", joined(plain_rows([0, 0.01, 0.02, 0, 0.01]), ","))


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_trial_may_begin_with_a_gap(tmp_path, gap):
    points = Z_MM.copy()
    points[:2, 0] = np.nan
    trial = read_written(tmp_path / "a.tsv", joined(QUALISYS + cells(points, gap), "\t"))
    np.testing.assert_allclose(trial.positions, points @ Z_UP / 1000, **CLOSE)


def test_a_note_in_the_header_is_skipped_and_one_among_the_numbers_is_named(tmp_path):
    numbers = [[str(n), "0", *row] for n, row in enumerate(cells(Z_MM), 1)]
    rows = [*NEXUS[:3], ["checked"], NEXUS[3], *numbers[:3], ["pause"], *numbers[3:]]
    with pytest.warns(XrappWarning, match="as far as line 9, which begins with 'pause'"):
        assert read_written(tmp_path / "a.csv", joined(rows, ",")).names == tuple(LABELS)


def test_wrong_cell_is_named_with_its_line(tmp_path):
    rows = trc_rows()
    rows[6][4] = "1O.5"
    with pytest.raises(XrappError, match=r"line 7: '1O\.5' is no number"):
        read_written(tmp_path / "a.trc", joined(rows, "\t"))


def test_commas_for_both_jobs_are_refused(tmp_path):
    for name, (_, rows) in TEXTS.items():
        with pytest.raises(XrappError, match="commas both between cells and in numbers"):
            read_written(tmp_path / name, joined(decimal_commas(rows), ","))


@pytest.mark.parametrize("name", ["a.trc", "motive.csv", "timed.tsv"])
def test_cut_text_gives_its_whole_frames_with_a_warning(tmp_path, name):
    mark, rows = TEXTS[name]
    with pytest.warns(XrappWarning, match="cut"):
        trial = read_written(tmp_path / name, joined(rows, mark)[:-25])
    np.testing.assert_allclose(trial.positions, POINTS[:4], **CLOSE)


def test_cut_c3d_gives_its_whole_frames_with_a_warning(tmp_path):
    write_trial(tmp_path / "a.c3d", sample_trial())
    content = (tmp_path / "a.c3d").read_bytes()
    with pytest.warns(XrappWarning, match="is cut: it holds 3.. of its 400 frames"):
        trial = read_written(tmp_path / "a.c3d", content[:-5000])
    np.testing.assert_allclose(trial.positions, sample_trial().positions[: len(trial)], **CLOSE)
    for size in (1, 511, 600):
        with pytest.raises(XrappError, match="cut"):
            read_written(tmp_path / "a.c3d", content[:size])


@pytest.mark.parametrize("up", TO_Y_UP)
@pytest.mark.parametrize(
    "name", ["body/cmu_02_01_walk.c3d", "formats/cortex.trc", "body/pig_d_stoop_lift.c3d"]
)
def test_up_axis_is_found_whatever_the_file_declares(data, tmp_path, name, up):
    trial = read_trial(data / "markers" / name)
    write_c3d(tmp_path / "a.c3d", trial.names, trial.positions @ TO_Y_UP[up] * 1000, trial, {})
    found = read_written(tmp_path / "a.c3d", (tmp_path / "a.c3d").read_bytes().replace(b"xrapp", b"other"))
    assert found.stored_up == up


def test_a_person_lying_down_does_not_tip_the_room(data, tmp_path):
    trial = read_trial(data / "markers/body/pig_d_neutral.c3d")
    for turn in (TO_Y_UP["Z"], TO_Y_UP["-Z"], TO_Y_UP["X"]):
        lying = trial.positions @ turn
        lying += [0, 0.03 - lying[..., 1].min(), 0] + np.array([0.6, 0, -0.5])
        write_trial(tmp_path / "a.c3d", replace(trial, positions=lying))
        found = read_written(
            tmp_path / "a.c3d", (tmp_path / "a.c3d").read_bytes().replace(b"xrapp", b"other")
        )
        assert found.stored_up == "Z"


def test_units_are_found_when_wrong_and_can_be_given(tmp_path):
    text = joined(trc_rows(), "\t")
    with pytest.warns(XrappWarning, match="says 'm'.*read in mm"):
        trial = read_written(tmp_path / "a.trc", text.replace("\tmm", "\tm"))
    np.testing.assert_allclose(trial.positions, POINTS, **CLOSE)
    given_ones = read_written(tmp_path / "a.trc", text, units="cm", up="z")
    np.testing.assert_allclose(given_ones.positions, POINTS @ Z_UP * 10, atol=1e-5)
    with pytest.raises(XrappError, match="no unit of length"):
        read_trial(tmp_path / "a.trc", units="furlong")


def test_zeros_are_gaps_unless_a_point_passes_through_the_origin(tmp_path):
    points = POINTS.copy()
    points[:, 1] = 0
    points[1, 0] = 0
    points[:, 3] = np.arange(-2, 3)[:, None] * [0.004, 0, 0]
    write_c3d(tmp_path / "a.c3d", LABELS, points @ Z_UP.T * 1000, AT_100_HZ, {})
    gaps = np.isnan(read_trial(tmp_path / "a.c3d").positions[..., 0])
    assert gaps.sum(axis=0).tolist() == [1, 5, 0, 0]


def test_duplicate_labels_stay_apart(tmp_path):
    write_c3d(tmp_path / "a.c3d", ["A", "A", "A_2", "*3"], Z_MM, AT_100_HZ, {})
    assert read_trial(tmp_path / "a.c3d").names == ("A", "A_3", "A_2")


@pytest.mark.parametrize("suffix", [".c3d", ".trc", ".npz"])
def test_written_file_reads_back(data, tmp_path, suffix):
    trial = read_trial(data / "markers/body/pig_a_movement.c3d").cut(0, 20)
    write_trial(tmp_path / f"a{suffix}", trial)
    back = read_trial(tmp_path / f"a{suffix}")
    assert (back.names, back.rate) == (trial.names, trial.rate)
    np.testing.assert_allclose(back.positions, trial.positions, **CLOSE)
    np.testing.assert_allclose(back.unlabelled, trial.unlabelled, **CLOSE)
    assert back.output_units == ({} if suffix == ".trc" else trial.output_units)
    for name in set(trial.outputs) - set(trial.output_units if suffix == ".trc" else ()):
        np.testing.assert_allclose(back.outputs[name], trial.outputs[name], **CLOSE)


@pytest.mark.parametrize(("frames", "count"), [(3, 300), (70_000, 2)])
def test_c3d_holds_many_points_and_frames(tmp_path, frames, count):
    positions = np.random.default_rng(1).uniform(0.1, 2, (frames, count, 3))
    positions[1, 1] = np.nan
    trial = Trial("big", 119.88, tuple(f"M{i}" for i in range(count)), positions)
    write_trial(tmp_path / "a.c3d", trial)
    back = read_trial(tmp_path / "a.c3d")
    assert (back.names, back.rate) == (trial.names, trial.rate)
    np.testing.assert_allclose(back.positions, positions, **CLOSE)
    reference = need_module("ezc3d").c3d(str(tmp_path / "a.c3d"))["data"]["points"][:3].T
    np.testing.assert_allclose(reference @ Z_UP / 1000, positions, **CLOSE)


@pytest.mark.parametrize("last", [65535, 70_000 - 65536])
def test_long_c3d_with_only_an_overflowed_count_is_read_whole(tmp_path, last):
    write_c3d(tmp_path / "a.c3d", ["A"], np.ones((70_000, 1, 3)), AT_100_HZ, {})
    content = bytearray(
        (tmp_path / "a.c3d").read_bytes().replace(b"FRAMES", b"OTHERS").replace(b"ACTUAL", b"OTHERS")
    )
    struct.pack_into("<H", content, 8, last)
    assert len(read_written(tmp_path / "a.c3d", bytes(content))) == 70_000


def test_arrays_keep_subjects_and_rigid_bodies_and_take_uneven_times(tmp_path):
    trial = sample_trial(50)
    arrays = trial_arrays(trial)
    assert arrays["markers/names"].tolist() == ["LKNE", "RKNE", "C7", "tip", "end"]
    rows = np.delete(np.arange(50), [20, 21, 22])
    np.savez(tmp_path / "a.npz", **{k: v[rows] if len(v) == 50 else v for k, v in arrays.items()})
    back = read_trial(tmp_path / "a.npz")
    assert (back.names, back.body_names, back.rate) == (trial.names, trial.body_names, trial.rate)
    np.testing.assert_array_equal(back.bodies[rows], trial.bodies[rows])
    assert np.isnan(back.positions[20:23]).all()


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_trial(folder / "a.c3d", sample_trial(4))
    found = {name: joined(rows, mark).encode() for name, (mark, rows) in TEXTS.items()}
    return folder, found | {"a.c3d": (folder / "a.c3d").read_bytes()}


@pytest.mark.filterwarnings("ignore::xrapp.errors.XrappWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("name", [*TEXTS, "a.c3d"])
@given(
    edits=st.lists(
        st.tuples(
            st.integers(0, 1200), st.binary(max_size=3) | st.sampled_from([b"\n", b"\t", b",", b'"', b"e99"])
        ),
        max_size=4,
    ),
    keep=st.integers(1, 2500),
)
def test_cut_or_altered_file_gives_a_trial_or_a_refusal(samples, name, edits, keep):
    folder, contents = samples
    content = bytearray(contents[name])
    for at, junk in edits:
        at %= len(content)
        content[at : at + len(junk)] = junk
    with suppress(XrappError):
        trial = read_written(Path(folder) / name, bytes(content[:keep]))
        assert trial.positions.shape == (len(trial), len(set(trial.names)), 3)
        assert not np.isinf(trial.positions).any()


def test_rows_of_statistics_end_the_table_and_a_bad_cell_within_it_is_refused(tmp_path):
    rows = trc_rows()
    summary = [[word, *rows[-1][1:]] for word in ("Mean", "SD")]
    whole = read_written(tmp_path / "a.trc", joined(rows, "\t").encode())
    with pytest.warns(XrappWarning, match="only as far as"):
        trial = read_written(tmp_path / "a.trc", joined(rows + summary, "\t").encode())
    np.testing.assert_array_equal(trial.positions, whole.positions)
    with pytest.raises(XrappError, match="'Mean' is no number"):
        read_written(tmp_path / "a.trc", joined([*rows, summary[0], rows[-1]], "\t").encode())


@pytest.mark.parametrize("height", [0.03, 0.7])
@pytest.mark.parametrize("feet", [-0.9, 0.0, 0.6])
def test_a_person_who_lies_along_y_is_not_stood_upright(data, tmp_path, height, feet):
    trial = read_trial(data / "markers/body/pig_d_neutral.c3d")
    lying = trial.positions @ TO_Y_UP["Z"].T
    lying += [0, height - np.nanmin(lying[..., 1]), -feet]
    write_trial(tmp_path / "a.c3d", replace(trial, positions=lying))
    content = (tmp_path / "a.c3d").read_bytes().replace(b"xrapp", b"other")
    assert read_written(tmp_path / "a.c3d", content).stored_up == "Z"
    silent = content.replace(b"Y_SCREEN", b"Y_SCREEM")
    if feet:
        assert read_written(tmp_path / "a.c3d", silent).stored_up == "Z"
    elif height < 0.2:
        # The very same points show someone who stands with Y up, with their back to the origin.
        with pytest.warns(XrappWarning, match="If they lie, give --up Z"):
            read_written(tmp_path / "a.c3d", silent)


def test_a_person_who_lies_along_x_from_the_origin_is_not_stood_upright(data, tmp_path):
    trial = read_trial(data / "markers/body/pig_d_neutral.c3d")
    lying = trial.positions @ TO_Y_UP["X"]
    lying[..., 1] += 0.03 - np.nanmin(lying[..., 1])
    write_trial(tmp_path / "a.c3d", replace(trial, positions=lying))
    content = (tmp_path / "a.c3d").read_bytes().replace(b"xrapp", b"other").replace(b"Y_SCREEN", b"Y_SCREEM")
    assert read_written(tmp_path / "a.c3d", content).stored_up == "Z"
