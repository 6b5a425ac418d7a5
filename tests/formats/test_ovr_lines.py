import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from altered_json import altered_json
from hypothesis import given, settings
from sample_hands import posed_hand, tip_error

from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.formats.hands.ovr_lines import read_ovr_lines
from xrapp.hands.ovr import to_ovr, to_unity
from xrapp.rig.humanoid import Side

SAMPLE = Path(__file__).parent / "samples" / "ovr_lines_v1.jsonl"
HAND = json.loads(SAMPLE.read_text(encoding="utf-8").splitlines()[2])["right"]


def read(folder, *lines):
    path = folder / "hands.jsonl"
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text(text, encoding="utf-8")
    return read_ovr_lines(path)


def test_version_one_is_read():
    first, second = read_ovr_lines(SAMPLE)
    assert (first.time, first.device_time, second.time) == (0, 2.5, pytest.approx(0.1))
    assert first.hands[1] is second.hands[0] is None
    assert tip_error(first.hands[0], posed_hand("pinch", Side.LEFT)) < 1e-5
    assert tip_error(second.hands[1], posed_hand("point", scale=1.1)) < 1e-5


def test_real_lines_show_the_captures_hands(data):
    lines = read_ovr_lines(data / "hands" / "quest3_ovr_form_derived.jsonl")
    capture = read_capture(data / "hands" / "quest3_capture.json")
    pairs = [[hand for frame in frames for hand in frame.hands if hand] for frames in (lines, capture)]
    assert len(pairs[0]) == len(pairs[1])
    assert max(map(tip_error, *pairs)) < 1.5e-3  # The capture's positions are rounded to millimetres.


def test_unity_export_is_converted(tmp_path):
    unity = to_unity(to_ovr(posed_hand("pinch")))
    hand = {
        "RootPosition": dict(zip("xyz", unity.root.position)),
        "RootRotation": dict(zip("xyzw", unity.root.rotation)),
        "BoneRotations": [dict(zip("xyzw", bone)) for bone in unity.bone_rotations[:19]],
    }
    head = {"position": [0, 1.6, 2], "rotation": [0, 0, 0, 1]}
    (frame,) = read(tmp_path, "Take 3", {"convention": "Unity"}, "", {"T": 1, "Right": hand, "head": head})
    assert tip_error(frame.hands[1], posed_hand("pinch")) < 1e-5
    assert frame.head.position == (0, 1.6, -2)


def test_validity_and_confidence_are_kept(tmp_path):
    extras = [{"valid": False}, {"confidence": "Low"}, {"confidence": 0.8}, {"confidence": "high"}]
    frames = read(tmp_path, *({"t": t, "right": HAND | extra} for t, extra in enumerate(extras)))
    found = [(frame.hands[1].valid, frame.hands[1].confidence) for frame in frames]
    assert found == [(False, 1), (True, 0.25), (True, 0.8), (True, 1)]


def test_zeroed_hand_is_absent_and_lines_of_one_time_add_up(tmp_path):
    lost = {"t": 1, "left": {"valid": False}, "right": HAND | {"root_rotation": [0, 0, 0, 0]}}
    both, neither = read(tmp_path, {"t": 0, "left": HAND}, {"t": 0, "right": HAND}, lost)
    assert all(both.hands)
    assert not any(neither.hands)


def test_mistyped_key_is_pointed_out(tmp_path):
    with pytest.warns(XrappWarning, match="Did you mean 'confidence'"):
        read(tmp_path, {"t": 0, "right": HAND | {"confidense": 0}})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"t": 2, "right": {"root_pos', "line 2: it is cut"),
        ({"t": 0}, "backwards"),
        ({"right": HAND}, '"t" is missing'),
        ({"t": 2, "left": HAND | {"bone_rotations": [[0, 0, 0, 1]]}}, "19 x 4 numbers or 24 x 4"),
        ({"t": 2, "left": HAND | {"root_scale": 100}}, "near 1"),
        ({"convention": "unreal"}, "no convention"),
        ({"version": 2}, "Update xrapp"),
    ],
)
def test_wrong_line_gets_its_message(tmp_path, line, message):
    with pytest.raises(XrappError, match=message):
        read(tmp_path, {"t": 1, "right": HAND}, line)


def test_file_without_hands_is_refused(tmp_path):
    with pytest.raises(XrappError, match="holds no hand"):
        read(tmp_path, "some,other,table")


@pytest.mark.filterwarnings("error", "ignore::xrapp.errors.XrappWarning")
@settings(max_examples=300)
@given(text=altered_json({"t": 1, "convention": "unity", "right": HAND | {"valid": True, "confidence": 1}}))
def test_altered_line_is_read_or_refused(tmp_path, text):
    with suppress(XrappError):
        for frame in read(tmp_path, {"t": 0, "left": HAND}, text):
            assert np.isfinite(frame.time)
            assert all(np.isfinite(hand.joints).all() for hand in frame.hands if hand)
