"""From people's animation files to a library, with a report of what was decided on the way."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.files import expand_patterns
from xrapp.formats.clips.files import CLIP_SUFFIXES, ClipFile, convert_files, open_file
from xrapp.formats.clips.sidecar import sidecar_path
from xrapp.motion.bake.build import build_library
from xrapp.motion.bake.cleaning import Cleaned, clean
from xrapp.motion.bake.coverage import describe_coverage
from xrapp.motion.library import Library, save_library
from xrapp.progress import track
from xrapp.rig.clip import Clip

MAX_FILES = 20_000


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """Clips that are ready for a library."""

    clips: list[Clip]
    report: list[str]
    """Lines that say what was decided for each file and clip."""
    refused: dict[Path, str]
    """The files that could not be used, each with a message that names it."""


@dataclass(frozen=True, slots=True, eq=False)
class Baked:
    library: Library
    report: list[str]
    refused: dict[Path, str]


@dataclass(frozen=True, slots=True)
class Reader:
    """A way to get clips from files that are no animations, such as marker trials."""

    suffixes: tuple[str, ...]
    searched: tuple[str, ...]
    """Those that are also taken from a folder, unless an animation of the same name lies beside them."""
    read: Callable[[Path], ClipFile]


def bake(
    paths: Sequence[Path], output: Path | None = None, strict: bool = False, reader: Reader | None = None
) -> Baked:
    """Make a library of files and of all those in folders, and save it if there is an `output`.

    A bad file that is named outright is an error. One in a folder is left out and listed, unless `strict`.
    """
    if output is not None and output.suffix.lower() != ".npz":
        raise XrappError(
            f"A library is an .npz file, and {output} is not. Try {output.stem or 'library'}.npz."
        )
    prepared = prepare_clips(paths, strict, reader)
    library = build_library(prepared.clips)
    if output is not None:
        save_library(output, library)
    return Baked(library, [*prepared.report, "", *describe_coverage(prepared.clips)], prepared.refused)


def prepare_clips(paths: Sequence[Path], strict: bool = False, reader: Reader | None = None) -> Prepared:
    """Read, clean and tag the animations in files and folders. They keep their actors and their rates."""
    named = expand_patterns(list(paths))
    found, strays = _find_files(named, reader.searched if reader else ())
    opened, ready, refused = [], [], {}
    for path in track(found, "Reading clips"):
        try:
            if reader and path.suffix.lower() in reader.suffixes:
                ready.append(reader.read(path))
            else:
                opened.append(open_file(path))
        except XrappError as error:
            if strict or path in paths:
                raise
            refused[path] = str(error)
    files = convert_files(opened) + ready
    opened.clear()
    clips: list[Clip] = []
    results = []
    for file in track(files, "Cleaning clips"):
        results.append([clean(clip, edits) for clip, edits in zip(file.clips, file.edits)])
        pieces = [piece for result in results[-1] for piece in result.pieces]
        if not pieces and not all(edits.skip for edits in file.edits):
            notes = "; ".join(dict.fromkeys(note for result in results[-1] for note in result.notes))
            refused[file.path] = f"{file.path} has no motion left to use ({notes})."
            if strict:
                raise XrappError(refused[file.path])
        clips += pieces
    if not clips:
        reasons = list(refused.values())[:10] or ["Their TOML files skip them all."]
        raise XrappError(
            reasons[0] if len(found) == len(refused) == 1 else "\n".join(["No file can be used.", *reasons])
        )
    report = _report(files, results)
    report += [f"{path} lies beside no clip of its name, and is not used." for path in strays]
    return Prepared(_named_apart(clips), report, refused)


def _find_files(paths: Sequence[Path], others: Sequence[str] = ()) -> tuple[list[Path], list[Path]]:
    """Return each animation file once, from files and folders, and the TOML files that belong to none."""
    found: dict[Path, Path] = {}
    tomls = []
    for path in paths:
        inside = [path]
        if path.is_dir():
            visible = sorted(
                p for p in path.rglob("*") if not any(n.startswith(".") for n in p.relative_to(path).parts)
            )
            inside = [each for each in visible if each.suffix.lower() in CLIP_SUFFIXES and not each.is_dir()]
            stems = {each.with_suffix("") for each in inside}
            inside += [p for p in visible if p.suffix.lower() in others and p.with_suffix("") not in stems]
            tomls += [each for each in visible if each.suffix.lower() == ".toml"]
            if not inside:
                raise XrappError(f"{path} holds no animation file. Those end in {', '.join(CLIP_SUFFIXES)}.")
        for each in inside:
            found.setdefault(each.resolve(), each)
    if len(found) > MAX_FILES:
        raise XrappError(
            f"There are {len(found):,} files, and the limit is {MAX_FILES:,}. Name fewer folders."
        )
    used = {sidecar.resolve() for path in found.values() if (sidecar := sidecar_path(path))}
    return list(found.values()), [path for path in tomls if path.resolve() not in used]


def _named_apart(clips: list[Clip]) -> list[Clip]:
    seen: Counter[str] = Counter()
    named = []
    for clip in clips:
        seen[clip.name] += 1
        named.append(clip if seen[clip.name] == 1 else replace(clip, name=f"{clip.name} #{seen[clip.name]}"))
    return named


def _report(files: list[ClipFile], results: list[list[Cleaned]]) -> list[str]:
    """Say once what holds for all files of a skeleton, and then what is each file's and each clip's own."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for file, cleaned in zip(files, results):
        lines = groups.setdefault(file.decisions.skeleton, [])
        for n, (clip, result) in enumerate(zip(file.clips, cleaned)):
            kept = f"{sum(piece.seconds for piece in result.pieces):.1f} s at {clip.rate:g} Hz"
            kept += f" in {len(result.pieces)} pieces" if len(result.pieces) > 1 else ""
            kept += f", tagged {', '.join(dict.fromkeys(tag.name for tag in clip.tags))}" if clip.tags else ""
            own = ", ".join(file.decisions.file)
            if len(file.clips) == 1:
                lines += [f"  {file.path}: {kept}, {own}", *(f"      {note}" for note in result.notes)]
            else:
                lines += [f"  {file.path}: {own}"] * (n == 0)
                lines += [f"    {clip.name}: {kept}", *(f"        {note}" for note in result.notes)]
    report = []
    for number, (decisions, lines) in enumerate(groups.items(), 1):
        report += [""] * (number > 1) + [f"Skeleton {number}", *(f"  {line}" for line in decisions), *lines]
    return report
