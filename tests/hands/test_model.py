from dataclasses import replace

import numpy as np
import pytest
from sample_hands import STILL_NAMES, posed_hand, still_hand
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from xrapp.hands import skeleton
from xrapp.hands.hand import TIPS, WRIST
from xrapp.hands.model import HandModel, builtin_hand
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import skin
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose


def skinned(model, hand):
    return skin(model.meshes[0], model.matrices(hand))[0]


def volume(vertices, triangles):
    return np.linalg.det((vertices - vertices.mean(axis=0))[triangles]).sum() / 6


def check_fits(hand):
    model = builtin_hand(hand.side)
    mesh, vertices = model.meshes[0], skinned(model, hand)
    assert volume(vertices, mesh.triangles) / volume(mesh.vertices, mesh.triangles) == pytest.approx(
        1, abs=0.12
    )
    assert np.linalg.norm(vertices[:, None] - hand.positions[list(TIPS)], axis=2).min(axis=0).max() < 0.003
    before, after = (
        np.linalg.norm(np.diff(v[mesh.triangles], axis=1), axis=2) for v in (mesh.vertices, vertices)
    )
    assert (after - before).max() < 0.012  # The web between a straight finger and a closed one.


@pytest.mark.parametrize("side", Side)
def test_builtin_hand_is_one_closed_surface_without_handles(side):
    (mesh,) = builtin_hand(side).meshes
    starts, ends = mesh.triangles.ravel(), np.roll(mesh.triangles, 1, axis=1).ravel()
    edges = set(zip(starts.tolist(), ends.tolist()))
    assert len(edges) == len(starts)
    assert edges == {(b, a) for a, b in edges}
    assert connected_components(coo_array((np.ones(len(starts)), (starts, ends))))[0] == 1
    assert len(mesh.vertices) - len(edges) // 2 + len(mesh.triangles) == 2
    assert 6000 < len(mesh.triangles) < 10_000
    assert 0.3e-3 < volume(mesh.vertices, mesh.triangles) < 0.55e-3


def test_builtin_triangles_face_the_way_of_their_normals():
    (mesh,) = builtin_hand(Side.RIGHT).meshes
    a, b, c = mesh.vertices[mesh.triangles.T]
    assert (np.sum(np.cross(b - a, c - a) * mesh.normals[mesh.triangles].sum(axis=1), axis=1) > 0).all()


def test_builtin_weights_and_colours_are_sound():
    (mesh,) = builtin_hand(Side.LEFT).meshes
    np.testing.assert_allclose(mesh.weights.sum(axis=1), 1, atol=1e-6)
    assert mesh.weights.min() >= 0
    assert ((mesh.colours > 0.05) & (mesh.colours < 1)).all()


def test_wrist_stub_fits_a_forearm():
    vertices = builtin_hand(Side.LEFT).meshes[0].vertices
    np.testing.assert_allclose(np.ptp(vertices[vertices[:, 2] > 0], axis=0), (0.058, 0.042, 0.03), atol=0.003)


@pytest.mark.parametrize("name", POSES)
def test_skin_keeps_its_volume_and_reaches_the_tips_without_tearing(name):
    check_fits(posed_hand(name))


@pytest.mark.parametrize("name", STILL_NAMES)
def test_skin_fits_real_poses(data, name):
    check_fits(still_hand(data, name, Side.LEFT))


def test_matrices_are_pose_times_scale_times_inverse_bind():
    model, hand = builtin_hand(Side.RIGHT), posed_hand("pinch", scale=1.15)
    poses = quat.to_transform(hand.positions, hand.rotations) @ np.diag([1.15, 1.15, 1.15, 1])
    plain = poses @ np.linalg.inv(quat.to_transform(model.bind_poses[:, :3], model.bind_poses[:, 3:]))
    assert model.matrices(hand).dtype == np.float32
    np.testing.assert_allclose(model.matrices(hand), plain, atol=1e-5)


def test_firmwares_metacarpals_do_not_move_the_mesh():
    model, hand, other = builtin_hand(Side.RIGHT), posed_hand(), posed_hand()
    other.joints[list(skeleton.SYNTHETIC)] = other.joints[3]
    np.testing.assert_array_equal(model.matrices(hand), model.matrices(other))


def test_model_in_any_unit_and_place_is_scaled_to_the_user():
    model, away = builtin_hand(Side.RIGHT), Pose.of((40, 10, 0), (1, 2, 3, 4))
    vertices = quat.rotate(away.rotation, model.meshes[0].vertices * 100) + away.position
    poses = away.apply_rows(model.bind_poses * (100, 100, 100, 1, 1, 1, 1))
    other = HandModel(Side.RIGHT, [replace(model.meshes[0], vertices=vertices)], poses)
    wrist = posed_hand().positions[WRIST]
    wanted = (skinned(model, posed_hand("fist")) - wrist) * 0.8 + wrist
    np.testing.assert_allclose(skinned(other, posed_hand("fist", scale=0.8)), wanted, atol=1e-5)
