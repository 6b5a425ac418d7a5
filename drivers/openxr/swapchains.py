"""The two eyes: where they are, the images that they are drawn into, and the layer that shows those."""

import ctypes
import itertools
import math
import struct
from collections.abc import Callable
from typing import Any

import xr

from xrapp.errors import XrappError
from xrapp.tracking.driver import Eye, View

from .api import HEADER, POSE_VALID, STEREO, array_of, pose_from
from .runtime import Runtime

_FORMATS = (0x8C43, 0x8C41)
"""GL_SRGB8_ALPHA8 and GL_SRGB8. The runtime's own first choice may be linear, and would look washed out."""
_USAGE = xr.SwapchainUsageFlags
_VIEW, _FLAGS = struct.Struct(HEADER + "11f"), struct.Struct(HEADER + "Q")
_WAIT_NANOSECONDS, _MOST_WAITS = 100_000_000, 20
_generations = itertools.count()


class ImageTimeoutError(Exception):
    """The compositor has stopped giving images back."""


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
        self._chains = [self._create(size, colour) for size in self.sizes]
        self._textures = [self._images(chain) for chain in self._chains]
        self._views = array_of(xr.View, [xr.View() for _ in wanted])
        self._shown = array_of(xr.CompositionLayerProjectionView, [*map(_whole, self._chains, self.sizes)])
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

    def acquire(self, views: list[View]) -> list[Eye]:
        eyes = []
        for view, chain, textures, size in zip(views, self._chains, self._textures, self.sizes):
            self._api.xrAcquireSwapchainImage(chain, self._acquire, self._number)
            self._take_back_context()
            results = (self._api.xrWaitSwapchainImage(chain, self._wait) for _ in range(_MOST_WAITS))
            if all(result == xr.Result.TIMEOUT_EXPIRED for result in results):
                raise ImageTimeoutError("the runtime gave no image to draw into")
            self._take_back_context()
            self._held.append(chain)
            eyes.append(Eye(view, textures[self._number.value], size, self._generation))
        return eyes

    def release(self) -> Any | None:
        """Give the images back, and return their layer if both were drawn."""
        held, self._held = self._held, []
        for chain in held:
            self._api.xrReleaseSwapchainImage(chain, self._release)
            self._take_back_context()
        return self._layer if len(held) == len(self._chains) else None

    def _create(self, size: tuple[int, int], colour: int) -> Any:
        info = xr.SwapchainCreateInfo(
            usage_flags=_USAGE.COLOR_ATTACHMENT_BIT | _USAGE.TRANSFER_DST_BIT | _USAGE.SAMPLED_BIT,
            format=colour,
            width=size[0],
            height=size[1],
            **dict.fromkeys(("sample_count", "face_count", "array_size", "mip_count"), 1),
        )
        self._take_back_context()
        return self._api.create(xr.Swapchain, self._session, info)

    def _images(self, chain: Any) -> list[int]:
        self._take_back_context()
        images = self._api.enumerate(
            "xrEnumerateSwapchainImages", xr.SwapchainImageOpenGLKHR, chain, base=xr.SwapchainImageBaseHeader
        )
        return [each.image for each in images]


def _whole(chain: Any, size: tuple[int, int]) -> Any:
    rectangle = xr.Rect2Di(xr.Offset2Di(0, 0), xr.Extent2Di(*size))
    return xr.CompositionLayerProjectionView(sub_image=xr.SwapchainSubImage(chain, rectangle, 0))
