"""Declarations to arrays, one row a tick. docs/recordings.md lists the keys."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.npz import Arrays, text_array
from xrapp.recording import codec
from xrapp.recording.messages import PACKED, PackedPerson, packed_samples
from xrapp.recording.spool import BLOCK_ROWS, Columns, Spool, filler
from xrapp.recording.trial_spans import trial_arrays
from xrapp.rig.body import Source
from xrapp.spatial.types import Floats
from xrapp.tracking.fields import POSE, Array, Field, Labels, Maybe
from xrapp.tracking.person import Person
from xrapp.tracking.stream import Stream
from xrapp.tracking.streams import SHOWN
from xrapp.tracking.streams.body import ALL_SOURCE_NAMES
from xrapp.tracking.streams.hands import SHOWN_HANDS
from xrapp.tracking.streams.markers import FITTED, MARKERS
from xrapp.world.scene_file import OBJECTS
from xrapp.world.state import Event, State

T = TypeVar("T")

MOST_PADDING = 32
"""Objects that come and go have a row for every tick while those rows are at most this many a tick."""

SHOWN_PREFIX = "shown/"
"""Before the keys of the hands as a distortion showed them."""

_ORIGIN = Stream("origin", Maybe("origin", POSE), ())
_NOBODY = Person("")


def escape(name: str) -> str:
    """Return a name as one part of a key: slashes, other signs that archives mind and % become %XX."""
    return re.sub(r"[/\\%\x00-\x1f]|^\.(?=\.?$)", lambda found: f"%{ord(found[0]):02X}", name)


def in_blocks(items: Iterable[T]) -> Iterator[list[T]]:
    iterator = iter(items)
    while block := list(islice(iterator, BLOCK_ROWS)):
        yield block


class StreamColumns:
    """Turns one stream's samples into arrays, block by block. A label keeps the place that it got first."""

    def __init__(self, stream: Stream, key: str) -> None:
        self.stream, self.prefix = stream, key + "/"
        self.absent = {self.prefix + column.key: column.absent for column in stream.record.columns}
        self._labels = {f.of: (f, dict[str, int]()) for f in stream.record.fields if isinstance(f, Labels)}
        self._is_used = False

    def arrays(self, samples: Sequence[Any]) -> Arrays:
        """Return a row for each of `samples`, which are objects or None. Without any there are no arrays."""
        rows = [row for row, sample in enumerate(samples) if sample is not None]
        if not rows:
            return {}
        present = [samples[row] for row in rows]
        found = self._named(self.stream.record.arrays(lambda field: self._values(field, present)))
        if len(rows) < len(samples):
            for key, values in found.items():
                found[key] = np.full_like(
                    values, self._fill(key, values), shape=(len(samples), *values.shape[1:])
                )
                found[key][rows] = values
        return found

    def packed_arrays(self, samples: Sequence[bytes | None]) -> Arrays:
        """Return a row for each of `samples`, which are bytes or None."""
        dtype = codec.packed_dtype(self.stream.record)
        nothing = bytes(dtype.itemsize)
        stored = np.frombuffer(bytearray().join([sample or nothing for sample in samples]), dtype)
        found = self._named(self.stream.record.arrays(lambda field: stored[field.name]))
        gaps = [row for row, sample in enumerate(samples) if sample is None]
        for key, values in found.items():
            values[gaps] = self._fill(key, values)
        return found

    def complete(self, arrays: Arrays) -> Arrays:
        """Add what follows from this stream's and its holder's other arrays."""
        if self.stream.complete is not None and not self.absent.keys().isdisjoint(arrays):
            self.stream.complete(arrays, self.prefix)
        return arrays

    def names(self, is_peer: bool = False) -> Arrays:
        """Return the arrays that name the joints or the labels. A peer repeats those that tables look up."""
        stream, wanted = self.stream, [table.labels for table in self.stream.tables]
        names = {
            f"{stream.key}/{k}": each for k, each in stream.constants.items() if not is_peer or k in wanted
        }
        for field, places in self._labels.values():
            found = stream.label_arrays(field.name, list(places))
            names |= {self.prefix + key: each for key, each in found.items()}
        return {key: np.array(each, str) for key, each in names.items()} if self._is_used else {}

    def _named(self, arrays: Arrays) -> Arrays:
        self._is_used = True
        return {self.prefix + key: values for key, values in arrays.items()}

    def _fill(self, key: str, values: NDArray[Any]) -> Any:
        return filler(values.dtype, self.absent[key])

    def _values(self, field: Field, samples: Sequence[Any]) -> Any:
        values = list(map(field.value, samples))
        if not (isinstance(field, Array) and field.type.endswith("[]")):
            return values
        places: Iterable[Any] = (slice(len(rows)) for rows in values)
        width = max(map(len, values))
        if field.name in self._labels:
            labels, known = self._labels[field.name]
            names = list(map(labels.value, samples))
            place_of = {
                each: np.array([known.setdefault(name, len(known)) for name in each], int)
                for each in dict.fromkeys(names)
            }
            places, width = map(place_of.get, names), len(known)
        spread: Floats = np.full((len(values), width, *field.shape[1:]), np.nan, field.dtype)
        for row, place, rows in zip(spread, places, values):
            row[place] = rows
        return spread


class _PersonColumns:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._streams = {stream: [StreamColumns(stream, key) for key in stream.keys] for stream in SHOWN}
        self._all = list(chain.from_iterable(self._streams.values()))
        self.has_body_tracking = self._was_distorted = False

    def add(self, people: Sequence[Person], spool: Spool, start: int) -> None:
        arrays: Arrays = {}
        for stream, sides in self._streams.items():
            is_packed = stream in PACKED
            samples = (packed_samples(each, stream) if is_packed else stream.samples(each) for each in people)
            for columns, side in zip(sides, zip(*samples)):
                arrays |= columns.packed_arrays(side) if is_packed else columns.arrays(side)
        self.has_body_tracking |= bool(np.any(arrays.get("body/source", 0) == Source.BODY_TRACKING))
        absent: dict[str, Any] = {}
        for columns in self._all:
            columns.complete(arrays)
            absent |= columns.absent
        if not self._was_distorted and any(each.undistorted for each in people):
            self._was_distorted = True
            self._copy_earlier_hands(spool, start, absent)
        if self._was_distorted:
            arrays |= {SHOWN_PREFIX + key: each for key, each in arrays.items() if key.startswith("hand/")}
            for side, columns in enumerate(self._streams[SHOWN_HANDS]):
                real = [_real_hands(each)[side] for each in people]
                arrays |= columns.complete(columns.packed_arrays(real))
        for key, values in arrays.items():
            spool.put(self._prefix + key, values, start, absent.get(key.removeprefix(SHOWN_PREFIX)))

    def _copy_earlier_hands(self, spool: Spool, end: int, absent: dict[str, Any]) -> None:
        """Until the first distortion, the hands were shown as they were measured."""
        for key in (key for key in absent if key.startswith("hand/")):
            real = spool.arrays.get(self._prefix + key, ())
            for start in range(0, min(len(real), end), BLOCK_ROWS):
                rows = real[start : start + BLOCK_ROWS]
                spool.put(self._prefix + SHOWN_PREFIX + key, np.asarray(rows), start, absent[key])

    def names(self) -> Arrays:
        names = (columns.names(is_peer=bool(self._prefix)) for columns in self._all)
        return {self._prefix + key: each for found in names for key, each in found.items()}


def state_columns(states: Iterable[State], spool: Spool, zero: float = 0.0) -> Columns:
    """Return the arrays of `states`, with time counted from `zero`."""
    rows, name = 0, ""
    events: list[tuple[float, Event]] = []
    me, peers = _PersonColumns(""), dict[str, _PersonColumns]()
    singles = [StreamColumns(stream, stream.key) for stream in (_ORIGIN, MARKERS, FITTED)]
    for block in in_blocks(states):
        name = block[-1].me.name
        arrays: Arrays = {"time": np.array([state.time for state in block]) - zero}
        room_time = np.array([state.room_time for state in block])
        arrays |= {"room_time": room_time} if np.isfinite(room_time).any() else {}
        for columns in singles:
            arrays |= columns.complete(columns.arrays(list(map(columns.stream.slot.value, block))))
        spool.add(arrays, rows)
        me.add([state.me for state in block], spool, rows)
        others = [{each.name: each for each in state.others if _is_seen(each)} for state in block]
        for peer in dict.fromkeys(chain.from_iterable(others)):
            prefix, people = f"peer/{escape(peer)}/", [tick.get(peer, _NOBODY) for tick in others]
            if peer not in peers:
                peers[peer] = _PersonColumns(prefix)
            peers[peer].add(people, spool, rows)
            spool.put(prefix + "time", np.array([each.time for each in people]), rows)
        for stream in OBJECTS:
            _add_objects(stream, block, spool, rows)
        rows += len(block)
        events += [(event.time - zero, event) for state in block for event in state.events]
    spool.pad(rows)
    found: Columns = {"name": np.array(name), **spool.arrays, **_shortened(spool, rows)}
    for names in [each.names() for each in (me, *peers.values())] + [each.names() for each in singles]:
        found |= names
    if any(each.has_body_tracking for each in (me, *peers.values())):
        found["body/source_names"] = ALL_SOURCE_NAMES
    return found | event_arrays(events)


def event_arrays(events: Sequence[tuple[float, Event]]) -> Arrays:
    """Return the events in the order of their times, which is not always that of the ticks that had them."""
    events = sorted(events, key=lambda timed: timed[0])
    return {
        "events/time": np.array([time for time, _ in events], float),
        "events/name": text_array([event.name for _, event in events]),
        "events/data": text_array([event.text for _, event in events]),
        **trial_arrays(events),
    }


def _real_hands(person: Person) -> tuple[bytes | None, ...]:
    return packed_samples(Person("", hands=person.undistorted) if person.undistorted else person, SHOWN_HANDS)


def _is_seen(person: Person) -> bool:
    """An observer is in the room, and has nothing to tabulate."""
    if isinstance(person, PackedPerson):
        return any(any(packed_samples(person, stream)) for stream in PACKED) or bool(person.optional())
    return any((person.head, person.body, *person.hands, person.optional()))


def _add_objects(stream: Stream, block: Sequence[State], spool: Spool, start: int) -> None:
    """Store only the rows in which each object is there."""
    ticks: dict[str, dict[int, Any]] = {}
    for row, state in enumerate(block, start):
        for item in stream.slot.value(state):
            ticks.setdefault(item.id, {})[row] = item
    for name, by_row in ticks.items():
        rows, items = np.fromiter(by_row, int), list(by_row.values())
        # A thing at rest stays one object, and is converted once.
        _, firsts, places = np.unique(list(map(id, items)), return_index=True, return_inverse=True)
        arrays = StreamColumns(stream, f"{stream.key}/{escape(name)}").arrays([items[i] for i in firsts])
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) > 1) + 1):
            spool.add({key: values[places[run]] for key, values in arrays.items()}, int(rows[run[0]]))


def _shortened(spool: Spool, rows: int) -> Columns:
    """Where a row for every tick would be mostly padding, give passing objects their own rows and `time`."""
    prefixes = tuple(f"{stream.key}/" for stream in OBJECTS)
    passing = {k: each for k, each in spool.arrays.items() if k.startswith(prefixes) and each.filled < rows}
    objects = {key.rpartition("/")[0]: each for key, each in passing.items()}
    if sum(rows - each.filled for each in objects.values()) <= MOST_PADDING * rows:
        return {}
    time = spool.arrays["time"][:]
    times = {f"{prefix}/time": time[each.filled_rows()] for prefix, each in objects.items()}
    return {**{key: each.without_gaps() for key, each in passing.items()}, **times}
