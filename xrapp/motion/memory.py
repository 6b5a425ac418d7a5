"""Snapshots of the matcher's parts, each of which keeps its whole memory in public attributes."""

from typing import Any

import numpy as np

from xrapp.errors import XrappError
from xrapp.snapshot import Snapshot


class Memory:
    """A part whose public attributes are numbers, text, arrays or other such parts, each of a fixed type.

    Attributes that start with an underscore are constants or scratch space, and are not stored.
    """

    def snapshot(self) -> Snapshot:
        return {name: _pack(value) for name, value in vars(self).items() if name[0] != "_"}

    def restore(self, snapshot: Snapshot) -> None:
        """Continue from `snapshot`. What it lacks, being from an older version, keeps its value."""
        for name, old in vars(self).items():
            if name[0] != "_" and name in snapshot:
                try:
                    setattr(self, name, _unpack(snapshot[name], old))
                except (TypeError, ValueError):
                    raise XrappError(
                        f"The stored body's {name!r} is damaged or from another version of xrapp. "
                        "Use the stored states (`xrapp view`, `xrapp convert`) instead."
                    ) from None


def _pack(value: Any) -> Any:
    if isinstance(value, Memory):
        return value.snapshot()
    if isinstance(value, complex):
        return [value.real, value.imag]
    return value.copy() if isinstance(value, np.ndarray | dict) else value


def _unpack(stored: Any, old: Any) -> Any:
    if isinstance(old, Memory):
        old.restore(stored)
        return old
    if isinstance(old, complex):
        return complex(*stored)
    if isinstance(old, np.ndarray):
        return np.array(stored, old.dtype).reshape(old.shape)
    return type(old)(stored)
