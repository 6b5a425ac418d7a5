"""Converting between formats, by extension."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from xrapp.errors import XrappError, suggest, warn
from xrapp.files import whole_file
from xrapp.formats.avatars.reader import load_avatar
from xrapp.formats.clips.bvh_writer import write_bvh
from xrapp.formats.clips.glb_figures import Detail
from xrapp.formats.clips.glb_writer import write_glb
from xrapp.formats.markers.arrays import marker_names
from xrapp.formats.markers.files import read_trial, write_trial
from xrapp.formats.npz import write_npz
from xrapp.outputs import check_output, is_own_output, note_output
from xrapp.progress import progress
from xrapp.recording.avatars import worn_avatar
from xrapp.recording.body_clip import Track, body_track, detail_of, evenly
from xrapp.recording.columns import escape, state_columns
from xrapp.recording.kinds import Kind
from xrapp.recording.loading import check_clip, read_columns
from xrapp.recording.recorder import check_new
from xrapp.recording.spool import Columns, Spool
from xrapp.recording.tables import table_paths, write_tidy
from xrapp.tools.bids import write_bids
from xrapp.tracking.trial import Trial

_BODY_SUFFIXES = (".bvh", ".glb")
_MARKER_SUFFIXES = (".c3d", ".trc")
_SUFFIXES = (".npz", ".csv", ".mcap", *_BODY_SUFFIXES, *_MARKER_SUFFIXES)


def convert(
    inputs: Sequence[Path],
    output: Path,
    *,
    raw: bool = False,
    person: str | None = None,
    clip: str | None = None,
    units: str | None = None,
    up: str | None = None,
    force: bool = False,
    rigid: bool = False,
    avatar: Path | None = None,
    bids: bool = False,
) -> list[Path]:
    """Convert a file, or merge several recordings. Return the files that were written."""
    if bids:
        others = {"--raw": raw, "--person": person, "--rigid": rigid, "--avatar": avatar}
        if given := [option for option, value in others.items() if value]:
            raise XrappError(f"--bids writes each file's own person, tick by tick. Leave out {given[0]}.")
        return write_bids(inputs, output, force, clip=clip, units=units, up=up)
    suffix = output.suffix.lower()
    if suffix not in _SUFFIXES:
        raise XrappError(f"{output} is of no kind that xrapp writes. Those end in {', '.join(_SUFFIXES)}.")
    if person is not None and suffix not in _BODY_SUFFIXES:
        raise XrappError(
            f"--person chooses a body for .bvh or .glb, and {output} holds everyone. Leave it out."
        )
    if avatar is not None and suffix != ".glb":
        raise XrappError(f"--avatar chooses the model in a .glb, and {output} holds none. Leave it out.")
    check_clip(inputs[0], clip)
    if suffix == ".mcap":
        check_new(output, force)
    for path in table_paths(output).values() if suffix == ".csv" else (output,):
        check_output(path, inputs, force)
    siblings = [each.name for each in inputs if _are_siblings(output, each)]
    is_taken = suffix != ".csv" and output.is_file() and output.stat().st_size > 0
    if siblings and is_taken and not force and not is_own_output(output, siblings[0]):
        raise XrappError(f"{output} exists beside the input, and is of its kind. To replace it, add --force.")
    if suffix == ".mcap":
        _record(inputs, output, units, up)
        return [output]
    with Spool() as spool:
        if suffix in _BODY_SUFFIXES:
            if raw:
                raise XrappError("No device reports a body, so --raw has none. Leave it out.")
            is_capture = len(inputs) == 1 and Kind.CAPTURE.includes(inputs[0])
            columns = _played(inputs[0], spool) if is_capture else read_columns(inputs, spool, clip=clip)
            prefix = _prefix(columns, person)
            track = body_track(columns, inputs[0].stem, prefix, rigid)
            if suffix == ".bvh":
                _write_bvh(output, track)
            else:
                if avatar is None and Kind.RECORDING.includes(inputs[0]):
                    avatar = worn_avatar(inputs, person)
                _write_glb(output, track, detail_of(columns, track.times, prefix), avatar, rigid)
        elif suffix in _MARKER_SUFFIXES:
            _write_markers(inputs, output, spool, units, up)
        elif suffix == ".csv":
            return _write_tables(output, read_columns(inputs, spool, raw, clip, units, up), inputs)
        else:
            columns = read_columns(inputs, spool, raw, clip, units, up)
            with progress(f"Writing {output.name}"):
                write_npz(output, columns)
    if siblings:
        note_output(output, siblings[0])
    return [output]


def _are_siblings(output: Path, source: Path) -> bool:
    """Whether `xrapp convert *.bvh`, in a folder with two such files, could have named both."""
    return output.suffix.lower() == source.suffix.lower() and output.parent == source.parent


def _write_glb(output: Path, track: Track, detail: Detail, avatar: Path | None, rigid: bool) -> None:
    if avatar is not None and output.exists() and avatar.exists() and output.samefile(avatar):
        raise XrappError(f"{output} is the avatar that the export is made from. Choose another name.")
    model = None if avatar is None else load_avatar(avatar)
    with progress(f"Writing {output.name}"):
        write_glb(output, track.clip, track.times, track.bones, detail, model, rigid)


def _write_bvh(output: Path, track: Track) -> None:
    clip, _, bones = evenly(track)
    write_bvh(output, clip, bones)
    if bones is not None:
        warn(
            f"The body in {clip.name} changes size as its height calibrates, so {output.name} has position "
            "channels in every joint. For a program that takes only fixed bones, add --rigid."
        )


def _write_tables(output: Path, columns: Columns, inputs: Sequence[Path]) -> list[Path]:
    try:
        written = write_tidy(output, columns)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise XrappError(f"The arrays of {inputs[0]} are not laid out as xrapp's are ({error}).") from None
    if not written:
        raise XrappError(f"{inputs[0]} holds no stream to write as a table.")
    return written


def _write_markers(
    inputs: Sequence[Path], output: Path, spool: Spool, units: str | None, up: str | None
) -> None:
    if len(inputs) == 1 and not Kind.RECORDING.includes(inputs[0]):
        write_trial(output, read_trial(inputs[0], units, up))
        return
    columns = read_columns(inputs, spool, raw=True)
    if "markers/time" not in columns:
        raise XrappError(f"{inputs[0]} holds no markers to write to {output.name}.")
    write_trial(output, _evenly(columns, inputs[0]))


def _evenly(columns: Columns, path: Path) -> Trial:
    """Put a stream's frames on an even clock, with a gap wherever one was lost."""
    time = columns["markers/time"][:]
    steps = np.diff(time)
    usual = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.01
    rows = np.concatenate([[0], np.cumsum(np.maximum(np.rint(steps / usual), 1))]).astype(int)
    named, loose = (
        np.full((rows[-1] + 1, *columns[key].shape[1:]), np.nan)
        for key in ("markers/positions", "markers/unlabelled")
    )
    named[rows], loose[rows] = columns["markers/positions"][:], columns["markers/unlabelled"][:]
    rate = float(rows[-1] / np.ptp(time)) if np.ptp(time) else 1 / usual
    names = marker_names({key: columns[key][:] for key in ("markers/names", "markers/subjects")})
    return Trial(path.stem, rate, tuple(names), named, loose)


def _prefix(columns: Columns, person: str | None) -> str:
    if person is None or person == str(columns.get("name")):
        return ""
    if f"peer/{escape(person)}/time" not in columns:
        names = {unquote(key.split("/")[1]) for key in columns if key.startswith("peer/")}
        raise XrappError(
            f"Nobody is called {person!r}. {suggest(person, [str(columns.get('name', 'me')), *names])}"
        )
    return f"peer/{escape(person)}/"


def _played(path: Path, spool: Spool) -> Columns:
    """A capture has no body until a World has played it."""
    from xrapp.app.loop import Loop
    from xrapp.settings import RunSettings

    with Loop(RunSettings(inputs=(str(path.absolute()),), headless=True)) as loop:
        return state_columns(loop, spool)


def _record(inputs: Sequence[Path], output: Path, units: str | None, up: str | None) -> None:
    from xrapp.app.loop import Loop
    from xrapp.settings import RunSettings

    if len(inputs) > 1 or Kind.RECORDING.includes(inputs[0]):
        raise XrappError("Recordings convert and merge to .npz or .csv. To step one again, use `xrapp run`.")
    settings = RunSettings(inputs=(str(inputs[0].absolute()),), headless=True, units=units, up=up)
    with whole_file(output) as partial:
        try:
            with Loop(replace(settings, record=partial)) as loop:
                for _ in loop:
                    pass
        except XrappError as error:
            if partial.name not in str(error):
                raise
            # The recorder speaks of what is left in its file, and here nothing is.
            raise XrappError(f"{output} cannot be written. Check the folder and the free space.") from None
