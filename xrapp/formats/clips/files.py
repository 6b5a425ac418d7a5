"""People's animation files as clips: BVH, glTF and FBX, each with the TOML file beside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xrapp.errors import XrappError, suggest
from xrapp.files import check_readable, folded
from xrapp.formats.clips.bvh import read_bvh
from xrapp.formats.clips.bvh_writer import is_own_export
from xrapp.formats.clips.decisions import Decisions, describe_decisions
from xrapp.formats.clips.fbx import read_fbx_takes
from xrapp.formats.clips.gltf_clips import read_gltf_takes
from xrapp.formats.clips.sidecar import Edits, Sidecar, read_sidecar
from xrapp.rig import glitches, humanoid
from xrapp.rig.clip import Clip
from xrapp.rig.retargeting import rest_pose
from xrapp.rig.retargeting.retarget import Actor
from xrapp.rig.retargeting.take import Take
from xrapp.rig.spans import list_frames

CLIP_SUFFIXES = (".bvh", ".gltf", ".glb", ".vrma", ".fbx")


@dataclass(frozen=True, slots=True, eq=False)
class OpenFile:
    """A file that is read and placed, and waits for its T-pose."""

    path: Path
    sidecar: Sidecar
    actor: Actor


@dataclass(frozen=True, slots=True, eq=False)
class ClipFile:
    """A file's animations with every frame, what its sidecar wants done to each, and what was decided."""

    path: Path
    clips: list[Clip]
    edits: list[Edits]
    decisions: Decisions


def read_clips(path: Path) -> list[Clip]:
    """Return a file's animations on the humanoid, with all their frames and at their own rate."""
    return convert_files([open_file(path)])[0].clips


def describe_clips(path: Path) -> list[str]:
    """Return lines that say what a file holds and what was decided about it."""
    (file,) = convert_files([open_file(path)])
    lines = [*file.decisions.skeleton, *file.decisions.file]
    for clip in file.clips:
        line = f"clip {clip.name}: {len(clip):,} frames at {clip.rate:g} Hz, {clip.seconds:.1f} s"
        for reason, found in (
            ("T-pose", glitches.find_t_poses(clip)),
            ("glitch", glitches.find_glitches(clip)),
        ):
            line += f"; a {reason} at {list_frames(found)}" if found.any() else ""
        lines.append(line + "".join(f"; tag {tag.name}" for tag in clip.tags))
    return lines


def open_file(path: Path) -> OpenFile:
    check_readable(path)
    sidecar = read_sidecar(path)
    takes = _read_takes(path, sidecar)
    if sidecar.rate is not None:
        takes = [replace(take, rate=sidecar.rate) for take in takes]
    names = [take.name for take in takes]
    spelled = {folded(name): name for name in names}
    animations = {}
    for name, edits in sidecar.animations.items():
        if folded(name) not in spelled:
            raise XrappError(f"{sidecar.path}: {path.name} has no animation {name!r}. {suggest(name, names)}")
        animations[name if name in names else spelled[folded(name)]] = edits
    sidecar = replace(sidecar, animations=animations)
    overrides = replace(sidecar.overrides, native=is_own_export(takes[0]))
    return OpenFile(path, sidecar, Actor(takes, overrides, str(path)))


def convert_files(files: Sequence[OpenFile]) -> list[ClipFile]:
    """Finish reading files. Those of one skeleton get one T-pose, found from all their motion."""
    groups: dict[object, list[Actor]] = {}
    for file in files:
        groups.setdefault(file.actor.identity, []).append(file.actor)
    t_poses = {
        identity: actors[0].find_t_pose(rest_pose.pool([actor.evidence for actor in actors]))
        for identity, actors in groups.items()
    }
    return [_convert(file, t_poses[file.actor.identity]) for file in files]


def _read_takes(path: Path, sidecar: Sidecar) -> list[Take]:
    suffix = path.suffix.lower()
    if suffix == ".bvh":
        return [read_bvh(path, sidecar.positions)]
    if suffix == ".fbx":
        return read_fbx_takes(path)
    if suffix in CLIP_SUFFIXES:
        return read_gltf_takes(path)
    raise XrappError(
        f"{path} is no animation file that xrapp reads. Those end in {', '.join(CLIP_SUFFIXES)}."
    )


def _convert(file: OpenFile, t_pose: rest_pose.RestPose) -> ClipFile:
    clips, floor, error = file.actor.clips(t_pose.turns)
    edits = [file.sidecar.animations.get(clip.name, file.sidecar.edits) for clip in clips]
    clips = [replace(clip, tags=each.tags) for clip, each in zip(clips, edits)]
    eyes = humanoid.eye_height(clips[0].offsets)
    return ClipFile(
        file.path, clips, edits, describe_decisions(file.actor, t_pose, file.sidecar, floor, error, eyes)
    )
