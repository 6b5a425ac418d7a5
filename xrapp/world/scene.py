"""A scene: a floor, and what a TOML file lists on it."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from xrapp.errors import XrappError
from xrapp.files import check_readable, find_file, folded
from xrapp.formats.toml_table import Table, read_toml
from xrapp.interact.leaves import DoorSpec
from xrapp.interact.obstacles import Obstacle
from xrapp.spatial.pose import Pose
from xrapp.world import fittings
from xrapp.world.fitting_shapes import WALL_COLOUR, beam_shapes, door_surround
from xrapp.world.fittings import CharacterSpec, FixtureSpec
from xrapp.world.footprints import footprint
from xrapp.world.scene_values import MAX_METRES, by_id, read_colour, read_heading, read_spot
from xrapp.world.shapes import Shape

_KEYS = ("wall", "table", "model", "mirror", "prop", "start", "door", "button", "beam", "character")
_WALL_KEYS = ("from", "to", "height", "thickness", "colour", "interact")
_TABLE_KEYS = ("position", "heading", "size", "height", "colour", "interact")
_MODEL_KEYS = ("file", "position", "heading", "scale", "footprint", "interact")
_MIRROR_KEYS = ("position", "heading", "size", "interact")
_PROP_KEYS = ("id", "position", "heading", "size", "shape", "colour")


@dataclass(frozen=True)
class Scene:
    """Build one with `read_scene` or `parse_scene`. The default is a bare floor."""

    solids: tuple[Shape, ...] = ()
    """Walls and furniture."""
    models: tuple[Shape, ...] = ()
    mirrors: tuple[Shape, ...] = ()
    """Boxes whose +Z face reflects."""
    props: dict[str, Shape] = field(default_factory=dict)
    """Small things that can be picked up, by id, where they begin."""
    starts: dict[str, Pose] = field(default_factory=dict)
    """Where each person's tracking space begins, by name. The name "" stands for everyone else."""
    start_names: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Those names as the file spells them."""
    doors: tuple[DoorSpec, ...] = ()
    fixtures: tuple[FixtureSpec, ...] = ()
    """Buttons, beams, and the points at which other objects can be used."""
    characters: tuple[CharacterSpec, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    """What nobody walks through and never moves."""
    source: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """The parsed TOML with absolute paths, from which `parse_scene` makes this scene again."""

    def shapes(self) -> tuple[Shape, ...]:
        """Return all that never moves."""
        return self.solids + self.models

    def start(self, name: str) -> Pose | None:
        return self.starts.get(folded(name), self.starts.get(""))

    @property
    def digest(self) -> str:
        """Equal for equal scenes, however the file is laid out and wherever its models lie."""
        models = tuple(
            shape._replace(model=folded(PureWindowsPath(shape.model).name)) for shape in self.models
        )
        return hashlib.sha256(repr(replace(self, models=models)).encode()).hexdigest()


def demo_scene() -> Scene:
    return read_scene(Path(__file__).with_name("demo.toml"))


def read_scene(path: Path) -> Scene:
    """Read and check a scene file."""
    table = read_toml(path, _KEYS)
    if "model" in table:
        models = table.tables("model", _MODEL_KEYS)
        for model in models:
            model.values["file"] = str(_find_model(model, path.parent).resolve())
        table.values["model"] = [model.values for model in models]
    return parse_scene(table.values, str(path))


def parse_scene(source: dict[str, Any], place: str) -> Scene:
    """Make a scene from parsed TOML that came from `place`."""
    table = Table(source, place, _KEYS)
    walls, tables = table.tables("wall", _WALL_KEYS), table.tables("table", _TABLE_KEYS)
    models, mirrors = (
        table.tables("model", _MODEL_KEYS, most=1000),
        table.tables("mirror", _MIRROR_KEYS, most=4),
    )
    starts = table.tables("start", ("name", "position", "heading"))
    partitions = list(map(_wall, walls))
    hosts = [
        *((each, shape.pose) for each, shape in zip(walls, partitions)),
        *((each, read_spot(each)) for each in tables + mirrors),
        *((each, _model(each).pose) for each in models),
    ]
    doors, fixtures, characters = fittings.read_fittings(table, hosts)
    furniture = [_table(each) for each in tables]
    solids = [*partitions, *(shape for shapes in furniture for shape in shapes)]
    blocking = [*partitions, *(shapes[0] for shapes in furniture), *map(_mirror, mirrors)]
    blocking += [_footprint(each) for each in models if "footprint" in each]
    built = [door_surround(door, doors) for door in doors]
    built += [beam_shapes(each) for each in fixtures if each.kind == "beam"]
    for standing, others in built:
        solids += standing + others
        blocking += standing
    return Scene(
        solids=tuple(solids),
        models=tuple(map(_model, models)),
        mirrors=tuple(map(_mirror, mirrors)),
        props={name: _prop(each) for name, each in by_id(table.tables("prop", _PROP_KEYS, most=256)).items()},
        starts=_starts(starts),
        start_names=tuple(filter(None, (each.text("name", "") for each in starts))),
        doors=doors,
        fixtures=fixtures,
        characters=characters,
        obstacles=tuple(obstacle for shape in blocking for obstacle in footprint(shape)),
        source=source,
    )


def _find_model(table: Table, folder: Path) -> Path:
    name = table.text("file")
    if any(sign in name for sign in "\b\t\n\f\r"):
        raise table.error(f"file is {name!r}, since \\ begins an escape. Write / in place of \\ in a path.")
    try:
        check_readable(file := find_file(folder, name))
    except XrappError as error:
        raise table.error(str(error)) from None
    return file


def _starts(tables: list[Table]) -> dict[str, Pose]:
    starts = {}
    for table in tables:
        name = table.text("name", "")
        if folded(name) in starts:
            raise table.error(f"an earlier start has the name {name!r} too. Give each its own.")
        starts[folded(name)] = read_spot(table)
    return starts


def _wall(table: Table) -> Shape:
    (x0, z0), (x1, z1) = (table.numbers(key, 2, low=-MAX_METRES, high=MAX_METRES) for key in ("from", "to"))
    if (x0, z0) == (x1, z1):
        raise table.error("from and to are the same point.")
    height, thickness = table.number("height", 2.6, 0.01, 100), table.number("thickness", 0.12, 0.001, 100)
    foot = Pose.on_floor((x0 + x1) / 2, (z0 + z1) / 2, math.atan2(z0 - z1, x1 - x0))
    size = (math.hypot(x1 - x0, z1 - z0), height, thickness)
    return Shape("box", foot @ Pose((0.0, height / 2, 0.0)), size, read_colour(table, WALL_COLOUR))


def _table(table: Table) -> list[Shape]:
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


def _model(table: Table) -> Shape:
    position = table.numbers("position", 3, (0.0, 0.0, 0.0), -MAX_METRES, MAX_METRES)
    turn = Pose.on_floor(0, 0, read_heading(table)).rotation
    scale = table.number("scale", 1.0, 1e-6)
    return Shape("model", Pose(position, turn), (scale, scale, scale), (1.0, 1.0, 1.0), table.text("file"))


def _footprint(table: Table) -> Shape:
    width, depth = table.numbers("footprint", 2, low=0.01, high=100)
    return Shape("box", _model(table).pose, (width, 0.0, depth))


def _mirror(table: Table) -> Shape:
    width, height = table.numbers("size", 2, (1.4, 2.0), 0.05, 100)
    return Shape("box", read_spot(table) @ Pose((0.0, 0.05 + height / 2, 0.0)), (width, height, 0.02))


def _prop(table: Table) -> Shape:
    position = table.numbers("position", 3, low=-MAX_METRES, high=MAX_METRES)
    turn = Pose.on_floor(0, 0, read_heading(table)).rotation
    if isinstance(table.values.get("size"), list):
        size = table.numbers("size", 3, low=0.001, high=10)
    else:
        size = (table.number("size", 0.06, 0.001, 10),) * 3
    kind = table.choice("shape", ("box", "sphere", "cylinder"), "box")
    return Shape(kind, Pose(position, turn), size, read_colour(table, (0.9, 0.45, 0.15)))
