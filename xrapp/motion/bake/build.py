"""From clips to a library: one rate, one skeleton, and contacts for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.motion.bake.conform import common_skeleton, refit, resample
from xrapp.motion.bake.contacts import find_contacts
from xrapp.motion.library import MAX_FRAMES, MIN_FRAMES, RATE, Library
from xrapp.progress import track
from xrapp.rig.clip import Clip
from xrapp.spatial.types import Floats


def build_library(clips: Sequence[Clip]) -> Library:
    """Bring `clips` to one rate and the actors' mean skeleton, and find the contacts that they lack."""
    usable = _usable(clips)
    offsets = common_skeleton(usable).astype(np.float32)
    return Library(tuple(_conform(clip, offsets) for clip in track(usable, "Building the library")))


def extend_library(library: Library, clips: Sequence[Clip]) -> Library:
    """Return a library that also holds `clips`, on this one's skeleton."""
    return Library(library.clips + tuple(_conform(clip, library.offsets) for clip in _usable(clips)))


def _usable(clips: Sequence[Clip]) -> list[Clip]:
    least = (MIN_FRAMES - 1) / RATE
    usable = [clip for clip in clips if clip.seconds >= least]
    if not usable:
        raise XrappError(f"A library needs a clip of at least {least:.1f} s, and got none. Add longer clips.")
    if sum(clip.seconds for clip in usable) * RATE > MAX_FRAMES:
        raise XrappError(f"A library holds at most {MAX_FRAMES / RATE / 60:.0f} minutes. Use fewer clips.")
    for clip in clips:
        if clip.seconds < least:
            warn(f"The clip {clip.name} is shorter than {least:.1f} s, and is left out.")
        elif not all(np.isfinite(part).all() for part in (clip.hips, clip.rotations, clip.offsets)):
            raise XrappError(f"The clip {clip.name} has gaps (NaN). Cut them out, or leave the clip out.")
    return usable


def _conform(clip: Clip, offsets: Floats) -> Clip:
    clip = resample(clip, RATE)
    contacts = find_contacts(clip) if clip.contacts is None else clip.contacts
    clip = refit(clip, offsets)
    hips, rotations = clip.hips.astype(np.float32), clip.rotations.astype(np.float32)
    return replace(clip, rate=RATE, hips=hips, rotations=rotations, contacts=np.array(contacts, bool))
