"""Sitting, kneeling and lying under a tracked head, and the size of whoever does it."""

import math
from dataclasses import replace

import numpy as np
import pytest
from walks import EYES, footwork, head, play, pop, positions, stretch

from xrapp.motion.animator import Animator
from xrapp.motion.bake.build import extend_library
from xrapp.motion.generated.key_poses import KeyPose, Leg, through_poses
from xrapp.motion.generated.library import default_library
from xrapp.motion.generated.postures import posture_clips
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.motion.posture import Seat
from xrapp.rig import humanoid
from xrapp.rig.humanoid import FOOT, HEAD, HIPS, LOWER_LEG, TOES
from xrapp.spatial import quat, scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease


@pytest.fixture
def animator():
    return Animator(default_library())


def at(y, ahead, pitch=0.0, wrists=(0.22, None, 0.05), roll=0.0):
    """A head joint, and wrists that are out, up and ahead of the floor under it. They hang by default."""
    out, up, further = wrists
    turn = quat.mul(quat.from_rotvec((math.radians(pitch), 0, 0)), quat.from_heading(math.radians(roll)))
    hands = [(side * out, max(y - 0.62, 0.05) if up is None else up, -ahead - further) for side in (-1, 1)]
    return Pose.of((0, y, -ahead), turn), hands


def through(keys, by=Pose()):  # noqa: B008
    """Goals that take a second from each key to the next, and stay at the last."""

    def goal(t):
        index = min(int(t), len(keys) - 2)
        (a, first), (b, second), share = keys[index], keys[index + 1], ease(t - index, 0, 1)
        joint = Pose(scalar.lerp(a.position, b.position, share), scalar.slerp(a.rotation, b.rotation, share))
        wrists = tuple(by @ Pose(scalar.lerp(p, q, share)) for p, q in zip(first, second))
        return Goal(head=by @ joint @ Pose(humanoid.EYES_FROM_HEAD), wrists=wrists)

    return goal


STAND, SQUAT = at(1.55, 0), at(0.85, 0.12, -20, (0.25, 0.35, 0.15))
LAP, FOURS = (0.16, 0.7, 0.22), at(0.62, 0.95, -45, (0.2, 0.04, -0.05))
CHAIR = [at(1.15, 0.05, -25), at(1.13, -0.38, 0, LAP)]
FLOOR = [SQUAT, at(0.69, -0.35, 0, (0.25, 0.15, 0.1))]
BACK = at(0.13, -1.05, 85, (0.3, 0.05, 0.6))
# The keys after standing, the posture, the hips' height, and how far the ankles are ahead of the head.
WAYS = {
    "chair": (CHAIR, "sitting", (0.48, 0.62), (0.2, 0.55)),
    "stool": (
        [at(1.43, -0.05, -20), at(1.41, -0.3, 0, (0.16, 0.97, 0.2))],
        "sitting",
        (0.76, 0.9),
        (0.0, 0.4),
    ),
    "floor": (FLOOR, "sitting", (0.08, 0.2), (0.15, 0.9)),
    "bow": ([at(1.05, 0.42, -60, (0.2, 0.5, -0.1))], "standing", (0.75, 0.95), (-0.55, -0.3)),
    "squat": ([SQUAT], "standing", (0.3, 0.5), (-0.25, 0.05)),
    "kneel": ([at(1.15, 0.25, -20), at(1.11, 0.42)], "kneeling", (0.45, 0.56), (-0.6, -0.25)),
    "all fours": ([SQUAT, FOURS], "kneeling", (0.35, 0.56), (-1.15, -0.7)),
    "front": ([SQUAT, FOURS, at(0.25, 1.4, -50, (0.2, 0.04, 0.1))], "lying", (0.08, 0.25), (-1.5, -1.1)),
    "back": ([*FLOOR, BACK], "lying", (0.08, 0.2), (1.0, 1.5)),
    "side": ([*FLOOR, BACK, at(0.17, -1.05, 88, (0.3, 0.05, 0.3), 90)], "lying", (0.08, 0.22), (1.0, 1.5)),
}


@pytest.mark.parametrize("name", WAYS)
def test_a_posture_is_taken_up_and_left_again(animator, name):
    keys, posture, hips, ankles = WAYS[name]
    by = Pose.on_floor(2.0, -1.0, 2.4)
    goal = through([STAND, STAND, *keys, keys[-1], keys[-1], *keys[::-1], STAND], by)
    bodies = play(animator, len(keys) + 4, goal)
    assert animator.posture.name == posture
    joints = by.inverse().apply_rows(bodies[-1].joints)
    assert hips[0] < joints[HIPS, 1] < hips[1]
    assert ankles[0] < joints[HEAD, 2] - joints[FOOT, 2].mean() < ankles[1]
    bodies += play(animator, len(keys) + 2, lambda t: goal(t + len(keys) + 4))
    joints = positions(bodies)
    assert (
        joints[-1, HIPS, 1] > 0.9 and abs(math.remainder(bodies[-1].pose(HIPS).heading - 2.4, math.tau)) < 0.4
    )
    assert joints[..., 1].min() > 0 and stretch(joints, bodies[0].offsets) < 1e-4
    assert footwork(joints, 90).skate < 0.03 and pop(joints[:, [HIPS, *LOWER_LEG, *FOOT]], 90) < 0.04


@pytest.mark.parametrize("name", ["chair", "floor", "all fours", "front", "back", "side"])
def test_someone_first_seen_low_is_an_adult_in_that_posture(animator, name):
    keys, posture, hips, _ = WAYS[name]
    body = play(animator, 1, through([keys[-1]] * 2))[-1]
    assert animator.posture.name == posture and hips[0] < body.positions[HIPS, 1] < hips[1]
    assert humanoid.leg_length(body.offsets) > 0.74


def test_a_crawler_keeps_their_size_and_brings_their_legs_along(animator):
    goals = (through([FOURS] * 2, Pose((0.0, 0.0, -0.4 * t)))(0) for t in np.arange(540) / 90)
    bodies = [animator.step(1 / 90, goal) for goal in goals]
    joints = positions(bodies)
    assert animator.posture.name == "kneeling" and humanoid.leg_length(bodies[-1].offsets) > 0.74
    assert np.all(np.abs(joints[:, FOOT, 2] - joints[:, [HEAD], 2] - 1.0) < 0.4)
    assert footwork(joints, 90).skate < 0.04


def test_a_snapshot_and_a_teleport_keep_a_posture(animator):
    goal, by = through([STAND, *FLOOR, BACK]), Pose.on_floor(3.0, 1.0, 1.0)
    play(animator, 2.5, goal)
    twin, moved = Animator(default_library()), Animator(default_library())
    for other in (twin, moved):
        other.restore(animator.snapshot())
    moved.carry(by)
    ends = [play(each, 1, lambda t: goal(t + 2.5))[-1].joints for each in (animator, twin)]
    assert np.array_equal(*ends)
    end = play(moved, 1, lambda t: through([STAND, *FLOOR, BACK], by)(t + 2.5))[-1]
    assert np.abs(by.apply_rows(ends[0])[:, :3] - end.positions).max() < 0.01


def test_a_sitter_whose_headset_comes_off_stands_up_smoothly(animator):
    bodies = play(animator, 4, through([STAND, *CHAIR]))[-5:] + play(animator, 3, Goal())
    assert pop(positions(bodies), 90) < 0.02 and bodies[-1].positions[HIPS, 1] > 0.9


@pytest.mark.parametrize("height", [0.4, 0.5])
def test_a_seat_is_sat_on_and_holds_the_hips_while_the_head_sways(height):
    animator = Animator(
        default_library(), [Seat("far", (3.0, 0.46, 0.0)), Seat("chair", (0.08, height, 0.45), 0.3)]
    )
    sway = [at(height + 0.66, -0.4, 0, LAP), at(height + 0.55, -0.1, -20, LAP)]
    joints = positions(play(animator, 6, through([STAND, CHAIR[0], sway[0], sway[0], *sway[::-1]])))
    assert np.abs(joints[270:, HIPS] - (0.08, height + 0.1, 0.45)).max() < 0.06
    thighs = joints[-1, LOWER_LEG].mean(axis=0) - joints[-1, HIPS]
    assert math.atan2(-thighs[0], -thighs[2]) == pytest.approx(0.3, abs=0.2)
    assert play(animator, 3, through([sway[0], CHAIR[0], STAND]))[-1].positions[HIPS, 1] > 0.9


@pytest.mark.parametrize("has_hands", [True, False])
def test_a_sitter_who_looks_round_keeps_hips_and_feet_still(animator, has_hands):
    lap = through([CHAIR[1]] * 2)(0).wrists if has_hands else (None, None)

    def goal(t):
        return Goal(head=head(0, 1.2, 0.38, 1.2 * math.sin(t), 0.3 * math.sin(2 * t)), wrists=lap)

    joints = positions(play(animator, 7, goal))[45:]
    assert np.ptp(joints[:, TOES], axis=0).max() < 0.01 and np.ptp(joints[:, LOWER_LEG], axis=0).max() < 0.1


def test_bending_over_a_seat_is_not_sitting_on_it():
    animator = Animator(default_library(), [Seat("stool", (0.0, 0.46, -0.5))])
    play(animator, 4, through([STAND, STAND, *WAYS["bow"][0]]))
    assert animator.posture.name == "standing"


def test_half_a_minute_on_a_stool_does_not_shrink_the_body(animator):
    bodies = play(animator, 30, through([STAND, STAND, *WAYS["stool"][0]]), rate=30)
    assert np.array_equal(bodies[-1].offsets, bodies[30].offsets)


def size_under(animator, y, wrists=None, hand=0.0, speed=0.0):
    """Return the head joint's standing height, after some seconds with it at `y`."""

    def goal(t):
        given = through([at(y, speed * t, 0, wrists or LAP)] * 2)(0)
        return replace(given, hand_length=hand, wrists=given.wrists if wrists else (None, None))

    return float(play(animator, 4, goal)[-1].offsets[: HEAD + 1, 1].sum())


@pytest.mark.parametrize("evidence", [{"hand": 0.14}, {"wrists": (0.16, 0.66, 0.0)}])
def test_a_child_who_stands_still_is_known_by_hands_or_arms(animator, evidence):
    assert size_under(animator, 1.12, **evidence) == pytest.approx(1.12, abs=0.02)
    assert animator.posture.name == "standing"


@pytest.mark.parametrize("evidence", [{"hand": 0.21}, {"wrists": (0.78, 1.15, 0.0)}])
def test_a_tall_sitter_is_known_by_hands_or_arm_span(animator, evidence):
    assert size_under(animator, 1.3, **evidence) == pytest.approx(1.7, abs=0.08)
    assert animator.posture.name == "sitting"


def test_a_wheelchair_user_stays_a_seated_adult_and_takes_no_steps(animator):
    assert size_under(animator, 1.13, (0.3, 0.62, 0.0), speed=1.0) == pytest.approx(1.52, abs=0.08)
    joints = positions(play(animator, 2, lambda t: through([at(1.13, 4 + t, 0, (0.3, 0.62, 0.0))] * 2)(0)))
    assert animator.posture.name == "sitting"
    assert np.ptp(joints[:, TOES] - joints[:, [HIPS]], axis=0).max() < 0.05


def test_controllers_left_on_a_table_say_nothing_of_size(animator):
    left = (Pose((-0.2, 0.9, -0.2)), Pose((0.2, 0.9, -0.2)))
    bodies = play(animator, 5, lambda t: Goal(head=head(y=1.45, z=0.2 * t), wrists=left))
    assert humanoid.eye_height(bodies[-1].offsets) == pytest.approx(1.45, abs=0.03)


@pytest.mark.parametrize("posture", ["standing", "sitting", "kneeling"])
def test_a_stated_height_and_posture_hold(animator, posture):
    animator.set_body(1.74, posture)
    assert size_under(animator, 1.1, hand=0.14) == pytest.approx(1.55, abs=0.01)
    assert animator.posture.name == posture


def test_a_librarys_own_way_to_sit_is_preferred():
    offsets, legs = default_library().offsets, (Leg((0.3, 0.08, 0.4), 0, 35),) * 2
    keys = [
        KeyPose("", (0.56, 0.0), bend, 10, legs=legs, wrists=((0, -0.35, 0.22),) * 2) for bend in (-8, 20)
    ]
    wide = replace(through_poses("wide", keys, offsets), tags=())
    gaps = []
    for library in (idle := Library(default_library().clips[:1]), extend_library(idle, [wide])):
        knees = play(Animator(library), 2, Goal(head=head(y=EYES - 0.43)))[-1].positions[list(LOWER_LEG)]
        gaps.append(math.dist(*knees))
    assert gaps[1] > gaps[0] + 0.1


def test_generated_postures_stay_above_the_floor():
    for clip in posture_clips(humanoid.DEFAULT_OFFSETS):
        assert clip.positions()[..., 1].min() > -0.005, clip.name
