"""From motion on any skeleton to the humanoid, with the actor's own proportions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xrapp.errors import XrappError
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, HIPS, NECK, PARENTS, SHOULDER, TOES, UPPER_CHEST, Side
from xrapp.rig.retargeting import placement, rest_pose
from xrapp.rig.retargeting.joint_map import map_joints
from xrapp.rig.retargeting.joint_names import parse_name
from xrapp.rig.retargeting.rest_pose import Evidence, RestPose
from xrapp.rig.retargeting.skeleton import Poses, Skeleton
from xrapp.rig.retargeting.stance import find_stance, is_t_pose
from xrapp.rig.retargeting.take import Take
from xrapp.rig.retargeting.wrists import take_with_wrists
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_SAMPLE = 200
"""Frames of a take that are enough to tell its unit and axes."""


@dataclass(frozen=True, slots=True)
class Overrides:
    """What the user says about a file. None leaves it to be found."""

    unit: float | None = None
    """Metres."""
    up: str | None = None
    forward: str | None = None
    """The axis that the body faces in the rest pose."""
    mirror: bool | None = None
    floor: float | None = None
    """Metres along the up axis."""
    rest: str | int | None = None
    """"zero" for the pose without animation, "motion" for none, or the number of a frame."""
    joints: Mapping[str, str] = field(default_factory=dict)
    native: bool = False
    """Whether we wrote the file, in centimetres, so that its rest pose and floor need no guessing."""


class Actor:
    """The takes of one file, in metres with +Y up, and what was decided on the way there."""

    def __init__(self, takes: Sequence[Take], overrides: Overrides, source: str) -> None:
        """The takes share a skeleton. `source` names their file in messages."""
        self.overrides = overrides
        takes = [take_with_wrists(take, overrides.joints) for take in takes]
        first = takes[0]
        pose = first.positions[len(first) // 2]
        given = overrides.joints or {name: name for name in humanoid.NAMES if overrides.native}
        joints = map_joints(first.names, first.parents, pose, given, source)
        self.skeleton = Skeleton(first, joints)
        points = self._sample(takes)
        height = placement.body_height(points)
        if not 1e-6 < height < 1e9:
            raise XrappError(f"{source} has bones of no length. Export it again with its skeleton.")
        looks_mirrored = not overrides.native and placement.is_mirrored(points)
        self.mirrored = looks_mirrored if overrides.mirror is None else overrides.mirror
        if self.mirrored and overrides.mirror is None and not _has_named_sides(first, joints, overrides):
            # Only the shape told left from right, and a whole take tells better than one pose.
            twins = dict(zip(humanoid.NAMES, (humanoid.NAMES[twin] for twin in humanoid.MIRRORED)))
            self.skeleton = Skeleton(first, {twins[name]: joint for name, joint in joints.items()})
            self.mirrored = False
        self.joint_names = {name: first.names[joint] for name, joint in self.skeleton.joints.items()}
        self.unit = overrides.unit or (0.01 if overrides.native else placement.find_unit(height))
        built = find_stance(self.skeleton.rest(first).points[0])
        rest_up = None if built is None else quat.rotate(built, (0, 1, 0))
        self.up = overrides.up or placement.find_up(points * self.unit, rest_up)
        self.height = height * self.unit
        self._turn = placement.turn_up(self.up)
        self.names, self.rates = [take.name for take in takes], [take.rate for take in takes]
        self.poses = [self._place(self.skeleton.poses(take)) for take in takes]
        self.rest, self.rest_source = self._find_rest(first, source)
        self.stance = (
            None if self.rest_source == "motion" else find_stance(self.rest.points[0], self._forward())
        )
        """The body's turn in the rest pose, if it stands there."""
        self.evidence = rest_pose.pool(list(map(rest_pose.gather_evidence, self.poses, self.rates)))

    @property
    def identity(self) -> object:
        """What is equal for files of one skeleton, whose motion can be pooled to find its T-pose."""
        shape = np.round(self.rest.points[0] - self.rest.points[0, HIPS], 3) + 0.0
        turns = np.round(self.rest.rotations, 3) + 0.0
        return (
            *self.joint_names.items(),
            shape.tobytes(),
            turns.tobytes(),
            self.overrides.rest,
            self.overrides.forward,
            self.overrides.native,
        )

    def find_t_pose(self, evidence: Evidence) -> RestPose:
        if self.overrides.native and self.overrides.rest is None:
            return RestPose(quat.identity(humanoid.JOINT_COUNT), ())
        has = [self.skeleton.has(joint) for joint in range(humanoid.JOINT_COUNT)]
        rest = None if self.rest_source == "motion" else self.rest
        certain = self.overrides.rest not in (None, "motion") or self.overrides.forward is not None
        return rest_pose.find_rest_pose(evidence, rest, self.stance, has, certain)

    def clips(self, turns: Floats) -> tuple[list[Clip], float, float]:
        """Return the takes as clips, the floor's height in the file, and the largest error, in metres."""
        clips, error = [], 0.0
        offsets = self._offsets(turns)
        for name, rate, poses in zip(self.names, self.rates, self.poses):
            rotations = quat.mul(poses.rotations, turns)
            error = max(error, _follow(rotations, offsets, poses.points, self.skeleton))
            clips.append(Clip(name, rate, offsets, poses.points[:, HIPS].copy(), quat.unroll(rotations)))
        floor = self.overrides.floor
        if floor is None:
            # The takes of one file share a floor, though one may jump or swim.
            kept = (placement.without_dips(clip.positions(), clip.rate) for clip in clips)
            floor = float(np.median(list(map(placement.find_floor, kept))))
            floor = 0.0 if self.overrides.native and abs(floor) < 0.1 else floor
        return [replace(clip, hips=clip.hips - (0, floor, 0)) for clip in clips], floor, error

    def _sample(self, takes: Sequence[Take]) -> Floats:
        steps = [slice(None, None, len(take) // _SAMPLE + 1) for take in takes]
        return np.concatenate([self.skeleton.poses(take, step).points for take, step in zip(takes, steps)])

    def _place(self, poses: Poses) -> Poses:
        points = poses.points @ quat.to_matrix(self._turn).T * self.unit
        rotations = poses.rotations if self.up == "+y" else quat.mul(self._turn, poses.rotations)
        if self.mirrored:
            return Poses(points * (-1, 1, 1), rotations * (1, -1, -1, 1))
        return Poses(points, rotations)

    def _forward(self) -> Floats | None:
        if self.overrides.forward is None:
            return None
        forward = quat.rotate(self._turn, placement.AXES[self.overrides.forward])
        return forward * (-1 if self.mirrored else 1, 1, 1)

    def _find_rest(self, take: Take, source: str) -> tuple[Poses, str | int]:
        zero, poses, choice = self._place(self.skeleton.rest(take)), self.poses[0], self.overrides.rest
        is_useless = not self.overrides.native and find_stance(zero.points[0]) is None
        if choice is None and is_useless and is_t_pose(poses.points[0]):
            choice = 0
        if not isinstance(choice, int):
            return zero, choice or "zero"
        if choice >= len(take):
            raise XrappError(
                f"{source} has {len(take):,} frames, so frame {choice:,} cannot be its rest pose."
            )
        return Poses(poses.points[choice : choice + 1], poses.rotations[choice : choice + 1]), choice

    def _offsets(self, turns: Floats) -> Floats:
        poses = self.evidence.poses
        joints = poses.points[:, : humanoid.JOINT_COUNT]
        bones = joints - joints[:, PARENTS]
        local = quat.rotate(quat.inverse(quat.mul(poses.rotations, turns)[:, PARENTS]), bones)
        offsets = np.median(local, axis=0)
        lengths = np.median(np.linalg.norm(bones, axis=-1), axis=0)
        offsets = quat.normalize(offsets) * lengths[:, None]
        size = self.height / 1.74
        for side in Side:
            if not self.skeleton.has(toes := TOES[side]):
                # What the foot ends in may be the ball, the tip of the toes, or nothing.
                usual = humanoid.DEFAULT_OFFSETS[toes] * size
                drop = offsets[toes, 1] if lengths[toes] > 0.05 else usual[1]
                offsets[toes] = (0, np.clip(drop, 1.5 * usual[1], 0.5 * usual[1]), usual[2])
        offsets[HIPS] = 0
        toes_below = humanoid.rest_positions(offsets)[TOES, 1].mean()
        offsets[HIPS, 1] = placement.TOE_HEIGHT - toes_below

        return offsets


def _has_named_sides(take: Take, joints: dict[str, int], overrides: Overrides) -> bool:
    named = any(parse_name(take.names[joint]).side is not None for joint in joints.values())
    return named or any(name.startswith(("left", "right")) for name in overrides.joints)


def _follow(rotations: Floats, offsets: Floats, points: Floats, skeleton: Skeleton) -> float:
    """Swing each bone of `rotations` (T, 22, 4) at its end's true place. Return the largest miss left.

    This puts back what the source's further joints do, such as a fourth in the spine.
    """
    aims = {int(PARENTS[joint]): joint for joint in range(1, humanoid.JOINT_COUNT)}
    del aims[HIPS], aims[UPPER_CHEST]
    if np.abs(offsets[SHOULDER, :]).max() < 0.01:
        aims[UPPER_CHEST] = NECK
    for side in Side:
        if not skeleton.has(TOES[side]):
            del aims[FOOT[side]]
    reached = np.array(points[:, : humanoid.JOINT_COUNT])
    for joint in range(1, humanoid.JOINT_COUNT):
        parent = PARENTS[joint]
        bone = quat.rotate(rotations[:, parent], offsets[joint])
        wanted = points[:, joint] - reached[:, parent]
        if (
            aims.get(parent) == joint
            and np.linalg.norm(offsets[joint]) > 0.04
            and np.abs(wanted - bone).max() > 1e-5
        ):
            rotations[:, parent] = quat.mul(quat.between(bone, wanted), rotations[:, parent])
            bone = quat.rotate(rotations[:, parent], offsets[joint])
        reached[:, joint] = reached[:, parent] + bone
    real = [joint for joint in range(humanoid.JOINT_COUNT) if skeleton.has(joint)]
    return float(np.linalg.norm(reached[:, real] - points[:, real], axis=-1).max())
