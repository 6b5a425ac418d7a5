"""Start-up, an hour's run and its conversion: `python benchmarks/long_day.py [start] [hour]`. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tick import busy_script

XRAPP = [sys.executable, "-m", "xrapp"]
HOUR = 3600


def timed(*arguments: object, **environment: str) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of one command."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [*XRAPP, *map(str, arguments)], env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def start_up(folder: Path) -> None:
    """Each time is the whole command, which draws its first frame into a file and ends."""
    cache = {"XRAPP_CACHE": str(folder / "cache")}
    first_frame = (
        "run",
        "--headless",
        "--scene",
        "demo",
        "--seconds",
        0.01,
        "--screenshot",
        folder / "first.png",
    )
    print(f"| First start, with an empty cache | {timed(*first_frame, **cache)[0]:.1f} s |", flush=True)
    print(
        f"| Warm start, median of 5 | {sorted(timed(*first_frame, **cache)[0] for _ in range(5))[2]:.1f} s |"
    )
    print(
        f"| `xrapp --help`, median of 5 | {sorted(timed('--help')[0] for _ in range(5))[2]:.2f} s |",
        flush=True,
    )


def long_run(folder: Path) -> None:
    from xrapp.app.loop import Loop
    from xrapp.settings import RunSettings

    take, script, sizes = folder / "hour.mcap", folder / "busy.toml", []
    script.write_text(busy_script(HOUR))
    settings = RunSettings(
        inputs=(f"simulator:{script}",), scene=Path("demo"), headless=True, record=take, seconds=HOUR
    )
    with Loop(settings) as loop:
        for tick, _ in enumerate(loop, 1):
            if tick % (90 * 600) == 0:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                sizes.append(f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.0f}")
    print(f"| Memory after each ten minutes of an hour's recording | {', '.join(sizes)} MB |")
    print(f"| Its file | {take.stat().st_size / 2**20:,.0f} MB |", flush=True)
    for output, options in (("hour.npz", ()), ("raw.npz", ("--raw",)), ("hour.csv", ())):
        seconds, megabytes = timed("convert", take, folder / output, *options)
        print(
            f"| `convert hour.mcap {' '.join((output, *options))}` | {seconds:.0f} s, {megabytes:,.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    print("| | |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        for part in sys.argv[1:] or ("start", "hour"):
            {"start": start_up, "hour": long_run}[part](Path(name))
