"""Where the floor is, and when a sole rests on it."""

import numpy as np

from xrapp.fit.model import Model
from xrapp.rig import humanoid
from xrapp.rig.retargeting import placement
from xrapp.rig.retargeting.placement import TOE_HEIGHT
from xrapp.rig.spans import runs
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

STILL_SPEED = 0.15
"""m/s. A treadmill's belt is faster, so nothing is pinned to it."""
NEAR_FLOOR = 0.025
"""Metres."""
FLOOR_DOUBT = 0.05
"""Metres. Soles and marker heights are not known better than this, and a lab's own zero usually is."""
STANDING = 0.93
"""A leg stands when its hip is this share of its length above its ankle."""
RAMP_SECONDS = 0.06
TOE_LENGTH = 0.06
MAX_TOE_BEND = 1.2


def still_points(points: Floats, rate: float) -> Bools:
    """Return whether each of `points` (T, N, 3) is at rest. In a single frame, all are."""
    span = max(1, round(0.03 * rate))
    frames = np.arange(len(points))
    before, after = np.maximum(frames - span, 0), np.minimum(frames + span, len(points) - 1)
    moved = np.linalg.norm(points[after] - points[before], axis=-1)
    return moved <= STILL_SPEED * (after - before)[:, None] / rate


def marked_soles(model: Model) -> Bools:
    """Return which soles (N,) are on a segment with markers. The others hang anywhere, and show no floor."""
    return np.isin([model.segment_index(sole.segment) for sole in model.soles], model.marker_segments)


def find_floor(soles: Floats, rate: float) -> float | None:
    """Return the height at which `soles` (T, N, 3) come to rest, or None if they never do."""
    heights = soles[still_points(soles, rate), 1]
    # A foot that pauses in the air is not on the floor, which is as low as soles go but for a few strays.
    lowest = np.percentile(soles[..., 1].min(axis=1), 10)
    heights = heights[heights < lowest + NEAR_FLOOR]
    return float(np.median(heights)) if len(heights) else None


def standing_level(joints: Floats, seen: Bools) -> float:
    """Return the lowest height that humanoid `joints` (T, 22, 3) rest on: 0, unless it clearly is not.

    Only the segments that are `seen` (T, 22), by a marker on or below them, have a say.
    """
    frames = seen[:, humanoid.FOOT].any(axis=1)
    if not frames.any():
        return 0.0
    # A joint is placed by the segment above it.
    placed = seen[frames][:, humanoid.PARENTS.clip(0), None]
    joints = joints[frames]
    height = placement.find_floor(np.where(placed, joints, np.inf))
    if height > 0:
        # Someone on a couch, a stool or a bicycle is above the floor, so a raised one must be stood on.
        hips, knees, ankles = (
            joints[:, each] for each in (humanoid.UPPER_LEG, humanoid.LOWER_LEG, humanoid.FOOT)
        )
        legs = np.linalg.norm(hips - knees, axis=2) + np.linalg.norm(knees - ankles, axis=2)
        if not (((hips - ankles)[..., 1] > STANDING * legs) & placed[:, humanoid.TOES, 0]).any():
            return 0.0
    return height if abs(height) > FLOOR_DOUBT else 0.0


def toe_extension(frames: Floats, floor: float) -> Floats:
    """Return the radians (..., 2) by which the floor bends the toes of humanoid `frames` (..., 22, 7)."""
    feet, balls = frames[..., humanoid.FOOT, 3:], frames[..., humanoid.TOES, 1]
    sinking, upward = (quat.rotate(feet, axis)[..., 1] for axis in ((0, 0, 1), (0, 1, 0)))
    room = np.clip((balls - floor - TOE_HEIGHT) / TOE_LENGTH, 0, None)
    # A foot that lies on its side or its back does not bend them.
    pitch = np.arctan2(sinking, np.abs(upward)) * np.clip(sinking**2 + upward * np.abs(upward), 0, 1)
    bend = np.logaddexp(0, 15 * (pitch - room - 0.1)) / 15
    return MAX_TOE_BEND * np.tanh(bend / MAX_TOE_BEND)


def pin_soles(soles: Floats, floor: float, rate: float) -> tuple[Floats, Floats]:
    """Return the spots (T, N, 3) where resting soles belong, or NaN, and how firmly (T, N), from 0 to 1."""
    from scipy.ndimage import uniform_filter1d

    spots, firmness = np.full(soles.shape, np.nan), np.zeros(soles.shape[:2])
    resting = still_points(soles, rate) & (np.abs(soles[..., 1] - floor) < NEAR_FLOOR)
    for sole in range(soles.shape[1]):
        for start, stop in runs(resting[:, sole]):
            # The spot may creep over a second, as a foot does in a long stand.
            spots[start:stop, sole] = uniform_filter1d(soles[start:stop, sole], max(1, round(rate)), axis=0)
            spots[start:stop, sole, 1] = floor
            frames = np.arange(start, stop)
            since = frames - start + 0.5 if start else np.inf
            until = stop - frames - 0.5 if stop < len(soles) else np.inf
            ramp = np.clip(np.minimum(since, until) / (RAMP_SECONDS * rate), 0, 1)
            fade = min(1.0, (stop - start) / (3 * RAMP_SECONDS * rate)) if start or stop < len(soles) else 1.0
            firmness[start:stop, sole] = fade * ramp**3 * (10 - 15 * ramp + 6 * ramp**2)
    return spots, firmness
