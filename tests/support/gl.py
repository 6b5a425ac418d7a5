"""OpenGL for tests: the offscreen context, pictures as arrays, and a display of their own for windows."""

import math
import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from requirements import missing, need_tool

from xrapp.errors import XrappError
from xrapp.render.camera import FIELD, lens, looking
from xrapp.render.canvas import Canvas
from xrapp.render.context import offscreen_context


def need_gl():
    """Return the process's offscreen context. After this, open a window only in another process."""
    try:
        return offscreen_context()
    except XrappError as error:
        missing(f"needs OpenGL: {error}")


def look_at(eye, target, aspect=1.0, field=FIELD):
    x, y, z = np.subtract(target, eye)
    return lens(looking(eye, math.atan2(-x, -z), math.atan2(y, math.hypot(x, z))), aspect, field)


def photograph(renderer, state, view, size=(128, 128), overlay=None, first_person=False):
    """Return one picture (H, W, 3) as integers."""
    canvas = Canvas(renderer.context, size)
    renderer.prepare(state, overlay)
    renderer.draw(view, canvas, first_person)
    pixels = np.asarray(canvas.picture(), int)
    canvas.release()
    return pixels


def changed(before, after, least=12):
    """Return which pixels (H, W) differ by more than dithering."""
    return np.abs(before - after).max(axis=-1) > least


@contextmanager
def virtual_display(size="1280x720"):
    """Start an X server that only this test uses, and yield an environment that points to it."""
    if sys.platform != "linux":
        missing("needs Xvfb, on Linux")
    command = [
        need_tool("Xvfb"),
        "-displayfd",
        "1",
        "-screen",
        "0",
        f"{size}x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip() or missing("Xvfb did not start")
            yield {**os.environ, "DISPLAY": f":{number}"}
        finally:
            server.terminate()
