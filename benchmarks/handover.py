"""Hand-overs between two whole Worlds on a bad simulated network, and what props cost a tick."""

import statistics
import sys
import time
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from bad_link import AWFUL_WIFI, BAD_WIFI, Weather
from handovers import CUBE, TICK, Member, hand_at, hand_overs

from xrapp.world.objects.prop import Props
from xrapp.world.tick import Tick


def report(label: str, weather: Weather, seeds: int) -> None:
    outcomes = [outcome for seed in range(seeds) for outcome in hand_overs(20, seed, weather)]
    lags = [1000 * each.lag for each in outcomes]
    print(
        f"| {label} | {len(outcomes)} | {sum(each.agreed and each.events for each in outcomes)} "
        f"| {sum(each.dropped for each in outcomes)} | {1000 * max(each.jump for each in outcomes):.1f} "
        f"| {statistics.median(lags):.0f} / {max(lags):.0f} |",
        flush=True,
    )


def microseconds(member: Member) -> float:
    part, state, times = member.world.part(Props), member.state, []
    for _ in range(30):
        tick = Tick(member.frames[-1], TICK, state.me, [])
        began = time.perf_counter()
        part.step(tick)
        times.append(time.perf_counter() - began)
    return 1e6 * statistics.median(times)


def main() -> None:
    print("| Each person's link | Hand-overs | Agreed | Dropped | Largest jump, mm | Giver learns, ms |")
    print("|---|---|---|---|---|---|")
    report("10 % loss, 50 +/- 20 ms", BAD_WIFI, 10)
    report("20 % loss, 50 +/- 20 ms", AWFUL_WIFI, 5)
    with (
        patch("xrapp.world.objects.prop._OFFER_REACH", 0.0),
        patch("xrapp.interact.prop._WIDEST_GAP", 0.0),
    ):
        report("10 % loss, with no waiting or gliding", BAD_WIFI, 5)
    print("\n| Props | Resting, us a tick | One held | One flying |\n|---|---|---|---|")
    for count in (1, 20, 256):
        others = [{"id": str(i), "position": [1 + i % 16 / 4, 0.03, i // 16 / 4]} for i in range(count - 1)]
        member, costs = Member({"prop": [CUBE, *others]}), []
        for pose in ("flat", "pinch", "flat"):
            member.hold(0.2 if pose == "pinch" else 0.03, hand_at(CUBE["position"], pose))
            costs.append(f"{microseconds(member):.0f}")
        print(f"| {count} | {' | '.join(costs)} |")


if __name__ == "__main__":
    main()
