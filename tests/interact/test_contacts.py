"""Contacts and buttons. The reference is the skinned mesh that is drawn."""

import numpy as np
import pytest
from handovers import Member
from touching import TARGET, finger_at, meeting_error, skin_points, tap

from xrapp import snapshot
from xrapp.hands.hand import INDEX_TIP
from xrapp.interact.surface import distance, mesh_surface, plain_surface

BUTTON = {"id": "b", "position": [0.0, 1.0, -0.032]}


def named(events, name):
    return [each for each in events if each.name == name]


def with_target(shape="box", size=0.1):
    me = Member({})
    centre = [0, 1, -np.broadcast_to(size, 3)[2] / 2]
    me.send("add_shape", **TARGET | {"shape": shape, "size": size, "position": centre})
    return me


@pytest.mark.parametrize("speed", [0.05, 0.4, 2.0])
@pytest.mark.parametrize("shape", ["box", "sphere", "cylinder"])
def test_a_contact_has_the_time_at_which_the_drawn_skin_met_the_surface(shape, speed):
    assert abs(meeting_error(np.random.default_rng(int(speed * 100)), shape, speed)) < 0.003


def test_a_tap_names_the_finger_and_the_point_and_ends_when_it_left():
    events = tap(with_target(), speed=0.3, depth=0.006)
    (start,), (end,) = named(events, "contact_start"), named(events, "contact_end")
    for event in (start, end):
        assert event.data | {"point": 0} == {
            "id": "target",
            "hand": "right",
            "finger": "index",
            "point": 0,
            "person": "me",
        }
        assert (
            event.data["point"] == pytest.approx((0, 1, 0), abs=0.006) and abs(event.data["point"][2]) < 1e-4
        )
    assert end.time - start.time == pytest.approx(2 * 0.006 / 0.3, abs=0.001)


def test_a_swipe_through_a_thin_sheet_between_two_ticks_is_found():
    me = with_target(size=[0.001, 0.02, 0.02])
    events = [event for x in (-0.05, -0.05, 0.05) for event in me.tick(finger_at((x, 1, -0.01))).events]
    assert [each.name for each in events if "contact" in each.name] == ["contact_start", "contact_end"]


def test_a_trembling_finger_makes_one_contact_and_a_lost_one_ends_it_when_it_was_last_seen():
    me = with_target()
    for tick in range(60):
        me.tick(finger_at((0, 1, 0.002 * (-1) ** tick)))
    seen = me.time
    (end,) = named([event for state in me.hold(1) for event in state.events], "contact_end")
    assert len(me.heard("contact_start")) == 1 and end.time == seen


def test_an_object_that_appears_on_a_finger_is_touched_then_and_one_that_goes_is_left():
    me = Member({})
    me.hold(0.1, finger_at((0, 1, 0)))
    me.send("add_shape", **TARGET)
    assert named(me.tick(finger_at((0, 1, 0))).events, "contact_start")[0].time == me.time
    me.send("remove_shape", id="target")
    assert named(me.tick(finger_at((0, 1, 0))).events, "contact_end")


def test_a_teleport_touches_nothing_on_the_way():
    me = with_target(size=[0.01, 0.1, 0.1])
    me.hold(0.1, finger_at((-0.1, 1, -0.02)))
    me.send("set_origin", x=0.2, z=0.0, heading=0.0)
    me.hold(0.1, finger_at((-0.1, 1, -0.02)))
    assert not me.heard("contact_start")


@pytest.mark.parametrize("speed", [0.05, 2.0])
def test_a_button_fires_after_three_millimetres_of_travel(speed):
    events = tap(Member({"button": [BUTTON]}), speed, depth=0.03)
    (press,), touch = named(events, "button_pressed"), named(events, "contact_start")[0]
    assert (press.data["hand"], press.data["finger"]) == ("right", "index")
    assert press.time - touch.time == pytest.approx(0.003 / speed, abs=0.001)


def test_a_cap_follows_the_finger_and_a_light_touch_does_not_fire_it():
    me = Member({"button": [BUTTON]})
    faces = [me.tick(finger_at((0, 1, z))).shapes[1].pose.position[2] + 0.012 for z in (0.01, -0.002, 0.01)]
    assert faces == pytest.approx([0, -0.002, 0], abs=1e-4) and not me.heard("button_pressed")


@pytest.mark.parametrize("aim", [-0.007, 0.0, 0.007])
def test_neighbours_two_centimetres_apart_do_not_fire_each_other(aim):
    keys = [
        {"id": f"{i}{j}", "position": [0.02 * i, 1 + 0.02 * j, -0.032]}
        for i in (-1, 0, 1)
        for j in (-1, 0, 1)
    ]
    events = tap(Member({"button": keys}), 0.3, depth=0.015, x=aim)
    assert [each.data["id"] for each in named(events, "button_pressed")] == ["00"]


def test_a_snapshot_in_mid_press_continues_exactly():
    me, again = Member({"button": [BUTTON]}), Member({"button": [BUTTON]}).world
    for z in (0.01, -0.001):
        me.tick(finger_at((0, 1, z)))
    again.restore(snapshot.loads(snapshot.dumps(me.world.snapshot())))
    for z in (-0.006, 0.02):
        events = me.tick(finger_at((0, 1, z))).events
        assert events and [(e, e.time) for e in again.step(me.frames[-1]).events] == [
            (e, e.time) for e in events
        ]


def test_the_skin_ends_two_millimetres_beyond_the_tip_joint():
    hand = finger_at((0, 1, 0))
    assert hand.positions[INDEX_TIP, 2] - skin_points(hand)[:, 2].min() == pytest.approx(0.002, abs=0.001)


def test_a_mesh_has_the_distances_of_the_shape_that_it_stands_for():
    trimesh = pytest.importorskip("trimesh")
    box = trimesh.creation.box((0.1, 0.2, 0.3)).subdivide().subdivide()
    plain = plain_surface("box", (0.1, 0.2, 0.3))
    for faces in (box.faces, box.faces[:, ::-1]):
        mesh = mesh_surface(np.array(box.vertices), np.array(faces))
        for point in np.random.default_rng(0).uniform(-0.16, 0.16, (300, 3)).tolist():
            assert distance(mesh, tuple(point)) == pytest.approx(distance(plain, tuple(point)), abs=1e-9)
