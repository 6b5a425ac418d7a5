"""What `xrapp info` says of each kind of file."""

from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.clips.files import describe_clips
from xrapp.formats.markers.files import describe_trial
from xrapp.formats.npz import check_kind, kind_of, read_npz
from xrapp.motion.library import load_library
from xrapp.recording.array_input import INPUT_KEYS
from xrapp.recording.kinds import Kind, find_kind
from xrapp.recording.reader import Recording
from xrapp.recording.sources import read_frames
from xrapp.recording.summary import describe_frames, describe_recording
from xrapp.spatial.types import Floats

_LEAST_FLOOR = 1.0
"""Square metres. A smaller level surface is no floor."""


def describe(path: Path) -> list[str]:
    """Return lines that say what a file holds."""
    match find_kind(path, tuple(Kind), "describes"):
        case Kind.RECORDING:
            return describe_recording(Recording(path))
        case Kind.CAPTURE:
            return ["a capture of a headset's tracking", *describe_frames(read_frames(path))]
        case Kind.ARCHIVE:
            return _archive(path)
        case Kind.MODEL:
            return _model(path)
        case Kind.CLIPS:
            return describe_clips(path)
        case Kind.TRIAL:
            return describe_trial(path)


def _archive(path: Path) -> list[str]:
    arrays = read_npz(path)
    if kind_of(arrays) == "library":
        return ["a motion library", *load_library(path).describe()]
    if kind_of(arrays) == "limits":
        from xrapp.formats.limits_file import describe_limits

        return describe_limits(path)
    check_kind(path, arrays, "arrays")
    is_input = "time" in arrays and any(key in arrays for key in INPUT_KEYS)
    shapes = [
        f"{key}: {values.dtype} {values.shape}" for key, values in arrays.items() if key[:7] != "format/"
    ]
    return ["arrays", *(describe_frames(read_frames(path)) if is_input else ()), *shapes]


def _model(path: Path) -> list[str]:
    """A glTF file can serve in a scene, as an avatar and as clips. Say which, and why not."""
    from xrapp.formats.avatars.reader import load_avatar
    from xrapp.formats.model import load_model

    meshes, lines = None, []
    try:
        model = load_model(path)
        meshes, (width, height, depth) = model.meshes, model.bounds[1] - model.bounds[0]
        lines.append(f"a model with {sum(len(mesh.triangles) for mesh in meshes):,} triangles")
        lines.append(f"{width:.3g} m wide, {height:.3g} m high and {depth:.3g} m deep")
        lines += _placement(model.bounds, model.triangles)
        lines += [f"lights: {len(model.lights):,}"] if model.lights else []
        lines += [f"animations: {', '.join(model.animations)}"] if model.animations else []
        load_avatar(path)
        lines.append("it can be worn with --avatar")
    except XrappError as error:
        lines.append(f"not an avatar: {error}")
    try:
        return lines + describe_clips(path)
    except XrappError as error:
        if meshes is None:
            raise
        return [*lines, f"no clips: {error}"]


def _placement(bounds: Floats, triangles: Floats) -> list[str]:
    """Say what is needed to bring a room's floor under people's feet. `triangles` is (F, 3, 3), in metres."""
    spans = (f"{axis} from {low:z.2f} to {high:z.2f}" for axis, low, high in zip("xyz", *bounds))
    lines = [f"it lies at {', '.join(spans)} m"]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2
    faces_up = normals[:, 1] > 0.999 * np.linalg.norm(normals, axis=1)
    heights, level = np.unique(triangles[faces_up, :, 1].mean(axis=1).round(2), return_inverse=True)
    areas = np.bincount(level, normals[faces_up, 1])
    if largest := sorted(each for each in np.argsort(-areas)[:4] if areas[each] >= _LEAST_FLOOR):
        floors = (f"y = {heights[each]:z.2f} ({areas[each]:,.0f} square metres)" for each in largest)
        lines.append(f"its largest level surfaces are at {', '.join(floors)}")
    return lines
