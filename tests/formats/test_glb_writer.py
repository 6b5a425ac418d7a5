import numpy as np
import pytest
from requirements import need_module
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.formats.avatars.reader import load_avatar
from xrapp.formats.clips.glb_writer import write_glb, write_skeleton_glb
from xrapp.rig import humanoid, kinematics
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.spatial import quat


def dance(frames=12):
    random = np.random.default_rng(0)
    rotations = kinematics.world_rotations(
        humanoid.PARENTS, quat.from_rotvec(random.normal(0, 0.5, (frames, 22, 3)))
    )
    return Clip("踊り", 90, humanoid.DEFAULT_OFFSETS * 1.1, random.normal(size=(frames, 3)), rotations)


def played(path):
    """Return the key times and each joint's world positions, by pygltflib and scipy."""
    file = need_module("pygltflib").GLTF2().load(str(path))

    def read(index):
        accessor = file.accessors[index]
        view = file.bufferViews[accessor.bufferView]
        content = file.binary_blob()[view.byteOffset : view.byteOffset + view.byteLength]
        return np.frombuffer(content, "<f4").reshape(accessor.count, -1).astype(float)

    (animation,) = file.animations
    keys = {
        (c.target.node, c.target.path): read(animation.samplers[c.sampler].output) for c in animation.channels
    }
    positions = {}

    def visit(index, origin, turn):
        node = file.nodes[index]
        origin = origin + turn.apply(keys.get((index, "translation"), node.translation or (0, 0, 0)))
        turn = turn * Rotation.from_quat(keys.get((index, "rotation"), (0, 0, 0, 1)))
        positions[node.name] = origin
        for child in node.children:
            visit(child, origin, turn)

    for root in file.scenes[file.scene].nodes:
        visit(root, np.zeros(3), Rotation.identity())
    return read(animation.samplers[0].input)[:, 0], positions


def test_an_independent_reader_finds_the_same_joints(tmp_path):
    clip = dance()
    write_glb(tmp_path / "a.glb", clip)
    times, positions = played(tmp_path / "a.glb")
    np.testing.assert_allclose(times, np.arange(len(clip)) / 90, atol=1e-7)
    np.testing.assert_allclose(
        np.stack([positions[n] for n in humanoid.NAMES], axis=1), clip.positions(), atol=1e-5
    )


def test_the_exported_figure_stands_on_the_floor_with_hands_and_can_be_worn(tmp_path):
    clip = dance(1)
    write_glb(tmp_path / "a.glb", clip)
    low, high = need_module("trimesh").load(tmp_path / "a.glb").bounds
    assert abs(low[1]) < 0.003 and high[1] == pytest.approx(1.9, abs=0.02) and high[0] > 0.6
    body, ends = Body.t_pose(clip.offsets), [humanoid.HEAD, *humanoid.HAND, *humanoid.TOES]
    assert np.abs(load_avatar(tmp_path / "a.glb").bones(body)[ends, :3] - body.positions[ends]).max() < 0.01


def test_any_skeleton_may_slide_have_gaps_and_have_several_roots(tmp_path):
    random = np.random.default_rng(1)
    positions, rotations = random.normal(size=(5, 4, 3)), quat.normalize(random.normal(size=(5, 4, 4)))
    positions[2] = np.nan
    write_skeleton_glb(
        tmp_path / "a.glb",
        "abcd",
        np.array([2, -1, -1, 0]),
        np.ones((4, 3)),
        np.arange(5.0),
        positions,
        rotations,
    )
    times, found = played(tmp_path / "a.glb")
    assert times.tolist() == [0, 1, 3, 4]
    np.testing.assert_allclose(
        np.stack([found[name] for name in "abcd"], axis=1), positions[[0, 1, 3, 4]], atol=1e-5
    )


def test_a_clip_without_a_pose_leaves_no_file(tmp_path):
    clip = dance()
    clip.hips[:] = np.nan
    with pytest.raises(XrappError, match="no frame"):
        write_glb(tmp_path / "a.glb", clip)
    assert not list(tmp_path.iterdir())
