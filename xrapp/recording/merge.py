"""A room's recordings as one row of States, with each person from the best file of each moment."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xrapp.errors import warn
from xrapp.formats.npz import Arrays, text_array
from xrapp.recording.merge_tracks import Run, Session, Track
from xrapp.spatial import blend
from xrapp.spatial.types import Floats
from xrapp.tracking.blending import LONGEST_BRIDGE, blend_people
from xrapp.tracking.frame import Frame
from xrapp.tracking.log import LogBlock
from xrapp.tracking.person import Person
from xrapp.tracking.shared import CHARACTER_PREFIX
from xrapp.world.state import State

_FASTEST_PROP = 20.0
"""Metres a second. A faster one was put there, and was never in between."""
_LONGEST_DELAY = 1.0
"""Seconds by which a peer may be shown late."""
_WORTH_A_WARNING = 1.0
"""Seconds. Takes that an observer starts always differ by a little."""
_STALL_MARGIN = 0.15
"""Seconds. This near the edge of a gap in someone's own file, the others have only guessed at them."""


@dataclass(slots=True)
class Stretch:
    """Ticks in a row for which one person came from one file."""

    person: str
    start: float
    end: float
    file: str
    is_own: bool
    """Otherwise the file has them as the network delivered them."""


def source_arrays(stretches: Sequence[Stretch]) -> Arrays:
    ordered = sorted(stretches, key=lambda each: (each.person, each.start))
    return {
        "sources/person": text_array([each.person for each in ordered]),
        "sources/start": np.array([each.start for each in ordered], float),
        "sources/end": np.array([each.end for each in ordered], float),
        "sources/file": text_array([each.file for each in ordered]),
        "sources/kind": text_array(["own" if each.is_own else "received" for each in ordered]),
    }


def warn_of_received(stretches: Sequence[Stretch]) -> None:
    seconds: dict[str, float] = defaultdict(float)
    for each in stretches:
        seconds[each.person] += 0.0 if each.is_own else each.end - each.start
    recorded = {each.person for each in stretches if each.is_own}
    for person in sorted(each for each in recorded if seconds[each] > _WORTH_A_WARNING):
        warn(
            f"{seconds[person]:,.1f} s of {person!r} come from others' files, as the network delivered them, "
            "since their own files lack those. `sources` in the output lists each stretch."
        )


def merged_frames(run: Run, stretches: list[Stretch]) -> Iterator[Frame]:
    """Yield each tick of a run once, however many of its files hold it. Add to `stretches`."""
    last = -math.inf
    for track in sorted(run.tracks, key=lambda each: each.span):
        if track.own[-1] > last:
            start = float(track.times[np.searchsorted(track.own, last, "right")])
            stretches.append(Stretch(run.name, start, track.span[1], track.recording.path.name, True))
            yield from (frame for frame in track.recording.frames() if frame.time > last)
            last = float(track.own[-1])


def merged_logs(run: Run) -> Iterator[LogBlock]:
    """Yield each block of a run's logs once, however many of its files hold it."""
    last = -math.inf
    for track in sorted(run.tracks, key=lambda each: each.span):
        yield from track.recording.logs(after=last)
        last = max(last, float(track.own[-1]))


def merged_states(session: Session, stretches: list[Stretch]) -> Iterator[State]:
    """Yield States on the best track's ticks, and on the others' where it has none. Add to `stretches`.

    The first track's person is the local one. Doors and props come from whoever grabbed them last.
    """
    local, runs = session.tracks[0].name, list(session.runs.values())
    waiting = deque(sorted(enumerate(session.tracks), key=lambda each: each[1].span))
    cursors: list[_Cursor] = []
    movers: dict[str, tuple[int, Run]] = {}
    current: dict[str, tuple[_Cursor, Stretch]] = {}
    before = -math.inf
    for time in _ticks(session.tracks).tolist():
        while waiting and waiting[0][1].span[0] <= time:
            cursors = sorted([*cursors, _Cursor(*waiting.popleft(), runs)], key=lambda each: each.rank)
        cursors = [cursor for cursor in cursors if time <= cursor.end]
        states = [(cursor, state) for cursor in cursors if (state := cursor.at(time)) is not None]
        people = _people(cursors, states, time)
        last, current = current if time - before <= LONGEST_BRIDGE else {}, {}
        for name, (_, cursor, is_own) in people.items():
            if name in last and last[name][0] is cursor:
                current[name] = last[name]
                last[name][1].end = time
            else:
                stretches.append(Stretch(name, time, time, cursor.track.recording.path.name, is_own))
                current[name] = (cursor, stretches[-1])
        before = time
        yield replace(
            _with_objects(states, movers, local),
            time=time,
            room_time=session.room_zero + time,
            me=people.pop(local)[0] if local in people else Person(local),
            others=tuple(person for person, _, _ in people.values()),
            events=(),
        )


def _people(
    cursors: Sequence["_Cursor"], states: Sequence[tuple["_Cursor", State]], time: float
) -> dict[str, tuple[Person, "_Cursor", bool]]:
    """Return each person by name, with where they came from and whether that is their own file."""
    people: dict[str, tuple[Person, _Cursor, bool]] = {}
    for cursor, state in states:
        people.setdefault(state.me.name, (state.me, cursor, True))
    for cursor, state in states:
        for id in (each.id for each in state.shared if each.id.startswith(CHARACTER_PREFIX)):
            if person := cursor.view(name := id.removeprefix(CHARACTER_PREFIX), time):
                people.setdefault(name, (person, cursor, True))
    stalled = {cursor.track.name for cursor in cursors if cursor.is_near_a_tick(time)}
    for cursor, state in states:
        for name in [other.name for other in state.others]:
            if name not in people and name not in stalled and (person := cursor.view(name, time)):
                people[name] = (person, cursor, False)
    return people


def _with_objects(
    states: Sequence[tuple["_Cursor", State]], movers: dict[str, tuple[int, Run]], local: str
) -> State:
    """Return the best State, with each door and prop as its last mover has it. Update `movers`."""
    first = states[0][1]
    doors, props = {door.id: door for door in first.doors}, {prop.id: prop for prop in first.props}
    present = [cursor.track.run for cursor, _ in states]
    for cursor, state in states:
        for shared in state.shared:
            grab, mover = movers.get(shared.id, (0, None))
            if mover not in present or shared.grab > grab:
                movers[shared.id] = (shared.grab, cursor.track.run)
    for cursor, state in states:
        for kind, merged, things in (("door", doors, state.doors), ("prop", props, state.props)):
            for thing in things:
                if movers.get(f"{kind}/{thing.id}", (0, None))[1] is cursor.track.run:
                    merged[thing.id] = thing  # type: ignore[assignment]
    held = {door.id: door.held for door in first.doors} if first.me.name == local else {}
    return replace(
        first,
        doors=tuple(replace(door, held=held.get(key, (False, False))) for key, door in doors.items()),
        props=tuple(props.values()),
    )


def _ticks(tracks: Sequence[Track]) -> Floats:
    ticks = tracks[0].times
    for track in tracks[1:]:
        bounds = np.concatenate([[-np.inf], ticks, [np.inf]])
        after = np.searchsorted(bounds, track.times)
        ticks = np.union1d(ticks, track.times[bounds[after] - bounds[after - 1] > LONGEST_BRIDGE])
    return ticks


class _Cursor:
    """Walks through a track's States as the common time rises."""

    def __init__(self, rank: int, track: Track, runs: Sequence[Run]) -> None:
        self.rank, self.track, self.end = rank, track, track.span[1]
        self._runs = runs
        self._states = zip(track.times.tolist(), track.recording.states(scenery=False))
        self._window: deque[tuple[float, State]] = deque()
        """From the last State at or before the present time, to as far as anyone has looked ahead."""
        self._passed = 0
        self._views: dict[str, _View] = {}

    def at(self, time: float) -> State | None:
        """Return the State nearest to `time`, with the person and the props moved to that very moment."""
        while self._read(1) and self._window[1][0] <= time:
            self._window.popleft()
            self._passed += 1
        start, a = self._window[0]
        if start == time:
            return a
        end, b = self._window[1]
        if end - start > LONGEST_BRIDGE:
            return None
        share = (time - start) / (end - start)
        near = a if share < 0.5 else b
        if a.me.jumps != b.me.jumps:
            return near
        starts, ends = ({prop.id: prop.pose for prop in state.props} for state in (a, b))
        moved = {
            key: blend.poses(starts[key], ends[key], share)
            for key in starts.keys() & ends.keys()
            if math.dist(starts[key].position, ends[key].position) <= _FASTEST_PROP * (end - start)
        }
        props = [replace(prop, pose=moved.get(prop.id, prop.pose)) for prop in near.props]
        return replace(near, me=blend_people(a.me, b.me, share), props=tuple(props))

    def is_near_a_tick(self, time: float) -> bool:
        """Call `at` first."""
        return time - self._window[0][0] < _STALL_MARGIN or self._window[1][0] - time < _STALL_MARGIN

    def view(self, name: str, time: float) -> Person | None:
        """Return someone else as they were at `time`, which this file showed a little later."""
        if name not in self._views:
            self._views[name] = _View([run for run in self._runs if run.name == name])
        view = self._views[name]
        view.read = max(view.read, self._passed)
        while not view.has_reached(time) and self._read(index := view.read - self._passed):
            shown, state = self._window[index]
            if shown > time + _LONGEST_DELAY:
                break
            view.read += 1
            view.add(shown, next((other for other in state.others if other.name == name), None))
        return view.at(time)

    def _read(self, index: int) -> bool:
        """Make the window reach `index`, if the file does."""
        while len(self._window) <= index and (following := next(self._states, None)):
            self._window.append(following)
        return len(self._window) > index


class _View:
    """One person as a file has shown them, by the common time at which they were so."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.read = 0
        """How many of the file's States have been looked at."""
        self._runs = runs
        self._samples: deque[tuple[float, Person]] = deque()
        self._own_time = math.nan

    def has_reached(self, time: float) -> bool:
        return bool(self._samples) and self._samples[-1][0] >= time

    def add(self, shown: float, person: Person | None) -> None:
        """Someone whose poses have stopped is shown frozen, which is no measurement."""
        if (
            person is None
            or person.time == self._own_time
            or not any((person.head, person.body, *person.hands))
        ):
            return
        self._own_time = person.time
        times = (float(run.shown(person.time)) for run in self._runs)
        time = next((each for each in times if -LONGEST_BRIDGE < shown - each < _LONGEST_DELAY), shown)
        if not self.has_reached(time):
            self._samples.append((time, person))

    def at(self, time: float) -> Person | None:
        while len(self._samples) > 1 and self._samples[1][0] <= time:
            self._samples.popleft()
        if not self.has_reached(time) or self._samples[0][0] > time:
            return None
        start, a = self._samples[0]
        if start == time:
            return a
        end, b = self._samples[1]
        share = (time - start) / (end - start)
        if end - start > LONGEST_BRIDGE:
            return None
        return blend_people(a, b, share) if a.jumps == b.jumps else a if share < 0.5 else b
