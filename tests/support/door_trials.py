"""Send a character through a door, and measure it from what the States show."""

import math
from dataclasses import dataclass

import numpy as np

from xrapp.motion import floor
from xrapp.rig.humanoid import CHEST, HEAD, HIPS, UPPER_CHEST
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command, Frame
from xrapp.world.scene_file import parse_scene
from xrapp.world.world import World

RATE = 90.0
ENDINGS = ("interaction_end", "interaction_failed", "interaction_cancelled")


@dataclass(frozen=True)
class Trial:
    door: dict
    """A [[door]] table."""
    start: tuple
    """x, z and heading in radians."""

    @property
    def kind(self):
        """Push or pull, as seen from the start."""
        return (
            "pull"
            if (self.local(complex(*self.start[:2])).imag > 0) == (self.door["opens"] == "front")
            else "push"
        )

    def local(self, points):
        """Take floor points to the door's space, where its front is +z."""
        return (points - complex(*self.door["position"])) * floor.turn(-math.radians(self.door["heading"]))


def trial(kind="single", hinge="left", opens="back", start=(0.5, 2.5, 0.0), **more):
    door = {"id": "front", "position": [0.0, 0.0], "heading": 0, "kind": kind, "hinge": hinge, "opens": opens}
    return Trial(door | {"width": 1.7 if kind == "double" else 0.9} | more, start)


def seeded_trial(seed):
    """Any kind of door, anywhere, from 1 to 6 m away and up to 80 degrees off, facing anywhere."""
    rng = np.random.default_rng(seed)
    kind = ("single", "single", "double")[seed % 3]
    door = {
        "id": "front",
        "position": rng.uniform(-5, 5, 2).tolist(),
        "heading": rng.uniform(-180, 180),
        "kind": kind,
        "hinge": str(rng.choice(["left", "right"])),
        "opens": str(rng.choice(["back", "front"])),
        "width": rng.uniform(0.7, 1.1) * (2 if kind == "double" else 1),
        "handle_height": rng.uniform(0.85, 1.15),
    }
    away = 0j
    while abs(away.imag) < 0.3:  # Closer than that, a body would start inside the wall.
        away = rng.choice([1j, -1j]) * rng.uniform(1, 6) * floor.turn(math.radians(rng.uniform(-80, 80)))
    start = complex(*door["position"]) + away * floor.turn(math.radians(door["heading"]))
    return Trial(door, (start.real, start.imag, rng.uniform(-math.pi, math.pi)))


def world_of(library, start=(0.0, 3.0, 0.0), **tables):
    world = World(parse_scene(tables, "scene.toml"), library)
    world.me.place(Pose.on_floor(*start))
    return world


def play(world, seconds, *commands, until=(), rate=RATE, each=None, **parts):
    """Step on with the same input. `each(frame, time)` may fill in more. Return the States."""
    began, states = 0.0 if math.isnan(world.time) else world.time + 1 / rate, []
    for tick in range(round(seconds * rate)):
        frame = Frame(began + tick / rate, commands=commands if tick == 0 else (), **parts)
        if each:
            each(frame, tick / rate)
        states.append(world.step(frame))
        if any(event.name in until for event in states[-1].events):
            break
    return states


def interact(world, name="front", seconds=20, **options):
    return play(world, seconds, Command.of("interact", id=name), until=ENDINGS, **options)


def events(states, *names):
    return [(e.name, e.data) for state in states for e in state.events if not names or e.name in names]


def joints(states):
    return np.array([state.me.body.positions for state in states], float)


def misses(states):
    """Return the metres from each holding palm to the nearest grip point, for each tick of the hold."""
    return np.array(
        [
            np.linalg.norm(np.reshape(door.handles, (-1, 3)) - state.me.body.palm(side), axis=1).min()
            for state in states
            for door in state.doors
            for side in (0, 1)
            if door.held[side]
        ]
    )


def trunk_clearance(case, states):
    """Return how near hips, chest or head come to the surface of a leaf or of the wall, in metres."""
    door, half = case.door, case.door["width"] / 2
    points = case.local(floor.flatten(joints(states)[:, (HIPS, CHEST, UPPER_CHEST, HEAD)]))
    beside = np.maximum(np.maximum(half - np.abs(points.real), np.abs(points.real) - half - 2), 0)
    least = np.hypot(beside, np.maximum(np.abs(points.imag) - 0.06, 0)).min()
    signs = (1, -1) if door["kind"] == "double" else (1 if door["hinge"] == "left" else -1,)
    for sign, angles in zip(signs, np.array([state.doors[0].angles for state in states]).T):
        along = (sign * np.cos(angles) + (1j if door["opens"] == "front" else -1j) * np.sin(angles))[:, None]
        own = (points + sign * half) / along
        least = min(least, np.abs(own - np.clip(own.real, 0, 2 * half / len(signs))).min() - 0.02)
    return float(least)


def went_through(case, states):
    """Return whether the hips crossed the wall only between the jambs, and ended well beyond it."""
    hips = case.local(floor.flatten(joints(states)[:, HIPS]))
    crossings = hips[1:][np.diff(np.sign(hips.imag)) != 0]
    return bool(
        hips[-1].imag * np.sign(hips[0].imag) < -0.5
        and (np.abs(crossings.real) < case.door["width"] / 2).all()
    )
