"""Reading a C3D file."""

import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.c3d_analog import count_channels, read_analog, read_events, read_plates
from xrapp.formats.markers.c3d_parameters import (
    BLOCK,
    DEC,
    INTEL,
    MIPS,
    Parameters,
    read_floats,
    read_words,
)
from xrapp.formats.markers.points import StoredPoints, Timing, check_size, is_rate
from xrapp.spatial.types import Bools, Floats

QUANTITIES = {
    "ANGLES": ("ANGLE", "deg"),
    "FORCES": ("FORCE", "N"),
    "MOMENTS": ("MOMENT", "Nmm"),
    "POWERS": ("POWER", "W"),
    "SCALARS": ("SCALAR", ""),
    "REACTIONS": ("REACTION", ""),
}
"""The parameters that list points which are no positions, with their unit's parameter and default."""

_OWN_GROUPS = {
    "POINT",
    "ANALOG",
    "FORCE_PLATFORM",
    "EVENT",
    "TRIAL",
    "MANUFACTURER",
    "SEG",
    "FPLOC",
    "ROTATION",
    "",
}
"""The groups that a copy writes anew, or that would be untrue of its data or axes."""
_MAX_PARAMETER_BYTES = 8 << 20
_CHUNK_BYTES = 8 << 20


class _Layout(NamedTuple):
    processor: int
    points: int
    words: int
    """Numbers in a frame, analog samples included."""
    scale: float
    """Negative where the numbers are floats."""

    @property
    def frame_bytes(self) -> int:
        return self.words * (4 if self.scale < 0 else 2)


def read_c3d(path: Path) -> StoredPoints:
    """Return a C3D file's points. A cut file gives its whole frames, with a warning."""
    with path.open("rb") as stream:
        header = stream.read(BLOCK)
        if len(header) < BLOCK or header[1] != 0x50 or header[0] < 2:
            raise XrappError(f"{path} is no C3D file, or is cut within its header. Export it again.")
        stream.seek((header[0] - 1) * BLOCK)
        section = stream.read(_MAX_PARAMETER_BYTES)
        if len(section) < 4 or section[3] not in (INTEL, DEC, MIPS):
            raise XrappError(f"{path} is cut or damaged: it has no C3D parameters. Export it again.")
        processor = section[3]
        words = read_words(header[:20], processor).tolist()
        scale, _, rate = read_floats(header[12:24], processor).tolist()
        before_data = (words[8] - header[0]) * BLOCK
        parameters = Parameters(section[:before_data] if before_data > 0 else section, processor)

        points = words[1] or int(parameters.number("POINT:USED"))
        if not 0 < abs(scale) < 1e6:
            scale = parameters.number("POINT:SCALE")
        rate = next(filter(is_rate, [parameters.number("POINT:RATE"), rate]), 0.0)
        start = ((words[8] if words[8] > 1 else int(parameters.number("POINT:DATA_START"))) - 1) * BLOCK
        check_size(path, 1, max(points, 0))
        if not (0 < abs(scale) < 1e6 and rate and start > 0):
            raise XrappError(f"{path} is damaged: it has no usable rate, scale or start. Export it again.")
        layout = _Layout(processor, points, 4 * points + words[2], scale)
        room = max(path.stat().st_size - start, 0)
        frames = _count_frames(path, parameters, words[3], words[4], room, layout.frame_bytes)
        if frames is None:
            stream.seek(-BLOCK, os.SEEK_END)
            padding = BLOCK - len(stream.read().rstrip(b"\0"))
            frames = min(room // layout.frame_bytes, -(min(padding - room, 0) // layout.frame_bytes))
        check_size(path, frames, points)
        stream.seek(start)
        values, measured, samples = _read_frames(stream, layout, frames)
    rate, first = float(f"{rate:.7g}"), _first_frame(parameters, words[3])
    stored = _describe(parameters, values, measured, Timing(rate, max(first - 1, 0) / rate, first))
    if channels := count_channels(parameters, words[2], words[9]):
        stored.analog = read_analog(parameters, samples.reshape(frames, -1, channels), scale > 0)
    stored.plates, stored.events = read_plates(parameters), read_events(parameters, header, processor)
    stored.header = {name: group for name, group in parameters.groups.items() if name not in _OWN_GROUPS}
    return stored


def _first_frame(parameters: Parameters, stated: int) -> int:
    """The header's number has 16 bits. Some editors leave the wider one as it was before they cut."""
    low, high, *_ = *parameters.numbers("TRIAL:ACTUAL_START_FIELD"), 0, 0
    wide = int(low + 65536 * high)
    overflows = wide + parameters.number("POINT:FRAMES") > 65536
    return wide if overflows and 0 < wide < 2**32 and stated in (wide & 0xFFFF, 65535, 1) else stated


def _count_frames(
    path: Path, parameters: Parameters, first: int, last: int, room: int, size: int
) -> int | None:
    """Return the number of frames, or None for all up to the padding.

    Four places may state it, and the 16-bit ones overflow.
    """
    ends = [parameters.numbers(f"TRIAL:ACTUAL_{each}_FIELD") for each in ("START", "END")]
    wide = [each[0] + 65536 * sum(each[1:2]) for each in ends if each]
    claims = [
        last - first + 1,
        parameters.number("POINT:FRAMES"),
        parameters.number("POINT:LONG_FRAMES"),
        wide[1] - wide[0] + 1 if len(wide) == 2 else 0,
    ]
    counts = [int(each) for each in claims if each >= 1]
    # Only the last block is padded, so a count that ends there is the true one.
    filling = [count for count in counts if 0 <= room - count * size <= BLOCK]
    present = room // size
    if filling:
        return filling[0]
    if not counts:
        return None
    if max(counts) <= present:
        wrapped = max(counts) + (present - max(counts)) // 65536 * 65536
        if 0 <= room - wrapped * size <= BLOCK:
            return wrapped
        return None if last == 65535 and max(counts) <= 65536 else max(counts)
    if present:
        warn(f"{path} is cut: it holds {present:,} of its {max(counts):,} frames.")
    return present


def _read_frames(stream: BinaryIO, layout: _Layout, frames: int) -> tuple[Floats, Bools, Floats]:
    """Return (T, P, 3) values, whether each point ever has a camera residual, and (T, W) analog numbers."""
    samples = np.empty((frames, layout.words - 4 * layout.points), np.float32)
    values = np.empty((frames, layout.points, 3), np.float32)
    measured = np.zeros(layout.points, bool)
    step = max(_CHUNK_BYTES // layout.frame_bytes, 1)
    for first in range(0, frames, step):
        out = values[first : first + step]
        data = stream.read(len(out) * layout.frame_bytes)
        if layout.scale < 0:
            numbers: Floats = read_floats(data, layout.processor)
        else:
            numbers = read_words(data, layout.processor).view(np.int16).astype(np.float32)
        numbers = numbers.reshape(len(out), -1)
        samples[first : first + step] = numbers[:, 4 * layout.points :]
        points = numbers[:, : 4 * layout.points].reshape(len(out), -1, 4)
        out[:] = points[..., :3] if layout.scale < 0 else points[..., :3] * layout.scale
        out[points[..., 3] < 0] = np.nan
        measured |= (points[..., 3] > 0).any(axis=0)
    return values, measured, samples


def _describe(parameters: Parameters, values: Floats, measured: Bools, timing: Timing) -> StoredPoints:
    count = values.shape[1]
    labels = (parameters.texts("POINT:LABELS") + [""] * count)[:count]
    stored = StoredPoints(
        _with_colons(labels, parameters.texts("SUBJECTS:LABEL_PREFIXES")),
        values,
        timing,
        parameters.text("POINT:UNITS"),
        declared_up=parameters.text("POINT:Y_SCREEN").upper().removeprefix("+"),
        trusted_up=parameters.text("MANUFACTURER:SOFTWARE") == "xrapp",
    )
    for group, (kind, unit) in QUANTITIES.items():
        listed = set(parameters.texts(f"POINT:{group}"))
        unit = parameters.text(f"POINT:{kind}_UNITS") or unit
        stored.quantities |= {i: unit for i, label in enumerate(labels) if label and label in listed}
    listed = set(parameters.texts("POINT:MODELED_MARKERS"))
    stored.modelled = {i for i, label in enumerate(labels) if label and label in listed}
    # Cortex cuts its labels to four letters, and names its virtual markers in the descriptions.
    descriptions = parameters.texts("POINT:DESCRIPTIONS")[:count]
    stored.modelled |= {i for i, text in enumerate(descriptions) if text.startswith("V_")}
    # A model appends its points, with no residual. A few such points are more likely filled markers.
    computed = np.flatnonzero(measured)[-1] + 1 if measured.any() else count
    shown = np.isfinite(values[::10, computed:, 0]).any(axis=0).sum()
    if shown >= 12 and measured[:computed].mean() > 0.9 and computed >= 20:
        stored.modelled |= set(range(computed, count))
    return stored


def _with_colons(labels: list[str], prefixes: list[str]) -> list[str]:
    """Write the declared prefixes that end in another sign, as `Ann_`, in the usual way."""
    others = sorted((each for each in prefixes if each[-1:] in ("_", ".", "-")), key=len, reverse=True)

    def mend(label: str) -> str:
        prefix = next((each for each in others if label.startswith(each)), None)
        return f"{prefix[:-1]}:{label[len(prefix) :]}" if prefix and ":" not in label else label

    return [mend(label) for label in labels]
