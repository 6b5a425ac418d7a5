"""`interact = {...}`: a point on a wall, table, mirror or model that can be touched."""

from typing import NamedTuple

from xrapp.formats.toml_table import Table
from xrapp.interact.interactable import Interactable
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Vec3
from xrapp.world.scene import Kind, Scene, read_heading, read_position

KEYS = ("id", "position", "heading", "link")


class Host(NamedTuple):
    """An object whose table may have the key `interact`."""

    table: Table
    pose: Pose


def read_point(table: Table, host: Pose) -> tuple[Vec3, float]:
    """Return a point and a heading in the world. The table's are from the spot on the floor under `host`."""
    foot = Pose.on_floor(host.position[0], host.position[2], host.heading)
    return foot.apply(read_position(table)), foot.heading + read_heading(table)


def _read(document: Table, scene: Scene) -> None:
    for host in scene.all(Host):
        if "interact" in host.table:
            table = host.table.table("interact", KEYS)
            scene.add_interactable(table, Interactable, *read_point(table, host.pose))


KIND = Kind(None, _read)
