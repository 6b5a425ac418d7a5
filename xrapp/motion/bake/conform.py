"""Bring clips of different rates and actors to one rate and one skeleton."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import LOWER_ARM, LOWER_LEG, TOES, UPPER_ARM, UPPER_LEG
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_LIMBS = np.array([*UPPER_ARM, *LOWER_ARM, *UPPER_LEG, *LOWER_LEG])


def resample(clip: Clip, rate: float) -> Clip:
    """Return `clip` at `rate` frames a second, on splines: straight lines would jerk at each old frame."""
    if abs(clip.rate - rate) < 1e-6:
        return clip
    from scipy.interpolate import CubicSpline

    old = np.arange(len(clip))
    new = np.arange(int(clip.seconds * rate + 1e-3) + 1) * (clip.rate / rate)
    nearest = np.minimum(np.rint(new).astype(int), len(clip) - 1)
    return replace(
        clip,
        rate=rate,
        hips=CubicSpline(old, clip.hips, bc_type="natural")(new),
        rotations=quat.normalize(CubicSpline(old, quat.unroll(clip.rotations), bc_type="natural")(new)),
        contacts=None if clip.contacts is None else clip.contacts[nearest],
    )


def common_skeleton(clips: Sequence[Clip]) -> Floats:
    """Return the actors' mean proportions (22, 3), made symmetric so that mirrored clips fit them too."""
    mean = np.average([clip.offsets for clip in clips], axis=0, weights=[clip.seconds for clip in clips])
    return (mean + mean[humanoid.MIRRORED] * (-1, 1, 1)) / 2


def refit(clip: Clip, offsets: Floats) -> Clip:
    """Return `clip` on other proportions. Limbs point as they did, and the feet keep to the floor."""
    if np.allclose(clip.offsets, offsets, atol=1e-6):
        return replace(clip, offsets=offsets)
    ratio = humanoid.leg_length(offsets) / humanoid.leg_length(clip.offsets)
    rotations = np.array(clip.rotations, float)
    aim = quat.between(offsets[_LIMBS + 1], clip.offsets[_LIMBS + 1])
    rotations[:, _LIMBS] = quat.mul(rotations[:, _LIMBS], aim)
    hips = clip.hips * ratio
    tags = tuple(tag.scaled(ratio, ratio) for tag in clip.tags)
    fitted = replace(clip, offsets=offsets, hips=hips, rotations=rotations, tags=tags)
    hips[:, 1] += ratio * _toe_height(clip) - _toe_height(fitted)
    return fitted


def _toe_height(clip: Clip) -> Floats:
    rest = humanoid.rest_positions(clip.offsets)
    return (clip.positions()[:, TOES, 1] - rest[TOES, 1]).mean(axis=1)
