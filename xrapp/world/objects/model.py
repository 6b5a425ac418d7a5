"""`[[model]]`: a glTF file, with a footprint or an outline that walkers go round."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from xrapp.errors import XrappError, suggest
from xrapp.files import check_readable, find_file, folded
from xrapp.formats.toml_table import Table
from xrapp.formats.values import MAX_METRES, identifier
from xrapp.spatial.pose import Pose
from xrapp.world.objects.point import Host
from xrapp.world.scene import Kind, Scene, read_heading
from xrapp.world.scenery import Playing, model_key
from xrapp.world.shapes import Shape
from xrapp.world.solid_models import trace, traced

_KEYS = ("file", "id", "animation", "position", "heading", "scale", "footprint", "solid", "interact")


class _Named(NamedTuple):
    id: str
    shape: Shape


def models_called(scene: Scene, id: str) -> list[Shape]:
    """Return the models with this id. One without an id has its file's name, less the ending."""
    named = scene.all(_Named)
    if found := [each.shape for each in named if folded(each.id) == folded(str(id))]:
        return found
    raise XrappError(f"The scene has no model {id!r:.80}. {suggest(str(id)[:80], (e.id for e in named))}")


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("model", _KEYS, most=1000)
    scene.models = tuple(map(_model, tables))
    pairs = list(zip(tables, scene.models))
    scene.add_solids(
        [], blocking=[_footprint(table, model) for table, model in pairs if "footprint" in table]
    )
    scene.objects += [Host(table, model.pose) for table, model in pairs]
    playing = []
    for table, model in pairs:
        scene.objects.append(
            _Named(table.checked("id", PureWindowsPath(model.model).stem, identifier), model)
        )
        if table.values.get("animation", False) is not False:
            playing.append(Playing(model_key(model), table.text("animation")))
        if (outlines := table.values.get("solid", False)) is not False:
            try:
                solid = traced("solid", outlines, model)
            except XrappError as error:
                raise table.error(str(error)) from None
            table.parsed["solid"] = True  # Its outline may round differently on another machine.
            scene.objects.append(solid)
            scene.obstacles += tuple(map(tuple, solid.low.tolist()))
    scene.scenery = scene.scenery._replace(playing=tuple(playing))


def _locate(document: Table, folder: Path) -> None:
    document.values["model"] = [_located(each, folder) for each in document.tables("model", _KEYS)]


def _located(table: Table, folder: Path) -> dict[str, object]:
    """Return its values with what only its file can tell: its path, its animation's name and its outlines."""
    file = find_named(table, "file", folder).resolve()
    values, animation = table.values | {"file": str(file)}, table.values.get("animation", False)
    name = None if isinstance(animation, bool) else table.text("animation")
    solid = _model(table)._replace(model=str(file)) if table.flag("solid", False) else None
    try:
        if animation is not False:
            from xrapp.formats.model import animation_called

            values["animation"] = animation_called(file, name)
        return values | {"solid": trace(solid)} if solid else values
    except XrappError as error:
        raise table.error(str(error)) from None


def find_named(table: Table, key: str, folder: Path) -> Path:
    """Return the file that `key` names, from `folder`."""
    name = table.text(key)
    if any(sign in name for sign in "\b\t\n\f\r"):
        raise table.error(f"{key} is {name!r}, since \\ begins an escape. Write / in place of \\ in a path.")
    try:
        check_readable(file := find_file(folder, name))
    except XrappError as error:
        raise table.error(str(error)) from None
    return file


def _model(table: Table) -> Shape:
    position = table.numbers("position", 3, (0.0, 0.0, 0.0), -MAX_METRES, MAX_METRES)
    turn = Pose.on_floor(0, 0, read_heading(table)).rotation
    scale, file = table.number("scale", 1.0, 1e-6), table.text("file")
    table.parsed["file"] = folded(PureWindowsPath(file).name)  # Its folder differs between machines.
    return Shape("model", Pose(position, turn), (scale, scale, scale), (1.0, 1.0, 1.0), file)


def _footprint(table: Table, model: Shape) -> Shape:
    width, depth = table.numbers("footprint", 2, low=0.01, high=100)
    return Shape("box", model.pose, (width, 0.0, depth))


KIND = Kind("model", _read, locate=_locate)
