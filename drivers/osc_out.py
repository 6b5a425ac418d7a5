"""`--osc-out`: each State as plain OSC, for TouchDesigner, Max and the like. docs/protocol.md lists it."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike
from pythonosc.osc_message_builder import OscMessageBuilder

from xrapp.hands.hand import WRIST, Gesture, HandStatus
from xrapp.net import wire
from xrapp.net.addresses import parse_address, show_address, source_for
from xrapp.net.udp import open_socket
from xrapp.rig.humanoid import Side
from xrapp.tracking.driver import Driver, DriverOptions
from xrapp.tracking.fields import Labels, Record
from xrapp.tracking.frame import Frame
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State

_BUNDLE = wire.osc_text("#bundle") + (1).to_bytes(8, "big")  # The time tag 1 means "at once".
_MAX_MESSAGE = wire.MAX_DATAGRAM - len(_BUNDLE) - 4
_MAX_PART = 200
_GESTURES = (Gesture.PINCH, Gesture.GRIP, Gesture.POINT)


def open_driver(argument: str, options: DriverOptions) -> Driver:
    return OscOut(parse_address(argument))


class OscOut(Driver):
    changes_past_ticks = False

    def __init__(self, target: wire.Address) -> None:
        self._target = target
        self._socket = open_socket(source_for(target))
        self._unsent = 0

    def read(self, frame: Frame) -> None:
        """It gives no input."""

    def observe(self, state: State) -> None:
        for datagram in state_datagrams(state):
            try:
                self._socket.sendto(datagram, self._target)
            except OSError:
                self._unsent += 1

    def status(self) -> dict[str, Any]:
        return {"osc_out": show_address(self._target), "osc_unsent": self._unsent}

    def close(self) -> None:
        self._socket.close()


def state_datagrams(state: State) -> list[bytes]:
    messages = [_floats("/xrapp/time", [state.time]), *_person("/xrapp/me", state.me)]
    for other in state.others:
        messages += _person(f"/xrapp/peer/{_part(other.name)}", other)
    messages += map(_event, state.events)
    elements = (len(message).to_bytes(4, "big") + message for message in messages)
    return [_BUNDLE + batch for batch in wire.batches(elements, wire.MAX_DATAGRAM - len(_BUNDLE))]


def _person(prefix: str, person: Person) -> Iterator[bytes]:
    if person.head:
        yield _floats(f"{prefix}/head", person.head.position + person.head.rotation)
    for side, shown in zip(Side, person.hands):
        address = f"{prefix}/{side.label}"
        is_tracked = shown is not None and shown.status is HandStatus.TRACKED
        yield _floats(
            f"{address}/tracked", [is_tracked, shown.hand.confidence if shown and is_tracked else 0]
        )
        yield _floats(f"{address}/gestures", [bool(shown and each in shown.gestures) for each in _GESTURES])
        if shown:
            yield _floats(f"{address}/wrist", shown.hand.joints[WRIST])
            yield _floats(f"{address}/positions", shown.hand.positions)
            yield _floats(f"{address}/rotations", shown.hand.rotations)
    if person.body:
        yield _floats(f"{prefix}/body/positions", person.body.positions)
        yield _floats(f"{prefix}/body/rotations", person.body.rotations)
    for stream, sample in person.optional().items():
        yield from _fields(f"{prefix}/{stream.key}", stream.record, sample)


def _fields(prefix: str, record: Record, sample: object) -> Iterator[bytes]:
    """Each field is a message, and each row of a labelled one is a message by the name of its label."""
    labels = {field.of: field.value(sample) for field in record.fields if isinstance(field, Labels)}
    for field in record.fields:
        if field.name in labels:
            for label, row in zip(labels[field.name], field.value(sample)):
                if np.isfinite(row).all():  # One NaN would stay in a receiver's filters for good.
                    yield _floats(f"{prefix}/{_part(label)}", row)
        elif field.columns:
            yield _floats(f"{prefix}/{field.name}", field.value(sample))


def _floats(address: str, values: ArrayLike) -> bytes:
    """python-osc takes 2 us a float, and a person has 540 of them."""
    data = np.asarray(values, ">f4").tobytes()
    return _header(address, len(data) // 4) + data


@lru_cache(maxsize=2048)
def _header(address: str, count: int) -> bytes:
    return wire.osc_text(address) + wire.osc_text("," + "f" * count)


def _event(event: Event) -> bytes:
    """Return the details as names and values in turn, without those that no datagram has room for."""
    details = sorted(event.data.items())
    while True:
        builder = OscMessageBuilder(f"/xrapp/event/{_part(event.name)}")
        for name, value in details:
            builder.add_arg(_argument(name))
            builder.add_arg(_argument(value))
        if len(message := builder.build().dgram) <= _MAX_MESSAGE:
            return message
        details = details[:32]
        details.remove(max(details, key=lambda detail: len(str(detail))))


def _argument(value: object) -> int | float | str:
    """Return one of the three types that every OSC receiver knows."""
    if isinstance(value, int) and abs(value) < 1 << 31:
        return int(value)
    if isinstance(value, float) and abs(value) < 1e38:
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode().replace("\0", "")


@lru_cache(maxsize=2048)
def _part(name: str) -> str:
    """Escape all that has a meaning in an OSC address, or is not ASCII."""
    return quote(name, safe="", errors="replace")[:_MAX_PART] or "_"
