"""Entering and leaving."""

import pytest
from bad_link import AWFUL_WIFI, CLEAR, Weather
from room_players import Player, dancer, play
from simulated_network import RELAY, SimulatedNetwork, SimulatedPort

from xrapp.errors import XrappError, XrappWarning
from xrapp.net import handshake, relay, wire
from xrapp.net.client import RoomLister
from xrapp.net.keys import NO_KEY

pytestmark = pytest.mark.filterwarnings("ignore:The host or relay")
KEY = bytes(range(32))


def test_late_joiner_sees_everyone_in_its_own_room_only():
    network = SimulatedNetwork(key=KEY)
    players = [Player(network.join("ann")), Player(network.join("eve", observer=True))]
    players.append(Player(network.join("elsewhere", room="other", scene="another")))
    play(network, players, 1, dancer)
    bob = Player(network.join("bob", AWFUL_WIFI))
    play(network, [*players, bob], 1, dancer)
    ann, eve = bob.frame.peers
    assert bob.got("peer_joined") == [{"name": "ann", "observer": False}, {"name": "eve", "observer": True}]
    assert ann.head and ann.body and all(ann.hands)
    assert (eve.head, eve.body, eve.hands) == (None, None, (None, None))
    assert players[2].sees == []


def test_whole_person_takes_256_bytes_a_datagram_each_tick():
    network = SimulatedNetwork(key=KEY)
    players = [Player(network.join(name)) for name in ("ann", "bob")]
    play(network, players, 0.5, dancer)
    sizes = []
    network.tap = lambda data, *_: sizes.append(len(data))
    play(network, players, 1, dancer)
    assert max(sizes) == 256 and sizes.count(256) == 4 * 90


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"max_players": 1}, {}, "is full"),
        ({"closed": True}, {}, "is closed"),
        ({"scene": "a"}, {"scene": "b"}, "another scene"),
        ({}, {"name": "ANN"}, "already has someone called"),
        ({}, {"key": bytes([7] * 32)}, "has another key"),
        ({}, {"key": NO_KEY}, "needs a key"),
        ({}, {"name": "a\x1b[2Jb"}, "visible characters"),
        ({}, {"max_players": 0}, "1 to 64 players"),
    ],
)
def test_each_refusal_has_its_own_message(first, second, words):
    network = SimulatedNetwork(key=KEY)
    network.join("ann", **first)
    with pytest.raises(XrappError, match=words):
        network.join(**{"name": "bob", "weather": AWFUL_WIFI} | second)


def test_key_never_falls_back_to_none():
    with pytest.raises(XrappError, match="has no key"):
        SimulatedNetwork().join("ann", key=KEY)


def test_another_version_is_named(monkeypatch):
    network, usual = SimulatedNetwork(), handshake.Caller.__init__

    def call_as_version_1(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(wire, "VERSION", 1)
            usual(*arguments)

    monkeypatch.setattr(handshake.Caller, "__init__", call_as_version_1)
    with pytest.raises(XrappError, match="speaks protocol version 2"):
        network.join("ann")


def test_silence_is_explained():
    network = SimulatedNetwork()
    network.ports[RELAY].close()
    with pytest.raises(XrappError, match="Nothing answered"):
        network.join("ann")


def test_room_holds_16_players_and_observers_besides(monkeypatch):
    network = SimulatedNetwork()
    names = [network.join("me", name_is_default=True).session.request.name for _ in range(16)]
    assert names == ["me", *(f"me-{number}" for number in range(2, 17))]
    with pytest.raises(XrappError, match="limit is 16"):
        network.join("late")
    eve = Player(network.join("me", observer=True, name_is_default=True))
    play(network, [eve], 0.1)
    assert eve.got("rename") == [{"name": "me-17"}] and len(eve.sees) == 16
    monkeypatch.setattr(relay, "MAX_ROOMS", 1)
    with pytest.raises(XrappError, match="limit of 1 rooms"):
        network.join("ann", room="other")


def test_closed_room_lets_its_own_people_back_in_and_can_be_opened():
    network = SimulatedNetwork()
    ann, bob = Player(network.join("ann")), network.join("bob")
    ann.emit("room_changed", closed=True)
    play(network, [ann], 0.1)
    bob.close()
    network.join("bob")
    with pytest.raises(XrappError, match="closed"):
        network.join("eve")
    ann.emit("room_changed", closed=False)
    play(network, [ann], 0.1)
    network.join("eve")


def test_list_leaves_out_hidden_rooms():
    network = SimulatedNetwork()
    network.join("ann", room="lab", max_players=3)
    network.join("bob", room="pilot", hidden=True)
    lister = RoomLister(RELAY, NO_KEY)
    SimulatedPort(network, lister, network.new_address()).wait_for(lambda: lister.rooms, 1)
    assert [(room.name, room.players, room.settings.max_players) for room in lister.rooms] == [("lab", 1, 3)]


def test_someone_who_times_out_comes_back_by_themselves():
    network = SimulatedNetwork()
    ann, bob = Player(network.join("ann")), Player(network.join("bob"))
    bob.driver.port.weather = Weather(loss=1.0)
    play(network, [ann, bob], 11)
    assert ann.sees == bob.sees == []
    bob.driver.port.weather = CLEAR
    play(network, [ann, bob], 1, dancer)
    assert ann.frame.peers[0].body and bob.frame.peers[0].body


@pytest.mark.parametrize("weather", [CLEAR, AWFUL_WIFI])
@pytest.mark.parametrize("pause", [0.0, 2.0])
def test_restarted_program_takes_its_old_name_at_once(pause, weather):
    network = SimulatedNetwork()
    ann = Player(network.join("ann", max_players=2))
    network.join("bob", weather).port.close()
    play(network, [ann], pause)
    network.join("bob", weather)
    play(network, [ann], 0.1)
    assert ann.commands[-2:] == [
        ("peer_left", {"name": "bob", "reason": "restarted"}),
        ("peer_joined", {"name": "bob", "observer": False}),
    ]


@pytest.mark.parametrize("pause", [0.0, 11.0])
def test_someone_without_a_name_gets_their_number_back_and_a_stranger_does_not(pause):
    network = SimulatedNetwork()

    def join(machine):
        return network.join("me", name_is_default=True, machine=machine)

    first, second, _ = join("a"), join("a"), join("b")
    first.close()
    second.port.close()
    network.advance(pause)
    assert [join(machine).session.request.name for machine in "cca"] == ["me", "me-4", "me-2"]


@pytest.mark.parametrize(("how", "words"), [("closed", "has ended the room"), ("silent", "does not answer")])
def test_a_joiner_whose_host_has_gone_says_so(how, words):
    network = SimulatedNetwork()
    ann = Player(network.join("ann"))
    if how == "closed":
        network.relay.say_goodbye()
        network.ports[RELAY].flush()
    network.ports[RELAY].close()
    network.advance(2)
    (status,) = (each for each in ann.tick(2.0).commands if each.arguments.get("connected") is False)
    assert status.arguments["reason"] == how
    ann.emit("room_status", **status.arguments)
    with pytest.warns(XrappWarning, match=f"host or relay at relay:9000 {words}"):
        ann.tick(2.1)


def test_status_reports_the_link():
    network = SimulatedNetwork()
    players = [Player(network.join("ann")), Player(network.join("bob", Weather(0.1, 0.05, 0.02)))]
    play(network, players, 8, dancer)
    status = players[1].driver.status()
    assert status["round_trip_ms"] == pytest.approx(100, abs=10)
    assert status["loss_percent"] == pytest.approx(10, abs=3)
    assert 20 < status["buffer_ms"] < 50
    assert 23_000 < status["sent_bytes_per_s"] < 30_000
    assert players[1].frame.room_time == pytest.approx(network.time, abs=0.001)


def test_someone_who_is_refused_on_coming_back_sees_no_ghosts():
    network = SimulatedNetwork()
    ann, bob = Player(network.join("ann")), Player(network.join("bob"))
    bob.grab("door")
    play(network, [ann, bob], 0.5, dancer)
    assert ann.sees == ["bob"] and ann.word("door").owner == "bob"
    bob.driver.port.close()
    network.restart_relay()
    network.join("cat", scene="another")
    with pytest.warns(XrappWarning, match="another scene"):
        play(network, [ann], 3, dancer)
    assert ann.sees == [] and ann.got("peer_left") == [{"name": "bob", "reason": "silent"}]
    assert ann.word("door").owner == ""
