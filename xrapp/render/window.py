"""The desktop window: its GL context, its keyboard and mouse, and its panels."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import moderngl
import pyglet

from xrapp.errors import XrappError
from xrapp.render.canvas import Canvas
from xrapp.render.context import LIBRARIES, no_gl_error
from xrapp.render.controls import Controls, Gaze
from xrapp.render.gui import Gui
from xrapp.render.panels import Panel, draw_panels, help_panel

# pyglet would check for errors after each of its calls, and raise one that a headset's runtime left set.
pyglet.options.debug_gl = False
# On Windows, only a context can make one of a given version. Without this first one pyglet ignores ours.
pyglet.options.shadow_window = sys.platform == "win32"

_GL_VERSIONS = ((4, 3), (3, 3))
"""SteamVR wants 4.3, and some drivers give no more than they are asked for."""
_EITHER_SIDE = {"LSHIFT": "SHIFT", "RSHIFT": "SHIFT", "LCTRL": "CTRL", "RCTRL": "CTRL"}
_LEFT, _MIDDLE, _RIGHT = 1, 2, 4


class Window:
    """Each tick: draw into `canvas`, `present`, then `poll`. Nothing here waits, not even for the monitor."""

    def __init__(
        self, title: str = "xrapp", size: tuple[int, int] = (1280, 720), visible: bool = True
    ) -> None:
        self.native = _open_native(title, size, visible)
        """The pyglet window."""
        try:
            self.context = moderngl.create_context(require=330, **LIBRARIES)
        except Exception as error:  # glcontext raises nothing more specific.
            self.native.close()
            raise no_gl_error(error) from None
        self.gui = Gui(self.context, max(self.native.scale, 1.0))
        self.controls = Controls()
        """What the user did before the last `poll`."""
        self.gaze: Gaze | None = None
        """Set by a driver that steers the camera. None leaves the mouse to the automatic camera."""
        self.first_camera = "third"
        """How such a driver begins: "third", "first", or "watch" to leave the camera alone."""
        self.help: dict[str, dict[str, str]] = {}
        """The on-screen help: for each heading, what each key does."""
        self.panels = [Panel("Help", lambda: help_panel(self.help, self.panels), "F1")]
        self.closed = False
        self._canvas: Canvas | None = None
        self._screen = self.context.screen
        self._captured = False
        self._presented = time.perf_counter()
        self._events = _Events(self)  # pyglet holds its handlers weakly.
        self.native.push_handlers(self._events)

    @property
    def canvas(self) -> Canvas:
        """What `present` shows. It follows the window's size."""
        size = tuple(max(side, 1) for side in self.native.get_framebuffer_size())
        if self._canvas is None or self._canvas.size != size:
            if self._canvas is not None:
                self._canvas.release()
            self._canvas = Canvas(self.context, (size[0], size[1]))
            # moderngl learns the screen's size from the viewport, and clips each copy to it.
            self._screen.use()
            self._screen.viewport = self._screen.scissor = (0, 0, *size)
            self._screen = self.context.detect_framebuffer(0)
        return self._canvas

    @property
    def captured(self) -> bool:
        """Whether the mouse is hidden and steers without a button, until Escape frees it."""
        return self._captured

    @captured.setter
    def captured(self, captured: bool) -> None:
        if captured != self._captured:
            self._captured = captured
            self.native.set_exclusive_mouse(captured)

    def add_panel(self, title: str, draw: Callable[[], None], key: str = "", shown: bool = True) -> Panel:
        """Show a panel at the right, which `draw` fills with ImGui widgets and `key` hides and shows."""
        self.panels.append(Panel(title, draw, key, shown, place="right"))
        return self.panels[-1]

    def present(self) -> None:
        """Show the canvas under the panels."""
        canvas, now = self.canvas, time.perf_counter()
        self.gui.begin(canvas.size, now - self._presented)
        draw_panels(self.panels)
        canvas.resolve()
        self.gui.draw(canvas.resolved)
        self.context.copy_framebuffer(self._screen, canvas.resolved)
        self.native.flip()
        self._presented = now

    def poll(self) -> None:
        """Replace `controls` with what has happened since the last call."""
        self.controls = Controls(held=self.controls.held)
        self.native.dispatch_events()
        for panel in self.panels:
            if panel.key in self.controls.pressed:
                panel.shown = not panel.shown

    def close(self) -> None:
        self.closed = True
        if self.native.context is None:
            return
        self.gui.close()
        self.context.release()
        self.native.close()


def _open_native(title: str, size: tuple[int, int], visible: bool) -> Any:
    causes: list[Exception] = []
    for major, minor in _GL_VERSIONS:
        try:
            config = pyglet.gl.Config(
                major_version=major, minor_version=minor, forward_compatible=True, double_buffer=True
            )
            native = pyglet.window.Window(
                *size, caption=title, resizable=True, vsync=False, visible=visible, config=config
            )
            # On Windows pyglet does not notice that a version was refused.
            if getattr(native.context, "_context", True):
                return native
            native.close()
            causes.append(OSError(f"the driver refused version {major}.{minor}"))
        except Exception as error:  # Each platform has errors of its own, and a missing library another.
            causes.append(error)
    if sys.platform == "linux" and type(causes[-1]).__name__ == "NoSuchDisplayException":
        display = os.environ.get("DISPLAY") or "not set"
        raise XrappError(
            f"No window can open, because there is no display (DISPLAY is {display}). "
            "Run it on a desktop, or ask for a picture: --screenshot F.png, with --headless for `xrapp run`."
        )
    raise no_gl_error(causes[-1])


class _Events:
    """pyglet's handlers. A drag belongs to whatever it started on: a panel or the scene."""

    def __init__(self, window: Window) -> None:
        self._window, self._io = window, window.gui.io
        self._on_panel = False

    def on_close(self) -> bool:
        self._window.closed = True
        return True  # pyglet would destroy the context before the last picture is taken.

    def on_resize(self, width: int, height: int) -> bool:
        return True

    def on_deactivate(self) -> None:
        self._window.controls.held.clear()
        self._window.captured = False

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        window, name = self._window, _key_name(symbol)
        if name == "ESCAPE":
            window.closed, window.captured = window.closed or not window.captured, False
        window.controls.held.add(name)
        window.controls.pressed.append(name)
        return True

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        self._window.controls.held.discard(_key_name(symbol))

    def on_mouse_motion(self, x: int, y: int, dx: int, dy: int) -> None:
        self._point(x, y)
        self._note(x, y, False)
        if self._window.captured:
            self._drag(dx, dy, _LEFT)

    def on_mouse_press(self, x: int, y: int, button: int, modifiers: int) -> None:
        self._on_panel = self._io.want_capture_mouse
        self._point(x, y)
        if button == _LEFT:
            self._io.add_mouse_button_event(0, True)
            self._note(x, y, not self._on_panel)

    def on_mouse_release(self, x: int, y: int, button: int, modifiers: int) -> None:
        if button == _LEFT:
            self._io.add_mouse_button_event(0, False)
            self._note(x, y, False)

    def on_mouse_drag(self, x: int, y: int, dx: int, dy: int, buttons: int, modifiers: int) -> None:
        self._point(x, y)
        if not self._on_panel:
            self._note(x, y, bool(buttons & _LEFT))
            self._drag(dx, dy, buttons)

    def on_mouse_scroll(self, x: int, y: int, right: float, up: float) -> None:
        if self._io.want_capture_mouse:
            self._io.add_mouse_wheel_event(right, up)
        else:
            self._window.controls.scroll += up

    def _note(self, x: int, y: int, is_down: bool) -> None:
        native = self._window.native
        self._window.controls.mouse.append((x / max(native.width, 1), y / max(native.height, 1), is_down))

    def _point(self, x: int, y: int) -> None:
        native = self._window.native
        width, height = native.get_framebuffer_size()
        scale = width / max(native.width, 1)
        at = (-1e9, -1e9) if self._window.captured else (x * scale, height - y * scale)
        self._io.add_mouse_pos_event(*at)

    def _drag(self, dx: int, dy: int, buttons: int) -> None:
        controls, height = self._window.controls, max(self._window.native.height, 1)
        if buttons & (_RIGHT | _MIDDLE):
            controls.right_drag = (controls.right_drag[0] + dx / height, controls.right_drag[1] + dy / height)
        else:
            controls.left_drag = (controls.left_drag[0] + dx / height, controls.left_drag[1] + dy / height)


def _key_name(symbol: int) -> str:
    name = pyglet.window.key.symbol_string(symbol).lstrip("_")
    return _EITHER_SIDE.get(name, name)
