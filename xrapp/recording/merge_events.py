"""Each event of a room once, from whichever files hold it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from xrapp.recording.merge_copies import Sighting, align
from xrapp.recording.merge_tracks import Entry, Session, Track
from xrapp.world.state import Event

_PRIVATE_EVENTS = (
    *("details", "sound", "message", "device_status", "command_failed", "avatar_loaded"),
    *("question", "answer", "key", "sound_on", "sounds_stopped"),
    *("stimulus_on", "stimulus_off", "stimulus_missed"),
)
_CLOCK_ERROR = 0.05
"""Seconds by which a live estimate of the room's clock may be off on a bad link."""
_NEVER_COPIED = (*_PRIVATE_EVENTS, "message_sent", "room_changed")


class MergedEvent(NamedTuple):
    event: Event
    """Its time is on the common clock."""
    own_time: float
    """Seconds from the start of its person's first file, by that person's own clock where it is known."""
    file: str


def merged_events(session: Session) -> list[MergedEvent]:
    """Return the events in order of time.

    A person's come from their own files, and from the others' where those lack them. What only one machine
    knows of gets the name of that file's person. What is nobody's comes from the best file of its moment.
    """
    merged: list[MergedEvent] = []
    own: Counter[tuple[str, float, str]] = Counter()
    known: dict[str, list[Sighting]] = defaultdict(list)
    for index, track in enumerate(session.tracks):
        here: Counter[tuple[str, float, str]] = Counter()
        for entry in track.entries:
            time = float(track.run.common(entry.time)) + entry.lag
            if entry.person is None and entry.event.name in _PRIVATE_EVENTS:
                named = Event.of(entry.event.name, **entry.event.data | {"person": track.name})
                entry = entry._replace(event=named, is_own=True)
            if entry.is_own:
                key = (track.run.id, entry.time, _content(entry.event))
                here[key] += 1
                if here[key] > own[key]:  # Two files of one run may overlap.
                    own[key] += 1
                    if entry.event.name not in _NEVER_COPIED:
                        known[str(entry.person)].append(Sighting(time, key[2], is_copy=False))
                    merged.append(_merged(session, track, entry))
            elif entry.person is None and not any(each.covers(time) for each in session.tracks[:index]):
                merged.append(_merged(session, track, entry))
    merged += _numbered_copies(session, own)
    for sightings in known.values():
        sightings.sort(key=lambda each: each.time)
    for track in session.tracks:
        merged += _unnumbered_copies(session, track, known)
    return sorted(merged, key=lambda each: each.event.time)


def _merged(session: Session, track: Track, entry: Entry) -> MergedEvent:
    run, own = (
        (session.runs[entry.origin.run], entry.origin.time) if entry.origin else (track.run, entry.time)
    )
    time = float(track.run.common(entry.time)) + entry.lag
    # The sender's own clock is the better one, unless its ticks lagged.
    if entry.origin and abs(run.common(own) - time) < _CLOCK_ERROR:
        time = float(run.common(own))
    zero = min(
        (each.span[0] for each in session.tracks if each.name == (entry.person or run.name)), default=0.0
    )
    own_time = time - zero
    if run.tracks and (entry.origin or entry.person in (None, run.name)):
        own_time = own - min(float(each.own[0]) for each in run.tracks) + run.span[0] - zero
    return MergedEvent(replace(entry.event, time=time), own_time, track.recording.path.name)


def _content(event: Event) -> str:
    return json.dumps([event.name, event.data], sort_keys=True)


def _numbered_copies(session: Session, own: Counter[tuple[str, float, str]]) -> Iterator[MergedEvent]:
    """Yield the events that only those who heard of them have, at the times at which they happened."""
    copies = {
        entry.origin: (track, entry)
        for track in reversed(session.tracks)
        for entry in track.entries
        if entry.origin
    }
    for origin, (track, entry) in sorted(copies.items(), key=lambda copy: copy[0]):
        key = (origin.run, origin.time, _content(entry.event))
        own[key] -= 1
        if own[key] < 0:
            yield _merged(session, track, entry)


def _unnumbered_copies(
    session: Session, track: Track, known: dict[str, list[Sighting]]
) -> Iterator[MergedEvent]:
    """The same for a first-release file, at the times of their arrival. `known` gains them."""
    entries: dict[str, list[Entry]] = defaultdict(list)
    for entry in track.entries:
        if entry.person is not None and not entry.is_own and entry.origin is None:
            entries[entry.person].append(entry)
    for person, theirs in entries.items():
        copies = [Sighting(float(track.run.common(each.time)), _content(each.event), True) for each in theirs]
        known[person], new = align(
            known[person], copies, track.span, partial(_is_recorded, session.tracks, person)
        )
        yield from (_merged(session, track, theirs[index]) for index in new)


def _is_recorded(tracks: Sequence[Track], person: str, time: float) -> bool:
    return any(track.name == person and track.covers(time) for track in tracks)
