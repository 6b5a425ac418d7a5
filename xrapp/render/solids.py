"""Shapes as batches of meshes: unit solids and glTF models, placed and stretched."""

import functools
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.formats.model import SceneModel, load_model
from xrapp.kernels import kernel
from xrapp.render.meshes import Batch, Model
from xrapp.rig.material import Material
from xrapp.rig.mesh import SkinnedMesh
from xrapp.spatial import scalar
from xrapp.spatial.types import Floats, Ints
from xrapp.world.shapes import Shape, ShapeKind

_MATT, _GLOSSY = Material(roughness=0.75), Material(roughness=0.4)
_GRAIN = 0.11


def shape_batches(shapes: Iterable[Shape], fixed: bool = False) -> list[Batch]:
    """Return one batch for each kind of solid and each model.

    `fixed` boxes get the grain of plaster, and `fixed` models leave out what their animations move.
    """
    groups: dict[tuple[ShapeKind, str], list[float]] = {}
    for kind, (position, rotation), size, colour, path in shapes:
        tint = (1.0, 1.0, 1.0) if kind == "model" else colour
        groups.setdefault((kind, path), []).extend((*position, *rotation, *size, *tint))
    batches = []
    for (kind, path), values in groups.items():
        rows = np.array(values, float).reshape(-1, 13)
        slots = np.zeros((2 * len(rows), 4, 4), np.float32)
        _fill_slots(rows, slots)
        if kind != "model":
            slots[::2, 1, 1] = _GRAIN * (fixed and kind == "box")
            batches.append(Batch(_solid(kind), [slots], len(rows)))
        elif (model := model_or_nothing(path)) is not None:
            batches.append(Batch(model.still if fixed else model.meshes, [slots], len(rows)))
    return batches


@functools.cache
def scene_model(path: str) -> SceneModel:
    """Return what the file of a model shape holds."""
    return load_model(Path(path))


@functools.cache
def model_or_nothing(path: str) -> SceneModel | None:
    """Like `scene_model`, but only warn: a recording may name a model that stayed where it was made."""
    try:
        return scene_model(path)
    except XrappError as error:
        warn(f"{error} The scene is drawn without that model.")
        return None


@kernel
def _fill_slots(rows: Floats, slots: Floats) -> None:
    """Turn rows of position, rotation, size and sRGB colour into a paint and a matrix each."""
    for i in range(len(rows)):
        rotation = scalar.quat_at(rows, i, 3)
        x = scalar.rotate(rotation, (rows[i, 7], 0.0, 0.0))
        y = scalar.rotate(rotation, (0.0, rows[i, 8], 0.0))
        z = scalar.rotate(rotation, (0.0, 0.0, rows[i, 9]))
        for k in range(3):
            level = rows[i, 10 + k]
            slots[2 * i, 0, k] = level / 12.92 if level < 0.04045 else ((level + 0.055) / 1.055) ** 2.4
            row = slots[2 * i + 1, k]
            row[0], row[1], row[2], row[3] = x[k], y[k], z[k], rows[i, k]
        slots[2 * i, 0, 3] = 1.0


@functools.cache
def _solid(kind: str) -> Model:
    """Return a solid whose extents are 1."""
    if kind == "box":
        return (_box(),)
    if kind == "sphere":
        angles = np.linspace(0, math.pi, 17)
        normals = np.stack([np.sin(angles), -np.cos(angles)], axis=1)
        return (_lathe(normals / 2, normals),)
    outline = np.array([(0, -1), (1, -1), (1, -1), (1, 1), (1, 1), (0, 1)]) / 2
    return (_lathe(outline, np.array([(0.0, -1), (0, -1), (1, 0), (1, 0), (0, 1), (0, 1)])),)


def _box() -> SkinnedMesh:
    vertices, normals = [], []
    for axis in range(3):
        for sign in (-1, 1):
            normal, u, v = np.roll(np.eye(3), -axis, axis=0) * [[sign], [sign], [1]]
            vertices += [(normal + a * u + b * v) / 2 for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
            normals += [normal] * 4
    triangles = np.arange(24).reshape(6, 4)[:, [0, 1, 2, 0, 2, 3]]
    return _rigid(np.array(vertices), np.array(normals), triangles, _MATT)


def _lathe(outline: Floats, normals: Floats, sides: int = 32) -> SkinnedMesh:
    """Turn an outline (N, 2) of radius and height, from the bottom up, about Y."""
    angles = np.arange(sides) * (2 * math.pi / sides)
    ring = np.stack([np.sin(angles), np.ones(sides), np.cos(angles)], axis=1)
    index = np.arange(len(outline) * sides).reshape(-1, sides)
    beside = np.roll(index, -1, axis=1)
    corners = [index[:-1], beside[:-1], beside[1:], index[:-1], beside[1:], index[1:]]
    return _rigid(
        outline[:, None, [0, 1, 0]] * ring, normals[:, None, [0, 1, 0]] * ring, np.stack(corners, -1), _GLOSSY
    )


def _rigid(vertices: Floats, normals: Floats, triangles: Ints, material: Material) -> SkinnedMesh:
    count = vertices.size // 3
    joints, weights = np.zeros((count, 4), int), np.tile([1.0, 0, 0, 0], (count, 1))
    return SkinnedMesh(
        vertices.reshape(-1, 3), normals.reshape(-1, 3), triangles.reshape(-1, 3), joints, weights, material
    )
