"""Several recordings of one room on one clock, each person from their own file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.recording.blending import LONGEST_BRIDGE, blend_people, blend_poses
from xrapp.recording.reader import Recording
from xrapp.spatial.types import Floats
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State

_MEDIAN_SECONDS = 20.0
"""The room's clock is estimated live, and poorly at first. Afterwards a running median does better."""
_FASTEST_PROP = 20.0
"""Metres a second. A faster one was put there, and was never in between."""
_LATE_SHARE = 0.02
_PRIVATE_EVENTS = ("details", "sound", "message", "device_status", "command_failed")


class Track:
    """One recording, and its ticks on the common clock."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.name = recording, recording.header.name
        outlines = list(recording.outlines())
        self.events = [(time, event) for time, _, events in outlines for event in events]
        self.own, room = np.array([outline[:2] for outline in outlines]).T
        known = np.isfinite(room)
        self.has_room_clock = bool(known.any())
        self.offsets = np.full(len(room), recording.header.utc_start - recording.start)
        """(T,) seconds: the common clock less this recording's."""
        self._times, self._room = self.own[known], (room - self.own)[known]

    def use_room_clock(self) -> None:
        middles = np.arange(self._times[0], self._times[-1] + 1)
        reach = np.array([[-_MEDIAN_SECONDS / 2], [_MEDIAN_SECONDS / 2]])
        firsts, lasts = np.searchsorted(self._times, middles + reach)
        medians = [(at, np.median(self._room[a:b])) for at, a, b in zip(middles, firsts, lasts) if a < b]
        self.offsets = np.interp(self.own, *np.array(medians).T)
        errors = np.abs(np.interp(self._times, self.own, self.offsets) - self._room)
        if (share := np.mean(errors > LONGEST_BRIDGE)) > _LATE_SHARE:
            warn(
                f"The run that made {self.recording.path} did not keep time: {share:.0%} of its ticks lie "
                f"up to {errors.max():.1f} s from their place on the common clock. Lighten its load."
            )

    @property
    def span(self) -> tuple[float, float]:
        """Its first and last tick on the common clock."""
        return float(self.own[0] + self.offsets[0]), float(self.own[-1] + self.offsets[-1])

    def common(self, own: Floats) -> Floats:
        return own + np.interp(own, self.own, self.offsets)


def line_up(recordings: Sequence[Recording]) -> tuple[list[Track], float]:
    """Return the recordings on a clock that starts with the earliest, and the room's time then."""
    tracks = [Track(recording) for recording in recordings]
    for index, track in enumerate(tracks):
        if twin := next((other for other in tracks[:index] if other.name == track.name), None):
            raise XrappError(
                f"{twin.recording.path} and {track.recording.path} are both recordings of {track.name!r}. "
                "Merge one recording of each person."
            )
    if outside := [str(track.recording.path) for track in tracks if not track.has_room_clock]:
        warn(f"{', '.join(outside)} was not recorded in a room, so the computers' clocks line the files up.")
    else:
        for track in tracks:
            track.use_room_clock()
    zero = min(track.span[0] for track in tracks)
    for track in tracks:
        track.offsets -= zero
    spans = sorted((track.span, str(track.recording.path)) for track in tracks)
    for index, ((start, _), path) in enumerate(spans[1:], 1):
        if (gap := start - max(end for (_, end), _ in spans[:index])) > 0:
            raise XrappError(
                f"{path} begins {gap:,.1f} s after the others end. Merge recordings of one session."
            )
    return tracks, np.nan if outside else zero


def merged_events(tracks: Sequence[Track]) -> list[tuple[float, Event, float]]:
    """Return each event between its times on the common clock and on its own file's.

    A person's come from their file, and the rest from the first. What only one machine knows of gets the
    name of that file's person.
    """
    names, events = [track.name for track in tracks], []
    for track in tracks:
        for time, event in track.events:
            person = event.data.get("person")
            if person is None and event.name in _PRIVATE_EVENTS:
                person, event = track.name, Event.of(event.name, **event.data | {"person": track.name})
            if person == track.name or (track is tracks[0] and person not in names):
                events.append((float(track.common(np.array(time))), event, time - track.recording.start))
    return sorted(events, key=lambda timed: timed[0])


def merged_states(tracks: Sequence[Track], room_zero: float) -> Iterator[State]:
    """Yield States on the first track's ticks, and on the others' where it has none.

    The first track's person is the local one. Doors and props come from whoever grabbed them last.
    """
    cursors = [_Cursor(track) for track in tracks]
    movers: dict[str, tuple[int, _Cursor]] = {}
    for time in _ticks(tracks).tolist():
        states = [(cursor, state) for cursor in cursors if (state := cursor.at(time)) is not None]
        first = states[0][1]
        people = {person.name: person for _, state in reversed(states) for person in state.others}
        people |= {cursor.track.name: state.me for cursor, state in states}
        doors, props = {door.id: door for door in first.doors}, {prop.id: prop for prop in first.props}
        for cursor, state in states:
            for shared in state.shared:
                if shared.id not in movers or shared.grab > movers[shared.id][0]:
                    movers[shared.id] = (shared.grab, cursor)
        for cursor, state in states:
            moved = {key for key, (_, mover) in movers.items() if mover is cursor}
            doors |= {door.id: door for door in state.doors if f"door/{door.id}" in moved}
            props |= {prop.id: prop for prop in state.props if f"prop/{prop.id}" in moved}
        held = {door.id: door.held for door in first.doors} if states[0][0] is cursors[0] else {}
        yield replace(
            first,
            time=time,
            room_time=room_zero + time,
            me=people.pop(tracks[0].name, Person(tracks[0].name)),
            others=tuple(people.values()),
            doors=tuple(replace(door, held=held.get(key, (False, False))) for key, door in doors.items()),
            props=tuple(props.values()),
            events=(),
        )


def _ticks(tracks: Sequence[Track]) -> Floats:
    ticks = tracks[0].common(tracks[0].own)
    for track in tracks[1:]:
        others = track.common(track.own)
        bounds = np.concatenate([[-np.inf], ticks, [np.inf]])
        after = np.searchsorted(bounds, others)
        ticks = np.union1d(ticks, others[bounds[after] - bounds[after - 1] > LONGEST_BRIDGE])
    return ticks


class _Cursor:
    """Walks through a track's States as the common time rises."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self._states = zip(track.common(track.own).tolist(), track.recording.states(scenery=False))
        self._before: tuple[float, State] | None = None
        self._after = next(self._states, None)

    def at(self, time: float) -> State | None:
        """Return the State nearest to `time`, with the person and the props moved to that very moment."""
        while self._after is not None and self._after[0] <= time:
            self._before, self._after = self._after, next(self._states, None)
        if self._before is None or self._before[0] == time:
            return self._before and self._before[1]
        if self._after is None or self._after[0] - self._before[0] > LONGEST_BRIDGE:
            return None
        (start, a), (end, b) = self._before, self._after
        share = (time - start) / (end - start)
        near = a if share < 0.5 else b
        if a.me.jumps != b.me.jumps:
            return near
        ends = [{prop.id: prop.pose for prop in state.props} for state in (a, b)]
        for key in ends[0].keys() & ends[1].keys():
            if math.dist(ends[0][key].position, ends[1][key].position) > _FASTEST_PROP * (end - start):
                del ends[0][key]
        props = [
            replace(p, pose=blend_poses(ends[0].get(p.id), ends[1].get(p.id), share) or p.pose)
            for p in near.props
        ]
        return replace(near, me=blend_people(a.me, b.me, share), props=tuple(props))
