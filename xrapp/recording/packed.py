"""People as the bytes that a recording holds, which become arrays several times as fast as objects do."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xrapp.hands.hand import ShownHand
from xrapp.recording import people_fields as fields
from xrapp.recording.cdr import Decoder, Encoder, Fixed
from xrapp.tracking.person import Person

Parts: TypeAlias = tuple[bytes, bytes, bytes, bytes]
"""The head, the left and right hand, and the body. What is absent is empty."""

_HEADER = bytes(4)


def _dtype(run: Fixed) -> np.dtype[Any]:
    found = re.findall(r"^(\w+)(?:\[(\d+)\])? (\w+)", run.text, re.MULTILINE)
    return np.dtype([(name, kind, (int(count),) if count else ()) for kind, count, name in found])


POSE, HAND, BODY = map(_dtype, (fields.POSE, fields.SHOWN_HAND, fields.BODY))
_SIDE_AT = HAND.fields["side"][1]  # type: ignore[index]


class PackedPerson(Person):
    """One whose head, hands and body are decoded only if someone asks for them."""

    __slots__ = ("parts",)

    def __init__(self, source: Decoder) -> None:
        self.time, self.jumps = source.fixed(fields.PERSON)
        self.name, self.avatar = source.text(), source.text()
        head, hands = source.raw(fields.POSE) if source.count() else b"", [b"", b""]
        for _ in range(source.count()):
            hand = source.raw(fields.SHOWN_HAND)
            hands[hand[_SIDE_AT]] = hand
        self.parts: Parts = (head, hands[0], hands[1], source.raw(fields.BODY) if source.count() else b"")

    def __getattr__(self, name: str) -> Any:
        """Python calls this only for a field that is not set yet."""
        if name in ("head", "hands", "body"):
            head, left, right, body = self.parts
            self.head = fields.read_pose(Decoder(_HEADER + head)) if head else None
            self.hands = _hand(left), _hand(right)
            self.body = fields.read_body(Decoder(_HEADER + body)) if body else None
        return object.__getattribute__(self, name)


def _hand(part: bytes) -> ShownHand | None:
    return fields.read_shown_hand(Decoder(_HEADER + part))[1] if part else None


def parts_of(person: Person) -> Parts:
    if isinstance(person, PackedPerson):
        return person.parts
    out = Encoder()
    fields.write_person(out, person)
    return PackedPerson(Decoder(b"".join(out.pieces))).parts


def records(parts: Sequence[bytes], dtype: np.dtype[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return one kind of part as a structured array (T,), with zeros where it is absent, and a mask."""
    nothing = bytes(dtype.itemsize)
    data = b"".join([part or nothing for part in parts])
    return np.frombuffer(data, dtype), np.fromiter(map(len, parts), bool, len(parts))
