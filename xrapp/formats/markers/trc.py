"""TRC, the text format of Motion Analysis and OpenSim."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.markers.points import StoredPoints, Timing, check_size
from xrapp.formats.markers.table import Clock, Table, to_number
from xrapp.spatial.types import Floats

FIRST_CELL = "DataRate"


def read_trc(table: Table) -> StoredPoints:
    """Read from the row of `FIRST_CELL`. The labels and rows count, not the header's numbers."""
    rows = table.header(leading_numbers=2)
    # Writers pad these two rows with any mix of tabs and spaces.
    keys, settings = (" ".join(row).split() for row in rows[:2])
    header = dict(zip(map(str.casefold, keys), settings))
    named = next((row for row in rows[2:] if row[0].casefold().startswith("frame")), None)
    if named is None:
        raise XrappError(f"{table.path} has no row of labels that begins with Frame#. Export it again.")
    labels = _labels(named, to_number(header.get("nummarkers", "")))
    check_size(table.path, 1, len(labels))
    width = 2 + 3 * len(labels)
    first = table.first_row()
    filled = [i for i, cell in enumerate(first) if cell]
    columns = filled if len(filled) == width and filled[-1] >= width else range(width)
    rate, frames = (to_number(header.get(key, "")) for key in ("datarate", "numframes"))
    values, timing = table.numbers(columns[2:], Clock(columns[0], columns[1], rate, frames))
    return StoredPoints(labels, values.reshape(len(values), -1, 3), timing, header.get("units", ""), "Y")


def write_trc(path: Path, name: str, labels: Sequence[str], millimetres: Floats, timing: Timing) -> None:
    """Write (T, P, 3) points with +Y up, as OpenSim has it. A gap is three empty cells."""
    frames, count = millimetres.shape[:2]
    rate, start, first = timing
    cells = [re.sub(r'[\s"]', "_", label) for label in labels]
    header = [
        f"PathFileType\t4\t(X/Y/Z)\t{' '.join(name.split())}",
        "DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames",
        f"{rate:.9g}\t{rate:.9g}\t{frames}\t{count}\tmm\t{rate:.9g}\t{first}\t{frames}",
        "Frame#\tTime\t" + "".join(f"{label}\t\t\t" for label in cells),
        "\t\t" + "".join(f"X{i}\tY{i}\tZ{i}\t" for i in range(1, count + 1)),
        "",
    ]
    layout = "%d\t%.6f" + "\t%.4f" * (3 * count) + "\t\n"
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as stream:
        stream.write("\n".join(header) + "\n")
        for index, row in enumerate(millimetres):
            clock = first + index, start + index / rate
            stream.write((layout % (*clock, *np.ravel(row).tolist())).replace("nan", ""))


def _labels(row: list[str], declared: float) -> list[str]:
    """Return the labels, which stand over every third column or simply one after another."""
    if len(row) < 3 or len(row[0].split()) > 2 or not row[1]:
        row = " ".join(row).split()
    cells = row[2:]
    labels = [cell for cell in cells if cell]
    if all(not cell or i % 3 == 0 for i, cell in enumerate(cells)):
        labels = cells[::3]
        while labels and not labels[-1] and not (math.isfinite(declared) and len(labels) <= declared):
            labels.pop()
    return labels
