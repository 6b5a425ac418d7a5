"""The names and data of xrapp's own events, so that a script does not wait for a mistyped one in silence."""

import difflib
from typing import Any

from xrapp.errors import XrappError, suggest, warn
from xrapp.rig.humanoid import Side
from xrapp.world.characters.orders import ACTIONS

_VISITS = ("start", "end", "failed", "cancelled", "replaced")
EVENT_NAMES = frozenset(
    (
        *(f"{gesture}_{edge}" for gesture in ("pinch", "grip", "point") for edge in ("start", "end")),
        *(f"{who}interaction_{step}" for who in ("", "character_") for step in _VISITS),
        *(action.ending for action in ACTIONS.values()),
        *(f"character_{what}" for what in ("added", "removed", "directed", "failed", "cancelled")),
        "avatar_loaded",
        *(
            "hand_found",
            "hand_lost",
            "touched",
            "button_pressed",
            "origin_jump",
            "contact_start",
            "contact_end",
        ),
        *("question", "answer", "key", "sound_on", "sounds_stopped"),
        *("stimulus_on", "stimulus_off", "stimulus_missed"),
        *(f"prop_{what}" for what in ("grabbed", "released", "added", "removed")),
        *(f"door_{what}" for what in ("grabbed", "released", "opened", "closed", "locked")),
        *(f"colocation_{what}" for what in ("asked", "touch", "done", "lost", "residual")),
        *(f"subject_{what}" for what in ("calibrated", "found", "lost")),
        *(f"{what}_status" for what in ("device", "recording", "room", "stage")),
        *("mark", "message", "details", "sound", "haptic", "record", "command_failed"),
        *("peer_joined", "peer_left", "stage_aligned", "message_sent", "room_changed"),
        *("shared", "undelivered", "distortion", "lsl_marker", "trial_start", "trial_end"),
    )
)

_HAND_KEYS = {
    "pinch": ("hand", "person"),
    "grip": ("hand", "person"),
    "point": ("hand", "person"),
    "hand": ("hand", "person"),
    "contact": ("id", "hand", "finger", "point", "person"),
}
"""The data of the events that a hand raises, by the first word of their names."""
_CHOICES = {"hand": ("left", "right"), "finger": ("thumb", "index", "middle", "ring", "little", "palm")}


def as_raised(name: str, data: dict[str, Any]) -> dict[str, Any]:
    """Spell the wanted `data` as the event does, and refuse what it could never have.

    Otherwise a table of conditions that says "Left" would turn every response into a timeout.
    """
    if name == "key" and "key" in data:
        return data | {"key": str(data["key"]).lower()}
    subject, data = name.partition("_")[0], dict(data)
    if name not in EVENT_NAMES or subject not in (*_HAND_KEYS, "prop", "door", "button"):
        return data
    for key, value in data.items():
        if key not in _HAND_KEYS.get(subject, data):
            raise XrappError(f"{name} has no {key!r}. {suggest(key, _HAND_KEYS[subject])}")
        if key in _CHOICES:
            data[key] = value.label if isinstance(value, Side) else str(value).lower()
            if data[key] not in _CHOICES[key]:
                raise XrappError(f"{key} cannot be {value!r:.80}. {suggest(data[key], _CHOICES[key])}")
    return data


def warn_if_unknown(name: str) -> None:
    """It is no error, since a peer's own interactable may raise any name."""
    if name not in EVENT_NAMES:
        nearest = difflib.get_close_matches(name.casefold(), sorted(EVENT_NAMES), n=1)
        stems = sorted(each for each in EVENT_NAMES if each == f"{name.casefold()}_start")
        guess = "".join(f" Did you mean {each!r}?" for each in stems or nearest)
        warn(f"xrapp raises no event {name!r}.{guess} For a mark, write wait_for('mark', label={name!r}).")
