"""`xrapp info`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def command(file: Annotated[Path, Argument(metavar="FILE")]) -> None:
    """Say what a file holds."""
    from xrapp.app.describe import describe

    lines = describe(file)
    print(file)
    for line in lines:
        # Names come from files and peers, and must not steer the terminal.
        print("  " + "".join(each if each.isprintable() else " " for each in line))
