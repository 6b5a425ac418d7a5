"""Time and memory of `xrapp bake` on the real clips, and how closely clips follow their files.

The peer is pybvh, which only parses the same files and computes their joint positions.
"""

import importlib.util
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.files import convert_files, open_file
from xrapp.motion.bake.contacts import find_contacts, sole_heights
from xrapp.motion.bake.files import prepare_clips
from xrapp.rig import humanoid
from xrapp.rig.retargeting import placement
from xrapp.spatial import quat

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RUNS = 3

# Each job reports its own peak, on a last line of its output. Windows has no `resource`.
_MEASURED = """
import atexit, sys, time
def report():
    try:
        import resource
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    except ImportError:
        peak = float("nan")
    print(time.process_time(), peak)
atexit.register(report)
from pathlib import Path
files = sorted(Path(sys.argv[2]).rglob("*.bvh"))
"""
JOBS = {
    "xrapp bake": "from xrapp.cli.main import main; main()",
    "xrapp, parse and pose only": "from xrapp.formats.clips.bvh import read_bvh; [*map(read_bvh, files)]",
    "pybvh, parse and pose only": "import pybvh; [pybvh.read_bvh_file(f).node_positions() for f in files]",
}


def time_jobs() -> None:
    print(
        f"{'data/locomotion, whole process':32}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}   (median of {RUNS})"
    )
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["bake", str(DATA / "locomotion"), "-o", str(Path(folder) / "library.npz")]
        for name, code in JOBS.items():
            if name.startswith("pybvh") and not importlib.util.find_spec("pybvh"):
                continue
            rows = []
            for _ in range(RUNS):
                start = time.perf_counter()
                result = subprocess.run(
                    [sys.executable, "-c", _MEASURED + code, *arguments], capture_output=True, check=True
                )
                rows.append((time.perf_counter() - start, *map(float, result.stdout.split()[-2:])))
            wall, cpu, peak = np.median(rows, axis=0)
            print(f"{name:32}{wall:8.1f}{cpu:8.1f}{peak / 2**20:9.0f}")


def largest_error(path: Path) -> tuple[float, float]:
    """Return the metres by which any joint of a clip is off its file's, floor aside, and the eyes' height."""
    opened = open_file(path)
    clip, actor, take = convert_files([opened])[0].clips[0], opened.actor, read_bvh(path)
    wanted = quat.rotate(placement.turn_up(actor.up), take.positions[:, list(actor.skeleton.joints.values())])
    errors = (
        clip.positions()[:, [humanoid.INDEX[name] for name in actor.skeleton.joints]] - wanted * actor.unit
    )
    errors[..., 1] -= np.median(errors[..., 1])
    return float(np.linalg.norm(errors, axis=-1).max()), humanoid.eye_height(clip.offsets)


def compare_with_files() -> None:
    print(f"\n{'file':36}{'largest joint error, mm':>24}{'eyes, m':>9}")
    for path in [*sorted(DATA.glob("bvh/*.bvh")), *sorted(DATA.glob("locomotion/*"))]:
        try:
            error, eyes = max(map(largest_error, sorted(path.glob("*.bvh")) if path.is_dir() else [path]))
            print(f"{path.name:36}{error * 1000:24.2f}{eyes:9.2f}")
        except XrappError:
            print(f"{path.name:36}{'refused: no humanoid':>24}")


def compare_floors() -> None:
    print(f"\n{'planted toes over the floor, cm':36}{'5 %':>6}{'median':>8}{'75 %':>6}")
    paths = sorted(DATA.glob("locomotion/*/*.bvh"))
    read = [file.clips[0] for file in convert_files([open_file(path) for path in paths])]
    for name, clips in (("as read", read), ("as baked", prepare_clips(paths).clips)):
        toes = np.concatenate([sole_heights(clip)[:, :2][find_contacts(clip)] for clip in clips]) * 100
        print("{:36}{:6.1f}{:8.1f}{:6.1f}".format(name, *np.percentile(toes, (5, 50, 75))))


if __name__ == "__main__":
    time_jobs()
    compare_with_files()
    compare_floors()
