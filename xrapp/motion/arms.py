"""Reach for wrists with shoulder, elbow and forearm."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import humanoid, ik
from xrapp.rig.humanoid import HAND, LOWER_ARM, SHOULDER, UPPER_ARM, UPPER_CHEST
from xrapp.rig.limits.anatomy import builtin_shoulders
from xrapp.rig.limits.limit import Limit
from xrapp.rig.limits.swivel import best_swivel
from xrapp.snapshot import Stored, keys
from xrapp.spatial import scalar
from xrapp.spatial.pose import Pose
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.types import Floats, Quat, Vec3

_RELEASE_SECONDS = 0.4
"""The least time in which an arm goes back to the clip."""
_FOREARM_TWIST = 0.7
"""The forearm's share of the wrist's twist. The skin at the wrist takes the rest."""
_SWIVEL_SPEED = 5.0
"""Radians a second: how fast an elbow swings round when the shoulder's limit sends it elsewhere."""

Shoulders = tuple[Limit, Limit]


class Arms(Stored):
    stored = keys("swivels weights targets poles")

    def __init__(self, shoulders: Shoulders | None = None) -> None:
        self._shoulders = shoulders or builtin_shoulders()
        self.swivels = np.zeros((2, 2))
        """Radians by which the limit turns each elbow from its pole: at a bounded speed, then smoothed."""
        self.weights = np.zeros(2)
        self.targets = np.zeros((2, 7))
        """Each hand joint's last target in the upper chest's space, where an arm that lets go finds it."""
        self.poles = np.zeros((2, 3))
        """Where each elbow points, in the upper chest's space."""

    def limit(self, shoulders: Shoulders) -> None:
        self._shoulders = shoulders

    def reach(
        self, dt: float, side: int, wrist: Pose | None, weight: float, offsets: Floats, joints: Floats
    ) -> float:
        """Turn an arm of `joints` (22, 7) the share `weight` of the way to `wrist`, and return that share.

        An arm takes a wrist at once, since the hand is drawn there, but lets go of it slowly.
        """
        if wrist is None and not self.weights.item(side):
            return 0.0
        target = wrist.position + wrist.rotation if wrist else _NO_WRIST
        memory = self._shoulders[side].table, self.weights, self.targets, self.poles, self.swivels
        return _reach(
            joints, offsets, side, target, float(weight) if wrist and weight > 0 else 0.0, float(dt), *memory
        )


_TO_HAND = tuple(pose.rotation for pose in humanoid.HAND_FROM_WRIST)
_NO_WRIST = (math.nan,) * 7


@kernel
def _note_target(joints: Floats, wrist: tuple[float, ...], targets: Floats, side: int) -> None:
    position, rotation = (wrist[0], wrist[1], wrist[2]), (wrist[3], wrist[4], wrist[5], wrist[6])
    back = scalar.inverse(scalar.quat_at(joints, UPPER_CHEST, 3))
    scalar.put(
        targets, side, scalar.rotate(back, scalar.sub(position, scalar.vec_at(joints, UPPER_CHEST, 0))), 0
    )
    scalar.put(targets, side, scalar.mul(back, scalar.normalize(scalar.mul(rotation, _TO_HAND[side]))), 3)


@kernel
def choose_elbow(axis: Vec3, hand: Quat, out: float) -> Vec3:
    """Return where the elbow points, for an arm along the unit `axis`. All is in the upper chest's space.

    `out` is 1 for the right arm and -1 for the left. The elbow of an arm held ahead hangs down and a little
    out. That is swung to `axis`, and then drawn to where the wrist needs to bend and twist least.
    """
    ahead = scalar.unit((0.35 * out, -0.35, -0.85))
    pole = scalar.rotate(scalar.between(ahead, axis), scalar.unit(ik.across((0.5 * out, -1.0, 0.0), ahead)))
    pole = scalar.add(pole, (0.08 * out, 0.0, 0.0))
    return scalar.unit(ik.across(scalar.add(pole, scalar.rotate(hand, (-0.55 * out, 0.0, 0.25))), axis))


@kernel
def _shrug(collar: Vec3, own: Quat, target: Vec3, arm: float) -> Quat:
    """Return the rotation of a collarbone that rises and reaches for `target`, seen from its inner end."""
    bone = scalar.rotate(own, collar)
    span = scalar.sub(target, bone)
    lift = 0.5 * ease(span[1] / arm, -0.3, 1.0)
    swing = 0.3 * ease(-span[2] / arm, 0.3, 1.0) + 0.2 * ease(
        -span[0] * math.copysign(1, collar[0]) / arm, 0.0, 0.8
    )
    bone = scalar.add(bone, scalar.scale((0.0, lift, -swing), scalar.length(collar)))
    bone = scalar.scale(scalar.unit(bone), scalar.length(collar))
    span = scalar.sub(target, bone)
    short = scalar.length(span) - ik.soften(scalar.length(span), 0.995 * arm, 0.01)
    most = 0.4 * scalar.length(collar)
    bone = scalar.add(bone, scalar.scale(scalar.unit(span), most * math.tanh(1.2 * short / most)))
    return scalar.mul(scalar.between(scalar.rotate(own, collar), bone), own)


@kernel
def _reach(
    joints: Floats,
    offsets: Floats,
    side: int,
    wrist: tuple[float, ...],
    weight: float,
    dt: float,
    limit: Floats,
    weights: Floats,
    targets: Floats,
    poles: Floats,
    swivels: Floats,
) -> float:
    """Solve in the upper chest's space, then mix each joint's own rotation with the clip's."""
    keep, most = (0.5 ** (dt / 0.03), _SWIVEL_SPEED * dt) if weights[side] > 0 else (0.0, math.inf)
    weight = weights[side] = max(min(weight, 1.0), weights[side] - dt / _RELEASE_SECONDS, 0.0)
    if not weight > 0:
        return 0.0
    if not math.isnan(wrist[0]):
        _note_target(joints, wrist, targets, side)
    out = 2.0 * side - 1.0
    chest = scalar.quat_at(joints, UPPER_CHEST, 3)
    collar, upper, lower = (
        scalar.vec_at(offsets, UPPER_ARM[side], 0),
        scalar.vec_at(offsets, LOWER_ARM[side], 0),
        scalar.vec_at(offsets, HAND[side], 0),
    )
    arm = scalar.length(upper) + scalar.length(lower)
    target = scalar.sub(scalar.vec_at(targets, side, 0), scalar.vec_at(offsets, SHOULDER[side], 0))
    hand = scalar.quat_at(targets, side, 3)
    shoulder = _shrug(
        collar, scalar.mul(scalar.inverse(chest), scalar.quat_at(joints, SHOULDER[side], 3)), target, arm
    )
    span = scalar.sub(target, scalar.rotate(shoulder, collar))
    axis = scalar.unit(span)
    pole = scalar.unit(
        ik.across(scalar.lerp(choose_elbow(axis, hand, out), scalar.vec_at(poles, side, 0), keep), axis)
    )
    scalar.put(poles, side, pole, 0)
    span = scalar.scale(axis, ik.soften(scalar.length(span), arm, 0.004))
    first, second = ik.bend(span, scalar.length(upper), scalar.length(lower), pole)
    hinge = scalar.cross(pole, axis)
    upper_arm, forearm = (
        ik.aim(upper, (0.0, out, 0.0), first, hinge),
        ik.aim(lower, (0.0, out, 0.0), second, hinge),
    )
    before = swivels[side, 0] if keep > 0 else 0.0
    swivels[side, 0] = scalar.clamp(best_swivel(limit, upper_arm, axis, before), before - most, before + most)
    swivels[side, 1] = keep * swivels[side, 1] + (1 - keep) * swivels[side, 0]
    swivel = scalar.from_rotvec(scalar.scale(axis, swivels[side, 1]))
    upper_arm, forearm = scalar.mul(swivel, upper_arm), scalar.mul(swivel, forearm)
    twist = ik.twist_about(scalar.mul(scalar.inverse(forearm), hand), scalar.unit(lower))
    twist *= _FOREARM_TWIST * ease(abs(twist), math.pi, 2.2)  # No jump where the angle wraps.
    forearm = scalar.mul(forearm, scalar.from_rotvec(scalar.scale(scalar.unit(lower), twist)))

    solved = (shoulder, upper_arm, forearm, hand)
    old_parent, parent, solved_parent = chest, chest, scalar.IDENTITY
    position = scalar.vec_at(joints, UPPER_CHEST, 0)
    for k in range(4):
        joint = SHOULDER[side] + k
        old = scalar.quat_at(joints, joint, 3)
        own = scalar.slerp(
            scalar.mul(scalar.inverse(old_parent), old),
            scalar.mul(scalar.inverse(solved_parent), solved[k]),
            ease(weight, 0.0, 1.0),
        )
        position = scalar.add(position, scalar.rotate(parent, scalar.vec_at(offsets, joint, 0)))
        old_parent, parent, solved_parent = old, scalar.mul(parent, own), solved[k]
        scalar.put(joints, joint, position, 0)
        scalar.put(joints, joint, parent, 3)
    return weight
