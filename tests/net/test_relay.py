"""What strangers and broken members can and cannot do, on a simulated network."""

import itertools
import tracemalloc

import pytest
from bad_datagrams import malformed_datagrams
from hypothesis import given, settings
from hypothesis import strategies as st
from pythonosc.osc_message import OscMessage
from room_players import TICK, Player, dancer, play
from simulated_network import RELAY, SimulatedNetwork

from xrapp.net import messages, wire
from xrapp.net.handshake import Caller
from xrapp.net.objects import ObjectState
from xrapp.net.peer import encode_profile
from xrapp.net.pose_codec import encode_pose
from xrapp.net.relay import CALLS_A_SECOND, DATAGRAMS_A_SECOND
from xrapp.rig.humanoid import DEFAULT_OFFSETS

KEY = bytes(range(32))
STRANGER = ("stranger", 1)


class Tapped:
    """A room in use under a key, and all that has crossed its network."""

    def __init__(self):
        self.network, self.seen = SimulatedNetwork(key=KEY), []
        self.network.tap = lambda *datagram: self.seen.append(datagram)
        self.players = [
            Player(self.network.join(name, room="secret room")) for name in ("annabel", "roberta")
        ]
        self.ann, self.bob = self.players
        self.ann.say("top secret")
        self.ann.grab("door")
        self.play(0.3)

    def play(self, seconds):
        play(self.network, self.players, seconds, dancer)

    def sent_by(self, address):
        return [data for data, source, _ in self.seen if source == address]

    def sent_to(self, address):
        return [data for data, _, destination in self.seen if destination == address]


@pytest.fixture
def room():
    return Tapped()


def test_every_datagram_is_osc_and_shows_nothing(room):
    assert room.bob.heard == ["top secret"]
    for data, *_ in room.seen:
        (blob,) = OscMessage(data).params
        assert blob == wire.unwrap(data)[1]
        assert not any(word in data for word in (b"secret", b"annabel", b"roberta", KEY))


def test_replayed_datagrams_do_nothing(room):
    address = room.ann.driver.port.address
    recorded = room.sent_by(address)
    room.ann.driver.close()
    room.players.remove(room.ann)
    for wait in (0.1, 11):
        room.network.advance(wait)
        for data, source in itertools.product(recorded, (address, STRANGER)):
            room.network.send(data, source, RELAY)
        for data in room.sent_to(room.bob.driver.port.address):
            room.network.send(data, RELAY, room.bob.driver.port.address)
        room.play(0.1)
    assert room.bob.heard == ["top secret"]
    assert len(room.bob.got("peer_joined")) == 1 and room.bob.sees == []


def test_sealed_datagram_opens_once_and_only_at_the_other_end(room):
    ours = room.ann.driver.session.link
    theirs = room.network.relay.rooms["secret room"].seat_of("annabel").link
    first, second = ours.seal(b"one"), ours.seal(b"two")
    assert (theirs.open(second), theirs.open(first)) == (b"two", b"one")
    third = ours.seal(b"three")
    for link, blob in [
        (theirs, first),
        (ours, third),
        (room.bob.driver.session.link, third),
        (theirs, third[:-1]),
    ]:
        with pytest.raises(wire.Malformed):
            link.open(blob)


def test_unproven_address_gets_no_more_than_it_sent(room):
    link = room.ann.driver.session.link
    fresh = [
        link.datagrams([record])[0] for record in (wire.record(wire.Record.POSE), wire.record(5, bytes(8)))
    ]
    others = malformed_datagrams(room.sent_by(room.ann.driver.port.address), 400)
    for number, data in enumerate([Caller(KEY, b"").datagram, *fresh, *others]):
        room.network.send(data, (f"stranger{number}", 1), RELAY)
    room.play(0.5)
    answered = {destination for *_, destination in room.seen if destination[0].startswith("stranger")}
    assert len(answered) >= 2
    for address in answered:
        assert sum(map(len, room.sent_to(address))) <= sum(map(len, room.sent_by(address)))
    assert room.ann.driver.status()["connected"]


def test_rates_are_limited(room):
    for _ in range(2000):
        room.network.send(Caller(KEY, b"").datagram, STRANGER, RELAY)
        room.ann.driver.session.send_records([wire.record(wire.Record.POSE, encode_pose(0, 0, dancer(0)))])
    room.play(0.1)
    assert len(room.sent_to(STRANGER)) <= 3 * CALLS_A_SECOND
    assert room.network.relay.counts["too_fast"] >= 4000 - 3 * CALLS_A_SECOND - DATAGRAMS_A_SECOND


def test_100_000_malformed_datagrams_leave_the_room_in_use_and_no_larger(room):
    network, bob = room.network, room.bob.driver
    bad = malformed_datagrams([data for data, *_ in room.seen], 100_000)
    network.tap = None
    for batch in range(100):
        if batch == 80:
            tracemalloc.start()
        for number, data in enumerate(itertools.islice(bad, 1000)):
            network.relay.receive(data, (f"stranger{batch}-{number}", 1), network.time)
            if number % 10 == 0:
                bob.session.receive(data, RELAY, network.time)
        room.ann.say(batch)
        room.play(TICK)
    room.play(0.1)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 300_000
    assert room.bob.heard[1:] == list(range(100))
    assert room.bob.frame.peers[0].time == pytest.approx(network.time, abs=0.06)


_STATE = wire.pack_time(9.0) + ObjectState("door", 5, True, False, (1.0, 2.0)).pack()
_BODIES = [
    _STATE,
    encode_pose(0.3, 0.3, dancer(0)),
    encode_profile(DEFAULT_OFFSETS, "robot"),
    messages.to_json(messages.Settings()),
    messages.to_json(messages.Member(9, "x", False, "y")),
    b"\0" + bytes([9] * 9) + b'["topic",{"a":[1,"\\ud800"]}]',
    bytes([9] * 9) + b'["topic",{"a":[1,"b"]}]',
    bytes(7) + _STATE,
    b"[" * 1000,
]


@st.composite
def altered(draw):
    body = bytearray(draw(st.sampled_from(_BODIES)))
    for at, value in draw(
        st.lists(st.tuples(st.integers(0, len(body) - 1), st.integers(0, 255)), max_size=3)
    ):
        body[at] = value
    return bytes(body[: draw(st.none() | st.integers(0, len(body)))])


@settings(max_examples=40)
@given(st.lists(altered() | st.binary(max_size=40), min_size=5, max_size=10))
def test_rubbish_from_a_member_harms_nobody_else(bodies):
    room = Tapped()
    mal = room.network.join("mal", room="secret room").session
    for body in bodies:
        for kind in range(14):
            mal.link.sender.send(bytes([kind]) + body)
            if kind not in (wire.Record.BYE, wire.Record.SEGMENT):
                mal.send_records([wire.record(kind, body)])
        room.play(0.03)
    room.ann.say("still here")
    room.play(0.3)
    assert "still here" in room.bob.heard and room.bob.word("door").owner == "annabel"


@settings(max_examples=40)
@given(st.lists(altered() | st.binary(max_size=40), min_size=5, max_size=10))
def test_rubbish_from_the_relay_raises_nothing(bodies):
    room = Tapped()
    link = room.network.relay.rooms["secret room"].seat_of("roberta").link
    for body, kind in itertools.product(bodies, range(14)):
        link.sender.send(bytes([kind]) + body)
        if kind not in (wire.Record.BYE, wire.Record.SEGMENT):
            room.network.send(
                link.datagrams([wire.record(kind, body)])[0], RELAY, room.bob.driver.port.address
            )
    room.play(0.5)
    assert room.bob.driver.session.malformed > 0
