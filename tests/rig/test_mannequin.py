import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from xrapp.rig import humanoid, kinematics
from xrapp.rig.avatars.bones import FIRST_HALF, HALF_TWIST, HALVED
from xrapp.rig.avatars.mannequin import mannequin
from xrapp.rig.body import Body
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import DEFAULT_OFFSETS, HAND, INDEX, PARENTS
from xrapp.rig.mesh import skin
from xrapp.spatial import quat


def posed(offsets=DEFAULT_OFFSETS, **degrees):
    local = np.zeros((22, 3))
    for name, turn in degrees.items():
        local[INDEX[name]] = np.radians(turn)
    rotations = kinematics.world_rotations(PARENTS, quat.from_rotvec(local))
    return Clip("pose", 30, offsets, offsets[:1], rotations[None]).body(0)


def points(body, hide_head=False):
    return skin(mannequin().meshes[0], mannequin().matrices(body, hide_head=hide_head))[0]


def volume(body):
    a, b, c = points(body)[mannequin().meshes[0].triangles.T]
    return np.sum(a * np.cross(b, c)) / 6


def test_the_surface_is_closed_and_faces_outwards():
    (mesh,) = mannequin().meshes
    _, welded = np.unique(mesh.vertices.round(7) + 0.0, axis=0, return_inverse=True)
    corners = welded.ravel()[mesh.triangles]
    edges = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2).tolist()
    assert sorted(edges) == sorted([b, a] for a, b in edges)
    assert 10_000 < len(mesh.triangles) < 14_500
    assert 0.055 < volume(Body.t_pose()) < 0.08
    np.testing.assert_allclose(mesh.weights.sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(4))
def test_it_fits_each_person_from_soles_to_cuffs(seed):
    random = np.random.default_rng(seed)
    offsets = DEFAULT_OFFSETS * random.uniform(0.7, 1.15) * random.uniform(0.9, 1.1, (22, 1))
    offsets[18:] = offsets[14:18] * (-1, 1, 1)
    offsets[0, 1] = 0.02 - offsets[14:18, 1].sum()
    body = Body.t_pose(offsets)
    vertices = points(body)
    soles = vertices[vertices[:, 1] < 0.001]
    assert abs(vertices[:, 1].min()) < 1e-4 and np.ptp(soles[:, 2]) > 0.12 * body.eyes.position[1]
    np.testing.assert_allclose(
        [vertices[:, 0].min(), vertices[:, 0].max()], body.positions[HAND, 0], atol=1e-4
    )
    assert 0.07 < vertices[:, 1].max() - body.eyes.position[1] < 0.13


def test_the_cuff_bends_with_the_hand():
    straight, bent = posed(), posed(rightHand=(0, 0, 60))
    on_cuff = mannequin().meshes[0].joints[:, 0] == HAND[1]
    a, b = ((points(body)[on_cuff] - body.positions[HAND[1]]) for body in (straight, bent))
    assert on_cuff.sum() > 100
    np.testing.assert_allclose(quat.rotate(bent.rotations[HAND[1]], a), b, atol=1e-5)


def test_a_skeleton_with_bones_of_no_length_keeps_its_trunk():
    offsets = DEFAULT_OFFSETS.copy()
    for joint, children in ((1, [2]), (6, [7]), (10, [11])):
        offsets[children] += offsets[joint]
        offsets[joint] = 0
    np.testing.assert_allclose(points(Body.t_pose(offsets)), points(Body.t_pose()), atol=1e-5)


@pytest.mark.parametrize("joint", ["rightHand", "rightLowerArm"])
@pytest.mark.parametrize("degrees", [-120, 90])
def test_a_twisted_forearm_keeps_its_girth(joint, degrees):
    before, after = points(Body.t_pose()), points(posed(**{joint: (degrees, 0, 0)}))
    forearm = (before[:, 0] > 0.45) & (before[:, 0] < 0.72)
    radii = [np.linalg.norm(each[forearm, 1:] - (1.415, 0), axis=1) for each in (before, after)]
    assert (radii[1] >= 0.85 * radii[0] - 1e-6).all()


def test_a_crouch_with_raised_arms_keeps_the_volume():
    legs = {
        side + name: (x, 0, 0)
        for side in ("left", "right")
        for name, x in (("UpperLeg", 100), ("LowerLeg", -120))
    }
    crouch = posed(**legs, leftUpperArm=(0, 0, -60), rightUpperArm=(0, 80, 0), rightLowerArm=(0, 120, 0))
    assert volume(crouch) > 0.92 * volume(Body.t_pose())


@pytest.mark.parametrize("pitch", [30, 0, -70])
def test_a_hidden_head_leaves_the_eyes_free(pitch):
    body = posed(neck=(pitch / 3, 0, 0), head=(pitch * 2 / 3, 0, 0))
    assert np.linalg.norm(points(body) - body.eyes.position, axis=1).min() < 0.02
    assert np.linalg.norm(points(body, hide_head=True) - body.eyes.position, axis=1).min() > 0.08


def test_the_kernels_match_scipy():
    turns = np.random.default_rng(0).normal(0, 30, (22, 3))
    turns[[INDEX["leftLowerArm"], INDEX["leftHand"]]] = (0, -60, 0), (80, 0, 0)
    body = posed(**dict(zip(humanoid.NAMES, turns)))
    bones, rotations = mannequin().bones(body)[:, :7], Rotation.from_quat(body.rotations)
    for half, joint in enumerate(HALVED, FIRST_HALF):
        if joint != INDEX["rightLowerArm"]:
            assert (
                quat.angle_between(bones[half, 3:], rotations[[joint, PARENTS[joint]]].mean().as_quat())
                < 1e-5
            )
    assert quat.angle_between(bones[HALF_TWIST[0], 3:], rotations[[8, 9]].mean().as_quat()) < 1e-5
    moved = mannequin().matrices(body) @ np.linalg.inv(mannequin().matrices(Body.t_pose()))
    poses = [
        quat.to_transform(each[:, :3], each[:, 3:7]) for each in (bones, mannequin().bones(Body.t_pose()))
    ]
    np.testing.assert_allclose(moved, poses[0] @ np.linalg.inv(poses[1]), atol=1e-5)
