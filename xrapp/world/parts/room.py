"""What a World knows of its room: the values that scripts share, and what a merge needs to place a file."""

import json
from collections.abc import Callable
from typing import Any

from xrapp.errors import XrappError
from xrapp.snapshot import keys
from xrapp.world.part import Context, Part
from xrapp.world.tick import Tick

MAX_SHARED_BYTES = 256_000


class Room(Part):
    name = "room"
    stored = keys("shared", identity="_identity")

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.shared: dict[str, str] = {}
        """Each value as JSON."""
        self._identity: dict[str, Any] = {}
        """The ids of this run and of the room's clock. The snapshot takes them into each recording."""

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "share": self._share,
            "room_shared": self._set,
            "room_identity": self._identify,
            "room_lag": lambda tick, seconds: None,  # It is in the Frame for a merge to read.
        }

    def _share(self, tick: Tick, /, **values: Any) -> None:
        texts = self.shared | {key: json.dumps(value) for key, value in values.items()}
        if sum(len(key) + len(text) for key, text in texts.items()) > MAX_SHARED_BYTES:
            raise XrappError(f"A room shares up to {MAX_SHARED_BYTES:,} bytes. Remove a value with None.")
        for key, value in values.items():
            self._set(tick, key, value)
        tick.say("shared", **values)

    def _set(self, tick: Tick, key: str, value: Any) -> None:
        if value is None:
            self.shared.pop(key, None)
        else:
            self.shared[key] = json.dumps(value)

    def _identify(self, tick: Tick, run: str, clock: int) -> None:
        self._identity = {"run": run, "clock": clock}
