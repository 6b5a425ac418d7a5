"""Leg IK that keeps the clip's knee direction, never snaps straight, and raises the heel to reach."""

import math

from xrapp.kernels import kernel
from xrapp.rig import ik
from xrapp.rig.humanoid import FOOT, HIPS, LOWER_LEG, TOES, UPPER_LEG
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Quat, Vec3


@kernel
def level(rotation: Quat, point: Vec3, height: float) -> Quat:
    """Tilt a part of the foot about a toe at `height`, until its `point` is no longer under the floor."""
    x, y, z = scalar.rotate(rotation, point)
    new_y = y + ik.ramp(-height - y, 0.1 * scalar.length(point))
    flat = math.sqrt(max(x * x + y * y + z * z - new_y * new_y, 0.0) / max(x * x + z * z, 1e-12))
    return scalar.mul(scalar.between((x, y, z), (x * flat, new_y, z * flat)), rotation)


@kernel
def solve_leg(
    side: int,
    toe: Vec3,
    foot: Quat,
    turn: Quat,
    planted: float,
    zone: float,
    clip: Floats,
    offsets: Floats,
    joints: Floats,
) -> float:
    """Bring a toe of `joints` to `toe`. Return by how many metres the leg alone was too short for that.

    `foot` is the foot's rotation, `turn` its turn about +Y away from the clip's, and `zone` how many metres
    short of straight the leg begins to slow.
    """
    hip = scalar.vec_at(joints, UPPER_LEG[side], 0)
    thigh = scalar.sub(scalar.vec_at(clip, LOWER_LEG[side], 0), scalar.vec_at(clip, UPPER_LEG[side], 0))
    shin = scalar.sub(scalar.vec_at(clip, FOOT[side], 0), scalar.vec_at(clip, LOWER_LEG[side], 0))
    upper, lower = scalar.length(thigh), scalar.length(shin)
    sole = scalar.vec_at(offsets, TOES[side], 0)
    instep, to_hip = scalar.scale(scalar.rotate(foot, sole), -1.0), scalar.sub(hip, toe)
    distance = scalar.length(scalar.sub(instep, to_hip))
    reach = ik.soften(distance, upper + lower, zone)

    # A planted foot makes up for a leg that is too short by raising its heel.
    wanted = distance + (reach - distance) * planted
    a, b = scalar.length(to_hip), scalar.length(instep)
    cosine = scalar.clamp(scalar.dot(instep, to_hip) / max(a * b, 1e-12), -1.0, 1.0)
    room = 0.85 * (1.0 - cosine) + 1e-9
    raised = cosine + room * math.tanh((distance * distance - wanted * wanted) / max(2 * a * b * room, 1e-12))
    rise = math.acos(cosine) - math.acos(min(raised, 1.0))
    foot = scalar.mul(scalar.from_rotvec(scalar.scale(scalar.unit(scalar.cross(instep, to_hip)), rise)), foot)
    span = scalar.sub(scalar.sub(toe, scalar.rotate(foot, sole)), hip)
    span = scalar.scale(scalar.unit(span), min(scalar.length(span), reach))

    # The knee points where the clip's does, and over the toes where the clip's leg is too straight to tell.
    own = scalar.unit(scalar.add(thigh, shin))
    hinge = scalar.rotate(scalar.quat_at(clip, UPPER_LEG[side], 3), (1.0, 0.0, 0.0))
    hinge = scalar.add(hinge, scalar.rotate(scalar.quat_at(clip, FOOT[side], 3), (1.0, 0.0, 0.0)))
    pole = scalar.add(ik.across(thigh, own), scalar.scale(scalar.cross(hinge, own), 0.03))
    # A leg that is bent far beyond the clip's, in a crouch or on a seat, points between hips and toes.
    hinge = scalar.rotate(scalar.quat_at(clip, HIPS, 3), (1.0, 0.0, 0.0))
    hinge = scalar.add(hinge, scalar.rotate(scalar.quat_at(clip, FOOT[side], 3), (0.6, 0.0, 0.0)))
    folded = max(scalar.length(scalar.add(thigh, shin)) - scalar.length(span), 0.0)
    pole = scalar.add(pole, scalar.scale(scalar.cross(hinge, own), 8 * folded**2))
    turn = scalar.slerp(scalar.IDENTITY, turn, 0.6)
    swing = scalar.mul(scalar.between(scalar.rotate(turn, own), span), turn)
    first, second = ik.bend(span, upper, lower, scalar.rotate(swing, pole))
    for joint, old, new in ((UPPER_LEG[side], thigh, first), (LOWER_LEG[side], shin, second)):
        aligned = scalar.mul(scalar.between(scalar.rotate(swing, old), new), swing)
        scalar.put(joints, joint, scalar.mul(aligned, scalar.quat_at(clip, joint, 3)), 3)
        scalar.put(joints, joint + 1, scalar.add(scalar.vec_at(joints, joint, 0), new), 0)
    scalar.put(joints, FOOT[side], foot, 3)
    scalar.put(
        joints, TOES[side], scalar.add(scalar.vec_at(joints, FOOT[side], 0), scalar.rotate(foot, sole)), 0
    )
    return distance - (upper + lower - 0.3 * zone)
