"""Parsing TOML and JSON, with refusals that show the line and say what its writer probably meant."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from xrapp.errors import XrappError

MAX_KEY_PARTS = 32
"""tomllib's time and memory grow with the square of a dotted key's length."""

_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}"""
)
_LONG_NUMBER = re.compile(r"\b0[xob][\w]{1000}")
"""Python refuses to show such an integer, which a message would have to."""
_SHOWN = 80
_HINTS = (
    (r"[\u00a0\u2000-\u200b\u202f\u3000]", "It has a no-break or wide space. Type an ordinary one."),
    (r"[\u2018\u2019\u201c-\u201e]", "Type straight quotes, not curly ones."),
    (r"[\uff01-\uff5e\u2212]", "Type signs and digits in plain ASCII."),
    (r'"[^"]*\\', "Write / in place of \\ in a path."),
    (r"[=:]\s*-?\d+,\d|\d,0\d", "Write decimals with a point, as in 1.5."),
    (r"[\d\]]\s*;", "Put commas between the items of a list, and write decimals with a point."),
    (r"[=:]\s*(True|TRUE|False|FALSE)\b", "Write true and false in lower case."),
)
_TOML_HINTS = (
    *_HINTS,
    (r"^[^=\[\]]*$", "If it is a title or a note, begin it with #."),
    (r"""^[^="']*[^\x00-\x7f].*=|=\s*(?!true|false)[^\W\d]""", "Put the name or text in quotes."),
)
_JSON_HINTS = (
    *_HINTS,
    (r'^(#|//|[^{}\[\]":,\d]{3})', "JSON has no titles or comments. Remove it."),
    (r",\s*[}\]]", "Remove the comma after the last item."),
)


def parse_toml(text: str, source: str) -> dict[str, Any]:
    """Return the top level of TOML text that came from `source`."""
    try:
        if _LONG_KEY.search(text):
            raise RecursionError
        if _LONG_NUMBER.search(text):
            raise ValueError("a number has thousands of digits")
        return tomllib.loads(text)
    except RecursionError:
        raise XrappError(f"{source} nests its lists or tables too deeply.") from None
    except ValueError as error:
        place = re.search(r"at line (\d+), column (\d+)\)$", str(error))
        shown = _show(text.split("\n")[int(place[1]) - 1], int(place[2]), _TOML_HINTS) if place else ""
        raise XrappError(f"{source} is not valid TOML: {error}.{shown}") from None


def parse_json(text: str, source: str, parse_float: Callable[[str], float] | None = None) -> Any:
    """Return the value of JSON text that came from `source`."""
    try:
        return json.loads(text, parse_float=parse_float)
    except RecursionError:
        raise XrappError(f"{source} nests its lists or objects too deeply.") from None
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not text[error.pos :].strip():
            raise XrappError(f"{source} is cut: its JSON does not end. Export or copy it again.") from None
        start = error.pos - error.colno + 1
        shown = _show(text[start : error.pos + _SHOWN].partition("\n")[0], error.colno, _JSON_HINTS)
        place = f"line {error.lineno}, " if "\n" in text else ""
        raise XrappError(
            f"{source} is not valid JSON: {error.msg} (at {place}column {error.colno}).{shown}"
        ) from None
    except ValueError:
        raise XrappError(f"{source} is not valid JSON: a number has thousands of digits.") from None


def _show(line: str, column: int, hints: tuple[tuple[str, str], ...]) -> str:
    """Return the part of a line round `column`, and the first hint that suits it."""
    part = line[max(column - _SHOWN // 2, 0) :][:_SHOWN].strip()
    part = "".join(letter if letter.isprintable() or letter.isspace() else "?" for letter in part)
    hint = next((f"\n{hint}" for pattern, hint in hints if re.search(pattern, part)), "")
    return f" There it says: {part}{hint}"
