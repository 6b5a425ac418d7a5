"""Arrays as tidy CSV: a file for each stream, a row for each observation, units in the headers."""

import json
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import warn
from xrapp.files import whole_file
from xrapp.formats.csv_table import Cells, write_rows
from xrapp.hands import hand as hands
from xrapp.progress import track
from xrapp.recording.arrays import SOURCE_NAMES
from xrapp.recording.spool import BLOCK_ROWS, Columns
from xrapp.spatial.types import Bools

_Rows: TypeAlias = tuple[dict[str, Cells], Bools]
_SIDES = np.array(["left", "right"])
_ALWAYS = ("hands", "events")
"""Written even without a row, so that an analysis needs no special case for someone who was never tracked."""


class _Block:
    """Some rows of one stream. Its arrays come with axes added, so that they broadcast to the rows."""

    def __init__(self, columns: Columns, found: re.Match[str], rows: slice) -> None:
        self._columns, self._rows = columns, rows
        self._prefix = found.string.rpartition("/")[0] + "/"
        self.item = unquote(found.groupdict().get("item") or "")
        self.person = unquote(found["peer"] or "") if found["peer"] else str(columns.get("name", ""))

    def __contains__(self, key: str) -> bool:
        return self._prefix + key in self._columns

    def get(self, key: str, axes: int = 0, default: Any = np.nan) -> NDArray[Any]:
        values = self._columns[self._prefix + key][self._rows] if key in self else np.array([default])
        return values.reshape(*values.shape, *[1] * axes)

    def names(self, key: str = "names") -> NDArray[Any]:
        return self._columns[self._prefix + key][:]

    def when(self, axes: int = 0) -> dict[str, Cells]:
        """Return the time, which in a raw export is the stream's own."""
        if "time" in self:
            stamps = {"device_time_s": Cells(self.get("device_time", axes))} if "device_time" in self else {}
            return {"time_s": Cells(self.get("time", axes)), **stamps}
        return {"time_s": Cells(self._columns["time"][self._rows].reshape(-1, *[1] * axes))}

    def who(self, axes: int = 0) -> dict[str, Cells]:
        return {**self.when(axes), "person": Cells(self.person)}


def table_paths(path: Path) -> dict[str, Path]:
    """Return the file of each stream: `take.head.csv` and so on for the path `take.csv`."""
    return {stream: path.with_name(f"{path.stem}.{stream}.csv") for stream, _, _ in _STREAMS}


def write_tidy(path: Path, columns: Columns) -> list[Path]:
    """Write the tables that have rows, all of them or none. Return their paths."""
    jobs = [
        (stream, rows_of, found, slice(start, start + BLOCK_ROWS))
        for stream, pattern, rows_of in _STREAMS
        for key, column in columns.items()
        if (found := re.fullmatch(rf"(?:peer/(?P<peer>[^/]+)/)?{pattern}", key))
        for start in range(0, len(column) or 1, BLOCK_ROWS)
    ]
    paths, files = table_paths(path), dict[Path, IO[bytes]]()
    with ExitStack() as partials, ExitStack() as handles:
        for stream, rows_of, found, rows in track(jobs, "Writing tables"):
            cells, keep = rows_of(_Block(columns, found, rows))
            target = paths[stream]
            if target not in files and (keep.any() or stream in _ALWAYS):
                files[target] = handles.enter_context(partials.enter_context(whole_file(target)).open("wb"))
            if target in files:
                write_rows(files[target], cells, keep)
    if stale := [table.name for table in paths.values() if table not in files and table.exists()]:
        warn(f"Left from before, and no part of these data: {', '.join(stale)}. Do not mix them up.")
    return list(files)


def _point(values: NDArray[Any], prefix: str = "") -> dict[str, Cells]:
    return {f"{prefix}{axis}_m": Cells(values[..., index]) for index, axis in enumerate("xyz")}


def _turn(values: NDArray[Any], prefix: str = "") -> dict[str, Cells]:
    return {f"{prefix}q{axis}": Cells(values[..., index], 7) for index, axis in enumerate("xyzw")}


def _posed(
    start: dict[str, Cells], positions: NDArray[Any], rotations: NDArray[Any] | None, **end: Cells
) -> _Rows:
    turn = {} if rotations is None else _turn(rotations)
    return {**start, **_point(positions), **turn, **end}, np.isfinite(positions[..., 0])


def _head(block: _Block) -> _Rows:
    source = Cells(np.where(block.get("tracked", default=True), "tracked", "inferred"))
    return _posed(block.who(), block.get("position"), block.get("rotation"), source=source)


def _hand(block: _Block) -> _Rows:
    start = {**block.who(1), "hand": Cells(block.item), "joint": Cells(hands.NAMES)}
    end = {"confidence": Cells(block.get("confidence", 1), 3)}
    end |= {"valid": Cells(block.get("valid", 1), 0)} if "valid" in block else {}
    return _posed(start, block.get("positions"), block.get("rotations"), **end)


def _controller(block: _Block) -> _Rows:
    end = {
        key: Cells(block.get(key), 0 if key == "buttons" else 4) for key in ("trigger", "squeeze", "buttons")
    }
    end |= _point(block.get("aim_position"), "aim_") | _turn(block.get("aim_rotation"), "aim_")
    return _posed(
        {**block.who(), "hand": Cells(block.item)}, block.get("position"), block.get("rotation"), **end
    )


def _body(block: _Block) -> _Rows:
    source = Cells(np.append(SOURCE_NAMES, "")[block.get("source", default=-1)])
    start = {**block.who(1), "joint": Cells(block.names())}
    return _posed(start, block.get("positions"), block.get("rotations"), source=source)


def _palms(block: _Block) -> _Rows:
    return _posed({**block.who(1), "hand": Cells(_SIDES)}, block.get("palms"), None)


def _door(block: _Block) -> _Rows:
    angles, handles, held = block.get("angles"), block.get("handles"), block.get("held", 1)
    cells = {**block.when(1), "door": Cells(block.item), "leaf": Cells(np.arange(angles.shape[1]), 0)}
    cells |= {
        "angle_rad": Cells(angles),
        **_point(handles[:, :, 0], "front_"),
        **_point(handles[:, :, 1], "back_"),
    }
    cells |= {"held_left": Cells(held[:, 0], 0), "held_right": Cells(held[:, 1], 0)}
    return cells, np.isfinite(angles)


def _prop(block: _Block) -> _Rows:
    start = {**block.when(), "prop": Cells(block.item)}
    return _posed(start, block.get("position"), block.get("rotation"), holder=Cells(block.get("holder")))


def _markers(block: _Block) -> _Rows:
    return _posed({**block.when(1), "marker": Cells(block.names())}, block.get("positions"), None)


def _unlabelled(block: _Block) -> _Rows:
    return _posed(block.when(1), block.get("unlabelled"), None)


def _rigid_bodies(block: _Block) -> _Rows:
    start = {**block.when(1), "body": Cells(block.names("body_names"))}
    return _posed(start, block.get("body_positions"), block.get("body_rotations"))


def _events(block: _Block) -> _Rows:
    names, texts = block.get("name"), block.get("data")
    details = [json.loads(text) for text in texts]
    cells = {**block.when(), "event": Cells(names)}
    for key in ("person", "label"):
        cells[key] = Cells(np.array([str(dict(each).get(key, "")) for each in details], str))
    return cells | {"data": Cells(texts)}, np.ones(len(names), bool)


_STREAMS: list[tuple[str, str, Callable[[_Block], _Rows]]] = [
    ("head", "head/position", _head),
    ("hands", "hand/(?P<item>left|right)/positions", _hand),
    ("controllers", "controller/(?P<item>left|right)/position", _controller),
    ("body", "body/positions", _body),
    ("palms", "body/palms", _palms),
    ("doors", "door/(?P<item>[^/]+)/angles", _door),
    ("props", "prop/(?P<item>[^/]+)/position", _prop),
    ("markers", "markers/positions", _markers),
    ("unlabelled", "markers/unlabelled", _unlabelled),
    ("rigid_bodies", "markers/body_positions", _rigid_bodies),
    ("fit", "fit/positions", _markers),
    ("events", "events/name", _events),
]
