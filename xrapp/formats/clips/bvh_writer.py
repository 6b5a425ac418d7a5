"""Writing BVH, in centimetres with +Y up and in the world's own axes."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError
from xrapp.files import whole_file
from xrapp.rig import humanoid, kinematics
from xrapp.rig.clip import Clip
from xrapp.rig.humanoid import HAND, HEAD, TOES
from xrapp.rig.retargeting.take import Take
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

_CENTIMETRES = 100.0
_PIECE = 4096
"""Frames are converted this many at a time, so that an hour needs little memory."""
_LINKS = tuple(f"link{joint}" for joint in range(1, humanoid.JOINT_COUNT))
_TIPS = {
    HEAD: (0, 0.19, 0),
    HAND[0]: (-0.17, 0, 0),
    HAND[1]: (0.17, 0, 0),
    TOES[0]: (0, 0, -0.06),
    TOES[1]: (0, 0, -0.06),
}


def write_bvh(path: Path, clip: Clip, bones: Floats | None = None) -> None:
    """Write a clip with the humanoid's joint names. Its zero pose is the T-pose.

    `bones` (T, 22, 3) replace the clip's offsets frame by frame.
    """
    tips = np.array([_TIPS.get(joint, (0, 0, 0)) for joint in range(humanoid.JOINT_COUNT)], float)
    local = np.empty_like(clip.rotations)
    for first in range(0, len(clip), _PIECE):
        rows = slice(first, first + _PIECE)
        local[rows] = kinematics.local_rotations(humanoid.PARENTS, quat.normalize(clip.rotations[rows]))
    names, parents, offsets = humanoid.NAMES, humanoid.PARENTS, clip.offsets
    if bones is not None:
        # A link holds each usual OFFSET, and the joint moves from there. So the rest pose stays whole,
        # whether a reader adds position channels to an OFFSET, puts them in its place or ignores them.
        count = len(_LINKS)
        names, parents = (*names, *_LINKS), np.r_[-1, len(names) + np.arange(count), parents[1:]]
        offsets = np.hstack([bones - offsets, np.broadcast_to(offsets[1:], (len(clip), count, 3))])
        local = np.hstack([local, np.broadcast_to(quat.identity(count), (len(clip), count, 4))])
        tips = np.vstack([tips, np.zeros((count, 3))])
    write_skeleton_bvh(path, names, parents, offsets, clip.hips, local, clip.rate, tips)


def is_own_export(take: Take) -> bool:
    """Tell whether `write_bvh` made a take's skeleton, by its names and its End Sites."""
    rest = dict(zip(take.names, take.rest_positions))
    ends = [(humanoid.NAMES[joint], tip) for joint, tip in _TIPS.items()]
    return set(rest) - set(_LINKS) == {*humanoid.NAMES, *(f"{name}_End" for name, _ in ends)} and all(
        np.allclose((rest[f"{name}_End"] - rest[name]) / _CENTIMETRES, tip) for name, tip in ends
    )


def write_skeleton_bvh(
    path: Path,
    names: Sequence[str],
    parents: Ints,
    offsets: Floats,
    root_positions: Floats,
    local_rotations: Floats,
    rate: float,
    tips: Floats | None = None,
) -> None:
    """Write the motion of any tree with one root, whose parent is -1.

    `offsets` (J, 3) are metres in each parent's space, or (T, J, 3) where joints slide. `root_positions`
    (T, 3) are in the world, and `local_rotations` (T, J, 4) relative to the parents. `tips` (J, 3) places
    the End Site of each joint that has no child; by default it goes on a little the way that its bone came.
    """
    if np.count_nonzero(np.asarray(parents) < 0) != 1:
        raise XrappError(
            f"{path} cannot be written: BVH needs a skeleton with one root. Write an .npz instead."
        )
    if len(root_positions) == 0:
        raise XrappError(f"{path} cannot be written: there are no frames.")
    if not all(np.isfinite(part).all() for part in (offsets, root_positions, local_rotations)):
        raise XrappError(
            f"{path} cannot be written: the motion has gaps, which BVH cannot hold. Write an .npz instead."
        )
    frames, root = len(root_positions), int(np.argmin(parents))
    given = np.reshape(offsets, (-1, len(names), 3)) * _CENTIMETRES
    rest = np.median(given, axis=0)
    slides = np.ptp(given, axis=0).max(axis=1) > 1e-4
    slides[root] = True
    ends = quat.normalize(rest) * 5 if tips is None else tips * _CENTIMETRES
    # Readers disagree on whether position channels add to an OFFSET, so a joint that has them gets none.
    lines, order = _hierarchy(
        _plain_names(names), list(parents), np.where(slides[:, None], 0, rest), ends, list(slides), root
    )
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.write(
            "\n".join(
                ["HIERARCHY", *lines, "MOTION", f"Frames: {frames}", f"Frame Time: {1 / rate:.10f}", ""]
            )
        )
        radians = _euler_zxy(local_rotations[:1])
        for first in range(0, frames, _PIECE):
            rows = slice(first, first + _PIECE)
            radians = np.unwrap(np.concatenate([radians[-1:], _euler_zxy(local_rotations[rows])]), axis=0)[1:]
            moves, angles = (
                np.array(np.broadcast_to(given, (frames, len(names), 3))[rows], float),
                np.degrees(radians),
            )
            moves[:, root] = np.asarray(root_positions[rows], float) * _CENTIMETRES
            columns = [part[:, j] for j in order for part in ((moves, angles) if slides[j] else (angles,))]
            np.savetxt(file, np.round(np.hstack(columns), 6) + 0.0, "%.6f")


def _plain_names(names: Sequence[str]) -> list[str]:
    """Return names that differ and hold no space or brace, which other readers stumble over."""
    plain: list[str] = []
    for name in names:
        word = re.sub(r"[\s{};]+", "_", name) or "joint"
        while word in plain:
            word += "_"
        plain.append(word)
    return plain


def _hierarchy(
    names: list[str], parents: list[int], offsets: Floats, ends: Floats, slides: list[bool], root: int
) -> tuple[list[str], list[int]]:
    """Return the lines that describe the tree, and the joints in their order there."""
    lines: list[str] = []
    order: list[int] = []

    def offset(vector: Floats) -> str:
        return "OFFSET " + " ".join(f"{value + 0.0:.6f}" for value in vector)

    def add(joint: int, indent: str) -> None:
        order.append(joint)
        channels = "6 Xposition Yposition Zposition" if slides[joint] else "3"
        lines.extend([f"{indent}{'JOINT' if indent else 'ROOT'} {names[joint]}", indent + "{"])
        inner = indent + "\t"
        lines.extend(
            [inner + offset(offsets[joint]), f"{inner}CHANNELS {channels} Zrotation Xrotation Yrotation"]
        )
        children = [child for child, parent in enumerate(parents) if parent == joint]
        for child in children:
            add(child, inner)
        if not children:
            lines.extend([inner + "End Site", inner + "{", f"{inner}\t{offset(ends[joint])}", inner + "}"])
        lines.append(indent + "}")

    add(root, "")
    return lines, order


def _euler_zxy(rotations: Floats) -> Floats:
    """Return radians (..., 3) about Z, X and Y, such that each rotation is Rz Rx Ry."""
    x, y, z, w = np.moveaxis(np.asarray(rotations, float), -1, 0)
    # Half the sum and half the difference of the outer angles. At gimbal lock one of them is arbitrary.
    total, difference = np.arctan2(z + y, w + x), np.arctan2(z - y, w - x)
    middle = 2 * np.arctan2(np.hypot(w + x, z + y), np.hypot(w - x, z - y)) - np.pi / 2
    angles = np.stack([total + difference, middle, total - difference], axis=-1)
    return (angles + np.pi) % (2 * np.pi) - np.pi
