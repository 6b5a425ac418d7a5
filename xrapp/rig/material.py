"""How a surface looks: glTF's metal and roughness, an unlit colour, or VRM's MToon."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xrapp.spatial.types import Floats, Vec3

REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
NEAREST, LINEAR, TRILINEAR = 9728, 9729, 9987
"""glTF and OpenGL share these numbers."""


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """A decoded image. It equals only itself, so textures that share it are quick to compare."""

    pixels: NDArray[np.uint8]
    """(H, W, 4). The first row is at v = 0."""


class Sampler(NamedTuple):
    wrap_u: int = REPEAT
    wrap_v: int = REPEAT
    minify: int = TRILINEAR
    magnify: int = LINEAR


class Texture(NamedTuple):
    """One use of a picture."""

    picture: Picture
    sampler: Sampler = Sampler()
    second_uvs: bool = False
    """Whether it takes the mesh's `second_uvs`."""
    transform: tuple[Vec3, Vec3] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    """The rows of a matrix that acts on u, v, 1."""


class Toon(NamedTuple):
    """What MToon 1.0 adds. Colours are linear."""

    shade: Vec3 = (0.0, 0.0, 0.0)
    """The colour of the side that faces away from a light."""
    shade_map: Texture | None = None
    shift: float = 0.0
    toony: float = 0.9
    """At 1 the lit side ends in a sharp line."""
    matcap: Vec3 = (1.0, 1.0, 1.0)
    matcap_map: Texture | None = None
    rim: Vec3 = (0.0, 0.0, 0.0)
    rim_power: float = 5.0
    rim_lift: float = 0.0


class Material(NamedTuple):
    """Colours are linear, and each factor multiplies its map. Maps of colour are stored as sRGB."""

    colour: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    colour_map: Texture | None = None
    metallic: float = 0.0
    roughness: float = 0.55
    metal_rough_map: Texture | None = None
    """Green is roughness, and blue is metal."""
    reflectance: float = 0.04
    """Of what is not metal, seen head on."""
    normal_map: Texture | None = None
    normal_scale: float = 1.0
    occlusion_map: Texture | None = None
    occlusion_strength: float = 1.0
    emission: Vec3 = (0.0, 0.0, 0.0)
    emission_map: Texture | None = None
    transmission: float = 0.0
    transmission_map: Texture | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float = 0.5
    double_sided: bool = False
    unlit: bool = False
    """Whether the colour reaches the screen unchanged, whatever the light."""
    toon: Toon | None = None
    faceted: bool = False
    """Whether each triangle is lit as flat, as glTF asks for a mesh without normals."""

    @property
    def is_see_through(self) -> bool:
        return self.alpha_mode == "BLEND" or self.transmission > 0


def linear(srgb: Floats | Vec3) -> Floats:
    """Decode sRGB from 0 to 1."""
    encoded = np.maximum(srgb, 0.0)
    return np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
