"""`xrapp info`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

EXAMPLE = "xrapp info take.mcap"


def command(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A recording, capture, clip, model, marker file or .npz.")
    ],
) -> None:
    """Say what a file holds."""
    from xrapp.tools.describe import describe

    lines = describe(file)
    print(file)
    for line in lines:
        # Names come from files and peers, and must not steer the terminal.
        print("  " + "".join(each if each.isprintable() else " " for each in line))
