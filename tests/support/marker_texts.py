"""One small trial as the rows of each marker text format."""

import numpy as np
from stage_servers import Z_UP

LABELS = ["LFHD", "Épaule", "膝のLKNE", "LTOE"]
STANDING = np.array([[0.31, 1.7, -0.42], [0.35, 1.4, -0.61], [0.33, 0.5, -0.52], [0.45, 0.03, -0.55]])
POINTS = STANDING + np.arange(5)[:, None, None] * [0.0125, 0, 0]
POINTS[2, 1] = np.nan


def cells(points, gap=""):
    return [[gap if np.isnan(x) else f"{x:.4f}" for x in row.ravel()] for row in points]


def spaced(labels):
    return [cell for label in labels for cell in (label, "", "")]


def timed(rows):
    return [[str(i + 1), f"{i / 100:.3f}", *row] for i, row in enumerate(rows)]


def trc_rows(gap=""):
    return [
        ["PathFileType", "4", "(X/Y/Z)", "a.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"],
        ["100.0", "100.0", "5", "4", "mm"],
        ["Frame#", "Time", *spaced(LABELS)],
        ["", "", *(f"{axis}{i}" for i in range(1, 5) for axis in "XYZ")],
        *timed(cells(POINTS * 1000, gap)),
    ]


Z_MM = POINTS @ Z_UP.T * 1000
NEXUS = [["Trajectories"], ["100"], ["", "", *spaced(LABELS)], ["Frame", "Sub Frame", *"XYZ" * 4]]
QUALISYS = [["NO_OF_FRAMES", "5"], ["FREQUENCY", "100"], ["DATA_INCLUDED", "3D"], ["MARKER_NAMES", *LABELS]]
TEXTS = {
    "a.trc": ("\t", trc_rows()),
    "nexus.csv": (
        ",",
        [["Devices"], ["1000"], ["Frame", "Fx"], ["1", "0.5"], [], *NEXUS, ["", "", *["mm"] * 12]]
        + [[str(i + 1), "0", *row] for i, row in enumerate(cells(Z_MM))]
        + [[], ["Model Outputs"], ["100"], ["1", "0", "9", "9", "9"]],
    ),
    "motive.csv": (
        ",",
        [
            ["Format Version", "1.25", "Export Frame Rate", "100.0", "Length Units", "Centimeters"],
            [],
            ["", "Type", *["Marker"] * 12],
            ["", "Name", *np.repeat(LABELS, 3)],
            ["", "ID", *["1:1"] * 12],
            ["", "", *["Position"] * 12],
            ["Frame", "Time (Seconds)", *"XYZ" * 4],
            *timed(cells(POINTS * 100)),
        ],
    ),
    "bare.tsv": ("\t", QUALISYS + cells(Z_MM, "0.000")),
    "timed.tsv": ("\t", QUALISYS + timed(cells(Z_MM, "NULL"))),
    "plain.csv": (
        ",",
        [["frame", "time", *(f"{n}_{a} (mm)" for n in LABELS for a in "xyz")], *timed(cells(Z_MM))],
    ),
}


def joined(rows, separator):
    return "".join(separator.join(row) + "\n" for row in rows)
