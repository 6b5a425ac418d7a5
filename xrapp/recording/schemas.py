"""`ros2msg` definitions: written from the declarations, and read back from a file."""

import re
from typing import NamedTuple, TypeAlias

from xrapp.tracking.fields import Field, Many, One, Record

SEQUENCE = -1
_LINE = re.compile(r"(?:\w+/)*(\w+)(?:\[(\d{0,6})\])?\s+(\w+)", re.ASCII)


class Line(NamedTuple):
    """One field of a definition."""

    kind: str
    """A primitive or another type."""
    length: int
    """0 for one value, the length of an array, or `SEQUENCE`."""
    name: str


Types: TypeAlias = dict[str, tuple[Line, ...]]


def line_of(field: Field) -> Line:
    return _parse_line(_text_of(field))


def schema(record: Record) -> bytes:
    """Return the definition of a record, followed by those that it uses."""
    records = {record.name: record}
    for each in (waiting := [record]):
        for field in each.stored:
            if isinstance(field, One | Many) and field.type.name not in records:
                records[field.type.name] = field.type
                waiting.append(field.type)
    texts = {name: "\n".join(map(_text_of, each.stored)) for name, each in records.items()}
    used = (f"\n{'=' * 80}\nMSG: xrapp_msgs/{name}\n{text}" for name, text in list(texts.items())[1:])
    return (texts[record.name] + "".join(used) + "\n").encode()


def parse_schema(name: str, text: str) -> Types:
    """Return the types of a schema that begins with the one called `name`. Raise ValueError on a bad line."""
    types: dict[str, list[Line]] = {}
    for line in text.splitlines():
        line = line.partition("#")[0].strip()
        if line.startswith("MSG:"):
            name = line.rpartition("/")[2]
        elif line.strip("="):
            types.setdefault(name, []).append(_parse_line(line))
    return {name: tuple(lines) for name, lines in types.items()}


def _text_of(field: Field) -> str:
    if isinstance(field, One | Many):
        return f"{field.type.name}{'[]' * isinstance(field, Many)} {field.name}"
    return f"{field.type} {field.name}"


def _parse_line(text: str) -> Line:
    if not (found := _LINE.fullmatch(text)):
        raise ValueError(f"its schema has the line {text[:80]!r}")
    kind, length, name = found.groups()
    return Line(kind, 0 if length is None else int(length or SEQUENCE), name)
