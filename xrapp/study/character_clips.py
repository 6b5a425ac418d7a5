"""An animation file or a recorded person as the pose rows that a character plays."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.formats.values import number
from xrapp.interact.pose_rows import to_row
from xrapp.motion.bake.conform import refit, resample
from xrapp.recording.body_clip import body_track, evenly
from xrapp.recording.columns import escape
from xrapp.recording.loading import read_columns
from xrapp.recording.spool import Spool
from xrapp.rig.humanoid import HIPS
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.world.characters.orders import CLIP_RATE

LONGEST = 600.0
"""Seconds."""


def pose_rows(
    path: Path, clip: str | None, person: str | None, start: float, end: float | None, offsets: Floats
) -> Floats:
    """Return (T, WIDTH) at `CLIP_RATE` for a body of these `offsets`, from the origin, facing -Z."""
    start = number("start", start, 0, np.inf)
    end = np.inf if end is None else number("end", end, start, np.inf)
    with Spool() as spool:
        columns = read_columns([path], spool, False, clip, None, None)
        own = str(columns.get("name", ""))
        prefix = "" if person in (None, own) else f"peer/{escape(str(person))}/"
        if prefix and f"{prefix}body/positions" not in columns:
            known = {own, *(key.split("/")[1] for key in columns if key.startswith("peer/"))} - {""}
            raise XrappError(f"{path} has nobody called {person!r}. {suggest(str(person), known)}")
        motion, times, _ = evenly(body_track(columns, str(path), prefix, rigid=True))
    if (kept := (times >= start) & (times <= end)).sum() < 2 or np.ptp(times[kept]) < 2 / CLIP_RATE:
        raise XrappError(f"{path} has a body from {times[0]:.2f} to {times[-1]:.2f} s. Play a part of that.")
    if np.ptp(times[kept]) > LONGEST:
        raise XrappError(f"A character plays up to {LONGEST:g} s at a time. Give start and end for {path}.")
    motion = replace(motion, hips=motion.hips[kept], rotations=motion.rotations[kept])
    motion = refit(resample(motion, CLIP_RATE), offsets)
    joints = np.concatenate([motion.positions(), motion.rotations], axis=-1)
    hips = Pose.of_row(joints[0, HIPS])
    back = Pose.on_floor(hips.position[0], hips.position[2], hips.heading).inverse()
    rows: list[Floats] = []
    for frame in joints:
        rows.append(to_row(back.apply_rows(frame), rows[-1] if rows else None))
    return np.array(rows)
