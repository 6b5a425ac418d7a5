"""Frames and States as ROS 2 messages. Each type's definition stands beside its writer and reader."""

from xrapp.recording.cdr import Decoder, Encoder, Memo, Recent
from xrapp.recording.packed import PackedPerson
from xrapp.recording.people_fields import (
    read_intent,
    read_person,
    read_pose,
    read_reading,
    write_intent,
    write_person,
    write_pose,
    write_reading,
)
from xrapp.recording.scene_fields import (
    read_door,
    read_label,
    read_markers,
    read_prop,
    read_shape,
    read_shared,
    write_door,
    write_label,
    write_markers,
    write_prop,
    write_shape,
    write_shared,
)
from xrapp.recording.schemas import declare, define
from xrapp.tracking.frame import Command, Frame
from xrapp.world.state import Event, State

declare("Note", "string name", "string json")


def _write_note(out: Encoder, note: Command | Event) -> None:
    out.text(note.name)
    out.text(note.text)


def _read_command(source: Decoder) -> Command:
    return Command(source.text(), source.text())


def _read_event(source: Decoder) -> Event:
    return Event(source.text(), source.text())


_FRAME = define(
    "Frame",
    "float64 time; float64 room_time",
    *("Reading reading", "Reading[] skipped", "Note[] commands", "Markers[] markers"),
    *("Intent[] intent", "Person[] peers", "SharedObject[] shared"),
)


def frame_pieces(frame: Frame, memo: Memo | None = None) -> list[bytes]:
    """Return a message in pieces. Calls that share `memo` encode a peer or a thing at rest only once."""
    out = Encoder(memo)
    out.fixed(_FRAME, frame.time, frame.room_time)
    write_reading(out, frame.reading)
    out.each(write_reading, frame.skipped)
    out.each(_write_note, frame.commands)
    out.each(write_markers, frame.markers)
    out.maybe(write_intent, frame.intent)
    out.recurring(write_person, frame.peers, 8)
    out.recurring(write_shared, frame.shared)
    return out.pieces


def decode_frame(message: bytes) -> Frame:
    source = Decoder(message)
    (time, room_time), reading = source.fixed(_FRAME), read_reading(source)
    return Frame(
        time,
        reading.head,
        reading.hands,
        reading.controllers,
        reading.device_time,
        skipped=source.each(read_reading),
        commands=source.each(_read_command),
        markers=source.each(read_markers),
        intent=source.maybe(read_intent),
        peers=source.each(read_person),
        shared=source.each(read_shared),
        room_time=room_time,
    )


_STATE = define(
    "State",
    "float64 time; float64 room_time",
    *("Note[] events", "Pose origin", "Person me", "Person[] others", "Door[] doors", "Prop[] props"),
    *("Markers[] markers", "Markers[] fitted", "SharedObject[] shared", "Shape[] shapes", "Label[] labels"),
)


def state_pieces(state: State, memo: Memo | None = None) -> list[bytes]:
    out = Encoder(memo)
    out.fixed(_STATE, state.time, state.room_time)
    out.each(_write_note, state.events)
    write_pose(out, state.origin)
    write_person(out, state.me)
    out.recurring(write_person, state.others, 8)
    out.recurring(write_door, state.doors)
    out.recurring(write_prop, state.props)
    out.maybe(write_markers, state.markers)
    out.maybe(write_markers, state.fitted)
    out.each(write_shared, state.shared)
    out.recurring(write_shape, state.shapes)
    out.each(write_label, state.labels)
    return out.pieces


def decode_state(message: bytes, scenery: bool = True, last: Recent | None = None) -> State:
    """Without `scenery`, leave out the shapes and labels, which only a renderer needs, and decode
    each person only on use.

    Calls that share `last` decode a door or prop at rest only once.
    """
    source, last = Decoder(message), {} if last is None else last
    (time, room_time), person = source.fixed(_STATE), read_person if scenery else PackedPerson
    return State(
        time,
        room_time=room_time,
        events=source.each(_read_event),
        origin=read_pose(source),
        me=person(source),
        others=source.each(person),
        doors=source.recurring(read_door, last),
        props=source.recurring(read_prop, last),
        markers=source.maybe(read_markers),
        fitted=source.maybe(read_markers),
        shared=source.each(read_shared),
        shapes=source.each(read_shape) if scenery else (),
        labels=source.each(read_label) if scenery else (),
    )


def decode_outline(message: bytes) -> tuple[float, float, tuple[Event, ...]]:
    """Return only the time, the room's time and the events of a State."""
    source = Decoder(message)
    time, room_time = source.fixed(_STATE)
    return time, room_time, source.each(_read_event)


declare("Snapshot", "string json")


def snapshot_pieces(text: str) -> list[bytes]:
    out = Encoder()
    out.text(text)
    return out.pieces


def decode_snapshot(message: bytes) -> str:
    return Decoder(message).text()
