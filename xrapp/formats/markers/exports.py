"""The text exports of Vicon Nexus, OptiTrack Motive and Qualisys QTM."""

import math
import re

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.axes import parse_units
from xrapp.formats.markers.points import StoredPoints, check_size
from xrapp.formats.markers.table import Table, steady_rows, to_number

NEXUS_CELL = r"""Trajectories(?=[ \t,;"]*$)"""
MOTIVE_CELL = "Format Version"
QUALISYS_CELL = "NO_OF_FRAMES|FILE_VERSION|MARKER_NAMES"
COLUMNS_CELL = r"(?:Frame|Time)[^\n]*[ _.:/]X"

_MOTIVE_KINDS = ("marker", "rigid body", "rigid body marker", "bone", "bone marker")
_COORDINATE = re.compile(r"(.*?)(?: Pos)?[\s_.:/]([XYZ])(?: ?[(\[](\w+)[)\]])?", re.I)


def read_nexus(table: Table) -> StoredPoints:
    """Read the Trajectories section of a Nexus 1 or 2 export."""
    rows = table.header(leading_numbers=2)
    at = next((i for i, row in enumerate(rows) if i > 2 and _triples(row)), None)
    if at is None:
        raise XrappError(f"{table.path} has no X, Y and Z columns under Trajectories. Export it again.")
    starts = _triples(rows[at])
    labels = [_cell(rows[at - 1], i) for i in starts]
    units = [_cell(rows[at + 1], i) if at + 1 < len(rows) else "mm" for i in starts]
    stored = _read_columns(table, labels, starts, 0, None, to_number(rows[1][0]))
    stored.units = next(filter(parse_units, units), "")
    stored.quantities = {i: unit for i, unit in enumerate(units) if unit and not parse_units(unit)}
    return stored


def read_motive(table: Table) -> StoredPoints:
    """Read a Motive export: its markers, and its rigid bodies if their rotations are quaternions."""
    rows = table.header()
    header = dict(zip(map(str.casefold, rows[0][::2]), rows[0][1::2]))
    typed = [i for i, row in enumerate(rows[:-3]) if _cell(row, 2).casefold() in _MOTIVE_KINDS]
    if not typed or not _triples(rows[-1]):
        raise XrappError(f"{table.path} lacks Motive's rows of types and names. Export it with its header.")
    kinds, names, quantities, axes = rows[typed[0]], rows[typed[0] + 1], rows[-2], rows[-1]
    points: list[tuple[str, int]] = []
    solved: list[tuple[str, int]] = []
    bodies: list[tuple[str, int]] = []
    for i in _triples(axes):
        kind, name = _cell(kinds, i).casefold(), _cell(names, i)
        if _cell(quantities, i).casefold() != "position":
            continue
        if kind == "marker":
            points.append((name, i))
        elif kind == "rigid body" and i > 4 and axes[i - 1].upper() == "W":
            bodies.append((name, i))
        else:
            solved.append((name, i))
    if not points:
        # An export without the raw markers still has the places where the solved assets hold them.
        points = [each for each in solved if _cell(kinds, each[1]).casefold().endswith("marker")]
        solved = [each for each in solved if each not in points]
    labels, starts = [name for name, _ in points + solved], [i for _, i in points + solved]
    check_size(table.path, 1, len(labels) + len(bodies))
    columns = [i + k for i in starts for k in range(3)]
    columns += [i + k for _, i in bodies for k in (0, 1, 2, -4, -3, -2, -1)]
    numbers = table.numbers([0, 1, *columns], to_number(header.get("total exported frames", "")))
    rate = to_number(header.get("export frame rate", header.get("capture frame rate", "")))
    values, rate = steady_rows(table.path, numbers[:, 2:], numbers[:, 0], numbers[:, 1], rate)
    return StoredPoints(
        labels,
        values[:, : 3 * len(labels)].reshape(len(values), len(labels), 3),
        rate,
        header.get("length units", ""),
        usual_up="Y",
        declared_up="Y",
        modelled=set(range(len(points), len(labels))),
        body_names=[name for name, _ in bodies],
        bodies=values[:, 3 * len(labels) :].reshape(len(values), len(bodies), 7),
    )


def read_qualisys(table: Table) -> StoredPoints:
    """Read QTM's 3D export, with or without its column titles, frame numbers and times."""
    rows = table.header()
    header = {row[0].upper(): [cell for cell in row[1:] if cell] for row in rows}
    included = "".join(header.get("DATA_INCLUDED", ["3D"]))
    if included.upper() != "3D":
        raise XrappError(f"{table.path} holds {included} data. Export the 3D data from QTM.")
    rate, count = (to_number("".join(header.get(key, [])[:1])) for key in ("FREQUENCY", "NO_OF_FRAMES"))
    stored = _read_titled(table, rows[-1], rate, count)
    if stored is None:
        labels, cells = header.get("MARKER_NAMES", []), table.first_row()
        filled = max(i for i, cell in enumerate(cells, 1) if cell)
        lead = min(max(filled - 3 * len(labels), 0), 2)
        starts = list(range(lead, lead + 3 * len(labels), 3))
        frame, time = (0, 1) if lead == 2 else (None, None)
        stored = _read_columns(table, labels, starts, frame, time, rate, count)
    stored.units = stored.units or "mm"
    return stored


def read_columns(table: Table) -> StoredPoints:
    """Read a plain table with a time column and titles such as `LKNE_X`."""
    stored = _read_titled(table, table.header()[0], math.nan, math.nan)
    if stored is None:
        raise XrappError(f"{table.path} has no columns for the X, Y and Z of a marker, side by side.")
    return stored


def _read_titled(table: Table, titles: list[str], rate: float, count: float) -> StoredPoints | None:
    matches = [_COORDINATE.fullmatch(title) for title in titles]
    starts = _triples([match[2] if match else "" for match in matches])
    firsts = [match for i in starts if (match := matches[i])]
    if not firsts:
        return None
    taken = {i + k for i in starts for k in range(3)}
    if stray := [title for i, title in enumerate(titles) if matches[i] and i not in taken]:
        warn(
            f"{table.path}: the column {stray[0]!r} is left out, since it is not one of X, Y, Z side by side."
        )
    frame, time = (
        next((i for i, title in enumerate(titles[: starts[0]]) if title.casefold().startswith(word)), None)
        for word in ("frame", "time")
    )
    stored = _read_columns(table, [match[1] for match in firsts], starts, frame, time, rate, count)
    stored.units = firsts[0][3] or ""
    return stored


def _read_columns(
    table: Table,
    labels: list[str],
    starts: list[int],
    frame: int | None,
    time: int | None,
    rate: float,
    count: float = math.nan,
) -> StoredPoints:
    """Read the three columns from each of `starts`, on the clock of the `frame` and `time` columns."""
    check_size(table.path, 1, len(labels))
    numbers = table.numbers([frame or 0, time or 0, *(i + k for i in starts for k in range(3))], count)
    frames = np.arange(len(numbers), dtype=float) if frame is None else numbers[:, 0]
    values, rate = steady_rows(
        table.path, numbers[:, 2:], frames, None if time is None else numbers[:, 1], rate
    )
    return StoredPoints(labels, values.reshape(len(values), -1, 3), rate)


def _triples(row: list[str]) -> list[int]:
    """Return where the cells X, Y, Z stand side by side."""
    upper = [cell.upper() for cell in row]
    return [i for i in range(len(row)) if upper[i : i + 3] == ["X", "Y", "Z"]]


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""
