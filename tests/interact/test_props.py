"""Props in one World, and between Worlds on a bad network."""

import math

import numpy as np
import pytest
from bad_link import BAD_WIFI
from handovers import CUBE, TICK, Member, gather, hand_at, hand_overs, together
from simulated_network import SimulatedNetwork

from xrapp import snapshot
from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.hands.hand import INDEX_TIP, PALM
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.interact.prop import Mode, Prop
from xrapp.interact.prop_dynamics import Dynamics
from xrapp.interact.prop_grasp import Feeling
from xrapp.interact.prop_physics import GRAVITY
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.world.objects.prop import Props

START = np.array(CUBE["position"])
SUNK = 0.0005
"""Metres by which the solver lets a resting body sink."""
BOUNCED = 0.05
"""Metres that a cube may hop sideways when it is dropped from a height."""
LOOK = {"shape": "sphere", "rotation": [0, 0, 0, 1], "size": 0.1, "colour": [1, 0, 0]}


def holding(scene=None):
    me = Member(scene)
    me.hold(0.2, hand_at(START, "flat"))
    me.hold(0.1, hand_at(START))
    return me


def throw(me, velocity, ticks=8):
    for tick in range(1, ticks + 1):
        me.tick(hand_at(START + np.multiply(velocity, tick * TICK), "pinch" if tick < ticks else "flat"))


@pytest.mark.parametrize(("pose", "joint"), [("pinch", None), ("fist", PALM)])
def test_pinch_or_grip_picks_up_and_opening_drops(pose, joint):
    me = Member()
    me.hold(0.5, hand_at(START, "flat"))
    assert me.prop().pose.position == tuple(START)
    me.hold(0.1, hand_at(START, pose, joint=joint))
    me.hold(0.2, hand_at(START + (0.2, 0.1, 0), pose, joint=joint))
    assert me.prop().holder == "me"
    assert me.prop().pose.position == pytest.approx(START + (0.2, 0.1, 0), abs=1e-5)
    assert me.state.shapes[-1].pose == me.prop().pose
    me.hold(1.5, hand_at(START + (0.2, 0.1, 0), "flat"))
    assert (me.prop().holder, me.state.shared) == ("", ())
    assert me.prop().pose.position[1] == pytest.approx(0.03, abs=SUNK)
    assert (
        me.heard("prop_grabbed")
        == me.heard("prop_released")
        == [{"id": "cube", "hand": "right", "person": "me"}]
    )


def test_a_prop_follows_real_wrist_motion_through_dropouts(data):
    """The capture has no pinch, so its wrist carries a pinching hand, which is lost for 0.3 s in each 1 s."""
    frames = read_capture(data / "hands" / "quest3_capture.json")
    wrists = [hand.wrist for frame in frames if (hand := frame.hands[Side.RIGHT]) and hand.valid]
    hands = [from_hinges(Side.RIGHT, wrist, POSES["pinch"]) for wrist in wrists]
    me = Member({"prop": [CUBE | {"position": hands[0].positions[INDEX_TIP].tolist()}]})
    for tick, hand in enumerate(hands):
        state = me.tick(hand if tick % 90 < 63 else None)
        tip = state.me.hands[Side.RIGHT].hand.positions[INDEX_TIP]
        assert me.prop().holder == "me" and math.dist(me.prop().pose.position, tip) < 1e-4
    assert len(hands) > 500


def test_a_pinch_during_a_stall_still_takes_it():
    me = Member()
    me.tick(hand_at(START, "flat"))
    me.time += 1.0
    assert me.tick(hand_at(START)).props[0].holder == "me"


def test_a_hand_out_of_reach_or_long_closed_takes_nothing():
    me = Member()
    me.hold(0.5, hand_at(START + (0.2, 0, 0)))
    me.hold(0.5, hand_at(START))
    assert not me.heard("prop_grabbed")


@pytest.mark.parametrize(("seconds", "holder"), [(0.1, "me"), (1.5, "me"), (2.5, "")])
def test_only_a_long_loss_of_tracking_drops_it(seconds, holder):
    me = holding()
    me.hold(seconds)
    me.hold(0.05, hand_at(START + (0.3, 0, 0), "flat"))
    me.hold(0.3, hand_at(START + (0.3, 0, 0)))
    assert me.prop().holder == holder
    assert me.prop().pose.position[0] == pytest.approx(
        0.3 if holder else 0.0, abs=1e-5 if holder else BOUNCED
    )


@pytest.mark.parametrize("opens", list(Side))
def test_it_stays_in_whichever_of_two_hands_stays_closed(opens):
    me = holding()
    me.hold(0.1, hand_at(START), hand_at(START, side=Side.LEFT))
    left, right = (hand_at(START, "flat" if side == opens else "pinch", side) for side in Side)
    states = me.hold(0.3, right, left)
    left, right = (hand_at(START + (0.1, 0, 0), side=side) if side != opens else None for side in Side)
    me.tick(right, left)
    assert {state.props[0].holder for state in states} == {"me"}
    assert me.prop().pose.position == pytest.approx(START + (0.1, 0, 0), abs=1e-5)
    assert [data["hand"] for data in me.heard("prop_released")] == [opens.label]


def test_a_throw_follows_the_parabola():
    me, velocity = holding(), np.array([1.0, 2.0, -3.0])
    throw(me, velocity)
    me.hold(0.4)
    expected = START + velocity * (8 * TICK + 0.4) - (0, GRAVITY * 0.4**2 / 2, 0)
    assert me.prop().pose.position == pytest.approx(expected, abs=1e-3)


def test_a_teleport_takes_it_along_and_throws_nothing():
    me = holding()
    me.send("set_origin", x=5.0, z=0.0, heading=0.0)
    me.tick(hand_at(START))
    me.hold(1.5, hand_at(START, "flat"))
    assert me.prop().pose.position == pytest.approx((5, 0.03, 0), abs=BOUNCED)


@pytest.mark.parametrize(
    "obstacle",
    [
        {"wall": [{"from": [-9, -3], "to": [9, -3], "thickness": 0.001}]},
        {"door": [{"id": "front", "position": [0, -3]}]},
    ],
)
def test_the_fastest_throw_bounces_off_a_thin_wall_or_a_door(obstacle):
    me = holding({"prop": [CUBE], **obstacle})
    throw(me, (0, 0, -19.0))
    assert min(state.props[0].pose.position[2] for state in me.hold(3)) >= -2.9701
    assert me.prop().pose.position[1] == pytest.approx(0.03, abs=SUNK)


@pytest.mark.parametrize(
    ("table", "rests_at"),
    [({}, 0.78), ({"heading": 30, "height": 1.01}, 1.04), ({"position": [0.62, 0]}, 0.03)],
    ids=["above", "inside", "beyond the edge"],
)
def test_it_lands_on_a_table(table, rests_at):
    me = holding({"prop": [CUBE], "table": [{"position": [0, 0], **table}]})
    me.hold(2, hand_at(START, "flat"))
    assert me.prop().pose.position[1] == pytest.approx(rests_at, abs=SUNK)


def test_props_stack_and_fall_when_the_lower_goes():
    me = holding({"prop": [CUBE, {"id": "base", "position": [0, 0.1, 0], "size": 0.2}]})
    me.hold(1.5, hand_at(START, "flat"))
    assert me.prop().pose.position[1] == pytest.approx(0.23, abs=SUNK)
    me.send("remove_prop", id="base")
    me.hold(1)
    assert me.prop().pose.position[1] == pytest.approx(0.03, abs=SUNK)


@pytest.mark.parametrize("kind", ["box", "sphere", "cylinder"])
@pytest.mark.parametrize("seed", range(2))
def test_any_tumble_ends_at_rest_on_the_floor(kind, seed):
    rng = np.random.default_rng(seed)
    x, y, z = rng.uniform(0.01, 0.3, 3).tolist()
    size = {"box": (x, y, z), "sphere": (x, x, x), "cylinder": (x, y, x)}[kind]
    prop = Prop("a", kind, size, (1, 1, 1), Pose.of((0, 1, 0), rng.normal(size=4)))
    prop.claim(Mode.FLYING)
    prop.enter(Mode.FLYING, *(tuple(rng.uniform(-top, top, 3).tolist()) for top in (4, 15)))
    dynamics = Dynamics(list, None)
    dynamics.note("a")
    for _ in range(1800):
        dynamics.step({"a": prop}, TICK, [], (None, None), (Feeling(), Feeling()), {})
    up = np.abs(prop.pose.inverse().rotate((0, 1, 0)))
    assert prop.mode == Mode.RESTING
    assert {"box": up.max(), "sphere": 1, "cylinder": max(up[1], 1 - up[1])}[kind] == pytest.approx(
        1, abs=0.01
    )
    height = x if kind == "sphere" or (kind == "cylinder" and up[1] < 0.5) else size[up.argmax()]
    assert prop.pose.position[1] == pytest.approx(height / 2, abs=SUNK)


def test_a_rigid_body_carries_it_and_no_hand_takes_it_away():
    me = Member()
    me.world.part(Props).carry("cube", Pose((0.5, 1.0, 0.0)))
    me.hold(0.1, hand_at((0.5, 1, 0)))
    me.hold(0.1, hand_at((0.55, 1, 0)))
    assert (me.prop().pose.position, me.prop().holder) == ((0.5, 1.0, 0.0), "me")
    me.hold(0.5, hand_at((0.55, 1, 0), "flat"))
    assert (me.prop().pose.position, me.prop().holder) == ((0.5, 1.0, 0.0), "")


def test_a_snapshot_at_any_moment_continues_exactly():
    me, saved = holding(), {}
    for tick in range(120):
        saved[len(me.frames)] = snapshot.dumps(me.world.snapshot())
        me.tick(hand_at(START + tick * 0.01, "pinch" if tick < 10 else "flat", heading=tick * 0.05))
    for start in list(saved)[:60:7]:
        again = Member().world
        again.restore(snapshot.loads(saved[start]))
        assert [again.step(frame) for frame in me.frames[start:]][-1].props[0].pose == me.prop().pose


def test_hand_overs_are_seamless_on_bad_wifi():
    outcomes = list(hand_overs(10, seed=1))
    assert all(each.agreed and each.events and not each.dropped for each in outcomes)
    assert max(each.jump for each in outcomes) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_of_two_who_grab_at_once_the_one_who_holds_on_gets_it(seed):
    network = SimulatedNetwork(seed)
    members = ann, bob = gather(network, ("ann", "bob"))
    together(network, members, 1, hand_at(START, "flat"), hand_at(START, "flat", heading=math.pi))
    together(network, members, 1, hand_at(START), hand_at(START, heading=math.pi))
    first = ann.prop().holder
    assert first == bob.prop().holder != ""
    poses = ("flat", "pinch") if first == "ann" else ("pinch", "flat")
    together(network, members, 1.2, hand_at(START, poses[0]), hand_at(START, poses[1], heading=math.pi))
    assert ann.prop().holder == bob.prop().holder not in ("", first)
    assert ann.prop().pose.position == pytest.approx(START, abs=1e-3)


def test_what_a_leaver_held_falls_to_one_place_for_everyone():
    network = SimulatedNetwork(2)
    members = ann, bob, cat = gather(network, ("ann", "bob", "cat"))
    together(network, members, 0.5, hand_at(START))
    together(network, members, 0.7, hand_at(START + 0.2))
    assert bob.prop().holder == "ann"
    ann.driver.close()
    together(network, [bob, cat], 3)
    for member in (bob, cat):
        assert member.prop().pose.position == pytest.approx((0.2, 0.03, 0.2), abs=BOUNCED)
        assert member.prop().pose.position == pytest.approx(cat.prop().pose.position, abs=1e-4)
        assert (member.prop().holder, member.state.shared) == ("", ())


def test_everyone_sees_props_added_moved_and_removed_even_if_they_come_later():
    network = SimulatedNetwork(3)
    members = ann, bob = gather(network, ("ann", "bob"))
    ann.send("add_prop", id="ball", position=[1, 1, 1], **LOOK)
    ann.send("remove_prop", id="cube")
    together(network, members, 1)
    together(network, members, 0.7, hand_at((1, 1, 1)))
    assert bob.prop("ball").holder == "ann"
    bob.send("move_prop", id="ball", position=[2, 1, 2])
    together(network, members, 1, hand_at((1, 1, 1)))
    members.append(Member(None, "late", network.join("late", BAD_WIFI)))
    together(network, members, 1.5)
    for member in members:
        assert [(p.id, p.pose.position, p.holder) for p in member.state.props] == [("ball", (2, 1, 2), "")]


@pytest.mark.parametrize(
    "data",
    [{"id": 3}, {"id": "a", **LOOK, "position": [1e9, 0, 0]}, {"added": 1}, {"removed": [[]], "id": []}],
)
def test_a_peers_nonsense_changes_nothing(data):
    me = Member()
    for name in ("prop_added", "prop_removed", "props_known"):
        me.send("peer_event", sender="bob", name=name, data=data)
    assert [prop.id for prop in me.tick().props] == ["cube"]
