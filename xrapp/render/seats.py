"""A stool under each body that could not stay up without one, for those who look on from outside."""

import math
from collections.abc import Iterable, Iterator

from xrapp.rig.body import Body
from xrapp.rig.humanoid import CHEST, FOOT, HEAD, LOWER_LEG, UPPER_LEG
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease
from xrapp.spatial.types import Vec3
from xrapp.world.shapes import Shape

_GREY = (0.42, 0.43, 0.46)


def seat_tops(shapes: Iterable[Shape]) -> list[Vec3]:
    """Return the middle of the top of each of a scene's boxes that someone could sit on."""
    boxes = (shape for shape in shapes if shape.kind == "box" and min(shape.size[::2]) >= 0.2)
    tops = (box.pose.apply((0.0, box.size[1] / 2, 0.0)) for box in boxes)
    return [top for top in tops if 0.1 < top[1] < 1.05]


def stool(body: Body, seats: Iterable[Vec3] = ()) -> Iterator[Shape]:
    """Yield its parts, if the thighs lie level and the trunk is upright and well behind the ankles.

    Someone who is on one of the `seats` needs none.
    """
    joints = body.positions.tolist()  # This runs for everyone in every frame, and arrays take 60 us.
    hips, knees = _middle(joints, UPPER_LEG), _middle(joints, LOWER_LEG)
    thigh = math.dist(hips, knees)
    if not (thigh > 0.1 and (level := ease(abs(knees[1] - hips[1]) / thigh, 0.65, 0.5))):
        return
    if not (hips[1] > 0.7 * thigh and max(joints[foot][1] for foot in FOOT) < hips[1] - 0.5 * thigh):
        return
    if any(math.dist(hips, seat) < 0.25 for seat in seats):
        return
    ankles = _middle(joints, FOOT)
    behind = sum((ankles[k] - joints[CHEST][k]) * (knees[k] - hips[k]) for k in (0, 2)) / thigh**2
    upright = (joints[HEAD][1] - hips[1]) / (math.dist(joints[HEAD], hips) + 1e-9)
    # It grows and shrinks, so that it does not flicker at the edge of sitting.
    size = thigh * level * ease(behind, 0.36, 0.5) * ease(upright, 0.5, 0.7)
    if size > 0.01:
        x, top, z = hips[0], hips[1] - 0.22 * thigh, hips[2]
        for y, width, height in ((top - 0.02, 0.9, 0.04), (top / 2, 0.12, top), (0.01, 0.75, 0.02)):
            yield Shape("cylinder", Pose((x, y, z)), (width * size, height, width * size), _GREY)


def _middle(joints: list[list[float]], pair: tuple[int, int]) -> Vec3:
    a, b = joints[pair[0]], joints[pair[1]]
    return ((a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2)
