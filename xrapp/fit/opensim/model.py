"""The kinematics of an OpenSim model. Every joint is a row of turns and slides that coordinates drive."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xrapp.fit.model import FREE, Model
from xrapp.fit.opensim.curves import Curve
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3


@dataclass(frozen=True)
class Coordinate:
    """One of a model's generalised coordinates, in radians or metres."""

    name: str
    default: float = 0.0
    range: tuple[float, float] = FREE
    clamped: bool = False
    """Whether its range is a limit. Otherwise it only guides the search for the first pose."""
    locked: bool = False
    is_angle: bool = False
    """Whether OpenSim calls it rotational, and so has it in degrees in a motion file."""
    is_global: bool = False
    """Whether it places the whole subject in the room."""


class Move(NamedTuple):
    """A fixed pose, and then a turn about an axis or a slide along it by a function of a coordinate."""

    before: Pose
    axis: Vec3
    turns: bool
    coordinate: str
    curve: Curve


class Body(NamedTuple):
    """A body, with the joint that leads to it from its parent's frame."""

    name: str
    parent: str | None
    moves: tuple[Move, ...]
    after: Pose
    """Its own frame, in that of the last move."""


class Coupler(NamedTuple):
    """Makes one coordinate a function of another."""

    dependent: str
    independent: str
    curve: Curve


@dataclass(frozen=True)
class Mechanism:
    bodies: tuple[Body, ...]
    """Parents come before their children. The ground is the first, unless it only carries one body."""
    coordinates: tuple[Coordinate, ...]
    """In the file's order."""
    couplers: tuple[Coupler, ...] = ()
    """Each comes after the one that decides its independent coordinate."""

    @cached_property
    def free(self) -> tuple[int, ...]:
        """The coordinates that a fit solves for, from the root outwards."""
        index = {each.name: k for k, each in enumerate(self.coordinates) if not each.locked}
        for coupler in self.couplers:
            index.pop(coupler.dependent, None)
        used = [move.coordinate for body in self.bodies for move in body.moves]
        return tuple(index[name] for name in dict.fromkeys([*used, *index]) if name in index)

    @cached_property
    def drivers(self) -> dict[str, int]:
        """For each coordinate, the place in `free` of the one that decides it, or -1 if it is locked."""
        drivers = dict.fromkeys((each.name for each in self.coordinates), -1)
        drivers |= {self.coordinates[k].name: place for place, k in enumerate(self.free)}
        for coupler in self.couplers:
            drivers[coupler.dependent] = drivers[coupler.independent]
        return drivers

    @cached_property
    def periodic(self) -> list[int]:
        """The places in `free` of the angles to which a whole turn makes no difference."""
        aperiodic = {coupler.independent for coupler in self.couplers} | {
            move.coordinate
            for body in self.bodies
            for move in body.moves
            if not move.turns or move.curve.slope != np.round(move.curve.slope or 0.0)
        }
        return [place for place, k in enumerate(self.free) if self.coordinates[k].name not in aperiodic]


@dataclass(frozen=True, kw_only=True)
class OpenSimModel(Model):
    """A mechanism with markers. Its segments are the bodies on ball joints, for what draws or animates it."""

    mechanism: Mechanism
