"""`[[model]]`: a glTF file, with a footprint that walkers go round."""

from pathlib import Path, PureWindowsPath

from xrapp.errors import XrappError
from xrapp.files import check_readable, find_file, folded
from xrapp.formats.toml_table import Table
from xrapp.formats.values import MAX_METRES
from xrapp.spatial.pose import Pose
from xrapp.world.objects.point import Host
from xrapp.world.scene import Kind, Scene, read_heading
from xrapp.world.shapes import Shape

_KEYS = ("file", "position", "heading", "scale", "footprint", "interact")


def _read(document: Table, scene: Scene) -> None:
    tables = document.tables("model", _KEYS, most=1000)
    scene.models = tuple(map(_model, tables))
    pairs = list(zip(tables, scene.models))
    scene.add_solids(
        [], blocking=[_footprint(table, model) for table, model in pairs if "footprint" in table]
    )
    scene.objects += [Host(table, model.pose) for table, model in pairs]


def _locate(document: Table, folder: Path) -> None:
    tables = document.tables("model", _KEYS)
    document.values["model"] = [each.values | {"file": str(_find(each, folder).resolve())} for each in tables]


def _find(table: Table, folder: Path) -> Path:
    name = table.text("file")
    if any(sign in name for sign in "\b\t\n\f\r"):
        raise table.error(f"file is {name!r}, since \\ begins an escape. Write / in place of \\ in a path.")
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
