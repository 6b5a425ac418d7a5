"""What a marker file's reader hands over: its points as stored, and what the file says about them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError
from xrapp.spatial.types import Floats
from xrapp.tracking.analog import Analog, ForcePlates, TrialEvent

MAX_POINTS = 20_000
MAX_SAMPLES = 400_000_000
"""Frames times points: seven hours of 130 markers at 120 Hz."""
MAX_RATE = 100_000.0


class Timing(NamedTuple):
    """A steady clock."""

    rate: float
    start_time: float = 0.0
    first_frame: int = 1


@dataclass(eq=False)
class StoredPoints:
    """Points in the file's own unit and axes."""

    labels: list[str]
    values: Floats
    """(T, P, 3) float32, NaN where the file marks a gap. Zeros are judged later."""
    timing: Timing
    units: str = ""
    """As the file writes it, if it does."""
    usual_up: str = "Z"
    """The axis that this format has pointing up, unless a lab chose another."""
    declared_up: str = ""
    """The axis that the file names. Files are often wrong about it."""
    trusted_up: bool = False
    modelled: set[int] = field(default_factory=set)
    """Positions that the file marks as computed."""
    quantities: dict[int, str] = field(default_factory=dict)
    """The unit of each "point" that is an angle, a force or the like."""
    body_names: list[str] = field(default_factory=list)
    bodies: Floats = field(default_factory=lambda: np.empty((0, 0, 7)))
    """(T, B, 7)."""
    analog: Analog | None = None
    plates: ForcePlates | None = None
    events: tuple[TrialEvent, ...] = ()
    header: dict[str, Any] = field(default_factory=dict)


def check_size(path: Path, frames: int, points: int) -> None:
    """Refuse a trial that is empty or beyond the limits."""
    if points == 0:
        raise XrappError(f"{path} holds no markers. Export it again with the 3D trajectories.")
    if frames == 0:
        raise XrappError(f"{path} holds no whole frame. It may be cut: export or copy it again.")
    if points > MAX_POINTS or frames * points > MAX_SAMPLES:
        raise XrappError(
            f"{path} has {frames:,} frames of {points:,} points. The limits are {MAX_POINTS:,} points "
            f"and {MAX_SAMPLES:,} samples. Export it in parts."
        )


def is_rate(rate: float) -> bool:
    """Return whether a number could be a frame rate."""
    return 0.01 <= rate <= MAX_RATE
