"""`xrapp key`."""

from pathlib import Path
from typing import Annotated

import typer

from xrapp.cli._output_options import Force

EXAMPLE = "xrapp key -o lab.key"


def command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write it to a new file, to keep private."),
    ] = None,
    force: Force = False,
) -> None:
    """Make a random room key, for XRAPP_KEY or --key-file."""
    from xrapp.atomic import atomic_write
    from xrapp.errors import XrappError
    from xrapp.net.keys import new_key
    from xrapp.outputs import check_output

    if output is None:
        print(new_key())
        return
    if output.is_file() and not force:
        raise XrappError(
            f"{output} exists, and others may rely on its key. Choose another name, or add --force."
        )
    check_output(output, force=force)
    with atomic_write(output) as partial:  # A key is not noted as an output, so no other command replaces it.
        partial.touch(mode=0o600)
        partial.write_text(new_key() + "\n", encoding="utf-8")
    print(f"Wrote a new key to {output}")
