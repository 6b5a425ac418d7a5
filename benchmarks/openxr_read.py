"""Our own time to read one frame from a headset: `xvfb-run -a python benchmarks/openxr_read.py`.

The test runtime plays the real Quest capture, with two controllers beside the hands. The time inside the
runtime is taken off, but not ctypes' cost of entering it, so the figures err on the high side.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from xrapp.formats.hands.emulator_capture import read_capture
from xrapp.tracking.frame import Controller, Frame

ROOT = Path(__file__).resolve().parents[1]
CAPTURE = ROOT.parent / "shared" / "data" / "hands" / "quest3_capture.json"


def own_time(runtime: Any, work: Callable[..., object], *arguments: object) -> float:
    began, inside = time.perf_counter(), runtime.seconds
    work(*arguments)
    return time.perf_counter() - began - (runtime.seconds - inside)


def read_with_wrappers(session: Any) -> None:
    """The same reads through pyopenxr's own functions. The hands' fail, so joints are only copied."""
    import xr

    handle, space, now = session._handle, session.space, session.time
    handle.instance = session._api.instance
    xr.locate_space(space._view, space.handle, now)
    xr.locate_views(handle, xr.ViewLocateInfo(xr.ViewConfigurationType.PRIMARY_STEREO, now, space.handle))
    xr.sync_actions(handle, session.controllers._info)
    for controller, tracker in zip(session.controllers.sides, session.trackers):
        asks = controller._asks
        xr.get_action_state_pose(handle, asks["grip"])
        xr.get_action_state_vector2f(handle, asks["stick"])
        for name in ("trigger", "squeeze"):
            xr.get_action_state_float(handle, asks[name])
        for name in ("primary", "secondary", "menu", "stick_click", "thumb_rests", "index_rests"):
            xr.get_action_state_boolean(handle, asks[name])
        for each in (controller._grip, controller._aim):
            xr.locate_space(each, space.handle, now)
        tracker._locate(tracker._handle, tracker._where, tracker._output)
        np.array([(*joint.pose.position, *joint.pose.orientation) for joint in tracker._buffer])


def main() -> None:
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    from headset_runs import bench

    frames = [frame for frame in read_capture(CAPTURE) if all(frame.hands)]
    for frame in frames:
        frame.controllers = tuple(Controller(hand.wrist, hand.wrist) for hand in frame.hands)
    rows = []
    with bench(validate=False, frames=frames * 3) as (runtime, run):
        driver, heads = run.driver, []
        # The head is read, and checked for a recentre, at the end of the wait.
        follow = driver._session._follow_head
        driver._session._follow_head = lambda: heads.append(own_time(runtime, follow))
        for _ in runtime.frames:
            frame = Frame(0.0)
            rest = own_time(runtime, driver.wait_frame) - heads[-1]
            ours = heads[-1] + own_time(runtime, driver.read, frame) + own_time(runtime, driver.acquire_eyes)
            peer = own_time(runtime, read_with_wrappers, driver._session)
            rows.append((ours, ours + rest + own_time(runtime, driver.submit), peer))
            assert all(frame.hands) and all(frame.controllers)
    names = (
        "head, views, images, both hands, both controllers",
        "the same with events, wait, begin and end",
        "the reads alone through pyopenxr's wrappers",
    )
    print(f"{f'{len(rows):,} frames, ms':<52}median   p99")
    for name, column in zip(names, np.transpose(rows) * 1e3):
        print(f"{name:<52}{np.median(column):.3f}    {np.percentile(column, 99):.3f}")


if __name__ == "__main__":
    main()
