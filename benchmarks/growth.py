"""How a conversion grows with marks and trials: `python benchmarks/growth.py`. Linux only.

Each conversion runs in a process of its own, whose address space is capped.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import xrapp

CAP_BYTES = 2 << 30


def marks(run: "xrapp.Run", count: int) -> None:
    run.mark("notes", text="x" * 60_000)
    for number in range(count):
        run.mark("sample", number=number)
        run.wait(0.005)


def trials(run: "xrapp.Run", count: int) -> None:
    for number in range(count):
        run.add(f"target {number}", (0.0, 1.0, -0.4))
        run.wait(0.2)
        run.remove(f"target {number}")


def measured(*arguments: object) -> tuple[float, float]:
    """Return the processor seconds and the peak megabytes of one Python process."""
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    # The kernel's figure for a forked child starts at its parent's, so the parent stays small.
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(folder: Path) -> None:
    print("| Study | To | Seconds | Peak MB | Output MB |\n|---|---|---|---|---|")
    for study, counts in (("marks", (500, 5000)), ("trials", (60, 600))):
        for count in counts:
            take = folder / f"{study}{count}.mcap"
            measured(__file__, study, count, take)
            for suffix in (".npz", ".csv"):
                output = folder / f"{study}{count}{suffix}" / f"out{suffix}"
                seconds, peak = measured("-m", "xrapp", "convert", take, output)
                size = sum(each.stat().st_size for each in output.parent.iterdir()) / 2**20
                print(f"| {count:,} {study} | `{suffix}` | {seconds:.1f} | {peak:.0f} | {size:.1f} |")
            seconds, peak = measured("-c", "import sys, xrapp; xrapp.load(sys.argv[1])", take)
            print(f"| {count:,} {study} | `xrapp.load` | {seconds:.1f} | {peak:.0f} | |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        with xrapp.run(headless=True, record=sys.argv[3]) as made:
            {"marks": marks, "trials": trials}[sys.argv[1]](made, int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as name:
            main(Path(name))
