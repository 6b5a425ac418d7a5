import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xrapp.errors import XrappError
from xrapp.motion.generated.acting import Acting, Reach
from xrapp.motion.generated.route import Move, Route, steer
from xrapp.motion.generated.signals import ease
from xrapp.motion.generated.synthesis import synthesise
from xrapp.rig import humanoid
from xrapp.rig.humanoid import FOOT, HAND, HEAD, LOWER_LEG, TOES, UPPER_CHEST, UPPER_LEG, Side
from xrapp.spatial import quat


def steady(speed, **options):
    return synthesise("steady", steer([Move(5.0, (0.0, -speed), face=0.0)]), **options)


def left_knee(joints):
    thigh, shin = (quat.normalize(joints[:, j] - joints[:, j - 1]) for j in (LOWER_LEG[0], FOOT[0]))
    return np.degrees(np.arccos(np.sum(thigh * shin, axis=1)))


def palm(clip, side):
    hand = HAND[side]
    return clip.positions()[:, hand] + quat.rotate(clip.rotations[:, hand], humanoid.PALM_FROM_HAND[side])


def assert_feet_hold(clip):
    toes = clip.positions()[:, TOES] - humanoid.rest_positions(clip.offsets)[TOES, :] * (0, 1, 0)
    assert toes[..., 1].min() > -0.001
    down = clip.contacts & (toes[..., 1] < 0.001)
    assert np.linalg.norm(np.diff(toes, axis=0), axis=-1)[down[1:] & down[:-1]].max() < 0.002


def test_a_walk_is_upright_with_a_foot_always_down():
    clip = steady(1.3)
    joints = clip.positions()
    knee = left_knee(joints)
    assert clip.contacts.any(axis=1).all()
    assert np.median(knee[clip.contacts[:, 0]]) < 22
    assert knee.min() > 3 and 55 < knee.max() < 70
    assert 0.25 < (joints[:, TOES, 1] < 0.045).mean() < 0.6
    assert 0.02 < np.ptp(clip.hips[:, 1]) < 0.05


def test_a_walker_lands_on_the_heel_and_leaves_from_the_toe():
    clip = steady(1.3)
    toes_up = quat.rotate(clip.rotations[:, FOOT[0]], (0, 0, -1))[:, 1]
    change = np.diff(clip.contacts[:, 0].astype(int), prepend=clip.contacts[0, 0])
    assert toes_up[change > 0].min() > 0.2
    assert toes_up[change < 0].max() < -0.5


def test_a_run_has_a_flight_phase_in_which_the_hips_are_highest():
    clip = steady(3.4)
    flying = ~clip.contacts.any(axis=1)
    assert 0.25 < flying.mean() < 0.55
    assert not clip.contacts.all(axis=1).any()
    assert clip.hips[flying, 1].mean() > clip.hips[~flying, 1].mean() + 0.015


@pytest.mark.parametrize("speed", [1.3, 3.4, -1.0])
def test_arms_swing_against_the_legs(speed):
    joints = steady(speed).positions()
    hands, knees = (joints[:, pair[0], 2] - joints[:, pair[1], 2] for pair in (HAND, LOWER_LEG))
    assert np.corrcoef(hands, knees)[0, 1] < -0.6


def test_a_stand_keeps_both_feet_still_and_shifts_its_weight():
    clip = synthesise("idle", steer([Move(11.0)]))
    assert clip.contacts.all()
    assert np.ptp(clip.positions()[:, [*FOOT, *TOES]], axis=0).max() < 0.001
    assert np.ptp(clip.hips[:, 0]) > 0.04


def test_a_turn_on_the_spot_is_led_by_the_head_and_ends_with_the_feet_turned():
    clip = synthesise("turn", steer([Move(1.0), Move(3.0, face=math.pi / 2)]))
    headings = quat.heading(clip.rotations)
    assert np.argmax(headings[:, HEAD] > 0.8) < np.argmax(headings[:, 0] > 0.8) - 5
    assert headings[-1, FOOT] == pytest.approx(math.pi / 2, abs=0.45)


@pytest.mark.parametrize("first", Side)
def test_the_chosen_foot_sets_off(first):
    clip = synthesise("start", steer([Move(1.0), Move(2.0, (0.0, -1.2))]), first=first)
    assert np.argmin(clip.contacts[:, first]) < np.argmin(clip.contacts[:, 1 - first])


@pytest.mark.parametrize("speed", [0.4, 1.2, -0.8])
def test_sidesteps_do_not_cross_the_feet(speed):
    joints = synthesise("side", steer([Move(0.5), Move(3.0, (speed, 0.0), 0.0), Move(1.5)])).positions()
    assert (joints[:, FOOT[1], 0] - joints[:, FOOT[0], 0]).min() > 0.1


moves = st.builds(
    lambda seconds, speed, way, face: Move(seconds, (speed * math.sin(way), speed * math.cos(way)), face),
    st.floats(0.1, 1.5),
    st.just(0.0) | st.floats(0.05, 4.5),
    st.floats(-math.pi, math.pi),
    st.none() | st.floats(-math.pi, math.pi),
)


@settings(max_examples=60)
@given(st.lists(moves, min_size=1, max_size=5))
def test_any_course_is_followed_with_toes_above_the_floor(course):
    route = steer(course)
    clip = synthesise("any", route)
    assert len(clip) == len(route)
    assert np.linalg.norm(clip.rotations, axis=-1) == pytest.approx(1)
    assert np.abs(clip.hips[:, ::2] - route.positions).max() < 0.08
    assert clip.positions()[:, TOES, 1].min() > 0.019


@pytest.mark.parametrize("size", [0.7, 1.15])
def test_other_proportions_keep_their_feet_planted(size):
    offsets = humanoid.DEFAULT_OFFSETS * size
    offsets[LOWER_LEG, :] += (0.0, 0.02, -0.01)
    offsets[UPPER_LEG, 0] *= 1.2
    offsets[0, 1] -= 0.02
    assert_feet_hold(steady(1.1, offsets=offsets))


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("turn", [None, math.pi / 2])
def test_a_hand_meets_its_goal_and_swings_as_before_without_weight(side, turn):
    route = steer([Move(1.5, (0.0, -0.9)), Move(2.5)])
    goal = np.array([0.3 * side - 0.15, 1.05, route.positions[-1, 1] - 0.35])
    weight = ease(route.times, 1.5, 2.3)
    rotation = None if turn is None else quat.from_heading(turn * (2 * side - 1))
    clip = synthesise("reach", route, Acting(**{side.label: Reach(goal, weight, rotation)}))
    assert np.abs(palm(clip, side)[weight == 1] - goal).max() < 0.001
    assert np.abs(palm(clip, side) - palm(synthesise("plain", route), side))[weight == 0].max() < 1e-6
    assert np.abs(np.diff(clip.positions()[:, HAND[side] - 1], 2, axis=0)).max() < 0.005
    if rotation is not None:
        assert quat.angle_between(clip.rotations[-1, HAND[side]], rotation) < 1e-6


def test_ducking_lowers_the_head_and_keeps_the_footsteps():
    plain, ducked = steady(0.9), steady(0.9, acting=Acting(crouch=0.25, bend=0.7, twist=0.3))
    assert ducked.positions()[:, HEAD, 1].max() < plain.positions()[:, HEAD, 1].min() - 0.28
    assert quat.heading(ducked.rotations[:, UPPER_CHEST]).mean() == pytest.approx(0.3, abs=0.05)
    assert (ducked.contacts == plain.contacts).all()
    assert_feet_hold(ducked)


@pytest.mark.parametrize(
    "make, words",
    [
        (lambda: Route(np.zeros((5, 3)), np.zeros(5)), "positions"),
        (lambda: Route(np.zeros((5, 2)), np.full(5, np.nan)), "gaps"),
        (lambda: steer([]), "two frames"),
        (lambda: steady(1.0, acting=Acting(bend=np.zeros(7))), "each frame"),
    ],
)
def test_bad_input_is_named(make, words):
    with pytest.raises(XrappError, match=words):
        make()
