"""What a recording loses to real faults, and what is said: `python benchmarks/faults.py`. Linux only."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import xrapp

TICK = 1 / 90


def start(take: Path, *options: str, largest: int = resource.RLIM_INFINITY) -> subprocess.Popen[str]:
    """Start recording the demo room. A file that grows past `largest` bytes meets a full disk."""
    run = [sys.executable, "-m", "xrapp", "run", "--headless", "--scene", "demo", "--record", str(take)]
    child = subprocess.Popen([*run, *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (largest, largest))
    return child


def last_words(child: subprocess.Popen[str]) -> str:
    return " ".join(child.communicate()[0].splitlines()[-2:])


def signalled(folder: Path, number: signal.Signals) -> None:
    losses = []
    for attempt in range(5):
        take = folder / f"{number.name}{attempt}.mcap"
        child = start(take, "--realtime", "--seconds", "120")
        while not take.exists() or take.stat().st_size < 50_000:
            assert child.poll() is None, last_words(child)
            time.sleep(0.05)
        time.sleep(1 + 0.11 * attempt)  # Spreads the attempts over the time between two writes.
        sent = time.time()
        child.send_signal(number)
        said, arrays = last_words(child), xrapp.load(take)
        losses.append(max(0.0, sent - arrays["utc_start"] - arrays["time"][-1] - TICK))
    print(f"{number.name}: at most {max(losses):.2f} s lost in 5 tries. {said}", flush=True)


def full_disk(folder: Path) -> None:
    said = last_words(start(folder / "full.mcap", "--seconds", "120", largest=2**21))
    print(f"Full disk: {xrapp.load(folder / 'full.mcap')['time'][-1]:.1f} s open. {said}", flush=True)


def damaged_cache(folder: Path, cache: Path) -> None:
    files = [path for path in cache.rglob("*") if path.is_file()]
    for path in files:
        os.truncate(path, path.stat().st_size // 2)
    said = start(folder / "after.mcap", "--seconds", "10").communicate()[0]
    before, after = (xrapp.load(folder / name) for name in ("before.mcap", "after.mcap"))
    moving = [key for key in before if key.endswith(("positions", "rotations"))]
    same = sum(np.array_equal(before[key], after[key], equal_nan=True) for key in moving)
    print(f"{len(files)} cache files cut in half: {same} of {len(moving)} pose arrays as before.\n{said}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        os.environ["XRAPP_CACHE"] = str(Path(name) / "cache")
        start(Path(name) / "before.mcap", "--seconds", "10").communicate()
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            signalled(Path(name), each)
        full_disk(Path(name))
        damaged_cache(Path(name), Path(name) / "cache")
