"""Commands that change nothing and become events, so that recordings, rooms and scripts hear of them."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from xrapp.tracking.shared import OWNER_KEY
from xrapp.world.part import Part
from xrapp.world.state import Event
from xrapp.world.tick import Tick

_OWN = (
    *("mark", "message_sent", "room_changed", "record", "recording_status", "haptic", "undelivered"),
    *("trial_start", "trial_end"),
)
"""These get the local person's name, and so reach the whole room."""
_REPORTED = (
    "avatar_loaded",
    "message",
    "peer_joined",
    "peer_left",
    "room_status",
    "device_status",
    "sound",
    "details",
    "lsl_marker",
    *("key", "sound_on", "sounds_stopped", "stimulus_on", "stimulus_off", "stimulus_missed"),
)


class Notices(Part):
    name = "notices"

    def commands(self) -> dict[str, Callable[..., None]]:
        return {
            **{name: partial(_say, name) for name in _OWN},
            **{name: partial(_report, name) for name in _REPORTED},
            "peer_event": _repeat,
        }


def _say(name: str, tick: Tick, /, **data: Any) -> None:
    tick.say(name, **data)


def _report(name: str, tick: Tick, /, **data: Any) -> None:
    tick.report(name, **data)


def _repeat(tick: Tick, sender: str, name: str, data: Any, origin: object = None) -> None:
    """Raise a peer's event here. Its `person` is who sent it, whatever it claims, or a character of theirs.

    A merge reads `origin`.
    """
    details = data if isinstance(data, dict) else {}
    people = (tick.me.name, *(peer.name for peer in tick.frame.peers))
    if OWNER_KEY in details:
        details = details | {OWNER_KEY: sender}
    if OWNER_KEY not in details or details.get("person", sender) in people:
        details = details | {"person": sender}
    tick.events.append(Event(name, json.dumps(details, ensure_ascii=False)))
