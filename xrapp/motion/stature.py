"""How tall the person under a headset is, found by watching the head, the arms and the hands."""

from collections.abc import Sequence

import numpy as np

from xrapp.motion.size_evidence import SizeEvidence
from xrapp.rig.humanoid import FOOT, HAND, LOWER_ARM, LOWER_LEG, UPPER_ARM, rest_positions
from xrapp.snapshot import Snapshot, Stored, keys
from xrapp.spatial.springs import damp, spring
from xrapp.spatial.types import Floats, Vec3

HEAD_SHARE = 1.55 / 1.74
"""The head joint's height as a share of a person's, from the soles to the crown."""

_WEIGHING_SECONDS = 0.25
_RANGE = (0.7, 2.2)
_TRIAL_SECONDS = 8.0
"""A greater height must be held this long before the one before it is forgotten."""
_SITTING_DROP = 0.3
"""Metres. Nobody stays lower by less than this for long, unless that is how tall they are."""
_HALF_SPAN = 0.46
"""From the spine to a wrist in a T-pose, as a share of the head joint's height."""


class Stature(Stored):
    """Heights are the head joint's, which unlike the eyes' do not change with a nod."""

    stored = keys(
        "height shown growth level calm state top evidence wait swapped doubt former held human human_rate"
    )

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
        self.top = 0.0
        """The greatest height that the head has held."""
        self.evidence = SizeEvidence()
        self.wait = 0.0
        """Seconds until the evidence is weighed again."""
        self.swapped = False
        """Whether the head has jumped since it was last at the top, as when a headset changes hands."""
        self.doubt = 0.0
        """Seconds for which the head has held a height that speaks against the estimate."""
        self.former, self.held = 0.0, 0.0
        """The height before the last growth while that is on trial, and seconds spent at the present one."""
        self.human = self.human_rate = 0.0
        """From 0 to 1: whether the limbs have the usual proportions of a person, or the library's."""
        self._own, self._own_height, self._usual = offsets, height, with_human_limbs(offsets, height)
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

    def watch(
        self,
        dt: float,
        head: Vec3,
        wrists: Sequence[Vec3 | None] = (),
        hand: float = 0.0,
        speed: float = 0.0,
        striding: float = 0.0,
        posture: str = "",
        is_resting: bool = False,
    ) -> None:
        """Take the head joint, the tracked wrists, and a tracked hand's length in metres or 0.

        `speed` is the head's across the floor, and `striding` from 0 to 1 whether it bobs as in a gait.
        `posture` is what a script has stated, and `is_resting` whether the body is off its feet.
        """
        height = head[1] + 0.015 * min(speed, 1.5)  # People are shorter when they walk.
        if self.state == "unknown" or not self.top:
            self.level = self.top = height
        self.swapped |= abs(height - self.level) > 0.15 and self.calm > 0 and dt < 0.05
        self.calm = self.calm + dt if abs(height - self.level) < 0.05 else 0.0
        self.level = damp(self.level, height, 0.25, dt)
        if self.state == "set":
            return
        if self.calm > 0.25:  # Not in a jump.
            self._revise(dt, min(self.level, height), is_resting and not self.swapped)
        if self.level > self.top - 0.06:
            self.evidence.walked += striding * speed * dt
        self.wait -= dt
        if self.wait <= 0:
            self.wait = _WEIGHING_SECONDS
            self.evidence.watch(head, wrists, hand)
            self._weigh(posture)
        if self.state == "measured":
            self.height = min(max(self.top, _RANGE[0]), _RANGE[1])

    def calibrate(self) -> None:
        """Take the present height as standing, for good. With no head yet, do nothing."""
        if self.state != "unknown" and self.top:
            self.set(self.level)

    def set(self, height: float | None) -> None:
        """Keep to this standing height. None goes back to finding it, from the start."""
        if height is not None:
            self.height, self.state = min(max(height, _RANGE[0]), _RANGE[1]), "set"
        elif self.state == "set":
            self.state, self.evidence, self.wait = "unknown", SizeEvidence(), 0.0

    def restore(self, snapshot: Snapshot) -> None:
        super().restore(snapshot)
        if "top" not in snapshot:
            self.top = self.height if self.state == "measured" else self.level

    def advance(self, dt: float, at_once: bool) -> None:
        """Bring the body's size to the estimate, and leave it exactly there."""
        if (self.shown, self.human, self.growth, self.human_rate) == (
            self.height,
            self.state != "unknown",
            0,
            0,
        ):
            return
        self.shown, self.growth = _settle(self.shown, self.growth, self.height, dt, at_once)
        self.human, self.human_rate = _settle(
            self.human, self.human_rate, float(self.state != "unknown"), dt, at_once
        )

    def _weigh(self, posture: str) -> None:
        odds, otherwise = self.evidence.weigh(self.top)
        odds *= {"measured": 3.0, "assumed": 0.5}.get(self.state, 1.0)  # So that the size does not waver.
        if posture:
            odds *= 1e6 if posture == "standing" else 0.02
        if odds > 1:
            self.state = "measured"
        elif self.state != "assumed" or abs(otherwise - self.height) > 0.03:
            self.height, self.state = otherwise, "assumed"

    def _revise(self, dt: float, height: float, is_resting: bool) -> None:
        """Grow at once. Take it back if that was tiptoes or a lifted headset, and else shrink slowly."""
        lower = self.top - self.level
        self.doubt = self.doubt + dt if 0.03 < lower < _SITTING_DROP and not is_resting else 0.0
        self.held += dt * (lower < 0.03)
        self.swapped &= lower > 0.03
        if self.held > _TRIAL_SECONDS:
            self.former = 0.0
        if height > self.top + 0.01:
            if not self.former and self.held > 0.5 and self.state == "measured":
                self.former = self.top
            self._adopt(height)
        elif lower > 0.03 and abs(self.level - self.former) < 0.025 and self.calm > 0.5:
            self._adopt(self.former)
            self.former, self.held = 0.0, _TRIAL_SECONDS
        elif self.doubt > 20:
            self._adopt(height)
            self.evidence = SizeEvidence()

    def _adopt(self, top: float) -> None:
        self.top, self.doubt, self.held = top, 0.0, 0.0


def _settle(value: float, rate: float, goal: float, dt: float, at_once: bool) -> tuple[float, float]:
    return (
        (goal, 0.0)
        if at_once or abs(value - goal) + abs(rate) < 5e-4
        else spring(value, rate, goal, 0.15, dt)
    )


def with_human_limbs(offsets: Floats, height: float) -> Floats:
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
