"""The drawn hand is on the tracked hand, whatever the model's own arms and fingers are."""

import numpy as np
import pytest
from characters import DIGITS, Bone, box, character, mixamo_name, without, write_character

from xrapp.formats.avatars.reader import load_avatar
from xrapp.hands import hand
from xrapp.hands.hand import ShownHand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.render.appearances import Appearances
from xrapp.render.people import People
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import HAND, Side
from xrapp.rig.mesh import skin
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person
from xrapp.world.state import State

BODY = Body.t_pose()
LEGS = [name for name in character() if name.endswith(("Leg", "Foot", "Toes", "ToesEnd"))]
ARMS = [name for name in humanoid.NAMES if name.endswith(("Arm", "Shoulder"))]


def reshaped(arms=1.0, palms=1.0, fingers=1.0):
    offsets = humanoid.DEFAULT_OFFSETS.copy()
    offsets[[8, 9, 12, 13]] *= arms
    bones = character(offsets)
    before = {name: bone.position for name, bone in bones.items()}
    for name, bone in bones.items():
        if name[-1].isdigit():
            step = (before[name] - before[bone.parent]) * (palms if name[-1] == "1" else fingers)
            bone.position = bones[bone.parent].position + step
    for name, bone in bones.items():
        if name[-1] in "123":  # A point of skin at the bone's end.
            bone.box = np.tile(bones[name[:-1] + str(int(name[-1]) + 1)].position, (8, 1))
    return bones


def drawn(path, bones, hands, weights=(1.0, 1.0), **how):
    """Return the middle of each bone's box."""
    avatar = load_avatar(write_character(path, bones, **how))
    matrices = avatar.matrices(BODY, tuple(each and each.joints for each in hands), weights=weights)
    centres = (
        np.concatenate([skin(mesh, matrices)[0] for mesh in avatar.meshes]).reshape(-1, 8, 3).mean(axis=1)
    )
    return dict(zip((name for name, bone in bones.items() if bone.box is not None), centres, strict=True))


def tracked(pose="pinch", beyond=0.0, scale=1.0):
    return [from_hinges(s, BODY.wrist(s) @ Pose((0.0, 0.0, -beyond)), POSES[pose], scale) for s in Side]


def worst_miss(found, hands):
    pairs = [("Hand", hand.WRIST), *((f"Hand{digit}3", tip) for digit, tip in zip(DIGITS, hand.TIPS))]
    return max(
        np.linalg.norm(found[each.side.label + name] - each.positions[joint])
        for each in hands
        for name, joint in pairs
    )


@pytest.mark.parametrize("shape", [(0.6, 0.8, 0.7), (1.3, 1.5, 1.1), (1.0, 0.9, 1.4)])
@pytest.mark.parametrize(("pose", "beyond", "scale"), [("pinch", 0.12, 0.85), ("fist", -0.2, 1.15)])
def test_wrists_and_fingertips_are_the_tracked_ones(tmp_path, shape, pose, beyond, scale):
    hands = tracked(pose, beyond, scale)
    assert worst_miss(drawn(tmp_path / "a.glb", reshaped(*shape), hands), hands) < 0.001


def test_fingertip_is_where_the_skin_ends_whatever_the_rigs_last_joint_says(tmp_path):
    bones, hands = reshaped(), tracked()
    for name in (name for name in bones if name.endswith("4")):
        bones[name].position = 2 * bones[name].position - bones[bones[name].parent].position
    assert worst_miss(drawn(tmp_path / "a.glb", bones, hands), hands) < 0.001


def test_fingers_of_two_bones_pinch_too(tmp_path):
    bones, hands = reshaped(), tracked()
    for name in (name for name in bones if name.endswith("2")):
        bones[name].box = bones[name[:-1] + "3"].box
    found = drawn(tmp_path / "a.glb", without(bones, *(name for name in bones if name[-1] in "34")), hands)
    assert worst_miss({name.replace("2", "3"): point for name, point in found.items()}, hands) < 0.001


def test_ring_fingers_with_a_side_letter_before_them_bend(tmp_path):
    def daz(name):
        return name.replace("leftHand", "l").replace("rightHand", "r") if name[-1].isdigit() else name

    hands = tracked("fist")
    assert worst_miss(drawn(tmp_path / "a.glb", reshaped(), hands, rename=daz), hands) < 0.001


def test_a_fading_hand_goes_back_to_the_body_without_a_jump(tmp_path):
    bones, hands = reshaped(1.0, 1.3, 1.3), tracked("fist", 0.1)
    faint, gone = (
        drawn(tmp_path / "a.glb", bones, hands, (0.01, 0.01)),
        drawn(tmp_path / "a.glb", bones, [None] * 2),
    )
    assert max(np.linalg.norm(faint[name] - gone[name]) for name in gone) < 0.004


@pytest.mark.parametrize("lacks", [LEGS, LEGS + ARMS])
@pytest.mark.parametrize("space", [np.eye(3), np.diag([-100.0, 100, -100])])
def test_half_body_is_worn_with_head_trunk_and_hands(tmp_path, lacks, space):
    bones, hands = without(reshaped(), *lacks), tracked(beyond=-0.2)
    found = drawn(tmp_path / "a.glb", bones, hands, rename=mixamo_name, space=space)
    assert worst_miss(found, hands) < 0.001
    for name in ("head", "chest", "hips"):
        assert found[name] == pytest.approx(bones[name].box.mean(axis=0), abs=0.01)


@pytest.mark.parametrize(("has_fingers", "beyond", "stands_in"), [(1, 0.1, 0), (0, 0.1, 1), (1, 0.6, 1)])
def test_hand_mesh_stands_in_for_a_hand_that_cannot_be_on_the_tracked_one(
    tmp_path, has_fingers, beyond, stands_in
):
    bones = without(character(), *(name for name in character() if name[-1].isdigit() and not has_fingers))
    appearances = Appearances(write_character(tmp_path / "a.glb", bones))
    right = tracked(beyond=beyond)[1]
    me = Person("me", BODY.eyes, (None, ShownHand(right)), BODY)
    models = [batch.model for batch in People(appearances).batches(State(0.0, Pose(), me))]
    assert models == [appearances.own.meshes, *[appearances.hands[1].meshes] * stands_in]
    sizes = appearances.own.bones(BODY, (None, right.joints))[HAND, 7]
    assert sizes == pytest.approx((1, 1 - stands_in), abs=0.05)


@pytest.mark.parametrize(("outer_top", "is_lowered"), [(1.47, True), (1.42, False)])
def test_square_shoulders_sink_as_the_arms_hang_and_sloping_ones_do_not(tmp_path, outer_top, is_lowered):
    bones = character()
    for side, sign in (("left", -1), ("right", 1)):
        for name, x, top in (("Inner", 0.1, 1.47), ("Outer", 0.195, outer_top)):
            point = np.array((sign * x, top, 0))
            bones[side + name] = Bone(side + "Shoulder", point, box(point, 0.001))
    avatar = load_avatar(write_character(tmp_path / "a.glb", bones))
    rotations = quat.identity(1, 22)
    rotations[:, 7:10] = quat.from_axis_angle((0, 0, 1), 1.4)
    body = Clip("", 1, humanoid.DEFAULT_OFFSETS, humanoid.DEFAULT_OFFSETS[:1], rotations).body(0)
    hanging, held_out = (body.positions - avatar.bones(body)[:22, :3])[humanoid.UPPER_ARM, 1]
    assert (hanging > 0.03) == is_lowered
    assert abs(held_out) < 0.004
