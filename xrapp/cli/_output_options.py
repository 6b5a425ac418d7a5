"""The option of every command that writes a file."""

from typing import Annotated

import typer

Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that xrapp did not write, or that was changed since.")
]
