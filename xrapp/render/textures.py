"""Pictures on the GPU. Those of one size are layers of one texture, so that they share a draw call."""

import ctypes
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import moderngl
import numpy as np

from xrapp.rig.material import LINEAR, NEAREST, TRILINEAR, Picture, Sampler

GL_SRGB8_ALPHA8 = 0x8C43
_ARRAY, _RGBA, _BYTE, _WRAP_S, _WRAP_T = 0x8C1A, 0x1908, 0x1401, 0x2802, 0x2803
_MOST_LAYERS, _MOST_BYTES = 256, 256 << 20
"""Of one texture. OpenGL promises 256 layers."""


class Layer(NamedTuple):
    """A picture, with all that the layers of one texture must share."""

    picture: Picture
    sampler: Sampler
    srgb: bool


def upload_layers(context: moderngl.Context, layers: Iterable[Layer]) -> dict[Layer, tuple[Any, int]]:
    """Return the array texture that holds each, and its place there."""
    groups: dict[object, list[Layer]] = {}
    for layer in dict.fromkeys(layers):
        groups.setdefault((layer.picture.pixels.shape, layer.sampler, layer.srgb), []).append(layer)
    placed: dict[Layer, tuple[Any, int]] = {}
    for group in groups.values():
        most = min(_MOST_LAYERS, _MOST_BYTES // group[0].picture.pixels.nbytes) or 1
        for start in range(0, len(group), most):
            texture = _array(context, some := group[start : start + most])
            placed |= {layer: (texture, number) for number, layer in enumerate(some)}
    return placed


def _array(context: moderngl.Context, layers: list[Layer]) -> moderngl.TextureArray:
    picture, sampler, srgb = layers[0]
    step = -(-max(picture.pixels.shape) // context.info["GL_MAX_TEXTURE_SIZE"])
    height, width = picture.pixels[::step, ::step].shape[:2]
    texture = context.texture_array((width, height, len(layers)), 4)
    texture.use(0)
    if srgb:
        size = (width, height, len(layers))
        _call(context, "glTexImage3D", _ARRAY, 0, GL_SRGB8_ALPHA8, *size, 0, _RGBA, _BYTE, None)
    _call(context, "glTexParameteri", _ARRAY, _WRAP_S, sampler.wrap_u)
    _call(context, "glTexParameteri", _ARRAY, _WRAP_T, sampler.wrap_v)
    for number, layer in enumerate(layers):
        pixels = np.ascontiguousarray(layer.picture.pixels[::step, ::step])
        texture.write(pixels, viewport=(0, 0, number, width, height, 1))
    if sampler.minify not in (NEAREST, LINEAR):
        texture.build_mipmaps()
    texture.filter = (sampler.minify, sampler.magnify)
    # Mesa's software rasteriser blurs a magnified picture under this filter, and is slow at it.
    if (sampler.minify, sampler.magnify) == (TRILINEAR, LINEAR) and "llvmpipe" not in context.info[
        "GL_RENDERER"
    ]:
        texture.anisotropy = 8
    return texture


def _call(context: moderngl.Context, name: str, *arguments: int | None) -> None:
    """Call OpenGL itself, because moderngl has neither sRGB array textures nor mirrored wrapping."""
    if sys.platform == "win32":
        convention = ctypes.WINFUNCTYPE
    else:
        convention = ctypes.CFUNCTYPE
    types = [ctypes.c_void_p if each is None else ctypes.c_int for each in arguments]
    convention(None, *types)(context.mglo._context.load_opengl_function(name))(*arguments)
