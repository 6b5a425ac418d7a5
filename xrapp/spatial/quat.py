"""Quaternions (..., 4) in x, y, z, w order and vectors (..., 3), broadcast over leading axes.

These suit whole clips. For one value a tick, use `Pose` or the kernels in `scalar`.
"""

import numpy as np
from numpy.typing import ArrayLike

from xrapp.spatial.types import Floats

IDENTITY: Floats = np.array([0.0, 0.0, 0.0, 1.0])
IDENTITY.flags.writeable = False


def identity(*shape: int) -> Floats:
    """Return identity rotations of shape (*shape, 4)."""
    return np.tile(IDENTITY, (*shape, 1))


def normalize(values: ArrayLike) -> Floats:
    """Scale quaternions or vectors to unit length. Zero stays zero."""
    array = np.asarray(values, float)
    return array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-300)


def mul(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return the rotation `b` followed by `a`."""
    ax, ay, az, aw = np.moveaxis(np.asarray(a, float), -1, 0)
    bx, by, bz, bw = np.moveaxis(np.asarray(b, float), -1, 0)
    return np.stack(
        [
            aw * bx + ax * bw + ay * bz - az * by,
            aw * by - ax * bz + ay * bw + az * bx,
            aw * bz + ax * by - ay * bx + az * bw,
            aw * bw - ax * bx - ay * by - az * bz,
        ],
        axis=-1,
    )


def inverse(q: ArrayLike) -> Floats:
    """Return the inverse of unit quaternions."""
    return np.asarray(q, float) * (-1.0, -1.0, -1.0, 1.0)


def rotate(q: ArrayLike, v: ArrayLike) -> Floats:
    """Turn vectors by unit quaternions."""
    turn, vector = np.asarray(q, float), np.asarray(v, float)
    t = 2.0 * np.cross(turn[..., :3], vector)
    return vector + turn[..., 3:] * t + np.cross(turn[..., :3], t)


def from_rotvec(v: ArrayLike) -> Floats:
    """Return the turns about each vector by its length in radians."""
    vector = np.asarray(v, float)
    half = np.linalg.norm(vector, axis=-1, keepdims=True) / 2
    return np.concatenate([vector * (0.5 * np.sinc(half / np.pi)), np.cos(half)], axis=-1)


def to_rotvec(q: ArrayLike) -> Floats:
    """Return axis times angle, the short way round."""
    turn = np.asarray(q, float)
    turn = np.where(turn[..., 3:] < 0, -turn, turn)
    half = np.arctan2(np.linalg.norm(turn[..., :3], axis=-1, keepdims=True), turn[..., 3:])
    return turn[..., :3] * (2 / np.sinc(half / np.pi))


def from_axis_angle(axis: ArrayLike, radians: ArrayLike) -> Floats:
    """Return turns about `axis` (..., 3) by `radians` (...)."""
    return from_rotvec(normalize(axis) * np.asarray(radians, float)[..., None])


def from_heading(radians: ArrayLike) -> Floats:
    """Return turns about +Y."""
    return from_axis_angle((0.0, 1.0, 0.0), radians)


def heading(q: ArrayLike) -> Floats:
    """Return the twist about +Y in (-pi, pi], which stays defined when -Z points straight down."""
    _, y, _, w = np.moveaxis(np.asarray(q, float), -1, 0)
    return np.arctan2(2 * y * w, w * w - y * y)


def angle_between(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return the angle in radians of the turn from rotation `a` to `b`."""
    return np.linalg.norm(to_rotvec(mul(inverse(a), b)), axis=-1)


def between(a: ArrayLike, b: ArrayLike) -> Floats:
    """Return the shortest turns from directions `a` to `b`. Opposite ones turn about any normal."""
    start, end = np.broadcast_arrays(normalize(a), normalize(b))
    w = 1 + np.sum(start * end, axis=-1, keepdims=True)
    other = np.where(np.abs(start[..., :1]) < 0.9, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    return normalize(np.concatenate([np.cross(start, np.where(w < 1e-12, other, end)), w], axis=-1))


def slerp(a: ArrayLike, b: ArrayLike, t: ArrayLike) -> Floats:
    """Go the share `t` (...) of the short way from `a` to `b`."""
    return mul(a, from_rotvec(to_rotvec(mul(inverse(a), b)) * np.asarray(t, float)[..., None]))


def unroll(q: ArrayLike) -> Floats:
    """Choose signs so that each quaternion lies near the one before it along the first axis."""
    turns = np.array(q, float)
    flips = np.where(np.sum(turns[1:] * turns[:-1], axis=-1, keepdims=True) < 0, -1.0, 1.0)
    turns[1:] *= np.cumprod(flips, axis=0)
    return turns


def to_matrix(q: ArrayLike) -> Floats:
    """Return matrices (..., 3, 3) that act on column vectors."""
    return np.swapaxes(rotate(np.asarray(q, float)[..., None, :], np.eye(3)), -1, -2)


def from_matrix(matrix: ArrayLike) -> Floats:
    """Invert `to_matrix`, with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(np.asarray(matrix, float), (-2, -1), (0, 1))
    # Each row is the quaternion times one of its components: the largest is the best conditioned.
    rows = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    rows = np.moveaxis(rows, (0, 1), (-2, -1))
    best = np.argmax(np.diagonal(rows, axis1=-2, axis2=-1), axis=-1)
    q = normalize(np.take_along_axis(rows, best[..., None, None], axis=-2)[..., 0, :])
    return np.where(q[..., 3:] < 0, -q, q)


def to_transform(positions: ArrayLike, rotations: ArrayLike) -> Floats:
    """Return rigid transforms (..., 4, 4) that act on column vectors."""
    turn = to_matrix(rotations)
    matrices = np.zeros((*turn.shape[:-2], 4, 4))
    matrices[..., :3, :3] = turn
    matrices[..., :3, 3] = positions
    matrices[..., 3, 3] = 1
    return matrices
