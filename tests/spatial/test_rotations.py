import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from xrapp.rig import humanoid, kinematics
from xrapp.spatial import quat, scalar
from xrapp.spatial.pose import Pose

RANDOM = np.random.default_rng(0)
A, B = (Rotation.from_quat(RANDOM.normal(size=(200, 4))) for _ in range(2))
VECTORS, OTHERS = RANDOM.normal(size=(2, 200, 3))


def each(function, *arrays):
    return np.array([function(*(tuple(a) if np.ndim(a) else float(a) for a in row)) for row in zip(*arrays)])


@pytest.fixture(params=["whole arrays", "kernels"])
def call(request):
    if request.param == "kernels":
        return lambda name, *arrays: each(getattr(scalar, name), *arrays)
    return lambda name, *arrays: getattr(quat, name)(*arrays)


def assert_same(quaternions, rotations):
    assert (Rotation.from_quat(quaternions) * rotations.inv()).magnitude().max() < 1e-9


def test_products_inverses_and_turned_vectors_equal_scipys(call):
    assert_same(call("mul", A.as_quat(), B.as_quat()), A * B)
    assert_same(call("inverse", A.as_quat()), A.inv())
    np.testing.assert_allclose(call("rotate", A.as_quat(), VECTORS), A.apply(VECTORS), atol=1e-12)


@pytest.mark.parametrize("size", [0.0, 1e-10, 0.7])
def test_rotation_vectors_equal_scipys_also_near_zero(call, size):
    turns = Rotation.from_rotvec(VECTORS * size)
    assert_same(call("from_rotvec", VECTORS * size), turns)
    np.testing.assert_allclose(call("to_rotvec", -turns.as_quat()), turns.as_rotvec(), atol=1e-12)


def test_slerp_takes_the_short_way(call):
    expected = Rotation.concatenate([Slerp([0, 1], Rotation.concatenate([a, b]))(0.3) for a, b in zip(A, B)])
    assert_same(call("slerp", A.as_quat(), B.as_quat(), np.full(200, 0.3)), expected)


@pytest.mark.parametrize("ends", [OTHERS, VECTORS, -VECTORS], ids=["any", "equal", "opposite"])
def test_between_brings_one_direction_to_the_other(call, ends):
    turned = Rotation.from_quat(call("between", VECTORS, ends)).apply(quat.normalize(VECTORS))
    np.testing.assert_allclose(turned, quat.normalize(ends), atol=1e-7)


def test_heading_survives_looking_straight_down(call):
    headings = np.linspace(-3, 3, 25)
    turns = Rotation.from_euler("YX", np.column_stack([headings, np.full(25, -np.pi / 2)]))
    np.testing.assert_allclose(call("heading", turns.as_quat()), headings, atol=1e-9)


def test_matrices_round_trip_also_at_half_turns():
    turns = Rotation.concatenate([A, Rotation.from_rotvec(np.pi * np.eye(3))])
    np.testing.assert_allclose(quat.to_matrix(turns.as_quat()), turns.as_matrix(), atol=1e-12)
    assert_same(quat.from_matrix(turns.as_matrix()), turns)


def test_unroll_leaves_no_sign_flip():
    smooth = quat.from_heading(np.linspace(0, 12, 200))
    flipped = smooth * np.where(VECTORS[:, :1] > 0, 1, -1)
    np.testing.assert_allclose(np.abs(np.sum(quat.unroll(flipped) * smooth)), 200)


def test_poses_compose_as_their_matrices():
    a, b = Pose.of(VECTORS[0], A[0].as_quat()), Pose.of(VECTORS[1], B[0].as_quat())
    np.testing.assert_allclose(a.matrix()[:3, :3], A[0].as_matrix(), atol=1e-12)
    np.testing.assert_allclose((a @ b.inverse()).matrix(), a.matrix() @ np.linalg.inv(b.matrix()), atol=1e-12)
    np.testing.assert_allclose(a.apply_rows(np.hstack(b)[None])[0], np.hstack(a @ b), atol=1e-12)


def test_heading_90_faces_minus_x():
    np.testing.assert_allclose(Pose.on_floor(0, 0, np.pi / 2).rotate((0, 0, -1)), (-1, 0, 0), atol=1e-12)


def test_forward_kinematics_equals_a_chain_of_matrices():
    local = A[:22].as_quat()
    world = kinematics.world_rotations(humanoid.PARENTS, local)
    positions = kinematics.world_positions(humanoid.PARENTS, VECTORS[:22], VECTORS[0], world)
    chain = quat.to_transform(VECTORS[:22], local)
    for joint in range(1, 22):
        chain[joint] = chain[humanoid.PARENTS[joint]] @ chain[joint]
    np.testing.assert_allclose(positions, chain[:, :3, 3], atol=1e-12)
    assert_same(kinematics.local_rotations(humanoid.PARENTS, world), A[:22])
