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
from xrapp.hands.hand import PARENTS
from xrapp.hands.hinges import from_hinges
from xrapp.hands.ovr import BONE_PARENTS, to_ovr, to_unity
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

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
        ('{"t": 2, "right": {"root_pos\n{"t": 3}', "line 2: it is cut"),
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


def logged(hand, unity, space, bones):
    """Return a hand as a logger writes it that takes `bones` rotations against `space`."""
    ovr = to_ovr(hand, unity=unity)
    root, parents, world = ovr.root.rotation, BONE_PARENTS, []
    for parent, turn in zip(parents, ovr.bone_rotations):
        world.append(quat.mul(world[parent] if parent >= 0 else root, turn))
    if bones == 26:
        parents, world = PARENTS, hand.rotations * ((-1, -1, 1, 1) if unity else 1)
        root = world[1]
    against = {"world": quat.IDENTITY, "root": root, "parent": np.vstack([world, root])[parents]}[space]
    rotations = quat.mul(quat.inverse(against), world)[:bones].tolist()
    return {
        "root_position": ovr.root.position,
        "root_rotation": list(map(float, root)),
        "bone_rotations": rotations,
    }


@pytest.mark.filterwarnings("ignore:.*only that makes a possible hand")
@pytest.mark.parametrize("bones", [19, 24, 26])
@pytest.mark.parametrize("space", ["parent", "root", "world"])
@pytest.mark.parametrize(("unity", "said"), [(False, "ovr"), (True, "unity"), (True, None)])
@pytest.mark.parametrize(("side", "pose"), [(Side.LEFT, "flat"), (Side.RIGHT, "pinch")])
def test_rotations_are_read_in_the_one_way_that_makes_a_hand(tmp_path, bones, space, unity, said, side, pose):
    turns = quat.from_rotvec([(0.4, 1.0, -0.7), (0.6, 0.9, 0.2)])
    hands = [from_hinges(side, Pose.of((0.2, 1.2, -0.3), turn), POSES[pose]) for turn in turns]
    head = {"position": [0, 1.6, 1 if unity else -1], "rotation": [0, 0, 0, 1]}
    lines = [
        {"t": t, side.label: logged(hand, unity, space, bones), "head": head} for t, hand in enumerate(hands)
    ]
    for frame, hand in zip(read(tmp_path, {"convention": said} if said else "", *lines), hands, strict=True):
        assert np.abs(frame.hands[side].positions - hand.positions).max() < 1e-4
        assert frame.head.position == (0, 1.6, -1)


def test_bones_in_no_known_order_are_pointed_out(tmp_path):
    scrambled = quat.normalize(np.random.default_rng(0).normal(size=(24, 4))).tolist()
    with pytest.warns(XrappWarning, match="no reading"):
        read(tmp_path, {"t": 0, "right": HAND | {"bone_rotations": scrambled}})


@pytest.mark.parametrize(
    ("unit", "start"), [(1e-3, 0), (1e-3, 1.7e9), (1e-6, 1.7e9), (1e-7, 6.4e10), (1e-9, 1.7e9)]
)
def test_times_in_a_smaller_unit_become_seconds(tmp_path, unit, start):
    with pytest.warns(XrappWarning, match="72 samples a second"):
        frames = read(tmp_path, *({"t": (start + n / 72) / unit, "right": HAND} for n in range(10)))
    assert frames[-1].time == pytest.approx(9 / 72, abs=1e-4)
    assert frames[0].device_time == pytest.approx(start)


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_cut_last_line_costs_only_itself(tmp_path, ending):
    whole = [{"t": t, "right": HAND} for t in range(3)]
    with pytest.warns(XrappWarning, match="last line is cut"):
        assert len(read(tmp_path, *whole[:2], json.dumps(whole[2])[:-1] + ending)) == 2


@pytest.mark.parametrize("empty", [{}, HAND | {"bone_rotations": []}, {"bone_rotations": None}])
def test_an_empty_hand_is_a_lost_one(tmp_path, empty):
    (frame,) = read(tmp_path, {"t": 0, "left": empty, "right": HAND})
    assert [hand is None for hand in frame.hands] == [True, False]
