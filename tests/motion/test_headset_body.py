"""A body under a tracked head."""

import math

import numpy as np
import pytest
from walks import EYES, footwork, hanging_wrists, head, play, pop, positions, stretch, toe_depth

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.motion.animator import Animator
from xrapp.motion.bake.files import bake
from xrapp.motion.generated.library import default_library
from xrapp.motion.goal import Goal
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.rig.humanoid import HAND, HEAD, HIPS, LOWER_ARM, LOWER_LEG, TOES, UPPER_ARM
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease


@pytest.fixture
def animator():
    return Animator(default_library())


def moving_to(**end):
    """A head that stands for half a second and then takes a second to reach `end`."""
    start = {"y": EYES}
    return lambda t: Goal(
        head=head(**{k: start.get(k, 0) + (v - start.get(k, 0)) * ease(t, 0.5, 1.5) for k, v in end.items()})
    )


def eye_height(body):
    return humanoid.eye_height(body.offsets)


def assert_same_pose(a, b, metres=0.005):
    assert math.dist(a.position, b.position) < metres and quat.angle_between(a.rotation, b.rotation) < 1e-3


@pytest.mark.parametrize("height", [1.35, 1.45, 1.65, 1.95])
def test_body_starts_in_place_and_at_size_under_the_first_head(animator, height):
    eyes = head(4.0, height, -3.0, yaw=2.0)
    bodies = play(animator, 1, Goal(head=eyes))
    assert_same_pose(bodies[0].eyes, eyes, 1e-5)
    assert animator.root.heading == pytest.approx(2.0, abs=0.01)
    assert eye_height(bodies[0]) == pytest.approx(height, abs=0.04)
    assert np.ptp(positions(bodies), axis=0).max() < 0.05
    assert np.flatnonzero(bodies[0].source == Source.TRACKED).tolist() == [HEAD]


def test_looking_round_does_not_turn_the_hips(animator):
    bodies = play(animator, 8, lambda t: Goal(head=head(yaw=1.2 * math.sin(t), pitch=0.6 * math.sin(3 * t))))
    assert max(abs(body.pose(HIPS).heading) for body in bodies) < 0.15
    assert np.ptp(positions(bodies)[:, TOES], axis=0).max() < 0.01


@pytest.mark.parametrize("yaw", [1.6, -3.0])
def test_turning_on_the_spot_brings_the_feet_round_in_steps(animator, yaw):
    bodies = play(animator, 4, moving_to(yaw=yaw))
    for joint in (HIPS, *humanoid.FOOT):
        assert abs(math.remainder(bodies[-1].pose(joint).heading - yaw, math.tau)) < 0.6
    assert footwork(positions(bodies), 90).skate < 0.01


def test_hanging_hands_turn_the_hips_sooner_than_the_head_would(animator):
    play(animator, 3, lambda t: Goal(head=head(yaw=ease(t, 0, 1)), wrists=hanging_wrists(yaw=ease(t, 0, 1))))
    assert animator.root.heading == pytest.approx(1.0, abs=0.15)


@pytest.mark.parametrize("height", [1.4, 1.1, 0.8])
def test_crouch_bends_the_knees_over_feet_that_stay(animator, height):
    bodies = play(animator, 3, moving_to(y=height))
    joints = positions(bodies)
    assert np.ptp(joints[:, TOES], axis=0).max() < 0.01 and joints[..., 1].min() > 0.015
    assert (joints[-1, LOWER_LEG, 2] < joints[-1, HIPS, 2] - 0.15).all()
    assert eye_height(bodies[-1]) == eye_height(bodies[0])


@pytest.mark.parametrize("end", [{"z": -0.35, "y": 1.54, "pitch": -0.5}, {"x": 0.28, "y": 1.58}])
def test_leaning_bends_the_trunk_and_leaves_hips_and_feet(animator, end):
    moved = np.linalg.norm(
        np.diff(positions(play(animator, 3, moving_to(**end)))[[0, -1]], axis=0)[0], axis=1
    )
    assert moved[HIPS] < 0.15 and moved[list(TOES)].max() < 0.12


def test_sitting_down_leaves_the_feet_ahead_and_the_trunk_upright(animator):
    joints = play(animator, 4, moving_to(y=1.22, z=0.4))[-1].positions
    assert joints[HIPS, 2] - joints[TOES, 2].max() > 0.35 and abs(joints[HIPS, 2] - joints[HEAD, 2]) < 0.15


@pytest.mark.parametrize("velocity", [(0.0, -0.25), (0.0, -1.2), (0.5, 0.0), (0.0, 0.6)])
@pytest.mark.parametrize("by_stick", [False, True])
def test_legs_walk_under_a_moving_head(animator, velocity, by_stick):
    def goal(t):
        return Goal(velocity if by_stick else (0, 0), head=head(velocity[0] * t, EYES, velocity[1] * t))

    joints = positions(play(animator, 6, goal))[90:]
    feet = footwork(joints, 90)
    assert feet.skate < 0.04 and min(feet.down) > 0.3 and pop(joints, 90) < 0.02
    assert np.linalg.norm((joints[:, TOES] - joints[:, [HEAD]])[..., ::2], axis=-1).max() < 0.65
    assert abs(animator.root.heading) < 0.4


def test_height_grows_when_a_sitter_stands_and_not_in_a_jump(animator):
    assert eye_height(play(animator, 1, Goal(head=head(y=1.2)))[-1]) > 1.55
    standing = play(animator, 5, lambda t: Goal(head=head(y=1.2 + 0.6 * ease(t, 0, 1))))[-1]
    assert eye_height(standing) == pytest.approx(1.8, abs=0.04)
    bodies = play(animator, 3, lambda t: Goal(head=head(y=1.8 + max(0.3 - 4.9 * (t - 1) ** 2, 0))))
    assert eye_height(bodies[-1]) == pytest.approx(eye_height(standing), abs=0.005)


@pytest.mark.parametrize("rise", [0.08, 0.3])
def test_tiptoes_or_a_lifted_headset_do_not_leave_the_body_too_tall(animator, rise):
    bodies = play(animator, 7, lambda t: Goal(head=head(y=EYES + rise * (ease(t, 1, 1.5) - ease(t, 4, 4.5)))))
    assert eye_height(bodies[-1]) == pytest.approx(eye_height(bodies[0]), abs=0.01)


def test_headset_handed_to_someone_shorter_finds_their_height(animator):
    play(animator, 1, Goal(head=head(y=1.8)))
    assert eye_height(play(animator, 23, Goal(head=head(y=1.55)))[-1]) == pytest.approx(1.55, abs=0.04)


def test_glance_over_the_shoulder_keeps_the_hips_and_a_stare_turns_them(animator):
    bodies = play(animator, 6, lambda t: Goal(head=head(yaw=1.4 * math.sin(1.5 * t))))
    assert max(abs(body.pose(HIPS).heading) for body in bodies) < 0.15
    assert play(animator, 4, moving_to(yaw=1.4))[-1].pose(HIPS).heading > 1


def test_child_is_told_from_a_sitter_by_walking_or_by_calibration(animator):
    assert (
        eye_height(play(animator, 6, lambda t: Goal(head=head(y=1.19 + 0.015 * math.sin(13 * t), z=-t)))[-1])
        < 1.26
    )
    other = Animator(default_library())
    play(other, 1, Goal(head=head(y=1.2)))
    other.calibrate_height()
    assert eye_height(play(other, 3, Goal(head=head(y=1.3)))[-1]) == pytest.approx(1.2, abs=0.03)


def test_a_head_that_returns_is_met_at_once(animator):
    play(animator, 1, Goal(head=head()))
    x, _, z = play(animator, 0.3, Goal())[-1].eyes.position
    eyes = head(x + 0.2, 1.58, z - 0.1, yaw=0.5, pitch=-0.3)
    for body in play(animator, 0.5, Goal(head=eyes)):
        assert_same_pose(body.eyes, eyes)


def test_switching_between_stick_and_head_does_not_pop(animator):
    bodies = play(animator, 1.5, Goal((0.0, -1.2)))
    eyes = bodies[-1].eyes
    bodies += play(animator, 1.5, Goal(head=eyes))
    assert_same_pose(bodies[-1].eyes, eyes)
    bodies += play(animator, 1.5, Goal((1.0, 0.0)))
    assert pop(positions(bodies), 90) < 0.02 and not bodies[-1].source.any()


def test_head_that_turns_up_far_away_takes_the_body_along(animator):
    play(animator, 1, Goal(head=head()))
    body = animator.step(1 / 90, Goal(head=head(5.0)))
    assert np.abs(body.positions[:, 0] - 5).max() < 0.4


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize("side", [0, 1])
def test_arm_reaches_a_wrist_with_its_elbow_down_and_its_forearm_twisted(animator, tracked, side):
    out, eyes = 2 * side - 1, head() if tracked else None
    for roll in (0.0, -1.2 * out, -2.6 * out):  # Palm down, thumb up, palm up.
        wrist = Pose.of((0.2 * out, 1.3, -0.38), quat.from_rotvec((0, 0, roll)))
        body = play(animator, 0.5, Goal(head=eyes, wrists=(None, wrist) if side else (wrist, None)))[-1]
        assert_same_pose(body.wrist(side), wrist)
        shoulder, elbow = body.positions[[UPPER_ARM[side], LOWER_ARM[side]]]
        assert elbow[1] < min(shoulder[1], 1.3) - 0.05 and elbow[0] * out > 0.1
        twist = quat.to_rotvec(
            quat.mul(quat.inverse(body.rotations[LOWER_ARM[side]]), body.rotations[HAND[side]])
        )
        assert abs(twist[0]) < 0.6 and body.source[HAND[side]] == Source.TRACKED


def test_shoulder_rises_with_the_hand_and_a_far_wrist_stretches_nothing(animator):
    low = play(animator, 0.2, Goal(head=head()))[-1]
    high = play(animator, 0.5, Goal(head=head(), wrists=(Pose((-0.3, 3.0, -0.2)), None)))[-1]
    assert 0.04 < (high.positions - low.positions)[UPPER_ARM[0], 1] < 0.15
    assert stretch(positions([high]), high.offsets) < 1e-5


def test_elbow_moves_smoothly_as_the_hand_sweeps_all_round(animator):
    def goal(t):
        turn = quat.from_rotvec((1.4 * math.sin(2.3 * t), 1.1 * math.sin(t) - 0.3, 0))
        hand = quat.mul(turn, quat.from_rotvec((0, 0, 1.3 * math.sin(3.1 * t) - 1.3)))
        return Goal(
            head=head(), wrists=(None, Pose.of(quat.rotate(turn, (0, 0, -0.42)) + (0.18, 1.4, 0), hand))
        )

    assert pop(positions(play(animator, 12, goal)), 90) < 0.01


def test_arm_goes_back_smoothly_when_its_wrist_is_gone(animator):
    bodies = play(
        animator,
        1.5,
        lambda t: Goal(head=head(), wrists=(Pose((-0.2, 1.5, -0.4)) if t < 0.5 else None, None)),
    )
    assert pop(positions(bodies), 90) < 0.01 and bodies[-1].positions[HAND[0], 1] < 1.0


def test_seated_quest_capture_gets_a_seated_adult_who_reaches_the_hands(animator, data):
    for frame in read_capture(data / "hands" / "quest3_capture.json"):
        wrists = tuple(hand and hand.wrist for hand in frame.hands)
        body = animator.step(1 / 90, Goal(head=frame.head, wrists=wrists))
        assert_same_pose(body.eyes, frame.head)
        for side, wrist in enumerate(wrists):
            if wrist:
                assert_same_pose(body.wrist(side), wrist)
        assert eye_height(body) > 1.55 and 0.45 < body.positions[HIPS, 1] < 0.7
        assert toe_depth(positions([body]), body.offsets) < 0.001


def test_another_actors_walk_is_recovered_from_his_head_and_wrists(data):
    library = bake([data / "locomotion" / "female1"]).library
    clips = bake(sorted((data / "locomotion" / "male1").glob("*_B1*.bvh"))).library.clips
    errors = []
    for clip in clips:
        animator = Animator(library)
        for truth in map(clip.body, range(0, len(clip), 2)):
            body = animator.step(1 / 30, Goal(head=truth.eyes, wrists=(truth.wrist(0), truth.wrist(1))))
            errors.append(np.linalg.norm(body.positions - truth.positions, axis=1))
    assert np.mean(errors) < 0.075 and np.array(errors)[:, [*LOWER_LEG, *humanoid.FOOT, *TOES]].mean() < 0.125
