"""Files of format 1, which every later version must read as this one does. Never make them again.

The take began in mid-run. It has a door, a prop, a target, text, a peer, a tracked right hand, a left
controller and a stage. The arrays are what `xrapp convert` made of it.
"""

from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from takes import arrays, assert_holds, play, stored, write_take

from xrapp.errors import XrappError
from xrapp.formats.npz import write_npz
from xrapp.recording.header import Header
from xrapp.recording.reader import Recording
from xrapp.recording.schemas import parse_schema
from xrapp.tools.describe import describe

TAKE, ARRAYS = (Path(__file__).with_name(name) for name in ("recording_v1.mcap", "arrays_v1.npz"))


def test_the_spare_definitions_are_those_of_the_file():
    spare = parse_schema("", (files("xrapp.recording") / "format_1.msg").read_text())
    with TAKE.open("rb") as file:
        schemas = make_reader(file).get_summary().schemas.values()
    stored_types = [parse_schema(each.name.rpartition("/")[2], each.data.decode()) for each in schemas]
    assert {name: lines for types in stored_types for name, lines in types.items()} == spare


def test_the_take_holds_what_was_put_in():
    recording = Recording(TAKE)
    header, frame, state = recording.header, list(recording.frames())[-1], stored(TAKE)[-1]
    assert (header.format, header.name, header.first_time) == (1, "Zoë", pytest.approx(0.5, abs=0.02))
    assert (frame.head.position, frame.controllers[0].trigger) == ((0.0, 1.6, 0.0), 0.75)
    assert (frame.skipped[0].device_time, frame.intent.stick) == (frame.device_time - 0.005, (0.0, 0.0))
    assert (frame.markers[0].names, frame.markers[0].body_names) == (("wand:tip",), ("wand",))
    assert state.me.hands[1].hand.wrist.position == pytest.approx((0.2, 1.2, -0.3))
    assert ([each.name for each in state.others], state.labels[0].text) == (["山田"], "Go")
    assert ([each.id for each in (*state.doors, *state.props)]) == ["front", "cube"]
    assert [event.data["label"] for _, event in recording.events() if event.name == "mark"] == ["trial"]


def test_the_take_converts_to_the_stored_arrays():
    converted, frozen = arrays(TAKE), arrays(ARRAYS)
    with np.load(ARRAYS) as file:
        assert set(file) == {*frozen, "format/kind", "format/version"} and file["format/version"] == 1
    assert {"peer/山田/body/palms", "door/front/held", "prop/cube/holder", "markers/subjects"} < set(frozen)
    assert_holds(converted, frozen)


@pytest.mark.filterwarnings("ignore:.*this replay may differ", "ignore:No body is fitted")
def test_both_replay_and_the_take_goes_on_from_its_snapshot():
    shown, again = stored(TAKE)[-1], play(TAKE)
    assert not [event for state in again for event in state.events if event.name == "command_failed"]
    assert (again[-1].labels, again[-1].props[0].pose) == (shown.labels, shown.props[0].pose)
    for last in (again[-1], play(ARRAYS)[-1]):
        np.testing.assert_allclose(last.me.hands[1].hand.joints, shown.me.hands[1].hand.joints, atol=1e-6)


@pytest.mark.parametrize("use", [arrays, play, describe])
def test_a_newer_format_is_refused_as_such(tmp_path, monkeypatch, use):
    monkeypatch.setattr(Header, "to_metadata", lambda _: {"format": "99"})
    write_take(tmp_path / "a.mcap", stored(TAKE))
    write_npz(tmp_path / "a.npz", arrays(ARRAYS), version=99)
    for name in ("a.mcap", "a.npz"):
        with pytest.raises(XrappError, match=r"format version 99, which is too new\. Update xrapp"):
            use(tmp_path / name)
