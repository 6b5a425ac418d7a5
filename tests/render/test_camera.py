import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrapp.errors import XrappError
from xrapp.render.auto_camera import AutoCamera, person_points
from xrapp.render.controls import Controls, Gaze
from xrapp.render.sight import Obstacles
from xrapp.rig.body import Body
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.tracking.person import Person
from xrapp.world.shapes import Shape
from xrapp.world.state import State

ASPECT = 16 / 9
WALL = Shape("box", Pose((0.0, 1.5, 0.0)), (30.0, 3.0, 0.1))
headings = st.floats(-math.pi, math.pi)


def person(x, z, heading=0.0):
    rest = Body.t_pose()
    body = Body(Pose.on_floor(x, z, heading).apply_rows(rest.joints), rest.offsets)
    return Person("a", body.eyes, body=body)


def state(*people, time=0.0):
    return State(time, Pose(), people[0], people[1:])


def on_screen(view, someone):
    """Return their points from -1 to 1 across the picture."""
    local = np.array([view.pose.inverse().apply(tuple(point)) for point in person_points(someone)])
    assert (local[:, 2] < 0).all()
    return local[:, :2] / -local[:, 2:] / view.tangents[1::2]


@given(headings)
def test_one_person_fills_the_picture_from_the_front_three_quarter(heading):
    me = person(3, -2, heading)
    view = AutoCamera().view(state(me), ASPECT)
    points = on_screen(view, me)
    assert np.abs(points).max() < 1
    assert np.ptp(points[:, 1]) > 1.2
    x, _, z = me.head.inverse().apply(view.pose.position)
    assert 20 < abs(math.degrees(math.atan2(x, -z))) < 50


@given(headings, st.floats(-4, 4), st.floats(-4, 4))
def test_company_is_in_the_picture(heading, x, z):
    people = person(0, 0, heading), person(x, z)
    view = AutoCamera().view(state(*people), ASPECT)
    assert all(np.abs(on_screen(view, each)).max() < 1 for each in people)


@given(headings, st.floats(0.3, 4))
def test_camera_is_never_behind_a_wall(heading, distance):
    assert AutoCamera([WALL]).view(state(person(0, distance, heading)), ASPECT).pose.position[2] > 0.05


def test_camera_stays_inside_a_small_room():
    walls = [WALL._replace(pose=Pose.on_floor(0, 0, n * math.pi / 2) @ Pose((0, 1.5, 1.4))) for n in range(4)]
    me = person(0, 0)
    view = AutoCamera(walls).view(state(me), ASPECT)
    assert np.abs(view.pose.position[::2]).max() < 1.35
    assert np.abs(on_screen(view, me)).max() < 1.1


def test_camera_follows_a_walk_towards_a_wall_with_few_cuts():
    camera, eyes = AutoCamera([WALL]), []
    for tick in range(200):
        me = person(0, 8.5 - tick * 0.04)
        view = camera.view(state(me, time=tick / 30), ASPECT)
        assert view.pose.position[2] > 0.05
        assert np.abs(on_screen(view, me)).max() < 1
        eyes.append(view.pose.position)
    assert (np.linalg.norm(np.diff(eyes, axis=0), axis=1) > 0.2).sum() <= 3


def test_user_orbits_and_zooms_until_told_to_follow_again():
    camera, still = AutoCamera(), state(person(0, 0))
    first = camera.view(still, ASPECT)
    camera.steer(Controls(left_drag=(0.4, 0.0), scroll=5))
    moved = camera.view(still, ASPECT)
    assert abs(math.remainder(moved.pose.heading - first.pose.heading, math.tau)) > 1
    assert math.hypot(*moved.pose.position[::2]) < 0.7 * math.hypot(*first.pose.position[::2])
    camera.steer(Controls(pressed=["F"]))
    assert camera.view(still, ASPECT) == first


@given(headings, st.floats(-1.4, 1.4))
def test_third_person_camera_keeps_out_of_walls_and_the_floor(heading, pitch):
    me = person(0, 1.0)
    view, _ = AutoCamera([WALL]).accompany(state(me), me.head, Gaze("third", heading, pitch), ASPECT)
    assert min(view.pose.position[1:]) > 0.05


def test_a_lone_peers_name_tag_is_in_the_picture():
    peer = person(1, 2)
    view = AutoCamera().view(state(Person("observer"), peer), ASPECT)
    above_tag = Person("", Pose((0.0, 0.35, 0.0)) @ peer.head)
    assert np.abs(on_screen(view, above_tag)).max() < 1


def test_nobody_and_nothing_still_gives_a_view():
    assert AutoCamera().view(state(Person("observer")), ASPECT).pose.is_finite


def test_sight_ends_at_a_turned_box_and_passes_a_thin_post():
    wall = Shape("box", Pose.on_floor(4, 0, math.pi / 2), (3.0, 3.0, 0.2))
    obstacles = Obstacles([wall, Shape("cylinder", Pose((1, 0, 0)), (0.1, 3, 0.1))])
    shares = obstacles.clear_share(np.zeros(3), np.array([(10.0, 0, 0), (-10, 0, 0), (10, 0, 5)]))
    assert shares == pytest.approx([0.39, 1, 1])


def test_someone_who_goes_through_a_doorway_past_another_stays_in_view():
    walls = [Shape("box", Pose((x, 1.5, 0.0)), (6.0, 3.0, 0.1)) for x in (-3.5, 3.5)]
    camera = AutoCamera(walls)
    for tick in range(180):
        walker = person(0.0, 3 - tick / 30)
        view = camera.view(state(walker, person(3.0, 2 - tick / 30), time=tick / 30), ASPECT)
        x, _, z = view.pose.inverse().apply(walker.head.position)
        assert -z > 1 and abs(x / z) < view.tangents[1], tick


def chosen(text):
    return AutoCamera(viewpoint=RunSettings(camera=text).viewpoint)


@pytest.mark.parametrize("text", ["2,1.6,3,0,1,0", "2 1.6 3 0 1 0", "(2, 1.6, 3), (0, 1, 0)", "0,9,0,0,1,0"])
def test_fixed_camera_stands_and_looks_where_it_is_told_whoever_moves(text):
    camera = chosen(text)
    eye = RunSettings(camera=text).viewpoint[:3]
    for time in (0.0, 0.1, 9.0):
        view, is_inside = camera.choose(state(person(5 * time, 0), time=time), ASPECT)
        assert not is_inside
        assert view.pose.position == pytest.approx(eye)
        assert view.pose.inverse().apply((0, 1, 0)) == pytest.approx((0, 0, -math.dist(eye, (0, 1, 0))))
        camera.reset()


@given(headings)
def test_first_person_is_the_head_and_third_is_behind_it(heading):
    me = person(3, -2, heading)
    view, is_inside = chosen("First").choose(state(me), ASPECT)
    assert is_inside
    assert view.pose == me.head
    view, is_inside = chosen("third").choose(state(me), ASPECT)
    x, _, z = me.head.inverse().apply(view.pose.position)
    assert not is_inside
    assert abs(x) < 0.01 < 2.5 < z


def test_observer_gets_the_automatic_view_in_place_of_first_person():
    watched = state(Person("me"), person(1, 1))
    assert chosen("first").choose(watched, ASPECT) == (AutoCamera().view(watched, ASPECT), False)


@pytest.mark.parametrize("text", ["", "fist", "1,2,3", "0,1,5,0,0,1,5,0", "nan,0,0,0,0,1", "1,1,1,1,1,1"])
def test_impossible_camera_is_refused(text):
    with pytest.raises(XrappError, match="--camera"):
        RunSettings(camera=text)
