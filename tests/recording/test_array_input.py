"""Arrays that hold only a part of a head or a hand."""

import numpy as np
import pytest
from takes import play

from xrapp.errors import XrappWarning
from xrapp.hands.hand import PALM, WRIST, HandStatus
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose


def last_person(tmp_path, rows):
    np.savez(tmp_path / "a.npz", time=[0, 0.01], **{key: [row, row] for key, row in rows.items()})
    return play(tmp_path / "a.npz")[-1].me


def joints(side, pose="relaxed"):
    wrist = Pose.of((0.1, 1.2, -0.3), quat.from_rotvec(np.array([0.5, -0.3, 0.8])))
    return from_hinges(side, wrist, POSES[pose]).joints.copy()


def test_a_head_without_rotation_looks_ahead(tmp_path):
    with pytest.warns(XrappWarning, match="no head/rotation"):
        assert last_person(tmp_path, {"head/position": (1, 2, 3)}).head == Pose((1, 2, 3))


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("pose", ["flat", "fist"])
def test_a_hand_of_positions_without_a_palm_is_completed(tmp_path, side, pose):
    true = joints(side, pose)
    given = true[:, :3].copy()
    given[PALM] = np.nan
    shown = last_person(tmp_path, {f"hand/{side.label}/positions": given}).hands[side]
    assert shown.status == HandStatus.TRACKED
    np.testing.assert_allclose(shown.hand.positions, true[:, :3], atol=0.002)
    apart = np.degrees(quat.angle_between(shown.hand.joints[:, 3:], true[:, 3:]))
    assert apart[WRIST] < 3 and apart[6:].max() < 25


@pytest.mark.parametrize("fingers", ["missing", "on the wrist"])
def test_a_wrist_without_fingers_moves_the_arm_and_is_no_tracked_hand(tmp_path, fingers):
    given = np.tile(joints(Side.RIGHT)[WRIST], (26, 1))
    given[2:] *= np.nan if fingers == "missing" else 1
    me = last_person(tmp_path, {"hand/right/positions": given[:, :3], "hand/right/rotations": given[:, 3:]})
    assert me.hands[1].status == HandStatus.POSED
    np.testing.assert_allclose(me.body.wrist(1).position, given[WRIST, :3], atol=0.003)
