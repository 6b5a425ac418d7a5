"""Options that name a person, a room or a clip."""

from typing import Any

import typer


def name_option(help: str) -> Any:
    return typer.Option(help=help, metavar="NAME", show_default=False, callback=_as_typed)


def _as_typed(value: str | None) -> str | None:
    """Under an ASCII locale, an argument holds its UTF-8 bytes as surrogates, which no file can store."""
    return value and value.encode(errors="surrogateescape").decode(errors="replace")
