"""`xrapp doctor`."""

from typing import Annotated

import typer

EXAMPLE = "xrapp doctor --warm"
_SUBJECT_WIDTH = 16


def command(
    warm: Annotated[
        bool, typer.Option("--warm", help="Also compile the kernels, so that the first run starts quickly.")
    ] = False,
) -> None:
    """Say what works on this machine, and how to mend what does not."""
    from xrapp.tools.doctor.machine import examine

    for subject, verdict, text in examine(warm):
        print(f"{verdict:<9}{subject + ':':<{_SUBJECT_WIDTH}} {text}", flush=True)
