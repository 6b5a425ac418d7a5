"""Any motion, marker or recording file as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from xrapp.collector import collect_seldom
from xrapp.errors import XrappError, suggest, warn
from xrapp.formats.clips.files import read_clips
from xrapp.formats.markers.arrays import trial_arrays
from xrapp.formats.markers.files import read_trial
from xrapp.formats.npz import check_kind, kind_of, read_npz, text_array
from xrapp.hands.hand import CONFIDENT, ShownHand
from xrapp.motion.library import load_library
from xrapp.progress import progress
from xrapp.recording.body_clip import clip_columns
from xrapp.recording.columns import escape, event_arrays, state_columns
from xrapp.recording.kinds import Kind, find_kind
from xrapp.recording.log_columns import LogColumns
from xrapp.recording.merge import (
    Stretch,
    merged_frames,
    merged_logs,
    merged_states,
    source_arrays,
    warn_of_received,
)
from xrapp.recording.merge_events import merged_events
from xrapp.recording.merge_tracks import Run, Session, line_up
from xrapp.recording.raw import RawColumns, raw_columns
from xrapp.recording.reader import Recording
from xrapp.recording.sources import read_frames
from xrapp.recording.spool import Columns, Spool
from xrapp.rig.clip import Clip
from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame
from xrapp.tracking.person import Person
from xrapp.world.state import State

T = TypeVar("T", Frame, State)

_CONVERTED = (Kind.RECORDING, Kind.CAPTURE, Kind.ARCHIVE, Kind.CLIPS, Kind.TRIAL)


def read_columns(
    paths: Sequence[Path],
    spool: Spool,
    raw: bool = False,
    clip: str | None = None,
    units: str | None = None,
    up: str | None = None,
) -> Columns:
    """Return the arrays of a file, or of several recordings merged. They last as long as `spool`."""
    path = paths[0]
    check_clip(path, clip)
    if (units or up) and not Kind.TRIAL.includes(path):
        warn(f"A unit and an up axis are only for marker files, so {path} is read without them.")
    if len(paths) > 1:
        for other in (each for each in paths if not Kind.RECORDING.includes(each)):
            find_kind(other, (Kind.RECORDING,), "merges", {other.suffix.lower(): "Convert it by itself."})
        return _merged(paths, spool, raw)
    match find_kind(path, _CONVERTED, "converts"):
        case Kind.RECORDING:
            return _recorded(Recording(path), spool, raw)
        case Kind.CAPTURE if raw:
            return raw_columns(read_frames(path), spool, np.asarray)
        case Kind.CAPTURE:
            columns = state_columns(map(_as_shown, read_frames(path)), spool)
            return {key: each for key, each in columns.items() if not key.startswith(("body/", "origin/"))}
        case Kind.ARCHIVE:
            columns = _stored(path, clip)
        case Kind.CLIPS:
            columns = clip_columns(_choose(path, read_clips(path), clip))
        case _:
            arrays = trial_arrays(read_trial(path, units, up))
            return {**arrays, **({"markers/time": arrays["time"]} if raw else {})}
    if raw and "body/positions" in columns:
        raise XrappError(f"{path} holds a posed body, and no raw data. Ask a recording for that.")
    return columns


def check_clip(path: Path, clip: str | None) -> None:
    """Refuse the choice of a clip from a kind of file that has none."""
    if clip is not None and not (Kind.CLIPS.includes(path) or Kind.ARCHIVE.includes(path)):
        raise _no_clips(path, clip)


def _no_clips(path: Path, clip: str) -> XrappError:
    return XrappError(f"{path} holds no clips, so {clip!r} cannot be chosen. Leave out --clip, or clip=.")


@collect_seldom()
def _recorded(recording: Recording, spool: Spool, raw: bool) -> Columns:
    name, start = recording.path.name, recording.start
    if raw:
        frames = _timed(recording.frames(), name, start, recording.end)
        columns = raw_columns(frames, spool, lambda times: times - start, recording.header.is_real_time)
        columns |= event_arrays([(time - start, event) for time, event in recording.events()])
    else:
        states = _timed(recording.states(scenery=False), name, start, recording.end)
        columns = state_columns(states, spool, start)
    devices = recording.header.devices.items()
    lsl_zeros = [each["lsl_zero"] for kind, each in devices if kind.startswith("lsl") and "lsl_zero" in each]
    logs = LogColumns(spool)
    logs.add(recording.logs(), lambda times: times - start)
    return columns | {
        **logs.columns(),
        "name": np.array(recording.header.name),
        "utc_start": np.array(recording.header.utc_start),
        "run_start": np.array(start),
        **({"lsl_start": np.array(lsl_zeros[0] + start)} if lsl_zeros else {}),
    }


@collect_seldom()
def _merged(paths: Sequence[Path], spool: Spool, raw: bool) -> Columns:
    with progress("Lining the recordings up"):
        session = line_up(paths)
    first, stretches = session.tracks[0], list[Stretch]()
    if raw:
        columns = _merged_raw(session, spool, stretches)
    else:
        end = max(track.span[1] for track in session.tracks)
        columns = state_columns(_timed(merged_states(session, stretches), "the recordings", 0.0, end), spool)
        warn_of_received(stretches)
    events = merged_events(session)
    return {
        **columns,
        **_merged_logs(session, spool),
        **event_arrays([(each.event.time, each.event) for each in events]),
        "events/own_time": np.array([each.own_time for each in events], float),
        "events/file": text_array([each.file for each in events]),
        **source_arrays(stretches),
        "name": np.array(first.name),
        "utc_start": np.array(first.recording.header.utc_start - first.span[0]),
    }


def _merged_raw(session: Session, spool: Spool, stretches: list[Stretch]) -> Columns:
    people: dict[str, RawColumns] = {}
    for run, prefix in _runs(session):
        start, end = min(track.own[0] for track in run.tracks), max(track.own[-1] for track in run.tracks)
        frames = _timed(merged_frames(run, stretches), f"{run.name}'s recordings", start, end)
        is_real_time = run.tracks[0].recording.header.is_real_time
        people.setdefault(run.name, RawColumns(spool, prefix)).add(frames, run.shown, is_real_time)
    return {key: column for each in people.values() for key, column in each.columns().items()}


def _merged_logs(session: Session, spool: Spool) -> Columns:
    people: dict[str, LogColumns] = {}
    for run, prefix in _runs(session):
        people.setdefault(run.name, LogColumns(spool, prefix)).add(merged_logs(run), run.common)
    return {key: column for each in people.values() for key, column in each.columns().items()}


def _runs(session: Session) -> Iterator[tuple[Run, str]]:
    """Yield each run that made a file, in order of time, with the prefix of its person's keys."""
    for run in sorted({track.run for track in session.tracks}, key=lambda run: run.span):
        yield run, "" if run.name == session.tracks[0].name else f"peer/{escape(run.name)}/"


def _timed(ticks: Iterable[T], name: str, start: float, end: float) -> Iterator[T]:
    with progress(f"Reading {name}", end - start) as advance:
        for tick in ticks:
            if tick.time > start + 1:
                advance(tick.time - start)
                start = tick.time
            yield tick


def _as_shown(frame: Frame) -> State:
    left, right = (ShownHand(h) if h and h.valid and h.confidence >= CONFIDENT else None for h in frame.hands)
    return State(frame.time, Pose(), Person("me", frame.head, (left, right)))


def _stored(path: Path, clip: str | None) -> Columns:
    arrays = read_npz(path)
    if kind_of(arrays) == "library":
        return clip_columns(_choose(path, load_library(path).clips, clip))
    check_kind(path, arrays, "arrays")
    if clip is not None:
        raise _no_clips(path, clip)
    return {key: values for key, values in arrays.items() if not key.startswith("format/")}


def _choose(path: Path, clips: Sequence[Clip], name: str | None) -> Clip:
    by_name = {clip.name: clip for clip in clips}
    if name is None and len(clips) > 1:
        warn(
            f"{path} holds {len(clips)} clips, and this is the first, {clips[0].name!r}. Choose with --clip."
        )
    if name is not None and name not in by_name:
        raise XrappError(f"{path} has no clip {name!r}. {suggest(name, by_name)}")
    return clips[0] if name is None else by_name[name]
