"""How a connection begins: hello, cookie, join.

The relay remembers nothing of a caller until a join returns its cookie, which proves the caller's address,
and opens under the room key. A hello is padded, so that no answer to one is larger than it.
"""

import hmac
import secrets
import struct
from enum import IntEnum

from xrapp.net import wire
from xrapp.net.keys import NO_KEY, derive_link_keys
from xrapp.net.link import Link

COOKIE_SECONDS = 10.0

_HELLO = struct.Struct("<16sH78x")  # The caller's random value and version. The same in every version.
_REFUSE = struct.Struct("<16sHB")  # The same, with the relay's version and a reason.
_TICKET = struct.Struct("<16s16sd")  # Both random values, and when the relay made its own.
_COOKIE_BYTES = _TICKET.size + 16
_MAX_SPENT = 8192


class Rebuff(IntEnum):
    """Why a relay will not talk to a caller at all."""

    VERSION = 1
    WRONG_KEY = 2
    KEY_NEEDED = 3
    KEY_UNEXPECTED = 4


class Caller:
    """One attempt to connect."""

    def __init__(self, key: bytes, request: bytes) -> None:
        self._key, self._request = key, request
        self._random = secrets.token_bytes(16)
        self.datagram = wire.wrap(wire.HELLO, _HELLO.pack(self._random, wire.VERSION))
        """What to send until it is answered."""
        self.link: Link | None = None
        """The link that the relay will answer on, once it has sent a cookie."""

    def take_cookie(self, blob: bytes) -> None:
        if self.link or len(blob) != _COOKIE_BYTES or not blob.startswith(self._random):
            raise wire.Malformed
        self.link = Link(derive_link_keys(self._key, blob[:32]), at_relay=False)
        has_key = bytes([self._key != NO_KEY])
        self.datagram = wire.wrap(wire.JOIN, blob + has_key + self.link.seal(self._request))

    def read_refusal(self, blob: bytes) -> tuple[Rebuff, int]:
        """Return the reason and the relay's version."""
        random, version, reason = wire.unpack(_REFUSE, blob)
        if random != self._random or reason not in tuple(Rebuff):
            raise wire.Malformed
        return Rebuff(reason), version


class Gate:
    """The relay's side."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._secret = secrets.token_bytes(32)
        self._spent: dict[bytes, float] = {}  # A cookie that worked twice would use its keys twice.

    def answer_hello(self, blob: bytes, source: wire.Address, now: float) -> bytes:
        random, version = wire.unpack(_HELLO, blob)
        if version != wire.VERSION:
            return _refusal(random, Rebuff.VERSION)
        ticket = _TICKET.pack(random, secrets.token_bytes(16), now)
        return wire.wrap(wire.COOKIE, ticket + self._sign(ticket, source))

    def check_cookie(self, blob: bytes, source: wire.Address, now: float) -> None:
        """Refuse a join unless its cookie is fresh, unspent and was sent to `source`."""
        _, own_random, made = wire.unpack(_TICKET, blob)
        signature = self._sign(blob[: _TICKET.size], source)
        if not hmac.compare_digest(blob[_TICKET.size : _COOKIE_BYTES], signature):
            raise wire.Malformed
        if now - made > COOKIE_SECONDS or own_random in self._spent or len(self._spent) >= _MAX_SPENT:
            raise wire.Malformed

    def open_join(self, blob: bytes, now: float) -> tuple[Link, bytes] | bytes:
        """Return the link and request of a checked join, or the datagram that refuses its key."""
        link = Link(derive_link_keys(self._key, blob[:32]), at_relay=True)
        try:
            request = link.open(blob[_COOKIE_BYTES + 1 :])
        except wire.Malformed:
            if self._key == NO_KEY:
                return _refusal(blob[:16], Rebuff.KEY_UNEXPECTED)
            has_key = blob[_COOKIE_BYTES : _COOKIE_BYTES + 1] == b"\1"
            return _refusal(blob[:16], Rebuff.WRONG_KEY if has_key else Rebuff.KEY_NEEDED)
        self._spent[blob[16:32]] = now
        return link, request

    def forget_old(self, now: float) -> None:
        self._spent = {random: time for random, time in self._spent.items() if now - time <= COOKIE_SECONDS}

    def _sign(self, ticket: bytes, source: wire.Address) -> bytes:
        return hmac.digest(self._secret, ticket + repr(source).encode(), "sha256")[:16]


def _refusal(random: bytes, reason: Rebuff) -> bytes:
    return wire.wrap(wire.REFUSE, _REFUSE.pack(random, wire.VERSION, reason))
