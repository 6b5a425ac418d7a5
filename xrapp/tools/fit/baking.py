"""Marker trials among the files of a bake: each is fitted, and joins the library as a clip."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.files import expand_patterns
from xrapp.fit.files import FitOptions, find_people, fit_subject
from xrapp.formats.clips.decisions import Decisions
from xrapp.formats.clips.files import ClipFile
from xrapp.formats.clips.sidecar import read_sidecar
from xrapp.formats.markers.files import TRIAL_SUFFIXES
from xrapp.motion.bake.files import Baked, Reader, bake
from xrapp.outputs import check_output
from xrapp.tools.fit.outputs import floor_height


def bake_with_trials(
    paths: Sequence[Path],
    output: Path | None = None,
    strict: bool = False,
    options: FitOptions | None = None,
    force: bool = False,
) -> Baked:
    """Do as `bake` does, and take marker files too."""
    chosen = options or FitOptions()
    if output is not None:
        check_output(output, [*expand_patterns(list(paths)), *chosen.files], force)
    reader = Reader(TRIAL_SUFFIXES, (".c3d", ".trc"), lambda path: _read(path, chosen))
    return bake(paths, output, strict, reader)


def _read(path: Path, options: FitOptions) -> ClipFile:
    trial, sidecar = options.read(path), read_sidecar(path)
    edits = sidecar.edits
    people = find_people(trial, options)
    try:
        fits = [fit_subject(trial, subject, options).fit for subject in people]
        clips = [replace(fit.clip(), tags=edits.tags) for fit in fits]
    except XrappError as error:
        raise XrappError(f"{path} cannot be fitted. {error}") from None
    floor = sidecar.overrides.floor
    if floor is None:
        floor = min(map(floor_height, fits))
    clips = [replace(clip, hips=clip.hips - (0, floor, 0)) for clip in clips]
    if len(people) > 1:
        clips = [replace(clip, name=f"{clip.name} {subject}") for clip, subject in zip(clips, people)]
    decisions = Decisions(
        (f"fitted to markers with the model {fits[0].model.name}",),
        (
            f"{trial.stored_up} up",
            f"floor at {floor * 100:+.1f} cm",
            f"RMS {max(fit.rms for fit in fits) * 1000:.1f} mm",
        ),
    )
    return ClipFile(path, clips, [edits] * len(clips), decisions)
