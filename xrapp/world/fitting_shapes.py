"""What doors, buttons and beams look like."""

import math
from collections.abc import Sequence
from functools import lru_cache

from xrapp.interact.door import Door, SlidingDoor
from xrapp.interact.leaves import HEIGHT, INSET, STANDOFF, THICKNESS, DoorSpec
from xrapp.motion import floor
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.fittings import FixtureSpec
from xrapp.world.shapes import Shape

WALL_COLOUR = (0.86, 0.84, 0.8)
_WALL_HEIGHT, _WALL_THICKNESS = 2.6, 0.12
_CASING = 0.07
_PAINT, _STEEL = (0.96, 0.95, 0.93), (0.8, 0.81, 0.83)
_HALF = math.sqrt(0.5)
_ALONG_X, _ALONG_Z = (0.0, 0.0, _HALF, _HALF), (_HALF, 0.0, 0.0, _HALF)
"""These lay a cylinder's axis along X and along Z."""


def door_surround(door: DoorSpec, doors: Sequence[DoorSpec]) -> tuple[list[Shape], list[Shape]]:
    """Return the wall on each side of a door, which stops at the next doorway, and then the rest of it."""
    spot, half = Pose.on_floor(door.place.real, door.place.imag, door.heading), door.width / 2
    walls, rest = [], []
    for sign, reach in zip((-1, 1), door.wall):
        for other in doors:
            offset = (other.place - door.place) * floor.turn(-door.heading)
            is_in_line = abs(offset.imag) < 0.2 and abs(math.sin(other.heading - door.heading)) < 0.1
            if is_in_line and offset.real * sign > 0:
                # Where two doors' walls would overlap, each ends half way.
                gap = abs(offset.real) - half - other.width / 2
                reach = min(reach, max(gap / 2, gap - other.wall[0 if sign > 0 else 1]))
        if reach > 0.001:
            size = (reach, _WALL_HEIGHT, _WALL_THICKNESS)
            walls.append(_box(spot, (sign * (half + reach / 2), _WALL_HEIGHT / 2, 0.0), size, WALL_COLOUR))
        size = (_CASING, HEIGHT, _WALL_THICKNESS + 0.03)
        rest.append(_box(spot, (sign * (half + _CASING / 2 - 0.002), HEIGHT / 2, 0.0), size, _PAINT))
    above = (door.width, _WALL_HEIGHT - HEIGHT, _WALL_THICKNESS)
    rest.append(_box(spot, (0.0, (_WALL_HEIGHT + HEIGHT) / 2, 0.0), above, WALL_COLOUR))
    head = (door.width + 2 * _CASING - 0.004, _CASING, _WALL_THICKNESS + 0.03)
    return walls, [*rest, _box(spot, (0.0, HEIGHT + _CASING / 2 - 0.002, 0.0), head, _PAINT)]


def leaf_shapes(door: Door) -> list[Shape]:
    shapes = []
    for leaf, angle in zip(door.spec.leaves, door.angles):
        hinge, along = (
            (leaf.hinge + door.shift, leaf.along)
            if isinstance(door, SlidingDoor)
            else (leaf.hinge, leaf.direction(angle))
        )
        spot = Pose.on_floor(hinge.real, hinge.imag, math.atan2(-along.imag, along.real))
        for kind, pose, size, colour, _ in _leaf_parts(door.spec, leaf.width):
            # An upright part needs only a product of complex numbers, and this runs each tick of a swing.
            x, y, z = pose.position
            place = hinge + along * complex(x, z)
            rotation = spot.rotation if kind == "box" else (spot @ pose).rotation
            shapes.append(Shape(kind, Pose((place.real, y, place.imag), rotation), size, colour))
    return shapes


@lru_cache(maxsize=256)
def _leaf_parts(spec: DoorSpec, width: float) -> list[Shape]:
    """Return the shapes of a leaf that is hinged at the origin and lies along +X."""
    slides, (red, green, blue) = spec.kind == "sliding", spec.colour
    size = (width - 0.006, HEIGHT - 0.012, THICKNESS)
    parts = [Shape("box", Pose((width / 2, HEIGHT / 2, 0.0)), size, spec.colour)]
    darker = (0.86 * red, 0.86 * green, 0.86 * blue)
    for low, high in ((1.2, 1.85),) if slides else ((0.2, 0.78), (1.22, 1.88)):
        size = (width - 0.3 * min(width, 1), high - low, THICKNESS + 0.01)
        parts.append(Shape("box", Pose((width / 2, (low + high) / 2, 0.0)), size, darker))
    if not slides:
        x, y = width - INSET, spec.handle_height
        parts.append(_bar(Pose((x + 0.055, y, 0.0), _ALONG_Z), 0.03, 2 * STANDOFF + 0.022))
        parts += [_bar(Pose((x - 0.005, y, z), _ALONG_X), 0.022, 0.12) for z in (-STANDOFF, STANDOFF)]
    return parts


@lru_cache(maxsize=1024)
def button_shapes(point: Vec3, heading: float, is_lit: bool) -> tuple[Shape, Shape]:
    spot = Pose(point, Pose.on_floor(0, 0, heading).rotation)
    colour, out = ((0.25, 0.9, 0.4), 0.008) if is_lit else ((0.85, 0.2, 0.15), 0.0)
    cap = Shape("cylinder", spot @ Pose((0.0, 0.0, -0.012 - out), _ALONG_Z), (0.055, 0.024, 0.055), colour)
    return _box(spot, (0.0, 0.0, -0.022), (0.1, 0.12, 0.02), _STEEL), cap


def beam_shapes(beam: FixtureSpec) -> tuple[list[Shape], list[Shape]]:
    """Return the two posts, and the beam on them."""
    x, height, z = beam.point
    spot, post = Pose.on_floor(x, z, beam.heading), 0.1
    posts = [
        _box(
            spot, (sign * (beam.width + post) / 2, height / 2, 0.0), (post, height, post), (0.35, 0.36, 0.38)
        )
        for sign in (-1, 1)
    ]
    return posts, [
        _box(spot, (0.0, height + 0.07, 0.0), (beam.width + 3 * post, 0.14, 0.12), (0.93, 0.72, 0.15))
    ]


def _box(spot: Pose, centre: Vec3, size: Vec3, colour: Vec3) -> Shape:
    return Shape("box", Pose(spot.apply(centre), spot.rotation), size, colour)


def _bar(pose: Pose, diameter: float, length: float) -> Shape:
    return Shape("cylinder", pose, (diameter, length, diameter), _STEEL)
