"""An interactable of one's own: a lamp that a character walks up to and presses, as a tracked finger can."""

from collections.abc import Callable
from typing import Any

import xrapp


class Lamp(xrapp.Interactable):
    def __init__(self) -> None:
        super().__init__("lamp", point=(1.0, 1.2, -2.0))
        self.is_on = False

    def act(self, say: Callable[..., None]) -> None:
        self.is_on = not self.is_on
        say("lamp_switched", on=self.is_on)

    def shapes(self) -> list[xrapp.Shape]:
        x, y, z = self.point
        colour = (1.0, 0.9, 0.3) if self.is_on else (0.3, 0.3, 0.3)
        return [
            xrapp.Shape("sphere", xrapp.Pose((x, y, z - 0.08)), (0.16, 0.16, 0.16), colour),
            xrapp.Shape("cylinder", xrapp.Pose((x, y / 2, z - 0.08)), (0.03, y, 0.03)),
        ]

    # With these two, a recording that begins in mid-run replays with the lamp as it was.
    def snapshot(self) -> dict[str, Any]:
        return {"is_on": self.is_on}

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.is_on = snapshot["is_on"]


with xrapp.run(interactables=[Lamp()], command_line=True) as run:
    run.interact("lamp")
    event = run.wait_for("lamp_switched", timeout=15)
    print(f"After {run.state.time:.1f} s:", event)
    run.wait(0.3)
