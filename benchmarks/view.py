"""How soon `xrapp view` can show an hour's recording, beside reading it all first."""

import tempfile
import time
from pathlib import Path

import numpy as np
from draw import crowd

from xrapp.recording.header import Header
from xrapp.recording.recorder import Recorder
from xrapp.tools.view.subject import open_subject
from xrapp.tracking.frame import Frame
from xrapp.world.state import Event

RATE, SECONDS = 90, 3600


def record(path: Path) -> None:
    """Write one person with tracked hands who keeps still, and an event every second."""
    recorder, state = Recorder(path, Header("0", 1e9), live=False), crowd(1)
    state.shapes = state.labels = ()
    for tick in range(RATE * SECONDS + 1):
        state.time, state.events = tick / RATE, () if tick % RATE else (Event.of("mark", label=str(tick)),)
        recorder.before_step(dict)
        recorder.after_step(Frame(state.time), state)
    recorder.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        record(path := Path(folder) / "hour.mcap")
        began = time.perf_counter()
        take = open_subject(path)
        take.state(0.0)
        print(f"{'first State, with the imports':34}{time.perf_counter() - began:8.2f} s")
        take.wait()
        print(f"{f'all {len(take.marks):,} events':34}{time.perf_counter() - began:8.2f} s")
        seeks = []
        for moment in np.random.default_rng(0).uniform(0, SECONDS, 200).tolist():
            began = time.perf_counter()
            take.state(moment)
            seeks.append(time.perf_counter() - began)
        print(f"{'a random seek, median':34}{np.median(seeks) * 1e3:8.2f} ms")


if __name__ == "__main__":
    main()
