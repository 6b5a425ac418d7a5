"""The light of a frame: sky, sun, shadows and lamps, as the `Scenery` block and textures of the shaders."""

import math
from collections.abc import Sequence

import moderngl
import numpy as np

from xrapp.errors import warn
from xrapp.render import shadows
from xrapp.render.context import TEXTURE_UNITS
from xrapp.render.ground import occlusion_map
from xrapp.render.meshes import Instances
from xrapp.render.scene_models import FixedShapes
from xrapp.render.sky import Sky
from xrapp.rig.light import EVERY_WAY, Light
from xrapp.rig.material import linear
from xrapp.spatial.types import Floats, Vec3
from xrapp.world.scenery import FLOORS, Environment

MAX_LIGHTS = 32
"""That shine at once. `scenery.glsl` has the same number."""

_NEAR, _FAR, _CASTING = slice(0, 3), slice(3, 6), slice(6, 9)
_TO_SUN, _SUN, _SKY, _AMBIENT, _FLOOR, _OWN_FLOOR, _OCCLUSION, _LIGHTS = range(9, 17)
"""Rows of the block."""


class Lighting:
    def __init__(self, context: moderngl.Context, fixed: FixedShapes) -> None:
        self._fixed, self._sky = fixed, Sky(context)
        self._shadows = shadows.ShadowMaps(context)
        self._block = np.zeros((_LIGHTS + 3 * MAX_LIGHTS, 4), np.float32)
        self._buffer = context.buffer(self._block, dynamic=True)
        hidden, self._block[_OCCLUSION] = occlusion_map(fixed.boxes)
        self._occlusion = context.texture(hidden.shape[1::-1], 2, hidden.astype(np.float16, "C"), dtype="f2")
        self._occlusion.repeat_x = self._occlusion.repeat_y = False
        self._block[_OWN_FLOOR] = fixed.own_floor
        self._environment: Environment | None = None
        self._sun_direction: Vec3 | None = None
        self._axes: list[list[float]] = []
        self._lights: Sequence[Light] = ()
        self._light_rows = np.zeros((0, 3, 4))

    def prepare(
        self, environment: Environment, lights: Sequence[Light], moving: Instances, focus: Vec3
    ) -> None:
        """Take this frame's light, and draw the shadows of what is fixed and what is `moving`."""
        if environment != self._environment:
            self._change(environment)
        if lights != self._lights or len(lights) > MAX_LIGHTS:
            self._choose(lights, focus)
        if environment.sun is None:
            self._send()
            return
        self._block[_NEAR] = self._block[_CASTING] = shadows.round_focus(self._axes, focus)
        self._send()

        def draw() -> None:
            self._fixed.instances.draw("shadow")
            moving.draw("shadow")

        self._shadows.fill(shadows.FINE, draw)

    @property
    def has_panorama(self) -> bool:
        return self._sky.is_panorama

    def use(self) -> None:
        """Bind all that shading reads."""
        self._buffer.bind_to_uniform_block(1)
        self._shadows.use()
        self._sky.use()
        self._occlusion.use(TEXTURE_UNITS["sky_hidden"])

    def _change(self, environment: Environment) -> None:
        self._environment, block, floor, sun = (
            environment,
            self._block,
            environment.drawn_floor,
            environment.sun,
        )
        block[_SKY], (*block[_AMBIENT, :3], _) = self._sky.change(environment)
        if isinstance(floor, tuple):
            block[_FLOOR] = (*linear(floor), len(FLOORS) + 1)
        else:
            block[_FLOOR] = (0, 0, 0, 0 if floor is None else FLOORS.index(floor) + 1)
        block[_SUN, :3] = 0 if sun is None else np.multiply(sun.colour, sun.intensity)
        if sun is not None and sun.direction != self._sun_direction:
            self._sun_direction, axes = sun.direction, shadows.sun_axes(sun.direction)
            self._axes, block[_TO_SUN, :3] = axes.tolist(), -axes[2]
            block[_FAR] = block[_CASTING] = shadows.round_points(axes, self._fixed.corners)
            self._send()
            self._shadows.fill(shadows.WHOLE, lambda: self._fixed.instances.draw("shadow"))

    def _choose(self, lights: Sequence[Light], focus: Vec3) -> None:
        if lights != self._lights:
            if len(self._lights) <= MAX_LIGHTS < len(lights):
                warn(f"The scene has {len(lights):,} lights. The {MAX_LIGHTS} brightest at each place shine.")
            self._lights, self._light_rows = lights, np.array(list(map(_rows, lights))).reshape(-1, 3, 4)
        rows = self._light_rows
        if len(rows) > MAX_LIGHTS:
            distances = np.where(rows[:, 0, 3] < 0, 0, np.sum((rows[:, 0, :3] - focus) ** 2, axis=1))
            rows = rows[np.argsort(-rows[:, 1, :3].sum(axis=1) / (1 + distances))[:MAX_LIGHTS]]
        self._block[_LIGHTS : _LIGHTS + 3 * len(rows)] = rows.reshape(-1, 4)
        self._block[_AMBIENT, 3] = len(rows)

    def _send(self) -> None:
        self._buffer.write(self._block)
        self._buffer.bind_to_uniform_block(1)


def _rows(light: Light) -> Floats:
    """Return a `Lamp` (3, 4) of `scenery.glsl`."""
    inner, outer = map(math.cos, light.cone)
    slope = 0.0 if light.cone == EVERY_WAY else 1 / max(inner - outer, 0.001)
    place = (
        (0.0, 0.0, 0.0, -1.0)
        if light.position is None
        else (*light.position, light.range and 1 / light.range)
    )
    red, green, blue = (light.intensity * level for level in light.colour)
    return np.array([place, (red, green, blue, slope), (*light.direction, -outer * slope if slope else 1.0)])
