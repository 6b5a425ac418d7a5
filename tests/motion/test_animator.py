"""A character that is walked by a stick."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from walks import footwork, hanging_wrists, head, play, pop, positions, stretch, toe_depth

from xrapp import snapshot
from xrapp.errors import XrappError
from xrapp.motion.animator import Animator
from xrapp.motion.bake.files import bake
from xrapp.motion.generated.library import default_library
from xrapp.motion.goal import Goal
from xrapp.motion.library import Library
from xrapp.rig.humanoid import HIPS, TOES
from xrapp.spatial.pose import Pose


@pytest.fixture
def animator():
    return Animator(default_library())


@pytest.fixture(scope="module", params=["generated", "captured"])
def library(request):
    if request.param == "generated":
        return default_library()
    return bake([request.getfixturevalue("data") / "locomotion" / "female1"]).library


def zigzag(speed):
    return lambda t: Goal((speed * math.sin(2.1 * (t // 1.7)), -speed * math.cos(2.1 * (t // 1.7))))


def mixed(t):
    """Stick, then headset with hands, then stick again."""
    if 1 < t < 2.5:
        return Goal(head=head(z=-0.8 * t, yaw=t / 3), wrists=hanging_wrists(z=-0.8 * t))
    return Goal((0.0, -1.1))


@pytest.mark.parametrize("rate", [72, 90, 120])
@pytest.mark.parametrize(("speed", "skate", "most"), [(1.2, 0.04, 0.02), (3.2, 0.10, 0.035)])
def test_feet_neither_skate_nor_sink_and_nothing_pops(library, rate, speed, skate, most):
    joints = positions(play(Animator(library), 12, zigzag(speed), rate))
    feet = footwork(joints, rate)
    assert feet.skate < skate and pop(joints, rate) < most
    assert speed > 2 or 0.25 < min(feet.down) <= max(feet.down) < 0.6
    assert toe_depth(joints, library.offsets) < 0.001 and stretch(joints, library.offsets) < 1e-5


@pytest.mark.parametrize("speed", [0.15, 0.5, 1.3, 2.1, 3.0, 5.0])
def test_any_speed_is_met_and_a_stop_settles_within_a_second(library, speed):
    animator = Animator(library)
    hips = positions(play(animator, 4, Goal((speed, 0.0))))[:, HIPS]
    assert (hips[-1, 0] - hips[-181, 0]) / 2 == pytest.approx(speed, rel=0.1)
    hips = positions(play(animator, 2, Goal()))[90:, HIPS, ::2]
    assert np.linalg.norm(np.diff(hips, axis=0), axis=1).max() * 90 < 0.1


@pytest.mark.parametrize("speed", [0.6, 1.3, 3.3])
def test_clip_ends_never_freeze_or_hurry_the_legs(library, speed):
    toes = positions(play(Animator(library), 25, Goal((0.0, -speed))))[180:, TOES, 2]
    steps = np.diff(np.flatnonzero(np.diff(toes[:, 0] > toes[:, 1]))) / 90
    assert len(steps) > 20 and 0.2 < steps.min() <= steps.max() < 1.0


def test_character_faces_the_way_or_as_asked(animator):
    play(animator, 2, Goal((1.0, 0.0)))
    assert animator.root.heading == pytest.approx(-math.pi / 2, abs=0.1)
    play(animator, 2.5, Goal((1.0, 0.0), facing=0.0))
    assert animator.root.heading == pytest.approx(0, abs=0.15)


def test_standing_character_stays_on_its_spot(library):
    animator = Animator(library)
    animator.place(3.0, -2.0, 1.0)
    joints = positions(play(animator, 30, Goal()))
    assert np.ptp(joints[:, TOES], axis=0).max() < 0.15
    assert math.dist(animator.root.position, (3, 0, -2)) < 0.1 and abs(animator.root.heading - 1) < 0.1


def test_tags_limit_the_frames(animator):
    animator.set_tags(excluded=["run", "mirrored"])
    for _ in range(30):
        play(animator, 0.1, Goal((0.0, -3.5)))
        assert "mirrored" not in animator.inspect().clip
    animator.set_tags(required=["run"])
    play(animator, 0.5, Goal((0.0, -1.0)))
    assert animator.database.tags[animator.player.frame - 10] & animator.database.mask(["run"])


def test_weights_change_the_match_and_show_in_the_costs(animator):
    play(animator, 0.1, Goal())
    animator.set_weights({"path_positions": 0, "path_directions": 0, "unrest": 0})
    play(animator, 1, Goal((0.0, -1.3)))
    seen = animator.inspect()
    assert seen.costs["path_positions"] == seen.weights["path_positions"] == 0
    assert seen.wanted[3, 1] - seen.wanted[0, 1] < -1 and abs(seen.matched[3, 1] - seen.matched[0, 1]) < 0.3


def test_full_stay_bias_plays_a_clip_on(animator):
    play(animator, 0.1, Goal())
    animator.set_weights({"stay": 1})
    before = animator.inspect()
    play(animator, 0.2, Goal((3.0, 0.0)))
    assert animator.inspect().clip == before.clip and animator.inspect().seconds > before.seconds


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: a.set_weights({"foot_position": 1}), "Did you mean 'foot_positions'"),
        (lambda a: a.set_weights({"stance": math.nan}), "from 0 to"),
        (lambda a: a.set_weights({"stay": "1"}), "from 0 to 1,"),
        (lambda a: a.set_tags(["wlak"]), "Did you mean 'walk'"),
        (lambda a: a.set_tags(["walk"], ["walk"]), "No frame"),
    ],
)
def test_wrong_settings_are_refused_by_name(animator, change, message):
    with pytest.raises(XrappError, match=message):
        change(animator)


@pytest.mark.parametrize("moment", [0.0, 0.5, 1.2, 2.0, 2.7])
def test_snapshot_continues_bit_for_bit(animator, moment):
    animator.set_weights({"stance": 0.4})
    play(animator, moment, mixed)
    other = Animator(default_library())
    play(other, 0.3, Goal(head=head(y=1.2)))
    other.restore(snapshot.loads(snapshot.dumps(animator.snapshot())))
    for ours, theirs in zip(*(play(each, 2, lambda t: mixed(t + moment)) for each in (animator, other))):
        assert np.array_equal(ours.joints, theirs.joints) and np.array_equal(ours.offsets, theirs.offsets)


def test_snapshot_of_another_library_starts_afresh_on_the_same_spot(animator):
    play(animator, 2, Goal((2.0, 0.0)))
    other = Animator(Library(default_library().clips[:1]))
    other.restore(animator.snapshot())
    assert math.dist(other.step(0.01, Goal()).positions[HIPS, ::2], animator.root.position[::2]) < 0.1


@pytest.mark.parametrize("moment", [0.7, 1.2, 2.0, 2.7])
def test_carried_body_moves_on_as_if_nothing_had_happened(animator, moment):
    by, other = Pose.on_floor(4.0, -7.0, 2.2), Animator(default_library())

    def carried(t):
        goal = mixed(t + moment)
        wrists = tuple(wrist and by @ wrist for wrist in goal.wrists)
        velocity = by.rotate((goal.velocity[0], 0.0, goal.velocity[1]))[::2]
        return replace(goal, velocity=velocity, head=goal.head and by @ goal.head, wrists=wrists)

    play(animator, moment, mixed), play(other, moment, mixed)
    other.carry(by)
    for plain, moved in zip(play(animator, 0.5, lambda t: mixed(t + moment)), play(other, 0.5, carried)):
        assert np.abs(by.apply_rows(plain.joints) - moved.joints)[:, :3].max() < 1e-3


def test_zero_time_changes_nothing(animator):
    goal = Goal((1.0, -1.0))
    last = play(animator, 1.3, goal)[-1]
    assert np.abs(animator.step(0.0, goal).joints - last.joints).max() < 1e-5


def test_uneven_ticks_cover_the_same_way(animator):
    for dt in np.random.default_rng(0).dirichlet(np.full(150, 0.5)) * 5:
        animator.step(dt, Goal((1.4, 0.0)))
    other = Animator(default_library())
    play(other, 5, Goal((1.4, 0.0)))
    assert math.dist(animator.root.position, other.root.position) < 0.1


numbers = st.floats(-3, 3) | st.sampled_from([0, 1, math.nan, math.inf, 1e30])
poses = st.none() | st.builds(Pose, st.tuples(*[numbers] * 3), st.tuples(*[st.floats(-1, 1)] * 4))
goals = st.builds(
    Goal, st.tuples(numbers, numbers), numbers, poses, st.tuples(poses, poses), st.tuples(numbers, numbers)
)


@settings(max_examples=100)
@given(st.lists(st.tuples(st.sampled_from([0, 1e-9, 0.011, 0.2, 60, -1, math.nan]), goals), max_size=8))
def test_any_input_gives_a_whole_body(steps):
    animator = Animator(default_library())
    for dt, goal in steps:
        for _ in range(3):
            body = animator.step(dt, goal)
            assert np.isfinite(body.joints).all() and stretch(positions([body]), body.offsets) < 1e-4
            assert np.linalg.norm(body.rotations, axis=1) == pytest.approx(1, abs=1e-4)


def test_nothing_compiles_after_warm_up():
    script = """
import gc, numba
from xrapp.motion.animator import Animator
from xrapp.motion.goal import Goal, Guide
from xrapp.motion.generated.library import default_library
from xrapp.spatial.pose import Pose
animator = Animator(default_library())
animator.warm_up()
kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
before = [len(each.signatures) for each in kernels]
head, wrist = Pose((0, 2, 0), (0, 0, 0, 1)), Pose((0, 1, 0), (0, 0, 0, 1))
guide = Guide(rate=1, pin=1)
for goal in (Goal(head=head), Goal((1, 0), 0, None, (wrist, wrist), (1, 0)), Goal(guide=guide)):
    animator.place(0, 0, 0)
    for dt in [0, 1] + [0.01] * 50:
        animator.step(dt, goal)
    animator.carry(Pose((1, 0, 0)))
    animator.inspect()
assert [each for each, count in zip(kernels, before) if len(each.signatures) != count] == []
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
