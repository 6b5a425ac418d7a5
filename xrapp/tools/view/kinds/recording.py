"""Recordings, as they were shown. Only the chunk under the play head is held in memory."""

import threading
from dataclasses import replace
from pathlib import Path

from xrapp.errors import XrappError, warn
from xrapp.recording.reader import Recording, is_local
from xrapp.render.overlay import ORANGE, YELLOW, Overlay
from xrapp.rig import humanoid
from xrapp.rig.humanoid import Side
from xrapp.tools.view.subject import Mark, Subject
from xrapp.tracking.person import Person
from xrapp.ui.status_panel import describe_event
from xrapp.world.objects.character import CharacterSpec
from xrapp.world.state import State

FILES = "recordings (.mcap)"

_GAZE_METRES = 0.6


def open_subject(path: Path) -> Subject | None:
    return Take(Recording(path)) if path.suffix.lower() == ".mcap" else None


class Take(Subject):
    """Finding the events means reading the whole file, so they join the timeline while it is in use."""

    layers = ("gaze", "skeleton")
    unticked = layers

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.mirrors, self.scenery = recording.scene.mirrors, recording.scene.scenery
        self.shapes, self.duration = recording.scene.shapes() + recording.scene.decor, recording.seconds
        states = recording.states(scenery=False)
        first, second = next(states, None), next(states, None)
        if first is not None and second is not None and second.time > first.time:
            self.frame_seconds = second.time - first.time
        self._shown: tuple[float, State] | None = None
        self._worn = [each.avatar_file for each in recording.scene.all(CharacterSpec)]
        self.avatars = self._worn
        self._found: list[Mark] = []
        self.marks, self._is_closed = self._found, False
        self._finder = threading.Thread(target=self._find_events, name="xrapp events", daemon=True)
        self._finder.start()

    def state(self, time: float) -> State:
        if self._shown is None or self._shown[0] != time:
            state = self._recording.state_at(self._recording.start + time)
            shapes = tuple(shape for shape in state.shapes if not shape.model or is_local(shape.model))
            self._shown = (time, replace(state, shapes=shapes))
        return self._shown[1]

    def overlay(self, time: float, layers: set[str]) -> Overlay:
        overlay = Overlay()
        for person in self.state(time).people:
            if "gaze" in layers and person.head is not None:
                overlay.arrows(person.head.position, person.head.rotate((0.0, 0.0, -_GAZE_METRES)), ORANGE)
            if "skeleton" in layers and person.body is not None:
                joints = person.body.positions
                overlay.lines(joints[1:], joints[humanoid.PARENTS[1:]], YELLOW)
                overlay.points(joints, YELLOW)
        return overlay

    def facts(self, time: float) -> list[tuple[str, object]]:
        header = self._recording.header
        return [
            ("recorded", f"{header.started:%Y-%m-%d %H:%M:%S} UTC"),
            ("events", f"{len(self.marks):,}" + (" so far" if self._finder.is_alive() else "")),
            *((person.name, _describe(person)) for person in self.state(time).people),
        ]

    def wait(self) -> None:
        self._finder.join()

    def close(self) -> None:
        self._is_closed = True

    def _find_events(self) -> None:
        try:
            for time, event in self._recording.events():
                if self._is_closed:
                    return
                if event.name == "avatar_loaded" and "person" not in event.data:
                    self._worn.append(str(event.data.get("file")))
                self._found.append(Mark(time - self._recording.start, describe_event(event)))
        except (XrappError, OSError, ValueError) as error:
            warn(f"The timeline lacks the later events: {error}")


def _describe(person: Person) -> str:
    if person.head is None:
        return "not shown"
    lines = ["head: {:z.2f}, {:z.2f}, {:z.2f}".format(*person.head.position)]
    for side, shown in zip(Side, person.hands):
        if shown is not None:
            words = [shown.status.name, *(str(gesture.name) for gesture in shown.gestures)]
            lines.append(f"{side.label}: {', '.join(words).lower()}")
    return "\n".join(lines)
