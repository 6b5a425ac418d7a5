"""A scapula that glides on the thorax, from markers on its landmarks or a cluster on the acromion.

The humanoid has one segment for the whole shoulder girdle, which is enough to place the arm. The scapula is
fitted after it, as a rigid body in the thorax's space. Besides its markers, two things hold it: the clavicle
keeps its length, and the blade's medial border keeps its distance from an ellipsoid round the ribs. Both are
loose beside good markers, so that winging shows.
"""

from typing import NamedTuple

import numpy as np

from xrapp.fit.calibration import local_positions
from xrapp.fit.identify.landmarks import find_landmarks, marker_sites
from xrapp.fit.identify.names import read_names
from xrapp.fit.identify.sites import SITES
from xrapp.fit.isb import frame_from
from xrapp.fit.result import Fit, Scapula
from xrapp.fit.smoothing import bridge, smooth_path
from xrapp.fit.solver import align
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

LANDMARKS = {
    "AA": (0.0, 0.0, 0.0),
    "TS": (-0.115, 0.0, 0.0),
    "AI": (-0.115, -0.115, 0.0),
    "SHO": (-0.012, 0.022, -0.03),
    "PC": (-0.008, -0.012, -0.075),
}
"""Metres on a right scapula of usual size: X along its spine to the acromial angle, Y up the blade."""
AT_REST = np.radians((41, 5, -13))
"""Protraction, upward rotation and posterior tilt beside a hanging arm (Ludewig and others, 2009)."""
RHYTHM = 1 / 3
"""The scapula's share of the arm's elevation beyond `SETTING`."""
SETTING = np.radians(20)
RIBS_CENTRE, RIBS_RADII = np.array([0.0, -0.02, 0.005]), np.array([0.155, 0.24, 0.115])
"""Metres, in the upper chest's space."""
GLIDE, CLAVICLE = 0.012, 0.012
"""Metres: how much the blade's distance from the ribs and the clavicle's length seem to vary."""
MIN_NOISE, STRAY = 0.0005, 0.03
"""Metres: the least error that a marker is taken to have, and the most that is still skin."""
MIN_WIDTH = 0.004
"""Metres. Markers that lie nearer than this to one line do not show the turn about it."""
_PLACEMENT_LEVER = 0.06
"""Metres: a landmark is found to 8 mm and the resting pose differs by 8 degrees, which this makes equal."""
_ON_BLADE = (*LANDMARKS, "scapula")
_PIECE = 4096


class _Blade(NamedTuple):
    """One person's right scapula, or the left one mirrored."""

    points: Floats
    """(M + 3, 3) in its own space: the markers, the two ends of the medial border, the clavicle's end."""
    clavicle: Floats
    """(3,): the clavicle's joint in the thorax's space."""
    size: float
    """The thorax's, against the usual one."""


def fit_scapulae(fit: Fit, markers: Floats) -> dict[Side, Scapula]:
    """Return each scapula that carries three of a humanoid's `markers` (T, K, 3) or more.

    Its markers in `fit` are moved on to it, and get their errors from it.
    """
    model, found = fit.model, {}
    girdles = [np.flatnonzero(model.marker_segments == segment) for segment in humanoid.SHOULDER]
    if max(map(len, girdles)) < 3 or fit.inferred[:, humanoid.UPPER_CHEST].all():
        return {}
    parts = [site.part for site in marker_sites(model)]
    # A cluster on the acromion lies where the clavicle ends.
    reach = np.abs(model.marker_offsets[:, 0] / model.offsets[humanoid.UPPER_ARM[0], 0])
    parts = ["scapula" if part == "clavicle" and far > 0.7 else part for part, far in zip(parts, reach)]
    # Where a marker seems to sit elsewhere than its name says, the name still tells whose it is.
    named = [SITES[k].part for k in read_names(model.marker_names).costs[:, :-1].argmin(axis=1)]
    parts = ["scapula" if p not in _ON_BLADE and name in _ON_BLADE else p for p, name in zip(parts, named)]
    thorax = _thorax(fit, markers)
    for side, girdle in zip(Side, girdles):
        own = [int(k) for k in girdle if parts[k] in _ON_BLADE]
        if len(own) >= 3 and (scapula := _fit_side(fit, markers, thorax, side, own, [parts[k] for k in own])):
            found[side] = scapula
    return found


def _thorax(fit: Fit, markers: Floats) -> Floats:
    """Return the upper chest's poses (T, 7) by its own markers, if they decide them.

    The humanoid keeps the arm's joint at one distance from the breastbone, which a scapula does not, and it
    turns the chest a little to make up for that.
    """
    chest = humanoid.UPPER_CHEST
    own = np.flatnonzero(fit.model.marker_segments == chest)
    shape, everywhere = fit.model.marker_offsets[own], np.ones((len(fit), len(own)), bool)
    if not _spans_a_plane(shape, everywhere[:1])[0]:
        return np.hstack([fit.positions[:, chest], fit.rotations[:, chest]]).astype(float)
    paths = [_filled_path(fit, markers, int(k)) for k in own]
    turns, shifts, _ = _rigid_poses(shape, np.stack(paths, axis=1), everywhere)
    return np.hstack([shifts, turns])


def _filled_path(fit: Fit, markers: Floats, column: int) -> Floats:
    """Return a marker's smoothed path (T, 3) as observed. In a gap it follows the fit, with its last slip."""
    used, fitted = ~fit.bridged[:, column], fit.markers[:, column].astype(float)
    slip = bridge(np.where(used[:, None], markers[:, column] - fitted, 0.0), used)
    return smooth_path(fitted + slip, fit.rate)


def _fit_side(
    fit: Fit, markers: Floats, thorax: Floats, side: Side, own: list[int], parts: list[str]
) -> Scapula | None:
    flip = np.array([2 * side - 1, 1, 1])
    paths = local_positions(thorax[:, None], markers[:, own]) * flip
    seen = np.isfinite(paths[..., 0])
    if (seen.sum(axis=1) < 3).all():
        return None
    shape = _rigid_shape(paths, seen)
    turns, shifts, errors = _rigid_poses(shape, paths, seen)
    seen &= ~(errors > STRAY).any(axis=1, keepdims=True)
    measured = _spans_a_plane(shape, seen)
    if not measured.any():
        return None
    noise = max(MIN_NOISE, 1.5 * float(np.sqrt(np.nanmean(errors[measured] ** 2))))

    arms = quat.mul(quat.inverse(thorax[:, 3:]), fit.rotations[:, humanoid.UPPER_ARM[side]])
    elevations = np.arccos(np.clip(-quat.rotate(arms, (flip[0], 0, 0))[:, 1], -1, 1))
    elevations[fit.inferred[:, humanoid.UPPER_ARM[side]]] = 0
    lowest = np.flatnonzero(measured)[np.argsort(elevations[measured], kind="stable")]
    lowest = lowest[: len(lowest) // 10 + 1]
    at_rest = np.median(quat.rotate(turns[lowest, None], shape) + shifts[lowest, None], axis=0)
    size = float(np.linalg.norm(fit.model.offsets[1:14], axis=1).sum())
    size /= float(np.linalg.norm(humanoid.DEFAULT_OFFSETS[1:14], axis=1).sum())
    rotation, origin = _anatomical_frame(at_rest, parts, float(elevations[lowest].mean()), size)
    turn, shift = align(at_rest, shape, np.ones(len(shape)))
    local = quat.rotate(quat.inverse(quat.mul(turn, rotation)), shape - quat.rotate(turn, origin) - shift)
    ends = [
        local[parts.index(p)] if p in parts else size * np.array(LANDMARKS[p]) for p in ("TS", "AI", "SHO")
    ]
    blade = _Blade(np.vstack([local, ends]), fit.model.offsets[humanoid.SHOULDER[side]] * flip, size)

    # Gaps are bridged first, so that the smoothing and the start of each frame's solve have whole paths.
    rigid = bridge(np.nan_to_num(quat.rotate(turns[:, None], shape) + shifts[:, None]), measured)
    targets = np.where(seen[..., None], paths, rigid)
    targets = np.stack([smooth_path(path, fit.rate) for path in targets.swapaxes(0, 1)], axis=1)
    turns, shifts, _ = _rigid_poses(local, targets, np.ones_like(seen))
    usual = np.median(_distances(blade, _placed(blade, turns[measured], shifts[measured]))[0], axis=0)
    weights = np.where(seen, 1 / noise, np.where(measured[:, None], 0.0, 0.3 / GLIDE))
    for first in range(0, len(fit), _PIECE):
        rows = slice(first, first + _PIECE)
        turns[rows], shifts[rows] = _glide(
            blade, usual, turns[rows], shifts[rows], targets[rows], weights[rows]
        )

    def in_world(points: Floats) -> Floats:
        return thorax[:, None, :3] + quat.rotate(thorax[:, None, 3:], points * flip)

    fit.markers[:, own] = in_world(_placed(blade, turns, shifts)[:, : len(own)])
    fit.residuals[:, own] = np.linalg.norm(fit.markers[:, own] - markers[:, own], axis=2)
    fit.bridged[:, own] = ~seen
    rotations = quat.unroll(quat.mul(thorax[:, 3:], turns * (1, flip[0], flip[0], 1)))
    positions = in_world(shifts[:, None])[:, 0]
    humerus = _humerus(fit, markers, side, np.hstack([positions, rotations]), measured)
    positions, rotations, chest, humerus = (
        each.astype(np.float32) for each in (positions, rotations, thorax[:, 3:], humerus)
    )
    return Scapula(positions, rotations, measured, chest, humerus)


def _humerus(fit: Fit, markers: Floats, side: Side, scapula: Floats, measured: Bools) -> Floats:
    """Return the upper arm's rotations (T, 4), aimed at the elbow from a socket on the `scapula` (T, 7)."""
    shoulder, elbow = (fit.positions[:, joint[side]] for joint in (humanoid.UPPER_ARM, humanoid.LOWER_ARM))
    socket = np.median(local_positions(scapula[measured], shoulder[measured]), axis=0)
    carried, landmarks = scapula[:, :3] + quat.rotate(scapula[:, 3:], socket), find_landmarks(fit.model)
    # Joint centres that the lab has worked out define the humerus.
    top, bottom = (
        _filled_path(fit, markers, landmarks[name])
        if (name := side.label[0].upper() + part) in landmarks
        else joint
        for part, joint in (("SJC", carried), ("EJC", elbow))
    )
    turn = quat.between(elbow - shoulder, bottom - top)
    return quat.mul(turn, fit.rotations[:, humanoid.UPPER_ARM[side]])


def _rigid_shape(paths: Floats, seen: Bools) -> Floats:
    """Return the markers' mean arrangement (M, 3)."""
    step = max(1, len(paths) // 500)
    best = int(seen.sum(axis=1).argmax())
    first = paths[seen.argmax(axis=0), np.arange(seen.shape[1])]
    shape = np.nan_to_num(np.where(seen[best, :, None], paths[best], first))
    rows = np.union1d(np.flatnonzero(seen.sum(axis=1) >= 3)[::step], [best])
    for _ in range(3):
        turns, shifts, _ = _rigid_poses(shape, paths[rows], seen[rows])
        local = quat.rotate(quat.inverse(turns)[:, None], paths[rows] - shifts[:, None])
        shown = seen[rows].any(axis=0)
        shape[shown] = np.nanmedian(local[:, shown], axis=0)
    return shape


def _rigid_poses(shape: Floats, paths: Floats, seen: Bools) -> tuple[Floats, Floats, Floats]:
    """Return the rotations (T, 4) and shifts (T, 3) that lay `shape` on `paths`, and the errors (T, M)."""
    shares = seen / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    centres, goals = shares @ shape, np.einsum("tm,tmi->ti", shares, np.nan_to_num(paths))
    u, _, vt = np.linalg.svd(
        np.einsum("tm,tmi,tmj->tij", shares, np.nan_to_num(paths) - goals[:, None], shape - centres[:, None])
    )
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[:, None]
    turns = quat.from_matrix(u @ vt)
    shifts = goals - quat.rotate(turns, centres)
    return turns, shifts, np.linalg.norm(quat.rotate(turns[:, None], shape) + shifts[:, None] - paths, axis=2)


def _spans_a_plane(shape: Floats, seen: Bools) -> Bools:
    """Return the frames (T,) whose `seen` markers decide a whole rotation."""
    patterns, which = np.unique(seen, axis=0, return_inverse=True)
    wide = [
        len(some) >= 3 and np.linalg.svd(some - some.mean(axis=0), compute_uv=False)[1] > MIN_WIDTH
        for some in (shape[pattern] for pattern in patterns)
    ]
    return np.array(wide)[which.ravel()]


def _anatomical_frame(
    points: Floats, parts: list[str], elevation: float, size: float
) -> tuple[Floats, Floats]:
    """Return the scapula's rotation (4,) and origin (3,) among its markers (M, 3), in the thorax's space.

    Its three landmarks define it. With fewer, the usual pose beside an arm at `elevation` makes up the rest.
    """
    at = dict(zip(parts, points))
    if {"AA", "TS", "AI"} <= at.keys():
        return frame_from(at["AA"] - at["TS"], at["TS"] - at["AI"]), at["AA"]
    protraction, upward, tilt = AT_REST + (0, RHYTHM * max(elevation - SETTING, 0), 0)
    rest = quat.mul(quat.from_heading(protraction), quat.from_rotvec((0, 0, upward)))
    rest = quat.mul(rest, quat.from_rotvec((tilt, 0, 0)))
    known = [part for part in LANDMARKS if part in at]
    if not known:
        return rest, points.mean(axis=0) - size * quat.rotate(rest, LANDMARKS["SHO"])
    source, target = size * np.array([LANDMARKS[part] for part in known]), np.array([at[p] for p in known])
    star = _PLACEMENT_LEVER / 2 * np.vstack([np.eye(3), -np.eye(3)])
    source = np.vstack([source, source.mean(axis=0) + star])
    target = np.vstack([target, target.mean(axis=0) + quat.rotate(rest, star)])
    return align(source, target, np.ones(len(source)))


def _placed(blade: _Blade, turns: Floats, shifts: Floats) -> Floats:
    return quat.rotate(turns[:, None], blade.points) + shifts[:, None]


def _distances(blade: _Blade, points: Floats) -> tuple[Floats, Floats]:
    """Return the medial border's heights above the ribs and the clavicle's length (T, 3), with gradients."""
    radii = blade.size * RIBS_RADII
    away = (points[:, -3:-1] - blade.size * RIBS_CENTRE) / radii
    levels, clavicle = np.linalg.norm(away, axis=2, keepdims=True), points[:, -1:] - blade.clavicle
    length = np.linalg.norm(clavicle, axis=2, keepdims=True)
    distances = np.hstack([(levels - 1) * radii[2], length])[..., 0]
    return distances, np.hstack([away / radii * radii[2] / (levels + 1e-9), clavicle / (length + 1e-9)])


def _glide(
    blade: _Blade, usual: Floats, turns: Floats, shifts: Floats, targets: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the poses after Gauss-Newton's steps on the markers (T, M, 3) and the `usual` distances (3,)."""
    count, frames = targets.shape[1], len(targets)
    # Each row of the problem is one point's error along one direction.
    owners = np.append(np.repeat(np.arange(count), 3), count + np.arange(3))
    axes = np.broadcast_to(np.tile(np.eye(3), (count, 1)), (frames, 3 * count, 3))
    scales = np.hstack(
        [np.repeat(weights, 3, axis=1), np.tile(1 / np.array([GLIDE, GLIDE, CLAVICLE]), (frames, 1))]
    )
    for _ in range(4):
        points = _placed(blade, turns, shifts)
        distances, normals = _distances(blade, points)
        errors = np.hstack([(targets - points[:, :count]).reshape(frames, -1), usual - distances]) * scales
        directions = np.hstack([axes, normals]) * scales[..., None]
        rows = np.concatenate([np.cross(points[:, owners] - shifts[:, None], directions), directions], axis=2)
        step = np.linalg.solve(rows.mT @ rows + 1e-3 * np.eye(6), rows.mT @ errors[..., None])[..., 0]
        turns, shifts = quat.mul(quat.from_rotvec(step[:, :3]), turns), shifts + step[:, 3:]
    return turns, shifts
