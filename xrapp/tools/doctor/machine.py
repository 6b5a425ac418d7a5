"""What works on this machine, and how to mend what does not."""

import importlib
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import xrapp
from xrapp.app.first_start import EVERY_RUN, is_cache_warm
from xrapp.cache import cache_root, module_folder
from xrapp.errors import XrappError
from xrapp.progress import progress
from xrapp.tracking.finding import Finding, Verdict
from xrapp.tracking.registry import installed_drivers

_HEADSET_GL = 430


def examine(warm: bool = False) -> Iterator[Finding]:
    """Yield each finding as it is made. `warm` fills the cache first."""
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield Finding("xrapp", Verdict.OK, f"{xrapp.__version__}, {system}")
    if warm:
        warm_cache()
    yield _cache()
    with ExitStack() as exits:
        window = None
        try:
            from xrapp.render.window import Window

            window = Window(size=(64, 64), visible=False)
            exits.callback(window.close)
            yield Finding("Window", Verdict.OK, "one can open")
        except Exception as error:  # Whatever is broken here is what the doctor was called for.
            yield Finding("Window", Verdict.MISSING, str(error))
        yield _opengl(window)
        if point := installed_drivers().get("openxr"):
            yield from importlib.import_module(point.module).diagnose(window)
        else:
            yield Finding("Drivers", Verdict.MISSING, "Install xrapp with pip, not by its folder.")


def warm_cache() -> None:
    """Compile the kernels and generate the assets that a run needs. That takes no GL."""
    from xrapp.app.settings import RunSettings
    from xrapp.app.setup import Setup
    from xrapp.hands.hinges import from_hinges
    from xrapp.hands.poses import POSES
    from xrapp.hands.rolls import mend_rolls
    from xrapp.render.people import People
    from xrapp.render.solids import shape_batches
    from xrapp.render.wardrobe import Wardrobe
    from xrapp.rig.humanoid import Side
    from xrapp.spatial.pose import Pose

    with progress("Preparing kernels and assets (about a minute)"):
        setup = Setup(RunSettings())
        setup.build_world().warm_up()
        people = People(Wardrobe())
        people.batches(people.rehearsal())
        shape_batches(setup.scene.shapes())
        mend_rolls(from_hinges(Side.LEFT, Pose(), POSES["relaxed"]))


def _cache() -> Finding:
    root, folders = cache_root(), [module_folder(name) for name in EVERY_RUN]
    if not all(each.is_relative_to(root) and os.access(each, os.W_OK) for each in folders):
        text = (
            f"{root} cannot be written, so every start takes a minute. Set XRAPP_CACHE to a folder that can."
        )
        return Finding("Kernel cache", Verdict.MISSING, text)
    if is_cache_warm():
        return Finding("Kernel cache", Verdict.OK, f"warm, in {root}")
    text = f"{root} is not filled, so the next start takes a minute. `xrapp doctor --warm` fills it."
    return Finding("Kernel cache", Verdict.NOTE, text)


def _opengl(window: Any | None) -> Finding:
    try:
        from xrapp.render.context import offscreen_context

        context = offscreen_context() if window is None else window.context
    except (XrappError, ImportError, OSError) as error:
        return Finding("OpenGL", Verdict.MISSING, str(error))
    renderer = context.info["GL_RENDERER"]
    found = f"{context.version_code / 100:.1f} on {renderer}"
    if any(word in renderer.lower() for word in ("llvmpipe", "softpipe", "microsoft")):
        advice = (
            "That draws without a graphics card, too slowly for a headset. Install the card's own driver."
        )
        return Finding("OpenGL", Verdict.NOTE, f"{found}. {advice}")
    if context.version_code < _HEADSET_GL:
        return Finding("OpenGL", Verdict.NOTE, f"{found}. A headset needs 4.3: update the graphics driver.")
    return Finding("OpenGL", Verdict.OK, found)
