import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from xrapp.hands.hinges import HINGE_RANGES, from_hinges
from xrapp.hands.poses import POSES
from xrapp.hands.rolls import mend_rolls
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose


@given(st.sampled_from(Side), st.integers(0, 10**6))
def test_no_pose_that_a_quest_can_give_is_changed(side, seed):
    low, high = np.transpose(HINGE_RANGES)
    hand = from_hinges(side, Pose(), np.random.default_rng(seed).uniform(low, high))
    before = hand.joints.copy()
    mend_rolls(hand)
    assert (hand.joints == before).all()


@given(st.sampled_from(Side), st.floats(1.0, 5.2))
def test_a_rolled_relaxed_hand_comes_back_exactly(side, roll):
    hand = from_hinges(side, Pose.on_floor(1, 2, 3), POSES["relaxed"])
    wanted = quat.to_matrix(hand.rotations)
    hand.joints[2:, 3:] = quat.mul(hand.rotations[2:], quat.from_axis_angle((0.0, 0.0, 1.0), roll))
    mend_rolls(hand)
    assert np.allclose(quat.to_matrix(hand.rotations), wanted, atol=1e-4)
