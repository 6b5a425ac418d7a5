"""The events by which the members of a room agree on which props there are."""

from collections.abc import Mapping
from typing import Any

from xrapp.errors import XrappError
from xrapp.interact.prop import Prop
from xrapp.world.arguments import shape_of, words
from xrapp.world.shapes import Shape
from xrapp.world.state import Event

NEWS = ("prop_added", "prop_removed", "props_known", "peer_joined")


def described(prop: Prop) -> dict[str, Any]:
    position, rotation = ([round(value, 5) for value in each] for each in prop.pose)
    look = {"shape": prop.kind, "size": prop.size, "colour": prop.colour}
    return {"id": prop.id, "position": position, "rotation": rotation, **look}


def differences(props: Mapping[str, Prop], scene: Mapping[str, Shape]) -> dict[str, Any]:
    """Return the data of `props_known`, or nothing where the props are the scene's."""
    added = [described(prop) for id, prop in props.items() if id not in scene]
    removed = [id for id in scene if id not in props]
    return {"added": added, "removed": removed} if added or removed else {}


def changes_in(event: Event, my_name: str) -> tuple[dict[str, Shape], list[str]]:
    """Return what a peer's event adds and removes. Our own, and one that makes no sense, change nothing."""
    data = event.data
    if data.pop("person", my_name) == my_name:
        return {}, []
    news = {"prop_added": {"added": [data]}, "prop_removed": {"removed": [data.get("id")]}}
    changes: Any = news.get(event.name, data)
    try:
        added = {words("id", look.pop("id")): shape_of(**look) for look in changes.get("added", ())}
        return added, [words("id", id) for id in changes.get("removed", ())]
    except (XrappError, TypeError, KeyError, AttributeError):
        return {}, []
