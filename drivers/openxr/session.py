"""One session, from its creation to its loss: its states, its frames and what it tracks."""

import ctypes
import math
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import xr
from pyglet import gl

from xrapp.errors import XrappError, warn
from xrapp.rig.humanoid import Side
from xrapp.spatial.pose import Pose
from xrapp.tracking.driver import Eye

from . import remedies
from .actions import Actions
from .api import HEADER, STEREO, CallError, array_of, chain
from .clock import CONVERSION, Clock
from .controllers import Controllers
from .hands import HandTracker
from .passthrough import Passthrough
from .platforms import current_context, graphics_binding, make_current
from .runtime import REFRESH_RATE, Runtime
from .space import TrackingSpace
from .swapchains import Swapchains
from .trackers import open_trackers
from .wearing import Wearing

_State, _Event, _Result = xr.SessionState, xr.StructureType, xr.Result
_SESSION_AND_NUMBER = struct.Struct(HEADER + "Qi")
_STATUSES = {
    _State.READY: "starting",
    _State.SYNCHRONIZED: "hidden",
    _State.VISIBLE: "unfocused",
    _State.FOCUSED: "focused",
    _State.STOPPING: "stopped",
    _State.EXITING: "exiting",
}
_ONE_BAD_FRAME = (_Result.ERROR_POSE_INVALID, _Result.ERROR_TIME_INVALID)
_LAYER = ctypes.POINTER(xr.CompositionLayerBaseHeader)


class SessionLostError(Exception):
    """The runtime has announced that the session is about to go."""


class InstanceLostError(SessionLostError):
    """And the instance with it."""


class Session:
    """After a CallError or a SessionLostError from any method, it is only good for `close`."""

    def __init__(
        self, runtime: Runtime, actions: Actions, window: Any, offset: Pose, report: Callable[..., None]
    ) -> None:
        """`report` is told each status and its details. `offset` is the last session's `space.offset`."""
        self._runtime, self._api, self._window, self._report = runtime, runtime.api, window, report
        self.state, self.is_running, self.is_worn = _State.IDLE, False, True
        self.time = 0
        """When the current frame will be shown, in the runtime's nanoseconds."""
        self.head: Pose | None = None
        """In tracking space at `time`. It is None unless the headset is tracked, and known to be worn."""
        self.refresh_rate: float | None = None
        """In Hz."""
        self._is_rate_told = False
        self._wearing = None if runtime.senses_wearer else Wearing()
        self.clock = Clock(self._api, CONVERSION in runtime.extensions)
        self._frame, self._in_frame = xr.FrameState(), False
        self._wait, self._begin = xr.FrameWaitInfo(), xr.FrameBeginInfo()
        make_current(window.native)
        self._context = current_context()
        self._handle = self._create()
        try:
            self.space = TrackingSpace(runtime, self._handle, offset)
            self._restore_gl()
            self.swapchains = Swapchains(runtime, self._handle, self._take_back_context)
            self.controllers = Controllers(self._api, self._handle, actions)
            self.trackers = self._create_trackers()
            self.extras = open_trackers(runtime, self._handle, actions)
            for field in runtime.asked:
                if field not in self.extras and field != "upper_body":  # That is asked for by default.
                    warn(remedies.not_tracked(field, runtime.name))
            self._ask_refresh_rate()
            self._passthrough = Passthrough(runtime, self._handle)
        except BaseException:
            self.close()
            raise
        self._restore_gl()

    @property
    def status(self) -> str:
        return _STATUSES.get(self.state, "waiting")

    def poll(self) -> None:
        for kind, event in self._runtime.events():
            if kind == _Event.EVENT_DATA_INSTANCE_LOSS_PENDING:
                raise InstanceLostError("the runtime is closing")
            if kind == _Event.EVENT_DATA_DISPLAY_REFRESH_RATE_CHANGED_FB:
                self._ask_refresh_rate()
                continue
            session, number = _SESSION_AND_NUMBER.unpack_from(event)
            if session != ctypes.cast(self._handle, ctypes.c_void_p).value:
                continue
            if kind == _Event.EVENT_DATA_SESSION_STATE_CHANGED:
                self._enter(number)
            elif kind == _Event.EVENT_DATA_REFERENCE_SPACE_CHANGE_PENDING:
                self.space.expect_change(event)
            elif kind == _Event.EVENT_DATA_USER_PRESENCE_CHANGED_EXT and self._runtime.senses_wearer:
                self._wear(bool(number))

    def begin_frame(self) -> float:
        """Wait for the next frame, and return when it will be shown, as a `time.perf_counter()` value."""
        if self._api.xrWaitFrame(self._handle, self._wait, self._frame) == _Result.SESSION_LOSS_PENDING:
            raise SessionLostError("the headset is disconnected")
        self.time = self._frame.predicted_display_time
        instant = self.clock.display_instant(self.time, self._frame.predicted_display_period)
        self._api.xrBeginFrame(self._handle, self._begin)
        self._in_frame = True
        self._take_back_context()
        self._note_period(self._frame.predicted_display_period)
        self._follow_head()
        return instant

    def acquire_eyes(self) -> list[Eye]:
        if not self._in_frame or not self._frame.should_render:
            return []
        # The eyes are located last, when the prediction has the least way to go.
        return self.swapchains.acquire(self.swapchains.locate(self.space.handle, self.time))

    def end_frame(self, passthrough: bool = False) -> bool:
        """Show what was drawn, and return whether the runtime took an image. Outside a frame, do nothing."""
        if not self._in_frame:
            return False
        self._in_frame = False
        layer = self.swapchains.release()
        layers = None
        if layer is not None:
            shown = self._passthrough.layers(layer, passthrough)
            layers = array_of(_LAYER, [ctypes.cast(ctypes.pointer(each), _LAYER) for each in shown])
        try:
            self._api.xrEndFrame(
                self._handle, xr.FrameEndInfo(self.time, self._passthrough.mode, layers=layers)
            )
        except CallError as error:
            if error.result not in _ONE_BAD_FRAME:
                raise
            return False
        finally:
            self._restore_gl()
        return layer is not None

    def close(self) -> None:
        """Destroy the session, and with it all that was made from it. The GL context must still exist."""
        make_current(self._window.native)
        with suppress(CallError):
            self.end_frame()
        gl.glFinish()  # No command may still be using a swapchain's image.
        with suppress(CallError):
            self._api.xrDestroySession(self._handle)
        self._restore_gl()

    def _follow_head(self) -> None:
        head, jumps = self.space.follow_head(self.time)
        for jump in jumps:
            self._report("recentred", **jump.report())
        if self._wearing is not None:
            self._wearing.step(self.time / 1e9, head, self.state == _State.FOCUSED)
            if self._wearing.is_worn is not None:
                self._wear(self._wearing.is_worn)
        is_worn = self.is_worn if self._wearing is None else self._wearing.is_worn
        self.head = head if is_worn else None  # The body would follow the headset onto the desk.

    def _ask_refresh_rate(self) -> None:
        rate = ctypes.c_float()
        if REFRESH_RATE in self._runtime.extensions:
            with suppress(CallError):
                self._api.xrGetDisplayRefreshRateFB(self._handle, rate)
        if 0 < rate.value < math.inf:
            self.refresh_rate, self._is_rate_told = round(rate.value, 2), True

    def _note_period(self, nanoseconds: int) -> None:
        """The shortest period is the display's own, since a runtime gives a slow app a multiple of it."""
        if not self._is_rate_told and nanoseconds > 0 and 1e9 / nanoseconds > 1.02 * (self.refresh_rate or 0):
            self.refresh_rate = round(1e9 / nanoseconds, 1)

    def _wear(self, is_worn: bool) -> None:
        if is_worn != self.is_worn:
            self.is_worn = is_worn
            self._report("put_on" if is_worn else "taken_off")

    def _enter(self, state: int) -> None:
        """A state can arrive twice."""
        if state == _State.LOSS_PENDING:
            raise SessionLostError("the headset is disconnected")
        if state == _State.READY and not self.is_running:
            self._api.xrBeginSession(self._handle, xr.SessionBeginInfo(STEREO))
            self.is_running, self.time = True, 0
            if self._wearing is None:
                self._wear(True)  # The runtime says so if it is not.
        elif state == _State.STOPPING and self.is_running:
            self.is_running = False
            self._api.xrEndSession(self._handle)
        if state != self.state and state in _STATUSES:
            self._report(_STATUSES[state])
        self.state = state
        self._take_back_context()

    def _create(self) -> Any:
        runtime, context = self._runtime, self._window.context
        renderer, (major, minor) = context.info["GL_RENDERER"], runtime.least_gl_version()
        if context.version_code < major * 100 + minor * 10:
            raise XrappError(
                f"{runtime.name} needs OpenGL {major}.{minor}, and {renderer} gives "
                f"{context.version_code / 100:.1f}. Update the graphics driver. On a laptop, it may be that "
                + remedies.other_gpu(renderer)
            )
        binding = graphics_binding(self._window.native)
        try:
            info = chain(xr.SessionCreateInfo(system_id=runtime.system), binding)
            return self._api.create(xr.Session, self._api.instance, info)
        except CallError as error:
            if error.result == _Result.ERROR_GRAPHICS_DEVICE_INVALID:
                raise XrappError(f"{runtime.name} refuses to start: {remedies.other_gpu(renderer)}") from None
            raise

    def _create_trackers(self) -> list[HandTracker]:
        if self._runtime.tracks_hands:
            with suppress(CallError):  # It can still refuse, for want of the user's permission.
                return [HandTracker(self._runtime, self._handle, side) for side in Side]
        warn(remedies.no_hands(self._runtime.name))
        return []

    def _take_back_context(self) -> None:
        """SteamVR may leave another context current. Switching flushes, so it is done only then."""
        if current_context() != self._context:
            make_current(self._window.native)

    def _restore_gl(self) -> None:
        """SteamVR also leaves a GL error set, which would be blamed on our next call."""
        self._take_back_context()
        for _ in range(8):
            if not gl.glGetError():
                break
