"""Finding the frames of a clip that no person moved through: calibration poses, and faults of the capture."""

import numpy as np

from xrapp.rig import humanoid, kinematics
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import (
    FOOT,
    HAND,
    HEAD,
    HIPS,
    LOWER_ARM,
    LOWER_LEG,
    PARENTS,
    TOES,
    UPPER_ARM,
    UPPER_LEG,
)
from xrapp.rig.spans import runs, widen
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

EXTREMITIES = [*HAND, *TOES]
"""Joints that move no other, and whose few markers are often swapped."""

# The largest acceleration in m/s² that is believed, and the second difference in metres that noise may have.
# A sprinter's toes reach 250 m/s².
_LIMBS, _HIPS = (350.0, 0.05), (120.0, 0.03)
_FLIP = np.radians(55)


def find_t_poses(clip: Clip) -> Bools:
    """Return (T,): the frames of a T-pose at either end, with those in which the arms go up or down."""
    joints = clip.positions()
    up = quat.normalize(joints[:, HEAD] - joints[:, FOOT].mean(axis=1))
    right = quat.normalize(joints[:, UPPER_ARM[1]] - joints[:, UPPER_ARM[0]])
    outward = right[:, None] * np.array([[-1], [1]])
    spread = np.min(
        [
            np.sum(quat.normalize(joints[:, tip] - joints[:, UPPER_ARM]) * outward, -1)
            for tip in (LOWER_ARM, HAND)
        ],
        axis=(0, 2),
    )
    legs = np.sum(quat.normalize(joints[:, UPPER_LEG] - joints[:, FOOT]) * up[:, None], axis=-1).min(axis=1)
    bones = np.linalg.norm(clip.offsets[[*LOWER_LEG, *FOOT]], axis=1).sum()
    straight = np.linalg.norm(joints[:, UPPER_LEG] - joints[:, FOOT], axis=-1).sum(axis=1) > 0.975 * bones
    posed = (spread > 0.93) & (legs > 0.92) & straight & (up[:, 1] > 0.97)
    found = np.zeros(len(clip), bool)
    for start, end in runs(posed):
        # Someone who walks with their arms out is balancing, and arms that pass through the pose are dancing.
        is_held = start == 0 or end == len(clip) or end - start > 0.3 * clip.rate
        if not is_held or np.ptp(clip.hips[start:end], axis=0).max() > 0.25:
            continue
        raised = next(span for span in runs(spread > 0.5) if span[0] <= start < span[1])
        second = round(clip.rate)
        # In a short clip both ends are near, and only the nearer one goes.
        is_early = start <= len(clip) - end
        if is_early and start < 2 * second:
            found[: min(raised[1], end + second)] = True
        if not is_early and end > len(clip) - 2 * second:
            found[max(raised[0], start - second) :] = True
    return found


def find_glitches(clip: Clip) -> Bools:
    """Return (T,): the frames round each jump or flip that is too sudden for a body."""
    found = np.zeros(len(clip), bool)
    if len(clip) < 3:
        return found
    jerks = np.linalg.norm(np.diff(clip.positions(), 2, axis=0), axis=-1)
    for values, (acceleration, noise) in ((jerks.max(axis=1), _LIMBS), (jerks[:, HIPS], _HIPS)):
        found[1:-1] |= values > max(acceleration / clip.rate**2, noise)
    others = [joint for joint in range(humanoid.JOINT_COUNT) if joint not in EXTREMITIES]
    found |= _flips(clip.rotations[:, others], _FLIP * 1.3 * max(30 / clip.rate, 1)).any(axis=1)
    return widen(found, max(1, round(clip.rate / 30)))


def mend_extremities(clip: Clip) -> tuple[Floats, Bools]:
    """Return the rotations with each flip of a hand or of toes smoothed over, and the frames (T,) changed."""
    rotations = clip.rotations.copy()
    local = kinematics.local_rotations(PARENTS, rotations)[:, EXTREMITIES]
    changed = np.zeros(len(clip), bool)
    for n, flips in enumerate(_flips(local, _FLIP * max(30 / clip.rate, 1)).T):
        for start, end in runs(widen(flips, round(clip.rate / 10))):
            a, b = (
                (start - 1 if start else min(end, len(clip) - 1)),
                (end if end < len(clip) else max(start - 1, 0)),
            )
            turns = quat.slerp(local[a, n], local[b, n], np.linspace(0, 1, end - start + 2)[1:-1])
            joint = EXTREMITIES[n]
            rotations[start:end, joint] = quat.mul(rotations[start:end, PARENTS[joint]], turns)
            changed[start:end] = True
    return rotations, changed


def _flips(rotations: Floats, radians: float) -> Bools:
    """Return (T, J): the frames on both sides of a step that is `radians` larger than those round it."""
    steps = 2 * np.arccos(np.minimum(np.abs(np.sum(rotations[1:] * rotations[:-1], axis=-1)), 1))
    padded = np.pad(steps, ((2, 2), (0, 0)))
    sudden = steps - np.median([padded[n : n + len(steps)] for n in range(5)], axis=0) > radians
    return np.pad(sudden, ((1, 0), (0, 0))) | np.pad(sudden, ((0, 1), (0, 0)))
