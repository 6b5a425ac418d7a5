"""`xrapp convert`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from xrapp.cli._marker_options import Units, Up
from xrapp.cli._output_options import Force

EXAMPLE = "xrapp convert take.mcap take.csv"


def command(
    inputs: Annotated[list[Path], Argument(metavar="IN", help="A file, or several recordings of one room.")],
    output: Annotated[Path, Argument(metavar="OUT", help=".npz, .csv, .bvh, .glb, .c3d, .trc or .mcap")],
    raw: Annotated[bool, Option("--raw", help="What each device reported, at its own rate.")] = False,
    person: Annotated[str | None, Option(metavar="NAME", help="Whose body goes to .bvh or .glb.")] = None,
    clip: Annotated[str | None, Option(metavar="NAME", help="Which clip, of a file with several.")] = None,
    units: Units = None,
    up: Up = None,
    force: Force = False,
    rigid: Annotated[bool, Option("--rigid", help="Give a .bvh or .glb bones of fixed length.")] = False,
    avatar: Annotated[
        Path | None, Option(metavar="F", help="The model in a .glb, if not the one worn.")
    ] = None,
    bids: Annotated[bool, Option("--bids", help="Add each input to the Motion-BIDS folder OUT.")] = False,
) -> None:
    """Convert recordings, captures, clips and marker files, by extension."""
    from xrapp.files import expand_patterns
    from xrapp.tools.convert import convert

    options: dict[str, Any] = {"person": person, "clip": clip, "units": units, "up": up, "avatar": avatar}
    for path in convert(
        expand_patterns(inputs), output, raw=raw, force=force, rigid=rigid, bids=bids, **options
    ):
        print(f"Wrote {path}")
