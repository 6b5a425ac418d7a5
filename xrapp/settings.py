"""Everything that can be chosen about a run."""

import math
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from xrapp.errors import XrappError

DEFAULT_RATE = 90.0
DEFAULT_NAME = "me"

Viewpoint: TypeAlias = Literal["auto", "first", "third"] | tuple[float, ...]
"""A kind of camera, or six numbers in metres: from where a fixed one looks, and at what."""
_CAMERAS: dict[str, Viewpoint] = {"auto": "auto", "first": "first", "third": "third"}


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Each field is the option of `xrapp run` with the same name."""

    inputs: tuple[str, ...] = ()
    scene: Path | None = None
    library: Path | None = None
    avatar: Path | None = None
    hand_mesh: Path | None = None

    record: Path | None = None
    force: bool = False
    screenshot: Path | None = None
    video: Path | None = None
    stats: Path | None = None
    osc_out: str | None = None
    lsl: bool = False
    lsl_network: bool = False

    camera: str | None = None
    name_tags: bool = True

    gaze: bool = False
    face: bool = False
    body_tracking: bool = True

    hand_controls: bool = True
    headless: bool = False
    realtime: bool = False
    seconds: float | None = None
    rate: float | None = None

    subject: tuple[str, ...] = ()
    model: str | None = None
    limits: str | None = None
    alignment: Path | None = None
    level_floor: bool = True
    save_model: Path | None = None
    units: str | None = None
    up: str | None = None

    join: str | None = None
    host: str | None = None
    room: str | None = None
    name: str | None = None
    observer: bool = False
    key_file: Path | None = None
    no_key: bool = False
    max_players: int | None = None
    hidden: bool = False
    closed: bool = False

    interactable_ids: tuple[str, ...] = ()
    """No option: the ids of the script's own interactables, to which `Setup` adds the scene's."""

    def __post_init__(self) -> None:
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise XrappError(f"--seconds must be above 0, not {self.seconds:g}.")
        if self.rate is not None and not 1 <= self.rate <= 2000:
            raise XrappError(f"--rate must be from 1 to 2000 ticks a second, not {self.rate:g}.")
        _ = self.viewpoint
        for option, text in (("--name", self.name), ("--room", self.room)):
            if any("\ud800" <= sign <= "\udfff" for sign in text or ""):
                raise XrappError(f"{option} {text!a} holds bytes that are no letters. Use a UTF-8 locale.")

    @property
    def viewpoint(self) -> Viewpoint | None:
        """What `camera` asks for."""
        return None if self.camera is None else _read_viewpoint(self.camera)

    @property
    def in_room(self) -> bool:
        return bool(self.join or self.host)

    @property
    def offers_demo(self) -> bool:
        """Whether someone who plays with no scene gets the demo room. In a room, all need the same scene."""
        return not self.headless and not self.in_room

    def as_json(self) -> dict[str, Any]:
        """Return the settings for a recording's header. No key is among them."""
        options = {key: value for key, value in asdict(self).items() if key != "interactable_ids"}
        return {key: str(value) if isinstance(value, Path) else value for key, value in options.items()}


def _read_viewpoint(text: str) -> Viewpoint:
    if named := _CAMERAS.get(text.strip().casefold()):
        return named
    try:
        # PowerShell turns the commas of an unquoted list into spaces.
        numbers = tuple(map(float, re.findall(r"[^\s,;()\[\]]+", text)))
    except ValueError:
        numbers = ()
    if len(numbers) != 6 or not all(abs(each) <= 1000 for each in numbers):
        raise XrappError(
            "--camera must be auto, first, third, or six numbers in metres that say from where and at what, "
            f"such as 2,1.6,3,0,1,0. It cannot be {text!r:.80}."
        )
    if math.dist(numbers[:3], numbers[3:]) < 1e-3:
        raise XrappError(
            f"--camera {text} looks at the point where it stands. Change the last three numbers."
        )
    return numbers
