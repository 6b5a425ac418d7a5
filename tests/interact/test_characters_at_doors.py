import math

import numpy as np
import pytest
from character_trials import ENDINGS as ORDER_ENDINGS
from character_trials import character, ending, least_gap, order, person, poses
from door_trials import (
    ENDINGS,
    RATE,
    events,
    interact,
    joints,
    limb_gaps,
    longest_rest,
    misses,
    play,
    seeded_trial,
    trial,
    trunk_clearance,
    went_through,
    world_of,
)
from takes import bits
from walks import footwork, pop, stretch

from xrapp import snapshot
from xrapp.hands.gestures import shape_of
from xrapp.motion.generated.library import default_library
from xrapp.motion.touches import touches_of
from xrapp.rig.humanoid import HEAD, HIPS, UPPER_CHEST
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command, Intent


def at(case, **tables):
    return world_of(default_library(), case.start, door=[case.door], **tables)


def endings(states):
    return [(name, data.get("reason", "").split(":")[0]) for name, data in events(states, *ENDINGS)]


def wall(x0, z0, x1, z1):
    return {"from": [x0, z0], "to": [x1, z1]}


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_character_opens_any_door_and_goes_through(seed):
    case = seeded_trial(seed)
    states = interact(at(case), seconds=15)
    assert endings(states) == [("interaction_end", "")]
    assert went_through(case, states)
    assert sum(any(state.doors[0].held) for state in states) > 0.3 * RATE
    assert misses(states).max() < 0.01
    assert trunk_clearance(case, states) > 0.12
    assert limb_gaps(case, states[27:]).min() > 0
    assert case.kind == "pull" or longest_rest(states) <= 0.25
    positions = joints(states)
    assert stretch(positions, states[-1].me.body.offsets) < 1e-4
    assert pop(positions, RATE) < 0.025
    assert footwork(positions, RATE).skate < 0.06


@pytest.mark.parametrize("kind", ["single", "double"])
@pytest.mark.parametrize("opens", ["back", "front"])
def test_matcher_plays_a_take_of_the_right_kind_at_the_grab(kind, opens):
    case = trial(kind, opens=opens)
    world = at(case)
    state = play(world, 9, Command.of("interact", id="front"), until=["door_grabbed"])[-1]
    database, player = world.me.animator.database, world.me.animator.player
    (touch,) = touches_of(database.clips[database.clip_of[player.frame]])
    assert (touch.kind, touch.hands) == (case.kind, state.doors[0].held)
    assert abs(player.cursor - player.span[0] - touch.first) < 15
    assert (abs(world.me.animator.base.velocity) > 0.35) == (case.kind == "push")


def test_puller_gives_way_turns_and_goes_through_while_the_leaf_moves():
    states = interact(world := at(trial(opens="front")))
    held = np.flatnonzero([any(state.doors[0].held) for state in states])
    hips = joints(states)[:, HIPS]
    assert 0.2 < hips[held[-1], 2] - hips[held[0], 2] < 0.33
    assert 65 < math.degrees(states[held[-1]].me.body.pose(UPPER_CHEST).heading) < 95
    crossing = np.argmax(hips[:, 2] < 0)
    assert (crossing - held[0]) / RATE < 3
    assert states[crossing + 9].doors[0].angles[0] - states[crossing].doors[0].angles[0] > 0.005
    heights = [state.doors[0].handles[0][0][1] for state in states]
    assert min(heights) < 0.98 and heights[0] == heights[held[-1]] == 1, "the lever turns, and comes back"
    assert not world.floor_plan.things["front"].user


@pytest.mark.parametrize("opens", ["back", "front"])
@pytest.mark.parametrize("kind", ["single", "double", "sliding"])
def test_character_closes_a_door_behind_it(kind, opens):
    case = trial(kind, opens=opens, closer=False, start=(9.0, 9.0, 0.0))
    world = at(case, character=[character("Ada", 0.5, 1.5)])
    states = play(world, 15, order("Ada", "interact", id="front", then="close"), until=ORDER_ENDINGS, rate=45)
    assert ending(states) == ("character_interaction_end", "") and poses(states)[-1, HIPS, 2] < -0.6
    assert not any(play(world, 1.5, rate=45)[-1].doors[0].angles)
    assert kind == "sliding" or limb_gaps(case, states, "Ada").min() > 0


@pytest.mark.parametrize("opens", ["back", "front"])
def test_character_holds_a_door_while_someone_else_goes_through(opens):
    case = trial(opens=opens, closer=0.5, start=(0.3, 3.5, 0.0))
    world = at(case, character=[character("Ada", 0.0, 1.5)])
    states = play(world, 9, order("Ada", "interact", id="front", then="hold"), until=ORDER_ENDINGS, rate=45)
    assert limb_gaps(case, states, "Ada").min() > 0
    states = play(world, 3, rate=45) + interact(world, rate=45)
    assert went_through(case, states) and least_gap(states) > 0.45
    assert min(state.doors[0].angles[0] for state in states) > 1.5
    grips = np.reshape(states[-1].doors[0].handles, (-1, 1, 3))
    assert (
        np.linalg.norm(grips - [person(states[-1]).body.palm(side) for side in (0, 1)], axis=-1).min() < 0.01
    )
    names = [name for name, _ in events(play(world, 7, order("Ada", "release", 2), rate=45))]
    assert names[1:] == ["door_released", "character_released", "door_closed"]


def test_fingers_close_on_the_handle_and_events_come_in_order():
    world = at(trial())
    states = interact(world) + play(world, 9)
    holding = [state for state in states if any(state.doors[0].held)][20]
    assert shape_of(holding.me.hands[holding.doors[0].held.index(True)].hand).others_curl > 3
    assert states[-1].me.hands == (None, None)
    assert [name for name, _ in events(states)] == [
        *("interaction_start", "touched", "door_grabbed", "door_opened", "door_released"),
        *("interaction_end", "door_closed"),
    ]


@pytest.mark.parametrize("opens", ["back", "front"])
@pytest.mark.parametrize("pause", [0.0, 4.5])
def test_character_comes_back_through_a_door_that_is_open_or_closing(opens, pause):
    case = trial(opens=opens)
    world = at(case)
    interact(world)
    play(world, pause)
    states = interact(world)
    assert endings(states) == [("interaction_end", "")]
    assert went_through(case, states)
    assert trunk_clearance(case, states) > 0.12


@pytest.mark.parametrize("seconds", [1.0, 3.0, 3.6, 4.2])
def test_stick_cancels_without_a_pop(seconds):
    case = trial(opens="front")
    world = at(case)
    states = interact(world, seconds=seconds) + play(world, 1.5, intent=Intent(move=(1.0, 0.3)))
    assert endings(states) == [("interaction_cancelled", "stick")]
    assert pop(joints(states), RATE) < 0.025
    assert trunk_clearance(case, states) > 0.12
    assert states[-1].doors[0].held == (False, False)


def test_stick_that_is_let_go_just_after_the_key_does_not_cancel():
    world, ahead = at(trial(start=(0.0, 5.0, 0.0))), Intent(move=(0.0, -1.2))
    states = play(world, 1, intent=ahead) + play(world, 0.2, Command.of("interact"), intent=ahead)
    states += play(world, 12, until=ENDINGS)
    assert endings(states) == [("interaction_end", "")]
    assert pop(joints(states), RATE) < 0.025


def test_character_goes_round_a_wall_and_pulls_in_a_corridor():
    case = trial(opens="front", start=(0.0, 5.0, 0.0))
    states = interact(
        at(case, wall=[wall(-2, 3.5, 1.5, 3.5), wall(0.62, 0, 0.62, 2), wall(-0.62, 0, -0.62, 2)])
    )
    hips = joints(states)[:, HIPS]
    assert endings(states) == [("interaction_end", "")]
    assert hips[np.abs(hips[:, 2] - 3.5).argmin(), 0] > 1.7
    assert np.abs(hips[hips[:, 2] < 2, 0]).max() < 0.56 - 0.12


def test_locked_door_is_tried_and_stays_shut():
    states = interact(at(trial(locked=True)))
    assert endings(states) == [("interaction_failed", "locked")]
    assert events(states, "door_locked") and misses(states).max() < 0.01
    assert {state.doors[0].angles for state in states} == {(0.0,)}


@pytest.mark.parametrize(
    ("more", "walls"),
    [
        ({}, [wall(-1, 2, 2, 2), wall(2, 2, 2, 4), wall(2, 4, -1, 4), wall(-1, 4, -1, 2)]),
        ({}, [wall(-1, -0.4, 1, -0.4)]),
        ({"handle_height": 2.6}, []),
        ({"width": 0.4}, []),
    ],
)
def test_unreachable_door_says_so_and_leaves_the_character_free(more, walls):
    world = at(trial(start=(0.5, 3.0, 0.0), **more), wall=walls)
    assert endings(interact(world)) == [("interaction_failed", "unreachable")]
    assert joints(play(world, 1, intent=Intent(move=(1.0, 0.0))))[-1, HIPS, 0] > 0.9


def test_tracked_head_is_never_walked():
    states = interact(at(trial()), head=Pose((0.0, 1.65, 0.0)))
    assert endings(states) == [("interaction_failed", "tracked")]


@pytest.mark.parametrize(("heading", "found"), [(0.0, "front"), (-0.9, "other"), (math.pi, "")])
def test_probe_finds_the_door_that_is_looked_at(heading, found):
    doors = [trial().door, trial().door | {"id": "other", "position": [4.0, 0.0]}]
    states = play(world_of(default_library(), (0.0, 3.0, heading), door=doors), 0.05, Command.of("interact"))
    assert events(states)[0][1]["id"] == found


def test_unknown_id_names_the_nearest():
    ((name, data),) = events(play(at(trial()), 0.05, Command.of("interact", id="frnt")))
    assert name == "command_failed" and "front" in data["reason"]


def test_button_opens_its_sliding_door_and_the_character_goes_on_through():
    case = trial("sliding", locked=True)
    world = at(case, button=[{"id": "b", "position": [0.9, 1.15, 0.06], "link": "front"}])
    states = interact(world)
    names = [name for name, _ in events(states)]
    assert names.index("button_pressed") < names.index("door_opened") < names.index("interaction_end")
    assert went_through(case, states)
    assert endings(interact(world)) == [("interaction_end", "")]
    assert play(world, 7)[-1].doors[0].angles == (0.0,)


@pytest.mark.parametrize("height", [1.2, 1.5])
def test_character_ducks_under_a_beam(height):
    beam = {"id": "beam", "position": [0.0, 0.0], "height": height}
    states = interact(world_of(default_library(), (1.0, 3.0, 0.0), beam=[beam]), "beam")
    head = joints(states)[:, HEAD]
    assert endings(states) == [("interaction_end", "")]
    assert head[np.abs(head[:, 2]) < 0.2, 1].max() < height - 0.16
    assert head[:, 1].min() > head[np.abs(head[:, 2]).argmin(), 1] - 0.03, "it dips before the beam"
    assert head[-1, 2] < -1 and head[-1, 1] > 1.5


@pytest.mark.parametrize("seconds", [1.5, 3.4])
def test_snapshot_in_mid_interaction_continues_bit_for_bit(seconds):
    tables = {"character": [{"name": "Kim", "position": [1.0, -3.0], "visits": ["front"], "pause": 0.5}]}
    world, other = at(trial(), **tables), at(trial(), **tables)
    interact(world, seconds=seconds)
    other.restore(snapshot.loads(snapshot.dumps(world.snapshot())))
    assert bits(play(other, 5)) == bits(play(world, 5))


@pytest.mark.parametrize("rate", [20, 144])
def test_any_rate_works(rate):
    case = trial(opens="front")
    states = interact(at(case), rate=rate)
    assert went_through(case, states) and misses(states).max() < 0.01


def test_character_unlocks_a_door_with_its_button_first():
    case = trial(opens="front", locked=True)
    states = interact(at(case, button=[{"id": "b", "position": [0.9, 1.15, 0.06], "link": "front"}]))
    assert endings(states) == [("interaction_end", "")]
    assert went_through(case, states) and trunk_clearance(case, states) > 0.12
