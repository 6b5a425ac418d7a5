"""What a source of input, or a headset, must do to take part in the loop."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from xrapp.spatial.pose import Pose
from xrapp.tracking.frame import Frame

if TYPE_CHECKING:
    from xrapp.hands.model import HandModel
    from xrapp.world.scene import Scene
    from xrapp.world.state import State


@dataclass(frozen=True, slots=True)
class DriverOptions:
    """What a driver's entry point, `open_driver(argument, options)`, may need to know of the run."""

    name: str = "me"
    """The local person's name."""
    headless: bool = False
    scene_hash: str = ""
    """Equal for two runs with the same scene."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Settings that only some drivers read, such as the room's."""
    scene: "Scene | None" = None
    """For a driver that shows the world by its own means."""


class Presented(NamedTuple):
    """An image that was given to a display."""

    state_time: float
    """Of the State that it was drawn from."""
    instant: float
    """When it was displayed, by `time.perf_counter()`."""
    lacking: tuple[int, ...] = ()
    """The numbers of that State's stimuli that it does not hold."""
    is_blank: bool = False
    """Whether it holds nothing at all."""
    late: float = 0.0
    """Seconds by which it was handed over after `instant`, so that it cannot have been displayed by then."""


class Driver:
    """A source of input. Opening it checks all that can fail before a window appears.

    Each tick the loop calls `read`, steps the World, and calls `observe`. Neither may block.
    """

    live = True
    """Whether it follows the real clock. A file or script does not, and lets a headless run go flat out."""
    changes_past_ticks = True
    """Whether it may change what it gave to a Frame, or got in a State, after that tick.

    Where no driver does, a recording is encoded several ticks at a time, which is cheaper.
    """
    display_name = ""
    """One that shows the world to the participant sets it, and `take_presented` then times the stimuli."""
    hand_controls = True
    """False if its wearer cannot see the wrist menu and the teleport's arc, which are then turned off."""

    def start(self, window: Any | None) -> None:
        """Begin, just before the first tick. `window` is the `render.window.Window`, if there is one."""

    def next_time(self) -> float | None:
        """Return the time of its next own tick, or None if it has none and takes the loop's rate."""
        return None

    def read(self, frame: Frame) -> None:
        """Fill in this driver's parts of `frame` for `frame.time`. Add to its commands; keep the others."""
        raise NotImplementedError

    def observe(self, state: "State") -> None:
        """See the result of the tick."""

    def preload(self, image: str) -> None:
        """Hear the absolute path of an image that a script is going to show."""

    def take_presented(self) -> list[Presented]:
        """Return every image that has been displayed since the last call, oldest first."""
        return []

    @property
    def finite(self) -> bool:
        """Whether it comes to an end by itself. A run is over when all such drivers have finished."""
        return not self.live

    @property
    def finished(self) -> bool:
        """Whether it has no more to give. A live driver that finishes ends the run."""
        return False

    def status(self) -> dict[str, Any]:
        """Return figures and short texts by name, for the window's panel and `--stats`."""
        return {}

    def describe(self) -> dict[str, Any]:
        """Return what a methods section says of the device, as plain JSON values. Recordings keep it."""
        return {}

    def close(self) -> None:
        """Let go of devices, sockets and threads."""


class View(NamedTuple):
    """One eye or camera."""

    pose: Pose
    tangents: tuple[float, float, float, float]
    """Of the angles to the left, right, bottom and top edge. Left and bottom are usually negative."""


class Eye(NamedTuple):
    """A view in tracking space, and the image that it is drawn into."""

    view: View
    texture: int
    """The name of a GL_SRGB8_ALPHA8 texture in the window's context."""
    size: tuple[int, int]
    generation: int = 0
    """It changes when the display makes new textures, which may have the old ones' names."""
    depth: int | None = None
    """The name of a depth texture of the same size, if the display wants the picture's depth too."""


class Display(Driver):
    """A driver that also shows the world. It owns its swapchains, and paces the loop."""

    passthrough = False
    """Whether the real room should show where the images are clear. It is set before each `submit`."""
    refresh_rate: float | None = None
    """In Hz, once it is known. Missed frames are counted by it."""

    def wait_frame(self) -> float | None:
        """Block until the next frame is due, and return when it will be shown, by `time.perf_counter()`.

        None means that the display is not running, and the loop keeps time by itself.
        """
        raise NotImplementedError

    def acquire_eyes(self) -> list[Eye]:
        """Return the images to draw for this frame, which may be none."""
        raise NotImplementedError

    def submit(self) -> None:
        """Take the drawn images, and end the frame. The window's context is current afterwards."""
        raise NotImplementedError

    @property
    def hand_models(self) -> "tuple[HandModel | None, HandModel | None]":
        """The device's own left and right hand, to draw its wearer with. They are never stored or sent."""
        return (None, None)
