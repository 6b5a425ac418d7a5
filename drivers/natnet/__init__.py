"""`natnet:HOST[:PORT]`: markers and rigid bodies from OptiTrack's Motive, over NatNet 3 and 4."""

from .driver import open_driver

__all__ = ["open_driver"]
