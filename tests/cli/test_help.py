import shlex

import pytest
import typer
from typer.testing import CliRunner

from xrapp.cli._app import build_app

PROGRAM = typer.main.get_command(build_app())


def answer(*arguments):
    result = CliRunner().invoke(build_app(), arguments, prog_name="xrapp")
    return result.exit_code, " ".join(result.output.split())


def test_the_list_of_commands_has_whole_sentences():
    status, text = answer("-h")
    assert status == 0 and all(each.help in text for each in PROGRAM.commands.values())


@pytest.mark.parametrize("name", PROGRAM.commands)
def test_help_ends_with_an_example_that_parses(name):
    status, text = answer(name, "-h")
    _, command, *words = shlex.split(text.partition("Example: ")[2])
    assert status == 0 and command == name and PROGRAM.commands[name].make_context(name, words).args == []


@pytest.mark.parametrize(
    ("line", "fault"),
    [("run take.mcap", "extra argument"), ("convert a.mcap -o a.csv", "-o"), ("fit a.c3d", "--output")],
)
def test_a_command_line_that_does_not_parse_gets_the_fault_and_an_example(line, fault):
    status, text = answer(*line.split())
    before, _, example = text.partition("Error: ")[2].partition("Example: ")
    assert status == 2 and fault in before and example.startswith(f"xrapp {line.split()[0]} ")
