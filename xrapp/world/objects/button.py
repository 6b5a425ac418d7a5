"""`[[button]]`: its cap travels under a finger. It then lights up, and makes what it links to react."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

from xrapp.formats.toml_table import Table
from xrapp.interact.interactable import Hands, Interactable, Say
from xrapp.motion import floor
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.objects.point import KEYS, read_point
from xrapp.world.scene import Kind, Scene
from xrapp.world.shapes import ALONG_Z, STEEL, Shape, box_at

TRAVEL, FIRES_AT = 0.008, 0.003
"""Metres by which a cap can be pushed in, and at which it fires."""

_LIT_SECONDS = 1.0
_WIDTH, _THICKNESS = 0.055, 0.024
_CROWDED = 0.75
"""The widest that a cap is by default, as a share of the distance to the next button."""


class Button(Stored, Interactable):
    """Its `point` is the middle of the cap's face at rest. `Contacts` tells it of fingers."""

    touch_radius = -math.inf
    lit = 0.0
    """Seconds for which it still glows."""
    travel = 0.0
    is_down = False
    """Whether it has fired, and the finger has not left it since."""

    stored = keys("lit travel is_down")

    def __init__(
        self, id: str, point: Vec3, heading: float = 0.0, link: str = "", width: float = _WIDTH
    ) -> None:
        super().__init__(id, point, heading, link)
        self.width = width
        self.cap = _shapes(self.point, self.heading, width, 0.0, False)[1]
        """At rest."""

    def depth_of(self, point: Vec3) -> float:
        """Return the metres by which `point` lies behind the face of the cap at rest."""
        return _THICKNESS / 2 - self.cap.pose.inverse().apply(point)[1]

    def feel(self, dt: float, hands: Hands, say: Say) -> bool:
        return False

    def act(self, say: Say) -> None:
        self.lit = _LIT_SECONDS
        say("button_pressed", id=self.id)

    def step(self, dt: float, say: Say) -> None:
        self.lit = max(self.lit - dt, 0.0)

    def shapes(self) -> Sequence[Shape]:
        travel = TRAVEL if self.user and self.lit > _LIT_SECONDS / 2 else self.travel
        return _shapes(self.point, self.heading, self.width, travel, self.lit > 0)


@lru_cache(maxsize=1024)
def _shapes(point: Vec3, heading: float, width: float, travel: float, is_lit: bool) -> tuple[Shape, Shape]:
    spot, share = Pose(point, Pose.on_floor(0, 0, heading).rotation), width / _WIDTH
    colour = (0.25, 0.9, 0.4) if is_lit else (0.85, 0.2, 0.15)
    middle = spot @ Pose((0.0, 0.0, -_THICKNESS / 2 - travel), ALONG_Z)
    plate = box_at(spot, (0.0, 0.0, -0.022), (0.1 * share, 0.12 * share, 0.02), STEEL)
    return plate, Shape("cylinder", middle, (width, _THICKNESS, width), colour)


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("button", (*KEYS, "size"), most=256)
    spots = [read_point(table, Pose()) for table in tables]
    caps = [complex(x, z) + 0.032j * floor.turn(heading) for (x, _, z), heading in spots]  # Off the wall.
    points = [(cap.real, point[1], cap.imag) for cap, (point, _) in zip(caps, spots)]
    for table, point, (_, heading) in zip(tables, points, spots):
        room = _CROWDED * min(
            (math.dist(point, other) for other in points if other != point), default=math.inf
        )
        width = table.number("size", _WIDTH, 0.01, 1.0) if "size" in table else max(min(_WIDTH, room), 0.01)
        scene.add_interactable(table, partial(Button, width=width), point, heading)


KIND = Kind("button", _read)
