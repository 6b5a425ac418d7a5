"""`xrapp bake`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="BVH, glTF, GLB or FBX files, or folders to search."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="LIBRARY", help="The .npz file to write.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Stop at a bad file in a folder.")] = False,
) -> None:
    """Turn animation files into a motion library, and report what was decided for each."""
    from xrapp.errors import warn
    from xrapp.motion.bake import bake

    baked = bake(paths, output, strict)
    print(
        "\n".join(
            [*baked.report, "", f"Wrote {output}", *(f"  {line}" for line in baked.library.describe())]
        ),
        flush=True,
    )
    for message in baked.refused.values():
        warn(f"Left out: {message}")
