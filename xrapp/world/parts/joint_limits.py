"""The joint limits in force. They arrive as plain data, so that a recording replays without their file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xrapp.errors import XrappError, suggest
from xrapp.fit.ball_limits import BallLimit, humanoid_limits
from xrapp.fit.limits.choice import choose_limits, solver_limits
from xrapp.formats.limits_file import limit_from_data, limit_to_data
from xrapp.rig.limits.anatomy import builtin_shoulders
from xrapp.rig.limits.joints import BALL_JOINTS, SHOULDERS
from xrapp.rig.limits.kinds import UNLIMITED
from xrapp.snapshot import Snapshot
from xrapp.tracking.frame import Command
from xrapp.world.part import Part, Tick

if TYPE_CHECKING:
    from xrapp.world.world import World

_MARKER_CHOICES = ("none", "box", "joints")


def limits_command(choice: str | Path) -> Command:
    """Return the command that puts `--limits none|box|cone|FILE` in force."""
    joints, markers = choose_limits(choice), solver_limits(choice)
    return Command.of(
        "limits",
        joints={joint: limit_to_data(limit) for joint, limit in joints.items()},
        markers=markers if isinstance(markers, str) else "joints",
    )


class JointLimits(Part):
    """The local body's elbows keep to the shoulders' limits, and marker subjects to `for_markers`."""

    name, order = "limits", 1

    def __init__(self, world: "World") -> None:
        super().__init__(world)
        self._take({}, "box")

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"limits": lambda tick, **arguments: self._take(**arguments)}

    def steer(self, tick: Tick) -> None:
        self.world.me.animator.limit_shoulders(self._shoulders)

    def snapshot(self) -> Snapshot:
        return {
            "joints": {joint: limit_to_data(each) for joint, each in self._joints.items()},
            "markers": self._markers,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._take(snapshot["joints"], snapshot["markers"])

    def _take(self, joints: Mapping[str, Any], markers: str = "joints") -> None:
        """`markers` gives the marker solver no limits, its model's box, or that and those of `joints`."""
        if markers not in _MARKER_CHOICES:
            raise XrappError(f"There is no choice {markers!r}. {suggest(str(markers), _MARKER_CHOICES)}")
        limits = {joint: limit_from_data(data) for joint, data in dict(joints).items()}
        for joint in limits.keys() - BALL_JOINTS.keys():
            raise XrappError(f"{joint!r} is no joint that can have limits. {suggest(joint, BALL_JOINTS)}")
        self._joints, self._markers = limits, markers
        self.for_markers: str | list[BallLimit] = humanoid_limits(limits) if markers == "joints" else markers
        """What the marker solver takes as its limits."""
        left, right = (UNLIMITED, UNLIMITED) if markers == "none" else builtin_shoulders()
        self._shoulders = (limits.get(SHOULDERS[0], left), limits.get(SHOULDERS[1], right))
