"""The shapes that stay where the scene put them, with their models' lights and animations."""

import itertools
from collections.abc import Iterable

import numpy as np

from xrapp.formats.gltf.animations import Animation
from xrapp.formats.model import SceneModel
from xrapp.render.ground import own_floor
from xrapp.render.meshes import Batch, Instances, MeshStore, paint
from xrapp.render.solids import model_or_nothing, shape_batches
from xrapp.rig.light import Light
from xrapp.spatial.types import Floats
from xrapp.world.scenery import Playing, model_key
from xrapp.world.shapes import Shape

_PAINT = paint()
_UNIT_BOX = np.array([(-0.5, -0.5, -0.5), (0.5, 0.5, 0.5)])


class FixedShapes:
    def __init__(self, store: MeshStore, shapes: Iterable[Shape]) -> None:
        shapes = list(shapes)
        self.instances = Instances(store)
        """All that no animation moves."""
        self.instances.upload(shape_batches(shapes, fixed=True))
        self.boxes = [shape for shape in shapes if shape.kind == "box"]
        self._lively: list[tuple[object, _Lively]] = []
        """With their keys, the models that have lights or moving parts."""
        corners: list[Floats] = [np.zeros((1, 3))]
        floors: list[Floats] = [np.zeros((0, 2))]
        for shape in shapes:
            placement, bounds = shape.pose.matrix() * (*shape.size, 1.0), _UNIT_BOX
            turn, shift = placement[:3, :3].T, placement[:3, 3]
            if shape.kind == "model":
                if (model := model_or_nothing(shape.model)) is None:
                    continue
                bounds = model.bounds
                floors.append(own_floor(model.triangles @ turn + shift))
                if model.moving or model.lights:
                    self._lively.append((model_key(shape), _Lively(model, placement)))
            corners.append(np.array(list(itertools.product(*bounds.T))) @ turn + shift)
        self.corners = np.concatenate(corners)
        """(N, 3): of boxes that hold it all."""
        floor = np.concatenate(floors)
        self.own_floor = (*floor.min(axis=0), *floor.max(axis=0)) if len(floor) else (1.0, 1.0, 0.0, 0.0)
        """The least and the greatest x and z of the models' own floors."""

    def at(self, playing: Iterable[Playing], time: float) -> tuple[list[Batch], list[Light]]:
        """Return the parts that can move, and the lights, as they are at `time`."""
        started: dict[object, list[Playing]] = {}
        for each in playing:
            started.setdefault(each.model, []).append(each)
        groups: dict[SceneModel, list[_Lively]] = {}
        lights = []
        for key, lively in self._lively:
            lively.advance(started.get(key, ()), time)
            lights += lively.lights
            if lively.model.moving:
                groups.setdefault(lively.model, []).append(lively)
        return [
            Batch(model.moving, [e.slots for e in group], len(group), morphs=[e.weights for e in group])
            for model, group in groups.items()
        ], lights


class _Lively:
    """A placed model in its latest pose."""

    def __init__(self, model: SceneModel, placement: Floats) -> None:
        self.model, self._placement = model, placement
        self._pose([])

    def advance(self, playing: Iterable[Playing], time: float) -> None:
        animations = self.model.animations
        found = ((each, animations.get(each.animation)) for each in playing)
        moments = [(it, each.seconds(time, it.length)) for each, it in found if it is not None]
        if moments != self._moments:
            self._pose(moments)

    def _pose(self, moments: list[tuple[Animation, float]]) -> None:
        self._moments = moments
        matrices, self.weights, lights = self.model.pose(moments)
        self.slots = np.concatenate([_PAINT, self._placement @ matrices], dtype=np.float32)
        self.lights = [light.moved(self._placement) for light in lights]
