import numpy as np
import pytest

from xrapp.rig import humanoid, kinematics
from xrapp.spatial import quat
from xrapp.stage.blending import Inertialiser, difference, displace
from xrapp.stage.joining import join

OFFSETS, PARENTS = humanoid.DEFAULT_OFFSETS, humanoid.PARENTS
ENDS = [humanoid.HEAD, *humanoid.HAND]


def posed(turns, hips=(0, 0.9, 0)):
    world = kinematics.world_rotations(PARENTS, quat.from_rotvec(turns))
    return np.hstack([kinematics.world_positions(PARENTS, OFFSETS, np.array(hips, float), world), world])


def bent(seed):
    turns = np.random.default_rng(seed).normal(0, 0.1, (22, 3))
    turns[humanoid.LOWER_ARM, 1], turns[humanoid.LOWER_LEG, 0] = (-1.3, 1.3), -0.9
    return posed(turns)


def same(a, b, tolerance=1e-6):
    return (
        np.allclose(a[:, :3], b[:, :3], atol=tolerance)
        and quat.angle_between(a[:, 3:], b[:, 3:]).max() < 1e-3
    )


def test_a_difference_takes_one_pose_to_the_other():
    a, b = posed(np.random.default_rng(0).normal(size=(22, 3)), (1, 2, 3)), bent(1)
    assert same(displace(b, OFFSETS, difference(a, b)), a)


def test_a_glide_keeps_place_and_speed_across_a_cut():
    glide, shown = Inertialiser(), []
    for tick in range(120):
        source = bent(0) + np.eye(7)[0] * tick / 90 if tick < 10 else bent(1)
        shown.append(glide.step(1 / 90, source, OFFSETS, cut=tick == 10)[0])
        glide.note(1 / 90, shown[-1], OFFSETS)
    assert np.abs(np.diff(np.array(shown)[..., :3], 2, axis=0)).max() < 0.008
    assert same(shown[-1], bent(1))


@pytest.mark.parametrize("seed", range(4))
def test_joining_puts_head_and_hands_on_target_and_leaves_the_feet(seed):
    fitted = bent(seed)
    assert same(join(fitted, OFFSETS, fitted[ENDS], np.ones(2), (0.0, 0.0, 0.0)), fitted, 1e-4)
    targets = fitted[ENDS]
    targets[:, :3] += np.random.default_rng(seed).uniform(-0.03, 0.03, (3, 3))
    targets[:, 3:] = quat.mul(quat.from_heading(0.3), targets[:, 3:])
    joined = join(fitted, OFFSETS, targets, np.ones(2), (0.02, 0.0, 0.0))
    assert same(joined[ENDS], targets) and same(
        joined[list(humanoid.FOOT)], fitted[list(humanoid.FOOT)], 0.008
    )
    assert np.allclose(
        kinematics.world_positions(PARENTS, OFFSETS, joined[0, :3], joined[:, 3:]), joined[:, :3]
    )


def test_an_elbow_does_not_snap_as_a_punch_straightens_it():
    turns = np.zeros((22, 3))
    turns[humanoid.UPPER_ARM, 1], turns[humanoid.LOWER_ARM, 1] = (-1.3, 1.3), (-0.6, 0.6)
    fitted, elbows = posed(turns), []
    for way in np.linspace(0, 0.05, 26):
        targets = fitted[ENDS]
        targets[1:, 2] -= way
        joined = join(fitted, OFFSETS, targets, np.ones(2), (0.0, 0.0, 0.0))
        assert same(joined[ENDS], targets, 1e-3)
        elbows.append(joined[humanoid.LOWER_ARM[0], :3])
    assert np.linalg.norm(np.diff(elbows, 2, axis=0), axis=1).max() < 0.003
