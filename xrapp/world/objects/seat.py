"""`[[seat]]`: a chair or a stool, on which a body under a headset sits when its head comes down there."""

import math

from xrapp.formats.toml_table import Table
from xrapp.interact.obstacles import between
from xrapp.motion.posture import Seat
from xrapp.spatial.pose import Pose
from xrapp.world.scene import Kind, Scene, by_id, read_colour, read_spot
from xrapp.world.shapes import Shape

_KEYS = ("id", "position", "heading", "height", "size", "back", "colour", "drawn")
_BOARD, _LEG, _BACK = 0.04, 0.035, 0.42
"""Metres: how thick the seat and its legs are, and how high its back is."""


def _read(document: Table, scene: Scene) -> None:
    for id, table in by_id(document.tables("seat", _KEYS)).items():
        spot, height = read_spot(table), table.number("height", 0.46, 0.15, 1.0)
        size, has_back = table.number("size", 0.42, 0.2, 1.0), table.flag("back", True)
        shapes = _shapes(table, spot, height, size, has_back)
        x, _, z = spot.position
        scene.objects.append(Seat(id, (x, height, z), spot.heading if has_back else math.nan))
        scene.add_solids(shapes if table.flag("drawn", True) else (), blocking=())
        # Round and solid, so that the stick takes a sitter out of it as it keeps others from going in.
        scene.obstacles += (between(complex(x, z), complex(x, z), size / 2),)


def _shapes(table: Table, spot: Pose, height: float, size: float, has_back: bool) -> list[Shape]:
    edge, under = (size - _LEG) / 2, height - _BOARD
    boxes = [((0.0, height - _BOARD / 2, 0.0), (size, _BOARD, size))]
    boxes += [((x, under / 2, z), (_LEG, under, _LEG)) for x in (-edge, edge) for z in (-edge, edge)]
    if has_back:
        boxes.append(((0.0, height + _BACK / 2, edge), (size, _BACK, _LEG)))
    if height > 0.6:
        boxes.append(((0.0, height - 0.45, -edge), (size, _LEG, _LEG)))
    colour = read_colour(table, (0.55, 0.4, 0.28))
    return [Shape("box", spot @ Pose(place), extents, colour) for place, extents in boxes]


KIND = Kind("seat", _read)
