"""What has been released stays as it is, and the manual has all of it."""

import inspect
import re
from pathlib import Path

import pytest
import typer

import xrapp
from xrapp.cli._app import build_app
from xrapp.hands.hand import ShownHand
from xrapp.rig.body import Body
from xrapp.world.state import DoorState, PropState

DOCS = Path(__file__).resolve().parents[1] / "docs"
RELEASED = Path(__file__).with_name("released_api.txt")
"""Add a line for what is new, or an optional parameter to a line. Any other change breaks users' scripts."""
PYTHON = (DOCS / "python.md").read_text("utf-8")
PROGRAM = typer.main.get_command(build_app())
PARTS = {"State.props": PropState, "State.doors": DoorState, "Person.hands": ShownHand, "Person.body": Body}


def public_types():
    """Return each type in the manual's table, with whether users may make one, and its members."""
    table = PYTHON.partition("## What is public")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `([\w.]+)(\(.*?\))?` \|(.*?)\|", table, re.M)
    return {name: (bool(call), re.findall(r"`(\w+)`", members)) for name, call, members in rows}


def signature(function):
    bare = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def python_lines():
    for name in xrapp.__all__:
        if inspect.isfunction(function := getattr(xrapp, name)):
            yield name + signature(function)
    for name, (can_be_made, members) in public_types().items():
        kind = PARTS.get(name) or getattr(xrapp, name)
        yield name + (signature(kind) if can_be_made else "")
        holder = kind("id", (0, 0, 0)) if kind is xrapp.Interactable else kind
        for member in members:
            value = getattr(holder, member)
            yield f"{name}.{member}" + (signature(value) if inspect.isroutine(value) else "")


def flags(command):
    return [flag for each in command.params for flag in (*each.opts, *each.secondary_opts) if flag[0] == "-"]


def command_lines():
    for name, command in {"": PROGRAM, **PROGRAM.commands}.items():
        start = f"xrapp {name}".strip()
        yield start
        for each in command.params:
            is_option = each.param_type_name == "option"
            words = [*each.opts, *each.secondary_opts] if is_option else [each.name.upper()]
            words += ["VALUE"] * (is_option and not each.is_flag)
            words += ["..."] * (each.multiple or each.nargs < 0)
            yield " ".join([start, *words, "(required)" if each.required else f"(default {each.default!r})"])


def test_the_released_names_signatures_and_flags_are_unchanged():
    assert set(RELEASED.read_text("utf-8").splitlines()) == {*python_lines(), *command_lines()}


def test_the_manual_has_every_export_and_every_call_of_a_run():
    functions = set(xrapp.__all__) - set(public_types())
    assert functions == {"run", "load", "fit_markers", "bake", "pose_solver", "to_ovr", "from_ovr"}
    calls = [name for name in dir(xrapp.Run) if name[0] != "_"]
    assert set(calls) == set(public_types()["Run"][1])
    for name, function in {**{n: getattr(xrapp.Run, n) for n in calls}, **vars(xrapp)}.items():
        if inspect.isfunction(function) and name in (*calls, *functions):
            shown = " ".join(re.findall(rf"`(?:xrapp\.)?{name}(\(.*?\))`", PYTHON))
            wanted = set(inspect.signature(function).parameters) - {"self"}
            assert shown and wanted <= set(re.findall(r"\w+", shown)), name


@pytest.mark.parametrize("name", PROGRAM.commands)
def test_the_manual_has_every_flag_of_a_command_and_no_other(name):
    section = (DOCS / "commands.md").read_text("utf-8").partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    assert f"`xrapp {name}" in section
    assert set(re.findall(r"`(--?[a-z][a-z-]*)", section)) == set(flags(PROGRAM.commands[name]))
