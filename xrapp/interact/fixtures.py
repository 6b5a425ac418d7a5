"""Two small interactables: a button that opens what it links to, and a beam to duck under."""

from collections.abc import Iterable, Sequence

from xrapp.interact.interactable import Hands, Interactable, Refusal, Say, Visitor
from xrapp.interact.obstacles import Obstacle, between
from xrapp.interact.plan import Action
from xrapp.motion import floor
from xrapp.snapshot import Snapshot
from xrapp.spatial.types import Vec3

_LIT_SECONDS = 1.0
_HEADROOM = 1.85
"""Metres. A higher beam is in nobody's way."""


class Button(Interactable):
    lit = 0.0
    """Seconds for which it still glows."""

    def act(self, say: Say) -> None:
        self.lit = _LIT_SECONDS
        say("button_pressed", id=self.id)

    def step(self, dt: float, say: Say) -> None:
        self.lit = max(self.lit - dt, 0.0)

    def snapshot(self) -> Snapshot:
        return {"lit": self.lit}

    def restore(self, snapshot: Snapshot) -> None:
        self.lit = snapshot["lit"]


class Beam(Interactable):
    """An interaction without contact. Its point is the middle of the beam's underside."""

    def __init__(
        self, id: str, point: Vec3, heading: float = 0.0, link: str = "", width: float = 1.6
    ) -> None:
        super().__init__(id, point, heading, link)
        self.half_width = width / 2
        half = self.half_width * floor.turn(heading)
        self._bar = (between(self.place - half, self.place + half, 0.06),) if point[1] < _HEADROOM else ()

    def obstacles(self) -> Sequence[Obstacle]:
        return () if self.user else self._bar

    def prepare(self, visitor: Visitor) -> Iterable[Action]:
        if self.point[1] < 0.75 * visitor.shoulder:
            raise Refusal("unreachable: it is too low to duck under")
        back = 1j * floor.turn(self.heading)
        distance = ((visitor.motion.position - self.place) / back).real
        back *= 1 if distance >= 0 else -1
        for before, beyond in ((1.0, 1.3), (0.6, 0.8)):
            corners = (self.place + back * min(before, max(abs(distance), 0.6)), self.place - back * beyond)
            yield Action("duck", self.point, floor.heading_of(-back), corners=corners, speed=0.9)

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        return False
