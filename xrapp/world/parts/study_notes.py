"""Commands of a study that only become events. Those that name no person stay on this machine."""

from collections.abc import Callable

from xrapp.world.part import Part
from xrapp.world.state import Event


class StudyNotes(Part):
    name, order = "study_notes", 1

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            "sound": lambda tick, /, **data: tick.events.append(Event.of("sound", **data)),
            "details": lambda tick, /, **data: tick.events.append(Event.of("details", **data)),
            "recording_status": lambda tick, on: tick.say("recording_status", on=on),
        }
