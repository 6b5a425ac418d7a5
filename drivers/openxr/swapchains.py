"""The two eyes: where they are, the images that they are drawn into, and the layer that shows those."""

import ctypes
import itertools
import math
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import xr

from xrapp.errors import XrappError
from xrapp.render.renderer import FAR, NEAR
from xrapp.tracking.driver import Eye, View

from .api import HEADER, POSE_VALID, STEREO, CallError, array_of, chain, pose_from
from .runtime import DEPTH, Runtime

_FORMATS = (0x8C43, 0x8C41)
"""GL_SRGB8_ALPHA8 and GL_SRGB8. The runtime's own first choice may be linear, and would look washed out."""
_DEPTH_FORMATS = (0x81A6, 0x8CAC, 0x88F0, 0x8CAD, 0x81A7, 0x81A5)
"""GL's depths of 24 and 32 bits, with and without a stencil, and last the coarse one of 16."""
_USAGE = xr.SwapchainUsageFlags
_VIEW, _FLAGS = struct.Struct(HEADER + "11f"), struct.Struct(HEADER + "Q")
_WAIT_NANOSECONDS, _MOST_WAITS = 100_000_000, 20
_generations = itertools.count()


class ImageTimeoutError(Exception):
    """The compositor has stopped giving images back."""


class _Swapchain(NamedTuple):
    handle: Any
    textures: list[int]
    whole: Any
    """An XrSwapchainSubImage of all its pixels."""


class Swapchains:
    """They have one sample, which every runtime takes. The app draws with several, and resolves."""

    def __init__(self, runtime: Runtime, session: Any, take_back_context: Callable[[], None]) -> None:
        """Each call on a swapchain needs our GL context current, and may leave another."""
        self._take_back_context = take_back_context
        api = self._api = runtime.api
        self._session, self._generation = session, next(_generations)
        offered = api.enumerate("xrEnumerateSwapchainFormats", ctypes.c_int64, session)
        colour = next((each for each in _FORMATS if each in offered), None)
        if colour is None:
            raise XrappError(
                f"{runtime.name} offers no sRGB image for OpenGL. Update it, or use another runtime."
            )
        wanted = api.enumerate(
            "xrEnumerateViewConfigurationViews",
            xr.ViewConfigurationView,
            api.instance,
            runtime.system,
            STEREO,
        )
        self.sizes = [(eye.recommended_image_rect_width, eye.recommended_image_rect_height) for eye in wanted]
        usage = _USAGE.COLOR_ATTACHMENT_BIT | _USAGE.TRANSFER_DST_BIT
        self._colours = [self._create(size, colour, usage) for size in self.sizes]
        self._depths = self._create_depths(offered) if DEPTH in runtime.extensions else []
        self._views = array_of(xr.View, [xr.View() for _ in wanted])
        self._shown = array_of(
            xr.CompositionLayerProjectionView,
            [xr.CompositionLayerProjectionView(sub_image=each.whole) for each in self._colours],
        )
        self._depth_infos = [
            xr.CompositionLayerDepthInfoKHR(each.whole, min_depth=0, max_depth=1, near_z=NEAR, far_z=FAR)
            for each in self._depths
        ]
        for shown, depth in zip(self._shown, self._depth_infos):
            chain(shown, depth)
        self._layer = xr.CompositionLayerProjection(views=self._shown)
        self._where, self._state = xr.ViewLocateInfo(STEREO), xr.ViewState()
        self._acquire, self._release = xr.SwapchainImageAcquireInfo(), xr.SwapchainImageReleaseInfo()
        self._wait, self._number = xr.SwapchainImageWaitInfo(_WAIT_NANOSECONDS), ctypes.c_uint32()
        self._locate = api.tolerant("xrLocateViews")
        self._held: list[Any] = []

    def locate(self, space: Any, time: int) -> list[View]:
        """Return the eyes at `time`, or none while they are not tracked."""
        self._where.space, self._where.display_time, self._layer.space = space, time, space
        result = self._locate(
            self._session, self._where, self._state, len(self._views), self._number, self._views
        )
        if result < 0 or _FLAGS.unpack_from(self._state)[0] & POSE_VALID != POSE_VALID:
            return []
        views = []
        for located, shown in zip(self._views, self._shown):
            *values, left, right, up, down = _VIEW.unpack_from(located)
            pose = pose_from(values)
            if pose is None or not (0 < abs(right - left) < math.pi and 0 < abs(up - down) < math.pi):
                return []
            shown.pose, shown.fov = located.pose, located.fov
            views.append(View(pose, (math.tan(left), math.tan(right), math.tan(down), math.tan(up))))
        return views

    @property
    def has_depth(self) -> bool:
        return bool(self._depths)

    def acquire(self, views: list[View]) -> list[Eye]:
        eyes = []
        for index, (view, size) in enumerate(zip(views, self.sizes)):
            colour = self._next_image(self._colours[index])
            depth = self._next_image(self._depths[index]) if self._depths else None
            eyes.append(Eye(view, colour, size, self._generation, depth))
        return eyes

    def release(self) -> Any | None:
        """Give the images back, and return their layer if all were drawn."""
        held, self._held = self._held, []
        for handle in held:
            self._api.xrReleaseSwapchainImage(handle, self._release)
            self._take_back_context()
        return self._layer if len(held) == len(self._colours) + len(self._depths) else None

    def _next_image(self, swapchain: _Swapchain) -> int:
        handle = swapchain.handle
        self._api.xrAcquireSwapchainImage(handle, self._acquire, self._number)
        self._take_back_context()
        results = (self._api.xrWaitSwapchainImage(handle, self._wait) for _ in range(_MOST_WAITS))
        if all(result == xr.Result.TIMEOUT_EXPIRED for result in results):
            raise ImageTimeoutError("the runtime gave no image to draw into")
        self._take_back_context()
        self._held.append(handle)
        return swapchain.textures[self._number.value]

    def _create_depths(self, offered: list[int]) -> list[_Swapchain]:
        """A format can be listed and still be refused by the graphics driver. The picture needs no depth."""
        for each in _DEPTH_FORMATS:
            if each in offered:
                with suppress(CallError):
                    return [
                        self._create(size, each, _USAGE.DEPTH_STENCIL_ATTACHMENT_BIT) for size in self.sizes
                    ]
        return []

    def _create(self, size: tuple[int, int], gl_format: int, usage: Any) -> _Swapchain:
        info = xr.SwapchainCreateInfo(
            usage_flags=usage | _USAGE.SAMPLED_BIT,
            format=gl_format,
            width=size[0],
            height=size[1],
            **dict.fromkeys(("sample_count", "face_count", "array_size", "mip_count"), 1),
        )
        self._take_back_context()
        handle = self._api.create(xr.Swapchain, self._session, info)
        self._take_back_context()
        images = self._api.enumerate(
            "xrEnumerateSwapchainImages", xr.SwapchainImageOpenGLKHR, handle, base=xr.SwapchainImageBaseHeader
        )
        whole = xr.SwapchainSubImage(handle, xr.Rect2Di(xr.Offset2Di(0, 0), xr.Extent2Di(*size)), 0)
        return _Swapchain(handle, [each.image for each in images], whole)
