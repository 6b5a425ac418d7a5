"""Travel with bare hands: point until an arc appears, and pinch to go where it lands."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from xrapp.hands.hand import WRIST, Gesture, HandStatus, ShownHand
from xrapp.hands.skeleton import KNUCKLES
from xrapp.render.overlay import GREEN, RED, Overlay
from xrapp.render.sight import Obstacles
from xrapp.spatial.springs import damp
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Command
from xrapp.world.shapes import Shape
from xrapp.world.solid_models import SolidModel
from xrapp.world.state import State

AIM_SECONDS = 0.6
"""How long a hand must point before the arc appears. Until then, no pinch does anything."""
PINCH_SECONDS = 0.5
"""How long the arc waits for the pinch once the finger has bent."""
_DRIFT = 0.10
"""Metres. A hand that moves farther after it has pointed is reaching for something."""
_LOWEST_HAND = 0.65
"""Metres below the eyes. A hand that hangs is not aiming, whatever its fingers do."""
_SPEED, _GRAVITY, _HALF_LIFE = 7.0, 9.81, 0.06
_NEAREST, _CLEARANCE = 0.6, 0.2
"""Metres from the person to the target, and from the target to a wall."""
_ALONG = np.linspace(0.0, 1.0, 25)[:, None]
_TURNS = np.linspace(0.0, math.tau, 25)
_RING = np.stack([np.cos(_TURNS), np.zeros_like(_TURNS), np.sin(_TURNS)], axis=1)


class Teleport:
    def __init__(self, shapes: Iterable[Shape], solids: Sequence[SolidModel] = ()) -> None:
        self._solids, outlined = solids, {each.shape for each in solids}
        self._fixed = Obstacles(shape for shape in shapes if shape not in outlined)
        self._moving: tuple[tuple[Shape, ...], Obstacles] = ((), Obstacles(()))
        self._gestures = [Gesture.NONE, Gesture.NONE]
        self._carried = 0
        self.cancel()

    def cancel(self) -> None:
        self._side: int | None = None
        self._pointed = self._bent = 0.0
        self._direction: Floats = np.zeros(3)
        self._wrist: Floats = np.zeros(3)
        self._arc: Floats | None = None
        self._is_free = False

    def step(self, dt: float, state: State) -> Command | None:
        hands = [None if each is None or each.status == HandStatus.LOST else each for each in state.me.hands]
        before, self._gestures = (
            self._gestures,
            [each.gestures if each else Gesture.NONE for each in state.me.hands],
        )
        carried, self._carried = self._carried, sum(prop.holder == state.me.name for prop in state.props)
        if self._side is None and Gesture.POINT in self._gestures:
            self._side = self._gestures.index(Gesture.POINT)
        hand, head = None if self._side is None else hands[self._side], state.me.head
        if hand is None or head is None or head.position[1] - hand.hand.wrist.position[1] > _LOWEST_HAND:
            self.cancel()
            return None
        wrist = hand.hand.positions[WRIST] - head.position
        if hand.gestures == Gesture.POINT:
            self._wrist, self._bent = wrist, 0.0
            self._aim(dt, hand, state)
        else:
            self._bent += dt
            if self._arc is None or self._bent > PINCH_SECONDS or math.dist(wrist, self._wrist) > _DRIFT:
                self.cancel()
        if not any(now == Gesture.PINCH != then for now, then in zip(self._gestures, before)):
            return None
        # A pinch that picks something up is meant for that.
        is_busy = self._carried > carried or any(any(door.held) for door in state.doors)
        arc = self._arc if self._is_free and not is_busy else None
        self.cancel()
        return None if arc is None else Command.of("teleport", x=float(arc[-1, 0]), z=float(arc[-1, 2]))

    def draw(self, overlay: Overlay) -> None:
        if self._arc is not None:
            colour = GREEN if self._is_free else RED
            overlay.path(self._arc, colour, 0.006)
            overlay.points(self._arc[-1], colour, 0.06)
            if self._is_free:
                overlay.path(self._arc[-1] + _RING * _CLEARANCE, colour, 0.025)

    def _aim(self, dt: float, shown: ShownHand, state: State) -> None:
        """The back of the hand aims, since the finger must move to pinch."""
        positions = shown.hand.positions.astype(float)
        along = positions[KNUCKLES[1]] - positions[WRIST]
        along /= np.linalg.norm(along)
        self._direction = damp(self._direction, along, _HALF_LIFE, dt) if self._pointed else along
        self._pointed += dt
        if self._pointed < AIM_SECONDS or state.me.head is None:
            return
        arc = _throw(positions[KNUCKLES[0]], self._direction * _SPEED)
        if state.shapes != self._moving[0]:
            self._moving = (state.shapes, Obstacles(state.shapes))
        # One test for the way from the eyes (a hand can reach through a wall), the arc and room to stand.
        stand = arc[-1] + (0.0, 1.0, 0.0)
        starts = np.vstack([state.me.head.position, arc[:-1], [stand] * 4])
        ends = np.vstack([arc, stand + _RING[:-1:6] * _CLEARANCE])
        shares = np.minimum(*(each.clear_share(starts, ends) for each in (self._fixed, self._moving[1])))
        first = int(np.argmax(shares < 1))
        if shares[first] < 1 and first < len(arc):
            arc = np.vstack([arc[:first], starts[first] + (ends[first] - starts[first]) * shares[first]])
        here, below = complex(*state.me.head.position[::2]), arc[:, 0] + 1j * arc[:, 2]
        self._is_free = shares[first] == 1 and abs(below[-1] - here) > _NEAREST
        for solid in self._solids:
            if solid.bars_teleport(here, below[-1]):
                self._is_free = False
                arc = arc[: max(2, sum(not solid.hides(here, each) for each in below))]
        self._arc = arc


def _throw(start: Floats, velocity: Floats) -> Floats:
    """Return points (N, 3) on the flight of something thrown, down to the floor."""
    up = velocity[1]
    times = _ALONG * (up + math.sqrt(up * up + 2 * _GRAVITY * max(start[1], 0.0))) / _GRAVITY
    return start + velocity * times - np.array([0.0, _GRAVITY / 2, 0.0]) * times**2
