"""Direct characters in a bare World, and seeded trials of their walks."""

import math

import numpy as np
from door_trials import play, world_of

from xrapp.motion import floor
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Command
from xrapp.world.characters.orders import ACTIONS, SPEED

ENDINGS = ("character_failed", "character_cancelled", *(each.ending for each in ACTIONS.values()))
DEFAULTS = {"speed": SPEED, "timeout": 10.0, "seconds": 1.0, "heading": 0.0}


def order(name, action, number=1, **values):
    return Command.of("direct", name=name, order=DEFAULTS | {"action": action, "number": number, **values})


def character(name, x, z, heading=0.0, **more):
    return {"name": name, "position": [x, z], "heading": heading, **more}


def person(state, name="Ada"):
    return next(each for each in state.people if each.name == name)


def poses(states, name="Ada"):
    return np.array([person(state, name).body.positions for state in states], float)


def apart(state, first="Ada", second="me"):
    """Return the level metres between two people's eyes."""
    return math.dist(*(person(state, name).head.position[::2] for name in (first, second)))


def ending(states):
    """Return the name of the last event that ends an action, and the first word of its reason."""
    event = [event for state in states for event in state.events if event.name in ENDINGS][-1]
    return event.name, event.data.get("reason", "").partition(":")[0]


def approach(library, seed, rate=90.0):
    """Send Ada to a tracked person from 0.4 to 7 m away, past a table. Return the worst miss over 2 s."""
    rng = np.random.default_rng(seed)
    stop, start = rng.uniform(0.45, 2.5), rng.uniform(0.4, 7) * floor.turn(rng.uniform(0, math.tau))
    tables = [{"position": [start.real * 0.7, start.imag * 0.7]}] * (abs(start) > 5.5)
    ada = character("Ada", start.real, start.imag, rng.uniform(-180, 180))
    world = world_of(library, (0.0, 0.0, 0.0), character=[ada], table=tables)
    head = Pose((0.0, rng.uniform(1.2, 1.8), 0.0), Pose.on_floor(0, 0, rng.uniform(-3, 3)).rotation)
    play(world, 0.1, *[order("Ada", "look_at", target="me")] * (seed % 2), head=head, rate=rate)
    walk = order("Ada", "walk_to", 2, target="me", stop=stop, speed=rng.uniform(0.7, 1.7))
    states = play(world, 25, walk, until=("character_arrived", "character_failed"), head=head, rate=rate)
    if ending(states)[0] != "character_arrived":
        return math.inf
    return max(abs(apart(state) - stop) for state in [states[-1], *play(world, 2, head=head, rate=rate)])


def crossing(library, count, seed=0):
    """Return a World with characters on a circle round a person, and the orders that send each across."""
    turns = np.arange(count) / count + np.random.default_rng(seed).uniform(-0.2, 0.2, count) / count
    spots = (5 * np.exp(2j * np.pi * turns)).tolist()
    cast = [
        character(f"c{n}", at.real, at.imag, math.degrees(floor.heading_of(-at)))
        for n, at in enumerate(spots)
    ]
    orders = [order(f"c{n}", "walk_to", target=[-at.real, -at.imag]) for n, at in enumerate(spots)]
    return world_of(library, (0.0, 0.0, 0.0), character=cast), orders


def least_gap(states):
    """Return the least level distance between any two people's hips."""
    hips = floor.flatten(np.array([[each.body.positions[0] for each in state.people] for state in states]))
    return float((np.abs(hips[:, None] - hips[..., None]) + 9 * np.eye(hips.shape[1])).min())
