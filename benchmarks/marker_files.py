"""Marker files and streams: `python benchmarks/marker_files.py`, or `--hour` for fits of long files."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from xrapp.formats.markers import datastream as wire
from xrapp.formats.markers.c3d import read_c3d
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.tools.stream import TrialBlocks
from xrapp.tracking.trial import Trial
from xrapp_drivers.vicon import Decoder

MARKERS = Path(__file__).resolve().parents[2] / "shared" / "data" / "markers"

_MEASURED = """
import resource, sys
from xrapp.cli.main import main
try:
    main()
finally:
    use = resource.getrusage(resource.RUSAGE_SELF)
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
    print(use.ru_utime + use.ru_stime, peak)
"""


def milliseconds(call: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return statistics.median(times) * 1000


def reading() -> None:
    import c3d
    import ezc3d

    def with_c3d(path: Path) -> None:
        with path.open("rb") as file:
            list(c3d.Reader(file).read_frames())

    readers = {
        "xrapp, as stored": read_c3d,
        "xrapp, whole trial": read_trial,
        "ezc3d": lambda path: ezc3d.c3d(str(path)),
        "c3d": with_c3d,
    }
    files, times = sorted(MARKERS.rglob("*.c3d")), {name: {} for name in readers}
    for name, read in readers.items():
        for path in files:
            try:
                times[name][path] = milliseconds(partial(read, path))
            except Exception:  # Each peer refuses in its own way.
                continue
    shared = set.intersection(*map(set, times.values()))
    print(f"| Reader | Opens, of {len(files)} | ms for the {len(shared)} that all open |\n|---|---|---|")
    for name, own in times.items():
        print(f"| {name} | {len(own)} | {sum(own[path] for path in shared):.0f} |")


def streaming() -> None:
    blocks = TrialBlocks(read_trial(MARKERS / "body" / "cmu_02_01_walk.c3d"))
    data = b"".join(wire.packet(wire.block(*each) for each in blocks.frame(i)) for i in range(1000))
    decoder = Decoder()
    cost = milliseconds(lambda: [decoder.decode(each) for each in wire.take_packets(bytearray(data))])
    print(f"\nDecoding a Vicon frame of 41 markers, on the driver's thread: {cost:.0f} us")


def hour() -> None:
    """Linux only. The trial is a real one, played forwards and backwards."""
    source = read_trial(MARKERS / "body" / "cmu_01_01_jumps.c3d")
    there_and_back = np.concatenate([source.positions, source.positions[-2:0:-1]])
    everything = ["--report", *(f"--format={each}" for each in ("glb", "npz", "csv", "c3d"))]
    print("| Minutes at 120 Hz | From | To | CPU s | Peak MB |\n|---|---|---|---|---|")
    for minutes, suffix, more in ((15, ".c3d", []), (60, ".c3d", []), (60, ".trc", everything)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"long{suffix}"
            rows = np.arange(minutes * 60 * 120) % len(there_and_back)
            write_trial(path, Trial("long", 120, source.names, there_and_back[rows]))
            command = [sys.executable, "-c", _MEASURED, "fit", path, "-o", Path(folder) / "out.bvh", *more]
            seconds, peak = subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:]
        outputs = "BVH, GLB, npz, CSV, C3D and report" if more else "BVH"
        print(
            f"| {minutes} | {suffix} | {outputs} | {float(seconds):.0f} | {int(peak) / 1024:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hour", action="store_true")
    if parser.parse_args().hour:
        hour()
    else:
        reading()
        streaming()
