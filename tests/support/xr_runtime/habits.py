"""Settings that make the test runtime behave as a real one does, as far as its documents and source tell."""

from pyglet import gl

from .instance import (
    AIM,
    BODY,
    CLOCK,
    DEPTH,
    EYES,
    FACE,
    GAZE_ACTION,
    HANDS,
    MESH,
    OPENGL,
    PASSTHROUGH,
    PRESENCE,
    REFRESH_RATE,
    SOURCE,
)

_COMMON = frozenset({OPENGL, HANDS, CLOCK, DEPTH, REFRESH_RATE})
_META = frozenset({EYES, FACE, BODY})
_COLOUR = (gl.GL_RGBA16F, gl.GL_SRGB8_ALPHA8)

LIKE = {
    "link": {
        "name": "Oculus",
        "offered": _COMMON | {MESH, AIM, PASSTHROUGH} | _META,
        "formats": (*_COLOUR, gl.GL_DEPTH_COMPONENT16, gl.GL_DEPTH24_STENCIL8),
    },
    "virtual_desktop": {
        "name": "VirtualDesktopXR",
        "offered": _COMMON | {AIM, GAZE_ACTION} | _META,
        "formats": (*_COLOUR, gl.GL_DEPTH_COMPONENT32F, gl.GL_DEPTH32F_STENCIL8, gl.GL_DEPTH_COMPONENT16),
        "tells_recentre": "late",
        "quits_by_loss": True,
    },
    "steamvr": {
        # The driver knows the true name, with which it would never destroy an instance on Linux.
        "name": "Steam-like runtime",
        "offered": _COMMON | {SOURCE, PRESENCE, GAZE_ACTION},
        "formats": (*_COLOUR, gl.GL_DEPTH_COMPONENT16, gl.GL_DEPTH_COMPONENT24),
        "is_like_steamvr": True,
    },
    "plain": {"name": "Plain runtime", "offered": frozenset({OPENGL, HANDS}), "tells_recentre": "never"},
}
"""`plain` is no real runtime. It offers the least that the specification allows, and tells nothing."""
