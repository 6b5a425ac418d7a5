"""All that differs between Windows and Linux: the GL binding, and where the active runtime is named."""

import ctypes
import functools
import os
import sys
from pathlib import Path
from typing import Any

import xr


def graphics_binding(native: Any) -> Any:
    """Describe the context of a pyglet window, which must be the current one, for xrCreateSession."""
    if sys.platform == "win32":
        binding = xr.GraphicsBindingOpenGLWin32KHR()
        return _filled(binding, h_dc=_gl().wglGetCurrentDC(), h_glrc=current_context())
    else:
        context = native.context
        binding = xr.GraphicsBindingOpenGLXlibKHR(
            visualid=context.config.get_visual_info().visualid, glx_drawable=context.glx_window
        )
        return _filled(
            binding,
            x_display=context.x_display,
            glx_fbconfig=context.config.fbconfig,
            glx_context=context.glx_context,
        )


def current_context() -> int | None:
    return _gl().wglGetCurrentContext() if sys.platform == "win32" else _gl().glXGetCurrentContext()


def make_current(native: Any) -> None:
    """Make a pyglet window's context current, whatever a runtime has done behind pyglet's back."""
    if sys.platform == "win32":
        # There pyglet skips the call for the context that it believes to be current.
        context = native.context
        _gl().wglMakeCurrent(context.canvas.hdc, context._context)
    native.switch_to()


def active_runtime() -> str | None:
    """Return the path of the manifest that the loader reads, or None if nothing names one."""
    if chosen := os.environ.get("XR_RUNTIME_JSON"):
        return chosen
    if sys.platform == "win32":
        import winreg

        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SOFTWARE\Khronos\OpenXR\1") as key:
                return str(winreg.QueryValueEx(key, "ActiveRuntime")[0])
        except OSError:
            return None
    else:
        home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        folders = (home, *(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc")
        found = (path for each in folders for path in Path(each, "openxr", "1").glob("active_runtime*.json"))
        return next((str(path.resolve()) for path in found), None)


@functools.cache
def _gl() -> ctypes.CDLL:
    """Our own handle on the library, since the types set here would change pyglet's and PyOpenGL's."""
    if sys.platform == "win32":
        library = ctypes.WinDLL("opengl32")
        library.wglGetCurrentDC.restype = library.wglGetCurrentContext.restype = ctypes.c_void_p
        library.wglMakeCurrent.argtypes = (ctypes.c_void_p, ctypes.c_void_p)
    else:
        library = ctypes.CDLL("libGL.so.1")
        library.glXGetCurrentContext.restype = ctypes.c_void_p
    return library


def _filled(binding: Any, **handles: Any) -> Any:
    """Store handles by their address: pyglet and PyOpenGL each have types of their own for them."""
    for name, handle in handles.items():
        field = ctypes.c_void_p.from_buffer(binding, getattr(type(binding), name).offset)
        field.value = ctypes.cast(handle, ctypes.c_void_p).value
    return binding
