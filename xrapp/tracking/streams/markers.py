"""A stage's markers and rigid bodies, and where the fitted models put theirs."""

from collections.abc import Mapping, Sequence
from typing import Any

from xrapp.tracking.fields import Array, Labels, Maybe, Number, Poses, Record, point_column
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.stream import Arrays, Stream, Table
from xrapp.tracking.trial import short_names, subject_of


def _frame(**fields: Any) -> MarkerFrame:
    frame = MarkerFrame(**fields)
    if (len(frame.positions), len(frame.bodies)) != (len(frame.names), len(frame.body_names)):
        raise ValueError("markers and names differ in number")
    return frame


def _label_arrays(key: str, labels: list[str]) -> Mapping[str, Sequence[str]]:
    """Give the labels as a marker file's arrays have them: apart from their subjects."""
    if key == "body_names":
        return {key: labels} if labels else {}
    return {"names": short_names(labels), "subjects": list(map(subject_of, labels))}


def _drop_empty_bodies(arrays: Arrays, prefix: str) -> None:
    if not arrays[prefix + "body_positions"].size:
        del arrays[prefix + "body_positions"], arrays[prefix + "body_rotations"]


def _keep_labelled(arrays: Arrays, prefix: str) -> None:
    _drop_empty_bodies(arrays, prefix)
    del arrays[prefix + "unlabelled"]


_FRAME = Record(
    "Markers",
    _frame,
    (
        Number("time"),
        Labels("names", of="positions"),
        Array("positions", "float32[]", shape=(-1, 3), column=point_column("positions")),
        Array("unlabelled", "float32[]", shape=(-1, 3), column=point_column("unlabelled")),
        Labels("body_names", of="bodies"),
        Poses("bodies", "float32[]", prefix="body_"),
    ),
)

MARKERS = Stream(
    "markers",
    Maybe("markers", _FRAME),
    (
        Table("markers", _FRAME["positions"].columns, "marker", "names"),
        Table("unlabelled", _FRAME["unlabelled"].columns),
        Table("rigid_bodies", _FRAME["bodies"].columns, "body", "body_names"),
    ),
    complete=_drop_empty_bodies,
    label_arrays=_label_arrays,
)
FITTED = Stream(
    "fit",
    Maybe("fitted", _FRAME),
    (Table("fit", _FRAME["positions"].columns, "marker", "names"),),
    complete=_keep_labelled,
    label_arrays=_label_arrays,
)
