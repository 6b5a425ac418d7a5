"""The parser. Subcommands import their work on use, so that `--help` answers at once."""

import importlib
import pkgutil
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import xrapp.cli


class _Command(TyperCommand):
    """A command line that cannot be parsed gets the example from the end of `--help`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:  # Click's UsageError, which has no public name in typer.
            if hasattr(error, "format_message"):
                ctx.fail(f"{error.format_message()}\n{self.epilog}")
            raise


def plain_app() -> typer.Typer:
    """Return a parser with no commands yet, whose help and errors are plain text."""
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )


def build_app() -> typer.Typer:
    """Make a subcommand of the function `command` and the `EXAMPLE` in each public module of this package."""
    app = plain_app()
    app.callback(invoke_without_command=True)(_without_command)
    for module in pkgutil.iter_modules(xrapp.cli.__path__):
        if module.name != "main" and not module.name.startswith("_"):
            found = importlib.import_module(f"xrapp.cli.{module.name}")
            # Click would cut the summary short to fit one line.
            summary, example = found.command.__doc__, f"Example: {found.EXAMPLE}"
            app.command(module.name, cls=_Command, short_help=summary, epilog=example)(found.command)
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
