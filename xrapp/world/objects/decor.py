"""`[[decor]]`: a shape that is only seen, such as a rug, a picture or a skirting board."""

from xrapp.formats.toml_table import Table
from xrapp.formats.values import extents
from xrapp.spatial.pose import Pose
from xrapp.world.scene import Kind, Scene, read_colour, read_heading, read_position
from xrapp.world.shapes import BUILT_IN, Shape


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("decor", ("position", "heading", "shape", "size", "colour"))
    scene.decor = tuple(map(_decor, tables))


def _decor(table: Table) -> Shape:
    pose = Pose(read_position(table), Pose.on_floor(0, 0, read_heading(table)).rotation)
    size = table.checked("size", (1.0, 1.0, 1.0), extents, 3, 0.001, 100)
    return Shape(table.choice("shape", BUILT_IN, "box"), pose, size, read_colour(table, (0.8, 0.8, 0.8)))


KIND = Kind("decor", _read)
