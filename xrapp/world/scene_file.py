"""Scene files: TOML that lists objects of the kinds in `KINDS`."""

from pathlib import Path
from typing import Any

from xrapp.files import check_readable
from xrapp.formats.toml_table import Table, read_toml
from xrapp.world.objects import (
    beam,
    button,
    character,
    decor,
    door,
    environment,
    mirror,
    model,
    point,
    prop,
    seat,
    start,
    table,
    wall,
)
from xrapp.world.scene import Scene

KINDS = tuple(
    module.KIND
    for module in (wall, table, seat, mirror, model, door, button, beam, point, prop, start, character)
) + (decor.KIND, environment.KIND, environment.LIGHT_KIND)
"""They are read in this order, so a kind can refer to the objects of those before it."""
OBJECTS = tuple(kind.stream for kind in KINDS if kind.stream)
"""The streams of which a State has one sample for each `id`."""

_KEYS = [kind.key for kind in KINDS if kind.key]


def demo_scene() -> Scene:
    return read_scene(Path(__file__).with_name("demo.toml"))


def read_scene(path: Path) -> Scene:
    """Read and check a scene file. A glTF file stands for a scene that holds only it, as a solid model."""
    if path.suffix.lower() in (".gltf", ".glb"):
        check_readable(path)
        document = Table({"model": [{"file": path.name, "solid": True}]}, str(path), _KEYS)
    else:
        document = read_toml(path, _KEYS)
    for kind in KINDS:
        if kind.locate and kind.key in document.values:
            kind.locate(document, path.parent)
    return parse_scene(document.values, str(path))


def parse_scene(source: dict[str, Any], place: str) -> Scene:
    """Make a scene from parsed TOML that came from `place`."""
    document = Table(source, place, _KEYS)
    scene = Scene(source=source, parsed=document.parsed)
    for kind in KINDS:
        kind.read(document, scene)
    scene.check_links()
    return scene
