"""`[[mirror]]`: an upright mirror."""

from xrapp.formats.toml_table import Table
from xrapp.spatial.pose import Pose
from xrapp.world.objects.point import Host
from xrapp.world.scene import Kind, Scene, read_spot
from xrapp.world.shapes import Shape


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("mirror", ("position", "heading", "size", "interact"), most=4)
    scene.mirrors = tuple(map(_mirror, tables))
    scene.add_solids([], blocking=scene.mirrors)
    scene.objects += [Host(table, read_spot(table)) for table in tables]


def _mirror(table: Table) -> Shape:
    width, height = table.numbers("size", 2, (1.4, 2.0), 0.05, 100)
    return Shape("box", read_spot(table) @ Pose((0.0, 0.05 + height / 2, 0.0)), (width, height, 0.02))


KIND = Kind("mirror", _read)
