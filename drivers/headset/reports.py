"""Why a streaming headset's data is missing: as events, as rows of status and in the terminal."""

import math
import sys
import time
from collections import deque
from typing import Any

from xrapp.tracking.frame import Command

STREAMING = "streaming"
_LASTING = 1.0
"""Seconds that a status lasts before the terminal tells of it, so that a shaky link does not fill that."""
_REPEAT = 5.0
"""Seconds before the same cause of refusal is reported again."""


class Reports:
    """Any thread may call `refuse` and `note`."""

    def __init__(self, device: str, details: dict[str, str]) -> None:
        """`details` has a sentence for each status and each cause of a refusal."""
        self._device, self._details = device, details
        self._status = self._printed = "waiting"
        self._since = math.nan
        self._events: deque[dict[str, Any]] = deque(maxlen=256)
        self._refused: dict[str, int] = {}
        self._refused_at: dict[str, float] = {}

    def refuse(self, cause: str) -> None:
        self._refused[cause] = self._refused.get(cause, 0) + 1
        if (now := time.perf_counter()) - self._refused_at.get(cause, -math.inf) > _REPEAT:
            self._refused_at[cause] = now
            self.note("refused", cause=cause, detail=self._details[cause])

    def note(self, status: str, **details: Any) -> None:
        """Report something that happened, and that leaves the status as it is."""
        self._events.append({"status": status} | details)

    def step(self, status: str) -> tuple[Command, ...]:
        """Take a tick's status, and return its `device_status` commands."""
        if status != self._status or math.isnan(self._since):
            self._status, self._since = status, time.perf_counter()
            self.note(status, detail=self._details[status])
        if status != self._printed and time.perf_counter() - self._since > _LASTING:
            self._printed = status
            self._print(self._details[status])
        events = [self._events.popleft() for _ in range(len(self._events))]
        for event in events:
            if event["status"] in ("refused", "no_usb"):
                self._print(event["detail"])
        return tuple([Command.of("device_status", device=self._device, **event) for event in events])

    def rows(self) -> dict[str, Any]:
        rows: dict[str, Any] = {"status": self._status}
        if self._status != STREAMING:
            rows["cause"] = self._details[self._status]
        return rows | {f"refused: {cause}": count for cause, count in dict(self._refused).items()}

    def _print(self, detail: str) -> None:
        print(f"{self._device}: {detail}", file=sys.stderr, flush=True)
