"""A C3D file's analog channels, force plates and events, from its parameters and back."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from xrapp.formats.markers.axes import METRES, TO_Y_UP
from xrapp.formats.markers.c3d_parameters import Group, Parameters, read_floats, read_words
from xrapp.formats.markers.labels import decode_labels
from xrapp.spatial.types import Floats
from xrapp.tracking.analog import Analog, ForcePlates, TrialEvent

_HEADER_EVENTS, _LONG_LABELS = 18, 12345
_KEY, _TIMES, _FLAGS, _LABELS = 298, 304, 376, 396
"""Where the header keeps its events, in bytes."""


def count_channels(parameters: Parameters, words: int, samples: int) -> int:
    """Return how many channels share a frame's `words`, or 0 if the file does not tell."""
    claims = (int(parameters.number("ANALOG:USED")), words // max(samples, 1) * bool(samples))
    return next((count for count in claims if 0 < count <= words and words % count == 0), 0)


def read_analog(parameters: Parameters, values: Floats, are_integers: bool) -> Analog:
    """Return the channels in their units. `values` (T, N, A) are as stored, and are used up."""
    count = values.shape[2]
    offsets, scales = (
        np.array((parameters.numbers(f"ANALOG:{key}", signed=True) + [usual] * count)[:count], float)
        for key, usual in (("OFFSET", 0), ("SCALE", 1))
    )
    # Older writers use unsigned numbers without saying so. Their zero is then half of the range.
    if parameters.text("ANALOG:FORMAT").upper() == "UNSIGNED" or (offsets < -30000).any():
        offsets %= 65536
        if are_integers:
            values %= 65536
    values -= offsets.astype(np.float32)
    values *= (scales * parameters.number("ANALOG:GEN_SCALE", 1)).astype(np.float32)
    names, units, descriptions = (
        _padded(parameters.texts(f"ANALOG:{key}"), count) for key in ("LABELS", "UNITS", "DESCRIPTIONS")
    )
    names = [name or f"channel_{k}" for k, name in enumerate(names, 1)]
    return Analog(tuple(names), tuple(units), tuple(descriptions), values)


def read_plates(parameters: Parameters) -> ForcePlates | None:
    """Return the plates in the file's own unit and axes, or None if it describes none."""
    count = int(parameters.number("FORCE_PLATFORM:USED"))
    types, corners, origins, channels, matrices = (
        parameters.array(f"FORCE_PLATFORM:{key}")
        for key in ("TYPE", "CORNERS", "ORIGIN", "CHANNEL", "CAL_MATRIX")
    )
    if not 0 < count <= min(types.size, corners.size // 12, 255):
        return None
    width = max(channels.shape[-1] if channels.ndim > 1 else min(channels.size // count, 255), 1)
    rows = matrices.shape[-2:] if matrices.ndim > 1 and matrices.size else (0, 0)
    first, last = _filled(parameters.array("FORCE_PLATFORM:ZERO"), 2).astype(np.uint16).tolist()
    return ForcePlates(
        _filled(types, count).astype(np.int64),
        _filled(corners, count, 4, 3),
        _filled(origins, count, 3),
        _filled(channels, count, width).astype(np.int64) - 1,
        _filled(matrices, count, *rows),
        (first, last),
    )


def read_events(parameters: Parameters, header: bytes, processor: int) -> tuple[TrialEvent, ...]:
    """Return the events of the EVENT group, and those of the header that it does not repeat."""
    clock = parameters.numbers("EVENT:TIMES")
    times = [60 * minutes + _shortest(seconds) for minutes, seconds in zip(clock[::2], clock[1::2])]
    times = times[: int(parameters.number("EVENT:USED", len(times)))]
    labels, contexts, subjects, descriptions = (
        _padded(parameters.texts(f"EVENT:{key}"), len(times))
        for key in ("LABELS", "CONTEXTS", "SUBJECTS", "DESCRIPTIONS")
    )
    icons = [int(each) % 65536 for each in parameters.numbers("EVENT:ICON_IDS")] + [0] * len(times)
    events = list(map(TrialEvent, times, labels, contexts, subjects, descriptions, icons))
    key, count = read_words(header[_KEY : _KEY + 4], processor).tolist()
    if count <= _HEADER_EVENTS:
        width = 4 if key == _LONG_LABELS else 2
        cells = [header[_LABELS + width * k :][:width].split(b"\0")[0] for k in range(count)]
        moments = read_floats(header[_TIMES : _TIMES + 4 * count], processor).tolist()
        events += [
            TrialEvent(_shortest(time), label)
            for time, label in zip(moments, decode_labels(cells))
            if math.isfinite(time) and not any(abs(time - each) < 1e-4 for each in times)
        ]
    return tuple(events)


def analog_group(analog: Analog | None, rate: float) -> Group:
    if analog is None:
        return {"USED": _words(0), "RATE": np.array(0, np.float32), "GEN_SCALE": np.array(1, np.float32)}
    _, samples, count = analog.values.shape
    return {
        "USED": _words(count),
        "RATE": np.array(rate * samples, np.float32),
        "GEN_SCALE": np.array(1, np.float32),
        "SCALE": np.ones(count, np.float32),
        "OFFSET": np.zeros(count, np.uint16),
        "FORMAT": "SIGNED",
        "BITS": _words(16),
        "LABELS": list(analog.names),
        "UNITS": list(analog.units),
        "DESCRIPTIONS": list(analog.descriptions),
    }


def plates_group(plates: ForcePlates | None) -> Group:
    """The plates are written with Z up, in the unit that their moments have."""
    if plates is None:
        return {"USED": _words(0)}
    stored = plates.turned(TO_Y_UP["Z"].T, 1 / METRES[plates.length_unit])
    return {
        "USED": _words(len(plates.types)),
        "TYPE": _words(plates.types),
        "ZERO": _words(plates.baseline),
        "CORNERS": stored.corners.astype(np.float32),
        "ORIGIN": stored.origins.astype(np.float32),
        "CHANNEL": _words(plates.channels + 1),
        "CAL_MATRIX": plates.calibration.astype(np.float32),
    }


def event_storage(events: Sequence[TrialEvent]) -> tuple[dict[str, Group], bytes]:
    """Return the groups that hold the events, and the header's first bytes with those that it holds.

    Events go into the header if it can hold them all, since old programs look only there.
    """
    header = bytearray(_LABELS + 4 * _HEADER_EVENTS)
    if len(events) <= _HEADER_EVENTS and all(len(e.label.encode()) <= 4 and not any(e[2:]) for e in events):
        struct.pack_into("<HH", header, _KEY, _LONG_LABELS, len(events))
        for k, event in enumerate(events):
            struct.pack_into("<f", header, _TIMES + 4 * k, event.time)
            struct.pack_into("4s", header, _LABELS + 4 * k, event.label.encode().ljust(4))
            header[_FLAGS + k] = 1
        return {}, bytes(header)
    times, labels, contexts, subjects, descriptions, icons = map(list, zip(*events))
    kinds = list(dict.fromkeys(["General", "Left", "Right", *filter(None, contexts)]))
    groups: dict[str, Group] = {
        "EVENT_CONTEXT": {"USED": _words(len(kinds)), "LABELS": kinds, "ICON_IDS": _words(range(len(kinds)))},
        "EVENT": {
            "USED": _words(len(events)),
            "TIMES": np.array([divmod(each, 60) if each > 0 else (0, each) for each in times], np.float32),
            "LABELS": labels,
            "CONTEXTS": contexts,
            "SUBJECTS": subjects,
            "DESCRIPTIONS": descriptions,
            "ICON_IDS": _words(icons),
            "GENERIC_FLAGS": np.zeros(len(events), np.uint8),
        },
    }
    return groups, bytes(header)


def _words(values: object) -> np.typing.NDArray[np.uint16]:
    return np.array(values).astype(np.uint16)


def _padded(texts: list[str], count: int) -> list[str]:
    return (texts + [""] * count)[:count]


def _filled(values: Floats, *shape: int) -> Floats:
    """Return the first numbers in a shape, with zeros for those that are missing or damaged."""
    size = math.prod(shape)
    return np.nan_to_num(np.r_[values.ravel()[:size], np.zeros(size)][:size], posinf=0, neginf=0).reshape(
        shape
    )


def _shortest(value: float) -> float:
    """Return 7.85 for the 32-bit number nearest to it."""
    return float(str(np.float32(value)))
