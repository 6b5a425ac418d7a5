"""Writing OpenSim's motion files."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from xrapp.files import whole_file
from xrapp.spatial.types import Floats

_ROWS = 4096


def write_mot(path: Path, times: Floats, columns: Mapping[str, Floats], notes: Sequence[str] = ()) -> None:
    """Write `columns`, each (T,), at `times` in seconds. Angles must be degrees, and lengths metres."""
    has_gaps = any(np.isnan(each).any() for each in columns.values())
    header = [
        "Coordinates",
        # All programs know the first version, but OpenSim stops reading it at a NaN.
        *(["version=3", "DataType=double"] if has_gaps else ["version=1"]),
        f"nRows={len(times)}",
        f"nColumns={1 + len(columns)}",
        "inDegrees=yes",
        "",
        # OpenSim takes any line with an equals sign for a setting.
        *(" ".join(note.replace("=", " ").split()) for note in notes),
        "",
        "endheader",
        "\t".join(["time", *(re.sub(r"\s", "_", name) for name in columns)]),
    ]
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\n".join(header) + "\n")
        for first in range(0, len(times), _ROWS):
            rows = np.column_stack([each[first : first + _ROWS] for each in (times, *columns.values())])
            np.savetxt(file, rows, "%.8f", "\t")
