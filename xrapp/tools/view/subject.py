"""What a kind of file must give to be viewed, and how the right kind is found."""

import importlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xrapp.errors import XrappError
from xrapp.files import check_readable
from xrapp.render.overlay import WHITE, Overlay
from xrapp.rig.body import Body
from xrapp.rig.spans import runs
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats, Vec3
from xrapp.tools.view import kinds
from xrapp.tracking.person import Person
from xrapp.world.scenery import Scenery
from xrapp.world.shapes import Shape
from xrapp.world.state import State

_INSTEAD = {
    ".vrm": "To wear it, use `xrapp run --avatar {0}`.",
    ".toml": "Enter a scene with `xrapp run --scene {0}`, or play a script with `--input simulator:{0}`.",
}


class Mark(NamedTuple):
    """A moment on the timeline."""

    time: float
    text: str


class Lane(NamedTuple):
    """A row of the timeline."""

    name: str
    spans: Floats
    """(N, 2): start and end, in seconds."""
    colour: Vec3 = WHITE

    @staticmethod
    def where(name: str, flags: ArrayLike, rate: float, colour: Vec3) -> "Lane":
        """Make the lane of the frames (T,) that are set."""
        return Lane(name, np.reshape(runs(np.asarray(flags)), (-1, 2)) / rate, colour)


class Subject:
    """A file's content as States on a timeline that starts at 0. Only `state` must be overridden."""

    scenery = Scenery()
    mirrors: tuple[Shape, ...] = ()
    avatars: Sequence[str] = ()
    """The files that characters wear. It may grow while the subject is read."""
    shapes: tuple[Shape, ...] = ()
    """What never moves."""
    parts: Sequence[str] = ()
    """The names of its clips, trials or joints, if it has several. Each has a timeline of its own."""
    layers: Sequence[str] = ()
    """The names of what `overlay` can draw. The user ticks them on and off."""
    unticked: Sequence[str] = ()
    """The layers that start hidden."""
    shows_help = True
    """False where the help panel would hide the subject. F1 still brings it."""
    duration = 0.0
    """Seconds. This and the next three may change with `select`."""
    frame_seconds = 1 / 60
    """How far an arrow key steps."""
    marks: Sequence[Mark] = ()
    """In order of time. It may grow while it is shown."""
    lanes: Sequence[Lane] = ()
    """A new list redraws them."""
    is_editing = False
    """Whether its widgets are changing the moment that is shown. Playback then stops."""

    def select(self, part: int) -> None:
        """Show another of `parts`. It is called once before anything is shown."""

    def state(self, time: float) -> State:
        raise NotImplementedError

    def overlay(self, time: float, layers: set[str]) -> Overlay:
        """Return what is drawn over the State, of the `layers` that are ticked."""
        return Overlay()

    def facts(self, time: float) -> list[tuple[str, object]]:
        """Return names and values for the side panel."""
        return []

    def widgets(self) -> None:
        """Add any ImGui widgets of its own to the side panel."""

    def wait(self) -> None:
        """Finish anything that it reads in the background, because a picture is about to be taken."""

    def close(self) -> None:
        """Let go of the file."""


def as_state(figure: Person | Body, time: float = 0.0) -> State:
    """Return a State that holds only `figure`."""
    return State(time, Pose(), Person("me", figure.eyes, body=figure) if isinstance(figure, Body) else figure)


def open_subject(path: Path) -> Subject:
    """Open a file with the first module of `kinds` that knows it."""
    check_readable(path, None)
    known = []
    for module in pkgutil.iter_modules(kinds.__path__):
        kind = importlib.import_module(f"{kinds.__name__}.{module.name}")
        if (subject := kind.open_subject(path)) is not None:
            return subject
        known.append(kind.FILES)
    advice = _INSTEAD.get(path.suffix.lower(), "To play a capture or arrays, use `xrapp run --input {0}`.")
    raise XrappError(
        f"{path} is not a kind of file that `xrapp view` shows: those are {'; '.join(known)}. "
        + advice.format(path)
    )
