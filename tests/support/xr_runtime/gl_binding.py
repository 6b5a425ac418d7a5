"""The app's GL context as the runtime sees it: through WGL on Windows, and through GLX elsewhere."""

import ctypes
import sys

import xr

from .loading import Result, chained, number, require

if sys.platform == "win32":
    _wgl = ctypes.WinDLL("opengl32")
    _wgl.wglGetCurrentDC.restype = _wgl.wglGetCurrentContext.restype = ctypes.c_void_p
    _BINDING = xr.GraphicsBindingOpenGLWin32KHR

    def current_context():
        return number(_wgl.wglGetCurrentContext())

    def release_context():
        _wgl.wglMakeCurrent(None, None)

    def _is_current(binding):
        given = (number(binding.h_dc), number(binding.h_glrc))
        return all(given) and given == (number(_wgl.wglGetCurrentDC()), current_context())

else:
    from pyglet.gl import glx

    _BINDING = xr.GraphicsBindingOpenGLXlibKHR

    def current_context():
        return number(glx.glXGetCurrentContext())

    def release_context():
        glx.glXMakeContextCurrent(glx.glXGetCurrentDisplay(), 0, 0, None)

    def _is_current(binding):
        given = (number(binding.x_display), binding.glx_drawable, number(binding.glx_context))
        current = (number(glx.glXGetCurrentDisplay()), glx.glXGetCurrentDrawable(), current_context())
        return given == current and binding.visualid and binding.glx_fbconfig


def require_binding(info):
    """Refuse an XrSessionCreateInfo that does not describe the current context."""
    address = chained(info).get(_BINDING()._type)
    require(address, Result.ERROR_GRAPHICS_DEVICE_INVALID, "there is no GL binding")
    require(
        _is_current(_BINDING.from_address(address)),
        Result.ERROR_GRAPHICS_DEVICE_INVALID,
        "the binding is not the current context's",
    )
