"""`xrapp view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xrapp.cli._marker_options import Calibrate, Model, Units, Up
from xrapp.cli._output_options import Force

EXAMPLE = "xrapp view take.mcap"


def command(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A recording, library, animation, marker trial or limits file.")
    ],
    screenshot: Annotated[
        Path | None, Option(metavar="F.png", help="Write one picture instead of opening a window.")
    ] = None,
    at: Annotated[
        float | None, Option(metavar="SECONDS", help="The moment to show. A picture takes the middle.")
    ] = None,
    part: Annotated[
        str | None,
        Option("--part", "--clip", "--subject", metavar="NAME", help="Which clip, subject or part."),
    ] = None,
    avatar: Annotated[Path | None, Option(metavar="F", help="A glTF, GLB or VRM model to wear.")] = None,
    hand_mesh: Annotated[Path | None, Option(metavar="DIR", help="A folder of glTF hands.")] = None,
    model: Model = None,
    calibrate: Calibrate = None,
    units: Units = None,
    up: Up = None,
    force: Force = False,
) -> None:
    """Look through a file, with a free camera and a timeline."""
    from xrapp.fit.files import FitOptions
    from xrapp.tools.view.frame import view_file

    fitting = FitOptions(model, calibrate, units=units, up=up)
    view_file(file, screenshot, at, part, avatar, hand_mesh, fitting, force)
