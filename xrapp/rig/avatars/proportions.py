"""How a model with proportions of its own follows a Body.

The model is scaled as a whole. Its trunk hangs from the head and turns as the body's does, its feet are
fixed to the body's feet, and its legs bend to reach them. Its arms are made as long as the person's, and
stretch if a wrist is still out of reach.
"""

import math
from dataclasses import dataclass

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import humanoid
from xrapp.rig.avatars.avatar import Tailoring
from xrapp.rig.avatars.digits import Fingers
from xrapp.rig.humanoid import (
    FOOT,
    HAND,
    HEAD,
    LOWER_ARM,
    PARENTS,
    SHOULDER,
    TOES,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
)
from xrapp.rig.ik import across, bend, ramp
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints, Vec3

_MOST_SINKING = 0.08
"""Metres by which the trunk may sink so that short legs reach a long stride."""
_LEG_SLACK = 0.002
"""Metres that the legs keep in hand by sinking. Without it, a knee snaps as it comes straight."""
_ARM_SLACK = 0.004
"""Metres that an arm keeps in hand by stretching, for the same reason."""
_ARM_FACTORS = (0.7, 1.5)


@dataclass(frozen=True, slots=True, eq=False)
class Figure:
    """A model's skeleton at its own size, in our axes."""

    offsets: Floats
    """(22, 3): as `humanoid.DEFAULT_OFFSETS`. A joint that the model lacks lies on its parent."""
    sources: Ints
    """(22,): the body's joint whose rotation each joint takes."""
    eye_height: float
    binds: Floats
    """(B, 4, 4): from the mesh to each bone."""
    fingers: Fingers
    eyes: Floats
    """(E, 3): each eye's bone in the head's space."""
    shoulder_drop: float
    """Radians by which each collarbone sinks beyond the body's, when its arm hangs."""

    def tailor(self, offsets: Floats) -> Tailoring:
        """Scale the model to the eye height of a person with `offsets` (22, 3)."""
        size = humanoid.eye_height(offsets) / self.eye_height
        own = self.offsets * size
        rest, theirs = humanoid.rest_positions(own), humanoid.rest_positions(offsets)
        # Where the model's head and ankles lie from the person's. The balls of the feet coincide, since
        # that is what a foot rolls over, and wide hips keep a wide stance.
        shifts = rest - theirs
        shifts[HEAD, [0, 2]] = 0
        for foot, toes, hip, sign in zip(FOOT, TOES, UPPER_LEG, (-1, 1)):
            shifts[foot, 0] = sign * max(sign * shifts[hip, 0], 0)
            shifts[foot, 2] = offsets[toes, 2] - own[toes, 2]
        # Both stand upright in the T-pose, so the head is as far ahead of the ankles as it was made.
        shifts[HEAD, 2] = np.clip(
            (rest - theirs)[HEAD, 2] + (shifts - rest + theirs)[FOOT, 2].mean(), -0.03, 0.03
        )
        stretches = np.ones(humanoid.JOINT_COUNT)
        for upper, lower, hand in zip(UPPER_ARM, LOWER_ARM, HAND):
            # An arm reaches as far as the person's when it hangs or is held out, whichever asks for more.
            theirs_long, own_long = (
                np.linalg.norm(each[[lower, hand]], axis=1).sum() for each in (offsets, own)
            )
            sunk = self.shoulder_drop * abs(own[upper, 0])
            extra = max(shifts[upper, 1] - sunk, abs(theirs[upper, 0]) - abs(rest[upper, 0]))
            stretches[[upper, lower]] = np.clip((theirs_long + extra) / own_long, *_ARM_FACTORS)

        def follow(joints: Floats) -> Floats:
            followed = np.empty((len(joints), 8))
            followed[:, 7] = stretches
            _follow(joints, own, self.sources, shifts, self.shoulder_drop, followed)
            return followed.astype(np.float32)

        binds = self.binds * np.array([size, size, size, 1])[:, None]
        return Tailoring(binds, self.fingers.scaled(size), follow, eyes=self.eyes * size)


@kernel
def _follow(body: Floats, offsets: Floats, sources: Ints, shifts: Floats, drop: float, out: Floats) -> None:
    for joint in range(len(out)):
        scalar.put(out, joint, scalar.quat_at(body, sources[joint], 3), 3)
        if joint in SHOULDER:
            _relax_shoulder(body, joint, drop, out)
        scalar.put(out, joint, _carried(out, PARENTS[joint], offsets, joint) if joint else scalar.ZERO)
    head = scalar.rotate(scalar.quat_at(body, UPPER_CHEST, 3), scalar.vec_at(shifts, HEAD))
    move = scalar.sub(scalar.add(scalar.vec_at(body, HEAD), head), scalar.vec_at(out, HEAD))
    sinking = 0.0
    for side in range(2):
        hip = scalar.add(scalar.vec_at(out, UPPER_LEG[side]), move)
        x, y, z = scalar.sub(hip, _carried(body, FOOT[side], shifts, FOOT[side]))
        reach = scalar.length(scalar.vec_at(offsets, FOOT[side] - 1)) - _LEG_SLACK
        reach += scalar.length(scalar.vec_at(offsets, FOOT[side]))
        sinking = max(sinking, y - math.sqrt(max(reach * reach - x * x - z * z, 0.0)))
    move = (move[0], move[1] - min(sinking, _MOST_SINKING), move[2])
    for joint in range(len(out)):
        scalar.put(out, joint, scalar.add(scalar.vec_at(out, joint), move))
    for side in range(2):
        _stretch_arm(offsets, UPPER_ARM[side], scalar.vec_at(body, HAND[side]), out)
        _reach(body, offsets, UPPER_ARM[side], scalar.vec_at(body, HAND[side]), 1.0, out)
        _reach(body, offsets, UPPER_LEG[side], _carried(body, FOOT[side], shifts, FOOT[side]), -1.0, out)
        scalar.put(out, TOES[side], _carried(out, FOOT[side], offsets, TOES[side]))


@kernel
def _carried(joints: Floats, carrier: int, points: Floats, point: int) -> Vec3:
    """Take a point from a joint's space to the world."""
    turned = scalar.rotate(scalar.quat_at(joints, carrier, 3), scalar.vec_at(points, point))
    return scalar.add(scalar.vec_at(joints, carrier), turned)


@kernel
def _relax_shoulder(body: Floats, collar: int, drop: float, out: Floats) -> None:
    """Lower a collarbone by as much of `drop` as its arm is below the horizontal."""
    arm = scalar.unit(scalar.sub(scalar.vec_at(body, collar + 2), scalar.vec_at(body, collar + 1)))
    down = -scalar.rotate(scalar.inverse(scalar.quat_at(body, UPPER_CHEST, 3)), arm)[1]
    angle = ramp(down, 0.1) * (drop if collar == SHOULDER[0] else -drop)
    scalar.put(
        out, collar, scalar.mul(scalar.quat_at(out, collar, 3), scalar.from_rotvec((0.0, 0.0, angle))), 3
    )


@kernel
def _stretch_arm(offsets: Floats, root: int, target: Vec3, out: Floats) -> None:
    """Lengthen an arm that falls short of `target`, and even out the bones of one that cannot fold to it."""
    upper = scalar.length(scalar.vec_at(offsets, root + 1)) * out[root, 7]
    lower = scalar.length(scalar.vec_at(offsets, root + 2)) * out[root + 1, 7]
    distance = scalar.length(scalar.sub(target, scalar.vec_at(out, root)))
    factor = 1 + ramp(distance + _ARM_SLACK - upper - lower, 2 * _ARM_SLACK) / (upper + lower)
    excess = math.copysign(max(abs(upper - lower) - distance, 0.0) / 2, upper - lower)
    out[root, 7] *= factor - excess / upper
    out[root + 1, 7] *= factor + excess / lower


@kernel
def _reach(body: Floats, offsets: Floats, root: int, target: Vec3, back: float, out: Floats) -> None:
    """Bend the limb that starts at `root` as the body's is bent. Its hinge points to `back` along Z."""
    start, theirs = scalar.vec_at(out, root), scalar.vec_at(body, root)
    line = scalar.unit(scalar.sub(scalar.vec_at(body, root + 2), theirs))
    # A straight limb shows no plane, so the way that its hinge points has a say.
    hinge = scalar.rotate(scalar.quat_at(body, root, 3), (0.0, 0.0, 0.05 * back))
    pole = across(scalar.add(scalar.sub(scalar.vec_at(body, root + 1), theirs), hinge), line)
    span = scalar.sub(target, start)
    pole = scalar.rotate(scalar.between(line, span), pole)
    upper, lower = scalar.vec_at(offsets, root + 1), scalar.vec_at(offsets, root + 2)
    bones = bend(span, scalar.length(upper) * out[root, 7], scalar.length(lower) * out[root + 1, 7], pole)
    for k in range(2):
        turn = scalar.quat_at(out, root + k, 3)
        swing = scalar.between(scalar.rotate(turn, lower if k else upper), bones[k])
        scalar.put(out, root + k, scalar.mul(swing, turn), 3)
        start = scalar.add(start, bones[k])
        scalar.put(out, root + k + 1, start)
