"""The ways in which a person opens, holds and closes a hinged door, as curves over the time of the contact.

Each is told for a hinge on the person's left, in a space with the hinge at 0, the closed leaf along +x and
the person at first on the +z side. The body's place is given from the handle, so it suits any width of door.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xrapp.interact.leaves import INSET, STANDOFF
from xrapp.motion import floor
from xrapp.motion.database import Database
from xrapp.motion.floor import Complexes
from xrapp.motion.generated.signals import RATE, smooth
from xrapp.motion.touches import Touch, touches_of
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Floats

USUAL_WIDTH = 0.9
GENERATED = "generated_take"
"""The tag of the takes that show the techniques below."""
_LEAST_OPENING = math.radians(15)


@dataclass(frozen=True, slots=True, eq=False)
class Technique:
    """The curves (H,) are at 60 Hz, for a leaf of the usual width."""

    kind: str
    """push, pull, hold or close."""
    swing: int
    """1 if the leaf opens towards the person, and -1 if away."""
    hand: Side | None
    """None takes a double door's two handles."""
    angles: Floats
    """The leaf's, in radians."""
    offsets: Complexes
    """The root from the grip point."""
    headings: Floats
    """Radians to the left."""
    face: int = 1
    """-1 takes the handle on the far face of the closed leaf."""
    take: int = -1
    """The frame of the database at which a user's clip of it begins, which then suits only one `hinge`."""
    hinge: int = 0
    """1 for the left, -1 for the right, and 0 for either."""


def grip_points(width: float | Floats, swing: int, face: int, angles: Floats) -> Complexes:
    return (width - INSET + 1j * face * STANDOFF) * np.exp(1j * swing * angles)


def _through(times: Floats, values: NDArray[Any]) -> NDArray[Any]:
    """Return a smooth curve through keys, from time 0 to the last key but one. Equal keys are a rest."""
    slopes, steps = np.gradient(values, times), np.diff(values)
    slopes[:-1][steps == 0] = slopes[1:][steps == 0] = 0
    frames = np.arange(round(times[-2] * RATE) + 1) / RATE
    i = np.clip(np.searchsorted(times, frames, "right") - 1, 0, len(times) - 2)
    span = np.diff(times)[i]
    u = (frames - times[i]) / span
    bends = (1 - u) * slopes[i] - u * slopes[i + 1]
    return values[i] + steps[i] * u * u * (3 - 2 * u) + span * u * (1 - u) * bends


def _keyed(
    kind: str, swing: int, hand: Side | None, *keys: tuple[float, float, float, float, float], face: int = 1
) -> Technique:
    """A key is seconds, the leaf's degrees, the root's x and z, and its heading in degrees.

    The first and the last key lie outside the contact, and say how the body comes and goes.
    """
    times, degrees, x, z, headings = np.array(keys, float).T
    angles = _through(times, np.radians(degrees)).clip(0)
    offsets = _through(times, x + 1j * z) - grip_points(USUAL_WIDTH, swing, face, angles)
    return Technique(kind, swing, hand, angles, offsets, _through(times, np.radians(headings)), face)


# fmt: off
TECHNIQUES = (
    # A pusher only slows down: the elbow gives while the lever turns, and the leaf then goes with the walk.
    _keyed(
        "push", -1, Side.RIGHT,
        (-0.3, 0, 0.58, 0.74, 0), (0, 0, 0.57, 0.55, 2), (0.17, 0, 0.565, 0.46, 4),
        (0.45, 11, 0.555, 0.34, 7), (0.75, 31, 0.545, 0.13, 12), (1.05, 55, 0.54, -0.14, 15),
        (1.35, 76, 0.54, -0.46, 10),
    ),
    _keyed(
        "push", -1, Side.LEFT,
        (-0.3, 0, 0.76, 0.71, -8), (0, 0, 0.73, 0.53, -17), (0.17, 0, 0.71, 0.45, -19),
        (0.45, 11, 0.67, 0.34, -19), (0.75, 30, 0.62, 0.14, -12), (1.1, 58, 0.58, -0.18, 0),
        (1.4, 78, 0.56, -0.5, 3),
    ),
    # As in a capture: in 0.9 s the hips give way by 0.27 m and turn towards the hinge, to face the way in.
    _keyed(
        "pull", 1, Side.LEFT,
        (-0.3, 0, 0.98, 0.5, 12), (0, 0, 0.97, 0.45, 16), (0.15, 0, 0.975, 0.46, 18),
        (0.45, 8, 1.01, 0.55, 28), (0.75, 25, 1.04, 0.67, 46), (1.05, 46, 1.01, 0.72, 62),
        (1.35, 66, 0.88, 0.65, 62),
    ),
    # Where there is no room beside the door, the way to give is straight back.
    _keyed(
        "pull", 1, Side.RIGHT,
        (-0.3, 0, 0.66, 0.5, 0), (0, 0, 0.66, 0.46, 0), (0.15, 0, 0.66, 0.46, 0), (0.5, 8, 0.67, 0.58, 6),
        (0.9, 27, 0.69, 0.84, 22), (1.25, 49, 0.69, 1.02, 38), (1.55, 67, 0.69, 1.03, 34),
    ),
    _keyed(
        "push", -1, None,
        (-0.3, 0, 0.79, 0.73, 0), (0, 0, 0.79, 0.55, 0), (0.17, 0, 0.79, 0.47, 0), (0.45, 10, 0.79, 0.35, 0),
        (0.7, 26, 0.79, 0.17, 0), (0.95, 46, 0.79, -0.08, 0), (1.25, 68, 0.79, -0.42, 0),
    ),
    _keyed(
        "pull", 1, None,
        (-0.3, 0, 0.79, 0.5, 0), (0, 0, 0.79, 0.46, 0), (0.15, 0, 0.79, 0.46, 0), (0.5, 8, 0.79, 0.58, 0),
        (0.85, 25, 0.79, 0.8, 0), (1.15, 44, 0.79, 0.96, 0), (1.45, 62, 0.79, 1.0, 0),
    ),
    # A holder ends beyond the leaf's edge, out of the way of the leaf and of whoever comes.
    _keyed(
        "hold", -1, Side.LEFT,
        (-0.3, 0, 0.76, 0.71, -8), (0, 0, 0.73, 0.53, -17), (0.17, 0, 0.71, 0.45, -19),
        (0.45, 11, 0.67, 0.34, -19), (0.75, 31, 0.62, 0.16, -12), (1.1, 56, 0.58, -0.14, 0),
        (1.55, 80, 0.55, -0.58, 24), (2.0, 90, 0.44, -0.98, 76), (2.5, 90, 0.18, -1.21, 136),
        (3.1, 90, -0.04, -1.24, 178), (3.4, 90, -0.04, -1.24, 178),
    ),
    _keyed(
        "hold", 1, Side.RIGHT,
        (-0.3, 0, 0.62, 0.5, 0), (0, 0, 0.62, 0.46, 0), (0.15, 0, 0.62, 0.46, 0), (0.65, 13, 0.59, 0.65, -4),
        (1.2, 41, 0.41, 0.97, -18), (1.75, 69, 0.08, 1.14, -40), (2.25, 86, -0.19, 1.14, -52),
        (2.7, 90, -0.28, 1.11, -52), (3.0, 90, -0.28, 1.11, -52),
    ),
    # One walks the leaf shut from behind it, or draws it after oneself through the doorway.
    _keyed(
        "close", 1, Side.LEFT,
        (-0.3, 90, -0.25, 1.22, -55), (0, 90, -0.19, 1.21, -58), (0.1, 90, -0.17, 1.21, -60),
        (0.55, 74, 0.07, 1.19, -66), (1.05, 44, 0.45, 1.01, -54), (1.55, 13, 0.69, 0.68, -30),
        (2.0, 0, 0.74, 0.5, -16), (2.2, 0, 0.74, 0.5, -16), (2.5, 0, 0.74, 0.5, -16),
    ),
    _keyed(
        "close", 1, Side.LEFT,
        (-0.3, 90, 0.62, 0.74, 45), (0, 90, 0.55, 0.64, 48), (0.1, 90, 0.535, 0.61, 51),
        (0.6, 77, 0.52, 0.38, 76), (1.15, 49, 0.51, 0.04, 115), (1.7, 18, 0.55, -0.3, 153),
        (2.2, 0, 0.6, -0.49, 172), (2.4, 0, 0.6, -0.49, 172), (2.7, 0, 0.6, -0.49, 172),
        face=-1,
    ),
)
# fmt: on


@lru_cache(maxsize=2)
def captured_techniques(database: Database) -> tuple[Technique, ...]:
    """Return a technique for each push and pull that a user's clips and their mirror images show."""
    found = (
        _captured(database, int(start), touch)
        for clip, start in zip(database.clips, database.starts)
        if all(tag.name != GENERATED for tag in clip.tags)
        for touch in touches_of(clip)
        if touch.kind in ("push", "pull") and any(touch.hands)
    )
    return tuple(filter(None, found))


def _captured(database: Database, start: int, touch: Touch) -> Technique | None:
    """A clip holds no door, so the hand is taken to be on one of the usual width."""
    frames, swing = slice(start + touch.first, start + touch.last + 1), 1 if touch.kind == "pull" else -1
    hand, headings = floor.flatten(smooth(touch.path, 0.05)), database.heading[frames]
    way, is_pair = hand - hand[0], all(touch.hands)
    radius = abs(grip_points(USUAL_WIDTH, swing, 1, np.zeros(1)).item())
    chords = np.maximum.accumulate(np.abs(way)) / radius
    angles = smooth(
        np.arcsin(chords.clip(0, 0.95)) if is_pair else 2 * np.arcsin(chords.clip(0, 1.5) / 2), 0.04
    )
    angles -= angles[0]
    # The leaf must swing on by itself, so the contact ends before the hand has slowed down.
    rates = np.diff(angles, prepend=0)
    count = int(np.flatnonzero(rates >= 0.7 * rates.max())[-1]) + 1
    if angles[count - 1] < _LEAST_OPENING:
        return None
    # The arc bulges away from the hinge. A short one hardly shows that, but a puller turns towards the hinge.
    bulge = (way / way[-1]).imag.mean() * abs(way[-1]) * -swing
    hinge = 1 if bulge / 0.01 + (swing > 0) * (headings[-1] - headings[0]) / 0.7 >= 0 else -1
    grips = grip_points(USUAL_WIDTH, swing, 1, angles)
    chord = 1j * swing if is_pair else complex(grips[-1] - grips[0])
    to_door = (chord if hinge > 0 else -chord.conjugate()) / complex(way[-1])
    to_door /= abs(to_door)
    offsets = (database.root[frames] - hand) * to_door
    turned = headings - headings[0] + floor.heading_of(floor.AHEAD * floor.turn(headings[0]) * to_door)
    side = None if is_pair else Side(touch.hands[1] == (hinge > 0))
    offsets = offsets if hinge > 0 else -offsets.conjugate()
    angles, offsets, turned = angles[:count], offsets[:count], hinge * turned[:count]
    return Technique(touch.kind, swing, side, angles, offsets, turned, 1, frames.start, hinge * (not is_pair))
