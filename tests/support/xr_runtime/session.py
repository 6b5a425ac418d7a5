"""The runtime's session: its states, its frame loop, and swapchains of real GL textures."""

import ctypes
from dataclasses import dataclass

import numpy as np
import xr
from pyglet import gl

from .gl_binding import current_context, release_context, require_binding
from .instance import DEPTH, PRESENCE, SYSTEM
from .loading import Refusal, Result, fill, number, require

State = xr.SessionState
_ORDER = Result.ERROR_CALL_ORDER_INVALID
_Usage = xr.SwapchainUsageFlags
_DEPTHS = (gl.GL_DEPTH_COMPONENT16, gl.GL_DEPTH_COMPONENT24, gl.GL_DEPTH_COMPONENT32F)
_DEPTHS += (gl.GL_DEPTH24_STENCIL8, gl.GL_DEPTH32F_STENCIL8)
_NEXT_IMAGE = {"acquire": (None, "acquired"), "wait": ("acquired", "ready"), "release": ("ready", None)}


@dataclass
class Swapchain:
    textures: list
    size: tuple
    format: int
    index: int = -1
    stage: str | None = None


class SessionPart:
    def __init__(self):
        self.eye_size = (96, 104)
        self.formats = [gl.GL_RGBA16F, gl.GL_RGBA8, gl.GL_SRGB8_ALPHA8, gl.GL_DEPTH_COMPONENT24]
        self.quits_by_loss = False
        self.is_like_steamvr = False
        """Whether calls that use GL leave no context current, and each frame a GL error set."""
        self.session, self.state, self.is_running, self.is_session_lost = None, State.UNKNOWN, False, False
        self.layers = 0
        self.shown = []
        """The swapchains of the last frame that had a layer."""
        self.has_cameras_on = False
        self.behind = None
        """What shows through the last picture: nothing, "cameras" or a blend mode."""
        self._depths = []
        self._stage = None

    def go(self, *states):
        for state in states:
            handle = ctypes.cast(self.session, xr.Session)
            self.events.append(xr.EventDataSessionStateChanged(handle, state, self.time))

    def deliver(self, event):
        if isinstance(event, xr.EventDataSessionStateChanged) and number(event.session) == self.session:
            self.state = State(event._state)

    def set_worn(self, is_worn):
        """Without the presence extension this shows only in the focus."""
        if PRESENCE in self.enabled:
            session = ctypes.cast(self.session, xr.Session)
            self.events.append(xr.EventDataUserPresenceChangedEXT(session, is_worn))
        else:
            self.go(State.FOCUSED if is_worn else State.VISIBLE)

    def quit_from_menu(self):
        usual = (State.VISIBLE, State.SYNCHRONIZED, State.STOPPING, State.IDLE, State.EXITING)
        self.go(*([State.LOSS_PENDING] if self.quits_by_loss else usual))

    def pull_cable(self, announced=True):
        self.is_connected, self.is_session_lost = False, not announced
        if announced:
            self.go(State.LOSS_PENDING)

    def pictures(self, channels=3):
        """Return both eyes' last images (H, W, 3) as stored, top row first."""
        pictures = []
        for chain in self.shown:
            pixels = np.zeros((*chain.size[::-1], 4), np.uint8)
            before = _bind(chain.textures[chain.index])
            gl.glGetTexImage(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
            _bind(before)
            assert channels == 4 or (pixels[..., 3] == 255).all(), "the image is not opaque"
            pictures.append(pixels[::-1, :, :channels])
        return pictures

    def distances(self):
        """Return the last depth images (H, W), top row first, as metres along each eye's line of sight."""
        images = []
        for chain, near, far in self._depths:
            depth = np.zeros(chain.size[::-1], np.float32)
            before = _bind(chain.textures[chain.index])
            gl.glGetTexImage(gl.GL_TEXTURE_2D, 0, gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT, depth.ctypes.data)
            _bind(before)
            images.append(1 / ((1 - depth[::-1].astype(float)) / near + depth[::-1] / far))
        return images

    def live(self, session, running=False):
        self.get(session, "session")
        if self.is_session_lost:
            raise Refusal(Result.ERROR_SESSION_LOST)
        require(
            self.is_running or not running, Result.ERROR_SESSION_NOT_RUNNING, "the session is not running"
        )

    def xrCreateSession(self, instance, info, out):
        require(self.was_asked_for_gl, Result.ERROR_GRAPHICS_REQUIREMENTS_CALL_MISSING, "ask for GL first")
        require(info.system_id == SYSTEM, Result.ERROR_SYSTEM_INVALID, "no such system")
        require(self.session is None, Result.ERROR_LIMIT_REACHED, "a session exists")
        require_binding(info)
        self.session, self._context = self.new(out, "session", instance), current_context()
        self.is_running = self.is_session_lost = self.was_asked_for_gl = False
        self.attached = False
        self.go(State.IDLE, State.READY)
        self._leave_context()

    def xrDestroySession(self, session):
        self._need_context()
        for kind, _, chain in self.handles.values():
            if kind == "swapchain":
                gl.glDeleteTextures(3, (gl.GLuint * 3)(*chain.textures))
        self.drop(session, "session")
        self.session, self.state, self.shown = None, State.UNKNOWN, []

    def xrBeginSession(self, session, info):
        self.live(session)
        require(not self.is_running, Result.ERROR_SESSION_RUNNING, "it has begun already")
        require(self.state == State.READY, Result.ERROR_SESSION_NOT_READY, "it is not ready")
        self.is_running, self._stage, self._is_new = True, None, True
        self.start_clock()

    def xrEndSession(self, session):
        self.live(session, running=True)
        require(self.state == State.STOPPING, Result.ERROR_SESSION_NOT_STOPPING, "it is not stopping")
        self.is_running = False

    def xrWaitFrame(self, session, info, frame):
        self.live(session, running=True)
        require(self._stage != "waited", _ORDER, "a second wait would block for ever")
        self._stage = "waited" if self._stage is None else "overtaken"
        self.next_frame()
        frame.predicted_display_time, frame.predicted_display_period = self.time, self.period
        frame.should_render = self._should_render = self.state in (State.VISIBLE, State.FOCUSED)

    def xrBeginFrame(self, session, info):
        self.live(session, running=True)
        self._need_context()
        require(self._stage is not None and self._stage != "begun", _ORDER, "no wait came before")
        was, self._stage = self._stage, "begun"
        return Result.FRAME_DISCARDED if was == "overtaken" else Result.SUCCESS

    def xrEndFrame(self, session, info):
        self.live(session, running=True)
        self._need_context()
        require(self._stage == "begun", _ORDER, "no frame has begun")
        require(info.display_time == self.time, Result.ERROR_TIME_INVALID, "not the predicted time")
        mode = xr.EnvironmentBlendMode(info.environment_blend_mode)
        require(
            mode in self.blend_modes, Result.ERROR_ENVIRONMENT_BLEND_MODE_UNSUPPORTED, "it was not listed"
        )
        behind = None if mode == xr.EnvironmentBlendMode.OPAQUE else mode
        require(gl.glGetError() == 0, Result.ERROR_RUNTIME_FAILURE, "the app left a GL error")
        self._stage = None
        for index in range(info.layer_count):
            require(self._should_render, Result.ERROR_LAYER_INVALID, "it was told not to draw")
            layer = xr.CompositionLayerProjection.from_address(number(info._layers[index]))
            if layer.type == xr.StructureType.COMPOSITION_LAYER_PASSTHROUGH_FB:
                cameras = xr.CompositionLayerPassthroughFB.from_buffer(layer)
                self.get(number(cameras.layer_handle), "passthrough layer")
                behind = "cameras" if self.has_cameras_on and index == 0 else behind
                continue
            self._take(layer)
            is_blended = layer.layer_flags & xr.CompositionLayerFlags.BLEND_TEXTURE_SOURCE_ALPHA_BIT
            require(is_blended or not behind, Result.ERROR_LAYER_INVALID, "it would hide the room")
            self.behind = behind
        if self._is_new:
            self._is_new = False
            self.go(State.SYNCHRONIZED, State.VISIBLE, State.FOCUSED)
        if self.is_like_steamvr:
            gl.glEnable(gl.GL_FRAMEBUFFER_SRGB)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
            gl.glEnable(0xDEAD)
        self._leave_context()

    def xrCreatePassthroughFB(self, session, info, out):
        self.live(session)
        self.new(out, "passthrough", session)
        self.has_cameras_on = bool(info.flags & xr.PassthroughFlagsFB.IS_RUNNING_AT_CREATION_BIT)

    def xrCreatePassthroughLayerFB(self, session, info, out):
        self.get(number(info.passthrough), "passthrough")
        self.new(out, "passthrough layer", session)

    def xrPassthroughStartFB(self, passthrough):
        self.has_cameras_on = True

    def xrPassthroughPauseFB(self, passthrough):
        self.has_cameras_on = False

    def xrEnumerateViewConfigurationViews(self, instance, system, configuration, capacity, count, first):
        def write(view, size):
            view.recommended_image_rect_width, view.recommended_image_rect_height = size
            view.max_image_rect_width = view.max_image_rect_height = 4096
            view.recommended_swapchain_sample_count = view.max_swapchain_sample_count = 1

        fill(capacity, count, first, [self.eye_size] * 2, xr.ViewConfigurationView, write)

    def xrEnumerateSwapchainFormats(self, session, capacity, count, first):
        fill(capacity, count, first, self.formats)

    def xrCreateSwapchain(self, session, info, out):
        self.live(session)
        self._need_context()
        require(info.format in self.formats, Result.ERROR_SWAPCHAIN_FORMAT_UNSUPPORTED, "not offered")
        counts = (info.sample_count, info.face_count, info.array_size, info.mip_count)
        require(counts == (1, 1, 1, 1), Result.ERROR_FEATURE_UNSUPPORTED, "only plain images are offered")
        usage = _Usage.DEPTH_STENCIL_ATTACHMENT_BIT if info.format in _DEPTHS else _Usage.COLOR_ATTACHMENT_BIT
        require(info.usage_flags & usage, Result.ERROR_FEATURE_UNSUPPORTED, "it could not be drawn into")
        textures = (gl.GLuint * 3)()
        gl.glGenTextures(3, textures)
        for texture in textures:
            before = _bind(texture)
            gl.glTexStorage2D(gl.GL_TEXTURE_2D, 1, info.format, info.width, info.height)
            _bind(before)
        self.new(out, "swapchain", session, Swapchain(list(textures), (info.width, info.height), info.format))

    def xrEnumerateSwapchainImages(self, handle, capacity, count, first):
        textures = self.get(handle, "swapchain").textures
        fill(
            capacity, count, first, textures, xr.SwapchainImageOpenGLKHR, lambda e, t: setattr(e, "image", t)
        )

    def xrAcquireSwapchainImage(self, handle, info, out):
        chain = self._advance(handle, "acquire")
        out[0] = chain.index = (chain.index + 1) % 3

    def xrWaitSwapchainImage(self, handle, info):
        self._advance(handle, "wait")

    def xrReleaseSwapchainImage(self, handle, info):
        self._advance(handle, "release")

    def _advance(self, handle, step):
        chain = self.get(handle, "swapchain")
        self.live(self.session)
        self._need_context()
        require(chain.stage == _NEXT_IMAGE[step][0], _ORDER, f"cannot {step} an image that is {chain.stage}")
        chain.stage = _NEXT_IMAGE[step][1]
        self._leave_context()
        return chain

    def _take(self, layer):
        require(layer.view_count == 2, Result.ERROR_VALIDATION_FAILURE, "stereo has two views")
        self.shown, self._depths, self.layers = [], [], self.layers + 1
        for index, (pose, fov) in enumerate(self.eyes(number(layer.space))):
            view = layer._views[index]
            chain = self._released(view.sub_image, is_depth=False)
            is_located = bytes(view.pose) == bytes(pose) and bytes(view.fov) == bytes(fov)
            require(is_located, Result.ERROR_POSE_INVALID, "the view is not the one that was located")
            self.shown.append(chain)
            for depth in self.extension_output(view, {xr.CompositionLayerDepthInfoKHR: DEPTH}).values():
                is_sound = (depth.min_depth, depth.max_depth) == (0, 1) and 0 < depth.near_z < depth.far_z
                require(is_sound, Result.ERROR_VALIDATION_FAILURE, "the range of depths is not GL's")
                self._depths.append(
                    (self._released(depth.sub_image, is_depth=True), depth.near_z, depth.far_z)
                )

    def _released(self, image, is_depth):
        chain, extent = self.get(number(image.swapchain), "swapchain"), image.image_rect.extent
        require(chain.index >= 0 and chain.stage is None, Result.ERROR_LAYER_INVALID, "no image was released")
        require((extent.width, extent.height) == chain.size, Result.ERROR_SWAPCHAIN_RECT_INVALID, "cropped")
        require((chain.format in _DEPTHS) == is_depth, Result.ERROR_LAYER_INVALID, "the wrong kind of image")
        return chain

    def _leave_context(self):
        if self.is_like_steamvr:
            release_context()

    def _need_context(self):
        require(
            current_context() == self._context,
            Result.ERROR_GRAPHICS_DEVICE_INVALID,
            "the context is not current",
        )


def _bind(texture):
    before = gl.GLint()
    gl.glGetIntegerv(gl.GL_TEXTURE_BINDING_2D, before)
    gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
    return before.value
