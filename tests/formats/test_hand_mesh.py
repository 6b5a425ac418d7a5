import base64
import json
import shutil
from contextlib import suppress

import numpy as np
import pytest
from altered_json import altered_json
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_hands import STILL_NAMES, posed_hand, still_hand
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.formats.hands.emulator_capture import WEBXR_NAMES
from xrapp.formats.hands.mesh import load_hand_models
from xrapp.hands.hand import NAMES, PARENTS, TIPS
from xrapp.hands.model import builtin_hand
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import skin
from xrapp.spatial import quat


def scheme(wrist, pattern, steps, digits="Thumb Index Middle Ring Pinky", thumb_steps=None):
    """Names by OpenXR joint. `steps` are a finger's five from its metacarpal, and None is left out."""
    names = {1: wrist}
    for digit, word in enumerate(digits.split()):
        for k, step in enumerate(thumb_steps if digit == 0 and thumb_steps else steps):
            if step is not None and (digit or k):
                names[5 * digit + 1 + k] = pattern.format(word, step)
    return names


LOWER = "thumb index middle ring pinky"
SCHEMES = {
    "webxr": dict(enumerate(WEBXR_NAMES, 1)),
    "openxr": {joint: f"XR_HAND_JOINT_{name.upper()}_EXT" for joint, name in enumerate(NAMES)},
    "ovr": scheme("b_l_wrist", "b_l_{}{}", [None, 1, 2, 3, "_null"], LOWER) | {21: "b_l_pinky0"},
    "mixamo": scheme("mixamorig:LeftHand", "mixamorig:LeftHand{}{}", [None, 1, 2, 3, 4]),
    "unreal": scheme("hand_l", "{}_{}_l", ["metacarpal", "01", "02", "03", None], LOWER),
    "rigify": scheme("DEF-hand.L", "DEF-f_{}.{}.L", [None, "01", "02", "03", None], LOWER),
    "vroid": scheme("J_Bip_L_Hand", "J_Bip_L_{}{}", [None, 1, 2, 3, "3_end"]),
    "ovr sdk": scheme("Hand_WristRoot", "Hand_{}{}", [None, 1, 2, 3, "Tip"]),
    "unity": scheme("LeftHand", "Left {} {}", [None, "Proximal", "Intermediate", "Distal", None]),
    "steamvr": scheme("wrist_l", "finger_{}_{}", ["meta_l", "0_l", "1_l", "2_l", "l_end"], LOWER),
    "biped": scheme("Bip01 L Hand", "Bip01 L Finger{}{}", [None, "", 1, 2, "Nub"], "0 1 2 3 4"),
    "from one": scheme("Hand", "{}{}", [1, 2, 3, 4, None], thumb_steps=[None, 1, 2, 3, None]),
}


def hand_document(names, side=Side.LEFT, own_axes=True, every=1):
    """The built-in hand as a glTF hierarchy in centimetres, with its joints in reverse order."""
    model, joints = builtin_hand(side), sorted(names, reverse=True)
    world = quat.to_transform(model.bind_poses[:, :3] * 100, model.bind_poses[:, 3:])
    if own_axes:
        world[:, :3, :3] = Rotation.random(26, random_state=3).as_matrix()
    nodes = [{"name": names[joint]} for joint in joints]
    for joint, node in zip(joints, nodes):
        parent = PARENTS[joint] if PARENTS[joint] in names or joint == 1 else 1
        local = world[joint] if joint == 1 else np.linalg.inv(world[parent]) @ world[joint]
        node["matrix"] = local.T.ravel().tolist()
        if joint != 1:
            nodes[joints.index(parent)].setdefault("children", []).append(joints.index(joint))
    root = {"children": [joints.index(1)], "rotation": [0.5, 0.5, 0.5, 0.5], "translation": [9, 8, 7]}
    mesh, slots = model.meshes[0], np.array([joints.index(j if j in names else 1) for j in range(26)])
    arrays = [
        ((mesh.vertices[::every] * 100).astype("<f4"), "VEC3", 5126),
        (slots[mesh.joints[::every]].astype("<u2"), "VEC4", 5123),
        (mesh.weights[::every].astype("<f4"), "VEC4", 5126),
        ((mesh.triangles[::every].ravel() // every).astype("<u4"), "SCALAR", 5125),
        (np.linalg.inv(world[joints]).mT.astype("<f4"), "MAT4", 5126),
    ]
    uri = "data:application/octet-stream;base64,"
    return {
        "asset": {"version": "2.0"},
        "nodes": [*nodes, root, {"mesh": 0, "skin": 0}],
        "skins": [{"joints": list(range(len(joints))), "inverseBindMatrices": 4}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}, "indices": 3}]}
        ],
        "buffers": [
            {"uri": uri + base64.b64encode(a.tobytes()).decode(), "byteLength": a.nbytes} for a, *_ in arrays
        ],
        "bufferViews": [{"buffer": i, "byteLength": a.nbytes} for i, (a, *_) in enumerate(arrays)],
        "accessors": [
            {"bufferView": i, "count": len(a), "type": shape, "componentType": kind}
            for i, (a, shape, kind) in enumerate(arrays)
        ],
    }


def load(folder, document, name="hand.gltf"):
    (folder / name).write_text(
        document if isinstance(document, str) else json.dumps(document), encoding="utf-8"
    )
    return load_hand_models(folder)


def skinned(model, hand):
    return np.vstack([skin(mesh, model.matrices(hand))[0] for mesh in model.meshes])


def worst_difference(models, pose="fist"):
    hands = [posed_hand(pose, side) for side in Side]
    return max(np.abs(skinned(m, h) - skinned(builtin_hand(h.side), h)).max() for m, h in zip(models, hands))


def worst_tip_gap(model, hand):
    return (
        np.linalg.norm(skinned(model, hand)[:, None] - hand.positions[list(TIPS)], axis=2).min(axis=0).max()
    )


@pytest.mark.parametrize("name", SCHEMES)
def test_any_naming_and_axes_give_the_same_hand_and_its_mirror_image(tmp_path, name):
    assert worst_difference(load(tmp_path, hand_document(SCHEMES[name]))) < 0.004


@pytest.mark.parametrize("side", Side)
def test_openxr_axes_are_kept_and_an_unnamed_side_is_told_from_the_shape(tmp_path, side):
    assert worst_difference(load(tmp_path, hand_document(SCHEMES["webxr"], side, own_axes=False))) < 1e-5


@pytest.mark.parametrize("name", STILL_NAMES)
def test_generic_hands_follow_real_poses(data, name):
    for side, model in zip(Side, load_hand_models(data / "hands" / "generic-hand")):
        assert model.side == side
        assert worst_tip_gap(model, still_hand(data, name, side)) < 0.008


def test_generic_hands_sides_are_told_without_their_file_names(data, tmp_path):
    for old, new in (("left", "b"), ("right", "a")):
        shutil.copy(data / "hands" / "generic-hand" / f"{old}.glb", tmp_path / f"{new}.GLB")
    for model, named in zip(load_hand_models(tmp_path), load_hand_models(data / "hands" / "generic-hand")):
        np.testing.assert_array_equal(model.bind_poses, named.bind_poses)


def test_both_hands_are_cut_from_a_whole_body(data):
    for side, model in zip(Side, load_hand_models(data / "models" / "quaternius-ual")):
        hand = posed_hand("fist", side)
        assert worst_tip_gap(model, hand) < 0.008
        assert np.linalg.norm(skinned(model, hand) - hand.wrist.position, axis=1).max() < 0.14


def test_wrong_folders_and_rigs_get_their_messages(tmp_path):
    with pytest.raises(XrappError, match="does not exist"):
        load_hand_models(tmp_path / "absent")
    with pytest.raises(XrappError, match="holds 0 glTF files"):
        load_hand_models(tmp_path)
    with pytest.raises(XrappError, match="no skinned mesh"):
        load(tmp_path, {"asset": {"version": "2.0"}})
    with pytest.raises(XrappError, match=r"2 joints named like the ring finger's.*b_l_pinky3"):
        load(tmp_path, hand_document(SCHEMES["ovr"] | {18: "odd"}))
    load(tmp_path, hand_document(SCHEMES["ovr"]))
    with pytest.raises(XrappError, match="both hold a left hand"):
        load(tmp_path, hand_document(SCHEMES["ovr"]), "again.gltf")


@settings(max_examples=100)
@given(choice=st.data())
def test_altered_rig_is_read_or_refused(tmp_path, choice):
    document = hand_document(SCHEMES["unreal"], every=40)
    nodes = choice.draw(altered_json(document.pop("nodes")))
    with suppress(XrappError):
        for model in load(tmp_path, f'{json.dumps(document)[:-1]}, "nodes": {nodes}}}'):
            assert np.isfinite(model.matrices(posed_hand())).all()
