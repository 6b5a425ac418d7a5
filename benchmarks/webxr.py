"""The webxr driver's delay, its cost to a tick, and its memory under faults: `benchmarks/webxr.py --faults`.

A process of its own stands in for the page, and sends a head and two hands at 72 Hz over loopback.
"""

import gc
import multiprocessing
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import xrapp
from xrapp_drivers.webxr.credentials import Pairing

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from browser_page import Page

RATE, SAMPLES = 72, 1440
STEP = 1e-4
"""Metres that the head moves in a sample, so that its place tells which one the script sees."""


def send_steadily(url: str, hands: dict[str, Any], sent: Any) -> None:
    page, start = Page(url), time.perf_counter()
    for index in range(SAMPLES):
        time.sleep(max(start + index / RATE - time.perf_counter(), 0))
        sample = page.pack(head=((index + 1) * STEP, 1.6, 0, 0, 0, 0, 1), **hands)
        sent[index] = time.perf_counter()
        page.socket.send(sample)
    time.sleep(0.2)


def send_badly(url: str, hands: dict[str, Any], rounds: int) -> None:
    page = Page(url, token=Pairing().token)  # Its wrong codes pause the pairing of others.
    for index in range(rounds):
        time.sleep(0.3)
        for late in range(22):
            page.send(time.perf_counter() - 0.3 + late / RATE, **hands)
        page.socket.send(b"malformed")
        Page(url, token=page.token)
        Page(url + "0")
        if index % 2:
            page.socket.send(bytes(20_000))
            page.thread.join()
        else:
            page.cut()
        page.connect()


def timed(work: Any, seconds: list[float]) -> Any:
    def call(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - began)
        return result

    return call


def summary(seconds: Any) -> str:
    return "median {:.3f}, 95 % {:.3f}, 99 % {:.3f} ms".format(*np.percentile(seconds, (50, 95, 99)) * 1000)


def main(folder: Path) -> None:
    from sample_hands import posed_hand

    from xrapp.rig.humanoid import Side

    processes = multiprocessing.get_context("spawn")
    with xrapp.run(inputs="webxr:0", headless=True, scene="demo", record=folder / "take.mcap") as run:
        driver, sent = run._link.loop.drivers[0], processes.RawArray("d", SAMPLES)
        hands = {side.label: posed_hand(side=side).joints for side in Side}
        costs: dict[str, list[float]] = {name: [] for name in ("read", "observe", "take_presented")}
        for name, seconds in costs.items():
            setattr(driver, name, timed(getattr(driver, name), seconds))
        page = processes.Process(target=send_steadily, args=(driver.url, hands, sent))
        page.start()
        seen: list[float] = []
        ticks: list[float] = []
        first_tick, others = 0, time.process_time() - time.thread_time()
        for state in run:
            ticks.append(now := time.perf_counter())
            if "head" not in run.lost():
                first_tick = first_tick or len(costs["read"])
                newest = round((state.origin.inverse() @ state.me.head).position[0] / STEP)
                seen += [now] * (newest - len(seen))
            if len(seen) == SAMPLES or not page.is_alive():
                break
        others = time.process_time() - time.thread_time() - others
        print(
            f"From the page to the script: {summary(np.array(seen) - sent[: len(seen)])}; a tick is 11.1 ms"
        )
        print(f"From one tick to the next, which a busy machine stretches: {summary(np.diff(ticks))}")
        on_time = np.mean(np.array(seen) - sent[: len(seen)] < 1 / 90 + 0.003)
        print(f"Within a tick and 3 ms: {100 * on_time:.1f} %")
        print(f"The driver in a tick: {summary(np.sum(list(costs.values()), axis=0)[first_tick:])}")
        print(f"All other threads, the recorder's too: {1000 * others / SAMPLES:.2f} ms of CPU a sample")
        for name in costs:
            delattr(driver, name)
        page.join()
        tracemalloc.start()
        for _ in range(4 * ("--faults" in sys.argv)):
            page = processes.Process(target=send_badly, args=(driver.url, hands, 20))
            page.start()
            run.wait_until(lambda _, page=page: not page.is_alive())
            gc.collect()
            print(f"After 20 more rounds of faults: {tracemalloc.get_traced_memory()[0] / 1e6:.2f} MB held")
        print(driver.status())


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
