"""Send a character through a door, and measure it from what the States show."""

import math
from dataclasses import dataclass

import numpy as np

from xrapp.motion import floor
from xrapp.rig.humanoid import (
    CHEST,
    FOOT,
    HAND,
    HEAD,
    HIPS,
    LOWER_ARM,
    LOWER_LEG,
    TOES,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
)
from xrapp.rig.spans import runs
from xrapp.spatial import quat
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
    """Any kind of door, anywhere, from beside the wall or 1 to 6 m away and up to 80 degrees off."""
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
    if seed % 4 == 3:  # Beside the wall, where the toes of someone who faces it all but touch it.
        away = complex(
            rng.choice([1, -1]) * rng.uniform(0.3, 2.5), rng.choice([1, -1]) * rng.uniform(0.28, 0.45)
        )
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
    return float(
        _gaps(case, states, floor.flatten(joints(states)[:, (HIPS, CHEST, UPPER_CHEST, HEAD)])).min()
    )


def _gaps(case, states, points):
    """Return the metres from floor points (T, N) to a leaf, casing or wall, which are negative inside."""
    door, half, points = case.door, case.door["width"] / 2, case.local(points)
    across = np.abs(points.real) + 1j * points.imag
    gaps = [_from_box(across - half - 1, 1, 0.06), _from_box(across - half - 0.033, 0.035, 0.075)]
    signs = (1, -1) if door["kind"] == "double" else (1 if door["hinge"] == "left" else -1,)
    for sign, angles in zip(signs, np.array([state.doors[0].angles for state in states]).T):
        along = (sign * np.cos(angles) + (1j if door["opens"] == "front" else -1j) * np.sin(angles))[:, None]
        gaps.append(_from_box((points + sign * half) / along - half / len(signs), half / len(signs), 0.02))
    return np.min(gaps, axis=0)


def _from_box(points, half_length, half_depth):
    x, z = np.abs(points.real) - half_length, np.abs(points.imag) - half_depth
    return np.hypot(np.maximum(x, 0), np.maximum(z, 0)) + np.minimum(np.maximum(x, z), 0)


def _limb_points(states, name):
    """Return floor points (T, N) along each limb but a hand on a handle, and the flesh's radius at each."""
    bodies = [next(each for each in state.people if each.name == name).body for state in states]
    at, turns = (
        np.array([getattr(body, key) for body in bodies], float) for key in ("positions", "rotations")
    )
    points, radii = [], []
    for side in (0, 1):
        toe = at[:, TOES[side]]
        tip = toe + quat.rotate(turns[:, TOES[side]], (0, 0, -0.04))
        heel = at[:, FOOT[side]] + quat.rotate(turns[:, FOOT[side]], (0, -0.05, 0.03))
        wrist = at[:, HAND[side]]
        chains = (
            (at[:, UPPER_LEG[side]], at[:, LOWER_LEG[side]], 0.05),
            (at[:, LOWER_LEG[side]], at[:, FOOT[side]], 0.04),
            (heel, tip, 0.03),
            (at[:, UPPER_ARM[side]], at[:, LOWER_ARM[side]], 0.04),
            (at[:, LOWER_ARM[side]], wrist, 0.025),
        )
        for start, end, radius in chains:
            points += [start + (end - start) * share for share in (0.25, 0.5, 0.75, 1.0)]
            radii += [radius] * 4
    return floor.flatten(np.stack(points, axis=1)), np.array(radii)


def limb_gaps(case, states, name="me"):
    """Return (T, 2, 5) metres from each side's thigh, shin, shoe, upper arm and forearm to a surface."""
    points, radii = _limb_points(states, name)
    return (_gaps(case, states, points) - radii).reshape(len(states), 2, 5, -1).min(axis=-1)


def longest_rest(states, slowest=0.1):
    """Return the most seconds for which the hips rest, from 1 s before the grab until the release."""
    hips = floor.flatten(joints(states)[:, HIPS])
    held = np.flatnonzero([any(state.doors[0].held) for state in states])
    is_slow = np.abs(np.diff(hips)) * RATE < slowest
    start = max(held[0] - round(RATE), int(np.argmin(is_slow)))
    return max((end - begin for begin, end in runs(is_slow[start : held[-1]])), default=0) / RATE


def backward_lean(states):
    """Return the degrees (T,) by which the line from the hips to the head leans back."""
    bodies = [state.me.body for state in states]
    trunks = np.array([body.positions[HEAD] - body.positions[HIPS] for body in bodies])
    backwards = floor.flatten(trunks) * np.exp(1j * np.array([body.pose(HIPS).heading for body in bodies]))
    return np.degrees(np.arctan2(backwards.imag, trunks[:, 1]))


def went_through(case, states):
    """Return whether the hips crossed the wall only between the jambs, and ended well beyond it."""
    hips = case.local(floor.flatten(joints(states)[:, HIPS]))
    crossings = hips[1:][np.diff(np.sign(hips.imag)) != 0]
    return bool(
        hips[-1].imag * np.sign(hips[0].imag) < -0.5
        and (np.abs(crossings.real) < case.door["width"] / 2).all()
    )
