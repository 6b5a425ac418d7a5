"""Finding how each joint of someone's skeleton is turned when the actor stands in a true T-pose.

The answer is a turn A for each joint, with `humanoid rotation = source rotation * A`. A limb's bone fixes
two of its three angles. The rest has two witnesses: the file's rest pose, which is exact but may be no
pose of a person at all, and the motion, which is honest but rough. Knees and elbows bend about their
hinges, planted feet are flat, and a person who stands looks ahead. The rest pose is believed wherever the
motion does not contradict it.
"""

import math
from dataclasses import dataclass

import numpy as np

from xrapp.rig import humanoid
from xrapp.rig.humanoid import (
    FOOT,
    HAND,
    HEAD,
    HIPS,
    LOWER_ARM,
    LOWER_LEG,
    NECK,
    SHOULDER,
    TOES,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
    Side,
)
from xrapp.rig.retargeting import skeleton
from xrapp.rig.retargeting.skeleton import Poses
from xrapp.rig.retargeting.stance import BACK, RIGHT, UP, degrees_apart, frame, outward
from xrapp.rig.spans import lows
from xrapp.spatial import quat
from xrapp.spatial.types import Floats


@dataclass(frozen=True, slots=True, eq=False)
class RestPose:
    turns: Floats
    """(22, 4): A for each joint."""
    from_motion: tuple[int, ...]
    """The joints for which the motion overruled the file's rest pose."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """Frames that show how an actor moves, in metres with +Y up."""

    poses: Poses
    stillness: Floats
    """(T,) from 0 to 1: whether the hips are at rest."""
    flatness: Floats
    """(T, 2) from 0 to 1: whether each foot is down and not rolling."""


def gather_evidence(poses: Poses, rate: float, most: int = 300) -> Evidence:
    """Return at most `most` frames of a take, with what the frames round them say."""
    count = len(poses.points)
    frames = np.unique(np.linspace(0, count - 1, min(most, math.ceil(count * 30 / rate))).round().astype(int))
    step = max(1, round(rate / 30))
    before, after = np.maximum(frames - step, 0), np.minimum(frames + step, count - 1)
    seconds = np.maximum(after - before, 1) / rate
    speed = np.linalg.norm(poses.points[after, HIPS] - poses.points[before, HIPS], axis=-1) / seconds
    feet = poses.rotations[:, FOOT]
    rolling = quat.angle_between(feet[before], feet[after]) / seconds[:, None]
    ankles = poses.points[:, FOOT, 1]
    lift = (ankles - lows(ankles.min(axis=1), round(rate))[:, None])[frames]
    flatness = np.exp(-((lift / 0.03) ** 2)) / (1 + (rolling / 0.5) ** 2) ** 2
    sample = Poses(poses.points[frames], poses.rotations[frames])
    return Evidence(sample, np.exp(-((speed / 0.25) ** 2)), flatness)


def pool(parts: list[Evidence]) -> Evidence:
    points, rotations, stillness, flatness = (
        np.concatenate(arrays)
        for arrays in zip(*((e.poses.points, e.poses.rotations, e.stillness, e.flatness) for e in parts))
    )
    return Evidence(Poses(points, rotations), stillness, flatness)


def find_rest_pose(
    evidence: Evidence, rest: Poses | None, stance: Floats | None, has: list[bool], certain: bool
) -> RestPose:
    """`rest` is one frame and `stance` its body's turn. `has` tells which joints the source has.

    If `certain`, the rest pose is believed whatever the motion says.
    """
    hearing = _Hearing(evidence, rest, stance, has, certain)
    return RestPose(hearing.turns, tuple(sorted(hearing.from_motion)))


class _Hearing:
    """Settles the joints from the trunk outwards."""

    def __init__(
        self, evidence: Evidence, rest: Poses | None, stance: Floats | None, has: list[bool], certain: bool
    ) -> None:
        self.turns = quat.identity(humanoid.JOINT_COUNT)
        self.from_motion: list[int] = []
        self._evidence, self._rest, self._certain = evidence, rest, certain
        self._points, self._rotations = evidence.poses.points, evidence.poses.rotations
        self._stance = stance
        self._settle_trunk(has)
        for side in Side:
            self._settle_shoulder(side, has[SHOULDER[side]])
            self._settle_limb((UPPER_ARM[side], LOWER_ARM[side], HAND[side]), outward(side), UPPER_CHEST)
            self._settle_hand(side)
            self._settle_limb((UPPER_LEG[side], LOWER_LEG[side], FOOT[side]), -UP, HIPS)
            self._settle_foot(side, has[TOES[side]])

    def _settle_trunk(self, has: list[bool]) -> None:
        points = self._points
        hip_line = quat.normalize(points[:, UPPER_LEG[1]] - points[:, UPPER_LEG[0]])
        shoulder_line = quat.normalize(points[:, UPPER_ARM[1]] - points[:, UPPER_ARM[0]])
        trunk = quat.normalize(points[:, NECK] - points[:, UPPER_LEG].mean(axis=1))
        legs = quat.normalize(points[:, UPPER_LEG].mean(axis=1) - points[:, FOOT].mean(axis=1))
        upright = (trunk[:, 1] > 0.96) & (legs[:, 1] > 0.9)
        self._upright = np.where(upright, 0.2 + self._evidence.stillness, 0.02)
        up = np.where(upright[:, None], UP, trunk)
        for joint in range(HEAD + 1):
            if not has[joint]:
                self.turns[joint] = self.turns[joint - 1]
                continue
            share = min(joint / UPPER_CHEST, 1)
            right = self._seen_from(joint, (1 - share) * hip_line + share * shoulder_line, self._upright)
            measured = frame(RIGHT, right, UP, self._seen_from(joint, up, self._upright))
            self._choose(joint, [self._at_rest(joint)], measured, 75 if joint >= NECK else 55)

    def _settle_shoulder(self, side: Side, is_joint: bool) -> None:
        """A collarbone is level when the arm hangs, though many rest poses shrug."""
        joint = SHOULDER[side]
        if not is_joint:
            self.turns[joint] = self.turns[UPPER_CHEST]
            return
        chest = self._world(UPPER_CHEST)
        arm = quat.normalize(self._points[:, LOWER_ARM[side]] - self._points[:, UPPER_ARM[side]])
        hanging = np.sum(arm * quat.rotate(chest, UP), axis=-1) < -0.7
        measured = self._mean_turn(joint, chest, self._upright * (hanging + 1e-3))
        self._choose(joint, [self._at_rest(joint)], measured, 18 if hanging.mean() > 0.2 else 50)

    def _settle_limb(self, limb: tuple[int, int, int], axis: Floats, base: int) -> None:
        upper, lower = (
            quat.normalize(self._points[:, b] - self._points[:, a]) for a, b in (limb[:2], limb[1:])
        )
        hinge = np.cross(axis, BACK if base == HIPS else -BACK)
        normals = np.cross(upper, lower)
        # Nearly straight, a limb bends sideways as much as about its hinge.
        bends = np.maximum(np.linalg.norm(normals, axis=-1) - 0.3, 0)
        # With no bend to go by, take the limb as swung from hanging, where its hinge lies across the body.
        body = self._world(base)
        across = quat.rotate(body, quat.rotate(quat.between(axis, -UP), hinge))
        untwisted = quat.rotate(quat.between(quat.rotate(body, -UP), upper), across)
        hinges = quat.normalize(normals) * bends[:, None] ** 2 + 1e-4 * untwisted
        tolerance = 70 if bends.max() > 0.25 else 180
        for joint, bone in ((limb[0], upper), (limb[1], lower)):
            along = self._seen_from(joint, bone)
            measured = frame(axis, along, hinge, self._seen_from(joint, hinges))
            guess = self._at_rest(joint)
            if joint == limb[1]:
                # A forearm also turns the hand, so its mean twist tells less.
                guess, tolerance = self._like(joint, limb[0]), 20 if self._stance is None else tolerance + 30
            self._choose(joint, [_aim(guess, axis, along)], measured, tolerance)

    def _settle_hand(self, side: Side) -> None:
        joint, axis = HAND[side], outward(side)
        neutral = self._mean_turn(joint, self._world(LOWER_ARM[side]), self._upright)
        # At rest the fingers are spread, and in motion they may curl or be badly solved.
        poses = self._evidence.poses if self._rest is None or self._stance is None else self._rest
        from_wrist = poses.points - poses.points[:, joint, None]
        points = quat.rotate(quat.inverse(poses.rotations[:, joint, None]), from_wrist).mean(axis=0)
        along = points[skeleton.KNUCKLE[side]]
        across = points[skeleton.THUMB_SIDE[side]] - points[skeleton.LITTLE_SIDE[side]]
        guess = self._like(joint, LOWER_ARM[side])
        has_fingers = np.linalg.norm(along) > 0.01 and degrees_apart(along, quat.rotate(neutral, axis)) < 80
        if has_fingers and guess is not None and degrees_apart(along, quat.rotate(guess, axis)) > 12:
            guess = _aim(guess, axis, along)
        if not has_fingers:
            along = quat.rotate(neutral, axis)
        has_width = np.linalg.norm(np.cross(across, quat.normalize(along))) > 0.008
        measured = frame(axis, along, -BACK, across if has_width else quat.rotate(neutral, -BACK))
        has_knuckles = has_width and points[skeleton.LITTLE_SIDE[side]].any()
        # In a rest pose that is no stance, the hand may be in line with the forearm by mere chance.
        tolerance = 25 if has_knuckles else 35 if self._stance is None else 60 if has_width else 85
        self._choose(joint, [guess], measured, tolerance)

    def _settle_foot(self, side: Side, has_toes: bool) -> None:
        joint, toes, points = FOOT[side], TOES[side], self._points
        flat = self._evidence.flatness[:, side] * (quat.rotate(self._world(LOWER_LEG[side]), UP)[:, 1] > 0.7)
        shin = quat.rotate(self._world(LOWER_LEG[side]), UP)
        up = self._seen_from(joint, flat[:, None] ** 2 * UP + 1e-9 * shin)
        ahead = self._seen_from(joint, points[:, skeleton.TOE_TIP[side]] - points[:, joint])
        if np.linalg.norm(np.cross(ahead, quat.normalize(up))) < 0.03:
            ahead = self._seen_from(joint, quat.rotate(self._world(LOWER_LEG[side]), -BACK))
        guesses = [self._at_rest(joint), self._like(joint, LOWER_LEG[side])]
        # Feet that stand beside legs set apart are flat, or else they lean with the legs.
        for n, guess in enumerate(guesses):
            if guess is not None and not self._certain:
                guesses[n] = frame(UP, quat.rotate(guess, UP), -BACK, ahead)
        tolerance = 8 if np.sum(flat > 0.5) >= 3 else 60
        measured, flat_at_rest = frame(UP, up, -BACK, ahead), guesses[0]
        if (
            flat_at_rest is not None
            and 85 < degrees_apart(ahead, rest_up := quat.rotate(flat_at_rest, UP)) < 140
        ):
            # The rest pose may be a little off. By more than this, the foot was on tiptoe or in the air.
            tolerance = 180 if degrees_apart(up, rest_up) > 30 else tolerance
        self._choose(joint, guesses, measured, tolerance)
        if has_toes:
            measured = self._mean_turn(toes, self._world(joint), flat**2 + 1e-9)
            self._choose(toes, [self._like(toes, joint)], measured, max(min(tolerance, 60), 15))
        else:
            self.turns[toes] = self.turns[joint]

    def _choose(self, joint: int, guesses: list[Floats | None], measured: Floats, degrees: float) -> None:
        """Take the guess nearest to what was measured, if it is within `degrees` of that."""
        given = [guess for guess in guesses if guess is not None]
        misses = [math.degrees(quat.angle_between(guess, measured)) for guess in given]
        if given and self._certain:
            self.turns[joint] = given[0]
        elif given and min(misses) <= degrees:
            self.turns[joint] = given[int(np.argmin(misses))]
        else:
            self.turns[joint] = measured
            self.from_motion.append(joint)

    def _at_rest(self, joint: int) -> Floats | None:
        """Return the turn if, at rest, the joint is as in a T-pose."""
        if self._rest is None or self._stance is None:
            return None
        return quat.mul(quat.inverse(self._rest.rotations[0, joint]), self._stance)

    def _like(self, joint: int, other: int) -> Floats | None:
        """Return the turn if, at rest, the joint is in line with another that is settled."""
        if self._rest is None:
            return None
        rest = self._rest.rotations[0]
        return quat.mul(quat.inverse(rest[joint]), quat.mul(rest[other], self.turns[other]))

    def _world(self, joint: int) -> Floats:
        return quat.mul(self._rotations[:, joint], self.turns[joint])

    def _seen_from(self, joint: int, vectors: Floats, weights: Floats | None = None) -> Floats:
        """Return the mean of world vectors (T, 3) in the source joint's own axes."""
        return np.average(quat.rotate(quat.inverse(self._rotations[:, joint]), vectors), 0, weights)

    def _mean_turn(self, joint: int, world: Floats, weights: Floats) -> Floats:
        """Return the turn that gives the joint the rotations `world` (T, 4), on average."""
        turns = quat.mul(quat.inverse(self._rotations[:, joint]), world)
        return np.linalg.eigh((turns * weights[:, None]).T @ turns)[1][:, -1]


def _aim(turn: Floats | None, axis: Floats, along: Floats) -> Floats | None:
    """Swing a turn so that it takes `axis` to the direction `along`."""
    return None if turn is None else quat.mul(quat.between(quat.rotate(turn, axis), along), turn)
