"""A runtime with a headset, and the search for one that has gone."""

import itertools
import threading

from xrapp.errors import XrappError

from . import remedies
from .actions import Actions
from .api import CallError
from .runtime import GAZE_ACTION, OPENGL, Runtime

RETRY_SECONDS = 1.0
_TRIES_AN_INSTANCE = 5
"""An instance may never see the headset come back, although it does not call itself lost."""


class Connection:
    """Making one raises XrappError unless there is a runtime that takes OpenGL, and a headset."""

    def __init__(self, asked: tuple[str, ...] = ()) -> None:
        self.runtime = Runtime(asked)
        try:
            if OPENGL not in self.runtime.extensions:
                raise XrappError(remedies.no_opengl(self.runtime.name))
            self.runtime.find_headset()
            self.actions = Actions(self.runtime.api, GAZE_ACTION in self.runtime.supported)
        except (XrappError, CallError) as error:
            self.runtime.close()
            if isinstance(error, CallError):
                raise XrappError(remedies.no_runtime(str(error))) from None
            raise


class Search:
    """Looks for the headset on a thread, because a runtime can take seconds to answer or to start."""

    def __init__(self, lost: Connection, is_instance_sound: bool) -> None:
        self.found: Connection | None = None
        """Set once, when the search has ended."""
        self._is_cancelled = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(lost, is_instance_sound), name="xrapp-headset-search", daemon=True
        )
        self._thread.start()

    def cancel(self) -> None:
        """Stop, and close whatever was found."""
        self._is_cancelled.set()
        self._thread.join(timeout=5.0)
        if self.found is not None:
            self.found.runtime.close()

    def _run(self, lost: Connection, is_instance_sound: bool) -> None:
        tries = _TRIES_AN_INSTANCE if is_instance_sound else 0
        for _ in range(tries) if lost.runtime.is_replaceable else itertools.count():
            if self._is_cancelled.wait(RETRY_SECONDS):
                break
            try:
                lost.runtime.find_headset()
            except XrappError:
                continue
            self.found = lost
            return
        lost.runtime.close()
        while not self._is_cancelled.wait(RETRY_SECONDS):
            try:
                self.found = Connection(lost.runtime.asked)
            except XrappError:
                continue
            return
