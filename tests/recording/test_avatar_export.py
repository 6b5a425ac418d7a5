"""A GLB holds the person's own avatar, with the hands, eyes and face that were measured."""

import shutil

import numpy as np
import pytest
from characters import character, without, write_character
from requirements import need_module

import xrapp
from xrapp.errors import XrappError, XrappWarning
from xrapp.formats.avatars.reader import load_avatar
from xrapp.formats.clips.files import read_clips
from xrapp.formats.gltf.accessors import read_floats, read_indices
from xrapp.formats.gltf.animations import read_animations
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.meshes import read_parts
from xrapp.formats.gltf.nodes import read_nodes
from xrapp.hands import hand
from xrapp.rig.mesh import skin
from xrapp.tools.convert import convert

SCRIPT = """
[[step]]
seconds = 0
head = { position = [0, 1.2, 0], look = [0, -30] }
right = { position = [0.18, 0.8, -0.5], pose = "spread" }
[[step]]
seconds = 0.4
right = { position = [0.18, 0.95, -0.25], pose = "pinch", rotation = [0, 0, -70] }
expression = { jaw_drop = 0.6 }
[[step]]
seconds = 0.1
"""
TIPS = {"rightIndexTip": hand.INDEX_TIP, "rightThumbTip": hand.THUMB_TIP}


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """Return the folder of `take.mcap`, made in `me.glb`, and its States."""
    folder = tmp_path_factory.mktemp("export")
    (folder / "models").mkdir()
    (folder / "s.toml").write_text(SCRIPT)
    model = write_character(folder / "models/me.glb", character())
    with xrapp.run(
        f"simulator:{folder / 's.toml'}", headless=True, avatar=model, record=folder / "take.mcap"
    ) as run:
        return folder, list(run)


def played(path, frames):
    """Return each node's positions (T, 3) by name, and the skinned vertices (T, V, 3)."""
    document = read_document(path)
    nodes, (animation,) = read_nodes(document), read_animations(document)
    worlds = nodes.world(animation.sample(nodes, np.array(frames) / 90))
    parts = read_parts(document, nodes)
    vertices = [np.vstack([skin(p.mesh, p.skin.matrices(world))[0] for p in parts]) for world in worlds]
    return dict(zip(nodes.names, worlds[:, :, :3, 3].swapaxes(0, 1))), np.array(vertices)


def assert_on_the_tracked_hand(path, states):
    frames = [0, 20, len(states) - 1]
    places, vertices = played(path, frames)
    truth = np.array([states[frame].me.hands[1].hand.positions for frame in frames])
    for name, joint in TIPS.items():
        assert np.abs(places[name] - truth[:, joint]).max() < 0.001
        assert np.linalg.norm(vertices - truth[:, None, joint], axis=2).min(axis=1).max() < 0.008
    return vertices[-1]


def test_export_is_the_worn_avatar_as_it_was_drawn(take, tmp_path):
    folder, states = take
    convert([folder / "take.mcap"], tmp_path / "a.glb")
    avatar, me = load_avatar(folder / "models/me.glb"), states[-1].me
    drawn = skin(avatar.meshes[0], avatar.matrices(me.body, (None, me.hands[1].hand.joints)))[0]
    assert np.abs(assert_on_the_tracked_hand(tmp_path / "a.glb", states) - drawn).max() < 0.003
    wrist = read_clips(tmp_path / "a.glb")[0].positions()[-1, 13]
    assert wrist[::2] == pytest.approx(me.hands[1].hand.positions[hand.WRIST, ::2], abs=0.03)


def test_mannequin_stands_in_for_a_missing_avatar_with_moving_fingers(take, tmp_path):
    folder, states = take
    (folder / "models").rename(folder / "gone")
    try:
        with pytest.warns(XrappWarning, match="'me', which is not here"):
            convert([folder / "take.mcap"], tmp_path / "a.glb")
    finally:
        (folder / "gone").rename(folder / "models")
    assert len(assert_on_the_tracked_hand(tmp_path / "a.glb", states)) > 2000


def test_avatar_that_moved_is_found_beside_the_recording_and_never_replaced(take, tmp_path):
    folder, _ = take
    shutil.copy(folder / "take.mcap", tmp_path)
    shutil.move(folder / "models/me.glb", tmp_path / "Me.GLB")
    try:
        with pytest.raises(XrappError, match="is the avatar"):
            convert([tmp_path / "take.mcap"], tmp_path / "Me.GLB", force=True)
    finally:
        shutil.move(tmp_path / "Me.GLB", folder / "models/me.glb")


def test_model_without_fingers_gets_the_hand_mesh(take, tmp_path):
    folder, states = take
    model = write_character(
        tmp_path / "m.glb", without(character(), *(n for n in character() if n[-1].isdigit()))
    )
    convert([folder / "take.mcap"], tmp_path / "a.glb", avatar=model)
    assert_on_the_tracked_hand(tmp_path / "a.glb", states)


def test_rigid_export_only_turns_its_bones(take, tmp_path):
    convert([take[0] / "take.mcap"], tmp_path / "a.glb", rigid=True)
    (animation,) = need_module("pygltflib").GLTF2().load(str(tmp_path / "a.glb")).animations
    assert {(c.target.node, c.target.path) for c in animation.channels if c.target.path != "rotation"} == {
        (0, "translation")
    }


def test_valid_avatar_keeps_its_look_and_its_face_moves(take, tmp_path, data):
    folder, states = take
    source = data / "models/valid/Asian_M_1_Casual.glb"
    convert([folder / "take.mcap"], tmp_path / "a.glb", avatar=source)
    assert_on_the_tracked_hand(tmp_path / "a.glb", states)
    avatar, document = load_avatar(source), read_document(tmp_path / "a.glb")
    before, after = avatar.meshes[0].material, read_parts(document, read_nodes(document))[0].mesh.material
    np.testing.assert_array_equal(after.colour_map.picture.pixels, before.colour_map.picture.pixels)
    assert after.roughness == before.roughness
    assert [name.split(".")[1] for name in document.root["meshes"][0]["extras"]["targetNames"]] == [
        "MouthOpen_h",
        "t_MouthOpen_h",
    ]
    (primitive,) = document.root["meshes"][0]["primitives"]
    joints = read_indices(document, primitive["attributes"]["JOINTS_0"], 4)
    weights = read_floats(document, primitive["attributes"]["WEIGHTS_0"], 4)
    # glTF forbids a joint that is listed twice for a vertex.
    assert np.diff(np.sort(np.where(weights > 0, joints, -1 - np.arange(4)), axis=1), axis=1).all()
