"""A few lines about what a recording or capture holds: each stream's rate, gaps and share of the time."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from xrapp.hands.hand import CONFIDENT, Hand
from xrapp.recording.raw import Measurements
from xrapp.recording.reader import Recording
from xrapp.spatial.types import Floats
from xrapp.tracking.frame import Frame

_GAP_STEPS = 1.75
"""Two samples that lie more than this many usual steps apart have a gap between them."""


def describe_recording(recording: Recording) -> list[str]:
    header = recording.header
    lines = [
        f"a recording of {header.name!r} by xrapp {header.version}, format {header.format}",
        f"started: {header.started:%Y-%m-%d %H:%M:%S} UTC",
        f"inputs: {', '.join(map(str, header.settings.get('inputs') or ['the default']))}",
        *(f"{kind}: {_listed(details)}" for kind, details in header.devices.items()),
        *describe_frames(recording.frames(), header.is_real_time),
    ]
    counts = Counter(event.name for _, event in recording.events())
    return [
        *lines,
        f"events: {', '.join(f'{count} {name}' for name, count in counts.most_common()) or 'none'}",
    ]


def _listed(details: object) -> str:
    items = details.items() if isinstance(details, dict) else ()
    return ", ".join(f"{key.replace('_', ' ')} {value!r}" for key, value in items)


def describe_frames(frames: Iterable[Frame], is_real_time: bool = False) -> list[str]:
    streams: dict[str, array[float]] = defaultdict(lambda: array("d"))
    seen = named = 0

    def noting() -> Iterator[Frame]:
        for frame in frames:
            streams["ticks"].append(frame.time)
            for peer in frame.peers:
                if peer.head is not None or peer.body is not None:
                    streams[f"peer {peer.name!r}"].append(frame.time)
            yield frame

    measurements, is_tracked = Measurements(noting(), is_real_time), defaultdict[str, list[bool]](list)
    for stream, value in measurements:
        if stream == "markers":
            seen, named = seen + int(np.isfinite(value.positions[:, 0]).sum()), named + len(value.names)
        is_tracked[stream].append(
            not isinstance(value, Hand) or (value.valid and value.confidence >= CONFIDENT)
        )
    for stream, (times, _) in measurements.times().items():
        if any(is_tracked[stream]):
            streams[stream].extend(times[is_tracked[stream]])
    ticks = np.array(streams["ticks"])
    seconds, tick = float(np.ptp(ticks)), _usual_step(ticks)
    rows = [("stream", "samples", "rate", "tracked", "gaps", "longest gap")]
    rows += [_row(name, np.array(times), seconds + tick) for name, times in streams.items()]
    widths = [max(len(cell) for cell in column) for column in zip(*rows)]
    table = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    markers = [f"labelled markers seen: {seen / named:.1%}"] if named else []
    return [f"length: {seconds:.2f} s, {len(ticks):,} ticks", *table, *markers]


def _usual_step(times: Floats) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else np.inf


def _row(name: str, times: Floats, seconds: float) -> tuple[str, str, str, str, str, str]:
    steps, usual = np.diff(times), _usual_step(times)
    gaps = steps[steps > _GAP_STEPS * usual] - usual
    covered = float(np.ptp(times) + usual - gaps.sum()) if np.isfinite(usual) else 0.0
    longest = f"{gaps.max():.2f} s" if len(gaps) else "-"
    rate = f"{len(times) / covered:.1f} Hz" if covered else "-"
    return name, f"{len(times):,}", rate, f"{min(covered / seconds, 1):.1%}", str(len(gaps)), longest
