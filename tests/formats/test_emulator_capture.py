import json
from contextlib import suppress

import numpy as np
import pytest
from altered_json import altered_json
from hypothesis import given, settings
from sample_hands import posed_hand
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.formats.hands.emulator_capture import WEBXR_NAMES, read_capture
from xrapp.rig.humanoid import Side

IDENTITY = [0, 0, 0, 0, 0, 0, 1]


def small_capture(order=range(25), scale=1.0):
    joints = np.hstack([posed_hand(scale=scale).joints[1:], np.full((25, 1), 0.01)])[list(order)]
    hand = {"handedness": "right", "hasHand": True, "jointSequence": [WEBXR_NAMES[i] for i in order]}
    schema = [[7, hand], [0, {"handedness": "left", "hasGrip": True}], [1, {"handedness": "none"}]]
    inputs = [[7, *IDENTITY, joints.ravel().tolist()], [0, *IDENTITY, [1, 2, 3, 0, 0, 0, 1]], [1, *IDENTITY]]
    return json.loads(
        json.dumps({"schema": schema, "frames": [[ms, *IDENTITY, *inputs] for ms in (500, 511)]})
    )


def read(folder, content):
    path = folder / "capture.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_capture(path)


def test_real_joints_are_within_a_tenth_of_a_millimetre(data):
    path = data / "hands" / "quest3_capture.json"
    document, frames = json.loads(path.read_text(encoding="utf-8")), read_capture(path)
    schema = dict(document["schema"])
    assert len(frames) == 1796
    assert [sum(frame.hands[side] is not None for frame in frames) for side in Side] == [667, 756]
    for row, frame in zip(document["frames"], frames):
        assert frame.device_time == row[0] / 1000
        assert frame.time == pytest.approx((row[0] - 9798.8) / 1000)
        assert frame.head.position == tuple(row[1:4])
        assert frame.intent is None
        for entry in row[8:]:
            side = Side[schema[entry[0]]["handedness"].upper()]
            if not schema[entry[0]]["hasHand"]:
                controller = frame.controllers[side]
                assert (controller.grip.position, controller.aim.position) == (
                    tuple(entry[8][:3]),
                    tuple(entry[1:4]),
                )
                assert (controller.trigger, controller.squeeze, controller.buttons) == (0, 0, 0)
                continue
            ray, joints, hand = (
                Rotation.from_quat(entry[4:8]),
                np.reshape(entry[9], (25, 8)),
                frame.hands[side],
            )
            assert np.abs(hand.positions[1:] - entry[1:4] - ray.apply(joints[:, :3])).max() < 1e-6
            turns = (ray * Rotation.from_quat(joints[:, 3:7])).as_quat()
            assert np.abs(np.sum(turns * hand.rotations[1:], axis=1)).min() > 1 - 1e-6
            assert frame.controllers[side] is None


def test_joints_are_found_by_name_and_the_hands_size_is_measured(tmp_path):
    frames = read(tmp_path, small_capture(range(24, -1, -1), scale=0.9))
    np.testing.assert_allclose(frames[1].hands[1].joints, posed_hand(scale=0.9).joints, atol=1e-5)
    assert frames[1].hands[1].scale == 0.9
    assert frames[1].controllers[0].grip.position == (1, 2, 3)


def test_hand_with_a_null_is_absent(tmp_path):
    capture = small_capture()
    capture["frames"][0][8][8][17] = None
    assert [frame.hands[1] is None for frame in read(tmp_path, capture)] == [True, False]


def test_repeated_time_is_dropped_and_a_step_back_refused(tmp_path):
    capture = small_capture()
    capture["frames"][1][0] = 500
    assert len(read(tmp_path, capture)) == 1
    capture["frames"][1][0] = 400
    with pytest.raises(XrappError, match="backwards at frame 2"):
        read(tmp_path, capture)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{"schema": [', "is cut"),
        ("[" * 100_000, "too deeply"),
        ('{"asset": {}}', "not an emulator capture"),
        ('{"schema": [], "frames": []}', "no frames"),
        ('{"schema": [], "frames": [[1, 2]]}', "frame 1"),
    ],
    ids=range(6),
)
def test_wrong_file_gets_its_message(tmp_path, text, message):
    with pytest.raises(XrappError, match=message):
        read(tmp_path, text)


@pytest.mark.filterwarnings("error")
@settings(max_examples=300)
@given(text=altered_json(small_capture()))
def test_altered_file_is_read_or_refused(tmp_path, text):
    with suppress(XrappError):
        for frame in read(tmp_path, text):
            assert np.isfinite(frame.time)
            assert all(np.isfinite(hand.joints).all() for hand in frame.hands if hand)
