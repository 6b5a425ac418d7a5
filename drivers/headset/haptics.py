"""Which of a State's events the local person feels, and how."""

from collections.abc import Iterator

from xrapp.rig.humanoid import Side
from xrapp.world.state import State

_PULSES = {
    "grip_start": (0.015, 0.2),
    "prop_grabbed": (0.04, 0.6),
    "prop_released": (0.02, 0.3),
    "door_grabbed": (0.04, 0.6),
    "door_released": (0.02, 0.3),
    "door_locked": (0.12, 0.9),
    "button_pressed": (0.03, 0.7),
    "haptic": (0.1, 0.5),
}
"""Seconds and strength, unless a `haptic` event gives its own."""
_LONGEST = 10.0


def pulses(state: State) -> Iterator[tuple[Side, float, float]]:
    """Yield a side, seconds and a strength from 0 to 1 for each. Later ones replace earlier ones."""
    for event in sorted(
        (each for each in state.events if each.name in _PULSES), key=lambda e: _PULSES[e.name]
    ):
        data, (seconds, strength) = event.data, _PULSES[event.name]
        if data.get("person", state.me.name) != state.me.name:
            continue
        hand = data.get("hand")
        if event.name == "haptic":
            seconds, strength, hand = (
                data.get("seconds", seconds),
                data.get("strength", strength),
                hand or "both",
            )
        if all(isinstance(each, int | float) and each > 0 for each in (seconds, strength)):
            for side in Side:
                if hand in (side.label, "both"):
                    yield side, min(seconds, _LONGEST), min(strength, 1.0)
