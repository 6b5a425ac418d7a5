"""An object's shape for touch and for physics: a box, ball or cylinder, or the triangles of a glTF file."""

import math
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from xrapp.errors import XrappError, warn
from xrapp.interact.surface import Surface, mesh_surface, plain_surface
from xrapp.spatial.types import Floats, Ints, Vec3

MOST_TRIANGLES = 500_000
UNITS = 100.0
"""Rapier's lengths in a metre. Given metres, it misjudges 3 % of the distances to a cup's thin pieces."""
SKIN = 0.0005
"""Metres. Bodies that rest against each other overlap by less."""

_NEARLY_CONVEX = 0.95
"""A mesh that fills this share of its convex hull collides as that hull."""
_HULL_POINTS = 128


@cache
def rapier() -> ModuleType:
    try:
        import rapier3d
    except ImportError as error:
        raise XrappError(
            f"Props need the physics library Rapier, which did not load ({error}). Install it with "
            "`pip install rapier3d`. It is not made for Macs with an Intel processor."
        ) from None
    return rapier3d


class ModelMesh:
    """A file's triangles at rest, with the corners that coincide joined."""

    def __init__(self, path: str) -> None:
        from xrapp.formats.model import load_model

        corners = load_model(Path(path)).triangles.astype(float)
        self.path, self.bounds = path, np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])
        grid = np.round(corners.reshape(-1, 3) / (1e-6 * np.ptp(self.bounds, axis=0).max() or 1.0))
        _, first, joined = np.unique(grid, axis=0, return_index=True, return_inverse=True)
        self.points: Floats = corners.reshape(-1, 3)[first]
        a, b, c = self.points[joined.reshape(-1, 3)].transpose(1, 0, 2)
        self.triangles: Ints = joined.reshape(-1, 3)[np.cross(b - a, c - a).any(axis=1)]

    @property
    def extents(self) -> Floats:
        return self.bounds[1] - self.bounds[0]

    def check_solid(self) -> None:
        if len(self.triangles) > MOST_TRIANGLES:
            raise XrappError(
                f"{self.path} has {len(self.triangles):,} triangles, and an object may have "
                f"{MOST_TRIANGLES:,}. Export it with fewer."
            )
        if self._hull_volume <= 1e-5 * self.extents.max() ** 3:
            raise XrappError(f"{self.path} is flat, so it cannot be a solid object. Give it a thickness.")

    @cached_property
    def _hull_volume(self) -> float:
        from scipy.spatial import ConvexHull, QhullError

        try:
            return float(ConvexHull(self.points).volume)
        except (QhullError, ValueError):
            return 0.0

    @cached_property
    def pieces(self) -> list[Floats]:
        """The points of convex pieces that together stand for it, so that a cup holds things."""
        corners = self.points[self.triangles]
        if (
            abs(np.linalg.det(corners - corners.mean(axis=(0, 1))).sum()) / 6
            > _NEARLY_CONVEX * self._hull_volume
        ):
            return [_outermost(self.points)]
        middle, span = self.bounds.mean(axis=0), self.extents.max()
        points = ((self.points - middle) / span).astype(np.float32)
        whole = rapier().SharedShape.convex_decomposition(points, self.triangles.astype(np.uint32))
        pieces = (each.as_convex_polyhedron().points for _, each in whole.as_compound().shapes())
        return [_outermost(np.clip(each * span + middle, *self.bounds)) for each in pieces]


@lru_cache(maxsize=256)
def model_mesh(path: str) -> ModelMesh:
    return ModelMesh(path)


@lru_cache(maxsize=256)
def has_model(path: str) -> bool:
    """A recording may name a model that stayed where it was made."""
    try:
        return len(model_mesh(path).triangles) > 0
    except XrappError as error:
        warn(
            f"{error} Hands and props do not meet its true shape, so this run may differ from a recorded one."
        )
        return False


class Form(NamedTuple):
    """Equal forms share their surface and their collision shapes."""

    kind: str
    size: Vec3
    """Whole extents in metres, or a model's scale along each axis."""
    model: str = ""

    @staticmethod
    def of(kind: str, extents: Vec3, model: str) -> "Form":
        """Return a model that is scaled to `extents`, or the plain shape if there is no such file."""
        if not model or not has_model(model):
            return Form(kind, extents)
        x, y, z = (extents / np.maximum(model_mesh(model).extents, 1e-12)).tolist()
        return Form("model", (x, y, z), model)

    @property
    def surface(self) -> Surface:
        return _model_surface(self) if self.model else plain_surface(self.kind, self.size)

    @property
    def radius(self) -> float:
        """Metres from its origin within which all of it lies."""
        return _radius(self)


@lru_cache(maxsize=4096)
def _radius(form: Form) -> float:
    return math.hypot(*form.surface.half)


@lru_cache(maxsize=256)
def _model_surface(form: Form) -> Surface:
    mesh = model_mesh(form.model)
    return mesh_surface(mesh.points * form.size, mesh.triangles)


@lru_cache(maxsize=4096)
def solid_shape(form: Form) -> Any:
    """Return Rapier's shape for something that may move."""
    shapes = rapier().SharedShape
    if not form.model:
        return _plain_shape(form, 0.0)
    hulls = [shapes.convex_hull(_in_units(each * form.size)) for each in model_mesh(form.model).pieces]
    return hulls[0] if len(hulls) == 1 else shapes.compound([(rapier().Isometry3(), each) for each in hulls])


@lru_cache(maxsize=4096)
def fixed_shape(form: Form) -> Any:
    """Return Rapier's shape for something that no prop can move. A model keeps all its triangles."""
    if not form.model:
        return solid_shape(form)
    mesh, library = model_mesh(form.model), rapier()
    points, triangles = _in_units(mesh.points * form.size), mesh.triangles.astype(np.uint32)
    return library.SharedShape.trimesh(points, triangles, library.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED)


@lru_cache(maxsize=4096)
def core_shape(form: Form) -> Any:
    """Return a convex shape that is `SKIN` smaller, and so clear of what merely rests against the object."""
    if not form.model:
        return _plain_shape(form, -min(SKIN, min(form.size) / 4))
    points = _outermost(model_mesh(form.model).points * form.size)
    low, high = points.min(axis=0), points.max(axis=0)
    points = points - (points - (low + high) / 2) * np.minimum(2 * SKIN / (high - low), 0.5)
    return rapier().SharedShape.convex_hull(_in_units(points))


def _in_units(points: Floats) -> Floats:
    return (points * UNITS).astype(np.float32)


def _plain_shape(form: Form, margin: float) -> Any:
    shapes, (x, y, z) = rapier().SharedShape, ((side / 2 + margin) * UNITS for side in form.size)
    if form.kind == "box":
        return shapes.cuboid(x, y, z)
    if form.kind == "sphere":
        return (
            shapes.ball(x)
            if x == y == z
            else shapes.convex_hull((_directions() * (x, y, z)).astype(np.float32))
        )
    if x == z:
        return shapes.cylinder(y, x)
    angles = np.linspace(0, 2 * math.pi, 32, endpoint=False)
    rims = [(x * math.cos(angle), end, z * math.sin(angle)) for angle in angles for end in (-y, y)]
    return shapes.convex_hull(np.array(rims, np.float32))


@cache
def _directions() -> Floats:
    """Return unit vectors (N, 3) spread evenly by the golden angle, and the six along the axes."""
    heights = np.linspace(-1, 1, _HULL_POINTS + 2)[1:-1]
    angles, radii = np.arange(_HULL_POINTS) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - heights**2)
    spread = np.column_stack([radii * np.cos(angles), heights, radii * np.sin(angles)])
    return np.vstack([spread, np.eye(3), -np.eye(3)])


def _outermost(points: Floats) -> Floats:
    """Thin out the points of a hull, whose cost grows with their number."""
    if len(points) <= _HULL_POINTS:
        return points
    return points[np.unique([(points @ direction).argmax() for direction in _directions()])]
