"""Poses the matched body's trunk, shoulders and elbows from a headset's body tracking."""

import math

import numpy as np

from xrapp.kernels import kernel
from xrapp.rig import humanoid, ik, limbs
from xrapp.rig.body import Body, Source
from xrapp.rig.humanoid import FOOT, HAND, HEAD, JOINT_COUNT, LOWER_ARM, PARENTS, UPPER_LEG
from xrapp.snapshot import keys
from xrapp.spatial import scalar
from xrapp.spatial.springs import ease_kernel as ease
from xrapp.spatial.types import Floats
from xrapp.stage.blending import difference, displace
from xrapp.tracking.frame import Frame
from xrapp.tracking.streams import upper_body
from xrapp.world.part import Context, Part
from xrapp.world.tick import Tick

BLEND_SECONDS = 0.5
_CONFIDENT = 0.5
_NEAR_HEAD = 0.2
"""Metres. A body whose head is further from the headset is not where its wearer is."""
_BONE_SLACK = 0.015
"""Metres by which a measured bone may vary before ours follows, since ours span several of the device's."""
_FOREARM_TWIST = 0.7
"""The forearm's share of the wrist's twist, which the device keeps in a joint of its own."""
_POSED = np.array([j for j in range(upper_body.JOINT_COUNT) if j not in (HEAD, *HAND)])
_GROWTH = JOINT_COUNT + 1
"""The first row of a gap's bones."""
_SHARE = (JOINT_COUNT, 0)
"""The cell of a gap that says how far it is applied. The row is the hips' shift, which is not needed."""


class BodyTracking(Part):
    """The upper body takes the device's rotations and bones. The head, tracked wrists and feet stay put.

    The matcher runs on beneath, so its pose is there to go back to.
    """

    name = "body_tracking"
    stored = keys("is_tracked left gap residue bones")

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self.is_tracked, self.left = False, 0.0
        """Whether the last tick had a body, and the seconds that are left of the blend since that changed."""
        self.gap: Floats = np.zeros((2 * JOINT_COUNT + 1, 3))
        """The `difference` of the shown pose from the matched one, and then that of their bones."""
        self.residue: Floats = np.zeros_like(self.gap)
        """What the shown pose differed by from its new source, when that changed."""
        self.bones: Floats = np.zeros((upper_body.JOINT_COUNT - 1, 3))
        """Each measured joint but the hips from its parent, in the parent's space."""

    @property
    def is_idle(self) -> bool:
        return not self.is_tracked and self.left <= 0

    def step(self, tick: Tick) -> None:
        matched, measured = tick.me.body, _usable(tick.frame)
        if matched is None or (measured is None and not self.is_tracked and self.left <= 0):
            return
        joints, offsets = matched.joints.astype(float), matched.offsets.astype(float)
        if measured is None:
            wanted = np.zeros_like(self.gap)
        else:
            slack = _BONE_SLACK if self.is_tracked else 0.0
            wanted = _gap(self.world.me.origin.apply_rows(measured), joints, offsets, self.bones, slack)
        if self.is_tracked != (measured is not None):
            self.is_tracked, self.left, self.residue = not self.is_tracked, BLEND_SECONDS, self.gap - wanted
        self.left = max(self.left - tick.dt, 0.0)
        rest = self.left / BLEND_SECONDS
        self.gap = wanted + self.residue * (rest * rest * (3 - 2 * rest))
        if not self.is_tracked and self.left <= 0:
            return
        offsets += self.gap[_GROWTH:]
        wrists, weights = joints[list(HAND)], np.zeros(2)
        for side, wrist in enumerate(tick.goal.wrists):
            if wrist is not None and wrist.is_finite:
                wrists[side] = np.concatenate(wrist @ humanoid.HAND_FROM_WRIST[side])
                weights[side] = tick.goal.wrist_weights[side]
        source = matched.source.copy()
        if self.left <= 0:
            source[_POSED] = Source.BODY_TRACKING
        posed = _pose(joints, offsets, self.gap, self.gap[_SHARE], wrists, weights)
        tick.me.body = Body(posed, offsets, source)
        if tick.goal.head is None:
            tick.me.head = tick.me.body.eyes

    def warm_up(self) -> None:
        body, offsets = Body.t_pose(), humanoid.DEFAULT_OFFSETS.copy()
        joints = body.joints.astype(float)
        gap = _gap(body.joints[: upper_body.JOINT_COUNT], joints, offsets, self.bones.copy(), 0.0)
        _pose(joints, offsets, gap, 0.0, joints[:2], np.ones(2))


def _usable(frame: Frame) -> Floats | None:
    body, head = frame.upper_body, frame.head
    if body is None or head is None or not body.confidence >= _CONFIDENT:
        return None
    return body.joints if math.dist(body.joints[HEAD, :3].tolist(), head.position) < _NEAR_HEAD else None


@kernel
def _gap(measured: Floats, matched: Floats, offsets: Floats, bones: Floats, slack: float) -> Floats:
    """Return the gap (45, 3) from `matched` on `offsets` to `measured` (14, 7), and keep `bones` near it."""
    target, gap = matched.copy(), np.zeros((2 * JOINT_COUNT + 1, 3))
    for j in range(len(measured)):
        if j != HEAD:  # Ours is where the headset is, and the neck's bone reaches it.
            for k in range(7):
                target[j, k] = measured[j, k]
    turns = difference(target, matched)
    for j in _POSED:
        scalar.put(gap, j, scalar.vec_at(turns, j))
    gap[_SHARE] = 1.0
    for j in range(1, len(measured)):
        way = scalar.sub(scalar.vec_at(target, j), scalar.vec_at(target, PARENTS[j]))
        bone = scalar.rotate(scalar.inverse(scalar.quat_at(target, PARENTS[j], 3)), way)
        for k in range(3):
            bones[j - 1, k] = scalar.clamp(bones[j - 1, k], bone[k] - slack, bone[k] + slack)
            gap[_GROWTH + j, k] = bones[j - 1, k] - offsets[j, k]
    # A longer back begins lower in the pelvis, so that the legs still reach the floor.
    for j in range(1, HEAD + 1):
        gap[_GROWTH, 1] -= gap[_GROWTH + j, 1]
    for hip in UPPER_LEG:
        gap[_GROWTH + hip, 1] = -gap[_GROWTH, 1]
    return gap


@kernel
def _pose(
    matched: Floats, offsets: Floats, gap: Floats, share: float, wrists: Floats, weights: Floats
) -> Floats:
    """Return `matched` (22, 7) turned by `gap`, hung from its head, and standing where it stood.

    The hand joints go the `weights` (2,) of the way to `wrists` (2, 7), as they did in `matched`.
    """
    joints = displace(matched, offsets, gap)
    shift = scalar.sub(scalar.vec_at(matched, HEAD), scalar.vec_at(joints, HEAD))
    for j in range(JOINT_COUNT):
        scalar.put(joints, j, scalar.add(scalar.vec_at(joints, j), shift))
    scalar.put(joints, HEAD, scalar.quat_at(matched, HEAD, 3), 3)
    for side in range(2):
        _stand(joints, offsets, side, matched)
        if weights[side] > 0:
            hand, elbow = HAND[side], LOWER_ARM[side]
            # The matched hand may fall short of its wrist from a shoulder that was guessed wrong.
            hold = share * ease(weights[side], 0.9, 1.0)
            place = scalar.lerp(scalar.vec_at(matched, hand), scalar.vec_at(wrists, side), hold)
            limbs.reach_hand(joints, offsets, side, place, scalar.quat_at(matched, hand, 3), weights[side])
            forearm, bone = scalar.quat_at(joints, elbow, 3), scalar.unit(scalar.vec_at(offsets, hand))
            twist = ik.twist_about(scalar.mul(scalar.inverse(forearm), scalar.quat_at(joints, hand, 3)), bone)
            twist *= _FOREARM_TWIST * share * weights[side] * ease(abs(twist), math.pi, 2.2)
            scalar.put(joints, elbow, scalar.mul(forearm, scalar.from_rotvec(scalar.scale(bone, twist))), 3)
    return joints


@kernel
def _stand(joints: Floats, offsets: Floats, side: int, matched: Floats) -> None:
    """Put a foot back where `matched` has it, or as near as its leg reaches with no snap of the knee."""
    hip, foot = UPPER_LEG[side], FOOT[side]
    root = scalar.vec_at(joints, hip)
    span = scalar.sub(scalar.vec_at(matched, foot), root)
    reach = scalar.length(scalar.vec_at(offsets, hip + 1)) + scalar.length(scalar.vec_at(offsets, foot))
    before = scalar.length(scalar.sub(scalar.vec_at(joints, foot), root))
    lack = ik.ramp(scalar.length(span) - reach + 0.003, 0.006) - ik.ramp(before - reach + 0.003, 0.006)
    spot = scalar.sub(scalar.vec_at(matched, foot), scalar.scale(scalar.unit(span), max(lack, 0.0)))
    limbs.reach(joints, offsets, hip, spot, scalar.quat_at(matched, foot, 3), -1.0)
