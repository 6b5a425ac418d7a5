"""`[[wall]]`: a straight wall between two points on the floor."""

import math

from xrapp.formats.toml_table import Table
from xrapp.formats.values import MAX_METRES
from xrapp.spatial.pose import Pose
from xrapp.world.objects.point import Host
from xrapp.world.scene import Kind, Scene, read_colour
from xrapp.world.shapes import Shape

COLOUR = (0.86, 0.84, 0.8)
HEIGHT, THICKNESS = 2.6, 0.12


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("wall", ("from", "to", "height", "thickness", "colour", "interact"))
    walls = list(map(_wall, tables))
    scene.add_solids(walls, blocking=walls)
    scene.objects += [Host(table, wall.pose) for table, wall in zip(tables, walls)]


def _wall(table: Table) -> Shape:
    (x0, z0), (x1, z1) = (table.numbers(key, 2, low=-MAX_METRES, high=MAX_METRES) for key in ("from", "to"))
    if (x0, z0) == (x1, z1):
        raise table.error("from and to are the same point.")
    height = table.number("height", HEIGHT, 0.01, 100)
    thickness = table.number("thickness", THICKNESS, 0.001, 100)
    foot = Pose.on_floor((x0 + x1) / 2, (z0 + z1) / 2, math.atan2(z0 - z1, x1 - x0))
    size = (math.hypot(x1 - x0, z1 - z0), height, thickness)
    return Shape("box", foot @ Pose((0.0, height / 2, 0.0)), size, read_colour(table, COLOUR))


KIND = Kind("wall", _read)
