"""A library laid out for playing and searching: every clip and its mirror image, frame after frame."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from xrapp.errors import XrappError, suggest
from xrapp.kernels import kernel
from xrapp.motion import floor
from xrapp.motion.floor import Complexes
from xrapp.motion.library import RATE, Library
from xrapp.rig import humanoid
from xrapp.rig.clip import Clip, Tag
from xrapp.rig.humanoid import HEAD, JOINT_COUNT, PARENTS, UPPER_ARM, UPPER_LEG
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints

HIPS_ROW, ROOT_ROW, POSE_ROWS = JOINT_COUNT, JOINT_COUNT + 1, JOINT_COUNT + 2
"""A pose is 22 local rotations, then the hips' position and the root's velocity (x, turn, z)."""

MIRRORED = "mirrored"
"""The tag on every mirror image."""
ONE_SIDED = "one_sided"
"""A clip with this tag gets no mirror image."""

_TAIL = round(0.35 * RATE)
"""Frames at a clip's end that no search lands on, so that each jump has something left to play."""
_SIDE_WORD = re.compile(r"(?<![a-z])(left|right)(?![a-z])|(Left|Right)(?![a-z])")
_OTHER_SIDE = {"left": "right", "right": "left", "Left": "Right", "Right": "Left"}


class Database:
    """All arrays have one row a frame. "Root space" stands on the floor under the hips and faces ahead."""

    def __init__(self, library: Library) -> None:
        self.digest = library.digest
        self.clips = tuple(_with_mirrors(library.clips))
        self.offsets = np.array(library.offsets, float)
        lengths = [len(clip) for clip in self.clips]
        self.starts: Ints = np.concatenate([[0], np.cumsum(lengths)])
        """(C + 1,): each clip's first frame."""
        self.clip_of: Ints = np.repeat(np.arange(len(lengths)), lengths)
        self.contacts = np.concatenate([np.asarray(clip.contacts) for clip in self.clips])
        """(N, 2): whether the left and right foot is planted."""
        self.positions = np.empty((len(self), JOINT_COUNT, 3), np.float32)
        """(N, 22, 3) metres, in the clip's own world."""
        self.poses = np.zeros((len(self), POSE_ROWS, 4), np.float32)
        """(N, POSE_ROWS, 4) in root space."""
        self.root: Complexes = np.empty(len(self), complex)
        """The root's place in the clip's own world."""
        self.heading = np.empty(len(self))
        """The root's heading in radians, with no jumps within a clip."""
        for clip, start, end in zip(self.clips, self.starts, self.starts[1:]):
            self._lay_out(clip, slice(start, end))
        self.unturn: Complexes = np.exp(1j * self.heading)
        """The factor that turns a floor vector of the clip's world into root space."""
        self.velocity: Complexes = floor.flatten(self.poses[:, ROOT_ROW])
        """The root's velocity in m/s, in root space."""
        self.tag_bits = {name: 1 << bit for bit, name in enumerate(_tag_names(self.clips))}
        self.tags = self._tag_masks()
        """(N,): the sum of each frame's `tag_bits`."""
        left = self.starts[self.clip_of + 1] - np.arange(len(self))
        self.searchable: Ints = np.flatnonzero(left > _TAIL)
        """The frames that a search may land on."""
        still = np.abs(self.velocity) <= max(0.15, np.abs(self.velocity).min())
        heads, upright = self.positions[still, HEAD, 1], self.offsets[: HEAD + 1, 1].sum()
        heads = heads[heads > 0.9 * upright]
        self.head_height = float(np.percentile(heads, 75) if len(heads) else upright)
        """The head joint's height in metres while standing at ease."""

    def __len__(self) -> int:
        return len(self.clip_of)

    def mask(self, names: Iterable[str]) -> int:
        """Return the bits of these tags."""
        bits = 0
        for name in names:
            if name not in self.tag_bits:
                raise XrappError(f"The library has no tag {name!r}. {suggest(name, self.tag_bits)}")
            bits |= self.tag_bits[name]
        return bits

    def shifted(self, values: Floats, seconds: float, drift: Floats | None = None) -> Floats:
        """Return each frame's `values` (N, ...) as they are `seconds` later in the same clip.

        Beyond the clip's ends they stay as they are, but for the slope that `drift` has there.
        """
        wanted = np.arange(len(self)) + round(seconds * RATE)
        first, last = self.starts[self.clip_of], self.starts[self.clip_of + 1] - 1
        held = np.clip(wanted, first, last)
        result = values[held]
        if drift is not None:
            out = np.flatnonzero(wanted != held)
            inward = -4 if seconds > 0 else 4
            steps = ((wanted - held)[out] / inward).reshape(-1, *[1] * (values.ndim - 1))
            result[out] += (drift[held[out] + inward] - drift[held[out]]) * steps
        return result

    def in_root_space(self, vectors: Floats) -> Floats:
        """Turn vectors (N, K, 3) from each clip's own world into each frame's root space."""
        flat = floor.flatten(vectors) * self.unturn[:, None]
        return np.stack([flat.real, vectors[..., 1], flat.imag], axis=-1)

    def from_root(self, points: Floats) -> Floats:
        """Take points (N, K, 3) from each clip's own world into each frame's root space."""
        origin = np.stack([self.root.real, np.zeros(len(self)), self.root.imag], axis=-1)
        return self.in_root_space(points - origin[:, None])

    def _lay_out(self, clip: Clip, rows: slice) -> None:
        positions, poses = self.positions[rows], self.poses[rows]
        hips, rotations = (np.array(part, np.float32, order="C") for part in (clip.hips, clip.rotations))
        _place_joints(self.offsets, hips, rotations, positions)
        across = floor.flatten(
            positions[:, UPPER_LEG[1]] - positions[:, UPPER_LEG[0]]
            + 0.5 * (positions[:, UPPER_ARM[1]] - positions[:, UPPER_ARM[0]])
        )  # fmt: skip
        # The root is the body's smoothed course, so that sway and swing stay in the pose.
        heading = self.heading[rows] = _smooth(np.unwrap(-np.angle(across)), 0.15)
        x, z = _smooth(hips[:, 0], 0.15), _smooth(hips[:, 2], 0.15)
        root = self.root[rows] = x + 1j * z
        velocity = np.gradient(root) * RATE * np.exp(1j * heading)
        poses[:, ROOT_ROW, :3] = np.stack([velocity.real, np.gradient(heading) * RATE, velocity.imag], -1)
        _localise(hips, rotations, np.stack([x, z, heading], -1), poses)

    def _tag_masks(self) -> Ints:
        masks = np.zeros(len(self), np.int64)
        for index, (clip, start) in enumerate(zip(self.clips, self.starts)):
            own = masks[start : self.starts[index + 1]]
            times = np.arange(len(clip)) / RATE
            for tag in clip.tags:
                own[(times >= tag.start - 1e-6) & (times <= tag.end + 1e-6)] |= self.tag_bits[tag.name]
        return masks


def mirror(clip: Clip) -> Clip:
    """Return a clip on a symmetric skeleton with left and right exchanged, in its tags' names too."""
    tags = [
        replace(tag.scaled(-1, 1), name=_swapped(tag.name), joint=_swapped(tag.joint)) for tag in clip.tags
    ]
    return replace(
        clip,
        name=f"{clip.name} (mirrored)",
        hips=clip.hips * np.array([-1, 1, 1], np.float32),
        rotations=clip.rotations[:, humanoid.MIRRORED] * np.array([1, -1, -1, 1], np.float32),
        tags=(*tags, Tag(MIRRORED)),
        contacts=None if clip.contacts is None else clip.contacts[:, ::-1],
    )


def _swapped(name: str) -> str:
    return _SIDE_WORD.sub(lambda word: _OTHER_SIDE[word[0]], name)


def _with_mirrors(clips: tuple[Clip, ...]) -> Iterator[Clip]:
    yield from clips
    yield from (mirror(clip) for clip in clips if all(tag.name != ONE_SIDED for tag in clip.tags))


def _tag_names(clips: tuple[Clip, ...]) -> list[str]:
    return sorted({MIRRORED} | {tag.name for clip in clips for tag in clip.tags})


def _smooth(values: Floats, seconds: float) -> Floats:
    """Blur with a Gaussian. Beyond the ends the values go on along the line that fits them there."""
    reach = math.ceil(3 * seconds * RATE)
    steps = np.arange(reach, 0, -1)
    before, after = (end[0] + (end[0] - end[20]) / 20 * steps for end in (values, values[::-1]))
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (seconds * RATE)) ** 2)
    return np.convolve(np.concatenate([before, values, after[::-1]]), bell / bell.sum(), "valid")


@kernel
def _place_joints(offsets: Floats, hips: Floats, rotations: Floats, positions: Floats) -> None:
    for t in range(len(hips)):
        points, turns = positions[t], rotations[t]
        scalar.put(points, 0, scalar.vec_at(hips, t, 0), 0)
        for joint in range(1, JOINT_COUNT):
            bone = scalar.rotate(scalar.quat_at(turns, PARENTS[joint], 0), scalar.vec_at(offsets, joint, 0))
            scalar.put(points, joint, scalar.add(scalar.vec_at(points, PARENTS[joint], 0), bone), 0)


@kernel
def _localise(hips: Floats, rotations: Floats, roots: Floats, poses: Floats) -> None:
    """Fill in local rotations, each near the frame before so that they can be mixed, and the hips."""
    for t in range(len(hips)):
        pose, turns, before = poses[t], rotations[t], poses[max(t - 1, 0)]
        root = scalar.from_heading(roots[t, 2])
        place = scalar.sub(scalar.vec_at(hips, t, 0), (roots[t, 0], 0.0, roots[t, 1]))
        scalar.put(pose, HIPS_ROW, scalar.rotate(scalar.inverse(root), place), 0)
        for joint in range(JOINT_COUNT):
            parent = scalar.quat_at(turns, PARENTS[joint], 0) if joint else root
            x, y, z, w = scalar.mul(scalar.inverse(parent), scalar.quat_at(turns, joint, 0))
            a, b, c, d = scalar.quat_at(before, joint, 0)
            sign = -1.0 if a * x + b * y + c * z + d * w < 0 else 1.0
            scalar.put(pose, joint, (sign * x, sign * y, sign * z, sign * w), 0)
