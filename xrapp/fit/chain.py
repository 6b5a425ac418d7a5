"""A model's tree packed into arrays, and its forward kinematics with derivatives."""

import math
from typing import NamedTuple

import numpy as np

from xrapp.fit.joints import EXPONENTIAL_MAP, row, set_row, turn
from xrapp.fit.model import Model
from xrapp.kernels import kernel
from xrapp.spatial.scalar import IDENTITY, add, cross, length, mul, rotate, scale, to_rotvec
from xrapp.spatial.types import Floats, Ints, Quat

PARENT, KIND, FIRST, COUNT, FIRST_ANGLE = range(5)
SEGMENT, ABOVE, NEXT, DEPTH = range(4)


class Chain(NamedTuple):
    """What does not change while a model moves."""

    links: Ints
    """(S, 5): a segment's PARENT, joint KIND, FIRST parameter, their COUNT and its FIRST_ANGLE."""
    order: Ints
    """(P, 4): a parameter's SEGMENT and the one ABOVE it in the tree; its NEXT and DEPTH in elimination."""
    offsets: Floats
    """(S, 3) metres, in the parent's space."""
    hinges: Floats
    """(P, 3): the axes of those parameters that are hinges."""


class Posture(NamedTuple):
    """One pose in world space, and how each parameter would move it."""

    frames: Floats
    """(S, 7): each joint's position, then its segment's rotation."""
    axes: Floats
    """(P, 3): a unit rate of a parameter moves a point p below it by `cross(axis, p) + moment`."""
    moments: Floats
    """(P, 3): `cross(joint, axis)`, which makes that axis cross lever; for a translation, its direction."""
    angles: Floats
    """(A,) radians."""
    slopes: Floats
    """(P, 3): the derivative of its joint's rotation vector, or 1 where the parameter is the angle itself."""


def build_chain(model: Model) -> Chain:
    links, owners, above = [], [0, 0, 0], [-1, 0, 1]
    ends: list[int] = []
    angle = 0
    for index, (segment, parent) in enumerate(zip(model.segments, model.parents)):
        joint = segment.joint
        links.append((parent, joint.kind, len(owners), joint.size, angle))
        last = ends[parent] if parent >= 0 else 2
        for _ in range(joint.size):
            above.append(last)
            last = len(owners)
            owners.append(index)
        ends.append(last)
        angle += joint.freedom

    # A coupling across branches fills in the factor: merge the two paths to the root into one.
    following = list(above)
    angle_ends = np.repeat(ends, [segment.joint.freedom for segment in model.segments])
    for coupling in model.couplings:
        low, high = sorted(angle_ends[model.angle_index(name)] for name in (coupling.angle, coupling.driver))
        while low != high:
            skipped = following[high]
            following[high] = max(skipped, low)
            low, high = sorted((skipped, low))
    depths: list[int] = []
    for parameter in following:
        depths.append(depths[parameter] + 1 if parameter >= 0 else 0)
    hinges = np.vstack([np.zeros((3, 3)), *(segment.joint.hinge_axes for segment in model.segments)])
    order = np.column_stack([owners, above, following, depths]).astype(np.int64)
    return Chain(np.array(links, np.int64), order, model.offsets.copy(), hinges)


def new_posture(model: Model) -> Posture:
    size = len(model.parameter_names)
    moments = np.zeros((size, 3))
    moments[:3] = np.eye(3)
    frames = np.zeros((len(model.segments), 7))
    return Posture(frames, np.zeros((size, 3)), moments, np.zeros(len(model.angles)), np.ones((size, 3)))


@kernel
def rotation_at(frames: Floats, segment: int) -> Quat:
    return (frames[segment, 3], frames[segment, 4], frames[segment, 5], frames[segment, 6])


@kernel
def place(chain: Chain, parameters: Floats, posture: Posture) -> None:
    """Fill `posture` for `parameters` (P,)."""
    links, _, offsets, hinges = chain
    frames, axes, moments, angles, slopes = posture
    for segment in range(len(links)):
        parent, kind = links[segment, PARENT], links[segment, KIND]
        first, count, angle = links[segment, FIRST], links[segment, COUNT], links[segment, FIRST_ANGLE]
        local = turn(kind, parameters, first, count, hinges, axes)
        if kind <= EXPONENTIAL_MAP:
            for k in range(count):
                angles[angle + k] = parameters[first + k]
        else:
            v = to_rotvec(local)
            angles[angle], angles[angle + 1], angles[angle + 2] = v
            size = max(length(v), 1e-3)
            bend = (1 - size / 2 / math.tan(size / 2)) / (size * size)
            for p in range(first, first + count):
                across = cross(v, row(axes, p))
                set_row(slopes, p, add(row(axes, p), add(scale(across, -0.5), scale(cross(v, across), bend))))
        if parent < 0:
            outer, joint = IDENTITY, (parameters[0], parameters[1], parameters[2])
        else:
            outer = rotation_at(frames, parent)
            joint = add(row(frames, parent), rotate(outer, row(offsets, segment)))
        set_row(frames, segment, joint)
        frames[segment, 3], frames[segment, 4], frames[segment, 5], frames[segment, 6] = mul(outer, local)
        for p in range(first, first + count):
            axis = rotate(outer, row(axes, p))
            set_row(axes, p, axis)
            set_row(moments, p, cross(joint, axis))


@kernel
def trace(
    chain: Chain,
    poses: Floats,
    segments: Ints,
    offsets: Floats,
    posture: Posture,
    frames: Floats,
    angles: Floats,
    points: Floats,
) -> None:
    """Write the `frames` (T, S, 7), `angles` (T, A) and `points` (T, K, 3) of `poses` (T, P)."""
    now, turned = posture.frames, posture.angles
    for t in range(len(poses)):
        place(chain, poses[t], posture)
        for segment in range(len(now)):
            for k in range(7):
                frames[t, segment, k] = now[segment, k]
        for k in range(len(turned)):
            angles[t, k] = turned[k]
        for k in range(len(segments)):
            point = add(row(now, segments[k]), rotate(rotation_at(now, segments[k]), row(offsets, k)))
            points[t, k, 0], points[t, k, 1], points[t, k, 2] = point
