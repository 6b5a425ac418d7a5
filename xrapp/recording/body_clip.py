"""Between a body's arrays and a Clip."""

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.recording.arrays import SOURCE_NAMES, body_arrays
from xrapp.recording.spool import Columns
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.rig.clip import Clip
from xrapp.spatial import quat
from xrapp.spatial.types import Floats

_NOTICED_METRES = 0.005
_SAMPLES = 2000


def clip_columns(clip: Clip) -> Columns:
    """A file does not say which joints were measured, so all count as inferred."""
    return {
        "time": np.arange(len(clip)) / clip.rate,
        "body/names": np.array(humanoid.NAMES),
        **body_arrays(clip.positions(), clip.rotations),
        "body/source": np.full((len(clip), humanoid.JOINT_COUNT), Source.INFERRED, np.int8),
        "body/source_names": SOURCE_NAMES,
    }


def body_clip(columns: Columns, name: str, prefix: str = "") -> Clip:
    """Return the body under `prefix` at even ticks and with fixed bones, as animation files need."""
    keys = [f"{prefix}body/{part}" for part in ("names", "positions", "rotations")]
    if not all(key in columns for key in (*keys, "time")) or tuple(columns[keys[0]][:]) != humanoid.NAMES:
        raise XrappError(f"{name} holds no humanoid body to export.")
    time, positions, rotations = columns["time"][:], columns[keys[1]][:], columns[keys[2]][:]
    shape = (len(time), humanoid.JOINT_COUNT)
    if (positions.shape, rotations.shape) != ((*shape, 3), (*shape, 4)):
        raise XrappError(f"{name}: {keys[1]} and {keys[2]} need one row of 22 joints for each time.")
    present = np.isfinite(positions).all(axis=(1, 2)) & (np.diff(time, prepend=-np.inf) > 0)
    if present.sum() < 2:
        raise XrappError(f"{name} has a body in fewer than two ticks. For another person, give --person.")
    time, positions, rotations = time[present], positions[present], rotations[present]
    offsets = _offsets(name, *(each[:: len(time) // _SAMPLES + 1] for each in (positions, rotations)))
    steps = np.diff(time)
    count = len(time) if steps.max() < 3 * np.median(steps) else round(np.ptp(time) / np.median(steps)) + 1
    place = np.interp(np.linspace(time[0], time[-1], count), time, np.arange(len(time)))
    before = np.minimum(place.astype(int), len(time) - 2)
    share = (place - before)[:, None]
    hips = positions[before, 0] * (1 - share) + positions[before + 1, 0] * share
    turns = [quat.slerp(joint[before], joint[before + 1], share[:, 0]) for joint in rotations.swapaxes(0, 1)]
    return Clip(name, (count - 1) / float(np.ptp(time)), offsets, hips, quat.normalize(np.stack(turns, 1)))


def _offsets(name: str, positions: Floats, rotations: Floats) -> Floats:
    """Return the usual proportions (22, 3), with the hips as high as puts the toes at their rest height."""
    parents = humanoid.PARENTS[1:]
    bones = quat.rotate(quat.inverse(rotations[:, parents]), positions[:, 1:] - positions[:, parents])
    offsets = np.vstack([np.zeros(3), np.median(bones, axis=0)])
    if (change := np.abs(bones - offsets[1:]).max()) > _NOTICED_METRES:
        warn(
            f"In {name} the height was still calibrating, and a bone changes by {change * 100:.1f} cm. "
            "The export has the usual lengths throughout; .npz and .csv hold every position as shown."
        )
    toes = list(humanoid.TOES)
    standing = humanoid.rest_positions(humanoid.DEFAULT_OFFSETS)[toes, 1].mean()
    offsets[0, 1] = standing - humanoid.rest_positions(offsets)[toes, 1].mean()
    return offsets
