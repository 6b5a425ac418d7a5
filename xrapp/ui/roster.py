"""Who in a room is tracked, recording and lined up, as an experimenter is shown it."""

import math
from contextlib import suppress

from xrapp.hands.hand import HandStatus
from xrapp.rig import humanoid
from xrapp.rig.body import Source
from xrapp.tracking.person import Person
from xrapp.world.state import Event, State

PARTS = ("head", "left", "right")

_SILENT_SECONDS = 0.5
_COLOCATION_STEPS = {
    "colocation_touch": "touching the second mark",
    "colocation_done": "lined up",
    "colocation_lost": "no longer lined up",
}


def lost_parts(person: Person) -> tuple[str, ...]:
    """Return which of `PARTS` no device tracks. A hand on a controller counts as tracked."""
    body = person.body
    has_head = person.head is not None and (body is None or body.source[humanoid.HEAD] != Source.INFERRED)
    hands = (shown is not None and shown.status != HandStatus.LOST for shown in person.real_hands)
    return tuple(part for part, is_tracked in zip(PARTS, (has_head, *hands)) if not is_tracked)


class Roster:
    """What the States have told of each other person in the room."""

    def __init__(self) -> None:
        self.lost: dict[str, dict[str, float]] = {}
        """For each player, the seconds for which each lost part has been so."""
        self.recording: dict[str, bool] = {}
        self.lining_up: dict[str, str] = {}
        """How far each has come, or their residual."""
        self._observers: set[str] = set()
        self._heard: dict[str, tuple[float, float]] = {}
        self._time = math.nan

    def observe(self, state: State) -> None:
        for event in state.events:
            with suppress(KeyError, TypeError, ValueError):
                self._hear(event)
        dt, self._time = max(0.0, state.time - self._time), state.time
        players = [person for person in state.others if person.name not in self._observers]
        for person in players:
            if person.name not in self._heard or person.time != self._heard[person.name][0]:
                self._heard[person.name] = (person.time, state.time)
        self.lost = {
            person.name: {
                part: self.lost.get(person.name, {}).get(part, 0.0) + dt for part in self._lost(person)
            }
            for person in players
        }

    def _lost(self, person: Person) -> tuple[str, ...]:
        """Someone whose poses have stopped coming is shown frozen, which must not pass for tracked."""
        return PARTS if self._time - self._heard[person.name][1] > _SILENT_SECONDS else lost_parts(person)

    def _hear(self, event: Event) -> None:
        name = event.name
        if name in ("peer_joined", "peer_left") and "person" not in (data := event.data):
            self._observers.discard(data["name"])
            for known in (self.recording, self.lining_up, self._heard):
                known.pop(data["name"], None)
            if data.get("observer"):
                self._observers.add(data["name"])
        elif name == "recording_status":
            self.recording[event.data["person"]] = bool(event.data["on"])
        elif name == "colocation_asked":
            self.lining_up = dict.fromkeys(self.lost, "touching the first mark")
        elif name == "colocation_residual":
            data = event.data
            self.lining_up[data["person"]] = f"{1000 * float(data['metres']):.0f} mm from {data['other']}"
        elif name in _COLOCATION_STEPS:
            self.lining_up[event.data["person"]] = _COLOCATION_STEPS[name]
