"""The options of every command that reads a marker file."""

from pathlib import Path
from typing import Annotated

import typer

Units = Annotated[
    str | None,
    typer.Option(metavar="m|dm|cm|mm|in|ft", help="The marker file's unit, if it is found wrongly."),
]
Up = Annotated[
    str | None, typer.Option(metavar="Y|Z|X|-Y...", help="The marker file's up axis, if it is found wrongly.")
]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="A built-in model, a model file, a name map or an .osim. Default: by labels.",
    ),
]
Calibrate = Annotated[
    Path | None,
    typer.Option(metavar="TRIAL", help="Take bone lengths and marker offsets from this trial, not each one."),
]
