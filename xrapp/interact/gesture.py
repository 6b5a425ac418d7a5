"""One arm of a character that points, reaches for a prop, carries it or holds it out."""

import math

import numpy as np

from xrapp.interact.reach import WRIST_FROM_GRIP, Reach
from xrapp.rig.humanoid import UPPER_ARM
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import spring
from xrapp.spatial.types import Floats, Vec3
from xrapp.tracking.person import Person

_RAISING_SECONDS = 0.7
_HALF_LIFE = 0.16
_THUMB_UP = 1.1
"""Radians by which the hand rolls from palm down."""


class Gesture(Stored):
    stored = keys("side weight aim aim_rate reach")

    def __init__(self) -> None:
        self.side = 1
        self.weight = 0.0
        """How far the arm has left the clip."""
        self.aim: Floats = np.zeros(4)
        """The grip point in root space, and how far the elbow is taken to be bent."""
        self.aim_rate: Floats = np.zeros(4)
        self.reach = Reach()

    @property
    def is_idle(self) -> bool:
        return not (self.weight or self.reach.is_active)

    def pose(
        self,
        dt: float,
        person: Person,
        root: Pose,
        palm: Vec3 | None,
        fingers: str,
        is_straight: bool = False,
    ) -> None:
        """Bring the grip point towards `palm` in the world, or with None let the arm go."""
        assert person.body is not None
        if palm is not None:
            wanted = np.array([*root.inverse().apply(palm), not is_straight], float)
            if not self.weight:
                self.aim, self.aim_rate = wanted, np.zeros(4)
            self.aim, self.aim_rate = spring(self.aim, self.aim_rate, wanted, _HALF_LIFE, dt)
            self.reach.fingers = fingers
        self.weight = min(max(self.weight + (-dt if palm is None else dt) / _RAISING_SECONDS, 0.0), 1.0)
        *own, bent = self.aim.tolist()
        point = root.apply((own[0], own[1], own[2]))
        x, y, z = (a - b for a, b in zip(point, person.body.pose(UPPER_ARM[self.side]).position))
        pitch, roll = math.atan2(y + 0.26 * bent, math.hypot(x, z)), _THUMB_UP * (1 - 2 * self.side)
        turned = Pose.on_floor(0.0, 0.0, math.atan2(-x, -z))
        turned @= Pose(rotation=(math.sin(pitch / 2), 0.0, 0.0, math.cos(pitch / 2)))
        turned @= Pose(rotation=(0.0, 0.0, math.sin(roll / 2), math.cos(roll / 2)))
        wrist = Pose(Pose(point, turned.rotation).apply(WRIST_FROM_GRIP), turned.rotation)
        wrists = [wrist if side == self.side and self.weight else None for side in (0, 1)]
        self.reach.solve(dt, person, wrists, self.weight)
