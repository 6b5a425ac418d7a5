"""NatNet's packets, of versions 3.0 to 4.5, as far as markers and rigid bodies need them.

Motive announces its own version, but may send an older layout: the one that a unicast client has asked for,
or that of 4.0 by multicast. No packet says which, so the layout is the one that fills the packet exactly.
"""

import socket
import struct
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.markers.datastream import Fields, WireError
from xrapp.spatial.types import Floats
from xrapp.tracking.markers import MarkerFrame

from ..stage_client import check_names

Version = tuple[int, int]

NEWEST = (4, 5)
"""The latest version whose layout is known."""
PINNED = (4, 1)
"""What the greeting asks for. It has all that is needed here, and OptiTrack's own client asks for it too."""

_POINT = np.dtype(("<f4", 3))
_BODY = np.dtype([("id", "<u4"), ("pose", "<f4", 7), ("error", "<f4"), ("flags", "<u2")])
_MARKER = np.dtype(
    [("id", "<u4"), ("position", "<f4", 3), ("size", "<f4"), ("flags", "<u2"), ("residual", "<f4")]
)
_TRACKED, _OCCLUDED, _UNLABELLED, _MODELS_CHANGED = 1, 1, 16, 2
_END_TAG = 4
"""Bytes after a frame's last field."""


class Message(IntEnum):
    CONNECT = 0
    SERVER_INFO = 1
    REQUEST = 2
    RESPONSE = 3
    REQUEST_MODELS = 4
    MODELS = 5
    FRAME = 7
    DISCONNECT = 9
    KEEP_ALIVE = 10


class Server(NamedTuple):
    version: Version
    group: tuple[str, int] | None
    """The multicast address and port of its frames, or None where it sends them to each client."""


@dataclass
class Models:
    """The names of Motive's assets and their markers."""

    marker_sets: dict[str, list[str]] = field(default_factory=dict)
    assets: dict[int, str] = field(default_factory=dict)
    """Rigid bodies, skeletons and trained marker sets, by id."""
    names: tuple[str, ...] = ()
    first_rows: dict[str, int] = field(default_factory=dict)
    """Where each marker set begins in `names`."""


class _Sections(NamedTuple):
    """What is used of a frame."""

    sets: dict[str, Floats]
    others: Floats
    bodies: NDArray[Any]
    markers: NDArray[Any]
    seconds: float
    flags: int


def message(kind: Message, body: bytes = b"") -> bytes:
    return struct.pack("<HH", kind, len(body)) + body


def connect_message() -> bytes:
    """Return a greeting: a name, the client's version and protocol, no filter, and the layout to send."""
    return message(Message.CONNECT, struct.pack("<256s4xBB2x?BB2x", b"xrapp", *NEWEST, False, *PINNED))


def split(datagram: bytes) -> tuple[int, Fields]:
    """Return a datagram's kind of message and its body."""
    fields = Fields(datagram)
    kind, size = fields.unpack("HH")
    return kind, Fields(fields.take(size))


def read_server(fields: Fields) -> Server:
    version = fields.unpack("260xBB2x")
    if fields.left < 15:
        return Server(version, None)
    port, is_multicast, group = fields.unpack("8xH?4s")
    return Server(version, (socket.inet_ntoa(group), port) if is_multicast and group[0] >> 4 == 14 else None)


def read_models(fields: Fields, version: Version) -> Models:
    """Read the descriptions from a server that announces `version`."""
    body = fields.take(fields.left)
    for layout in (version, *(each for each in (PINNED, (4, 0)) if each < version)):
        with suppress(WireError):
            return _read_models(Fields(body), layout, is_strict=True)
    try:
        return _read_models(Fields(body), version, is_strict=False)
    except WireError as error:
        raise (unknown_layout(version) if version > NEWEST else error) from None


def _read_models(fields: Fields, version: Version, is_strict: bool) -> Models:
    """Before 4.1 descriptions state no sizes, so reading ends at one of another kind."""
    models = Models()
    for index in range(fields.u32()):
        kind = fields.u32()
        item = Fields(fields.take(fields.u32())) if version >= (4, 1) else fields
        if kind == 0:
            name = item.ended_text()
            models.marker_sets[name] = [item.ended_text() for _ in range(item.u32())]
        elif kind == 1:
            name, number, labels = _read_body_model(item, version)
            models.assets[number] = name
            models.marker_sets.setdefault(name, labels)
        elif kind == 2:
            name = item.ended_text()
            models.assets[item.u32()] = name
            for _ in range(item.u32()):
                _read_body_model(item, version)
        elif kind == 6:
            name = item.ended_text()
            models.assets[item.unpack("4xI")[0]] = name
        elif item is fields:
            if is_strict and not index:
                raise WireError("nothing shows that its descriptions have this layout")
            break
        if is_strict and kind <= 2 and item is not fields and item.left:
            raise WireError("a description is longer than its content")
    models.marker_sets.pop("all", None)
    check_names([*models.assets.values(), *models.marker_sets])
    names: list[str] = []
    for name, labels in models.marker_sets.items():
        models.first_rows[name] = len(names)
        names += [f"{name}:{label}" for label in labels]
    models.names = check_names(names)
    return models


def read_frame(fields: Fields, version: Version, models: Models) -> tuple[MarkerFrame, bool]:
    """Return a frame in Motive's own axes, and whether its models have changed."""
    sets, others, bodies, markers, seconds, flags = _read_any_layout(fields.take(fields.left), version)
    positions = _place_sets(sets, models)
    loose = [] if len(markers) else list(others)
    for number, position, state in zip(
        markers["id"].tolist(), markers["position"], markers["flags"].tolist()
    ):
        name, index = models.assets.get(number >> 16, ""), (number & 0xFFFF) - 1
        if not state & _UNLABELLED and 0 <= index < len(models.marker_sets.get(name, ())):
            # Motive fills a hidden marker in from its model. That is no measurement.
            positions[models.first_rows[name] + index] = np.nan if state & _OCCLUDED else position
        elif not state & _OCCLUDED:
            loose.append(position)
    unlabelled = np.array(loose).reshape(-1, 3)
    # Some versions list a marker both in its set and among the others.
    named = {each.tobytes() for each in positions} if loose else set()
    unlabelled = unlabelled[[each.tobytes() not in named for each in unlabelled]]
    poses = np.where((bodies["flags"] & _TRACKED)[:, None], bodies["pose"], np.nan)
    body_names = tuple(models.assets.get(number, str(number)) for number in bodies["id"].tolist())
    frame = MarkerFrame(seconds, models.names, positions, unlabelled, body_names, poses)
    return frame, bool(flags & _MODELS_CHANGED)


def _read_any_layout(body: bytes, version: Version) -> _Sections:
    for layout in (version, *([(4, 0)] if version > (4, 0) else [])):
        with suppress(WireError):
            fields = Fields(body)
            sections = _read_sections(fields, layout)
            # Bytes to spare are harmless where they cannot be a section that has moved the time stamp.
            if fields.left in (0, _END_TAG) or layout == version < NEWEST:
                return sections
    raise unknown_layout(version) if version > NEWEST else WireError("a frame is cut, or of another protocol")


def _read_sections(fields: Fields, version: Version) -> _Sections:
    is_sized = version >= (4, 1)

    def count() -> int:
        return fields.unpack("I4x" if is_sized else "I")[0]

    def skip_sized() -> None:
        fields.take(fields.unpack("4xI")[0])

    fields.u32()
    sets = {fields.ended_text(): fields.array(_POINT) for _ in range(count())}
    others = fields.array(_POINT, count())
    bodies = fields.array(_BODY, count())
    for _ in range(count()):  # Skeletons.
        fields.u32()
        fields.array(_BODY)
    if is_sized:  # Trained marker sets.
        skip_sized()
    markers = fields.array(_MARKER, count())
    for _ in ("force plates", "devices"):
        if is_sized:
            skip_sized()
        else:
            _skip_channels(fields)
    ending = "8xd32xH" if is_sized else "8xd24xH"
    # A frame in the pinned layout has only its ending left here.
    if version >= (4, 5) and fields.left > struct.calcsize("<" + ending) + _END_TAG:
        for _ in ("IMU", "GPIO"):
            skip_sized()
    return _Sections(sets, others, bodies, markers, *fields.unpack(ending))


def _place_sets(sets: dict[str, Floats], models: Models) -> Floats:
    positions = np.full((len(models.names), 3), np.nan, np.float32)
    for name, points in sets.items():
        if name in models.first_rows and len(points) == len(models.marker_sets[name]):
            first = models.first_rows[name]
            positions[first : first + len(points)] = np.where(
                points.any(axis=1, keepdims=True), points, np.nan
            )
    return positions


def _read_body_model(fields: Fields, version: Version) -> tuple[str, int, list[str]]:
    """Return a rigid body's name, id and marker labels."""
    name = fields.ended_text()
    number, count = fields.unpack("I32xI" if version >= (4, 2) else "I16xI")
    fields.take(16 * count)
    return (
        name,
        number,
        [fields.ended_text() if version >= (4, 0) else f"Marker{i + 1}" for i in range(count)],
    )


def _skip_channels(fields: Fields) -> None:
    for _ in range(fields.u32()):
        for _ in range(fields.unpack("4xI")[0]):
            fields.take(4 * fields.u32())


def unknown_layout(version: Version) -> WireError:
    return WireError(
        "it speaks NatNet {}.{}, in a layout that xrapp does not know (it reads 3.0 to {}.{}). ".format(
            *version, *NEWEST
        )
        + "Choose Unicast in Motive's streaming settings, which lets xrapp ask for an older one, "
        "or update xrapp"
    )


def check_version(version: Version) -> None:
    if version < (3, 0):
        raise WireError(f"it speaks NatNet {version[0]}.{version[1]}, and 3.0 (Motive 2) or newer is needed")
