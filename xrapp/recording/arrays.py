"""States as arrays, one row a tick. docs/recordings.md lists the keys."""

import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from xrapp.formats.npz import Arrays
from xrapp.hands import hand as hands
from xrapp.hands.hand import HandStatus
from xrapp.recording import packed
from xrapp.recording.packed import PackedPerson, parts_of, records
from xrapp.recording.spool import BLOCK_ROWS, Columns, Spool
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Bools, Floats, Ints
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.trial import short_names, subject_of
from xrapp.world.state import DoorState, Event, PropState, State

T = TypeVar("T")

SOURCE_NAMES = np.array([source.name.lower() for source in Source])
_NO_POSE = (np.nan,) * 7
_NOBODY = (b"",) * 4


def escape(name: str) -> str:
    """Return a name as one part of a key: slashes, other signs that archives mind and % become %XX."""
    return re.sub(r"[/\\%\x00-\x1f]|^\.(?=\.?$)", lambda found: f"%{ord(found[0]):02X}", name)


def in_blocks(items: Iterable[T]) -> Iterator[list[T]]:
    iterator = iter(items)
    while block := list(islice(iterator, BLOCK_ROWS)):
        yield block


@contextmanager
def collector_paused() -> Iterator[None]:
    """A block of ticks is many small objects with no cycle, and searching them for one doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def state_columns(states: Iterable[State], spool: Spool, zero: float = 0.0) -> Columns:
    """Return the arrays of `states`, with time counted from `zero`."""
    rows, name = 0, ""
    events: list[tuple[float, Event]] = []
    markers, fitted = MarkerColumns("markers/"), MarkerColumns("fit/")
    for block in in_blocks(states):
        name = block[-1].me.name
        arrays: Arrays = {"time": np.array([state.time for state in block]) - zero}
        arrays |= _person([state.me for state in block])
        arrays |= pose_arrays("origin/", [state.origin for state in block])
        room_time = np.array([state.room_time for state in block])
        arrays |= {"room_time": room_time} if np.isfinite(room_time).any() else {}
        for key, people in _tracks(
            [{each.name: each for each in state.others if _is_seen(each)} for state in block]
        ):
            peer = _person(people) | {"time": np.array([each.time if each else np.nan for each in people])}
            arrays |= {f"peer/{key}/{part}": values for part, values in peer.items()}
        for key, doors in _tracks([{each.id: each for each in state.doors} for state in block]):
            arrays |= _door(f"door/{key}/", doors)
        for key, props in _tracks([{each.id: each for each in state.props} for state in block]):
            arrays |= _prop(f"prop/{key}/", props)
        arrays |= markers.arrays([state.markers for state in block])
        arrays |= fitted.arrays([state.fitted for state in block])
        spool.add(arrays, rows)
        rows += len(block)
        events += [(state.time - zero, event) for state in block for event in state.events]
    spool.pad(rows)
    columns: Columns = {"name": np.array(name), **spool.arrays, **markers.names(), **fitted.names()}
    columns.pop("fit/unlabelled", None)
    for key in spool.arrays:
        if key.endswith("body/positions"):
            columns[key.removesuffix("positions") + "names"] = np.array(humanoid.NAMES)
    return (
        columns
        | {"hand/names": np.array(hands.NAMES), "body/source_names": SOURCE_NAMES}
        | event_arrays(events)
    )


def event_arrays(events: Sequence[tuple[float, Event]]) -> Arrays:
    return {
        "events/time": np.array([time for time, _ in events], float),
        "events/name": np.array([event.name for _, event in events], str),
        "events/data": np.array([event.text for _, event in events], str),
    }


def pose_arrays(prefix: str, poses: Sequence[Pose | None]) -> Arrays:
    rows = np.array([_NO_POSE if pose is None else pose.position + pose.rotation for pose in poses], float)
    return {prefix + "position": rows[:, :3], prefix + "rotation": rows[:, 3:]}


def body_arrays(positions: Floats, rotations: Floats) -> Arrays:
    """Return the keys that follow from the humanoid's joints, (T, 22, 3) and (T, 22, 4)."""
    wrists = list(humanoid.HAND)
    palms = positions[:, wrists] + quat.rotate(rotations[:, wrists], humanoid.PALM_FROM_HAND)
    return {
        "body/positions": positions,
        "body/rotations": rotations,
        "body/palms": palms.astype(positions.dtype),
    }


class MarkerColumns:
    """Gives each marker and rigid body the column of its first appearance."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._markers: dict[str, int] = {}
        self._bodies: dict[str, int] = {}
        self._is_used = False

    def arrays(self, frames: Sequence[MarkerFrame | None]) -> Arrays:
        present = [(row, frame) for row, frame in enumerate(frames) if frame is not None]
        if not present:
            return {}
        self._is_used = True
        named = _spread(self._markers, [(row, f.names, f.positions) for row, f in present], len(frames), 3)
        bodies = _spread(self._bodies, [(row, f.body_names, f.bodies) for row, f in present], len(frames), 7)
        loose = np.full(
            (len(frames), max(len(frame.unlabelled) for _, frame in present), 3), np.nan, np.float32
        )
        for row, frame in present:
            loose[row, : len(frame.unlabelled)] = frame.unlabelled
        arrays = {"positions": named, "unlabelled": loose}
        arrays |= (
            {"body_positions": bodies[..., :3], "body_rotations": bodies[..., 3:]} if self._bodies else {}
        )
        return {self._prefix + key: values for key, values in arrays.items()}

    def names(self) -> Arrays:
        """Return the labels as a marker file's arrays have them: apart from their subjects."""
        labels = list(self._markers)
        subjects = [subject_of(label) for label in labels]
        names = {"names": short_names(labels), "subjects": subjects} if self._is_used else {}
        names |= {"body_names": list(self._bodies)} if self._bodies else {}
        return {self._prefix + key: np.array(values, str) for key, values in names.items()}


def _spread(
    columns: dict[str, int], entries: list[tuple[int, tuple[str, ...], Floats]], rows: int, width: int
) -> Floats:
    places = {
        names: np.array([columns.setdefault(name, len(columns)) for name in names], int)
        for names in dict.fromkeys(names for _, names, _ in entries)
    }
    out = np.full((rows, len(columns), width), np.nan, np.float32)
    for row, names, values in entries:
        out[row, places[names]] = values
    return out


def _tracks(ticks: list[dict[str, T]]) -> Iterator[tuple[str, list[T | None]]]:
    """Yield each name that any tick has, escaped, with its item in every tick."""
    for name in dict.fromkeys(name for tick in ticks for name in tick):
        yield escape(name), [tick.get(name) for tick in ticks]


def _is_seen(person: Person) -> bool:
    """An observer is in the room, and has nothing to tabulate."""
    return any(
        person.parts if isinstance(person, PackedPerson) else (person.head, person.body, *person.hands)
    )


def _person(people: Sequence[Person | None]) -> Arrays:
    heads, lefts, rights, bodies = zip(*[_NOBODY if each is None else parts_of(each) for each in people])
    (head, has_head), (body, has_body) = records(heads, packed.POSE), records(bodies, packed.BODY)
    arrays = {
        f"head/{key}": np.where(has_head[:, None], head[key], np.nan) for key in ("position", "rotation")
    }
    arrays["head/tracked"] = has_head & (~has_body | (body["source"][:, humanoid.HEAD] == Source.TRACKED))
    arrays |= _hand("hand/left/", lefts) | _hand("hand/right/", rights)
    source = np.where(has_body[:, None], body["source"].view(np.int8), np.int8(-1))
    return arrays | body_arrays(*_joints(body, has_body)) | {"body/source": source}


def _hand(prefix: str, parts: Sequence[bytes]) -> Arrays:
    hand, is_shown = records(parts, packed.HAND)
    is_tracked = is_shown & (hand["status"] == HandStatus.TRACKED)
    positions, rotations = _joints(hand, is_tracked)
    return {
        prefix + "positions": positions,
        prefix + "rotations": rotations,
        prefix + "confidence": np.where(is_tracked, hand["confidence"], 0.0),
        prefix + "gestures": hand["gestures"],
    }


def _joints(parts: NDArray[Any], present: Bools) -> tuple[Floats, Floats]:
    """Return positions (T, J, 3) and rotations (T, J, 4), which are NaN unless `present`."""
    joints = parts["joints"].reshape(len(parts), -1, 7)
    # As one item each, the 3 and the 4 numbers are copied in a quarter of the time.
    pairs = joints.view([("position", "V12"), ("rotation", "V16")])
    positions, rotations = (pairs[key].copy().view(np.float32) for key in ("position", "rotation"))
    positions[~present] = rotations[~present] = np.nan
    return positions, rotations


def _door(prefix: str, doors: Sequence[DoorState | None]) -> Arrays:
    leaves = max(len(door.angles) for door in doors if door)
    nowhere: Any = np.full((leaves, 2, 3), np.nan)
    absent = DoorState("", (np.nan,) * leaves, nowhere)
    distinct, places = _distinct(doors)
    rows = [door if door and len(door.angles) == leaves else absent for door in distinct]
    return {
        prefix + "angles": np.array([door.angles for door in rows], float)[places],
        prefix + "handles": np.array([door.handles for door in rows], float)[places],
        prefix + "held": np.array([door.held for door in rows], bool)[places],
    }


def _prop(prefix: str, props: Sequence[PropState | None]) -> Arrays:
    rows, places = _distinct(props)
    arrays = pose_arrays(prefix, [prop.pose if prop else None for prop in rows])
    arrays[prefix + "holder"] = np.array([prop.holder if prop else "" for prop in rows], str)
    return {key: values[places] for key, values in arrays.items()}


def _distinct(items: Sequence[T]) -> tuple[list[T], Ints]:
    """Return each object once, and where each item is among those. A thing at rest stays one object."""
    _, firsts, places = np.unique(list(map(id, items)), return_index=True, return_inverse=True)
    return [items[first] for first in firsts.tolist()], places
