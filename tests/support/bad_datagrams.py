"""Datagrams that our own relay must shrug off."""

import random

from xrapp.net import wire

_BUNDLE = b"#bundle\0" + bytes(8)
HANGING_BUNDLE = _BUNDLE + (-4).to_bytes(4, "big", signed=True)
"""python-osc's parser never returns from this."""


def malformed_datagrams(real, count, seed=0):
    """Yield the known traps, noise, and cut or altered copies of the datagrams in `real`."""
    rng, nested = random.Random(seed), _BUNDLE
    for _ in range(600):
        nested = _BUNDLE + len(nested).to_bytes(4, "big") + nested
    traps = [
        HANGING_BUNDLE,
        nested,
        b"",
        b"/\xff\xfe\0,s\0\0\xff\0\0\0",
        b"/xr\0,f\0\0",
        wire.SEALED + b"\xff" * 4,
    ]
    for i in range(count):
        data = bytearray(rng.choice(real))
        if i % 20 == 0:
            yield traps[i // 20 % len(traps)]
        elif i % 4 == 0:
            yield rng.randbytes(rng.randrange(1500))
        elif i % 4 == 1:
            yield bytes(data[: rng.randrange(len(data))])
        elif i % 4 == 2:
            form = rng.choice([wire.HELLO, wire.COOKIE, wire.JOIN, wire.REFUSE, wire.SEALED])
            yield wire.wrap(form, rng.randbytes(rng.randrange(200)))
        else:
            data[rng.randrange(len(data))] ^= rng.randrange(1, 256)
            yield bytes(data)
