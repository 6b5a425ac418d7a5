"""A reflection is compared with the mirrored scene, built and drawn plainly."""

import math

import numpy as np
from gl import changed, look_at, need_gl, photograph

from xrapp.render.camera import lens
from xrapp.render.renderer import Renderer
from xrapp.rig.body import Body
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person
from xrapp.world.shapes import Shape
from xrapp.world.state import State

MIRROR = Shape("box", Pose((0.0, 1.1, -1.012)), (1.6, 2.0, 0.02))
"""Its glass is at z = -1."""
NOBODY = State(0.0, Pose(), Person("me"))
VIEW = look_at((0.3, 1.4, 1.0), (0.0, 1.2, -1.0), field=math.radians(70))


def ball(x, y, z, colour=(1.0, 0.0, 0.0)):
    return Shape("sphere", Pose((x, y, z)), (0.4, 0.4, 0.4), colour)


def red(shapes, mirrors=(), view=VIEW):
    picture = photograph(Renderer(need_gl(), shapes, mirrors=mirrors), NOBODY, view)
    return picture[..., 0] > 2 * picture[..., 1] + 20


def test_a_thing_appears_where_its_mirror_image_would_stand():
    reflected, wanted = red([ball(-0.6, 1.5, 1.5)], [MIRROR]), red([ball(-0.6, 1.5, -3.5)])
    assert wanted.sum() > 30 and (reflected != wanted).sum() < 0.15 * wanted.sum()


def test_what_is_behind_the_glass_is_hidden_and_what_is_before_or_beside_it_is_not():
    assert not red([ball(0.0, 1.2, -1.6)], [MIRROR]).any()
    for place in ((0.0, 1.2, -0.2), (1.6, 1.2, -2.0)):
        assert red([ball(*place)]).any() and red([ball(*place)], [MIRROR])[red([ball(*place)])].mean() > 0.95


def test_its_back_reflects_nothing():
    assert not red([ball(0.0, 1.5, -4.0)], [MIRROR], look_at((0.0, 1.4, -3.0), (0.0, 1.4, 0.0))).any()


def test_two_mirrors_each_keep_their_reflection():
    pair = [Shape("box", Pose((x, 1.1, -1.012)), (0.7, 2.0, 0.02)) for x in (-0.4, 0.4)]
    balls = [ball(-0.9, 1.5, 1.5), ball(0.6, 1.5, 1.5)]
    assert (red(balls, pair) != red(balls, [MIRROR])).sum() < 5 and red(balls, pair).sum() > 60


def test_the_wearer_has_a_head_in_it():
    body, renderer = Body.t_pose(), Renderer(need_gl(), mirrors=[MIRROR])
    state, view = State(0.0, Pose(), Person("me", body.eyes, body=body)), lens(body.eyes, 1.0)
    seen = changed(*(photograph(renderer, each, view, first_person=True) for each in (state, NOBODY)))
    assert seen[60:68, 62:66].mean() > 0.9 and not np.any(seen[:30])
