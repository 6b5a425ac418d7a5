"""Whole Worlds with scripted hands, alone or on a simulated network, and seeded hand-overs between two."""

import math
from dataclasses import dataclass

import numpy as np
from bad_link import BAD_WIFI
from simulated_network import SimulatedNetwork

from xrapp.hands.hand import INDEX_TIP, THUMB_TIP
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.motion.generated.library import default_library
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.tracking.frame import Command, Frame
from xrapp.world.scene_file import parse_scene
from xrapp.world.world import World

TICK = 1 / 90
CUBE = {"id": "cube", "position": [0.0, 1.0, 0.0], "size": 0.06}


def hand_at(point, pose="pinch", side=Side.RIGHT, heading=0.0, joint=None):
    """A hand whose pinch would close at `point`, or else whose `joint` is there."""
    turn = Pose.on_floor(0, 0, heading)
    joints = from_hinges(side, turn, POSES["pinch" if joint is None else pose]).positions
    offset = joints[[THUMB_TIP, INDEX_TIP]].mean(axis=0) if joint is None else joints[joint]
    return from_hinges(side, Pose.of(np.subtract(point, offset), turn.rotation), POSES[pose])


class Member:
    """A World and, if there is one, its room driver."""

    def __init__(self, scene=None, name="me", driver=None, observer=False):
        scene = parse_scene({"prop": [CUBE]} if scene is None else scene, "scene")
        self.world, self.driver = World(scene, default_library(), name, observer=observer), driver
        self.name, self.time, self.state, self.events, self.frames = name, 0.0, None, [], []
        self.inputs, self._commands = [], ()

    def send(self, name, /, **arguments):
        self._commands += (Command.of(name, **arguments),)

    def tick(self, right=None, left=None, head=None):
        self.time += TICK
        frame, self._commands = Frame(self.time, head, (left, right), commands=self._commands), ()
        drivers = [*self.inputs, *filter(None, [self.driver])]
        for driver in drivers:
            driver.read(frame)
        self.state = self.world.step(frame)
        for driver in drivers:
            driver.observe(self.state)
        self.frames.append(frame)
        self.events += [(self.time, event.name, event.data) for event in self.state.events]
        return self.state

    def hold(self, seconds, right=None, left=None):
        return [self.tick(right, left) for _ in range(round(seconds / TICK))]

    def prop(self, id="cube"):
        return next((prop for prop in self.state.props if prop.id == id), None)

    def heard(self, name):
        return [data for _, each, data in self.events if each == name]


def gather(network, names, weather=BAD_WIFI, scene=None):
    return [
        Member(scene, name, network.join(name, weather, clock_offset=3600 * i))
        for i, name in enumerate(names)
    ]


def together(network, members, seconds, *hands):
    """Tick everyone, the first few with these right hands."""
    for _ in range(round(seconds / TICK)):
        network.advance(TICK)
        for member, hand in zip(members, [*hands, *[None] * len(members)]):
            member.tick(hand)


@dataclass
class Outcome:
    agreed: bool = True
    dropped: bool = False
    jump: float = 0.0
    """Metres in one tick beyond the movement of the holder's wrist, on the worse side."""
    lag: float = 0.0
    """Seconds from the grab until the giver's side names the taker."""
    events: bool = True
    """Whether both sides heard of one grab by the taker and one release by the giver."""


def hand_overs(count, seed=0, weather=BAD_WIFI):
    """Pass a cube to and fro. The giver opens from 0.1 s before the taker closes to 0.4 s after."""
    network, rng = SimulatedNetwork(seed), np.random.default_rng(seed)
    members = gather(network, ("ann", "bob"), weather)
    homes = {"ann": np.array(CUBE["position"]), "bob": np.array([0.0, 1.0, -0.8])}
    headings = {"ann": 0.0, "bob": math.pi}
    for pose in ("flat", "pinch"):
        together(
            network, members, 1.0, hand_at(homes["ann"], pose), hand_at(homes["bob"], "flat", heading=math.pi)
        )
    for trial in range(count):
        giver, taker = members[trial % 2], members[1 - trial % 2]
        meeting = np.array([0.0, 1.1, -0.4]) + rng.uniform(-0.15, 0.15, 3)
        way, overlap = rng.uniform(0.5, 0.9), rng.uniform(-0.1, 0.4)
        closes = way + rng.uniform(0.1, 0.3)
        leaves = {giver: closes + max(overlap, 0) + rng.uniform(0, 0.1), taker: closes + rng.uniform(0, 0.3)}
        # The taker aims at the cube, wherever the last hand-over has left it in the giver's hand.
        held = np.array(giver.prop().pose.position) - homes[giver.name]
        goals = {giver: meeting, taker: meeting + held + rng.uniform(-0.02, 0.02, 3)}
        outcome, marks = Outcome(), [len(member.events) for member in members]
        for time in np.arange(0, closes + 0.5 + way + 0.3, TICK):
            network.advance(TICK)
            for member in members:
                share = ease(time, 0, way) - ease(time, leaves[member], leaves[member] + way)
                point = homes[member.name] + (goals[member] - homes[member.name]) * share
                closed = time < closes + overlap if member is giver else time >= closes
                before = member.state
                member.tick(hand_at(point, "pinch" if closed else "flat", heading=headings[member.name]))
                outcome.dropped |= not member.prop().holder
                outcome.jump = max(outcome.jump, _jump(before, member.state))
            if giver.prop().holder != taker.name:
                outcome.lag = time + TICK - closes
        outcome.agreed = all(member.prop().holder == taker.name for member in members)
        outcome.agreed &= math.dist(giver.prop().pose.position, taker.prop().pose.position) < 0.01
        for member, mark in zip(members, marks):
            heard = sorted(
                (name, data["person"]) for _, name, data in member.events[mark:] if "prop_" in name
            )
            outcome.events &= heard == [("prop_grabbed", taker.name), ("prop_released", giver.name)]
            member.frames.clear()
        yield outcome


def _jump(before, after):
    holder = after.props[0].holder
    wrists = [
        person.hands[1].hand.wrist.position
        for state in (before, after)
        for person in state.people
        if person.name == holder
    ]
    moved = math.dist(before.props[0].pose.position, after.props[0].pose.position)
    return moved - (math.dist(*wrists) if wrists else 0.0)
