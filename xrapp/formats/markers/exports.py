"""The text exports of Vicon Nexus, OptiTrack Motive and Qualisys QTM."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.files import folded
from xrapp.formats.markers.axes import METRES, parse_units
from xrapp.formats.markers.points import StoredPoints, check_size
from xrapp.formats.markers.table import Clock, Table, to_number
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

NEXUS_CELL = r"""Trajectories(?=[ \t,;"]*$)"""
MOTIVE_CELL = "Format Version"
QUALISYS_CELL = "NO_OF_FRAMES|FILE_VERSION|MARKER_NAMES"
COLUMNS_CELL = r""".*?[ _.:/]X(?: ?[(\[\uff08]\w+.)?[ "]*(?:[\t,;].*|$)"""

_MOTIVE_KINDS = ("marker", "rigid body", "rigid body marker", "bone", "bone marker")
_COORDINATE = re.compile(r"(.*?)(?: Pos)?[\s_.:/]([XYZ])(?: ?[(\[\uff08](\w+)[)\]\uff09])?", re.I)


def read_nexus(table: Table) -> StoredPoints:
    """Read the Trajectories section of a Nexus 1 or 2 export."""
    rows = table.header(leading_numbers=2)
    at = next((i for i, row in enumerate(rows) if i > 2 and _triples(row)), None)
    if at is None:
        raise XrappError(f"{table.path} has no X, Y and Z columns under Trajectories. Export it again.")
    starts = _triples(rows[at])
    labels = max(([_cell(row, i) for i in starts] for row in rows[2:at]), key=lambda r: sum(map(bool, r)))
    if 2 * sum(map(bool, labels)) < len(labels):
        raise XrappError(f"{table.path} has no markers' names above its X columns. Export it again.")
    units = [_cell(rows[at + 1], i) if at + 1 < len(rows) else "mm" for i in starts]
    columns = [i + k for i in starts for k in range(3)]
    stored = _read_columns(table, labels, columns, Clock(frame_column=0, rate=to_number(rows[1][0])))
    stored.units = next(filter(parse_units, units), "")
    stored.quantities = {i: unit for i, unit in enumerate(units) if unit and not parse_units(unit)}
    return stored


def read_motive(table: Table) -> StoredPoints:
    """Read a Motive export: its markers and its rigid bodies."""
    rows = table.header()
    header = dict(zip(map(str.casefold, rows[0][::2]), rows[0][1::2]))
    typed = [i for i, row in enumerate(rows[:-3]) if _cell(row, 2).casefold() in _MOTIVE_KINDS]
    if not typed and _cell(rows[-1], 0).casefold() == "frame" and not any(rows[-1][2:]):
        raise XrappError(
            f"{table.path} holds no markers or rigid bodies, only times. "
            "Export it again with Markers or Rigid Bodies switched on."
        )
    if not typed or not _triples(rows[-1]):
        raise XrappError(f"{table.path} lacks Motive's rows of types and names. Export it with its header.")
    kinds, names, quantities, axes = rows[typed[0]], rows[typed[0] + 1], rows[-2], rows[-1]
    order = header.get("rotation type", "").upper()
    width = 3 if sorted(order) == list("XYZ") else 4
    points: list[tuple[str, int]] = []
    solved: list[tuple[str, int]] = []
    bodies: list[tuple[str, int]] = []
    for i in _triples(axes):
        kind, name = _cell(kinds, i).casefold(), _cell(names, i)
        if _cell(quantities, i).casefold() != "position":
            continue
        if kind == "marker":
            points.append((name, i))
        elif kind == "rigid body" and i >= 2 + width and _are_rotations(quantities, axes, i, width):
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
    for _, i in bodies:
        turns = {axes[k].upper(): k for k in range(i - width, i)}
        columns += [i, i + 1, i + 2, *(turns[axis] for axis in "XYZW"[:width])]
    rate = to_number(header.get("export frame rate", header.get("capture frame rate", "")))
    frames = to_number(header.get("total exported frames", ""))
    values, timing = table.numbers(columns, Clock(0, 1, rate, frames))
    poses = values[:, 3 * len(labels) :].reshape(len(values), len(bodies), 3 + width)
    if width == 3:
        poses = np.concatenate([poses[..., :3], _from_euler(poses[..., 3:], order)], axis=-1)
    return StoredPoints(
        labels,
        values[:, : 3 * len(labels)].reshape(len(values), len(labels), 3),
        timing,
        header.get("length units", ""),
        usual_up="Y",
        declared_up="Y",
        modelled=set(range(len(points), len(labels))),
        body_names=[name for name, _ in bodies],
        bodies=poses,
    )


def _are_rotations(quantities: list[str], axes: list[str], end: int, width: int) -> bool:
    """Whether the `width` columns before `end` hold a rotation."""
    found = sorted(axis.upper() for axis in axes[end - width : end])
    return found == sorted("XYZW"[:width]) and _cell(quantities, end - width).casefold() == "rotation"


def _from_euler(degrees: Floats, order: str) -> Floats:
    """Motive turns about the axes in `order`, each as the turns before it have carried it."""
    rotations = quat.identity(*degrees.shape[:-1])
    for axis in map("XYZ".index, order):
        rotations = quat.mul(rotations, quat.from_axis_angle(np.eye(3)[axis], np.radians(degrees[..., axis])))
    return rotations


def read_qualisys(table: Table) -> StoredPoints:
    """Read QTM's 3D export, with or without its column titles, frame numbers and times."""
    rows = table.header()
    header = {row[0].upper(): [cell for cell in row[1:] if cell] for row in rows}
    included = "".join(header.get("DATA_INCLUDED", ["3D"]))
    if included.upper() != "3D":
        raise XrappError(f"{table.path} holds {included} data. Export the 3D data from QTM.")
    rate, count = (to_number("".join(header.get(key, [])[:1])) for key in ("FREQUENCY", "NO_OF_FRAMES"))
    clock = Clock(rate=rate, frames=count)
    # The row of titles begins with no keyword. The names may end in X, Y or Z too.
    stored = None if rows[-1][0].upper() == "MARKER_NAMES" else _read_titled(table, rows[-1], clock)
    if stored is None:
        labels, cells = header.get("MARKER_NAMES", []), table.first_row()
        filled = max(i for i, cell in enumerate(cells, 1) if cell)
        lead = min(max(filled - 3 * len(labels), 0), 2)
        clock = clock._replace(frame_column=0, time_column=1) if lead == 2 else clock
        stored = _read_columns(table, labels, range(lead, lead + 3 * len(labels)), clock)
    stored.units = stored.units or "mm"
    return stored


def read_columns(table: Table) -> StoredPoints:
    """Read a plain table with a time column and titles such as `LKNE_X`, in any order."""
    rows = table.header()
    titles = max(rows, key=lambda row: sum(map(bool, map(_coordinate, row))), default=[])
    stored = _read_titled(table, titles, Clock())
    if stored is None:
        raise XrappError(f"{table.path} has no row of titles such as LKNE_X, LKNE_Y and LKNE_Z.")
    stored.units = stored.units or next((cell for cell in rows[-1] if cell in METRES), "")
    return stored


def _read_titled(table: Table, titles: list[str], clock: Clock) -> StoredPoints | None:
    """Return None if no title is that of a coordinate."""
    points: dict[tuple[str, int], dict[str, int]] = {}
    labels: dict[str, str] = {}
    uses: Counter[tuple[str, str]] = Counter()
    others, units = {}, ""
    for column, title in enumerate(titles):
        if match := _coordinate(title):
            label, axis = labels.setdefault(folded(match[1]), match[1]), match[2].upper()
            uses[label, axis] += 1
            points.setdefault((label, uses[label, axis]), {})[axis] = column
            units = units or (match[3] if match[3] and parse_units(match[3]) else "")
        else:
            others[column] = folded(title)
    if not points:
        return None
    whole = {key: axes for key, axes in points.items() if len(axes) == 3}
    if lacking := [label for label, use in points if (label, use) not in whole]:
        warn(f"{table.path}: {lacking[0]!r} is left out, since it lacks a column for X, Y or Z.")
    frame, time = (
        next((column for column, title in others.items() if re.match(word, title)), None)
        for word in ("frame", r"time|(t|seconds)\b")
    )
    in_milliseconds = time is not None and re.search(r"[\W_](ms|msec|millis)", others[time])
    clock = clock._replace(frame_column=frame, time_column=time, time_unit=0.001 if in_milliseconds else 1.0)
    columns = [axes[axis] for axes in whole.values() for axis in "XYZ"]
    stored = _read_columns(table, [label for label, _ in whole], columns, clock)
    stored.units = units
    return stored


def _read_columns(table: Table, labels: list[str], columns: Sequence[int], clock: Clock) -> StoredPoints:
    """`columns` are those of each label's X, Y and Z."""
    check_size(table.path, 1, len(labels))
    values, timing = table.numbers(columns, clock)
    return StoredPoints(labels, values.reshape(len(values), -1, 3), timing)


def _coordinate(title: str) -> re.Match[str] | None:
    """Split a title such as `LKNE_X (mm)` into its label, axis and unit."""
    return _COORDINATE.fullmatch(title)


def _triples(row: list[str]) -> list[int]:
    """Return where the cells X, Y, Z stand side by side."""
    upper = [cell.upper() for cell in row]
    return [i for i in range(len(row)) if upper[i : i + 3] == ["X", "Y", "Z"]]


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""
