"""A hand's meshes bound to OpenXR's 26 joints, and the built-in one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from xrapp.cache import cached_file
from xrapp.hands import skeleton
from xrapp.hands.hand import JOINT_COUNT, TIPS, WRIST, Hand
from xrapp.kernels import kernel
from xrapp.rig.humanoid import Side
from xrapp.rig.mesh import SkinnedMesh, read_generated, write_generated
from xrapp.spatial import quat
from xrapp.spatial.scalar import quat_at, rotate, vec_at
from xrapp.spatial.types import Floats, Ints

_DRIVERS: Ints = np.arange(JOINT_COUNT)
"""The joint whose pose moves each joint's vertices. The palm is rigid, and a tip goes with its bone."""
_DRIVERS[list(skeleton.SYNTHETIC)] = WRIST
_DRIVERS[list(TIPS)] -= 1


class HandModel:
    """Meshes whose `joints` index OpenXR's 26, and those joints' poses (26, 7) in the meshes' space.

    The poses have OpenXR's axes. The meshes may have any size and unit: each bone is fitted to the
    standard hand's, and `Hand.scale` then fits it to the user.
    """

    def __init__(self, side: Side, meshes: Iterable[SkinnedMesh], bind_poses: Floats) -> None:
        self.side = side
        self.meshes: tuple[SkinnedMesh, ...] = tuple(meshes)
        self.bind_poses: Floats = np.array(bind_poses, float)
        positions, rotations = self.bind_poses[:, :3], quat.normalize(self.bind_poses[:, 3:])
        inverse = np.linalg.inv(quat.to_transform(positions, rotations))
        inverse[:, :3] *= _fit_to_standard(positions)[..., None]
        self._inverse_binds = np.ascontiguousarray(inverse[_DRIVERS])

    def matrices(self, hand: Hand) -> Floats:
        """Return the skin matrices (26, 4, 4), float32, that take the meshes to `hand`, in its space."""
        matrices = np.zeros((JOINT_COUNT, 4, 4), np.float32)
        _skin_matrices(hand.joints, float(hand.scale), _DRIVERS, self._inverse_binds, matrices)
        return matrices

    def mirrored(self) -> "HandModel":
        """Return the other hand."""
        flip = skeleton.MIRROR_POSITION[Side.RIGHT]
        meshes = [
            replace(
                mesh,
                vertices=(mesh.vertices * flip).astype(mesh.vertices.dtype),
                normals=(mesh.normals * flip).astype(mesh.normals.dtype),
                triangles=np.ascontiguousarray(mesh.triangles[:, ::-1]),
            )
            for mesh in self.meshes
        ]
        bind_poses = self.bind_poses * np.concatenate([flip, skeleton.MIRROR_ROTATION[Side.RIGHT]])
        return HandModel(Side(1 - self.side), meshes, bind_poses)


@cache
def builtin_hand(side: Side) -> HandModel:
    """Return the generated hand. The first call on a machine takes a few seconds."""
    if side == Side.RIGHT:
        return builtin_hand(Side.LEFT).mirrored()
    from xrapp.hands.generated.anatomy import BIND_POSES

    mesh = cached_file(__name__, "hand.npz", "Making the hand", _write_builtin, read_generated)
    return HandModel(Side.LEFT, [mesh], BIND_POSES)


def _write_builtin(path: Path) -> None:
    from xrapp.hands.generated.build import build_left_hand

    write_generated(build_left_hand(), path)


def _fit_to_standard(positions: Floats) -> Floats:
    """Return scales (26, 3) along each joint's axes that give a model the standard hand's bones."""
    standard = skeleton.rest_poses(Side.LEFT)[:, :3]

    def ratio(starts: Ints | int, ends: Ints | int) -> Floats:
        wanted, given = (np.linalg.norm(each[ends] - each[starts], axis=-1) for each in (standard, positions))
        return wanted / given

    # Tips are left out: some rigs put them on the skin, and others a finger's radius inside it.
    ends = np.setdiff1d(skeleton.PHALANX_ENDS, TIPS)
    scales = np.full((JOINT_COUNT, 3), np.median(ratio(ends - 1, ends)))
    scales[ends - 1, 2] = ratio(ends - 1, ends)
    index, middle, _, little = skeleton.KNUCKLES
    scales[WRIST, 0], scales[WRIST, 2] = ratio(index, little), ratio(WRIST, middle)
    return scales


@kernel
def _skin_matrices(joints: Floats, size: float, drivers: Ints, inverse_binds: Floats, out: Floats) -> None:
    for joint in range(len(out)):
        position, rotation = vec_at(joints, drivers[joint], 0), quat_at(joints, drivers[joint], 3)
        bind = inverse_binds[joint]
        for column in range(4):
            turned = rotate(rotation, (bind[0, column], bind[1, column], bind[2, column]))
            for row in range(3):
                out[joint, row, column] = turned[row] * size + position[row] * bind[3, column]
        out[joint, 3, 3] = 1.0
