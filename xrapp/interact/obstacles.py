"""What stands in a walker's way, seen from above: distances to it, ways round it, and sliding along it.

Obstacles are rows (M, 5) of x0, z0, x1, z1 and radius: line segments with a thickness. Points on the floor
are complex numbers, as in `motion.floor`.
"""

import math
from typing import TypeAlias

import numpy as np

from xrapp.interact.grid_routes import cheapest_cells
from xrapp.kernels import kernel
from xrapp.motion.floor import Complexes
from xrapp.spatial.types import Floats, Ints

Obstacle: TypeAlias = tuple[float, float, float, float, float]

BODY = 0.27
"""Metres that a walker's centre keeps from an obstacle's surface."""
_COMFORT = 0.45
"""A route keeps this far off where that costs little."""
_MOST_CORNERS = 120
"""Among up to this many obstacles a route turns at their ends. Among more it is sought on a grid."""
_FAN = np.exp(1j * np.radians([-75, 0, 75]))


def between(start: complex, end: complex, radius: float) -> Obstacle:
    return (start.real, start.imag, end.real, end.imag, radius)


def stack(obstacles: list[Obstacle]) -> Floats:
    return np.array(obstacles, float).reshape(-1, 5)


def find_route(start: complex, end: complex, obstacles: Floats) -> list[complex] | None:
    """Return the corners of a short way, without `start` and with `end`, or None if there is none."""
    near = min(clearance(start, start, obstacles), clearance(end, end, obstacles))
    if clearance(start, end, obstacles) >= min(_COMFORT, near - 1e-6) > 0:
        return [end]
    if len(obstacles) > _MOST_CORNERS:
        cells = cheapest_cells(start, end, obstacles, BODY, _COMFORT)
        return _straightened(np.r_[start, cells[1:-1], end], obstacles) if len(cells) else None
    ends = obstacles[:, 0:4:2] + 1j * obstacles[:, 1:4:2]
    nearest = np.argsort((np.abs(ends - start) + np.abs(ends - end)).min(axis=1), kind="stable")
    ends, radii = ends[nearest], obstacles[nearest, 4]
    outwards = np.exp(1j * np.angle(ends - ends[:, ::-1]))[..., None] * _FAN
    rings = [
        ends[..., None] + outwards * (radii[:, None, None] + gap) for gap in (BODY + 0.08, _COMFORT + 0.1)
    ]
    nodes = np.concatenate([[start, end], np.ravel(rings)])
    before = _search(nodes, obstacles)
    if before[1] < 0:
        return None
    route, node = [], 1
    while node:
        route.append(complex(nodes[node]))
        node = before[node]
    return route[::-1]


def _straightened(points: Complexes, obstacles: Floats) -> list[complex]:
    """Keep only those of a way's points that it needs to stay about as far from every surface."""
    gaps, corners, first = np.minimum(clearances(points, obstacles), _COMFORT), [], 0
    for last in range(2, len(points)):
        if clearance(points[first], points[last], obstacles) < gaps[first : last + 1].min() - 0.01:
            first = last - 1
            corners.append(complex(points[first]))
    return [*corners, complex(points[-1])]


def warm_up(count: int = 1) -> None:
    """Prepare for a scene of about `count` obstacles."""
    walls = stack([between(-1 + 0j, 1 + 0j, 0.1)])
    find_route(-1j, 1j, walls)
    if count > _MOST_CORNERS / 2:
        find_route(-1j, 1j, np.repeat(walls, _MOST_CORNERS + 1, axis=0))
    way_out(0j, BODY, nearby(0j, 1.0, walls))
    clearances(np.zeros(1, complex), walls)


@kernel
def from_segment(point: complex, a: complex, b: complex) -> complex:
    """Return the way to `point` from the nearest point between `a` and `b`."""
    along = b - a
    share = ((point - a) * along.conjugate()).real / max(along.real**2 + along.imag**2, 1e-18)
    return point - a - along * min(max(share, 0.0), 1.0)


@kernel
def _length(vector: complex) -> float:
    return math.sqrt(vector.real**2 + vector.imag**2)  # abs() guards against overflow, and is slow.


@kernel
def crosses(p: complex, q: complex, a: complex, b: complex) -> bool:
    way, wall = (q - p).conjugate(), (b - a).conjugate()
    return ((a - p) * way).imag * ((b - p) * way).imag < 0 and ((p - a) * wall).imag * (
        (q - a) * wall
    ).imag < 0


@kernel
def _is_apart(p: float, q: float, a: float, b: float, reach: float) -> bool:
    return min(a, b) - max(p, q) > reach or min(p, q) - max(a, b) > reach


@kernel
def clearance(p: complex, q: complex, obstacles: Floats) -> float:
    """Return how near the line from `p` to `q` comes to a surface, up to 1 m. It is negative inside one."""
    least = 1.0
    for i in range(len(obstacles)):
        a, b = complex(obstacles[i, 0], obstacles[i, 1]), complex(obstacles[i, 2], obstacles[i, 3])
        reach = max(least + obstacles[i, 4], 0.0)
        if _is_apart(p.real, q.real, a.real, b.real, reach) or _is_apart(
            p.imag, q.imag, a.imag, b.imag, reach
        ):
            continue
        if crosses(p, q, a, b):
            return -obstacles[i, 4] - 1e-9
        ends = min(_length(from_segment(p, a, b)), _length(from_segment(q, a, b)))
        corners = min(_length(from_segment(a, p, q)), _length(from_segment(b, p, q)))
        least = min(least, min(ends, corners) - obstacles[i, 4])
    return least


@kernel
def clearances(points: Complexes, obstacles: Floats) -> Floats:
    """Return `clearance` (T,) for each of the points (T,)."""
    gaps = np.empty(len(points))
    for t in range(len(points)):
        gaps[t] = clearance(points[t], points[t], obstacles)
    return gaps


@kernel
def _search(nodes: Complexes, obstacles: Floats) -> Ints:
    """A* from node 0 to node 1 along straight lines. Return the node before each, or -1."""
    count = len(nodes)
    before, costs, room = np.empty(count, np.int64), np.empty(count), clearances(nodes, obstacles)
    for i in range(count):
        before[i], costs[i] = -1, math.inf if i == 1 or room[i] >= BODY else -1.0  # Negative means closed.
    costs[0] = 0.0
    while True:
        node, best = -1, math.inf
        for i in range(count):
            if costs[i] >= 0 and costs[i] + _length(nodes[i] - nodes[1]) < best:
                node, best = i, costs[i] + _length(nodes[i] - nodes[1])
        if node == 1 or node < 0:
            return before
        cost, costs[node] = costs[node], -1.0
        for i in range(count):
            way = cost + _length(nodes[i] - nodes[node]) + 0.05
            if way < costs[i]:
                gap = clearance(nodes[node], nodes[i], obstacles)
                # One who starts or ends close to a wall may come that close.
                if gap >= min(BODY, min(room[node], room[i]) - 1e-6):
                    way += 2.5 * max(_COMFORT - gap, 0.0)
                    if way < costs[i]:
                        before[i], costs[i] = node, way


@kernel
def slide(
    place: complex, rest: complex, velocity: complex, radius: float, seconds: float, obstacles: Floats
) -> complex:
    """Return `velocity` without the part that would bring `rest` within `radius` of a surface in `seconds`.

    `rest` is where one who is now at `place` would come to a stop. Moving away is always allowed.
    """
    for attempt in range(4):
        changed = False
        for i in range(len(obstacles)):
            a, b = complex(obstacles[i, 0], obstacles[i, 1]), complex(obstacles[i, 2], obstacles[i, 3])
            beyond = crosses(place, rest, a, b)
            away = from_segment(place if beyond else rest, a, b)
            gap = 0.0 if beyond else max(_length(away) - obstacles[i, 4] - radius, 0.0)
            away /= max(_length(away), 1e-12)
            excess = -(velocity * away.conjugate()).real - gap / seconds
            if excess > 1e-9:
                if attempt == 3:  # Wedged in a corner.
                    return 0j
                velocity += away * excess
                changed = True
        if not changed:
            break
    return velocity


@kernel
def way_out(point: complex, radius: float, obstacles: Floats) -> complex:
    """Return the move that takes `point` to `radius` from the surfaces that are nearer than that."""
    move = 0j
    for i in range(len(obstacles)):
        a, b = complex(obstacles[i, 0], obstacles[i, 1]), complex(obstacles[i, 2], obstacles[i, 3])
        away = from_segment(point + move, a, b)
        move += away * (max(radius + obstacles[i, 4] - _length(away), 0.0) / max(_length(away), 1e-12))
    return move


@kernel
def nearby(point: complex, metres: float, obstacles: Floats) -> Floats:
    """Return the obstacles that come within `metres` of `point`."""
    rows, count = np.empty((len(obstacles), 5)), 0
    for i in range(len(obstacles)):
        a, b = complex(obstacles[i, 0], obstacles[i, 1]), complex(obstacles[i, 2], obstacles[i, 3])
        if _length(from_segment(point, a, b)) < metres + obstacles[i, 4]:
            for k in range(5):
                rows[count, k] = obstacles[i, k]
            count += 1
    return rows[:count]
