"""The ways in which one person's model may differ from the model as given, and how likely each is."""

import math
from dataclasses import replace

import numpy as np

from xrapp.fit.model import Model, as_vec3
from xrapp.rig import humanoid
from xrapp.spatial.types import Bools, Floats

# Standard deviations: shares of a length, or metres.
SIZE = 0.12
BONE = 0.05
ASYMMETRY = 0.008
CENTRE = 0.012
PELVIS_WIDTH = 0.12
WAND_TURN = 0.5
"""Radians: how far a wand's plane may be turned about its limb."""
MAX_WAND_TURN = math.radians(60)
_HUMAN_CENTRES = {
    humanoid.SPINE: (0, 0, 0.008),
    humanoid.NECK: (0, 0, 0.008),
    humanoid.SHOULDER[1]: (0, 0.012, 0.012),
    humanoid.UPPER_LEG[1]: (0.004, 0, 0),
}
"""The humanoid's joints that may also shift. Limbs may not: they must stay straight in the T-pose."""


def shape_of(model: Model) -> Floats:
    """Return (S + K, 3) metres: the joints' offsets, then the markers'."""
    return np.vstack([model.offsets, model.marker_offsets])


def with_shape(model: Model, shape: Floats) -> Model:
    """Return `model` with the offsets `shape`, each bone's change along itself kept as its coefficient."""
    segments = []
    for segment, offset in zip(model.segments, shape):
        squared = float(np.dot(segment.offset, segment.offset))
        length = (
            round(float(np.clip(offset @ segment.offset / squared, 0.1, 10)), 9) if squared > 1e-8 else 1.0
        )
        segments.append(replace(segment, offset=as_vec3(offset / length), length=length))
    offsets = shape[len(segments) :]
    markers = tuple(replace(marker, offset=as_vec3(offset)) for marker, offset in zip(model.markers, offsets))
    return replace(model, segments=tuple(segments), markers=markers)


def variations(model: Model, estimate: Model | None = None) -> Floats:
    """Return (Z, S + K, 3): independent changes of the shape, each of one standard deviation.

    Wands are trusted only once a first `estimate` has shown that they are roughly where they belong.
    """
    shape, count = shape_of(model), len(model.segments)
    changes = [SIZE * shape]
    for segment in range(1, count):
        twin = int(humanoid.MIRRORED[segment]) if model.is_humanoid else segment
        stretch = _stretch(model, segment)
        changes.append(stretch * (BONE if twin == segment else ASYMMETRY))
        if twin < segment:
            changes.append(BONE * (stretch + _stretch(model, twin)))
        spread = _HUMAN_CENTRES.get(segment, (0, 0, 0)) if model.is_humanoid else (CENTRE,) * 3
        for axis in np.flatnonzero(spread):
            changes.append(np.zeros_like(shape))
            changes[-1][twin, axis] = -spread[axis] if axis == 0 else spread[axis]
            changes[-1][segment, axis] = spread[axis]
    spreads = np.array([marker.spread for marker in model.markers])
    if model.is_humanoid:
        pelvis = np.append(model.parents, model.marker_segments) == humanoid.HIPS
        changes.append(PELVIS_WIDTH * shape * pelvis[:, None] * (1, 0, 0))
        for segment in humanoid.UPPER_LEG + humanoid.LOWER_LEG:
            own = model.marker_segments == segment
            wands = own & (spreads[:, 1] > 5 * spreads[:, 2])
            if estimate is not None and wands.any() and _wand_is_placed(estimate, own, wands):
                changes.append(np.zeros_like(shape))
                changes[-1][count:, 2] = WAND_TURN * own * model.marker_offsets[:, 0]
            else:
                spreads[wands, 2] = spreads[wands, 0]
    for row, axis in np.argwhere(spreads):
        changes.append(np.zeros_like(shape))
        changes[-1][count + row, axis] = spreads[row, axis]
    return np.array(changes)


def _wand_is_placed(model: Model, own: Bools, wands: Bools) -> bool:
    """Whether a wand says where the joint lies beside its lateral marker. A medial one says it better."""
    landmarks = model.marker_offsets[own & ~wands]
    if len(landmarks) != 1:
        return False
    wand, lateral = model.marker_offsets[wands][0], landmarks[0]
    outward, _, back = wand - lateral * wand[1] / lateral[1]
    return bool(math.atan2(abs(back), outward * np.sign(lateral[0])) < MAX_WAND_TURN)


def _stretch(model: Model, segment: int) -> Floats:
    """Return the change of shape for a bone twice as long. Markers along a limb keep their share of it."""
    bone, parent = model.offsets[segment], model.parents[segment]
    change = np.zeros_like(shape_of(model))
    change[segment] = bone
    if (model.parents == parent).sum() == 1 and bone @ bone > 1e-8:
        shares = np.clip(model.marker_offsets @ bone / (bone @ bone), 0, 1) * (
            model.marker_segments == parent
        )
        change[len(model.segments) :] = shares[:, None] * bone
    return change
