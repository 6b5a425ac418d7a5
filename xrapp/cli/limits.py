"""`xrapp limits`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xrapp.cli._marker_options import Units, Up
from xrapp.cli._output_options import Force

EXAMPLE = "xrapp limits range.c3d -o anna.npz"
_ARM = "Shoulder, elbow and wrist markers, such as {0}SHO,{0}ELB,{0}WRA+{0}WRB. A+B is a midpoint."


def command(
    trials: Annotated[
        list[Path], Argument(metavar="TRIAL", help="Marker files, BVH or other clips, or a fit's .npz.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .npz file to write.")],
    joints: Annotated[
        str,
        Option(
            metavar="LIST",
            help="Any of shoulders, hips, spine, neck, wrists, ankles or all; scapulae, glenohumeral.",
        ),
    ] = "shoulders",
    kind: Annotated[str, Option(metavar="surface|cone|box", help="The kind of limit.")] = "surface",
    pool: Annotated[bool, Option("--pool/--separate", help="Pool left and right by mirroring.")] = True,
    margin: Annotated[float, Option(metavar="DEGREES", help="Allow this much more all round.")] = 0.0,
    compare: Annotated[bool, Option("--compare", help="Also report what each kind would allow.")] = False,
    trunk: Annotated[
        str,
        Option(metavar="NAMES", help="Upper front, upper back, lower front, lower back: CLAV,C7,STRN,T10."),
    ] = "",
    left_arm: Annotated[str, Option(metavar="NAMES", help=_ARM.format("L"))] = "",
    right_arm: Annotated[str, Option(metavar="NAMES", help=_ARM.format("R"))] = "",
    fit: Annotated[bool, Option("--fit", help="Take the shoulders from a fit, as the other joints.")] = False,
    model: Annotated[str | None, Option(metavar="NAME|FILE", help="The model of that fit.")] = None,
    subject: Annotated[str | None, Option(metavar="NAME", help="Whose markers, if several.")] = None,
    units: Units = None,
    up: Up = None,
    force: Force = False,
) -> None:
    """Learn which rotations a joint can take from range-of-motion captures."""
    from xrapp.errors import XrappError
    from xrapp.files import expand_patterns
    from xrapp.fit.limits.learning import choose_joints, learn_limits
    from xrapp.fit.limits.samples import Reading, gather_samples
    from xrapp.fit.limits.shoulder import MarkerNames
    from xrapp.formats.limits_file import save_limits
    from xrapp.outputs import check_output

    paths = expand_patterns(trials)
    check_output(output, [*paths, Path(model)] if model else paths, force)
    if output.suffix.casefold() != ".npz":
        raise XrappError(f"Limits are stored as .npz. Name the output {output.stem}.npz.")
    reading = Reading(MarkerNames(trunk, (left_arm, right_arm)), subject, units, fit, model, up)
    samples = gather_samples(paths, choose_joints(joints), reading)
    learned = learn_limits(samples, kind.casefold(), pool, math.radians(margin), compare)
    save_limits(output, learned.limits)
    print("\n".join([*learned.report, f"Wrote {output}. Look at it with `xrapp view {output}`."]))
