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
from xrapp.spatial.types import Floats

_STEADYING = 0.05
"""Seconds over which a velocity is taken, which evens out a capture's noise."""
_STILL, _LEVEL = 0.2, 0.09
"""m/s: a hand that has landed on a handle, and one that neither rises nor falls."""
_LIFTED = 0.007
"""Metres by which a hand has left its height when it counts as gone."""
_TURNED = 0.06
"""Metres by which a hand may rise or sink while it holds, as it does to turn a lever."""
_AHEAD, _OUT = 0.26, 0.2
"""Metres from the hips, at least, at which a hand takes hold, and at which it keeps hold."""
_STRIDING = 0.8
"""m/s. A hand that stands still while the hips go faster is only swinging back."""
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
    """Find where a hand reaches out, comes to rest, and then moves level for a while, as on a handle.

    `strict` asks for all the signs of a door, since most clips have none.
    """
    if clip.seconds < 0.5:
        return []
    positions, headings = clip.positions(), quat.heading(clip.rotations[:, HIPS])
    size = humanoid.eye_height(clip.offsets) / humanoid.eye_height(humanoid.DEFAULT_OFFSETS)
    tags = []
    for joint in joints:
        points = contact_points(clip, joint)
        velocity = velocities(points, clip.rate, _STEADYING) / size
        ahead = -(floor.flatten(points - positions[:, HIPS]) * np.exp(1j * headings)).imag / size
        out = np.abs(floor.flatten(points - positions[:, HIPS])) / size
        has_landed = (np.linalg.norm(velocity, axis=1) < _STILL) & (ahead > _AHEAD)
        has_landed &= np.linalg.norm(velocities(clip.hips, clip.rate, _STEADYING), axis=1) < _STRIDING * size
        done = 0
        for first, _ in runs(has_landed):
            if first <= done:
                continue
            gone = (np.abs(points[first:, 1] - points[first, 1]) > _TURNED * size) | (out[first:] < _OUT)
            band = slice(first, first + int(np.append(gone, True).argmax()))
            level = [(a, b) for a, b in runs(np.abs(velocity[band, 1]) < _LEVEL) if b - a >= 0.15 * clip.rate]
            if not level:
                continue
            first, last = first + level[0][0], first + level[-1][1] - 1
            last += int(np.append(np.abs(points[last + 1 :, 1] - points[last, 1]) > _LIFTED, True).argmax())
            moved = complex(floor.flatten(points[last] - points[first])) * floor.turn(-headings[first]) / size
            kind = "press" if abs(moved) < LEAST_TRAVEL else "push" if moved.imag < 0 else "pull"
            if not strict or _is_door(positions, points, first, last, clip.rate, size):
                tags.append(Tag(kind, first / clip.rate, last / clip.rate, humanoid.NAMES[joint]))
                done = last
    return tags


def _is_door(positions: Floats, points: Floats, first: int, last: int, rate: float, size: float) -> bool:
    """An upright actor lifts a hand to a handle's height, leads it along one arc, and walks on past it."""
    path, hips = floor.flatten(points[first : last + 1]) / size, floor.flatten(positions[:, HIPS]) / size
    chord, coarse = abs(path[-1] - path[0]), path[:: max(round(0.1 * rate), 1)]
    before = slice(max(first - round(1.5 * rate), 0), first + 1)
    towards = (path[0] - hips[first]) / abs(path[0] - hips[first])
    return bool(
        _DOOR_TRAVEL[0] < chord < _DOOR_TRAVEL[1]
        and _DOOR_SECONDS[0] < (last - first) / rate < _DOOR_SECONDS[1]
        and np.abs(np.diff(coarse)).sum() < 1.25 * chord
        and 0.7 < points[first, 1] / size < 1.35
        and positions[first, HEAD, 1] / size > 1.3
        and (np.abs(floor.flatten(points[before]) / size - hips[before])).min()
        < abs(path[0] - hips[first]) - 0.08
        and ((hips[last:] - path[0]) / towards).real.max() > 0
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
