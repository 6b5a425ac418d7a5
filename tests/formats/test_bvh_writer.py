from dataclasses import replace

import numpy as np
import pytest
from requirements import need_module
from rigs import walk
from scipy.spatial.transform import Rotation

from xrapp.errors import XrappError
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.bvh_writer import write_bvh, write_skeleton_bvh
from xrapp.formats.clips.files import read_clips
from xrapp.rig import humanoid, kinematics
from xrapp.spatial import quat


def odd_clips():
    """Clips that the reader would be tempted to correct."""
    clip = walk(rate=72.0)
    yield clip
    yield replace(clip, hips=clip.hips + (3, 0.06, 0))
    yield replace(clip, hips=clip.hips * 0.6, offsets=clip.offsets * 0.6)
    wild = clip.rotations.copy()
    wild[:, 4:14] = Rotation.random(len(clip) * 10, np.random.default_rng(0)).as_quat().reshape(-1, 10, 4)
    yield replace(clip, rotations=wild)
    yield replace(clip, offsets=clip.offsets + np.random.default_rng(0).normal(0, 0.01, (22, 3)))


@pytest.mark.parametrize("clip", list(odd_clips()))
def test_our_own_export_reads_back_as_it_was(tmp_path, clip):
    write_bvh(tmp_path / "a.bvh", clip)
    (back,) = read_clips(tmp_path / "a.bvh")
    assert back.rate == clip.rate
    np.testing.assert_allclose(back.positions(), clip.positions(), atol=1e-6)
    np.testing.assert_allclose(back.offsets[1:], clip.offsets[1:], atol=1e-6)
    assert quat.angle_between(back.rotations, clip.rotations).max() < 1e-6


def test_an_independent_reader_finds_the_same_joints(tmp_path):
    write_bvh(tmp_path / "a.bvh", walk())
    theirs = need_module("pybvh").read_bvh_file(tmp_path / "a.bvh")
    joints = [theirs.node_index[name] for name in humanoid.NAMES]
    np.testing.assert_allclose(theirs.node_positions()[:, joints] / 100, walk().positions(), atol=1e-6)


def test_any_tree_is_written_also_at_gimbal_lock_and_with_sliding_joints(tmp_path):
    random = np.random.default_rng(1)
    parents, names = np.array([-1, 0, 0, 1, 2]), ["pelvis", "left thigh", "b", "b", "足"]
    angles = random.uniform(-180, 180, (30, 3))
    angles[:20, 1] = [90, -90] * 10
    local = Rotation.from_euler("ZXY", angles, degrees=True).as_quat().reshape(6, 5, 4)
    offsets, root = np.tile(random.normal(size=(5, 3)), (6, 1, 1)), random.normal(size=(6, 3))
    offsets[:, 3] += random.normal(size=(6, 3))
    write_skeleton_bvh(tmp_path / "a.bvh", names, parents, offsets, root, local, 100.0)
    take = read_bvh(tmp_path / "a.bvh")
    joints = [take.names.index(name) for name in ("pelvis", "left_thigh", "b", "b_", "足")]
    wanted = kinematics.world_positions(parents, offsets, root, kinematics.world_rotations(parents, local))
    np.testing.assert_allclose(take.positions[:, joints] / 100, wanted, atol=1e-6)


def test_gaps_are_refused_and_leave_no_file(tmp_path):
    clip = walk()
    clip.hips[5] = np.nan
    with pytest.raises(XrappError, match="gaps"):
        write_bvh(tmp_path / "a.bvh", clip)
    assert not list(tmp_path.iterdir())
