"""Draws a display's eyes, and shows the left one in the window."""

import moderngl

from xrapp.render.canvas import Canvas
from xrapp.render.context import build_program
from xrapp.render.renderer import Renderer
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import Eye, View


class Stereo:
    """Each eye is drawn with several samples a pixel, and resolved into the display's image."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer, self._context = renderer, renderer.context
        program = build_program(self._context, "crop")
        self._part = program["part"]
        self._crop = self._context.vertex_array(program, [(renderer.corners, "2f", "in_corner")])
        self._copy_depth = self._context.vertex_array(
            build_program(self._context, "depth"), [(renderer.corners, "2f", "in_corner")]
        )
        self._depth_target = self._context.framebuffer(depth_attachment=self._context.depth_texture((1, 1)))
        self._canvases: dict[tuple[int, int], Canvas] = {}
        self._targets: dict[int, moderngl.Framebuffer] = {}
        self._generation = 0

    def draw(self, eyes: list[Eye], origin: Pose) -> None:
        """Draw what the renderer has prepared. `origin` is tracking space in the world."""
        if eyes[0].generation != self._generation:
            self._forget()
            self._generation = eyes[0].generation
        # Eyes of one size share a canvas, and the left one comes last so that it stays there.
        for eye in reversed(eyes):
            if eye.size not in self._canvases:
                self._canvases[eye.size] = Canvas(self._context, eye.size, keeps_depth=eye.depth is not None)
            if eye.texture not in self._targets:
                texture = self._context.external_texture(eye.texture, eye.size, 4, 0, "f1")
                self._targets[eye.texture] = self._context.framebuffer(texture)
            canvas = self._canvases[eye.size]
            self._renderer.draw(View(origin @ eye.view.pose, eye.view.tangents), canvas, first_person=True)
            canvas.resolve(self._targets[eye.texture])
            if eye.depth is not None and canvas.depth is not None:
                self._give_depth(canvas.depth, eye.depth)

    def show(self, left_eye: Eye, canvas: Canvas) -> View:
        """Fill `canvas` with as much as fits of the eye that was just drawn, and return the view of that."""
        left, right, bottom, top = left_eye.view.tangents
        width = min(abs(right - left), abs(top - bottom) * canvas.aspect)
        u, v = _span(left, right, width), _span(bottom, top, width / canvas.aspect)
        self._part.value = (u[0], v[0], u[1], v[1])
        canvas.framebuffer.use()
        self._context.enable_only(moderngl.NOTHING)
        self._canvases[left_eye.size].texture.use(0)
        self._crop.render(moderngl.TRIANGLE_STRIP)
        across, up = right - left, top - bottom
        tangents = (left + u[0] * across, left + u[1] * across, bottom + v[0] * up, bottom + v[1] * up)
        return View(left_eye.view.pose, tangents)

    def _give_depth(self, depth: moderngl.Texture, target: int) -> None:
        """The depth is drawn across, because a blit needs equal formats and each runtime has its own."""
        from pyglet import gl  # moderngl cannot attach a depth texture that it did not make.

        self._depth_target.viewport = self._depth_target.scissor = (0, 0, *depth.size)
        self._depth_target.use()
        gl.glFramebufferTexture2D(gl.GL_FRAMEBUFFER, gl.GL_DEPTH_ATTACHMENT, gl.GL_TEXTURE_2D, target, 0)
        self._context.enable_only(moderngl.DEPTH_TEST)
        self._context.depth_func = "1"
        depth.use(0)
        self._copy_depth.render(moderngl.TRIANGLE_STRIP)
        self._context.depth_func = "<="

    def _forget(self) -> None:
        for each in (*self._targets.values(), *self._canvases.values()):
            each.release()
        self._targets.clear()
        self._canvases.clear()


def _span(low: float, high: float, extent: float) -> tuple[float, float]:
    """Return texture coordinates that span `extent` between two tangents, centred on 0 if there is room."""
    share = extent / abs(high - low)
    start = min(max(-low / (high - low) - share / 2, 0.0), 1 - share)
    return start, start + share
