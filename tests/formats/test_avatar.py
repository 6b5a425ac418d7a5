import json
import warnings

import numpy as np
import pytest
from characters import Bone, box, character, mixamo_name, turned, without, write_character
from hypothesis import given
from hypothesis import strategies as st

from xrapp.errors import XrappError
from xrapp.formats.avatars.reader import load_avatar
from xrapp.formats.clips.files import read_clips
from xrapp.formats.gltf.document import read_document
from xrapp.hands import hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.motion.generated.library import default_library
from xrapp.rig import humanoid, kinematics
from xrapp.rig.avatars.bones import FULL_TWIST, HALF_TWIST
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, HAND, HEAD, TOES, Side
from xrapp.rig.mesh import skin
from xrapp.spatial import quat

FACING_Z = np.diag([-1.0, 1, -1])
Z_UP = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
MODELS = ("cesium_man.gltf", "cryptovoxels.vrm", "quaternius-ual/AnimationLibrary_Godot_Standard.gltf")
ARM_BONES = [*humanoid.UPPER_ARM, *humanoid.LOWER_ARM, *HALF_TWIST, *FULL_TWIST]


def stride(offsets=humanoid.DEFAULT_OFFSETS):
    degrees = np.random.default_rng(0).normal(0, 5, (22, 3))
    degrees[[0, 7, 8, 9, 11, 12]] += (0, 40, 0), (0, 0, 70), (0, -50, 0), (50, 0, 0), (0, 0, -40), (0, 80, 0)
    degrees[[14, 15, 18, 19], 0] += 35, -40, -10, -35
    rotations = kinematics.world_rotations(humanoid.PARENTS, quat.from_rotvec(np.radians(degrees)))
    return Clip("stride", 30, offsets, np.array([(2.0, 0.9, -1.0)]), rotations[None]).body(0)


def vertices(avatar, body, pose=None, hide_head=False):
    hands = [pose and from_hinges(side, body.wrist(side), POSES[pose], 1.0).joints for side in Side]
    matrices = avatar.matrices(body, tuple(hands), hide_head)
    return np.concatenate([skin(mesh, matrices)[0] for mesh in avatar.meshes])


def boxes(path, bones, body, pose=None, **how):
    """Return the posed corners of each bone's box."""
    corners = vertices(load_avatar(write_character(path, bones, **how)), body, pose).reshape(-1, 8, 3)
    return dict(zip((name for name, bone in bones.items() if bone.box is not None), corners, strict=True))


def nameless(name):
    return f"n{sum(ord(letter) * 31**i for i, letter in enumerate(name)) % 99991}"


def a_pose(bones):
    for side, sign in (("left", 1), ("right", -1)):
        bones = turned(
            turned(bones, side + "UpperArm", (0, 0, 50 * sign)), side + "UpperLeg", (0, 0, -8 * sign)
        )
        bones = turned(bones, side + "Foot", (0, 0, 8 * sign))
    return bones


def with_extra_bones(bones):
    bones = {"root": Bone(None, np.zeros(3), None)} | bones
    bones["hips"].parent = "root"
    for side in ("left", "right"):
        # As a Biped has it: beside the forearm, and not below it.
        forearm = bones[side + "LowerArm"]
        bones[side + "ForeTwist"] = Bone(side + "UpperArm", forearm.position, forearm.box)
    bones["hair"] = Bone("head", bones["head"].position + np.array((0, 0.1, 0.1)), None)
    return bones


def with_control_rig(bones):
    """As Rigify has it: the fingers hang from a copy of the arm that moves no vertex."""
    for side in ("left", "right"):
        parent = side + "Shoulder"
        for name in (side + "UpperArm", side + "LowerArm", side + "Hand"):
            bones["MCH-" + name] = Bone(parent, bones[name].position, None)
            parent = "MCH-" + name
        for bone in bones.values():
            bone.parent = parent if bone.parent == side + "Hand" else bone.parent
    return bones


VARIANTS = {
    "control rig": lambda b: (with_control_rig(b), {}),
    "mixamo": lambda b: (b, {"rename": mixamo_name, "space": 100 * Z_UP @ FACING_Z, "root": Z_UP.T / 100}),
    "z-up in inches": lambda b: (b, {"space": Z_UP / 0.0254, "wild_axes": True}),
    "facing askew": lambda b: (b, {"root": quat.to_matrix(quat.from_heading(0.7))}),
    "a-pose": lambda b: (a_pose(b), {"space": FACING_Z, "wild_axes": True}),
    "vrm 1.0": lambda b: (b, {"rename": nameless, "space": FACING_Z, "vrm": 1}),
    "vrm 0.x": lambda b: (b, {"rename": nameless, "vrm": 0}),
    "nameless": lambda b: (b, {"rename": nameless, "space": FACING_Z}),
    "rigid pieces": lambda b: (b, {"rigid": True, "wild_axes": True}),
    "left in mid-stride": lambda b: (
        b,
        {"shown": turned(turned(b, "spine", (-40, 20, 0)), "leftFoot", (40, 0, 0))},
    ),
    "metacarpals": lambda b: (character(metacarpals=True), {}),
    "nameless metacarpals": lambda b: (character(metacarpals=True), {"rename": nameless, "vrm": 1}),
    "extra bones": lambda b: (with_extra_bones(b), {}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_character_poses_the_same_however_it_was_exported(tmp_path, variant):
    expected = boxes(tmp_path / "plain.glb", character(), stride(), "point")
    bones, how = VARIANTS[variant](character())
    found = boxes(tmp_path / "variant.glb", bones, stride(), "point", **how)
    for name, corners in found.items():
        np.testing.assert_allclose(
            corners, expected[name.replace("ForeTwist", "LowerArm")], atol=0.002, err_msg=name
        )


@pytest.mark.parametrize("pose", ["fist", "pinch", "spread", None])
def test_tracked_fingers_drive_the_models_fingers(tmp_path, pose):
    body = stride()
    found = boxes(tmp_path / "a.glb", character(), body, pose)
    for side in Side:
        tracked = from_hinges(side, body.wrist(side), POSES[pose or "relaxed"], 1.0)
        for digit, tip in zip(("Index", "Middle", "Ring", "Little"), hand.TIPS[1:]):
            assert (
                np.linalg.norm(found[f"{side.label}Hand{digit}3"].mean(axis=0) - tracked.positions[tip])
                < 0.005
            )


@pytest.mark.parametrize("missing", [(), ("chest", "upperChest", "neck", "leftShoulder", "rightShoulder")])
@pytest.mark.parametrize("legs, arms", [(0.8, 1.25), (1.2, 1.1)])
def test_other_proportions_reach_wrists_and_floor_and_only_arms_stretch(tmp_path, missing, legs, arms):
    offsets = humanoid.DEFAULT_OFFSETS.copy()
    offsets[[15, 16, 19, 20]] *= legs
    offsets[[8, 9, 12, 13]] *= arms
    offsets[0, 1] += 0.82 * (legs - 1)
    avatar = load_avatar(write_character(tmp_path / "a.glb", without(character(offsets), *missing)))
    body = stride(humanoid.DEFAULT_OFFSETS * 0.9)
    np.testing.assert_allclose(avatar.bones(body)[HAND, :3], body.positions[HAND,], atol=1e-4)
    assert np.linalg.norm(avatar.bones(body)[HEAD, :3] - body.positions[HEAD]) < 0.03
    stretch = np.linalg.svd(np.delete(avatar.matrices(body), ARM_BONES, 0)[:, :3, :3], compute_uv=False)
    assert np.ptp(stretch) < 1e-4
    assert abs(vertices(avatar, Body.t_pose(body.offsets))[:, 1].min()) < 0.003


@pytest.mark.parametrize("model", MODELS)
def test_real_models_walk_on_the_floor_and_slide_no_more_than_the_body(data, model):
    avatar = load_avatar(data / "models" / model)
    (clip,) = read_clips(data / "locomotion/female1/Female1_B03_Walk1.bvh")
    bodies = [clip.body(frame) for frame in range(50, 110)]
    own, theirs = (
        np.array([avatar.bones(b)[:22, :3] for b in bodies]),
        np.array([b.positions for b in bodies]),
    )
    assert np.linalg.norm(own - theirs, axis=2)[:, HAND].max() < 0.01
    own_steps, steps = (np.linalg.norm(np.diff(each[:, TOES], axis=0), axis=2) for each in (own, theirs))
    planted = steps < 0.003
    assert planted.sum() > 20 and own_steps[planted].mean() < steps[planted].mean() + 0.001
    walk = next(c for c in default_library().clips if {tag.name for tag in c.tags} == {"walk"})
    for frame in range(100, 170, 7):
        points = vertices(avatar, walk.body(frame))
        assert abs(points[:, 1].min()) < 0.015
        assert 1.6 < points[:, 1].max() < 1.9
    # The toes are ahead of the ankles, so the model does not walk backwards.
    standing = avatar.bones(Body.t_pose())
    assert (standing[TOES, 2] < standing[FOOT, 2] - 0.05).all()


@pytest.mark.parametrize("model", MODELS)
def test_a_hidden_head_leaves_the_eyes_free(data, model):
    body = Body.t_pose()
    points = vertices(load_avatar(data / "models" / model), body, hide_head=True)
    assert points[:, 1].max() < body.eyes.position[1] - 0.04


@pytest.mark.parametrize("model", ["rigged_simple.gltf", "vrm1_isBinary_Overrides.vrm"])
def test_other_models_are_refused(data, model):
    with pytest.raises(XrappError, match="is no skinned humanoid"):
        load_avatar(data / "models" / model)


def test_a_toml_file_names_a_joint(tmp_path):
    bones = character() | {"skull": Bone("head", np.array((0, 1.6, 0)), box((0, 1.7, 0), 0.1))}
    path = write_character(tmp_path / "主人公 é.glb", bones)
    before = load_avatar(path).bones(Body.t_pose())[HEAD, 1]
    path.with_suffix(".toml").write_text('[joints]\nhead = "skull"\n')
    assert load_avatar(path).bones(Body.t_pose())[HEAD, 1] > before + 0.01


def leaves(value, trail=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*trail, key)
            yield from leaves(value[key], (*trail, key))


@pytest.fixture(scope="module")
def plain_gltf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("altered")
    bones = {name: bone for name, bone in character().items() if name in humanoid.NAMES or "Index" in name}
    document = read_document(write_character(folder / "a.glb", bones, vrm=1))
    content = document.path.read_bytes()
    (folder / "a.bin").write_bytes(content[-document.root["buffers"][0]["byteLength"] :])
    document.root["buffers"][0]["uri"] = "a.bin"
    return folder / "a.gltf", json.dumps(document.root)


@given(st.data(), st.sampled_from([None, -1, 0, 3, 10**12, 0.5, float("nan"), "x", [], {}, [0], True]))
def test_an_altered_file_is_refused_or_gives_a_finite_pose(plain_gltf, draws, value):
    path, text = plain_gltf
    root = entry = json.loads(text)
    kind = draws.draw(st.sampled_from(list(root)))
    *trail, key = draws.draw(st.sampled_from([(kind,), *leaves(root[kind], (kind,))]))
    for step in trail:
        entry = entry[step]
    entry[key] = value
    path.write_text(json.dumps(root))
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            avatar = load_avatar(path)
    except XrappError as error:
        assert "a.gltf" in str(error)
    else:
        assert np.isfinite(vertices(avatar, stride())).all()
