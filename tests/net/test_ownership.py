import numpy as np
import pytest
from bad_link import AWFUL_WIFI, BAD_WIFI, CLEAR, Weather
from room_players import TICK, Player, dancer, play, race_for_doors
from simulated_network import SimulatedNetwork

from xrapp.errors import XrappWarning
from xrapp.net.objects import MAX_OBJECTS, ObjectState, ObjectTable


def room_of(*names, weather=BAD_WIFI, seed=0):
    network = SimulatedNetwork(seed)
    return network, [Player(network.join(name, weather)) for name in names]


def owners(players, id):
    return {player.word(id).owner for player in players}


def test_races_for_a_door_end_in_agreement():
    winners = [winner for seed in range(5) for winner in race_for_doors(AWFUL_WIFI, 20, seed)]
    assert set(winners) == {"ann", "bob"}


def test_held_door_stays_with_its_holder_and_a_swinging_one_does_not():
    network, players = room_of("ann", "bob")
    ann, bob = players
    ann.grab("door")
    play(network, players, 1)
    bob.grab("door")
    play(network, players, 1)
    assert owners(players, "door") == {"ann"} and not bob.mine
    ann.move("door", held=False)
    play(network, players, 1)
    bob.grab("door")
    play(network, players, 1)
    assert owners(players, "door") == {"bob"} and not ann.mine


def test_prop_passes_from_hand_to_hand_and_is_never_ownerless():
    network, players = room_of("ann", "bob", "eve")
    players[0].grab("cube", passable=True)
    play(network, players, 1)
    for turn in range(1, 9):
        taker = players[turn % 2]
        taker.grab("cube", passable=True)
        for _ in range(90):
            play(network, players, TICK)
            assert "" not in owners(players, "cube")
        assert owners(players, "cube") == {taker.name}
        assert not players[1 - turn % 2].mine


def test_values_are_those_of_the_moment_at_which_the_owner_is_shown():
    network, (ann, bob) = room_of("ann", "bob")
    play(network, [ann, bob], 1)
    ann.grab("cube")
    pairs = []
    for _ in range(300):
        network.advance(TICK)
        ann.move("cube", values=[network.time])
        ann.tick(network.time, dancer(network.time))
        frame = bob.tick(network.time)
        pairs += [(word.values[0], frame.peers[0].time) for word in frame.shared]
    assert len(pairs) > 250
    assert np.abs(np.diff(pairs)).max() < 1e-4


def test_grabbing_again_before_the_answer_keeps_the_object():
    network, players = room_of("ann", "bob", weather=Weather(delay=0.1))
    ann = players[0]
    for _ in range(3):
        ann.mine.clear()
        play(network, players, 0.03)
        ann.grab("door")
        play(network, players, 0.03)
    play(network, players, 1)
    assert "door" in ann.mine and owners(players, "door") == {"ann"}


@pytest.mark.parametrize("how", ["releases", "leaves", "vanishes"])
def test_object_is_freed_where_it_was_and_a_late_joiner_finds_it(how):
    network, (ann, bob) = room_of("ann", "bob")
    ann.grab("door")
    play(network, [ann, bob], 0.5)
    ann.move("door", values=[1.25])
    play(network, [ann, bob], 0.5)
    {"releases": ann.mine.clear, "leaves": ann.driver.close, "vanishes": ann.driver.port.close}[how]()
    play(network, [ann, bob] if how == "releases" else [bob], 11 if how == "vanishes" else 1)
    eve = Player(network.join("eve"))
    play(network, [bob, eve], 0.2)
    for word in (bob.word("door"), eve.word("door")):
        assert (word.owner, word.held, word.grab, word.values.tolist()) == ("", False, 1, [1.25])


def test_objects_survive_a_restart_of_the_relay():
    network, players = room_of("ann", "bob")
    ann, bob = players
    ann.grab("door", [0.5])
    bob.grab("cube", [2.0])
    play(network, players, 1)
    bob.mine.clear()
    play(network, players, 1)
    network.restart_relay()
    play(network, players, 6)
    players.append(Player(network.join("eve")))
    play(network, players, 1)
    assert "door" in ann.mine and owners(players, "door") == {"ann"}
    assert [player.word("cube").values[0] for player in players] == [2.0] * 3


def test_object_that_is_not_finite_is_not_shared():
    network, (ann, bob) = room_of("ann", "bob")
    ann.grab("door", [np.nan])
    with pytest.warns(XrappWarning, match="finite"):
        play(network, [ann, bob], 0.5)
    assert not bob.frame.shared


def test_table_of_objects_is_bounded():
    table = ObjectTable()
    words = [table.claim(1, 0.0, ObjectState(str(i), 1, True, False, ())) for i in range(MAX_OBJECTS + 1)]
    assert len(table.updates) == MAX_OBJECTS and words[-1].owner != 1
    table.free_all(1)
    assert table.claim(2, 0.0, words[-1].state).owner == 2 and len(table.updates) == MAX_OBJECTS


@pytest.mark.parametrize("is_grabbed_before", [False, True])
@pytest.mark.parametrize("restarts", [False, True])
def test_what_is_put_down_while_the_link_is_dead_reaches_the_room(is_grabbed_before, restarts):
    network = SimulatedNetwork()
    players = _, bob = [Player(network.join(name)) for name in ("ann", "bob")]
    if is_grabbed_before:
        bob.grab("door", [0.1])
    play(network, players, 0.3)
    bob.driver.port.weather = Weather(loss=1.0)
    if restarts:
        network.restart_relay()
    if not is_grabbed_before:
        bob.grab("door", [0.1])
    bob.move("door", values=[0.75])
    play(network, players, 0.3)
    del bob.mine["door"]
    play(network, players, 2 if restarts else 11)
    bob.driver.port.weather = CLEAR
    play(network, players, 3)
    assert [(each.word("door").owner, *each.word("door").values) for each in players] == [("", 0.75)] * 2
