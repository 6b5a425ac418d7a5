"""The openxr driver against the test runtime: alone, or in the whole app. Use these in `on_display` tests."""

import functools
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from xrapp.app.loop import Loop
from xrapp.hands.hinges import from_hinges
from xrapp.hands.poses import POSES
from xrapp.rig.humanoid import Side
from xrapp.settings import RunSettings
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import DriverOptions
from xrapp.tracking.frame import Frame
from xrapp.tracking.registry import open_driver

HEAD = Pose((0.3, 1.6, 0.2))
WRISTS = (Pose((0.1, 1.3, -0.15)), Pose((0.5, 1.3, -0.15)))


def standing(head=HEAD, **parts):
    """Return a Frame of someone who holds out both hands."""
    hands = tuple(from_hinges(side, WRISTS[side], POSES["relaxed"]) for side in Side)
    return Frame(0.0, head, **{"hands": hands} | parts)


@contextmanager
def runtime_of(**settings):
    """Yield the active test runtime, which gathers the app's warnings as `warned`."""
    from xr_runtime.runtime import active_runtime

    with (
        active_runtime(**{"frames": [standing()]} | settings) as runtime,
        mock.patch("xrapp_drivers.openxr.connection.RETRY_SECONDS", 0.005),
        warnings.catch_warnings(record=True) as runtime.warned,
    ):
        warnings.simplefilter("always")
        yield runtime


@functools.cache
def spare_window():
    from xrapp.render.window import Window

    return Window(size=(64, 64), visible=False)


class Bench:
    """Calls the driver as the loop does, but steps no World and draws nothing."""

    def __init__(self, driver):
        self.driver, self.commands, self.eyes, self.instant = driver, [], [], None

    @property
    def statuses(self):
        return [each.arguments["status"] for each in self.commands if each.name == "device_status"]

    def tick(self, count=1):
        for _ in range(count):
            self.instant, frame = self.driver.wait_frame(), Frame(0.0)
            self.driver.read(frame)
            self.commands += frame.commands
            self.eyes = self.driver.acquire_eyes()
            self.driver.submit()
        return frame

    def until_tracked(self):
        for _ in range(2000):
            if (frame := self.tick()).head and self.eyes:
                return frame
            time.sleep(0.002)
        raise AssertionError(f"the headset did not come back: {self.statuses}")


@contextmanager
def bench(run=None, **settings):
    """Yield the runtime and a Bench whose first frame is over, so that the next one has the focus."""
    with runtime_of(**settings) as runtime:
        driver = open_driver("openxr", "", DriverOptions(extra=run or {}))
        try:
            driver.start(spare_window())
            made = Bench(driver)
            made.tick()
            yield runtime, made
        finally:
            driver.close()


@contextmanager
def app(run=None, window_size=(160, 90), **settings):
    """Yield the runtime and the whole app's Loop. `run` holds RunSettings. The scene is a bare floor."""
    run = {"scene": Path(__file__).with_name("bare_floor.toml")} | (run or {})
    with runtime_of(**settings) as runtime, Loop(RunSettings(inputs=("openxr",), **run)) as loop:
        if loop.viewer is not None:
            loop.viewer.window.native.set_size(*window_size)
            for panel in loop.viewer.window.panels:
                panel.shown = False
        yield runtime, loop
