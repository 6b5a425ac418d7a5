"""`xrapp doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from xrapp.cli._output_options import Force

EXAMPLE = "xrapp doctor --warm --headset --report doctor.txt"


def command(
    warm: Annotated[
        bool, Option("--warm", help="Also compile everything now, so that no first use has to wait.")
    ] = False,
    headset: Annotated[
        bool, Option("--headset", help="Also check the floor, hands, controllers and frame time, worn.")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="F.txt", help="Write what a bug report needs, with no key or user name.")
    ] = None,
    force: Force = False,
) -> None:
    """Say what works on this machine, and how to mend what does not."""
    from xrapp.tools.doctor.command import run_doctor

    run_doctor(warm, headset, report, force)
