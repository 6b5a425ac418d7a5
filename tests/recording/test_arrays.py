import csv
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from takes import RECORDINGS, arrays, play, stored, write_take

import xrapp
from xrapp.errors import XrappError, XrappWarning
from xrapp.outputs import note_output
from xrapp.recording.array_input import read_array_frames
from xrapp.recording.spool import BLOCK_ROWS
from xrapp.rig.body import Body
from xrapp.spatial.pose import Pose
from xrapp.tools.convert import convert
from xrapp.tracking.frame import Frame
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.world.state import DoorState, PropState, State

HANDS = RECORDINGS / "hands.mcap"


@pytest.fixture(scope="module")
def capture(data):
    """The file, and each hand's frames and joints worked out here."""
    path = data / "hands" / "quest3_capture.json"
    content = json.loads(path.read_text())
    sides = {index: entry["handedness"] for index, entry in content["schema"] if entry["hasHand"]}
    joints = {"left": {}, "right": {}}
    for tick, frame in enumerate(content["frames"]):
        for entry in frame[8:]:
            if entry[0] in sides:
                local = np.reshape(entry[9], (25, 8))[:, :3]
                joints[sides[entry[0]]][tick] = Rotation.from_quat(entry[4:8]).apply(local) + entry[1:4]
    return path, np.array([frame[0] for frame in content["frames"]]) / 1000, joints


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_recorded_hands_are_the_captures_and_absent_while_lost(capture, tmp_path):
    path, times, joints = capture
    play(path, record=tmp_path / "a.mcap")
    loaded = arrays(tmp_path / "a.mcap")
    np.testing.assert_allclose(loaded["time"], times - times[0], atol=1e-9)
    for side, truth in joints.items():
        positions = loaded[f"hand/{side}/positions"]
        assert np.flatnonzero(np.isfinite(positions).any(axis=(1, 2))).tolist() == list(truth)
        assert np.flatnonzero(loaded[f"hand/{side}/confidence"]).tolist() == list(truth)
        assert np.abs(positions[list(truth), 1:] - list(truth.values())).max() < 1e-4


@pytest.mark.parametrize("rate", [None, 30.0, 144.0])
def test_the_raw_export_equals_the_capture_at_any_rate(capture, tmp_path, rate):
    path, times, joints = capture
    play(path, record=tmp_path / "a.mcap", rate=rate)
    raw = arrays(tmp_path / "a.mcap", raw=True)
    np.testing.assert_allclose(raw["head/device_time"], times, atol=1e-9)
    for side, truth in joints.items():
        np.testing.assert_allclose(raw[f"hand/{side}/time"], times[list(truth)] - times[0], atol=1e-9)
        assert np.abs(raw[f"hand/{side}/positions"][:, 1:] - list(truth.values())).max() < 1e-6


def test_a_120_hz_marker_stream_recorded_at_90_hz_keeps_every_frame(tmp_path):
    time, points = np.arange(241) / 120, np.random.default_rng(0).random((241, 2, 3), np.float32)
    np.savez(tmp_path / "in.npz", time=time, **{"markers/names": ["s:A", "s:B"], "markers/positions": points})
    play(tmp_path / "in.npz", record=tmp_path / "a.mcap", rate=90.0)
    raw = arrays(tmp_path / "a.mcap", raw=True)
    np.testing.assert_allclose(raw["markers/time"], time, atol=1e-9)
    assert np.array_equal(raw["markers/positions"], points)
    assert raw["markers/names"].tolist() == ["A", "B"]
    convert([tmp_path / "a.mcap"], tmp_path / "a.c3d")
    np.testing.assert_allclose(arrays(tmp_path / "a.c3d")["markers/positions"], points, atol=1e-6)


def test_the_demo_recording_has_its_scripts_hands():
    loaded = arrays(HANDS)
    ticks = len(loaded["time"])
    shapes = {
        "head/rotation": (4,),
        "hand/left/positions": (26, 3),
        "body/palms": (2, 3),
        "body/source": (22,),
    }
    assert {key: loaded[key].shape for key in shapes} == {
        key: (ticks, *shape) for key, shape in shapes.items()
    }
    assert loaded["time"][[0, -1]] == pytest.approx([0, 2])
    np.testing.assert_allclose(loaded["hand/right/positions"][-1, 1], (0.25, 1.4, -0.4), atol=1e-6)
    assert np.isnan(loaded["hand/left/positions"][:, 0, 0]).mean() == pytest.approx(0.5, abs=0.02)
    assert {"pinch_start", "point_start", "grip_start", "hand_lost", "mark"} <= set(loaded["events/name"])
    np.testing.assert_allclose(loaded["body/palms"][-1, 1], stored(HANDS)[-1].me.body.palm(1), atol=1e-6)


def test_converted_arrays_replay_as_the_same_hands(tmp_path):
    convert([HANDS], tmp_path / "a.npz")
    play(tmp_path / "a.npz", record=tmp_path / "b.mcap")
    before, after = arrays(HANDS), arrays(tmp_path / "b.mcap")
    for key in (
        "time",
        "head/position",
        "hand/left/positions",
        "hand/right/rotations",
        "hand/left/confidence",
    ):
        np.testing.assert_array_equal(after[key], before[key])


def test_what_comes_and_goes_is_padded_and_names_stay_one_part_of_a_key(tmp_path):
    count, first, name = 2 * BLOCK_ROWS + 9, BLOCK_ROWS + 5, "=../山田"
    states = [State(10 + tick / 90, Pose(), Person("me")) for tick in range(count)]
    states[0].markers = MarkerFrame(0.0, ("a:X",), np.ones(3))
    for state in states[first : first + 3]:
        state.others = (Person(name, Pose((1.0, 2.0, 3.0)), body=Body.t_pose(), time=4.0),)
        state.props = (PropState("cube", Pose(), name),)
        state.doors = (DoorState("front", (0.5,), (((0.0, 1.0, 0.1), (0.0, 1.0, -0.1)),), (False, True)),)
        state.markers = MarkerFrame(0.0, ("b:X", "a:X"), np.arange(6), np.ones((2, 3)))
    loaded = arrays(write_take(tmp_path / "a.mcap", states))
    there = [first, first + 1, first + 2]
    assert np.flatnonzero(loaded["peer/=..%2F山田/time"] == 4).tolist() == there
    assert np.flatnonzero(loaded["peer/=..%2F山田/body/source"][:, 0] >= 0).tolist() == there
    assert np.flatnonzero(loaded["prop/cube/holder"] == name).tolist() == there
    assert np.flatnonzero(loaded["door/front/held"][:, 1]).tolist() == there
    assert (loaded["door/front/handles"].shape, loaded["markers/unlabelled"].shape) == (
        (count, 1, 2, 3),
        (count, 2, 3),
    )
    assert loaded["markers/names"].tolist() == ["a:X", "b:X"]
    np.testing.assert_array_equal(loaded["markers/positions"][[0, first], :, 0], [[1, np.nan], [3, 0]])
    convert([tmp_path / "a.mcap"], tmp_path / "a.csv")
    assert [(row["person"], row["y_m"]) for row in table(tmp_path / "a.head.csv")] == [
        (f"'{name}", "2.000000")
    ] * 3
    assert [row["angle_rad"] for row in table(tmp_path / "a.doors.csv")] == ["0.500000"] * 3
    assert len(table(tmp_path / "a.markers.csv")) == 7


@pytest.mark.parametrize("raw", [False, True])
def test_tidy_tables_hold_the_arrays(tmp_path, raw):
    written = convert([HANDS], tmp_path / "take.csv", raw=raw)
    assert (
        {"take.head.csv", "take.hands.csv"}
        <= {path.name for path in written}
        == {p.name for p in tmp_path.iterdir()}
    )
    loaded = arrays(HANDS, raw=raw)
    rows = [
        r for r in table(tmp_path / "take.hands.csv") if (r["hand"], r["joint"]) == ("right", "index_tip")
    ]
    expected = np.column_stack(
        [loaded["hand/right/time" if raw else "time"], loaded["hand/right/positions"][:, 10]]
    )
    np.testing.assert_allclose(
        [[float(r[k]) for k in ("time_s", "x_m", "y_m", "z_m")] for r in rows], expected, atol=1e-6
    )
    if not raw:
        sources = {row["joint"]: row["source"] for row in table(tmp_path / "take.body.csv")}
        assert (sources["head"], sources["hips"]) == ("tracked", "inferred")


def test_tables_of_an_earlier_take_do_not_pass_for_this_ones(tmp_path):
    convert([HANDS], tmp_path / "take.csv")
    marks = [row for row in table(tmp_path / "take.events.csv") if row["event"] == "mark"]
    assert marks and all(row["person"] == "me" and row["label"] for row in marks)
    (tmp_path / "take.fit.csv").write_text("time_s\n0\n")
    note_output(tmp_path / "take.fit.csv")
    with pytest.warns(XrappWarning, match=r"Left from before.*take\.fit\.csv"):
        convert([RECORDINGS / "walk.mcap"], tmp_path / "take.csv")
    assert table(tmp_path / "take.hands.csv") == []


def test_the_raw_table_of_controllers_has_their_aim(capture, tmp_path):
    path = capture[0]
    convert([path], tmp_path / "take.csv", raw=True)
    first = table(tmp_path / "take.controllers.csv")[0]
    aim = arrays(path, raw=True)[f"controller/{first['hand']}/aim_position"][0]
    assert [float(first[f"aim_{axis}_m"]) for axis in "xyz"] == pytest.approx(aim, abs=1e-6)


def test_markers_replay_with_their_subjects(tmp_path):
    labels = {"markers/names": ["A", "B", "C"], "markers/subjects": ["ann", "bob", ""]}
    np.savez(tmp_path / "a.npz", time=[0.0], **labels, **{"markers/positions": np.ones((1, 3, 3))})
    assert next(read_array_frames(tmp_path / "a.npz")).markers[0].names == ("ann:A", "bob:B", "C")


@pytest.mark.parametrize("suffix", [".bvh", ".glb"])
def test_an_exported_body_has_the_recorded_joints(tmp_path, suffix):
    convert([RECORDINGS / "walk.mcap"], tmp_path / f"a{suffix}")
    recorded, exported = arrays(RECORDINGS / "walk.mcap"), arrays(tmp_path / f"a{suffix}")
    assert exported["time"][-1] == pytest.approx(recorded["time"][-1], abs=1e-3)
    difference = exported["body/positions"][[0, -1]] - recorded["body/positions"][[0, -1]]
    assert np.abs(difference[..., ::2]).max() < 1e-3
    assert np.ptp(difference[..., 1]) < 1e-3  # Reading a clip puts it on the floor.


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"time": [0, 1]}, "nothing to replay"),
        ({"head/device_time": [0, 1], "head/position": np.zeros((2, 3))}, "without --raw"),
        ({"time": [1, 0], "head/position": np.zeros((2, 3))}, "never go back"),
        (
            {"time": [0, 1], "hand/right/positions": np.zeros((2, 26, 3)), "head/rotation": 0},
            "lacks the array head/position",
        ),
        ({"time": [0, 1], "hand/left/positions": np.zeros((2, 25, 3))}, r"shape \(2, 26, 3\)"),
    ],
)
def test_wrong_arrays_as_input_name_the_key(tmp_path, content, message):
    np.savez(tmp_path / "a.npz", **content)
    with pytest.raises(XrappError, match=message):
        play(tmp_path / "a.npz")


def test_an_observer_gets_no_arrays(tmp_path):
    others = (Person("eve"), Person("bob", Pose((0.0, 1.6, 0.0))))
    loaded = arrays(write_take(tmp_path / "a.mcap", [State(0.0, Pose(), Person("me"), others)]))
    assert {key.split("/")[1] for key in loaded if key.startswith("peer/")} == {"bob"}


def unstamped_take(path, **parts):
    """A 30 Hz recording of a device that has no clock."""
    frames = [Frame(i / 30, **{key: of(i) for key, of in parts.items()}) for i in range(20)]
    return write_take(path, [State(frame.time, Pose(), Person("me")) for frame in frames], frames)


@pytest.mark.filterwarnings("ignore:.*this replay may differ", "ignore:The command 'restore' failed")
@pytest.mark.parametrize("rates", [(11.0,), (30.0,), (90.0,), (144.0, None), (72.0, 50.0)])
def test_raw_samples_without_stamps_are_neither_blended_nor_repeated(tmp_path, rates):
    take = unstamped_take(tmp_path / "in.mcap", head=lambda i: Pose((i / 100, 1.6, 0.0)))
    for index, rate in enumerate(rates):
        play(take, record=(take := tmp_path / f"{index}.mcap"), rate=rate)
    raw = arrays(take, raw=True)
    assert raw["head/position"][:, 0].tolist() == [i / 100 for i in range(20)]
    np.testing.assert_allclose(raw["head/time"], np.arange(20) / 30, atol=1e-9)


def test_two_files_at_different_rates_each_keep_their_own_raw_samples(tmp_path):
    hand = arrays(HANDS)["hand/right/positions"][-1]
    slow, fast = np.arange(10) / 30, 50 + np.arange(31) / 100
    np.savez(tmp_path / "hand.npz", time=slow, **{"hand/right/positions": hand + slow[:, None, None]})
    heads = {"head/position": np.outer(fast, [0.01, 0, 0]), "head/rotation": [[0, 0, 0, 1]] * 31}
    np.savez(tmp_path / "head.npz", time=fast, **heads)
    for index, order in enumerate([("hand", "head"), ("head", "hand")]):
        play(*(tmp_path / f"{name}.npz" for name in order), record=tmp_path / f"{index}.mcap")
        raw = arrays(tmp_path / f"{index}.mcap", raw=True)
        np.testing.assert_allclose(raw["hand/right/positions"][:, 1, 0] - hand[1, 0], slow, atol=1e-6)
        np.testing.assert_allclose(raw["hand/right/time"], slow, atol=1e-9)
        np.testing.assert_allclose(raw["head/time"], fast - 50, atol=1e-9)
        assert np.array_equal(raw["head/position"], heads["head/position"])


def test_a_choice_that_a_file_cannot_honour_is_never_ignored_in_silence(tmp_path):
    convert([HANDS], shown := tmp_path / "shown.npz")
    for path in (HANDS, shown):
        with pytest.raises(XrappError, match="holds no clips, so 'walk'"):
            xrapp.load(path, clip="walk")
    with pytest.raises(XrappError, match="no raw data"):
        xrapp.load(shown, raw=True)
    with pytest.warns(XrappWarning, match="only for marker files"):
        xrapp.load(shown, units="mm")
    convert([HANDS], raw := tmp_path / "raw.npz", raw=True)
    assert "head/device_time" in xrapp.load(raw, raw=True)
