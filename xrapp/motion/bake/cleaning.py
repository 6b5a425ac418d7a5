"""From a clip as it was read to the pieces of it that a library can use."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xrapp.formats.clips.sidecar import Edits, Span
from xrapp.motion.bake import on_the_spot
from xrapp.motion.bake.contact_tags import tag_contacts
from xrapp.motion.bake.contacts import find_contacts, sole_heights
from xrapp.motion.library import MIN_FRAMES, RATE
from xrapp.rig import glitches
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import FOOT, HEAD, HIPS, TOES, Side
from xrapp.rig.spans import list_frames, runs
from xrapp.spatial import quat
from xrapp.spatial.types import Bools, Floats

SHORTEST = MIN_FRAMES / RATE
"""Seconds: a library takes no shorter piece."""

_MOST_UNEVEN = 0.15
"""Metres: feet that are planted farther from the floor stand on something."""


@dataclass(frozen=True, slots=True, eq=False)
class Cleaned:
    pieces: list[Clip]
    """With contacts, and with tags in their own time."""
    notes: list[str]
    """What was done, and what the user should know."""


def clean(clip: Clip, edits: Edits) -> Cleaned:
    """Cut out what is unusable, and put the rest on a level floor."""
    if edits.skip:
        return Cleaned([], ["left out, as its TOML file asks"])
    notes: list[str] = []
    clip = tag_contacts(clip, edits, notes)
    unused = ~_within(clip, (edits.keep,)) | _within(clip, edits.drop)
    if unused.any():
        notes.append(f"dropped {list_frames(unused)}: as its TOML file asks")
    if edits.clean:
        for reason, found in (
            ("a T-pose", glitches.find_t_poses(clip)),
            ("a glitch", glitches.find_glitches(clip)),
        ):
            if (found & ~unused).any():
                notes.append(f"dropped {list_frames(found & ~unused)}: {reason}")
            unused |= found
    spans = runs(~unused)
    pieces = []
    for number, (start, end) in enumerate(spans, 1):
        piece = cut(clip, start, end)
        if len(spans) > 1:
            piece = replace(piece, name=f"{clip.name} ({number})")
        planted = [None if each is None else _within(clip, each)[start:end] for each in edits.planted]
        if finished := _finish(piece, start, edits, planted, notes):
            pieces.append(finished)
    if len(pieces) == 1:
        pieces = [replace(pieces[0], name=clip.name)]
    for tag in clip.tags:
        if tag.start > clip.seconds:
            notes.append(
                f"the tag {tag.name} starts after the clip's {clip.seconds:.1f} s. Its times are in seconds"
            )
    return Cleaned(pieces, notes)


def cut(clip: Clip, start: int, end: int) -> Clip:
    """Return the frames from `start` up to `end`, with the tags that touch them."""
    first, last = start / clip.rate, (end - 1) / clip.rate
    tags = tuple(
        replace(tag, start=max(tag.start - first, 0.0), end=tag.end - first)
        for tag in clip.tags
        if tag.start <= last and tag.end >= first
    )
    contacts = None if clip.contacts is None else clip.contacts[start:end]
    return replace(
        clip, hips=clip.hips[start:end], rotations=clip.rotations[start:end], tags=tags, contacts=contacts
    )


def _finish(
    clip: Clip, first: int, edits: Edits, planted: list[Bools | None], notes: list[str]
) -> Clip | None:
    """Return one unbroken piece, whose frame 0 is the file's frame `first`, or None if it is too short."""
    if edits.clean:
        rotations, mended = glitches.mend_extremities(clip)
        clip = replace(clip, rotations=rotations)
        if mended.any():
            notes.append(f"smoothed {list_frames(np.pad(mended, (first, 0)))}: a hand or toes flipped")
    clip = _set_walking(clip, edits.speed, notes)
    frames = np.arange(len(clip))
    if edits.clean and (cycle := on_the_spot.closed_cycle(clip)):
        clip = on_the_spot.repeated(cycle)
        frames = np.arange(len(clip)) % (len(cycle) - 1)
        notes.append(f"is a cycle of {cycle.seconds:.2f} s: repeated to {clip.seconds:.1f} s")
    if clip.seconds < SHORTEST:
        notes.append(
            f"dropped {list_frames(np.arange(first + len(clip)) >= first)}: shorter than {SHORTEST:g} s"
        )
        return None
    contacts = find_contacts(clip)
    for side, given in zip(Side, planted):
        contacts[:, side] = contacts[:, side] if given is None else given[frames]
    clip = replace(clip, contacts=contacts)
    trunk = quat.normalize(np.diff(clip.positions()[:, (HIPS, HEAD)], axis=1)[:, 0])
    if np.mean((trunk[:, 1] < 0.5) | (clip.hips[:, 1] < 0.62 * clip.offsets[HIPS, 1])) > 0.5:
        notes.append("is mostly not upright. If a walker should never do this, give it a tag or skip it")
    return _level(clip, contacts, notes) if edits.level else clip


def _set_walking(clip: Clip, speed: float | None, notes: list[str]) -> Clip:
    belt = on_the_spot.belt_velocity(clip)
    if belt is None and speed:
        belt = quat.rotate(quat.from_heading(quat.heading(clip.rotations[0, HIPS])), (0, 0, -1))
    if belt is None:
        return clip
    if speed == 0:
        notes.append("walks on the spot, and is left there, as its TOML file asks")
        return clip
    velocity = belt if speed is None else quat.normalize(belt) * speed
    reason = "the speed of its feet" if speed is None else "as its TOML file asks"
    notes.append(f"walks on the spot: moved along at {np.linalg.norm(velocity):.2f} m/s, {reason}")
    return on_the_spot.travelling(clip, velocity)


def _level(clip: Clip, contacts: Bools, notes: list[str]) -> Clip:
    """Put planted feet on the floor: the body moves by what both miss it by, and the feet tip the rest."""
    heights = sole_heights(clip)
    found = [_misses(heights[:, side], heights[:, 2 + side], contacts[:, side], clip.rate) for side in Side]
    known = [each for each in found if each is not None]
    if not known:
        return clip
    misses = np.stack([known[0] if each is None else each for each in found], axis=1)
    if np.abs(misses).max() > _MOST_UNEVEN:
        notes.append(
            f"plants a foot {np.abs(misses).max():.2f} m from the floor, as on stairs, and is not levelled"
        )
        return clip
    if np.abs(misses).max() < 0.004:
        return clip
    shift = misses.mean(axis=1)
    rotations = clip.rotations.copy()
    for side in Side:
        length = math.hypot(*clip.offsets[TOES[side], ::2])
        tips = np.clip((shift - misses[:, side]) / max(length, 0.05), -0.15, 0.15)
        rotations[:, FOOT[side]] = quat.mul(rotations[:, FOOT[side]], quat.from_axis_angle((1, 0, 0), tips))
    if np.abs(shift).max() >= 0.02:
        notes.append(
            f"levelled: its floor was off by {round(shift.min() * 100)} to {round(shift.max() * 100)} cm"
        )
    return replace(clip, hips=clip.hips - shift[:, None] * (0, 1, 0), rotations=rotations)


def _misses(toes: Floats, ankles: Floats, planted: Bools, rate: float) -> Floats | None:
    """Return (T,) metres: a smooth curve through the heights of one foot's toes where they are down."""
    frames, values = [], []
    for start, end in runs(planted):
        for part in np.array_split(np.arange(start, end), math.ceil((end - start) / max(rate, 1))):
            # A clip may end between the heel's landing and the toes'.
            down = part[toes[part] < ankles[part] + 0.04]
            if len(down) and (len(down) >= 0.1 * rate or (start > 0 and end < len(toes))):
                frames.append(down.mean())
                values.append(np.percentile(toes[down], 30))
    if not frames:
        return None
    reach = round(0.3 * rate) + 1
    window = np.hanning(2 * reach + 1)
    return np.convolve(
        np.interp(np.arange(-reach, len(toes) + reach), frames, values), window / window.sum(), "valid"
    )


def _within(clip: Clip, spans: tuple[Span, ...]) -> Bools:
    times = np.arange(len(clip)) / clip.rate
    inside = np.zeros(len(clip), bool)
    for start, end in spans:
        inside |= (times >= start - 1e-6) & (times <= end + 1e-6)
    return inside
