"""Each parser inverts its writer, and refuses all else with `Malformed` or `XrappError`."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xrapp.errors import XrappError
from xrapp.net import messages, wire
from xrapp.net.addresses import parse_address
from xrapp.net.channel import MAX_MESSAGE, Receiver, Sender
from xrapp.net.keys import NO_KEY, load_key, new_key, parse_key
from xrapp.net.objects import ObjectState, OwnershipUpdate

states = st.builds(
    ObjectState,
    st.text(min_size=1, max_size=20),
    st.integers(0, 2**32 - 1),
    st.booleans(),
    st.booleans(),
    st.lists(st.floats(-1e6, 1e6, width=32), max_size=16).map(tuple),
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@given(st.binary(max_size=300))
def test_datagram_unwraps_whole_and_never_cut_or_grown(blob):
    data = wire.wrap(wire.JOIN, blob)
    assert wire.unwrap(data) == (wire.JOIN, blob)
    for broken in (*(data[:size] for size in range(len(data))), data + bytes(4)):
        with pytest.raises(wire.Malformed):
            wire.unwrap(broken)


@given(st.lists(st.tuples(st.sampled_from(wire.Record), st.binary(max_size=50)), min_size=1))
def test_records_split_as_they_were_joined(records):
    data = b"".join(wire.record(*each) for each in records)
    assert wire.split_records(data) == records
    with pytest.raises(wire.Malformed):
        wire.split_records(data[:-1])


@given(states)
def test_word_survives_whole_and_never_cut(state):
    word = OwnershipUpdate(state, 7, 1, 2, -12.5, True)
    assert OwnershipUpdate.unpack(word.pack()) == word
    for size in range(len(word.pack())):
        with pytest.raises(wire.Malformed):
            OwnershipUpdate.unpack(word.pack()[:size])


@given(st.sampled_from(messages.Request._fields), json_values)
def test_request_has_its_types_or_is_refused(field, value):
    usual = messages.Request("lab", "Zoë")
    assert messages.from_json(messages.Request, messages.to_json(usual)) == usual
    text = json.dumps(json.loads(messages.to_json(usual)) | {field: value})
    with suppress(wire.Malformed):
        request = messages.from_json(messages.Request, text.encode())
        assert list(map(type, request)) == list(map(type, usual))


def test_json_may_be_wide_but_not_deep():
    assert len(messages.parse_json(b"[" + b"[]," * 99 + b"[]]")) == 100
    assert messages.parse_json(b"[" * 32 + b"]" * 32)
    for depth in (33, 30_000):
        with pytest.raises(wire.Malformed):
            messages.parse_json(b"[" * depth + b"]" * depth)


@given(st.lists(st.binary(max_size=40)))
def test_channel_takes_any_bytes(payloads):
    sender, receiver = Sender(), Receiver()
    sender.send(b"x" * 5000)
    for payload in payloads:
        with suppress(wire.Malformed):
            sender.take_ack(payload, 0.0)
        with suppress(wire.Malformed):
            assert all(receiver.take_segment(payload))
    assert all(len(data) <= wire.MAX_RECORDS for data in sender.poll(1.0) + receiver.poll())


def test_endless_message_is_not_kept():
    sender, receiver, received = Sender(), Receiver(), []
    sender.send(b"x" * (MAX_MESSAGE + 1))
    sender.send(b"next")
    for second in range(4):
        for _, payload in wire.split_records(b"".join(sender.poll(second))):
            received += receiver.take_segment(payload)
        for _, payload in wire.split_records(b"".join(receiver.poll())):
            sender.take_ack(payload, second)
    assert received == [b"next"]


@pytest.mark.parametrize("name", ["Zoë", "山田\u3000太郎", "a/b", "<b>x</b>"])
def test_names_may_be_any_visible_text(name):
    assert messages.is_name(name)


@pytest.mark.parametrize("name", ["", " a", "a\nb", "a\u202eb", "\x1b[0m", "\ud800", "x" * 65])
def test_names_hold_nothing_that_steers_a_terminal(name):
    assert not messages.is_name(name)


@pytest.mark.parametrize(
    ("text", "host"),
    [("9000", "127.0.0.1"), (":9000", "127.0.0.1"), ("localhost:9000", "127.0.0.1"), ("[::1]:9000", "::1")],
)
def test_address_without_a_host_is_loopback(text, host):
    assert parse_address(text) == (host, 9000)


@pytest.mark.parametrize("text", ["", "localhost", "127.0.0.1:", "127.0.0.1:0", "70000", "::1:9000", "-1"])
def test_bad_address_shows_the_form(text):
    with pytest.raises(XrappError, match="HOST:PORT"):
        parse_address(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_key_file_is_read_however_an_editor_saved_it(tmp_path, monkeypatch, encoding):
    key = new_key()
    (tmp_path / "key").write_bytes(f"\r\n{key} \r\n".encode(encoding))
    monkeypatch.setenv("XRAPP_KEY", key)
    assert load_key(tmp_path / "key") == load_key() == bytes.fromhex(key[-64:])
    monkeypatch.delenv("XRAPP_KEY")
    assert load_key() == NO_KEY


def test_phrase_gives_one_key_however_its_accents_were_typed():
    assert (
        parse_key("café au lait", "") == parse_key("cafe\u0301 au lait", "") != parse_key("cafe au lait", "")
    )


@pytest.mark.parametrize("text", ["s3cr3t", "xrapp-key-" + "a1" * 31])
def test_bad_key_is_refused_without_being_shown(text):
    with pytest.raises(XrappError) as caught:
        parse_key(text, "XRAPP_KEY")
    assert text not in str(caught.value)
