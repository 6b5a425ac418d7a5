"""What the drivers of optical stages share: a thread that keeps a connection, and a bounded queue."""

import math
import re
import threading
import time
from collections import deque
from typing import Any

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.markers.axes import TO_Y_UP
from xrapp.formats.markers.datastream import WireError
from xrapp.formats.markers.sorting import turn_rotations
from xrapp.net.addresses import LOOPBACK, parse_address, show_address
from xrapp.net.wire import Address
from xrapp.spatial.types import Floats
from xrapp.tracking.driver import Driver
from xrapp.tracking.frame import Command, Frame
from xrapp.tracking.markers import MarkerFrame

MAX_POINTS = 4096
"""Of each kind in one frame."""
MAX_NAME = 200
MAX_QUEUED = 256
POLL_SECONDS = 0.1
STALL_SECONDS = 0.5
PATIENCE_SECONDS = 3.0
"""A connection that brings no frame for this long is made again."""
RETRY_SECONDS = 0.3

_FARTHEST = 1e4


class RefusalError(Exception):
    """A server understood a request and said no. The message is a sentence that quotes it."""


def stage_address(argument: str, port: int) -> Address:
    """Resolve `HOST`, `HOST:PORT`, `PORT` or nothing."""
    has_port = re.fullmatch(r"(\[.*\]:|[^:]*:)?\d+", argument) or re.fullmatch(r"[^:\[]*:[^:]*", argument)
    return parse_address(argument if has_port else f"{argument or LOOPBACK}:{port}")


def check_names(names: list[str]) -> tuple[str, ...]:
    """Return a stage's names, or refuse what no stage would send."""
    if len(names) > MAX_POINTS or any(len(name) > MAX_NAME for name in names):
        raise WireError(f"it names over {MAX_POINTS} things, or a name has over {MAX_NAME} letters")
    return tuple(names)


def to_stage_space(frame: MarkerFrame, up: str, metres: float) -> MarkerFrame:
    """Bring a frame from a server's unit and up axis to ours, in place. Absurd numbers become gaps."""
    if len(frame.unlabelled) > MAX_POINTS:
        raise WireError(f"a frame has over {MAX_POINTS} unlabelled points")
    matrix = (TO_Y_UP[up].T * metres).astype(np.float32)

    def convert(points: Floats) -> Floats:
        points = points @ matrix
        points[~(np.abs(points) < _FARTHEST).all(axis=1)] = np.nan
        return points

    frame.positions = convert(frame.positions)
    loose = convert(frame.unlabelled)
    frame.unlabelled = loose[np.isfinite(loose[:, 0])]
    if len(frame.bodies):
        is_turn = np.abs(np.linalg.norm(frame.bodies[:, 3:], axis=1) - 1) < 0.1
        frame.bodies[:, :3] = convert(frame.bodies[:, :3])
        frame.bodies[:, 3:] = turn_rotations(frame.bodies[:, 3:], TO_Y_UP[up])
        frame.bodies[~(is_turn & np.isfinite(frame.bodies[:, 0]))] = np.nan
    return frame


class StageDriver(Driver):
    """A subclass gives `session`, which connects and delivers frames until something goes wrong."""

    device = ""
    advice = ""
    """What to check when nothing answers."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._queue: deque[MarkerFrame] = deque(maxlen=MAX_QUEUED)
        self._closing = threading.Event()
        self._trouble = self._told = ("connecting", "")
        self._newest: MarkerFrame | None = None
        self._arrived = -math.inf
        self._began = time.perf_counter()
        self._clock_shift = 0.0
        self._received = self._dropped = self.refused = 0
        self._thread = threading.Thread(target=self._keep_connected, name=self.device, daemon=True)
        self._thread.start()

    def session(self) -> None:
        """Connect, and deliver frames while `carry_on()`. An error makes it start again."""
        raise NotImplementedError

    def carry_on(self) -> bool:
        """Return whether the session should go on. Raise TimeoutError once the server has gone quiet."""
        if time.perf_counter() - max(self._arrived, self._began) > PATIENCE_SECONDS:
            raise TimeoutError
        return not self._closing.is_set()

    def deliver(self, frame: MarkerFrame) -> None:
        """Queue a frame. Times always rise: after a restart they go on from the time that has passed."""
        now = time.perf_counter()
        if not abs(frame.time) < 1e12:
            raise WireError("a frame has no sensible time")
        if self._newest is not None:
            step, passed = frame.time + self._clock_shift - self._newest.time, now - self._arrived
            if -0.1 < step <= 0 and self._arrived > self._began and passed < STALL_SECONDS:
                return  # Repeated, or overtaken on the way.
            if not 0 < step < passed + 2 * PATIENCE_SECONDS:
                self._clock_shift += max(passed, 1e-3) - step
        frame.time += self._clock_shift
        self._dropped += len(self._queue) == MAX_QUEUED
        self._queue.append(frame)
        self._newest, self._arrived, self._trouble = frame, now, ("stalled", "It has stopped sending frames.")
        self._received += 1

    def start(self, window: Any | None) -> None:
        """Forget what arrived while the app was starting."""
        self._queue.clear()
        self._dropped = 0

    def read(self, frame: Frame) -> None:
        frame.markers += tuple(self._queue.popleft() for _ in range(len(self._queue)))
        status, detail = condition = self._condition()
        if condition != self._told:
            self._told = condition
            frame.commands += (Command.of("device_status", device=self.device, status=status, detail=detail),)
            if detail:
                warn(f"{self.device} at {show_address(self.address)} is {status}. {detail}")

    def status(self) -> dict[str, Any]:
        newest = self._newest or MarkerFrame(0.0)
        figures = {
            "address": show_address(self.address),
            "frames": self._received,
            "dropped": self._dropped,
            "refused": self.refused,
            "markers": f"{np.isfinite(newest.positions[:, 0]).sum()} of {len(newest.names)}",
            "unlabelled": len(newest.unlabelled),
        }
        return {self.device: self._condition()[0]} | {f"{self.device}_{k}": v for k, v in figures.items()}

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1.0)

    def _condition(self) -> tuple[str, str]:
        return ("streaming", "") if time.perf_counter() - self._arrived < STALL_SECONDS else self._trouble

    def _keep_connected(self) -> None:
        while not self._closing.is_set():
            self._began = time.perf_counter()
            try:
                with np.errstate(all="ignore"):
                    self.session()
            except (WireError, XrappError) as error:
                self.refused += 1
                self._trouble = ("unreadable", f"Connecting again, because {error}.")
            except RefusalError as error:
                self._trouble = ("refused", str(error))
            except TimeoutError:
                if self._trouble[0] != "stalled":
                    self._trouble = ("silent", f"No frames come. {self.advice}")
            except OSError:
                self._trouble = ("absent", f"Still trying. {self.advice}")
            self._closing.wait(RETRY_SECONDS)
