import pytest
from bad_link import AWFUL_WIFI, CLEAR, Weather
from room_players import TICK, Player, play
from simulated_network import RELAY, SimulatedNetwork

from xrapp.errors import XrappWarning
from xrapp.net import inbox, mail, outbox
from xrapp.net.messages import MAX_MAIL

pytestmark = pytest.mark.filterwarnings("ignore:The host or relay")
DEAD = Weather(loss=1.0)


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
    assert [(each["sender"], each["name"], each["data"]) for each in bob.got("peer_event")] == [
        ("ann", "pinch_start", {"person": "ann", "side": "left"})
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


def pass_time(network, players, seconds):
    """Tick once a second, which is enough for mail."""
    for _ in range(seconds):
        network.advance(1 - TICK)
        play(network, players, TICK)


@pytest.mark.parametrize("restarts", [False, True])
def test_both_ways_catch_up_after_a_dropout_of_minutes(restarts):
    network, ann, bob = pair()
    bob.driver.port.weather = DEAD
    for i in range(90):
        if restarts and i in (20, 40):
            network.restart_relay(epoch=-7.0 * i)
        ann.say(i)
        bob.emit("mark", person="bob", label=str(i))
        pass_time(network, [ann, bob], 2)
    assert ann.driver.unconfirmed == {"bob": ["chat"] * 90}
    bob.driver.port.weather = AWFUL_WIFI
    pass_time(network, [ann, bob], 6)
    assert bob.heard == list(range(90))
    assert [each["data"]["label"] for each in ann.got("peer_event")] == list(map(str, range(90)))
    assert not ann.got("undelivered") and not bob.got("undelivered") and not ann.driver.unconfirmed


@pytest.mark.parametrize("seed", range(4))
def test_what_a_killed_relay_had_taken_still_arrives(seed):
    network, ann, bob = pair(AWFUL_WIFI, seed)
    for i in range(200):
        if i in (50, 190):
            network.restart_relay()
        ann.say(i)
        play(network, [ann, bob], 2 * TICK)
    pass_time(network, [ann, bob], 6)
    assert bob.heard == list(range(200))


@pytest.mark.parametrize("holder", ["relay", "third person"])
def test_mail_reaches_someone_who_comes_back_after_its_sender_has_left(holder):
    network, ann, bob = pair()
    others = [Player(network.join("cat"))] if holder == "third person" else []
    bob.driver.port.weather = DEAD
    pass_time(network, [ann, bob], 11)
    ann.say("the end", topic="last words")
    play(network, [ann], TICK)
    with pytest.warns(XrappWarning, match="bob has not confirmed .* 'last words'"):
        ann.driver.close()
    if others:
        network.restart_relay()
    pass_time(network, [bob, *others], 3)
    bob.driver.port.weather = CLEAR
    pass_time(network, [bob, *others], 2)
    assert bob.heard == ["the end"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_newcomer_gets_no_earlier_mail_and_misses_none(restarts):
    network, ann, bob = pair()
    ann.say("before")
    pass_time(network, [ann, bob], 2)
    if restarts:
        network.restart_relay(epoch=60.0)
    cat = Player(network.join("cat"))
    ann.say("after")
    pass_time(network, [ann, bob, cat], 8)
    assert cat.heard == ["after"] and not cat.got("undelivered")


def test_both_are_told_the_topics_that_nobody_had_room_to_keep(monkeypatch):
    for module in (mail, outbox):
        monkeypatch.setattr(module, "MAX_LOG_BYTES", 10_000)
    network, ann, bob = pair()
    bob.driver.port.weather = DEAD
    pass_time(network, [ann, bob], 11)
    for i in range(20):
        ann.say([i, "x" * 700], topic=f"topic {i}")
        play(network, [ann, bob], TICK)
    bob.driver.port.weather = CLEAR
    pass_time(network, [ann, bob], 2)
    (notice,) = bob.got("undelivered")
    lost = notice["count"]
    assert 0 < lost < 20 and [data[0] for data in bob.heard] == list(range(lost, 20))
    assert notice["labels"] == [f"topic {i}" for i in range(lost)]
    assert (notice["sender"], notice["receiver"], notice["reason"]) == ("ann", "bob", "lost")


def test_a_gap_that_nobody_can_fill_is_counted_and_what_follows_arrives(monkeypatch):
    monkeypatch.setattr(mail, "MAX_LOG_BYTES", 1000)
    network, ann, bob = pair()
    bob.driver.port.weather = DEAD
    pass_time(network, [ann, bob], 11)
    for i in range(10):
        ann.say(i)
    play(network, [ann], 0.1)
    ann.driver.port.close()
    bob.driver.port.weather = CLEAR
    pass_time(network, [bob], round(inbox._GAP_SECONDS) + 2)
    assert bob.heard == [7, 8, 9] and [each["count"] for each in bob.got("undelivered")] == [7]


def test_a_sender_hears_what_missed_someone_who_crashed_or_never_came_back(monkeypatch):
    monkeypatch.setattr(outbox, "AWAY_SECONDS", 5.0)
    network, ann, bob = pair()
    cat = Player(network.join("cat"))
    ann.emit("mark", person="ann", label="arrives")
    play(network, [ann, bob, cat], 0.2)
    for each in (bob, cat):
        each.driver.port.close()
    ann.emit("mark", person="ann", label="misses")
    ann.emit("pinch_start", person="ann")
    play(network, [ann], 0.2)
    network.join("bob")
    pass_time(network, [ann], 16)
    notices = [(each["receiver"], each["reason"], each["labels"]) for each in ann.got("undelivered")]
    assert notices == [("bob", "restarted", ["misses"]), ("cat", "away", ["misses"])]


@pytest.mark.parametrize("fault", ["none", "dropout", "restart"])
def test_mail_has_the_time_at_which_it_was_sent(fault):
    network = SimulatedNetwork()
    link = Weather(delay=0.03)
    ann, bob = Player(network.join("ann", link)), Player(network.join("bob", link, clock_offset=3600))
    play(network, [ann, bob], 1)
    bob.driver.port.weather = link if fault == "none" else DEAD
    if fault == "restart":
        network.ports[RELAY].close()
    ann.say("now")
    play(network, [ann], TICK)
    sent = network.time
    network.advance(12)
    if fault == "restart":
        network.restart_relay(epoch=1000.0)
    bob.driver.port.weather = link
    network.advance(3)
    (command,) = (each for each in bob.tick(5.0).commands if each.name == "message")
    assert command.time == pytest.approx(5.0 - (network.time - sent), abs=1e-4)
