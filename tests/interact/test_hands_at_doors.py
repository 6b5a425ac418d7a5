import math

import numpy as np
import pytest
from bad_link import BAD_WIFI
from door_trials import events, interact, play, trial, world_of
from simulated_network import SimulatedNetwork

from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.interact.leaves import LIMIT
from xrapp.motion.generated.library import default_library
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp.tracking.shared import SharedObject
from xrapp.world.scene_file import parse_scene
from xrapp.world.world import World

HEAD = Pose((1.2, 1.65, 1.2))
RADIUS = 0.79


def room(**more):
    return world_of(default_library(), (0.0, 0.0, 0.0), door=[trial(**more).door])


def hand(x, z, pose="handle", y=1.0):
    """A right hand that points along -Z, with its grip point at x, y, z."""
    return (None, from_hinges(Side.RIGHT, Pose((x, y + 0.03, z + 0.08)), POSES[pose]))


def on_handle(angle, pose="handle"):
    """On the front handle of a door that opens to the front."""
    grip = complex(RADIUS, 0.07) * np.exp(1j * angle)
    return hand(grip.real - 0.45, grip.imag, pose)


def move(world, seconds, hands, **parts):
    def each(frame, time):
        frame.hands = hands(time / seconds)

    return play(world, seconds, each=each, head=HEAD, **parts)


def angles(states):
    return np.array([state.doors[0].angles[0] for state in states])


def test_leaf_follows_a_gripping_hand_swings_on_and_closes_itself():
    world = room(opens="front")
    held = move(world, 0.5, lambda share: on_handle(0.6 * share))
    assert np.abs(angles(held) - np.linspace(0, 0.6, 45, endpoint=False)).max() < 1e-3
    assert held[-1].doors[0].held == (False, True)
    free = move(world, 9, lambda share: on_handle(0.6, "flat") if share < 0.2 else (None, None))
    assert 1.1 < angles(free).max() <= LIMIT and angles(free)[-1] == 0
    assert [name for name, _ in events(held + free) if "door" in name] == [
        *("door_grabbed", "door_opened", "door_released", "door_closed")
    ]


def test_leaf_stops_at_its_limits_and_is_closed_by_hand():
    world = room(opens="front", closer=False)
    assert angles(move(world, 1, lambda share: on_handle(2.0 * share))).max() == LIMIT
    states = move(world, 1, lambda share: on_handle(2.0 - 2.2 * share))
    assert angles(states)[-1] == 0 and events(states, "door_closed")


def test_brief_loss_keeps_the_hold_and_a_long_one_ends_it():
    world = room(opens="front")
    move(world, 0.3, lambda share: on_handle(0.3 * share))
    assert all(state.doors[0].held[1] for state in move(world, 0.3, lambda share: (None, None)))
    assert angles(move(world, 0.1, lambda share: on_handle(0.5)))[-1] == pytest.approx(0.5, abs=1e-3)
    assert events(move(world, 1, lambda share: (None, None)), "door_released")


@pytest.mark.parametrize(
    ("more", "opens"), [({}, True), ({"locked": True}, False), ({"opens": "front"}, False)]
)
def test_palm_pushes_only_a_leaf_that_can_give(more, opens):
    states = move(room(**more), 1, lambda share: hand(0.1, 0.4 - 0.6 * share, "flat", 1.3))
    assert (angles(states)[-1] > 0.4) if opens else not angles(states).any()
    assert not any(state.doors[0].held[1] for state in states)


def test_hand_that_turns_up_against_the_leaf_pushes_it_without_a_jump():
    turned = angles(move(room(), 1, lambda share: hand(0.1, 0.06 - 0.3 * share, "flat", 1.3)))
    assert turned[0] == 0 and turned[-1] > 0.4 and np.diff(turned).max() < 0.02


def test_trembling_hand_that_rests_in_the_leaf_leaves_it_shut():
    states = move(room(), 1, lambda share: hand(0.1, 0.06 + 0.002 * math.sin(60 * share), "flat", 1.3))
    assert not angles(states).any()


def test_hand_that_lets_go_of_the_handle_can_push_at_once():
    world = room()
    assert move(world, 0.3, lambda share: on_handle(0.0))[-1].doors[0].held[1]
    assert angles(move(world, 0.6, lambda share: hand(0.34, 0.07 - 0.3 * share, "flat")))[-1] > 0.25


def test_open_hand_that_leaves_the_handle_sideways_does_not_kick_the_leaf():
    world = room()
    states = move(world, 0.3, lambda share: on_handle(0.0))
    states += move(world, 2, lambda share: hand(0.34, 0.07, "flat", 1.0 + 0.3 * share))
    assert angles(states).max() < 0.01


def test_locked_door_says_so_to_a_hand():
    states = move(room(opens="front", locked=True), 0.5, lambda share: on_handle(0.2 * share))
    assert len(events(states, "door_locked")) == 1 and not angles(states).any()


def test_finger_presses_a_button_once():
    button = {"id": "b", "position": [0.9, 1.0, 0.06], "link": "front"}
    world = world_of(default_library(), (0, 0, 0), door=[trial("sliding").door], button=[button])
    states = move(world, 2, lambda share: hand(0.92, max(0.5 - share, 0.18), "point"))
    assert len(events(states, "button_pressed")) == 1 and angles(states)[-1] > 1


def word(owner, angle, held, grab=1):
    return (SharedObject("door/front", owner, np.array([angle, 0.0, 0.0]), held, grab),)


def test_door_that_a_peer_holds_follows_them_and_cannot_be_taken():
    world = room(opens="front")
    states = move(world, 0.2, lambda share: on_handle(0.5), shared=word("ann", 0.5, True))
    assert angles(states)[-1] == 0.5 and not states[-1].shared and not events(states, "door_grabbed")
    state = move(world, 0.2, lambda share: on_handle(0.5), shared=word("ann", 0.5, False))[-1]
    assert [(each.owner, each.held, each.grab) for each in state.shared] == [("me", True, 2)]


def test_lost_race_lets_go():
    world = room(opens="front")
    assert move(world, 0.2, lambda share: on_handle(0.1 * share))[-1].shared[0].grab == 1
    states = move(world, 0.1, lambda share: on_handle(0.1), shared=word("ann", 0.25, True))
    assert events(states, "door_released") and angles(states)[-1] == 0.25 and not states[-1].shared


def test_door_that_a_leaver_left_open_closes():
    states = play(room(), 9, head=HEAD, shared=word("", 1.0, False))
    assert angles(states)[0] == 1.0 and angles(states)[-1] == 0


def test_peer_who_takes_the_door_ends_a_characters_interaction():
    world = world_of(default_library(), door=[trial().door])
    interact(world, seconds=1)
    ((_, data),) = events(play(world, 0.1, shared=word("ann", 0.2, True, 2)), "interaction_failed")
    assert data["reason"].startswith("in use")


@pytest.mark.parametrize("values", [[math.nan, 1e9, 0], [], [-5.0, 0, 0]])
def test_nonsense_from_a_peer_keeps_the_leaf_on_its_hinge(values):
    states = play(room(), 0.1, shared=(SharedObject("door/front", "ann", np.array(values), True, 1),))
    assert 0 <= angles(states)[-1] <= LIMIT


@pytest.mark.parametrize("seed", range(3))
def test_two_who_grab_at_once_agree_on_the_holder_and_the_angle(seed):
    network, source = SimulatedNetwork(seed=seed), {"door": [trial(opens="front").door]}
    drivers = {name: network.join(name, BAD_WIFI) for name in ("ann", "bob")}
    worlds = {name: World(parse_scene(source, "scene.toml"), default_library(), name) for name in drivers}
    states = {}
    for tick in range(270):
        network.advance(1 / 90)
        for name, driver in drivers.items():
            angle = (0.2 if name == "ann" else 0.35) * min(max(tick - 90, 0) / 60, 1)
            frame = Frame(tick / 90, HEAD, on_handle(angle, "handle" if tick >= 90 else "flat"))
            driver.read(frame)
            states[name] = worlds[name].step(frame)
            driver.observe(states[name])
    ann, bob = (state.doors[0] for state in states.values())
    assert ann.held[1] != bob.held[1]
    assert ann.angles == pytest.approx(bob.angles, abs=1e-4)
    assert ann.angles[0] == pytest.approx(0.2 if ann.held[1] else 0.35, abs=0.01)


@pytest.mark.parametrize("locked", [False, True])
def test_palm_opens_a_sliding_door_unless_it_is_locked(locked):
    states = move(room(kind="sliding", locked=locked), 1, lambda share: hand(0.1, 0.3 - 0.3 * share, "flat"))
    assert (angles(states)[-1] > 0) != locked


def test_open_hand_reaches_a_handle_without_pushing_the_leaf_away():
    states = move(room(), 1, lambda share: hand(0.34, 0.07 + 0.4 * max(0.8 - share, 0), "flat"))
    assert angles(states).max() < 0.02


def test_door_that_was_put_down_while_the_room_was_out_of_reach_is_found_there():
    world = room(opens="front")
    for owner, angle in (("bob", 0.3), ("", 0.3), ("", 0.9)):
        word = SharedObject("door/front", owner, [angle, 0.0, 0.0], bool(owner), 1)
        states = play(world, 0.05, head=HEAD, shared=(word,))
    assert angles(states)[-1] == pytest.approx(0.9, abs=0.01)
