"""A tracked hand at a door: it grips a handle and leads the leaf, or pushes the leaf with its palm."""

import cmath
import math
from collections.abc import Sequence

from xrapp.hands.hand import MIDDLE_TIP, PALM, WRIST, HandStatus, ShownHand
from xrapp.interact.interactable import Say
from xrapp.interact.leaves import HEIGHT, THICKNESS, DoorSpec
from xrapp.interact.prop_grasp import is_closed
from xrapp.motion import floor
from xrapp.rig.humanoid import GRIP_FROM_WRIST, Side
from xrapp.snapshot import Stored, keys

_GRASP = 0.12
"""Metres from a grip point within which a closed hand takes it."""
_SLIP = 0.35
"""Metres from the grip point beyond which a hand loses it."""
_SKIN = THICKNESS / 2 + 0.015
_JITTER = 0.008
"""Metres by which a hand that rests in a leaf may tremble without nudging it along."""
_THROUGH = 0.25
"""A hand this far beyond a leaf that did not give has come out on its other side."""
_LETTING_GO = 0.8
"""Seconds for which a hand that has let go of a leaf that comes its way lets it swing past."""
_SWINGING = 0.1
"""rad/s."""
_NOTHING = (-1, 0.0)


class HandOnDoor(Stored):
    stored = keys("leaf lead face first_side second_side first_sunk second_sunk numb")

    def __init__(self, side: Side, spec: DoorSpec) -> None:
        self.leaf = -1
        """The one whose handle it holds."""
        self.lead = 0.0
        """Radians by which the hand was ahead of that leaf when it took hold."""
        self.face = 0
        """The handle's, as `Leaf.grip` has it."""
        self.first_side = self.second_side = 0
        """For each leaf, the face that the hand is before, or 0 while it is beside the leaf."""
        self.first_sunk = self.second_sunk = 0.0
        """For each leaf, the metres by which the hand is in it without having pushed its way there."""
        self.numb = 0.0
        """Seconds until it can push again."""
        self._side, self._spec = side, spec

    def feel(
        self,
        dt: float,
        shown: ShownHand | None,
        angles: Sequence[float],
        speeds: Sequence[float],
        is_free: bool,
        say: Say,
    ) -> tuple[int, float]:
        """Return the leaf that the hand moves and the angle that it asks for, or -1 for none.

        A lost hand stays where it was and keeps its gesture until it has faded, and so keeps its hold.
        """
        spec, self.numb = self._spec, max(self.numb - dt, 0.0)
        if shown is not None:
            x, _, z = shown.hand.joints[PALM, :3].tolist()
        if shown is None or not is_free or abs(complex(x, z) - spec.place) > spec.reach:
            self._let_go(say)
            self.numb = 0.0
            return _NOTHING
        x, y, z = shown.hand.wrist.apply(GRIP_FROM_WRIST)
        place, has_closed = complex(x, z), is_closed(shown)

        def distance(index: int, face: int) -> float:
            return math.hypot(
                abs(spec.leaves[index].grip(angles[index], face) - place), y - spec.handle_height
            )

        gap, index, face = min((distance(i, face), i, face) for i in range(len(angles)) for face in (1, -1))
        if self.leaf >= 0 and (not has_closed or distance(self.leaf, self.face) > _SLIP):
            self.numb = _LETTING_GO if speeds[self.leaf] * self.face > _SWINGING else 0.0
            self._let_go(say)
        elif self.leaf < 0 and has_closed and gap < _GRASP:
            self.leaf, self.face = index, face
            self.lead = cmath.phase(spec.leaves[index].to_own(place)) - angles[index]
            say("door_grabbed", id=spec.id, hand=self._side.label)
        if self.leaf < 0 and (self.numb or shown.status == HandStatus.LOST):
            return _NOTHING
        if self.leaf < 0:
            points = [shown.hand.joints[joint, :3].tolist() for joint in (PALM, MIDDLE_TIP, WRIST)]
            return self._push(points, angles, gap < _GRASP)
        bearing = cmath.phase(spec.leaves[self.leaf].to_own(place)) - self.lead
        return self.leaf, angles[self.leaf] + floor.wrap(bearing - angles[self.leaf])

    def _let_go(self, say: Say) -> None:
        if self.leaf >= 0:
            say("door_released", id=self._spec.id, hand=self._side.label)
        self.leaf, self.first_side, self.second_side = -1, 0, 0

    def _push(
        self, points: list[list[float]], angles: Sequence[float], is_at_handle: bool
    ) -> tuple[int, float]:
        """`points` are the palm, a fingertip and the wrist."""
        sides, sunk = [self.first_side, self.second_side], [self.first_sunk, self.second_sunk]
        pushed = _NOTHING
        for index, (leaf, angle) in enumerate(zip(self._spec.leaves, angles)):
            palm, tip, wrist = (leaf.to_own(complex(x, z)) * cmath.rect(1, -angle) for x, _, z in points)
            if not (0.05 < palm.real < leaf.width + 0.03 and 0 < points[0][1] < HEIGHT):
                sides[index] = 0
                continue
            if is_new := sides[index] == 0 or palm.imag * sides[index] < -_THROUGH:
                sides[index] = 1 if (palm if abs(palm.imag) > _SKIN else wrist).imag > 0 else -1
            side = sides[index]
            deepest = palm if palm.imag * side < tip.imag * side else tip
            depth = max(_SKIN - deepest.imag * side, 0.0)
            slack = depth + _JITTER if depth else 0.0
            sunk[index] = slack if is_new else min(sunk[index], slack)
            if is_at_handle:  # Fingers that reach for it would push it away before they could close.
                sunk[index] = max(sunk[index], depth - max(_SKIN - palm.imag * side, 0.0))
            skin = _SKIN - sunk[index]
            if depth > sunk[index] and abs(skin) < abs(deepest):
                pushed = index, angle + cmath.phase(deepest) - side * math.asin(skin / abs(deepest))
        (self.first_side, self.second_side), (self.first_sunk, self.second_sunk) = sides, sunk
        return pushed
