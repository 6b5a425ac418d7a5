"""Values that many kinds of table in a scene file have."""

import math

from xrapp.formats.toml_table import Table
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3

MAX_METRES = 1000.0


def read_spot(table: Table) -> Pose:
    x, z = table.numbers("position", 2, low=-MAX_METRES, high=MAX_METRES)
    return Pose.on_floor(x, z, read_heading(table))


def read_heading(table: Table) -> float:
    return math.radians(table.number("heading", 0.0))


def read_colour(table: Table, default: Vec3) -> Vec3:
    return table.numbers("colour", 3, default, 0.0, 1.0)


def by_id(tables: list[Table], key: str = "id") -> dict[str, Table]:
    found: dict[str, Table] = {}
    for table in tables:
        name = table.text(key)
        if not name or len(name) > 64 or not name.isprintable():
            raise table.error(f"{key} must be 1 to 64 visible characters.")
        if found.setdefault(name, table) is not table:
            raise table.error(f"the {key} {name!r} is taken. Give each its own.")
    return found
