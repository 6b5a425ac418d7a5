"""Hand poses for hands that nothing tracks: the simulator's, a character's, and one on a controller."""

import math

import numpy as np

from xrapp.hands.hand import Hand
from xrapp.hands.hinges import from_hinges
from xrapp.hands.skeleton import MIRROR_POSITION, MIRROR_ROTATION
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats

# Degrees, for the thumb and then each finger, in the order that `hinges` describes.
_CLOSED = [(-2, 72, 108, 66), (0, 77, 105, 68), (1, 82, 102, 62), (2, 84, 98, 58)]
_DEGREES = {
    "relaxed": [(-6, 6, 20, 16), (-1, 12, 22, 16), (0, 17, 28, 21), (3, 19, 32, 17), (5, 18, 32, 17)],
    "flat": [(12, 24, 14, 2), (0, -4, 1, 8), (3, -4, 1, 10), (8, -4, 0, 3), (10, -5, 2, 3)],
    "spread": [(28, 10, 0, -8), (12, -5, 0, 8), (4, -6, 0, 10), (0, -6, 0, 3), (-8, -6, 1, 3)],
    "fist": [(-9, -7, 52, 68), *_CLOSED],
    "point": [(-14, -5, 51, 64), (-2, 2, 3, 9), *_CLOSED[1:]],
    "pinch": [(-24, -9, 22, 18), (2, 45, 46, 29), (0, 24, 32, 20), (1, 18, 30, 15), (0, 10, 26, 15)],
    "handle": [(4, -16, 49, 60), (-4, 68, 87, 53), (-2, 70, 87, 60), (2, 57, 92, 47), (6, 34, 92, 48)],
    "thumbs_up": [(24, 8, 0, -14), *_CLOSED],
    "controller": [(-4, 4, 20, 20), (0, 18, 48, 30), (0, 34, 52, 32), (2, 34, 54, 28), (4, 28, 50, 32)],
}
POSES: dict[str, Floats] = {name: np.radians(digits).ravel() for name, digits in _DEGREES.items()}
"""Hinge angles (20,) by name, for either hand. `handle` closes round a 25 mm bar that lies along the
wrist's X through `humanoid.PALM_FROM_HAND`, and `controller` holds one loosely."""

_HANDLE_CENTRE = (0.0, -0.037, -0.072)
_HANDLE_SLANT = math.radians(15)
"""The index knuckle lies ahead of the little finger's, so the tube of the fingers slants across the palm."""
_THUMB, _INDEX, _OTHERS = slice(0, 4), slice(4, 8), slice(8, 20)


def _grip_in_wrist(side: Side) -> Pose:
    # On a left hand, the grip's -Z goes to the thumb, its +X out of the palm, and its +Y to the forearm.
    square = (0.5, -0.5, -0.5, 0.5)
    rotation = quat.mul(quat.from_heading(_HANDLE_SLANT), square)
    return Pose.of(_HANDLE_CENTRE * MIRROR_POSITION[side], rotation * MIRROR_ROTATION[side])


WRIST_FROM_GRIP = tuple(_grip_in_wrist(side).inverse() for side in Side)
"""By Side: the wrist in the space of OpenXR's grip pose."""


def controller_hand(
    side: Side, grip: Pose, trigger: float, squeeze: float, thumb_rests: bool, index_rests: bool = True
) -> Hand:
    """Return a hand round the controller whose grip pose is `grip`.

    The trigger alone pinches and the squeeze grips. Lifting the index finger while squeezing points.
    """
    trigger, squeeze = (min(value, 1.0) if value > 0 else 0.0 for value in (trigger, squeeze))
    loose, closed, pinch = POSES["controller"], POSES["handle"], POSES["pinch"]
    angles = loose + (closed - loose) * squeeze
    angles[_OTHERS] += (POSES["fist"][_OTHERS] - closed[_OTHERS]) * 0.3 * squeeze
    if not thumb_rests:
        angles[_THUMB] = POSES["thumbs_up"][_THUMB] * (0.5 + 0.5 * squeeze)
    if not index_rests:
        angles[_INDEX] = POSES["point"][_INDEX]
    angles[_INDEX] += (pinch[_INDEX] + (closed[_INDEX] - pinch[_INDEX]) * squeeze - angles[_INDEX]) * trigger
    angles[_THUMB] += (pinch[_THUMB] - angles[_THUMB]) * trigger * (1 - squeeze)
    return from_hinges(side, grip @ WRIST_FROM_GRIP[side], angles)
