import math

import numpy as np
import pytest
from character_trials import (
    ENDINGS,
    apart,
    approach,
    character,
    crossing,
    ending,
    least_gap,
    order,
    person,
    poses,
)
from door_trials import RATE, events, interact, play, trial, world_of
from handovers import hand_at
from takes import bits
from walks import footwork, pop

from xrapp import snapshot
from xrapp.hands.hand import INDEX_TIP, WRIST
from xrapp.motion.generated.library import default_library
from xrapp.rig.humanoid import HIPS, UPPER_CHEST
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Intent

HEAD = Pose((0.0, 1.6, 0.0))
CUBE = {"id": "cube", "position": [2.0, 0.78, -1.8]}


def with_ada(x=0.0, z=-4.0, heading=180.0, start=(0.0, 0.0, 0.0), **tables):
    world = world_of(default_library(), start, character=[character("Ada", x, z, heading)], **tables)
    play(world, 0.1)
    return world


def do(world, action, number=1, limit=25, **values):
    parts = {key: values.pop(key) for key in ("head", "hands", "each") if key in values}
    return play(world, limit, order("Ada", action, number, **values), until=ENDINGS, **parts)


def degrees_between(a, b):
    return math.degrees(math.acos(min(np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b), 1)))


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_character_stops_at_the_asked_distance(seed):
    assert approach(default_library(), seed, rate=(90, 30)[seed % 4 == 0]) < 0.05


def test_walk_is_clean_and_ends_on_the_spot_facing_as_asked():
    states = do(with_ada(), "walk_to", target=[3.0, -1.0], face="me")
    root = person(states[-1]).body.pose(HIPS)
    assert math.dist(root.position[::2], (3, -1)) < 0.04
    assert degrees_between(root.rotate((0, 0, -1))[::2], (-3, 1)) < 10
    assert pop(poses(states), RATE) < 0.025 and footwork(poses(states), RATE).skate < 0.04


def test_character_follows_someone_who_walks_away():
    world = with_ada()
    states = play(world, 4, order("Ada", "walk_to", target="me", stop=1.0), intent=Intent(move=(0.9, 0.3)))
    states += play(world, 10, until=ENDINGS)
    assert ending(states) == ("character_arrived", "") and apart(states[-1]) == pytest.approx(1, abs=0.05)


def test_characters_go_round_each_other_and_a_person():
    world, orders = crossing(default_library(), 6)
    states = play(world, 16, *orders, rate=30)
    assert len(events(states, "character_arrived")) == 6 and least_gap(states) > 0.5


@pytest.mark.parametrize("opens", ["back", "front"])
def test_character_opens_the_doors_on_its_way(opens):
    doors = [
        trial(opens=opens, id=id, position=[x, z], wall=20).door for id, x, z in (("a", 1, -2), ("b", -1, -6))
    ]
    states = do(with_ada(0, -9, door=doors), "walk_to", target="me", stop=1.0)
    assert [data["id"] for _, data in events(states, "door_grabbed")] == ["b", "a"]
    assert ending(states) == ("character_arrived", "") and not events(states, "character_interaction_end")
    assert pop(poses(states), RATE) < 0.025
    world = world_of(default_library(), (0.0, 0.0, 0.0), door=doors)
    assert [name for name, _ in events(interact(world, "b", 25), "door_grabbed", "interaction_end")] == [
        *("door_grabbed", "door_grabbed", "interaction_end")
    ]


def test_characters_take_turns_at_a_door():
    cast = [character("Ada", 0, 3), character("Bob", 1, 4), character("Cy", 0, -3.5)]
    world = world_of(
        default_library(), (9.0, 9.0, 0.0), character=cast, door=[trial(opens="front", wall=20).door]
    )
    orders = [order(each["name"], "walk_to", target=[-value for value in each["position"]]) for each in cast]
    states = play(world, 20, *orders, rate=30)
    assert len(events(states, "character_arrived")) == 3 and least_gap(states) > 0.45


def test_each_order_ends_in_one_event_with_a_reason_if_it_fails():
    box = [
        {"from": a, "to": b}
        for a, b in (([4, 4], [6, 4]), ([6, 4], [6, 6]), ([6, 6], [4, 6]), ([4, 6], [4, 4]))
    ]
    world = with_ada(wall=box)
    assert ending(do(world, "walk_to", target=[5, 5])) == ("character_failed", "unreachable")
    assert ending(do(world, "walk_to", 2, target="Bob")) == ("character_failed", "gone")
    assert ending(do(world, "give", 3, target="me")) == ("character_failed", "nothing")
    states = play(world, 1, order("Ada", "walk_to", 4, target="me")) + play(world, 2, order("Ada", "stop", 5))
    assert [(name, data["number"]) for name, data in events(states, *ENDINGS)] == [
        *(("character_cancelled", 4), ("character_stopped", 5))
    ]


def test_someone_who_stays_in_a_doorway_blocks_the_way():
    walls = [{"from": [sign * 0.5, 0], "to": [sign * 40, 0]} for sign in (1, -1)]
    states = do(with_ada(wall=walls), "walk_to", target=[0, 3], head=HEAD)
    assert ending(states) == ("character_failed", "blocked") and least_gap(states) > 0.5


@pytest.mark.parametrize("point", [(1.0, 1.6, 0.0), (3.0, 0.3, -3.0), (-0.3, 2.2, -8.0)])
def test_character_looks_with_head_and_trunk_and_measures_no_gaze(point):
    world = with_ada()
    states = do(world, "look_at", target=list(point))
    assert ending(states) == ("character_looking", "")
    ada = person((states := states + play(world, 1))[-1])
    way = np.subtract(point, ada.head.position)
    assert degrees_between(ada.head.rotate((0, 0, -1)), way) < 2
    assert degrees_between(ada.body.pose(UPPER_CHEST).rotate((0, 0, -1))[::2], way[::2]) < 50
    assert ada.looks_at == point and ada.gaze is None and pop(poses(states), RATE) < 0.025


def test_idle_characters_glance_about_and_are_not_in_step():
    cast = [character(name, 3.0 * n, -3.0) for n, name in enumerate(("Ada", "Bob"))]
    states = play(world_of(default_library(), character=cast), 20, rate=20)
    ada, bob = (np.array([person(state, name).head.heading for state in states]) for name in ("Ada", "Bob"))
    assert 0.1 < np.ptp(ada) < 1.1 and np.abs(ada - bob).max() > 0.1
    assert np.abs(poses(states)[:, HIPS, ::2] - (0, -3)).max() < 0.06


@pytest.mark.parametrize("point", [(2.0, 1.0, 0.0), (-2.0, 2.5, -7.0)])
def test_character_points_with_its_finger(point):
    states = do(with_ada(), "point_at", target=list(point))
    (hand,) = (shown.hand.positions for shown in person(states[-1]).hands if shown)
    assert ending(states) == ("character_pointed", "") and pop(poses(states), RATE) < 0.025
    assert degrees_between(hand[INDEX_TIP] - hand[WRIST], point - hand[WRIST]) < 12


@pytest.mark.parametrize("on_table", [True, False])
def test_character_fetches_a_prop_hands_it_over_and_takes_it_back(on_table):
    cube = CUBE if on_table else CUBE | {"position": [2.0, 0.03, -1.8]}
    world = with_ada(prop=[cube], table=[{"position": [2.0, -1.6]}] * on_table)
    states = do(world, "take", id="cube", head=HEAD)
    assert ending(states) == ("character_took", "") and states[-1].props[0].holder == "Ada"
    states += do(world, "give", 2, limit=8, target="me", head=HEAD)
    assert (
        np.linalg.norm(np.diff([state.props[0].pose.position for state in states], axis=0), axis=1).max()
        < 0.04
    )
    point = states[-1].props[0].pose.position
    play(world, 0.3, head=HEAD, hands=(None, hand_at(point, "flat")))
    mine = (None, hand_at(point, "pinch"))
    states = play(world, 1, head=HEAD, hands=mine)
    assert ending(states) == ("character_gave", "") and states[-1].props[0].holder == "me"
    states = do(world, "take", 3, id="cube", head=HEAD, hands=mine)
    assert ending(states) == ("character_took", "") and states[-1].props[0].holder == "Ada"
    states = do(world, "give", 4, target=cube["position"], head=HEAD) + play(world, 1, head=HEAD)
    assert math.dist(states[-1].props[0].pose.position, cube["position"]) < 0.02
    assert ending(states) == ("character_gave", "") and states[-1].props[0].holder == ""


@pytest.mark.parametrize("more", [{"heading": 90}, {"height": 0.72, "back": False}])
def test_character_sits_down_looks_about_and_rises_to_walk(more):
    world = with_ada(seat=[{"id": "chair", "position": [1.0, -2.0]} | more])
    states = do(world, "sit", id="chair")
    assert ending(states) == ("character_sat", "")
    states += do(world, "look_at", 2, target="me") + play(world, 1)
    assert poses(states)[-1, HIPS] == pytest.approx((1, more.get("height", 0.46) + 0.1, -2), abs=0.02)
    states += do(world, "walk_to", 3, target=[0.0, -3.0])
    assert ending(states) == ("character_arrived", "") and poses(states)[-1, HIPS, 1] > 0.9
    assert pop(poses(states), RATE) < 0.025 and footwork(poses(states), RATE).skate < 0.04
    assert ending(do(world, "stand", 4)) == ("character_stood", "")


@pytest.mark.parametrize("seconds", [1.0, 4.0, 9.0])
def test_snapshot_continues_bit_for_bit(seconds):
    tables = {"door": [trial(position=[0, -3]).door], "prop": [CUBE]}
    world, other = with_ada(0, -6, **tables), with_ada(0, -6, **tables)
    play(world, seconds, order("Ada", "take", id="cube"), order("Ada", "look_at", 2, target="me"), rate=30)
    other.restore(snapshot.loads(snapshot.dumps(world.snapshot())))
    assert bits(play(other, 3, rate=30)) == bits(play(world, 3, rate=30))
