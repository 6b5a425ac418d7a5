"""The mannequin's triangles, colours and weights."""

from collections.abc import Sequence

import numpy as np

from xrapp.rig.avatars import mannequin_shape as shape
from xrapp.rig.avatars.bones import FIRST_FINGER, FIRST_HALF, FULL_TWIST, HALF_TWIST, HALVED
from xrapp.rig.avatars.sculpting import Field, gradient, paint, ramp, surface
from xrapp.rig.avatars.surfaces import joined, smooth_normals, strongest_four
from xrapp.rig.humanoid import (
    CHEST,
    FOOT,
    HAND,
    HEAD,
    HIPS,
    LOWER_ARM,
    LOWER_LEG,
    NECK,
    SHOULDER,
    SPINE,
    TOES,
    UPPER_ARM,
    UPPER_CHEST,
    UPPER_LEG,
    Side,
)
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints, Vec3

# Linear RGB, nearly grey, so that a person's tint gives the hue.
SKIN: Vec3 = (0.84, 0.82, 0.79)
_SHIRT: Vec3 = (0.66, 0.68, 0.71)
_TROUSERS: Vec3 = (0.27, 0.29, 0.33)
_TRIM: Vec3 = (0.17, 0.18, 0.21)
_SHOES: Vec3 = (0.80, 0.80, 0.80)
_VISOR: Vec3 = (0.015, 0.018, 0.025)

# Along the forearm from the wrist, and the size against the cuff's 63 x 48 mm.
_CUFF = (
    (-0.034, 0.0),
    (-0.034, 0.98),
    (-0.031, 1.09),
    (-0.025, 1.10),
    (-0.005, 1.04),
    (-0.001, 1.0),
    (0.0, 0.9),
    (0.0, 0.0),
)


def make_mesh() -> SkinnedMesh:
    """Return the whole mannequin in its sculpted pose, weighted to `avatar_bones`."""
    return joined([_figure(), _head(), *(part(side) for part in (_shoe, _cuff) for side in Side)])[0]


def _figure() -> SkinnedMesh:
    step = 0.022
    grid = (np.arange(-26, 27) * step, np.arange(0.03, 1.68, step), np.arange(-7.5, 8) * step)

    def neckline(points: Floats) -> Floats:
        x, y, z = points.T
        return 1.474 + 0.32 * z + 2 * x * x - y

    coats = [
        (_TRIM, neckline),
        (SKIN, lambda points: neckline(points) + 0.011),
        (_TROUSERS, lambda points: np.maximum(points[:, 1] - 0.985, np.abs(points[:, 0]) - 0.3)),
    ]
    vertices, triangles, colours = _painted(*surface(shape.figure, *grid), _SHIRT, coats)
    return _part(
        vertices, gradient(shape.figure, vertices, 0.005), triangles, colours, _weigh_figure(vertices)
    )


def _head() -> SkinnedMesh:
    # The grid is finest about the nose and the visor.
    half = np.array([0.003, 0.009, 0.016, 0.025, 0.036, 0.048, 0.060, 0.071, 0.079, 0.09])
    ys = np.r_[np.arange(1.495, 1.57, 0.013), np.arange(1.572, 1.655, 0.008), np.arange(1.662, 1.76, 0.015)]
    zs = np.r_[np.arange(-0.12, -0.08, 0.008), np.arange(-0.078, 0.12, 0.016)]
    mesh = surface(shape.head, np.r_[-half[::-1], half], ys, zs)
    vertices, triangles, colours = _painted(*mesh, SKIN, [(_VISOR, shape.visor)])
    return _part(vertices, gradient(shape.head, vertices, 0.003), triangles, colours, _all_on(HEAD, vertices))


def _shoe(side: Side) -> SkinnedMesh:
    floor = shape.floor_level()
    xs = shape.STANCE[FOOT[1], 0, 3] + np.arange(-4.5, 5) * 0.015
    ys = floor + np.r_[-0.005, 0.004, np.arange(0.016, 0.11, 0.018), 0.116, 0.124, 0.14]
    mesh = surface(shape.shoe, xs, ys, np.arange(-0.225, 0.09, 0.018))
    vertices, triangles, colours = _painted(
        *mesh, _SHOES, [(_TRIM, lambda points: points[:, 1] - floor - 0.018)]
    )
    vertices[:, 1] = np.maximum(vertices[:, 1], floor)
    weights = _all_on(FOOT[side], vertices)
    _hand_over(weights, FOOT[side], TOES[side], ramp(-vertices[:, 2], 0.11, 0.155))
    _hand_over(weights, FOOT[side], LOWER_LEG[side], _above_ankle(vertices))
    normals = gradient(shape.shoe, vertices, 0.004)
    if side == Side.LEFT:
        vertices, normals, triangles = vertices * (-1, 1, 1), normals * (-1, 1, 1), triangles[:, ::-1]
    return _part(vertices, normals, triangles, colours, weights)


def _cuff(side: Side, corners: int = 20) -> SkinnedMesh:
    along, size = np.array(_CUFF).T[..., None]
    sign = 1 if side else -1
    angles = np.arange(corners) * 2 * np.pi / corners * sign
    rings = np.broadcast_arrays(sign * along, 0.024 * size * np.cos(angles), 0.0315 * size * np.sin(angles))
    wrist = shape.STANCE[HAND[side]]
    vertices = np.stack(rings, axis=-1).reshape(-1, 3) @ wrist[:3, :3].T + wrist[:3, 3]
    here = np.arange(len(vertices) - corners).reshape(-1, corners)
    beside = np.roll(here, -1, axis=1)
    # Each end ring is a point, so half of the triangles beside it would have no area.
    lower = np.stack([here, beside, beside + corners], axis=-1)[1:]
    upper = np.stack([here, beside + corners, here + corners], axis=-1)[:-1]
    triangles = np.concatenate([lower, upper]).reshape(-1, 3)
    normals = smooth_normals(vertices, triangles)
    normals[:corners], normals[-corners:] = -sign * wrist[:3, 0], sign * wrist[:3, 0]
    colours = np.tile(_TRIM, (len(vertices), 1))
    # It bends with the hand, or the stump of a hand mesh would poke through it.
    return _part(vertices, normals, triangles, colours, _all_on(HAND[side], vertices))


def _weigh_figure(vertices: Floats) -> Floats:
    x, y, z = vertices.T
    weights = _all_on(HIPS, vertices)
    along_arm = shape.in_joint(vertices, UPPER_ARM[1])[:, 0]
    # Below the armpit the nearer shape decides. Over the shoulder the arm takes over more slowly.
    below = ramp(shape.trunk(vertices) - shape.arm(vertices), -0.04, 0.045) * ramp(np.abs(x), 0.09, 0.16)
    over = ramp(0.8 * (np.abs(x) - 0.18) - 0.25 * (y - 1.415), -0.075, 0.07)
    in_arm = below + (over - below) * ramp(y, 1.29, 1.39)
    down_leg = -shape.in_joint(vertices, UPPER_LEG[1])[:, 1]
    # The hip's crease rises from the crotch to the side, and is softer across the seat.
    softness = 0.07 + 0.04 * ramp(z, -0.04, 0.08)
    in_leg = ramp(0.845 + 0.42 * np.abs(x) - y, -softness, softness)
    in_leg *= np.maximum(ramp(np.abs(x), -0.01, 0.05), ramp(y, 0.82, 0.76))
    for side, is_here in zip(Side, (x < 0, x >= 0)):
        _hand_over(weights, HIPS, UPPER_ARM[side], in_arm * is_here)
        _hand_over(weights, HIPS, UPPER_LEG[side], in_leg * is_here)
        _hand_over(weights, UPPER_ARM[side], LOWER_ARM[side], ramp(along_arm, 0.235, 0.345))
        _hand_over(weights, LOWER_ARM[side], HALF_TWIST[side], np.clip((along_arm - 0.32) / 0.1, 0, 1))
        _hand_over(weights, HALF_TWIST[side], FULL_TWIST[side], np.clip((along_arm - 0.42) / 0.095, 0, 1))
        _hand_over(weights, UPPER_LEG[side], LOWER_LEG[side], ramp(down_leg, 0.34, 0.49))
        _hand_over(weights, LOWER_LEG[side], FOOT[side], 1 - _above_ankle(vertices))
    _hand_over(weights, HIPS, SPINE, ramp(y, 0.96, 1.11))
    _hand_over(weights, SPINE, CHEST, ramp(y, 1.08, 1.23))
    _hand_over(weights, CHEST, UPPER_CHEST, ramp(y, 1.19, 1.33))
    in_neck = ramp(y - 0.3 * z, 1.445, 1.50) * ramp(np.abs(x), 0.10, 0.055)
    _hand_over(weights, UPPER_CHEST, NECK, in_neck)
    _hand_over(weights, NECK, HEAD, ramp(y, 1.50, 1.57))
    for side, outwards in zip(Side, (-x, x)):
        _hand_over(weights, UPPER_CHEST, SHOULDER[side], ramp(outwards, 0.03, 0.16) * ramp(y, 1.26, 1.40))
    parents = (*SHOULDER, *UPPER_ARM, HIPS, HIPS, *UPPER_LEG)
    for half, (parent, joint) in enumerate(zip(parents, HALVED), FIRST_HALF):
        shared = np.minimum(weights[:, parent], weights[:, joint])
        shared *= 1 - 0.5 * shared / np.maximum(weights[:, [parent, joint]].max(axis=1), 1e-9)
        weights[:, [parent, joint]] -= shared[:, None]
        weights[:, half] = 2 * shared
    return weights


def _above_ankle(vertices: Floats) -> Floats:
    return ramp(vertices[:, 1], 0.07, 0.15) * ramp(vertices[:, 2], -0.09, -0.04)


def _all_on(bone: int, vertices: Floats) -> Floats:
    return np.tile(np.eye(FIRST_FINGER)[bone], (len(vertices), 1))


def _hand_over(weights: Floats, giver: int, taker: int, share: Floats) -> None:
    moved = weights[:, giver] * share
    weights[:, giver] -= moved
    weights[:, taker] += moved


def _painted(
    vertices: Floats, triangles: Ints, ground: Vec3, coats: Sequence[tuple[Vec3, Field]]
) -> tuple[Floats, Ints, Floats]:
    vertices, triangles, top = paint(vertices, triangles, [field for _, field in coats])
    return vertices, triangles, np.array([ground, *(colour for colour, _ in coats)])[top]


def _part(
    vertices: Floats, normals: Floats, triangles: Ints, colours: Floats, weights: Floats
) -> SkinnedMesh:
    joints, kept = strongest_four(np.indices(weights.shape)[1], weights)
    return SkinnedMesh(vertices, quat.normalize(normals), triangles, joints, kept, colours=colours)
