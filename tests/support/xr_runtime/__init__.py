"""A strict OpenXR runtime for tests. The real Khronos loader loads it, under the validation layer."""

# The first sets pyglet's options before `pyglet.gl` reads them. The second lets pyopenxr load on Windows.
import xrapp.render.window  # noqa: F401
import xrapp_drivers.openxr  # noqa: F401
