"""The options of every command that reads a marker file."""

from typing import Annotated

import typer

Units = Annotated[
    str | None, typer.Option(metavar="m|cm|mm|in", help="The marker file's unit, if it is found wrongly.")
]
Up = Annotated[
    str | None, typer.Option(metavar="Y|Z|X|-Y...", help="The marker file's up axis, if it is found wrongly.")
]
