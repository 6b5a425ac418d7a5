"""The parser. Subcommands import their work on use, so that `--help` answers at once."""

import importlib
import pkgutil
from typing import Annotated

import typer

import xrapp.cli


def build_app() -> typer.Typer:
    """Make a subcommand of the function `command` in each public module of this package."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_without_command)
    for module in pkgutil.iter_modules(xrapp.cli.__path__):
        if module.name != "main" and not module.name.startswith("_"):
            app.command(module.name)(importlib.import_module(f"xrapp.cli.{module.name}").command)
    return app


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
