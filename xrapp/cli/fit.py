"""`xrapp fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from xrapp.cli._marker_options import Calibrate, Model, Units, Up
from xrapp.cli._output_options import Force

EXAMPLE = "xrapp fit walk.c3d -o walk.bvh --report"


def command(
    trials: Annotated[
        list[Path], Argument(metavar="TRIAL", help="C3D, TRC, CSV, TSV or .npz marker files, or folders.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .bvh, .glb, .npz, .c3d, .trc, .csv or .mot file. With several trials, a folder.",
        ),
    ],
    model: Model = None,
    calibrate: Calibrate = None,
    limits: Annotated[str, Option(metavar="none|box|cone|FILE", help="The joint limits.")] = "box",
    plain: Annotated[
        bool, Option("--plain", help="Weighted least squares only: no calibration, limits or smoothing.")
    ] = False,
    smooth: Annotated[bool, Option(help="Smooth the motion.")] = True,
    subject: Annotated[str | None, Option(metavar="NAME", help="Fit this subject, not every person.")] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format", "-f", metavar="EXT", help="What to write into a folder; repeatable. Default: bvh."
        ),
    ] = None,
    report: Annotated[
        bool, Option("--report", help="Write an HTML report beside the output, or to an F.html given next.")
    ] = False,
    save_model: Annotated[Path | None, Option(metavar="F.toml", help="Save the calibrated model.")] = None,
    save_names: Annotated[
        Path | None, Option(metavar="F.toml", help="Save where the markers sit, as a name map to edit.")
    ] = None,
    jobs: Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Trials at once.")] = None,
    units: Units = None,
    up: Up = None,
    force: Force = False,
) -> None:
    """Fit a skeleton to optical markers."""
    from xrapp.errors import XrappError, warn
    from xrapp.fit.files import FitOptions
    from xrapp.tools.fit.batch import plan_jobs, run_jobs, share_calibration

    page = next((path for path in trials[1:] if report and path.suffix.casefold() == ".html"), None)
    options = FitOptions(model, calibrate, limits, plain, smooth, subject, units, up)
    trials = [t for t in trials if t != page]
    planned = plan_jobs(trials, output, options, formats or (), page or report, save_model, force, save_names)
    failed = []
    for outcome in run_jobs(share_calibration(planned, save_model), jobs):
        for message in outcome.warnings:
            warn(message)
        if outcome.lines:
            print("\n".join(outcome.lines), flush=True)
        if outcome.errors:
            failed.append(outcome)
    if failed and len(planned) == 1:
        raise XrappError("\n".join(failed[0].errors))
    if failed:
        reasons = (f"\n{each.trial}:\n  " + "\n".join(each.errors).replace("\n", "\n  ") for each in failed)
        raise XrappError(f"{len(failed)} of {len(planned)} trials could not be fitted.{''.join(reasons)}")
