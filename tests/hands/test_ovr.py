import json
from dataclasses import replace

import numpy as np
import pytest
from sample_hands import STILL_NAMES, WRIST_POSE, posed_hand, still_hand, tip_error
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.hands.gestures import recognise, shape_of
from xrapp.hands.hand import THUMB_TIP, Gesture
from xrapp.hands.hinges import to_hinges
from xrapp.hands.ovr import OvrHand, from_ovr, from_unity, to_ovr, to_unity
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose


@pytest.fixture(scope="module")
def sdk(data):
    return json.loads((data / "hands" / "ovr_skeleton.json").read_text(encoding="utf-8"))


def sdk_positions(sdk, hand, flip=(1, 1, 1)):
    """The OpenXR joints that have a bone, by scipy from the SDK's own skeleton."""
    poses = {-1: (np.array(hand.root.position), Rotation.from_quat(hand.root.rotation))}
    for bone, rotation in zip(sdk["bones"], hand.bone_rotations):
        at, turn = poses[bone["parent"]]
        offset = np.multiply(bone[f"position_{hand.side.label}"], flip) * hand.root_scale
        poses[bone["id"]] = at + turn.apply(offset), turn * Rotation.from_quat(rotation)
    joints = [joint for joint in sdk["xr_from_ovr"]["joints"] if joint["ovr_bone"] is not None]
    return [joint["id"] for joint in joints], np.array([poses[joint["ovr_bone"]][0] for joint in joints])


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("name", STILL_NAMES)
def test_still_poses_survive_the_round_trip_thumb_included(data, sdk, name, side):
    hand = still_hand(data, name, side).moved(WRIST_POSE)
    ovr = to_ovr(hand)
    joints, positions = sdk_positions(sdk, ovr)
    np.testing.assert_allclose(positions, hand.positions[joints], atol=2e-5)
    assert tip_error(from_ovr(ovr), hand) < 2e-5
    assert quat.angle_between(from_ovr(ovr).rotations, hand.rotations)[joints].max() < 1e-5


def test_native_thumbs_up_is_read_and_its_hidden_bone_recovered(data):
    pose = json.loads((data / "hands" / "ovr_pose_thumbsup.json").read_text(encoding="utf-8"))
    bones = np.vstack([pose["bone_rotations_xyzw"], quat.identity(5)])
    hand = from_ovr(OvrHand(Side.LEFT, Pose(), bones))
    assert recognise(shape_of(hand)) == Gesture.GRIP
    assert to_hinges(hand)[1] < 5e-4
    assert quat.angle_between(to_ovr(hand).bone_rotations, bones).max() < np.radians(0.5)
    assert (hand.wrist.inverse().apply(tuple(hand.positions[THUMB_TIP])))[0] > 0.06


@pytest.mark.parametrize("side", Side)
def test_unity_form_shows_the_same_hand_in_unitys_space(sdk, side):
    hand = posed_hand("pinch", side, scale=1.1)
    joints, positions = sdk_positions(sdk, to_unity(to_ovr(hand)), flip=(-1, 1, 1))
    np.testing.assert_allclose(positions * (1, 1, -1), hand.positions[joints], atol=1e-5)


@pytest.mark.parametrize("wrist_bone", [(0, 1, 0, 0), (0, 0, 0, 1)])
def test_unity_data_is_read_with_or_without_its_turned_wrist(wrist_bone):
    hand = posed_hand("point")
    unity = to_unity(to_ovr(hand))
    unity.bone_rotations[0] = wrist_bone
    assert tip_error(from_ovr(from_unity(unity)), hand) < 1e-6


def test_scale_validity_and_confidence_carry_over():
    hand = from_ovr(to_ovr(replace(posed_hand(scale=0.9), valid=False, confidence=0.3)))
    assert (hand.scale, hand.valid, hand.confidence < 0.5) == (0.9, False, True)


@pytest.mark.parametrize("unity", [False, True])
def test_plain_lists_of_the_skinned_bones_give_the_same_hand(unity):
    hand = from_ovr(to_ovr(posed_hand("pinch")))
    ovr = to_ovr(hand, unity=unity)
    assert ovr.root.position[2] == pytest.approx(hand.wrist.position[2] * (-1 if unity else 1))
    typed = replace(ovr, bone_rotations=ovr.bone_rotations[:19].tolist())
    assert tip_error(from_ovr(typed, unity=unity), hand) < 1e-6
    with pytest.raises(XrappError, match="24 or 19 quaternions"):
        from_ovr(replace(ovr, bone_rotations=ovr.bone_rotations[:20]))
