"""`xrapp view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A recording, library, animation or other file.")],
    screenshot: Annotated[
        Path | None, Option(metavar="F.png", help="Write one picture instead of opening a window.")
    ] = None,
    at: Annotated[
        float | None, Option(metavar="SECONDS", help="The moment to show. A picture takes the middle.")
    ] = None,
    part: Annotated[
        str | None, Option("--part", "--clip", metavar="NAME", help="Which clip or part.")
    ] = None,
    avatar: Annotated[Path | None, Option(metavar="F", help="A glTF, GLB or VRM model to wear.")] = None,
    hand_mesh: Annotated[Path | None, Option(metavar="DIR", help="A folder of glTF hands.")] = None,
) -> None:
    """Look through a file, with a free camera and a timeline."""
    from xrapp.app.view.frame import view_file

    view_file(file, screenshot, at, part, avatar, hand_mesh)
