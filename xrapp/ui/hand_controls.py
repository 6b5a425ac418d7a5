"""What the local person's hands can ask of the app: the wrist menu and teleporting.

They read States and send commands, so they stand outside the World, and a recording holds what they did.
"""

import math
from collections.abc import Callable, Iterable, Sequence

from xrapp.render.overlay import Overlay
from xrapp.tracking.driver import Display, Driver
from xrapp.tracking.frame import Command
from xrapp.ui.teleport import Teleport
from xrapp.ui.wrist_menu import WristMenu
from xrapp.world.shapes import Shape
from xrapp.world.solid_models import SolidModel
from xrapp.world.state import State

HEADSET_HELP = {
    "Point, then pinch": "teleport",
    "Look at a palm": "recentre, height, record",
    "Sticks": "left walks, right turns",
    "F4": "show their view, or watch them",
}
_LONGEST_STEP = 0.1
"""Seconds. A stall must not complete a press."""


def are_hands_live(drivers: Sequence[Driver], inputs: Iterable[str]) -> bool:
    """Whether someone moves the hands now. A replayed recording's Frames hold its commands already."""
    if any(spec.lower().endswith(".mcap") for spec in inputs) or not all(d.hand_controls for d in drivers):
        return False
    return any(isinstance(each, Display) for each in drivers) or not any(each.finite for each in drivers)


class HandControls:
    def __init__(
        self,
        shapes: Iterable[Shape],
        is_recording: Callable[[], bool],
        enabled: bool = True,
        solids: Sequence[SolidModel] = (),
    ) -> None:
        self.enabled = enabled
        self.menu, self._teleport = WristMenu(is_recording), Teleport(shapes, solids)
        self._time, self._jumps = math.nan, 0

    def step(self, state: State) -> list[Command]:
        dt = min(state.time - self._time, _LONGEST_STEP) if state.time > self._time else 0.0
        has_jumped, self._time, self._jumps = state.me.jumps != self._jumps, state.time, state.me.jumps
        if not self.enabled:
            return []
        commands = [self.menu.step(dt, state)]
        # The finger that presses a button points too.
        if self.menu.buttons or state.panels or has_jumped:
            self._teleport.cancel()
        else:
            commands.append(self._teleport.step(dt, state))
        return [command for command in commands if command is not None]

    def draw(self, overlay: Overlay) -> None:
        if self.enabled:
            self.menu.draw(overlay)
            self._teleport.draw(overlay)
