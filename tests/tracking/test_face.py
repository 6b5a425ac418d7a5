"""The face from an input to every output, all by its declaration."""

import csv

import numpy as np
import pytest
from pythonosc.osc_bundle import OscBundle
from takes import bits, play, stored

import xrapp
from xrapp.net import wire
from xrapp.net.messages import Member
from xrapp.net.optional_codec import labels_of
from xrapp.net.peer import Peer, encode_profile
from xrapp.net.pose_codec import encode_pose
from xrapp.recording.spool import BLOCK_ROWS
from xrapp.tools.convert import convert
from xrapp_drivers.osc_out import state_datagrams
from xrapp_drivers.simulator.keyed_face import KeyedFace

NAMES = ["jawOpen", "Lächeln, links"]
TIME = np.arange(31) / 30
WEIGHTS = np.column_stack([TIME, 1 - TIME]).astype(np.float32)
WEIGHTS[10:13] = WEIGHTS[20, 0] = np.nan


def saved(folder, weights=WEIGHTS, names=NAMES):
    np.savez(folder / "in.npz", time=TIME, **{"face/names": names, "face/weights": weights})
    return folder / "in.npz"


def test_a_face_reaches_the_arrays_and_the_table_with_its_losses(tmp_path):
    take = tmp_path / "a.mcap"
    shown, data = play(saved(tmp_path), record=take), xrapp.load(take)
    assert data["face/names"].tolist() == NAMES and shown[11].me.face is None
    np.testing.assert_array_equal(data["face/weights"], WEIGHTS)
    assert bits(play(take)) == bits(stored(take)) == bits(shown)
    convert([take], tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.face.csv").read_text("utf-8-sig").splitlines()))
    assert (len(rows), rows[1]["expression"], float(rows[1]["weight"])) == (55, NAMES[1], 1)


def test_at_another_rate_a_weight_is_blended_and_holds_until_it_is_lost(tmp_path):
    shown = play(saved(tmp_path), record=tmp_path / "a.mcap", rate=90.0)
    assert [shown[tick].me.face.weight("jawOpen") for tick in (4, 58)] == pytest.approx([4 / 90, 19 / 30])
    raw = xrapp.load(tmp_path / "a.mcap", raw=True)
    np.testing.assert_array_equal(raw["face/weights"], WEIGHTS[np.isfinite(WEIGHTS[:, 1])])
    assert raw["face/names"].tolist() == NAMES


def test_names_that_come_late_get_columns_of_their_own(tmp_path):
    class Changing(xrapp.Driver):
        live, ticks = False, 0

        def read(self, frame):
            self.ticks += 1
            is_late = self.ticks > BLOCK_ROWS + 5
            frame.face = xrapp.Face(["b", "a"], [0.25, 1]) if is_late else xrapp.Face(["a"], [0.5])

    options = {"headless": True, "record": tmp_path / "a.mcap", "rate": 100}
    with xrapp.run(drivers=[Changing()], **options) as run:
        run.wait(BLOCK_ROWS / 100 + 0.2)
    data = xrapp.load(tmp_path / "a.mcap")
    assert data["face/names"].tolist() == ["a", "b"]
    np.testing.assert_array_equal(data["face/weights"][[0, -1]], [[0.5, np.nan], [1, 0.25]])


def test_a_peer_and_osc_get_the_weights_by_name(tmp_path):
    state, peer = play(saved(tmp_path))[20], Peer(Member(0, "ann", False, ""))
    peer.take_profile(encode_profile(state.me.body.offsets, "", labels_of(state.me.optional())))
    peer.take_pose(encode_pose(0.0, state.time, state.me), 0.0)
    face = peer.show(0.0).face
    assert face.names == tuple(NAMES)
    np.testing.assert_allclose(face.weights, WEIGHTS[20], atol=5e-4)
    sent = {each.address: each.params for data in state_datagrams(state) for each in OscBundle(data)}
    faces = {address: values for address, values in sent.items() if "/face/" in address}
    assert faces == {"/xrapp/me/face/L%C3%A4cheln%2C%20links": [WEIGHTS[20, 1]]}


def test_the_largest_face_fits_in_a_datagram(tmp_path):
    me = play(saved(tmp_path, np.zeros((31, 256)), list(map(str, range(256)))))[0].me
    assert len(encode_pose(0.0, 0.0, me)) < wire.MAX_RECORDS


@pytest.mark.parametrize(
    ("weights", "names", "words"),
    [(100 * WEIGHTS, NAMES, "per cent"), (WEIGHTS, ["a"], "differ in number"), (WEIGHTS, ["a", "a"], "same")],
)
def test_a_face_that_makes_no_sense_is_refused(tmp_path, weights, names, words):
    with pytest.raises(xrapp.XrappError, match=words):
        play(saved(tmp_path, weights, names))


def test_a_script_eases_to_each_expression_and_keeps_the_others(tmp_path):
    steps = ("Jaw_Drop = 0.8", "eyes_closed_l = 1", "lost = true")
    script = tmp_path / "s.toml"
    script.write_text("".join(f"[[step]]\nseconds = 1\nexpression = {{ {each} }}\n" for each in steps))
    faces = [state.me.face for state in play(f"simulator:{script}", rate=10.0)]
    assert [faces[15].weight(name) for name in ("jaw_drop", "eyes_closed_l")] == pytest.approx([0.8, 0.5])
    assert faces[21] is None
    script.write_text("[[step]]\nseconds = 1\nexpression = { jaw_dorp = 1 }")
    with pytest.raises(xrapp.XrappError, match="mean 'jaw_drop'"):
        play(f"simulator:{script}")


def test_the_simulator_has_a_face_only_when_asked_and_a_key_makes_it_smile():
    assert play(seconds=0.05)[-1].me.face is None
    assert not play(seconds=0.05, face=True)[-1].me.face.weights.any()
    assert KeyedFace().step(1.0, ["9"]).weight("lip_corner_puller_l") == pytest.approx(0.8, abs=1e-3)
