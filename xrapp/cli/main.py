"""The `xrapp` command. Subcommands import their work on use, so that `--help` answers at once."""

import importlib
import io
import os
import pkgutil
import sys
import warnings
from typing import Annotated, Any

import typer

import xrapp.cli
from xrapp.errors import XrappError, XrappWarning
from xrapp.progress import show_progress


def build_app() -> typer.Typer:
    """Make a subcommand of the function `command` in each public module of this package."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_without_command)
    for module in pkgutil.iter_modules(xrapp.cli.__path__):
        if module.name != "main" and not module.name.startswith("_"):
            app.command(module.name)(importlib.import_module(f"xrapp.cli.{module.name}").command)
    return app


def main() -> None:
    """Run the command line. A user's mistake gives one message and exit status 2."""
    # Our matrices are tiny, and idle BLAS threads spin on the cores that the frame needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    show_progress()
    _print_warnings_plainly()
    try:
        build_app()(prog_name="xrapp")
    except XrappError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def _without_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Real hands, motion-matched bodies and shared rooms in VR. Alone, it starts the simulator."""
    if version:
        print(f"xrapp {xrapp.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from xrapp.app.demo import run_demo

        run_demo()


def _print_warnings_plainly() -> None:
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
        if issubclass(category, XrappWarning):
            print(f"warning: {message}", file=sys.stderr)
        else:
            usual(message, category, *rest, **named)

    warnings.showwarning = show
