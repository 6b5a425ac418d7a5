"""The `ros2msg` definitions of the recorded types, which a recording carries for other readers."""

import re

from xrapp.recording.cdr import Fixed

_TYPES: dict[str, str] = {}


def declare(name: str, *fields: str) -> None:
    """Declare a type by its lines."""
    _TYPES[name] = "\n".join(fields)


def define(name: str, fixed: str, *rest: str) -> Fixed:
    """Declare a type that begins with fields of fixed size, parted by "; ", and return those."""
    fields = Fixed(fixed.replace("; ", "\n"))
    declare(name, fields.text, *rest)
    return fields


def schema(name: str) -> bytes:
    """Return the `ros2msg` definition of a type, followed by those that it uses."""
    names = [name]
    for each in names:
        names += [
            used for used in dict.fromkeys(re.findall(r"^[A-Z]\w+", _TYPES[each], re.M)) if used not in names
        ]
    used = (f"\n{'=' * 80}\nMSG: xrapp_msgs/{each}\n{_TYPES[each]}" for each in names[1:])
    return (_TYPES[name] + "".join(used) + "\n").encode()
