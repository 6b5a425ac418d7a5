"""Hand-held controllers."""

from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Any

from xrapp.spatial import blend
from xrapp.spatial.pose import Pose
from xrapp.tracking.fields import POSE, SIDE, Column, Number, One, Pair, Record
from xrapp.tracking.stream import Stream, Table
from xrapp.tracking.streams.hands import FASTEST


class Button(IntFlag):
    NONE = 0
    PRIMARY = 1
    """A or X."""
    SECONDARY = 2
    MENU = 4
    STICK = 8
    THUMB_RESTS = 16
    INDEX_RESTS = 32


@dataclass(slots=True)
class Controller:
    """A hand-held controller in tracking space. It poses its hand; its stick arrives as `Intent`."""

    grip: Pose
    """OpenXR's grip pose: -Z along the handle from the little finger to the thumb, +X to the right."""
    aim: Pose
    trigger: float = 0.0
    squeeze: float = 0.0
    buttons: Button = Button.NONE


def _controller(side: int, buttons: int, **fields: Any) -> Controller:
    return Controller(buttons=Button(buttons), **fields)


def _blend(a: Controller, b: Controller, share: float, seconds: float) -> Controller:
    """A press counts from its own sample, so only the poses move."""
    if blend.is_jump(a.grip, b.grip, seconds, FASTEST):
        return a
    return replace(a, grip=blend.poses(a.grip, b.grip, share), aim=blend.poses(a.aim, b.aim, share))


_CONTROLLER = Record(
    "Controller",
    _controller,
    (
        Number("trigger", column=Column("trigger", ("trigger",), 4)),
        Number("squeeze", column=Column("squeeze", ("squeeze",), 4)),
        Number("buttons", "uint32", column=Column("buttons", ("buttons",), 0)),
        SIDE,
        One("grip", POSE),
        One("aim", POSE, prefix="aim_"),
    ),
)
_IN_TABLE = ("position", "rotation", "trigger", "squeeze", "buttons", "aim_position", "aim_rotation")

CONTROLLERS = Stream(
    "controller",
    Pair("controllers", _CONTROLLER),
    (Table("controllers", tuple(map(_CONTROLLER.column, _IN_TABLE))),),
    blend=_blend,
)
