"""The names of xrapp's own events, so that a script does not wait for a mistyped one in silence."""

import difflib

from xrapp.errors import warn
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
        *("shared", "undelivered", "trial_start", "trial_end"),
    )
)


def warn_if_unknown(name: str) -> None:
    """It is no error, since a peer's own interactable may raise any name."""
    if name not in EVENT_NAMES:
        nearest = difflib.get_close_matches(name.casefold(), sorted(EVENT_NAMES), n=1)
        stems = sorted(each for each in EVENT_NAMES if each == f"{name.casefold()}_start")
        guess = "".join(f" Did you mean {each!r}?" for each in stems or nearest)
        warn(f"xrapp raises no event {name!r}.{guess} For a mark, write wait_for('mark', label={name!r}).")
