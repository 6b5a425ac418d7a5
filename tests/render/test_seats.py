import pytest
from walks import EYES, head, play

from xrapp.motion.animator import Animator
from xrapp.motion.generated.library import default_library
from xrapp.motion.goal import Goal
from xrapp.render.seats import stool
from xrapp.rig.humanoid import HIPS
from xrapp.spatial.springs import ease


@pytest.mark.parametrize("eyes", [1.12, 1.2, 1.28])
def test_a_sitter_gets_a_stool_just_under_the_hips(eyes):
    body = play(Animator(default_library()), 0.5, Goal(head=head(2.0, eyes, 3.0)))[-1]
    seat, *_ = stool(body)
    assert seat.size[0] > 0.3
    assert body.positions[HIPS] - seat.pose.position == pytest.approx((0, 0.14, 0), abs=0.08)


def test_nobody_who_crouches_or_runs_gets_one():
    animator = Animator(default_library())
    bodies = play(animator, 2, Goal((0.0, -3.5)))
    animator.place(0, 0)
    bodies += play(animator, 4, lambda t: Goal(head=head(y=EYES - 1.2 * ease(t, 0.5, 4))))
    assert not any(list(stool(body)) for body in bodies)
