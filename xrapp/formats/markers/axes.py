"""Finding a marker file's unit of length and up axis. What a file declares is only part of the evidence."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, suggest, warn
from xrapp.formats.markers.points import StoredPoints
from xrapp.spatial.types import Floats
from xrapp.tracking.trial import label_of

METRES = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
TO_Y_UP = {
    "Y": np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]]),
    "Z": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "X": np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]]),
    "-Y": np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, -1]]),
    "-Z": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-X": np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]),
}
"""For each up axis, the rotation from the file's axes to ours."""

_WORDS = {"millim": "mm", "centim": "cm", "decim": "dm", "met": "m", "inch": "in", "feet": "ft", "foot": "ft"}
_LEVELS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"toe|heel|ank|foot|^[lr]_?(hee|mt\d|fcc|fm\d|fal|cal|ft\d)",
        r"kne|^[lr]_?(fle|lfe|lfc|sk\d|shn)",
        r"asis|psis|sacr|pelv|waist|hip|^[lr]_?(asi|psi|[fb]wt|ias|ips|pv\d)",
        r"shoulder|acro|clav|stern|neck|^[lr]_?sho|^(c7|cv7|t1|strn)$",
        r"head|^[lr][fb]hd",
    )
]
"""Labels from the feet upwards."""


def parse_units(text: str) -> str | None:
    """Return the key in `METRES` for a unit as files and people write it."""
    text = text.strip(" ()[]").casefold()
    return text if text in METRES else next((v for k, v in _WORDS.items() if text.startswith(k)), None)


def check_units(text: str) -> str:
    """Return the unit that the user named, or refuse it."""
    units = parse_units(text)
    if units is None:
        raise XrappError(f"{text!r} is no unit of length. {suggest(text, METRES)}")
    return units


def check_up(text: str) -> str:
    """Return the up axis that the user named, or refuse it."""
    up = text.strip().upper().removeprefix("+")
    if up not in TO_Y_UP:
        raise XrappError(f"{text!r} is no up axis. {suggest(text, TO_Y_UP)}")
    return up


def find_units(path: Path, declared: str, labels: Sequence[str], sample: Floats) -> str:
    """Return the declared unit, unless it makes the markers' spread absurd. `sample` is (T, M, 3)."""
    units = parse_units(declared)
    low, high = bounds(sample)
    size = float(np.median(np.linalg.norm(high - low, axis=1))) if len(low) else 0.0
    if size == 0:
        return units or ("m" if np.abs(high).max(initial=0) < 30 else "mm")
    levels = [level for level, _ in _by_level(labels)]
    whole_body = bool(levels) and levels[0] == 0 and levels[-1] >= 3
    if units and (0.4 if whole_body else 0.015) < size * METRES[units] < 60:
        return units
    found = "m" if size < 30 else "cm" if whole_body and size < 400 else "mm"
    if found != units:
        claim = f"says {declared!r}, which does not suit its markers" if declared else "names no unit"
        warn(f"{path} {claim}, so it is read in {found}. Give --units to choose another.")
    return found


def find_up(path: Path, stored: StoredPoints, labels: Sequence[str], sample: Floats, has_floor: bool) -> str:
    """Return the up axis that best suits the file's word, the floor and an upright body.

    No one of them decides: people lie down, labs raise treadmills, and files name the wrong axis.
    `sample` is (T, M, 3) in metres, and `has_floor` is false where the origin is on the body.
    """
    if stored.trusted_up and stored.declared_up in TO_Y_UP:
        return stored.declared_up
    low, high = bounds(sample)
    upright = _upright_direction(labels, sample, high - low)

    def score(up: str) -> float:
        axis = TO_Y_UP[up][1]
        total = 0.75 * (up == stored.usual_up) + 0.75 * (up == stored.declared_up)
        total -= 1.5 * (up not in ("Y", "Z"))
        total += 2.5 * np.sign(upright @ axis) * (abs(upright @ axis) > 0.7)
        if has_floor and len(low):
            bottom, top = np.sort([low @ axis, high @ axis], axis=0)
            total -= 2.0 * (np.percentile(bottom, 10) < -0.1)
            total += 1.5 * (-0.1 <= np.percentile(bottom, 10) <= np.percentile(bottom, 75) < 0.2)
            total -= 2.0 * (np.percentile(top, 90) > 3.5 or np.ptp(np.percentile(bottom, [5, 95])) > 1.2)
        return float(total)

    best = max(TO_Y_UP, key=score)
    if not has_floor or not len(low) or upright @ TO_Y_UP[best][1] < 0.7:
        return best
    # Someone who lies along an axis looks upright too. To stand, their feet must be on the floor.
    levels = _lowest_and_highest(low, high, best)
    named = [up for up in (stored.declared_up, stored.usual_up) if up in ("Y", "Z")]
    for up in () if best == stored.usual_up else named:
        bottom, top = _lowest_and_highest(low, high, up)
        if up != best and bottom[0] > -0.1 and np.ptp(bottom) < 0.1 and top < min(1.7, bottom[0] + 1.0):
            is_raised = not -0.1 < levels[0][0] < 0.2
            is_still = np.ptp(np.percentile((low + high) / 2, [10, 90], axis=0), axis=0).max() < 0.03
            is_sure = is_still and stored.declared_up == stored.usual_up
            # Hardly any lab has another axis up than Y or Z.
            is_unlikely = is_raised or (is_still and best not in ("Y", "Z"))
            if is_sure or (is_unlikely and stored.declared_up != best):
                return up
            if is_still and stored.declared_up != best and bottom[0] < 0.2:
                warn(
                    f"{path} names no up axis, and may show someone who stands with {best} up or lies with "
                    f"{up} up. It is read with {best} up. If they lie, give --up {up}."
                )
                break
    return best


def _lowest_and_highest(low: Floats, high: Floats, up: str) -> tuple[Floats, float]:
    """Return the range (2,) of the lowest point's height in the frames' boxes, and the usual highest."""
    bottom, top = np.sort([low @ TO_Y_UP[up][1], high @ TO_Y_UP[up][1]], axis=0)
    return np.percentile(bottom, [10, 90]), float(np.median(top))


def bounds(sample: Floats) -> tuple[Floats, Floats]:
    """Return the corners of each frame's box, (T', 3) each, for the frames that show any point."""
    shown = sample[np.isfinite(sample).any(axis=(1, 2))]
    if shown.size == 0:
        return np.empty((0, 3)), np.empty((0, 3))
    return np.nanmin(shown, axis=1), np.nanmax(shown, axis=1)


def _by_level(labels: Sequence[str]) -> list[tuple[int, list[int]]]:
    plain = [label_of(label).replace(".", "_") for label in labels]
    found = [[i for i, label in enumerate(plain) if pattern.search(label)] for pattern in _LEVELS]
    found[0] = [i for i in found[0] if "shank" not in plain[i].casefold()]
    return [(level, columns) for level, columns in enumerate(found) if columns]


def _upright_direction(labels: Sequence[str], sample: Floats, extents: Floats) -> Floats:
    """Return the mean direction from the lowest to the highest part of the body, or zeros if unknown."""
    levels = [
        (level, columns) for level, columns in _by_level(labels) if np.isfinite(sample[:, columns]).any()
    ]
    if len(levels) >= 2:
        low, high = (np.nanmean(sample[:, levels[end][1]], axis=(0, 1)) for end in (0, -1))
        if levels[-1][0] - levels[0][0] > 1 or levels[0][0] < 3:
            return (high - low) / max(float(np.linalg.norm(high - low)), 0.1)
    # Without names, a cloud as tall and narrow as a person is taken for one.
    if len(extents) and sample.shape[1] >= 15:
        size = np.median(extents, axis=0)
        if 1.2 < size.max() < 2.3 and size.max() > 1.3 * np.median(size):
            return np.eye(3)[size.argmax()]
    return np.zeros(3)
