"""Between a body's arrays and a Clip."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.clips.glb_figures import Detail
from xrapp.hands import hand
from xrapp.recording.spool import Columns
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.rig.clip import Clip
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.tracking.streams.body import SOURCE_NAMES, body_arrays

_NOTICED_METRES = 0.0005
_JITTER_SECONDS = 0.1
_JUMP_METRES, _JUMP_RADIANS = 0.3, 0.4
_MOST_FILLED = 500_000
"""Frames that may be made up for gaps in time."""


def clip_columns(clip: Clip) -> Columns:
    """A file does not say which joints were measured, so all count as inferred."""
    return {
        "time": np.arange(len(clip)) / clip.rate,
        "body/names": np.array(humanoid.NAMES),
        **body_arrays(clip.positions(), clip.rotations),
        "body/source": np.full((len(clip), humanoid.JOINT_COUNT), Source.INFERRED, np.int8),
        "body/source_names": SOURCE_NAMES,
    }


class Track(NamedTuple):
    """A recorded body, as the writers of animation files take it."""

    clip: Clip
    """With the person's usual proportions, and the ticks' mean rate."""
    times: Floats
    """(T,) seconds."""
    bones: Floats | None
    """(T, 22, 3): the proportions in each frame, if they changed while the height calibrated."""


def body_track(columns: Columns, name: str, prefix: str = "", rigid: bool = False) -> Track:
    """Return every tick in which there is a body under `prefix`. A `rigid` one keeps its usual lengths."""
    keys = [f"{prefix}body/{part}" for part in ("names", "positions", "rotations")]
    if not all(key in columns for key in (*keys, "time")) or tuple(columns[keys[0]][:]) != humanoid.NAMES:
        raise XrappError(f"{name} holds no humanoid body to export.")
    time, positions, rotations = columns["time"][:], columns[keys[1]][:], columns[keys[2]][:]
    shape = (len(time), humanoid.JOINT_COUNT)
    if (positions.shape, rotations.shape) != ((*shape, 3), (*shape, 4)):
        raise XrappError(f"{name}: {keys[1]} and {keys[2]} need one row of 22 joints for each time.")
    present = np.isfinite(positions).all(axis=(1, 2)) & np.isfinite(rotations).all(axis=(1, 2))
    # glTF wants keys that differ as float32.
    present &= np.diff((time - time[:1]).astype(np.float32), prepend=-np.inf) > 0
    if present.sum() < 2:
        raise XrappError(f"{name} has a body in fewer than two ticks. For another person, give --person.")
    time, positions, rotations = time[present], positions[present], rotations[present]
    bones = np.zeros_like(positions)
    for joint, parent in enumerate(humanoid.PARENTS[1:], 1):
        way = positions[:, joint] - positions[:, parent]
        bones[:, joint] = quat.rotate(quat.inverse(rotations[:, parent]), way)
    rate = (len(time) - 1) / float(np.ptp(time))
    clip = Clip(name, rate, _usual(bones), positions[:, 0].astype(float), quat.normalize(rotations))
    is_rigid = rigid or np.ptp(bones, axis=0).max() < _NOTICED_METRES
    return Track(clip, time, None if is_rigid else bones)


def detail_of(columns: Columns, times: Floats, prefix: str = "") -> Detail:
    """Return the hands, gaze and face under `prefix` in the ticks at `times` (T,), where there are any."""
    every = columns["time"][:]
    order = np.argsort(every, kind="stable")
    rows = order[np.searchsorted(every[order], times)]

    def column(key: str, *shape: int) -> Floats | None:
        found = columns[prefix + key][:] if prefix + key in columns else np.empty(0)
        return found[rows] if found.shape == (len(every), *shape) and np.isfinite(found).any() else None

    def joints(side: humanoid.Side) -> Floats | None:
        positions = column(f"hand/{side.label}/positions", hand.JOINT_COUNT, 3)
        rotations = column(f"hand/{side.label}/rotations", hand.JOINT_COUNT, 4)
        return None if positions is None or rotations is None else np.concatenate([positions, rotations], -1)

    names = tuple(map(str, columns[prefix + "face/names"][:])) if prefix + "face/names" in columns else ()
    left, right = map(joints, humanoid.Side)
    return Detail((left, right), column("gaze/direction", 3), names, column("face/weights", len(names)))


def evenly(track: Track) -> Track:
    """Put a track on an even clock. Ticks that only jitter stay as they are, one to a frame."""
    clip, time, bones = track
    even = np.linspace(time[0], time[-1], len(time))
    if np.abs(even - time).max() < _JITTER_SECONDS:
        return Track(clip, even, bones)
    count = min(round(np.ptp(time) / np.median(np.diff(time))) + 1, len(time) + _MOST_FILLED)
    even = np.linspace(time[0], time[-1], count)
    place = np.interp(even, time, np.arange(len(time)))
    before = np.minimum(place.astype(int), len(time) - 2)
    # A teleport or a snap turn has no poses in between.
    jumps = np.linalg.norm(np.diff(clip.hips, axis=0), axis=1) > _JUMP_METRES
    jumps |= quat.angle_between(clip.rotations[:-1, 0], clip.rotations[1:, 0]) > _JUMP_RADIANS
    share = np.where(jumps[before], np.rint(place - before), place - before)

    def mixed(values: Floats) -> Floats:
        return values[before] + ((values[before + 1] - values[before]).T * share).T

    turns = [quat.slerp(joint[before], joint[before + 1], share) for joint in clip.rotations.swapaxes(0, 1)]
    rate, rotations = (count - 1) / float(np.ptp(time)), quat.normalize(np.stack(turns, 1))
    clip = replace(clip, rate=rate, hips=mixed(clip.hips), rotations=rotations)
    return Track(clip, even, None if bones is None else mixed(bones))


def _usual(bones: Floats) -> Floats:
    """Return the usual proportions (22, 3), with the hips as high as puts the toes at their rest height."""
    offsets = np.median(bones, axis=0).astype(float)
    toes = list(humanoid.TOES)
    standing = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)[toes, 1].mean()
    offsets[0, 1] = standing - humanoid.rest_positions(offsets)[toes, 1].mean()
    return offsets
