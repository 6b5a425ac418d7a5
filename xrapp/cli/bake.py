"""`xrapp bake`."""

from pathlib import Path
from typing import Annotated

import typer

from xrapp.cli._marker_options import Calibrate, Model, Units, Up
from xrapp.cli._output_options import Force

EXAMPLE = "xrapp bake my_clips -o mine.npz"


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="BVH, glTF, GLB, FBX or marker files, or folders to search."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="LIBRARY", help="The .npz file to write.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Stop at a bad file in a folder.")] = False,
    model: Model = None,
    calibrate: Calibrate = None,
    units: Units = None,
    up: Up = None,
    force: Force = False,
) -> None:
    """Turn animation files into a motion library, and report what was decided for each."""
    from xrapp.errors import warn
    from xrapp.fit.files import FitOptions
    from xrapp.tools.fit.baking import bake_with_trials

    baked = bake_with_trials(paths, output, strict, FitOptions(model, calibrate, units=units, up=up), force)
    print(*baked.report, "", f"Wrote {output}", sep="\n")
    print(*(f"  {line}" for line in baked.library.describe()), sep="\n", flush=True)
    for message in baked.refused.values():
        warn(f"Left out: {message}")
