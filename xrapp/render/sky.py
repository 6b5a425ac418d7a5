"""The sky, and the light that it gives from each direction to surfaces of each roughness."""

import functools
import math
from pathlib import Path

import moderngl
import numpy as np
from PIL import Image

from xrapp.errors import XrappError, warn
from xrapp.formats.pictures import read_panorama
from xrapp.render.context import TEXTURE_UNITS
from xrapp.render.textures import GL_SRGB8_ALPHA8
from xrapp.rig.material import linear
from xrapp.spatial import quat
from xrapp.spatial.types import Floats
from xrapp.world.scenery import DAY, PASSTHROUGH, Environment

_WIDTH, _HEIGHT, _ROUGHNESSES = 128, 64, 6
"""Of the maps of light, which are laid out as a panorama is."""
_COLOUR, _DAY, _PANORAMA, _CLEAR = range(4)
"""The kinds of sky in `sky.glsl`."""
_ZENITH, _HORIZON, _GROUND = (0.50, 0.56, 0.68), (0.42, 0.44, 0.48), (0.21, 0.19, 0.165)
_CLOUDS = (((0.28, 0.45, -0.85), 1.7), ((0.62, 0.45, 0.64), 0.5))
"""The directions and brightness of broad patches, which give form to what the sun does not reach."""


class Sky:
    def __init__(self, context: moderngl.Context) -> None:
        self._context = context
        self._light = context.texture_array((_WIDTH, _HEIGHT, _ROUGHNESSES), 4, dtype="f2")
        self._light.repeat_y = False
        self._panorama = context.texture((1, 1), 4, bytes(4))
        self._path = ""
        self._radiance: Floats | None = None
        """Of the panorama at `_path`, if it could be read."""
        self._lit_by: object = None
        self.is_panorama = False

    def change(self, environment: Environment) -> Floats:
        """Show `environment`'s sky. Return the rows (2, 4) `sky` and `ambient` of `scenery.glsl`."""
        sky, ambient = environment.sky, environment.ambient
        kind = {DAY: _DAY, PASSTHROUGH: _CLEAR}.get(sky, _PANORAMA) if isinstance(sky, str) else _COLOUR
        if isinstance(sky, str) and kind == _PANORAMA and not self._load(sky):
            kind = _DAY
        self.is_panorama = kind == _PANORAMA
        colour = (0.0, 0.0, 0.0) if isinstance(sky, str) else sky
        if isinstance(ambient, tuple) or kind == _COLOUR:
            factor = linear(ambient) if isinstance(ambient, tuple) else linear(colour) * ambient
            source = "even"
        else:
            factor, source = np.full(3, ambient), self._path if kind == _PANORAMA else DAY
        if source != self._lit_by:
            self._lit_by = source
            maps = np.ones((_ROUGHNESSES, _HEIGHT, _WIDTH, 4), np.float16)
            if source != "even":
                maps[..., :3] = self._radiance if kind == _PANORAMA else _daylight()
            self._light.write(maps)
        return np.array([(*colour, kind), (*factor, 0.0)])

    def use(self) -> None:
        self._light.use(TEXTURE_UNITS["sky_light"])
        self._panorama.use(TEXTURE_UNITS["panorama"])

    def _load(self, path: str) -> bool:
        if path != self._path:
            self._path, self._radiance = path, None
            try:
                pixels = read_panorama(Path(path))
            except XrappError as error:  # A recording may name a file that stayed where it was made.
                warn(f"{error} The scene is drawn under the built-in sky.")
                return False
            step = -(-max(pixels.shape) // self._context.info["GL_MAX_TEXTURE_SIZE"])
            pixels = np.ascontiguousarray(pixels[::step, ::step])
            self._panorama.release()
            self._panorama = self._context.texture(
                pixels.shape[1::-1], 4, pixels, internal_format=GL_SRGB8_ALPHA8
            )
            self._panorama.build_mipmaps()
            self._panorama.repeat_y = False
            small = (
                Image.fromarray(pixels).convert("RGB").resize((4 * _WIDTH, 4 * _HEIGHT), Image.Resampling.BOX)
            )
            radiance = linear(np.asarray(small) / 255).reshape(_HEIGHT, 4, _WIDTH, 4, 3).mean(axis=(1, 3))
            self._radiance = prefiltered(radiance)
        return self._radiance is not None


def prefiltered(radiance: Floats) -> Floats:
    """Return a panorama of light (H, W, 3) under GGX lobes of roughness 0 to 1, as (R, H, W, 3).

    The last lobe is the cosine, so that map is also the diffuse light. A lobe is the same all round a row,
    which makes each map a convolution along the rows.
    """
    height, width = radiance.shape[:2]
    polar = ((np.arange(height) + 0.5) * math.pi / height).astype(np.float32)
    turn = np.cos(np.arange(width, dtype=np.float32) * (math.tau / width))
    sines = np.sin(polar)
    cosines = np.outer(np.cos(polar), np.cos(polar))[..., None] + np.outer(sines, sines)[..., None] * turn
    facing = np.maximum(cosines, 0) * sines[:, None]
    spectrum, maps = np.fft.rfft(radiance, axis=1).transpose(1, 0, 2), [radiance]
    for roughness in np.linspace(0, 1, _ROUGHNESSES)[1:].tolist():
        lobes = facing / ((1 + cosines) / 2 * (roughness**4 - 1) + 1) ** 2
        weights = np.fft.rfft(lobes / lobes.sum(axis=(1, 2), keepdims=True)).real.transpose(2, 0, 1)
        maps.append(np.fft.irfft((weights @ spectrum).transpose(1, 0, 2), width, axis=1))
    return np.maximum(maps, 0)


@functools.cache
def _daylight() -> Floats:
    polar = (np.arange(_HEIGHT)[:, None] + 0.5) * math.pi / _HEIGHT
    turn = ((np.arange(_WIDTH) + 0.5) / _WIDTH - 0.5) * math.tau
    x, y, z = np.broadcast_arrays(np.sin(polar) * np.sin(turn), np.cos(polar), -np.sin(polar) * np.cos(turn))
    directions, up = np.stack([x, y, z], axis=-1), y[..., None]
    above = _ZENITH + np.subtract(_HORIZON, _ZENITH) * np.exp(-3.5 * np.abs(up))
    for direction, brightness in _CLOUDS:
        above += brightness * np.exp(-((9 * (1 - directions @ quat.normalize(direction))) ** 2))[..., None]
    return prefiltered(np.where(up > 0, above, np.multiply(_GROUND, 1 + 0.3 * np.exp(8 * up))))
