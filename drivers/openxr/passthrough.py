"""The real room behind the picture, through Meta's passthrough layer or the runtime's own blending."""

import ctypes
from contextlib import suppress
from typing import Any

import xr

from xrapp.errors import warn

from .api import STEREO, CallError
from .runtime import PASSTHROUGH, Runtime

_Mode, _BY_ALPHA = xr.EnvironmentBlendMode, xr.CompositionLayerFlags.BLEND_TEXTURE_SOURCE_ALPHA_BIT
_RUNNING = xr.PassthroughFlagsFB.IS_RUNNING_AT_CREATION_BIT


class Passthrough:
    """The cameras are asked for nothing until a scene wants them."""

    def __init__(self, runtime: Runtime, session: Any) -> None:
        self._runtime, self._api, self._session = runtime, runtime.api, session
        function, instance = "xrEnumerateEnvironmentBlendModes", runtime.api.instance
        self._modes = self._api.enumerate(function, ctypes.c_int, instance, runtime.system, STEREO)
        self._usual = (
            _Mode(self._modes[0]) if self._modes and _Mode.OPAQUE not in self._modes else _Mode.OPAQUE
        )
        self.mode = self._usual
        self._is_on = self._has_tried = False
        self._cameras: Any = None
        self._layer: Any = None

    def layers(self, picture: Any, is_on: bool) -> list[Any]:
        """Return the layers that show `picture`, with the room in its clear pixels or not. Set `mode`."""
        if is_on != self._is_on:
            self._switch(is_on)
        picture.layer_flags = _BY_ALPHA if is_on else xr.CompositionLayerFlags.NONE
        return [self._layer, picture] if is_on and self._layer is not None else [picture]

    def _switch(self, is_on: bool) -> None:
        self._is_on, is_first, self._has_tried = is_on, not self._has_tried, True
        if self._layer is not None:
            with suppress(CallError):
                (self._api.xrPassthroughStartFB if is_on else self._api.xrPassthroughPauseFB)(self._cameras)
            return
        if is_first and PASSTHROUGH in self._runtime.extensions:
            with suppress(CallError):
                self._create()
                return
        clear = [mode for mode in (_Mode.ALPHA_BLEND, _Mode.ADDITIVE) if mode in self._modes]
        self.mode = clear[0] if is_on and clear else self._usual
        if is_first and not clear:
            warn(
                f"{self._runtime.name} gives no passthrough, so the sky is black. "
                "For Quest Link, turn on Passthrough over Meta Quest Link in its developer settings."
            )

    def _create(self) -> None:
        info = xr.PassthroughCreateInfoFB(flags=_RUNNING)
        self._cameras = self._api.create(xr.PassthroughFB, self._session, info)
        purpose = xr.PassthroughLayerPurposeFB.RECONSTRUCTION
        info = xr.PassthroughLayerCreateInfoFB(passthrough=self._cameras, flags=_RUNNING, purpose=purpose)
        handle = self._api.create(xr.PassthroughLayerFB, self._session, info)
        self._layer = xr.CompositionLayerPassthroughFB(layer_handle=handle)
        self._layer.layer_flags = _BY_ALPHA  # pyopenxr drops the flags that its constructor is given.
