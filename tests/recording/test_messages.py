import dataclasses
import math
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from requirements import need_module
from takes import write_take

from xrapp.hands.hand import Gesture, Hand, HandStatus, ShownHand
from xrapp.recording import codec, messages
from xrapp.recording.cdr import Decoder
from xrapp.recording.schemas import parse_schema, schema
from xrapp.rig.body import Body
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.fields import Array, Many, Maybe, Number, One, Pair, Text
from xrapp.tracking.frame import Button, Command, Controller, Frame, Intent, Reading
from xrapp.tracking.markers import MarkerFrame
from xrapp.tracking.person import Person
from xrapp.tracking.shared import SharedObject
from xrapp.world.shapes import Label, Shape
from xrapp.world.state import DoorState, Event, PropState, State


def encode_frame(frame, memo=None):
    return b"".join(messages.frame_pieces(frame, memo))


def encode_state(state, memo=None):
    return b"".join(messages.state_pieces(state, memo))


def decode(record, message, written_as=None):
    types = parse_schema(record.name, schema(written_as or record).decode())
    return codec.reader(record, types)(Decoder(message))


def sample(name="Zoë"):
    """A Frame and a State with every field set."""
    random = np.random.default_rng(1).normal
    pose, point = Pose.of(random(size=3), random(size=4)), (0.1, 0.2, 0.3)
    hand = Hand(Side.RIGHT, random(size=(26, 7)), 1.1, False, 0.7, 0.2)
    body = Body(random(size=(22, 7)), random(size=(22, 3)), np.arange(22, dtype=np.uint8) % 3)
    person = Person(
        name, pose, (None, ShownHand(hand, HandStatus.LOST, 0.4, Gesture.GRIP)), body, 3.5, 7, "robot"
    )
    markers = MarkerFrame(
        9.0, ("a:LASI", name), random(size=(2, 3)), random(size=(1, 3)), ("wand",), random(size=7)
    )
    shared = (SharedObject("cube", name, random(size=3), True, 4, True),)
    controllers = (Controller(pose, pose.inverse(), 0.3, 0.6, Button.MENU), None)
    frame = Frame(
        *(1.5, pose, (None, hand), controllers, 77.0, (Reading(76.0, pose, (None, hand), controllers),)),
        *(
            (markers,),
            Intent((1.0, 2.0), (3.0, 4.0), 0.5),
            (person,),
            shared,
            1.8e9,
            (Command("mark", name, 1.25),),
            ("head",),
        ),
    )
    state = State(
        *(1.5, pose, person, (Person(name), person), (Event("mark", name, 1.25),)),
        (DoorState(name, (0.1, 0.2), ((point, point), (point, (1.0, 2.0, 3.0))), (False, True)),),
        *(
            (PropState("cube", pose, name),),
            (Shape("model", pose, point, point, name),),
            (Label(name, point, 0.1),),
        ),
        *(markers, markers, shared, 1.8e9),
    )
    return frame, state


def plain(value):
    if dataclasses.is_dataclass(value):
        return [plain(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    if isinstance(value, np.ndarray):
        return (value.dtype, value.tolist())
    return "nan" if isinstance(value, float) and math.isnan(value) else value


@given(st.text(st.characters(exclude_categories=("Cc", "Cs")), max_size=9))
def test_every_field_survives_whatever_the_alignment(name):
    frame, state = sample(name)
    assert plain(decode(messages.FRAME, encode_frame(frame))) == plain(frame)
    assert plain(decode(messages.STATE, encode_state(state))) == plain(state)
    assert plain(decode(messages.BARE_STATE, encode_state(state), messages.STATE).people) == plain(
        state.people
    )


@given(st.integers(0, 6000), st.binary(max_size=4), st.booleans())
def test_an_altered_message_fails_only_in_the_ways_that_the_reader_reports(at, inserted, is_cut):
    message = encode_state(sample()[1])
    with suppress(struct.error, ValueError, IndexError, TypeError):
        state = decode(
            messages.STATE, message[:at] + inserted + (b"" if is_cut else message[at + len(inserted) :])
        )
        assert all(each.body is None or each.body.joints.shape == (22, 7) for each in state.people)


def test_an_independent_reader_decodes_a_recording(tmp_path):
    frame, state = sample()
    factory = need_module("mcap_ros2.decoder").DecoderFactory()
    with write_take(tmp_path / "a.mcap", [state], [frame]).open("rb") as file:
        reader = need_module("mcap.reader").make_reader(file, validate_crcs=True, decoder_factories=[factory])
        read = {channel.topic: message for _, channel, _, message in reader.iter_decoded_messages()}
    theirs = read["/xrapp/state"]
    assert list(theirs.others[1].hands[0].joints) == state.me.hands[1].hand.joints.ravel().tolist()
    assert list(theirs.me.body[0].source) == state.me.body.source.tolist()
    assert (list(theirs.doors[0].leaves[1].back_handle), theirs.labels[0].text) == ([1, 2, 3], "Zoë")
    theirs = read["/xrapp/frame"]
    assert tuple(theirs.skipped[0].controllers[0].aim.position) == frame.controllers[0].aim.position
    assert (theirs.intent[0].face, theirs.shared[0].owner, theirs.markers[0].body_names) == (
        0.5,
        "Zoë",
        "wand\n",
    )
    assert read["/xrapp/snapshot"].json == "{}"


def test_remembered_peers_and_shapes_give_the_same_bytes():
    memo, (frame, state) = {}, sample()
    for name in ("", "a", "bc", "defgh"):
        state.events, state.shapes = (Event(name),), (*sample(name)[1].shapes, *state.shapes[-1:])
        assert encode_frame(frame, memo) == encode_frame(frame)
        assert encode_state(state, memo) == encode_state(state)


def with_hands_as(change):
    """The State's declaration, as another version might have it."""
    person = messages.STATE["me"].type
    hand = person["hands"].type
    person = person.altered(hands=Pair("hands", dataclasses.replace(hand, fields=change(hand.fields))))
    return messages.STATE.altered(me=One("me", person), others=Many("others", person))


@pytest.mark.parametrize("record", [messages.STATE, messages.BARE_STATE], ids=["whole", "bare"])
def test_a_field_that_a_file_lacks_has_its_default(record):
    older, state = with_hands_as(lambda fields: [f for f in fields if f.name != "pinch"]), sample()[1]
    read = decode(record, b"".join(codec.encode(older, state)), older).me
    assert math.isnan(read.hands[1].hand.pinch)
    state.me.hands[1].hand.pinch = math.nan
    assert plain(read) == plain(state.me)


@pytest.mark.parametrize("record", [messages.STATE, messages.BARE_STATE], ids=["whole", "bare"])
def test_unknown_fields_and_another_order_change_nothing(record):
    unknown = (
        Text("serial", get=lambda _: "abc"),
        Array("speeds", "float64[]", get=lambda _: np.ones(3)),
        Number("age", "int16", get=lambda _: -3),
        Maybe("note", messages.FRAME["commands"].type, get=lambda _: Command("x")),
    )
    other, state = with_hands_as(lambda fields: [*unknown, *reversed(fields)]), sample()[1]
    read = decode(record, b"".join(codec.encode(other, state)), other)
    assert plain((read.people, read.props)) == plain((state.people, state.props))


@pytest.mark.parametrize(
    "text", ["Loop x\nfloat64 time\nMSG: Loop\nLoop x", "string time", "Gone x\nfloat64 time", "import os; x"]
)
def test_a_schema_that_makes_no_sense_is_refused(text):
    with pytest.raises(ValueError, match="its"):
        codec.reader(messages.STATE, parse_schema("State", text))
