import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from xrapp.rig import ik

vectors = st.tuples(*[st.floats(-1, 1)] * 3)


@given(vectors, vectors)
def test_bones_keep_their_lengths_and_come_as_near_as_they_can(span, pole):
    first, second = map(np.array, ik.bend(span, 0.4, 0.3, pole))
    distance = np.linalg.norm(span)
    assert np.linalg.norm([first, second], axis=1) == pytest.approx([0.4, 0.3], abs=1e-6)
    assert np.linalg.norm(first + second - span) == pytest.approx(
        max(distance - 0.7, 0.1 - distance, 0), abs=1e-6
    )


def test_limb_bends_towards_the_pole():
    assert ik.bend((0.0, -0.8, 0.0), 0.5, 0.5, (0.0, 5.0, -1.0))[0] == pytest.approx((0, -0.4, -0.3))


def test_pole_on_the_line_still_gives_a_bend():
    first, _ = ik.bend((0.0, 0.0, 0.8), 0.5, 0.5, (0.0, 0.0, 1.0))
    assert np.hypot(*first[:2]) == pytest.approx(0.3)


def test_softened_distance_rises_steadily_and_never_reaches_full_length():
    distances = np.linspace(0.5, 1.2, 500)
    soft = np.array([ik.soften(distance, 0.8, 0.02) for distance in distances])
    assert (np.diff(soft) > 0).all() and (soft < 0.8).all() and (soft <= distances + 1e-12).all()
    assert soft[distances < 0.7] == pytest.approx(distances[distances < 0.7], abs=1e-4)


def test_aim_recovers_a_rotation_from_bone_and_hinge():
    rest = (0.3, 0.0, 0.0), (0.0, 1.0, 0.0)
    for turn in Rotation.random(50, random_state=1):
        found = Rotation.from_quat(ik.aim(*rest, *map(tuple, turn.apply(rest))))
        assert (found * turn.inv()).magnitude() < 1e-9


@pytest.mark.parametrize("sign", [1, -1])
def test_twist_ignores_the_swing_and_the_quaternions_sign(sign):
    turn = Rotation.from_rotvec((0, 0.7, 0.4)) * Rotation.from_rotvec((-2.5, 0, 0))
    assert ik.twist_about(tuple(sign * turn.as_quat()), (1.0, 0.0, 0.0)) == pytest.approx(-2.5)


def test_ramp_is_max_with_zero_but_for_its_rounded_corner():
    xs = np.linspace(-1, 1, 2001)
    ys = np.array([ik.ramp(x, 0.2) for x in xs])
    assert ys[np.abs(xs) > 0.2] == pytest.approx(np.maximum(xs, 0)[np.abs(xs) > 0.2])
    assert np.abs(np.diff(ys, 2)).max() / 1e-6 < 2.51
