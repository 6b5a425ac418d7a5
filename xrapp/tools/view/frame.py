"""The camera, timeline and side panel round a Subject, in a window or in one picture."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

from imgui_bundle import imgui

from xrapp.errors import XrappError, suggest
from xrapp.files import folded
from xrapp.fit.files import FitOptions
from xrapp.outputs import check_output
from xrapp.recording.reader import is_local
from xrapp.render.appearances import Appearances
from xrapp.render.auto_camera import ORBIT_HELP, AutoCamera
from xrapp.render.canvas import Canvas, read_picture
from xrapp.render.context import offscreen_context
from xrapp.render.controls import Controls
from xrapp.render.gui import Gui
from xrapp.render.panels import Panel, draw_panels, facts
from xrapp.render.renderer import Renderer
from xrapp.tools.view import timeline
from xrapp.tools.view.kinds import trials
from xrapp.tools.view.subject import Subject, open_subject
from xrapp.tracking.driver import View
from xrapp.ui.pictures import SCREENSHOT_SIZE, check_outputs, save_picture

_FRAME_SECONDS = 1 / 60
_ROOM_FOR_PANELS = 1.4
"""How much farther back the camera stands than in a run."""
_LISTED_PARTS = 9


def view_file(
    path: Path,
    screenshot: Path | None = None,
    at: float | None = None,
    part: str | None = None,
    avatar: Path | None = None,
    hand_mesh: Path | None = None,
    fitting: FitOptions | None = None,
    force: bool = False,
) -> None:
    """Show a file in a window from `at` seconds, or write one picture of that moment, or of its middle."""
    check_outputs(screenshot, None)
    if screenshot is not None:
        check_output(screenshot, [path], force)
    subject = (trials.open_subject(path, fitting) if fitting else None) or open_subject(path)
    try:
        frame = ViewFrame(path.name, subject, _find_part(path, subject, part))
        if at is not None and not 0 <= at <= subject.duration + subject.frame_seconds:
            raise XrappError(f"--at must be from 0 to {subject.duration:.2f} s for this file, not {at:g}.")
        frame.timeline.seek(at if at is not None else subject.duration / 2 if screenshot else 0.0)
        frame.timeline.playing = at is None and screenshot is None
        appearances = Appearances(avatar, hand_mesh)
        if screenshot is None:
            _run_window(frame, appearances)
        else:
            subject.wait()
            _dress(subject.avatars, appearances)
            _write_picture(frame, appearances, screenshot)
    finally:
        subject.close()


class ViewFrame:
    """All of the viewer but the place that it draws to."""

    def __init__(self, title: str, subject: Subject, part: int = 0) -> None:
        self.title, self.subject, self.part = title, subject, part
        subject.select(part)
        self.timeline = timeline.Timeline(subject)
        self.camera = AutoCamera(subject.shapes, _ROOM_FOR_PANELS, math.radians(20))
        self.layers = set(subject.layers) - set(subject.unticked)
        self.panels = [
            Panel(title.replace("##", "# #"), self._draw_side, "F2", place="right"),
            Panel("Timeline", self.timeline.draw, "F3", place="bottom"),
        ]
        self._listed, self._lettered = -1, 0

    def new_text(self) -> str:
        """Return what the panels may show and have not before, so that its letters can be found."""
        marks = self.subject.marks[self._lettered :]
        self._lettered += len(marks)
        names = [name for name, _ in self.subject.facts(self.timeline.time)]
        return "".join([self.title, *self.subject.parts, *names, *(mark.text for mark in marks)])

    def advance(self, seconds: float, controls: Controls) -> None:
        self.camera.steer(controls)
        self.camera.fly(controls, seconds)
        if step := controls.pressed.count("DOWN") - controls.pressed.count("UP"):
            self._select((self.part + step) % max(len(self.subject.parts), 1))
        self.timeline.advance(seconds, controls)

    def draw_scene(self, renderer: Renderer, canvas: Canvas) -> None:
        state = self.subject.state(self.timeline.time)
        view = self.camera.view(state, canvas.aspect)
        renderer.prepare(state, self.subject.overlay(self.timeline.time, self.layers), self.camera.focus)
        left, right, bottom, top = view.tangents
        lift = 0.2 * top  # Clear of the timeline.
        renderer.draw(View(view.pose, (left, right, bottom - lift, top - lift)), canvas)

    def _select(self, part: int) -> None:
        if part != self.part:
            self.part, self._lettered = part, 0
            self.subject.select(part)
            self.timeline.restart()

    def _draw_side(self) -> None:
        subject = self.subject
        if len(subject.parts) > 1:
            height = (
                min(len(subject.parts), _LISTED_PARTS) + 0.4
            ) * imgui.get_text_line_height_with_spacing()
            if imgui.begin_list_box("##parts", (-1, height)):
                self._list_parts()
                imgui.end_list_box()
        facts(subject.facts(self.timeline.time), 6.5)
        for index, layer in enumerate(subject.layers):
            if index % 2:
                imgui.same_line(11 * imgui.get_font_size())
            if imgui.checkbox(layer, layer in self.layers)[0]:
                self.layers ^= {layer}
        subject.widgets()
        self.timeline.playing &= not subject.is_editing

    def _list_parts(self) -> None:
        for index, name in enumerate(self.subject.parts):
            if imgui.selectable(f"{name.replace('##', '# #')}##{index}", index == self.part)[0]:
                self._select(index)
            if index == self.part != self._listed and not imgui.is_window_appearing():
                self._listed = index
                if not imgui.is_item_hovered():
                    imgui.set_scroll_here_y()


def _find_part(path: Path, subject: Subject, name: str | None) -> int:
    names = [folded(each) for each in subject.parts]
    if name is not None and folded(name) not in names:
        raise XrappError(f"{path} has no part called {name!r}. {suggest(name, subject.parts)}")
    return 0 if name is None else names.index(folded(name))


def _dress(files: Sequence[str], appearances: Appearances) -> None:
    for file in filter(is_local, files):
        appearances.add(Path(file))


def _run_window(frame: ViewFrame, appearances: Appearances) -> None:
    from xrapp.render.window import Window

    window = Window(f"{frame.title} - xrapp")
    try:
        renderer = Renderer(
            window.context, frame.subject.shapes, appearances, frame.subject.mirrors, frame.subject.scenery
        )
        window.panels[0].shown = frame.subject.shows_help
        window.panels += frame.panels
        window.help["Time"] = timeline.HELP | (
            {"Up Down": "another one"} if len(frame.subject.parts) > 1 else {}
        )
        window.help["Camera"] = {**ORBIT_HELP, "W A S D  Q E": "fly"}
        last = time.perf_counter()
        while not window.closed:
            _dress(frame.subject.avatars, appearances)
            frame.draw_scene(renderer, window.canvas)
            window.gui.learn_letters(frame.new_text())
            window.present()
            time.sleep(max(last + _FRAME_SECONDS - time.perf_counter(), 0.0))
            window.poll()
            now = time.perf_counter()
            frame.advance(min(now - last, 0.25), window.controls)
            last = now
    finally:
        window.close()


def _write_picture(frame: ViewFrame, appearances: Appearances, path: Path) -> None:
    context = offscreen_context()
    canvas, gui = Canvas(context, SCREENSHOT_SIZE), Gui(context)
    try:
        frame.draw_scene(
            Renderer(
                context, frame.subject.shapes, appearances, frame.subject.mirrors, frame.subject.scenery
            ),
            canvas,
        )
        canvas.resolve()
        gui.learn_letters(frame.new_text())
        # ImGui finds each panel's size from the frame before.
        for target in (None, None, None, None, canvas.resolved):
            gui.begin(canvas.size, 1.0)
            draw_panels(frame.panels)
            gui.draw(target)
    finally:
        gui.close()
    save_picture(path, read_picture(canvas.resolved, canvas.size))
