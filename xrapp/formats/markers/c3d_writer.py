"""Writing a C3D file: Intel floats, with +Z up."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.axes import METRES
from xrapp.formats.markers.c3d_analog import analog_group, event_storage, plates_group
from xrapp.formats.markers.c3d_parameters import BLOCK, INTEL, Group, Value
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import Trial

_RECORD_BYTES = 32_000
"""A record is at most 32,767 bytes long."""
_MOST_ROWS = 255


def c3d_unit(trial: Trial) -> str:
    """Return mm, or the unit that the moments of the trial's plates have: readers take the two for one."""
    return trial.plates.length_unit if trial.plates else "mm"


def write_c3d(
    path: Path,
    labels: Sequence[str],
    values: Floats,
    trial: Trial,
    lists: Mapping[str, Sequence[str]],
    residuals: Floats | None = None,
) -> None:
    """Write (T, P, 3) values in `c3d_unit`, with the clock, channels, plates, events and header of `trial`.

    `lists` are further POINT parameters that list labels, such as ANGLES. `residuals` (T, K) are
    millimetres for the first K points. NaN is written as 0: computed, not measured.
    """
    frames, count = values.shape[:2]
    samples = trial.analog.values if trial.analog else np.empty((frames, 0, 0), np.float32)
    if samples[0].size > 65535:
        raise XrappError(f"{trial.name} has more analog samples in a frame than C3D holds. Write .npz.")
    first, unit = _first_frame(trial), c3d_unit(trial)
    last, scale = first + frames - 1, -0.001 / METRES[unit]
    point: Group = {
        "USED": np.array(count, np.uint16),
        "FRAMES": np.array(min(frames, 65535), np.uint16),
        "LONG_FRAMES": np.array(frames, np.float32),
        "DATA_START": np.array(0, np.uint16),
        "SCALE": np.array(scale, np.float32),
        "RATE": np.array(trial.rate, np.float32),
        "UNITS": unit,
        "X_SCREEN": "+X",
        "Y_SCREEN": "+Z",
        "LABELS": list(labels),
        "DESCRIPTIONS": [""] * count,
        **{key: list(texts) for key, texts in lists.items() if texts},
    }
    shift = max(first - 1, 0) / trial.rate - trial.start_time
    shift *= abs(shift) > 1e-6
    events, header = event_storage([each._replace(time=each.time + shift) for each in trial.events])
    ends = np.array([first, last], "<u4").view("<u2").reshape(2, 2)
    groups: dict[str, Group] = {
        "POINT": point,
        "ANALOG": analog_group(trial.analog, trial.rate),
        "FORCE_PLATFORM": plates_group(trial.plates),
        "TRIAL": {"ACTUAL_START_FIELD": ends[0], "ACTUAL_END_FIELD": ends[1]},
        "MANUFACTURER": {"SOFTWARE": "xrapp"},
        **events,
        **dict(list(trial.header.items())[:120]),  # A group's number has seven bits.
    }
    blocks = len(_section(groups)) // BLOCK
    if blocks > 255:
        raise XrappError(f"The labels of {count:,} points do not fit in a C3D file. Write .trc or .npz.")
    point["DATA_START"] = np.array(blocks + 2, np.uint16)
    # Readers that know only the header's 16 bits must still find the right count.
    span = (first, last) if last <= 65535 else (1, min(frames, 65535))
    sizes = (count, samples[0].size, *span, 0, scale, blocks + 2, samples.shape[1])
    start = struct.pack("<BB5HfHHf", 2, 0x50, *sizes, trial.rate)
    with path.open("wb") as stream:
        stream.write((start + header[len(start) :]).ljust(BLOCK, b"\0") + _section(groups))
        for rows in (slice(row, row + 4096) for row in range(0, frames, 4096)):
            piece = values[rows]
            words = np.zeros((len(piece), count, 4), "<f4")
            words[..., :3] = piece
            if residuals is not None:
                whole = np.clip(np.round(residuals[rows]), 1, 255)
                words[:, : whole.shape[1], 3] = np.nan_to_num(whole)
            words[np.isnan(piece).any(axis=-1)] = (0, 0, 0, -1)
            parts = [each.reshape(len(piece), -1) for each in (words, samples[rows])]
            stream.write(np.concatenate(parts, axis=1, dtype="<f4").tobytes())
        stream.write(bytes(-stream.tell() % BLOCK))


def _first_frame(trial: Trial) -> int:
    """C3D has no times: frame 1 is at zero. Where a trial's numbers and times disagree, times win."""
    first = round(trial.start_time * trial.rate) + 1
    if 1 <= first < 2**31:
        return first
    warn(f"A C3D file cannot begin at {trial.start_time:g} s, as {trial.name} does. It begins at 0.")
    return 1


def _section(groups: Mapping[str, Group]) -> bytes:
    records = []
    for number, (group, parameters) in enumerate(groups.items(), 1):
        records.append(_record(group, -number, b""))
        for name, value in parameters.items():
            rows = 1 if isinstance(value, str) or np.ndim(value) == 0 else len(value)
            parts = [value[k : k + _MOST_ROWS] for k in range(0, rows, _MOST_ROWS)] if rows > 1 else [value]
            for k, body in enumerate(map(_encode, parts), 1):
                if len(body) > _RECORD_BYTES + 500:
                    raise XrappError(f"{group}:{name} is too long for a C3D file. Write .npz.")
                records.append(_record(f"{name}{k if k > 1 else ''}", number, body))
    content = b"".join(records)
    blocks = (4 + len(content)) // BLOCK + 1
    return (bytes([1, 0x50, min(blocks, 255), INTEL]) + content).ljust(blocks * BLOCK, b"\0")


def _record(name: str, group: int, body: bytes) -> bytes:
    title = name.encode("latin-1", "replace")[:127] or b"_"
    return struct.pack("<bb", len(title), group) + title + struct.pack("<h", len(body) + 3) + body + b"\0"


def _encode(value: Value) -> bytes:
    if isinstance(value, np.ndarray):
        numbers = value.astype(value.dtype.newbyteorder("<"))
        return bytes([value.itemsize, value.ndim, *value.shape[::-1]]) + numbers.tobytes()
    given = [value] if isinstance(value, str) else value
    most = min(_RECORD_BYTES // max(len(given), 1), 255)
    texts = [text.encode()[:most].decode(errors="ignore").encode() for text in given]
    width = max([1, *map(len, texts)])
    shape = [width] if isinstance(value, str) else [width, len(texts)]
    return bytes([255, len(shape), *shape]) + b"".join(text.ljust(width) for text in texts)
