"""Something that people can use. It says how; the character and the matcher do the rest."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from xrapp.errors import XrappError
from xrapp.hands.hand import INDEX_TIP, PALM, HandStatus, ShownHand
from xrapp.interact.arrival import Motion
from xrapp.interact.obstacles import Obstacle
from xrapp.interact.plan import Action, Hold, Plan
from xrapp.motion import floor
from xrapp.motion.generated.signals import RATE
from xrapp.rig.humanoid import Side
from xrapp.snapshot import Snapshot
from xrapp.spatial.types import Vec3
from xrapp.tracking.shared import SharedObject

if TYPE_CHECKING:
    from xrapp.interact.door_techniques import Technique
    from xrapp.world.shapes import Shape
    from xrapp.world.tick import Tick

Say: TypeAlias = Callable[..., None]
"""Raises an event: `say(name, **data)`."""
Hands: TypeAlias = tuple[ShownHand | None, ShownHand | None]

_PRESS_SECONDS = 0.4
_TOUCHING = (0.05, 0.1)
"""Metres from the point at which a tracked hand's touch begins and ends."""
_LONGEST_FINGER = 0.5
_FINGER = 0.085
"""Metres by which a pointing finger's tip lies beyond the grip point."""


class Refusal(Exception):
    """Why an object cannot be used. The text is the `reason` of the event."""


class Visitor(NamedTuple):
    """A character who wants to use an object."""

    motion: Motion
    size: float = 1.0
    """Their arm's length against the default humanoid's."""
    shoulder: float = 1.4
    """Its height in metres."""
    then: str = ""
    """What they want of a door: "hold" it, go through and "close" it, or "shut" it from this side."""
    scale: float = 1.0
    """Their size against the library's."""
    techniques: Sequence["Technique"] = ()
    """The ways to open a door that the user's own clips show."""
    busy: int = -1
    """The side of the hand that carries something, or -1."""

    def level_reach(self, height: float) -> float:
        """Return how far from the shoulder, measured level, they can grip at `height` with a slight lean."""
        return math.sqrt(max((0.63 * self.size) ** 2 - (self.shoulder - height) ** 2, 0.2)) + 0.04

    def stance(self, height: float) -> float:
        """Return how far from a point at `height` they like to stand, against 0.37 m."""
        drop = self.shoulder - height - 0.04
        level = math.sqrt(max((0.585 * self.size) ** 2 - drop**2, 0.0))
        return max(min(level, 0.44 * self.size), 0.31 + 0.07 * self.size) / 0.37

    def check_reach(self, height: float) -> None:
        if not 0.48 * self.shoulder <= height <= self.shoulder + 0.38 * self.size:
            raise Refusal("unreachable: it is too high or too low for the character's arm")


class Interactable:
    """As it is, a point that a character walks up to and presses, and that a tracked finger can touch.

    Override `act` to make something happen. It lives in the World, so it reads no clock, file or chance.
    """

    half_width = 0.05
    """Metres to each side of the point at which the probe still hits it."""
    touch_radius = math.inf
    """Metres across the floor from the point, beyond which `feel` need not be asked about a palm."""
    is_door = False
    can_open_others = True
    """Whether a character may use it first, to open a door that it links to."""

    def __init__(self, id: str, point: Vec3, heading: float = 0.0, link: str = "") -> None:
        """`point` is in the world. At heading 0 its front looks to +Z. `link` names another one's id."""
        if len(point) != 3 or not math.isfinite(sum(point) + heading):
            raise XrappError(f"The interactable {id!r} needs a finite point (x, y, z) and heading.")
        self.id, self.heading, self.link = id, float(heading), link
        self.point: Vec3 = (float(point[0]), float(point[1]), float(point[2]))
        self.place = complex(point[0], point[2])
        self.user = ""
        """The name of the character who is using it."""
        self.is_touched = False

    def act(self, say: Say) -> None:
        """Called once when someone touches it."""

    def react(self, say: Say) -> None:
        """Called when something that links to it is touched."""
        self.act(say)

    def step(self, dt: float, say: Say) -> None:
        """Called once a tick."""

    def shapes(self) -> Sequence["Shape"]:
        """Return what is drawn of it in this tick."""
        return ()

    def obstacles(self) -> Sequence[Obstacle]:
        """Return what walkers must go round."""
        return ()

    def jambs(self) -> Sequence[Obstacle]:
        """Return what only limbs come near enough to mind."""
        return ()

    def head_obstacles(self) -> Sequence[Obstacle]:
        """Return what the stick may not carry a tracked head through."""
        return self.obstacles()

    def receive_shared(self, updates: Mapping[str, SharedObject], me: str) -> None:
        """Take the room's updates, by their ids. `me` is the local person's name."""

    def step_into(self, tick: "Tick", dt: float, gripped: tuple[bool, bool]) -> None:
        """Step, and add what is seen and shared. `gripped` are the local character's hands on it."""
        self.step(dt, tick.report)
        tick.shapes += self.shapes()

    def snapshot(self) -> Snapshot:
        """Return what its next steps depend on, as numbers, text, lists and dicts."""
        return {}

    def restore(self, snapshot: Snapshot) -> None:
        """Continue from `snapshot`."""

    def prepare(self, visitor: Visitor) -> Iterable[Action]:
        """Return the ways to use it, best first, or raise `Refusal`. The first that has room is taken."""
        visitor.check_reach(self.point[1])
        x, y, z = self.point
        back = 1j * floor.turn(self.heading) * _FINGER
        for side in (Side.RIGHT, Side.LEFT):
            yield touching(visitor, (x + back.real, y - 0.02, z + back.imag), self.heading, side, "point")

    def expect(self, say: Say) -> None:
        """Called when a character sets off for it, before `prepare`."""

    def find_openers(self, things: Iterable["Interactable"], place: complex) -> list["Interactable"]:
        """Return those of `things` of which a character at `place` must use one first, nearest first."""
        return []

    def lets_through(self, things: Iterable["Interactable"]) -> bool:
        """Return whether it is a door that a character can open, if need be with one of `things`."""
        return False

    def is_passable(self) -> bool:
        """Return whether it stands so wide open that one can go through while someone else uses it."""
        return False

    def is_busy(self) -> bool:
        """Return whether someone uses or holds it."""
        return bool(self.user)

    def has_other_mover(self) -> bool:
        """Return whether a peer or a tracked hand moves it, so that no character can."""
        return False

    def change_grip(self, plan: Plan, is_gripped: bool, say: Say) -> bool:
        """Called as a character's contact begins or ends. Return whether they now hold it."""
        return False

    def present_values(self) -> Sequence[float]:
        """Return how it is now, as a row of the `Action.values` that it prepares."""
        return ()

    def follow_plan(self, values: Sequence[float], dt: float, is_gripped: bool) -> None:
        """Take this tick's row of the `Action.values` that it prepared."""

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        """Take the local person's own hands. Return whether they have just touched it."""
        was, reach = self.is_touched, _TOUCHING[self.is_touched]
        self.is_touched = False
        for shown in hands:
            if shown is not None and (was or shown.status != HandStatus.LOST):
                gap = math.dist(shown.hand.joints[PALM, :3].tolist(), self.point)
                if gap < _LONGEST_FINGER + reach:
                    gap = min(gap, math.dist(shown.hand.joints[INDEX_TIP, :3].tolist(), self.point))
                self.is_touched |= gap < reach
        return self.is_touched and not was


def touching(
    visitor: Visitor, palm: Vec3, facing: float, side: Side, fingers: str, seconds: float = _PRESS_SECONDS
) -> Action:
    """Return the action of one who stands before `palm` and holds a hand there."""
    frames = round(seconds * RATE)
    spot = complex(palm[0], palm[2]) + complex(0.11 - 0.22 * side, 0.37) * visitor.stance(
        palm[1]
    ) * floor.turn(facing)
    palms = np.full((frames, 2, 3), np.nan)
    palms[:, side] = palm
    hold = Hold(np.full(frames, spot), np.full(frames, facing), palms, np.full((frames, 2), facing), fingers)
    return Action("press", palm, facing, hold)


def ducking(visitor: Visitor, point: Vec3, heading: float) -> Iterator[Action]:
    """Yield the actions of one who passes under `point`, the longer walk first."""
    if point[1] < 0.75 * visitor.shoulder:
        raise Refusal("unreachable: it is too low to duck under")
    place = complex(point[0], point[2])
    back = 1j * floor.turn(heading)
    distance = ((visitor.motion.position - place) / back).real
    back *= 1 if distance >= 0 else -1
    for before, beyond in ((1.0, 1.3), (0.6, 0.8)):
        corners = (place + back * min(before, max(abs(distance), 0.6)), place - back * beyond)
        yield Action("duck", point, floor.heading_of(-back), corners=corners, speed=0.9)
