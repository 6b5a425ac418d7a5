"""How a loose prop falls, bounces, slides and comes to lie on a face, among boxes that stand upright."""

import math

from xrapp.kernels import kernel
from xrapp.spatial.scalar import (
    UP,
    ZERO,
    add,
    between,
    cross,
    dot,
    from_rotvec,
    inverse,
    length,
    mul,
    normalize,
    rotate,
    scale,
    sub,
    to_rotvec,
    unit,
)
from xrapp.spatial.types import Floats, Quat, Vec3

KINDS = ("box", "sphere", "cylinder")
_BOX, _SPHERE = 0, 1
GRAVITY = 9.81
FLOOR = (0.0, -1e3, 0.0, 0.0, 0.0, 0.0, 1.0, 1e6, 1e3, 1e6)
"""A row of `boxes`: centre, rotation and half extents."""

_BOUNCE, _FRICTION = (0.25, 0.55, 0.25), (0.5, 0.08, 0.5)
"""By kind. A ball's friction stands for its resistance to rolling."""
_SLOWEST_BOUNCE, _SLOWEST_SLIDE, _OFF_AN_EDGE = 0.5, 0.01, 0.3
"""Metres a second."""
_TOPPLING = 7.0
"""Radians a second."""


@kernel
def fly(
    kind: int,
    half: Vec3,
    position: Vec3,
    rotation: Quat,
    velocity: Vec3,
    spin: Vec3,
    boxes: Floats,
    dt: float,
) -> tuple[Vec3, Quat, Vec3, Vec3, bool]:
    """Return the position, rotation, velocity and spin after `dt`, and whether the prop has come to rest.

    `boxes` is (N, 10), like `FLOOR`. No step is longer than the prop is thick, so it passes through nothing.
    """
    stride = max(min(half[0], half[1], half[2]), 0.002)
    steps = 1 + int(max((length(velocity) + GRAVITY * dt) * dt / stride, dt * 80))
    h = dt / steps
    for _ in range(steps):
        position = add(position, scale(add(velocity, scale(UP, -GRAVITY * h / 2)), h))
        velocity = add(velocity, scale(UP, -GRAVITY * h))
        rotation = normalize(mul(from_rotvec(scale(spin, h)), rotation))
        lies, edge = False, ZERO
        for i in range(len(boxes)):
            depth, normal, overhang = _contact(kind, half, position, rotation, boxes, i)
            if depth <= 0.0:
                continue
            position = add(position, scale(normal, depth))
            closing = max(-dot(velocity, normal), 0.0)
            rebound = _BOUNCE[kind] * closing if closing > _SLOWEST_BOUNCE else 0.0
            sliding = sub(velocity, scale(normal, dot(velocity, normal)))
            braking = min(_FRICTION[kind] * (closing + rebound), length(sliding))
            velocity = sub(add(velocity, scale(normal, closing + rebound)), scale(unit(sliding), braking))
            spin = scale(cross(normal, velocity), 1.0 / half[1]) if kind == _SPHERE else scale(spin, 0.5)
            if normal[1] > 0.9 and length(overhang) > 0.0:
                edge = unit(overhang)
            elif normal[1] > 0.9 and rebound == 0.0:
                lies = True
        if lies:
            up = rotate(inverse(rotation), UP)
            tilt = to_rotvec(between(rotate(rotation, _stable_up(kind, half, up)), UP))
            turn = scale(unit(tilt), min(length(tilt), _TOPPLING * h))
            rotation = normalize(mul(from_rotvec(turn), rotation))
            sunk = _extent(kind, half, up) - _extent(kind, half, rotate(inverse(rotation), UP))
            position = add(position, scale(UP, -sunk))
            if length(tilt) <= _TOPPLING * h and length(velocity) < _SLOWEST_SLIDE:
                return position, rotation, ZERO, ZERO, True
        else:
            velocity = add(velocity, scale(edge, max(_OFF_AN_EDGE - dot(velocity, edge), 0.0)))
    return position, rotation, velocity, spin, False


@kernel
def _contact(
    kind: int, half: Vec3, position: Vec3, rotation: Quat, boxes: Floats, i: int
) -> tuple[float, Vec3, Vec3]:
    """Return how deep the prop is in box `i`, the way out, and how far its centre is beyond the box's top."""
    turn = (boxes[i, 3], boxes[i, 4], boxes[i, 5], boxes[i, 6])
    offset = sub(position, (boxes[i, 0], boxes[i, 1], boxes[i, 2]))
    depth, normal, overhang = math.inf, UP, ZERO
    for k in range(3):
        axis = rotate(turn, (1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2)))
        along, size = dot(offset, axis), boxes[i, 7 + k]
        # What is let go inside a table comes out on top of it.
        sign = 1.0 if along > (-size if k == 1 else 0.0) else -1.0
        inside = size + _extent(kind, half, rotate(inverse(rotation), axis)) - sign * along
        if inside <= 0.0:
            return 0.0, UP, ZERO
        if inside < depth:
            depth, normal = inside, scale(axis, sign)
        if k != 1:
            overhang = add(overhang, scale(axis, sign * max(abs(along) - size, 0.0)))
    return depth, normal, overhang


@kernel
def _extent(kind: int, half: Vec3, direction: Vec3) -> float:
    """Return how far the shape reaches along a unit direction in its own space."""
    x, y, z = abs(direction[0]) * half[0], abs(direction[1]) * half[1], abs(direction[2]) * half[2]
    if kind == _BOX:
        return x + y + z
    return length((x, y, z)) if kind == _SPHERE else y + length((x, 0.0, z))


@kernel
def _stable_up(kind: int, half: Vec3, up: Vec3) -> Vec3:
    """Return what will point up once it has toppled: it falls on the face that lies under its centre."""
    x, y, z = abs(up[0]) / half[0], abs(up[1]) / half[1], abs(up[2]) / half[2]
    if kind == _SPHERE:
        return up
    if y >= (max(x, z) if kind == _BOX else length((x, 0.0, z))):
        return unit((0.0, up[1], 0.0))
    if kind == _BOX:
        return unit((up[0], 0.0, 0.0) if x > z else (0.0, 0.0, up[2]))
    return unit((up[0], 0.0, up[2]))
