"""`xrapp key`."""

from pathlib import Path
from typing import Annotated

import typer

EXAMPLE = "xrapp key -o lab.key"


def command(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write it to a new file, to keep private."),
    ] = None,
) -> None:
    """Make a random room key, for XRAPP_KEY or --key-file."""
    from xrapp.errors import XrappError
    from xrapp.files import whole_file
    from xrapp.net.keys import new_key

    if output is None:
        print(new_key())
        return
    if output.exists() and not output.is_dir():
        raise XrappError(
            f"{output} exists, and others may rely on its key. Delete it or choose another name."
        )
    with whole_file(output) as partial:
        partial.touch(mode=0o600)
        partial.write_text(new_key() + "\n", encoding="utf-8")
    print(f"Wrote a new key to {output}")
