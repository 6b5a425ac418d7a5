"""`[[beam]]`: a beam on two posts, to duck under."""

from collections.abc import Iterable, Sequence
from functools import partial

from xrapp.formats.toml_table import Table
from xrapp.interact.interactable import Hands, Interactable, Say, Visitor, ducking
from xrapp.interact.obstacles import Obstacle, between
from xrapp.interact.plan import Action
from xrapp.motion import floor
from xrapp.spatial.types import Vec3
from xrapp.world.scene import Kind, Scene, read_heading, read_spot
from xrapp.world.shapes import box_at

_HEADROOM = 1.85
"""Metres. A higher beam is in nobody's way."""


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

    def head_obstacles(self) -> Sequence[Obstacle]:
        """A tracked person can duck under what a walking character cannot."""
        return ()

    def prepare(self, visitor: Visitor) -> Iterable[Action]:
        return ducking(visitor, self.point, self.heading)

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        return False


def _read(document: Table, scene: Scene) -> None:
    for table in document.tables("beam", ("id", "position", "heading", "link", "height", "width"), most=256):
        spot, post = read_spot(table), 0.1
        height, width = table.number("height", 1.4, 0.3, 3.0), table.number("width", 1.6, 0.6, 20)
        posts = [
            box_at(
                spot, (sign * (width + post) / 2, height / 2, 0.0), (post, height, post), (0.35, 0.36, 0.38)
            )
            for sign in (-1, 1)
        ]
        bar = box_at(spot, (0.0, height + 0.07, 0.0), (width + 3 * post, 0.14, 0.12), (0.93, 0.72, 0.15))
        scene.add_solids([*posts, bar], blocking=posts)
        x, _, z = spot.position
        scene.add_interactable(table, partial(Beam, width=width), (x, height, z), read_heading(table))


KIND = Kind("beam", _read)
