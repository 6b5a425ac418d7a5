import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shoulders import one_of_each, random_rotations

from xrapp.rig.limits.kinds import ORDERS, UNLIMITED, Box, Cone, Surface
from xrapp.rig.limits.limit import even_rotations, mirror
from xrapp.spatial import quat

Q = random_rotations(400)
each_kind = pytest.mark.parametrize("limit", one_of_each(), ids=lambda limit: limit.kind)


@pytest.mark.parametrize("order", ORDERS)
def test_box_agrees_with_scipy_in_every_euler_order(order):
    box = Box(order, np.array([-2.0, 0.2, -1.0]), np.array([1.5, 1.4, 2.5]))
    angles = Rotation.from_quat(Q).as_euler(order)
    assert np.array_equal(box.contains(Q), ((angles >= box.low) & (angles <= box.high)).all(axis=1))


def test_box_reaches_through_gimbal_lock_and_half_a_turn():
    box = Box("XYZ", np.radians([170, 60, -10]), np.radians([200, 120, 10]))
    angles = [(195, 110, 5), (180, 90, 0), (175, 125, 0), (160, 70, 0)]
    assert box.contains(Rotation.from_euler("XYZ", angles, degrees=True).as_quat()).tolist() == [1, 1, 0, 0]


def test_cone_is_an_ellipse_of_swings_with_a_range_of_twist():
    cone = Cone(quat.IDENTITY, quat.IDENTITY, np.array([1.2, 0.5]), np.array([-0.3, 0.9]))
    twist, y, z = np.random.default_rng(0).uniform(-1.5, 1.5, (3, 2000))
    turns = Rotation.from_rotvec(np.c_[0 * y, y, z]) * Rotation.from_rotvec(np.c_[twist, 0 * y, 0 * y])
    expected = (np.hypot(y / 1.2, z / 0.5) <= 1) & (np.abs(twist - 0.3) <= 0.6)
    assert np.array_equal(cone.contains(turns.as_quat()), expected)


def test_surface_is_the_level_set_of_its_spheres_fields():
    surface = one_of_each()[-1]
    fields = np.exp((surface.radii - quat.angle_between(Q[:, None], surface.centres)) / surface.blend)
    assert surface.distance(Q) == pytest.approx(-surface.blend * np.log(fields.sum(axis=1)))


def test_volume_is_the_haar_measure():
    assert Surface(Q[:1], np.array([1.5])).volume() == pytest.approx(
        (1.5 - math.sin(1.5)) / math.pi, rel=0.01
    )
    box = Box("ZYZ", np.array([0, 0.3, 0]), np.array([2, 1.2, 3]))
    assert box.volume() == pytest.approx(6 * (math.cos(0.3) - math.cos(1.2)) / (8 * math.pi**2), rel=0.01)
    assert UNLIMITED.volume(1000) == 1


@each_kind
def test_gradient_matches_finite_differences(limit):
    turn = np.random.default_rng(1).normal(size=(len(Q), 3)) * 1e-6
    after, before = (limit.distance(quat.mul(quat.from_rotvec(way), Q)) for way in (turn, -turn))
    assert (after - before) / 2 == pytest.approx((limit.gradient(Q) * turn).sum(axis=1), abs=1e-10)


@each_kind
def test_projection_is_allowed_and_no_allowed_rotation_is_nearer(limit):
    spread = even_rotations(200_000)
    brute = 2 * np.arccos(np.abs(Q @ spread[limit.contains(spread)].T).max(axis=1))
    projected = limit.project(Q)
    assert limit.contains(projected).all()
    assert (quat.angle_between(Q, projected) < brute + 0.01).all()
    assert limit.project(projected) == pytest.approx(projected, abs=1e-12)


@each_kind
def test_rotation_just_outside_moves_just_that_far(limit):
    far = Q[~limit.contains(Q)]
    edge = limit.project(far)
    near = quat.slerp(edge, far, 0.005 / quat.angle_between(edge, far))
    assert quat.angle_between(near, limit.project(near)).max() < 0.0055


@each_kind
def test_q_and_minus_q_give_the_same_answer(limit):
    q = np.vstack([Q, np.eye(4), quat.normalize([(1, 1, 0, 0), (0, 1, -1, 0)])])
    assert np.array_equal(limit.distance(q), limit.distance(-q))
    assert np.array_equal(limit.gradient(q), limit.gradient(-q))
    assert quat.angle_between(limit.project(q), limit.project(-q)).max() < 1e-12


@each_kind
def test_mirrored_limit_allows_the_mirror_images(limit):
    assert limit.mirrored().distance(mirror(Q)) == pytest.approx(limit.distance(Q))


@each_kind
def test_growing_moves_the_boundary_and_shrinking_leaves_something(limit):
    inside = limit.project(Q)
    assert limit.grown(0.1).distance(inside).max() == pytest.approx(-0.1, abs=0.01)
    assert limit.grown(-9).contains(limit.grown(-9).project(Q)).all()


@each_kind
def test_one_quaternion_of_any_length_is_taken_and_nan_is_never_allowed(limit):
    assert limit.distance(tuple(3 * Q[0])) == pytest.approx(limit.distance(Q)[0])
    lost = np.array([0, np.nan, 0, 1])
    assert not limit.contains(lost) and not limit.contains([lost]).any()
    assert np.isnan(limit.project(lost)).any()
    with pytest.raises(ValueError, match="quaternions"):
        limit.contains(np.zeros(3))
