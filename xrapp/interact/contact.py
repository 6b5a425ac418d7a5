"""Where and when a hand's skin meets an object's surface, between two ticks.

Each joint is taken to move in a straight line from one tick to the next. A share is a moment between the
two, from 0 to 1.
"""

import math
from typing import NamedTuple

import numpy as np

from xrapp.hands.hand import JOINT_COUNT, Hand
from xrapp.hands.skin import FINGERS, Skin, skin_of
from xrapp.interact.surface import CLOSED_MESH, SHEET, Surface, distance, from_plain, normal
from xrapp.kernels import kernel
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import (
    add,
    inverse,
    length,
    lerp,
    mul,
    nlerp,
    put,
    quat_at,
    rotate,
    scale,
    sub,
    vec_at,
)
from xrapp.spatial.types import Floats, Ints, Quat, Vec3

CLEAR = 0.005
"""Metres. A larger gap is not measured exactly: the true one is at least as large."""

_PARTS = len(FINGERS)
_FLESH = 0.045
"""Metres from the nearest joint within which all skin lies."""


class Meeting(NamedTuple):
    """What one part of a hand did to one object in a tick. Points are on the surface, in world space."""

    gap: float
    """Metres at the tick's end, which are negative inside the object."""
    first: float
    """The share at which it first touched, or NaN."""
    last: float
    first_point: Vec3
    last_point: Vec3


def nearby(bounds: Floats, before: Hand, hand: Hand) -> list[int]:
    """Return the rows of `bounds` (N, 4: centre and radius) that the moving hand may have come near."""
    found = np.empty(len(bounds), np.int64)
    return found[: _find_near(bounds, before.joints, hand.joints, _FLESH * hand.scale, found)].tolist()


def meet(
    before: Hand,
    hand: Hand,
    surface: Surface,
    pose: Pose,
    move: Vec3 = (0.0, 0.0, 0.0),
    depth: float = 0.0,
    touching: int = 0,
) -> dict[int, Meeting]:
    """Return the meetings of those parts in `FINGERS` that touched, or that end within `CLEAR`.

    The object starts at `pose` and travels by `move`. A touch counts from `depth` metres under its surface.
    `touching` has a bit for each part that is known to be on it, whose first touch is not looked for.
    """
    out = np.empty((_PARTS, 9))
    skin, size = skin_of(hand.side), float(hand.scale)
    if not _meet(skin, size, before.joints, hand.joints, surface, *pose, move, -depth, touching, out):
        return {}
    return {
        part: Meeting(gap, first, last, (x, y, z), (u, v, w))
        for part, (gap, first, last, x, y, z, u, v, w) in enumerate(out.tolist())
        if gap < CLEAR or first >= 0
    }


@kernel
def _find_near(bounds: Floats, before: Floats, after: Floats, flesh: float, found: Ints) -> int:
    count, path = 0, 0.0
    for joint in range(JOINT_COUNT):
        path = max(path, length(sub(_position(after, joint), _position(before, joint))))
    for row in range(len(bounds)):
        centre, reach = vec_at(bounds, row, 0), bounds[row, 3] + flesh + path
        if length(sub(_position(after, 0), centre)) > reach + 4 * flesh:
            continue
        for joint in range(JOINT_COUNT):
            # A finger is much thinner than the palm.
            slack = 0.4 * flesh * (joint > 6 and joint % 5 != 1)
            if length(sub(_position(after, joint), centre)) < reach - slack:
                found[count] = row
                count += 1
                break
    return count


@kernel
def _position(joints: Floats, joint: int) -> Vec3:
    return (np.float64(joints[joint, 0]), np.float64(joints[joint, 1]), np.float64(joints[joint, 2]))


@kernel
def _into_object(joints: Floats, position: Vec3, rotation: Quat) -> Floats:
    """Return world-space joints (26, 7) in the space of an object that has this pose."""
    out, back = np.empty((JOINT_COUNT, 7)), inverse(rotation)
    for joint in range(JOINT_COUNT):
        put(out, joint, rotate(back, sub(_position(joints, joint), position)), 0)
        put(out, joint, mul(back, quat_at(joints, joint, 3)), 3)
    return out


@kernel
def _gap_of(
    skin: Skin,
    size: float,
    part: int,
    start: Floats,
    end: Floats,
    share: float,
    surface: Surface,
    floor: float,
) -> tuple[float, Vec3]:
    """Return a part's gap and its nearest point, all in the object's space. Any gap under `floor` will do."""
    best, nearest, posed = math.inf, (0.0, 0.0, 0.0), -1
    position, rotation = vec_at(start, 0, 0), quat_at(start, 0, 3)
    balls, bounds, patches, form, half = skin.balls, skin.bounds, skin.patches, surface.form, surface.half
    for patch in range(skin.parts[part], skin.parts[part + 1]):
        joint = patches[patch, 0]
        if joint != posed:
            position, posed = lerp(vec_at(start, joint, 0), vec_at(end, joint, 0), share), joint
            rotation = nlerp(quat_at(start, joint, 3), quat_at(end, joint, 3), share)
        centre = (bounds[patch, 0] * size, bounds[patch, 1] * size, bounds[patch, 2] * size)
        centre = add(position, rotate(rotation, centre))
        least = from_plain(form, half, centre) - bounds[patch, 3] * size
        if form >= CLOSED_MESH and least < CLEAR:
            least = distance(surface, centre) - bounds[patch, 3] * size
        if least >= min(best, CLEAR):
            best = min(best, least)
            continue
        for row in range(patches[patch, 1], patches[patch, 2]):
            point = (balls[row, 0] * size, balls[row, 1] * size, balls[row, 2] * size)
            point = add(position, rotate(rotation, point))
            gap = from_plain(form, half, point) if form < CLOSED_MESH else distance(surface, point)
            gap -= balls[row, 3] * size
            if gap < best:
                best, nearest = gap, point
        if best < floor:
            break
    return best, nearest


@kernel
def _first_touch(
    skin: Skin,
    size: float,
    part: int,
    start: Floats,
    end: Floats,
    path: float,
    surface: Surface,
    level: float,
) -> tuple[float, Vec3]:
    """Return the share and the point. No step is longer than the gap, so no thin object is skipped."""
    clear, share = 0.0, 0.0
    gap, point = _gap_of(skin, size, part, start, end, share, surface, -math.inf)
    while gap > level:
        if share == 1.0 or gap - level > path * (1.0 - share):
            return math.nan, point
        clear, share = share, min(share + max(gap - level, 2 * SHEET) / path, 1.0)
        gap, point = _gap_of(skin, size, part, start, end, share, surface, -math.inf)
    while (share - clear) * path > 2e-6:
        middle = (clear + share) / 2
        gap, nearest = _gap_of(skin, size, part, start, end, middle, surface, level)
        if gap > level:
            clear = middle
        else:
            share, point = middle, nearest
    return share, point


@kernel
def _meet(
    skin: Skin,
    size: float,
    before: Floats,
    after: Floats,
    surface: Surface,
    position: Vec3,
    rotation: Quat,
    move: Vec3,
    level: float,
    touching: int,
    out: Floats,
) -> bool:
    start, end = _into_object(before, position, rotation), _into_object(after, add(position, move), rotation)
    path, is_near = 0.0, False
    for joint in range(JOINT_COUNT):
        turn = mul(quat_at(end, joint, 3), inverse(quat_at(start, joint, 3)))
        swing = 2 * length((turn[0], turn[1], turn[2])) * _FLESH * size
        path = max(path, length(sub(vec_at(end, joint, 0), vec_at(start, joint, 0))) + swing)
    for part in range(_PARTS):
        gap, point = _gap_of(skin, size, part, start, end, 1.0, surface, -math.inf)
        out[part, 0], out[part, 1], out[part, 2] = gap, math.nan, math.nan
        is_near |= gap < CLEAR
        if gap - level > path:
            continue
        first, entry = 0.0, point
        if gap > level or not touching >> part & 1:
            first, entry = _first_touch(skin, size, part, start, end, path, surface, level)
        back = 0.0
        if gap > level and first >= 0.0:
            back, point = _first_touch(skin, size, part, end, start, path, surface, level)
        if first >= 0.0:
            last = 1.0 - back if back >= 0.0 else first
            out[part, 1], out[part, 2], is_near = first, last, True
            for column, share, at in ((3, first, entry), (6, last, point)):
                on_surface = sub(at, scale(normal(surface, at), distance(surface, at)))
                put(out, part, add(add(position, scale(move, share)), rotate(rotation, on_surface)), column)
    return is_near
