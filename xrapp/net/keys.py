"""Room keys: making one, reading the user's, and deriving each connection's own from it."""

import os
import re
import secrets
import unicodedata
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from xrapp.errors import XrappError
from xrapp.files import read_text

NO_KEY = bytes(32)
"""What a room without a key uses in its place. Everyone knows it, so it protects nothing."""

_PREFIX = "xrapp-key-"
_SHORTEST_PHRASE = 8


class LinkKeys(NamedTuple):
    """What the two ends of one connection share."""

    id: bytes
    to_relay: bytes
    from_relay: bytes


def new_key() -> str:
    """Return a random room key as text."""
    return _PREFIX + secrets.token_hex(32)


def load_key(key_file: Path | None = None) -> bytes:
    """Return the key in `key_file`, or else the one in XRAPP_KEY, or else `NO_KEY`."""
    if key_file is not None:
        return parse_key(read_text(key_file, limit=1 << 20), str(key_file))
    text = os.environ.get("XRAPP_KEY")
    return parse_key(text, "XRAPP_KEY") if text else NO_KEY


def parse_key(text: str, source: str) -> bytes:
    """Turn what `new_key` made, or a typed phrase, into 32 bytes. No message shows the text."""
    text = unicodedata.normalize("NFC", text.strip())
    # A title or quotes round a made key must not turn it into a phrase, and so into another key.
    if made := set(re.findall(rf"{_PREFIX}(\w*)", text.lower())):
        if len(made) > 1:
            raise XrappError(f"{source} holds more than one key. Keep one.")
        if not re.fullmatch("[0-9a-f]{64}", digits := made.pop()):
            raise XrappError(f"The key in {source} is cut or altered. Copy the whole line again.")
        return bytes.fromhex(digits)
    if len(text) < _SHORTEST_PHRASE:
        raise XrappError(
            f"The key in {source} has fewer than {_SHORTEST_PHRASE} characters. Make one with: xrapp key"
        )
    phrase = text.encode(errors="backslashreplace")
    return Scrypt(salt=b"xrapp room key", length=32, n=1 << 15, r=8, p=1).derive(phrase)


def derive_link_keys(room_key: bytes, randoms: bytes) -> LinkKeys:
    """Derive a key for each direction from the room key and both sides' fresh random values."""
    material = HKDF(SHA256(), length=68, salt=randoms, info=b"xrapp link 1").derive(room_key)
    return LinkKeys(material[:4], material[4:36], material[36:])
