"""A multisampled image to draw into, and its way to a window, a headset or a file."""

import moderngl
from PIL import Image

GL_FRAMEBUFFER_SRGB = 0x8DB9
BLEND_OVER = (moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA, moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA)
"""It leaves an opaque picture opaque, or a compositor would show the real room through a label."""
KEEP_COLOUR = (moderngl.ZERO, moderngl.ONE)
"""With this blending, only the depth is drawn."""


class Canvas:
    """Its pixels are already encoded as sRGB, and reach any 8-bit target unchanged."""

    def __init__(
        self, context: moderngl.Context, size: tuple[int, int], samples: int = 4, keeps_depth: bool = False
    ) -> None:
        self.context, self.size = context, size
        samples = min(samples, context.max_samples)
        self._buffers = [
            context.renderbuffer(size, samples=samples),
            context.depth_renderbuffer(size, samples=samples),
        ]
        self.framebuffer = context.framebuffer(*self._buffers)
        self.texture = context.texture(size, 4)
        """The picture, after `resolve`."""
        self.depth = context.depth_texture(size) if keeps_depth else None
        """The depth of one sample of each pixel, after `resolve`."""
        if self.depth is not None:
            self.depth.compare_func, self.depth.filter = "", (moderngl.NEAREST, moderngl.NEAREST)
        self.resolved = context.framebuffer(self.texture, self.depth)

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    def resolve(self, target: moderngl.Framebuffer | None = None) -> None:
        """Average the samples into `texture`, and copy that to a `target` of the same size."""
        # With this off, GL converts nothing, even for a GL_SRGB8_ALPHA8 target. A runtime may leave it on.
        self.context.disable_direct(GL_FRAMEBUFFER_SRGB)
        # Two steps, because before GL 4.4 a resolve cannot change the format.
        self.context.copy_framebuffer(self.resolved, self.framebuffer)
        if target is not None:
            self.context.copy_framebuffer(target, self.resolved)

    def picture(self) -> Image.Image:
        """Return what has been drawn."""
        self.resolve()
        return read_picture(self.resolved, self.size)

    def release(self) -> None:
        for each in (self.framebuffer, self.resolved, self.texture, self.depth, *self._buffers):
            if each is not None:
                each.release()


def read_picture(framebuffer: moderngl.Framebuffer, size: tuple[int, int]) -> Image.Image:
    """Return a framebuffer's pixels as RGB, the right way up."""
    pixels = framebuffer.read(viewport=(0, 0, *size), components=4)
    return Image.frombytes("RGB", size, pixels, "raw", "RGBX", 0, -1)
