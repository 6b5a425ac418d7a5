"""OpenSim's kinds of joint, each as a row of fixed poses, turns and slides."""

from collections.abc import Sequence
from typing import TypeAlias

from xrapp.fit.joints import XYZ
from xrapp.fit.opensim.curves import Curve, polynomial
from xrapp.fit.opensim.model import Body, Move
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3

Step: TypeAlias = Pose | Move

X, Y, Z = XYZ
_EULER = ((X, True), (Y, True), (Z, True))
AXES: dict[str, tuple[tuple[Vec3, bool], ...]] = {
    "WeldJoint": (),
    "PinJoint": ((Z, True),),
    "SliderJoint": ((X, False),),
    "UniversalJoint": _EULER[:2],
    "GimbalJoint": _EULER,
    "BallJoint": _EULER,
    "EllipsoidJoint": _EULER,
    "PlanarJoint": ((Z, True), (X, False), (Y, False)),
    "FreeJoint": (*_EULER, (X, False), (Y, False), (Z, False)),
}
"""For each coordinate of a joint that is not custom, its axis and whether it turns."""


def step(axis: Vec3, turns: bool, coordinate: str, curve: Curve) -> Step:
    """Return a turn about a unit axis or a slide along it. With a constant curve, that is a fixed pose."""
    if (amount := curve.constant) is None:
        return Move(Pose(), axis, turns, coordinate, curve)
    shift = [amount * each for each in axis]
    return Pose.of((0, 0, 0), quat.from_rotvec(shift)) if turns else Pose.of(shift)


def slides_first(steps: Sequence[tuple[Vec3, bool, str, Curve]]) -> list[Step]:
    """A joint lists its turns first, but its slides run along the parent's axes, which those do not turn."""
    return [step(*each) for each in sorted(steps, key=lambda each: each[1])]


def onto_ellipsoid(radii: Vec3, first: str, second: str) -> list[Step]:
    """Return the steps that shift to `radii * n`, where n is Z after turns by a about X and b about Y.

    That point is `(rx sin b, -ry sin a cos b, rz cos a cos b)`: a sum of four points on spheres.
    """
    rx, ry, rz = radii
    steps: list[Step] = []
    a = b = 0
    for next_a, next_b, radius in (
        (1, 1, (rz + ry) / 2),
        (-1, 1, (rz - ry) / 2),
        (0, 1, (rx - rz) / 2),
        (0, -1, (rz - rx) / 2),
        (0, 0, 0.0),
    ):
        turns = [(Y, second, -b), (X, first, next_a - a), (Y, second, next_b)]
        steps += [step(axis, True, name, polynomial(slope, 0.0)) for axis, name, slope in turns]
        steps.append(Pose((0.0, 0.0, radius)))
        a, b = next_a, next_b
    return steps


def backwards(steps: Sequence[Step]) -> list[Step]:
    """Return the steps that undo `steps`."""
    return [
        each.inverse() if isinstance(each, Pose) else each._replace(curve=each.curve.times(-1))
        for each in reversed(steps)
    ]


def jointed_body(name: str, parent: str | None, steps: Sequence[Step]) -> Body:
    """Return the body that `steps` lead to, with each run of fixed poses made one."""
    moves, fixed = [], Pose()
    for each in steps:
        if isinstance(each, Pose):
            fixed @= each
        else:
            moves.append(each._replace(before=fixed))
            fixed = Pose()
    return Body(name, parent, tuple(moves), fixed)
