"""A room's recordings on one clock.

Each run of a member's program has a time line of its own, and each start of the relay a clock of its own.
A run places its time line on every clock that it has seen, so one that outlasts a relay ties two clocks.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from mcap.writer import MCAP0_MAGIC

from xrapp import snapshot
from xrapp.errors import XrappError, warn
from xrapp.recording import chunks
from xrapp.recording.reader import Recording
from xrapp.spatial.types import Floats
from xrapp.tracking.blending import LONGEST_BRIDGE
from xrapp.tracking.frame import Command
from xrapp.tracking.shared import OWNER_KEY
from xrapp.world.state import Event

_MEDIAN_SECONDS = 20.0
"""The room's clock is estimated live, and poorly at first. Afterwards a running median does better."""
_LATE_SHARE = 0.02
_LARGEST_EMPTY = 1 << 20
"""Bytes. An unreadable file that is larger may hold data, and is not passed over."""
_LONGEST_PAUSE = 3600.0
"""Seconds between files that share no run and no relay, beyond which they are of different sessions."""


class Origin(NamedTuple):
    """Where a peer's event came from."""

    run: str
    number: int
    time: float
    """On that run's time line."""


class Entry(NamedTuple):
    """An event in a file."""

    time: float
    """On the file's time line."""
    event: Event
    person: str | None
    is_own: bool
    """Whether the file's own run raised it for its person."""
    origin: Origin | None
    lag: float
    """That of its tick, if it has its tick's time."""


@dataclass(eq=False)
class Run:
    """One start of one member's program, which may have made several files or none."""

    id: str
    name: str
    tracks: list["Track"] = field(default_factory=list)
    knots: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    """(K, 2) seconds: times on its own line, and how far the common clock is ahead then."""

    @property
    def span(self) -> tuple[float, float]:
        """Its first and last recorded tick on the common clock."""
        return min(track.span[0] for track in self.tracks), max(track.span[1] for track in self.tracks)

    def common(self, own: Any) -> Any:
        """Take a time or an array of them from its time line to the common clock."""
        return own + np.interp(own, self._times, self._offsets)

    def shown(self, own: Any) -> Any:
        """The same for ticks, which take place late while a file or script is caught up on."""
        return self.common(own) + np.interp(own, *self._lags)

    def place(self, knots: Floats) -> None:
        self.knots = knots[np.argsort(knots[:, 0], kind="stable")]
        self._times = self.knots[:, 0].copy()
        lags = np.concatenate([np.c_[track.own, track.lags] for track in self.tracks] or [np.zeros((1, 2))])
        self._lags = np.unique(lags, axis=0).T.copy() if lags[:, 1].any() else np.zeros((2, 1))
        # Time goes on even where the room's clock stepped back without saying so.
        slowest = self._times / 100
        self._offsets = np.maximum.accumulate(self.knots.sum(axis=1) - slowest) + slowest - self._times


class Track:
    """One recording, with its events and its ticks' times."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.name = name = recording.header.name
        self.run = Run("", name)
        self.entries: list[Entry] = []
        clock, rows = 0, []
        ticks = chain(_room_commands(recording), iter(tuple, None))
        for (time, room_time, events), commands in zip(recording.outlines(), ticks):
            heard, lag = [], 0.0
            for command in commands:
                if identity := _identity(command):
                    self.run.id, clock = identity["run"], identity["clock"]
                elif command.name == "room_lag":
                    lag = command.arguments["seconds"]
                elif command.name == "rename":
                    name = command.arguments["name"]
                elif command.name == "peer_event" and "origin" in (arguments := command.arguments):
                    heard.append(arguments)
            self.entries += [_entry(event, name, heard, lag * (event.time == time)) for event in events]
            rows.append((time, room_time - lag - time, lag, clock))
        self.own, self.room_offsets, self.lags, self.clocks = np.array(rows).T
        """(T,) each: the ticks' times, the room's clock less those, their lags, and which clock it was."""
        self.times = self.own
        """(T,) on the common clock, once the files are lined up."""

    @property
    def span(self) -> tuple[float, float]:
        """Its first and last tick on the common clock."""
        return float(self.times[0]), float(self.times[-1])

    def covers(self, time: float) -> bool:
        return bool(self.times[0] <= time <= self.times[-1])


class Session(NamedTuple):
    """Recordings that are lined up, on a clock that starts with the earliest."""

    tracks: list[Track]
    """The best first: the first file's person's, and then as they were given."""
    runs: dict[str, Run]
    """By id, with those that were only heard from."""
    room_zero: float
    """The room's time at 0, on the earliest of its clocks, or NaN without a room."""


def line_up(paths: Sequence[Path]) -> Session:
    tracks = [Track(recording) for recording in _open(paths)]
    local = tracks[0].name
    tracks.sort(key=lambda track: track.name != local)
    runs = _group(tracks)
    outside = [str(track.recording.path) for track in tracks if np.isnan(track.room_offsets).all()]
    if outside:
        warn(f"{', '.join(outside)} was not recorded in a room, so the computers' clocks line the files up.")
        knots = {run: np.array([(0.0, _computer_offset(run.tracks[0]))]) for run in runs}
    else:
        knots = _room_knots(runs)
    zero = min(
        track.own[0] + track.lags[0] + np.interp(track.own[0], *knots[track.run].T) for track in tracks
    )
    for run in runs:
        run.place(knots[run] - (0.0, zero))
    for track in tracks:
        track.times = track.run.shown(track.own)
    _check_overlaps(runs, is_room=not outside)
    _check_pauses(tracks)
    return Session(tracks, _with_heard(runs, tracks), math.nan if outside else float(zero))


def _open(paths: Sequence[Path]) -> list[Recording]:
    """A program that crashed just as it began a file has left one with no tick, which stops no merge."""
    recordings, faults = [], []
    for path in paths:
        try:
            recordings.append(Recording(path))
        except XrappError as error:
            faults.append(error)
            size = path.stat().st_size if path.is_file() else math.inf
            if size > _LARGEST_EMPTY or (size >= len(MCAP0_MAGIC) and chunks.scan(path).is_whole):
                raise
    if not recordings:
        raise faults[0]
    for fault in faults:
        warn(f"{fault} The merge goes on without it.")
    return recordings


def _room_commands(recording: Recording) -> Iterator[tuple[Command, ...]]:
    """Yield each tick's commands, unless the first shows that the file says nothing of runs and clocks."""
    ticks = (frame.commands for frame in recording.frames())
    first = next(ticks, ())
    if any(map(_identity, first)):
        yield first
        yield from ticks


def _identity(command: Command) -> dict[str, Any]:
    if command.name == "restore":
        return snapshot.loads(command.text).get("room", {}).get("identity", {})
    return command.arguments if command.name == "room_identity" else {}


def _entry(event: Event, name: str, heard: list[dict[str, Any]], lag: float) -> Entry:
    """Take from `heard` the command that raised `event`, if one did."""
    data, origin = event.data, None
    by = OWNER_KEY if OWNER_KEY in data else "person"  # A character's event counts as its owner's.
    if heard and event.name == heard[0]["name"] and data == heard[0]["data"] | {by: heard[0]["sender"]}:
        origin = Origin(*heard.pop(0)["origin"])
    person = None if data.get(by) is None else str(data[by])
    return Entry(event.time, event, person, person == name and origin is None, origin, lag)


def _computer_offset(track: Track) -> float:
    return track.recording.header.utc_start - track.recording.start


def _group(tracks: Sequence[Track]) -> list[Run]:
    """Give the files of one run the same `Run`. One that does not name its run shares it with its copies."""
    runs: dict[str, Run] = {}
    for track in tracks:
        id = track.run.id or f"{track.name} {track.recording.start!r} {track.recording.header.utc_start!r}"
        track.run = runs.setdefault(id, Run(id, track.name))
        track.run.tracks.append(track)
    return list(runs.values())


def _medians(times: Floats, offsets: Floats) -> Floats:
    """Return knots (K, 2) about a second apart, where there are samples. `times` rise."""
    middles = times[np.unique(np.floor(times - times[0]), return_index=True)[1]]
    firsts, lasts = np.searchsorted(
        times, middles + np.array([[-_MEDIAN_SECONDS / 2], [_MEDIAN_SECONDS / 2]])
    )
    return np.array([(at, np.median(offsets[a:b])) for at, a, b in zip(middles, firsts, lasts)])


def _room_knots(runs: Sequence[Run]) -> dict[Run, Floats]:
    """Return each run's knots on the earliest clock of those that are tied together."""
    stretches = {run: _stretches(run) for run in runs}
    steps: dict[float, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for own in stretches.values():
        for (old, before), (new, after) in pairwise(own):
            steps[old][new].append(before[-1, 1] - after[0, 1])
            steps[new][old].append(after[0, 1] - before[-1, 1])
    # Clocks that nothing ties are both Unix time, as one computer had it before and after.
    shifts: dict[float, float] = {}
    for first, _ in sorted(chain(*stretches.values()), key=lambda stretch: stretch[1][0].sum()):
        reached = [] if first in shifts else [first]
        shifts.setdefault(first, 0.0)
        for clock in reached:
            for other in [each for each in steps[clock] if each not in shifts]:
                shifts[other] = shifts[clock] + float(np.median(steps[clock][other]))
                reached.append(other)
    return {
        run: np.concatenate([knots + (0.0, shifts[clock]) for clock, knots in own])
        for run, own in stretches.items()
    }


def _stretches(run: Run) -> list[tuple[float, Floats]]:
    """Return each clock that a run has seen, in order, with its knots on that clock."""
    samples = np.concatenate([np.c_[track.own, track.room_offsets, track.clocks] for track in run.tracks])
    samples = samples[np.isfinite(samples[:, 1])]
    samples = samples[np.argsort(samples[:, 0], kind="stable")]
    parts = np.split(samples, np.flatnonzero(np.diff(samples[:, 2])) + 1)
    stretches = [(float(part[0, 2]), _medians(part[:, 0], part[:, 1])) for part in parts]
    errors = np.concatenate(
        [np.abs(np.interp(part[:, 0], *knots.T) - part[:, 1]) for part, (_, knots) in zip(parts, stretches)]
    )
    if (share := np.mean(errors > LONGEST_BRIDGE)) > _LATE_SHARE:
        warn(
            f"The run that made {run.tracks[0].recording.path} did not keep time: {share:.0%} of its ticks "
            f"lie up to {errors.max():.1f} s from their place on the common clock. Lighten its load."
        )
    return stretches


def _with_heard(runs: Iterable[Run], tracks: Sequence[Track]) -> dict[str, Run]:
    """Place each run, where it has no file, by the times at which the others had its events happen."""
    known = {run.id: run for run in runs}
    heard: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for track in tracks:
        for entry in track.entries:
            if origin := entry.origin:
                known.setdefault(origin.run, Run(origin.run, str(entry.person)))
                heard[origin.run].append((origin.time, track.run.common(entry.time) - origin.time))
    for id, samples in heard.items():
        run, knots = known[id], _medians(*np.array(sorted(samples)).T)
        firsts, lasts = np.searchsorted(
            run.knots[:, 0], knots[:, 0] + [[-_MEDIAN_SECONDS], [_MEDIAN_SECONDS]]
        )
        run.place(np.concatenate([run.knots, knots[firsts == lasts]]))
    return known


def _check_overlaps(runs: Sequence[Run], is_room: bool) -> None:
    """In a room, someone who was cut off may have gone on recording after a new run took their place."""
    tracks = sorted((track for run in runs for track in run.tracks), key=lambda each: (each.name, each.span))
    for a, b in pairwise(tracks):
        if a.name == b.name and a.run is not b.run and a.span[1] - b.span[0] > LONGEST_BRIDGE:
            fault = f"{a.recording.path} and {b.recording.path} are both recordings of {a.name!r} at one time"
            if not is_room:
                raise XrappError(f"{fault}. Leave one out, or record each person with a --name.")
            warn(f"{fault}, by two runs. Events come from both, and poses from the one that was named first.")


def _check_pauses(tracks: Sequence[Track]) -> None:
    """A pause between takes is usual. One that no run and no relay outlasts may be the end of a session."""
    end, seen = -math.inf, set[object]()
    for track in sorted(tracks, key=lambda each: each.span):
        ties: set[object] = {track.run.id, *(entry.origin.run for entry in track.entries if entry.origin)}
        ties |= set(track.clocks.tolist()) - {0.0}
        if seen and not seen & ties and (pause := track.span[0] - end) > 0:
            fault = f"{track.recording.path} begins {pause:,.1f} s after the others end"
            if pause > _LONGEST_PAUSE:
                raise XrappError(f"{fault}. Merge recordings of one session.")
            warn(f"{fault}, and nothing in it shows that it is of the same session.")
        end, seen = max(end, track.span[1]), seen | ties
