"""What a headset can track besides the head and the hands. Only what a run asks for is opened."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from . import runtime as names
from .actions import Actions
from .api import Api, CallError
from .body import BodyTracker
from .face import FaceTracker
from .gaze import EyeTracker, GazeAction
from .runtime import Runtime
from .space import TrackingSpace


class Tracker(Protocol):
    def read(self, space: TrackingSpace, time: int) -> Any:
        """Return the sample at `time` in tracking space, or None if nothing was measured."""


_BY_EXTENSION: dict[str, Callable[[Api, Any, Actions], Tracker]] = {
    names.GAZE_ACTION: GazeAction,
    names.EYES: EyeTracker,
    names.FACE: FaceTracker,
    names.BODY: BodyTracker,
}


def open_trackers(runtime: Runtime, session: Any, actions: Actions) -> dict[str, tuple[str, Tracker]]:
    """Return the extension and the tracker for each field of a Frame that is asked for, and can be had."""
    found: dict[str, tuple[str, Tracker]] = {}
    for field in runtime.asked:
        for extension in names.SOURCES[field]:
            is_bound = extension != names.GAZE_ACTION or actions.gaze is not None
            if field not in found and extension in runtime.supported and is_bound:
                with suppress(CallError):  # It can still refuse, for want of the user's permission.
                    found[field] = extension, _BY_EXTENSION[extension](runtime.api, session, actions)
    return found
