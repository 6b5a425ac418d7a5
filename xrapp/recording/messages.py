"""The messages of a recording, put together from the streams' declarations."""

from dataclasses import replace
from typing import Any

from xrapp.recording import codec
from xrapp.recording.cdr import Memo
from xrapp.recording.header import FRAME_TOPIC, LOG_TOPIC, SNAPSHOT_TOPIC, STATE_TOPIC
from xrapp.tracking.fields import POSE, Array, Labels, Many, Maybe, Number, One, Pair, Point, Record, Text
from xrapp.tracking.frame import Command, Frame, Intent, Reading
from xrapp.tracking.log import LOG_BLOCK
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.tracking.stream import Stream
from xrapp.tracking.streams import MEASURED, OPTIONAL, SHOWN
from xrapp.tracking.streams.hands import SHOWN_HANDS
from xrapp.tracking.streams.markers import FITTED, MARKERS
from xrapp.world.objects.door import DOORS
from xrapp.world.objects.prop import PROPS
from xrapp.world.panels import PANEL
from xrapp.world.scenery import SceneryField
from xrapp.world.shapes import LABEL, SHAPE
from xrapp.world.state import Event, State, timed
from xrapp.world.stimulus import STIMULUS

_FOCUS = Record("Focus", lambda point: point, (Point("point", get=tuple),))
_HANDS = Record("Hands", lambda pair: pair, (Pair("pair", SHOWN_HANDS.record, get=tuple),))
_PERSON = Record(
    "Person",
    Person,
    (
        *(Number("time"), Number("jumps", "uint32"), Number("name_tag", "bool", default=True)),
        *(Text("name"), Text("avatar"), *(s.slot for s in SHOWN), Maybe("looks_at", _FOCUS)),
        Maybe("undistorted", _HANDS),
    ),
)
_READING = Record("Reading", Reading, (Number("device_time"), Number("time"), *(s.slot for s in MEASURED)))
_INTENT = Record(
    "Intent", Intent, (Number("stick", "float64[2]"), Number("move", "float64[2]"), Number("face"))
)
_SHARED = Record(
    "SharedObject",
    SharedObject,
    (
        *(Number("grab", "uint32"), Number("held", "bool"), Number("passable", "bool")),
        *(Text("id"), Text("owner"), Array("values", "float32[]")),
    ),
)
_COMMAND = Record("Note", Command, (Number("time"), Text("name"), Text("json", get="text")))
_EVENT = _COMMAND.altered(Event)


def _frame(reading: Reading, **fields: Any) -> Frame:
    measured = {stream.slot.keyword: stream.slot.value(reading) for stream in MEASURED}
    return Frame(device_time=reading.device_time, **measured, **fields)


def _state(time: float, events: tuple[Event, ...], **fields: Any) -> State:
    return State(time, events=timed(events, time), **fields)


FRAME = Record(
    "Frame",
    _frame,
    (
        Number("time"),
        Number("room_time"),
        One("reading", _READING),
        Many("skipped", _READING),
        Many("commands", _COMMAND),
        Many("markers", MARKERS.record),
        Maybe("intent", _INTENT),
        Many("peers", _PERSON, recurs=True),
        Many("shared", _SHARED, recurs=True),
        Labels("resampled", of=""),
    ),
)
STATE = Record(
    "State",
    _state,
    (
        Number("time"),
        Number("room_time"),
        Many("events", _EVENT),
        One("origin", POSE),
        One("me", _PERSON),
        Many("others", _PERSON, recurs=True),
        DOORS.slot,
        PROPS.slot,
        MARKERS.slot,
        FITTED.slot,
        Many("shared", _SHARED),
        Many("stimuli", STIMULUS),
        Many("panels", PANEL),
        Many("shapes", SHAPE, recurs=True),
        Many("labels", LABEL),
        SceneryField("scenery", default=None),
    ),
)
LOGS = Record("Logs", lambda blocks: blocks, (Many("blocks", LOG_BLOCK, get=tuple),))
SNAPSHOT = Record("Snapshot", lambda json: json, (Text("json", get=str),))
TOPICS = {SNAPSHOT_TOPIC: SNAPSHOT, FRAME_TOPIC: FRAME, STATE_TOPIC: STATE, LOG_TOPIC: LOGS}
"""Their channels and schemas are numbered from 1, in this order."""

PACKED = tuple(stream for stream in SHOWN if stream not in OPTIONAL)
"""The streams that a `PackedPerson` keeps as bytes."""


class PackedPerson(Person):
    """One who keeps the bytes that a recording holds, and decodes them only if someone asks.

    Bytes become arrays several times as fast as objects do.
    """

    __slots__ = ("packed",)

    def __init__(self, **fields: Any) -> None:
        self.packed = {stream.slot.keyword: fields.pop(stream.slot.keyword) for stream in PACKED}
        """Each of `PACKED` as a Person has it, with bytes for a sample."""
        self.looks_at = self.undistorted = None
        for name, value in fields.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for a field that is not set yet."""
        if stream := next((each for each in PACKED if each.slot.keyword == name), None):
            samples = tuple(
                data and codec.unpacked(stream.record, data) for data in packed_samples(self, stream)
            )
            setattr(self, name, stream.held(samples))
        return object.__getattribute__(self, name)


def packed_samples(person: Person, stream: Stream) -> tuple[bytes | None, ...]:
    """Return a person's sample of one of `PACKED` as bytes, or None, for each of the stream's keys."""
    if isinstance(person, PackedPerson):
        value = person.packed[stream.slot.keyword]
        return value if stream.is_paired else (value,)
    samples = enumerate(stream.samples(person))
    return tuple(each and codec.packed(stream.record, each, side) for side, each in samples)


_PACKED_PERSON = _PERSON.altered(
    PackedPerson, **{s.slot.name: replace(s.slot, type=replace(s.record, is_packed=True)) for s in PACKED}
)
BARE_STATE = STATE.altered(
    me=One("me", _PACKED_PERSON),
    others=Many("others", _PACKED_PERSON),
    stimuli=None,
    panels=None,
    shapes=None,
    labels=None,
    scenery=None,
)
"""A State without what only a renderer needs, and whose people are decoded on use."""
OUTLINE = Record(
    "State", lambda time, room_time, events: (time, room_time, timed(events, time)), STATE.fields[:3]
)
"""Only the time, the room's time and the events of a State."""


def frame_pieces(frame: Frame, memo: Memo | None = None) -> list[bytes]:
    return codec.encode(FRAME, frame, memo)


def state_pieces(state: State, memo: Memo | None = None) -> list[bytes]:
    return codec.encode(STATE, state, memo)
