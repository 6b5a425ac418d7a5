import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_hands import STILL_NAMES, WRIST_POSE, posed_hand, still_hand, tip_error

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands import skeleton
from xrapp.hands.hinges import HINGE_COUNT, HINGE_RANGES, LINKS, best_root, from_hinges, to_hinges
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose

any_angles = st.tuples(*(st.floats(low, high) for low, high in HINGE_RANGES)).map(np.array)


@given(st.sampled_from(Side), any_angles)
def test_kernel_agrees_with_plain_forward_kinematics(side, angles):
    hand, plain = from_hinges(side, Pose(), angles), skeleton.rest_poses(side, angles)
    np.testing.assert_allclose(hand.positions, plain[:, :3], atol=1e-7)
    assert quat.angle_between(hand.rotations, plain[:, 3:]).max() < 1e-6


@given(st.sampled_from(Side), any_angles, st.floats(0.6, 1.4))
def test_angles_come_back_with_the_hidden_thumb_joint(side, angles, scale):
    found, miss = to_hinges(from_hinges(side, WRIST_POSE, angles, scale))
    np.testing.assert_allclose(found, angles, atol=1e-4)
    assert miss < 1e-6


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("name", STILL_NAMES)
def test_real_poses_are_twenty_hinges(data, name, side):
    hand = still_hand(data, name, side)
    angles, miss = to_hinges(hand)
    assert miss < 1e-4
    assert tip_error(from_hinges(side, hand.wrist, angles), hand) < 1e-4


def test_fingertips_of_the_rounded_capture_fit_within_a_millimetre(data):
    frames = read_capture(data / "hands" / "quest3_capture.json")
    for hand in (hand for frame in frames for hand in frame.hands if hand):
        best = Pose(best_root(LINKS[hand.side], float(hand.scale), hand.joints), hand.wrist.rotation)
        for wrist, limit in ((hand.wrist, 1e-3), (best, 0.8e-3)):
            angles, miss = to_hinges(hand, wrist)
            assert tip_error(from_hinges(hand.side, wrist, angles, hand.scale), hand) < limit
            assert miss < 3e-3


def test_another_skeleton_reports_its_miss_and_keeps_its_pose():
    hand = posed_hand("handle", scale=1.2)
    wanted = to_hinges(hand)[0]
    hand.scale = 1.0
    angles, miss = to_hinges(hand)
    assert miss == pytest.approx(0.02, abs=0.005)
    assert np.abs(angles - wanted).max() < math.radians(12)


@pytest.mark.parametrize("value", [math.nan, math.inf, 0.0])
def test_broken_hand_gives_angles_in_range_and_a_large_miss(value):
    hand = posed_hand()
    hand.joints[:] = value
    angles, miss = to_hinges(hand)
    assert ((HINGE_RANGES[:, 0] <= angles) & (angles <= HINGE_RANGES[:, 1])).all()
    assert miss > 0.1


def test_wrong_count_of_angles_is_refused():
    with pytest.raises(ValueError, match="20 hinge angles"):
        from_hinges(Side.LEFT, Pose(), np.zeros(HINGE_COUNT - 1))


def test_scale_is_measured_in_any_pose():
    assert skeleton.measure_scale(posed_hand("fist", scale=0.85).positions) == pytest.approx(0.85, abs=1e-5)
