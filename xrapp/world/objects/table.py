"""`[[table]]`: a top on four legs."""

from xrapp.formats.toml_table import Table
from xrapp.spatial.pose import Pose
from xrapp.world.objects.point import Host
from xrapp.world.scene import Kind, Scene, read_colour, read_spot
from xrapp.world.shapes import Shape


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("table", ("position", "heading", "size", "height", "colour", "interact"))
    built = list(map(_top_and_legs, tables))
    scene.add_solids([shape for shapes in built for shape in shapes], blocking=[top for top, *_ in built])
    scene.objects += [Host(table, read_spot(table)) for table in tables]


def _top_and_legs(table: Table) -> list[Shape]:
    spot, (width, depth) = read_spot(table), table.numbers("size", 2, (1.2, 0.7), 0.15, 100)
    height, colour = table.number("height", 0.75, 0.1, 10), read_colour(table, (0.66, 0.5, 0.35))
    top, leg = 0.04, 0.05
    feet = [(x * (width / 2 - leg), z * (depth / 2 - leg)) for x in (-1, 1) for z in (-1, 1)]
    return [
        Shape("box", spot @ Pose((0.0, height - top / 2, 0.0)), (width, top, depth), colour),
        *(
            Shape("box", spot @ Pose((x, (height - top) / 2, z)), (leg, height - top, leg), colour)
            for x, z in feet
        ),
    ]


KIND = Kind("table", _read)
