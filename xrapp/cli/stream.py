"""`xrapp stream`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from xrapp.cli._marker_options import Units, Up

EXAMPLE = "xrapp stream walk.c3d --listen 8801"


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A C3D, TRC, CSV, TSV or .npz marker file.")],
    listen: Annotated[
        str,
        typer.Option(
            "--listen", "--port", metavar="[ADDRESS:]PORT", help="An address left out is 127.0.0.1."
        ),
    ] = "801",
    once: Annotated[bool, typer.Option("--once", help="Play once and end.")] = False,
    units: Units = None,
    up: Up = None,
) -> None:
    """Serve a marker file as a Vicon server would, over and over."""
    from xrapp.formats.markers.files import read_trial
    from xrapp.net.addresses import parse_address, reachable, show_address
    from xrapp.tools.stream import StreamServer

    trial = read_trial(file, units, up)
    server = StreamServer(trial, parse_address(listen, listening=True), repeat=not once)
    print(
        f"Streaming {file.name} on {show_address(server.address)}: {len(trial.names)} markers, "
        f"{len(trial)} frames at {trial.rate:g} Hz. Ctrl-C ends it.\n"
        f"Connect with:  xrapp run --input vicon:{show_address(reachable(server.address))}",
        flush=True,
    )
    with suppress(KeyboardInterrupt):
        server.serve()
