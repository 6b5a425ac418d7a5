"""Draws a State's stimuli and panels, and keeps their pictures on the GPU."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import moderngl
import numpy as np
from numpy.typing import NDArray

from xrapp.errors import XrappError, warn
from xrapp.files import is_on_network
from xrapp.formats.pictures import read_image
from xrapp.formats.video import video_facts
from xrapp.render import flats
from xrapp.render.canvas import BLEND_OVER, KEEP_COLOUR, Canvas
from xrapp.render.context import build_program
from xrapp.render.flats import Flat, Flats
from xrapp.render.overlay import WHITE, Overlay
from xrapp.render.solids import model_or_nothing
from xrapp.render.textures import GL_SRGB8_ALPHA8
from xrapp.render.video_player import VideoPlayer
from xrapp.spatial.pose import Pose
from xrapp.spatial.types import Floats
from xrapp.world.panels import Panel, Widget
from xrapp.world.shapes import Shape
from xrapp.world.stimulus import Stimulus

_MOST_BYTES = 2 << 30
"""Of pictures on the GPU. Past it, those that have been unused the longest are loaded again when needed."""
_TEXT_WIDTH, _TEXT_LINES = 24, 40
"""In heights of a line."""
_LIFTED = Pose((0.0, 0.0, 0.001))
"""A picture is drawn this far before its pose, so that one on a wall does not flicker."""


@dataclass(slots=True)
class _Loaded:
    texture: moderngl.Texture
    first: NDArray[np.uint8] | None = None
    """A video's first picture, which is shown while its decoder starts."""


@dataclass(slots=True)
class _Playing:
    texture: moderngl.Texture
    player: VideoPlayer


class Stimuli:
    def __init__(self, context: moderngl.Context, corners: moderngl.Buffer) -> None:
        self._context, self._flats = context, Flats(context, corners)
        program = build_program(context, "surround")
        self._turn = program["turn"]
        self._surround = context.vertex_array(program, [(corners, "2f", "in_corner")])
        self.is_live = False
        """Whether a video goes on with the picture that it has, rather than wait for the decoder."""
        self.lacking: tuple[int, ...] = ()
        """The numbers of the prepared stimuli whose files could not be read."""
        self._loaded: dict[str, _Loaded | None] = {}
        self._counted = 0
        self._playing: dict[int, _Playing] = {}
        self._panorama: tuple[moderngl.Texture, bytes] | None = None
        self._in_world: list[tuple[Floats, Flat]] = []
        self._on_head: list[Flat] = []
        self._panels: list[Flat] = []

    @property
    def has_panorama(self) -> bool:
        return self._panorama is not None

    def holds(self, path: str) -> bool:
        return self._loaded.get(path) is not None

    def load(self, path: str, pixels: NDArray[np.uint8], is_video: bool) -> None:
        """Keep an image, or a video's first picture, ready to be shown."""
        self._loaded[path] = _Loaded(self._texture(pixels), pixels if is_video else None)

    def warm_up(self, path: str, canvas: Canvas) -> None:
        """Draw a loaded picture once, unseen. Drivers put off uploads and shaders until their first use."""
        if loaded := self._loaded[path]:
            canvas.framebuffer.use()
            self._context.enable_only(moderngl.DEPTH_TEST)
            self._panorama = (loaded.texture, np.eye(3, dtype=np.float32).tobytes())
            self.draw_panorama()
            self._context.enable(moderngl.BLEND)
            self._in_world = [(np.zeros(4), flats.picture(Pose((0.0, 1.0, 0.0)), (1.0, 1.0), loaded.texture))]
            self.draw_in_world(canvas.framebuffer, np.zeros(3))
            self._draw_over([self._in_world[0][1]])
            canvas.picture()

    def prepare(self, stimuli: Sequence[Stimulus], panels: Sequence[Panel], time: float) -> list[Shape]:
        """Get ready to draw these, and return the models among them, which are drawn with the scene."""
        self._flats.forget_old(len(stimuli))
        self._forget_old(stimuli)
        self._panorama, self._in_world, self._on_head, self.lacking, models = None, [], [], (), []
        for each in stimuli:
            if each.kind == "model" and not is_on_network(each.source) and model_or_nothing(each.source):
                models.append(Shape("model", each.pose, each.size, model=each.source))
            elif each.kind == "text":
                line = each.size[0]
                box = Widget("text", (0.0, 0.0), (_TEXT_WIDTH * line, _TEXT_LINES * line), each.source, line)
                self._place(each, self._flats.text(each.pose @ _LIFTED, box, each.colour))
            elif each.kind == "model" or (texture := self._picture(each, time)) is None:
                self.lacking += (each.number,)
            elif each.placement == "panorama":
                self._panorama = (texture, each.pose.matrix()[:3, :3].astype(np.float32).tobytes())
            else:
                self._place(each, flats.picture(each.pose @ _LIFTED, each.size[:2], texture))
        self._panels = [part for panel in panels for part in self._flats.panel(panel)]
        return models

    def draw_panorama(self) -> None:
        if self._panorama is not None:
            texture, turn = self._panorama
            texture.use(0)
            self._turn.write(turn)
            self._surround.render(moderngl.TRIANGLE_STRIP)

    def draw_in_world(self, target: moderngl.Framebuffer, eye: Floats) -> None:
        """Draw the farthest first, and in one plane the latest last. Their depth comes afterwards."""
        ordered = sorted(self._in_world, key=lambda each: -round(abs(each[0][:3] @ eye + each[0][3]), 3))
        for blending in (BLEND_OVER, KEEP_COLOUR) if ordered else ():
            self._context.blend_func, target.depth_mask = blending, blending == KEEP_COLOUR
            self._flats.draw(flat for _, flat in ordered)

    def draw_panels(self) -> bool:
        """Draw them over all else, since no wall may hide a question. Return whether there are any."""
        self._draw_over(self._panels)
        return bool(self._panels)

    def draw_on_head(self) -> None:
        self._draw_over(self._on_head)

    def _draw_over(self, parts: list[Flat]) -> None:
        if parts:
            self._context.blend_func, self._context.depth_func = BLEND_OVER, "1"
            self._flats.draw(parts)
            self._context.depth_func = "<="

    def _place(self, stimulus: Stimulus, flat: Flat) -> None:
        if stimulus.placement == "head":
            self._on_head.append(flat)
        else:
            normal = np.array(stimulus.pose.rotate((0.0, 0.0, 1.0)))
            self._in_world.append((np.append(normal, -normal @ stimulus.pose.position), flat))

    def _picture(self, stimulus: Stimulus, time: float) -> moderngl.Texture | None:
        path, is_video = stimulus.source, stimulus.kind == "video"
        if path not in self._loaded:
            self._read(path, is_video)
        loaded = self._loaded[path] = self._loaded.pop(path)
        if loaded is None or loaded.first is None:
            return None if loaded is None else loaded.texture
        seconds = max(time - stimulus.start, 0.0)
        if (playing := self._playing.get(stimulus.number)) is None:
            player = VideoPlayer(Path(path), seconds)
            playing = self._playing[stimulus.number] = _Playing(self._texture(loaded.first), player)
        if not playing.player.reaches(seconds):
            playing.player = VideoPlayer(Path(path), seconds)
        if (pixels := playing.player.advance(seconds, waits=not self.is_live)) is not None:
            if playing.texture.size != pixels.shape[1::-1]:
                playing.texture.release()
                playing.texture = self._texture(pixels)
            else:
                playing.texture.write(pixels)
                playing.texture.build_mipmaps()
        return playing.texture

    def _read(self, path: str, is_video: bool) -> None:
        self._loaded[path] = None
        try:
            if is_on_network(path):  # On Windows, a look at one would already log in to its host.
                raise XrappError(f"{path} is on the network.")
            self.load(path, video_facts(Path(path)).first if is_video else read_image(Path(path)), is_video)
        except XrappError as error:  # A recording may name a file that stayed where it was made.
            warn(f"{error} That stimulus is not drawn.")

    def _texture(self, pixels: NDArray[np.uint8]) -> moderngl.Texture:
        step = -(-max(pixels.shape) // self._context.info["GL_MAX_TEXTURE_SIZE"])
        pixels = np.ascontiguousarray(pixels[::step, ::step])
        texture = self._context.texture(pixels.shape[1::-1], 4, pixels, internal_format=GL_SRGB8_ALPHA8)
        texture.build_mipmaps()
        texture.repeat_x = texture.repeat_y = False
        return texture

    def _forget_old(self, stimuli: Sequence[Stimulus]) -> None:
        if self._playing:
            for number in self._playing.keys() - {each.number for each in stimuli}:
                self._playing.pop(number).texture.release()
        if len(self._loaded) != self._counted:
            sizes = {
                path: 16 * each.texture.width * each.texture.height // 3
                for path, each in self._loaded.items()
                if each
            }
            excess, in_use = sum(sizes.values()) - _MOST_BYTES, {each.source for each in stimuli}
            for path in (path for path in sizes if path not in in_use):
                if excess > 0 and (old := self._loaded.pop(path)):
                    excess -= sizes[path]
                    old.texture.release()
            self._counted = len(self._loaded)


def beam_strokes(panels: Sequence[Panel]) -> list[Floats]:
    marks = Overlay()
    for start, end in (beam for panel in panels for beam in panel.beams):
        marks.lines(start, end, WHITE, 0.002)
        marks.points(end, WHITE, 0.009)
    return marks.strokes
