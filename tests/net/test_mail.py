import pytest
from bad_link import AWFUL_WIFI, CLEAR, Weather
from room_players import TICK, Player, play
from simulated_network import SimulatedNetwork

from xrapp.errors import XrappWarning
from xrapp.net.messages import MAX_MAIL


def pair(weather=CLEAR, seed=0):
    network = SimulatedNetwork(seed)
    return network, Player(network.join("ann", weather)), Player(network.join("bob", weather))


@pytest.mark.parametrize("seed", range(3))
def test_messages_arrive_once_and_in_order_with_20_percent_loss(seed):
    network, ann, bob = pair(AWFUL_WIFI, seed)
    sizes = []
    network.tap = lambda data, *_: sizes.append(len(data))
    sent = [[i, "é" * (30_000 if i % 100 == 0 else i)] for i in range(300)]
    for data in sent:
        ann.say(data)
        bob.say(data[0])
        play(network, [ann, bob], TICK)
    play(network, [ann, bob], 6)
    assert bob.heard == sent and ann.heard == list(range(300))
    assert max(sizes) < 1200


def test_only_a_persons_own_events_are_sent():
    network, ann, bob = pair()
    ann.emit("pinch_start", person="ann", side="left")
    ann.emit("pinch_start", person="bob", side="left")
    ann.emit("message_sent", person="bob", topic="echo")
    ann.emit("room_changed", person="bob", max_players=-1)
    ann.emit("recording_started")
    ann.say({"trial": 3}, topic="go")
    play(network, [ann, bob], 0.1)
    assert bob.got("peer_event") == [
        {"sender": "ann", "name": "pinch_start", "data": {"person": "ann", "side": "left"}}
    ]
    assert bob.got("message") == [{"sender": "ann", "topic": "go", "data": {"trial": 3}}]
    assert not ann.got("message") and not ann.got("peer_event")


def test_message_at_the_limit_arrives_and_a_larger_one_warns():
    network, ann, bob = pair()
    longest = "x" * (MAX_MAIL - len('["chat",""]'))
    for data in (longest, longest + "x", "after"):
        ann.say(data)
    with pytest.warns(XrappWarning, match="65,536"):
        play(network, [ann, bob], 1)
    assert bob.heard == [longest, "after"]
    assert ann.driver.status()["dropped_messages"] == 1


def test_last_message_arrives_though_its_sender_leaves_at_once():
    network, ann, bob = pair(AWFUL_WIFI)
    ann.say("done")
    play(network, [ann], TICK)
    ann.driver.close()
    play(network, [bob], 2)
    assert [name for name, _ in bob.commands[-2:]] == ["message", "peer_left"]


@pytest.mark.parametrize("fault", ["outage", "restart", "new address"])
def test_no_message_is_lost_or_repeated(fault):
    network, ann, bob = pair(Weather(delay=0.002))
    for i in range(80):
        if i == 10 and fault == "restart":
            network.restart_relay()
        if i == 10 and fault == "new address":
            ann.driver.port.move()
        ann.driver.port.weather = Weather(loss=float(fault == "outage" and 10 <= i < 60), delay=0.002)
        ann.say(i)
        bob.say(i)
        play(network, [ann, bob], 0.1)
    play(network, [ann, bob], 1)
    assert bob.heard == ann.heard == list(range(80))
    assert (ann.sees, bob.sees) == (["bob"], ["ann"])
    statuses = [each["connected"] for each in ann.got("room_status")]
    assert statuses == ([True] if fault == "new address" else [True, False, True])


def test_senders_wait_for_a_slow_receiver():
    network, ann, bob = pair()
    bob.driver.port.weather = Weather(loss=1.0)
    for _ in range(40):
        ann.say("x" * 60_000)
    play(network, [ann, bob], 8)
    assert network.relay.rooms["main"].seat_of("bob").link.sender.queued_bytes < 1.2e6
    bob.driver.port.weather = CLEAR
    play(network, [ann, bob], 13)
    assert len(bob.heard) == 40
