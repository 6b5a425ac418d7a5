"""Two headsets in one physical room."""

import math

import numpy as np
import pytest
from handovers import TICK, Member, gather, hand_at, together
from simulated_network import SimulatedNetwork

from xrapp import snapshot
from xrapp.hands.hand import INDEX_TIP
from xrapp.spatial.pose import Pose
from xrapp.ui.roster import Roster

MARKS = [(1.0, 0.9, 0.5), (1.9, 0.9, -0.3)]
"""In the physical room."""
SPACES = {"ann": Pose.on_floor(0.3, -1.0, 0.7), "bob": Pose.on_floor(-2.0, 0.4, -2.5)}
"""The room in each headset's tracking space."""


def touching(name, point, pose="point"):
    return hand_at(SPACES[name].apply(point), pose, joint=INDEX_TIP)


def tip(person):
    return person.hands[1].hand.positions[INDEX_TIP]


def line_up(bobs_error=0.0):
    network, rng = SimulatedNetwork(1), np.random.default_rng(1)
    members = gather(network, SPACES, scene={})
    members.append(Member({}, "eve", network.join("eve", observer=True), observer=True))
    members[2].send("colocate", x=2.0, z=1.0)
    together(network, members, 0.5)
    for mark, error in zip(MARKS, (0.0, bobs_error)):
        for _ in range(round(1.3 / TICK)):
            ann, bob = mark + rng.normal(0, 0.0015, (2, 3))
            together(
                network, members, TICK, touching("ann", ann), touching("bob", bob + (0, error, 0), "pinch")
            )
    together(network, members, 0.6)
    return network, members


def test_fingers_that_meet_in_the_room_meet_in_the_world():
    network, members = line_up()
    together(network, members, 0.6, *(touching(name, (0.0, 1.4, 1.0)) for name in SPACES))
    for member in members[:2]:
        other = next(person for person in member.state.others if person.name != "eve")
        assert math.dist(tip(member.state.me), tip(other)) < 0.003
        assert [data["metres"] < 0.001 for data in member.heard("colocation_residual")] == [True, True]
    together(network, members, TICK, touching("ann", MARKS[1]))
    assert tip(members[0].state.me) == pytest.approx((2 + math.dist(*MARKS) / 2, 0.9, 1), abs=0.002)


def test_a_bad_touch_shows_in_the_residual_for_everyone():
    _, (ann, _, eve) = line_up(bobs_error=0.03)
    assert ann.heard("colocation_residual")[0]["metres"] == pytest.approx(0.03 / math.sqrt(2), abs=0.001)
    assert ann.state.labels[0].text == "Lined up: 21 mm from bob"
    roster, again = Roster(), Member({}, "eve", observer=True).world
    for frame in eve.frames:
        roster.observe(again.step(frame))
    assert roster.lining_up == {"ann": "21 mm from bob", "bob": "21 mm from ann"}


def test_only_a_still_pointing_finger_on_a_new_mark_counts():
    me = Member({}, "ann")
    me.send("colocate")
    me.hold(1.5, touching("ann", MARKS[0], "flat"))
    for tick in range(150):
        me.tick(touching("ann", np.add(MARKS[0], tick * 0.0005)))
    assert not me.heard("colocation_touch")
    me.hold(3, touching("ann", MARKS[0]))
    assert len(me.heard("colocation_touch")) == 1 and "second" in me.state.labels[0].text


def test_it_continues_from_a_snapshot_and_a_teleport_undoes_it():
    me, again = Member({}, "ann"), Member({}, "ann")
    me.send("colocate")
    me.hold(1.2, touching("ann", MARKS[0]))
    me.hold(0.5, touching("ann", MARKS[1]))
    again.world.restore(snapshot.loads(snapshot.dumps(me.world.snapshot())))
    again.time = me.time
    for member in (me, again):
        for state in member.hold(0.7, touching("ann", MARKS[1])):
            assert tip(state.me) == pytest.approx(state.origin.apply(SPACES["ann"].apply(MARKS[1])), abs=1e-5)
    assert again.state.origin == me.state.origin != Pose()
    me.send("teleport", x=1.0, z=1.0)
    assert "colocation_lost" in [event.name for event in me.tick().events]
