"""The poses that a body under a tracked head chooses from when it is not upright, and the search for one.

A pose is compared by a few points about its head joint, after the turn about +Y that fits them best, so
the search needs no heading: that of someone who lies is part of the answer.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from xrapp.kernels import fast_kernel, kernel
from xrapp.motion.database import Database, mirror
from xrapp.motion.generated.postures import POSTURES, posture_library
from xrapp.motion.library import RATE
from xrapp.motion.matcher import INTERACTION
from xrapp.motion.stature import with_human_limbs
from xrapp.rig import humanoid, kinematics
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import CHEST, FOOT, HAND, HEAD, HIPS, JOINT_COUNT, LOWER_LEG
from xrapp.spatial import quat, scalar
from xrapp.spatial.types import Floats, Ints

HEAD_HEIGHT = 1.55
"""Metres. All lengths here are those of a person whose head joint stands at this height."""

# The points that are compared. The first three are directions.
HEAD_RIGHT, HEAD_UP, HIPS_RIGHT, PELVIS, WRISTS, ANKLES, POINTS = 0, 1, 2, 3, 4, 6, 8
# What else is known of a pose. The first four say which of `POSTURES` it is.
ON_FEET, SEATED, ON_FLOOR, EFFORT, GENERATED, HIPS_HEIGHT, TRAITS = 0, 4, 5, 6, 7, 8, 9

_SPREADS = np.array([0.55, 0.5, 0.5, 0.2, 0.2, 0.2, 0.16, 0.16])
"""For each point, the miss beyond which its cost grows ever more slowly."""
_HEIGHT_SPREAD = 0.035
_SPACING = 0.045
"""Metres that some joint has moved between two poses that are kept."""
_MOST_OWN = 4000
"""Poses of the library's own clips."""
_LIKE = 0.2
"""Metres by which hips and ankles may differ from the best pose's, for a pose to be mixed with it."""


class PostureTable(NamedTuple):
    """N poses, by the rising height of the head."""

    heights: Floats
    """(N,): the head joint's."""
    points: Floats
    """(N, POINTS, 3): along the floor from the head joint, and up from the floor."""
    traits: Floats
    """(N, TRAITS), from 0 to 1 but for the hips' height."""
    rotations: Floats
    """(N, 22, 4): the hips' in the pose's own space, and each other joint's in its parent's."""


@lru_cache(maxsize=2)
def posture_table(database: Database) -> PostureTable:
    """Return the generated postures together with all that are in the library's own clips."""
    offsets = with_human_limbs(database.offsets, database.head_height)
    made = posture_library(offsets).clips
    parts = [_describe(clip, database, True) for clip in (*made, *map(mirror, made))]
    parts += [_describe(replace(clip, offsets=offsets), database, False) for clip in _own_poses(database)]
    columns = [np.concatenate(column) for column in zip(*parts)]
    order = np.argsort(columns[0], kind="stable")
    return PostureTable(*(np.ascontiguousarray(column[order], float) for column in columns))


def _own_poses(database: Database) -> Iterator[Clip]:
    """Yield the frames that are neither upright nor fast, as clips that hold only those and have no tags."""
    points = database.positions
    lower = np.minimum(
        points[:, HEAD, 1] / database.head_height, points[:, HIPS, 1] / database.offsets[HIPS, 1]
    )
    usable = (lower < 0.87) & (np.abs(database.velocity) < 0.7)
    usable &= database.tags & database.tag_bits.get(INTERACTION, 0) == 0
    frames = np.flatnonzero(usable)
    frames = frames[:: max(3, math.ceil(len(frames) / _MOST_OWN))]
    for index in np.unique(database.clip_of[frames]):
        clip, own = database.clips[index], frames[database.clip_of[frames] == index] - database.starts[index]
        yield replace(clip, hips=clip.hips[own], rotations=clip.rotations[own], tags=(), contacts=None)


def _describe(clip: Clip, database: Database, is_generated: bool) -> PostureTable:
    joints = clip.positions() * (HEAD_HEIGHT / database.head_height)
    kept = _spaced(joints)
    joints, rotations = joints[kept], np.array(clip.rotations[kept], float)
    directions = quat.rotate(rotations[:, [HEAD, HEAD, HIPS]], np.eye(3)[[0, 1, 0]])
    places = joints[:, [HIPS, *HAND, *FOOT]] - joints[:, [HEAD]] * (1, 0, 1)
    hips, knees = joints[:, HIPS, 1], joints[:, LOWER_LEG, 1].min(axis=1)
    postures = _tagged(clip, kept) if is_generated else _recognised(joints, directions[:, HIPS_RIGHT])
    # Generated poses on their way off the feet would pass for squats that need no balance.
    is_firm = _recognised(joints, directions[:, HIPS_RIGHT], 0.06) == ON_FEET
    usable = (postures != ON_FEET) | (is_firm & (hips > 0.3)) | (not is_generated)
    traits = np.zeros((len(kept), TRAITS))
    traits[np.arange(len(kept)), postures] = 1
    traits[:, ON_FLOOR] = np.interp(np.minimum(hips - 0.1, knees), (0.1, 0.2), (1, 0))
    traits[:, SEATED] = traits[:, POSTURES.index("sitting")] * (1 - traits[:, ON_FLOOR])
    # A half squat is harder to hold than a bow or a full squat.
    strain = np.interp(hips, (0.38, 0.5, 0.88, 0.94), (0.1, 1, 1, 0.5))
    traits[:, EFFORT] = traits[:, ON_FEET] * strain * np.interp(joints[:, HEAD, 1], (1.45, 1.5), (1, 0))
    traits[:, GENERATED], traits[:, HIPS_HEIGHT] = is_generated, hips
    local = kinematics.local_rotations(humanoid.PARENTS, rotations)
    points = np.concatenate([directions, places], axis=1)
    return PostureTable(*(column[usable] for column in (joints[:, HEAD, 1], points, traits, local)))


def _spaced(joints: Floats) -> Ints:
    """Return frames at even steps of motion, so that a pose does not win by having been held for long."""
    steps = np.linalg.norm(np.diff(joints, axis=0, prepend=joints[:1]), axis=-1).max(axis=1)
    return np.union1d(np.unique(np.cumsum(steps) // _SPACING, return_index=True)[1], [len(joints) - 1])


def _tagged(clip: Clip, frames: Ints) -> Ints:
    spans = np.searchsorted([tag.end for tag in clip.tags if tag.name in POSTURES], frames / RATE - 1e-3)
    return np.array([POSTURES.index(clip.tags[span].name) for span in spans])


def _recognised(joints: Floats, right: Floats, balance: float = 0.13) -> Ints:
    """Return each pose's posture. A weight more than `balance` metres behind the ankles needs a seat."""
    hips, knees, ankles = joints[:, HIPS], joints[:, LOWER_LEG], joints[:, FOOT]
    weight = 0.5 * joints[:, CHEST] + 0.25 * hips + 0.25 * knees.mean(axis=1)
    behind = np.einsum("nfk,nk->nf", ankles - weight[:, None], np.cross((0, 1, 0), right)).min(axis=1)
    is_flat = np.abs(quat.normalize(joints[:, HEAD] - hips)[:, 1]) < 0.6
    return np.select(
        [
            is_flat & (hips[:, 1] < 0.3),
            hips[:, 1] < 0.22,
            knees[..., 1].min(axis=1) < 0.15,
            (behind > balance) | (ankles[..., 1].min(axis=1) > 0.22),
        ],
        [POSTURES.index(name) for name in ("lying", "sitting", "kneeling", "sitting")],
    )


@fast_kernel
def _compare(points: Floats, query: Floats, weights: Floats) -> tuple[float, complex]:
    """Return the cost of one pose's `points`, and the floor factor that turns them onto the `query`'s."""
    turn = 1e-9 + 0j
    for k in range(POINTS):
        pull = weights[k] / _SPREADS[k] ** 2
        turn += pull * complex(query[k, 0], query[k, 2]) * complex(points[k, 0], -points[k, 2])
    turn *= 1 / math.sqrt(turn.real**2 + turn.imag**2)
    cost = 0.0
    for k in range(POINTS):
        flat = complex(points[k, 0], points[k, 2]) * turn - complex(query[k, 0], query[k, 2])
        miss = (flat.real**2 + flat.imag**2 + (points[k, 1] - query[k, 1]) ** 2) / _SPREADS[k] ** 2
        cost += weights[k] * miss / (1 + 0.25 * miss)
    return cost, turn


@kernel
def match_posture(
    heights: Floats,
    points: Floats,
    all_traits: Floats,
    all_rotations: Floats,
    height: float,
    query: Floats,
    weights: Floats,
    prices: Floats,
    rotations: Floats,
    traits: Floats,
) -> None:
    """Write to `rotations` (22, 4) and `traits` the best pose, mixed with the good ones that are like it.

    The first four are a `PostureTable`. `query` is as a row of its `points`, `weights` has one for each
    point, and `prices` one for each trait.
    """
    height = scalar.clamp(height, heights[0], heights[-1])
    first = int(np.searchsorted(heights, height - 2.2 * _HEIGHT_SPREAD))
    count = int(np.searchsorted(heights, height + 2.2 * _HEIGHT_SPREAD)) - first
    first, count = min(first, len(heights) - 1), max(count, 1)
    costs, turns, best = np.empty(count), np.empty(count, np.complex128), 0
    for i in range(count):
        costs[i], turns[i] = _compare(points[first + i], query, weights)
        costs[i] += 0.5 * ((heights[first + i] - height) / _HEIGHT_SPREAD) ** 2
        for k in range(TRAITS):
            costs[i] += prices[k] * all_traits[first + i, k]
        if costs[i] < costs[best]:
            best = i
    rotations.fill(0.0)
    traits.fill(0.0)
    total = 0.0
    for i in range(-1, count):  # The best comes first, to give each quaternion's sign.
        row = best if i < 0 else i
        if i == best or costs[row] > costs[best] + 3:
            continue
        apart = 0.0
        for k in (PELVIS, ANKLES, ANKLES + 1):
            a, b = (
                scalar.vec_at(points[first + row], k, 0),
                scalar.vec_at(points[first + best], k, 0),
            )
            flat = complex(a[0], a[2]) * turns[row] - complex(b[0], b[2]) * turns[best]
            apart += flat.real**2 + flat.imag**2 + (a[1] - b[1]) ** 2
        share = math.exp(costs[best] - costs[row] - apart / (3 * _LIKE**2))
        if share < 0.05:
            continue
        total += share
        for k in range(TRAITS):
            traits[k] += share * all_traits[first + row, k]
        for joint in range(JOINT_COUNT):
            x, y, z, w = scalar.quat_at(all_rotations[first + row], joint, 0)
            if joint == HIPS:
                turn = scalar.from_heading(-math.atan2(turns[row].imag, turns[row].real))
                x, y, z, w = scalar.mul(turn, (x, y, z, w))
            p, q, r, s = scalar.quat_at(rotations, joint, 0)
            part = share if p * x + q * y + r * z + s * w >= 0 else -share
            scalar.put(rotations, joint, (p + part * x, q + part * y, r + part * z, s + part * w), 0)
    for k in range(TRAITS):
        traits[k] /= total
    for joint in range(JOINT_COUNT):
        scalar.put(rotations, joint, scalar.normalize(scalar.quat_at(rotations, joint, 0)), 0)
