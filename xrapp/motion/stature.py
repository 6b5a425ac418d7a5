"""How tall the person under a headset is, found by watching the head."""

import numpy as np

from xrapp.rig.humanoid import FOOT, HAND, LOWER_ARM, LOWER_LEG, UPPER_ARM, rest_positions
from xrapp.snapshot import Stored, keys
from xrapp.spatial.springs import damp, spring
from xrapp.spatial.types import Floats

_LOWEST_STANDING = 1.26
"""A head joint that is first seen below this many metres belongs to someone who sits."""
_SEATED_STATURE = 1.57
"""The standing height that is assumed of such a person's head joint."""
_RANGE = (0.7, 2.2)
_TRIAL_SECONDS = 8.0
"""A greater height must be held this long before the one before it is forgotten."""
_SITTING_DROP = 0.3
"""Metres. Nobody stays lower by less than this for long, unless that is how tall they are."""
_HALF_SPAN = 0.46
"""From the spine to a wrist in a T-pose, as a share of the head joint's height."""


class Stature(Stored):
    """Heights are the head joint's, which unlike the eyes' do not change with a nod."""

    stored = keys("height shown growth level calm state roamed doubt former held seated human human_rate")

    def __init__(self, offsets: Floats, height: float) -> None:
        """Start from a library's skeleton, whose head joint stands at `height`."""
        self.height = self.shown = height
        """In metres, while standing: the estimate, and the size that the body has on its way there."""
        self.growth = 0.0
        self.level = 0.0
        """The head's smoothed height."""
        self.calm = 0.0
        """Seconds for which the head has kept near that level."""
        self.state = "unknown"
        """Then "assumed" until the person is seen to stand, "measured", or "set" by a calibration."""
        self.roamed = 0.0
        """Metres that an assumed sitter has lately walked."""
        self.doubt = 0.0
        """Seconds for which the head has held a height that speaks against the estimate."""
        self.former, self.held = 0.0, 0.0
        """The height before the last growth while that is on trial, and seconds spent at the present one."""
        self.seated = 0.0
        """From 0 to 1: whether a low head means sitting rather than crouching."""
        self.human = self.human_rate = 0.0
        """From 0 to 1: whether the limbs have the usual proportions of a person, or the library's."""
        self._own, self._own_height, self._usual = offsets, height, _with_human_limbs(offsets, height)
        self._offsets, self._made_for = offsets, (height, 0.0)

    @property
    def scale(self) -> float:
        """The body's size against the library's."""
        return self.shown / self._own_height

    @property
    def offsets(self) -> Floats:
        """The body's proportions (22, 3) in metres."""
        if self._made_for != (self.shown, self.human):
            self._made_for = self.shown, self.human
            self._offsets = (self._own + (self._usual - self._own) * self.human) * self.scale
        return self._offsets

    def watch(self, dt: float, height: float, speed: float) -> None:
        """Take the head's height in metres, and its speed across the floor."""
        height += 0.015 * min(speed, 1.5)  # People are shorter when they walk.
        if self.state == "unknown":
            self.level = height
            self.state = "measured" if height >= _LOWEST_STANDING else "assumed"
            self.height = min(height, _RANGE[1]) if self.state == "measured" else _SEATED_STATURE
        self.calm = self.calm + dt if abs(height - self.level) < 0.05 else 0.0
        steady = self.calm > 0.25  # Not in a jump.
        self.level = damp(self.level, height, 0.25, dt)
        if self.state == "assumed":
            self.roamed = self.roamed + speed * dt if speed > 0.4 else damp(self.roamed, 0.0, 1.0, dt)
            self.doubt = self.doubt + dt if steady and self.level > _LOWEST_STANDING + 0.1 else 0.0
            if self.doubt > 1.5 or self.roamed > 1.2 or self.level > self.height:
                self._adopt(self.level, "measured")
        elif self.state == "measured" and steady:
            self._revise(dt, min(self.level, height))

    def calibrate(self) -> None:
        """Take the present height as standing, for good. With no head yet, do nothing."""
        if self.state != "unknown":
            self._adopt(self.level, "set")

    def advance(self, dt: float, at_once: bool, sat_down: bool = False) -> None:
        """Bring the body's size to the estimate, and leave it exactly there."""
        seated = float(sat_down or self.state == "assumed")
        self.seated = seated if at_once else damp(self.seated, seated, 0.3, dt)
        self.shown, self.growth = _settle(self.shown, self.growth, self.height, dt, at_once)
        self.human, self.human_rate = _settle(
            self.human, self.human_rate, float(self.state != "unknown"), dt, at_once
        )

    def _revise(self, dt: float, height: float) -> None:
        """Grow at once. Take it back if that was tiptoes or a lifted headset, and else shrink slowly."""
        lower = self.height - self.level
        self.doubt = self.doubt + dt if 0.03 < lower < _SITTING_DROP else 0.0
        self.held += dt * (lower < 0.03)
        if self.held > _TRIAL_SECONDS:
            self.former = 0.0
        if height > self.height + 0.01:
            if not self.former and self.held > 0.5:
                self.former = self.height
            self._adopt(height, "measured")
        elif lower > 0.03 and abs(self.level - self.former) < 0.025 and self.calm > 0.5:
            self._adopt(self.former, "measured")
            self.former, self.held = 0.0, _TRIAL_SECONDS
        elif self.doubt > 20:
            self._adopt(height, "measured")

    def _adopt(self, height: float, state: str) -> None:
        self.height, self.state, self.doubt = min(max(height, _RANGE[0]), _RANGE[1]), state, 0.0
        self.held = 0.0


def _settle(value: float, rate: float, goal: float, dt: float, at_once: bool) -> tuple[float, float]:
    return (
        (goal, 0.0)
        if at_once or abs(value - goal) + abs(rate) < 5e-4
        else spring(value, rate, goal, 0.15, dt)
    )


def _with_human_limbs(offsets: Floats, height: float) -> Floats:
    """Put the knees at mid-leg, and lengthen short arms so that they reach a person's wrists.

    Skeletons that were solved from markers are often far from both, as cartoons are.
    """
    arm = _HALF_SPAN * height - rest_positions(offsets)[UPPER_ARM[1], 0]
    usual = offsets.copy()
    legs = [*LOWER_LEG, *FOOT]
    usual[legs] = offsets[legs].reshape(2, 2, 3).mean(axis=0)[[0, 1, 0, 1]]
    if arm > np.linalg.norm(offsets[[LOWER_ARM[1], HAND[1]]], axis=1).sum():
        for joints, share in ((list(LOWER_ARM), 0.52), (list(HAND), 0.48)):
            usual[joints] *= share * arm / np.linalg.norm(offsets[joints], axis=1, keepdims=True)
    return usual
