"""Give a clip its contact tags: those of its TOML file, and those that the hands' motion suggests."""

import math
from dataclasses import replace

import numpy as np

from xrapp.formats.clips.sidecar import Contact, Edits
from xrapp.motion import floor
from xrapp.motion.bake.contacts import velocities
from xrapp.motion.matcher import INTERACTION
from xrapp.motion.touches import LEAST_TRAVEL, contact_points
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import HAND, HEAD, HIPS
from xrapp.rig.spans import runs
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

_STEADYING = 0.035
"""Seconds over which a hand's path is smoothed, which evens out a capture's noise."""
_TURNING, _STILL, _LEVEL = 0.4, 0.14, 0.16
"""m/s, at most: of a hand that lands or turns back, one at rest, and one that hardly rises or falls."""
_TURNED = 0.075
"""Metres by which a hand may rise or sink while it holds, as it does to turn a lever."""
_AHEAD, _OUT = 0.24, 0.17
"""Metres from the hips, at least, at which a hand takes hold, and at which it keeps hold."""
_STRIDING = 0.8
"""m/s. A hand that stands still while the hips go faster is only swinging back."""
_LIFT = 0.085
"""Metres by which a hand rises and goes out to a handle, at least."""
_FASTEST = 1.8
"""m/s, of a handle."""
_GIVING = 0.08
"""Metres, at least, that the hips go along with a door. An arm that moves by itself is a gesture."""
_DOOR_TRAVEL = (0.3, 1.6)
_DOOR_SECONDS = (0.5, 4.0)


def tag_contacts(clip: Clip, edits: Edits, notes: list[str]) -> Clip:
    """Return `clip` with its contact tags. One that has any is matched only during an interaction."""
    if edits.contacts is None:
        tags = [tag for tag in propose_contacts(clip) if tag.name != "press"] if edits.clean else []
        notes += [f"looks like a door take, and is used as one: {_as_toml(tag)}" for tag in tags]
        if tags:
            notes.append("to correct that, write it in the clip's TOML file; to undo it, contact = false")
    else:
        tags = [tag for contact in edits.contacts for tag in _completed(clip, contact, notes)]
    return replace(clip, tags=(*clip.tags, Tag(INTERACTION), *tags)) if tags else clip


def propose_contacts(clip: Clip, joints: tuple[int, ...] = HAND, strict: bool = True) -> list[Tag]:
    """Find where a hand that is held out stops or turns back, and then moves level, as on a handle.

    `strict` asks for all the signs of a door, since most clips have none.
    """
    if clip.seconds < 0.5:
        return []
    from scipy.ndimage import gaussian_filter1d

    size = humanoid.eye_height(clip.offsets) / humanoid.eye_height(humanoid.DEFAULT_OFFSETS)
    positions, headings = clip.positions() / size, quat.heading(clip.rotations[:, HIPS])
    is_slow = np.abs(floor.flatten(velocities(positions[:, HIPS], clip.rate, 0.05))) < _STRIDING
    tags = []
    for joint in joints:
        points = gaussian_filter1d(
            contact_points(clip, joint) / size, _STEADYING * clip.rate, 0, mode="nearest"
        )
        velocity = np.gradient(points, axis=0) * clip.rate
        speed, out = np.linalg.norm(velocity, axis=1), floor.flatten(points - positions[:, HIPS])
        is_slowest = (np.diff(speed, prepend=np.inf) <= 0) & (np.diff(speed, append=-np.inf) >= 0)
        is_out = -(out * np.exp(1j * headings)).imag > _AHEAD
        done = -1
        for turn in np.flatnonzero(is_slowest & (speed < _TURNING) & is_out & is_slow).tolist():
            if turn <= done:
                continue
            first = turn - _run(speed[:turn][::-1] < _STILL)
            last = _let_go(points, velocity, np.abs(out), turn, clip.rate)
            moved = complex(floor.flatten(points[last] - points[first])) * floor.turn(-headings[first])
            kind = "press" if abs(moved) < LEAST_TRAVEL else "push" if moved.imag < 0 else "pull"
            if (
                _is_door(positions, points, first, last, clip.rate)
                if strict
                else last - first > 0.15 * clip.rate
            ):
                tags.append(Tag(kind, first / clip.rate, last / clip.rate, humanoid.NAMES[joint]))
                done = last
    return tags


def _run(flags: Bools) -> int:
    """Return how many of the first flags are true."""
    return int(np.append(flags, False).argmin())


def _let_go(points: Floats, velocity: Floats, out: Floats, first: int, rate: float) -> int:
    """Return the last frame before a hand that took hold at `first` leaves its height or its arc."""
    is_held = (np.abs(points[first:, 1] - points[first, 1]) < _TURNED) & (out[first:] > _OUT)
    way = floor.flatten(points[first:] - points[first])
    is_held &= np.abs(way) > np.maximum.accumulate(np.abs(way)) - 0.03
    frames = first + np.arange(_run(is_held))
    level = [run for run in runs(np.abs(velocity[frames, 1]) < _LEVEL) if run[1] - run[0] >= 0.15 * rate]
    return first + level[-1][1] - 1 if level else first


def _is_door(positions: Floats, points: Floats, first: int, last: int, rate: float) -> bool:
    """An upright actor lifts a hand to a handle's height, and leads it along one arc with the hips."""
    path, hips = floor.flatten(points[first : last + 1]), floor.flatten(positions[:, HIPS])
    chord, coarse = path[-1] - path[0], path[:: max(round(0.1 * rate), 1)]
    if not (_DOOR_TRAVEL[0] < abs(chord) < _DOOR_TRAVEL[1]):
        return False
    before = slice(max(first - round(1.5 * rate), 0), first + 1)
    out = np.abs(floor.flatten(points[before]) - hips[before])
    is_reached = min(points[first, 1] - points[before, 1].min(), out[-1] - out.min()) > _LIFT
    towards = (path[0] - hips[first]) / abs(path[0] - hips[first])
    is_walking = abs(hips[first + 2] - hips[first]) * rate / 2 > _TURNING
    return bool(
        _DOOR_SECONDS[0] < (last - first) / rate < _DOOR_SECONDS[1]
        and np.abs(np.diff(coarse)).sum() < 1.25 * abs(chord)
        and 0.78 < points[first, 1] < 1.3
        and positions[first : last + 1, HEAD, 1].min() > 1.35
        and (is_reached or first < 0.3 * rate)
        and not (is_walking and (chord / towards).real < 0)  # A puller stops first.
        and np.abs(np.diff(path)).max() * rate < _FASTEST
        and abs((chord / towards).real) > 0.5 * abs(chord)
        and ((hips[last] - hips[first]) / chord).real * abs(chord) > _GIVING
    )


def _completed(clip: Clip, contact: Contact, notes: list[str]) -> list[Tag]:
    """Fill in from the motion what a [[contact]] table leaves out."""
    kind, start, end, joint, place = contact
    if kind and math.isfinite(start + end) and (joint or place is not None):
        return [Tag(kind, start, end, joint, place)]
    joints = (humanoid.INDEX[joint],) if joint else HAND
    found = propose_contacts(clip, joints) or propose_contacts(clip, joints, strict=False)
    found = [tag for tag in found if not (tag.end < start or tag.start > end)]
    if not found:
        notes.append("has a [[contact]] that its motion does not show. Give its kind, joint, start and end")
        return []
    best = max(found, key=lambda tag: (tag.name == kind, tag.end - tag.start))
    tags = [
        Tag(
            kind or tag.name,
            tag.start if math.isnan(start) else start,
            tag.end if math.isnan(end) else end,
            tag.joint,
        )
        for tag in found
        if tag is best or (tag.name == best.name and abs(tag.start - best.start) < 0.3)
    ]
    notes += [f"its contact is completed from the motion: {_as_toml(tag)}" for tag in tags]
    return tags


def _as_toml(tag: Tag) -> str:
    keys = f'kind = "{tag.name}", joint = "{tag.joint}", start = {tag.start:.2f}, end = {tag.end:.2f}'
    return f"contact = [{{{keys}}}]"
