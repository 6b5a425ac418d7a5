"""`[[start]]`: where a person's tracking space begins."""

from typing import NamedTuple

from xrapp.files import folded
from xrapp.formats.toml_table import Table
from xrapp.spatial.pose import Pose
from xrapp.world.scene import Kind, Scene, read_spot


class Start(NamedTuple):
    name: str
    """As the file spells it. The empty name stands for everyone else."""
    spot: Pose


def starts_of(scene: Scene) -> dict[str, Start]:
    """Return the starts by their folded names."""
    return {folded(start.name): start for start in scene.all(Start)}


def start_of(scene: Scene, name: str) -> Pose | None:
    starts = starts_of(scene)
    start = starts.get(folded(name), starts.get(""))
    return None if start is None else start.spot


def _read(document: Table, scene: Scene) -> None:
    taken = set()
    for table in document.tables("start", ("name", "position", "heading")):
        name = table.text("name", "")
        if folded(name) in taken:
            raise table.error(f"an earlier start has the name {name!r} too. Give each its own.")
        taken.add(folded(name))
        if name:
            table.parsed["name"] = folded(name)
        scene.objects.append(Start(name, read_spot(table)))


KIND = Kind("start", _read)
