"""The limits on the local body's shoulders. They arrive as plain data, so a replay needs no file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from xrapp.fit.limits.choice import choose_limits
from xrapp.formats.limits_file import limit_from_data, limit_to_data
from xrapp.rig.limits.anatomy import builtin_shoulders
from xrapp.rig.limits.joints import SHOULDERS
from xrapp.rig.limits.kinds import UNLIMITED
from xrapp.snapshot import keys
from xrapp.tracking.frame import Command
from xrapp.world.part import Context, Part
from xrapp.world.tick import Tick


def limits_command(choice: str | Path) -> Command:
    """Return the command that puts `--limits none|box|cone|FILE` in force for the arms."""
    limits = choose_limits(choice) or dict.fromkeys(SHOULDERS, UNLIMITED)
    return Command.of(
        "limits", shoulders=[limit_to_data(limits[j]) if j in limits else None for j in SHOULDERS]
    )


class JointLimits(Part):
    """The command `limits` takes `shoulders`: for each side `limit_to_data`, or None for the built-in one."""

    name = "limits"
    stored = keys(shoulders="_data")

    def __init__(self, world: Context) -> None:
        super().__init__(world)
        self._take((None, None))

    @property
    def is_idle(self) -> bool:
        return not any(self._is_own)

    def commands(self) -> dict[str, Callable[..., None]]:
        return {"limits": lambda tick, shoulders: self._take(shoulders)}

    def steer(self, tick: Tick) -> None:
        # Each tick, because the person gets a new animator with each new library.
        self.world.me.animator.limit_shoulders(self._shoulders)

    @property
    def _data(self) -> Sequence[Mapping[str, Any] | None]:
        return [limit_to_data(each) if own else None for each, own in zip(self._shoulders, self._is_own)]

    @_data.setter
    def _data(self, shoulders: Sequence[Mapping[str, Any] | None]) -> None:
        self._take(shoulders)

    def _take(self, shoulders: Sequence[Mapping[str, Any] | None]) -> None:
        pairs = zip(shoulders, builtin_shoulders(), strict=True)
        left, right = (builtin if data is None else limit_from_data(data) for data, builtin in pairs)
        self._shoulders, self._is_own = (left, right), [data is not None for data in shoulders]
