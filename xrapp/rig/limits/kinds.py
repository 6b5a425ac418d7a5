"""The three kinds of limit. Angles are in radians, and `xrapp.fit.limits` learns each from samples."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from xrapp.rig.limits import distance
from xrapp.rig.limits.limit import Limit, mirror
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

ORDERS = tuple("".join(axes) for axes in product("XYZ", repeat=3) if axes[0] != axes[1] != axes[2])
"""The twelve Euler orders. Each axis is carried along by the turns before it."""

MIN_BLEND = 0.01
"""Radians. With less, the field would underflow far from the spheres."""

_LEAST = 1e-4
"""Radians. No range shrinks below this, so that something is always allowed."""


@dataclass(frozen=True, eq=False)
class Box(Limit):
    """A range for each of three Euler angles. A range may cross 180 degrees, as 150 to 200 does."""

    kind = "box"
    order: str
    low: Floats
    """(3,)."""
    high: Floats
    """(3,)."""

    def grown(self, radians: float) -> Self:
        middle, half = self._middle_and_half()
        half = np.maximum(half + radians, _LEAST)
        return replace(self, low=middle - half, high=middle + half)

    def mirrored(self) -> Self:
        middle, half = self._middle_and_half()
        middle = middle * [1 if axis == "X" else -1 for axis in self.order]
        return replace(self, low=middle - half, high=middle + half)

    def describe(self) -> str:
        ranges = zip(self.order, np.degrees(self.low), np.degrees(self.high))
        return "a box, " + ", ".join(f"{axis} {low:.0f} to {high:.0f}" for axis, low, high in ranges)

    def _middle_and_half(self) -> tuple[Floats, Floats]:
        return np.add(self.high, self.low) / 2, np.subtract(self.high, self.low) / 2

    def _tabulate(self) -> Floats:
        first, second, third = (np.eye(3)["XYZ".index(axis)] for axis in self.order)
        before = quat.from_matrix(np.stack([first, second, np.cross(first, second)], axis=1))
        # A quarter turn about the second axis lays the first on the third.
        quarter = -math.pi / 2 * np.dot(np.cross(first, second), third)
        after = quat.mul(quat.from_rotvec((0, -quarter, 0)), quat.inverse(before))
        middle, half = self._middle_and_half()
        ranges = [*(middle + (0, quarter, 0)), *np.clip(half, _LEAST, math.pi + _LEAST), 0, 0]
        return np.array([_header(distance.BOX), [*before, *after], ranges])


@dataclass(frozen=True, eq=False)
class Cone(Limit):
    """The bone stays in an elliptic cone, and its twist, counted from the shortest swing, in a range."""

    kind = "cone"
    centre: Floats
    """(4,): the rotation with no swing and no twist."""
    axes: Floats
    """(4,): in the joint's own space, turns X on to the bone, and Y and Z on to the ellipse's axes."""
    swing: Floats
    """(2,): the half angles about those Y and Z."""
    twist: Floats
    """(2,): the least and the most."""

    def grown(self, radians: float) -> Self:
        middle, half = np.mean(self.twist), max(float(np.ptp(self.twist)) / 2 + radians, _LEAST)
        swing = np.maximum(np.add(self.swing, radians), _LEAST)
        return replace(self, swing=swing, twist=np.array([middle - half, middle + half]))

    def mirrored(self) -> Self:
        # The mirror image of a rotation is that rotation seen after a half turn about X.
        return replace(self, centre=mirror(self.centre), axes=quat.mul((1, 0, 0, 0), self.axes))

    def describe(self) -> str:
        (first, second), (low, high) = np.degrees(self.swing), np.degrees(self.twist)
        return f"a cone, half angles {first:.0f} and {second:.0f}, twist {low:.0f} to {high:.0f}"

    def _tabulate(self) -> Floats:
        frames = quat.normalize([quat.mul(self.centre, self.axes), quat.inverse(self.axes)])
        half = min(max(np.ptp(self.twist) / 2, _LEAST), math.pi + _LEAST)
        ranges = [*np.maximum(self.swing, _LEAST), np.mean(self.twist), half, 0, 0, 0, 0]
        return np.array([_header(distance.CONE), frames.ravel(), ranges])


@dataclass(frozen=True, eq=False)
class Surface(Limit):
    """Spheres of rotations that melt into each other: allowed where sum exp((radius - angle) / blend) >= 1.

    The angle is that of the turn from a sphere's centre, so a sphere is round wherever it lies.
    """

    kind = "surface"
    centres: Floats
    """(S, 4)."""
    radii: Floats
    """(S,)."""
    blend: float = 0.05
    """The width of the fillet where spheres meet; at least `MIN_BLEND`."""

    def grown(self, radians: float) -> Self:
        return replace(self, radii=np.add(self.radii, max(radians, _LEAST - float(np.max(self.radii)))))

    def mirrored(self) -> Self:
        return replace(self, centres=mirror(self.centres))

    def describe(self) -> str:
        low, high = np.degrees([max(float(np.min(self.radii)), 0.0), float(np.max(self.radii))])
        return f"a surface of {len(self.radii)} spheres, radii {low:.0f} to {high:.0f}"

    def _tabulate(self) -> Floats:
        table = np.zeros((1 + len(self.radii), distance.COLUMNS))
        table[0] = _header(distance.SURFACE, len(self.radii), self.blend)
        table[1:, :4], table[1:, 4] = quat.normalize(self.centres), self.radii
        return table


UNLIMITED = Surface(quat.identity(1), np.array([math.tau]))
"""Allows every rotation."""


def covering_spheres(centres: Floats, radii: Floats, points: Floats, most: int) -> list[int]:
    """Choose at most `most` spheres, each the one that covers most of the rotations `points` still bare."""
    reach = np.cos(np.minimum(radii, math.pi) / 2)
    covers = (np.abs(centres @ points.T) >= reach[:, None]).astype(np.float32)
    gains, bare = covers.sum(axis=1), np.ones(len(points), bool)
    chosen: list[int] = []
    while not chosen or (len(chosen) < most and gains.max() > 0):
        chosen.append(int(np.argmax(gains)))
        newly = bare & (covers[chosen[-1]] > 0)
        gains, bare = gains - covers[:, newly].sum(axis=1), bare & ~newly
    return chosen


def _header(*values: float) -> list[float]:
    return [*values, *[0.0] * (distance.COLUMNS - len(values))]
