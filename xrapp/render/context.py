"""OpenGL contexts without a window, and the shader programs that every context builds."""

import functools
import re
import sys
from importlib import resources
from typing import Any

import moderngl

from xrapp.errors import XrappError

# Users have the versioned libraries, but not the links without a number that moderngl looks for.
LIBRARIES = {"libgl": "libGL.so.1", "libx11": "libX11.so.6"} if sys.platform == "linux" else {}
_SAMPLERS = (
    *("base_colour", "slots", "table", "shadows", "sky_light", "sky_hidden", "panorama"),
    *("colour_map", "emission_map", "normal_map", "metal_rough_map", "occlusion_map", "transmission_map"),
    *("shade_map", "matcap_map"),
)
TEXTURE_UNITS = {name: unit for unit, name in enumerate(_SAMPLERS)}


def no_gl_error(cause: object, version: str = "3.3") -> XrappError:
    """Return the error for a machine that cannot draw."""
    if sys.platform == "linux":
        remedy = "Install Mesa (Debian and Ubuntu: apt install libegl1 libgl1 libgl1-mesa-dri)"
    else:
        remedy = "Install the graphics card's own driver (a remote desktop may hide the card)"
    return XrappError(
        f"Drawing needs OpenGL {version}, which this machine did not give ({cause}). "
        f"{remedy}. `xrapp run --headless` needs none, unless it is asked for a picture or video."
    )


@functools.cache
def offscreen_context() -> moderngl.Context:
    """Return this process's context for pictures. On Linux no window can open once it exists."""
    attempts: list[dict[str, Any]] = [LIBRARIES]
    if sys.platform == "linux":
        # EGL needs no display. Its first device may be a card that this user cannot open.
        egl = {"backend": "egl", "libegl": "libEGL.so.1", **LIBRARIES}
        attempts = [{**egl, "device_index": index} for index in range(4)] + attempts
    causes = []
    for settings in attempts:
        try:
            return collecting(moderngl.create_context(require=330, standalone=True, **settings))
        except Exception as error:  # glcontext raises nothing more specific.
            causes.append(error)
    raise no_gl_error(causes[0])


def collecting(context: moderngl.Context) -> moderngl.Context:
    """Have `context` gather the GL objects that Python lets go of, on whichever thread that happens."""
    context.gc_mode = "context_gc"
    return context


def delete_unused(context: moderngl.Context) -> None:
    """Delete what `collecting` has gathered. moderngl's own `gc` fails on objects that were released."""
    while context.objects:
        if release := getattr(context.objects.popleft(), "release", None):
            release()


def shader_source(name: str) -> str:
    """Return a file of `xrapp_shaders`, with each `#include "file"` filled in."""
    text = resources.files("xrapp_shaders").joinpath(name).read_text(encoding="utf-8")
    return re.sub(r'#include "(.+)"', lambda found: shader_source(found[1]), text)


def build_program(context: moderngl.Context, name: str, *defines: str) -> moderngl.Program:
    """Link `name`.vert and `name`.frag, with the uniform blocks and the usual texture units bound."""
    head = "#version 330 core\n" + "".join(f"#define {define}\n" for define in defines)
    program = context.program(head + shader_source(f"{name}.vert"), head + shader_source(f"{name}.frag"))
    for binding, block in enumerate(("Frame", "Scenery")):
        if program.get(block, None) is not None:
            program[block].binding = binding
    for sampler, unit in TEXTURE_UNITS.items():
        if program.get(sampler, None) is not None:
            program[sampler].value = unit
    return program
