"""Arrays as tidy CSV: a file for each stream, a row for each observation, units in the headers."""

import json
import math
import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeAlias
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from xrapp.errors import warn
from xrapp.files import whole_file
from xrapp.formats.csv_table import Cells, write_rows
from xrapp.formats.npz import text_array
from xrapp.progress import track
from xrapp.recording.columns import SHOWN_PREFIX
from xrapp.recording.spool import BLOCK_ROWS, Columns
from xrapp.recording.trial_spans import trial_at
from xrapp.spatial.types import Bools
from xrapp.tracking.stream import Stream, Table
from xrapp.tracking.streams import MEASURED, SHOWN
from xrapp.tracking.streams.hands import SHOWN_HANDS
from xrapp.tracking.streams.markers import FITTED, MARKERS
from xrapp.world.scene_file import OBJECTS

_Rows: TypeAlias = tuple[dict[str, Cells], Bools]
(_HANDS,) = SHOWN_HANDS.tables
_ALWAYS = ("hands", "events")
"""Written even without a row, so that an analysis needs no special case for someone who was never tracked."""


class _Block:
    """Some rows of one stream."""

    def __init__(self, columns: Columns, found: re.Match[str], rows: slice) -> None:
        self._columns, self._rows = columns, rows
        self.key = found.string.rpartition("/")[2]
        self._prefix = found.string.removesuffix(self.key)
        self.item = unquote(found.groupdict().get("item") or "")
        self.person = unquote(found["peer"] or "") if found["peer"] else str(columns.get("name", ""))

    def __contains__(self, key: str) -> bool:
        return self._prefix + key in self._columns

    def __getitem__(self, key: str) -> NDArray[Any]:
        return self._columns[self._prefix + key][self._rows]

    def whole(self, key: str) -> NDArray[Any]:
        return self._columns[self._prefix + key][:]

    def when(self) -> dict[str, Cells]:
        """Return the time (T, 1), which is the stream's own if it has one."""
        time = self["time"] if "time" in self else self._columns["time"][self._rows]
        stamps = {"device_time_s": Cells(self["device_time"][:, None])} if "device_time" in self else {}
        return {"time_s": Cells(time[:, None]), **stamps}


def table_paths(path: Path) -> dict[str, Path]:
    """Return the file of each table: `take.head.csv` and so on for the path `take.csv`."""
    return {name: path.with_name(f"{path.stem}.{name}.csv") for name in _TABLES}


def write_tidy(path: Path, columns: Columns) -> list[Path]:
    """Write the tables that have rows, all of them or none. Return their paths."""
    jobs = [
        (stream, rows_of, found, slice(start, start + BLOCK_ROWS))
        for stream, (pattern, rows_of) in _TABLES.items()
        for key, column in columns.items()
        if (found := re.fullmatch(rf"(?:peer/(?P<peer>[^/]+)/)?{pattern}", key))
        for start in range(0, len(column) or 1, BLOCK_ROWS)
    ]
    spans = [columns[key][:] for key in ("trials/number", "trials/start", "trials/end") if key in columns]
    paths, files = table_paths(path), dict[Path, IO[bytes]]()
    with ExitStack() as partials, ExitStack() as handles:
        for stream, rows_of, found, rows in track(jobs, "Writing tables"):
            cells, keep = rows_of(_Block(columns, found, rows))
            if len(spans) == 3 and "time_s" in cells:
                cells["trial"] = Cells(trial_at(np.asarray(cells["time_s"].values), *spans), 0)
            target = paths[stream]
            if target not in files and (keep.any() or stream in _ALWAYS):
                files[target] = handles.enter_context(partials.enter_context(whole_file(target)).open("wb"))
            if target in files:
                write_rows(files[target], cells, keep)
    if stale := [table.name for table in paths.values() if table not in files and table.exists()]:
        warn(f"Left from before, and no part of these data: {', '.join(stale)}. Do not mix them up.")
    return list(files)


def _rows(stream: Stream, table: Table, block: _Block) -> _Rows:
    """Every column broadcasts to (T, the length of the table's axis)."""
    cells = block.when()
    if stream in (*MEASURED, *SHOWN):
        cells["person"] = Cells(block.person)
    if block.item:
        cells["hand" if stream.is_paired else stream.key] = Cells(block.item)
    values: dict[str, Cells] = {}
    for column in table.columns:
        if column.key in block or column.assumed is not None:
            found = block[column.key] if column.key in block else np.array([column.assumed])
            found = found.reshape(
                len(found), math.prod(found.shape[1:]) // len(column.headers), len(column.headers)
            )
            found = np.array(column.words)[found.astype(int)] if column.words else found
            values |= {name: Cells(found[..., i], column.decimals) for i, name in enumerate(column.headers)}
    keep = np.isfinite(next(iter(values.values())).values)
    if table.axis:
        labels = block.whole(table.labels) if isinstance(table.labels, str) else table.labels
        cells[table.axis] = Cells(labels if len(labels) else np.arange(keep.shape[1]), 0)
    return cells | values, keep


def _events(block: _Block) -> _Rows:
    names, texts = block["name"], block["data"]
    details = [dict(json.loads(text)) for text in texts]
    cells = {**block.when(), "event": Cells(names[:, None])}
    for key in ("person", "label"):
        cells[key] = Cells(text_array([str(each.get(key, "")) for each in details])[:, None])
    return cells | {"data": Cells(texts[:, None])}, np.ones((len(names), 1), bool)


def _log(block: _Block) -> _Rows:
    values = block[block.key]
    values = values.reshape(len(values), math.prod(values.shape[1:]))
    cells = {**block.when(), "person": Cells(block.person), "log": Cells(block.item)}
    cells |= {"key": Cells(unquote(block.key)), "index": Cells(np.arange(values.shape[1]), 0)}
    # Every log has this column, since they share a file.
    stamps = cells.pop("device_time_s", Cells(np.nan))
    return cells | {"value": Cells(values, None), "device_time_s": stamps}, ~np.isnan(values)


def _analog(block: _Block) -> _Rows:
    values = block["values"]
    cells = {**block.when(), "channel": Cells(block.whole("names")), "unit": Cells(block.whole("units"))}
    return cells | {"value": Cells(values, None)}, ~np.isnan(values)


def _sources(block: _Block) -> _Rows:
    headers = {"person": "person", "start_s": "start", "end_s": "end", "file": "file", "kind": "kind"}
    cells = {header: Cells(block[key][:, None]) for header, key in headers.items()}
    return cells, np.ones((len(block["file"]), 1), bool)


def _trials(block: _Block) -> _Rows:
    cells = {"trial": Cells(block["number"][:, None], 0), "person": Cells(block["person"][:, None])}
    cells |= {f"{key}_s": Cells(block[key][:, None]) for key in ("start", "end")}
    return cells | {"finished": Cells(block["finished"][:, None], 0)}, np.ones((len(block["end"]), 1), bool)


def _pattern(stream: Stream, table: Table) -> str:
    item = "(?P<item>[^/]+)/" if stream in OBJECTS else "(?P<item>left|right)/" if stream.is_paired else ""
    return f"{stream.key}/{item}{table.columns[0].key}"


_TABLES: dict[str, tuple[str, Callable[[_Block], _Rows]]] = {
    **{
        table.name: (_pattern(stream, table), partial(_rows, stream, table))
        for stream in (*MEASURED, *SHOWN, *OBJECTS, MARKERS, FITTED)
        for table in stream.tables
    },
    "shown_hands": (SHOWN_PREFIX + _pattern(SHOWN_HANDS, _HANDS), partial(_rows, SHOWN_HANDS, _HANDS)),
    "log": ("log/(?P<item>[^/]+)/(?!(?:device_)?time$)[^/]+", _log),
    "analog": ("analog/values", _analog),
    "events": ("events/name", _events),
    "trials": ("trials/number", _trials),
    "sources": ("sources/file", _sources),
}
"""For each table, the pattern of its first array's key, and what makes its rows."""
