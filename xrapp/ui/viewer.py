"""What a run shows: its headset, its window, its screenshot and its video."""

import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from xrapp.formats.pictures import read_panorama
from xrapp.recording.reader import is_local
from xrapp.render.appearances import Appearances
from xrapp.render.auto_camera import ORBIT_HELP, AutoCamera
from xrapp.render.camera import looking
from xrapp.render.canvas import Canvas
from xrapp.render.context import offscreen_context
from xrapp.render.lettering import USUAL_LETTERS
from xrapp.render.overlay import Overlay
from xrapp.render.renderer import Renderer
from xrapp.render.solids import scene_model
from xrapp.render.stereo import Stereo
from xrapp.spatial.types import Vec3
from xrapp.tracking.driver import Display, Driver, Eye, Presented, View
from xrapp.tracking.frame import Command
from xrapp.ui.hand_controls import HEADSET_HELP, HandControls, are_hands_live
from xrapp.ui.panel_mouse import PanelMouse, reading_view
from xrapp.ui.pictures import SCREENSHOT_SIZE, Film, check_outputs, save_picture
from xrapp.world.objects.character import CharacterSpec
from xrapp.world.scenery import PASSTHROUGH
from xrapp.world.solid_models import SolidModel
from xrapp.world.state import State

if TYPE_CHECKING:
    from xrapp.motion.inspection import Inspection
    from xrapp.render.window import Window
    from xrapp.settings import RunSettings
    from xrapp.world.scene import Scene

_LONGEST_FREEZE = 0.2
"""Seconds for which a window that cannot keep up may go without a new picture."""
_BESIDE_A_HEADSET = 1 / 31
"""Seconds between the window's pictures while a headset needs the time."""


def has_display() -> bool:
    """Whether a window could open."""
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


class Viewer:
    """Making one checks every file and tool that it will need. Then `show` each State, and `close`."""

    def __init__(self, scene: "Scene", settings: "RunSettings", drivers: Sequence[Driver]) -> None:
        check_outputs(settings.screenshot, settings.video)
        shapes = scene.shapes()
        for path in {shape.model for shape in shapes if shape.kind == "model"}:
            if Path(path).exists():  # A replay goes on, with a warning, without a model that is gone.
                scene_model(path)
        if (panorama := scene.scenery.environment.panorama) is not None:
            read_panorama(Path(panorama))
        appearances = Appearances(settings.avatar, settings.hand_mesh, live=not settings.headless)
        if settings.in_room:
            appearances.preload()
        for file in (each.avatar_file for each in scene.all(CharacterSpec)):
            if is_local(file):
                appearances.add(Path(file))
        self.inspect: Callable[[], Inspection | None] = lambda: None
        """Gives the matcher's panel its figures."""
        self.is_recording: Callable[[], bool] = lambda: False
        self.window: Window | None = None if settings.headless else self._open_window(drivers)
        context = offscreen_context() if self.window is None else self.window.context
        viewpoint = settings.viewpoint
        if self.window is not None and viewpoint not in (None, "third"):
            self.window.first_camera = "first" if viewpoint == "first" else "watch"
        self.renderer = Renderer(context, shapes + scene.decor, appearances, scene.mirrors, scene.scenery)
        self.renderer.people.shows_names = settings.name_tags
        self.camera = AutoCamera((*shapes, *scene.mirrors), viewpoint=viewpoint or "auto")
        enabled = self.window is not None and are_hands_live(drivers, settings.inputs)
        enabled &= settings.hand_controls
        self.hand_controls = HandControls(
            (*shapes, *scene.mirrors), lambda: self.is_recording(), enabled, scene.all(SolidModel)
        )
        displays = (driver for driver in drivers if isinstance(driver, Display) and self.window is not None)
        self._display = next(displays, None)
        self._stereo = Stereo(self.renderer)
        self._wears_own_hands = settings.hand_mesh is None
        self._shows_eye = viewpoint in (None, "first")
        """Whether the window shows what a headset's wearer sees, or watches them."""
        self._screenshot = settings.screenshot
        self._film = None if settings.video is None else Film(settings.video)
        self._canvases: dict[tuple[int, int], Canvas] = {}
        self._commands: list[Command] = []
        self.submitted: float | None = None
        """When the last `show` gave the headset, or else the window, its images, by `time.perf_counter()`."""
        self._last: State | None = None
        self._next_drawing = self._rested = -math.inf
        """The time of the States, and of the real clock, from which another picture can be afforded."""
        self._is_live = settings.realtime or not settings.headless or any(driver.live for driver in drivers)
        """Whether the run keeps time. Then a video repeats pictures rather than hold the run up."""
        self.renderer.stimuli.is_live = self._is_live
        self._presented: list[Presented] = []
        self._on_show: tuple[object, ...] = ()
        self._mouse = PanelMouse()
        self._window_view: View | None = None
        if self.window is not None:
            self.renderer.warm_up()
            self.window.gui.warm_up(USUAL_LETTERS)

    @property
    def closed(self) -> bool:
        """Whether the user has asked to close the window."""
        return self.window is not None and self.window.closed

    def send(self, command: Command) -> None:
        """Put a command into the next Frame."""
        self._commands.append(command)

    def take_commands(self) -> tuple[Command, ...]:
        commands, self._commands = tuple(self._commands), []
        return commands

    def take_presented(self) -> list[Presented]:
        """Return the window's images since the last call."""
        presented, self._presented = self._presented, []
        return presented

    def show(self, state: State) -> None:
        """Draw a tick if it is due, and read the keyboard and mouse for the next."""
        self._commands += self.hand_controls.step(state)
        self.submitted = None
        for (
            event
        ) in state.events:  # A replay has the avatars that a script gave. A peer's event has a person.
            is_own = event.name == "avatar_loaded" and "person" not in event.data
            if is_own and is_local(file := event.data.get("file")):
                self.renderer.people.appearances.add(Path(str(file)))
        eyes = [] if self._display is None else self._draw_eyes(self._display, state)
        self._last, window, began = state, self.window, time.perf_counter()
        # Where a picture takes longer than a tick, ticks go undrawn and the run keeps its pace.
        has_time, film = state.time >= self._next_drawing and began >= self._rested, self._film
        # But not one in which something comes or goes for a participant who looks at the window.
        on_show = (*(each.number for each in state.stimuli), *(each.text for each in state.labels))
        on_show += tuple(each.text for panel in state.panels for each in panel.widgets)
        is_news, self._on_show = on_show != self._on_show and self._display is None, on_show
        if film is not None and (
            not film.is_due(state.time) or (self._is_live and (film.is_busy or not has_time))
        ):
            film = None
        if window is not None:
            self._attend(window, state)
        if film is not None or (window is not None and (has_time or is_news)):
            self._draw(state, film, eyes, is_news)
            spent = time.perf_counter() - began
            self._next_drawing, self._rested = (
                state.time + min(max(1.2 * spent, _BESIDE_A_HEADSET * bool(eyes)), _LONGEST_FREEZE),
                began + 1.2 * spent,
            )
        if window is not None:
            window.poll()
            question = state.panels[0] if state.panels else None
            window.captured &= question is None
            self._commands += self._mouse.step(window.controls, question, self._window_view)

    def close(self, complete: bool = True) -> None:
        """Write the screenshot and finish the video, unless the run failed."""
        state, self._last = self._last, None
        try:
            if self._film is not None:
                self._finish_film(self._film, state if complete else None)
            if complete and state is not None and self._screenshot is not None:
                if self.window is None:
                    self.camera.reset()  # A still wants the best view, not the one that follows smoothly.
                self._view(state, SCREENSHOT_SIZE[0] / SCREENSHOT_SIZE[1])
                self.renderer.prepare(state, focus=self.camera.focus)
                save_picture(self._screenshot, self._picture(state, SCREENSHOT_SIZE))
        finally:
            if self.window is not None:
                self.window.close()

    def _finish_film(self, film: Film, last: State | None) -> None:
        try:
            if last is not None and film.is_due(last.time):
                self.renderer.prepare(last, focus=self.camera.focus)
                film.shoot(last.time, self._picture(last, film.size))
        finally:
            film.close(complete=last is not None)

    def _open_window(self, drivers: Sequence[Driver]) -> "Window":
        from xrapp.render.window import Window
        from xrapp.ui.matcher_panel import MatcherPanel
        from xrapp.ui.status_panel import StatusPanel

        window = Window()
        self._status, self._matcher = StatusPanel(drivers), MatcherPanel(self.send)
        window.add_panel("Status", self._status.draw, "F2")
        self._matcher_panel = window.add_panel("Matcher", self._matcher.draw, "F3", shown=False)
        return window

    def _attend(self, window: "Window", state: State) -> None:
        window.gui.learn_letters(self._status.observe(state))
        if self._display is not None:
            window.help["In the headset"] = HEADSET_HELP
            self._shows_eye ^= "F4" in window.controls.pressed
        if window.gaze is None:
            window.help["Camera"] = ORBIT_HELP
            self.camera.steer(window.controls)
        else:
            window.help.pop("Camera", None)

    def _prepare(self, state: State, focus: Vec3 | None) -> None:
        overlay = Overlay()
        if self.window is not None and self._matcher_panel.shown:
            self._matcher.observe(state.time, self.inspect(), overlay)
        self.hand_controls.draw(overlay)
        self.renderer.prepare(state, overlay, focus)

    def _as_seen(self, state: State) -> State:
        """From inside a character the mouse aims the view, so what is fixed to the head goes with that."""
        gaze, head = None if self.window is None else self.window.gaze, state.me.head
        if not state.stimuli or gaze is None or head is None or gaze.mode != "first" or gaze.worn:
            return state
        turn = looking(head.position, gaze.heading, gaze.pitch) @ head.inverse()
        moved = (
            each._replace(pose=turn @ each.pose) if each.placement == "head" else each
            for each in state.stimuli
        )
        return replace(state, stimuli=tuple(moved))

    def _draw_eyes(self, display: Display, state: State) -> list[Eye]:
        """A headset gets every tick, and gets it before the window does."""
        if self._wears_own_hands:
            self.renderer.people.own_hands = display.hand_models
        if eyes := display.acquire_eyes():
            self._prepare(state, focus=None)
            self._stereo.draw(eyes, state.origin)
        display.passthrough = self.renderer.scenery.environment.sky == PASSTHROUGH
        display.submit()
        self.submitted = time.perf_counter() if eyes else None
        return eyes

    def _draw(self, state: State, film: Film | None, eyes: list[Eye], is_news: bool) -> None:
        window, began = self.window, time.perf_counter()
        if not eyes:
            self._prepare(self._as_seen(state), self.camera.focus)
        if window is not None:
            if eyes and self._shows_eye:
                pose, tangents = self._stereo.show(eyes[0], window.canvas)
                self._window_view = View(state.origin @ pose, tangents)
            else:
                view, first_person = self._view(state, window.canvas.aspect)
                self.renderer.draw(view, window.canvas, first_person)
                self._window_view = view
            window.present()
            if self._display is None:
                self.submitted = time.perf_counter()
            if is_news:
                window.context.finish()  # The image is timed when it is complete, not when it was ordered.
            self._presented = [Presented(state.time, time.perf_counter(), self.renderer.stimuli.lacking)]
            self._status.note_drawing(time.perf_counter() - began)
        if film is not None:
            film.shoot(state.time, self._picture(state, film.size))

    def _view(self, state: State, aspect: float) -> tuple[View, bool]:
        """Return the camera, and whether it is in the local person's head."""
        gaze = None if self.window is None else self.window.gaze
        is_worn = gaze is not None and gaze.mode == "first" and gaze.worn
        if state.panels and self.window is not None and self._display is None and not is_worn:
            return reading_view(state.panels[0], aspect), True
        return self.camera.choose(state, aspect, gaze)

    def _picture(self, state: State, size: tuple[int, int]) -> Image.Image:
        if size not in self._canvases:
            self._canvases[size] = Canvas(self.renderer.context, size)
        canvas = self._canvases[size]
        view, first_person = self._view(state, canvas.aspect)
        self.renderer.draw(view, canvas, first_person)
        return canvas.picture()
