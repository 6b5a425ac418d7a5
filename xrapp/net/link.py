"""One end of a connection: it seals and opens datagrams, refuses replays, and carries a channel."""

from collections.abc import Iterable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from xrapp.net import wire
from xrapp.net.channel import Receiver, Sender
from xrapp.net.keys import LinkKeys

_WINDOW = 1024
"""How many datagrams may overtake one that is still accepted."""
_WHOLE_WINDOW = (1 << _WINDOW) - 1
_LAST_COUNTER = (1 << 32) - (1 << 20)


class Link:
    """A sealed blob is the connection's id, a counter, and records under AES-256-GCM."""

    def __init__(self, keys: LinkKeys, at_relay: bool) -> None:
        self.id = keys.id
        self.sender, self.receiver = Sender(), Receiver()
        self._sealer = AESGCM(keys.from_relay if at_relay else keys.to_relay)
        self._opener = AESGCM(keys.to_relay if at_relay else keys.from_relay)
        self._sent = 0
        self._highest = -1
        self._seen = 0  # Bit n stands for the counter n below the highest.

    @property
    def worn_out(self) -> bool:
        """Whether a counter nears its end, so that the link must give way to one with new keys."""
        return max(self._sent, self._highest) > _LAST_COUNTER

    @property
    def loss(self) -> float:
        """The share of the latest incoming datagrams that did not arrive."""
        recent = 16  # These may still be on their way.
        expected = min(self._highest + 1, _WINDOW) - recent
        return 1 - (self._seen >> recent).bit_count() / expected if expected > 0 else 0.0

    def seal(self, plain: bytes) -> bytes:
        header = self.id + self._sent.to_bytes(4, "little")
        self._sent += 1
        return header + self._sealer.encrypt(header + b"\0\0\0\0", plain, None)

    def open(self, blob: bytes) -> bytes:
        """Invert the other end's `seal`, once for each blob."""
        age = self._highest - int.from_bytes(blob[4:8], "little")
        if len(blob) < 24 or age >= _WINDOW or (age >= 0 and self._seen >> age & 1):
            raise wire.Malformed
        try:
            plain = self._opener.decrypt(blob[:8] + b"\0\0\0\0", blob[8:], None)
        except InvalidTag:
            raise wire.Malformed from None
        if age < 0:
            self._highest -= age
            self._seen = self._seen << min(-age, _WINDOW) & _WHOLE_WINDOW
        self._seen |= 1 << max(age, 0)
        return plain

    def datagrams(self, records: Iterable[bytes]) -> list[bytes]:
        """Return `records` in as few sealed datagrams as hold them."""
        return [wire.wrap(wire.SEALED, self.seal(batch)) for batch in wire.batches(records)]

    def poll(self, now: float) -> list[bytes]:
        """Return the datagrams that the channel needs sent."""
        records = self.receiver.poll() + self.sender.poll(now)
        return self.datagrams(records) if records else []
