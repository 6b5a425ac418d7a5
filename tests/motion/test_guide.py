"""A character that is taken over from outside, as an interaction does."""

import math
from dataclasses import replace

import numpy as np
import pytest
from walks import footwork, play, pop, positions

from xrapp.errors import XrappError
from xrapp.motion.animator import Animator
from xrapp.motion.bake.build import extend_library
from xrapp.motion.features import PATH_TIMES, STICK_FEATURES, Feature
from xrapp.motion.generated.library import default_library
from xrapp.motion.goal import Goal, Guide
from xrapp.rig.clip import Tag
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease


@pytest.fixture(scope="module")
def library():
    """The default one with two takes, which differ only in their names."""
    idle = default_library().clips[0]
    tags = (Tag("interaction"), Tag("one_sided"))
    return extend_library(
        default_library(), [replace(idle, name=name, tags=tags) for name in ("low", "high")]
    )


def handle_height(database):
    heights = np.array([{"low": 0.8, "high": 1.2}.get(clip.name, np.nan) for clip in database.clips])
    return heights[database.clip_of]


def test_given_path_is_walked_and_ends_on_its_spot(library):
    def goal(t):
        shares = [ease(t + ahead, 0, 3.5) for ahead in (0, *PATH_TIMES)]
        path = np.array([(0.1 + s * s, -2.5 * s, -0.7 * s) for s in shares])
        return Goal(guide=Guide(path=path, pin=ease(t, 2.5, 3.5)))

    animator = Animator(library)
    joints = positions(play(animator, 0.5, Goal()) + play(animator, 4, goal))
    assert math.dist(animator.root.position, (1.1, 0, -2.5)) < 0.002
    assert animator.root.heading == pytest.approx(-0.7, abs=0.002)
    assert footwork(joints, 90).skate < 0.02 and pop(joints, 90) < 0.02


@pytest.mark.parametrize(("height", "name"), [(0.85, "low"), (1.15, "high")])
def test_declared_feature_chooses_among_takes_that_the_stick_never_gets(library, height, name):
    animator = Animator(library)
    animator.declare("door", (*STICK_FEATURES, Feature("handle", 1.0, handle_height)))
    bodies = play(animator, 1, Goal((0.0, -1.0)))
    guide = Guide("door", {"handle": np.array([height])}, {"handle": 3.0}, required=("interaction",))
    bodies += play(animator, 1, Goal(guide=guide))
    assert animator.inspect().clip == name and "handle" in animator.inspect().costs
    bodies += play(animator, 0.3, Goal())
    assert animator.inspect().clip != name and pop(positions(bodies), 90) < 0.02


def test_guide_can_let_a_clip_play_on_at_its_own_rate(library):
    animator = Animator(library)
    play(animator, 0.1, Goal())
    before = animator.inspect()
    play(animator, 1, Goal((1.0, 0.0), guide=Guide(search=False, rate=1.0)))
    assert animator.inspect().clip == before.clip
    assert animator.inspect().seconds == pytest.approx(before.seconds + 1, abs=0.02)


def test_guided_hand_is_eased_to_its_target_and_not_called_tracked(library):
    wrist = Pose((0.25, 1.05, -0.35))
    bodies = play(
        Animator(library), 1, lambda t: Goal(wrists=(None, wrist), wrist_weights=(0, 2 * t), guide=Guide())
    )
    assert math.dist(bodies[-1].wrist(1).position, wrist.position) < 0.003
    assert pop(positions(bodies), 90) < 0.005 and not bodies[-1].source.any()


def test_unknown_feature_set_is_refused_by_name(library):
    with pytest.raises(XrappError, match="Did you mean 'stick'"):
        Animator(library).step(0.01, Goal(guide=Guide("stik")))
