"""Generated takes of people who open doors, press buttons and duck."""

import hashlib
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from xrapp.cache import cached_file
from xrapp.interact.arrival import Motion
from xrapp.interact.door_actions import SWUNG, door_actions
from xrapp.interact.door_techniques import GENERATED, TECHNIQUES
from xrapp.interact.interactable import Interactable, Visitor, ducking
from xrapp.interact.leaves import DoorSpec
from xrapp.interact.obstacles import stack
from xrapp.interact.plan import Action, Plan, make_plan
from xrapp.interact.reach import wrist_at
from xrapp.motion import floor
from xrapp.motion.bake.build import build_library, extend_library
from xrapp.motion.generated.acting import Acting, Reach
from xrapp.motion.generated.route import Route
from xrapp.motion.generated.signals import RATE, ease
from xrapp.motion.generated.synthesis import synthesise
from xrapp.motion.library import Library, load_library, save_library
from xrapp.motion.matcher import INTERACTION
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import HAND, HAND_FROM_WRIST, LOWER_ARM, UPPER_ARM, Side
from xrapp.spatial.types import Floats

# Degrees off the door's normal, metres away, the leaf's width and the handle's height.
_APPROACHES = (
    (0, 2.6, 0.9, 1.0),
    (-35, 2.4, 0.75, 1.13),
    (35, 2.4, 1.05, 0.87),
    (-70, 2.4, 1.0, 0.94),
    (70, 2.6, 0.8, 1.06),
    (10, 1.0, 0.8, 0.9),
)
_BEAMS = ((0, 1.6), (40, 1.47), (15, 1.32))
_BEFORE, _AFTER = round(2.2 * RATE), round(2.7 * RATE)
"""The frames of a take on each side of its contact."""
_DEFAULT_ARM = 0.55


def visitor_of(offsets: Floats, motion: Motion) -> Visitor:
    """Return the visitor who has these proportions."""
    arm = float(np.linalg.norm(offsets[[LOWER_ARM[0], HAND[0]]], axis=1).sum())
    return Visitor(motion, arm / _DEFAULT_ARM, float(humanoid.rest_positions(offsets)[UPPER_ARM[0], 1]))


@lru_cache(maxsize=2)
def with_takes(library: Library) -> Library:
    """Return `library` with the generated takes, on its own skeleton."""
    takes = cached_file(
        __name__,
        f"takes-{hashlib.sha256(library.offsets.tobytes()).hexdigest()[:16]}.npz",
        "Generating door takes",
        lambda path: save_library(path, build_library(generated_takes(library.offsets))),
        load_library,
    )
    return extend_library(library, takes.clips)


def generated_takes(offsets: Floats = humanoid.DEFAULT_OFFSETS) -> list[Clip]:
    """Return the takes for a person of these proportions. Their mirror images give the other hinge."""
    offsets, nothing = np.array(offsets, float), stack([])
    takes = []
    for seed, (name, visitor, action) in enumerate(_scenes(offsets)):
        plan = make_plan(visitor.motion, action, nothing, nothing)
        assert plan is not None
        takes.append(_perform(name, plan, visitor, offsets, seed))
    return takes


def _scenes(offsets: Floats) -> Iterator[tuple[str, Visitor, Action]]:
    def visitor(degrees: float, metres: float) -> Visitor:
        way = floor.turn(math.radians(degrees))
        return visitor_of(offsets, Motion(1j * way * metres, math.radians(degrees)))

    # Heights are for the default humanoid, so that a small or a tall actor bends as much.
    tall = visitor(0, 0).shoulder / 1.415
    for technique in TECHNIQUES:
        kind, leaves = ("double", 2) if technique.hand is None else ("single", 1)
        is_closing = technique.kind == "close"
        for degrees, metres, width, height in _APPROACHES[
            : None if technique.kind in ("push", "pull") else 2
        ]:
            if technique.hand is None and degrees == -70:  # The mirror image of another take.
                continue
            opens = "back" if technique.swing < 0 else "front"
            spec = DoorSpec("", kind=kind, opens=opens, width=leaves * width, handle_height=height * tall)
            person = visitor(degrees, metres)
            if technique.kind in ("hold", "close"):
                person = person._replace(then="shut" if is_closing and technique.face > 0 else technique.kind)
            action = next(door_actions(spec, [SWUNG * is_closing] * leaves, person, 1j, [technique]))
            hands = "both hands" if technique.hand is None else f"{technique.hand.label} hand"
            yield f"{technique.kind}, {hands}, from {degrees} degrees", person, action
    for degrees, height in ((0, 1.15), (-60, 1.3), (60, 1.0)):
        person = visitor(degrees, 2.2)
        action = next(iter(Interactable("", (0, height * tall, 0)).prepare(person)))
        yield f"press, from {degrees} degrees", person, action
    for degrees, height in _BEAMS:
        person = visitor(degrees, 2.4)
        yield f"duck to {height} m", person, next(ducking(person, (0.0, height * tall, 0.0), 0.0))


def _perform(name: str, plan: Plan, visitor: Visitor, offsets: Floats, seed: int) -> Clip:
    begin = max(plan.first - _BEFORE, 0)
    start, end = (plan.first - begin) / RATE, (plan.last - begin) / RATE
    frames = np.minimum(np.arange(begin, plan.last + _AFTER), len(plan.course) - 1)
    route = Route(plan.course[frames, :2], plan.course[frames, 2])
    if plan.kind == "duck":
        acting = _ducking(route.times, start, end, 1.21 * visitor.shoulder + 0.08 - plan.point[1])
        tags = [Tag(plan.kind, start, end, place=plan.point)]
    else:
        acting = _reaching(route, plan.reaches[frames], plan, visitor, start, end)
        tags = [Tag(plan.kind, start, end, humanoid.NAMES[HAND[side]]) for side in Side if plan.hands[side]]
    return synthesise(
        name, route, acting, offsets, (Tag(INTERACTION), Tag(GENERATED), *tags), Side(seed % 2), seed
    )


def _ducking(times: Floats, start: float, end: float, depth: float) -> Acting:
    down = ease(times, start - 0.95, start - 0.15) * ease(times, end + 0.6, end - 0.15)
    bend = min(0.45 + 1.1 * depth, 1.0)
    return Acting(bend=bend * down, crouch=max(depth - 0.33 * bend**2, 0.03) * down, nod=0.15 * down)


def _reaching(
    route: Route, reaches: Floats, plan: Plan, visitor: Visitor, start: float, end: float
) -> Acting:
    times = route.times
    hands: list[Reach | None] = [None, None]
    for side in np.flatnonzero(plan.hands):
        goals = reaches[:, 4 * side : 4 * side + 4]
        shoulders = route.positions @ (1, 1j) + (0.36 * side - 0.18) * np.exp(-1j * route.headings)
        rotations = [
            (
                wrist_at(goal[:3], goal[3], (at.real, visitor.shoulder, at.imag)) @ HAND_FROM_WRIST[side]
            ).rotation
            for goal, at in zip(goals.tolist(), shoulders.tolist())
        ]
        hands[side] = Reach(goals[:, :3], reaches[:, 8], np.array(rotations))
    busy = ease(times, start - 0.9, start) * ease(times, end + 0.7, end - 0.1)
    low = max(visitor.shoulder - plan.point[1] - 0.36 * visitor.size, 0.0)
    # A puller's chest turns on with the arm, further than the hips.
    opening = ease(times, start + 0.2, end) * ease(times, end + 0.9, end + 0.1) * (plan.kind == "pull")
    opening *= plan.hands[0]
    glance = ease(times, start - 1.5, start - 0.7) * ease(times, start + 0.6, start)
    return Acting(
        hands[0],
        hands[1],
        twist=(plan.hands[1] - plan.hands[0]) * (0.14 * busy - 0.42 * opening),
        bend=(0.02 + 0.75 * low + 0.04 * (plan.kind == "push")) * busy,
        crouch=-0.016 * ease(times, start - 1.5, start - 0.7) * ease(times, end + 1.5, end + 0.7),
        nod=(0.18 + 0.5 * low) * glance,
    )
