"""Who may connect, and the certificate for Wi-Fi. Both last between runs, so that a tab pairs only once."""

import hashlib
import hmac
import ipaddress
import math
import secrets
import ssl
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from xrapp.atomic import atomic_write
from xrapp.outputs import state_folder

TRIES = 5
_FIRST_PAUSE = 30.0
_VALID, _RENEWED = timedelta(days=825), timedelta(days=7)
"""The longest that Apple's browsers accept, and how long before its end a certificate is replaced."""


class Pairing:
    """A run has a new code. A page that gives it gets a token, which admits it to later runs too."""

    def __init__(self) -> None:
        self.code = f"{secrets.randbelow(10**6):06d}"
        path = _kept("token", lambda kept: len(kept) == 32, lambda: secrets.token_bytes(32))
        self.token = path.read_bytes().hex()
        self._wrong, self._locked_until = 0, -math.inf

    def refusal(self, code: str, token: str) -> str | None:
        """Return why a page is kept out, if it is. Wrong codes never lock out a page that has paired."""
        if _is_same(token, self.token):
            return None
        if not code:
            return "no_code"
        if time.monotonic() < self._locked_until:
            return "locked"
        if _is_same(code, self.code):
            return None
        self._wrong += 1
        if self._wrong % TRIES == 0:
            self._locked_until = time.monotonic() + _FIRST_PAUSE * 2 ** (self._wrong // TRIES - 1)
        return "wrong_code"


def tls_context(host: str) -> ssl.SSLContext:
    """Each address keeps its certificate, since a browser warns anew of one that it has not seen."""
    name = f"{hashlib.sha256(host.encode()).hexdigest()[:16]}.pem"
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(_kept(name, _is_usable, lambda: _new_certificate(host)))
    return context


def _is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _kept(name: str, is_sound: Callable[[bytes], bool], make: Callable[[], bytes]) -> Path:
    """Return a file that only this user can read, which is made anew if it is missing or unsound."""
    path = state_folder() / "webxr" / name
    if not path.is_file() or not is_sound(path.read_bytes()):
        with atomic_write(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(make())
    return path


def _is_usable(pem: bytes) -> bool:
    try:
        serialization.load_pem_private_key(pem, None)
        return x509.load_pem_x509_certificate(pem).not_valid_after_utc > datetime.now(UTC) + _RENEWED
    except ValueError:
        return False


def _new_certificate(host: str) -> bytes:
    """Return a private key and its self-signed certificate as PEM."""
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - timedelta(days=1)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "xrapp")])
    try:
        subject: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        subject = x509.DNSName(host.encode("idna").decode())
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _VALID)
        .add_extension(x509.SubjectAlternativeName([subject]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
