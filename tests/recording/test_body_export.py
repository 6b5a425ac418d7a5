"""A recorded body in BVH and GLB, as readers other than ours see it."""

import numpy as np
import pytest
from requirements import need_module
from scipy.spatial.transform import Rotation
from takes import arrays, play

from xrapp.errors import XrappWarning
from xrapp.formats.gltf.animations import read_animations
from xrapp.formats.gltf.document import read_document
from xrapp.formats.gltf.nodes import read_nodes
from xrapp.recording.body_clip import body_track, evenly
from xrapp.rig import humanoid
from xrapp.rig.body import Body
from xrapp.tools.convert import convert
from xrapp.tracking.streams.body import body_arrays


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """A tall person stands up, on ticks that jitter and stall once."""
    folder = tmp_path_factory.mktemp("export")
    steps = np.random.default_rng(0).uniform(0.009, 0.013, 300)
    steps[50] = 0.045
    time = np.cumsum(steps)
    head = np.outer(np.interp(time, [0.2, 1], [1.2, 1.85]), (0, 1, 0))
    np.savez(
        folder / "a.npz",
        time=time,
        **{"head/position": head, "head/rotation": np.tile((0, 0, 0, 1), (300, 1))},
    )
    play(folder / "a.npz", record=folder / "a.mcap")
    return folder / "a.mcap"


def bvh_positions(path, adds):
    """Return metres (T, 22, 3), for a reader that `adds` position channels to OFFSET or replaces it."""
    hierarchy, motion = path.read_text().split("MOTION")
    columns, stack, found = np.loadtxt(motion.splitlines()[3:]), [(0, Rotation.identity())], {}
    for word, *rest in map(str.split, hierarchy.splitlines()):
        if word in ("ROOT", "JOINT", "End"):
            name = rest[0]
            stack.append(stack[-1])
        elif word == "OFFSET":
            offset = np.array(rest, float)
        elif word == "CHANNELS":
            own, columns = np.hsplit(columns, [int(rest[0])])
            origin, turn = stack[-1]
            found[name] = origin + turn.apply(own[:, :3] + adds * offset if rest[0] == "6" else offset)
            stack[-1] = found[name], turn * Rotation.from_euler("ZXY", own[:, -3:], degrees=True)
        elif word == "}":
            stack.pop()
    return np.stack([found[name] for name in humanoid.NAMES], axis=1) / 100


@pytest.mark.parametrize("adds", [False, True])
def test_bvh_has_each_ticks_joints_while_the_height_calibrates(take, tmp_path, adds):
    with pytest.warns(XrappWarning, match="--rigid"):
        convert([take], tmp_path / "a.bvh")
    recorded = arrays(take)["body/positions"]
    np.testing.assert_allclose(bvh_positions(tmp_path / "a.bvh", adds), recorded, atol=1e-4)
    # Our own reader fixes the bones, and must not take a link for a joint.
    bones = [
        each[-1, 1:] - each[-1, humanoid.PARENTS[1:]]
        for each in (recorded, arrays(tmp_path / "a.bvh")["body/positions"])
    ]
    assert np.ptp(np.divide(*np.linalg.norm(bones, axis=-1))) < 0.02


def test_rigid_bvh_opens_in_a_reader_of_fixed_bones(take, tmp_path):
    convert([take], tmp_path / "a.bvh", rigid=True)
    assert need_module("pybvh").read_bvh_file(tmp_path / "a.bvh").frame_count == 300


def test_glb_has_each_ticks_time_and_joints(take, tmp_path):
    convert([take], tmp_path / "a.glb")
    recorded, document = arrays(take), read_document(tmp_path / "a.glb")
    nodes, (animation,) = read_nodes(document), read_animations(document)
    np.testing.assert_allclose(animation.channels[0].times, recorded["time"], atol=1e-6)
    positions = nodes.world(animation.sample(nodes, recorded["time"]))[:, :22, :3, 3]
    np.testing.assert_allclose(positions, recorded["body/positions"], atol=1e-4)


def test_a_gap_is_filled_in_time_and_a_teleport_is_not_crossed():
    time = np.r_[np.arange(20), np.arange(20) + 100] / 90
    joints = np.tile(Body.t_pose().joints, (40, 1, 1))
    joints[20:, :, 0] += 5
    columns = {"time": time, "body/names": np.array(humanoid.NAMES)}
    clip = evenly(body_track(columns | body_arrays(joints[..., :3], joints[..., 3:]), "a")).clip
    assert len(clip) == 120 and clip.rate == pytest.approx(90) and set(clip.hips[:, 0]) == {0, 5}
