"""A mechanism packed into arrays, and its forward kinematics with derivatives."""

import math
from typing import NamedTuple

import numpy as np

from xrapp.fit.chain import ABOVE, DEPTH, NEXT, PARENT, SEGMENT, Chain, Posture, rotation_at
from xrapp.fit.joints import row, set_row
from xrapp.fit.model import Segment, as_vec3
from xrapp.fit.opensim.curves import evaluate, pack_curves
from xrapp.fit.opensim.model import Mechanism
from xrapp.kernels import kernel
from xrapp.spatial.pose import Pose
from xrapp.spatial.scalar import IDENTITY, ZERO, add, cross, mul, rotate, scale
from xrapp.spatial.types import Floats, Ints

COORDINATE, DRIVER, TURNS = range(3)


class Linkage(NamedTuple):
    """What drives the moves of a Chain, in which each move stands for a parameter."""

    moves: Ints
    """(N, 3): a move's COORDINATE, the free coordinate that is its DRIVER or -1, and whether it TURNS."""
    fixed: Floats
    """(N + B, 7): the pose before each move, and then each body's pose after its last move."""
    free: Ints
    """(P,): the coordinates that are solved for."""
    couplers: Ints
    """(U, 2): each dependent coordinate and its independent one."""
    firsts: Ints
    pieces: Floats
    """The packed curves of the moves, and then those of the couplers."""
    order: Ints
    """(P, 4): the NEXT and DEPTH of each free coordinate in elimination."""
    values: Floats
    """(C, 2): each coordinate's present value, and its derivative by the free one that decides it."""
    rates: Floats
    """(N,): each move's present derivative by its driver."""


def build_linkage(mechanism: Mechanism) -> tuple[Chain, Posture, Linkage]:
    bodies = {body.name: k for k, body in enumerate(mechanism.bodies)}
    index = {each.name: k for k, each in enumerate(mechanism.coordinates)}
    moves = [move for body in mechanism.bodies for move in body.moves]
    links, order = np.zeros((len(bodies), 5), np.int64), np.zeros((len(moves), 4), np.int64)
    lasts, count = {-1: -1}, 0
    for k, body in enumerate(mechanism.bodies):
        links[k, PARENT] = parent = -1 if body.parent is None else bodies[body.parent]
        lasts[k] = lasts[parent]
        for _ in body.moves:
            above, lasts[k] = lasts[k], count
            order[count, [SEGMENT, ABOVE, DEPTH]] = k, above, order[above, DEPTH] + 1 if above >= 0 else 0
            count += 1
    table = [(index[move.coordinate], mechanism.drivers[move.coordinate], move.turns) for move in moves]
    poses = [*(move.before for move in moves), *(body.after for body in mechanism.bodies)]
    couplers = [(index[each.dependent], index[each.independent]) for each in mechanism.couplers]
    values = np.array([(each.default, 0.0) for each in mechanism.coordinates])
    values[list(mechanism.free), 1] = 1
    linkage = Linkage(
        np.array(table, np.int64).reshape(-1, 3),
        np.array([(*pose.position, *pose.rotation) for pose in poses], float),
        np.array(mechanism.free, np.int64),
        np.array(couplers, np.int64).reshape(-1, 2),
        *pack_curves([*(move.curve for move in moves), *(each.curve for each in mechanism.couplers)]),
        _elimination(order[:, ABOVE].tolist(), [driver for _, driver, _ in table], len(mechanism.free)),
        values,
        np.zeros(len(moves)),
    )
    axes, unused = np.array([move.axis for move in moves], float).reshape(-1, 3), np.empty((0, 3))
    posture = Posture(np.zeros((len(bodies), 7)), 0 * axes, 0 * axes, np.empty(0), unused)
    return Chain(links, order, unused, axes), posture, linkage


def _elimination(above: list[int], drivers: list[int], count: int) -> Ints:
    """Return the order in which the equations factor without fill. A coupler may join two branches."""
    paths: list[set[int]] = []
    linked: list[set[int]] = [set() for _ in range(count)]
    for parent, driver in zip(above, drivers):
        paths.append((paths[parent] if parent >= 0 else set()) | {driver} - {-1})
        if paths[-1]:
            linked[max(paths[-1])] |= paths[-1]
    order = np.zeros((count, 4), np.int64)
    for k in reversed(range(count)):
        order[k, NEXT] = following = max(linked[k] - {k}, default=-1)
        if following >= 0:
            linked[following] |= linked[k] - {k}
    for k, following in enumerate(order[:, NEXT].tolist()):
        order[k, DEPTH] = order[following, DEPTH] + 1 if following >= 0 else 0
    return order


def resting_segments(mechanism: Mechanism) -> tuple[Segment, ...]:
    """Return the bodies as segments on ball joints, placed as the default coordinates place them."""
    chain, posture, linkage = build_linkage(mechanism)
    drive(chain, linkage, linkage.values[linkage.free, 0], posture)
    poses = {body.name: Pose.of_row(frame) for body, frame in zip(mechanism.bodies, posture.frames)}
    local = [poses.get(body.parent or "", Pose()).inverse() @ poses[body.name] for body in mechanism.bodies]
    return tuple(
        Segment(body.name, body.parent, as_vec3(np.array(pose.position)))
        for body, pose in zip(mechanism.bodies, local)
    )


@kernel
def drive(chain: Chain, linkage: Linkage, pose: Floats, posture: Posture) -> None:
    """Fill `posture` and the linkage's values and rates for the free coordinates `pose` (P,)."""
    links, order, _, directions = chain
    moves, fixed, free, couplers, firsts, pieces, _, values, rates = linkage
    frames, axes, moments = posture.frames, posture.axes, posture.moments
    for p in range(len(free)):
        values[free[p], 0] = pose[p]
    for u in range(len(couplers)):
        value, slope = evaluate(firsts, pieces, len(moves) + u, values[couplers[u, 1], 0])
        values[couplers[u, 0], 0], values[couplers[u, 0], 1] = value, slope * values[couplers[u, 1], 1]
    n = 0
    for body in range(len(links)):
        parent = links[body, PARENT]
        at, turned = (ZERO, IDENTITY) if parent < 0 else (row(frames, parent), rotation_at(frames, parent))
        while n < len(moves) and order[n, SEGMENT] == body:
            at, turned = add(at, rotate(turned, row(fixed, n))), mul(turned, rotation_at(fixed, n))
            amount, slope = evaluate(firsts, pieces, n, values[moves[n, COORDINATE], 0])
            rates[n] = slope * values[moves[n, COORDINATE], 1]
            axis = rotate(turned, row(directions, n))
            if moves[n, TURNS]:
                set_row(axes, n, axis)
                set_row(moments, n, cross(at, axis))
                x, y, z = scale(row(directions, n), math.sin(amount / 2))
                turned = mul(turned, (x, y, z, math.cos(amount / 2)))
            else:
                set_row(moments, n, axis)
                at = add(at, scale(axis, amount))
            n += 1
        last = len(moves) + body
        set_row(frames, body, add(at, rotate(turned, row(fixed, last))))
        turned = mul(turned, rotation_at(fixed, last))
        frames[body, 3], frames[body, 4], frames[body, 5], frames[body, 6] = turned
