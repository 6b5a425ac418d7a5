import math

import numpy as np
import pytest

from xrapp.errors import XrappError
from xrapp.hands.hand import Hand, HandStatus
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.motion.generated.library import default_library
from xrapp.net.pose_codec import encode_pose
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command, Frame, Intent
from xrapp.world.scene_file import parse_scene
from xrapp.world.world import World

HEAD = Pose.on_floor(0.4, -0.3, 0.5) @ Pose((0.0, 1.6, 0.0))
HAND = from_hinges(Side.RIGHT, Pose((0.45, 1.25, -0.65)), POSES["flat"])


def make(scene=None, **options):
    return World(parse_scene(scene or {}, "test"), default_library(), **options)


def run(world, ticks, *commands, **parts):
    start = 0.0 if math.isnan(world.time) else world.time + 1 / 90
    return [world.step(Frame(start + i / 90, commands=() if i else commands, **parts)) for i in range(ticks)]


def test_tracked_poses_pass_unchanged_and_the_body_meets_them():
    me = run(make(), 60, head=HEAD, hands=(None, HAND))[-1].me
    assert me.head == HEAD
    assert np.array_equal(me.hands[1].hand.joints, HAND.joints)
    assert math.dist(me.body.eyes.position, HEAD.position) < 0.01
    assert math.dist(me.body.wrist(1).position, HAND.wrist.position) < 0.01


def test_the_stick_carries_the_origin_where_the_head_looks():
    state = run(make(), 91, head=HEAD, intent=Intent(stick=(0.0, 1.0)))[-1]
    np.testing.assert_allclose(state.origin.position, HEAD.rotate((0, 0, -1)), atol=1e-9)
    assert state.me.jumps == 0


@pytest.mark.parametrize(
    ("command", "place", "heading"),
    [
        (Command.of("turn", radians=1.0), (0.4, 1.6, -0.3), 1.5),
        (Command.of("teleport", x=5, z=6), (5, 1.6, 6), 0.5),
        (Command.of("recentre"), (0, 1.6, 0), 0.0),
    ],
)
def test_a_jump_moves_head_body_and_lost_hand_together_and_says_so(command, place, heading):
    world = make()
    before = run(world, 30, head=HEAD, hands=(None, HAND))[-1].me
    (state,) = run(world, 1, command, head=HEAD)
    me = state.me
    np.testing.assert_allclose((*me.head.position, me.head.heading), (*place, heading), atol=1e-9)
    assert (me.jumps, state.events[0].name, me.hands[1].status) == (1, "origin_jump", HandStatus.LOST)
    back = before.head @ me.head.inverse()
    np.testing.assert_allclose(me.hands[1].hand.moved(back).positions, HAND.positions, atol=1e-5)
    np.testing.assert_allclose(back.apply_rows(me.body.joints)[:, :3], before.body.positions, atol=0.02)


def test_a_character_walks_and_takes_its_origin_along():
    world = make()
    state = run(world, 270, intent=Intent(move=(1.2, 0.0)))[-1]
    assert 2.7 < state.me.body.positions[0, 0] < 3.7
    assert math.dist(state.origin.position, world.me.animator.root.position) < 0.01


def test_a_driver_may_give_the_same_read_only_buffer_again():
    packet = bytearray(HAND.joints.tobytes())
    hand = Hand(1, np.frombuffer(memoryview(packet).toreadonly(), np.float32).reshape(26, 7))
    me = run(make(), 30, head=HEAD, hands=[None, hand])[-1].me
    packet[:] = bytes(len(packet))
    assert np.array_equal(me.hands[1].hand.joints, HAND.joints)
    assert encode_pose(0.0, 0.0, me) == encode_pose(
        0.0, 0.0, run(make(), 30, head=HEAD, hands=(None, HAND))[-1].me
    )


def test_a_drivers_hand_of_another_shape_is_refused():
    with pytest.raises(XrappError, match=r"shape \(21, 3\)"):
        run(make(), 1, hands=(Hand(Side.LEFT, np.zeros((21, 3))), None))


def test_rubbish_from_a_driver_never_reaches_a_state():
    nowhere = Pose((math.nan,) * 3)
    states = run(
        make(), 5, head=nowhere, hands=(None, HAND.moved(nowhere)), intent=Intent(move=(math.inf, 0))
    )
    assert all(np.isfinite(s.me.body.joints).all() and s.me.hands == (None, None) for s in states)


@pytest.mark.parametrize(
    "command", [Command("jump"), Command.of("turn", degrees=3), Command.of("place", x=math.nan, z=0)]
)
def test_a_bad_command_raises_an_event_and_changes_nothing(command):
    (state,) = run(make(), 1, command)
    assert ([event.name for event in state.events], state.origin) == (["command_failed"], Pose())


def test_each_name_begins_on_its_own_spot():
    scene = {"start": [{"name": "ada", "position": [2, 3], "heading": 90}, {"position": [-1, 0]}]}
    assert make(scene, name="Ada").me.origin == Pose.on_floor(2, 3, math.pi / 2)
    assert make(scene, name="bo").me.origin == Pose.on_floor(-1, 0)


def test_a_peers_event_cannot_pass_for_someone_elses():
    command = Command.of("peer_event", sender="bo", name="pinch_start", data={"person": "me"})
    assert run(make(), 1, command)[0].events[0].data == {"person": "bo"}
