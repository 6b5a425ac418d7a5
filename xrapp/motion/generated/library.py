"""The default library: generated on first use, and kept in the cache."""

from functools import cache

import numpy as np

from xrapp.cache import cached_file
from xrapp.motion.bake.build import build_library
from xrapp.motion.generated.courses import courses
from xrapp.motion.generated.pace import find_pace
from xrapp.motion.generated.route import Route, steer
from xrapp.motion.generated.signals import RATE, slope
from xrapp.motion.generated.synthesis import synthesise
from xrapp.motion.library import Library, load_library, save_library
from xrapp.rig.clip import Clip, Tag


def generated_clips() -> list[Clip]:
    """Return the clips of the default library, not mirrored, and the same on every call."""
    routes = [(course.name, steer(course.moves, course.half_life)) for course in courses()]
    return [
        synthesise(name, route, tags=gait_tags(route), seed=seed) for seed, (name, route) in enumerate(routes)
    ]


@cache
def default_library() -> Library:
    return cached_file(
        __name__,
        "library.npz",
        "Generating the motion library",
        lambda path: save_library(path, build_library(generated_clips())),
        load_library,
    )


def gait_tags(route: Route) -> tuple[Tag, ...]:
    """Tag each frame `idle`, `walk` or `run`, and `turn`, `backwards` or `sidestep` where they apply."""
    pace = find_pace(route)
    turning, moving = np.abs(slope(pace.facing)) > 0.4, pace.effort > 0.1
    masks = {
        "idle": ~moving & ~turning,
        "walk": (moving | turning) & (pace.running < 0.5),
        "run": pace.running >= 0.5,
        "turn": turning,
        "backwards": moving & (-pace.forward > np.abs(pace.sideways)),
        "sidestep": moving & (np.abs(pace.sideways) > np.abs(pace.forward)),
    }
    tags = []
    for name, mask in masks.items():
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
        tags += [Tag(name, max(start - 0.5, 0) / RATE, (end - 0.5) / RATE) for start, end in edges.tolist()]
    return tuple(tags)
