"""`run.distort`: what is shown, what is kept as measured, and what a replay does with both."""

import json

import numpy as np
import pytest
from takes import RECORDINGS, bits, play, stored

import xrapp
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.recording.header import Header
from xrapp.recording.spool import BLOCK_ROWS
from xrapp.rig import humanoid
from xrapp.tools.convert import convert
from xrapp.tracking.blending import blend_people

WRIST = 1


class Swaying(xrapp.Driver):
    """A standing person whose right hand moves, and pinches from 1 s on."""

    live = False

    def read(self, frame):
        wrist = xrapp.Pose((0.2 + 0.1 * np.sin(2 * frame.time), 1.25, -0.3), (0.1, 0.3, 0.3, 0.9))
        frame.head = xrapp.Pose((0.0, 1.6, 0.0))
        frame.hands = (
            None,
            from_hinges(xrapp.Side.RIGHT, wrist, POSES["pinch" if frame.time >= 1 else "flat"]),
        )


def swaying(**options):
    return xrapp.run(drivers=[Swaying()], headless=True, **options)


def test_the_real_capture_is_kept_and_shown_late_and_moved(data, tmp_path):
    path, delay, offset = data / "hands" / "quest3_capture.json", 0.237, (0.1, -0.03, 0.02)
    with xrapp.run(path, headless=True, record=tmp_path / "a.mcap") as run:
        run.distort(delay=delay, offset=offset)
        states = list(run)
    capture, found = xrapp.load(path), xrapp.load(tmp_path / "a.mcap")
    time = capture["time"]
    for side in ("left", "right"):
        key = f"hand/{side}/positions"
        np.testing.assert_allclose(found[key], capture[key], atol=1e-4)
        series = capture[key].reshape(len(time), -1).T
        late = np.transpose([np.interp(time - delay, time, each, left=np.nan) for each in series])
        errors = np.linalg.norm(found[f"shown/{key}"] - late.reshape(-1, 26, 3) - offset, axis=-1)
        assert np.isfinite(errors).sum() == np.isfinite(late).sum() // 3 and np.nanmax(errors) < 0.002
    assert bits(play(tmp_path / "a.mcap")) == bits(states)


def test_the_arm_follows_and_the_script_still_reads_the_real_hand():
    with swaying() as run:
        run.distort(offset=(-0.15, 0.05, 0))
        me = run.wait(1.0).me
        shown, real = me.hands[1].hand.positions, run.joints("right").positions
    np.testing.assert_allclose(shown - real, np.tile((-0.15, 0.05, 0), (26, 1)), atol=1e-6)
    assert np.linalg.norm(me.body.positions[humanoid.HAND[1]] - shown[WRIST]) < 0.03


def test_a_delay_is_true_from_its_first_tick_and_the_shown_arrays_are_whole(tmp_path):
    with swaying(record=tmp_path / "a.mcap", rate=1000) as run:
        run.wait(1.1)
        run.distort(delay=0.3)
        run.wait(0.1)
        run.distort()
        run.wait(0.05)
    data = xrapp.load(tmp_path / "a.mcap")
    real, shown = data["hand/right/positions"], data["shown/hand/right/positions"]
    start, end = np.rint(1000 * data["events/time"][data["events/name"] == "distortion"]).astype(int)
    assert start > BLOCK_ROWS and np.isnan(data["shown/hand/left/positions"]).all()
    np.testing.assert_array_equal(shown, [*real[:start], *real[start - 300 : end - 300], *real[end:]])
    assert tmp_path / "a.shown_hands.csv" in convert([tmp_path / "a.mcap"], tmp_path / "a.csv")


def test_a_run_without_a_distortion_has_no_shown_arrays():
    assert not any(key.startswith("shown/") for key in xrapp.load(RECORDINGS / "hands.mcap"))


def test_a_gain_scales_the_way_and_not_the_hand():
    with swaying() as run:
        run.distort(gain=(1.5, 1, 1))
        first = run.state.me.hands[1].hand.positions[WRIST]
        shown, real = run.wait(0.7).me.hands[1].hand.positions, run.joints("right").positions
    np.testing.assert_allclose(shown, real + 0.5 * (real[WRIST] - first), atol=1e-6)


def test_a_mirror_shows_one_hand_as_the_image_of_the_other():
    with swaying() as run:
        run.distort(mirror=True, hands="left", centre=(0.05, 0, 0))
        left, right = (each.hand for each in run.wait(0.3).me.hands)
        assert run.lost() == ("left",)
    np.testing.assert_allclose(left.positions, right.positions * (-1, 1, 1) + (0.1, 0, 0), atol=1e-6)
    true_left = from_hinges(xrapp.Side.LEFT, left.wrist, POSES["flat"])
    np.testing.assert_allclose(left.positions, true_left.positions, atol=1e-5)
    np.testing.assert_allclose(np.abs((left.rotations * true_left.rotations).sum(axis=1)), 1, atol=1e-5)


def test_the_shown_hand_grabs_late_and_the_gesture_keeps_its_time():
    with swaying() as run:
        run.distort(delay=0.2, offset=(-0.3, 0, 0))
        for id, x in (("real", 0.29), ("shown", -0.01)):
            run.add(id, (x - 0.05, 1.22, -0.4), size=0.1)
        pinch, grab = run.wait_for("pinch_start", timeout=2), run.wait_for("prop_grabbed", timeout=2)
    assert grab.data["id"] == "shown" and (pinch.time, grab.time) == pytest.approx((1.0, 1.2), abs=0.012)


def test_a_hand_that_is_put_elsewhere_touches_nothing_on_the_way():
    with swaying() as run:
        run.add("wall", (0.25, 1.37, -0.4), size=(1, 0.002, 1), fixed=True)
        run.wait(0.1)
        run.distort(offset=(0, 0.24, 0))
        assert run.wait_for("contact_start", timeout=0.1) is None


def test_the_past_goes_along_with_a_teleport():
    with swaying() as run:
        run.distort(delay=0.5, mirror=True)
        run.wait(0.6)
        run.place((3, 1), 1.0)
        state = run.wait(0.1)
    wrist = state.origin.inverse().apply(state.me.hands[0].hand.positions[WRIST].tolist())
    assert wrist == pytest.approx((-0.2 - 0.1 * np.sin(2 * (state.time - 0.5)), 1.25, -0.3), abs=1e-4)


def test_a_take_from_mid_run_replays_exactly_and_merges_with_both_hands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with swaying() as run:
        run.distort(delay=0.404, gain=1.3, mirror=True)
        run.wait(0.9)
        run.start_recording()
        run.wait(0.6)
    states = stored(run.recordings[0])
    assert bits(play(run.recordings[0])) == bits(states)
    between = blend_people(states[3].me, states[4].me, 0.5)
    assert between.hands[0] and not between.hands[1] and between.real_hands[1]


@pytest.mark.parametrize(
    "wrong",
    [
        {"delay": 300},
        {"offset": (10, 0, 0)},
        {"offset": 0.1},
        {"gain": "x"},
        {"mirror": "left"},
        {"hands": "Rigth"},
    ],
)
def test_a_wrong_argument_is_refused_by_its_name(wrong):
    with swaying() as run, pytest.raises(xrapp.XrappError, match=next(iter(wrong))):
        run.distort(**wrong)


class Shifter(xrapp.Driver):
    def read(self, frame):
        for hand in filter(None, frame.hands):
            hand.joints[:, 0] += 0.1
        frame.commands += (xrapp.Command.of("mark", label="shifted"),)


class Marker(xrapp.Driver):
    def read(self, frame):
        frame.commands += (xrapp.Command.of("mark", label="added"),)


@pytest.mark.parametrize("case", ["same script", "another script", "first release"])
def test_a_driver_of_ones_own_is_not_applied_again_on_a_replay(tmp_path, monkeypatch, case):
    with monkeypatch.context() as patch:
        if case == "first release":
            write = Header.to_metadata
            patch.setattr(Header, "to_metadata", lambda h: (h.settings.pop("own_drivers"), write(h))[1])
        with xrapp.run(
            drivers=[Swaying(), Shifter()], headless=True, seconds=0.1, record=tmp_path / "0.mcap"
        ) as run:
            first = list(run)
    for take in range(2):
        if case == "another script":
            monkeypatch.setitem(globals(), "__file__", f"other{take}.py")
        files = tmp_path / f"{take}.mcap", tmp_path / f"{take + 1}.mcap"
        with xrapp.run(files[0], drivers=[Swaying(), Shifter()], headless=True, record=files[1]) as run:
            assert bits(run) == bits(first)


def test_a_new_driver_adds_to_a_replay(tmp_path):
    with swaying(seconds=0.05, record=tmp_path / "a.mcap") as run:
        list(run)
    with xrapp.run(tmp_path / "a.mcap", drivers=[Swaying(), Marker()], headless=True) as run:
        assert json.loads(run.wait_for("mark").text)["label"] == "added"
