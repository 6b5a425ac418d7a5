"""Gaze from an input to every output, all by its declaration."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_bundle import OscBundle
from scipy.spatial.transform import Rotation
from takes import bits, play, stored

import xrapp
from xrapp.net.messages import Member
from xrapp.net.optional_codec import decode_optional
from xrapp.net.peer import Peer
from xrapp.net.pose_codec import encode_pose
from xrapp.tools.convert import convert
from xrapp_drivers.osc_out import state_datagrams

TIME = np.arange(31) / 30
ORIGIN = np.tile([0.01, 1.6, 0.0], (31, 1))
DIRECTION = np.column_stack([np.sin(TIME), 0 * TIME, -np.cos(TIME)])
DIRECTION[10:13] = np.nan


@pytest.fixture
def eyes(tmp_path):
    np.savez(tmp_path / "in.npz", time=TIME, **{"gaze/origin": ORIGIN, "gaze/direction": 3 * DIRECTION})
    return tmp_path / "in.npz"


def test_gaze_reaches_the_world_the_arrays_and_the_table_with_its_losses(eyes, tmp_path):
    (tmp_path / "s.toml").write_text("[[start]]\nposition = [2, 0]\nheading = 90")
    take, turn = tmp_path / "a.mcap", Rotation.from_euler("y", 90, degrees=True)
    shown = play(eyes, record=take, scene=tmp_path / "s.toml")
    data = xrapp.load(take)
    np.testing.assert_allclose(data["gaze/direction"], turn.apply(DIRECTION), atol=1e-12)
    assert data["gaze/origin"][0] == pytest.approx(turn.apply(ORIGIN[0]) + (2, 0, 0))
    assert np.isnan(data["gaze/origin"][10:13]).all() and shown[11].me.gaze is None
    assert bits(play(take)) == bits(stored(take)) == bits(shown)
    convert([take], tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.gaze.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["person"], float(rows[0]["direction_x"])) == (28, "me", -1)


def test_at_another_rate_gaze_is_blended_and_its_raw_samples_are_the_files(eyes, tmp_path):
    shown = play(eyes, record=tmp_path / "a.mcap", rate=90.0)
    assert shown[4].me.gaze.direction == pytest.approx((np.sin(4 / 90), 0, -np.cos(4 / 90)), abs=1e-5)
    raw, seen = xrapp.load(tmp_path / "a.mcap", raw=True), np.isfinite(DIRECTION[:, 0])
    np.testing.assert_allclose(raw["gaze/time"], TIME[seen], atol=1e-9)
    np.testing.assert_allclose(raw["gaze/direction"], DIRECTION[seen], atol=1e-12)


def test_a_run_without_gaze_has_no_such_arrays(tmp_path):
    play(record=tmp_path / "a.mcap", seconds=0.05)
    assert not [key for key in xrapp.load(tmp_path / "a.mcap") if "gaze" in key]


def test_a_peer_and_osc_get_the_ray(eyes):
    state, peer = play(eyes)[5], Peer(Member(0, "ann", False, ""))
    peer.take_pose(encode_pose(0.0, state.time, state.me), 0.0)
    assert peer.show(0.0).gaze.direction == pytest.approx(DIRECTION[5], abs=1e-6)
    sent = {each.address: each.params for data in state_datagrams(state) for each in OscBundle(data)}
    assert sent["/xrapp/me/gaze/direction"] == pytest.approx(DIRECTION[5], abs=1e-6)


@given(st.binary(max_size=30))
def test_any_bytes_on_the_wire_are_a_unit_ray_or_nothing(data):
    for sample in decode_optional(b"\0\x18\0" + data + bytes(12), {}).values():
        assert np.linalg.norm(sample.direction) == pytest.approx(1) and np.isfinite(sample.origin).all()


def test_a_driver_is_told_of_a_gaze_that_is_none():
    class Wrong(xrapp.Driver):
        def read(self, frame):
            frame.gaze = xrapp.Gaze((0, 1), (0, 0, -1))

    with (
        pytest.raises(xrapp.XrappError, match="A Gaze cannot be used"),
        xrapp.run(drivers=[Wrong()], headless=True) as run,
    ):
        run.wait(0)


def test_a_script_holds_the_eyes_on_a_point_while_the_head_turns(tmp_path):
    steps = [
        "head = {position = [0, 1.5, 0]}\ngaze = {look = [30, 0]}",
        "gaze = {at = [3, 1.5, -4]}",
        "head = {look = [-20, 10]}",
        "gaze = {lost = true}",
    ]
    (tmp_path / "s.toml").write_text("".join(f"[[step]]\nseconds = 1\n{step}\n" for step in steps))
    gazes = [state.me.gaze for state in play(f"simulator:{tmp_path / 's.toml'}", rate=10.0)]
    assert gazes[10].direction == pytest.approx((-0.5, 0, -np.sqrt(0.75)))
    np.testing.assert_allclose([each.direction for each in gazes[20:30]], [(0.6, 0, -0.8)] * 10, atol=1e-9)
    assert gazes[31] is None


def test_the_simulator_has_a_gaze_when_asked():
    me = play(gaze=True, seconds=0.1)[-1].me
    assert me.gaze.origin == pytest.approx(me.head.position, abs=0.01) and me.gaze.direction[2] < -0.9
