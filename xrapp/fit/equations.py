"""The normal equations of one pose, built and solved along the tree.

The cost is a sum of weighted squares. Gauss-Newton's matrix JᵀWJ has an entry only where one parameter
lies above another, so a row is stored by the depth of its columns, and factors without fill.
"""

import math
from typing import NamedTuple

from xrapp.fit.chain import (
    ABOVE,
    COUNT,
    DEPTH,
    FIRST,
    NEXT,
    PARENT,
    SEGMENT,
    Chain,
    Posture,
    rotation_at,
)
from xrapp.fit.joints import row
from xrapp.kernels import fast_kernel
from xrapp.rig.limits.distance import signed_distance
from xrapp.spatial.scalar import add, cross, dot, inverse, mul, rotate, scale, sub
from xrapp.spatial.types import Floats, Ints

LOW, HIGH, STIFFNESS, RATIO = range(4)
ROBUST_SCALE, FLOOR_WEIGHT, FLOOR_HEIGHT = 3, 4, 5
FLOOR_GIVE = 0.02
"""Metres: the robust scale of a point's depth below the floor."""


class Points(NamedTuple):
    """Points fixed in segments. Every observation pulls some of them to targets."""

    segments: Ints
    """(K,)."""
    table: Floats
    """(K, 6): the offset in metres; the ROBUST_SCALE, or 0 for squares; a FLOOR_WEIGHT and FLOOR_HEIGHT."""


class Springs(NamedTuple):
    """The terms on angles. Each keeps `angle - ratio * driver` between two bounds."""

    terms: Ints
    """(N, 2, 4): for the angle and its driver, its index, first parameter, their count, and slope column."""
    table: Floats
    """(N, 4): LOW, HIGH, STIFFNESS and RATIO."""
    limited: Ints
    """(L, 2): each ball limit's segment and reference."""
    limits: Floats
    """(L, R, 8): their tables."""
    wall: float
    """The stiffness of a limit, in m²/rad²."""


class Equations(NamedTuple):
    matrix: Floats
    """(P, D): row p holds JᵀWJ between p and the parameter at each depth on its way to the root."""
    descent: Floats
    """(P,): -JᵀWr. `solve_damped` turns it into the step."""
    sums: Floats
    """(S, 16): over the points that a segment carries, the sums of w, w p, w p pᵀ, force and torque."""


@fast_kernel
def pull_points(
    chain: Chain, posture: Posture, points: Points, targets: Floats, weights: Floats, equations: Equations
) -> float:
    """Start the equations from the points' `targets` (K, 3) and `weights` (K,), and return their cost.

    A parameter moves all points below it as one rigid body, so their moments are summed once for each
    segment, and the work does not grow with points times parameters. A NaN target pulls nothing.
    """
    links, order = chain.links, chain.order
    frames, axes, moments = posture.frames, posture.axes, posture.moments
    segments, table = points
    matrix, descent, sums = equations
    sums.fill(0.0)
    matrix.fill(0.0)
    cost = 0.0
    for k in range(len(segments)):
        s = segments[k]
        p = add(row(frames, s), rotate(rotation_at(frames, s), row(table, k)))
        error = sub(row(targets, k), p)
        w, squared = weights[k], dot(error, error)
        if not squared < math.inf:
            w, error = 0.0, (0.0, 0.0, 0.0)
        elif table[k, ROBUST_SCALE] > 0:
            # Cauchy's loss, by reweighting: a marker far from its place loses its pull.
            knee = table[k, ROBUST_SCALE] * table[k, ROBUST_SCALE]
            cost += w * knee * math.log1p(squared / knee)
            w /= 1 + squared / knee
        else:
            cost += w * squared
        force = scale(error, w)
        sunk = table[k, FLOOR_HEIGHT] - p[1]
        if sunk > 0:
            # The floor gives way too, to a foot that the markers show stepping down a stair.
            depth = (sunk / FLOOR_GIVE) ** 2
            cost += table[k, FLOOR_WEIGHT] * FLOOR_GIVE**2 * math.log1p(depth)
            push = table[k, FLOOR_WEIGHT] / (1 + depth)
            w += push
            force = (force[0], force[1] + push * sunk, force[2])
        x, y, z = scale(p, w)
        terms = (
            (w, x, y, z, x * p[0], y * p[1], z * p[2], x * p[1], x * p[2], y * p[2]) + force + cross(p, force)
        )
        for i in range(16):
            sums[s, i] += terms[i]
    for s in range(len(links) - 1, 0, -1):
        for i in range(16):
            sums[links[s, PARENT], i] += sums[s, i]

    for i in range(len(order)):
        s, a, m = order[i, SEGMENT], row(axes, i), row(moments, i)
        centre = (sums[s, 1], sums[s, 2], sums[s, 3])
        xx, yy, zz, xy, xz, yz = sums[s, 4], sums[s, 5], sums[s, 6], sums[s, 7], sums[s, 8], sums[s, 9]
        spin = (dot((yy + zz, -xy, -xz), a), dot((-xy, xx + zz, -yz), a), dot((-xz, -yz, xx + yy), a))
        angular, linear = add(spin, cross(centre, m)), add(scale(m, sums[s, 0]), cross(a, centre))
        descent[i] = dot(m, (sums[s, 10], sums[s, 11], sums[s, 12])) + dot(
            a, (sums[s, 13], sums[s, 14], sums[s, 15])
        )
        j = i
        while j >= 0:
            matrix[i, order[j, DEPTH]] = dot(row(axes, j), angular) + dot(row(moments, j), linear)
            j = order[j, ABOVE]
    return cost


@fast_kernel
def pull_angles(
    chain: Chain, posture: Posture, springs: Springs, equations: Equations
) -> tuple[float, float]:
    """Add the springs and ball limits to the equations. Return their cost, and the limits' share of it."""
    links, order = chain.links, chain.order
    frames, axes, _, angles, slopes = posture
    terms, table, limited, limits, wall = springs
    matrix, descent, _ = equations
    cost = breach = 0.0
    for n in range(len(table)):
        value = angles[terms[n, 0, 0]] - table[n, RATIO] * angles[terms[n, 1, 0]]
        if table[n, LOW] < value < table[n, HIGH] or table[n, STIFFNESS] == 0:
            continue
        error, stiffness = min(max(value, table[n, LOW]), table[n, HIGH]) - value, table[n, STIFFNESS]
        cost += stiffness * error * error
        breach += stiffness * error * error if table[n, LOW] < table[n, HIGH] else 0.0
        for a in range(2):
            for i in range(terms[n, a, 1], terms[n, a, 1] + terms[n, a, 2]):
                slope = stiffness * slopes[i, terms[n, a, 3]] * (-table[n, RATIO] if a else 1.0)
                descent[i] += slope * error
                for b in range(2):
                    for j in range(terms[n, b, 1], min(terms[n, b, 1] + terms[n, b, 2], i + 1)):
                        other = slopes[j, terms[n, b, 3]] * (-table[n, RATIO] if b else 1.0)
                        matrix[i, order[j, DEPTH]] += slope * other
    for n in range(len(limited)):
        segment, reference = limited[n, 0], limited[n, 1]
        outer = rotation_at(frames, reference)
        outside, gradient = signed_distance(limits[n], mul(inverse(outer), rotation_at(frames, segment)))
        if not outside > 0:
            continue
        cost += wall * outside * outside
        breach += wall * outside * outside
        gradient = rotate(outer, gradient)
        i = links[segment, FIRST] + links[segment, COUNT] - 1
        while order[i, SEGMENT] > reference:
            slope = wall * dot(gradient, row(axes, i))
            descent[i] -= slope * outside
            j = i
            while order[j, SEGMENT] > reference:
                matrix[i, order[j, DEPTH]] += slope * dot(gradient, row(axes, j))
                j = order[j, ABOVE]
            i = order[i, ABOVE]
    return cost, breach


@fast_kernel
def solve_damped(order: Ints, matrix: Floats, step: Floats, damping: float) -> float:
    """Solve `(matrix + damping I) x = step` in place by LᵀDL, leaves first. Return the promised fall."""
    promise = 0.0
    for k in range(len(order) - 1, -1, -1):
        pivot = 1 / (matrix[k, order[k, DEPTH]] + damping)
        i = order[k, NEXT]
        while i >= 0:
            depth = order[i, DEPTH]
            factor = matrix[k, depth] * pivot
            for d in range(depth + 1):
                matrix[i, d] -= factor * matrix[k, d]
            matrix[k, depth] = factor
            step[i] -= factor * step[k]
            i = order[i, NEXT]
        promise += step[k] * step[k] * pivot
        step[k] *= pivot
    for k in range(len(order)):
        i = order[k, NEXT]
        while i >= 0:
            step[k] -= matrix[k, order[i, DEPTH]] * step[i]
            i = order[i, NEXT]
    return promise
