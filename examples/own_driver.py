"""A driver of one's own: a head tracker with a button, which a thread reads at the device's own rate."""

import math
import queue
import threading
import time
from collections.abc import Iterator

import xrapp


def read_device() -> Iterator[tuple[float, float, bool]]:
    """Stand in for a vendor's library: yield a time, a heading in radians and whether the button is down."""
    for sample in range(150):
        time.sleep(0.01)
        yield sample / 100, 0.8 * math.sin(sample / 30), sample == 50


class HeadTracker(xrapp.Driver):
    def __init__(self) -> None:
        self._samples: queue.SimpleQueue[tuple[float, float, bool]] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._head: xrapp.Pose | None = None
        self._time = math.nan

    def start(self, window: object) -> None:
        self._thread.start()

    def read(self, frame: xrapp.Frame) -> None:
        """Give the newest pose, and every press. A tick must never wait for a device."""
        while not self._samples.empty():
            self._time, heading, is_pressed = self._samples.get()
            self._head = xrapp.Pose.on_floor(0, 0, heading) @ xrapp.Pose((0.0, 1.6, 0.0))
            if is_pressed:
                frame.commands += (xrapp.Command.of("mark", label="button"),)
        frame.head, frame.device_time = self._head, self._time

    @property
    def finished(self) -> bool:
        return not self._thread.is_alive() and self._samples.empty()

    def _listen(self) -> None:
        for sample in read_device():
            self._samples.put(sample)


with xrapp.run(drivers=[HeadTracker()], command_line=True) as run:
    run.wait_for("mark", label="button")
    print("The button was pressed. Not tracked:", *run.lost())
    for _ in run:
        pass
