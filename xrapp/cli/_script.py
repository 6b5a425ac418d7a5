"""`xrapp.run`, which gives a user's script the options of `xrapp run`."""

import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from xrapp.cli._app import plain_app
from xrapp.cli.run import command
from xrapp.errors import XrappError, XrappWarning, suggest
from xrapp.progress import show_progress
from xrapp.settings import RunSettings

if TYPE_CHECKING:
    from xrapp.interact.interactable import Interactable
    from xrapp.study.run import Run
    from xrapp.tracking.driver import Driver

_FIELDS = {field.name: str(field.type) for field in fields(RunSettings) if field.name != "interactable_ids"}
_usual_format = warnings.formatwarning


def run(
    *inputs: str | os.PathLike[str],
    command_line: bool | Sequence[str] = False,
    drivers: Sequence["Driver"] = (),
    interactables: Sequence["Interactable"] = (),
    **options: Any,
) -> "Run":
    """Start a run. `inputs` are what `xrapp run --input` takes, and `options` are its other options.

    With `command_line`, options given to the script, or in that list, replace those given here. A mistake
    in starting then ends the script as it would `xrapp run`: with one message and exit status 2. Warnings
    also read as they do there.
    """
    values = {name: _typed(name, value) for name, value in options.items()}
    values["inputs"] = _typed("inputs", inputs) + values.get("inputs", ())
    if isinstance(command_line, str):
        raise XrappError(f"command_line takes True or a list of words, such as {command_line.split()!r:.80}.")
    script = Path(sys._getframe(1).f_globals.get("__file__") or "").name
    if command_line is False:
        return _start(values, script, drivers, interactables)
    values |= _parse(sys.argv[1:] if command_line is True else command_line)
    warnings.formatwarning = _format_warning
    try:
        return _start(values, script, drivers, interactables)
    except XrappError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None


def _start(
    values: dict[str, Any], script: str, drivers: Sequence["Driver"], interactables: Sequence["Interactable"]
) -> "Run":
    from xrapp.study.run import Run
    from xrapp.study.script import ScriptSettings

    if sys.stderr is not None and sys.stderr.isatty():
        show_progress()
    moves_nobody = all(spec.partition(":")[0] == "lsl" for spec in values["inputs"])
    if moves_nobody and not drivers and not values.get("observer"):
        values["inputs"] = ("simulator", *values["inputs"])
    ids = tuple(getattr(each, "id", "") for each in interactables)  # `Run` refuses what is no interactable.
    return Run(ScriptSettings(script=script, interactable_ids=ids, **values), drivers, interactables)


def _parse(arguments: Sequence[str]) -> dict[str, Any]:
    """Return the options that `arguments` give. `--help` and a mistake end the script."""
    app = plain_app()
    app.command()(command)
    parser, words, script = typer.main.get_command(app), list(map(str, arguments)), Path(sys.argv[0]).name
    parser.callback = _stop_parser
    with suppress(_Parsed):
        parser.main(list(words), prog_name=script)
    context = parser.make_context(script, words)
    sources = {name: context.get_parameter_source(name) for name in context.params}
    given = (name for name, source in sources.items() if source and source.name == "COMMANDLINE")
    return {name: _typed(name, context.params[name]) for name in given}


def _format_warning(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> str:
    """Leave out the line of our source that raised it, which tells the user nothing."""
    if issubclass(category, XrappWarning):
        return f"warning: {message}\n"
    return _usual_format(message, category, *rest, **named)


class _Parsed(Exception):
    """Gets past the exit that the parser makes after a command."""


def _stop_parser(**_: Any) -> None:
    raise _Parsed


def _typed(name: str, value: Any) -> Any:
    """Take text for a path, a number for a port, and one name for a list of them."""
    if name not in _FIELDS:
        raise XrappError(f"xrapp.run has no option {name!r}. {suggest(name, _FIELDS)}")
    kind = _FIELDS[name]
    try:
        if "tuple" in kind:
            return tuple(map(os.fspath, [value] if isinstance(value, str | os.PathLike) else value or ()))
        if value is None or "bool" in kind:
            return value
        if name == "camera" and not isinstance(value, str):
            return ",".join(_typed(name, each) for each in value) if hasattr(value, "__len__") else str(value)
        return next((each for each in (Path, float, int) if each.__name__ in kind), str)(value)
    except (TypeError, ValueError):
        raise XrappError(f"The option {name} cannot be {value!r:.80}. See `xrapp run --help`.") from None
