"""When each stimulus was on the display, from the display's own account of its images."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from xrapp.tracking.driver import Presented
from xrapp.tracking.frame import Command
from xrapp.world.state import State

NO_DISPLAY = "none"

_PATIENCE = 1.0
"""Seconds after a stimulus has ended for which a display's word of it is awaited."""


@dataclass(slots=True)
class _Watched:
    id: str
    number: int
    source: str
    start: float
    end: float
    """The times of the first and the latest State that hold it."""
    first: float = math.nan
    last: float = math.nan
    gone: float = math.nan
    """The display times of the first and the last image that hold it, and of the one after that."""
    images: int = 0


class Onsets:
    """It ends each stimulus with `stimulus_off` or `stimulus_missed`, as commands that a replay keeps."""

    def __init__(self, display: str) -> None:
        self.display = display
        self._watched: dict[int, _Watched] = {}
        self._commands: list[Command] = []

    @property
    def is_watching(self) -> bool:
        return bool(self._watched)

    @property
    def is_pending(self) -> bool:
        return bool(self._commands)

    def observe(self, state: State, images: Iterable[Presented], time_of: Callable[[float], float]) -> None:
        """Note a tick, and the images since the last. `time_of` gives an instant's time in the run."""
        for each in state.stimuli:
            if each.number not in self._watched:
                self._watched[each.number] = _Watched(
                    each.id, each.number, each.source, state.time, state.time
                )
            self._watched[each.number].end = state.time
        if self.display == NO_DISPLAY:
            images = [Presented(state.time, math.nan)]
        for image in images if self._watched else ():
            shown = time_of(image.instant)
            self._note(image, image.state_time if math.isnan(shown) else shown)
        for watched in [each for each in self._watched.values() if state.time - each.end > _PATIENCE]:
            self._settle(watched)

    def finish(self) -> None:
        """Give an account of what is still shown, since the run ends."""
        for watched in list(self._watched.values()):
            self._settle(watched)

    def take_commands(self) -> tuple[Command, ...]:
        commands, self._commands = tuple(self._commands), []
        return commands

    def _note(self, image: Presented, shown: float) -> None:
        for each in list(self._watched.values()):
            is_due = each.start <= image.state_time <= each.end
            if is_due and not image.is_blank and each.number not in image.lacking:
                if not each.images:
                    each.first = shown
                    self._say("stimulus_on", each, shown, source=each.source, late=round(image.late, 6))
                each.last, each.gone, each.images = shown, math.nan, each.images + 1
                continue
            if each.images and math.isnan(each.gone):
                each.gone = shown
            if image.state_time > each.end:
                self._settle(each)

    def _settle(self, each: _Watched) -> None:
        del self._watched[each.number]
        if not each.images:
            self._say("stimulus_missed", each, each.start, source=each.source, reason="no image held it")
            return
        is_known = not math.isnan(each.gone)
        self._say(
            "stimulus_off",
            each,
            each.gone if is_known else each.last,
            seconds=round(each.gone - each.first, 9) if is_known else None,
            last=round(each.last - each.first, 9),
            images=each.images * (self.display != NO_DISPLAY),
        )

    def _say(self, name: str, each: _Watched, time: float, **data: Any) -> None:
        data |= {
            "display": self.display,
            "drawn": bool(name != "stimulus_missed" and self.display != NO_DISPLAY),
        }
        self._commands.append(replace(Command.of(name, id=each.id, number=each.number, **data), time=time))
