"""`[[button]]`: it lights up when pressed, and makes what it links to react."""

from collections.abc import Sequence
from functools import lru_cache

from xrapp.formats.toml_table import Table
from xrapp.interact.interactable import Interactable, Say
from xrapp.motion import floor
from xrapp.snapshot import Stored, keys
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.objects.point import KEYS, read_point
from xrapp.world.scene import Kind, Scene
from xrapp.world.shapes import ALONG_Z, STEEL, Shape, box_at

_LIT_SECONDS = 1.0


class Button(Stored, Interactable):
    lit = 0.0
    """Seconds for which it still glows."""

    stored = keys("lit")

    def act(self, say: Say) -> None:
        self.lit = _LIT_SECONDS
        say("button_pressed", id=self.id)

    def step(self, dt: float, say: Say) -> None:
        self.lit = max(self.lit - dt, 0.0)

    def shapes(self) -> Sequence[Shape]:
        return _shapes(self.point, self.heading, self.lit > 0)


@lru_cache(maxsize=1024)
def _shapes(point: Vec3, heading: float, is_lit: bool) -> tuple[Shape, Shape]:
    spot = Pose(point, Pose.on_floor(0, 0, heading).rotation)
    colour, out = ((0.25, 0.9, 0.4), 0.008) if is_lit else ((0.85, 0.2, 0.15), 0.0)
    cap = Shape("cylinder", spot @ Pose((0.0, 0.0, -0.012 - out), ALONG_Z), (0.055, 0.024, 0.055), colour)
    return box_at(spot, (0.0, 0.0, -0.022), (0.1, 0.12, 0.02), STEEL), cap


def _read(document: Table, scene: Scene) -> None:
    for table in document.tables("button", KEYS, most=256):
        (x, y, z), heading = read_point(table, Pose())
        cap = complex(x, z) + 0.032j * floor.turn(heading)  # It stands out from its wall.
        scene.add_interactable(table, Button, (cap.real, y, cap.imag), heading)


KIND = Kind("button", _read)
