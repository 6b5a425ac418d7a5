"""How a prop is described to a room, and what a room's word on one means."""

from typing import Any

from xrapp.errors import XrappError
from xrapp.interact.prop import Prop
from xrapp.tracking.frame import Command
from xrapp.world.arguments import shape_of, words
from xrapp.world.shapes import Shape


def described(prop: Prop) -> dict[str, Any]:
    position, rotation = ([round(value, 5) for value in each] for each in prop.pose)
    look = {"shape": prop.kind, "size": prop.size, "colour": prop.colour}
    return {"id": prop.id, "position": position, "rotation": rotation, **look}


def changes_in(id: Any, look: Any) -> dict[str, Shape | None]:
    """Return a prop's shape, or None if it is removed. A peer's nonsense changes nothing."""
    try:
        return {words("id", id): None if look is None else shape_of(**look)}
    except (XrappError, TypeError):
        return {}


def recorded_changes_in(command: Command) -> dict[str, Shape | None]:
    """The same for a recording made under version 1 of the protocol, where peers' events carried props."""
    arguments = command.arguments
    if "origin" in arguments:
        return {}
    try:
        name, data = arguments["name"], arguments["data"]
        added = {"prop_added": [data], "props_known": data.get("added", ())}.get(name, ())
        removed = {"prop_removed": [data.get("id")], "props_known": data.get("removed", ())}.get(name, ())
        changes: dict[str, Shape | None] = {}
        for look in added:
            look.pop("person", None)
            changes |= changes_in(look.pop("id"), look)
        for id in removed:
            changes |= changes_in(id, None)
    except (TypeError, KeyError, AttributeError):
        return {}
    return changes
