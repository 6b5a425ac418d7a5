import json
import math

import numpy as np
import pytest
from sample_hands import WRIST_POSE, posed_hand

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.gestures import recognise, shape_of
from xrapp.hands.hand import INDEX_TIP, THUMB_TIP, Gesture
from xrapp.hands.hinges import HINGE_RANGES
from xrapp.hands.poses import POSES, WRIST_FROM_GRIP, controller_hand
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose


def test_poses_lie_within_the_hinge_ranges():
    angles = np.array(list(POSES.values()))
    assert ((HINGE_RANGES[:, 0] < angles) & (angles < HINGE_RANGES[:, 1])).all()


def test_pinching_tips_touch():
    hand = posed_hand("pinch")
    assert math.dist(hand.positions[THUMB_TIP], hand.positions[INDEX_TIP]) < 0.007


@pytest.mark.parametrize("side", Side)
def test_handle_pose_closes_round_the_bar(side):
    hand = posed_hand("handle", side, humanoid.WRIST_FROM_HAND[side])
    across = (hand.positions - humanoid.PALM_FROM_HAND[side])[:, :2]  # The bar lies along the hand joint's Z.
    for knuckle in (7, 12, 17):
        finger = across[knuckle : knuckle + 4]
        gaps = np.linalg.norm((finger[1:] + finger[:-1]) / 2, axis=1) - 0.0125
        assert ((gaps > 0.004) & (gaps < 0.013)).all()
        assert np.ptp(np.unwrap(np.arctan2(*finger.T))) > math.radians(160)
    assert np.linalg.norm(across[2:6], axis=1).min() > 0.0125 + 0.008


@pytest.mark.parametrize("side", Side)
def test_controller_hand_follows_openxrs_grip_axes(side):
    hand = controller_hand(side, WRIST_POSE, 0, 0, True).moved(WRIST_POSE.inverse())
    little_to_index = quat.normalize(hand.positions[7] - hand.positions[22])
    palm_normal = hand.wrist.rotate((0, -1, 0))
    assert little_to_index[2] < -0.98
    assert palm_normal[0] == pytest.approx(-1 if side else 1, abs=1e-5)


def test_grip_lies_where_quest_puts_it_in_a_tracked_hand(data):
    path = data / "hands" / "quest3_capture.json"
    row, frame = json.loads(path.read_text(encoding="utf-8"))["frames"][1100], read_capture(path)[1100]
    for side, entry in zip(Side, sorted(row[8:])):
        ours, theirs = frame.hands[side].wrist @ WRIST_FROM_GRIP[side].inverse(), entry[8]
        assert math.dist(ours.position, theirs[:3]) < 0.01
        assert quat.angle_between(ours.rotation, quat.normalize(theirs[3:])) < math.radians(16)


@pytest.mark.parametrize(
    ("inputs", "gesture"),
    [
        ((0, 0, True), Gesture.NONE),
        ((math.nan, -3, False), Gesture.NONE),
        ((1, 0, True), Gesture.PINCH),
        ((1, 0, False), Gesture.PINCH),
        ((0, 1, True), Gesture.GRIP),
        ((1, 1, False), Gesture.GRIP),
        ((0, 1, True, False), Gesture.POINT),
    ],
)
def test_controller_inputs_make_gestures(inputs, gesture):
    assert recognise(shape_of(controller_hand(Side.LEFT, Pose(), *inputs))) == gesture
