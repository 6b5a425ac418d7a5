"""The actions that controllers are read through, and their bindings. They last as long as the instance."""

from contextlib import suppress
from typing import Any

import xr

from xrapp.rig.humanoid import Side

from .api import Api, CallError, array_of

_Type = xr.ActionType
_TYPES = {
    **dict.fromkeys(("grip", "aim"), _Type.POSE_INPUT),
    **dict.fromkeys(("trigger", "squeeze"), _Type.FLOAT_INPUT),
    **dict.fromkeys(("primary", "secondary", "menu", "stick_click"), _Type.BOOLEAN_INPUT),
    **dict.fromkeys(("thumb_rests", "index_rests"), _Type.BOOLEAN_INPUT),
    "stick": _Type.VECTOR2F_INPUT,
    "vibrate": _Type.VIBRATION_OUTPUT,
}
_EVERY = [("grip", "input/grip/pose"), ("aim", "input/aim/pose"), ("vibrate", "output/haptic")]
# With only two buttons, the menu button squeezes: that points, so that such a controller can teleport.
_SIMPLE = [*_EVERY, ("trigger", "input/select/click"), ("squeeze", "input/menu/click")]


def _touch(side: Side) -> list[tuple[str, str]]:
    first, second = ("xy", "ab")[side]
    return [
        *_EVERY,
        ("trigger", "input/trigger/value"),
        ("squeeze", "input/squeeze/value"),
        ("stick", "input/thumbstick"),
        ("stick_click", "input/thumbstick/click"),
        ("primary", f"input/{first}/click"),
        ("secondary", f"input/{second}/click"),
        ("index_rests", "input/trigger/touch"),
        *(("thumb_rests", f"input/{part}/touch") for part in (first, second, "thumbstick", "thumbrest")),
        *([("menu", "input/menu/click")] if side == Side.LEFT else []),  # The right one is the system's.
    ]


_PROFILES = {
    "oculus/touch_controller": [_touch(side) for side in Side],
    "khr/simple_controller": [_SIMPLE, _SIMPLE],
}


class Actions:
    def __init__(self, api: Api, with_gaze: bool = False) -> None:
        self.hands = [api.path(f"/user/hand/{side.label}") for side in Side]
        self.set = api.create(xr.ActionSet, api.instance, xr.ActionSetCreateInfo("xrapp", "xrapp"))
        self.by_name = {name: self._create(api, name, kind) for name, kind in _TYPES.items()}
        for profile, sides in _PROFILES.items():
            bindings = [
                xr.ActionSuggestedBinding(self.by_name[name], api.path(f"/user/hand/{side.label}/{part}"))
                for side in Side
                for name, part in sides[side]
            ]
            suggestion = xr.InteractionProfileSuggestedBinding(
                api.path(f"/interaction_profiles/{profile}"),
                suggested_bindings=array_of(xr.ActionSuggestedBinding, bindings),
            )
            with suppress(CallError):  # A runtime that refuses one profile still has the other, and hands.
                api.xrSuggestInteractionProfileBindings(api.instance, suggestion)
        self.gaze: Any = None
        """The eyes' pose action, if it is wanted and the runtime takes it."""
        if with_gaze:
            with suppress(CallError):
                self.gaze = self._bind_gaze(api)

    def _bind_gaze(self, api: Api) -> Any:
        info = xr.ActionCreateInfo("gaze", _Type.POSE_INPUT, localized_action_name="Gaze")
        action = api.create(xr.Action, self.set, info)
        binding = xr.ActionSuggestedBinding(action, api.path("/user/eyes_ext/input/gaze_ext/pose"))
        suggestion = xr.InteractionProfileSuggestedBinding(
            api.path("/interaction_profiles/ext/eye_gaze_interaction"),
            suggested_bindings=array_of(xr.ActionSuggestedBinding, [binding]),
        )
        api.xrSuggestInteractionProfileBindings(api.instance, suggestion)
        return action

    def _create(self, api: Api, name: str, kind: Any) -> Any:
        info = xr.ActionCreateInfo(
            action_name=name,
            action_type=kind,
            subaction_paths=array_of(xr.Path, self.hands),
            localized_action_name=name.replace("_", " ").capitalize(),
        )
        return api.create(xr.Action, self.set, info)
