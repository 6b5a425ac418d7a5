"""What a script can show to the local person: pictures, video, text, panoramas and models."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xrapp.errors import XrappError, suggest
from xrapp.files import check_readable
from xrapp.formats.pictures import read_image
from xrapp.formats.sound import SOUND_SUFFIXES
from xrapp.formats.values import extents, identifier, number
from xrapp.formats.video import VIDEO_SUFFIXES, video_facts
from xrapp.study.script import ScriptLink, as_json
from xrapp.world.parts.presentation import order_of
from xrapp.world.state import State
from xrapp.world.stimulus import StimulusKind

_MODEL_SUFFIXES = (".glb", ".gltf", ".vrm")
_USUAL_WIDTH, _USUAL_LINE = 0.5, 0.08


@dataclass(slots=True, eq=False)
class Showing:
    """What became of one call of `Run.show`. Its times are NaN until the display has reported them."""

    id: str
    onset: float = math.nan
    """When the first image that held it was displayed."""
    offset: float = math.nan
    """When the first image without it was."""
    drawn: bool | None = None
    """None until that is known. It is False in a headless run too, whose times are those of its ticks."""


class _File(NamedTuple):
    kind: StimulusKind
    path: str
    extent: float
    """A picture's height over its width, or a model's longest side in metres."""
    seconds: float | None = None


class Presenter:
    def __init__(self, link: ScriptLink) -> None:
        self._link = link
        self._files: dict[str, _File] = {}
        self._awaited: dict[int, Showing] = {}
        self._ids: set[str] = set()
        self._count = 0

    def preload(self, file: str | os.PathLike[str]) -> None:
        if (path := _path_of(file)).suffix.lower() in SOUND_SUFFIXES:
            self._link.speaker.load(path)
        else:
            self._load(path)

    def show(
        self,
        id: str,
        file: str | os.PathLike[str] | None,
        text: str | None,
        size: ArrayLike | None,
        is_on_head: bool,
        is_panorama: bool,
        **rest: Any,
    ) -> Showing:
        identifier("id", id)
        if (file is None) == (text is None):
            raise XrappError('show takes an id, and then a file or text=, as in show("cue", "face.png").')
        found = _File("text", text or "", 1.0) if file is None else self._load(_path_of(file))
        if is_panorama and (is_on_head or size is not None or rest["position"] is not None):
            raise XrappError("A panorama is all round, so it takes no position, size or on_head.")
        if is_panorama and found.kind not in ("image", "video"):
            raise XrappError("A panorama is an image or a video.")
        if rest["seconds"] is None:
            rest["seconds"] = found.seconds
        placement = "panorama" if is_panorama else "head" if is_on_head else "world"
        what = {"kind": found.kind, "source": found.path if text is None else text, "placement": placement}
        order = order_of(id=id, number=self._count + 1, size=_size(found, size), **what, **rest)
        self._link.send("show", **as_json("show", order._asdict()))
        self._count += 1
        self._ids.add(id)
        return self._awaited.setdefault(self._count, Showing(id))

    def hide(self, id: str | None) -> None:
        if id is not None and identifier("id", id) not in self._ids:
            raise XrappError(f"Nothing has been shown as {id!r}. {suggest(id, sorted(self._ids))}")
        self._link.send("hide", id=id)

    def observe(self, state: State) -> None:
        for event in state.events:
            if event.name in ("stimulus_on", "stimulus_off", "stimulus_missed"):
                data = event.data
                showing = None if "person" in data else self._awaited.get(data["number"])
                if showing is None or showing.id != data["id"]:
                    continue
                showing.drawn = data["drawn"]
                if event.name == "stimulus_on":
                    showing.onset = event.time
                    continue
                del self._awaited[data["number"]]
                if data.get("seconds") is not None:
                    showing.offset = event.time

    def _load(self, path: Path) -> _File:
        name, viewer = os.path.abspath(path), self._link.loop.viewer  # noqa: PTH100 - a drive keeps its letter.
        known = self._files.get(name)
        if known and (viewer is None or known.kind == "model" or viewer.renderer.stimuli.holds(name)):
            return known
        check_readable(path, None)
        if path.suffix.lower() in _MODEL_SUFFIXES:
            from xrapp.render.solids import scene_model

            found = _File("model", name, float(np.ptp(scene_model(name).bounds, axis=0).max()))
            if viewer is not None:
                viewer.renderer.preload_model(name)
        else:
            video = video_facts(path) if path.suffix.lower() in VIDEO_SUFFIXES else None
            pixels = read_image(path) if video is None else video.first
            aspect = pixels.shape[0] / pixels.shape[1]
            found = (
                _File("image", name, aspect) if video is None else _File("video", name, aspect, video.seconds)
            )
            if video is not None and video.has_sound:
                self._link.speaker.load(path, name)
            if viewer is not None:
                viewer.renderer.stimuli.load(name, pixels, video is not None)
                if viewer.window is not None:
                    viewer.renderer.preload_picture(name)
        for driver in self._link.loop.drivers if found.kind == "image" else ():
            driver.preload(name)
        self._files[name] = found
        return found


def _path_of(file: object) -> Path:
    if not isinstance(file, str | os.PathLike):
        raise XrappError(f"A file's name is text or a Path, not {file!r:.80}.")
    path = Path(file)
    if not path.suffix and not os.path.exists(path):  # noqa: PTH110 - Path's raises on a long sentence.
        raise XrappError(f"There is no file {str(file)!r:.80}. To show words, give them as text=.")
    return path


def _size(file: _File, size: ArrayLike | None) -> tuple[float, float, float]:
    if file.kind == "model":
        scale = 1.0 if size is None else number("size", size, 0.001, 1000) / (file.extent or 1.0)
        return scale, scale, scale
    if file.kind == "text":
        line = _USUAL_LINE if size is None else number("size", size, 0.001, 10)
        return line, line, 1.0
    width, height = extents("size", _USUAL_WIDTH if size is None else size, 2, 0.001, 1000)
    return width, height * file.extent if size is None or np.isscalar(size) else height, 1.0
