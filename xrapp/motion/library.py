"""A library: clips at one rate on one skeleton, and its file.

It holds poses, contacts and tags only. Mirrored copies, root paths, features and search trees are derived
when it is used (`database.py`), so that a stored library gains from a better matcher.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.npz import Arrays, read_npz, write_npz
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip, Tag
from xrapp.spatial.types import Floats

RATE = 60.0
"""Frames a second of every clip in a library."""
MIN_FRAMES = 24
MAX_FRAMES = 2_000_000
MAX_TAGS = 30
"""Distinct tag names. With their mirrored twins, each is one bit of a frame's mask."""

_VERSION = 1
# Each key's kinds of dtype and its shape, for N frames, C clips and G tags.
_LAYOUT: dict[str, tuple[str, tuple[int | str, ...]]] = {
    "rate": ("f", ()),
    "offsets": ("f", (humanoid.JOINT_COUNT, 3)),
    "hips": ("f", ("N", 3)),
    "rotations": ("f", ("N", humanoid.JOINT_COUNT, 4)),
    "contacts": ("b", ("N", 2)),
    "clips/names": ("U", ("C",)),
    "clips/frames": ("i", ("C",)),
    "tags/names": ("U", ("G",)),
    "tags/clips": ("i", ("G",)),
    "tags/seconds": ("f", ("G", 2)),
    "tags/joints": ("U", ("G",)),
    "tags/places": ("f", ("G", 3)),
}


@dataclass(frozen=True, eq=False)
class Library:
    """What a matcher chooses from. Make one with `build_library` or `load_library`."""

    clips: tuple[Clip, ...]
    """At `RATE`, on the same offsets, with contacts, in float32, and not mirrored."""

    def __post_init__(self) -> None:
        names = {tag.name for clip in self.clips for tag in clip.tags}
        if len(names) > MAX_TAGS:
            raise XrappError(f"A library holds at most {MAX_TAGS} tag names, not {len(names)}. Use fewer.")

    @property
    def offsets(self) -> Floats:
        """(22, 3) metres: the proportions of every clip."""
        return self.clips[0].offsets

    @property
    def seconds(self) -> float:
        return sum(clip.seconds for clip in self.clips)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, the same before and after a trip through a file."""
        content = hashlib.sha256()
        for array in _to_arrays(self).values():
            content.update(repr(array.shape).encode())
            content.update(np.ascontiguousarray(array).data)
        return content.hexdigest()[:32]

    def describe(self) -> list[str]:
        """Return a few lines for people."""
        frames = sum(map(len, self.clips))
        tags = Counter(name for clip in self.clips for name in {tag.name for tag in clip.tags})
        listed = ", ".join(f"{name} ({count})" for name, count in sorted(tags.items()))
        return [
            f"clips: {len(self.clips)}, {self.seconds:.1f} s in all",
            f"frames: {frames:,} at {RATE:g} Hz, and as many again when mirrored",
            f"skeleton: eyes at {humanoid.eye_height(self.offsets):.2f} m, "
            f"legs of {humanoid.leg_length(self.offsets):.2f} m",
            f"tags (clips): {listed or 'none'}",
        ]


def save_library(path: Path, library: Library) -> None:
    write_npz(path, _to_arrays(library), "library", _VERSION)


def load_library(path: Path) -> Library:
    arrays = read_npz(path, "library", _VERSION)
    if fault := _find_fault(arrays):
        raise XrappError(f"{path} is a damaged library: {fault}. Make it again with `xrapp bake`.")
    offsets, hips, rotations = (np.asarray(arrays[k], np.float32) for k in ("offsets", "hips", "rotations"))
    names, ends = arrays["clips/names"].tolist(), np.cumsum(arrays["clips/frames"]).tolist()
    tags: list[list[Tag]] = [[] for _ in names]
    columns = (arrays[f"tags/{key}"].tolist() for key in ("names", "clips", "seconds", "joints", "places"))
    for name, clip, (start, end), joint, (x, y, z) in zip(*columns):
        tags[clip].append(Tag(name, start, end, joint, (x, y, z) if np.isfinite(x + y + z) else None))
    return Library(
        tuple(
            Clip(name, RATE, offsets, hips[a:b], rotations[a:b], tuple(own), arrays["contacts"][a:b])
            for name, a, b, own in zip(names, [0, *ends], ends, tags)
        )
    )


def _to_arrays(library: Library) -> Arrays:
    clips = library.clips
    tags = [(index, tag) for index, clip in enumerate(clips) for tag in clip.tags]
    return {
        "rate": np.array(RATE),
        "offsets": library.offsets,
        "hips": np.concatenate([clip.hips for clip in clips]),
        "rotations": np.concatenate([clip.rotations for clip in clips]),
        "contacts": np.concatenate([np.asarray(clip.contacts) for clip in clips]),
        "clips/names": np.array([clip.name for clip in clips], str),
        "clips/frames": np.array([len(clip) for clip in clips], np.int64),
        "tags/names": np.array([tag.name for _, tag in tags], str),
        "tags/clips": np.array([index for index, _ in tags], np.int64),
        "tags/seconds": np.array([(tag.start, tag.end) for _, tag in tags], float).reshape(-1, 2),
        "tags/joints": np.array([tag.joint for _, tag in tags], str),
        "tags/places": np.array([tag.place or (np.nan,) * 3 for _, tag in tags], float).reshape(-1, 3),
    }


def _find_fault(arrays: Arrays) -> str:
    """Return what is wrong with a library's arrays, or nothing. The kernels rely on all of this."""
    sizes: dict[str, int] = {}
    for key, (kind, shape) in _LAYOUT.items():
        if key not in arrays:
            return f"it lacks {key}"
        array = arrays[key]
        wanted = [sizes.setdefault(n, s) if isinstance(n, str) else n for n, s in zip(shape, array.shape)]
        if array.dtype.kind != kind or array.ndim != len(shape) or list(array.shape) != wanted:
            return f"{key} has the wrong shape or type"
    frames, owners, rotations = arrays["clips/frames"], arrays["tags/clips"], arrays["rotations"]
    if not 0 < sizes["N"] <= MAX_FRAMES or arrays["rate"] != RATE:
        return f"it must hold 1 to {MAX_FRAMES:,} frames at {RATE:g} Hz"
    if sum(frames.tolist()) != sizes["N"] or frames.min() < MIN_FRAMES:
        return "its clips do not add up to its frames"
    if ((owners < 0) | (owners >= sizes["C"])).any() or np.isnan(arrays["tags/seconds"]).any():
        return "a tag lies outside its clips"
    if not set(arrays["tags/joints"].tolist()) <= {"", *humanoid.NAMES}:
        return "a contact tag names no joint of the humanoid"
    if not (np.abs(arrays["hips"]) < 1e5).all():
        return "a position is missing or far away"
    if not (np.abs(np.einsum("njk,njk->nj", rotations, rotations) - 1) < 0.01).all():
        return "a rotation is no unit quaternion"
    offsets = arrays["offsets"]
    if not (np.abs(offsets) < 10).all() or not 0.1 < humanoid.leg_length(offsets) < humanoid.eye_height(
        offsets
    ):
        return "its skeleton is no humanoid"
    return ""
