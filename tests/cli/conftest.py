import sys

import pytest

from xrapp.cli.main import main
from xrapp.progress import show_progress


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run the command in this process, in `tmp_path`, and return its exit status."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["xrapp", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        show_progress(False)
        return ended.value.code

    return run


@pytest.fixture
def refusal(tmp_path, command, capsys):
    """Check that the command is refused and leaves nothing, and return why."""

    def run(*arguments):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        assert command(*arguments) == 2
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        (message,) = [line for line in capsys.readouterr().err.splitlines() if line.startswith("error: ")]
        return message

    return run
