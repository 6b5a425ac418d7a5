"""Hand-overs between two whole Worlds on a bad simulated network."""

import statistics
import sys
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from bad_link import AWFUL_WIFI, BAD_WIFI, Weather
from handovers import hand_overs


def report(label: str, weather: Weather, seeds: int) -> None:
    outcomes = [outcome for seed in range(seeds) for outcome in hand_overs(20, seed, weather)]
    lags = [1000 * each.lag for each in outcomes]
    print(
        f"| {label} | {len(outcomes)} | {sum(each.agreed and each.events for each in outcomes)} "
        f"| {sum(each.dropped for each in outcomes)} | {1000 * max(each.jump for each in outcomes):.1f} "
        f"| {statistics.median(lags):.0f} / {max(lags):.0f} |",
        flush=True,
    )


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


if __name__ == "__main__":
    main()
