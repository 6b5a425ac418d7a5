"""Dear ImGui drawn through moderngl.

imgui-bundle's own back end goes through PyOpenGL, which raises on any error that a headset's runtime
has left set, and which macOS does not get from our other dependencies.
"""

import ctypes

import moderngl
from imgui_bundle import imgui

from xrapp.render.canvas import BLEND_OVER
from xrapp.render.context import build_program
from xrapp.render.fonts import file_for, main_font_file

_FONT_PIXELS = 15.0


class Gui:
    """One ImGui context. Call ImGui's widgets between `begin` and `draw`."""

    def __init__(self, context: moderngl.Context, scale: float = 1.0) -> None:
        self._context = context
        self._imgui = imgui.create_context()
        imgui.set_current_context(self._imgui)
        self.io = imgui.get_io()
        self.io.set_ini_filename("")
        self.io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
        self._fonts = {main_font_file()}
        self.io.fonts.add_font_from_file_ttf(main_font_file(), _FONT_PIXELS)
        style = imgui.get_style()
        style.window_rounding, style.frame_rounding, style.grab_rounding = 6.0, 3.0, 3.0
        style.window_border_size = 0.0
        style.set_color_(imgui.Col_.window_bg, imgui.ImVec4(0.08, 0.09, 0.11, 0.86))
        style.set_color_(imgui.Col_.title_bg, style.color_(imgui.Col_.title_bg_active))
        style.set_color_(imgui.Col_.text_disabled, imgui.ImVec4(0.62, 0.66, 0.72, 1.0))
        style.set_color_(imgui.Col_.slider_grab, imgui.ImVec4(0.26, 0.52, 0.88, 0.55))
        style.scale_all_sizes(scale)
        style.font_scale_dpi = scale
        self._program = build_program(context, "panel")
        self._vertices, self._indices = (context.buffer(reserve=64, dynamic=True) for _ in range(2))
        layout = (self._vertices, "2f 2f 4f1", "in_position", "in_uv", "in_colour")
        self._array = context.vertex_array(self._program, [layout], self._indices, imgui.INDEX_SIZE)
        self._textures: dict[int, moderngl.Texture] = {}

    def learn_letters(self, text: str) -> None:
        """Add this machine's fonts for any letters of `text` that the main one lacks. Call before `begin`."""
        if text.isascii():
            return
        for path in {file_for(character) for character in set(text)} - self._fonts:
            self._fonts.add(path)
            merged = imgui.ImFontConfig()
            merged.merge_mode = True
            self.io.fonts.add_font_from_file_ttf(path, _FONT_PIXELS, merged)

    def warm_up(self, text: str) -> None:
        """Load the fonts and bake the letters of `text` now, and not when a panel first shows them."""
        self.learn_letters(text)
        self.begin((1 << 14, 256), 1.0)
        imgui.get_foreground_draw_list().add_text((0, 0), 0xFFFFFFFF, text)
        self.draw(None)

    def begin(self, size: tuple[int, int], seconds: float) -> None:
        imgui.set_current_context(self._imgui)
        self.io.display_size = imgui.ImVec2(*size)
        self.io.delta_time = max(seconds, 1e-4)
        imgui.new_frame()

    def draw(self, target: moderngl.Framebuffer | None) -> None:
        """End the frame, and draw it over `target` if there is one."""
        imgui.render()
        self._update_textures()
        if target is None:
            return
        width, height = self.io.display_size.x, self.io.display_size.y
        target.use()
        self._context.enable_only(moderngl.BLEND)
        self._context.blend_func = BLEND_OVER
        self._program["display"].value = (width, height)
        for commands in imgui.get_draw_data().cmd_lists:
            for buffer, source, stride in (
                (self._vertices, commands.vtx_buffer, imgui.VERTEX_SIZE),
                (self._indices, commands.idx_buffer, imgui.INDEX_SIZE),
            ):
                buffer.orphan(max(source.size() * stride, 64))
                buffer.write(ctypes.string_at(source.data_address(), source.size() * stride))
            for command in commands.cmd_buffer:
                left, top, right, bottom = command.clip_rect
                if right > left and bottom > top:
                    target.scissor = (int(left), int(height - bottom), int(right - left), int(bottom - top))
                    self._textures[command.get_tex_id()].use(0)
                    self._array.render(vertices=command.elem_count, first=command.idx_offset)
        target.scissor = None

    def close(self) -> None:
        imgui.destroy_context(self._imgui)

    def _update_textures(self) -> None:
        status = imgui.ImTextureStatus
        for atlas in imgui.get_platform_io().textures:
            if atlas.status == status.want_create:
                texture = self._context.texture((atlas.width, atlas.height), 4)
                self._textures[texture.glo] = texture
                atlas.set_tex_id(texture.glo)
            if atlas.status in (status.want_create, status.want_updates):
                self._textures[atlas.tex_id].write(atlas.get_pixels_array())
                atlas.status = status.ok
            elif atlas.status == status.want_destroy:
                self._textures.pop(atlas.tex_id).release()
                atlas.set_tex_id(0)
                atlas.status = status.destroyed
