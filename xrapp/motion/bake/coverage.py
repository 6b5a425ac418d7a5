"""Which speeds and turns a set of clips holds, and which it lacks."""

import math
from collections.abc import Sequence

import numpy as np

from xrapp.motion.bake.contacts import velocities
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import HIPS
from xrapp.rig.spans import runs
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

# Gaits by their speed in m/s.
_STILL = 0.15
_GAITS = {"slow walk": (0.3, 0.8), "walk": (0.8, 1.7), "jog": (1.7, 2.8), "run": (2.8, math.inf)}
_ENOUGH = 1.5
"""Seconds of a steady motion below which the matcher must jump about in it."""


def measure_coverage(clips: Sequence[Clip]) -> dict[str, tuple[float, str]]:
    """Return how much the clips hold of each kind of motion, with its unit: "s", or "times".

    Left and right count together, since every clip is also used mirrored.
    """
    totals: dict[str, tuple[float, str]] = {}
    for clip in clips:
        for kind, (amount, unit) in _measure(clip).items():
            totals[kind] = (totals.get(kind, (0.0, unit))[0] + amount, unit)
    return totals


def describe_coverage(clips: Sequence[Clip]) -> list[str]:
    held: list[str] = []
    scarce: list[str] = []
    lacking: list[str] = []
    for kind, (amount, unit) in measure_coverage(clips).items():
        if amount < 0.3:
            lacking.append(kind)
        elif unit == "s":
            (held if amount >= _ENOUGH else scarce).append(f"{kind}: {amount:.{int(amount < 10)}f} s")
        else:
            held.append(f"{kind}: {amount:.0f}")
    lines = ["The library holds:", *(f"  {each}" for each in held)] if held else []
    lines += ["It has little of:", *(f"  {each}" for each in scarce)] if scarce else []
    return lines + (
        ["It lacks:", *(f"  {each}" for each in lacking)]
        if lacking
        else ["It lacks none of the usual speeds and turns."]
    )


def _measure(clip: Clip) -> dict[str, tuple[float, str]]:
    heading = np.unwrap(quat.heading(clip.rotations[:, HIPS]))
    # Over a whole stride, the hips' sway and swing cancel.
    velocity = quat.rotate(quat.from_heading(-heading), velocities(clip.hips, clip.rate, 0.8))
    speed = np.hypot(velocity[:, 0], velocity[:, 2])
    bearing = np.degrees(np.abs(np.arctan2(velocity[:, 0], -velocity[:, 2])))
    turning = np.degrees(velocities(heading, clip.rate, 1.0))
    straight = np.abs(turning) < 25
    seconds = {"standing": (speed < _STILL) & straight}
    for gait, (low, high) in _GAITS.items():
        speeds = f"{low:g} to {high:g} m/s" if high < math.inf else f"over {low:g} m/s"
        seconds[f"straight {gait}, {speeds}"] = straight & (bearing < 35) & (speed >= low) & (speed < high)
    for way, within in (("sideways", np.abs(bearing - 90) < 35), ("backwards", bearing > 145)):
        seconds[f"{way} at 0.3 to 1.3 m/s"] = straight & within & (speed >= 0.3) & (speed < 1.3)
        seconds[f"{way} at over 1.3 m/s"] = straight & within & (speed >= 1.3)
    counts = dict.fromkeys(("starts", "stops"), 0)
    for start, end in runs(speed >= 2 * _STILL):
        if speed[start:end].max() > 0.6:
            counts["starts"] += start > 0 and speed[max(start - round(clip.rate), 0) : start].min() < _STILL
            counts["stops"] += end < len(clip) and speed[end : end + round(clip.rate)].min() < _STILL
    counts |= _count_turns(turning, speed, clip.rate)
    found = {kind: (float(mask.sum() / clip.rate), "s") for kind, mask in seconds.items()}
    return found | {kind: (float(count), "times") for kind, count in counts.items()}


def _count_turns(turning: Floats, speed: Floats, rate: float) -> dict[str, int]:
    paces, sizes = ("on the spot", "at a walk", "at a jog or run"), ("30 to 70", "70 to 130", "over 130")
    counts = {f"turns of {size} degrees {pace}": 0 for pace in paces for size in sizes}
    for start, end in runs(turning > 20) + runs(turning < -20):
        degrees = abs(turning[start:end].sum() / rate)
        around = speed[max(start - round(rate / 2), 0) : end + round(rate / 2)].max()
        if degrees >= 30:
            size, pace = (
                sizes[int(np.digitize(degrees, (70, 130)))],
                paces[int(np.digitize(around, (0.45, 1.7)))],
            )
            counts[f"turns of {size} degrees {pace}"] += 1
    return counts
